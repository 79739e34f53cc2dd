"""The dual softmax (Cheng et al., 2021).

Its score s · exp(β s - L(g)) underflows, so keys are made of t = log |s| + β s - L(g), the logarithm of its
magnitude. With `middle` greater than any |t|, the key is -t where s is positive, `middle` where s is 0, and
2 · `middle` + t where s is negative.
"""

import math

import numpy as np

from rankgauge.arrays import Array
from rankgauge.corrections.base import CorrectedTiles, Correction, checked_beta
from rankgauge.placement.runner import Runner
from rankgauge.placement.soft_sums import SoftSums, greatest_similarities, soft_sums
from rankgauge.runtime.compiled import kernel
from rankgauge.scores.base import Scores
from rankgauge.scores.embeddings import Cosine, Dot, Embeddings
from rankgauge.scores.forms import Precision, Tile

# |log |s|| is at most 745 in float64, and the excess at most the logarithm of the number of queries.
_ROOM_FOR_LOGS = 1024
# Within this many bounds of 0 a tile says too little of log |s|, so those pairs get their exact keys.
_BOUNDS_FROM_ZERO = 16
# A precision that leaves more than this share of the first columns so near 0 is not worth using.
_MOST_NEAR_ZERO, _FIRST_COLUMNS = 0.03, 32


@kernel
def _turn_tile(tile: Array, logs: Array, best: Array, excess: Array, beta: float, middle: float) -> None:
    for q in range(len(tile)):
        row, row_logs = tile[q], logs[q]
        for j in range(len(row)):
            log = row_logs[j] + (beta * (best[j] - row[j]) - excess[j])
            row[j] = -log if row[j] < 0 else 2 * middle + log


@kernel
def _turn_keys(keys: Array, best: Array, excess: Array, beta: float, middle: float) -> None:
    for pair in range(len(keys)):
        if keys[pair] == 0:
            keys[pair] = middle
        else:
            log = math.log(abs(keys[pair])) + (beta * (best[pair] - keys[pair]) - excess[pair])
            keys[pair] = -log if keys[pair] < 0 else 2 * middle + log


def _near_zero(sizes: Array, row_bound: Array) -> Array:
    return np.asarray(sizes <= (_BOUNDS_FROM_ZERO * row_bound).astype(sizes.dtype)[:, None])


class Reweighted(CorrectedTiles):
    """The scores under the dual softmax. The module's docstring defines their keys."""

    def __init__(self, original: Embeddings, sums: SoftSums, beta: float) -> None:
        super().__init__(original)
        self._sums, self._beta = sums, beta
        # β (s - best) lies within 2 β max |s| of 0. A power of two leaves room for rounding, and is exact.
        span = _ROOM_FOR_LOGS + 2.1 * beta * float(greatest_similarities(original).max())
        self._middle = math.ldexp(1, math.frexp(span)[1])

    def precisions(self) -> list[Precision]:
        def is_useful(precision: Precision) -> bool:
            keys, bound, _ = self.original.form.tile(slice(0, min(_FIRST_COLUMNS, self.shape[1])), precision)
            return bool(_near_zero(np.abs(keys), bound).mean() <= _MOST_NEAR_ZERO)

        *cheaper, finest = self.original.form.precisions()
        return [*filter(is_useful, cheaper), finest]

    def tile(self, columns: slice, precision: Precision) -> Tile:
        keys, row_bound, _ = self.original.form.tile(columns, precision)
        if self._middle > 1e30:
            keys = keys.astype(np.float64, copy=False)
        sizes = np.abs(keys)
        rows, items = np.divmod(np.flatnonzero(_near_zero(sizes, row_bound)), keys.shape[1])
        sizes[rows, items] = np.finfo(sizes.dtype).max
        # The slope of log |s| is at most 1 / |s|, anywhere between a tile's s and the exact one.
        of_logs = row_bound / (sizes.min(axis=1) - row_bound)
        best, excess = (part[columns] for part in self._sums)
        _turn_tile(keys, np.log(sizes, out=sizes), best, excess, self._beta, self._middle)
        keys[rows, items] = self.keys(rows, items + columns.start)
        # A key is under 3 · middle and is stored once. Logarithms are good to 4 ulp; the rest is float64.
        eps = float(np.finfo(keys.dtype).eps)
        rounding = (2 * eps + 32 * float(np.finfo(np.float64).eps)) * self._middle
        bound = (self._beta * row_bound + of_logs) * (1 + 8 * eps) + rounding
        return Tile(keys, bound, np.full(keys.shape[1], bound.max()))

    def keys(self, rows: Array, columns: Array) -> Array:
        keys = self.original.keys(rows, columns)
        _turn_keys(keys, self._sums.best[columns], self._sums.excess[columns], self._beta, self._middle)
        return keys

    def to_values(self, keys: Array) -> Array:
        logs = np.where(keys <= self._middle, -keys, keys - 2 * self._middle)
        return np.asarray(np.sign(self._middle - keys) * np.exp(logs))


class DualSoftmax(Correction):
    """Scores under the dual softmax (Cheng et al., 2021), which uses the test queries.

    Each similarity s is multiplied by its softmax over all the test queries, exp(β s - L(g)). The order is
    kept even where that product underflows. Threshold metrics are refused.

    Parameters
    ----------
    scores : Cosine, Dot or QueryExpansion
    beta : float
        The inverse temperature.

    Examples
    --------
    >>> scores = rg.Dot([[1, 0], [0, 1]], [[2, 4], [1, 0]])
    >>> rg.top_k(scores, 1)[0].tolist(), rg.top_k(rg.DualSoftmax(scores), 1)[0].tolist()
    ([[0], [0]], [[1], [0]])
    """

    method = "dual softmax"

    def __init__(self, scores: Cosine | Dot | Correction, *, beta: float = 100) -> None:
        super().__init__(scores)
        self._beta, self.one_scale = checked_beta(beta), False
        self.record({"beta": self._beta})

    def fit(self, embeddings: Embeddings, runner: Runner) -> Scores:
        return Reweighted(embeddings, soft_sums(embeddings.transposed(), self._beta, runner), self._beta)
