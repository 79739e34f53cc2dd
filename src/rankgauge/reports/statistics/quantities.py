"""Turns the records of one cell into a quantity: a mean over repeats, or an average of several such means."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankgauge.arrays import Array
from rankgauge.metrics.aggregate import Estimate, Sample, UnitTerms
from rankgauge.metrics.measure import Measure
from rankgauge.reports.records import Record
from rankgauge.reports.statistics import seeds
from rankgauge.reports.statistics.intervals import effective_units
from rankgauge.reports.statistics.units import Units, paired
from rankgauge.result import Result


@dataclass(frozen=True, eq=False)
class Member:
    """One method's seeds and trials of one number. An average has a member for each data set, say."""

    records: list[Record]
    units: Units
    first_unit: int = 0  # In an average, each data set's units follow those of the one before.

    @property
    def weight(self) -> float:
        return self.records[0].weight

    @cached_property
    def results(self) -> list[Result]:
        return [record.result for record in self.records]

    @cached_property
    def _values(self) -> Array:
        return np.array([record.value for record in self.records])

    @cached_property
    def runs(self) -> seeds.WeightedRuns:
        values = {
            run: float(self._values[places].mean()) for run, places in seeds.runs_of(self.results).items()
        }
        return seeds.WeightedRuns(self.weight, values, any("seed" in result.tags for result in self.results))

    @property
    def repeats(self) -> dict[Hashable, float]:
        """Its value for each seed, or else for each result, or else for each of a protocol's trials."""
        if len(self.runs.values) > 1:
            return dict(self.runs.values)
        if len(self.records) > 1:
            return dict(enumerate(self._values))
        record = self.records[0]
        trials = dict(record.result.trials).get(record.key, np.zeros(0))
        if record.queries is None or not len(trials) or (group := record.estimate) is None:
            return dict(enumerate(trials))
        folds = len(group.samples) // len(trials)
        parts = (group.samples[start : start + folds] for start in range(0, len(group.samples), folds))
        return {
            trial: replace(group, samples=samples).value()
            for trial, samples in enumerate(parts)
            if any(len(sample.counted) for sample in samples)
        }

    @property
    def tie_width(self) -> float:
        """A result knows no tie range for a group of its queries."""
        ranges = (
            dict(each.result.tie_range).get(each.key, 0) if each.queries is None else 0
            for each in self.records
        )
        widths = np.array([np.ptp(ends) for ends in ranges])
        return float(np.mean([widths[run].mean() for run in seeds.by_run(self.results)]))

    def estimate_from(self, places: Sequence[int]) -> Estimate | None:
        """From some of its records."""
        queries = [self.records[place].queries for place in places]
        return self.units.estimate([self.results[place] for place in places], self.records[0].key, queries)

    @cached_property
    def estimate(self) -> Estimate | None:
        return self.estimate_from(range(len(self.records)))


def _mean_of(values: Array) -> Estimate:
    """The plain mean of a value for each unit."""
    return Estimate([Sample("", values, np.ones(len(values)), np.arange(len(values)))])


