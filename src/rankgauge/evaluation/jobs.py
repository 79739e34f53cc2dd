"""Running plans: scan the scores block by block, and pass each block's totals to the accumulators."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import Ragged
from rankgauge.evaluation.accumulator import Accumulator
from rankgauge.evaluation.band_counter import BandCounter
from rankgauge.evaluation.case import Case
from rankgauge.evaluation.plan import Plan
from rankgauge.evaluation.score_bins import with_score_bins
from rankgauge.evaluation.sharing import SharedScan, rows_in_scan, share_scans
from rankgauge.evaluation.totals import Totals, measure_block
from rankgauge.placement.list_placer import ListPlacer
from rankgauge.placement.placers import Placer, choose_placer
from rankgauge.placement.pooled_counts import PairCounts
from rankgauge.placement.runner import Runner, Scanner
from rankgauge.placement.scan import Block, Reducer, Transposed
from rankgauge.placement.tie_groups import Needs, Placement
from rankgauge.placement.tiles import ExactKeys, ScanTile
from rankgauge.runtime.threads import Tick, no_tick
from rankgauge.scores.base import View
from rankgauge.scores.lists import ScoredLists

MeasureBlock = Callable[[Array, Placement, Tick], Totals]


@dataclass(frozen=True, eq=False)
class Job:
    """Places one case's queries, and measures them under each plan. It can be pickled, for a cluster."""

    rows: Array  # where its queries stand in the scan, rising: among the columns, if transposed
    queries: Array  # the same queries, numbered as in the split
    transposed: bool
    needs: Needs
    placer: Placer
    measure_by_plan: list[MeasureBlock]
    columns: Array | None  # where its gallery stands in a scan over the union of several

    def start(self, part: slice, keys: ExactKeys) -> tuple[list[Reducer], Callable[[Tick], list[Totals]]]:
        """For some of its queries: the reducers, and the function that gives the totals after the scan."""
        queries = self.queries[part]
        if not len(queries):
            return [], lambda tick: []
        reducers, read_placement = self.placer.start(queries, self.rows[part], keys)

        def finish(tick: Tick) -> list[Totals]:
            placement = read_placement(tick)
            return [measure(queries, placement, tick) for measure in self.measure_by_plan]

        return reducers, finish


def _jobs(
    case: Case, scan: SharedScan, scanner: Scanner, accumulators: list[Accumulator]
) -> Iterator[tuple[Job, list[Accumulator]]]:
    """A case's jobs, each with the accumulators that it feeds. Plans that need the same share a job."""
    leader, split = scan.leader, case.split
    transposed = case.flipped != leader.flipped
    scores, columns = scanner.scores.transposed() if transposed else scanner.scores, None
    rows = rows_in_scan(case, case if scan.is_union else leader)
    if scan.is_union:
        columns = np.searchsorted(np.asarray(leader.split.gallery), np.asarray(split.gallery))
        scores = View(scores, np.arange(scores.shape[0]), columns)
    assert rows is not None
    queries = split.asked[np.argsort(rows[split.asked])]
    by_needs: dict[tuple[Needs, str], dict[Accumulator, MeasureBlock]] = {}
    for accumulator in accumulators:
        plan = accumulator.plan
        if (needs := plan.needs(case)) is None:
            continue
        keys = None if plan.thresholds is None else scores.to_keys(plan.thresholds)
        needs |= Needs(thresholds=() if keys is None else tuple(keys.tolist()))
        measure = partial(measure_block, plan.of(case), plan.settings[case], needs, keys)
        by_needs.setdefault((needs, str(plan.settings[case].convention.ties)), {})[accumulator] = measure
        accumulator.to_values[case] = scores.to_values
    for (needs, _), measures in by_needs.items():
        tie_order = next(iter(measures)).plan.settings[case].tie_order
        placer = choose_placer(scores, split.relevance, needs, tie_order, scanner.backend)
        job = Job(rows[queries], queries, transposed, needs, placer, list(measures.values()), columns)
        yield job, list(measures)


def _count_in_union(job: Job, tile: ScanTile, block: Block) -> list[Totals]:
    assert job.columns is not None
    columns, (inside, keys) = job.columns, block.holding(job.rows)
    reducers, finish = job.start(inside, lambda rows, items: keys(rows, columns[items]))
    part = tile.of_columns(columns)
    for reducer in reducers:
        reducer.add(part)
    return finish(block.tick)


def _scan_block(
    jobs: list[Job], of_whole_scan: list[Reducer], block: Block
) -> tuple[list[list[Totals]], list[Any]]:
    """Each job's totals in this block, and the block's share of the counts that span all blocks."""
    if jobs[0].columns is not None:
        tile = block.whole_tile()
        return [_count_in_union(job, tile, block) for job in jobs], []
    started = [job.start(*block.holding(job.rows)) for job in jobs]
    copies = [reducer.empty_copy() for reducer in of_whole_scan]
    block.scan([*(reducer for reducers, _ in started for reducer in reducers), *copies])
    return [finish(block.tick) for _, finish in started], [reducer.state() for reducer in copies]


