"""k-reciprocal re-ranking (Zhong et al., CVPR 2017) as a correction."""

from numbers import Real
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import EVERYTHING, Selection
from rankgauge.corrections.base import WITH_TEST_QUERIES, CorrectedTiles, Correction
from rankgauge.corrections.neighbourhoods import AllItems, encode
from rankgauge.errors import InputError, whole_number
from rankgauge.placement.runner import Runner
from rankgauge.runtime.compiled import kernel
from rankgauge.runtime.intrinsics import first_from
from rankgauge.scores.base import Scores
from rankgauge.scores.embeddings import Cosine, Embeddings, Euclidean
from rankgauge.scores.forms import Precision, Tile
from rankgauge.scores.rows import Rows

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


def checked(k1: int, k2: int, blend: float) -> tuple[int, int, float]:
    if not isinstance(blend, Real) or not 0 <= blend <= 1:
        raise InputError(f"blend must lie between 0 and 1, not {blend!r}.")
    return whole_number(k1, "k1"), whole_number(k2, "k2"), float(blend)


class Reranked(CorrectedTiles):
    """The final distance from the first `queries` items of a pool to the last `gallery` ones."""

    def __init__(
        self, pool: AllItems, queries: int, gallery: int, k1: int, k2: int, blend: float, runner: Runner
    ) -> None:
        self._first_item = pool.scores.shape[0] - gallery
        super().__init__(pool.scores.select(slice(0, queries), slice(self._first_item, None)))
        weights, self._spans = encode(pool, k1, k2, runner)
        self._pool, self._blend, self._queries = pool, blend, np.arange(queries)
        self._weights, self._holders = _arrays(weights), _arrays(weights[self._first_item :].T.tocsr())

    def keep_rows(self, rows: Selection) -> None:
        self._queries = self._queries[rows]

    def tile(self, columns: slice, precision: Precision) -> Tile:
        keys, row_bound, _ = self.original.form.tile(columns, precision)
        share = self._blend / self._spans[self._queries]
        scale, offset = share * self._pool.scale, share * self._pool.offset
        if scale.max() > 1e30:  # Spans can be too small for float32.
            keys = keys.astype(np.float64)
        keys *= scale.astype(keys.dtype)[:, None]
        keys += (offset + 1 - self._blend).astype(keys.dtype)[:, None]
        _subtract_overlaps(keys, columns.start, self._queries, self._weights, self._holders, 1 - self._blend)
        # No term exceeds 1 + offset + the scaled bound. The tile rounds five times and the exact key seven.
        rounding = 8 * float(np.finfo(keys.dtype).eps)
        bound = row_bound * scale * (1 + rounding) + rounding * (1 + offset)
        return Tile(keys, bound, np.full(keys.shape[1], bound.max()))

    def keys(self, rows: Array, columns: Array) -> Array:
        queries = self._queries[rows]
        original = self._pool.squared(self.original.keys(rows, columns)) / self._spans[queries]
        overlap = _overlaps(queries, columns.astype(np.int64) + self._first_item, self._weights)
        return np.asarray((1 - self._blend) * (1 - overlap / (2 - overlap)) + self._blend * original)

    def to_values(self, keys: Array) -> Array:
        """The keys are the final distances, whatever the original measure was."""
        return keys

    def to_keys(self, thresholds: Array) -> Array:
        return thresholds


class KReciprocal(Correction):
    """Scores re-ranked by k-reciprocal neighbours (Zhong et al., CVPR 2017), without a dense matrix.

    Every item of a split takes part, the test queries too, so drop junk items first.

    Parameters
    ----------
    scores : Euclidean, Cosine or QueryExpansion
    k1 : int
        The size of the neighbourhoods.
    k2 : int
        How many neighbours' sets are averaged.
    blend : float
        The weight of the original distance, from 0 to 1.

    Examples
    --------
    >>> scores = rg.Euclidean([[0.0]], [[0.1], [0.2], [5.0], [5.1]])
    >>> rg.evaluate(rg.KReciprocal(scores, k1=2, k2=1), rg.Pairs([[0, 1]]), "map")["map"]
    1.0
    """

    method = "k-reciprocal"
    measures = ("euclidean", "cosine")
    mixes_gallery_items = True

    def __init__(
        self, scores: Euclidean | Cosine | Correction, *, k1: int = 20, k2: int = 6, blend: float = 0.3
    ) -> None:
        self._settings = k1, k2, blend = checked(k1, k2, blend)
        super().__init__(scores)
        self.is_similarity = False
        self.record({"k1": k1, "k2": k2, "blend": blend})
        # The method always uses them, and saved results know it by the shorter name.
        self.measure = self.measure.removesuffix(WITH_TEST_QUERIES)

    def fitting_pairs(self, queries: int, gallery: int) -> int:
        return (queries + gallery) ** 2

    def fit(self, embeddings: Embeddings, runner: Runner) -> Scores:
        sides = list(dict.fromkeys([embeddings.query, embeddings.gallery]))  # One set is pooled once.
        items = Rows(np.concatenate([side.read(EVERYTHING) for side in sides]), "embeddings", sides[0].dtype)
        # For unit rows the squared distance is 2 - 2 · cosine.
        pool = AllItems(embeddings.between(items, items), *((0, 1) if embeddings.differences else (2, 2)))
        queries, gallery = embeddings.shape
        return Reranked(pool, queries, gallery, *self._settings, runner)
