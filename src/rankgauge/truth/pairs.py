"""Relevance that is listed pair by pair."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array, as_whole, check_table, is_sparse
from rankgauge.errors import InputError
from rankgauge.indexing import beyond_gallery
from rankgauge.ragged import Ragged, owners
from rankgauge.truth.base import Extent, Relevance, Split
from rankgauge.truth.fingerprint import digest
from rankgauge.truth.judgments import Judgments

_SHIFT = 31


def _distinct(codes: Array) -> Array:
    """`np.unique` hashes whole numbers, which is many times slower than this once they outgrow the cache."""
    codes = np.sort(codes)
    return np.compress(np.diff(codes, prepend=-1) != 0, codes)


def _pair_codes(lists: Any, name: str) -> tuple[Array, int]:
    """Each distinct (query, item) pair as one sorted number, and the number of queries."""
    if isinstance(lists, Mapping | str) or not np.iterable(lists):
        raise InputError(f"{name} must be a list that holds each query's gallery indices, in query order.")
    if hasattr(lists, "shape") and str(getattr(lists, "dtype", "")) != "object":
        table = as_array(lists, name)
        counts, items = np.full(len(table), table[:1].size), table.ravel()
    else:
        runs = [as_array(list(run) if isinstance(run, Set) else run, name).ravel() for run in lists]
        counts = np.array([len(run) for run in runs], int)
        items = np.concatenate([run for run in runs if len(run)] or [np.zeros(0, int)])
    if items.dtype == bool or (counts.min(initial=3) > 2 and len(items) and np.isin(items, (0, 1)).all()):
        mend = "pass it as a bool array" if name == "ignore" else "use Pairs.from_grades"
        raise InputError(f"{name} looks like a 0/1 mask, not like gallery indices. For a mask, {mend}.")
    items = as_whole(items, name)
    wrong = items[(items < -1) | (items >= 2**_SHIFT - 1)]
    if len(wrong):
        raise InputError(f"{name} holds {wrong[0]}, which is no gallery index. Only -1 may pad a row.")
    codes = owners(counts).astype(np.int64) << _SHIFT | items
    return _distinct(codes[items >= 0]), len(counts)


def _lists(codes: Array, queries: int) -> Ragged:
    return Ragged.of_pairs(codes >> _SHIFT, codes & (2**_SHIFT - 1), queries)


class Pairs(Relevance):
    """Each query's relevant gallery items, listed by index.

    Parameters
    ----------
    indices : a list of lists, or an array of shape (queries, most relevant items)
        Counted from 0. -1 pads a short row.
    ignore : the same, or a bool array of shape (queries, gallery items), optional
        Items that leave the query's ranking.

    Examples
    --------
    >>> truth = rg.Pairs([[2]], ignore=[[0]])
    >>> rg.evaluate(rg.Distances([[0.1, 0.2, 0.3]]), truth, "mrr")["mrr"]
    0.5
    """

    _shown = ("from_grades",)
    default_metrics = ("map", "mrr", "hit@1", "recall@10")

    def __init__(self, indices: Any, *, ignore: Any = None) -> None:
        codes, queries = _pair_codes(indices, "indices")
        self._fill(codes, None, (queries, None), ignore)

    @classmethod
    def from_grades(cls, matrix: Any, *, ignore: Any = None) -> "Pairs":
        """Make the truth from graded relevance, as nDCG uses.

        Parameters
        ----------
        matrix : dense or sparse array of shape (queries, gallery items)
            Whole grades, where 0 is not relevant.
        ignore : as for `Pairs`, optional

        Returns
        -------
        Pairs

        Examples
        --------
        >>> truth = rg.Pairs.from_grades([[1, 3, 0]])
        >>> rg.evaluate(rg.Distances([[0.1, 0.2, 0.3]]), truth, "acg@2")["acg@2"]
        2.0
        """
        from scipy.sparse import coo_array

        table = matrix if is_sparse(matrix) else as_array(matrix, "grades")
        check_table(table.shape, "grades")
        entries = coo_array(table if is_sparse(table) else as_whole(table, "grades"), copy=True)
        entries.sum_duplicates()
        grades = as_whole(entries.data, "grades")
        if np.any(grades < 0):
            raise InputError(f"grades must not be negative, but holds {grades.min()}. Use ignore for junk.")
        codes = entries.row.astype(np.int64) << _SHIFT | entries.col
        order = np.argsort(codes)
        order = order[grades[order] > 0]
        pairs = cls.__new__(cls)
        pairs._fill(codes[order], grades[order], (table.shape[0], table.shape[1]), ignore)
        return pairs

    def _fill(self, codes: Array, grades: Array | None, shape: tuple[int, int | None], ignore: Any) -> None:
        self.queries, self.gallery = shape
        if not self.queries:
            raise InputError("indices is empty: there are no queries.")
        ignored = np.zeros(0, np.int64) if ignore is None else self._ignored_codes(ignore)
        self._greatest = int((np.concatenate([codes, ignored]) & (2**_SHIFT - 1)).max(initial=-1))
        # The last code is beyond all others, so that every search lands on one.
        kept = np.append(ignored, 2**62)[np.searchsorted(ignored, codes)] != codes
        self._relevant, self._ignored = _lists(codes[kept], self.queries), _lists(ignored, self.queries)
        self._grades = None if grades is None or np.all(grades == 1) else grades[kept]

    def _ignored_codes(self, ignore: Any) -> Array:
        if is_sparse(ignore) or "bool" in str(getattr(ignore, "dtype", "")).lower():
            mask = ignore if is_sparse(ignore) else as_array(ignore, "ignore")
            check_table(mask.shape, "ignore")
            if self.gallery not in (None, mask.shape[1]):
                raise InputError(f"ignore has {mask.shape[1]} columns, but grades has {self.gallery}.")
            rows, items = mask.nonzero()
            codes, queries = _distinct(rows.astype(np.int64) << _SHIFT | items), mask.shape[0]
            self.gallery = mask.shape[1]
        else:
            codes, queries = _pair_codes(ignore, "ignore")
        if queries != self.queries:
            raise InputError(f"ignore has {queries} rows, but there are {self.queries} queries.")
        return codes

    def splits(self, extent: Extent) -> list[Split]:
        splits = super().splits(extent)
        gallery = self.gallery if extent.columns is None else extent.columns
        if gallery is not None and self._greatest >= gallery:
            raise beyond_gallery("Pairs", self._greatest, gallery)
        return splits

    def describe(self) -> list[str]:
        ignored = len(self._ignored.items)
        return [f"{ignored} listed pair(s) are ignored"] if ignored else []

    def judge_all(self, rows: Array) -> Judgments:
        relevant = self._relevant.take(rows)
        places = relevant.positions()
        grades = None if self._grades is None else self._grades[places]
        lists = Ragged.of_runs(relevant.counts, relevant.items[places])
        return Judgments(lists, grades, (self._ignored.take(rows),))

    @property
    def top_grade(self) -> int:
        return 1 if self._grades is None else int(self._grades.max(initial=1))

    def most_relevant(self) -> Array:
        return self._relevant.counts

    def fingerprint(self) -> str:
        grades = [] if self._grades is None else [self._grades]
        return digest("pairs", *self._relevant[1:], *self._ignored[1:], *grades)
