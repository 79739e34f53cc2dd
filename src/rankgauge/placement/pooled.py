"""All pairs of a split in one ranking, as verification and thresholds see them."""

from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.placement.cuts import Cuts
from rankgauge.placement.ranks import RankCounts
from rankgauge.placement.scan import Reducer
from rankgauge.placement.tiles import ScanTile
from rankgauge.ragged import Ragged


class PairCounts(NamedTuple):
    """For each distinct key of a matching pair, from the closest. Ignored pairs are in no count."""

    keys: Array
    matches: Array  # matching pairs with this key
    ahead: Array  # other pairs that are closer
    tied: Array  # other pairs with this key
    others: int  # all the other pairs


class PooledCounts(Reducer):
    """Counts the pairs that are not `hidden` against one list of keys, for the queries in `rows`."""

    def __init__(self, rows: Array, keys: Array, hidden: tuple[Ragged, ...]) -> None:
        self.rows, self.hidden, self.cuts = rows, hidden, Cuts.at_thresholds(keys, 1)
        self.counts = np.zeros(self.cuts.slots, np.int64)

    def add(self, tile: ScanTile) -> int:
        queries, own = tile.holding(self.rows)
        if own is None:
            return 0
        in_tile = RankCounts(np.zeros(1, int), self.cuts, ())
        with own.hiding(tuple(lists.take(queries) for lists in self.hidden)):
            unsettled = in_tile.add(own.pooled())
        self.counts += in_tile.counts[:, 0]
        return unsettled

    def state(self) -> Array:
        return self.counts

    def merge(self, state: Array) -> None:
        self.counts += state


def pair_counts(keys: Array, matches: Array, slots: Array, others: int) -> PairCounts:
    """From the merged counts of `PooledCounts`, whose slots lie before and at each key in turn."""
    return PairCounts(keys, matches, np.cumsum(slots)[:-1:2], slots[1::2], others)
