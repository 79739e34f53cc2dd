"""What every kind of scores offers the counters.

All scores speak in *keys*: numbers for which less is closer. A pair has one exact key, which depends on
that pair alone. A tile may only approximate its keys, and says by how much; wherever that could change an
order, the exact key decides. So no result depends on a tile's shape, the threads or the device.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from rankgauge.arrays import Array
from rankgauge.indexing import EVERYTHING, Selection
from rankgauge.scores.product import Precision
from rankgauge.threads import Tick


class Tile(NamedTuple):
    keys: Array  # queries × a run of gallery items; float32 or float64; the caller may overwrite it
    row_bound: Array  # for each query, how far a key here can lie from the exact one
    column_bound: Array  # the same for each gallery item; either bound holds by itself

    @classmethod
    def exact(cls, keys: Array) -> "Tile":
        return cls(keys, np.zeros(keys.shape[0]), np.zeros(keys.shape[1]))


class Scores(ABC):
    measure: str
    shape: tuple[int, int]
    one_set = False
    bits: int | None = None
    doubts: tuple[str, ...] = ()

    # A product of matrices is efficient only with many rows; other tiles do better to stay in the cache.
    multiplies = False

    def precisions(self) -> list[Precision]:
        return [Precision()]

    @abstractmethod
    def tile(self, columns: slice, precision: Precision) -> Tile:
        """All queries against a run of the gallery."""

    @abstractmethod
    def keys(self, rows: Array, columns: Array) -> Array:
        """The exact float64 key of each (row, column) pair."""

    @abstractmethod
    def select(self, rows: Selection, columns: Selection = EVERYTHING) -> Self:
        """The same scores for some of the queries and gallery items."""

    @abstractmethod
    def transposed(self) -> Self:
        """The same scores with the gallery as the queries."""

    def prepare(self, threads: int, advance: Tick) -> None:  # noqa: B027
        """Do any long work that must come before the first tile."""

    def preparation(self) -> int:
        """How many pairs `prepare` will score."""
        return 0

    def to_values(self, keys: Array) -> Array:
        """Keys in the measure's own units."""
        return keys

    def to_keys(self, thresholds: Array) -> Array:
        """For each threshold, the greatest key that is at least as close."""
        return thresholds

    def twins(self, rows: Array) -> Array:
        """For each of these queries, the one gallery item that is a copy of it, or -1."""
        return np.full(len(rows), -1)

    def distinct(self, side: int, items: Array) -> int | None:
        """How many different rows these queries (side 0) or gallery items (side 1) have, if known."""
        return None

    def runs(self, width: int) -> Iterator[slice]:
        size = self.shape[1]
        return (slice(start, min(start + width, size)) for start in range(0, size, width))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.shape[0]} queries × {self.shape[1]} gallery items>"


def distinct_rows(rows: Array) -> int:
    rows = np.ascontiguousarray(rows)
    return len(set(rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel().tolist()))
