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
from rankgauge.evaluation.plan import Plan
from rankgauge.evaluation.setup import Setup
from rankgauge.evaluation.sharing import Member, SharedScan, share_scans
from rankgauge.placement.model import Needs, Placement
from rankgauge.placement.placers import Placer, choose_placer
from rankgauge.placement.pooled import PooledCounts, pair_counts
from rankgauge.placement.ranks import RankCounts
from rankgauge.placement.runner import Runner, Scanner
from rankgauge.placement.scan import Block, Reducer, Transposed
from rankgauge.placement.tiles import ExactKeys
from rankgauge.ragged import owners
from rankgauge.threads import Tick, no_tick
from rankgauge.truth.base import Relevance


@dataclass(frozen=True)
class _Work:
    """One placement of one case, read under each plan that needs the same of it."""

    rows: Array
    queries: Array
    relevance: Relevance
    placer: Placer
    readers: list[Reader]
    match_keys: Array | None = None  # where pooled counts are needed

    def in_block(self, block: Block) -> tuple[Array, Array, ExactKeys]:
        """Its queries in this block, their rows, and their exact keys."""
        own = slice(*np.searchsorted(self.rows, [block.rows[0], block.rows[-1] + 1]))
        queries, rows = self.queries[own], self.rows[own]
        if len(rows) == len(block.rows):
            return queries, rows, block.keys
        places = np.searchsorted(block.rows, rows)
        return queries, rows, lambda own_rows, columns: block.keys(places[own_rows], columns)

    def read(self, queries: Array, placement: Placement, tick: Tick) -> list[Outcome]:
        return [reader(queries, placement, tick) for reader in self.readers]


class _Found(NamedTuple):
    outcomes: list[Outcome]
    pooled_slots: Array | None
    other_pairs: int


def _match_keys(work: _Work, block: Block) -> Array:
    queries, _, keys = work.in_block(block)
    relevant = work.relevance.judge(queries).relevant
    block.pairs_done = len(block.rows) * block.all_scores.shape[1]  # This is no progress of the scan.
    return keys(owners(relevant.counts), relevant.items)


def _scan_block(
    works: list[_Work], opposite: list[RankCounts], block: Block
) -> tuple[dict[int, _Found], list[Any]]:
    """What each work finds in this block, and the block's share of the opposite direction's counts."""
    started, reducers = {}, list[Reducer]()
    for number, work in enumerate(works):
        queries, rows, keys = work.in_block(block)
        if not len(queries):
            continue
        pending, pooled = work.placer.start(queries, rows, keys), None
        reducers += pending.reducers
        if work.match_keys is not None:
            judgments = work.relevance.judge(queries)
            pooled = PooledCounts(rows, work.match_keys, (judgments.relevant, *judgments.ignored))
            reducers.append(pooled)
        started[number] = queries, pending, pooled
    transposed = [Transposed(counts.empty_copy()) for counts in opposite]
    block.scan([*reducers, *transposed])
    found = {}
    for number, (queries, pending, pooled) in started.items():
        placement = pending.placement(block.tick)
        outcomes, others = (
            works[number].read(queries, placement, block.tick),
            placement.length - placement.total,
        )
        found[number] = _Found(outcomes, None if pooled is None else pooled.state(), int(others.sum()))
    return found, [reducer.state() for reducer in transposed]


