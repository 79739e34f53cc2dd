"""Placing and ranking the items of scored lists, which takes no tiles."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import Ragged, offsets
from rankgauge.placement import blocks, tile_kernels
from rankgauge.placement.cuts import Cuts, read_counts
from rankgauge.placement.tie_groups import ALL, Needs, Placement, RadiusCounts
from rankgauge.runtime.compiled import kernel
from rankgauge.runtime.intrinsics import first_from
from rankgauge.runtime.threads import Tick
from rankgauge.scores.lists import ABSENT, Lists, TieOrder
from rankgauge.truth.base import Relevance
from rankgauge.truth.judgments import Judgments


@kernel
def _places_in(begin: Array, end: Array, values: Array, rows: Array, wanted: Array) -> Array:
    """Where each wanted value stands in its row's sorted run of `values`, or -1."""
    places = np.empty(len(rows), np.int64)
    for entry in range(len(rows)):
        stop = end[rows[entry]]
        place = first_from(values, begin[rows[entry]], stop, wanted[entry])
        places[entry] = place if place < stop and values[place] == wanted[entry] else -1
    return places


class ListEntries(NamedTuple):
    """The entries of some queries' lists, query after query."""

    rows: Array  # counted among those queries
    items: Array
    keys: Array

    @classmethod
    def of(cls, lists: Lists, queries: Array, judgments: Judgments) -> "ListEntries":
        """Without the items that leave the ranking."""
        taken = lists.items.take(queries)
        listed = cls(*taken.pairs(), taken.gathered(lists.item_keys))
        stays = listed.items != ABSENT
        for ignored in judgments.ignored:
            if len(ignored.items):
                stays &= listed.places_in(ignored) < 0
        return listed if stays.all() else listed.take(stays)

    def take(self, entries: Array) -> "ListEntries":
        return ListEntries(self.rows[entries], self.items[entries], self.keys[entries])

    def places_in(self, lists: Ragged) -> Array:
        """Where each entry stands in its query's sorted list of items, or -1."""
        return _places_in(lists.begin, lists.end, lists.items, self.rows, self.items)

    def ranked(self, gallery_order: TieOrder | None) -> tuple["ListEntries", Array]:
        """Best first and ties in gallery order; and how many entries of its query precede each."""
        listed = self.take(np.lexsort((self.items, self.keys, self.rows)))
        as_next = (listed.keys[1:] == listed.keys[:-1]) & (listed.rows[1:] == listed.rows[:-1])
        if gallery_order is not None and as_next.any():
            tied = np.flatnonzero(np.append(as_next, False) | np.append(False, as_next))
            rows, items, keys = listed.take(tied)
            listed.items[tied] = items[np.lexsort((gallery_order(items), keys, rows))]
        return listed, np.arange(len(listed.rows)) - offsets(np.bincount(listed.rows))[listed.rows]


