"""Measures of all pairs in one ranking. They have no per-query value.

A pooled metric is a function from `PairCounts` and its parameter to a `Reading`. By default it is given the
counts of all matches at once. If it says how the readings of several bands combine, it is given one band at
a time, and then needs no more memory for many matches than for few.
"""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.metrics.context import Context, SplitSetting
from rankgauge.metrics.definition import Definition, Findings, Part, Summary
from rankgauge.placement.pooled_counts import PairCounts
from rankgauge.placement.tie_groups import Needs


class Reading(NamedTuple):
    """A metric in one trial and fold."""

    value: float
    key: float | None = None  # of the threshold that gives the value; NaN where no match is accepted
    tie_range: tuple[float, float] | None = None
    warning: str | None = None


def greatest(readings: list[Reading]) -> Reading:
    """The reading with the greatest value; among equals, the one at the strictest threshold."""
    return max(readings, key=lambda reading: reading.value)


def least(readings: list[Reading]) -> Reading:
    return min(readings, key=lambda reading: reading.value)


def total(readings: list[Reading]) -> Reading:
    ranges = [reading.tie_range for reading in readings if reading.tie_range is not None]
    ends = math.fsum(low for low, _ in ranges), math.fsum(high for _, high in ranges)
    return Reading(math.fsum(reading.value for reading in readings), tie_range=ends if ranges else None)


def summary_of(readings: list[Reading], parts: list[Part]) -> Summary:
    """The mean over trials of the mean over folds."""
    trial_of = np.array([part.trial for part in parts])

    def by_trial(values: Array) -> Array:
        return np.array([values[trial_of == trial].mean() for trial in np.unique(trial_of)])

    trials, threshold, tie_range = by_trial(np.array([each.value for each in readings])), None, None
    if len(parts) == 1 and readings[0].key is not None:  # Each trial and fold would have its own.
        threshold = float(parts[0].to_values(np.array([readings[0].key]))[0])
    if readings[0].tie_range is not None:
        lows, highs = np.array([each.tie_range for each in readings]).T
        tie_range = float(by_trial(lows).mean()), float(by_trial(highs).mean())
    return Summary(
        float(trials.mean()),
        trials if len(trials) > 1 else None,
        tie_range,
        threshold=threshold,
        warnings=tuple(each.warning for each in readings if each.warning)[:1],
    )


def every_radius(setting: SplitSetting) -> tuple[int, ...]:
    """The radii from 0 to the code length, which a histogram counts without tiles. Empty for other scores."""
    return tuple(range(setting.bits + 1)) if setting.bits else ()


def radius_counts(context: Context) -> list[Array]:
    """Queries × `every_radius`: the items within it, and the relevant among them."""
    assert context.placement.radius_counts is not None
    columns = np.searchsorted(context.needs.thresholds, every_radius(context.setting))
    return [counts[:, columns] for counts in context.placement.radius_counts]


class OnOneScale(Definition):
    """A measure that applies one threshold to the scores of all queries."""

    def obstacle(self, parameter: Any, setting: SplitSetting) -> str | None:
        if setting.listed:
            return "it needs a score for every pair, which ranked lists, runs and candidates do not hold"
        if setting.missing:
            return "it needs a score for every pair, so the queries without scores need missing_query='skip'"
        if not setting.one_scale:
            return "it applies one threshold to all queries, but these scores are not on one scale"
        return super().obstacle(parameter, setting)


class OfPairs(OnOneScale):
    """A measure that reads `PairCounts`."""

    def needs(self, parameter: Any, setting: SplitSetting) -> Needs:
        radii = every_radius(setting)
        return Needs(thresholds=radii, pairs=not radii)

    def of_block(self, context: Context) -> Array | None:
        if not every_radius(context.setting):
            return None
        totals = context.placement.length, context.total
        tables = map(np.column_stack, zip(radius_counts(context), totals, strict=True))
        return np.array([table.sum(axis=0, dtype=np.int64) for table in tables])

    def of_bands(self, part: Part, parameter: Any) -> list[Any]:
        """What `of_band` gave for each band of this trial and fold."""
        bands = part.bands
        if part.sums is not None and len((counts := PairCounts.of_radii(*part.sums)).keys):
            check_others(counts)
            bands = [self.of_band(counts, parameter)]
        if not bands:
            raise InputError(
                "Threshold metrics need a matching pair in every split, trial and fold, but one has none."
            )
        return bands


def check_others(counts: PairCounts) -> None:
    if not counts.others:
        raise InputError(
            "Every pair matches, so there is no false accept rate. Threshold metrics need both kinds."
        )


@dataclass(frozen=True, eq=False)
class Pooled(OfPairs):
    """A metric whose `function` gives one value from the counts of all pairs.

    `over_bands` joins the readings of several bands. Without it, the bands' counts are kept and joined.
    """

    function: Callable[[PairCounts, Any], Reading]
    _: KW_ONLY
    over_bands: Callable[[list[Reading]], Reading] | None = None
    tie_range: bool = False  # whether its readings have one, for the docs

    def of_band(self, counts: PairCounts, parameter: Any) -> Reading | PairCounts:
        return counts if self.over_bands is None else self.function(counts, parameter)

    def _reading(self, part: Part, parameter: Any) -> Reading:
        bands = self.of_bands(part, parameter)
        if self.over_bands is None:
            return self.function(PairCounts.joined(bands), parameter)
        return self.over_bands(bands)

    def summarise(self, findings: Findings) -> Summary:
        return summary_of(
            [self._reading(part, findings.parameter) for part in findings.parts], findings.parts
        )
