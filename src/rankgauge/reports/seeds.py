"""An interval and a test that cover the choice of seeds as well as the choice of queries.

The variance of a mean over seeds is the sum of two parts: that between the seeds' values, and that of the
bootstrap over queries. Student's t then allows for how few seeds there are, with the degrees of freedom of
Welch and Satterthwaite. Noise that belongs to one seed on one query is in both parts, which errs on the
safe side.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from rankgauge.arrays import Array
from rankgauge.result import Result


class Variance(NamedTuple):
    """One part of an estimate's variance, and the degrees of freedom with which it is known."""

    size: float
    freedom: int


class Runs(NamedTuple):
    """A method's value in each of its independent runs."""

    values: list[float]
    seeded: bool  # whether its results have a seed tag

    @property
    def has_seeds(self) -> bool:
        return self.seeded and len(self.values) > 1


def runs_of(results: list[Result], key: str) -> Runs:
    """The results of one seed are one run, as are those that differ only in their trial tag."""
    runs: dict[object, list[float]] = {}
    for number, result in enumerate(results):
        tagged = "seed" in result.tags or "trial" in result.tags
        runs.setdefault(("seed", result.tags.get("seed")) if tagged else number, []).append(result[key])
    return Runs([float(np.mean(own)) for own in runs.values()], any("seed" in r.tags for r in results))


def _between_runs(runs: Runs) -> Variance:
    count = len(runs.values)
    return Variance(float(np.var(runs.values, ddof=1)) / count, count - 1)


def _between_units(resampled: Array, units: int) -> Variance:
    return Variance(float(np.var(resampled)) * units / (units - 1), units - 1)


def _error_and_freedom(parts: list[Variance]) -> tuple[float, float]:
    total = sum(part.size for part in parts)
    if total == 0:
        return 0.0, 1.0
    return math.sqrt(total), 1 / sum((part.size / total) ** 2 / part.freedom for part in parts)


def interval(value: float, runs: Runs, resampled: Array, units: int) -> tuple[float, float]:
    """The 95% interval of a mean over several seeds."""
    error, freedom = _error_and_freedom([_between_runs(runs), _between_units(resampled, units)])
    half = float(special.stdtrit(freedom, 0.975)) * error
    return value - half, value + half


def p_value(gap: float, ours: Runs, theirs: Runs, resampled_gaps: Array, units: int) -> float:
    """Two-sided, where at least one method has several seeds.

    A method with a single seed is taken to vary as the other does. One without a seed is taken as fixed.
    """
    parts = [_between_units(resampled_gaps, units)]
    for own, other in ((ours, theirs), (theirs, ours)):
        if len(own.values) > 1:
            part = _between_runs(own)
            if other.seeded and len(other.values) == 1:
                part = Variance(part.size * (1 + len(own.values)), part.freedom)
            parts.append(part)
    error, freedom = _error_and_freedom(parts)
    if error == 0:
        return 1.0 if gap == 0 else 0.0
    return float(2 * special.stdtr(freedom, -abs(gap) / error))
