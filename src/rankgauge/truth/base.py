"""Truths, and the splits that they yield.

A split is one ranking task: some queries, a gallery, and who is relevant to whom. A plain truth yields one.
Directions, folds, settings and trials are only more splits, so the engine treats them all alike.
"""

import copy
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import Ragged
from rankgauge.convention import Convention
from rankgauge.errors import InputError
from rankgauge.runtime.public import Public
from rankgauge.truth.classes import Classes
from rankgauge.truth.judgments import Judgments


def digest(*parts: Array | str | int) -> str:
    """A fingerprint, by which results of the same truth find each other.

    Saved results hold them, so what goes into one must never change.
    """
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hasher.update(str(part.shape).encode())
            hasher.update(np.ascontiguousarray(part, np.uint8 if part.dtype == np.uint8 else "<i4").data)
        else:
            hasher.update(f"{part};".encode())
    return hasher.hexdigest()[:12]


# The groups that hold the truth's own labels. Tables, reports and tests treat them unlike any other.
LABEL_GROUPS = ("class", "identity", "image")


class Extent(NamedTuple):
    """What a truth is told about the scores. Ranked lists leave the size of their gallery's side unknown."""

    rows: int | None
    columns: int | None
    one_set: bool = False
    width: int | None = None  # of an embedding or a code
    listed: int = 0  # how many items ranked lists show their gallery to have, at least


class LabelSides(NamedTuple):
    """Relevance by shared labels, as class codes or as multi-hot byte planes, for queries and gallery."""

    classes: tuple[Array, Array] | None
    planes: tuple[Array, Array] | None


@dataclass(frozen=True, eq=False)
class Split:
    """One ranking task. It numbers its queries and its gallery items from 0."""

    relevance: "Relevance"
    name: str = ""
    direction: str = ""
    # A figure is the mean over trials of the mean over folds. Folds have different queries.
    trial: int = 0
    fold: int = 0
    # Where the queries and the gallery items stand in the scores. None is the whole of a side.
    queries: Array | None = None
    gallery: Array | None = None
    transposed: bool = False  # whether the queries are the scores' columns
    # For a transposed split, the row that each query belongs to, as a caption does to its image.
    row_of_query: Array | None = None
    positions: Array | None = None  # where each query stands in `result.per_query`; None is in order
    chosen: Array | None = None  # the queries to evaluate; None is all
    # Set where cmc="single_gallery_shot" also draws among the queries: what each then weighs.
    single_shot_weights: Array | None = None
    groups: Mapping[str, Array] | None = None  # what each query belongs to; None leaves it to `relevance`
    unit: str | None = None  # the group that is resampled, or "query"; None leaves it to `relevance`
    rules: Mapping[str, str] = field(default_factory=dict)  # fields of the convention that it sets itself
    metrics: tuple[str, ...] | None = None  # None is the truth's default metrics
    expects_unmatched: bool = False  # whether queries without a match are by design, and no cause to warn
    # Whether ranked lists are all that was retrieved, so that any cutoff will do.
    unlisted_are_misses: bool = False

    narrowed: bool = False  # whether each query ignores all but a few items, as in CIRR's subset

    # Only where the truth has names.
    query_names: Sequence[str] | None = None
    self_items: Array | None = None  # for each query, the gallery item that has its name, or -1
    # The queries that the scores lack. Those that have no row at all come last, with -1 in `queries`.
    unscored: Array | None = None

    @property
    def scope(self) -> str:
        """What stands before a metric's name in the result's keys."""
        return "/".join(filter(None, [self.name, self.direction]))

    @property
    def captioned(self) -> bool:
        """Whether it is one direction between items and their captions."""
        return self.single_shot_weights is not None

    @property
    def _wanted(self) -> Array:
        return np.arange(self.relevance.queries) if self.chosen is None else self.chosen

    @cached_property
    def asked(self) -> Array:
        """The queries to rank: those that are chosen and have scores."""
        return self._wanted if self.unscored is None else np.setdiff1d(self._wanted, self.unscored)

    @cached_property
    def missing(self) -> Array:
        """The chosen queries that have no scores."""
        return np.zeros(0, int) if self.unscored is None else np.intersect1d(self._wanted, self.unscored)

    @property
    def places(self) -> Array:
        return np.arange(self.relevance.queries) if self.positions is None else self.positions

    @cached_property
    def fingerprint(self) -> str:
        # A truth that is known by names numbers its queries to suit the scores, so their places count.
        queries = np.sort(self.places[self._wanted]) if self.relevance.by_name else self._wanted
        return digest(self.relevance.fingerprint(), int(self.relevance.one_set), queries)

    def without_self_matches(self) -> "Split":
        if self.self_items is None:
            return self
        relevance = copy.copy(self.relevance)
        relevance.dropped = self.self_items
        return replace(self, relevance=relevance)


