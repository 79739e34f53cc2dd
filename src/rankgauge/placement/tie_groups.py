"""The placement of a block of queries: all that a metric may know."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import offsets, owners

ALL = 2**31 - 1
TOP_GAIN_GRADE = 960  # beyond it, sums of 2^grade overflow


@dataclass(frozen=True)
class Needs:
    """What the metrics will read. Nothing else is computed."""

    depth: int = 0  # every relevant item down to this rank
    found: int = 0  # this many relevant items, wherever they rank
    index_order: bool = False
    grades: bool = False
    identities: bool = False
    thresholds: tuple[float, ...] = ()  # keys, ascending
    pairs: bool = False  # the counts of all pairs, pooled
    best: bool = False  # each query's best key

    def __or__(self, other: "Needs") -> "Needs":
        return Needs(
            max(self.depth, other.depth),
            max(self.found, other.found),
            self.index_order or other.index_order,
            self.grades or other.grades,
            self.identities or other.identities,
            tuple(sorted({*self.thresholds, *other.thresholds})),
            self.pairs or other.pairs,
            self.best or other.best,
        )

    @property
    def most_placed(self) -> int:
        return max(self.depth, self.found)


@lru_cache(maxsize=2)
def _ones(count: int) -> Array:
    return np.ones(count, np.int32)


@dataclass(frozen=True)
class TieGroups:
    """Each query's tie groups that hold a relevant item, best first. A strict order has groups of one."""

    starts: Array  # query q owns the groups from starts[q] up to starts[q + 1]
    ahead: Array  # items ranked before the group
    size: Array
    relevant: Array
    grade: Array | None = None  # the mean over the group's relevant items; None where all grades are 1
    gain: Array | None = None  # likewise the mean of 2^grade - 1
    is_strict: bool = False

    @classmethod
    def of(
        cls, starts: Array, ahead: Array, size: Array, relevant: Array, grade: Array | None
    ) -> "TieGroups":
        """Groups whose relevant items all have the one given grade."""
        ahead, size, relevant = (column.astype(np.int32, copy=False) for column in (ahead, size, relevant))
        if grade is None:
            return cls(starts, ahead, size, relevant)
        grade = grade.astype(np.float64)
        return cls(starts, ahead, size, relevant, grade, np.exp2(np.minimum(grade, TOP_GAIN_GRADE)) - 1)

    @classmethod
    def strict(cls, starts: Array, ahead: Array, grade: Array | None) -> "TieGroups":
        ones = _ones(1 << len(ahead).bit_length())[: len(ahead)]
        return replace(cls.of(starts, ahead, ones, ones, grade), is_strict=True)

    @property
    def arrays(self) -> tuple[Array, Array, Array, Array]:
        return self.starts, self.ahead, self.size, self.relevant

    @property
    def owner(self) -> Array:
        return owners(np.diff(self.starts))


class RadiusCounts(NamedTuple):
    """Queries × thresholds: the items at least as close as each threshold, and the relevant among them."""

    retrieved: Array
    relevant: Array


class IdentityNegatives(NamedTuple):
    """Counts of the items that are not relevant, by identity."""

    ahead: Array  # groups × identities
    tied: Array  # groups × identities
    items: Array  # queries × identities


@dataclass(frozen=True)
class Placement:
    """Where the relevant items of a block's queries landed. The plain arrays have a value for each query."""

    total: Array  # relevant items in the whole gallery
    length: Array  # items in the ranking, and the `unranked` ones
    by_grade: TieGroups  # a tie group appears once for each grade in it, the highest first
    indexed: TieGroups | None = None  # the strict order in which ties keep their gallery order, or go by name
    ideal: TieGroups | None = None
    radius_counts: RadiusCounts | None = None
    negatives: IdentityNegatives | None = None
    known: Array | None = None  # how many ranks are known, if only lists were given
    best: Array | None = None  # the key of each query's closest item; NaN if it ignores them all
    unranked: Array | int = 0  # relevant items that the ranking lacks

    @property
    def ranked(self) -> Array:
        return np.asarray(self.length - self.unranked)

    @cached_property
    def _heads(self) -> Array:
        """Where each tie group begins in `by_grade`."""
        runs = self.by_grade
        return np.flatnonzero((np.diff(runs.ahead, prepend=-1) != 0) | (np.diff(runs.owner, prepend=-1) != 0))

    @cached_property
    def tied(self) -> TieGroups:
        runs = self.by_grade
        if runs.is_strict or runs.grade is None or runs.gain is None or not len(runs.ahead):
            return runs
        heads = self._heads
        relevant = np.add.reduceat(runs.relevant, heads, dtype=np.int32)
        grade, gain = (np.add.reduceat(x * runs.relevant, heads) / relevant for x in (runs.grade, runs.gain))
        starts = np.searchsorted(heads, runs.starts).astype(np.int64)
        return TieGroups(starts, runs.ahead[heads], runs.size[heads], relevant, grade, gain)

    @cached_property
    def has_ties(self) -> bool:
        return bool(np.any(self.by_grade.size != self.by_grade.relevant))

    @cached_property
    def extremes(self) -> tuple[TieGroups, TieGroups]:
        """The orders that put the higher grades of each tie group first, and last."""
        runs = self.by_grade
        if runs.grade is None or runs.gain is None:
            best = replace(runs, size=runs.relevant)
            return best, replace(best, ahead=runs.ahead + runs.size - runs.relevant)
        lengths = np.diff(self._heads, append=len(runs.ahead))
        head = np.repeat(self._heads, lengths)
        before = offsets(runs.relevant)
        higher = (before[:-1] - before[head]).astype(np.int32)
        mirror = 2 * head + np.repeat(lengths, lengths) - 1 - np.arange(len(head))
        last = runs.ahead + runs.size - higher - runs.relevant
        size = runs.relevant[mirror]
        worst = TieGroups(runs.starts, last[mirror], size, size, runs.grade[mirror], runs.gain[mirror])
        return replace(runs, ahead=runs.ahead + higher, size=runs.relevant), worst


def grade_runs(holder: Array, grades: Array) -> tuple[Array, Array, Array]:
    """Each distinct (holder, grade) and its count, by holder and then from the highest grade down."""
    levels, level = np.unique(grades, return_inverse=True)
    span = max(1, len(levels))
    codes, counts = np.unique(holder.astype(np.int64) * span + (span - 1 - level), return_counts=True)
    return codes // span, levels[span - 1 - codes % span], counts


def ideal_order(owner: Array, grades: Array, counts: Array, queries: int) -> TieGroups:
    """From each query's grade runs, the highest first."""
    starts, before = offsets(np.bincount(owner, minlength=queries)), offsets(counts)
    return TieGroups.of(starts, before[:-1] - before[starts[owner]], counts, counts, grades)


def ideal_of_lists(totals: Array, grades: Array | None) -> TieGroups:
    if grades is None:
        having = np.flatnonzero(totals)
        return ideal_order(having, np.ones(len(having)), totals[having], len(totals))
    return ideal_order(*grade_runs(owners(totals), grades), len(totals))
