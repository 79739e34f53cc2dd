"""Scored lists: each query has a list of items with keys, and no other item has a rank.

Ranked lists, runs, candidates and shortlists all become these.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array, as_whole, check_table
from rankgauge.arrays.indexing import EVERYTHING, Selection
from rankgauge.arrays.ragged import Ragged, padded
from rankgauge.errors import InputError
from rankgauge.scores.base import Scores
from rankgauge.scores.forms import PairByPair

# In a split's lists, an item that is not in its gallery. It leaves the ranking, as an ignored one does.
ABSENT = -2

# From some gallery items to a distinct number for each, from 0. Among tied items, the least comes first.
TieOrder = Callable[[Array], Array]


@dataclass
class Lists(PairByPair):
    items: Ragged  # in any order
    item_keys: Array  # of each entry of `items.items`
    # Where a search was cut off: at how many items. None where the lists are all that was retrieved.
    depth: int | None
    whole: bool  # whether each list is its query's whole gallery, as candidates are
    gallery_size: int | None  # where the lists know it better than the truth does
    gallery_order: TieOrder | None  # where that is not the order of the indices


class ScoredLists(Scores):
    """`units` are the scores that the keys came from. Without them, the keys are negated similarities if
    `is_similarity`, and otherwise ranks."""

    depth: int | None = None
    whole = False
    gallery_size: int | None = None
    gallery_order: TieOrder | None = None
    lacking: Array | None = None  # for each query, whether it was given no list at all

    def __init__(self, items: Ragged, keys: Array, gallery: int, units: Scores | None = None) -> None:
        self.items, self.item_keys, self.gallery, self.units = items, keys, gallery, units

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.items.begin), self.gallery

    @property
    def form(self) -> Lists:
        lists = self.items, self.item_keys, self.depth, self.whole, self.gallery_size, self.gallery_order
        return Lists(self.shape[0], self.keys, *lists)

    @cached_property
    def _by_item(self) -> tuple[Ragged, Array]:
        rows, items = self.items.pairs()
        order = np.argsort(rows.astype(np.int64) << 32 | items.astype(np.int64) - ABSENT)
        return Ragged.of_runs(self.items.counts, items[order]), self.items.gathered(self.item_keys)[order]

    def is_listed(self, rows: Array, columns: Array) -> Array:
        """Whether each pair is listed. Its key cannot tell, since -inf is an ordinary score."""
        return self._by_item[0].take(rows).holds(columns)

    def keys(self, rows: Array, columns: Array) -> Array:
        """inf where an item is not listed."""
        items, keys = self._by_item
        return np.asarray(np.append(keys, np.inf)[items.take(rows).find(columns)])

    def holding(self, items: Ragged, keys: Array) -> "ScoredLists":
        """Lists of the same kind with other entries."""
        other = copy.copy(self)
        other.items, other.item_keys = items, keys
        vars(other).pop("_by_item", None)
        return other

    def select(self, rows: Selection, columns: Selection = EVERYTHING) -> "ScoredLists":
        other = self.holding(self.items.take(rows), self.item_keys)
        if columns is not EVERYTHING:
            kept = np.r_[columns] if isinstance(columns, slice) else columns
            # The two spare last places are where ABSENT and the padding, -1, find themselves.
            place_of = np.full(max(self.gallery, kept.max() + 1) + 2, ABSENT, np.int32)
            place_of[kept], place_of[-1] = np.arange(len(kept)), -1
            other.items = other.items._replace(items=place_of[other.items.items])
            other.gallery, other.gallery_order = len(kept), None
        return other

    def to_values(self, keys: Array) -> Array:
        if self.units is not None:
            return self.units.to_values(keys)
        return 0.0 - keys if self.is_similarity else keys


def _table(rows: Any, name: str, padding: float) -> Array:
    if isinstance(rows, list | tuple) and all(map(np.iterable, rows)):
        rows = padded([as_array(row, name) for row in rows], name, padding)
    table = as_array(rows, name)
    check_table(table.shape, name)
    return table


def _checked_indices(indices: Any) -> Array:
    table = as_whole(_table(indices, "indices", -1), "indices")
    if table.min() < -1 or table.max() >= 2**31 - 1:
        wrong = table.min() if table.min() < -1 else table.max()
        raise InputError(f"indices holds {wrong}, which is no gallery index. Pad short lists with -1.")
    ordered = np.sort(table, axis=1)
    for row, column in np.argwhere((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0))[:1]:
        raise InputError(f"indices row {row} repeats item {ordered[row, column]}. Pad short lists with -1.")
    return table


def _checked_keys(scores: Any, indices: Array) -> Array:
    """The keys of the listed items, row after row. What stands beside padding is not read."""
    table, listed = _table(scores, "scores", np.nan), indices >= 0
    if table.dtype.kind not in "biuf":
        raise InputError("scores must hold only numbers. Pad short lists with NaN.")
    if table.shape != indices.shape:
        raise InputError(
            f"scores must hold a number for each of the {indices.shape} indices, not {table.shape}."
        )
    keys, rows = -table[listed].astype(np.float64), np.nonzero(listed)[0]
    for row in rows[np.isnan(keys)][:1]:
        raise InputError(f"scores row {row} holds NaN, or has fewer scores than items.")
    for row in rows[1:][(keys[1:] < keys[:-1]) & (rows[1:] == rows[:-1])][:1]:
        raise InputError(
            f"scores row {row} rises along its list, but more is closer and the best item comes first. If "
            "they are distances, negate them."
        )
    return keys


class RankedLists(ScoredLists):
    """Rankings that are already made, as by faiss or a search server.

    Metrics that need ranks beyond the lists are refused, and the result says how deep they were.

    Parameters
    ----------
    indices : array of shape (queries, depth), or a list of lists
        Each query's top gallery indices, best first and counted from 0. -1 pads a short list.
    scores : the same, optional
        The score of each listed item, where more is closer. With them, the lists keep their ties.

    Examples
    --------
    >>> lists = rg.RankedLists([[7, 2, 5], [1, 4, -1]])
    >>> rg.evaluate(lists, rg.Pairs([[2], [1]]), "mrr")["mrr"]
    0.75
    >>> rg.evaluate(rg.RankedLists([[7, 2]], scores=[[0.9, 0.9]]), rg.Pairs([[2]]), "hit@1")["hit@1"]
    0.5
    """

    _shown = ("measure",)
    measure = "ranked lists"

    def __init__(self, indices: Any, scores: Any = None) -> None:
        table = _checked_indices(indices)
        listed = table >= 0
        if scores is None:
            # A -1 before the end of a list still takes up its rank.
            listed = np.logical_or.accumulate(listed[:, ::-1], axis=1)[:, ::-1]
            keys = np.nonzero(listed)[1] + 1.0
        else:
            keys = _checked_keys(scores, table)
        # The gallery may hold more items than the lists show.
        super().__init__(Ragged.of_runs(listed.sum(axis=1), table[listed]), keys, int(table.max()) + 1)
        self.depth, self.is_similarity = table.shape[1], scores is not None
        self.protocol = (f"ranked lists of depth {self.depth}",)

    def __repr__(self) -> str:
        return f"<RankedLists: the top {self.depth} of {self.shape[0]} queries>"