def list_costs(lists: Lists, relevance: Relevance, queries: Array) -> Array:
    """The share of a block that each query takes up."""
    relevant = relevance.most_relevant()[queries].astype(np.int64)
    # Relevant keys are sorted in a table as wide as the block's longest list of them.
    entries = np.maximum(relevant, relevant.max() // 8) + lists.items.counts[queries] + 1
    return np.asarray(entries / blocks.ENTRIES_PER_BLOCK)


class ListPlacer:
    """Counts each list's other items against its relevant ones. An item that is not listed has no rank."""

    def __init__(self, lists: Lists, relevance: Relevance, needs: Needs, tie_order: TieOrder | None) -> None:
        self.lists, self.relevance, self.needs = lists, relevance, needs
        self.tie_order = (tie_order or lists.gallery_order) if needs.index_order else None

    def costs(self, queries: Array) -> Array:
        return list_costs(self.lists, self.relevance, queries)

    def _count(self, judgments: Judgments, keys: Array, others: ListEntries) -> tuple[Cuts, Array]:
        """The cuts at the relevant `keys`, and the other items counted into their slots."""
        cuts, tie_ranks = Cuts.at_relevant(judgments, keys, self.needs), others.items
        if self.tie_order is not None:
            # Names are slow to compare, so only the items that tie with a relevant one get a rank.
            tied = _places_in(cuts.starts[:-1], cuts.starts[1:], cuts.keys, others.rows, others.keys) >= 0
            ranks, tie_ranks = (
                self.tie_order(np.append(judgments.relevant.items, others.items[tied])),
                tie_ranks.copy(),
            )
            cuts, tie_ranks[tied] = (
                Cuts.at_relevant(judgments, keys, self.needs, ranks[: len(keys)]),
                ranks[len(keys) :],
            )
        counts = np.zeros((cuts.slots, 1), np.int32)
        unsettled = np.empty((len(others.rows), 3), np.int32)
        unsettled[:, 0], unsettled[:, 1], unsettled[:, 2] = others.rows, tie_ranks, cuts.starts[others.rows]
        # Only queries with a cut have a first one to start from.
        has_cut = np.diff(cuts.starts)[others.rows] > 0
        if not has_cut.all():
            unsettled, others = unsettled[has_cut], others.take(has_cut)
        layout = cuts.starts, cuts.keys, cuts.first, cuts.items, cuts.base
        tile_kernels.settle(unsettled, 0, others.keys, np.zeros(0, np.int32), *layout, counts)
        return cuts, counts

    def _within_thresholds(self, listed: ListEntries, queries: int) -> Array:
        span = len(self.needs.thresholds) + 1
        cells = listed.rows.astype(np.int64) * span + np.searchsorted(self.needs.thresholds, listed.keys)
        return np.bincount(cells, minlength=queries * span).reshape(queries, span).cumsum(axis=1)[:, :-1]

    def _whole_ranking(self, queries: Array, judged: Judgments) -> tuple[Array, Array]:
        """The `length` and `unranked` of the rankings that the lists are the top of."""
        lists, candidates = self.lists, self.relevance.candidates
        if candidates is None and lists.depth is None:
            return np.full(len(queries), ALL), np.zeros(len(queries), int)
        if candidates is None:
            gallery = lists.gallery_size or self.relevance.gallery or ALL
            return judged.lengths(gallery), judged.unfindable_counts
        rows, items = judged.not_ignored(candidates.take(queries)).pairs()
        relevant = np.bincount(rows[judged.relevant.take(rows).holds(items)], minlength=len(queries))
        unranked = judged.totals - relevant
        length = np.bincount(rows, minlength=len(queries)) + unranked
        # A query without a list scores zero anyway, and must not look worse than chance for it.
        has_list = lists.items.counts[queries] > 0
        return np.where(has_list, length, ALL), np.where(has_list, unranked, 0)

    def place(self, queries: Array, tick: Tick) -> Placement:
        lists, judged = self.lists, self.relevance.judge(queries)
        listed = ListEntries.of(lists, queries, judged)
        places = listed.places_in(judged.relevant)
        hits = listed.take(places >= 0)
        is_listed, keys = np.zeros(len(judged.relevant.items), bool), np.empty(len(judged.relevant.items))
        is_listed[places[places >= 0]], keys[places[places >= 0]] = True, hits.keys
        judgments = judged.finding_only(is_listed)
        cuts, counts = self._count(judgments, keys[is_listed], listed.take(places < 0))

        lengths = np.bincount(listed.rows, minlength=len(queries))
        placement = read_counts(cuts, counts, False, judgments._replace(ignored=()), lengths, self.needs)
        if self.needs.thresholds:
            within = (self._within_thresholds(each, len(queries)) for each in (listed, hits))
            placement = replace(placement, radius_counts=RadiusCounts(*within))
        if lists.whole:
            return placement
        # The gallery goes on behind the lists, and holds the relevant items that they lack.
        length, unranked = self._whole_ranking(queries, judged)
        known = None
        if lists.depth is not None:
            # A deeper search adds nothing to a list that ended by itself, or that holds all there is.
            complete = (lists.items.counts[queries] < lists.depth) | (lengths >= length - unranked)
            known = np.where(complete, length, lengths)
        return replace(placement, length=length, unranked=unranked, known=known)
