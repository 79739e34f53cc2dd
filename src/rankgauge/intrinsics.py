"""Small pieces that are compiled into the kernels that use them.

Numba's cache does not notice a change here. After one, delete the `__pycache__` folders.
"""

from typing import Any

from llvmlite import ir
from numba import njit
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


first_from = njit(inline="always")(_first_from)
popcount, lowest_bit = intrinsic(_popcount), intrinsic(_lowest_bit)
