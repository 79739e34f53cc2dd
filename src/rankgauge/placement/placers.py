"""From scores and truth to placements, a block of queries at a time."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import owners
from rankgauge.placement import blocks
from rankgauge.placement.cuts import Cuts, read_counts, standing
from rankgauge.placement.histogram import HistogramPlacer, ListedHistogramPlacer
from rankgauge.placement.list_placer import ListPlacer
from rankgauge.placement.nearest import BestKeys
from rankgauge.placement.rank_counts import RankCounts
from rankgauge.placement.scan import Backend, Reducer
from rankgauge.placement.tie_groups import Needs, Placement, RadiusCounts
from rankgauge.placement.tiles import ExactKeys
from rankgauge.runtime.threads import Tick
from rankgauge.scores.base import Scores
from rankgauge.scores.hamming import Codes
from rankgauge.scores.lists import Lists, TieOrder
from rankgauge.truth.base import Relevance

# The reducers that must see every tile, and the function that afterwards reads a placement from them.
Pending = tuple[list[Reducer], Callable[[Tick], Placement]]


class Placer(Protocol):
    """Finds the `Placement` of a block of queries. `choose_placer` picks one that suits the scores."""

    def costs(self, queries: Array) -> Array:
        """The share of a block that each query takes up."""

    def start(self, queries: Array, rows: Array, keys: ExactKeys) -> Pending:
        """The reducers that a scan must feed for these queries, and the function that then places them.

        `queries` are their numbers in the split, and `rows` those in the scan. `keys` numbers them from 0.
        """


class CountingPlacer:
    """For any scores and truth: take the relevant items' keys, then count what lies ahead of each."""

    def __init__(
        self, scores: Scores, relevance: Relevance, needs: Needs, tie_order: TieOrder | None = None
    ) -> None:
        self.scores, self.relevance, self.needs = scores, relevance, needs
        self.identities = relevance.identities() if needs.identities else None
        self.tie_ranks = None if tie_order is None else tie_order(np.arange(scores.shape[1]))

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
        relevant_keys = keys(owner, judgments.relevant.items)
        tie_ranks = None if self.tie_ranks is None else self.tie_ranks[judgments.relevant.items]
        cuts = Cuts.at_relevant(judgments, relevant_keys, needs, tie_ranks)
        ranks = RankCounts(rows, cuts, hidden, self.identities, self.tie_ranks)
        radii, best = None, BestKeys(rows, judgments.ignored) if needs.best else None
        if needs.thresholds:
            radii = RankCounts(rows, Cuts.at_thresholds(needs.thresholds, len(queries)), hidden)

        def placement(tick: Tick) -> Placement:
            by_identity, gallery = self.identities is not None, self.scores.shape[1]
            return replace(
                read_counts(ranks.cuts, ranks.counts, by_identity, judgments, gallery, needs),
                radius_counts=None
                if radii is None
                else _radius_counts(radii, needs.thresholds, owner, relevant_keys),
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


class _WithoutTiles:
    """A placer that needs no scan."""

    def __init__(self, inner: ListPlacer | HistogramPlacer | ListedHistogramPlacer) -> None:
        self.inner, self.costs = inner, inner.costs

    def start(self, queries: Array, rows: Array, keys: ExactKeys) -> Pending:
        return [], lambda tick: self.inner.place(queries, tick)


def choose_placer(
    scores: Scores, relevance: Relevance, needs: Needs, tie_order: TieOrder | None, backend: Backend
) -> Placer:
    """The fastest placer for these scores. `tie_order` is None unless ties go by name."""
    form = scores.form
    if isinstance(form, Lists):
        return _WithoutTiles(ListPlacer(form, relevance, needs, tie_order))
    if isinstance(form, Codes) and tie_order is None and HistogramPlacer.fits(relevance, needs):
        histogram = backend.histogram_placer(form, relevance, needs)
        return _WithoutTiles(histogram if relevance.labels else ListedHistogramPlacer(histogram, relevance))
    return CountingPlacer(scores, relevance, needs, tie_order)
