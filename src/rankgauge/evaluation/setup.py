"""Joining scores to the splits of a truth."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from rankgauge.arrays import check_table
from rankgauge.arrays.indexing import beyond_gallery
from rankgauge.convention import Convention
from rankgauge.corrections.base import parts_of, with_scores
from rankgauge.corrections.two_stage import TwoStage
from rankgauge.errors import InputError, unknown
from rankgauge.evaluation.case import Case
from rankgauge.evaluation.named_truth import NamedTruth
from rankgauge.evaluation.queries import choose, grouped
from rankgauge.scores.base import Ranker, Scores
from rankgauge.scores.embeddings import embeddings_of
from rankgauge.scores.lists import Lists, ScoredLists
from rankgauge.scores.matrices import Matrix
from rankgauge.scores.named_lists import NamedLists, NumberedRun
from rankgauge.scores.shards import part_lengths, read_as_shards
from rankgauge.truth.base import Extent, Split, Truth, digest

AnyScores = Ranker | Mapping[str, Ranker]
ONE_SET = "no gallery, so each item queries all the others"


@dataclass(frozen=True)
class Setup:
    """All the cases of one evaluation, before any metric or convention is chosen."""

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

    @cached_property
    def names(self) -> tuple[Sequence[str], Sequence[str]] | None:
        """The names of the scores' rows and of their columns, if the truth has names."""
        return self.truth.names(self.extent) if isinstance(self.truth, NamedTruth) else None

    @cached_property
    def _without_self_matches(self) -> "Setup":
        cases = [replace(case, split=case.split.without_self_matches()) for case in self.cases]
        return replace(self, cases=cases)

    def under(self, convention: Convention) -> "Setup":
        """This setup under a convention. The one rule that changes who is ranked is `self_match`."""
        named = any(case.split.self_items is not None for case in self.cases)
        return self._without_self_matches if named and convention.self_match == "drop" else self

    @property
    def rankers(self) -> list[Ranker]:
        """What the caller gave as scores: one, or one for each direction."""
        return list(dict.fromkeys(case.ranker for case in self.cases))

    @property
    def input_warnings(self) -> list[str]:
        """What the scores and the truth found doubtful as they were made."""
        of_scores = (text for ranker in self.rankers for part in parts_of(ranker) for text in part.warnings)
        return list(dict.fromkeys([*of_scores, *self.truth.warnings]))

    @property
    def code_lengths(self) -> dict[str, int]:
        """The number of bits in each direction that hash codes rank."""
        return {case.split.direction: bits for case in self.cases if (bits := case.ranker.bits)}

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
        of_truth = self.truth.identify([case.split for case in self.cases], self.extent)
        return of_truth or (prints[0] if len(prints) == 1 else digest(*prints))

    @property
    def sizes(self) -> tuple[int, int | None]:
        """The first scope's queries and gallery items."""
        cases = self.first_trial()
        queries = sum(len(case.split.asked) + len(case.split.missing) for case in cases)
        return queries, sum(case.gallery or 0 for case in cases) or None

    @property
    def protocol(self) -> list[str]:
        words = self.truth.describe()
        if any(case.split.relevance.one_set for case in self.cases):
            words.append(ONE_SET)
        if self.code_lengths and len({ranker.bits for ranker in self.rankers}) > 1:
            words += [f"{direction} has {bits} bits" for direction, bits in self.code_lengths.items()]
        if self.some_queries:
            every = sum(case.split.relevance.queries for case in self.first_trial())
            words.append(f"{self.sizes[0]} of the {every} queries were chosen")
        return list(dict.fromkeys([*words, *(text for ranker in self.rankers for text in ranker.protocol)]))


def _checked(ranker: object, name: str = "scores") -> Ranker:
    if not isinstance(ranker, Ranker):
        raise InputError(
            f"{name} is a {type(ranker).__name__}. Say what it holds by wrapping it: rg.Hamming, rg.Cosine, "
            "rg.Dot, rg.Euclidean, rg.Similarities, rg.Distances, rg.RankedLists or rg.Run."
        )
    for part in parts_of(ranker):
        if isinstance(part, Matrix) and part.per_pair:  # Only `verification` takes a vector.
            check_table(part.shape[:1], part.measure)
    # Once for each, so that a function that serves two stages is not asked about a pair twice.
    fresh = {part: part.refreshed() for part in parts_of(ranker) if isinstance(part, Scores)}
    # It is a copy, so one object that is given for two directions becomes two.
    return with_scores(ranker, lambda part: fresh[part] if isinstance(part, Scores) else part)


def _holds_lists(ranker: Ranker) -> bool:
    return any(isinstance(part, NamedLists | ScoredLists) for part in parts_of(ranker))


