"""Querybank normalisation with the dynamic inverted softmax (Bogolin et al., 2022)."""

from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import Selection
from rankgauge.corrections.base import (
    BankCorrection,
    CorrectedTiles,
    Correction,
    checked_beta,
    checked_k,
    neighbours_among,
)
from rankgauge.errors import whole_number
from rankgauge.placement.nearest import map_nearest
from rankgauge.placement.runner import Runner
from rankgauge.placement.scan import Block
from rankgauge.placement.soft_sums import SoftSums, greatest_similarities, soft_sums
from rankgauge.runtime.compiled import kernel
from rankgauge.scores.base import Scores
from rankgauge.scores.embeddings import Cosine, Dot, Embeddings
from rankgauge.scores.forms import Precision, Tile


@kernel
def _add_offsets(tile: Array, normalised: Array, offsets: Array) -> None:
    for q in range(len(tile)):
        if normalised[q]:
            row = tile[q]
            for j in range(len(row)):
                row[j] += offsets[j]


class Normalised(CorrectedTiles):
    """s - L(g) / β for the `normalised` queries, and s for the others."""

    def __init__(self, original: Embeddings, sums: SoftSums, beta: float, normalised: Array) -> None:
        super().__init__(original)
        self._best, self._excess = sums.best, sums.excess / beta
        self._normalised, self._sizes = normalised, greatest_similarities(original)

    def keep_rows(self, rows: Selection) -> None:
        self._normalised, self._sizes = np.ascontiguousarray(self._normalised[rows]), self._sizes[rows]

    def tile(self, columns: slice, precision: Precision) -> Tile:
        keys, row_bound, _ = self.original.form.tile(columns, precision)
        best, excess = self._best[columns], self._excess[columns]
        largest = np.max(np.abs(best) + excess)
        if not 1e-30 < largest < 1e30:  # The bank's similarities can lie outside float32's range.
            keys = keys.astype(np.float64, copy=False)
        _add_offsets(keys, self._normalised, (excess - best).astype(keys.dtype))
        # The tile rounds three times and the exact key twice, each by half an eps of at most this sum.
        rounding = 3 * float(np.finfo(keys.dtype).eps) * (self._sizes + row_bound + largest)
        bound = row_bound + np.where(self._normalised, rounding, 0)
        return Tile(keys, bound, np.full(keys.shape[1], bound.max()))

    def keys(self, rows: Array, columns: Array) -> Array:
        keys = self.original.keys(rows, columns)
        # For an item's best query the difference is exactly 0, so even a tiny excess keeps its order.
        return np.where(self._normalised[rows], (keys - self._best[columns]) + self._excess[columns], keys)


def _indices(block: Block, indices: Array, keys: Array) -> Array:
    return indices


def _distinct_indices(block: Block, indices: Array, keys: Array) -> Array:
    return np.unique(indices)


class QBNorm(BankCorrection):
    """Scores under querybank normalisation (Bogolin et al., 2022).

    A query whose best item is among the top k of some bank row is ranked by s - L(g) / β, where L(g) is
    log Σ exp(β s(b, g)) over the bank. Other queries keep s, so threshold metrics are refused.

    Parameters
    ----------
    scores : Cosine, Dot or QueryExpansion
    bank : array of shape (bank items, dimensions), optional
        Embeddings from the query side, such as training captions. Without it the test queries are used,
        and the result says so.
    beta : float
        The inverse temperature.
    k : int
        How many of each bank row's best gallery items count as hubs.

    Examples
    --------
    >>> scores = rg.Dot([[1, 0]], [[2, 4], [1, 0]])
    >>> rg.top_k(rg.QBNorm(scores, bank=[[0, 1]]), 2)[0].tolist()
    [[1, 0]]
    """

    method = "QB-Norm"

    def __init__(
        self, scores: Cosine | Dot | Correction, bank: Any = None, *, beta: float = 20, k: int = 1
    ) -> None:
        super().__init__(scores, bank)
        self._beta, self._k = checked_beta(beta), whole_number(k, "k")
        checked_k(self._k, max(self.shape))
        self.one_scale, self.mixes_gallery_items = False, bank is not None
        self.record({"beta": self._beta, "k": self._k})

    def fitting_pairs(self, queries: int, gallery: int) -> int:
        return (queries if self.bank_size is None else 2 * self.bank_size + queries) * gallery

    def fit(self, embeddings: Embeddings, runner: Runner) -> Scores:
        (queries, gallery), from_bank = embeddings.shape, self.bank_scores(embeddings)
        k = neighbours_among(gallery, "gallery items", self._k, 1)
        normalised = np.ones(queries, bool)  # A query that is in the bank makes its own best item a hub.
        if self.bank is not None:
            is_hub = np.zeros(gallery, bool)
            for hubs in map_nearest(from_bank, k, _distinct_indices, runner):
                is_hub[hubs] = True
            normalised = is_hub[np.concatenate(list(map_nearest(embeddings, 1, _indices, runner)))[:, 0]]
        sums = soft_sums(from_bank.transposed(), self._beta, runner)
        return Normalised(embeddings, sums, self._beta, normalised)
