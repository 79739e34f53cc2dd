"""Nearest neighbour normalisation (Chowdhury et al., 2024)."""

from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.corrections.base import (
    BankCorrection,
    Correction,
    Offset,
    checked_k,
    neighbours_among,
    number_between,
)
from rankgauge.errors import whole_number
from rankgauge.placement.nearest import map_nearest
from rankgauge.placement.runner import Runner
from rankgauge.placement.scan import Block
from rankgauge.scores.base import Scores
from rankgauge.scores.embeddings import Cosine, Dot, Embeddings

USUAL_K = 128


def _mean_similarity(block: Block, indices: Array, keys: Array) -> Array:
    # A running sum of sorted exact keys has one order, so equal gallery items get equal means.
    return block.scores.to_values(np.cumsum(keys, axis=1)[:, -1] / keys.shape[1])


class NNN(BankCorrection):
    """Scores under nearest neighbour normalisation (Chowdhury et al., 2024).

    Each gallery item loses `weight` times the mean of its k greatest similarities to the bank. With
    `k=10`, `weight=0.5` and no bank it ranks as CSLS does.

    Parameters
    ----------
    scores : Cosine, Dot or QueryExpansion
    bank : array of shape (bank items, dimensions), optional
        Embeddings from the query side, such as training captions. Without it the test queries are used,
        and the result says so.
    k : int, optional
        By default 128, or the whole of a smaller bank.
    weight : float

    Examples
    --------
    >>> scores = rg.Dot([[1, 0]], [[2, 4], [1, 0]])
    >>> indices, values = rg.top_k(rg.NNN(scores, bank=[[0, 1]], weight=0.5), 2)
    >>> indices.tolist(), values.tolist()
    ([[1, 0]], [[1.0, 0.0]])
    """

    method = "NNN"

    def __init__(
        self,
        scores: Cosine | Dot | Correction,
        bank: Any = None,
        *,
        k: int | None = None,
        weight: float = 0.75,
    ) -> None:
        super().__init__(scores, bank)
        self._weight, remarks = number_between(weight, "weight", 0, 1e9), []
        if self.bank_size is None:
            self._k = checked_k(k, max(self.shape))
        else:
            k = None if k is None else whole_number(k, "k")
            self._k = neighbours_among(self.bank_size, "items in the bank", k, USUAL_K)
        if self._k is None:
            remarks.append(f"k is all the test queries where there are fewer than {USUAL_K}")
        self.record({"k": self._k or USUAL_K, "weight": self._weight}, *remarks)

    def fit(self, embeddings: Embeddings, runner: Runner) -> Scores:
        to_bank = self.bank_scores(embeddings).transposed()
        k = neighbours_among(to_bank.shape[1], "test queries to serve as the bank", self._k, USUAL_K)
        means = np.concatenate(list(map_nearest(to_bank, k, _mean_similarity, runner)))
        return Offset(embeddings, self._weight * means)
