"""Exact pair scores: sums in float64, in one order on every CPU and device.

Term k goes to lane k mod 16. The lanes are folded in halves, and the last few terms are added one by one.
The order is spelt out, because a compiler left to itself would choose it by the CPU's vector width.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rankgauge.arrays import Array
from rankgauge.runtime.compiled import int64, kernel

LANES = 16
_VALUES_PER_RUN = 1 << 16
_AS_GIVEN = np.zeros(0, np.uint32)


def _lane_sum(differences: bool, widened: bool = False) -> Any:
    """Code that sums the whole groups of 16 terms of `left[i]` and `right[j]`.

    `widened` says that `left` holds float32 values, though its type is float64.
    """

    def typed(typing_context: Any, left: Any, i: Any, right: Any, j: Any) -> Any:
        # A product of two float32 values is exact in float64, so fusing it with its addition changes nothing.
        fusable = not differences and right.dtype == types.float32 and (widened or left.dtype == right.dtype)
        flags = ["contract"] if fusable else []

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            doubles, index = ir.VectorType(ir.DoubleType(), LANES), ir.IntType(64)
            rows = []
            for kind, value, row in ((left, args[0], args[1]), (right, args[2], args[3])):
                array = context.make_array(kind)(context, builder, value)
                first = cgutils.get_item_pointer(context, builder, kind, array, [row, index(0)])
                lanes = ir.VectorType(context.get_data_type(kind.dtype), LANES)
                rows.append(builder.bitcast(first, lanes.as_pointer()))
            groups = builder.udiv(builder.extract_value(array.shape, 1), index(LANES))
            totals = cgutils.alloca_once_value(builder, doubles(None))
            with cgutils.for_range(builder, groups) as loop:
                loaded = [builder.load(builder.gep(row, [loop.index]), align=4) for row in rows]
                a, b = (each if each.type == doubles else builder.fpext(each, doubles) for each in loaded)
                if differences:
                    a = b = builder.fsub(a, b)
                terms = builder.fmul(a, b, flags=flags)
                builder.store(builder.fadd(builder.load(totals), terms, flags=flags), totals)
            folded = builder.load(totals)
            for half in (8, 4, 2, 1):
                masks = [ir.VectorType(ir.IntType(32), half)([*range(s, s + half)]) for s in (0, half)]
                folded = builder.fadd(*(builder.shuffle_vector(folded, folded, mask) for mask in masks))
            return builder.extract_element(folded, ir.IntType(32)(0))

        return types.float64(left, types.int64, right, types.int64), generate

    return intrinsic(typed)


lane_products, _lane_differences = _lane_sum(differences=False), _lane_sum(differences=True)
_widened_products = _lane_sum(differences=False, widened=True)


@kernel
def _by_run(columns: Array, bits: int, runs: int) -> Array:
    """A counting sort of the pairs by run of 2^bits gallery rows."""
    cursors, order = np.zeros(runs + 1, np.uint32), np.empty(len(columns), np.uint32)
    for pair in range(len(columns)):
        cursors[np.uint32(columns[pair] >> bits) + 1] += 1
    for run in range(runs):
        cursors[run + 1] += cursors[run]
    for pair in range(len(columns)):
        order[cursors[np.uint32(columns[pair] >> bits)]] = pair
        cursors[np.uint32(columns[pair] >> bits)] += 1
    return order


@kernel
def _sums(
    query: Array,
    gallery: Array,
    rows: Array,
    columns: Array,
    differences: bool,
    order: Array,
    bits: int,
    widened: Array | None,
    out: Array,
) -> float:
    """Visits the pairs in `order`, if there is one. What is returned only keeps a read alive.

    `widened` is room for one query in float64, unless the queries are that already.
    """
    width, by_run = query.shape[1], len(order) > 0
    run, touched, widened_row = -1, 0.0, -1
    for turn in range(len(rows)):
        pair = np.uint32(order[turn] if by_run else turn)
        i, j = int64(rows[pair]), int64(columns[pair])
        if by_run and j >> bits != run:
            # Reading the run in order fetches it far faster than the pairs' scattered reads would.
            run = j >> bits
            for item in range(run << bits, min((run + 1) << bits, len(gallery))):
                for k in range(0, width, 16):
                    touched += gallery[item, k]
        if widened is not None and (
            i == widened_row or (turn + 1 < len(rows) and rows[order[turn + 1] if by_run else turn + 1] == i)
        ):
            if i != widened_row:
                widened_row = i  # Converting a query once saves half the work for each further pair of it.
                for k in range(width):
                    widened[0, k] = query[i, k]
            total = (
                _lane_differences(widened, 0, gallery, j)
                if differences
                else _widened_products(widened, 0, gallery, j)
            )
        else:
            total = (
                _lane_differences(query, i, gallery, j)
                if differences
                else lane_products(query, i, gallery, j)
            )
        for k in range(width - width % LANES, width):
            a, b = np.float64(query[i, k]), np.float64(gallery[j, k])
            total += (a - b) * (a - b) if differences else a * b
        out[pair] = total
    return touched


def pair_sums(
    query: Array, gallery: Array, rows: Array, columns: Array, differences: bool, out: Array
) -> None:
    """Each pair's sum of products, or of squared differences."""
    bits, order = max(0, int(math.log2(_VALUES_PER_RUN / query.shape[1]))), _AS_GIVEN
    # Many pairs are visited by run of the gallery, so that the queries share each run in the cache.
    if len(rows) > 2 << bits and 1 << bits < np.ptp(columns) + 1 < len(rows) / 2:
        order = _by_run(columns, bits, (len(gallery) >> bits) + 1)
    widened = None if query.dtype == np.float64 else np.empty((1, query.shape[1]))
    _sums(query, gallery, rows, columns, differences, order, bits, widened, out)


def tensor_sums(terms: Any) -> Array:
    """The row sums of a float64 tensor, in the same order."""
    whole = terms.shape[1] - terms.shape[1] % LANES
    lanes = terms.new_zeros((len(terms), LANES))
    for start in range(0, whole, LANES):
        lanes += terms[:, start : start + LANES]
    for half in (8, 4, 2, 1):
        lanes = lanes[:, :half] + lanes[:, half:]
    totals = lanes[:, 0]
    for k in range(whole, terms.shape[1]):
        totals += terms[:, k]
    return np.asarray(totals.cpu().numpy())
