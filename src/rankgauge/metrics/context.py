"""What a measure is told: before anything is counted, and about each block of queries."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.convention import Convention
from rankgauge.placement.tie_groups import ALL, Needs, Placement, TieGroups
from rankgauge.runtime.threads import Tick, no_tick
from rankgauge.scores.lists import TieOrder
from rankgauge.truth.base import Relevance


class Bins(NamedTuple):
    """Those of a score histogram."""

    edges: Array  # rising, in the scores' units
    keys: Array  # for each edge, the greatest key on its close side; and last infinity, to count all pairs
    is_similarity: bool


@dataclass(frozen=True)
class SplitSetting:
    """One split under one convention."""

    convention: Convention
    relevance: Relevance
    ranks: int  # how many of a query's ranks are known
    bits: int | None = None
    listed: bool = False  # whether those ranks are all that is known, without scores
    unlisted_are_misses: bool = False
    missing: int = 0  # how many queries have no scores, and count as zero
    tie_order: TieOrder | None = None  # where ties go by name
    directions: int = 1  # in the split
    weights: Array | None = None  # of the queries, where one caption is drawn for each image
    one_scale: bool = True  # whether the scores of different queries can be compared
    bins: Bins | None = None  # found in a scan before the one that counts


@dataclass(frozen=True)
class Context:
    """One block of a split, for one measure."""

    placement: Placement
    setting: SplitSetting
    needs: Needs
    queries: Array  # counted in the split
    weights: Array  # 0 for a query that is left out
    parameter: Any = None  # the K of @K or the D of @hD
    tick: Tick = no_tick  # long work calls this now and then, so that Ctrl-C can stop it
    memo: dict[str, Any] = field(default_factory=dict)  # shared by the block's measures

    @property
    def convention(self) -> Convention:
        return self.setting.convention

    @property
    def order(self) -> TieGroups:
        """The order that the convention asks for."""
        if self.convention.ties == "expected":
            return self.placement.tied
        assert self.placement.indexed is not None
        return self.placement.indexed

    @property
    def k(self) -> Array:
        """Each query's cutoff."""
        length = self.placement.length
        return length if self.parameter is None else np.minimum(length, min(self.parameter, ALL))

    @property
    def items_in_top(self) -> Array:
        """How many items each query's top K holds: fewer where its ranking is shorter."""
        return np.asarray(np.minimum(self.k, self.placement.ranked))

    @property
    def total(self) -> Array:
        return self.placement.total


Function = Callable[[TieGroups, Context], Array]
Range = tuple[Array, Array]

NOTHING = np.zeros(0)


def ratio(numerator: Array, denominator: Array) -> Array:
    """0 where the denominator is 0."""
    return np.asarray(
        np.divide(numerator, denominator, out=np.zeros(numerator.shape), where=denominator != 0)
    )


def over_extremes(function: Function, context: Context) -> Range:
    """The tie range of a metric that only improves when a higher grade moves ahead of a lower one."""
    best, worst = (function(order, context) for order in context.placement.extremes)
    return np.minimum(best, worst), np.maximum(best, worst)
