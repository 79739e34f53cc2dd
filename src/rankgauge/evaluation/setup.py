"""Joining scores to the splits of a truth."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import EVERYTHING, Selection, as_selection, beyond_gallery
from rankgauge.errors import InputError, unknown
from rankgauge.evaluation.queries import choose, grouped
from rankgauge.scores.base import Scores
from rankgauge.scores.shards import part_lengths, read_as_shards
from rankgauge.truth.base import Extent, Split, Truth
from rankgauge.truth.fingerprint import digest

AnyScores = Scores | Mapping[str, Scores]
ONE_SET = "no gallery, so each item queries all the others"


def same_items(first: Array | None, second: Array | None) -> bool:
    if first is None or second is None:
        return first is second
    return np.array_equal(first, second)


def _selection(items: Array | None) -> Selection:
    return EVERYTHING if items is None else as_selection(items)


@dataclass(eq=False)
class Source:
    """One of the caller's scores."""

    scores: Scores
    transposed: bool = False  # whether its queries are what the truth calls the columns
    # Trials mostly share their queries, so the last selection of them is kept.
    _last: tuple[bool, Array | None, Scores] | None = field(default=None, repr=False)

    @property
    def extent(self) -> Extent:
        scores, offers = self.scores, self.scores.uncorrected.offers
        width = scores.bits if offers.embeddings is None else offers.embeddings.query.width
        sizes: list[int | None] = [scores.shape[0], scores.shape[1] if offers.lists is None else None]
        # Lists that never hold a 0 may count from 1, so they prove nothing about the gallery's size.
        listed = scores.shape[1] if offers.lists is not None and np.any(offers.lists == 0) else 0
        rows, columns = sizes[::-1] if self.transposed else sizes
        return Extent(rows, columns, scores.one_set, width, listed)

    def of(self, split: Split) -> Scores:
        """The split's queries against its gallery."""
        flip = split.transposed != self.transposed
        if self._last is None or self._last[0] != flip or not same_items(self._last[1], split.queries):
            oriented = self.scores.transposed() if flip else self.scores
            self._last = flip, split.queries, oriented.select(_selection(split.queries))
        return self._last[2].select(EVERYTHING, _selection(split.gallery))


@dataclass(frozen=True, eq=False)
class Case:
    """A split, with the scores that rank it."""

    split: Split
    source: Source

    @property
    def scores(self) -> Scores:
        return self.source.of(self.split)

    @property
    def lists(self) -> Array | None:
        return self.source.scores.offers.lists

    @property
    def gallery(self) -> int | None:
        """How many items it has, if that is known."""
        if self.split.gallery is not None:
            return len(self.split.gallery)
        if self.lists is not None:
            return self.split.relevance.gallery
        return self.source.scores.shape[self.split.transposed == self.source.transposed]

    @property
    def ranks(self) -> int:
        """How many of a query's ranks are known."""
        return (self.gallery or 0) if self.lists is None else int(self.lists.shape[1])

    @property
    def scanned_width(self) -> int:
        """For the progress bar, as is `fitting_pairs`."""
        return self.ranks if self.lists is None else self.source.scores.shape[1]

    @property
    def fitting_pairs(self) -> int:
        return self.scores.fitting_pairs() if self.source.scores.depends_on_split else 0

    def in_queries(self, queries: Array) -> Array:
        """The split's own query indices as those of the scores."""
        return queries if self.split.queries is None else self.split.queries[queries]

    def in_gallery(self, items: Array) -> Array:
        """The split's own gallery indices as those of the scores. -1 stays."""
        return items if self.split.gallery is None else np.where(items < 0, -1, self.split.gallery[items])


@dataclass(frozen=True)
class Setup:
    truth: Truth
    cases: list[Case]
    extent: Extent
    some_queries: bool  # whether the caller chose among the queries

    @cached_property
    def scopes(self) -> dict[str, list[Case]]:
        """The trials and folds of each split and direction."""
        scopes: dict[str, list[Case]] = {}
        for case in self.cases:
            scopes.setdefault(case.split.scope, []).append(case)
        return scopes

    @property
    def sources(self) -> list[Scores]:
        return [source.scores for source in dict.fromkeys(case.source for case in self.cases)]

    @property
    def code_lengths(self) -> dict[str, int]:
        """For each direction that hash codes rank."""
        return {case.split.direction: bits for case in self.cases if (bits := case.source.scores.bits)}

    def first_trial(self, scope: str | None = None) -> list[Case]:
        cases = self.scopes[self.cases[0].split.scope if scope is None else scope]
        return [case for case in cases if case.split.trial == cases[0].split.trial]

    def queries_in(self, scope: str) -> int:
        return max(int(case.split.places.max()) for case in self.scopes[scope]) + 1

    def fingerprint_of(self, scope: str) -> str:
        prints = [case.split.fingerprint for case in self.scopes[scope]]
        return (
            prints[0] if len(prints) == 1 else digest(*prints, *(c.split.places for c in self.scopes[scope]))
        )

    @property
    def fingerprint(self) -> str:
        prints = list(dict.fromkeys(map(self.fingerprint_of, self.scopes)))
        own = self.truth.identify([case.split for case in self.cases], self.extent)
        return own or (prints[0] if len(prints) == 1 else digest(*prints))

    @property
    def sizes(self) -> tuple[int, int | None]:
        """The first scope's queries and gallery items."""
        cases = self.first_trial()
        return sum(len(case.split.asked) for case in cases), sum(case.gallery or 0 for case in cases) or None

    @property
    def protocol(self) -> list[str]:
        words = self.truth.describe()
        if any(case.split.relevance.one_set for case in self.cases):
            words.append(ONE_SET)
        if self.code_lengths and len({scores.bits for scores in self.sources}) > 1:
            words += [f"{direction} has {bits} bits" for direction, bits in self.code_lengths.items()]
        if self.some_queries:
            every = sum(case.split.relevance.queries for case in self.first_trial())
            words.append(f"{self.sizes[0]} of the {every} queries were chosen")
        return list(dict.fromkeys([*words, *(text for scores in self.sources for text in scores.protocol)]))


