"""Tiles from an 8-bit product, with a proven bound on their error.

Write each scaled row as x = m + a + r: a centre that its side shares, a whole multiple of a step, and a
residual. With y = n + b + s on the other side,

    x·y = x·n + m·y - m·n + a·b + (r·(b + s) + a·s).

The first three terms are shifts of rows and columns, a·b is a product of bytes, and the bracket is at most
‖r‖ (‖b‖ + ‖s‖) + ‖a‖ ‖s‖. Any centre will do: one near the mean only makes a and r short.
"""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import EVERYTHING, evenly_spaced
from rankgauge.runtime.compiled import approximating_kernel
from rankgauge.scores.byte_product import COLUMN_MULTIPLE, PANEL, ROW_MULTIPLE, Multiply
from rankgauge.scores.forms import Tile
from rankgauge.scores.rows import Rows

# Below this many dimensions the product is no longer what takes the time. Above the other, sums overflow.
WIDTHS = range(128, 1 << 15)
# The greatest residual sets the bound of every pair. Beyond this many times the median, float32 is cheaper.
_UNEVEN = 4
_KEPT_BYTES = 64 << 20  # A larger gallery is rounded anew for each block.
_PIECE, _CENTRE_SAMPLE = 16 * PANEL, 128  # rows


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


class _RoundedRows(NamedTuple):
    """Some rows of one side in 8 bits, with the lengths that the bound needs."""

    words: Array
    steps: Array
    whole: Array  # ‖a‖
    residual: Array  # ‖r‖
    byte_sums: Array
    cross: Array

    @property
    def uneven(self) -> bool:
        """Whether a few rows round far worse than the others, as much longer ones do."""
        return bool(np.mean(_UNEVEN * self.residual < self.residual.max()) > 0.5)


class _RoundedSide:
    """One side's rows, of which each piece is rounded when it is first needed. Any thread may ask."""

    def __init__(
        self, read: Callable[[slice], Array], scales: Array, centres: tuple[Array, Array], is_gallery: bool
    ) -> None:
        self.read, self.scales, self.centres = read, scales.astype(np.float32), centres
        self.bias, self.panel = (128, PANEL) if is_gallery else (0, 1)
        # The product reads whole blocks. The spare rows' sums are never used.
        panels = -(-(len(scales) + (COLUMN_MULTIPLE if is_gallery else ROW_MULTIPLE)) // self.panel)
        shape = (panels, -(-len(centres[0]) // 4), self.panel)
        # A vector that straddles two cache lines loads at half the speed.
        space = np.empty(shape[0] * shape[1] * shape[2] + PANEL, np.int32)
        self.words = space[-space.ctypes.data % 64 // 4 :][: len(space) - PANEL].reshape(shape)
        self.found = np.empty((5, len(scales)), np.float32)
        self.locks = [threading.Lock() for _ in range(0, len(scales), _PIECE)]
        self.done = set[int]()

    def _round(self, piece: int, wait: bool) -> None:
        if piece in self.done or not self.locks[piece].acquire(blocking=wait):
            return
        try:
            if piece not in self.done:
                rows = slice(piece * _PIECE, (piece + 1) * _PIECE)
                values = self.read(rows).astype(np.float32, copy=False)
                words = self.words[rows.start // self.panel :]
                self.found[:, rows] = _quantise(values, self.scales[rows], *self.centres, self.bias, words)
                self.done.add(piece)
        finally:
            self.locks[piece].release()

    def part(self, rows: slice) -> _RoundedRows:
        """`rows` must begin at the start of a panel."""
        start, stop, _ = rows.indices(len(self.scales))
        for wait in (False, True):  # Threads that want the same pieces share the work before any waits.
            for piece in range(start // _PIECE, -(-stop // _PIECE)):
                self._round(piece, wait)
        steps, whole, residual, byte_sums, cross = self.found[:, rows]
        lengths = steps.astype(np.float64) * np.sqrt([whole, residual], dtype=np.float64)
        return _RoundedRows(
            self.words[start // self.panel :], steps, lengths[0], lengths[1], byte_sums, cross
        )


def _rounded(values: Array, scales: Array, centres: tuple[Array, Array], is_gallery: bool) -> _RoundedRows:
    return _RoundedSide(lambda rows: values[rows], scales, centres, is_gallery).part(EVERYTHING)


def _centre(rows: Rows, scales: Array) -> Array:
    """The mean of a sample of the scaled rows, without any that are far longer than the others."""
    # Reading rows all over a Dask array would compute all of it.
    sample = evenly_spaced(min(len(rows), _CENTRE_SAMPLE) if rows.lazy else len(rows), _CENTRE_SAMPLE)
    lengths = np.abs(scales[sample]) * np.sqrt(rows.squares[sample])
    usual = sample[lengths <= _UNEVEN * np.median(lengths)]
    return np.asarray((rows.read(usual) * scales[usual, None]).mean(axis=0), np.float32)


class SharedRounding:
    """What all blocks against one gallery share, so that none of its rows is rounded twice.

    The first block to ask chooses the centres. They bear on the width of the bounds, and so only on the time.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._made: tuple[Array, Array, _RoundedSide | None] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedRounding, ()  # Each worker of a cluster rounds for itself.

    def get(
        self, query: Rows, gallery: Rows, scales: tuple[Array, Array]
    ) -> tuple[Array, Array, _RoundedSide | None]:
        """The centres m and n, and the gallery in bytes if it is kept."""
        with self._lock:
            if self._made is None:
                m, n = _centre(query, scales[0]), _centre(gallery, scales[1])
                kept = len(gallery) * gallery.width <= _KEPT_BYTES and not gallery.lazy
                self._made = m, n, _RoundedSide(gallery.read, scales[1], (n, m), True) if kept else None
            return self._made


class EightBitTiles:
    """Makes the tiles of one block of queries. `scales` are those of its rows and of all columns."""

    def __init__(
        self, query: Rows, gallery: Rows, scales: tuple[Array, Array], shared: SharedRounding
    ) -> None:
        self._gallery, self._column_scale = gallery, scales[1]
        m, n, self._kept = shared.get(query, gallery, scales)
        self._left = _rounded(query.read(EVERYTHING), scales[0], (m, n), False)
        self._gallery_centres = n, m
        self._row_cross = self._left.cross - m.astype(np.float64) @ n
        self.centre_lengths = [float(np.linalg.norm(centre.astype(np.float64))) for centre in (m, n)]

    def _right(self, columns: slice) -> _RoundedRows:
        if self._kept is not None and columns.start % PANEL == 0:
            return self._kept.part(columns)
        return _rounded(self._gallery.read(columns), self._column_scale[columns], self._gallery_centres, True)

    def tile(self, columns: slice, row_shift: Array, column_shift: Array, multiply: Multiply) -> Tile | None:
        """From float32 shifts. The bounds are the bracket's, without the rounding of float32.

        None where the rows round too unevenly.
        """
        left = self._left
        if left.uneven or (right := self._right(columns)).uneven:
            return None
        row_shift = (row_shift + self._row_cross).astype(np.float32)
        biases = 128 * left.byte_sums.astype(np.int32)
        scaling = left.steps, row_shift, biases, right.steps, column_shift + right.cross
        keys = np.empty((len(left.steps), len(right.steps)), np.float32)
        multiply(left.words, right.words, scaling, keys)

        def bound(side: _RoundedRows, other: _RoundedRows) -> Array:
            return np.asarray(
                side.residual * (other.whole + other.residual).max() + side.whole * other.residual.max()
            )

        return Tile(keys, bound(left, right), bound(right, left))
