"""The one loop over tiles. Each tile is made once, and handed to every reducer that wants it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import as_selection
from rankgauge.placement.blocks import SMALL_GALLERY
from rankgauge.placement.histogram import HistogramPlacer
from rankgauge.placement.tie_groups import Needs
from rankgauge.placement.tiles import ExactKeys, ScanTile
from rankgauge.runtime.threads import Tick
from rankgauge.scores.base import Scores
from rankgauge.scores.byte_product import COLUMN_MULTIPLE
from rankgauge.scores.forms import Precision
from rankgauge.scores.hamming import Codes
from rankgauge.scores.product import Product
from rankgauge.truth.base import Relevance

# Bytes in a tile: enough to keep a product efficient, or else few enough to stay in the cache.
PRODUCT_TILE, CACHED_TILE, LARGEST_TILE = 8 << 20, 4 << 20, 32 << 20
_GALLERY_BYTES = 16 << 20
_PROBE_WIDTH, _MANY_CUTS_WIDTH = 64, 4096


class Reducer(ABC):
    """Takes tiles, and keeps what it needs of them. Its states merge across threads and workers."""

    # A reducer that builds a table for each row of each tile asks for tiles wide enough to repay it.
    least_width = 1
    transposes = False
    wants_float64 = False  # whether cheaper tiles would be of no use to it

    @abstractmethod
    def add(self, tile: ScanTile) -> int:
        """Take in a tile. Returns how many pairs its bound left unsettled."""

    def add_without_tiles(self, block: "Block") -> bool:
        """Take in the whole block in some faster way, if there is one. Returns whether it did."""
        return False

    @abstractmethod
    def empty_copy(self) -> "Reducer":
        """The same reducer before any tile, for another block or worker."""

    @abstractmethod
    def state(self) -> Any:
        """What it has found, in a form that can be pickled."""

    @abstractmethod
    def merge(self, state: Any) -> None:
        """Take in the state of a copy that has seen other tiles."""


class Transposed(Reducer):
    """Feeds a reducer the gallery as its queries, so that one product serves both directions."""

    transposes = True

    def __init__(self, inner: Reducer) -> None:
        self.inner = inner

    def add(self, tile: ScanTile) -> int:
        tile.transposed.disposable = tile.disposable
        return self.inner.add(tile.transposed)

    def empty_copy(self) -> "Transposed":
        return Transposed(self.inner.empty_copy())

    def state(self) -> Any:
        return self.inner.state()

    def merge(self, state: Any) -> None:
        self.inner.merge(state)


class Backend:
    """Where tiles are made. This one is the CPU; a device and a cluster override parts of it."""

    def keys(self, block: "Block", rows: Array, columns: Array) -> Array:
        return block.scores.keys(rows, columns)

    def histogram_placer(self, codes: Codes, relevance: Relevance, needs: Needs) -> HistogramPlacer:
        return HistogramPlacer(codes, relevance, needs)

    def precisions(self, scores: Scores, reducers: Sequence[Reducer]) -> list[Precision]:
        precisions = scores.form.precisions()
        if any(reducer.wants_float64 for reducer in reducers):
            return precisions[-1:]
        # Among many cuts, nearly every 8-bit key is close to one.
        many_cuts = any(reducer.least_width > _MANY_CUTS_WIDTH for reducer in reducers)
        return [each for each in precisions if each.eight_bit is None or not many_cuts]

    def tile_width(self, scores: Scores, reducers: Sequence[Reducer], precision: Precision) -> int:
        form, key_bytes = scores.form, np.dtype(precision.dtype).itemsize
        column_bytes = scores.shape[0] * key_bytes
        width = min(PRODUCT_TILE // column_bytes, 8192) if form.multiplies else CACHED_TILE // column_bytes
        if isinstance(form, Product):  # A tile's gallery rows may have to be copied or widened.
            width = min(width, _GALLERY_BYTES // (form.gallery.width * key_bytes))
        if any(reducer.transposes for reducer in reducers):  # The transpose is a second copy.
            width //= 2
        wanted = max(reducer.least_width for reducer in reducers)
        width = min(max(1, width, min(wanted, LARGEST_TILE // column_bytes)), form.widest_tile())
        # The gallery's bytes lie in panels, so the next tile must begin with one.
        return width if precision.eight_bit is None else width + -width % COLUMN_MULTIPLE

    def tile(self, scores: Scores, columns: slice, precision: Precision, **place: Any) -> ScanTile:
        return ScanTile(*scores.form.tile(columns, precision), **place)

    def scan(self, block: "Block", reducers: Sequence[Reducer]) -> None:
        if len(reducers) > 1 or not reducers[0].add_without_tiles(block):
            scan(block.scores, block.rows, reducers, self, block.tick)


@dataclass
class Block:
    """Some queries against the whole gallery: the unit of work for a thread or a worker."""

    all_scores: Scores
    rows: Array  # rising
    backend: Backend
    advance: Tick
    pairs_done: int = 0

    @cached_property
    def scores(self) -> Scores:
        return self.all_scores.select(as_selection(self.rows))

    def tick(self, pairs: int) -> None:
        self.pairs_done += pairs
        self.advance(pairs)

    def keys(self, rows: Array, columns: Array) -> Array:
        """Exact keys. `rows` count from the block's first."""
        return self.backend.keys(self, rows, columns)

    def holding(self, rows: Array) -> tuple[slice, ExactKeys]:
        """The part of `rows` that lies in this block, and a function for the exact keys of those queries.

        `rows` are sorted rows of the scan. The function numbers the part's queries from 0.
        """
        inside = slice(*np.searchsorted(rows, [self.rows[0], self.rows[-1] + 1]))
        if inside.stop - inside.start == len(self.rows):
            return inside, self.keys
        in_block = np.searchsorted(self.rows, rows[inside])
        return inside, lambda among, columns: self.keys(in_block[among], columns)

    def whole_tile(self) -> ScanTile:
        """The whole gallery at once, in the precision that a scan of a small gallery keeps to."""
        precision = next(each for each in self.backend.precisions(self.scores, []) if each.eight_bit is None)
        columns = slice(0, self.scores.shape[1])
        return self.backend.tile(
            self.scores, columns, precision, rows=self.rows, first_column=0, exact=self.keys
        )

    def scan(self, reducers: Sequence[Reducer]) -> None:
        if reducers:
            self.backend.scan(self, reducers)