class Truth(Public, ABC):
    """Who is relevant to whom, as `evaluate` takes it. It gives one `Split` for each ranking task."""

    no_relevant: Literal["zero", "skip"] = "skip"
    convention: Convention | None = None  # used unless the caller gives one
    default_metrics: tuple[str, ...] = ()
    default_radius_metrics: tuple[str, ...] = ()  # added for hash codes
    warnings: tuple[str, ...] = ()
    suits_named_presets = False  # whether `explain` tries the presets of TREC, MTEB and their like

    @abstractmethod
    def splits(self, extent: Extent) -> list[Split]:
        """The splits for scores of this extent. Refuses scores that do not fit."""

    @property
    def directions(self) -> Mapping[str, bool]:
        """The directions that it names itself, and for each whether the queries are the scores' columns."""
        return {}

    def describe(self) -> list[str]:
        """In words, each of its rules that the convention does not hold."""
        return []

    def assumed_order(self) -> str:
        """Where the user has not said which row is which item: sentences on the order that is assumed."""
        return ""

    def preset_warnings(self) -> tuple[str, ...]:
        """What looks wrong if it is evaluated under the preset that demands its rule."""
        return ()

    def identify(self, splits: list[Split], extent: Extent) -> str | None:
        """A fingerprint of the whole truth, where it is not made from those of the splits."""
        return None


class Relevance(Truth):
    """The truth of one split: it gives the `Judgments` of any block of queries.

    It is also a `Truth` by itself, with one split of all the scores' queries and gallery items.
    """

    queries: int
    gallery: int | None  # None where any gallery large enough will do
    one_set = False  # whether query i is gallery item i, and so ignores it
    unit = "query"
    rule: str | None = None
    by_name = False  # whether its fingerprint is of names, and so of no order of rows
    candidates: Ragged | None = None  # for each query, the only items that it ranks
    dropped: Array | None = None  # for each query, an item that leaves its ranking but not its count, or -1

    @abstractmethod
    def judge_all(self, rows: Array) -> Judgments:
        """The truth about these queries, before each of one set is made to ignore itself."""

    @abstractmethod
    def most_relevant(self) -> Array:
        """For each query, a cheap upper bound on its relevant items, by which blocks are sized."""

    @abstractmethod
    def fingerprint(self) -> str: ...

    def judge(self, rows: Array) -> Judgments:
        """Which items these queries find relevant, and which they ignore."""
        judgments = self.judge_all(rows)
        if self.dropped is not None:
            judgments = judgments.dropping(self.dropped[rows])
        return judgments.without(rows) if self.one_set else judgments

    @property
    def top_grade(self) -> int:
        return 1

    @property
    def labels(self) -> LabelSides | None:
        """Set where sharing a label is all that matters, so that no list of relevant items is needed."""
        return None

    def groups(self) -> dict[str, Array]:
        """What each query belongs to: its class, identity or camera."""
        return {}

    def item_labels(self) -> dict[str, Classes]:
        """The class, identity or camera of the items on both sides, where each has one."""
        return {}

    def identities(self) -> Array | None:
        """A code from 0 for each gallery item's identity, where items have one."""
        return None

    def sides_differ(self) -> bool:
        """Whether the queries are known not to be the gallery's items."""
        return False

    def junk_items(self) -> int:
        return 0

    def classes_among(self, side: int, items: Array) -> int:
        """How many classes these queries (side 0) or gallery items (side 1) stand for, at least."""
        return min(2, len(items))

    def why_nothing_is_relevant(self) -> str:
        return "every relevant item is missing or ignored"

    def splits(self, extent: Extent) -> list[Split]:
        queries, gallery = extent.rows, self.gallery if extent.columns is None else extent.columns
        one_set = extent.one_set or self.one_set
        if one_set and (queries != gallery or self.gallery not in (None, self.queries)):
            raise InputError(
                f"The {'scores are' if extent.one_set else 'labels are'} given for one set, in which each "
                f"item queries the others, but the scores are {queries} × {gallery} and the truth "
                f"{self.queries} × {self.gallery}. Give both a query and a gallery to each."
            )
        if queries != self.queries or self.gallery not in (None, gallery):
            sizes = f"{self.queries}" if self.gallery is None else f"{self.queries} and {self.gallery}"
            hint = ""
            if gallery == self.queries and self.gallery in (None, queries):
                hint = " Transpose the matrix (.T), or swap query and gallery."
            elif extent.width == self.queries:
                hint = " If features are in columns, transpose them (.T)."
            listed = "" if gallery is None else f" and {gallery} gallery items"
            raise InputError(f"The scores have {queries} queries{listed}, but the truth has {sizes}.{hint}")
        relevance = copy.copy(self)
        relevance.one_set = one_set
        return [Split(relevance)]
