"""Each query's k nearest items, found tile by tile."""

import numpy as np

from rankgauge.arrays import Array
from rankgauge.compiled import kernel
from rankgauge.ragged import offsets
from rankgauge.scores.base import Scores, Tile

_STRIDE = 64


@kernel
def _tighten(tile: Array, slack: Array, heaps: Array) -> None:
    """Keep in each row's max-heap the k least upper bounds seen so far."""
    k = heaps.shape[1]
    for i in range(len(tile)):
        heap = heaps[i]
        for start in range(0, tile.shape[1], _STRIDE):
            run = tile[i, start : start + _STRIDE]
            bound = heap[0] - slack[i]
            any_better = False
            for j in range(len(run)):
                any_better |= run[j] < bound
            if not any_better:
                continue
            for j in range(len(run)):
                upper = run[j] + slack[i]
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


class Nearest:
    """Gathers the items that may be among the k nearest, and takes exact keys only of those.

    NaN in a tile hides an item. With `sign` -1, and negated tiles, it finds the farthest instead.
    """

    def __init__(self, scores: Scores, k: int, sign: int = 1) -> None:
        self._scores, self._k, self._sign = scores, k, sign
        self._heaps = np.full((scores.shape[0], k), np.inf)
        self._found: list[tuple[Array, Array, Array]] = []

    def add(self, tile: Tile, first_column: int) -> None:
        _tighten(tile.keys, tile.row_bound, self._heaps)
        bound = (self._heaps[:, 0] + tile.row_bound).astype(tile.keys.dtype)
        rows, columns = np.divmod(np.flatnonzero(tile.keys <= bound[:, None]), tile.keys.shape[1])
        self._found.append(
            (rows, columns + first_column, tile.keys[rows, columns] - 2 * tile.row_bound[rows])
        )
        if sum(len(rows) for rows, _, _ in self._found) > 8 * self._heaps.size + (1 << 18):
            self._found = [self._best()]

    def _best(self) -> tuple[Array, Array, Array]:
        rows, columns, lower = (np.concatenate(part) for part in zip(*self._found, strict=True))
        possible = lower <= self._heaps[rows, 0]
        rows, columns = rows[possible], columns[possible]
        keys = self._sign * self._scores.keys(rows, columns)
        order = np.lexsort((columns, keys, rows))
        kept = order[self._places(rows[order]) < self._k]
        return rows[kept], columns[kept], keys[kept]

    def _places(self, rows: Array) -> Array:
        return np.asarray(np.arange(len(rows)) - offsets(np.bincount(rows))[rows])

    def result(self) -> tuple[Array, Array]:
        """Indices and keys, best first and ties by index. -1 and NaN pad a ranking shorter than k."""
        rows, columns, keys = self._best()
        indices, values = np.full(self._heaps.shape, -1), np.full(self._heaps.shape, np.nan)
        places = self._places(rows)
        indices[rows, places], values[rows, places] = columns, self._sign * keys
        return indices, values
