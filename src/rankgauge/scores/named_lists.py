"""Lists that know their queries and items only by name, until a truth gives them numbers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, count, repeat
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import Ragged, offsets
from rankgauge.errors import InputError
from rankgauge.scores.base import Ranker
from rankgauge.scores.lists import RankedLists, ScoredLists


def order_by_name(rule: str, names: Sequence[str] | None, items: Array) -> Array:
    """A `TieOrder` for the rule "rising_name" or "falling_name". Without names, the indices serve."""
    distinct, of_item = np.unique(items, return_inverse=True)
    ranks = np.arange(len(distinct))
    if names is not None:
        texts = [names[item] for item in distinct.tolist()]
        ranks[sorted(range(len(texts)), key=texts.__getitem__)] = np.arange(len(texts))
    return np.asarray((ranks if rule == "rising_name" else len(ranks) - 1 - ranks)[of_item], np.int32)


class NamedLists(Ranker):
    """Query i has the next `counts[i]` of `items`, with as many of `keys`."""

    queries: list[str]
    counts: Array
    items: tuple[str, ...]  # The garbage collector would walk a list of millions again and again.
    keys: Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.queries), len(set(self.items))

    def numbered(self, queries: Sequence[str], columns: Array, gallery: int) -> ScoredLists:
        """As scores with a row for each of these queries. `columns` has a number for each listed item."""
        place_of = dict(zip(self.queries, count()))
        places = np.fromiter(map(place_of.get, queries, repeat(-1)), np.int64, len(queries))
        # The last list is an empty one, for the queries that have none.
        lists = ScoredLists(
            Ragged.of_runs(np.append(self.counts, 0), columns).take(places), self.keys, gallery
        )
        lists.measure, lists.is_similarity, lists.lacking = self.measure, self.is_similarity, places < 0
        lists.warnings = self.warnings
        return lists


class NumberedRun(RankedLists):
    """A run as ranked lists, numbered by a protocol. A truth with names takes the `run` itself."""

    def __init__(self, run: NamedLists, numbered: ScoredLists) -> None:
        vars(self).update(vars(numbered))
        self.run, self.is_similarity = run, False

    def __repr__(self) -> str:
        return repr(self.run)


def among_gallery(
    run: NamedLists, queries: Sequence[str], gallery: Sequence[str], origin: str
) -> ScoredLists:
    """Number a run's items as the gallery does. `origin` is what to call the gallery in a message."""
    column_of = dict(zip(gallery, count()))
    columns = np.fromiter(map(column_of.get, run.items, repeat(-1)), np.int32, len(run.items))
    for entry in np.flatnonzero(columns < 0)[:1]:
        raise InputError(
            f"The run lists {run.items[entry]!r}, which is not among {origin}. The first of those is "
            f"{gallery[0]!r}."
        )
    return run.numbered(queries, columns, len(gallery))


class _Names(Sequence[str]):
    """Several tuples of names as one, since a copy of millions takes long."""

    def __init__(self, parts: list[tuple[str, ...]]) -> None:
        self.parts = parts

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(self.parts)

    def __getitem__(self, column: Any) -> Any:
        """One name. Nothing slices these."""
        for part in self.parts:
            if column < len(part):
                return part[column]
            column -= len(part)
        raise IndexError(column)


def _known_columns(
    run: NamedLists, column_of: dict[str, int], named_for: Callable[[str], Iterable[str]] | None
) -> Array:
    """Each listed item's column, or -1."""
    starts, columns = offsets(run.counts).tolist(), []
    for query, begin, end in zip(run.queries, starts, starts[1:], strict=False):
        # A small dict stays in the cache, where it is several times faster than that of all names.
        own = column_of if named_for is None else {name: column_of[name] for name in named_for(query)}
        columns.append(np.fromiter(map(own.get, run.items[begin:end], repeat(-1)), np.int32, end - begin))
    return np.concatenate(columns)


def without_gallery(
    runs: list[NamedLists],
    queries: Sequence[str],
    known: dict[str, int],
    order: str,
    named_for: Callable[[str], Iterable[str]] | None = None,
) -> tuple[list[ScoredLists], Sequence[str]]:
    """Number the runs' items where no gallery is listed: after the `known` names, which count from 0.

    Returns the name of each number too. `order` is the tie rule that stands for the gallery order.
    `named_for` may give those of the known names that matter to a query.
    """
    # Any other item needs only a number that is free in its list, unless two runs must agree on it.
    # Remembering millions of such names would take most of the time.
    if len(runs) == 1:
        found = _known_columns(runs[0], known, named_for)
        columns = [np.where(found < 0, np.arange(len(known), len(known) + len(found), dtype=np.int32), found)]
    else:
        column_of, free = known.copy(), count(len(known))
        columns = [
            np.fromiter(map(column_of.setdefault, run.items, free), np.int32, len(run.items)) for run in runs
        ]
    names = _Names([tuple(known), *(run.items for run in runs)])
    numbered = [run.numbered(queries, each, len(names)) for run, each in zip(runs, columns, strict=True)]
    for lists in numbered:
        lists.gallery_order = partial(order_by_name, order, names)
    return numbered, names
