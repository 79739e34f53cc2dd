"""Tiles from an 8-bit product, with a proven bound on their error.

Write each scaled row as x = m + a + r: a centre that its side shares, a whole multiple of a step, and a
residual. With y = n + b + s on the other side,

    x·y = x·n + m·y - m·n + a·b + (r·(b + s) + a·s).

The first three terms are shifts of rows and columns, a·b is a product of bytes, and the bracket is at most
‖r‖ (‖b‖ + ‖s‖) + ‖a‖ ‖s‖. Any centre will do: one near the mean only makes a and r short.
"""

from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import evenly_spaced
from rankgauge.runtime.compiled import approximating_kernel
from rankgauge.scores.byte_product import COLUMN_MULTIPLE, PANEL, ROW_MULTIPLE, Multiply

# Below this many dimensions the product is no longer what takes the time. Above the other, sums overflow.
WIDTHS = range(128, 1 << 15)
# The greatest residual sets the bound of every pair. Beyond this many times the median, float32 is cheaper.
_UNEVEN = 4


@approximating_kernel
def _quantise(
    rows: Array, scales: Array, centre: Array, other_centre: Array, bias: int, words: Array
) -> Array:
    """Fill `words`, which is panels × steps × items. Returns each row's step, ‖a‖² and ‖r‖² in steps, the
    sum of its bytes, and its product with the other side's centre."""
    width, panel, found = rows.shape[1], words.shape[2], np.empty((5, len(rows)), np.float32)
    centred, levels = np.empty(width, np.float32), np.full(4 * words.shape[1], bias, np.uint8)
    sizes, packed = centred.view(np.int32), levels.view(np.int32)
    for i in range(len(rows)):
        scale, cross = scales[i], np.float32(0)
        for k in range(width):
            value = rows[i, k] * scale
            centred[k], cross = value - centre[k], cross + value * other_centre[k]
        # Floats without their signs are in the order of their bits, and whole numbers vectorise.
        greatest = np.int32(0)
        for k in range(width):
            greatest = max(greatest, np.int32(sizes[k] & 0x7FFFFFFF))
        step = max(np.int32(greatest).view(np.float32), np.float32(1e-20)) / np.float32(127)
        per_step, whole, left, total = np.float32(1) / step, np.float32(0), np.float32(0), np.float32(0)
        for k in range(width):
            steps = centred[k] * per_step
            level = np.rint(steps)
            whole, left, total = (
                whole + level * level,
                left + (steps - level) * (steps - level),
                total + level,
            )
            levels[k] = np.int32(level) + bias
        panel_words, lane = words[i // panel], np.uint64(i % panel)
        for k in range(len(packed)):
            panel_words[k, lane] = packed[k]
        found[0, i], found[1, i], found[2, i], found[3, i], found[4, i] = step, whole, left, total, cross
    return found


class RoundedRows(NamedTuple):
    """One side's rows in 8 bits, with the lengths that the bound needs."""

    words: Array
    steps: Array
    whole: Array  # ‖a‖
    residual: Array  # ‖r‖
    byte_sums: Array
    cross: Array


def _rounded(rows: Array, scales: Array, centres: tuple[Array, Array], is_gallery: bool) -> RoundedRows:
    multiple, panel = (COLUMN_MULTIPLE, PANEL) if is_gallery else (ROW_MULTIPLE, 1)
    shape = (-(-len(rows) // multiple) * multiple // panel, -(-rows.shape[1] // 4), panel)
    # A vector that straddles two cache lines loads at half the speed. The spare rows' sums are never read.
    space = np.empty(shape[0] * shape[1] * panel + PANEL, np.int32)
    words = space[-space.ctypes.data % 64 // 4 :][: len(space) - PANEL].reshape(shape)
    steps, whole, residual, byte_sums, cross = _quantise(
        rows, scales, *centres, 128 if is_gallery else 0, words
    )
    lengths = steps.astype(np.float64) * np.sqrt([whole, residual], dtype=np.float64)
    return RoundedRows(words, steps, lengths[0], lengths[1], byte_sums, cross)


class Quantised(NamedTuple):
    """An 8-bit tile, with what its bound is made from."""

    keys: Array
    # The bracket's bound, without the rounding of float32, for each row and for each column.
    bounds: tuple[Array, Array]
    centre_lengths: tuple[float, float]


def quantised_keys(query: Array, gallery: Array, terms: list[Array], multiply: Multiply) -> Quantised | None:
    """`terms` are the float32 scales and shifts of the rows, then those of the columns.

    None where a few rows round far worse than the others, as much longer ones do.
    """
    row_scale, row_shift, column_scale, column_shift = terms
    m, n = (
        (rows[sample] * scale[sample, None]).mean(axis=0)
        for rows, scale in ((query, row_scale), (gallery, column_scale))
        for sample in [evenly_spaced(len(rows), 64)]
    )
    left, right = _rounded(query, row_scale, (m, n), False), _rounded(gallery, column_scale, (n, m), True)
    if any(side.residual.max() > _UNEVEN * np.median(side.residual) for side in (left, right)):
        return None
    row_shift = (row_shift + (left.cross - m.astype(np.float64) @ n)).astype(np.float32)
    scaling = (
        left.steps,
        row_shift,
        128 * left.byte_sums.astype(np.int32),
        right.steps,
        column_shift + right.cross,
    )
    keys = np.empty((len(query), len(gallery)), np.float32)
    multiply(left.words, right.words, scaling, keys)

    def bound(side: RoundedRows, other: RoundedRows) -> Array:
        return np.asarray(
            side.residual * (other.whole + other.residual).max() + side.whole * other.residual.max()
        )

    lengths = float(np.linalg.norm(m.astype(np.float64))), float(np.linalg.norm(n.astype(np.float64)))
    return Quantised(keys, (bound(left, right), bound(right, left)), lengths)
