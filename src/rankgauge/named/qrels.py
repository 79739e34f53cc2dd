"""Judgments by name, and joining them to the rows and columns of some scores."""

import copy
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain, islice
from os import PathLike
from typing import Any

import numpy as np

from rankgauge.arrays.ragged import Ragged
from rankgauge.convention import Convention
from rankgauge.errors import InputError
from rankgauge.evaluation.named_truth import (
    NamedTruth,
    as_distinct_names,
    as_text_names,
    by_query_name,
    nothing_in_common,
)
from rankgauge.io.atomic import FilePath
from rankgauge.scores.lists import ScoredLists
from rankgauge.scores.named_lists import NamedLists, among_gallery, without_gallery
from rankgauge.truth.base import Extent, Split, digest
from rankgauge.truth.pairs import Pairs, describe_lists

Lists = Mapping[Any, Iterable[Any]] | NamedLists | FilePath


def _grade(query: str, item: str, given: Any) -> int:
    if type(given) is int and abs(given) < 2**31:  # nearly always, and the checks below are slow
        return given
    grade = given.item() if getattr(given, "ndim", None) == 0 else given
    if not isinstance(grade, int | float) or not -(2**31) < grade < 2**31 or grade % 1:
        raise InputError(
            f"The judgments give {item!r} the grade {given!r} for query {query!r}, but grades are whole "
            "numbers below 2^31."
        )
    return int(grade)


def _read_judgments(given: Any) -> dict[str, dict[str, int]]:
    """Each judged query's grades, with the queries sorted by name."""
    if isinstance(given, str | PathLike):
        from rankgauge.files.runs_and_qrels import read_qrels

        given = read_qrels(given)
    judgments = {}
    for query, judged in sorted(by_query_name(given, "The judgments", "{query: {item: grade}}").items()):
        what = f"The judgments of query {query!r}"
        if isinstance(judged, Mapping):
            grades = zip(as_distinct_names(judged, what), judged.values(), strict=True)
            judgments[query] = {item: _grade(query, item, grade) for item, grade in grades}
        else:
            judgments[query] = dict.fromkeys(as_text_names(judged, what), 1)
    if not any(judgments.values()):
        raise InputError("The judgments are empty.")
    return {query: judged for query, judged in judgments.items() if judged}


def _read_lists(given: Lists, what: str, queries: Collection[str]) -> dict[str, list[str]]:
    """Each of these queries' list, if it has one, sorted and without repeats."""
    if isinstance(given, str | PathLike):
        from rankgauge.files.runs_and_qrels import read_lists

        given = read_lists(given)
    if isinstance(given, NamedLists):
        items = iter(given.items)
        given = {query: list(islice(items, n)) for query, n in zip(given.queries, given.counts, strict=True)}
    lists = by_query_name(given, what, "{query: [items]}")
    if lists and lists.keys().isdisjoint(queries):
        raise InputError(nothing_in_common("query", queries, lists, what))
    return {
        query: sorted(set(as_text_names(lists[query], f"{what} of query {query!r}")))
        for query in queries
        if query in lists
    }


def names_of_side(given: Iterable[Any], argument: str) -> list[str]:
    """A name for each row of some scores, or for each column."""
    if not (names := as_distinct_names(given, argument)):
        raise InputError(f"{argument} is empty.")
    return names


def _ragged(lists: list[list[int]]) -> Ragged:
    return Ragged.of_runs(np.array([len(each) for each in lists]), np.fromiter(chain(*lists), np.int32))


def about_run(run: NamedLists, lists: ScoredLists, judged: set[str]) -> None:
    """Warn if a run lists none of the `judged` items."""
    if judged.isdisjoint(run.items):
        lists.warnings += (
            nothing_in_common("item", sorted(judged), dict.fromkeys(run.items[:99]), "the run"),
        )


class _Joined(Pairs):
    """The judgments in the numbering of some scores."""

    by_name = True
    of_names: str

    def fingerprint(self) -> str:
        return self.of_names

    def why_nothing_is_relevant(self) -> str:
        return "no judged query that has scores has an item of grade 1 or more that is not ignored"


