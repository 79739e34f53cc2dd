"""A tile's transpose, made in vector registers. A plain loop is three times slower."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_item_pointer
from numba.extending import intrinsic

from rankgauge.arrays import Array
from rankgauge.runtime.compiled import kernel

_SIDE = 8


def _turn_square_ir(typing_context: Any, tile: Any, out: Any, row: Any, column: Any) -> Any:
    """Copy the square of `tile` that begins at (row, column) to its transposed place in `out`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, half = ir.VectorType(context.get_data_type(tile.dtype), _SIDE), _SIDE // 2

        def square(side: int, top: Any, left: Any) -> list[Any]:
            kind = signature.args[side]
            array = context.make_array(kind)(context, builder, args[side])
            places = ([builder.add(top, top.type(step)), left] for step in range(_SIDE))
            firsts = (get_item_pointer(context, builder, kind, array, place) for place in places)
            return [builder.bitcast(first, lanes.as_pointer()) for first in firsts]

        rows = [builder.load(pointer, align=4) for pointer in square(0, args[2], args[3])]
        indices = ir.VectorType(ir.IntType(32), _SIDE)
        zips = [indices([start + k // 2 + k % 2 * _SIDE for k in range(_SIDE)]) for start in (0, half)]
        for _ in range(3):  # Three perfect shuffles swap the three bits of the row with those of the column.
            rows = [
                builder.shuffle_vector(rows[i], rows[i + half], mask) for i in range(half) for mask in zips
            ]
        for turned, pointer in zip(rows, square(1, args[3], args[2]), strict=True):
            builder.store(turned, pointer, align=4)
        return context.get_dummy_value()

    return types.void(tile, out, types.int64, types.int64), generate


_turn_square = intrinsic(_turn_square_ir)


@kernel
def _turn(tile: Array, out: Array) -> None:
    height, width = tile.shape
    for column in range(0, width, _SIDE):
        for row in range(0, height, _SIDE):
            # The last squares overlap their neighbours rather than the edge.
            _turn_square(tile, out, min(row, height - _SIDE), min(column, width - _SIDE))


def transposed(tile: Array) -> Array:
    if min(tile.shape) < _SIDE:
        return tile.T.copy()
    out = np.empty(tile.shape[::-1], tile.dtype)
    _turn(np.ascontiguousarray(tile), out)
    return out
