"""Relevance that is listed pair by pair."""

from collections.abc import Mapping, Set
from typing import Any, TypeVar

import numpy as np

from rankgauge.arrays import Array, as_array, as_whole, check_table, is_sparse
from rankgauge.arrays.indexing import beyond_gallery, cached_chunks
from rankgauge.arrays.ragged import Ragged, offsets, owners
from rankgauge.errors import InputError
from rankgauge.truth.base import Extent, Relevance, Split, digest
from rankgauge.truth.judgments import Judgments

_SHIFT = 31
Kind = TypeVar("Kind", bound="Pairs")


def _distinct_lists(counts: Array, items: Array) -> Ragged:
    """Each query's items in order, without repeats or padding. Chunks that fit the cache keep it linear."""
    starts, kept, filled = offsets(counts), np.empty(len(items), np.int32), 0
    distinct = np.empty_like(counts)
    for chunk in cached_chunks(len(counts), len(items) // max(1, len(counts))):
        of_chunk = items[starts[chunk.start] : starts[chunk.stop]]
        codes = np.sort((owners(counts[chunk]).astype(np.int64) << _SHIFT | of_chunk)[of_chunk >= 0])
        codes = codes[np.diff(codes, prepend=-1) != 0]
        distinct[chunk] = np.bincount(codes >> _SHIFT, minlength=chunk.stop - chunk.start)
        kept[filled : filled + len(codes)] = codes & (2**_SHIFT - 1)
        filled += len(codes)
    return Ragged.of_runs(distinct, kept[:filled])


def _read_lists(lists: Any, name: str) -> Ragged:
    if isinstance(lists, Ragged):
        return _distinct_lists(lists.counts, lists.items)
    if isinstance(lists, Mapping | str) or not np.iterable(lists):
        raise InputError(f"{name} must be a list that holds each query's gallery indices, in query order.")
    if hasattr(lists, "shape") and str(getattr(lists, "dtype", "")) != "object":
        table = as_array(lists, name)
        counts, items = np.full(len(table), table[:1].size), table.ravel()
    else:
        runs = [as_array(list(run) if isinstance(run, Set) else run, name).ravel() for run in lists]
        counts = np.array([len(run) for run in runs], int)
        items = np.concatenate([run for run in runs if len(run)] or [np.zeros(0, int)])
    whole = as_whole(items, name)
    least, greatest = int(whole.min(initial=0)), int(whole.max(initial=0))
    if items.dtype == bool or (counts.min(initial=3) > 2 and len(items) and least == 0 and greatest <= 1):
        mend = "pass it as a bool array" if name != "indices" else "use Pairs.from_grades"
        raise InputError(f"{name} looks like a 0/1 mask, not like gallery indices. For a mask, {mend}.")
    if least < -1 or greatest >= 2**_SHIFT - 1:
        wrong = least if least < -1 else greatest
        raise InputError(f"{name} holds {wrong}, which is no gallery index. Only -1 may pad a row.")
    return _distinct_lists(counts, whole)


def describe_lists(ignored_pairs: int, has_candidates: bool) -> list[str]:
    words = [f"{ignored_pairs} listed pair(s) are ignored"] if ignored_pairs else []
    return [*words, "each query ranks only its candidates"] if has_candidates else words


class Pairs(Relevance):
    """Each query's relevant gallery items, listed by index.

    Parameters
    ----------
    indices : a list of lists, or an array of shape (queries, most relevant items)
        Counted from 0. -1 pads a short row.
    ignore : the same, or a bool array of shape (queries, gallery items), optional
        Items that leave the query's ranking.
    candidates : the same, optional
        The only items that each query ranks, in any order. A relevant item that is no candidate is a miss.

    Examples
    --------
    >>> truth = rg.Pairs([[2]], ignore=[[0]])
    >>> rg.evaluate(rg.Distances([[0.1, 0.2, 0.3]]), truth, "mrr")["mrr"]
    0.5
    """

    _shown = ("from_grades",)
    suits_named_presets = True
    unfindable: Ragged | None = None  # for each query, the grades of relevant items that the gallery lacks
    default_metrics = ("map", "mrr", "hit@1", "recall@10")

    def __init__(self, indices: Any, *, ignore: Any = None, candidates: Any = None) -> None:
        self._fill(_read_lists(indices, "indices"), None, None, ignore, candidates)

    @classmethod
    def from_grades(cls, matrix: Any, *, ignore: Any = None, candidates: Any = None) -> "Pairs":
        """Make the truth from graded relevance, as nDCG uses.

        Parameters
        ----------
        matrix : dense or sparse array of shape (queries, gallery items)
            Whole grades, where 0 is not relevant.
        ignore, candidates : as for `Pairs`, optional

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
        order = np.lexsort((entries.col, entries.row))
        order = order[grades[order] > 0]
        relevant = Ragged.of_pairs(entries.row[order], entries.col[order], table.shape[0])
        return cls.of_ragged(relevant, grades[order], table.shape[1], ignore, candidates)

    @classmethod
    def of_ragged(
        cls: type[Kind], relevant: Ragged, grades: Array, gallery: int | None, ignore: Any, candidates: Any
    ) -> Kind:
        """From each query's sorted relevant items, and a grade for each of them."""
        pairs = cls.__new__(cls)
        pairs._fill(relevant, grades, gallery, ignore, candidates)
        return pairs

    def _fill(
        self, relevant: Ragged, grades: Array | None, gallery: int | None, ignore: Any, candidates: Any
    ) -> None:
        self.queries, self.gallery = len(relevant.begin), gallery
        if not self.queries:
            raise InputError("indices is empty: there are no queries.")
        self._ignored = self._read_items(
            np.zeros((self.queries, 0), int) if ignore is None else ignore, "ignore"
        )
        if candidates is not None:
            self.candidates = self._read_items(candidates, "candidates")
            if empty := np.count_nonzero((self.candidates.counts == 0) & (relevant.counts > 0)):
                self.warnings = (
                    f"{empty} judged queries have an empty list of candidates, and find nothing.",
                )
        self._greatest = int(max(relevant.items.max(initial=-1), self._ignored.items.max(initial=-1)))
        self._relevant, self._grades = relevant, None if grades is None or np.all(grades == 1) else grades
        if len(self._ignored.items):
            rows, items = relevant.pairs()
            kept = ~self._ignored.take(rows).holds(items)
            self._relevant = Ragged.of_pairs(rows[kept], items[kept], self.queries)
            self._grades = None if self._grades is None else self._grades[kept]

    def _read_items(self, given: Any, name: str) -> Ragged:
        """Some items for each query, from lists or from a mask."""
        if is_sparse(given) or "bool" in str(getattr(given, "dtype", "")).lower():
            mask = given.tocsr() if is_sparse(given) else as_array(given, name)
            check_table(mask.shape, name)
            if self.gallery not in (None, mask.shape[1]):
                raise InputError(f"{name} has {mask.shape[1]} columns, but grades has {self.gallery}.")
            rows, items = mask.nonzero()
            lists, self.gallery = (
                _distinct_lists(np.bincount(rows, minlength=mask.shape[0]), items),
                mask.shape[1],
            )
        else:
            lists = _read_lists(given, name)
        if len(lists.begin) != self.queries:
            raise InputError(f"{name} has {len(lists.begin)} rows, but there are {self.queries} queries.")
        return lists

    def splits(self, extent: Extent) -> list[Split]:
        splits = super().splits(extent)
        gallery = self.gallery if extent.columns is None else extent.columns
        if gallery is not None and self._greatest >= gallery:
            raise beyond_gallery("Pairs", self._greatest, gallery)
        if (
            gallery is not None
            and self.candidates is not None
            and (last := self.candidates.items.max(initial=0)) >= gallery
        ):
            raise beyond_gallery("candidates", int(last), gallery)
        return splits

    def describe(self) -> list[str]:
        return describe_lists(len(self._ignored.items), self.candidates is not None)

    def judge_all(self, rows: Array) -> Judgments:
        relevant = self._relevant.take(rows)
        places = relevant.positions()
        grades = None if self._grades is None else self._grades[places]
        lists = Ragged.of_runs(relevant.counts, relevant.items[places])
        unfindable = None if self.unfindable is None else self.unfindable.take(rows)
        return Judgments(lists, grades, (self._ignored.take(rows),), unfindable)

    @property
    def top_grade(self) -> int:
        return 1 if self._grades is None else int(self._grades.max(initial=1))

    def most_relevant(self) -> Array:
        return self._relevant.counts

    def fingerprint(self) -> str:
        grades = [] if self._grades is None else [self._grades]
        candidates = [] if self.candidates is None else [digest("candidates", *self.candidates[1:])]
        return digest("pairs", *self._relevant[1:], *self._ignored[1:], *grades, *candidates)
