"""Makes a truth of a benchmark, by finding its items among the rows and columns of the user's scores."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from os import PathLike

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.evaluation.case import same_items
from rankgauge.evaluation.named_truth import NamedTruth, as_distinct_names, nothing_in_common
from rankgauge.named.qrels import about_run
from rankgauge.named.run import Run
from rankgauge.protocols.annotations import Annotations, GivenNames
from rankgauge.protocols.benchmark import Benchmark
from rankgauge.protocols.name_matching import BenchmarkItems, missing, respelt, rows_of
from rankgauge.scores.lists import RankedLists, ScoredLists
from rankgauge.scores.named_lists import NamedLists, NumberedRun, among_gallery, without_gallery
from rankgauge.truth.base import Extent, Split


def _needed(benchmark: Benchmark, columns: bool) -> Array:
    """The items among the benchmark's rows, or among its columns, that some split uses."""
    used = np.zeros(len(benchmark.columns if columns else benchmark.rows), bool)
    for split in benchmark.splits:
        items = split.queries if split.transposed == columns else split.gallery
        used[slice(None) if items is None else items] = True
    return np.flatnonzero(used)


@dataclass
class RowFinder:
    """Finds the benchmark's items in the user's array, for one side: the scores' rows or their columns."""

    protocol: str
    items: BenchmarkItems
    given: GivenNames | None
    named_rows: Array | None  # with names, each item's row or -1, and then those of any distractors
    open_ended: bool = False  # whether distractors may follow the items

    def check_named(self, needed: Array) -> None:
        if self.given is None or self.named_rows is None:
            return
        if len(absent := needed[self.named_rows[needed] < 0]):
            raise missing(self.items, absent, *self.given, self.protocol)

    def accepts(self, count: int) -> bool:
        if self.given is not None:
            return count == len(self.given.names)
        if self.open_ended:
            return count >= len(self.items)
        return count in (len(self.items), *map(len, self.items.subsets))

    def rows(self, count: int | None) -> Array | None:
        """Each item's row in an array of this length. None if item i is in row i."""
        if self.given is not None or count is None or count >= len(self.items):
            return self.named_rows
        rows = np.full(len(self.items), -1)
        rows[next(subset for subset in self.items.subsets if len(subset) == count)] = np.arange(count)
        return rows

    def names_of_rows(self, count: int | None) -> list[str]:
        """What to call each row of an array of this length."""
        count = count or len(self.items)
        if self.given is not None:
            return self.given.names
        names, rows = [str(name) for name in self.items.names], self.rows(count)
        if rows is None:
            return names + [f"item {row}" for row in range(len(names), count)]
        return [names[item] for item in np.argsort(rows)[-count:]]

    def refusal(self, count: int, side: str, hint: str) -> InputError:
        if self.given is not None:
            return InputError(
                f"The scores have {count} {side}, but {self.given.argument} has {len(self.given.names)} "
                f"names. Give one name for each.{hint}"
            )
        fewer = [str(len(subset)) for subset in self.items.subsets if len(subset) < len(self.items)]
        return InputError(
            f"The scores have {count} {side}, but {self.protocol} expects "
            f"{'at least ' if self.open_ended else ''}{len(self.items)} {self.items.noun}"
            f"{f' (or the {fewer[-1]} that this side needs)' if fewer else ''}, beginning with "
            f"{self.items.names[0]!r}.{hint or ' For other rows, or another order, give their names.'}"
        )


def _in_user_rows(items: Array | None, rows: Array | None) -> Array | None:
    """The user's row for each of these items. For `items`, None is all; for `rows`, it is the same order."""
    if rows is None:
        return items
    return rows if items is None else rows[items]


