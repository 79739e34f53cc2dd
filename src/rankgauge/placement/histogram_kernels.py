"""Kernels that count hash codes against labels. An item's small key is `distance << shift | grade`."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from rankgauge.arrays import Array
from rankgauge.compiled import kernel

NO_KEY = 0xFFFF
_RUN = 4096
_PLANES_PER_BYTE = 30  # so that a sum of their popcounts cannot overflow a byte


def _popcount_ir(typing_context: Any, value: Any) -> Any:
    return value(value), lambda context, builder, signature, args: builder.ctpop(args[0])


def _lowest_bit_ir(typing_context: Any, value: Any) -> Any:
    defined_for_zero = ir.Constant(ir.IntType(1), 0)
    return value(value), lambda context, builder, signature, args: builder.cttz(args[0], defined_for_zero)


def _below_mask_ir(typing_context: Any, keys: Any, start: Any, limit: Any) -> Any:
    """A bit for each of the 64 keys from `start`, set where the key is less than `limit`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, indices = ir.VectorType(ir.IntType(16), 64), ir.VectorType(ir.IntType(32), 64)
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        loaded = builder.load(builder.bitcast(builder.gep(data, [args[1]]), lanes.as_pointer()), align=2)
        one = builder.insert_element(ir.Constant(lanes, None), args[2], ir.Constant(ir.IntType(32), 0))
        limits = builder.shuffle_vector(one, one, ir.Constant(indices, None))
        return builder.bitcast(builder.icmp_unsigned("<", loaded, limits), ir.IntType(64))

    return types.uint64(keys, types.int64, types.uint16), generate


_popcount, _lowest_bit, _below_mask = map(intrinsic, (_popcount_ir, _lowest_bit_ir, _below_mask_ir))


@kernel
def _fill_keys(query: Any, gallery: Any, q: int, start: int, shift: int, sums: Array, keys: Array) -> None:
    """The keys of query q against `len(keys)` items from `start`. Every loop runs in vector registers.

    Each side is (code planes, label planes, class codes), where one of the last two is empty.
    """
    (own_code, own_labels, own_class), (codes, labels, classes) = query, gallery
    n = len(keys)
    for j in range(n):
        sums[j] = 0
    if len(classes):
        theirs, wanted = classes[start : start + n], own_class[q]
        for j in range(n):
            sums[j] = theirs[j] == wanted
    for plane in range(len(labels)):
        theirs, wanted = labels[plane, start : start + n], own_labels[plane, q]
        for j in range(n if wanted else 0):
            shared = np.uint8(theirs[j] & wanted)
            sums[j] = np.uint8(sums[j] + _popcount(shared)) if shift > 1 else sums[j] | (shared != 0)
    for j in range(n):
        keys[j], sums[j] = sums[j], 0
    step = np.uint16(1 << shift)
    for plane in range(0, len(codes), 2):
        left, right = codes[plane, start : start + n], codes[plane + 1, start : start + n]
        a, b = own_code[plane, q], own_code[plane + 1, q]
        for j in range(n):
            sums[j] = np.uint8(sums[j] + _popcount(np.uint8(left[j] ^ a)) + _popcount(np.uint8(right[j] ^ b)))
        if plane + 2 == len(codes) or (plane + 2) % _PLANES_PER_BYTE == 0:
            for j in range(n):
                keys[j], sums[j] = np.uint16(keys[j] + sums[j] * step), 0


@kernel
def count_keys(query: Any, gallery: Any, copies: Array, shift: int, histograms: Array) -> None:
    """Four histograms for each query, so that equal keys in a row need not wait for one another."""
    sums, buffer, size = np.empty(_RUN, np.uint8), np.empty(_RUN, np.uint16), gallery[0].shape[1]
    for start in range(0, size, _RUN):
        keys = buffer[: min(_RUN, size - start)]
        for q in range(len(histograms)):
            _fill_keys(query, gallery, q, start, shift, sums, keys)
            a, b, c, d = histograms[q, 0], histograms[q, 1], histograms[q, 2], histograms[q, 3]
            if len(copies):
                weights = copies[start : start + len(keys)]
                for j in range(len(keys)):
                    a[keys[j]] += weights[j]
                continue
            for j in range(len(keys) // 4):
                a[keys[4 * j]] += 1
                b[keys[4 * j + 1]] += 1
                c[keys[4 * j + 2]] += 1
                d[keys[4 * j + 3]] += 1
            for j in range(len(keys) // 4 * 4, len(keys)):
                a[keys[j]] += 1


@kernel
def rank_relevant(
    query: Any,
    gallery: Any,
    own: Array,
    shift: int,
    radius: Array,
    next_rank: Array,
    next_entry: Array,
    starts: Array,
    ahead: Array,
    grades: Array,
) -> None:
    """A counting sort of the items within each query's `radius` that keeps only the relevant ones' ranks.

    Whatever is not kept is written to the spare last entry, which saves an unpredictable branch.
    """
    sums, buffer, size = np.empty(_RUN, np.uint8), np.empty(_RUN + 64, np.uint16), gallery[0].shape[1]
    spare, one = np.uint64(len(ahead) - 1), np.uint64(1)
    by, grade_mask = np.uint64(shift), np.uint64((1 << shift) - 1)
    for start in range(0, size, _RUN):
        n = min(_RUN, size - start)
        for q in range(len(radius)):
            _fill_keys(query, gallery, q, start, shift, sums, buffer[:n])
            for j in range(n, n + 64):
                buffer[j] = NO_KEY
            if start <= own[q] < start + n:
                buffer[own[q] - start] = NO_KEY
            ranks, entries, stop = next_rank[q], next_entry[q], np.uint64(starts[q + 1])
            limit = np.uint16((radius[q] + 1) << shift)
            for offset in range(0, n, 64):
                inside = _below_mask(buffer, offset, limit)
                while inside:
                    key = np.uint64(buffer[np.uint64(offset) + _lowest_bit(inside)])
                    inside &= inside - one
                    distance, grade = key >> by, key & grade_mask
                    rank, entry = ranks[distance], np.uint64(entries[distance])
                    kept = (grade != 0) & (entry < stop)
                    ranks[distance], entries[distance] = rank + 1, entry + np.uint64(kept)
                    place = entry if kept else spare
                    ahead[place] = rank
                    if len(grades):
                        grades[place] = grade