def _scan(
    jobs: list[Job], pooled: list[Reducer], scanner: Scanner, fixed_blocks: bool
) -> Iterator[tuple[Job, list[Totals]]]:
    """Run the jobs over all blocks. The `pooled` reducers see every tile too."""
    forward = [job for job in jobs if not job.transposed]
    rows = np.unique(np.concatenate([job.rows for job in forward]))
    costs = np.zeros(len(rows))
    for job in forward:
        places = np.searchsorted(rows, job.rows)
        costs[places] = np.maximum(costs[places], job.placer.costs(job.queries))

    # The opposite direction's gallery is spread over all blocks, so its queries finish only at the end.
    whole = scanner.block(rows)

    def keys_of_columns(job: Job, queries: Array, items: Array) -> Array:
        return whole.keys(items, job.rows[queries])

    opposite = {job: job.start(slice(None), partial(keys_of_columns, job)) for job in jobs if job.transposed}
    of_whole_scan = [*pooled, *(Transposed(each) for reducers, _ in opposite.values() for each in reducers)]
    scan_block = partial(_scan_block, forward, of_whole_scan)
    for totals, states in scanner.map(scan_block, rows, costs, fixed_blocks=fixed_blocks):
        for reducer, state in zip(of_whole_scan, states, strict=True):
            reducer.merge(state)
        yield from zip(forward, totals, strict=True)
    for job, (_, finish) in opposite.items():
        yield job, finish(no_tick)


def _run_scan(
    scan: SharedScan, accumulators: list[Accumulator], watched: Runner, unwatched: Runner
) -> Iterator[tuple[BandCounter, Case, list[Accumulator]]]:
    """Scan once for all these cases. Yields the counters that have further bands of matches."""
    leader, cases = scan
    reach = max(accumulator.plan.reach(cases[0]) for accumulator in accumulators)
    scores, shortlists = leader.ranking(watched, leader.split.asked, reach)
    for accumulator in accumulators:
        accumulator.shortlists[cases[0]] = shortlists
    scanner = watched.on(scores)
    served = {
        job: (case, of_job) for case in cases for job, of_job in _jobs(case, scan, scanner, accumulators)
    }

    # Threshold metrics need the matches of every block before the first tile is counted.
    counters: dict[Job, BandCounter] = {}
    pooled: list[Reducer] = []
    for job in (job for job in served if job.needs.pairs):
        finder = unwatched.on(scanner.scores.transposed()) if job.transposed else scanner.run_by(unwatched)
        relevance, costs = served[job][0].split.relevance, job.placer.costs(job.queries)
        counter = BandCounter(job.rows, job.queries, relevance, costs, finder)
        if (others := counter.open_band()) is not None:
            counters[job] = counter
            pooled.append(Transposed(others) if job.transposed else others)

    measures = [measure for each in accumulators for case in cases for measure in each.plan.of(case)]
    sums_floats = any(measure.definition.sums_floats for measure in measures)
    for job, totals_by_plan in _scan(list(served), pooled, scanner, sums_floats):
        case, of_job = served[job]
        for accumulator, totals in zip(of_job, totals_by_plan, strict=False):
            accumulator.add(case, totals)
    pooled, others = [], None  # A band's table is large.
    for job, counter in counters.items():
        counter.close_band(partial(_add_band, *served[job]))
        if counter.unfinished:
            yield counter, *served[job]


def _add_band(case: Case, accumulators: list[Accumulator], counts: PairCounts) -> None:
    for accumulator in accumulators:
        accumulator.add_band(case, counts)


def _add_missing(case: Case, accumulator: Accumulator) -> None:
    """Count each query that the scores lack as one that retrieved nothing."""
    plan, split = accumulator.plan, case.split
    if (needs := plan.needs(case)) is None or not plan.settings[case].missing:
        return
    nothing = ScoredLists(Ragged.of_runs(np.zeros(split.relevance.queries, int), np.zeros(0)), np.zeros(0), 0)
    placement = ListPlacer(nothing.form, split.relevance, needs, None).place(split.missing, no_tick)
    totals = measure_block(plan.of(case), plan.settings[case], needs, None, split.missing, placement, no_tick)
    accumulator.to_values.setdefault(case, nothing.to_values)
    accumulator.add(case, totals)


def run_plans(plans: list[Plan], runner: Runner, progress: bool | None = None) -> list[Accumulator]:
    """Compute what the plans ask for, in as few scans as will do. Returns an accumulator for each."""
    plans = [with_score_bins(plan, runner, progress) for plan in plans]
    accumulators, needed = [Accumulator(plan) for plan in plans], dict[Case, Needs]()
    for accumulator in accumulators:
        for case in accumulator.plan.setup.cases:
            _add_missing(case, accumulator)
            if len(case.split.asked) and (needs := accumulator.plan.needs(case)) is not None:
                needed[case] = needed.get(case, needs) | needs
    scans = share_scans(needed)
    # The user's function takes nearly all the time, and has a bar of its own.
    pairs = 0 if any(case.computes for case in needed) else sum(scan.leader.pairs_to_scan for scan in scans)
    with runner.showing("Evaluating", pairs, progress) as watched:
        unfinished = [each for scan in scans for each in _run_scan(scan, accumulators, watched, runner)]
    for counter, case, of_job in unfinished:
        with runner.showing("Counting pairs", counter.pairs_left, progress) as watched:
            while counter.unfinished:
                counter.scan_next_band(watched, partial(_add_band, case, of_job))
    return accumulators
