"""Kernels that count a tile's keys against cuts.

`compare` and `look_up` count the items that are clear of every cut. They list the others in `near`, each
as (row, column, the first cut that it may not be behind), and return how many those are.
"""

from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import Ragged, offsets
from rankgauge.runtime.compiled import int64, kernel, kernel_part
from rankgauge.runtime.intrinsics import first_from, lowest_bit, mask_below, mask_up_to, popcount

_RUN, _STEPS_PER_CUT, _SIFTED_SHARE = 4096, 4, 3
_ONE, _UNSURE_BIT = np.uint64(1), np.uint64(31)


@kernel
def hide(
    tile: Array, first_column: int, begin: Array, end: Array, items: Array, saved: Array, undo: bool
) -> None:
    """Write NaN over each row's items. Their keys go to `saved` if it has room, and come back on `undo`."""
    place = 0
    for q in range(len(tile)):
        entry = first_from(items, begin[q], end[q], first_column)
        while entry < end[q] and items[entry] - first_column < tile.shape[1]:
            column = items[entry] - first_column
            if len(saved) and not undo:
                saved[place] = tile[q, column]
            tile[q, column] = saved[place] if undo else np.nan
            entry, place = entry + 1, place + 1


@kernel
def take_columns(tile: Array, columns: Array, out: Array) -> None:
    """Several times as fast as NumPy's `take`."""
    for q in range(len(tile)):
        for j in range(len(columns)):
            out[q, j] = tile[q, np.uint64(columns[j])]


@kernel
def within(tile: Array, limits: Array) -> tuple[Array, Array, Array]:
    """The rows, columns and values of the keys that are at most their row's limit."""
    whole, count = tile.shape[1] // 64, 0
    masks = np.zeros((len(tile), whole + 1), np.uint64)
    for q in range(len(tile)):
        for group in range(whole):
            masks[q, group] = mask_up_to(tile[q], 64 * group, limits[q])
        for j in range(64 * whole, tile.shape[1]):
            masks[q, whole] |= np.uint64(tile[q, j] <= limits[q]) << np.uint64(j % 64)
        for inside in masks[q]:
            count += int64(popcount(inside))
    rows, columns, keys = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count, tile.dtype)
    found = np.uint64(0)
    for q in range(len(tile)):
        for group in range(whole + 1):
            inside = masks[q, group]
            while inside:
                column = np.uint64(64 * group) + lowest_bit(inside)
                rows[found], columns[found], keys[found] = q, column, tile[q, column]
                found, inside = found + _ONE, inside & (inside - _ONE)
    return rows, columns, keys


@kernel_part
def _sift(run: Array, limit: float, masks: Array, keys: Array, columns: Array) -> int:
    """Gather the keys up to `limit`, with their places. Returns their number, or -1 if too many to pay."""
    groups, survivors = len(run) // 64, 0
    for group in range(groups):
        masks[group] = mask_up_to(run, 64 * group, limit)
        survivors += int64(popcount(masks[group]))
    if _SIFTED_SHARE * survivors > len(run):
        return -1
    kept = np.uint64(0)
    for group in range(groups):
        inside, first = masks[group], np.uint64(64 * group)
        at, kept = kept, kept + popcount(inside)
        while True:  # Four at a time, wanted or not, make the loop's length predictable.
            for step in range(4):
                columns[at + np.uint64(step)] = first + lowest_bit(inside)
                inside &= inside - _ONE
            at += np.uint64(4)
            if not inside:
                break
    for j in range(64 * groups, len(run)):
        columns[kept] = j
        kept += np.uint64(run[j] <= limit)
    for i in range(kept):
        keys[i] = run[columns[i]]
    return int64(kept)


