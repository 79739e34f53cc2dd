"""Tiles from a matrix product, with a proven bound on their error.

With unit roundoff u, a sum of n products in any order, fused or not, lies within gamma(n) ‖q‖ ‖g‖ of the
true one, where gamma(n) = n u / (1 - n u): each term passes through at most n roundings, and
Σ |q g| ≤ ‖q‖ ‖g‖. When blocks of b dimensions are summed first, n falls to b plus the number of blocks.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import EVERYTHING
from rankgauge.runtime.compiled import kernel
from rankgauge.scores.byte_product import fast_kernel
from rankgauge.scores.eight_bit import WIDTHS, EightBitTiles, SharedRounding
from rankgauge.scores.forms import FLOAT64, Form, Precision, Tile
from rankgauge.scores.rows import Rows

BLOCK = 256
_COPIED_ROWS = 1024
# Between these squared lengths a float32 product cannot overflow, and underflow costs under 1% of the bound.
_FLOAT32_SQUARES = (1e-28, 1e34)
_MARGIN = 1.01  # for that, and for the rounding of the lengths in a bound
# Rounding the scales and shifts, and applying them, are at most five more roundings of any one term.
_RESCALING_ROUNDINGS = 5
# Beside its sums of products with the centres, an 8-bit tile is off by at most this many more.
_QUANTISING_ROUNDINGS = 70
# Fewer queries do not repay quantising the gallery, and fewer multiplications not compiling the kernels.
EIGHT_BIT_ROWS, EIGHT_BIT_WORK = 128, 1 << 30


class Terms(NamedTuple):
    """What one side's items add to a product. A key is scale · scale · product + shift + shift."""

    scale: Array
    shift: Array


def gamma(roundings: int, dtype: type[np.floating[Any]]) -> float:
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


def multiply(query: Any, gallery: Any, block: int | None, out: Array | None = None) -> Any:
    """`query @ gallery.T` of arrays or tensors, summed `block` dimensions at a time."""
    step = block or query.shape[1]
    left, right = query[:, :step], gallery[:, :step].T
    product = left @ right if out is None else np.matmul(left, right, out=out)
    for start in range(step, query.shape[1], step):
        product += query[:, start : start + step] @ gallery[:, start : start + step].T
    return product


