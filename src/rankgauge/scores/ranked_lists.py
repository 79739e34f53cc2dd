"""Rankings that an index or a server has already made."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array, as_whole, check_table
from rankgauge.arrays.indexing import EVERYTHING, Selection
from rankgauge.arrays.ragged import padded
from rankgauge.errors import InputError
from rankgauge.scores.base import Scores
from rankgauge.scores.forms import PairByPair

# In a split's own lists, an item that is not in its gallery. It leaves the ranking, as an ignored one does.
ABSENT = -2


@dataclass
class Lists(PairByPair):
    """Nothing is known but each query's top gallery indices."""

    indices: Array


class RankedLists(Scores):
    """Rankings that are already made, as by faiss or a search server.

    Metrics that need ranks beyond the lists are refused, and the result says how deep they were.

    Parameters
    ----------
    indices : array of shape (queries, depth), or a list of lists
        Each query's top gallery indices, best first and counted from 0. -1 pads a short list.

    Examples
    --------
    >>> lists = rg.RankedLists([[7, 2, 5], [1, 4, -1]])
    >>> rg.evaluate(lists, rg.Pairs([[2], [1]]), "mrr")["mrr"]
    0.75
    """

    _shown = ("measure",)
    measure = "ranked lists"

    def __init__(self, indices: Any) -> None:
        if isinstance(indices, list | tuple) and all(map(np.iterable, indices)):
            indices = padded([as_array(row, "indices") for row in indices])
        table = as_array(indices, "indices")
        check_table(table.shape, "indices")
        self.indices = as_whole(table, "indices").copy()
        if self.indices.min() < -1 or self.indices.max() >= 2**31 - 1:
            wrong = self.indices.min() if self.indices.min() < -1 else self.indices.max()
            raise InputError(f"indices holds {wrong}, which is no gallery index. Pad short lists with -1.")
        ordered = np.sort(self.indices, axis=1)
        repeats = np.argwhere((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0))
        if len(repeats):
            row, column = repeats[0]
            raise InputError(
                f"indices row {row} repeats item {ordered[row, column]}. Pad short lists with -1."
            )
        self.protocol = (f"ranked lists of depth {table.shape[1]}",)

    @property
    def shape(self) -> tuple[int, int]:
        """The gallery may hold more items than the lists show."""
        return len(self.indices), int(self.indices.max()) + 1

    @property
    def form(self) -> Lists:
        return Lists(len(self.indices), self.keys, self.indices)

    def keys(self, rows: Array, columns: Array) -> Array:
        """Each item's rank in its query's list, or inf where it is not listed."""
        is_there = self.indices[rows] == columns[:, None]
        return np.where(is_there.any(axis=1), is_there.argmax(axis=1) + 1, np.inf)

    def select(self, rows: Selection, columns: Selection = EVERYTHING) -> "RankedLists":
        other = copy.copy(self)
        other.indices = self.indices[rows]
        if columns is not EVERYTHING:
            kept = np.r_[columns] if isinstance(columns, slice) else columns
            # The spare last place is where the padding, -1, finds itself.
            place_of = np.full(max(self.shape[1], kept.max() + 1) + 1, ABSENT)
            place_of[kept], place_of[-1] = np.arange(len(kept)), -1
            other.indices = place_of[other.indices]
        return other

    def __repr__(self) -> str:
        return f"<RankedLists: the top {self.indices.shape[1]} of {len(self.indices)} queries>"
