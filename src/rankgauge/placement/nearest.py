"""Each query's k nearest items, found tile by tile."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import Ragged, offsets
from rankgauge.placement.blocks import scan_costs
from rankgauge.placement.runner import Runner
from rankgauge.placement.scan import Block, Reducer
from rankgauge.placement.tiles import ExactKeys, ScanTile
from rankgauge.runtime.compiled import int64, kernel, kernel_part
from rankgauge.runtime.intrinsics import lowest_bit, mask_below
from rankgauge.scores.base import Scores
from rankgauge.scores.embeddings import embeddings_of

Summary = TypeVar("Summary")

SPARE_CANDIDATES = 1 << 18
_GROUP, _ONE = 64, np.uint64(1)
_COLUMN_BITS = 32


@kernel_part
def _move_ahead(values: Array, pivot: float, with_equal: bool) -> int:
    """Move the values below the pivot to the front, and count them. A branch would be mispredicted."""
    ahead = np.uint64(0)
    for i in range(len(values)):
        value = values[i]
        values[i], values[ahead] = values[ahead], value
        ahead += np.uint64((value < pivot) | (with_equal & (value == pivot)))
    return int64(ahead)


@kernel_part
def _quickselect(values: Array, k: int) -> float:
    """Move the k least values to the front, and return the greatest of them."""
    while len(values) > 1:
        a, b, c = values[len(values) // 4], values[len(values) // 2], values[-1]
        pivot: float = max(min(a, b), min(max(a, b), c))
        ahead = _move_ahead(values, pivot, False)
        if ahead >= k:
            values = values[:ahead]
            continue
        if ahead == 0:
            ahead = _move_ahead(values, pivot, True)
            if ahead >= k:
                return pivot
        values, k = values[ahead:], k - ahead
    return float(values[0])


@kernel
def _tighten(tile: Array, bound: Array, k: int, uppers: Array, filled: Array, limits: Array) -> None:
    """Lower each row's limit, which is an upper bound on its k-th key.

    Upper bounds below the limit gather in `uppers`, and are cut back to the k least now and then.
    """
    for i in range(len(tile)):
        row, kept, count, margin = tile[i], uppers[i], filled[i], bound[i]
        for start in range(0, len(row), _GROUP):
            limit = tile.dtype.type(limits[i] - margin)
            if start + _GROUP <= len(row):
                better = mask_below(row, start, limit)
            else:
                better = np.uint64(0)
                for j in range(len(row) - start):
                    better |= np.uint64(row[start + j] < limit) << np.uint64(j)
            while better:
                kept[count] = row[start + int64(lowest_bit(better))] + margin
                count, better = count + 1, better & (better - _ONE)
            if count >= 2 * k or (start + _GROUP >= len(row) and count > k + k // 8):
                limits[i], count = _quickselect(kept[:count], k), k
        filled[i] = count


@kernel
def _kth_least(values: Array, starts: Array, k: int, out: Array) -> None:
    """Of each run of values, which it reorders. A run with fewer gives inf."""
    for i in range(len(out)):
        run = values[starts[i] : starts[i + 1]]
        out[i] = _quickselect(run, k) if len(run) >= k else np.inf


def _most_among(lists: Ragged, items: Array) -> int:
    """How many of these items any one list holds at most."""
    before = offsets(np.isin(lists.items, items))
    return int(np.max(before[lists.end] - before[lists.begin]))


class Contenders(NamedTuple):
    """Pairs whose keys lie from `lower` to `upper`. Where the two are equal, that is the exact key."""

    pairs: Array  # a row in the high bits, and a gallery index in the low ones
    lower: Array
    upper: Array

    @property
    def rows(self) -> Array:
        return self.pairs >> _COLUMN_BITS

    @property
    def columns(self) -> Array:
        return self.pairs & ((1 << _COLUMN_BITS) - 1)

    def take(self, places: Array) -> "Contenders":
        return Contenders(*(part.take(places) for part in self))


class Nearest(Reducer):
    """Gathers the items that may be among the k nearest of a block's queries, and takes exact keys only of
    those. With `farthest` it finds the other end of the ranking."""

    def __init__(self, queries: int, k: int, hidden: tuple[Ragged, ...] = (), farthest: bool = False) -> None:
        self._queries, self._k, self._hidden, self._farthest = queries, k, hidden, farthest
        self._uppers, self._filled = np.empty((queries, 2 * k + _GROUP)), np.zeros(queries, np.int64)
        self._limits = np.full(queries, np.inf)
        self._found = [Contenders(np.zeros(0, np.int64), np.zeros(0), np.zeros(0))]
        self._pending = 0  # the candidates found since they were last cut back to k for each query
        self._exact: ExactKeys | None = None

    @classmethod
    def of_block(cls, block: Block, k: int, hidden: tuple[Ragged, ...] = ()) -> "Nearest":
        """For a scan of this block. It passes over copies of a gallery row that k earlier copies beat by
        their index, each of which would need an exact key."""
        embeddings, queries = embeddings_of(block.scores), len(block.rows)
        beaten = np.zeros(0, np.int32)
        for copies in [] if embeddings is None else embeddings.gallery.frequent_copies:
            most_hidden = sum(_most_among(lists, copies) for lists in hidden)
            beaten = np.union1d(beaten, copies[k + most_hidden :]).astype(np.int32)
        for_all = Ragged(np.zeros(queries, np.int64), np.full(queries, len(beaten)), beaten)
        return cls(queries, k, (*hidden, for_all))

    def add(self, tile: ScanTile) -> int:
        tile = tile.negated() if self._farthest else tile
        with tile.hiding(self._hidden):
            earlier, least = self._limits.copy(), tile.least(self._k)
            _tighten(least, tile.row_bound, self._k, self._uppers, self._filled, self._limits)
            limits = self._limits + tile.row_bound
            # An exact key that equals the limit of earlier tiles loses by its index. Hash codes have many.
            beaten = (tile.row_bound == 0) & (limits == earlier) & np.isfinite(limits)
            limits[beaten] = np.nextafter(limits[beaten].astype(least.dtype), least.dtype.type(-np.inf))
            rows, columns, keys = tile.within(limits)
        pairs, bound = (rows << _COLUMN_BITS) + (columns + tile.first_column), tile.row_bound.take(rows)
        found = Contenders(pairs, keys - bound, keys + bound)
        self._found.append(found)
        self._exact = tile.exact
        self._pending += len(pairs)
        if self._pending > 8 * self._queries * self._k + SPARE_CANDIDATES:
            self.state()
        return int(np.count_nonzero(found.upper > self._limits.take(rows)))

    def _starts(self, found: Contenders) -> Array:
        return np.searchsorted(found.pairs, np.arange(self._queries + 1, dtype=np.int64) << _COLUMN_BITS)

    def _kth(self, found: Contenders, values: Array, k: int) -> Array:
        """For each candidate, the k-th least of the values of its row."""
        starts, kth = self._starts(found), np.empty(self._queries)
        _kth_least(values.copy(), starts, k, kth)
        return np.repeat(kth, np.diff(starts))

    def _possible(self, k: int) -> Contenders:
        """The candidates whose keys may be at most their row's k-th, by row and then by index."""
        parts = [
            each.take(np.flatnonzero(each.lower <= self._limits.take(each.rows))) for each in self._found
        ]
        found = Contenders(*map(np.concatenate, zip(*parts, strict=True)))
        found = found.take(np.argsort(found.pairs, kind="stable"))  # This merges the parts, each in order.
        return found.take(np.flatnonzero(found.lower <= self._kth(found, found.upper, k)))

    def _make_exact(self, found: Contenders, wanted: Array | bool = True) -> None:
        places = np.flatnonzero(wanted & (found.lower < found.upper))
        if len(places):
            assert self._exact is not None
            asked = found.take(places)
            found.lower[places] = found.upper[places] = self._exact(asked.rows, asked.columns)

    def _first(self, found: Contenders, k: int) -> tuple[Contenders, Array]:
        """Each row's k first by `upper` and then by index, and the rows where one more ties with them."""
        kth = self._kth(found, found.upper, k)
        kept, tied = found.upper < kth, np.flatnonzero(found.upper == kth)
        rows, room = found.take(tied).rows, k - np.diff(offsets(kept)[self._starts(found)])
        fits = np.arange(len(rows)) - np.searchsorted(rows, rows) < room[rows]
        kept[tied[fits]] = True
        return found.take(np.flatnonzero(kept)), rows[~fits]

    def _table(self, found: Contenders, values: Array, k: int, padding: float) -> Array:
        table = np.full((self._queries, k), padding, values.dtype)
        table[np.arange(k) < np.diff(self._starts(found))[:, None]] = values
        return table

    def empty_copy(self) -> "Nearest":
        return type(self)(self._queries, self._k, self._hidden, self._farthest)

    def state(self) -> Contenders:
        """The k nearest so far, with exact keys."""
        found = self._possible(self._k)
        self._make_exact(found)
        self._found, self._pending, self._exact = [self._first(found, self._k)[0]], 0, None
        return self._found[0]

    def merge(self, state: Contenders) -> None:
        self._found.append(state)

    def result(self) -> tuple[Array, Array]:
        """Indices and keys, best first and ties by index. -1 and NaN pad a ranking shorter than k."""
        found = self.state()
        indices = self._table(found, found.columns, self._k, -1)
        keys = self._table(found, found.upper, self._k, np.nan)
        order = np.argsort(keys, axis=1)  # A stable sort is slower, so only rows with ties get one.
        ordered = np.take_along_axis(keys, order, axis=1)
        tied = (ordered[:, 1:] == ordered[:, :-1]).any(axis=1)
        order[tied] = np.argsort(keys[tied], axis=1, kind="stable")
        return np.take_along_axis(indices, order, axis=1), -ordered if self._farthest else ordered

    def members(self, count: int) -> tuple[Ragged, Array]:
        """Each query's `count` nearest items in gallery order, and whether the next one ties with the last.

        `count` must be less than k. Only the items near the cut need exact keys, so this beats `result`.
        """
        assert count < self._k
        found = self._possible(count)
        self._make_exact(found, found.upper >= self._kth(found, found.lower, count))
        first, tied = self._first(found, count)
        lists = Ragged.of_runs(np.diff(self._starts(first)), first.columns)
        return lists, np.bincount(tied, minlength=self._queries) > 0


def _summarised(k: int, summarise: Callable[[Block, Array, Array], Summary], block: Block) -> Summary:
    nearest = Nearest.of_block(block, k)
    block.scan([nearest])
    return summarise(block, *nearest.result())


def map_nearest(
    scores: Scores, k: int, summarise: Callable[[Block, Array, Array], Summary], runner: Runner
) -> Iterator[Summary]:
    """For each block in order, what `summarise` makes of its queries' k nearest items.

    It is called with the block, the items' indices and their keys; both are queries × k, best first. Nothing
    is ignored here, so within one set a row can find itself.
    """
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

    def state(self) -> Contenders:
        return self.nearest.state()

    def merge(self, state: Contenders) -> None:
        self.nearest.merge(state)

    def keys(self) -> Array:
        """NaN where a query ignores every item."""
        return self.nearest.result()[1][:, 0]
