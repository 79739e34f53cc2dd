"""Measuring one block of queries. The blocks' totals add up to a result."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.metrics.context import Context, SplitSetting
from rankgauge.metrics.first_and_last import hits_against_chance
from rankgauge.metrics.measure import Measure
from rankgauge.placement.tie_groups import Needs, Placement
from rankgauge.runtime.threads import Tick


def _added(first: Any, second: Any) -> Any:
    return None if first is None else first + second


@dataclass(frozen=True)
class Totals:
    """Sums over some queries of one split."""

    sums: tuple[Any, ...]  # for each measure, what its `of_block` gave
    weight: float  # of the queries that count
    asked: int
    unmatched_queries: list[int]  # those with no relevant item, numbered as in the split
    all_relevant: int  # queries with no other item
    short_lists: int  # queries whose list is shorter than the cutoff, once ignored items have left it
    chance: Array  # as `hits_against_chance` gives it
    confusion: Array | None  # rows of tp, fp, fn and tn

    @property
    def unmatched(self) -> int:
        return len(self.unmatched_queries)

    def without_sums(self) -> "Totals":
        """So that they can be added to those of other splits, which have other measures."""
        return replace(self, sums=())

    def __add__(self, other: "Totals") -> "Totals":
        rest = (_added(getattr(self, each.name), getattr(other, each.name)) for each in fields(self)[1:])
        return Totals(tuple(map(_added, self.sums, other.sums)), *rest)


def _short_lists(placement: Placement, measures: list[Measure], setting: SplitSetting) -> int:
    if placement.known is None or setting.unlisted_are_misses:
        return 0
    cutoff = max((measure.parameter for measure in measures if measure.form.endswith("@K")), default=0)
    return int(np.sum((placement.known < np.minimum(placement.length, cutoff)) & (placement.total > 0)))


def _confusion(placement: Placement, columns: Array) -> Array:
    assert placement.radius_counts is not None
    retrieved, tp = (counts.sum(axis=0, dtype=np.int64)[columns] for counts in placement.radius_counts)
    fn = placement.total.sum() - tp
    return np.array([tp, retrieved - tp, fn, placement.length.sum() - retrieved - fn])


def measure_block(
    measures: list[Measure],
    setting: SplitSetting,
    needs: Needs,
    threshold_keys: Array | None,
    queries: Array,
    placement: Placement,
    tick: Tick,
) -> Totals:
    """`threshold_keys` are those of a confusion table. `queries` are numbered as in the split."""
    total, length = placement.total, placement.length
    weights = np.ones(len(queries)) if setting.weights is None else setting.weights[queries]
    if setting.convention.no_relevant == "skip":
        weights = weights * (total > 0)
    memo: dict[str, Any] = {}
    sums = []
    for measure in measures:
        context = Context(placement, setting, needs, queries, weights, measure.parameter, tick, memo)
        sums.append(measure.definition.of_block(context))
        tick(0)
    confusion = None
    if threshold_keys is not None:
        confusion = _confusion(placement, np.searchsorted(needs.thresholds, threshold_keys))
    return Totals(
        tuple(sums),
        float(weights.sum()),
        len(queries),
        queries[total == 0].tolist(),
        int(np.count_nonzero((total >= length) & (placement.ranked > 1))),
        _short_lists(placement, measures, setting),
        hits_against_chance(placement, setting.ranks) if measures else np.zeros((2, 4)),
        confusion,
    )
