"""What each protocol makes of its annotations, and the pieces that several of them use."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, cast

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import owners
from rankgauge.convention import Convention
from rankgauge.errors import InputError
from rankgauge.protocols.names import Items, Name
from rankgauge.scores.base import Scores
from rankgauge.truth.base import Split
from rankgauge.truth.fingerprint import digest
from rankgauge.truth.identities import Identities
from rankgauge.truth.judgments import Judgments
from rankgauge.truth.pairs import Pairs

TRIALS = 10


@dataclass(frozen=True)
class Benchmark:
    """Its splits count in `rows` and `columns`. `Protocol` leads from those to the user's own."""

    rows: Items
    columns: Items
    splits: list[Split]
    rules: str  # in words, for `result.protocol`
    metrics: tuple[str, ...] = Identities.default_metrics
    convention: Convention = field(default_factory=Convention)
    warnings: tuple[str, ...] = ()
    # Set where the gallery may go on beyond `columns`, with items that are never relevant. It gives the
    # splits for a gallery of some size. None is the unknown size behind ranked lists.
    with_distractors: Callable[[int | None], list[Split]] | None = None
    read_run: Callable[[Path], Scores] | None = None

    @property
    def one_list(self) -> bool:
        """Whether queries and gallery come from one list of items, so that one array can hold both."""
        return self.rows.names is self.columns.names


def one_list(names: Sequence[Name], noun: str, queries: Array, *galleries: Array) -> tuple[Items, Items]:
    """Both sides of a single list. Separate arrays may also hold only the queries, and only a gallery."""
    return Items(names, noun, subsets=(queries,)), Items(names, noun, subsets=galleries)


def count_warnings(title: str, found: dict[str, int], *real: tuple[int, ...]) -> tuple[str, ...]:
    """`real` has the same counts for each published version of the data set."""
    counts = tuple(found.values())
    if counts in real:
        return ()
    nearest = min(real, key=lambda own: abs(own[-1] - counts[-1]))
    differing = [
        f"{count:,} {noun}, not {usual:,}"
        for (noun, count), usual in zip(found.items(), nearest, strict=True)
        if count != usual
    ]
    return (
        f"The counts differ from those of the real {title} ({'; '.join(differing)}), so the results cannot "
        "be compared with published ones.",
    )


class Places(dict[Name, int]):
    """Where each name stands in a list of the annotations. Asking for another is the annotations' fault."""

    def __init__(self, names: Iterable[Name], origin: object) -> None:
        self.origin = origin
        for place, name in enumerate(names):
            if self.setdefault(name, place) != place:
                raise InputError(f"{origin} lists {name!r} twice, but each item is expected once.")

    def __missing__(self, name: Name) -> int:
        raise InputError(
            f"The annotations refer to {name!r}, which is expected in {self.origin} but missing."
        )


class ListedItems(Pairs):
    """Each query's relevant items in a gallery whose size is part of the truth."""

    unfindable: Array | None = None  # for each query, the relevant items that the gallery lacks

    @classmethod
    def of_pairs(
        cls, queries: Array, items: Array, shape: tuple[int, int], grades: Any = None, ignore: Any = None
    ) -> "ListedItems":
        """No pair is given twice."""
        from scipy.sparse import coo_array

        values = np.ones(len(items), int) if grades is None else np.array(grades, int)
        return cast(ListedItems, cls.from_grades(coo_array((values, (queries, items)), shape), ignore=ignore))

    @classmethod
    def of_lists(
        cls, relevant: Sequence[Sequence[int]], gallery: int, grades: Any = None, ignore: Any = None
    ) -> "ListedItems":
        """`grades` has one for each listed item, query after query."""
        queries = owners(np.array([len(items) for items in relevant]))
        items = np.fromiter(chain.from_iterable(relevant), np.int64)
        return cls.of_pairs(queries, items, (len(relevant), gallery), grades, ignore)

    def judge_all(self, rows: Array) -> Judgments:
        judgments = super().judge_all(rows)
        return judgments if self.unfindable is None else judgments._replace(unfindable=self.unfindable[rows])

    def fingerprint(self) -> str:
        unfindable = 0 if self.unfindable is None else self.unfindable
        return digest(super().fingerprint(), self.gallery or 0, unfindable)
