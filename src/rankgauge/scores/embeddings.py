"""Scores between embeddings.

A tile is a matrix product. An exact key is summed in float64, so rounding neither splits equal rows nor
merges scores that float32 cannot tell apart.
"""

import copy
import math
from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from rankgauge.arrays import Array, is_tensor
from rankgauge.arrays.indexing import EVERYTHING, Selection, cached_chunks
from rankgauge.errors import InputError
from rankgauge.runtime.compiled import kernel
from rankgauge.scores.base import Scores
from rankgauge.scores.product import Product, Terms
from rankgauge.scores.rows import Rows, float_type
from rankgauge.scores.shards import about_parts, as_table_or_shards
from rankgauge.scores.sums import pair_sums, tensor_sums


@kernel
def _cosine_keys(
    sums: Array, rows: Array, columns: Array, query_squares: Array, gallery_squares: Array
) -> None:
    """For whole numbers the squared cosine is one correctly rounded division, so equal cosines tie."""
    for pair in range(len(sums)):
        dot, lengths = sums[pair], query_squares[rows[pair]] * gallery_squares[columns[pair]]
        sums[pair] = math.copysign(math.sqrt(dot * dot / max(lengths, 1e-300)), -dot)


def _scaled(scale: Array) -> Terms:
    return Terms(scale, np.zeros_like(scale))


class Embeddings(Scores):
    """What `Dot`, `Cosine` and `Euclidean` share. `query` and `gallery` are `Rows`, not arrays."""

    # Whether keys grow from sums of squared differences rather than of products.
    differences = False

    def __init__(self, query: Any, gallery: Any = None) -> None:
        self.one_set = gallery is None
        left = as_table_or_shards(query, "query")
        right = left if gallery is None else as_table_or_shards(gallery, "gallery")
        if left.shape[1] != right.shape[1]:
            looks_transposed = left.shape[0] in right.shape or right.shape[0] in left.shape
            hint = " If items are in columns, transpose the array (.T)." if looks_transposed else ""
            raise InputError(
                f"query has shape {tuple(left.shape)} and gallery {tuple(right.shape)}: "
                f"their rows must be equally wide.{hint}"
            )
        dtype = np.result_type(float_type(left, "query"), float_type(right, "gallery")).type
        self.query = Rows(left, "query", dtype)
        self.gallery = self.query if gallery is None else Rows(right, "gallery", dtype)
        self._check_values()

    def _check_values(self) -> None:
        sides = [side for side in dict.fromkeys([self.query, self.gallery]) if not side.lazy]
        self.warnings = tuple(
            text
            for side in sides
            for text in (*about_parts(side.values, side.name), *self._warnings_of(side.name, side.squares))
        )

    def _warnings_of(self, name: str, squares: Array) -> list[str]:
        return []

    @staticmethod
    @abstractmethod
    def _terms(query_squares: Array, gallery_squares: Array) -> tuple[Terms, Terms]:
        """What turns the rows' products into keys."""

    @abstractmethod
    def _keys_of_sums(self, sums: Array, rows: Array, columns: Array) -> Array: ...

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.query), len(self.gallery)

    @cached_property
    def form(self) -> Product:
        return Product(self.query, self.gallery, self._terms)

    def between(self, query: Rows, gallery: Rows) -> "Embeddings":
        """The same measure between other rows. Wrap an array in `Rows` first."""
        other = copy.copy(self)
        other.query, other.gallery = query, gallery
        vars(other).pop("form", None)
        return other

    def measured_by(self, kind: "type[Embeddings]") -> "Embeddings":
        """The same rows under another measure."""
        other = kind.__new__(kind)
        other.query, other.gallery, other.one_set = self.query, self.gallery, self.one_set
        return other

    def select(self, rows: Selection, columns: Selection = EVERYTHING) -> "Embeddings":
        other = self.between(self.query.take(rows), self.gallery.take(columns))
        if other.gallery is self.gallery and isinstance(other.form, Product):
            other.form.rounding = self.form.rounding
        return other

    def transposed(self) -> "Embeddings":
        return self.between(self.gallery, self.query)

    def refreshed(self) -> "Embeddings":
        query = self.query.refreshed()
        other = self.between(query, query if self.gallery is self.query else self.gallery.refreshed())
        other._check_values()
        return other

    def keys(self, rows: Array, columns: Array) -> Array:
        sums = np.empty(len(rows))
        rows, columns = rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
        if self.query.direct and self.gallery.direct:
            pair_sums(self.query.values, self.gallery.values, rows, columns, self.differences, sums)
        else:
            for chunk in cached_chunks(len(rows), self.query.width, 1 << 22):
                self._gathered_sums(rows[chunk], columns[chunk], sums[chunk])
        return self._keys_of_sums(sums, rows, columns)

    def _gathered_sums(self, rows: Array, columns: Array, out: Array) -> None:
        query, gallery = self.query.values, self.gallery.values
        # Rows that are on one GPU stay there. Apple's has no float64.
        if is_tensor(query) and is_tensor(gallery) and query.device == gallery.device and not query.is_mps:
            left, right = query[rows.astype(np.int64)].double(), gallery[columns.astype(np.int64)].double()
            out[:] = tensor_sums((left - right).square() if self.differences else left * right)
        else:
            each = np.arange(len(rows), dtype=np.int32)
            pair_sums(self.query.read(rows), self.gallery.read(columns), each, each, self.differences, out)