def scan(
    scores: Scores,
    rows: Array,
    reducers: Sequence[Reducer],
    backend: Backend,
    tick: Tick,
    first_column: int = 0,
) -> None:
    """Make the tiles of these scores in gallery order, and give each to every reducer.

    `rows` are the numbers by which the reducers know these queries. `first_column` is where the scores begin
    in the gallery, if they are one shard of it.
    """

    def exact(tile_rows: Array, columns: Array) -> Array:
        return scores.keys(tile_rows, columns - first_column if first_column else columns)

    precision, *finer = backend.precisions(scores, reducers)
    size, width, start = scores.shape[1], backend.tile_width(scores, reducers, precision), 0
    while start < size:
        # Tiles start narrow, to show early whether a finer precision is cheaper. In a small gallery, only 8
        # bits can lose enough to repay that.
        on_trial = precision.eight_bit is not None or (finer and size > SMALL_GALLERY)
        step = min(width, _PROBE_WIDTH + 8 * start) if on_trial else width
        columns = slice(start, min(start + step, size))
        tile = backend.tile(
            scores, columns, precision, rows=rows, first_column=first_column + start, exact=exact
        )
        pairs, unsettled = len(rows) * (columns.stop - start), 0
        for reducer in reducers:
            tile.disposable = reducer is reducers[-1]
            unsettled += reducer.add(tile)
            tick(0)
        if unsettled > precision.patience * pairs:
            precision, *finer = finer
            width = backend.tile_width(scores, reducers, precision)
        tick(pairs)
        start = columns.stop
