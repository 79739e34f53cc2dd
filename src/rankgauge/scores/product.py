"""Tiles from a matrix product, with a proven bound on their error.

With unit roundoff u, a sum of n products in any order, fused or not, lies within gamma(n) ‖q‖ ‖g‖ of the
true one, where gamma(n) = n u / (1 - n u): each term passes through at most n roundings, and
Σ |q g| ≤ ‖q‖ ‖g‖. When blocks of b dimensions are summed first, n falls to b plus the number of blocks.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.compiled import kernel
from rankgauge.indexing import EVERYTHING
from rankgauge.scores.rows import Rows

BLOCK = 256
# Between these squared lengths a float32 product cannot overflow, and underflow costs under 1% of the bound.
_FLOAT32_SQUARES = (1e-28, 1e34)
_UNDERFLOW_MARGIN = 1.01
# Rounding the scales and shifts, and applying them, are at most five more roundings of any one term.
_RESCALING_ROUNDINGS = 5


class Precision(NamedTuple):
    """One way to make tiles."""

    dtype: type[np.floating[Any]] = np.float64
    block: int | None = None  # how many dimensions are summed at a time, if not all
    # When tiles leave more than this share of their pairs unsettled, the next precision is cheaper.
    patience: float = np.inf


FLOAT64 = Precision()


class Terms(NamedTuple):
    """What one side's items add to a product. A key is scale · scale · product + shift + shift."""

    scale: Array
    shift: Array


def _gamma(roundings: int, dtype: type[np.floating[Any]]) -> float:
    total = roundings * float(np.finfo(dtype).eps) / 2
    return total / (1 - total)


@kernel
def _rescale(
    tile: Array, row_scale: Array, row_shift: Array, column_scale: Array, column_shift: Array
) -> None:
    for i in range(len(tile)):
        row, scale, shift = tile[i], row_scale[i], row_shift[i]
        for j in range(len(row)):
            row[j] = row[j] * scale * column_scale[j] + (shift + column_shift[j])


def multiply(query: Any, gallery: Any, block: int | None) -> Any:
    """`query @ gallery.T` of arrays or tensors, summed `block` dimensions at a time."""
    step = block or query.shape[1]
    product = query[:, :step] @ gallery[:, :step].T
    for start in range(step, query.shape[1], step):
        product += query[:, start : start + step] @ gallery[:, start : start + step].T
    return product


@dataclass(frozen=True)
class Product:
    """Keys that are a product of two arrays, with terms for each row and column."""

    query: Rows
    gallery: Rows
    query_terms: Terms
    gallery_terms: Terms
    offsets: Array | None = None  # a correction's number for each gallery item, added to its keys

    def _column_shifts(self, columns: slice) -> tuple[Array, Array]:
        """Each column's whole shift, and the size of its parts, which may cancel."""
        shift = self.gallery_terms.shift[columns]
        if self.offsets is None:
            return shift, np.abs(shift)
        return shift + self.offsets[columns], np.abs(shift) + np.abs(self.offsets[columns])

    def _fits_float32(self) -> bool:
        least, most = _FLOAT32_SQUARES
        sizes = [self.query.squares, self.gallery.squares]
        sizes += [np.abs(self.query_terms.shift), self._column_shifts(EVERYTHING)[1]]
        in_range = all(np.all((size < most) & ((size > least) | (size == 0))) for size in sizes)
        return (
            in_range and self.query.dtype == self.gallery.dtype == np.float32 and self.query.width < 1 << 20
        )

    def precisions(self) -> list[Precision]:
        """From the cheapest to the finest. The choice among them changes the time, never a result."""
        if not self._fits_float32():
            return [FLOAT64]
        # Rough nanoseconds for one pair: its exact score, and what each step up adds to its tile.
        width = self.query.width
        exact, to_blocks, to_float64 = 25 + 0.17 * width, 0.5 * width / BLOCK, 1.5 + 0.022 * width
        last = Precision(np.float32, None, to_float64 / exact)
        if width <= 2 * BLOCK:
            return [last, FLOAT64]
        return [last._replace(patience=to_blocks / exact), last._replace(block=BLOCK), FLOAT64]

    def bounds(self, columns: slice, precision: Precision) -> tuple[Array, Array]:
        """How far a tile's keys can lie from the exact ones: for each row, and for each column."""
        width = self.query.width
        summed = width if precision.block is None else precision.block + -(-width // precision.block)
        # The exact key and the squared lengths behind the terms are themselves float64 sums.
        of_exact = 2 * _gamma(width + 8, np.float64)
        per_length = _gamma(summed + _RESCALING_ROUNDINGS, precision.dtype) + of_exact
        per_shift = _gamma(_RESCALING_ROUNDINGS, precision.dtype) + of_exact
        lengths = (
            np.abs(self.query_terms.scale) * np.sqrt(self.query.squares),
            np.abs(self.gallery_terms.scale[columns]) * np.sqrt(self.gallery.squares[columns]),
        )
        shifts = np.abs(self.query_terms.shift), self._column_shifts(columns)[1]

        def bound(own: int, other: int) -> Array:
            of_product = per_length * lengths[own] * lengths[other].max()
            return np.asarray(
                _UNDERFLOW_MARGIN * (of_product + per_shift * (shifts[own] + shifts[other].max()))
            )

        return bound(0, 1), bound(1, 0)

    def terms(self, columns: slice, precision: Precision) -> list[Array]:
        """The row scales and shifts, then those of these columns."""
        both = [*self.query_terms, self.gallery_terms.scale[columns], self._column_shifts(columns)[0]]
        return [term.astype(precision.dtype) for term in both]

    def keys(self, columns: slice, precision: Precision) -> Array:
        query = self.query.read(EVERYTHING).astype(precision.dtype, copy=False)
        gallery = self.gallery.read(columns).astype(precision.dtype, copy=False)
        keys: Array = multiply(query, gallery, precision.block)
        _rescale(keys, *self.terms(columns, precision))
        return keys