class Dot(Embeddings):
    """The inner product of embeddings. More is closer.

    Parameters
    ----------
    query : array or tensor of shape (queries, dimensions)
    gallery : array or tensor of shape (gallery items, dimensions), optional
        A list of arrays or a Dask array is read as one gallery. Without a gallery, each item queries all
        the others.

    Examples
    --------
    >>> scores = rg.Dot([[1, 0]], [[1, 0], [3, 3]])
    >>> rg.evaluate(scores, rg.Pairs([[0]]), "mrr")["mrr"]
    0.5
    """

    measure = "dot"
    is_similarity = True

    @staticmethod
    def _terms(query_squares: Array, gallery_squares: Array) -> tuple[Terms, Terms]:
        return _scaled(-np.ones_like(query_squares)), _scaled(np.ones_like(gallery_squares))

    def _keys_of_sums(self, sums: Array, rows: Array, columns: Array) -> Array:
        return -sums

    def to_values(self, keys: Array) -> Array:
        return 0.0 - keys

    def to_keys(self, thresholds: Array) -> Array:
        return -thresholds


class Cosine(Dot):
    """The cosine similarity of embeddings. The rows need not have unit length.

    Parameters
    ----------
    query : array or tensor of shape (queries, dimensions)
    gallery : array or tensor of shape (gallery items, dimensions), optional
        A list of arrays or a Dask array is read as one gallery. Without a gallery, each item queries all
        the others.

    Examples
    --------
    >>> scores = rg.Cosine([[1, 0]], [[1, 0], [3, 3]])
    >>> rg.evaluate(scores, rg.Pairs([[0]]), "mrr")["mrr"]
    1.0
    """

    measure = "cosine"

    def _warnings_of(self, name: str, squares: Array) -> list[str]:
        zeros = np.flatnonzero(squares == 0)
        if not len(zeros):
            return []
        return [
            f"{name} has {len(zeros)} zero vector(s), the first in row {zeros[0]}; "
            "their cosine similarity to everything counts as 0."
        ]

    @staticmethod
    def _terms(query_squares: Array, gallery_squares: Array) -> tuple[Terms, Terms]:
        row, column = (1 / np.sqrt(np.where(side > 0, side, 1)) for side in (query_squares, gallery_squares))
        return _scaled(-row), _scaled(column)

    def _keys_of_sums(self, sums: Array, rows: Array, columns: Array) -> Array:
        _cosine_keys(sums, rows, columns, self.query.squares, self.gallery.squares)
        return sums


class Euclidean(Embeddings):
    """The Euclidean distance between embeddings. Less is closer.

    Parameters
    ----------
    query : array or tensor of shape (queries, dimensions)
    gallery : array or tensor of shape (gallery items, dimensions), optional
        A list of arrays or a Dask array is read as one gallery. Without a gallery, each item queries all
        the others.

    Examples
    --------
    >>> rg.top_k(rg.Euclidean([[0, 0]], [[3, 4], [0, 1]]), 2)[1].tolist()
    [[1.0, 5.0]]
    """

    measure = "euclidean"
    differences = True

    @staticmethod
    def _terms(query_squares: Array, gallery_squares: Array) -> tuple[Terms, Terms]:
        query_scale, gallery_scale = np.full_like(query_squares, -2), np.ones_like(gallery_squares)
        return Terms(query_scale, query_squares), Terms(gallery_scale, gallery_squares)

    def _keys_of_sums(self, sums: Array, rows: Array, columns: Array) -> Array:
        return sums

    def to_values(self, keys: Array) -> Array:
        return np.asarray(np.sqrt(keys))

    def to_keys(self, thresholds: Array) -> Array:
        keys = np.copysign(thresholds**2, thresholds + 0.0)
        for _ in range(3):  # A few neighbouring floats share one square root.
            above = np.nextafter(keys, np.inf)
            keys = np.where(np.sqrt(np.abs(above)) <= thresholds, above, keys)
        return np.asarray(keys)


def embeddings_of(scores: object) -> Embeddings | None:
    """The scores themselves, if their keys are those of plain embeddings."""
    return scores if isinstance(scores, Embeddings) and isinstance(scores.form, Product) else None


MEASURES: dict[str, type[Embeddings]] = {kind.measure: kind for kind in (Cosine, Dot, Euclidean)}
