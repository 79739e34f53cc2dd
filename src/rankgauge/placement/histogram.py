"""Placing hash codes. With so few distances, a histogram of (distance, grade) is the placement.

Against labels, one pass counts it. Against a truth that lists its relevant and ignored items, the whole
gallery is counted as if nothing were relevant, and the few listed items are then moved.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.bits import count_bits
from rankgauge.arrays.indexing import evenly_spaced
from rankgauge.arrays.ragged import Ragged, offsets
from rankgauge.placement import blocks
from rankgauge.placement.histogram_kernels import (
    MOST_OVERLAYS,
    Overlay,
    count_keys,
    key_buffer,
    rank_relevant,
)
from rankgauge.placement.tie_groups import (
    Needs,
    Placement,
    RadiusCounts,
    TieGroups,
    ideal_of_lists,
    ideal_order,
)
from rankgauge.runtime.threads import Tick
from rankgauge.scores.hamming import Codes, pair_distances
from rankgauge.truth.base import LabelSides, Relevance

# Pairs in one call of a kernel, which cannot be interrupted.
_PAIRS_PER_CALL = 1 << 26
# A large gallery is counted a stretch at a time, so that many queries share each read from memory.
_STRETCH = 1 << 20
_ENTRIES_PER_BLOCK = 1 << 23


class CodedItems(NamedTuple):
    """Queries or gallery items. At least one of `labels` and `classes` is empty."""

    codes: Array
    labels: Array
    classes: Array

    def take(self, items: Array) -> "CodedItems":
        classes = self.classes[items] if len(self.classes) else self.classes
        return CodedItems(self.codes.take(items, axis=1), self.labels.take(items, axis=1), classes)


def _signatures(side: CodedItems) -> Array:
    """A number per item that is the same for equal items and rarely so for others."""
    signatures = side.classes.astype(np.uint32) if len(side.classes) else np.zeros(side.codes.shape[1], "u4")
    for plane in (*side.codes, *side.labels):
        signatures *= np.uint32(0x9E3779B1)
        signatures += plane
    return signatures * np.uint32(0x85EBCA6B)


def _without_repeats(gallery: CodedItems) -> tuple[CodedItems, Array]:
    """The distinct (code, labels) items and how often each occurs, where that saves work."""
    size = gallery.codes.shape[1]
    sample = _signatures(gallery.take(evenly_spaced(size, 2048)))
    if len(np.unique(sample)) > 0.95 * len(sample):
        return gallery, np.zeros(0, np.int32)
    table_bits = min(size.bit_length(), 22)
    slots = (_signatures(gallery) >> np.uint32(32 - table_bits)).astype(np.intp)
    stands_for, copies = np.zeros(1 << table_bits, np.intp), np.zeros(size, np.int32)
    items, part = np.arange(size), gallery
    # Each round merges the items that equal their slot's last one. What is left stands for itself.
    for _ in range(2):
        stands_for[slots] = items
        chosen = stands_for[slots]
        theirs = gallery.take(chosen)
        equal = np.all(part.codes == theirs.codes, axis=0) & np.all(part.labels == theirs.labels, axis=0)
        equal &= part.classes == theirs.classes if len(part.classes) else True
        copies += np.bincount(chosen[equal], minlength=size).astype(np.int32)
        items, slots = items[~equal], slots[~equal]
        part = gallery.take(items)
    copies[items] += 1
    kept = np.flatnonzero(copies)
    return gallery.take(kept), copies[kept]


def _shift(relevance: Relevance, needs: Needs) -> int:
    return relevance.top_grade.bit_length() if needs.grades else 1


def _side(codes: Array, labels: LabelSides | None, side: int) -> CodedItems:
    planes = labels.planes[side] if labels and labels.planes else np.zeros((0, codes.shape[1]), np.uint8)
    return CodedItems(
        codes, planes, labels.classes[side] if labels and labels.classes else np.zeros(0, np.int32)
    )


class HistogramPlacer:
    """Places hash codes from a histogram of (distance, grade) for each query.

    Where the truth has no labels, it counts every item as not relevant.
    """

    @staticmethod
    def fits(relevance: Relevance, needs: Needs) -> bool:
        return _shift(relevance, needs) <= 8 and not (needs.identities and relevance.identities() is not None)

    def __init__(self, codes: Codes, relevance: Relevance, needs: Needs) -> None:
        self.bits, self.needs, self.one_set = codes.bits, needs, relevance.one_set
        self.shift = _shift(relevance, needs)
        self.levels = (self.bits + 1) << self.shift
        self.query, self.gallery = (
            _side(codes.query, relevance.labels, 0),
            _side(codes.gallery, relevance.labels, 1),
        )
        self.size = codes.gallery.shape[1]
        self.distinct, self.copies = _without_repeats(self.gallery)

    def costs(self, rows: Array) -> Array:
        """The share of a block that each query takes up."""
        scanned = self.size if self.needs.index_order else min(self.distinct.codes.shape[1], _STRETCH)
        entries = min(self.needs.most_placed, self.size) if self.needs.index_order else 0
        entries += 16 * self.levels
        return np.full(len(rows), max(scanned / _PAIRS_PER_CALL, entries / _ENTRIES_PER_BLOCK))

    def _key_buffer(self) -> Array:
        return key_buffer(self.levels + (1 << self.shift))  # One more distance is that of ignored items.

    def count(self, query: CodedItems, gallery: CodedItems, copies: Array, tick: Tick) -> Array:
        """The histogram: for each query, how many gallery items have each (distance, grade)."""
        counts = np.zeros((query.codes.shape[1], self.levels), np.int32)
        sides, size, keys = (tuple(query), tuple(gallery)), gallery.codes.shape[1], self._key_buffer()
        for begin in range(0, size, _STRETCH):
            count_keys(*sides, begin, min(begin + _STRETCH, size), copies, self.shift, keys, counts)
            tick(0)
        return counts

    def histograms(self, query: CodedItems, tick: Tick) -> Array:
        return self.count(query, self.distinct, self.copies, tick)

    def ranks(
        self, query: CodedItems, overlays: list[Overlay], sizes: Array, placed: Array, starts: Array
    ) -> tuple[Array, Array]:
        """The items ahead of each kept relevant item in index order, and its grade."""
        cursors = np.full((len(sizes), 2, self.bits + 2), starts[-1], np.uint32)
        cursors[:, 0, :-1] = np.cumsum(sizes, axis=1) - sizes
        cursors[:, 1, :-1] = np.cumsum(placed, axis=1) - placed + starts[:-1, None]
        radius = np.where(placed > 0, np.arange(self.bits + 1), -1).max(axis=1)
        # Picking out the items within the radius pays only where they are a small part.
        within = np.sum(sizes * (np.arange(self.bits + 1) <= radius[:, None]), axis=1)
        radius[3 * within > self.size] = self.bits
        ahead = np.empty(starts[-1], np.int32)
        grades = np.empty(len(ahead) if self.shift > 1 else 0, np.uint8)
        sides = tuple(query), tuple(self.gallery)
        # A fixed number of overlays keeps the kernel to one compiled form.
        nothing = Overlay.ignoring(Ragged.of_runs(np.zeros(len(sizes), int), np.zeros(0)))
        padded = (*overlays, *[nothing] * (MOST_OVERLAYS - len(overlays)))
        rank_relevant(*sides, padded, self.shift, self._key_buffer(), radius, cursors, starts, ahead, grades)
        return ahead, grades

    def _keys_to_itself(self, query: CodedItems, rows: Array) -> Array:
        itself = self.gallery.take(rows)
        distance = count_bits(query.codes ^ itself.codes).sum(axis=0, dtype=np.int64)
        shared = count_bits(query.labels & itself.labels).sum(axis=0, dtype=np.int64)
        grade = query.classes == itself.classes if len(itself.classes) else shared
        return np.asarray(distance << self.shift | np.minimum(grade, (1 << self.shift) - 1))

    def place(self, rows: Array, tick: Tick) -> Placement:
        query, overlays = self.query.take(rows), []
        counts = self.histograms(query, tick)
        if self.one_set:
            counts[np.arange(len(rows)), self._keys_to_itself(query, rows)] -= 1
            overlays.append(Overlay.ignoring(Ragged.of_runs(np.ones(len(rows), int), rows)))
        return self.read(query, counts, overlays)

    def read(self, query: CodedItems, counts: Array, overlays: list[Overlay]) -> Placement:
        needs, queries = self.needs, len(counts)
        counts = counts.reshape(queries, self.bits + 1, -1)
        by_grade = counts[:, :, :0:-1]
        relevant = by_grade.sum(axis=2)
        sizes = relevant + counts[:, :, 0]
        through, found = np.cumsum(sizes, axis=1), np.cumsum(relevant, axis=1)
        needed = (through - sizes < needs.depth) | (found - relevant < needs.found)

        top = by_grade.shape[2]
        owner, distance, level = np.nonzero(by_grade * needed[:, :, None])
        runs = TieGroups.of(
            offsets(np.bincount(owner, minlength=queries)),
            (through - sizes)[owner, distance],
            sizes[owner, distance],
            by_grade[owner, distance, level],
            top - level if top > 1 else None,
        )
        indexed = ideal = radius_counts = None
        if needs.index_order:
            placed = relevant * needed
            starts = offsets(np.minimum(placed.sum(axis=1), needs.most_placed))
            ahead, grades = self.ranks(query, overlays, sizes, placed, starts)
            indexed = TieGroups.strict(starts, ahead, grades if top > 1 else None)
        if needs.grades:
            totals = by_grade.sum(axis=1)
            owner, level = np.nonzero(totals)
            ideal = ideal_order(owner, top - level, totals[owner, level], queries)
        if needs.thresholds:
            radii = np.array(needs.thresholds, int)
            radius_counts = RadiusCounts(through[:, radii] * (radii >= 0), found[:, radii] * (radii >= 0))
        return Placement(found[:, -1].copy(), through[:, -1].copy(), runs, indexed, ideal, radius_counts)


# From this length on, a list that queries share, such as the junk, is counted as a gallery of its own.
SHARED_LIST = 256


class ListedHistogramPlacer:
    """Places hash codes where the truth lists the relevant items, and has no labels."""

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
        if not np.any(judgments.unfindable_counts):
            return placement
        ideal = placement.ideal and ideal_of_lists(judgments.totals, judgments.all_grades)
        return replace(
            placement,
            total=judgments.totals,
            length=judgments.lengths(histogram.size),
            ideal=ideal,
            unranked=judgments.unfindable_counts,
        )
