"""From scores and truth to placements, a block of queries at a time."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import offsets, owners
from rankgauge.placement import blocks
from rankgauge.placement.cuts import Cuts, read_counts, standing
from rankgauge.placement.histogram import HistogramPlacer, ListedHistogramPlacer
from rankgauge.placement.model import ALL, Needs, Placement, RadiusCounts, TieGroups, ideal_of_lists
from rankgauge.placement.nearest import BestKeys
from rankgauge.placement.ranks import RankCounts
from rankgauge.placement.scan import Backend, Reducer
from rankgauge.placement.tiles import ExactKeys
from rankgauge.runtime.threads import Tick
from rankgauge.scores.base import Scores
from rankgauge.scores.hamming import Codes
from rankgauge.scores.ranked_lists import ABSENT, Lists
from rankgauge.truth.base import Relevance

# The reducers that must see every tile, and the function that afterwards reads a placement from them.
Pending = tuple[list[Reducer], Callable[[Tick], Placement]]


class Placer(Protocol):
    def costs(self, queries: Array) -> Array:
        """The share of a block that each query takes up."""

    def start(self, queries: Array, rows: Array, keys: ExactKeys) -> Pending:
        """`queries` count in the split and `rows` in the scan. `keys` counts rows among these queries."""


class CountingPlacer:
    """For any scores and truth: take the relevant items' keys, then count what lies ahead of each."""

    def __init__(self, scores: Scores, relevance: Relevance, needs: Needs) -> None:
        self.scores, self.relevance, self.needs = scores, relevance, needs
        self.identities = relevance.identities() if needs.identities else None

    def costs(self, queries: Array) -> Array:
        relevant = self.relevance.most_relevant()[queries].astype(np.int64)
        # Relevant keys are sorted in a table as wide as the block's longest list.
        entries = np.maximum(relevant, relevant.max() // 8) + len(self.needs.thresholds)
        costs = blocks.scan_costs(self.scores, entries)
        if self.identities is not None:
            counts = (3 * np.minimum(relevant, self.needs.most_placed) + 1) * (int(self.identities.max()) + 1)
            costs = np.maximum(costs, counts / blocks.IDENTITY_COUNTS_PER_BLOCK)
        return costs

    def start(self, queries: Array, rows: Array, keys: ExactKeys) -> Pending:
        needs, judgments = self.needs, self.relevance.judge(queries)
        owner, hidden = owners(judgments.relevant.counts), (judgments.relevant, *judgments.ignored)
        values = keys(owner, judgments.relevant.items)
        ranks = RankCounts(rows, Cuts.at_relevant(judgments, values, needs), hidden, self.identities)
        radii, best = None, BestKeys(rows, judgments.ignored) if needs.best else None
        if needs.thresholds:
            radii = RankCounts(rows, Cuts.at_thresholds(needs.thresholds, len(queries)), hidden)

        def placement(tick: Tick) -> Placement:
            by_identity, gallery = self.identities is not None, self.scores.shape[1]
            return replace(
                read_counts(ranks.cuts, ranks.counts, by_identity, judgments, gallery, needs),
                radius_counts=None
                if radii is None
                else _radius_counts(radii, needs.thresholds, owner, values),
                best=None if best is None else best.keys(),
            )

        reducers = [ranks if len(ranks.cuts.keys) else None, radii, best]
        return [reducer for reducer in reducers if reducer is not None], placement


def _radius_counts(
    counted: RankCounts, thresholds: tuple[float, ...], owner: Array, keys: Array
) -> RadiusCounts:
    """From the counts of the other items, and the relevant items' queries and keys."""
    queries, span = len(counted.rows), len(thresholds) + 1
    others = standing(counted.cuts, counted.counts, with_relevant=False)
    cells = owner.astype(np.int64) * span + np.searchsorted(thresholds, keys)
    relevant = np.bincount(cells, minlength=queries * span).reshape(queries, span).cumsum(axis=1)[:, :-1]
    return RadiusCounts((others.ahead + others.tied).reshape(queries, -1) + relevant, relevant)


class ListPlacer:
    """Ranked lists are a placement already, down to their depth."""

    def __init__(self, lists: Array, relevance: Relevance, needs: Needs) -> None:
        self.lists, self.relevance, self.needs = lists, relevance, needs

    def costs(self, queries: Array) -> Array:
        entries = self.relevance.most_relevant()[queries] + 4 * self.lists.shape[1]
        return np.asarray(entries / blocks.ENTRIES_PER_BLOCK)

    def place(self, queries: Array, tick: Tick) -> Placement:
        judgments, listed = self.relevance.judge(queries), self.lists[queries]
        kept = ~judgments.ignores_listed(listed) & (listed != ABSENT)
        places = judgments.find_listed(listed)
        hits = places >= 0
        grades = (
            judgments.grades[places[hits]] if self.needs.grades and judgments.grades is not None else None
        )
        groups = TieGroups.strict(offsets(hits.sum(axis=1)), np.cumsum(kept, axis=1)[hits] - 1, grades)
        total = judgments.totals
        length = judgments.lengths(self.relevance.gallery or ALL)
        ideal = ideal_of_lists(total, judgments.grades) if self.needs.grades else None
        # A padded list ended by itself, so a deeper search would add nothing to it.
        known = np.where(listed[:, -1] == -1, length, kept.sum(axis=1))
        indexed = groups if self.needs.index_order else None
        return Placement(total, length, groups, indexed, ideal, known=known)


class _WithoutTiles:
    """A placer that needs no scan."""

    def __init__(self, inner: ListPlacer | HistogramPlacer | ListedHistogramPlacer) -> None:
        self.inner, self.costs = inner, inner.costs

    def start(self, queries: Array, rows: Array, keys: ExactKeys) -> Pending:
        return [], lambda tick: self.inner.place(queries, tick)


def choose_placer(scores: Scores, relevance: Relevance, needs: Needs, backend: Backend) -> Placer:
    form = scores.form
    if isinstance(form, Lists):
        return _WithoutTiles(ListPlacer(form.indices, relevance, needs))
    if isinstance(form, Codes) and HistogramPlacer.fits(relevance, needs):
        histogram = backend.histogram_placer(form, relevance, needs)
        return _WithoutTiles(histogram if relevance.labels else ListedHistogramPlacer(histogram, relevance))
    return CountingPlacer(scores, relevance, needs)
