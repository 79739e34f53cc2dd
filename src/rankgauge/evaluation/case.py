"""A case: one split of the truth, with the scores that rank it."""

from dataclasses import dataclass, field

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import EVERYTHING, Selection, as_selection
from rankgauge.corrections.base import Correction, corrected, unwrapped
from rankgauge.placement.candidates import among_candidates
from rankgauge.placement.runner import Runner
from rankgauge.scores.base import Ranker, Scores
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
    split: Split
    ranker: Ranker  # as the caller gave it, with any corrections
    all_scores: Scores  # the model's scores inside it, of which the split may take only a part
    flipped: bool = False  # whether the split's queries are the columns of those scores
    # The trials of a protocol mostly have the same queries, so their cases share the last selection of them.
    last_queries: list[tuple[bool, Array | None, Scores]] = field(default_factory=list, repr=False)

    @property
    def scores(self) -> Scores:
        """The split's queries against its gallery, before any correction."""
        last, queries = self.last_queries, self.split.queries
        if not last or last[0][0] != self.flipped or not same_items(last[0][1], queries):
            oriented = self.all_scores.transposed() if self.flipped else self.all_scores
            last[:] = [
                (
                    self.flipped,
                    queries,
                    oriented.select(_selection(None if queries is None else queries[queries >= 0])),
                )
            ]
        return last[0][2].select(EVERYTHING, _selection(self.split.gallery))

    @property
    def corrections(self) -> tuple[Correction, ...]:
        return unwrapped(self.ranker)[1]

    def ranking(self, runner: Runner, queries: Array | None = None) -> Scores:
        """The scores that rank these rising queries, by default all that are asked.

        Any corrections are fitted to this split now. With candidates, only those are scored.
        """
        scores = corrected(self.scores, self.corrections, runner)
        if self.split.relevance.candidates is None:
            return scores
        return among_candidates(
            scores, self.split.relevance, self.split.asked if queries is None else queries, runner
        )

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
        return self.lists is None or self.ranker.is_similarity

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
        if lists is None:
            return self.gallery or 0 if candidates is None else max(1, int(candidates.counts.max()))
        return lists.depth or max(1, int(lists.items.counts.max()))

    @property
    def pairs_to_scan(self) -> int:
        """For the progress bar: the pairs of its queries, and those that fit the corrections."""
        gallery = self.all_scores.shape[1] if self.listed else self.ranks
        fitting = (each.fitting_pairs(self.split.relevance.queries, gallery) for each in self.corrections)
        return len(self.split.asked) * gallery + sum(fitting)

    def in_queries(self, queries: Array) -> Array:
        """From the split's numbering of its queries to that of the caller's scores."""
        return queries if self.split.queries is None else self.split.queries[queries]

    def in_gallery(self, items: Array) -> Array:
        """From the split's numbering of its gallery to that of the caller's scores. -1 stays."""
        return items if self.split.gallery is None else np.where(items < 0, -1, self.split.gallery[items])
