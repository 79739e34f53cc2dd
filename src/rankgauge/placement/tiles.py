"""The CPU's counter for any scores.

An item whose approximate key is clear of every cut is counted at once. The few within the tile's slack of
a cut are set aside, and settled by their exact keys.
"""

import numpy as np

from rankgauge.arrays import Array
from rankgauge.compiled import kernel
from rankgauge.placement.cuts import Request
from rankgauge.ragged import Ragged
from rankgauge.scores.base import Scores, Tile
from rankgauge.threads import Tick

# Up to here, comparing every item with every cut in vector registers beats looking each item up.
FEW_CUTS = 40
# Values in a tile: enough to keep a product efficient, or else few enough to stay in the cache.
PRODUCT_TILE, CACHED_TILE, LARGEST_TILE = 1 << 21, 1 << 18, 1 << 23
_RUN = 2048


@kernel
def _hide(tile: Array, first_column: int, begin: Array, end: Array, items: Array) -> None:
    for q in range(len(tile)):
        low, high = begin[q], end[q]
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if items[middle] < first_column else (low, middle)
        while low < end[q] and items[low] - first_column < tile.shape[1]:
            tile[q, items[low] - first_column] = np.nan
            low += 1


@kernel
def _compare(
    tile: Array, slack: Array, starts: Array, keys: Array, base: Array, counts: Array, near: Array
) -> int:
    """For few cuts. Returns how many flat positions it wrote to `near`."""
    found, width = 0, tile.shape[1]
    for q in range(len(tile)):
        for start in range(0, width, _RUN):
            run = tile[q, start : start + _RUN]
            counted = 0
            for cut in range(starts[q], starts[q + 1]):
                low, high = tile.dtype.type(keys[cut] - slack[q]), tile.dtype.type(keys[cut] + slack[q])
                before, through = np.int32(0), np.int32(0)
                for j in range(len(run)):
                    before = np.int32(before + (run[j] < low))
                    through = np.int32(through + (run[j] <= high))
                counts[base[cut] + q, 0] += before - counted
                counted = int(before)
                left, at = through - before, 0
                while left > 0:
                    piece = run[at : at + 64]
                    inside = np.int32(0)
                    for j in range(len(piece)):
                        inside = np.int32(inside + ((piece[j] >= low) & (piece[j] <= high)))
                    for j in range(len(piece) if inside else 0):
                        if (piece[j] >= low) & (piece[j] <= high):
                            near[found], piece[j] = q * width + start + at + j, np.nan
                            found += 1
                    left, at = left - inside, at + 64
    return found


@kernel
def _look_up(
    tile: Array,
    slack: Array,
    starts: Array,
    keys: Array,
    base: Array,
    counts: Array,
    near: Array,
    kinds: Array,
) -> int:
    """For many cuts, or counts by identity. A table over equal steps of the key starts each search."""
    found, width, most = 0, tile.shape[1], 0
    for q in range(len(tile)):
        most = max(most, starts[q + 1] - starts[q])
    lows, highs = np.empty(most + 1, tile.dtype), np.empty(most + 1, tile.dtype)
    table, tally = np.empty(8 * most + 2, np.uint32), np.empty(most + 1, np.int32)
    places = np.empty(max(width, most), np.uint32)
    zero = tile.dtype.type(0)
    for q in range(len(tile)):
        row, opening, n = tile[q], starts[q], starts[q + 1] - starts[q]
        least, greatest = np.inf, -np.inf
        for c in range(n):
            lows[c], highs[c] = keys[opening + c] - slack[q], keys[opening + c] + slack[q]
            if np.isfinite(highs[c]):
                least, greatest = min(least, highs[c]), highs[c]
        lows[n], highs[n] = np.nan, np.inf
        steps = 8 * n
        origin, top = tile.dtype.type(least if greatest > least else 0), tile.dtype.type(steps)
        scale = tile.dtype.type(min(max(steps / (greatest - least), 1e-30), 1e30) if greatest > least else 1)
        for side in range(2):  # The cuts and then the items, by the very same arithmetic.
            values = row if side else highs[:n]
            for j in range(len(values)):
                step = (values[j] - origin) * scale
                step = step if step < top else top
                places[j] = np.int32(step if step > zero else zero)
            if not side:
                for step_index in range(steps + 2):
                    table[step_index] = 0
                for c in range(n):
                    table[places[c] + 1] = c + 1
                passed = table[0]
                for step_index in range(steps + 2):
                    passed = max(passed, table[step_index])
                    table[step_index] = passed
        for c in range(n + 1):
            tally[c] = 0
        for j in range(width):
            key, place = row[j], np.uint64(table[places[j]])
            place += np.uint64(highs[place] < key)
            place += np.uint64(highs[place] < key)
            if highs[place] < key:
                low, high = np.int64(place), np.int64(table[places[j] + 1])
                while low < high:
                    middle = (low + high) >> 1
                    low, high = (middle + 1, high) if highs[middle] < key else (low, middle)
                place = np.uint64(low)
            unsure = key >= lows[place]
            near[np.uint64(found)] = q * width + j
            found += unsure
            sure = (key == key) & (not unsure)
            if len(kinds):
                counts[base[opening + np.int64(place)] + q, kinds[j]] += sure
            else:
                tally[place] += sure
        for c in range(n + 1):
            counts[base[opening + c] + q, 0] += tally[c]
    return found


