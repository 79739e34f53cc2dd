"""Cuts: the keys at which a scan divides each query's gallery, and the slots it counts into.

A query has one slot for the items before each cut, one for those tied with it, and a last one for the
rest. For index order, the tie slot of a cut with m relevant items is split m + 1 ways, by gallery index.
Slots count only items that are neither relevant nor ignored, and add across tiles and workers.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import owners
from rankgauge.placement.tie_groups import (
    IdentityNegatives,
    Needs,
    Placement,
    TieGroups,
    grade_runs,
    ideal_of_lists,
)
from rankgauge.runtime.compiled import kernel
from rankgauge.runtime.intrinsics import first_from
from rankgauge.truth.judgments import Judgments


@kernel
def _distinct(ordered: Array, counts: Array, most: int, starts: Array, keys: Array, first: Array) -> None:
    """Each row's distinct keys, until `most` entries lie before the next."""
    cut, entries = 0, 0
    for q in range(len(counts)):
        for i in range(counts[q]):
            if i == 0 or ordered[q, i] != ordered[q, i - 1]:
                if i >= most:
                    break
                keys[cut], first[cut] = ordered[q, i], entries
                cut += 1
            entries += 1
        starts[q + 1] = cut
    first[cut] = entries


@kernel
def _by_cut(begin: Array, end: Array, values: Array, starts: Array, keys: Array, first: Array) -> Array:
    """The entries' positions sorted by cut, and within a cut by gallery index."""
    order, cursor = np.empty(first[-1], np.int64), first.copy()
    for q in range(len(begin)):
        for entry in range(begin[q], end[q]):
            cut = first_from(keys, starts[q], starts[q + 1], values[entry])
            if cut < starts[q + 1]:
                order[cursor[cut]] = entry
                cursor[cut] += 1
    return order


@dataclass(frozen=True)
class Cuts:
    """The cuts of some queries, each query's in rising order."""

    starts: Array  # query q owns the cuts from starts[q] up to starts[q + 1]
    keys: Array
    first: Array  # the relevant entries before each cut, and last their total
    items: Array  # for index order, the entries' gallery indices or tie ranks; otherwise empty
    grades: Array | None = None

    @classmethod
    def at_relevant(
        cls, judgments: Judgments, values: Array, needs: Needs, tie_ranks: Array | None = None
    ) -> "Cuts":
        """`values` are the relevant entries' keys. Tied ones go by their `tie_ranks`, or else by index."""
        relevant = judgments.relevant
        if tie_ranks is not None:
            order = np.lexsort((tie_ranks, owners(relevant.counts)))
            relevant, values = relevant._replace(items=tie_ranks[order].astype(np.int32)), values[order]
            judgments = judgments._replace(
                grades=None if judgments.grades is None else judgments.grades[order]
            )
        counts = relevant.counts
        ordered = np.full((len(counts), counts.max()), np.inf)
        ordered[np.arange(ordered.shape[1]) < counts[:, None]] = values
        ordered.sort(axis=1)
        starts, first = np.zeros(len(counts) + 1, np.int64), np.empty(len(values) + 1, np.int64)
        keys = np.empty(len(values))
        _distinct(ordered, counts, needs.most_placed, starts, keys, first)
        keys, first = keys[: starts[-1]], first[: starts[-1] + 1]
        items, grades = np.zeros(0, np.int32), judgments.grades if needs.grades else None
        if needs.index_order or grades is not None:
            order = _by_cut(relevant.begin, relevant.end, values, starts, keys, first)
            items = relevant.items[order] if needs.index_order else items
            grades = None if grades is None else grades[order]
        return cls(starts, keys, first, items, grades)

    @classmethod
    def at_thresholds(cls, thresholds: Array | tuple[float, ...], queries: int) -> "Cuts":
        keys = np.tile(np.array(thresholds, np.float64), queries)
        starts = np.arange(queries + 1, dtype=np.int64) * len(thresholds)
        return cls(starts, keys, np.zeros(len(keys) + 1, np.int64), np.zeros(0, np.int32))

    @cached_property
    def base(self) -> Array:
        """Query q's slot before cut c is `base[c] + q`; its last slot is that of the cut after its last."""
        base = np.arange(0, 2 * len(self.first), 2, dtype=np.int64)
        return base + self.first if len(self.items) else base

    @property
    def slots(self) -> int:
        return int(self.base[-1]) + len(self.starts) - 1


