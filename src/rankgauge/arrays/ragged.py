"""A sorted list of gallery indices for each query, without a Python object per query."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import Array, as_array
from rankgauge.arrays.indexing import Selection


def offsets(counts: Array) -> Array:
    """Where each run begins when runs of these lengths lie end to end, and where the last one ends."""
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def owners(counts: Array) -> Array:
    """For runs of these lengths, the run that each entry belongs to: [2, 1] gives [0, 0, 1]."""
    return np.repeat(np.arange(len(counts), dtype=np.int32), counts)


class Ragged(NamedTuple):
    """Lists of different lengths, stored as runs of one array. Query q's list is `items[begin[q]:end[q]]`.

    Queries may share a run, as those of one class do.
    """

    begin: Array
    end: Array
    items: Array

    @classmethod
    def of_runs(cls, counts: Array, items: Array) -> "Ragged":
        """From each list's length, and all their items end to end."""
        starts = offsets(counts)
        return cls(starts[:-1], starts[1:], np.require(items, np.int32, ["C", "W"]))

    @classmethod
    def of_pairs(cls, rows: Array, items: Array, queries: int) -> "Ragged":
        """From (row, item) pairs that are already sorted by row, then item."""
        return cls.of_runs(np.bincount(rows, minlength=queries), items)

    @classmethod
    def members(cls, codes: Array, classes: int) -> "Ragged":
        """For each class, the positions that hold its code. Negative codes belong to no class."""
        kept = np.flatnonzero(codes >= 0)
        # NumPy sorts 16-bit keys by radix, in linear time.
        keys = codes[kept].astype(np.uint16 if classes <= 1 << 16 else np.int32)
        return cls.of_runs(np.bincount(keys, minlength=classes), kept[np.argsort(keys, kind="stable")])

    @property
    def counts(self) -> Array:
        return np.asarray(self.end - self.begin)

    def take(self, rows: Selection) -> "Ragged":
        return Ragged(self.begin[rows], self.end[rows], self.items)

    def positions(self) -> Array:
        """Where in `items` each query's entries lie, query after query."""
        counts = self.counts
        return np.asarray(np.repeat(self.begin - offsets(counts)[:-1], counts) + np.arange(counts.sum()))

    def gathered(self, values: Array) -> Array:
        """From a value for each place of `items`, those of each query's entries, query after query."""
        if len(self.begin) and np.array_equal(self.begin[1:], self.end[:-1]):
            return values[self.begin[0] : self.end[-1]].copy()
        return np.asarray(values[self.positions()])

    def pairs(self) -> tuple[Array, Array]:
        """The query and the item of every entry."""
        return owners(self.counts), self.gathered(self.items)

    def _first_from(self, least: Array | int) -> Array:
        """Where each query's items of at least this value begin: a binary search of all lists at once."""
        low, high = self.begin, self.end
        while np.any(low < high):
            middle = (low + high) // 2
            below = (self.items[np.minimum(middle, len(self.items) - 1)] < least) & (low < high)
            low, high = np.where(below, middle + 1, low), np.where(below, high, middle)
        return low

    def within(self, start: int, stop: int) -> "Ragged":
        """The same lists with only the items from `start` to before `stop`."""
        return Ragged(self._first_from(start), self._first_from(stop), self.items)

    def find(self, wanted: Array) -> Array:
        """Where in `items` each query holds its one wanted item, or -1."""
        if not len(self.items):
            return np.full(len(wanted), -1)
        place = self._first_from(wanted)
        there = self.items[np.minimum(place, len(self.items) - 1)]
        return np.where((place < self.end) & (there == wanted), place, -1)

    def holds(self, wanted: Array) -> Array:
        return self.find(wanted) >= 0


def padded(rows: Sequence[Any], name: str = "indices", padding: float = -1) -> Array:
    """Lists as a table, with `padding` after the end of each short list."""
    width = max(map(len, rows), default=0)
    return as_array([[*row, *[padding] * (width - len(row))] for row in rows], name)
