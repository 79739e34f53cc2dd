"""A tile as reducers see it: its keys, where it lies, and how to get the exact key of any of its pairs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import Ragged
from rankgauge.placement import tile_kernels
from rankgauge.placement.cuts import Cuts
from rankgauge.placement.transposing import transposed

# Up to here, comparing every item with every cut in vector registers beats looking each item up.
FEW_CUTS = 64

# From rows of the tile and gallery indices, to exact keys.
ExactKeys = Callable[[Array, Array], Array]


@dataclass(eq=False)
class ScanTile:
    """A tile in the host's memory. A device overrides the methods that touch the keys."""

    keys: Any
    row_bound: Array
    column_bound: Array
    rows: Array  # which of the scan's queries it holds, in rising order
    first_column: int
    exact: ExactKeys
    disposable: bool = False  # whether no other reducer will read it

    def holding(self, rows: Array) -> tuple[slice, "ScanTile | None"]:
        """Which of these rising scan rows lie in the tile, and the tile of just those."""
        low, high = np.searchsorted(rows, [self.rows[0], self.rows[-1] + 1]).tolist()
        if high - low in (0, len(self.rows)):
            return slice(low, high), self if high > low else None
        in_tile, exact = np.searchsorted(self.rows, rows[low:high]), self.exact
        return slice(low, high), replace(
            self,
            keys=self.keys[in_tile],
            row_bound=self.row_bound[in_tile],
            rows=rows[low:high],
            exact=lambda rows, columns: exact(in_tile[rows], columns),
            disposable=True,
        )

    def of_columns(self, columns: Array) -> "ScanTile":
        """These columns as a whole gallery. The tile must begin at the first."""
        if isinstance(self.keys, np.ndarray):
            keys = np.empty((len(self.keys), len(columns)), self.keys.dtype)
            tile_kernels.take_columns(self.keys, columns, keys)
        else:
            keys = self.keys[:, columns].contiguous()
        exact = self.exact
        return replace(
            self,
            keys=keys,
            column_bound=self.column_bound[columns],
            exact=lambda rows, items: exact(rows, columns[items]),
        )

    @cached_property
    def transposed(self) -> "ScanTile":
        """The gallery as the queries. The tile's rows must be consecutive."""
        first_row, first_column, exact = int(self.rows[0]), self.first_column, self.exact
        return type(self)(
            self._transposed_keys(),
            self.column_bound,
            self.row_bound,
            np.arange(first_column, first_column + self.keys.shape[1]),
            first_row,
            lambda rows, columns: exact(columns - first_row, rows + first_column),
        )

    def pooled(self) -> "ScanTile":
        """All pairs as the gallery of a single query."""
        width, first_column, exact = self.keys.shape[1], self.first_column, self.exact
        return type(self)(
            self.keys.reshape(1, -1),
            self.row_bound.max(keepdims=True),
            np.zeros(0),
            np.zeros(1, int),
            0,
            lambda rows, pairs: exact(pairs // width, pairs % width + first_column),
        )

    def negated(self) -> "ScanTile":
        exact = self.exact
        return replace(self, keys=-self.keys, exact=lambda rows, columns: -exact(rows, columns))

    def _transposed_keys(self) -> Any:
        return transposed(self.keys)

    @contextmanager
    def hiding(self, hidden: tuple[Ragged, ...]) -> Iterator[None]:
        """Write NaN over these items for a while, which makes every comparison with them false."""
        covered = []
        for lists in (lists for lists in hidden if len(lists.items)):
            room = 0 if self.disposable else min(int(lists.counts.sum()), self.keys.size)
            covered.append((lists, np.empty(room, self.keys.dtype)))
            tile_kernels.hide(self.keys, self.first_column, *lists, covered[-1][1], False)
        yield
        if not self.disposable:
            for lists, saved in reversed(covered):  # The lists may overlap.
                tile_kernels.hide(self.keys, self.first_column, *lists, saved, True)

    def count_clear(self, cuts: Cuts, starts: Array, identities: Array, counts: Array) -> Array:
        """Count the items that are clear of every cut, and return the others.

        Each of those is (row, column, the first cut that it may not be behind).
        """
        near = np.empty((self.keys.size, 3), np.int32)
        shared = self.keys, self.row_bound, starts, cuts.keys, cuts.base, counts, near
        if starts[-1] - starts[0] <= FEW_CUTS * len(self.rows) and not len(identities):
            return near[: tile_kernels.compare(*shared)]
        return near[: tile_kernels.look_up(*shared, identities[self.first_column :])]

    def least(self, k: int) -> Array:
        """For each row, some keys among which are its k least."""
        return np.asarray(self.keys)

    def within(self, limits: Array) -> tuple[Array, Array, Array]:
        """The rows, columns and keys of the pairs whose keys are at most their row's limit."""
        return tile_kernels.within(self.keys, limits.astype(self.keys.dtype))
