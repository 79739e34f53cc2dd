"""What a kind of scores must offer the engine, and what it may.

All scores speak in *keys*: numbers for which less is closer. A pair has one exact key, which depends on
that pair alone. A tile may only approximate its keys, within a proven bound; wherever that could change an
order, the exact key decides. So no result depends on a tile's shape, the threads or the device.
"""

import copy
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import EVERYTHING, Selection
from rankgauge.runtime.public import Public
from rankgauge.scores.forms import Form, PairByPair


class Ranker(Public, ABC):
    """Whatever `evaluate` takes as its scores: `Scores` themselves, a recipe made from some, or a run.

    The attributes say what a result should record about it.
    """

    _shown: ClassVar[tuple[str, ...]] = ("shape", "measure", "bits")

    measure = "custom scores"  # its name in a result's signature, such as "cosine"
    bits: int | None = None  # the length of hash codes
    one_set = False  # whether the queries are the gallery's items, so that each ignores itself
    is_similarity = False  # whether more is closer, in the measure's units
    one_scale = True  # whether one threshold has the same meaning for all queries
    warnings: tuple[str, ...] = ()
    protocol: tuple[str, ...] = ()  # for `result.protocol`: in words, each choice that `measure` leaves out
    correction: dict[str, Any] | None = None  # what was done to the scores at test time, as plain JSON

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The numbers of queries and of gallery items."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.shape[0]} queries × {self.shape[1]} gallery items>"


class Scores(Ranker):
    """A key for each pair of a query and a gallery item.

    A distance needs only `shape` and `keys`. A similarity is negated in `keys`, sets `is_similarity`, and
    negates again in `to_values` and `to_keys`. The rest may be overridden, to be faster.
    """

    # Whether `transposed` keeps each pair's key, so that one scan can serve both directions. It does not
    # say that the matrix equals its transpose.
    symmetric = True

    def __init_subclass__(cls) -> None:
        # A parent's shortcuts are right only for the parent's keys.
        if "keys" in vars(cls) and not issubclass(cls, Form):
            for shortcut in {"form", "transposed"} - vars(cls).keys():
                setattr(cls, shortcut, vars(Scores)[shortcut])

    @abstractmethod
    def keys(self, rows: Array, columns: Array) -> Array:
        """The exact float64 key of each pair (rows[i], columns[i]). Any thread may call it."""

    def select(self, rows: Selection, columns: Selection = EVERYTHING) -> "Scores":
        """The same scores for some of the queries and gallery items, each a slice or an array of indices."""
        return View(self, np.arange(self.shape[0])[rows], np.arange(self.shape[1])[columns])

    def transposed(self) -> "Scores":
        """The same scores with the gallery as the queries."""
        return View(self, np.arange(self.shape[1]), np.arange(self.shape[0]), flipped=True)

    @property
    def form(self) -> Form:
        """How tiles are made. The engine has fast paths for a product, codes, a matrix and lists."""
        return PairByPair(self.shape[0], self.keys)

    def refreshed(self) -> "Scores":
        """The same scores, without anything remembered about arrays that the user may have changed since."""
        return self

    def to_values(self, keys: Array) -> Array:
        """Keys in the measure's units, as the user reads scores and thresholds."""
        return keys

    def to_keys(self, thresholds: Array) -> Array:
        """For each threshold in the measure's units, the greatest key that is at least as close."""
        return thresholds


class View(Scores):
    """Some rows and columns of other scores, which stay as they are. `flipped` swaps their two sides."""

    def __init__(self, whole: Scores, rows: Array, columns: Array, flipped: bool = False) -> None:
        self.whole, self.rows, self.columns, self.flipped = whole, rows, columns, flipped
        self.measure, self.bits, self.one_set = whole.measure, whole.bits, whole.one_set

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def keys(self, rows: Array, columns: Array) -> Array:
        rows, columns = self.rows[rows], self.columns[columns]
        return self.whole.keys(columns, rows) if self.flipped else self.whole.keys(rows, columns)

    def select(self, rows: Selection, columns: Selection = EVERYTHING) -> "View":
        other = copy.copy(self)
        other.rows, other.columns = self.rows[rows], self.columns[columns]
        return other

    def transposed(self) -> "View":
        other = copy.copy(self)
        other.rows, other.columns, other.flipped = self.columns, self.rows, not self.flipped
        return other

    def to_values(self, keys: Array) -> Array:
        return self.whole.to_values(keys)

    def to_keys(self, thresholds: Array) -> Array:
        return self.whole.to_keys(thresholds)