def _by_direction(given: object, truth: Truth) -> dict[str, tuple[Ranker, bool]]:
    """Each ranker, and whether its queries are what the truth calls the columns.

    One that serves all directions has the empty name.
    """
    directions = truth.directions
    if not isinstance(given, Mapping):
        only = _checked(given)
        if not directions or not _holds_lists(only):
            return {"": (only, False)}
        # A run is refused when it is joined, since a dict of runs would not do either.
        if len(directions) > 1 and not any(isinstance(part, NamedLists) for part in parts_of(only)):
            raise InputError(
                f"Ranked lists hold one direction, but the truth has {' and '.join(directions)}. Choose "
                "one with the direction= of Captions (--direction), or give a dict with the lists of each."
            )
        name, transposed = next(iter(directions.items()))
        whole = [part for part in parts_of(only) if isinstance(part, Scores) and not _holds_lists(part)]
        # Any other shape shows which way it lies, since both stages must have the same.
        if len(directions) == 1 and transposed and any(part.shape[0] == part.shape[1] for part in whole):
            raise InputError(
                f"Lists have a row for each {name} query, but other scores have those queries as their "
                f"columns. Give {{{name!r}: scores}}, in which both stages are queries × gallery."
            )
        return {"": (only, any(directions.values()))}
    if not given:
        raise InputError("The dict of scores is empty.")
    for name in given:
        if not isinstance(name, str) or not name or name != name.strip() or "/" in name:
            raise InputError(f"A direction is named by a word without '/', such as 'i2t', not by {name!r}.")
        if directions and name not in directions:
            raise unknown("direction", name, directions)
    names = [name for name in directions or given if name in given]
    return {name: (_checked(given[name], f"scores[{name!r}]"), directions.get(name, False)) for name in names}


def _by_name(scores: Ranker) -> Ranker:
    return scores.run if isinstance(scores, NumberedRun) else scores


def has_no_indices(scores: object, setup: Setup) -> bool:
    """Whether the scores are a run whose items are in no list of the caller's."""
    lists = setup.cases[0].lists
    is_run = isinstance(scores, Ranker) and isinstance(parts_of(scores)[0], NamedLists)
    return is_run and lists is not None and lists.gallery_order is not None


def _with_runs_joined(
    truth: Truth, rankers: dict[str, tuple[Ranker, bool]]
) -> tuple[Truth, dict[str, tuple[Ranker, bool]]]:
    """The one place where names become numbers. From here on, a run is scored lists like any others."""
    if isinstance(truth, NamedTruth):
        rankers = {
            name: (with_scores(ranker, _by_name), transposed)
            for name, (ranker, transposed) in rankers.items()
        }
    runs = [
        part for ranker, _ in rankers.values() for part in parts_of(ranker) if isinstance(part, NamedLists)
    ]
    if not runs:
        return truth, rankers
    if not isinstance(truth, NamedTruth):
        raise InputError(
            f"A Run knows its items by name, but {type(truth).__name__} by position. Give rg.Qrels or a "
            "protocol as the truth, or rg.RankedLists as the scores."
        )
    positional = [
        part for ranker, _ in rankers.values() for part in parts_of(ranker) if isinstance(part, Scores)
    ]
    if positional:
        truth.names(Extent(None, None))  # A run's order of queries must not stand in for their rows' names.
    truth, numbered = truth.join(runs)
    if positional and numbered[0].gallery_order is not None:
        raise InputError("Beside other scores, a Run needs the truth's query_names and gallery_names.")
    lists_of: dict[Ranker, Ranker] = dict(zip(runs, numbered, strict=True))
    joined = {
        name: (with_scores(ranker, lambda part: lists_of.get(part, part)), transposed)
        for name, (ranker, transposed) in rankers.items()
    }
    for stages in (
        part for ranker, _ in joined.values() for part in parts_of(ranker) if isinstance(part, TwoStage)
    ):
        stages.check_shapes()
    return truth, joined


def _with_unscored(split: Split, scores: Ranker) -> Split:
    """Mark the queries for which a run has no list."""
    if not isinstance(scores, ScoredLists) or scores.lacking is None or not scores.lacking.any():
        return split
    rows = np.arange(split.relevance.queries) if split.queries is None else split.queries
    return replace(split, unscored=np.flatnonzero((rows < 0) | scores.lacking[rows]))


def _extent(ranker: Ranker, transposed: bool) -> Extent:
    # Where one stage is lists, the other may know the gallery's size.
    scores = min((part for part in parts_of(ranker) if isinstance(part, Scores)), key=_holds_lists)
    form, embeddings, (queries, items) = scores.form, embeddings_of(scores), scores.shape
    width = scores.bits if embeddings is None else embeddings.query.width
    gallery = None if isinstance(form, Lists) else items
    # Lists that never hold a 0 may count from 1, so they prove nothing about the gallery's size.
    listed = items if isinstance(form, Lists) and np.any(form.items.items == 0) else 0
    rows, columns = (gallery, queries) if transposed else (queries, gallery)
    return Extent(rows, columns, scores.one_set, width, listed)