@kernel
def _walk(
    starts: Array,
    first: Array,
    base: Array,
    counts: Array,
    relevant_counts_as: int,
    ahead: Array,
    tied: Array,
    by_index: Array,
    passed: Array,
) -> None:
    """Read the slots: the items ahead of each cut, tied at it, and ahead of each entry in index order.

    Each column of `counts` is read apart. `passed` begins as zeros, and ends
    as each query's items up to its last cut.
    """
    columns = counts.shape[1]
    for q in range(len(starts) - 1):
        for cut in range(starts[q], starts[q + 1]):
            slot, entries = base[cut] + q, first[cut + 1] - first[cut]
            for column in range(columns):
                ahead[cut, column] = passed[q, column] = passed[q, column] + counts[slot, column]
            if len(by_index):
                for i in range(entries):
                    slot += 1
                    for column in range(columns):
                        passed[q, column] += counts[slot, column]
                        by_index[first[cut] + i, column] = passed[q, column] + relevant_counts_as * i
            for column in range(columns):
                passed[q, column] += counts[slot + 1, column] + relevant_counts_as * entries
                tied[cut, column] = passed[q, column] - ahead[cut, column]


class Standing(NamedTuple):
    """Counts of items, with a column for each column of the slots' counts."""

    ahead: Array  # of each cut
    tied: Array  # at each cut
    by_index: Array  # ahead of each relevant entry, when ties keep their gallery order
    total: Array  # for each query; complete only where identities were counted


def standing(cuts: Cuts, counts: Array, with_relevant: bool) -> Standing:
    ahead, tied = np.empty((2, len(cuts.keys), counts.shape[1]), np.int32)
    by_index = np.empty((len(cuts.items), counts.shape[1]), np.int32)
    passed = np.zeros((len(cuts.starts) - 1, counts.shape[1]), np.int32)
    _walk(cuts.starts, cuts.first, cuts.base, counts, int(with_relevant), ahead, tied, by_index, passed)
    behind_all = counts[cuts.base[cuts.starts[1:]] + np.arange(len(passed))]
    return Standing(ahead, tied, by_index, passed + behind_all)


def _identity_negatives(cuts: Cuts, counts: Array, index_order: bool) -> IdentityNegatives:
    ahead, tied, by_index, total = standing(cuts, counts, with_relevant=False)
    return (
        IdentityNegatives(by_index, np.zeros_like(by_index), total)
        if index_order
        else IdentityNegatives(ahead, tied, total)
    )


def read_counts(
    cuts: Cuts, counts: Array, by_identity: bool, judgments: Judgments, gallery: Array | int, needs: Needs
) -> Placement:
    summed = counts.sum(axis=1, dtype=np.int32, keepdims=True) if by_identity else counts
    ahead, size, by_index, _ = (each[:, 0] for each in standing(cuts, summed, with_relevant=True))
    relevant = np.diff(cuts.first)

    if cuts.grades is None:
        by_grade = TieGroups.of(cuts.starts, ahead, size, relevant, None)
    else:
        cut, grades, sizes = grade_runs(owners(relevant), cuts.grades)
        by_grade = TieGroups.of(np.searchsorted(cut, cuts.starts), ahead[cut], size[cut], sizes, grades)

    indexed = TieGroups.strict(cuts.first[cuts.starts], by_index, cuts.grades) if needs.index_order else None
    negatives = _identity_negatives(cuts, counts, needs.index_order) if by_identity else None
    total = judgments.totals
    ideal = ideal_of_lists(total, judgments.all_grades) if needs.grades else None
    return Placement(
        total,
        judgments.lengths(gallery),
        by_grade,
        indexed,
        ideal,
        negatives=negatives,
        unranked=judgments.unfindable_counts,
    )