def _works_of(
    member: Member, scanner: Scanner, accumulators: list[Accumulator]
) -> Iterator[tuple[_Work, list[Accumulator]]]:
    case, scores = member.case, scanner.scores.transposed() if member.transposed else scanner.scores
    by_needs: dict[Needs, list[tuple[Reader, Accumulator]]] = {}
    for accumulator in accumulators:
        plan = accumulator.plan
        if (needs := plan.needs(case)) is None:
            continue
        keys = None if plan.thresholds is None else scores.to_keys(plan.thresholds)
        needs |= Needs(thresholds=() if keys is None else tuple(keys.tolist()))
        setting = plan.settings[case]
        weights = case.split.single_shot_weights if setting.one_caption else None
        by_needs.setdefault(needs, []).append(
            (Reader(plan.of(case), setting, needs, weights, keys), accumulator)
        )
        accumulator.to_values[case] = scores.to_values
    for needs, pairs in by_needs.items():
        placer = choose_placer(scores, case.split.relevance, needs, scanner.backend)
        work = _Work(
            member.rows, member.queries, case.split.relevance, placer, [reader for reader, _ in pairs]
        )
        yield work, [accumulator for _, accumulator in pairs]


def _run_scan(shared: SharedScan, accumulators: list[Accumulator], runner: Runner) -> None:
    scanner, rows = runner.on(shared.leader.scores.fitted(runner)), shared.rows
    listed = [
        (member, *each) for member in shared.members for each in _works_of(member, scanner, accumulators)
    ]
    forward = [each for each in listed if not each[0].transposed]
    whole = scanner.block(rows)
    opposite = [
        (
            member,
            work,
            own,
            work.placer.start(work.queries, work.rows, partial(_keys_from_columns, whole, work.rows)),
        )
        for member, work, own in listed
        if member.transposed
    ]
    opposite_counts = [reducer for *_, pending in opposite for reducer in pending.reducers]

    costs, works, matches = np.zeros(len(rows)), [], {}
    for number, (_, work, _) in enumerate(forward):
        places, own_costs = np.searchsorted(rows, work.rows), work.placer.costs(work.queries)
        costs[places] = np.maximum(costs[places], own_costs)
        if work.readers[0].needs.pairs:
            keys = np.concatenate(list(scanner.map(partial(_match_keys, work), work.rows, own_costs)))
            matches[number] = np.unique(keys, return_counts=True)
            work = replace(work, match_keys=matches[number][0])
        works.append(work)

    fixed = any(
        m.definition.sums_floats for work in works for reader in work.readers for m in reader.measures
    )
    slots, others = dict.fromkeys(matches, np.zeros(1, np.int64)), dict.fromkeys(matches, 0)
    for found, states in scanner.map(
        partial(_scan_block, works, opposite_counts), rows, costs, fixed_blocks=fixed
    ):
        for counts, state in zip(opposite_counts, states, strict=True):
            counts.merge(state)
        for number, (outcomes, pooled_slots, other_pairs) in found.items():
            member, _, own = forward[number]
            for accumulator, outcome in zip(own, outcomes, strict=True):
                accumulator.add(member.case, outcome)
            if pooled_slots is not None:
                slots[number], others[number] = slots[number] + pooled_slots, others[number] + other_pairs
    for number, (keys, counts_of_keys) in matches.items():
        member, _, own = forward[number]
        for accumulator in own:
            accumulator.pairs[member.case] = pair_counts(keys, counts_of_keys, slots[number], others[number])
    for member, work, own, pending in opposite:
        for accumulator, outcome in zip(
            own, work.read(work.queries, pending.placement(no_tick), no_tick), strict=True
        ):
            accumulator.add(member.case, outcome)


def _keys_from_columns(whole: Block, columns: Array, queries: Array, rows: Array) -> Array:
    return whole.keys(rows, columns[queries])


def run_plans(
    setup: Setup, plans: list[Plan], runner: Runner, progress: bool | None = None
) -> list[Accumulator]:
    accumulators = [Accumulator(setup, plan) for plan in plans]
    needed = {case: [n for plan in plans if (n := plan.needs(case)) is not None] for case in setup.cases}
    scans = share_scans({case: reduce(or_, needs) for case, needs in needed.items() if needs})
    pairs = sum(len(scan.rows) * scan.leader.scanned_width + scan.leader.fitting_pairs for scan in scans)
    with runner.showing("Evaluating", pairs, progress) as watched:
        for scan in scans:
            _run_scan(scan, accumulators, watched)
    return accumulators
