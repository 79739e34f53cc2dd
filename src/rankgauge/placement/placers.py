"""From scores and truth to placements, a block of queries at a time."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np

from rankgauge.arrays import Array
from rankgauge.indexing import as_selection
from rankgauge.placement.cuts import Cuts, Request, read_counts
from rankgauge.placement.histogram import HistogramPlacer
from rankgauge.placement.model import ALL, Balls, Groups, Needs, Placement, ideal_of_lists
from rankgauge.ragged import Ragged, offsets, owners
from rankgauge.scores.base import Scores
from rankgauge.scores.hamming import Hamming
from rankgauge.scores.ranked_lists import RankedLists
from rankgauge.threads import Tick
from rankgauge.truth.base import Relevance, Verdicts
from rankgauge.truth.labels import Labels

# What one block may hold. Each relevant entry costs about 100 bytes, and each identity count about 12.
ENTRIES_PER_BLOCK, IDENTITY_COUNTS_PER_BLOCK = 3 << 18, 1 << 23
PRODUCT_ROWS, OTHER_ROWS = 1024, 256


class Placer(Protocol):
    multiplies: bool

    def costs(self, rows: Array) -> Array:
        """The share of a block that each query takes up."""

    def place(self, rows: Array, tick: Tick) -> Placement: ...


class Counter(Protocol):
    def keys(self, scores: Scores, rows: Array, columns: Array) -> Array: ...

    def count(self, scores: Scores, request: Request, tick: Tick) -> Array: ...


def verdicts_of(truth: Relevance, rows: Array, one_set: bool) -> Verdicts:
    verdicts = truth.judge(rows)
    return verdicts.without(rows) if one_set else verdicts


class CountingPlacer:
    """For any scores and truth: take the relevant items' keys, then count what lies ahead of each."""

    def __init__(
        self, scores: Scores, truth: Relevance, needs: Needs, one_set: bool, counter: Counter
    ) -> None:
        self.scores, self.truth, self.needs, self.one_set = scores, truth, needs, one_set
        self.counter, self.multiplies = counter, scores.multiplies
        self.identities = truth.identities() if needs.identities else None

    def costs(self, rows: Array) -> Array:
        relevant = self.truth.most_relevant()[rows].astype(np.int64)
        # Relevant keys are sorted in a table as wide as the block's longest list.
        entries = np.maximum(relevant, relevant.max() // 8) + len(self.needs.thresholds)
        costs = np.maximum(entries / ENTRIES_PER_BLOCK, 1 / (PRODUCT_ROWS if self.multiplies else OTHER_ROWS))
        if self.identities is not None:
            counts = (3 * relevant + 1) * (int(self.identities.max()) + 1)
            costs = np.maximum(costs, counts / IDENTITY_COUNTS_PER_BLOCK)
        return np.asarray(costs)

    def prepare(self, rows: Array) -> tuple[Scores, Verdicts, Array]:
        """The block's scores, its truth, and the keys of its relevant items."""
        block = self.scores.select(as_selection(rows))
        verdicts = verdicts_of(self.truth, rows, self.one_set)
        values = self.counter.keys(block, owners(verdicts.relevant.counts), verdicts.relevant.items)
        return block, verdicts, values

    def request(self, verdicts: Verdicts, values: Array) -> Request:
        cuts = Cuts.at_relevant(verdicts, values, self.needs)
        return Request(cuts, (verdicts.relevant, *verdicts.ignored), self.identities)

    def read(self, request: Request, counts: Array, verdicts: Verdicts) -> Placement:
        return read_counts(request, counts, verdicts, self.scores.shape[1], self.needs)

    def place(self, rows: Array, tick: Tick, counter: Counter | None = None) -> Placement:
        block, verdicts, values = self.prepare(rows)
        request = self.request(verdicts, values)
        if counter is not None or len(request.cuts.keys):
            counts = (counter or self.counter).count(block, request, tick)
        else:
            counts = request.no_counts()
        placement = self.read(request, counts, verdicts)
        if not self.needs.thresholds:
            return placement
        # Progress counts each pair once, however many passes it takes.
        quiet = (lambda pairs: tick(0)) if len(request.cuts.keys) else tick
        return replace(placement, balls=self._balls(block, request.hidden, values, quiet))

    def _balls(self, block: Scores, hidden: tuple[Ragged, ...], values: Array, tick: Tick) -> Balls:
        thresholds, queries = self.needs.thresholds, block.shape[0]
        counts = self.counter.count(block, Request(Cuts.at_thresholds(thresholds, queries), hidden), tick)
        others = np.cumsum(counts.reshape(queries, -1), axis=1)[:, 1::2]
        span = len(thresholds) + 1
        cells = owners(hidden[0].counts).astype(np.int64) * span + np.searchsorted(thresholds, values)
        relevant = np.bincount(cells, minlength=queries * span).reshape(queries, span).cumsum(axis=1)[:, :-1]
        return Balls(others + relevant, relevant)


class ListPlacer:
    """Ranked lists are a placement already, down to their width."""

    multiplies = False

    def __init__(self, lists: RankedLists, truth: Relevance, needs: Needs, one_set: bool) -> None:
        self.lists, self.truth, self.needs, self.one_set = lists, truth, needs, one_set

    def costs(self, rows: Array) -> Array:
        return np.asarray((self.truth.most_relevant()[rows] + 4 * self.lists.width) / ENTRIES_PER_BLOCK)

    def place(self, rows: Array, tick: Tick) -> Placement:
        verdicts, listed = verdicts_of(self.truth, rows, self.one_set), self.lists.indices[rows]
        ignored, places = verdicts.ignores_listed(listed), verdicts.find_listed(listed)
        hits = places >= 0
        grades = verdicts.grades[places[hits]] if self.needs.grades and verdicts.grades is not None else None
        groups = Groups.strict(offsets(hits.sum(axis=1)), np.cumsum(~ignored, axis=1)[hits] - 1, grades)
        total = verdicts.relevant.counts
        length = (self.truth.gallery or ALL) - verdicts.ignored_counts()
        tick(listed.size)
        ideal = ideal_of_lists(total, verdicts.grades) if self.needs.grades else None
        return Placement(total, length, groups, ideal=ideal)


def choose_placer(
    scores: Scores | RankedLists,
    truth: Relevance,
    needs: Needs,
    one_set: bool,
    counter: Counter,
    histogram: Callable[[Hamming, Labels, Needs, bool], Placer],
) -> Placer:
    if isinstance(scores, RankedLists):
        return ListPlacer(scores, truth, needs, one_set)
    if (
        isinstance(scores, Hamming)
        and isinstance(truth, Labels)
        and HistogramPlacer.fits(scores, truth, needs)
    ):
        return histogram(scores, truth, needs, one_set)
    return CountingPlacer(scores, truth, needs, one_set, counter)