@dataclass(frozen=True, eq=False)
class Quantity:
    """The number in one cell. Those of a contest have their members in one order, and the same `known`."""

    members: list[Member]
    known: Array  # the numbers of the units that count, rising

    @property
    def measure(self) -> Measure:
        return self.members[0].records[0].measure

    @property
    def units(self) -> int:
        return len(self.known)

    @cached_property
    def runs(self) -> seeds.RunValues:
        first = self.members[0].runs
        if len(self.members) == 1:
            return seeds.RunValues(list(first.values.values()), first.seeded)
        return seeds.averaged([member.runs for member in self.members])

    @cached_property
    def value(self) -> float:
        return sum(each.weight * float(np.mean([*each.runs.values.values()])) for each in self.members)

    @property
    def std(self) -> float | None:
        """Over the repeats, which for an average every member must have alike."""
        repeats = [member.repeats for member in self.members]
        if len(repeats[0]) < 2 or any(each.keys() != repeats[0].keys() for each in repeats):
            return None
        values = [[each[repeat] for each in repeats] for repeat in repeats[0]]
        return float(np.std(np.dot(values, [member.weight for member in self.members]), ddof=1))

    @cached_property
    def tie_width(self) -> float:
        return sum(member.weight * member.tie_width for member in self.members)

    def _joined(self, estimates: Sequence[Estimate]) -> Estimate:
        """One estimate from one for each member, with the units numbered as in `known`."""
        samples = []
        for member, estimate in zip(self.members, estimates, strict=True):
            whole = sum(sample.share for sample in estimate.samples if len(sample.counted)) or 1
            for sample in estimate.samples:
                units = np.searchsorted(self.known, np.asarray(sample.units) + member.first_unit)
                samples.append(sample._replace(units=units, share=member.weight * sample.share / whole))
        return replace(estimates[0], samples=samples)

    @property
    def _estimates(self) -> list[Estimate]:
        return [member.estimate for member in self.members if member.estimate is not None]

    @cached_property
    def estimate(self) -> Estimate | None:
        """None without per-query values, and for a mix of means and medians."""
        estimates = self._estimates
        if (
            len(estimates) < len(self.members)
            or len({(each.statistic, each.scale) for each in estimates}) > 1
        ):
            return None
        return self._joined(estimates)

    @property
    def _is_average_of_means(self) -> bool:
        return len(self.members) > 1 and self._estimates[0].statistic == "mean"

    @cached_property
    def terms(self) -> UnitTerms:
        """In an average, a unit pulls only against its member's mean, so the members stay as they are."""
        assert self.estimate is not None
        if len(self.members) == 1:
            return self.estimate.unit_terms(self.units)
        sums, value = np.zeros((3, self.known[-1] + 1)), self.value
        for member, estimate in zip(self.members, self._estimates, strict=True):
            shares, contributions, influence = estimate.unit_terms(member.units.count)
            if (count := effective_units(shares)) > 1 + 1e-9:
                influence = influence * math.sqrt(count / (count - 1))  # Few units understate their spread.
            else:  # A single unit shows none, so its distance from the average stands in.
                influence = shares * (estimate.value() - value)
            span = sums[:, member.first_unit : member.first_unit + member.units.count]
            span += member.weight * np.array([shares, contributions, influence])[:, : span.shape[1]]
        return UnitTerms(*sums[:, self.known])

    @property
    def most_freedom(self) -> float:
        """Satterthwaite's degrees of freedom, if the data sets' queries varied alike."""
        starts = np.searchsorted(self.known, sorted({member.first_unit for member in self.members}))
        parts = np.split(self.terms.shares, starts[1:])
        if len(parts) == 1:
            return math.inf
        sizes = np.array([shares @ shares for shares in parts])
        freedoms = [max(effective_units(shares) - 1, 1) for shares in parts]
        return float(sizes.sum() ** 2 / np.sum(sizes**2 / freedoms))

    @property
    def to_resample(self) -> Estimate:
        """An average of means is resampled through each unit's pull on it, whatever the number of members."""
        assert self.estimate is not None
        if not self._is_average_of_means:
            return self.estimate
        count, effective = self.units, max(effective_units(self.terms.shares), 2)
        # Later steps expect a Bayesian bootstrap's variance, which is a little too small.
        scale = math.sqrt((effective - 1) / (effective + 1) * (count + 1) / count)
        influence = self.terms.influence - self.terms.influence.mean()
        return _mean_of(self.value + scale * count * influence)

    def to_permute(self, other: "Quantity") -> tuple[Estimate, Estimate]:
        """This and another quantity of its contest, in a form in which each unit can be swapped."""
        if self._is_average_of_means:
            return _mean_of(self.units * self.terms.contributions), _mean_of(
                other.units * other.terms.contributions
            )
        ours, theirs = zip(*map(paired, self._estimates, other._estimates), strict=True)
        return self._joined(ours), other._joined(theirs)
