"""The reducer that counts each query's gallery against its cuts.

An item whose approximate key is clear of every cut is counted at once. The few within the tile's bound of
a cut are set aside, and settled by their exact keys.
"""

from functools import cached_property

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import cached_chunks
from rankgauge.arrays.ragged import Ragged
from rankgauge.errors import InputError
from rankgauge.placement import tile_kernels
from rankgauge.placement.cuts import Cuts
from rankgauge.placement.scan import Block, Reducer
from rankgauge.placement.tiles import FEW_CUTS, ScanTile
from rankgauge.scores.matrices import NAN_WRITTEN, Stored

_NO_IDENTITIES = np.zeros(0, np.int32)
_CACHED_COLUMNS = 1 << 14


class RankCounts(Reducer):
    """Counts the items that are not `hidden` into the cuts' slots, for the queries in the scan's `rows`.

    With `identities`, a code for each gallery item, each identity is counted apart. With `tie_ranks`, a
    number for each gallery item, tied items go by those in place of their indices.
    """

    def __init__(
        self,
        rows: Array,
        cuts: Cuts,
        hidden: tuple[Ragged, ...],
        identities: Array | None = None,
        tie_ranks: Array | None = None,
    ) -> None:
        self.rows, self.cuts, self.hidden, self.tie_ranks = rows, cuts, hidden, tie_ranks
        self.identities = _NO_IDENTITIES if identities is None else identities
        self.counts = np.zeros((cuts.slots, int(self.identities.max(initial=0)) + 1), np.int32)
        self.least_width = 16 * (len(cuts.keys) // len(rows))

    @cached_property
    def _identities_by_tie_rank(self) -> Array:
        return (
            self.identities[np.argsort(np.asarray(self.tie_ranks))]
            if len(self.identities)
            else self.identities
        )

    def empty_copy(self) -> "RankCounts":
        return RankCounts(self.rows, self.cuts, self.hidden, self.identities, self.tie_ranks)

    def add(self, tile: ScanTile) -> int:
        queries, part = tile.holding(self.rows)
        if part is None:
            return 0
        # A slot's number holds its query's, so counts seen from the tile's first row need no renumbering.
        cuts, counts = self.cuts, self.counts[queries.start :]
        starts = cuts.starts[queries.start : queries.stop + 1]
        with part.hiding(tuple(lists.take(queries) for lists in self.hidden)):
            near = part.count_clear(cuts, starts, self.identities, counts)
        if len(near):
            exact = part.exact(np.ascontiguousarray(near[:, 0]), near[:, 1] + part.first_column)
            layout = starts, cuts.keys, cuts.first, cuts.items, cuts.base
            near[:, 1] += part.first_column
            identities = self.identities
            if self.tie_ranks is not None:
                near[:, 1], identities = self.tie_ranks[near[:, 1]], self._identities_by_tie_rank
            tile_kernels.settle(near, 0, exact, identities, *layout, counts)
        return len(near)

    def add_without_tiles(self, block: Block) -> bool:
        """A matrix is counted where it lies, since copying it into tiles takes longer than a few cuts do."""
        form, cuts = block.scores.form, self.cuts
        if not isinstance(form, Stored) or not form.direct or len(self.rows) < len(block.rows):
            return False
        if len(cuts.keys) > FEW_CUTS * len(self.rows) or len(self.identities) or self.tie_ranks is not None:
            return False
        layout = cuts.starts, cuts.keys, cuts.first, cuts.items, cuts.base
        for columns in cached_chunks(block.scores.shape[1], 1, _CACHED_COLUMNS):
            if not tile_kernels.count_matrix(
                form.values, form.sign, columns, self.hidden, layout, self.counts
            ):
                raise InputError(NAN_WRITTEN)
            block.tick(len(self.rows) * (columns.stop - columns.start))
        return True

    def state(self) -> Array:
        return self.counts

    def merge(self, state: Array) -> None:
        self.counts += state
