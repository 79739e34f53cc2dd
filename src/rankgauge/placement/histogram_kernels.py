"""Kernels that count hash codes against labels. An item's small key is `distance << shift | grade`."""

from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import Ragged
from rankgauge.runtime.compiled import int64, kernel, kernel_part
from rankgauge.runtime.intrinsics import first_from, lowest_bit, mask_below, popcount

_RUN, _PAIRED_SPAN = 8192, 1 << 18
_PLANES_PER_BYTE = 30  # so that a sum of their popcounts cannot overflow a byte
MOST_OVERLAYS = 4


class Overlay(NamedTuple):
    """Each query's sorted items whose grade is given, rather than found from labels."""

    begin: Array
    end: Array
    items: Array
    grades: Array  # for each item; empty if they are ignored

    @classmethod
    def ignoring(cls, lists: Ragged) -> "Overlay":
        return cls(*lists, np.zeros(0, np.uint8))


def key_buffer(levels: int) -> Array:
    """Room for a run of keys. Those of 16 bits are twice as fast, where they can hold every level."""
    return np.empty(_RUN + 64, np.uint16 if levels < 0xFFFF else np.uint32)


@kernel_part
def _fill_keys(query: Any, gallery: Any, q: int, start: int, shift: int, scratch: Array, keys: Array) -> None:
    """The keys of query q against `len(keys)` items from `start`. Every loop runs in vector registers.

    Each side is (code planes, label planes, class codes), where one of the last two is empty.
    """
    (query_code, query_labels, query_class), (codes, labels, classes) = query, gallery
    n, as_key = len(keys), keys.dtype.type
    by = as_key(shift & 15)
    grades, sums = scratch[0, :n], scratch[1, :n]
    for j in range(n):
        grades[j] = 0
    for j in range(n):
        sums[j] = 0
    theirs, wanted = classes[start : start + n], query_class[q] if len(classes) else np.int32(0)
    for j in range(len(theirs)):
        grades[j] = theirs[j] == wanted
    for plane in range(len(labels)):
        held, query_byte = labels[plane, start : start + n], query_labels[plane, q]
        if query_byte and shift == 1:
            for j in range(n):
                grades[j] |= (held[j] & query_byte) != 0
        elif query_byte:
            for j in range(n):
                grades[j] = np.uint8(grades[j] + popcount(np.uint8(held[j] & query_byte)))
    for plane in range(0, len(codes), 2):
        left, right = codes[plane, start : start + n], codes[plane + 1, start : start + n]
        a, b = query_code[plane, q], query_code[plane + 1, q]
        for j in range(n):
            sums[j] = np.uint8(sums[j] + popcount(np.uint8(left[j] ^ a)) + popcount(np.uint8(right[j] ^ b)))
        if plane + 2 < len(codes) and (plane + 2) % _PLANES_PER_BYTE:
            continue
        if plane < _PLANES_PER_BYTE:
            for j in range(n):
                keys[j] = as_key(as_key(sums[j]) << by) | grades[j]
        else:
            for j in range(n):
                keys[j] = as_key(keys[j] + as_key(as_key(sums[j]) << by))
        if plane + 2 < len(codes):
            for j in range(n):
                sums[j] = 0


