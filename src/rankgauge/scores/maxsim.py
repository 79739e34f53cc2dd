"""Scores between items that have many vectors each, as in ColBERT, ColPali and FILIP."""

import copy
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import EVERYTHING, Selection
from rankgauge.errors import InputError
from rankgauge.scores.base import Scores
from rankgauge.scores.token_product import TokenProduct
from rankgauge.scores.tokens import Tokens


class MaxSim(Scores):
    """The sum, over the query's tokens, of the greatest dot product with a token of the item.

    More is closer. Padding never enters the maximum, so a score does not depend on the batch. With
    `Captions`, each direction sums over the tokens of its queries.

    Parameters
    ----------
    query : a list of (tokens, dimensions) arrays, or an array of shape (queries, tokens, dimensions)
        In a 3-D array, rows of zeros are padding, wherever they lie. Tensors, half precision and
        memory-mapped arrays are read as they are. A 2-D array without lengths has one vector per item. The
        score is then the greatest product with the other side's tokens, such as the best frame of a video.
    gallery : the same, optional
        Without a gallery, each item queries all the others.
    query_lengths, gallery_lengths : array of shape (items,), optional
        Each item's number of tokens. They are the first rows of its padded array, whatever follows them. A
        2-D array then holds the tokens of all items, end to end.
    normalize : bool
        Scale each token to unit length.
    average : bool
        Divide by the query's number of tokens. It does nothing where a side has one vector per item.

    Examples
    --------
    >>> queries = [[[1, 0], [0, 1]]]
    >>> pages = [[[2, 0]], [[1, 0], [0, 3], [1, 1]]]
    >>> indices, values = rg.top_k(rg.MaxSim(queries, pages), 2)
    >>> indices.tolist(), values.tolist()
    ([[1, 0]], [[4.0, 2.0]])
    """

    measure = "maxsim"
    is_similarity = True

    def __init__(
        self,
        query: Any,
        gallery: Any = None,
        *,
        query_lengths: Any = None,
        gallery_lengths: Any = None,
        normalize: bool = False,
        average: bool = False,
    ) -> None:
        if gallery is None and gallery_lengths is not None:
            raise InputError("There are gallery_lengths, but no gallery. For one set, give query_lengths.")
        self.one_set = gallery is None
        self.query = Tokens(query, query_lengths, "query")
        self.gallery = self.query if gallery is None else Tokens(gallery, gallery_lengths, "gallery")
        if self.query.width != self.gallery.width:
            raise InputError(
                f"The query's tokens have {self.query.width} dimensions and the gallery's "
                f"{self.gallery.width}. They must be equally wide, with the dimensions on the last axis."
            )
        self.symmetric = self.query.one_vector_each or self.gallery.one_vector_each
        self.normalize, self.average = bool(normalize), bool(average) and not self.symmetric
        choices = {
            "each token is scaled to unit length": self.normalize,
            "MaxSim is divided by the query's number of tokens": self.average,
            "one side has one vector per item, so the best token of the other counts": self.symmetric,
        }
        self.protocol = tuple(text for text, chosen in choices.items() if chosen)
        self._warn_of_zeros()

    def _warn_of_zeros(self) -> None:
        self.warnings = tuple(
            f"{side.name} has {side.zero_tokens.sum()} token(s) of zeros, the first in row "
            f"{np.flatnonzero(side.zero_tokens)[0]}; their products count as 0. If they are padding, leave "
            "them out: only a 3-D array without lengths takes zeros for padding."
            for side in dict.fromkeys([self.query, self.gallery])
            if side.zero_tokens.any()
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.query), len(self.gallery)

    @property
    def form(self) -> TokenProduct:
        return TokenProduct(self.query, self.gallery, self.normalize, self.average)

    def keys(self, rows: Array, columns: Array) -> Array:
        return self.form.keys(rows, columns)

    def _between(self, query: Tokens, gallery: Tokens) -> "MaxSim":
        other = copy.copy(self)
        other.query, other.gallery = query, gallery
        return other

    def select(self, rows: Selection, columns: Selection = EVERYTHING) -> "MaxSim":
        return self._between(self.query.take(rows), self.gallery.take(columns))

    def transposed(self) -> "MaxSim":
        return self._between(self.gallery, self.query)

    def refreshed(self) -> "MaxSim":
        query = self.query.refreshed()
        other = self._between(query, query if self.gallery is self.query else self.gallery.refreshed())
        other._warn_of_zeros()
        return other

    def to_values(self, keys: Array) -> Array:
        return 0.0 - keys

    def to_keys(self, thresholds: Array) -> Array:
        return -thresholds