@dataclass
class Product(Form):
    """Keys that are a product of two arrays, with terms for each row and column."""

    query: Rows
    gallery: Rows
    terms_of: Callable[[Array, Array], tuple[Terms, Terms]]  # from the squared lengths of both sides' rows
    offsets: Array | None = None  # a correction's number for each gallery item, added to its keys
    # Products share it where their gallery and its terms are the same.
    rounding: SharedRounding = field(default_factory=SharedRounding)

    multiplies = True

    @cached_property
    def _terms(self) -> tuple[Terms, Terms]:
        """Made on first use, since the lengths of a Dask gallery's rows are costly."""
        return self.terms_of(self.query.squares, self.gallery.squares)

    @property
    def query_terms(self) -> Terms:
        return self._terms[0]

    @property
    def gallery_terms(self) -> Terms:
        return self._terms[1]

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
        # One side may be float64 beside float32 features, as a bank or expanded queries are.
        some_float32 = np.float32 in (self.query.dtype, self.gallery.dtype)
        return in_range and some_float32 and self.query.width < 1 << 20

    def precisions(self) -> list[Precision]:
        if not self._fits_float32():
            return [FLOAT64]
        # Rough nanoseconds for one pair: its exact score, and what each step up adds to its tile.
        width = self.query.width
        exact, to_float32 = 25 + 0.17 * width, 0.011 * width
        to_blocks, to_float64 = 0.5 * width / BLOCK, 1.5 + 0.022 * width
        ladder = [Precision(np.float32, None, to_float64 / exact), FLOAT64]
        if width > 2 * BLOCK:
            ladder[:1] = [ladder[0]._replace(patience=to_blocks / exact), ladder[0]._replace(block=BLOCK)]
        large = (
            len(self.query) >= EIGHT_BIT_ROWS
            and len(self.query) * len(self.gallery) * width >= EIGHT_BIT_WORK
        )
        if large and width in WIDTHS and (multiply_bytes := fast_kernel()) is not None:
            ladder.insert(0, Precision(np.float32, None, to_float32 / exact, multiply_bytes))
        return ladder

    def bounds(
        self, columns: slice, precision: Precision, centres: tuple[float, float] = (0, 0)
    ) -> tuple[Array, Array]:
        """How far rounding can move a tile's keys from the exact ones: for each row, and for each column.

        `centres` are the lengths of what an 8-bit tile took from each side's rows.
        """
        width = self.query.width
        summed = width if precision.block is None else precision.block + -(-width // precision.block)
        if self.query.dtype != self.gallery.dtype:
            summed += 1  # The float64 side is rounded first.
        if precision.eight_bit is not None:
            summed += _QUANTISING_ROUNDINGS
        # The exact key and the squared lengths behind the terms are themselves float64 sums.
        of_exact = 2 * gamma(width + 8, np.float64)
        per_length = gamma(summed + _RESCALING_ROUNDINGS, precision.dtype) + of_exact
        per_shift = gamma(_RESCALING_ROUNDINGS, precision.dtype) + of_exact
        lengths = (
            np.abs(self.query_terms.scale) * np.sqrt(self.query.squares) + centres[0],
            np.abs(self.gallery_terms.scale[columns]) * np.sqrt(self.gallery.squares[columns]) + centres[1],
        )
        shifts = np.abs(self.query_terms.shift), self._column_shifts(columns)[1]

        def bound(side: int, other: int) -> Array:
            of_product = per_length * lengths[side] * lengths[other].max()
            return np.asarray(_MARGIN * (of_product + per_shift * (shifts[side] + shifts[other].max())))

        return bound(0, 1), bound(1, 0)

    def terms(self, columns: slice, precision: Precision) -> list[Array]:
        """The row scales and shifts, then those of these columns."""
        both = [*self.query_terms, self.gallery_terms.scale[columns], self._column_shifts(columns)[0]]
        return [term.astype(precision.dtype) for term in both]

    def _products(self, query: Array, columns: slice, precision: Precision) -> Array:
        if self.gallery.direct and self.gallery.dtype == precision.dtype:
            return np.asarray(multiply(query, self.gallery.read(columns), precision.block))
        # A tile may span the gallery, whose copy could fill the memory.
        first, stop, _ = columns.indices(len(self.gallery))
        products = np.empty((len(query), stop - first), precision.dtype)
        for start in range(first, stop, _COPIED_ROWS):
            rows = self.gallery.read(slice(start, min(start + _COPIED_ROWS, stop)))
            out = products[:, start - first : start - first + len(rows)]
            multiply(query, rows.astype(precision.dtype, copy=False), precision.block, out=out)
        return products

    @cached_property
    def _eight_bit(self) -> EightBitTiles:
        scales = self.query_terms.scale, self.gallery_terms.scale
        return EightBitTiles(self.query, self.gallery, scales, self.rounding)

    def tile(self, columns: slice, precision: Precision) -> Tile:
        terms = self.terms(columns, precision)
        if precision.eight_bit is None:
            query = self.query.read(EVERYTHING).astype(precision.dtype, copy=False)
            keys = self._products(query, columns, precision)
            _rescale(keys, *terms)
            return Tile(keys, *self.bounds(columns, precision))
        if (tile := self._eight_bit.tile(columns, terms[1], terms[3], precision.eight_bit)) is None:
            return self.tile(columns, precision._replace(eight_bit=None))
        least = _FLOAT32_SQUARES[0] ** 0.5  # so that the bound covers underflow, even for a row of zeros
        m, n = self._eight_bit.centre_lengths
        of_rows, of_columns = self.bounds(columns, precision, (m + least, n + least))
        return Tile(tile.keys, _MARGIN * tile.row_bound + of_rows, _MARGIN * tile.column_bound + of_columns)
