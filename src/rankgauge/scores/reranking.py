"""k-reciprocal re-ranking (Zhong et al., CVPR 2017) as one more kind of scores."""

import copy
from numbers import Real
from typing import Any, Self

import numpy as np

from rankgauge.arrays import Array
from rankgauge.compiled import kernel
from rankgauge.errors import InputError, whole_number
from rankgauge.indexing import EVERYTHING, Selection, as_selection
from rankgauge.intrinsics import first_from
from rankgauge.scores.base import Scores, Tile
from rankgauge.scores.embeddings import Cosine, Euclidean
from rankgauge.scores.neighbourhoods import Encoding, Pool, encode
from rankgauge.scores.product import FLOAT64, Precision
from rankgauge.scores.rows import Rows
from rankgauge.threads import Tick, no_tick, thread_count

Sparse = tuple[Array, Array, Array]  # a CSR array's starts, indices and values


@kernel
def _subtract_overlaps(
    tile: Array, first_column: int, queries: Array, weights: Sparse, holders: Sparse, share: float
) -> None:
    """Take `share` · s / (2 - s) from each key, where s = Σ min(V(q), V(g)). It is 0 for nearly all pairs."""
    (starts, members, values), (holder_starts, items, held) = weights, holders
    width = tile.shape[1]
    overlap, touched = np.zeros(width), np.empty(width, np.int64)
    for q in range(len(tile)):
        count = 0
        for entry in range(starts[queries[q]], starts[queries[q] + 1]):
            end = holder_starts[members[entry] + 1]
            low = first_from(items, holder_starts[members[entry]], end, first_column)
            while low < end and items[low] - first_column < width:
                column = items[low] - first_column
                if overlap[column] == 0:
                    touched[count] = column
                    count += 1
                overlap[column] += min(values[entry], held[low])
                low += 1
        for column in touched[:count]:
            tile[q, column] -= share * overlap[column] / (2 - overlap[column])
            overlap[column] = 0


@kernel
def _overlaps(left: Array, right: Array, weights: Sparse) -> Array:
    starts, members, values = weights
    out = np.zeros(len(left))
    for pair in range(len(left)):
        a, b = starts[left[pair]], starts[right[pair]]
        while a < starts[left[pair] + 1] and b < starts[right[pair] + 1]:
            if members[a] == members[b]:
                out[pair] += min(values[a], values[b])
            a, b = a + (members[a] <= members[b]), b + (members[b] <= members[a])
    return out


def _arrays(matrix: Any) -> Sparse:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data


class _Shared:
    """What all views of one re-ranking have in common. The encoding is made on first use."""

    pool: Pool
    k1: int
    k2: int
    blend: float

    def __init__(self, pool: Pool, k1: int, k2: int, blend: float) -> None:
        if not isinstance(blend, Real) or not 0 <= blend <= 1:
            raise InputError(f"blend must lie between 0 and 1, not {blend!r}.")
        self.pool, self.blend = pool, float(blend)
        self.k1, self.k2 = whole_number(k1, "k1"), whole_number(k2, "k2")
        self.encoding: Encoding | None = None

    def encoded(self, threads: int | None = None, advance: Tick = no_tick) -> Encoding:
        if self.encoding is None:
            encoding = encode(self.pool, self.k1, self.k2, thread_count(threads), advance)
            self.weights, self.encoding = _arrays(encoding.weights), encoding
        return self.encoding


