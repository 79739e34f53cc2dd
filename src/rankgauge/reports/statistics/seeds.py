"""Means over seeds, and an interval and a test that cover the choice of seeds as well as that of queries.

The variance of a mean over seeds is the sum of two parts: that between the seeds' values, and that of the
bootstrap over queries. Student's t then allows for how few seeds there are. Noise that belongs to one seed on
one query is in both parts, which errs on the safe side.
"""

import math
from collections.abc import Sequence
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

    @property
    def has_seeds(self) -> bool:
        return self.seeded and len(self.values) > 1

    @property
    def is_fixed(self) -> bool:
        return not self.seeded and len(self.values) == 1


def by_run(results: Sequence[Result]) -> list[list[int]]:
    """The positions of each run's results. A run is one seed's trials, or a result with neither tag."""
    runs: dict[object, list[int]] = {}
    for number, result in enumerate(results):
        tagged = "seed" in result.tags or "trial" in result.tags
        runs.setdefault(("seed", result.tags.get("seed")) if tagged else number, []).append(number)
    return list(runs.values())


def run_values(results: list[Result], key: str) -> RunValues:
    values = [float(np.mean([results[number][key] for number in run])) for run in by_run(results)]
    return RunValues(values, any("seed" in result.tags for result in results))


def _between_runs(runs: RunValues) -> Variance:
    count = len(runs.values)
    return Variance(float(np.var(runs.values, ddof=1)) / count, count - 1)


def _between_units(bootstrap: Bootstrap) -> Variance:
    """The factor makes the Bayesian bootstrap's variance of a mean the unbiased one."""
    units = bootstrap.units
    return Variance(float(np.var(bootstrap.resampled)) * (units + 1) / (units - 1), units - 1)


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


def interval(runs: RunValues, bootstrap: Bootstrap) -> Interval:
    """The 95% interval of a mean over several seeds: each side of that over queries, widened for them."""

    def widened(end: float) -> float:
        freedom = bootstrap.units - 1
        queries = Variance(((end - bootstrap.value) / _students_t(freedom)) ** 2, freedom)
        error, freedom = _error_and_freedom([_between_runs(runs), queries])
        return _students_t(freedom) * error

    below, above = map(widened, intervals.interval(bootstrap))
    return intervals.within_limits((bootstrap.value - below, bootstrap.value + above), bootstrap)


def p_value(ours: RunValues, theirs: RunValues, gap: Bootstrap) -> float:
    """Two-sided, where at least one method has several seeds.

    A method with a single seed is taken to vary as the other does. One without a seed is taken as fixed.
    """
    parts = [_between_units(gap)]
    for runs, other in ((ours, theirs), (theirs, ours)):
        if len(runs.values) > 1:
            part = _between_runs(runs)
            if other.seeded and len(other.values) == 1:
                part = Variance(part.size * (1 + len(runs.values)), part.freedom)
            parts.append(part)
    error, freedom = _error_and_freedom(parts)
    if error == 0:
        return 1.0 if gap.value == 0 else 0.0
    return float(2 * special.stdtr(freedom, -abs(gap.value) / error))
