"""Small pieces that are compiled into the kernels that use them.

Numba's cache does not notice a change here. After one, delete the `__pycache__` folders.
"""

from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic


def _first_from(values: Any, low: int, high: int, least: Any) -> int:
    """The first place from `low` whose sorted value is at least `least`, or `high` if there is none."""
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if values[middle] < least else (low, middle)
    return low


def _popcount(typing_context: Any, value: Any) -> Any:
    return value(value), lambda context, builder, signature, args: builder.ctpop(args[0])


def _lowest_bit(typing_context: Any, value: Any) -> Any:
    defined_for_zero = ir.Constant(ir.IntType(1), 0)
    return value(value), lambda context, builder, signature, args: builder.cttz(args[0], defined_for_zero)


def _mask(relation: str) -> Any:
    """Code that compares the 64 floats or unsigned numbers from `start` with `limit`, into a bit for each."""

    def typed(typing_context: Any, values: Any, start: Any, limit: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            lanes, word = ir.VectorType(context.get_data_type(values.dtype), 64), ir.IntType(32)
            data = context.make_array(values)(context, builder, args[0]).data
            loaded = builder.load(builder.bitcast(builder.gep(data, [args[1]]), lanes.as_pointer()), align=2)
            one = builder.insert_element(lanes(None), args[2], word(0))
            limits = builder.shuffle_vector(one, one, ir.VectorType(word, 64)(None))
            compare = builder.fcmp_ordered if isinstance(values.dtype, types.Float) else builder.icmp_unsigned
            return builder.bitcast(compare(relation, loaded, limits), ir.IntType(64))

        return types.uint64(values, types.int64, values.dtype), generate

    return intrinsic(typed)


first_from = njit(inline="always")(_first_from)
popcount, lowest_bit = intrinsic(_popcount), intrinsic(_lowest_bit)
mask_below, mask_up_to = _mask("<"), _mask("<=")
