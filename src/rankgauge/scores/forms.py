"""The form of some scores: how they are held, and so how their tiles are made.

Any scores can be asked pair by pair. The faster forms are `Product` in product.py, `Codes` in hamming.py,
`Stored` in matrices.py, `TokenProduct` in token_product.py and `Lists` in lists.py.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.scores.byte_product import Multiply

# Exact keys are often made from a gathered row for each pair, so a whole tile at once could fill the memory.
_PAIRS_PER_CALL = 1 << 13


class Precision(NamedTuple):
    """One way to make tiles."""

    dtype: type[np.floating[Any]] = np.float64
    block: int | None = None  # how many dimensions are summed at a time, if not all
    # When tiles leave more than this share of their pairs unsettled, the next precision is cheaper.
    patience: float = np.inf
    eight_bit: Multiply | None = None  # the kernel, where the product is one of bytes


FLOAT64 = Precision()


class Tile(NamedTuple):
    """The approximate keys of some queries against consecutive gallery items, with bounds on their error."""

    keys: Array  # queries × gallery items; float32 or float64; the caller may overwrite it
    row_bound: Array  # for each query, how far a key here can lie from the exact one
    column_bound: Array  # the same for each gallery item; either bound holds by itself

    @classmethod
    def exact(cls, keys: Array) -> "Tile":
        return cls(keys, np.zeros(keys.shape[0]), np.zeros(keys.shape[1]))


class Form(ABC):
    """What makes the tiles of some scores."""

    # A product of matrices is efficient only with many rows; other tiles do better to stay in the cache.
    multiplies = False

    def precisions(self) -> list[Precision]:
        """The ways to make tiles, from the cheapest to the finest. The choice changes only the time."""
        return [FLOAT64]

    def widest_tile(self) -> int:
        """How many columns a tile may have, where pairs are so costly that progress would stall."""
        return sys.maxsize

    @abstractmethod
    def tile(self, columns: slice, precision: Precision) -> Tile:
        """All queries against these consecutive gallery items."""


@dataclass
class PairByPair(Form):
    """Tiles that are filled with exact keys."""

    queries: int
    keys: Callable[[Array, Array], Array]

    def tile(self, columns: slice, precision: Precision) -> Tile:
        width = columns.stop - columns.start
        keys = np.empty(self.queries * width)
        for start in range(0, len(keys), _PAIRS_PER_CALL):
            rows, items = np.divmod(np.arange(start, min(start + _PAIRS_PER_CALL, len(keys))), width)
            keys[start : start + len(rows)] = self.keys(rows, items + columns.start)
        if np.isnan(keys).any():
            raise InputError("The scores gave NaN as a key. Use inf for a pair that should rank last.")
        return Tile.exact(keys.reshape(self.queries, width))
