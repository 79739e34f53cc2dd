"""The 95% interval of a metric, or of its change, over the choice of queries.

A bootstrap knows only the queries that it was given, so it is too sure where misses are rare. Two things
allow for that. Each resample gets one more unit, which is as bad as the worst or as good as the best. And the
interval leaves room for units of a kind that the sample missed, by the "rule of three". For plain hits and
misses the two together give the mid-p binomial interval, which is close to Jeffreys'.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from rankgauge.arrays import Array
from rankgauge.metrics.aggregate import Estimate, UnitTerms
from rankgauge.metrics.measure import Measure
from rankgauge.reports.statistics.resampling import SIGNIFICANT

Interval = tuple[float, float]


class Bootstrap(NamedTuple):
    """A value, and what its resamples and its units say of it."""

    value: float
    resampled: Array
    units: float  # how many units of equal weight would tell as much
    by_unit: Array | None  # the value if all units were like this one; None for a median
    contributions: Array  # each unit's part of a mean
    seen: Interval  # the range of `by_unit`
    possible: Interval  # the range of a unit that is not in the sample
    limits: Interval  # what the value cannot pass
    most_freedom: float = np.inf  # low for an average in which a small data set weighs much

    @property
    def freedom(self) -> float:
        return min(self.units - 1, self.most_freedom)


def effective_units(shares: Array) -> float:
    """How many units of equal weight would tell as much as those with these shares."""
    return float(shares.sum() ** 2 / (shares @ shares)) if shares.any() else 0


def bootstrap_of(estimate: Estimate, terms: UnitTerms, measure: Measure, resampled: Array) -> Bootstrap:
    value, (shares, contributions, influence) = estimate.value(), terms
    units = max(effective_units(shares), 2)
    by_unit = value + units * influence
    least, scale = float(measure.definition.unit == "rank"), estimate.scale
    # Ranks and grades have no known greatest value, so the greatest that was seen stands in.
    most = max(np.nanmax(sample.values, initial=least + 1) for sample in estimate.samples)
    return Bootstrap(
        value,
        resampled,
        units,
        by_unit if estimate.statistic == "mean" else None,
        contributions,
        seen=(by_unit.min(), by_unit.max()),
        possible=(scale * least, scale * most),
        limits=(scale * least, scale * most if measure.definition.unit in ("rate", "sum") else np.inf),
    )


def difference(new: Bootstrap, old: Bootstrap) -> Bootstrap:
    """New − old. A unit could have changed as far in the other direction as any did in one.

    Units that did not change say nothing of how large a change can be. So the more of them there are, the
    more of the metric's range is allowed for the change of a unit that the sample missed.
    """
    by_unit = None if new.by_unit is None or old.by_unit is None else new.by_unit - old.by_unit
    furthest = 0.0 if by_unit is None else float(np.abs(by_unit).max())
    contributions = new.contributions - old.contributions
    span = max(new.possible[1], old.possible[1]) - new.possible[0]
    reach = max(min(furthest, span), span * float(np.mean(np.abs(contributions) < 1e-14)))
    return Bootstrap(
        new.value - old.value,
        new.resampled - old.resampled,
        min(new.units, old.units),
        by_unit,
        contributions,
        seen=(-furthest, furthest),
        possible=(-reach, reach),
        limits=(new.limits[0] - old.limits[1], new.limits[1] - old.limits[0]),
        most_freedom=min(new.most_freedom, old.most_freedom),
    )


def _with_one_more_unit(bootstrap: Bootstrap) -> Array:
    """Each resample twice, once for each end of the range that was seen."""
    count = len(bootstrap.resampled)
    # The new unit's share is Beta(1, units). The resamples are in random order, so its quantiles serve.
    share = 1 - ((np.arange(count) + 0.5) / count) ** (1 / bootstrap.units)
    return np.concatenate([(1 - share) * bootstrap.resampled + share * end for end in bootstrap.seen])


def within_limits(interval: Interval, bootstrap: Bootstrap) -> Interval:
    low, high = np.clip(interval, *bootstrap.limits)
    return float(low), float(high)


def interval(bootstrap: Bootstrap) -> Interval:
    """The percentiles lie further out, as those of Student's t do, where the units are few."""
    value, resampled, unseen = bootstrap.value, bootstrap.resampled, 0.0
    if bootstrap.by_unit is not None:  # A median is not moved by a rare kind of unit.
        resampled = _with_one_more_unit(bootstrap)
        # One sample in twenty has no unit of a kind that makes up this share, which is about 3 / units.
        unseen = 1 - SIGNIFICANT ** (1 / bootstrap.units)
    tail = special.ndtr(special.stdtrit(bootstrap.freedom, SIGNIFICANT / 2))
    low, high = np.quantile(resampled, [tail, 1 - tail], method="weibull")
    least, most = (value + unseen * (end - value) for end in bootstrap.possible)
    return within_limits((min(low, least), max(high, most)), bootstrap)
