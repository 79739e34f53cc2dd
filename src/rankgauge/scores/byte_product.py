"""The product of signed and unsigned bytes, in vector registers.

The gallery lies in panels of 16 items, in which each item's next four bytes follow the last item's. Only
`_add_products` depends on the CPU, and it has a portable twin that gives the same sums.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from rankgauge.arrays import Array
from rankgauge.runtime.compiled import kernel, kernel_part

PANEL = 16
# A block's sums fill the registers: rows × panels with the CPU's own instruction, and without.
NATIVE_BLOCK, PORTABLE_BLOCK = (6, 4), (4, 1)
ROW_MULTIPLE, COLUMN_MULTIPLE = 12, 64

_INDEX, _WORD = ir.IntType(64), ir.IntType(32)
_WORDS = ir.VectorType(_WORD, PANEL)


def _add_products_natively(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    """To each word of `sums`, the four products of the bytes in that word: one AVX-512 VNNI instruction."""
    kind = ir.FunctionType(_WORDS, [_WORDS] * 3)
    instruction = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx512.vpdpbusd.512")
    return builder.call(instruction, [sums, unsigned, signed])


def _add_products_portably(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    """The same on any CPU, as products of 16-bit halves."""
    halves, wide = ir.VectorType(ir.IntType(16), 2 * PANEL), ir.VectorType(_WORD, 2 * PANEL)
    left, right, eight = (
        builder.bitcast(unsigned, halves),
        builder.bitcast(signed, halves),
        halves([8] * 2 * PANEL),
    )
    low_bytes = builder.and_(left, halves([255] * 2 * PANEL)), builder.ashr(builder.shl(right, eight), eight)
    for a, b in (low_bytes, (builder.lshr(left, eight), builder.ashr(right, eight))):
        products = builder.mul(builder.sext(a, wide), builder.sext(b, wide))
        even, odd = (
            builder.shuffle_vector(products, products, _WORDS([*range(s, 2 * PANEL, 2)])) for s in (0, 1)
        )
        sums = builder.add(sums, builder.add(even, odd))
    return sums


def _block_of_sums(add_products: Any, rows: int, panels: int) -> Any:
    """Code that fills `out` with the sums of `rows` queries from `row`, and `panels` panels from `panel`."""

    def typed(typing_context: Any, query: Any, row: Any, gallery: Any, panel: Any, out: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            left, right, found = (
                context.make_array(signature.args[i])(context, builder, args[i]) for i in (0, 2, 4)
            )
            steps = builder.extract_value(left.shape, 1)

            def starts(data: Any, first: Any, count: int) -> list[Any]:
                return [
                    builder.gep(data, [builder.mul(builder.add(first, _INDEX(n)), steps)])
                    for n in range(count)
                ]

            queries = starts(left.data, args[1], rows)
            items = starts(builder.bitcast(right.data, _WORDS.as_pointer()), args[3], panels)
            sums = [[cgutils.alloca_once_value(builder, _WORDS(None)) for _ in items] for _ in queries]
            with cgutils.for_range(builder, steps) as loop:
                loaded = [builder.load(builder.gep(each, [loop.index]), align=4) for each in items]
                for each, row_sums in zip(queries, sums, strict=True):
                    word = builder.insert_element(
                        _WORDS(None), builder.load(builder.gep(each, [loop.index])), _WORD(0)
                    )
                    repeated = builder.shuffle_vector(word, word, _WORDS(None))
                    for unsigned, total in zip(loaded, row_sums, strict=True):
                        builder.store(add_products(builder, builder.load(total), unsigned, repeated), total)
            vectors = builder.bitcast(found.data, _WORDS.as_pointer())
            for place, total in enumerate(total for row_sums in sums for total in row_sums):
                builder.store(builder.load(total), builder.gep(vectors, [_INDEX(place)]), align=4)
            return context.get_dummy_value()

        return types.void(query, types.int64, gallery, types.int64, out), generate

    return intrinsic(typed)


_native_block = _block_of_sums(_add_products_natively, *NATIVE_BLOCK)
_portable_block = _block_of_sums(_add_products_portably, *PORTABLE_BLOCK)

# Each side's (step, shift), and for the queries what their bytes add to every sum by the gallery's bias.
Scaling = tuple[Array, Array, Array, Array, Array]
Multiply = Callable[[Array, Array, Scaling, Array], None]


@kernel_part
def _write_keys(sums: Array, row: int, column: int, scaling: Scaling, out: Array) -> None:
    row_steps, row_shifts, biases, column_steps, column_shifts = scaling
    first, width = np.uint64(column), np.uint64(min(sums.shape[1], out.shape[1] - column))
    for i in range(row, min(row + len(sums), len(out))):
        in_block, step, shift, bias = np.uint64(i - row), row_steps[i], row_shifts[i], biases[i]
        for j in range(width):
            product = np.float32(np.int32(sums[in_block, j] - bias)) * step * column_steps[first + j]
            out[i, first + j] = product + (shift + column_shifts[first + j])


@kernel
def native_keys(query: Array, gallery: Array, scaling: Scaling, out: Array) -> None:
    sums = np.empty((NATIVE_BLOCK[0], NATIVE_BLOCK[1] * PANEL), np.int32)
    for column in range(0, out.shape[1], sums.shape[1]):
        for row in range(0, len(out), len(sums)):
            _native_block(query, row, gallery, column // PANEL, sums)
            _write_keys(sums, row, column, scaling, out)


@kernel
def portable_keys(query: Array, gallery: Array, scaling: Scaling, out: Array) -> None:
    sums = np.empty((PORTABLE_BLOCK[0], PORTABLE_BLOCK[1] * PANEL), np.int32)
    for first in range(0, out.shape[1], COLUMN_MULTIPLE):
        for row in range(0, len(out), len(sums)):
            for column in range(first, min(first + COLUMN_MULTIPLE, out.shape[1]), sums.shape[1]):
                _portable_block(query, row, gallery, column // PANEL, sums)
                _write_keys(sums, row, column, scaling, out)


def _gives_right_sums(multiply: Multiply) -> bool:
    """The bound rests on exact sums, so the instruction is tried once on each machine that uses it."""
    rng = np.random.default_rng(0)
    query = rng.integers(-(2**31), 2**31, (ROW_MULTIPLE, 33, 1), np.int32)
    gallery = rng.integers(-(2**31), 2**31, (COLUMN_MULTIPLE // PANEL, 33, PANEL), np.int32)
    signed = query.view(np.int8).reshape(ROW_MULTIPLE, -1)
    unsigned = gallery.transpose(0, 2, 1).copy().view(np.uint8).reshape(COLUMN_MULTIPLE, -1)
    rows, columns = np.ones(ROW_MULTIPLE, np.float32), np.ones(COLUMN_MULTIPLE, np.float32)
    found = np.empty((ROW_MULTIPLE, COLUMN_MULTIPLE), np.float32)
    multiply(query, gallery, (rows, 0 * rows, np.zeros(ROW_MULTIPLE, np.int32), columns, 0 * columns), found)
    return np.array_equal(found, signed.astype(int) @ unsigned.T)


@cache
def fast_kernel() -> Multiply | None:
    """The kernel that beats float32 on the CPU that kernels are compiled for, if there is one."""
    if "+avx512vnni" not in cpu_target.target_context.codegen().magic_tuple()[2].split(","):
        return None
    return native_keys if _gives_right_sums(native_keys) else None
