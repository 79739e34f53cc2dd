"""Running plans: one scan for each set of cases that can share it, with a reducer for all that they need."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.evaluation.accumulator import Accumulator
from rankgauge.evaluation.outcomes import Outcome, Reader
from rankgauge.evaluation.pair_counter import PairCounter
from rankgauge.evaluation.plan import Plan
from rankgauge.evaluation.setup import Setup
from rankgauge.evaluation.sharing import Member, SharedScan, share_scans
from rankgauge.evaluation.work import Started, Work
from rankgauge.placement.model import Needs
from rankgauge.placement.placers import choose_placer
from rankgauge.placement.pooled import PairCounts, PooledCounts
from rankgauge.placement.ranks import RankCounts
from rankgauge.placement.runner import Runner, Scanner
from rankgauge.placement.scan import Block, Transposed
from rankgauge.runtime.threads import Tick, no_tick


class _Found(NamedTuple):
    outcomes: list[Outcome]  # for each reader
    pooled: Any  # the state of the pooled counts, if there are any


@dataclass
class _Job:
    """A work, and where its findings go. It stays in the calling thread."""

    member: Member
    work: Work
    accumulators: list[Accumulator]  # for each reader
    counter: PairCounter | None = None

    def add(self, found: _Found) -> None:
        for accumulator, outcome in zip(self.accumulators, found.outcomes, strict=True):
            accumulator.add(self.member.case, outcome)
        if self.counter is not None:
            self.counter.merge(found.pooled)

    def add_band(self, counts: PairCounts) -> None:
        for accumulator in self.accumulators:
            accumulator.add_band(self.member.case, counts)


def _jobs_of(member: Member, scanner: Scanner, accumulators: list[Accumulator]) -> Iterator[_Job]:
    """One for each distinct thing that the plans need of this case."""
    case, scores = member.case, scanner.scores.transposed() if member.transposed else scanner.scores
    by_needs: dict[Needs, dict[Accumulator, Reader]] = {}
    for accumulator in accumulators:
        plan = accumulator.plan
        if (needs := plan.needs(case)) is None:
            continue
        keys = None if plan.thresholds is None else scores.to_keys(plan.thresholds)
        needs |= Needs(thresholds=() if keys is None else tuple(keys.tolist()))
        setting = plan.settings[case]
        weights = case.split.single_shot_weights if setting.one_caption else None
        by_needs.setdefault(needs, {})[accumulator] = Reader(plan.of(case), setting, needs, weights, keys)
        accumulator.to_values[case] = scores.to_values
    for needs, readers in by_needs.items():
        placer = choose_placer(scores, case.split.relevance, needs, scanner.backend)
        work = Work(member.rows, member.queries, case.split.relevance, needs, placer, list(readers.values()))
        yield _Job(member, work, list(readers))


def _find_matches(job: _Job, scanner: Scanner, unwatched: Runner) -> None:
    """Pooled counts need the matches of every block before the first tile is counted."""
    own = unwatched.on(scanner.scores.transposed()) if job.member.transposed else scanner
    counter = PairCounter(job.work, own, unwatched)
    if (band := counter.open_band()) is not None:
        job.work, job.counter = replace(job.work, band=band), counter


def _found(work: Work, started: Started, tick: Tick) -> _Found:
    return _Found(work.read(started, tick), None if started.pooled is None else started.pooled.state())


def _scan_block(
    works: list[Work], opposite: list[RankCounts | PooledCounts], block: Block
) -> tuple[dict[int, _Found], list[Any]]:
    """What each work finds in this block, and the block's share of the opposite direction's counts."""
    shares = {number: work.in_block(block) for number, work in enumerate(works)}
    started = {number: works[number].start(share) for number, share in shares.items() if len(share.queries)}
    transposed = [Transposed(counts.empty_copy()) for counts in opposite]
    block.scan([*(reducer for own in started.values() for reducer in own.reducers), *transposed])
    found = {number: _found(works[number], own, block.tick) for number, own in started.items()}
    return found, [reducer.state() for reducer in transposed]


def _costs(works: list[Work], rows: Array) -> Array:
    """The share of a block that each row takes up, for the work that needs most."""
    costs = np.zeros(len(rows))
    for work in works:
        places = np.searchsorted(rows, work.rows)
        costs[places] = np.maximum(costs[places], work.placer.costs(work.queries))
    return costs


def _scan(jobs: list[_Job], scanner: Scanner, rows: Array) -> None:
    forward = [job for job in jobs if not job.member.transposed]
    whole, works = scanner.block(rows), [job.work for job in forward]
    # Each block holds a part of every opposite query's gallery, so those are read only at the end.
    opposite = [(job, job.work.start(job.work.in_columns(whole))) for job in jobs if job.member.transposed]
    counts = [each for _, own in opposite for each in (*own.pending.reducers, own.pooled) if each is not None]
    fixed = any(m.definition.sums_floats for w in works for reader in w.readers for m in reader.measures)
    blocks = scanner.map(partial(_scan_block, works, counts), rows, _costs(works, rows), fixed_blocks=fixed)
    for found, states in blocks:
        for reducer, state in zip(counts, states, strict=True):
            reducer.merge(state)
        for number, own in found.items():
            forward[number].add(own)
    for job, started in opposite:
        job.add(_found(job.work, started, no_tick))


def _run_scan(
    shared: SharedScan, accumulators: list[Accumulator], watched: Runner, unwatched: Runner
) -> Iterator[tuple[_Job, PairCounter]]:
    """Yields the jobs that have more bands of matches to count."""
    scanner = watched.on(shared.leader.corrected_scores(watched))
    jobs = [job for member in shared.members for job in _jobs_of(member, scanner, accumulators)]
    for job in jobs:
        if job.work.needs.pairs:
            _find_matches(job, scanner, unwatched)
    _scan(jobs, scanner, shared.rows)
    for job in jobs:
        if job.counter is not None:
            job.work = job.counter.work  # which does not hold the band
            job.add_band(job.counter.close_band())
            if job.counter.unfinished:
                yield job, job.counter


def run_plans(
    setup: Setup, plans: list[Plan], runner: Runner, progress: bool | None = None
) -> list[Accumulator]:
    accumulators = [Accumulator(setup, plan) for plan in plans]
    needed = {case: [n for plan in plans if (n := plan.needs(case)) is not None] for case in setup.cases}
    scans = share_scans({case: reduce(or_, needs) for case, needs in needed.items() if needs})
    pairs = sum(scan.leader.pairs_to_scan(len(scan.rows)) for scan in scans)
    with runner.showing("Evaluating", pairs, progress) as watched:
        unfinished = [each for scan in scans for each in _run_scan(scan, accumulators, watched, runner)]
    for job, counter in unfinished:
        with runner.showing("Counting pairs", counter.pairs_left, progress) as watched:
            while counter.unfinished:
                job.add_band(counter.scan_next_band(watched))
    return accumulators