def _common_extent(rankers: dict[str, tuple[Ranker, bool]]) -> Extent:
    first, *others = rankers
    extent = _extent(*rankers[first])
    for name in others:
        other = _extent(*rankers[name])
        sizes = [
            (ours, theirs) for ours, theirs in zip(extent[:2], other[:2], strict=True) if ours and theirs
        ]
        if any(ours != theirs for ours, theirs in sizes) or other.one_set != extent.one_set:
            raise InputError(
                f"The {first} scores are {rankers[first][0]!r} and the {name} scores {rankers[name][0]!r}, "
                "which do not fit one truth. Each must be its own queries × its own gallery."
            )
        extent = extent._replace(rows=extent.rows or other.rows, columns=extent.columns or other.columns)
    return extent


def _splits(truth: Truth, extent: Extent, all_scores: Iterable[Ranker]) -> list[Split]:
    try:
        return truth.splits(extent)
    except InputError as misfit:
        for embeddings in filter(None, map(embeddings_of, all_scores)):
            for side in (embeddings.gallery, embeddings.query):
                if len(lengths := part_lengths(side.values)) > 3:
                    raise InputError(f"{misfit} Note that {read_as_shards(side.name, lengths)}") from None
        raise


def _check_lists(cases: list[Case], truth: Truth, extent: Extent) -> None:
    for ranker in dict.fromkeys(case.ranker for case in cases if _holds_lists(case.ranker)):
        if any(case.flipped for case in cases if case.ranker is ranker):
            raise InputError("Ranked lists hold one direction only. Give a dict with the lists of each.")
        splits = [case.split for case in cases if case.ranker is ranker]
        sizes = [s.relevance.gallery if s.gallery is None else int(s.gallery.max()) + 1 for s in splits]
        if None in sizes:
            continue
        if isinstance(truth, NamedTruth):  # Its last items may be in no split.
            sizes.append(len(truth.names(extent)[not splits[0].transposed]))
        if ranker.shape[1] > (size := max(filter(None, sizes))):
            raise beyond_gallery("indices", ranker.shape[1] - 1, size)


def _are_opposite(first: Case, second: Case) -> bool:
    """Whether they rank in two directions. Two splits of one set of items do that by swapping sides."""
    if first.split.direction != second.split.direction:
        return True
    ours, theirs = (case.in_queries(case.split.asked) for case in (first, second))
    if not first.ranker.one_set or np.isin(ours, theirs).any():
        return False
    galleries = [case.in_gallery(np.arange(case.ranks)) for case in (first, second)]
    return bool(np.isin(ours, galleries[1]).any() and np.isin(theirs, galleries[0]).any())


def _check_banks(cases: list[Case]) -> None:
    banked = {case.split.scope: case for case in cases if any(each.bank_size for each in case.corrections)}
    for first, second in combinations(banked.values(), 2):
        if first.ranker is second.ranker and _are_opposite(first, second):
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
    """Check the scores against the truth, and make a case of each of its splits."""
    if not isinstance(truth, Truth):
        raise InputError(
            f"truth is a {type(truth).__name__}. Wrap it in rg.Labels, rg.Identities, rg.Captions, "
            "rg.Pairs or rg.Qrels, or use rg.protocol."
        )
    truth, rankers = _with_runs_joined(truth, _by_direction(scores, truth))
    all_scores = {name: parts_of(ranker)[0] for name, (ranker, _) in rankers.items()}
    extent = _common_extent(rankers)
    splits = _splits(truth, extent, all_scores.values())
    if "" not in rankers and truth.directions:
        splits = [split for split in splits if split.direction in rankers]
    elif "" not in rankers:
        splits = [replace(split, direction=name) for name in rankers for split in splits]
    splits = [_with_unscored(split, all_scores.get(split.direction) or all_scores[""]) for split in splits]
    splits = grouped(choose(splits, extent, queries, truth), extent, groups)
    cases: list[Case] = []
    for split in splits:
        name = "" if "" in rankers else split.direction
        ranker, transposed = rankers[name]
        last_queries = next((case.last_queries for case in cases if case.ranker is ranker), [])
        cases.append(Case(split, ranker, split.transposed != transposed, last_queries))
    _check_lists(cases, truth, extent)
    _check_banks(cases)
    return Setup(
        truth,
        cases,
        extent,
        queries is not None and any(len(s.asked) + len(s.missing) < s.relevance.queries for s in splits),
    )
