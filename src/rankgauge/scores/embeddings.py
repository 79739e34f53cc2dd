"""Scores between embeddings.

A tile is one BLAS product in the embeddings' own precision. An exact key is summed in float64, so rounding
neither splits equal rows nor merges scores that float32 cannot tell apart.
"""

import copy
import math
from abc import abstractmethod
from functools import cached_property
from typing import Any, Self

import numpy as np

from rankgauge.arrays import Array
from rankgauge.compiled import kernel
from rankgauge.errors import InputError
from rankgauge.indexing import EVERYTHING, Selection, cached_chunks
from rankgauge.scores.base import Scores, Tile, distinct_rows
from rankgauge.scores.product import Precision, Product, Terms
from rankgauge.scores.rows import Rows, float_type
from rankgauge.scores.shards import as_table_or_shards
from rankgauge.scores.sums import pair_sums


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
    multiplies = True
    # Whether keys grow from sums of squared differences rather than of products.
    differences = False

    def __init__(self, query: Any, gallery: Any = None) -> None:
        self.one_set = gallery is None
        left = as_table_or_shards(query, "query")
        right = left if gallery is None else as_table_or_shards(gallery, "gallery")
        if left.shape[1] != right.shape[1]:
            turned = left.shape[0] in right.shape or right.shape[0] in left.shape
            hint = " If items are in columns, transpose the array (.T)." if turned else ""
            raise InputError(
                f"query has shape {tuple(left.shape)} and gallery {tuple(right.shape)}: "
                f"their rows must be equally wide.{hint}"
            )
        dtype = np.float64 if np.float64 in (float_type(left), float_type(right)) else np.float32
        self.query = Rows(left, "query", dtype)
        self.gallery = self.query if gallery is None else Rows(right, "gallery", dtype)
        sides = [side for side in dict.fromkeys([self.query, self.gallery]) if not side.lazy]
        self.doubts = tuple(doubt for side in sides for doubt in self._doubts_of(side.name, side.squares))

    def _doubts_of(self, name: str, squares: Array) -> list[str]:
        return []

    @property
    def shape(self) -> tuple[int, int]:  # type: ignore[override]
        return len(self.query), len(self.gallery)

    def between(self, query: Rows, gallery: Rows) -> Self:
        other = copy.copy(self)
        other.query, other.gallery = query, gallery
        vars(other).pop("product", None)
        return other

    def select(self, rows: Selection, columns: Selection = EVERYTHING) -> Self:
        return self.between(self.query.take(rows), self.gallery.take(columns))

    def transposed(self) -> Self:
        return self.between(self.gallery, self.query)

    @abstractmethod
    def terms(self, query_squares: Array, gallery_squares: Array) -> tuple[Terms, Terms]:
        """What turns the rows' products into keys."""

    @abstractmethod
    def finish(self, sums: Array, rows: Array, columns: Array) -> Array:
        """Exact keys from the pairs' float64 sums."""

    @cached_property
    def product(self) -> Product:
        return Product(self.query, self.gallery, *self.terms(self.query.squares, self.gallery.squares))

    def precisions(self) -> list[Precision]:
        return self.product.precisions()

    def tile(self, columns: slice, precision: Precision) -> Tile:
        return Tile(self.product.keys(columns, precision), *self.product.bounds(columns, precision))

    def keys(self, rows: Array, columns: Array) -> Array:
        sums = np.empty(len(rows))
        rows, columns = rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
        if self.query.direct and self.gallery.direct:
            pair_sums(self.query.values, self.gallery.values, rows, columns, self.differences, sums)
        else:
            for chunk in cached_chunks(len(rows), self.query.width, 1 << 22):
                query, gallery = self.query.read(rows[chunk]), self.gallery.read(columns[chunk])
                each = np.arange(len(query), dtype=np.int32)
                pair_sums(query, gallery, each, each, self.differences, sums[chunk])
        return self.finish(sums, rows, columns)

    def twins(self, rows: Array) -> Array:
        found = np.full(len(rows), -1)
        if self.gallery.lazy:
            return found
        # Copies have equal lengths, which rules out nearly every other row without reading it.
        alike = np.flatnonzero(np.isin(self.gallery.squares, self.query.squares[rows]))[:4096]
        if len(alike):
            candidates = self.gallery.read(alike)
            for sample, row in enumerate(self.query.read(rows)):
                begin_alike = np.flatnonzero(np.all(candidates[:, :8] == row[:8], axis=1))
                copies = begin_alike[np.all(candidates[begin_alike] == row, axis=1)]
                found[sample] = alike[copies[0]] if len(copies) == 1 else -1
        return found

    def distinct(self, side: int, items: Array) -> int | None:
        rows = (self.query, self.gallery)[side]
        if rows.lazy:
            return None
        lengths = len(np.unique(rows.squares[items]))
        return lengths if lengths == len(items) else distinct_rows(rows.read(items))


class Dot(Embeddings):
    """The inner product of embeddings, a row per item. Without `gallery`, each item queries the others."""

    measure = "dot"

    def terms(self, query_squares: Array, gallery_squares: Array) -> tuple[Terms, Terms]:
        return _scaled(-np.ones_like(query_squares)), _scaled(np.ones_like(gallery_squares))

    def finish(self, sums: Array, rows: Array, columns: Array) -> Array:
        return -sums

    def to_values(self, keys: Array) -> Array:
        return 0.0 - keys

    def to_keys(self, thresholds: Array) -> Array:
        return -thresholds


class Cosine(Dot):
    """The cosine of embeddings, a row per item. Without `gallery`, each item queries the others."""

    measure = "cosine"

    def _doubts_of(self, name: str, squares: Array) -> list[str]:
        zeros = np.flatnonzero(squares == 0)
        if not len(zeros):
            return []
        return [
            f"{name} has {len(zeros)} zero vector(s), the first in row {zeros[0]}; "
            "their cosine similarity to everything counts as 0."
        ]

    def terms(self, query_squares: Array, gallery_squares: Array) -> tuple[Terms, Terms]:
        row, column = (1 / np.sqrt(np.where(side > 0, side, 1)) for side in (query_squares, gallery_squares))
        return _scaled(-row), _scaled(column)

    def finish(self, sums: Array, rows: Array, columns: Array) -> Array:
        pairs = rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
        _cosine_keys(sums, *pairs, self.query.squares, self.gallery.squares)
        return sums


class Euclidean(Embeddings):
    """The distance between embeddings, a row per item. Without `gallery`, each item queries the others."""

    measure = "euclidean"
    differences = True

    def terms(self, query_squares: Array, gallery_squares: Array) -> tuple[Terms, Terms]:
        return Terms(np.full_like(query_squares, -2), query_squares), Terms(
            np.ones_like(gallery_squares), gallery_squares
        )

    def finish(self, sums: Array, rows: Array, columns: Array) -> Array:
        return sums

    def to_values(self, keys: Array) -> Array:
        return np.asarray(np.sqrt(keys))

    def to_keys(self, thresholds: Array) -> Array:
        keys = np.copysign(thresholds**2, thresholds + 0.0)
        for _ in range(3):  # A few neighbouring floats share one square root.
            above = np.nextafter(keys, np.inf)
            keys = np.where(np.sqrt(np.abs(above)) <= thresholds, above, keys)
        return np.asarray(keys)