class Qrels(NamedTruth):
    """Judgments that name their queries and items, as those of TREC, BEIR, MTEB and MMEB do.

    The queries are those with at least one judgment. A relevant item that the gallery or the run lacks still
    counts, and is never found. The rules are by default trec_eval's, but with ties averaged.

    Parameters
    ----------
    judgments : dict, str or Path
        `{query: {item: grade}}`, `{query: [relevant items]}`, or a file of judgments. A grade of 1 or more is
        relevant. Names are text, and whole numbers stand for their digits.
    query_names, gallery_names : lists of str or int, optional
        A name for each row and for each column of the scores, in any order. Only a `Run` needs none.
    candidates : dict, Run, str or Path, optional
        `{query: [items]}`, or any run: the only items that each query ranks. A relevant item that is no
        candidate is a miss.
    ignore : dict, optional
        `{query: [items]}` that leave the query's ranking and its judgments.

    Examples
    --------
    >>> truth = rg.Qrels({"q1": {"d2": 2, "d7": 1}}, query_names=["q1"], gallery_names=["d1", "d2", "d7"])
    >>> rg.evaluate(rg.Similarities([[0.8, 0.9, 0.1]]), truth, "recall@2").by_query("recall@2")
    {'q1': 0.5}
    """

    no_relevant = "zero"
    convention = Convention.preset("trec", ties="expected")
    default_metrics = ("ndcg@10", "map", "mrr", "recall@100", "hit@1")
    suits_named_presets = True

    def __init__(
        self,
        judgments: Mapping[Any, Any] | FilePath,
        *,
        query_names: Iterable[Any] | None = None,
        gallery_names: Iterable[Any] | None = None,
        candidates: Lists | None = None,
        ignore: Lists | None = None,
    ) -> None:
        self.judgments = _read_judgments(judgments)
        self.query_names = None if query_names is None else names_of_side(query_names, "query_names")
        self.gallery_names: Sequence[str] | None = (
            None if gallery_names is None else names_of_side(gallery_names, "gallery_names")
        )
        self.ignored = {} if ignore is None else _read_lists(ignore, "ignore", self.judgments)
        self.candidates = (
            None if candidates is None else _read_lists(candidates, "candidates", self.judgments)
        )
        if self.candidates is not None and (unlisted := self.judgments.keys() - self.candidates.keys()):
            raise InputError(
                f"candidates has no list for {len(unlisted)} judged queries, such as {min(unlisted)!r}."
            )
        self.knows_gallery = gallery_names is not None

    @cached_property
    def _judged_items(self) -> set[str]:
        return set().union(*self.judgments.values())

    @cached_property
    def _named_items(self) -> dict[str, int]:
        """The names to find in the gallery, each with the column that it gets where no gallery is listed."""
        column_of: dict[str, int] = {}
        for name in chain.from_iterable(map(self._named_for, self.judgments)):
            column_of.setdefault(name, len(column_of))
        return column_of

    def _named_for(self, query: str) -> Iterable[str]:
        """The names that bear on this query. Its own is there for `self_match`."""
        if query not in self.judgments:
            return ()
        candidates = (self.candidates or {}).get(query, ())
        return chain(self.judgments[query], [query], self.ignored.get(query, ()), candidates)

    @cached_property
    def _fingerprint(self) -> str:
        ignored = {query: items for query, items in self.ignored.items() if items}
        return digest("qrels", json.dumps([self.judgments, ignored, self.candidates], sort_keys=True))

    def describe(self) -> list[str]:
        return describe_lists(sum(map(len, self.ignored.values())), self.candidates is not None)

    def names(self, extent: Extent) -> tuple[Sequence[str], Sequence[str]]:
        queries: Sequence[str] | None = self.query_names
        gallery = self.gallery_names
        if extent.one_set:
            queries, gallery = queries or gallery, gallery or queries
            if queries != gallery:
                raise InputError(
                    "The scores are of one set, in which row i and column i are the same item, but "
                    "query_names and gallery_names differ. Give one list of names, or give the scores a "
                    "query and a gallery."
                )
        if queries is None or gallery is None:
            raise InputError(
                "Qrels knows queries and items by name, so give it query_names and gallery_names: a name for "
                "each row and each column of the scores (--query-names, --gallery-names). Only a Run "
                "needs none."
            )
        return queries, gallery

    def join(self, runs: list[NamedLists]) -> tuple["Qrels", list[ScoredLists]]:
        named, joined = self._named_items, copy.copy(self)
        joined.query_names = self.query_names or list(dict.fromkeys(chain(*(run.queries for run in runs))))
        for run in runs:
            if self.judgments.keys().isdisjoint(run.queries):
                raise InputError(nothing_in_common("query", self.judgments, sorted(run.queries), "the run"))
        queries = joined.query_names
        if self.gallery_names is None:
            numbered, joined.gallery_names = without_gallery(
                runs, queries, named, "rising_name", self._named_for
            )
        else:
            numbered = [among_gallery(run, queries, self.gallery_names, "gallery_names") for run in runs]
        for run, lists in zip(runs, numbered, strict=True):
            about_run(run, lists, self._judged_items)
            if unnamed := sorted((self.judgments.keys() & run.queries).difference(queries)):
                lists.warnings += (
                    f"query_names lacks {len(unnamed)} of the run's judged queries, such as "
                    f"{unnamed[0]!r}. Their lists are not used.",
                )
        return joined, numbered

    def _check_sizes(self, extent: Extent) -> None:
        queries, gallery = self.names(extent)
        sides = (
            ("query_names", queries, extent.rows, "rows"),
            ("gallery_names", gallery, extent.columns, "columns"),
        )
        swapped = (extent.rows, extent.columns) == (len(gallery), len(queries))
        for argument, names, count, side in sides:
            if count not in (None, len(names)):
                hint = " Swap the two sides, or transpose (.T)." if swapped else ""
                raise InputError(
                    f"{argument} has {len(names)} names, but the scores have {count} {side}.{hint}"
                )

    def _columns(self, gallery: Sequence[str]) -> dict[str, int]:
        if not self.knows_gallery and self.query_names is not None and self.gallery_names is not None:
            return self._named_items  # as `join` numbered them
        wanted = self._named_items
        column_of = {name: column for column, name in enumerate(gallery) if name in wanted}
        if column_of.keys().isdisjoint(self._judged_items):
            raise InputError(
                nothing_in_common("item", sorted(self._judged_items), sorted(gallery[:99]), "gallery_names")
            )
        return column_of

    def _candidates(self, queries: list[str], column_of: dict[str, int]) -> Ragged | None:
        if self.candidates is None:
            return None
        try:
            return _ragged([[column_of[item] for item in self.candidates[query]] for query in queries])
        except KeyError as error:
            raise InputError(f"candidates holds {error}, which is not among gallery_names.") from None

    def _relevance(
        self, queries: list[str], column_of: dict[str, int], gallery: int | None, one_set: bool
    ) -> _Joined:
        relevant, grades, unfindable, ignored, lost = [], [], [], [], []
        for query in queries:
            left_out = set(self.ignored.get(query, ()))
            if one_set:
                left_out.add(query)
            judged = {
                item: grade
                for item, grade in self.judgments[query].items()
                if grade > 0 and item not in left_out
            }
            found = sorted((column_of[item], grade) for item, grade in judged.items() if item in column_of)
            relevant.append([column for column, _ in found])
            grades.append([grade for _, grade in found])
            absent = [item for item in judged if item not in column_of]
            unfindable.append([judged[item] for item in absent])
            lost += absent
            ignored.append([column_of[item] for item in left_out if item in column_of])
        relevance = _Joined.of_ragged(
            _ragged(relevant),
            _ragged(grades).items,
            gallery,
            _ragged(ignored),
            self._candidates(queries, column_of),
        )
        relevance.unfindable, relevance.of_names = _ragged(unfindable), self._fingerprint
        if lacking := len(relevance.unfindable.items):
            relevance.warnings += (
                f"The gallery lacks {lacking} relevant item(s), such as {min(lost)!r}. They count, and are "
                "never found.",
            )
        return relevance

    def splits(self, extent: Extent) -> list[Split]:
        self._check_sizes(extent)
        rows, gallery = self.names(extent)
        row_of = {name: row for row, name in enumerate(rows)}
        if row_of.keys().isdisjoint(self.judgments):
            raise InputError(nothing_in_common("query", self.judgments, sorted(rows), "query_names"))
        by_name = list(self.judgments)
        # The queries that have no row come last. `positions` leads back to the order by name.
        positions = np.argsort([query not in row_of for query in by_name], kind="stable")
        queries = [by_name[position] for position in positions]
        column_of = self._columns(gallery)
        size = len(gallery) if self.knows_gallery or extent.one_set else None
        relevance = self._relevance(queries, column_of, size, extent.one_set)
        if unjudged := sorted(row_of.keys() - self.judgments.keys()):
            relevance.warnings += (
                f"There is no judgment for {len(unjudged)} of the {len(rows)} queries, such as "
                f"{unjudged[0]!r}. Such queries are left out.",
            )
        in_scores = np.array([row_of.get(query, -1) for query in queries])
        return [
            Split(
                relevance,
                queries=in_scores,
                positions=positions,
                query_names=queries,
                self_items=np.array([column_of.get(query, -1) for query in queries]),
                unscored=np.flatnonzero(in_scores < 0),
            )
        ]
