"""What every kind of scores offers the engine.

All scores speak in *keys*: numbers for which less is closer. A pair has one exact key, which depends on
that pair alone. A tile may only approximate its keys, within a proven bound; wherever that could change an
order, the exact key decides. So no result depends on a tile's shape, the threads or the device.
"""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import EVERYTHING, Selection
from rankgauge.runtime.public import Public
from rankgauge.scores.product import FLOAT64, Precision, Product

if TYPE_CHECKING:
    from rankgauge.scores.embeddings import Embeddings


class Tile(NamedTuple):
    keys: Array  # queries × a run of gallery items; float32 or float64; the caller may overwrite it
    row_bound: Array  # for each query, how far a key here can lie from the exact one
    column_bound: Array  # the same for each gallery item; either bound holds by itself

    @classmethod
    def exact(cls, keys: Array) -> "Tile":
        return cls(keys, np.zeros(keys.shape[0]), np.zeros(keys.shape[1]))


class Codes(NamedTuple):
    """Hash codes as byte planes: byte b of every item lies in row b."""

    query: Array
    gallery: Array
    bits: int


class Stored(NamedTuple):
    """A whole matrix, as an array or a tensor. Its keys are `sign` times its values."""

    values: Any
    sign: int


class Capabilities(NamedTuple):
    """What some scores can say of themselves besides tiles. Back ends ask for these, never for a class."""

    embeddings: "Embeddings | None" = None  # the keys are exactly these embeddings' own
    codes: Codes | None = None  # the keys are the Hamming distances of these codes
    matrix: Stored | None = None
    lists: Array | None = None  # nothing is known but each query's top gallery indices


class Scores(Public, ABC):
    _shown: ClassVar[tuple[str, ...]] = ("shape", "measure", "bits")

    measure: str
    one_set = False
    bits: int | None = None
    warnings: tuple[str, ...] = ()
    protocol: tuple[str, ...] = ()  # in words, each choice behind the scores that the measure does not name

    # A product of matrices is efficient only with many rows; other tiles do better to stay in the cache.
    multiplies = False
    # Whether a pair's key depends on which other items take part. If so, splits cannot share their tiles.
    depends_on_split = False
    one_scale = True  # whether the keys of different queries can be compared

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The numbers of queries and of gallery items."""

    @abstractmethod
    def keys(self, rows: Array, columns: Array) -> Array:
        """The exact float64 key of each (row, column) pair."""

    @abstractmethod
    def select(self, rows: Selection, columns: Selection = EVERYTHING) -> "Scores":
        """The same scores for some of the queries and gallery items."""

    @abstractmethod
    def transposed(self) -> "Scores":
        """The same scores with the gallery as the queries."""

    @property
    def offers(self) -> Capabilities:
        return Capabilities()

    @property
    def product(self) -> Product | None:
        """The keys as a product of two arrays, where they are one. Other scores override `tile`."""
        return None

    def precisions(self) -> list[Precision]:
        """The ways to make tiles, from the cheapest to the finest."""
        return [FLOAT64] if self.product is None else self.product.precisions()

    def tile(self, columns: slice, precision: Precision = FLOAT64) -> Tile:
        """All queries against a run of the gallery."""
        product = self.product
        assert product is not None
        return Tile(*product.tile(columns, precision))

    @property
    def uncorrected(self) -> "Scores":
        """The model's own scores, which the input checks look at."""
        return self

    @property
    def correction(self) -> dict[str, Any] | None:
        """What was done to them at test time, as plain JSON: at least `method` and `uses_test_queries`."""
        return None

    def refreshed(self) -> "Scores":
        """The same scores, without anything remembered about arrays that the user may have changed since."""
        return self

    def fitting_pairs(self) -> int:
        """How many pairs `fitted` will scan, for the progress bar."""
        return 0

    def fitted(self, runner: Any) -> "Scores":
        """The scores to scan, after any work that needs the whole of a split."""
        return self

    def to_values(self, keys: Array) -> Array:
        """Keys in the measure's own units."""
        return keys

    def to_keys(self, thresholds: Array) -> Array:
        """For each threshold, the greatest key that is at least as close."""
        return thresholds

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.shape[0]} queries × {self.shape[1]} gallery items>"
