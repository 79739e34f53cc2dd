"""Cuts: the keys at which a counter divides each query's gallery, and the slots it counts into.

A query has one slot for the items before each cut, one for those tied with it, and a last one for the
rest. For index order, the tie slot of a cut with m relevant items is split m + 1 ways, by gallery index.
Slots count only items that are neither relevant nor ignored, and add across tiles and workers.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankgauge.arrays import Array
from rankgauge.compiled import kernel
from rankgauge.placement.model import Groups, Needs, Placement, Rivals, grade_runs, ideal_of_lists
from rankgauge.ragged import Ragged, owners
from rankgauge.truth.base import Verdicts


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
            low, high = starts[q], starts[q + 1]
            while low < high:
                middle = (low + high) >> 1
                low, high = (middle + 1, high) if keys[middle] < values[entry] else (low, middle)
            if low < starts[q + 1]:
                order[cursor[low]] = entry
                cursor[low] += 1
    return order


@dataclass(frozen=True)
class Cuts:
    starts: Array  # query q owns the cuts from starts[q] up to starts[q + 1]
    keys: Array
    first: Array  # the relevant entries before each cut, and last their total
    items: Array  # for index order, the entries' gallery indices; otherwise empty
    grades: Array | None = None

    @classmethod
    def at_relevant(cls, verdicts: Verdicts, values: Array, needs: Needs) -> "Cuts":
        relevant = verdicts.relevant
        counts = relevant.counts
        ordered = np.full((len(counts), counts.max()), np.inf)
        ordered[np.arange(ordered.shape[1]) < counts[:, None]] = values
        ordered.sort(axis=1)
        starts, first = np.zeros(len(counts) + 1, np.int64), np.empty(len(values) + 1, np.int64)
        keys = np.empty(len(values))
        _distinct(ordered, counts, needs.most_placed, starts, keys, first)
        keys, first = keys[: starts[-1]], first[: starts[-1] + 1]
        items, grades = np.zeros(0, np.int32), verdicts.grades if needs.grades else None
        if needs.index_order or grades is not None:
            order = _by_cut(relevant.begin, relevant.end, values, starts, keys, first)
            items = relevant.items[order] if needs.index_order else items
            grades = None if grades is None else grades[order]
        return cls(starts, keys, first, items, grades)

    @classmethod
    def at_thresholds(cls, thresholds: tuple[float, ...], queries: int) -> "Cuts":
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


@dataclass(frozen=True)
class Request:
    """What a counter is asked. It answers with a count for each slot and identity."""

    cuts: Cuts
    hidden: tuple[Ragged, ...]
    identities: Array | None = None

    @cached_property
    def kinds(self) -> int:
        return 1 if self.identities is None else int(self.identities.max()) + 1

    def no_counts(self) -> Array:
        return np.zeros((self.cuts.slots, self.kinds), np.int32)


@kernel
def _walk(
    starts: Array, first: Array, base: Array, counts: Array, ahead: Array, size: Array, by_index: Array
) -> None:
    """How many items are ahead of each cut and tied at it, and ahead of each entry in index order."""
    for q in range(len(starts) - 1):
        passed = 0
        for cut in range(starts[q], starts[q + 1]):
            slot, entries = base[cut] + q, first[cut + 1] - first[cut]
            passed += counts[slot]
            ahead[cut] = passed
            for i in range(entries if len(by_index) else 0):
                slot += 1
                passed += counts[slot]
                by_index[first[cut] + i] = passed + i
            passed += counts[slot + 1] + entries
            size[cut] = passed - ahead[cut]


def _rivals(cuts: Cuts, counts: Array, index_order: bool) -> Rivals:
    # These sums may wrap around, but every difference taken from them is a true count.
    running = np.zeros((len(counts) + 1, counts.shape[1]), np.int32)
    np.cumsum(counts, axis=0, dtype=np.int32, out=running[1:])
    owner = owners(np.diff(cuts.starts))
    opening = cuts.base[cuts.starts[:-1]] + np.arange(len(cuts.starts) - 1)
    tie_begins, tie_ends = cuts.base[:-1] + owner + 1, cuts.base[1:] + owner
    if index_order:
        cut = owners(np.diff(cuts.first))
        owner = owner[cut]
        tie_begins = tie_ends = tie_begins[cut] + 1 + np.arange(len(cut)) - cuts.first[cut]
    return Rivals(
        running[tie_begins] - running[opening[owner]],
        running[tie_ends] - running[tie_begins],
        running[np.append(opening[1:], len(counts))] - running[opening],
    )


def read_counts(request: Request, counts: Array, verdicts: Verdicts, gallery: int, needs: Needs) -> Placement:
    cuts = request.cuts
    ahead, size = np.empty((2, len(cuts.keys)), np.int32)
    by_index = np.empty(len(cuts.items), np.int32)
    summed = counts[:, 0] if request.kinds == 1 else counts.sum(axis=1, dtype=np.int32)
    _walk(cuts.starts, cuts.first, cuts.base, summed, ahead, size, by_index)
    relevant = np.diff(cuts.first)

    if cuts.grades is None:
        by_grade = Groups.of(cuts.starts, ahead, size, relevant, None)
    else:
        cut, grades, sizes = grade_runs(owners(relevant), cuts.grades)
        by_grade = Groups.of(np.searchsorted(cut, cuts.starts), ahead[cut], size[cut], sizes, grades)

    indexed = Groups.strict(cuts.first[cuts.starts], by_index, cuts.grades) if needs.index_order else None
    rivals = None if request.identities is None else _rivals(cuts, counts, needs.index_order)
    total = verdicts.relevant.counts
    ideal = ideal_of_lists(total, verdicts.grades) if needs.grades else None
    return Placement(total, gallery - verdicts.ignored_counts(), by_grade, indexed, ideal, rivals=rivals)
