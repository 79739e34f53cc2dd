"""Which gallery items a block of queries finds relevant, and which it ignores."""

from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import Ragged, owners


class Judgments(NamedTuple):
    """The truth about a block of queries. No item is in two of the lists."""

    relevant: Ragged  # its runs lie end to end
    grades: Array | None  # of each relevant entry; None where all are 1
    ignored: tuple[Ragged, ...] = ()
    unfindable: Ragged | None = None  # the grades of relevant items that are not ranked, and so never found

    @property
    def unfindable_counts(self) -> Array:
        return np.zeros_like(self.relevant.begin) if self.unfindable is None else self.unfindable.counts

    @property
    def totals(self) -> Array:
        """Each query's number of relevant items."""
        return np.asarray(self.relevant.counts + self.unfindable_counts)

    def lengths(self, gallery: Array | int) -> Array:
        """Each query's number of items, found or not."""
        return np.asarray(gallery - self.ignored_counts() + self.unfindable_counts)

    def _with_unfindable(self, entries: Array) -> Ragged:
        """The grades of the unfindable items, and of the relevant entries that this mask marks."""
        rows = owners(self.relevant.counts)[entries]
        grades = np.ones(len(rows), int) if self.grades is None else self.grades[entries]
        if self.unfindable is not None:
            rows, grades = map(np.concatenate, zip((rows, grades), self.unfindable.pairs(), strict=True))
        return Ragged.of_pairs(rows, grades[np.argsort(rows, kind="stable")], len(self.relevant.begin))

    @property
    def all_grades(self) -> Array | None:
        """Of all relevant items, found or not, query after query. None where all are 1."""
        if self.unfindable is None or not len(self.unfindable.items):
            return self.grades
        return self._with_unfindable(np.ones(len(self.relevant.items), bool)).items

    def finding_only(self, entries: Array) -> "Judgments":
        """The same, but the relevant entries outside this mask can no longer be found."""
        rows, items = self.relevant.pairs()
        return Judgments(
            Ragged.of_pairs(rows[entries], items[entries], len(self.relevant.begin)),
            None if self.grades is None else self.grades[entries],
            self.ignored,
            self._with_unfindable(~entries),
        )

    def ignored_counts(self) -> Array:
        return sum((items.counts for items in self.ignored), np.zeros_like(self.relevant.begin))

    def ignores(self, items: Array) -> Array:
        """Whether each query ignores its one given item."""
        return reduce(or_, (lists.holds(items) for lists in self.ignored), np.zeros(len(items), bool))

    def not_ignored(self, lists: Ragged) -> Ragged:
        """Each query's list, without the items that it ignores."""
        rows, items = lists.pairs()
        stays = np.ones(len(rows), bool)
        for ignored in self.ignored:
            if len(ignored.items):
                stays &= ~ignored.take(rows).holds(items)
        return Ragged.of_pairs(rows[stays], items[stays], len(lists.begin))

    def find_listed(self, listed: Array) -> Array:
        """For a row of items per query, each one's place among the relevant entries, or -1."""
        query_of = np.repeat(np.arange(len(listed)), listed.shape[1])
        return self.relevant.take(query_of).find(listed.ravel()).reshape(listed.shape)

    def dropping(self, dropped: Array) -> "Judgments":
        """As `without`, but a relevant item still counts, and is never found."""
        rows, items = self.relevant.pairs()
        return self.finding_only(items != dropped[rows]).without(dropped)

    def without(self, itself: Array) -> "Judgments":
        """The same, but each query also ignores one item, such as itself. -1 stands for none."""
        rows, items = self.relevant.pairs()
        kept = items != itself[rows]
        newly = np.flatnonzero(~self.ignores(itself) & (itself >= 0))
        return Judgments(
            Ragged.of_pairs(rows[kept], items[kept], len(itself)),
            None if self.grades is None else self.grades[kept],
            (*self.ignored, Ragged.of_pairs(newly, itself[newly], len(itself))),
            self.unfindable,
        )