@kernel
def count_keys(
    query: Any, gallery: Any, begin: int, end: int, copies: Array, shift: int, keys: Array, histograms: Array
) -> None:
    """Add the items from `begin` up to `end` to each query's histogram.

    Adding to a count is the slow step. So where keys are few, two items share one addition, in a table of
    key pairs; and where equal items were merged, `copies` weighs each.
    """
    scratch = np.empty((2, _RUN), np.uint8)
    levels = histograms.shape[1]
    paired = levels < 256 and end - begin > levels * levels and not len(copies)
    pairs, joint = np.empty(_RUN // 2, np.uint16), np.zeros(levels * levels if paired else 0, np.int32)
    span = _PAIRED_SPAN if paired else _RUN
    for first in range(begin, end, span):
        for q in range(len(histograms)):
            counts = histograms[q]
            for start in range(first, min(first + span, end), _RUN):
                n = min(_RUN, end - start)
                _fill_keys(query, gallery, q, start, shift, scratch, keys[:n])
                half = n // 8 * 4 if paired else 0
                later, rest, weights = keys[half:n], keys[2 * half : n], copies[start : start + n]
                for j in range(half):
                    pairs[j] = np.uint16(keys[j] * levels + later[j])
                for j in range(half // 4):
                    a, b, c, d = pairs[4 * j], pairs[4 * j + 1], pairs[4 * j + 2], pairs[4 * j + 3]
                    joint[a] += 1
                    joint[b] += 1
                    joint[c] += 1
                    joint[d] += 1
                for j in range(len(rest)):
                    counts[rest[j]] += weights[j] if len(weights) else 1
            if not paired:
                continue
            for key in range(levels):
                row, total = joint[key * levels : (key + 1) * levels], 0
                for other in range(levels):
                    total += row[other]
                if total:
                    for other in range(levels):
                        counts[other] += row[other]
                        row[other] = 0
                counts[key] += total


@kernel
def rank_relevant(
    query: Any,
    gallery: Any,
    overlays: tuple[Overlay, ...],
    shift: int,
    keys: Array,
    radius: Array,
    cursors: Array,
    starts: Array,
    ahead: Array,
    grades: Array,
) -> None:
    """A counting sort of the items within each query's `radius`, which keeps only the relevant ones' ranks.

    `cursors` holds each query's next rank, and its next entry, at each distance.
    """
    scratch, size, as_key = np.empty((2, _RUN), np.uint8), gallery[0].shape[1], keys.dtype.type
    marks, distances = np.empty_like(keys), np.empty(_RUN, np.uint16)
    ranks, one = np.empty(_RUN, np.uint32), np.uint64(1)
    by, grade_mask = as_key(shift & 15), as_key((1 << shift) - 1)
    spare = as_key((cursors.shape[2] - 1) << shift)  # the key of a cursor that nothing reads
    for start in range(0, size, _RUN):
        for q in range(len(radius)):
            n = min(_RUN, size - start)
            _fill_keys(query, gallery, q, start, shift, scratch, keys[:n])
            for begin, end, items, given in overlays:
                first = first_from(items, begin[q], end[q], start)
                for entry in range(first, first_from(items, first, end[q], start + n)):
                    at = np.uint64(items[np.uint64(entry)] - start)
                    keys[at] = keys[at] | given[entry] if len(given) else spare
            if radius[q] < cursors.shape[2] - 2:
                for j in range(n, n + 64):
                    keys[j] = spare
                limit, kept = as_key((radius[q] + 1) << shift), np.uint64(0)
                for offset in range(0, n, 64):
                    inside = mask_below(keys, offset, limit)
                    at, kept = kept, kept + popcount(inside)
                    while True:  # Six at a time, wanted or not, make the loop's length predictable.
                        for step in range(6):
                            marks[at + np.uint64(step)] = keys[np.uint64(offset) + lowest_bit(inside)]
                            inside &= inside - one
                        at += np.uint64(6)
                        if not inside:
                            break
                n = int64(kept)
                for j in range(n):
                    keys[j] = marks[j]
            next_rank, next_entry, stop = cursors[q, 0], cursors[q, 1], starts[q + 1]
            for j in range(n):
                marks[j] = (keys[j] & grade_mask) == 0
                distances[j] = keys[j] >> by
            for j in range(n):
                distance = distances[j]
                rank = next_rank[distance]
                ranks[j], next_rank[distance] = rank, rank + 1
            for j in range(n, n + 64):
                marks[j] = 1
            for offset in range(0, n, 64):
                relevant = mask_below(marks, offset, as_key(1))
                while relevant:
                    item = np.uint64(offset) + lowest_bit(relevant)
                    entry, relevant = next_entry[distances[item]], relevant & (relevant - one)
                    next_entry[distances[item]] = entry + 1
                    if entry < stop:
                        ahead[entry] = ranks[item]
                        if len(grades):
                            grades[entry] = keys[item] & grade_mask
