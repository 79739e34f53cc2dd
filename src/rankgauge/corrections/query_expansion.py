"""Alpha-weighted query expansion (Radenović et al., 2018)."""

import math
from functools import partial

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import EVERYTHING
from rankgauge.corrections.base import Correction, checked_k, neighbours_among, number_between
from rankgauge.placement.nearest import map_nearest
from rankgauge.placement.runner import Runner
from rankgauge.placement.scan import Block
from rankgauge.runtime.compiled import kernel
from rankgauge.scores.base import Scores
from rankgauge.scores.embeddings import Cosine, Dot, Embeddings
from rankgauge.scores.rows import Rows

USUAL_K = 10


@kernel
def _add_unit_rows(sums: Array, rows: Array, squares: Array, cosines: Array, alpha: float) -> None:
    for q in range(len(sums)):
        if squares[q] > 0:
            weight = 1.0 if alpha == 0 else min(max(cosines[q], 0.0), 1.0) ** alpha
            scale, total, row = weight / math.sqrt(squares[q]), sums[q], rows[q]
            for dimension in range(len(row)):
                total[dimension] += scale * row[dimension]


def _expanded(alpha: float, block: Block, indices: Array, keys: Array) -> tuple[Array, Array]:
    embeddings = block.scores
    assert isinstance(embeddings, Embeddings)
    sums = np.zeros((len(indices), embeddings.query.width))
    _add_unit_rows(sums, embeddings.query.read(EVERYTHING), embeddings.query.squares, np.ones(len(sums)), 0.0)
    for items, item_keys in zip(indices.T, keys.T, strict=True):
        neighbours = embeddings.gallery.take(items)
        _add_unit_rows(sums, neighbours.read(EVERYTHING), neighbours.squares, -item_keys, alpha)
    return block.rows, sums


class QueryExpansion(Correction):
    """Scores after each query is merged with its nearest gallery items (Radenović et al., 2018).

    The gallery is ranked by its cosine to q + Σ sᵅ g, over the query's k best items g. All rows are made
    unit and s is the cosine, under `Dot` too. No query's ranking depends on the other queries.

    Parameters
    ----------
    scores : Cosine, Dot or QueryExpansion
    k : int, optional
        By default 10, or the whole of a smaller gallery.
    alpha : float
        0 weighs every neighbour 1. Otherwise a neighbour with a negative cosine weighs 0.

    Examples
    --------
    >>> scores = rg.Cosine([[1, 0]], [[3, 1], [2, -1], [1, 0.6]])
    >>> rg.top_k(scores, 3)[0].tolist(), rg.top_k(rg.QueryExpansion(scores, k=1), 3)[0].tolist()
    ([[0, 1, 2]], [[0, 2, 1]])
    """

    method = "query expansion"
    yields = Cosine.measure
    uses_test_queries = False
    mixes_gallery_items = True

    def __init__(self, scores: Cosine | Dot | Correction, *, k: int | None = None, alpha: float = 3) -> None:
        super().__init__(scores)
        self._k, self._alpha = checked_k(k, max(self.shape)), number_between(alpha, "alpha", 0, 1e9)
        remarks = []
        if k is None:
            remarks.append(f"k is the whole gallery where it has fewer than {USUAL_K} items")
        if scores.measure == Dot.measure:
            remarks.append("query expansion ranks by the cosine")
        self.record({"k": self._k or USUAL_K, "alpha": self._alpha}, *remarks)

    def fit(self, embeddings: Embeddings, runner: Runner) -> Scores:
        cosines = embeddings.measured_by(Cosine)
        k = neighbours_among(cosines.shape[1], "gallery items", self._k, USUAL_K)
        expanded = np.empty((cosines.shape[0], cosines.query.width))
        for rows, sums in map_nearest(cosines, k, partial(_expanded, self._alpha), runner):
            expanded[rows] = sums
        return cosines.between(Rows(expanded, "expanded query", np.float64), cosines.gallery)
