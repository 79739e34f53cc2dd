"""Which gallery items a block of queries finds relevant, and which it ignores."""

from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import Ragged


class Judgments(NamedTuple):
    """The truth about a block of queries. No item is in two of the lists."""

    relevant: Ragged  # its runs lie end to end
    grades: Array | None  # of each relevant entry; None where all are 1
    ignored: tuple[Ragged, ...] = ()
    unfindable: Array | int = 0  # relevant items that the gallery lacks; only where all grades are 1

    @property
    def totals(self) -> Array:
        """Each query's number of relevant items."""
        return np.asarray(self.relevant.counts + self.unfindable)

    def lengths(self, gallery: int) -> Array:
        """Each query's number of items, found or not."""
        return np.asarray(gallery - self.ignored_counts() + self.unfindable)

    def ignored_counts(self) -> Array:
        return sum((items.counts for items in self.ignored), np.zeros_like(self.relevant.begin))

    def ignores(self, items: Array) -> Array:
        """Whether each query ignores its one given item."""
        return reduce(or_, (lists.holds(items) for lists in self.ignored), np.zeros(len(items), bool))

    def ignores_listed(self, listed: Array) -> Array:
        """The same for a row of items per query."""
        query_of = np.repeat(np.arange(len(listed)), listed.shape[1])
        spread = self._replace(ignored=tuple(lists.take(query_of) for lists in self.ignored))
        return spread.ignores(listed.ravel()).reshape(listed.shape)

    def find_listed(self, listed: Array) -> Array:
        """For a row of items per query, each one's place among the relevant entries, or -1."""
        query_of = np.repeat(np.arange(len(listed)), listed.shape[1])
        return self.relevant.take(query_of).find(listed.ravel()).reshape(listed.shape)

    def without(self, itself: Array) -> "Judgments":
        """The same, but each query also ignores its own place in the gallery."""
        rows, items = self.relevant.pairs()
        kept = items != itself[rows]
        newly = np.flatnonzero(~self.ignores(itself))
        return Judgments(
            Ragged.of_pairs(rows[kept], items[kept], len(itself)),
            None if self.grades is None else self.grades[kept],
            (*self.ignored, Ragged.of_pairs(newly, itself[newly], len(itself))),
            self.unfindable,
        )