class Protocol(NamedTruth):
    """A benchmark's official protocol, as `rg.protocol` gives it.

    Attributes
    ----------
    query_names, gallery_names : list
        What to embed for the scores' rows and columns, in the order that is assumed without names.
    """

    _shown = ("query_names", "gallery_names", "read_run")

    def __init__(self, benchmark: Benchmark, annotations: Annotations) -> None:
        self.name, self.benchmark = annotations.protocol, benchmark
        self.query_names, self.gallery_names = list(benchmark.rows.names), list(benchmark.columns.names)
        self.convention, self.default_metrics = benchmark.convention, benchmark.metrics
        self.no_relevant = benchmark.convention.no_relevant or "skip"
        self.warnings, self.encoding = benchmark.warnings, annotations.loader.options.encoding
        self.suits_named_presets = benchmark.columns.verbatim and benchmark.open_order is not None
        # the names behind a run's columns, where no gallery is listed
        self.listed_items: Sequence[str] | None = None
        open_ended = benchmark.with_distractors is not None
        query, gallery = annotations.query_names, annotations.gallery_names
        rows = None if query is None else rows_of(benchmark.rows, *query)
        if benchmark.one_list and gallery is query:
            columns = rows
        else:
            columns = None if gallery is None else rows_of(benchmark.columns, *gallery)
        self.sides = (
            RowFinder(self.name, benchmark.rows, query, rows),
            RowFinder(self.name, benchmark.columns, gallery, columns, open_ended),
        )
        self.sides[0].check_named(_needed(benchmark, columns=False))
        self.sides[1].check_named(_needed(benchmark, columns=True))
        self._check_sides_differ()
        if open_ended:
            self._append_distractors()

    def _check_sides_differ(self) -> None:
        """Refuse a row that names an item of both sides, as an id can be an image's and a caption's."""
        query, gallery = self.sides
        if self.benchmark.one_list or query.given is None or query.given is not gallery.given:
            return
        both = np.intersect1d(np.asarray(query.named_rows), np.asarray(gallery.named_rows))
        for row in both[both >= 0][:1]:
            raise InputError(
                f"Row {row} of {query.given.argument}, {query.given.names[row]!r}, is ambiguous: it names "
                f"one of the {query.items.noun} and one of the {gallery.items.noun}. Give each side its own "
                "array and names."
            )

    def _append_distractors(self) -> None:
        """Every further named row joins the gallery, unless it is a query."""
        query, gallery = self.sides
        if gallery.given is None or gallery.named_rows is None:
            return
        taken = [gallery.named_rows]
        # Topics and documents are named apart, but an image is the same image on either side.
        if gallery.given is query.given or not query.items.verbatim:
            taken.append(rows_of(query.items, *gallery.given))
        others = np.setdiff1d(np.arange(len(gallery.given.names)), np.concatenate(taken))
        gallery.named_rows = np.concatenate([gallery.named_rows, others])

    @property
    def directions(self) -> dict[str, bool]:
        return {split.direction: split.transposed for split in self.benchmark.splits if split.direction}

    def describe(self) -> list[str]:
        return [f"the protocol {self.name}: {self.benchmark.rules}"]

    def assumed_order(self) -> str:
        """Sentences on the order that is assumed for each side without names."""
        return " ".join(
            dict.fromkeys(side.items.assumed_order() for side in self.sides if side.given is None)
        )

    def accepts(self, *counts: int | None) -> bool:
        """Whether scores may have this many rows and columns."""
        return all(n is None or side.accepts(n) for side, n in zip(self.sides, counts, strict=False))

    def check(self, extent: Extent) -> None:
        """Refuse scores that do not fit. The kernels trust the splits' indices."""
        query, gallery = self.sides
        if self.benchmark.only_runs and self.listed_items is None:
            raise InputError(self.benchmark.only_runs)
        if extent.one_set and not self.benchmark.one_list and (query.given is None or gallery.given is None):
            raise InputError(
                f"{self.name} needs scores of {len(query.items)} {query.items.noun} against "
                f"{len(gallery.items)} {gallery.items.noun}, but these are of one array. Give two, or the "
                "names of its rows."
            )
        hint = ""
        if self.accepts(extent.columns, extent.rows):
            hint = f" The rows must be the {query.items.noun}: swap the two sides, or transpose (.T)."
        elif extent.width is not None and self.accepts(extent.width):
            hint = " If features are in columns, transpose them (.T)."
        nouns = ("rows", "rows" if extent.one_set else "columns")
        if extent.width is not None and not extent.one_set:
            nouns = ("rows of query features", "rows of gallery features")
        for side, count, noun in zip(self.sides, extent[:2], nouns, strict=True):
            if count is not None and not side.accepts(count):
                raise side.refusal(count, noun, hint)

    def splits(self, extent: Extent) -> list[Split]:
        self.check(extent)
        rows, columns = (side.rows(count) for side, count in zip(self.sides, extent[:2], strict=True))
        splits = self.benchmark.splits
        if self.benchmark.with_distractors is not None:
            splits = self.benchmark.with_distractors(extent.columns if columns is None else len(columns))
        named = []
        for split in splits:
            queries = _in_user_rows(split.queries, columns if split.transposed else rows)
            names = self.sides[split.transposed].names_of_rows(extent[split.transposed])
            split = replace(
                split,
                queries=queries,
                gallery=_in_user_rows(split.gallery, rows if split.transposed else columns),
                row_of_query=None if split.row_of_query is None else _in_user_rows(split.row_of_query, rows),
                query_names=names[: split.relevance.queries]
                if queries is None
                else [names[row] for row in queries.tolist()],
            )
            named.append(split)
        return self._with_self_items(named, extent) if self.suits_named_presets else named

    def _with_self_items(self, splits: list[Split], extent: Extent) -> list[Split]:
        """For a benchmark whose topics and documents are named alike, and whose splits have the same ones."""
        topics, gallery = splits[0].query_names or (), self.names(extent)[1]
        if splits[0].gallery is not None:
            gallery = [gallery[item] for item in splits[0].gallery.tolist()]
        elif self.listed_items is not None:
            # `join` numbers them first.
            gallery = list(islice(gallery, len(self.sides[1].items) + len(topics)))
        wanted = set(topics)
        item_of = {name: item for item, name in reversed(list(enumerate(gallery))) if name in wanted}
        items = np.array([item_of.get(topic, -1) for topic in topics])
        return [replace(split, self_items=items) for split in splits]

    def names(self, extent: Extent) -> tuple[Sequence[str], Sequence[str]]:
        query, gallery = self.sides
        return query.names_of_rows(extent.rows), self.listed_items or gallery.names_of_rows(extent.columns)

    def respelt(self, given: Sequence[str], known: Sequence[str]) -> list[str]:
        return respelt(given, known, self.benchmark.rows.verbatim)

    def _spelt_as_here(
        self, run: NamedLists, queries: list[str], gallery: list[str], transposed: bool
    ) -> NamedLists:
        asking, listed = (side.items for side in (self.sides[::-1] if transposed else self.sides))
        run = copy.copy(run)
        run.queries = as_distinct_names(respelt(run.queries, queries, asking.verbatim), "The run's queries")
        if set(run.queries).isdisjoint(queries):
            raise InputError(nothing_in_common("query", queries, run.queries, "the run"))
        if unjudged := sorted(set(run.queries).difference(queries)):
            run.warnings += (
                f"{len(unjudged)} of the run's queries, such as {unjudged[0]!r}, are not among the "
                f"{asking.noun} of {self.name}, and are left out.",
            )
        if not listed.verbatim:
            distinct = list(set(run.items))
            spelling = dict(zip(distinct, respelt(distinct, gallery, False), strict=True))
            if len(set(spelling.values())) < len(distinct):
                raise InputError(f"The run spells one of the {listed.noun} in two ways. Give each one name.")
            run.items = tuple(spelling[item] for item in run.items)
        return run

    def check_takes_a_run(self) -> None:
        if len(self.directions) > 1 or any(split.trial or split.fold for split in self.benchmark.splits):
            raise InputError(
                f"{self.name} ranks in several directions or galleries, which one run cannot hold. It needs "
                "features or scores."
            )

    def join(self, runs: list[NamedLists]) -> tuple["Protocol", list[ScoredLists]]:
        self.check_takes_a_run()
        benchmark, joined = self.benchmark, copy.copy(self)
        main = benchmark.splits[0]
        # A run's top items say nothing of how it would rank a narrower gallery.
        narrower = [
            split
            for split in benchmark.splits
            if not same_items(split.gallery, main.gallery) or split.narrowed
        ]
        if narrower:
            kept = [split for split in benchmark.splits if split not in narrower]
            joined.benchmark = replace(benchmark, splits=kept)
            left_out = " and ".join(split.name for split in narrower)
            joined.warnings += (f"{left_out} ranks a narrower gallery than the run did, and is left out.",)
        queries, gallery = map(list, self.names(Extent(None, None))[:: -1 if main.transposed else 1])
        runs = [self._spelt_as_here(run, queries, gallery, main.transposed) for run in runs]
        if benchmark.open_order is None or self.sides[1].given is not None:
            origin = f"the {self.sides[not main.transposed].items.noun} of {self.name}"
            return joined, [among_gallery(run, queries, gallery, origin) for run in runs]
        known = {name: column for column, name in enumerate(dict.fromkeys(gallery + queries))}
        numbered, joined.listed_items = without_gallery(runs, queries, known, benchmark.open_order)
        for run, lists in zip(runs, numbered, strict=True):
            about_run(run, lists, set(gallery))
        return joined, numbered

    def read_run(self, path: str | PathLike[str]) -> RankedLists:
        """Read a run as the scores for this protocol. `rg.Run(path)` gives the same result.

        Parameters
        ----------
        path : str or path

        Returns
        -------
        RankedLists
            Numbered as `query_names` and `gallery_names` are.

        Examples
        --------
        >>> from pathlib import Path
        >>> _ = Path("qrels.txt").write_text("301 0 d7 1")
        >>> _ = Path("run.txt").write_text("301 Q0 d7 1 2.5 mine")
        >>> trec = rg.protocol("trec", "qrels.txt")
        >>> rg.evaluate(trec.read_run("run.txt"), trec)["map"]
        1.0
        """
        run = Run.of_file(path, self.encoding)
        return NumberedRun(run, self.join([run])[1][0])
