"""Each query's k nearest items, found tile by tile."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import Ragged, offsets
from rankgauge.placement.blocks import scan_costs
from rankgauge.placement.runner import Runner
from rankgauge.placement.scan import Block, Reducer
from rankgauge.placement.tiles import ExactKeys, ScanTile
from rankgauge.runtime.compiled import kernel
from rankgauge.scores.base import Scores

Summary = TypeVar("Summary")

_STRIDE, SPARE_CANDIDATES = 64, 1 << 18


@kernel
def _tighten(tile: Array, bound: Array, heaps: Array) -> None:
    """Keep in each row's max-heap the k least upper bounds seen so far."""
    k = heaps.shape[1]
    for i in range(len(tile)):
        heap = heaps[i]
        for start in range(0, tile.shape[1], _STRIDE):
            run = tile[i, start : start + _STRIDE]
            limit = heap[0] - bound[i]
            any_better = False
            for j in range(len(run)):
                any_better |= run[j] < limit
            if not any_better:
                continue
            for j in range(len(run)):
                upper = run[j] + bound[i]
                if not upper < heap[0]:
                    continue
                node = 0
                while 2 * node + 1 < k:
                    child = 2 * node + 1
                    child += child + 1 < k and heap[child + 1] > heap[child]
                    if heap[child] <= upper:
                        break
                    heap[node] = heap[child]
                    node = child
                heap[node] = upper


Found = tuple[Array, Array, Array]  # rows, columns and keys


def _places(rows: Array) -> Array:
    """Each entry's place in its row, for sorted rows."""
    return np.asarray(np.arange(len(rows)) - offsets(np.bincount(rows))[rows])


class Nearest(Reducer):
    """Gathers the items that may be among the k nearest of a block's queries, and takes exact keys only of
    those. With `farthest` it finds the other end of the ranking."""

    def __init__(self, queries: int, k: int, hidden: tuple[Ragged, ...] = (), farthest: bool = False) -> None:
        self._k, self._hidden, self._farthest = k, hidden, farthest
        self._heaps = np.full((queries, k), np.inf)
        self._candidates: list[Found] = []  # with a lower bound in place of each key
        self._best: Found = np.zeros(0, int), np.zeros(0, int), np.zeros(0)
        self._exact: ExactKeys | None = None

    def add(self, tile: ScanTile) -> int:
        tile = tile.negated() if self._farthest else tile
        with tile.hiding(self._hidden):
            earlier, least = self._heaps[:, 0].copy(), tile.least(self._k)
            _tighten(least, tile.row_bound, self._heaps)
            limits = self._heaps[:, 0] + tile.row_bound
            # An exact key that equals the k-th of earlier tiles loses by its index. Hash codes have many.
            beaten = (tile.row_bound == 0) & (limits == earlier) & np.isfinite(limits)
            limits[beaten] = np.nextafter(limits[beaten].astype(least.dtype), least.dtype.type(-np.inf))
            rows, columns, keys = tile.within(limits)
        # Twice the bound leaves room for the rounding of this subtraction.
        self._candidates.append((rows, columns + tile.first_column, keys - 2 * tile.row_bound[rows]))
        self._exact = tile.exact
        if sum(len(rows) for rows, _, _ in self._candidates) > 8 * self._heaps.size + SPARE_CANDIDATES:
            self._settle()
        return max(0, len(rows) - self._heaps.size)

    def _settle(self) -> None:
        if self._exact is not None:
            rows, columns, lower = (np.concatenate(part) for part in zip(*self._candidates, strict=True))
            possible = lower <= self._heaps[rows, 0]
            rows, columns = rows[possible], columns[possible]
            self.merge((rows, columns, self._exact(rows, columns)))
        self._candidates, self._exact = [], None

    def empty_copy(self) -> "Nearest":
        return Nearest(len(self._heaps), self._k, self._hidden, self._farthest)

    def state(self) -> Found:
        self._settle()
        return self._best

    def merge(self, state: Found) -> None:
        rows, columns, keys = (np.concatenate(part) for part in zip(self._best, state, strict=True))
        order = np.lexsort((columns, keys, rows))
        kept = order[_places(rows[order]) < self._k]
        self._best = rows[kept], columns[kept], keys[kept]

    def result(self) -> tuple[Array, Array]:
        """Indices and keys, best first and ties by index. -1 and NaN pad a ranking shorter than k."""
        rows, columns, keys = self.state()
        indices, values = np.full(self._heaps.shape, -1), np.full(self._heaps.shape, np.nan)
        places = _places(rows)
        indices[rows, places], values[rows, places] = columns, -keys if self._farthest else keys
        return indices, values


def _summarised(k: int, summarise: Callable[[Block, Array, Array], Summary], block: Block) -> Summary:
    nearest = Nearest(len(block.rows), k)
    block.scan([nearest])
    return summarise(block, *nearest.result())


def map_nearest(
    scores: Scores, k: int, summarise: Callable[[Block, Array, Array], Summary], runner: Runner
) -> Iterator[Summary]:
    """For each block in order, what `summarise` makes of its queries' k nearest indices and keys."""
    queries = scores.shape[0]
    costs = scan_costs(scores, np.full(queries, 4 * k))
    return runner.on(scores).map(partial(_summarised, k, summarise), np.arange(queries), costs)


class BestKeys(Reducer):
    """For the queries in the scan's `rows`, which must lie in one block."""

    def __init__(self, rows: Array, ignored: tuple[Ragged, ...]) -> None:
        self.rows, self.ignored, self.nearest = rows, ignored, Nearest(len(rows), 1, ignored)

    def add(self, tile: ScanTile) -> int:
        _, part = tile.holding(self.rows)
        return 0 if part is None else self.nearest.add(part)

    def empty_copy(self) -> "BestKeys":
        return BestKeys(self.rows, self.ignored)

    def state(self) -> Found:
        return self.nearest.state()

    def merge(self, state: Found) -> None:
        self.nearest.merge(state)

    def keys(self) -> Array:
        """NaN where a query ignores every item."""
        return self.nearest.result()[1][:, 0]
