"""Works out each cell's value, its interval, and the test of its difference from the baseline's."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from rankgauge.metrics.aggregate import Estimate
from rankgauge.metrics.measure import Measure
from rankgauge.reports.mixing import check_conventions, check_truths
from rankgauge.reports.records import Record, results_of
from rankgauge.reports.statistics import intervals, resampling, seeds
from rankgauge.reports.statistics.intervals import Bootstrap
from rankgauge.reports.statistics.units import Units, paired
from rankgauge.reports.tables.arrangement import Address, Arrangement
from rankgauge.result import Result


@dataclass(frozen=True)
class Cell:
    value: float
    std: float | None = None  # over seeds or trials
    interval: tuple[float, float] | None = None
    p: float | None = None
    within_ties: bool = False
    quoted: bool = False
    uses_test_queries: bool = False


@dataclass
class LegendFacts:
    """What the cells' statistics rest on, for the legend. Each list has an item for each such cell."""

    baseline: str
    resamples: int
    units: list[str] = field(default_factory=list)  # the kind that was resampled
    seeds_in_std: list[int] = field(default_factory=list)  # how many, or 0 where it is over trials
    lone_seeds: int = 0  # how many cells have a single seed
    interval_covers_seeds: list[bool] = field(default_factory=list)
    test_covers_seeds: list[bool] = field(default_factory=list)
    fixed_rivals: bool = False  # whether seeds are tested against one result without a seed
    has_repeats: bool = False  # whether a cell holds several results, or one with a seed
    without_queries: list[Measure] = field(default_factory=list)  # metrics with no per-query values


class _Repeats(NamedTuple):
    """The results that one cell averages."""

    results: list[Result]
    key: str
    runs: seeds.RunValues

    @property
    def tie_width(self) -> float:
        widths = np.array([np.ptp(dict(r.tie_range).get(self.key, (0, 0))) for r in self.results])
        return float(np.mean([widths[run].mean() for run in seeds.by_run(self.results)]))

    @property
    def std(self) -> float | None:
        """Over the seeds, or else over the results, or else over a protocol's trials."""
        if len(self.runs.values) > 1:
            values = self.runs.values
        elif len(self.results) > 1:
            values = [result[self.key] for result in self.results]
        else:
            values = list(dict(self.results[0].trials).get(self.key, []))
        return float(np.std(values, ddof=1)) if len(values) > 1 else None

    @property
    def uses_test_queries(self) -> bool:
        return any(
            result.details.correction.get(scope, {}).get("uses_test_queries", False)
            for result in self.results
            for scope in result.details.scopes_behind(Measure.of_key(self.key))
        )


def _evaluated(numbers: list[Record]) -> _Repeats:
    results, key = results_of(numbers), numbers[0].key
    return _Repeats(results, key, seeds.run_values(results, key))


class CellStatistics:
    """Works out all the `cells` of a table, and the `facts` that its legend needs."""

    def __init__(self, arrangement: Arrangement, baseline: str, resamples: int, seed: int) -> None:
        self.facts, self._arrangement = LegendFacts(baseline, resamples), arrangement
        self._evaluated = {
            a: _evaluated(numbers) for a, numbers in arrangement.numbers.items() if not numbers[0].is_quoted
        }
        self.cells = {address: self._summary(address) for address in arrangement.numbers}
        self._estimates: dict[Address, tuple[Estimate, int]] = {}  # each with its number of units
        self._bases: dict[Address, Address] = {}  # the baseline's cell, for each that is compared with one
        self._units: dict[object, Units] = {}
        for contest in arrangement.contests:
            self._pair([address for address in contest if address in self._evaluated])
        metrics = {address: self._evaluated[address].key for address in self._estimates}
        bootstraps = intervals.bootstraps(self._estimates, metrics, resamples, seed)
        for address, bootstrap in bootstraps.items():
            self._set_interval(address, bootstrap)
        self._test(bootstraps, resamples, seed)

    def _summary(self, address: Address) -> Cell:
        if (repeats := self._evaluated.get(address)) is None:
            return Cell(self._arrangement.numbers[address][0].value, quoted=True)
        value = float(np.mean(repeats.runs.values))
        self.facts.has_repeats |= len(repeats.results) > 1 or repeats.runs.seeded
        self.facts.lone_seeds += repeats.runs.seeded and not repeats.runs.has_seeds
        if (std := repeats.std) is not None:
            self.facts.seeds_in_std.append(len(repeats.runs.values) if repeats.runs.has_seeds else 0)
        return Cell(value, std, uses_test_queries=repeats.uses_test_queries)

    def _pair(self, contest: list[Address]) -> None:
        if not contest:
            return
        addresses = {self._arrangement.numbers[address][0].method: address for address in contest}
        trials = {method: self._evaluated[address].results for method, address in addresses.items()}
        results, key = (
            [result for of_method in trials.values() for result in of_method],
            self._evaluated[contest[0]].key,
        )
        scopes = results[0].details.scopes_behind(Measure.of_key(key))
        # The metrics of one scope share their units.
        if (sample := (*map(id, results), *scopes)) not in self._units:
            check_conventions(trials)
            check_truths(trials, [key])
            self._units[sample] = Units(results, scopes)
        units, base = self._units[sample], addresses.get(self.facts.baseline)
        for address in contest:
            repeats, cell = self._evaluated[address], self.cells[address]
            if (estimate := units.estimate(repeats.results, key)) is None:
                self.facts.without_queries.append(Measure.of_key(key).under(""))
            elif units.count > 1:
                self._estimates[address] = estimate, units.count
                self.facts.units.append(units.kind)
            if base is not None and address != base:
                self._bases[address] = base
                width = max(repeats.tie_width, self._evaluated[base].tie_width)
                self.cells[address] = replace(
                    cell, within_ties=abs(cell.value - self.cells[base].value) < width
                )

    def _set_interval(self, address: Address, bootstrap: Bootstrap) -> None:
        runs = self._evaluated[address].runs
        self.facts.interval_covers_seeds.append(runs.has_seeds)
        interval = seeds.interval(runs, bootstrap) if runs.has_seeds else intervals.interval(bootstrap)
        self.cells[address] = replace(self.cells[address], interval=interval)

    def _test(self, bootstraps: dict[Address, Bootstrap], resamples: int, seed: int) -> None:
        estimates = self._estimates
        pairs = {
            address: (paired(estimates[address][0], estimates[base][0]), estimates[base][1])
            for address, base in self._bases.items()
            if address in estimates and base in estimates
        }
        raw = resampling.p_values(pairs, resamples, seed)
        for address in pairs:
            base = self._bases[address]
            ours, theirs = self._evaluated[address].runs, self._evaluated[base].runs
            self.facts.test_covers_seeds.append(ours.has_seeds or theirs.has_seeds)
            if ours.has_seeds or theirs.has_seeds:
                self.facts.fixed_rivals |= ours.is_fixed or theirs.is_fixed
                p = seeds.p_value(ours, theirs, intervals.difference(bootstraps[address], bootstraps[base]))
                # With few queries, or with medians, the permutation test is the stricter one.
                raw[address] = max(raw[address], p)
        for contest in self._arrangement.contests:
            family = [address for address in contest if address in raw]
            for address, p in zip(family, resampling.holm([raw[each] for each in family]), strict=True):
                self.cells[address] = replace(self.cells[address], p=p)