@kernel
def _settle(
    rows: Array,
    columns: Array,
    exact: Array,
    kinds: Array,
    starts: Array,
    keys: Array,
    first: Array,
    items: Array,
    base: Array,
    counts: Array,
) -> None:
    for pair in range(len(rows)):
        q, key = rows[pair], exact[pair]
        cut, span = starts[q], starts[q + 1] - starts[q]
        while span > 1:
            half = span >> 1
            cut += half * (keys[cut + half - 1] < key)
            span -= half
        cut += keys[cut] < key
        slot = base[cut] + q
        if cut < starts[q + 1] and keys[cut] == key:
            slot += 1
            if len(items):
                low, high = first[cut], first[cut + 1]
                while low < high:
                    middle = (low + high) >> 1
                    low, high = (middle + 1, high) if items[middle] < columns[pair] else (low, middle)
                slot += low - first[cut]
        counts[slot, kinds[columns[pair]] if len(kinds) else 0] += 1


@kernel
def _transposed(tile: Array) -> Array:
    out = np.empty((tile.shape[1], len(tile)), tile.dtype)
    for start in range(0, tile.shape[1], 16):
        for first_row in range(0, len(tile), 16):
            part = tile[first_row : first_row + 16]
            for j in range(start, min(start + 16, tile.shape[1])):
                column = out[j, first_row : first_row + 16]
                for i in range(len(part)):
                    column[i] = part[i, np.uint64(j)]
    return out


def hide(tile: Tile, first_column: int, hidden: tuple[Ragged, ...]) -> None:
    """Write NaN over these items, which makes every comparison with them false."""
    for lists in hidden:
        if len(lists.items):
            _hide(tile.keys, first_column, *lists)


def tile_width(scores: Scores, cuts_per_query: int = 0) -> int:
    rows = scores.shape[0]
    width = min(PRODUCT_TILE // rows, 8192) if scores.multiplies else CACHED_TILE // rows
    # Each tile builds its look-up tables anew, so it must be wide to repay them.
    return max(1, width, min(16 * cuts_per_query, LARGEST_TILE // rows))


class Tally:
    """The counts of one request, growing as tiles arrive."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.counts = request.no_counts()
        self.most_cuts = int(np.diff(request.cuts.starts).max())
        self._kinds = np.zeros(0, np.int32) if request.identities is None else request.identities
        self._near = np.empty(0, np.int32)

    def add(
        self, tile: Tile, first_row: int, first_column: int, scores: Scores, scored_from: int = 0
    ) -> None:
        """Count a tile. Column c of the request is column `c - scored_from` of `scores`."""
        cuts, (height, width) = self.request.cuts, tile.keys.shape
        own = slice(first_row, first_row + height)
        hide(tile, first_column, tuple(lists.take(own) for lists in self.request.hidden))
        if len(self._near) <= tile.keys.size:
            self._near = np.empty(tile.keys.size + 1, np.int32)
        # A slot's number holds its query's, so counts seen from the tile's first row need no renumbering.
        starts, counts = cuts.starts[first_row : own.stop + 1], self.counts[first_row:]
        shared = (tile.keys, tile.slack, starts, cuts.keys, cuts.base, counts, self._near)
        if self.most_cuts <= FEW_CUTS and not len(self._kinds):
            found = _compare(*shared)
        else:
            found = _look_up(*shared, self._kinds[first_column : first_column + width])
        if found:
            rows = self._near[:found] // width
            columns = self._near[:found] - rows * width + first_column
            exact = scores.keys(rows + first_row, columns - scored_from)
            _settle(
                rows,
                columns,
                exact,
                self._kinds,
                starts,
                cuts.keys,
                cuts.first,
                cuts.items,
                cuts.base,
                counts,
            )


class CpuCounter:
    def keys(self, scores: Scores, rows: Array, columns: Array) -> Array:
        return scores.keys(rows, columns)

    def count(self, scores: Scores, request: Request, tick: Tick, first_column: int = 0) -> Array:
        """`first_column` is where these scores begin in the gallery, if they are one shard of it."""
        tally = Tally(request)
        for columns in scores.runs(tile_width(scores, tally.most_cuts)):
            tile = scores.tile(columns)
            tally.add(tile, 0, first_column + columns.start, scores, first_column)
            tick(tile.keys.size)
        return tally.counts


class MirroringCounter(CpuCounter):
    """Counts each tile a second time, transposed, so that one product serves both directions."""

    def __init__(self, mirror: Request, first_row: int) -> None:
        self.mirror, self._first_row = Tally(mirror), first_row

    def count(self, scores: Scores, request: Request, tick: Tick, first_column: int = 0) -> Array:
        tally, turned = Tally(request), scores.transposed()
        for columns in scores.runs(tile_width(scores) // 4 + 1):
            tile = scores.tile(columns)
            mirrored = Tile(_transposed(tile.keys), np.full(tile.keys.shape[1], tile.slack.max()))
            self.mirror.add(mirrored, columns.start, self._first_row, turned, self._first_row)
            tally.add(tile, 0, columns.start, scores)
            tick(2 * tile.keys.size)
        return tally.counts
