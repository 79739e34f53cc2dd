"""Defines `Benchmark`, which each protocol returns, and the helpers that several protocols build it with."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, cast

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import owners
from rankgauge.convention import Convention
from rankgauge.errors import InputError
from rankgauge.protocols.name_matching import BenchmarkItems, Name
from rankgauge.truth.base import Split, digest
from rankgauge.truth.identities import Identities
from rankgauge.truth.pairs import Pairs

TRIALS = 10


@dataclass(frozen=True)
class ServerFile:
    """A JSON file that a benchmark's server takes: `header`, and then each query's top items."""

    depth: int
    split: str = ""
    ending: str = ""  # what follows the stem of the user's file name
    header: Mapping[str, str] = field(default_factory=dict)
    numeric_ids: bool = False


@dataclass(frozen=True)
class Benchmark:
    """A benchmark's items and splits, in the order of its annotations.

    The splits' indices point into `rows` and `columns`. `Protocol` turns them into indices of the user's
    scores, whose order may differ.
    """

    rows: BenchmarkItems
    columns: BenchmarkItems
    splits: list[Split]
    rules: str  # in words, for `result.protocol`
    metrics: tuple[str, ...] = Identities.default_metrics
    convention: Convention = field(default_factory=Convention)
    warnings: tuple[str, ...] = ()
    # Set if the user's gallery may have distractors after `columns`. It makes the splits for a gallery of
    # a given size. That size is None for ranked lists, which do not tell it.
    with_distractors: Callable[[int | None], list[Split]] | None = None
    # Set if a run may list items that the annotations lack: the tie rule that then gives the gallery order.
    open_order: str | None = None
    # Set if neither the annotations nor the user list the gallery: why any scores but a run are refused.
    only_runs: str | None = None
    server_files: tuple[ServerFile, ...] = ()  # Set for a test split whose answers are not published.

    @property
    def one_list(self) -> bool:
        """Whether queries and gallery come from one list of items, so that one array can hold both."""
        return self.rows.names is self.columns.names


def one_list(
    names: Sequence[Name], noun: str, queries: Array, *galleries: Array
) -> tuple[BenchmarkItems, BenchmarkItems]:
    """The rows and the columns of a benchmark whose queries and gallery come from one list of items.

    The user's arrays may hold the whole list, or only the `queries` and only one of the `galleries`.
    """
    return BenchmarkItems(names, noun, subsets=(queries,)), BenchmarkItems(names, noun, subsets=galleries)


def count_warnings(title: str, found: dict[str, int], *real: tuple[int, ...]) -> tuple[str, ...]:
    """A warning if the counts are not the real data set's. `real` has them for each published version."""
    counts = tuple(found.values())
    if counts in real:
        return ()
    nearest = min(real, key=lambda version: abs(version[-1] - counts[-1]))
    differing = [
        f"{count:,} {noun}, not {usual:,}"
        for (noun, count), usual in zip(found.items(), nearest, strict=True)
        if count != usual
    ]
    return (
        f"The counts differ from those of the real {title} ({'; '.join(differing)}), so the results cannot "
        "be compared with published ones.",
    )


class NameIndex(dict[Name, int]):
    """Maps each name in a list to its position. A repeated or unknown name is refused."""

    def __init__(self, names: Iterable[Name], origin: object) -> None:
        self.origin = origin
        for place, name in enumerate(names):
            if self.setdefault(name, place) != place:
                raise InputError(f"{origin} lists {name!r} twice, but each item is expected once.")

    def __missing__(self, name: Name) -> int:
        raise InputError(
            f"The annotations refer to {name!r}, which is expected in {self.origin} but missing."
        )


class BenchmarkPairs(Pairs):
    """`Pairs` that also know the size of the gallery, and the relevant items that it lacks."""

    @classmethod
    def of_pairs(
        cls, queries: Array, items: Array, shape: tuple[int, int], grades: Any = None, ignore: Any = None
    ) -> "BenchmarkPairs":
        """From the query and the item of each relevant pair. No pair may be given twice."""
        from scipy.sparse import coo_array

        values = np.ones(len(items), int) if grades is None else np.array(grades, int)
        return cast(
            BenchmarkPairs, cls.from_grades(coo_array((values, (queries, items)), shape), ignore=ignore)
        )

    @classmethod
    def of_lists(
        cls, relevant: Sequence[Sequence[int]], gallery: int, grades: Any = None, ignore: Any = None
    ) -> "BenchmarkPairs":
        """From each query's relevant items. `grades` has one for each listed item, query after query."""
        queries = owners(np.array([len(items) for items in relevant]))
        items = np.fromiter(chain.from_iterable(relevant), np.int64)
        return cls.of_pairs(queries, items, (len(relevant), gallery), grades, ignore)

    def fingerprint(self) -> str:
        unfindable = 0 if self.unfindable is None else self.unfindable.counts
        return digest(super().fingerprint(), self.gallery or 0, unfindable)


class Unanswered(Pairs):
    """What is known of a test split: the items that each query ranks, but not which are relevant."""

    def __init__(self, queries: int, gallery: int | None, ignore: Any = None, candidates: Any = None) -> None:
        super().__init__(np.zeros((queries, 0), int), ignore=ignore, candidates=candidates)
        self.gallery = gallery

    def why_nothing_is_relevant(self) -> str:
        return "a test split has no answers, so only its server can evaluate it. --save-run writes its files"
