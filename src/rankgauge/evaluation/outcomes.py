"""What each block of queries contributes to a result. Outcomes add up."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.metrics.context import Context, Setting
from rankgauge.metrics.first_and_last import hits_against_chance
from rankgauge.metrics.measure import Measure
from rankgauge.placement.model import Needs, Placement
from rankgauge.runtime.threads import Tick


def _added(first: Any, second: Any) -> Any:
    return None if first is None else first + second


@dataclass(frozen=True)
class Outcome:
    sums: tuple[Any, ...]  # for each measure
    weight: float
    asked: int
    unmatched: int  # queries with no relevant item
    all_relevant: int  # queries with no other item
    short_lists: int  # queries whose list is shorter than the cutoff, once ignored items have left it
    chance: Array
    confusion: Array | None  # rows of tp, fp, fn and tn

    def without_sums(self) -> "Outcome":
        """So that it can be added to those of other splits."""
        return replace(self, sums=())

    def __add__(self, other: "Outcome") -> "Outcome":
        rest = (_added(getattr(self, each.name), getattr(other, each.name)) for each in fields(self)[1:])
        return Outcome(tuple(map(_added, self.sums, other.sums)), *rest)


@dataclass(frozen=True)
class Reader:
    """Turns one split's placements into outcomes, under one plan."""

    measures: list[Measure]
    setting: Setting
    needs: Needs
    weights: Array | None
    threshold_keys: Array | None  # of the confusion table

    @property
    def deepest_cutoff(self) -> int:
        """Down to which rank lists must be known."""
        if self.setting.unlisted_are_misses:
            return 0
        return max((m.parameter for m in self.measures if m.form.endswith("@K")), default=0)

    def __call__(self, queries: Array, placement: Placement, tick: Tick) -> Outcome:
        total, length = placement.total, placement.length
        weights = np.ones(len(queries)) if self.weights is None else self.weights[queries]
        if self.setting.convention.no_relevant == "skip":
            weights = weights * (total > 0)
        memo: dict[str, Any] = {}
        sums = []
        for measure in self.measures:
            context = Context(
                placement, self.setting, self.needs, queries, weights, measure.parameter, tick, memo
            )
            sums.append(measure.definition.of_block(context))
            tick(0)
        known = length if placement.known is None else placement.known
        return Outcome(
            tuple(sums),
            float(weights.sum()),
            len(queries),
            int(np.count_nonzero(total == 0)),
            int(np.count_nonzero((total >= length) & (length > 1))),
            int(np.count_nonzero((known < np.minimum(length, self.deepest_cutoff)) & (total > 0))),
            hits_against_chance(placement, self.setting.ranks) if self.measures else np.zeros((2, 4)),
            self._confusion(placement),
        )

    def _confusion(self, placement: Placement) -> Array | None:
        if self.threshold_keys is None or placement.radius_counts is None:
            return None
        columns = np.searchsorted(self.needs.thresholds, self.threshold_keys)
        retrieved, tp = (counts.sum(axis=0, dtype=np.int64)[columns] for counts in placement.radius_counts)
        fn = placement.total.sum() - tp
        return np.array([tp, retrieved - tp, fn, placement.length.sum() - retrieved - fn])
