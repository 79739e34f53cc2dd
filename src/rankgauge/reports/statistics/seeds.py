"""Means over seeds, and an interval and a test that cover the choice of seeds as well as that of queries.

The variance of a mean over seeds is the sum of two parts: that between the seeds' values, and that of the
bootstrap over queries. Student's t then allows for how few seeds there are. Noise that belongs to one seed on
one query is in both parts, which errs on the safe side.

Where a seed also draws the split, two methods' runs are paired, and it is their differences that vary.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from rankgauge.reports.statistics import intervals
from rankgauge.reports.statistics.intervals import Bootstrap, Interval
from rankgauge.reports.statistics.resampling import SIGNIFICANT
from rankgauge.result import Result

# The confidence of the bounds in `_error_and_freedom`. At this level equal methods get p < 0.05 in at most
# about 6% of studies, whatever the sizes of the parts. A higher one would only cost power.
_CONFIDENCE = 0.85


class Variance(NamedTuple):
    """One part of an estimate's variance, and the degrees of freedom with which it is known."""

    size: float
    freedom: float


class RunValues(NamedTuple):
    """A method's value in each of its independent runs."""

    values: list[float]
    seeded: bool  # whether its results have a seed tag
    most_freedom: float = math.inf  # low for an average of which a member has fewer runs

    @property
    def has_seeds(self) -> bool:
        return self.seeded and len(self.values) > 1

    @property
    def is_fixed(self) -> bool:
        return not self.seeded and len(self.values) == 1


def runs_of(results: Sequence[Result]) -> dict[Hashable, list[int]]:
    """The positions of each run's results. A run is one seed's trials, or a result with neither tag."""
    runs: dict[Hashable, list[int]] = {}
    for number, result in enumerate(results):
        tagged = "seed" in result.tags or "trial" in result.tags
        runs.setdefault(("seed", result.tags.get("seed")) if tagged else number, []).append(number)
    return runs


def by_run(results: Sequence[Result]) -> list[list[int]]:
    return list(runs_of(results).values())


class WeightedRuns(NamedTuple):
    """One member of an average."""

    weight: float
    values: Mapping[Hashable, float]  # by run
    seeded: bool


def averaged(members: Sequence[WeightedRuns]) -> RunValues:
    """Each seed's average. One model may serve all the members, so those of one seed move together.

    Where the members have different seeds, these values only have the right mean and the right variance. A
    member with a single seed is then taken to vary as the others do.
    """
    seeded = any(member.seeded for member in members)
    value = sum(member.weight * float(np.mean([*member.values.values()])) for member in members)
    several = [member for member in members if len(member.values) > 1]
    if not several:
        return RunValues([value], seeded)
    pulls: dict[Hashable, float] = {}
    for weight, values, _ in several:
        mean, count = float(np.mean([*values.values()])), len(values)
        for run, of_run in values.items():
            pulls[run] = pulls.get(run, 0) + weight * (of_run - mean) / math.sqrt(count * (count - 1))
    unknown = sum(member.weight**2 for member in members if member.seeded and len(member.values) == 1)
    known = sum(member.weight**2 / len(member.values) for member in several)
    scale = math.sqrt(len(pulls) * (len(pulls) - 1) * (1 + unknown / known))
    fewest = min(len(member.values) for member in several)
    return RunValues([value + scale * pull for pull in pulls.values()], seeded, fewest - 1)


def between_runs(runs: RunValues) -> Variance:
    count = len(runs.values)
    return Variance(float(np.var(runs.values, ddof=1)) / count, min(count - 1, runs.most_freedom))


def between_unpaired_runs(ours: RunValues, theirs: RunValues) -> list[Variance]:
    """A method with a single seed is taken to vary as the other does, and one without a seed as fixed."""
    parts = []
    for runs, other in ((ours, theirs), (theirs, ours)):
        if len(runs.values) > 1:
            part = between_runs(runs)
            if other.seeded and len(other.values) == 1:
                part = Variance(part.size * (1 + len(runs.values)), part.freedom)
            parts.append(part)
    return parts


def _error_and_freedom(parts: list[Variance]) -> tuple[float, float]:
    """The standard error, and Welch and Satterthwaite's degrees of freedom.

    Two or three seeds often agree by luck, and their part then seems too small to lower the degrees of
    freedom. So for these, each part counts with its upper confidence bound.
    """
    sizes, freedoms = np.array(parts).T
    if not sizes.any():
        return 0.0, 1.0
    bounds = sizes * freedoms / special.chdtri(freedoms, _CONFIDENCE)
    return math.sqrt(sizes.sum()), float(1 / np.sum((bounds / bounds.sum()) ** 2 / freedoms))


def _students_t(freedom: float) -> float:
    return float(special.stdtrit(freedom, 1 - SIGNIFICANT / 2))


def interval(parts: list[Variance], bootstrap: Bootstrap, share: float = 1) -> Interval:
    """The 95% interval over seeds and queries: each side of that over queries, widened by the seeds' parts.

    `share` is how much of the variance over queries those parts do not hold already.
    """

    def widened(end: float) -> float:
        size = ((end - bootstrap.value) / _students_t(bootstrap.freedom)) ** 2
        error, freedom = _error_and_freedom([*parts, Variance(share * size, bootstrap.freedom)])
        return _students_t(freedom) * error

    below, above = map(widened, intervals.interval(bootstrap))
    return intervals.within_limits((bootstrap.value - below, bootstrap.value + above), bootstrap)


def p_value(parts: list[Variance], gap: Bootstrap, share: float = 1) -> float:
    """Two-sided, over seeds and queries. `share` is as for `interval`."""
    # The factor makes the Bayesian bootstrap's variance of a mean the unbiased one.
    size = float(np.var(gap.resampled)) * (gap.units + 1) / (gap.units - 1)
    error, freedom = _error_and_freedom([*parts, Variance(share * size, gap.freedom)])
    if error == 0:
        return 1.0 if gap.value == 0 else 0.0
    return float(2 * special.stdtr(freedom, -abs(gap.value) / error))