def _room_to_compare(dtype: Any) -> tuple[Array, Array, Array]:
    """Each kind of array that a kernel makes for itself lengthens its compilation."""
    return np.empty(_RUN, dtype), np.empty(_RUN // 64, np.uint64), np.empty(_RUN + 4, np.uint32)


def compare(
    tile: Array, bound: Array, starts: Array, keys: Array, base: Array, counts: Array, near: Array
) -> int:
    """For few cuts. Under a good model nearly all items lie behind the last one, and are sifted out first."""
    return _compare(tile, bound, starts, keys, base, counts, near, *_room_to_compare(tile.dtype))


@kernel
def _compare(
    tile: Array,
    bound: Array,
    starts: Array,
    keys: Array,
    base: Array,
    counts: Array,
    near: Array,
    scratch: Array,
    masks: Array,
    columns: Array,
) -> int:
    found, width = 0, tile.shape[1]
    for q in range(len(tile)):
        for start in range(0, width, _RUN):
            run, counted, sifted = tile[q, start : start + _RUN], 0, False
            if starts[q + 1] - starts[q] > 2:
                survivors = _sift(
                    run, tile.dtype.type(keys[starts[q + 1] - 1] + bound[q]), masks, scratch, columns
                )
                if survivors == 0:
                    continue
                if survivors > 0:
                    # Whole vectors need no scalar loop for their ends.
                    padded = min(survivors + -survivors % 32, _RUN)
                    for j in range(survivors, padded):
                        scratch[j] = np.nan
                    run, sifted = scratch[:padded], True
            copied = sifted
            for cut in range(starts[q], starts[q + 1]):
                low, high = tile.dtype.type(keys[cut] - bound[q]), tile.dtype.type(keys[cut] + bound[q])
                before, through = np.int32(0), np.int32(0)
                for j in range(len(run)):
                    before = np.int32(before + (run[j] < low))
                    through = np.int32(through + (run[j] <= high))
                counts[base[cut] + q, 0] += before - counted
                counted, left, at = int(before), through - before, 0
                if left > 0 and not copied:  # Items that are set aside get struck out, but not in the tile.
                    for j in range(len(run)):
                        scratch[j] = run[j]
                    run, copied = scratch[: len(run)], True
                while left > 0:
                    inside = mask_up_to(scratch, at, high) & ~mask_below(scratch, at, low)
                    while inside and left > 0:
                        j = at + int64(lowest_bit(inside))
                        near[found, 0], near[found, 2] = q, cut
                        near[found, 1] = start + (columns[j] if sifted else j)
                        scratch[j], inside = np.nan, inside & (inside - _ONE)
                        found, left = found + 1, left - 1
                    at += 64
    return found


@kernel_part
def _steps_of(values: Array, origin: float, scale: float, top: float, out: Array) -> None:
    """Cuts and items go through this very arithmetic, so their steps are in the order of their keys."""
    zero = values.dtype.type(0)
    for j in range(len(values)):
        step = (values[j] - origin) * scale
        step = step if step < top else top
        out[j] = np.int32(step if step > zero else zero)


@kernel
def look_up(
    tile: Array,
    bound: Array,
    starts: Array,
    keys: Array,
    base: Array,
    counts: Array,
    near: Array,
    identities: Array,
) -> int:
    """For many cuts, or counts by identity. A table over equal steps of the key starts each search."""
    found, width, most = 0, tile.shape[1], 0
    for q in range(len(tile)):
        most = max(most, starts[q + 1] - starts[q])
    lows, highs = np.empty(most + 1, tile.dtype), np.empty(most + 2, tile.dtype)
    table, tally = np.empty(_STEPS_PER_CUT * most + 2, np.uint32), np.empty(most + 2, np.int32)
    places, set_aside = np.empty(max(_RUN, most), np.uint32), np.empty(_RUN, np.uint32)
    bins = np.empty(_RUN, np.uint32)
    for q in range(len(tile)):
        opening, n = starts[q], starts[q + 1] - starts[q]
        spare = np.uint32(n + 1)  # the bin of items that are hidden or set aside
        cuts, margin, steps = keys[opening : opening + n], bound[q], _STEPS_PER_CUT * n
        for c in range(n):
            lows[c], highs[c] = cuts[c] - margin, cuts[c] + margin
        lows[n], highs[n], highs[n + 1] = np.nan, np.inf, np.inf
        first, last = 0, max(n - 1, 0)
        while first < last and not np.isfinite(highs[first]):
            first += 1
        while first < last and not np.isfinite(highs[last]):
            last -= 1
        least, greatest = np.float64(highs[first]), np.float64(highs[last])
        origin, top = tile.dtype.type(least if greatest > least else 0), tile.dtype.type(steps)
        scale = tile.dtype.type(min(max(steps / (greatest - least), 1e-30), 1e30) if greatest > least else 1)
        _steps_of(highs[:n], origin, scale, top, places)
        for step in range(steps + 2):
            table[step] = 0
        for c in range(n):
            table[places[c] + _ONE] += 1
        passed = np.uint32(0)
        for step in range(steps + 2):
            passed = np.uint32(passed + table[step])
            table[step] = passed
        for c in range(n + 2):
            tally[c] = 0
        for start in range(0, width, _RUN):
            run = tile[q, start : start + _RUN]
            _steps_of(run, origin, scale, top, places)
            # Each stage has its own loop, so that no item waits for the memory reads of the one before.
            for j in range(len(run)):
                bins[j] = table[places[j]]
            for j in range(len(run)):
                key, place = run[j], np.uint64(bins[j])
                place += np.uint64(highs[place] < key) + np.uint64(highs[place + _ONE] < key)
                if highs[place] < key:
                    place = np.uint64(first_from(highs, int64(place), int64(table[places[j] + 1]), key))
                places[j] = place + (np.uint64(key >= lows[place]) << _UNSURE_BIT)
            for j in range(len(run)):
                bins[j] = min(places[j], spare) if run[j] == run[j] else spare
            unsure = np.uint64(0)
            for j in range(len(run)):
                tally[bins[j]] += 1
                set_aside[unsure] = j
                unsure += np.uint64(places[j]) >> _UNSURE_BIT
            for i in range(unsure):
                near[found, 0], near[found, 1] = q, start + set_aside[i]
                near[found, 2] = opening + int64(places[set_aside[i]] - (_ONE << _UNSURE_BIT))
                found += 1
            if len(identities):
                for j in range(len(run)):
                    if bins[j] != spare:
                        counts[base[opening + bins[j]] + q, identities[start + j]] += 1
        if not len(identities):
            for c in range(n + 1):
                counts[base[opening + c] + q, 0] += tally[c]
    return found


@kernel
def settle(
    near: Array,
    first_column: int,
    exact: Array,
    identities: Array,
    starts: Array,
    keys: Array,
    first: Array,
    items: Array,
    base: Array,
    counts: Array,
) -> None:
    """Count the items that were set aside, by their exact keys."""
    for pair in range(len(near)):
        near[pair, 2] += keys[np.uint32(near[pair, 2])] < exact[pair]
    for pair in range(len(near)):
        q, item, cut, key = near[pair, 0], near[pair, 1] + first_column, int64(near[pair, 2]), exact[pair]
        end = starts[q + 1]
        if cut < end and keys[cut] < key:
            cut = first_from(keys, cut, end, key)
        slot = base[cut] + q
        if cut < end and keys[cut] == key:
            slot += 1
            if len(items):
                slot += first_from(items, first[cut], first[cut + 1], item) - first[cut]
        near[pair, 2] = slot
    for pair in range(len(near)):
        counts[near[pair, 2], identities[near[pair, 1] + first_column] if len(identities) else 0] += 1


def count_matrix(
    matrix: Array, sign: int, columns: slice, hidden: tuple[Ragged, ...], layout: Any, counts: Array
) -> bool:
    """Hide, compare and settle these columns a row at a time, while it is in the cache. False if one is NaN.

    `layout` is that of the cuts, as `settle` takes it.
    """
    width, shifts = columns.stop - columns.start, offsets(np.array([len(each.items) for each in hidden]))
    begins, ends, items = zip(*hidden, strict=True)
    lists = np.array(begins) + shifts[:-1, None], np.array(ends) + shifts[:-1, None], np.concatenate(items)
    row = np.empty((1, width), matrix.dtype)
    room = row, np.zeros(1), np.empty((width, 3), np.int32), np.empty(width), _room_to_compare(row.dtype)
    return _count_rows(matrix, row.dtype.type(sign), columns.start, lists, layout, counts, room)


@kernel
def _count_rows(
    matrix: Array, sign: float, first_column: int, hidden: Any, layout: Any, counts: Array, room: Any
) -> bool:
    (begins, ends, hidden_items), (starts, keys, first, items, base) = hidden, layout
    row, no_bound, near, exact, (scratch, masks, columns) = room
    for q in range(len(matrix)):
        values, nans = matrix[q, first_column : first_column + row.shape[1]], 0
        for j in range(len(values)):
            row[0, j] = values[j] * sign
            nans |= values[j] != values[j]
        if nans:
            return False
        for each in range(len(begins)):
            hide(row, first_column, begins[each][q:], ends[each][q:], hidden_items, scratch[:0], False)
        tied = _compare(row, no_bound, starts[q:], keys, base, counts[q:], near, scratch, masks, columns)
        for pair in range(tied):
            exact[pair] = row[0, near[pair, 1]]
        settle(near[:tied], first_column, exact, items[:0], starts[q:], keys, first, items, base, counts[q:])
    return True
