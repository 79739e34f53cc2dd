"""Hash codes against a truth that lists its relevant and ignored items.

The histogram counts the whole gallery as if nothing were relevant. The few listed items are then moved.
"""

from dataclasses import replace

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import Ragged
from rankgauge.placement import blocks
from rankgauge.placement.histogram import CodedItems, HistogramPlacer
from rankgauge.placement.histogram_kernels import MOST_OVERLAYS, Overlay
from rankgauge.placement.model import Placement, ideal_of_lists
from rankgauge.runtime.threads import Tick
from rankgauge.scores.hamming import pair_distances
from rankgauge.truth.base import Relevance

# From this length on, a list that queries share, such as the junk, is counted as a gallery of its own.
SHARED_LIST = 256


class ListedHistogramPlacer:
    def __init__(self, unlabelled: HistogramPlacer, relevance: Relevance) -> None:
        self.unlabelled, self.relevance = unlabelled, relevance

    def costs(self, queries: Array) -> Array:
        entries = self.relevance.most_relevant()[queries] / blocks.ENTRIES_PER_BLOCK
        return np.maximum(self.unlabelled.costs(queries), entries)

    def _one_by_one(self, query: CodedItems, lists: Ragged, grades: Array | int = 0) -> Array:
        """A histogram of the listed items, in which they have these grades."""
        histogram, (rows, items) = self.unlabelled, lists.pairs()
        distances = pair_distances(query.codes, histogram.gallery.codes, rows, items).astype(np.int64)
        cells = rows.astype(np.int64) * histogram.levels + (distances << histogram.shift) + grades
        return np.bincount(cells, minlength=len(lists.begin) * histogram.levels).reshape(len(lists.begin), -1)

    def _subtract(self, counts: Array, query: CodedItems, lists: Ragged, tick: Tick) -> None:
        histogram, end = self.unlabelled, lists.end.copy()
        long = np.flatnonzero(lists.counts >= SHARED_LIST)
        for begin in np.unique(lists.begin[long]):
            sharing = long[lists.begin[long] == begin]
            if len(sharing) > 1:
                items = histogram.gallery.take(lists.items[begin : lists.end[sharing[0]]])
                counts[sharing] -= histogram.count(query.take(sharing), items, np.zeros(0, np.int32), tick)
                end[sharing] = begin
        if np.any(end > lists.begin):
            counts -= self._one_by_one(query, Ragged(lists.begin, end, lists.items))

    def place(self, queries: Array, tick: Tick) -> Placement:
        histogram, judgments = self.unlabelled, self.relevance.judge(queries)
        query, relevant = histogram.query.take(queries), judgments.relevant
        graded = histogram.shift > 1 and judgments.grades is not None
        grades = (
            judgments.grades if graded and judgments.grades is not None else np.ones(len(relevant.items), int)
        )
        counts = histogram.histograms(query, tick)
        for lists in judgments.ignored:
            self._subtract(counts, query, lists, tick)
        found = self._one_by_one(query, relevant, grades).reshape(len(queries), histogram.bits + 1, -1)
        found[:, :, 0] -= found.sum(axis=2)
        counts += found.reshape(counts.shape)

        assert len(judgments.ignored) < MOST_OVERLAYS
        overlays = [
            Overlay(*relevant, grades.astype(np.uint8)),
            *(Overlay.ignoring(lists) for lists in judgments.ignored),
        ]
        placement = histogram.read(query, counts, overlays)
        if not np.any(judgments.unfindable):
            return placement
        ideal = placement.ideal and ideal_of_lists(judgments.totals, None)
        return replace(
            placement, total=judgments.totals, length=judgments.lengths(histogram.size), ideal=ideal
        )
