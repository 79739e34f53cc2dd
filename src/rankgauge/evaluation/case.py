"""A case: one split of the truth, with the scores that rank it."""

from dataclasses import dataclass, field

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import EVERYTHING, Selection, as_selection
from rankgauge.corrections.base import Correction, corrected, parts_of
from rankgauge.corrections.two_stage import ShortlistCounts, TwoStage
from rankgauge.placement.candidates import among_candidates, computed_matrix
from rankgauge.placement.runner import Runner
from rankgauge.placement.tie_groups import ALL
from rankgauge.scores.base import Ranker, Scores
from rankgauge.scores.computed import Computed
from rankgauge.scores.lists import Lists
from rankgauge.truth.base import Split


def same_items(first: Array | None, second: Array | None) -> bool:
    if first is None or second is None:
        return first is second
    return np.array_equal(first, second)


def _selection(items: Array | None) -> Selection:
    return EVERYTHING if items is None else as_selection(items)


@dataclass(frozen=True, eq=False)
class Case:
    """One split of the truth, with the ranker whose scores rank it."""

    split: Split
    ranker: Ranker  # the caller's scores, with any corrections and stages; the split may take only a part
    flipped: bool = False  # whether the split's queries are the columns of those scores
    # The trials of a protocol mostly have the same queries, so their cases share the last selection of them.
    last_queries: list[tuple[bool, Array | None, Scores]] = field(default_factory=list, repr=False)

    @property
    def all_scores(self) -> Scores:
        """The model's scores, before any correction or second stage."""
        scores = parts_of(self.ranker)[0]
        assert isinstance(scores, Scores)
        return scores

    def _of_queries(self, scores: Scores) -> Scores:
        queries = self.split.queries
        oriented = scores.transposed() if self.flipped else scores
        return oriented.select(_selection(None if queries is None else queries[queries >= 0]))

    @property
    def scores(self) -> Scores:
        """The part of `all_scores` that is the split's queries against its gallery."""
        last, queries = self.last_queries, self.split.queries
        if not last or last[0][0] != self.flipped or not same_items(last[0][1], queries):
            last[:] = [(self.flipped, queries, self._of_queries(self.all_scores))]
        return last[0][2].select(EVERYTHING, _selection(self.split.gallery))

    @property
    def corrections(self) -> list[Correction]:
        return [part for part in parts_of(self.ranker) if isinstance(part, Correction)]

    @property
    def computes(self) -> bool:
        """Whether it calls a function of the user's."""
        return any(isinstance(part, Computed) for part in parts_of(self.ranker))

    def _corrected(self, ranker: Ranker, runner: Runner) -> Scores:
        scores = parts_of(ranker)[0]
        assert isinstance(scores, Scores)
        if scores is self.all_scores:
            return corrected(ranker, self.scores, runner)
        return corrected(
            ranker, self._of_queries(scores).select(EVERYTHING, _selection(self.split.gallery)), runner
        )

    def _fitted(
        self, ranker: Ranker, queries: Array, reach: int, runner: Runner, counts: list[ShortlistCounts]
    ) -> Scores:
        relevance = self.split.relevance
        if isinstance(ranker, TwoStage):
            earlier, later = ranker.inputs
            first = self._fitted(earlier, queries, ALL, runner, counts)
            nested = isinstance(later, TwoStage)
            second = (
                self._fitted(later, queries, ALL, runner, counts)
                if nested
                else self._corrected(later, runner)
            )
            scores, of_stage = ranker.fit(first, second, relevance, queries, reach, runner)
            counts.append(of_stage)
            return scores
        scores = self._corrected(ranker, runner)
        if relevance.candidates is not None:
            return among_candidates(scores, relevance, queries, runner)
        return computed_matrix(scores, queries, runner) if isinstance(scores, Computed) else scores

    def ranking(
        self, runner: Runner, queries: Array, reach: int = ALL
    ) -> tuple[Scores, list[ShortlistCounts]]:
        """The scores that rank these rising queries, down to the rank `reach` at least.

        This is where corrections are fitted, candidates scored and shortlists made. With the scores come
        the counts of any shortlists, the last stage's last.
        """
        counts: list[ShortlistCounts] = []
        return self._fitted(self.ranker, queries, reach, runner, counts), counts

    @property
    def listed(self) -> bool:
        """Whether only some items of the gallery have a rank."""
        return self.lists is not None or self.split.relevance.candidates is not None

    @property
    def lists(self) -> Lists | None:
        form = self.all_scores.form
        return form if isinstance(form, Lists) else None

    @property
    def has_scores(self) -> bool:
        """False where only the order of the items is known."""
        return not isinstance(self.ranker, TwoStage) and (self.lists is None or self.ranker.is_similarity)

    @property
    def gallery(self) -> int | None:
        """How many items the split's gallery has, if that is known."""
        if self.split.gallery is not None:
            return len(self.split.gallery)
        if self.lists is not None:
            return self.split.relevance.gallery
        return self.all_scores.shape[not self.flipped]

    @property
    def ranks(self) -> int:
        """How many of a query's ranks are known."""
        lists, candidates = self.lists, self.split.relevance.candidates
        if lists is not None:
            return lists.depth or max(1, int(lists.items.counts.max()))
        if candidates is not None:
            return max(1, int(candidates.counts.max()))
        return self.gallery or 0

    @property
    def pairs_to_scan(self) -> int:
        """For the progress bar: the pairs of its queries, and those that fit the corrections."""
        gallery = self.all_scores.shape[1] if self.listed else self.ranks
        fitting = (each.fitting_pairs(self.split.relevance.queries, gallery) for each in self.corrections)
        passes = 1 + 2 * sum(isinstance(part, TwoStage) for part in parts_of(self.ranker))
        return passes * len(self.split.asked) * gallery + sum(fitting)

    def in_queries(self, queries: Array) -> Array:
        """From the split's numbering of its queries to that of the caller's scores."""
        return queries if self.split.queries is None else self.split.queries[queries]

    def in_gallery(self, items: Array) -> Array:
        """From the split's numbering of its gallery to that of the caller's scores. -1 stays."""
        return items if self.split.gallery is None else np.where(items < 0, -1, self.split.gallery[items])
