"""What every kind of truth offers the counters."""

import hashlib
from abc import ABC, abstractmethod
from functools import reduce
from operator import or_
from typing import Literal, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.ragged import Ragged


class Verdicts(NamedTuple):
    """The truth about a block of queries. No item is in two of the lists."""

    relevant: Ragged  # its runs lie end to end
    grades: Array | None  # of each relevant entry; None where all are 1
    ignored: tuple[Ragged, ...] = ()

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

    def without(self, own: Array) -> "Verdicts":
        """The same, but each query also ignores its own place in the gallery."""
        rows, items = self.relevant.pairs()
        kept = items != own[rows]
        newly = np.flatnonzero(~self.ignores(own))
        return Verdicts(
            Ragged.of_pairs(rows[kept], items[kept], len(own)),
            None if self.grades is None else self.grades[kept],
            (*self.ignored, Ragged.of_pairs(newly, own[newly], len(own))),
        )


class Relevance(ABC):
    """The truth of one direction of retrieval."""

    queries: int
    gallery: int | None  # None where any gallery large enough will do
    one_set = False
    no_relevant: Literal["zero", "skip"] = "skip"
    default_metrics: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()

    @abstractmethod
    def judge(self, rows: Array) -> Verdicts: ...

    @abstractmethod
    def most_relevant(self) -> Array:
        """For each query, a cheap upper bound on its relevant items, by which blocks are sized."""

    @abstractmethod
    def fingerprint(self) -> str: ...

    def groups(self) -> dict[str, Array]:
        """What each query belongs to: its class, identity, camera or image."""
        return {}

    def identities(self) -> Array | None:
        """A code from 0 for each gallery item's identity, where items have one."""
        return None

    def classes_among(self, side: int, items: Array) -> int:
        """How many classes these queries (side 0) or gallery items (side 1) stand for, at least."""
        return min(2, len(items))

    def why_nothing_is_relevant(self) -> str:
        return "every relevant item is missing or ignored"


def digest(*parts: Array | str | int) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hasher.update(str(part.shape).encode())
            hasher.update(np.ascontiguousarray(part, np.uint8 if part.dtype == np.uint8 else "<i4").data)
        else:
            hasher.update(f"{part};".encode())
    return hasher.hexdigest()[:12]
