"""The limits that a new model must keep, and which of its figures break them."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from rankgauge.errors import InputError
from rankgauge.metrics.measure import Measure
from rankgauge.reports.diff.changes import Change, labelled, measure_of
from rankgauge.reports.diff.suite import DataSet, keys_of, resolved, tags_text
from rankgauge.reports.selection import keys_for
from rankgauge.reports.statistics.resampling import SIGNIFICANT
from rankgauge.reports.statistics.seeds import by_run
from rankgauge.result import Result

# An error rate this high would be of no use as a limit, so it was probably meant in percent.
_DOUBTFUL_ERROR_RATE = 0.2


def _worse_by(measure: Measure, difference: float) -> float:
    """In points. It is rounded, so that 80% to 79% is exactly 1."""
    sign = 1 if measure.definition.less_is_better else -1
    return round(float(sign * difference * measure.scale), 9)


def fall(change: Change) -> float:
    return _worse_by(measure_of(change), change["change"])


def is_significant(change: Change) -> bool:
    return change["p"] is not None and change["p"] < SIGNIFICANT


def misses_floor(change: Change) -> bool:
    return _worse_by(measure_of(change), change["new"] - change["minimum"]) > 0


def _is_amount(value: Any) -> bool:
    if isinstance(value, bool) or not isinstance(value, Real):
        return False
    return not value < 0 and value <= sys.float_info.max


def _floor(measure: Measure, given: object) -> tuple[float, bool]:
    """The floor in the units of a result, and whether it was read as a fraction."""
    text = given.strip() if isinstance(given, str) else ""
    try:
        number = float(text.removesuffix("%")) if text else given
    except ValueError:
        number = None
    if not _is_amount(number) or (text.endswith("%") and measure.scale == 1):
        raise InputError(f"The minimum of {measure} must be a number, 0 or more, not {given!r}.")
    value, most = float(np.asarray(number)), 6 if measure.definition.unit == "sum" else 1
    if measure.scale == 1:
        return value, False
    if value > most * measure.scale:
        raise InputError(f"The minimum of {measure} is {given}, but it cannot pass {most * measure.scale}.")
    in_percent = text.endswith("%") or value > most
    return (value / measure.scale if in_percent else value), not in_percent


def _mean_over_seeds(results: list[Result], key: str) -> float:
    return float(np.mean([np.mean([results[place][key] for place in run]) for run in by_run(results)]))


@dataclass(frozen=True)
class Limits:
    max_drop: float | None = None
    strict: bool = False
    minimum: Mapping[str, object] | None = None

    def __post_init__(self) -> None:
        if self.max_drop is not None and not _is_amount(self.max_drop):
            raise InputError(f"max_drop must be a number of points, 0 or more, not {self.max_drop!r}.")
        if self.minimum is not None and not isinstance(self.minimum, Mapping):
            raise InputError(f"minimum must be a dict such as {{'map': 0.8}}, not {self.minimum!r}.")
        if self.strict and self.max_drop is None and not self.minimum:
            raise InputError(
                "strict needs a limit to be strict about. Give max_drop (--max-drop), such as 1."
            )

    def drops(self, changes: list[Change]) -> tuple[list[Change], list[Change]]:
        """The changes that fail `max_drop`, and those that cannot be decided. The worst come first."""
        failed, undecided = [], []
        if self.max_drop is not None:
            for change in sorted(changes, key=fall, reverse=True):
                too_far = fall(change) > self.max_drop
                if too_far and is_significant(change):
                    failed.append(change)
                elif too_far or (change["too_few"] and not is_significant(change)):
                    undecided.append(change)
        return failed, undecided

    def _floors_in(self, data_set: DataSet) -> Iterator[tuple[str, object]]:
        where = f" of {tags_text(data_set.tags)}" if data_set.tags else ""
        for metric, given in (self.minimum or {}).items():
            wanted = [resolved(metric, data_set.new)]
            for key in keys_for(wanted, keys_of(data_set.new), f"Not every new result{where} has"):
                yield key, given

    def floors(self, suite: list[DataSet]) -> tuple[list[Change], list[str]]:
        """The figure behind each floor in each data set, with `minimum` beside it. And warnings."""
        figures, warnings = [], []
        for data_set in suite:
            for key, given in self._floors_in(data_set):
                measure = Measure.of_key(key)
                floor, as_fraction = _floor(measure, given)
                if as_fraction and measure.definition.less_is_better and floor >= _DOUBTFUL_ERROR_RATE:
                    warnings.append(
                        f"The limit {given} for {measure.name} is read as {measure.show(floor)}%. If you "
                        f"meant {given}%, write that."
                    )
                _, before, after = data_set.holding(key)
                values = {"new": _mean_over_seeds(after, key), "minimum": floor}
                if before:  # A floor may be for a metric that the old results lack.
                    old = _mean_over_seeds(before, key)
                    values |= {"old": old, "change": values["new"] - old}
                figures.append(labelled(key, data_set.tags) | values)
        if self.strict and self.max_drop is None:
            warnings.append(
                "strict changes nothing without max_drop (--max-drop): a floor is always decided."
            )
        return figures, list(dict.fromkeys(warnings))