class Reranked(Scores):
    """The final distance between two sets of items of a pool."""

    multiplies = True

    def __init__(self, pool: Pool, queries: Array, gallery: Array, k1: int, k2: int, blend: float) -> None:
        self._shared = _Shared(pool, k1, k2, blend)
        self._queries, self._gallery, self._turned = queries, gallery, False
        self._base = pool.scores.select(as_selection(queries), as_selection(gallery))
        # A cell, so that the blocks of one gallery share the index that the first of them builds.
        self._holders: list[Sparse] = []

    @property
    def shape(self) -> tuple[int, int]:  # type: ignore[override]
        return len(self._queries), len(self._gallery)

    def preparation(self) -> int:
        return 0 if self._shared.encoding else self._shared.pool.scores.shape[0] ** 2

    def prepare(self, threads: int, advance: Tick) -> None:
        self._shared.encoded(threads, advance)

    def select(self, rows: Selection, columns: Selection = EVERYTHING) -> Self:
        other = copy.copy(self)
        other._queries, other._gallery = self._queries[rows], self._gallery[columns]
        other._base = self._base.select(rows, columns)
        other._holders = self._holders if columns is EVERYTHING else []
        return other

    def transposed(self) -> Self:
        other = copy.copy(self)
        other._queries, other._gallery, other._turned = self._gallery, self._queries, not self._turned
        other._base, other._holders = self._base.transposed(), []
        return other

    def twins(self, rows: Array) -> Array:
        return self._base.twins(rows)

    def distinct(self, side: int, items: Array) -> int | None:
        return self._base.distinct(side, items)

    def tile(self, columns: slice, precision: Precision = FLOAT64) -> Tile:
        shared, (weights, spans) = self._shared, self._shared.encoded()
        if not self._holders:
            self._holders.append(_arrays(weights[self._gallery].T.tocsr()))
        keys, row_bound, column_bound = self._base.tile(columns, precision)
        # The original distance is always divided by the span of the original query.
        share = shared.blend / (
            spans[self._gallery[columns]][None] if self._turned else spans[self._queries, None]
        )
        scale, offset = share * shared.pool.scale, share * shared.pool.offset
        if scale.max() > 1e30:  # Spans can be too small for float32.
            keys = keys.astype(np.float64)
        keys *= scale.astype(keys.dtype)
        keys += (offset + 1 - shared.blend).astype(keys.dtype)
        _subtract_overlaps(
            keys, columns.start, self._queries, shared.weights, self._holders[0], 1 - shared.blend
        )
        # No term exceeds 1 + offset + the scaled bound. The tile rounds five times and the exact key seven.
        eps = float(np.finfo(keys.dtype).eps)
        rows, columns_ = (
            bound * scale.max(axis=other) * (1 + 8 * eps) + 8 * eps * (1 + offset.max(axis=other))
            for bound, other in ((row_bound, 1), (column_bound, 0))
        )
        return Tile(keys, rows, columns_)

    def precisions(self) -> list[Precision]:
        return self._base.precisions()

    def keys(self, rows: Array, columns: Array) -> Array:
        shared, spans = self._shared, self._shared.encoded().spans
        left, right = self._queries[rows], self._gallery[columns]
        original = (
            shared.pool.squared(self._base.keys(rows, columns)) / spans[right if self._turned else left]
        )
        overlap = _overlaps(left, right, shared.weights)
        return np.asarray((1 - shared.blend) * (1 - overlap / (2 - overlap)) + shared.blend * original)


class KReciprocal(Reranked):
    """`Euclidean` or `Cosine` scores, re-ranked by k-reciprocal neighbours without a dense matrix.

    `k1` sizes the neighbourhoods, `k2` is how many neighbours' sets are averaged, and `blend` is the
    weight of the original distance. Every item takes part, so drop junk items first.
    """

    def __init__(self, scores: Euclidean | Cosine, *, k1: int = 20, k2: int = 6, blend: float = 0.3) -> None:
        if not isinstance(scores, Euclidean | Cosine):
            raise InputError(f"KReciprocal re-ranks Euclidean or Cosine scores, not {type(scores).__name__}.")
        sides = [scores.query] if scores.one_set else [scores.query, scores.gallery]
        items = Rows(np.concatenate([side.read(EVERYTHING) for side in sides]), "embeddings", sides[0].dtype)
        pool = Pool(scores.between(items, items), *((2, 2) if isinstance(scores, Cosine) else (0, 1)))
        queries, gallery = scores.shape
        super().__init__(pool, np.arange(queries), np.arange(len(items) - gallery, len(items)), k1, k2, blend)
        self.one_set, self.doubts = scores.one_set, scores.doubts
        self.measure = f"{scores.measure}, k-reciprocal (k1={k1} k2={k2} blend={blend:g})"
