"""The CPU's counter for any scores.

An item whose approximate key is clear of every cut is counted at once. The few within the tile's slack of
a cut are set aside, and settled by their exact keys.
"""

import numpy as np

from rankgauge.arrays import Array
from rankgauge.placement import tile_kernels
from rankgauge.placement.cuts import Request
from rankgauge.placement.transposing import transposed
from rankgauge.ragged import Ragged
from rankgauge.scores.base import Scores, Tile
from rankgauge.threads import Tick

# Up to here, comparing every item with every cut in vector registers beats looking each item up.
FEW_CUTS = 64
# Values in a tile: enough to keep a product efficient, or else few enough to stay in the cache.
PRODUCT_TILE, CACHED_TILE, LARGEST_TILE = 1 << 21, 1 << 19, 1 << 23


def hide(tile: Tile, first_column: int, hidden: tuple[Ragged, ...]) -> None:
    """Write NaN over these items, which makes every comparison with them false."""
    for lists in hidden:
        if len(lists.items):
            tile_kernels.hide(tile.keys, first_column, *lists)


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
        self.mean_cuts = len(request.cuts.keys) // (len(request.cuts.starts) - 1)
        self._kinds = np.zeros(0, np.int32) if request.identities is None else request.identities
        self._near = np.empty((0, 3), np.int32)

    def add(self, tile: Tile, first_row: int, first_column: int, scores: Scores, scored_from: int = 0) -> int:
        """Count a tile. Column c of the request is column `c - scored_from` of `scores`."""
        cuts, (height, width) = self.request.cuts, tile.keys.shape
        own = slice(first_row, first_row + height)
        hide(tile, first_column, tuple(lists.take(own) for lists in self.request.hidden))
        if len(self._near) < tile.keys.size:
            self._near = np.empty((tile.keys.size, 3), np.int32)
        # A slot's number holds its query's, so counts seen from the tile's first row need no renumbering.
        starts, counts = cuts.starts[first_row : own.stop + 1], self.counts[first_row:]
        shared = (tile.keys, tile.row_bound, starts, cuts.keys, cuts.base, counts, self._near)
        if self.mean_cuts <= FEW_CUTS and not len(self._kinds):
            found = tile_kernels.compare(*shared)
        else:
            found = tile_kernels.look_up(*shared, self._kinds[first_column : first_column + width])
        if found:
            rows, columns = self._near[:found, 0], self._near[:found, 1]
            exact = scores.keys(rows + first_row, columns + (first_column - scored_from))
            layout = starts, cuts.keys, cuts.first, cuts.items, cuts.base
            tile_kernels.settle(self._near[:found], first_column, exact, self._kinds, *layout, counts)
        return found


class CpuCounter:
    def keys(self, scores: Scores, rows: Array, columns: Array) -> Array:
        return scores.keys(rows, columns)

    def count(self, scores: Scores, request: Request, tick: Tick, first_column: int = 0) -> Array:
        """`first_column` is where these scores begin in the gallery, if they are one shard of it."""
        tally = Tally(request)
        precision, *finer = scores.precisions()
        for columns in scores.runs(tile_width(scores, tally.mean_cuts)):
            tile = scores.tile(columns, precision)
            unsettled = tally.add(tile, 0, first_column + columns.start, scores, first_column)
            if unsettled > precision.patience * tile.keys.size:
                precision, *finer = finer
            tick(tile.keys.size)
        return tally.counts


class MirroringCounter(CpuCounter):
    """Counts each tile a second time, transposed, so that one product serves both directions."""

    def __init__(self, mirror: Request, first_row: int) -> None:
        self.mirror, self._first_row = Tally(mirror), first_row

    def count(self, scores: Scores, request: Request, tick: Tick, first_column: int = 0) -> Array:
        tally, turned = Tally(request), scores.transposed()
        precision, *finer = scores.precisions()
        for columns in scores.runs(tile_width(scores) // 2 + 1):
            tile = scores.tile(columns, precision)
            mirrored = Tile(transposed(tile.keys), tile.column_bound, tile.row_bound)
            unsettled = self.mirror.add(mirrored, columns.start, self._first_row, turned, self._first_row)
            unsettled += tally.add(tile, 0, columns.start, scores)
            if unsettled > precision.patience * tile.keys.size:
                precision, *finer = finer
            tick(2 * tile.keys.size)
        return tally.counts