def _checked(scores: object, name: str = "scores") -> Scores:
    if not isinstance(scores, Scores):
        raise InputError(
            f"{name} is a {type(scores).__name__}. Say what it holds by wrapping it: rg.Hamming, rg.Cosine, "
            "rg.Dot, rg.Euclidean, rg.Similarities, rg.Distances or rg.RankedLists."
        )
    return scores.refreshed()


def _sources(scores: object, truth: Truth) -> dict[str, Source]:
    """By direction, or under the empty name where one serves them all."""
    directions = truth.directions
    if not isinstance(scores, Mapping):
        only = _checked(scores)
        if only.offers.lists is None or not directions:
            return {"": Source(only)}
        if len(directions) > 1:
            raise InputError(
                f"Ranked lists hold one direction, but the truth has {' and '.join(directions)}. Choose "
                "one with the direction= of Captions (--direction), or give a dict with the lists of each."
            )
        return {"": Source(only, transposed=any(directions.values()))}
    if not scores:
        raise InputError("The dict of scores is empty.")
    for name in scores:
        if not isinstance(name, str) or not name or name != name.strip() or "/" in name:
            raise InputError(f"A direction is named by a word without '/', such as 'i2t', not by {name!r}.")
        if directions and name not in directions:
            raise unknown("direction", name, directions)
    names = [name for name in directions or scores if name in scores]
    return {
        name: Source(_checked(scores[name], f"scores[{name!r}]"), directions.get(name, False))
        for name in names
    }


def _common_extent(sources: dict[str, Source]) -> Extent:
    (first_name, first), *others = sources.items()
    extent = first.extent
    for name, other in others:
        own = other.extent
        sizes = [(ours, theirs) for ours, theirs in zip(extent[:2], own[:2], strict=True) if ours and theirs]
        if any(ours != theirs for ours, theirs in sizes) or own.one_set != extent.one_set:
            raise InputError(
                f"The {first_name} scores are {first.scores!r} and the {name} scores {other.scores!r}, which "
                "do not fit one truth. Each must be its own queries × its own gallery."
            )
        extent = extent._replace(rows=extent.rows or own.rows, columns=extent.columns or own.columns)
    return extent


def _splits(truth: Truth, extent: Extent, sources: dict[str, Source]) -> list[Split]:
    try:
        return truth.splits(extent)
    except InputError as misfit:
        for source in sources.values():
            embeddings = source.scores.uncorrected.offers.embeddings
            for side in (embeddings.gallery, embeddings.query) if embeddings else ():
                if len(lengths := part_lengths(side.values)) > 3:
                    raise InputError(f"{misfit} Note that {read_as_shards(side.name, lengths)}") from None
        raise


def _check_lists(cases: list[Case]) -> None:
    for source in dict.fromkeys(case.source for case in cases if case.lists is not None):
        splits = [case.split for case in cases if case.source is source]
        sizes = [s.relevance.gallery if s.gallery is None else int(s.gallery.max()) + 1 for s in splits]
        if None not in sizes and source.scores.shape[1] > (size := max(filter(None, sizes))):
            raise beyond_gallery("indices", source.scores.shape[1] - 1, size)


def _are_opposite(first: Case, second: Case) -> bool:
    """Whether they rank in two directions. Two splits of one set of items do that by swapping sides."""
    if first.split.direction != second.split.direction:
        return True
    ours, theirs = (case.in_queries(case.split.asked) for case in (first, second))
    if not first.source.scores.one_set or np.isin(ours, theirs).any():
        return False
    galleries = [case.in_gallery(np.arange(case.ranks)) for case in (first, second)]
    return bool(np.isin(ours, galleries[1]).any() and np.isin(theirs, galleries[0]).any())


def _check_banks(cases: list[Case]) -> None:
    banked = {
        case.split.scope: case for case in cases if (case.source.scores.correction or {}).get("bank_size")
    }
    for first, second in combinations(banked.values(), 2):
        if first.source is second.source and _are_opposite(first, second):
            mend = "Leave out the bank"
            if first.split.direction:
                mend = "Choose one with direction= (--direction), or give a dict with each one's scores"
            raise InputError(
                f"A bank serves one direction, but the truth has {first.split.scope} and "
                f"{second.split.scope}. {mend}."
            )


def set_up(
    scores: AnyScores, truth: Truth, queries: Any = None, groups: Mapping[str, Any] | None = None
) -> Setup:
    if not isinstance(truth, Truth):
        raise InputError(
            f"truth is a {type(truth).__name__}. Wrap it in rg.Labels, rg.Identities, rg.Captions or "
            "rg.Pairs, or use rg.protocol."
        )
    sources = _sources(scores, truth)
    extent = _common_extent(sources)
    splits = _splits(truth, extent, sources)
    if "" not in sources and truth.directions:
        splits = [split for split in splits if split.direction in sources]
    elif "" not in sources:
        splits = [replace(split, direction=name) for name in sources for split in splits]
    splits = grouped(choose(splits, extent, queries), extent, groups)
    cases = [Case(split, sources[split.direction if "" not in sources else ""]) for split in splits]
    _check_lists(cases)
    _check_banks(cases)
    return Setup(
        truth, cases, extent, any(len(s.asked) < s.relevance.queries for s in splits) and queries is not None
    )
