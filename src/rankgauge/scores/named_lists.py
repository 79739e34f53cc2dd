"""Lists that know their queries and items only by name, until a truth gives them numbers."""

from collections.abc import Sequence
from functools import partial
from itertools import count, repeat

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import Ragged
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
    items: list[str]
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


def without_gallery(
    runs: list[NamedLists], queries: Sequence[str], known: Sequence[str], order: str
) -> tuple[list[ScoredLists], list[str]]:
    """Number the runs' items where no gallery is listed: the `known` names first, then any others.

    Returns the name of each number too. `order` is the tie rule that stands for the gallery order.
    """
    column_of, names, columns = dict(zip(known, count())), list(known), []
    for run in runs:
        known_columns = np.fromiter(map(column_of.get, run.items, repeat(-1)), np.int32, len(run.items))
        # An unknown item needs only a number that is free in its list, unless two runs must agree on it.
        # Remembering millions of such names would take most of the time.
        if len(runs) == 1:
            free = np.arange(len(names), len(names) + len(run.items), dtype=np.int32)
        else:
            free = np.fromiter(
                map(column_of.setdefault, run.items, count(len(names))), np.int32, len(run.items)
            )
        columns.append(np.where(known_columns < 0, free, known_columns))
        names += run.items
    numbered = [run.numbered(queries, each, len(names)) for run, each in zip(runs, columns, strict=True)]
    for lists in numbered:
        lists.gallery_order = partial(order_by_name, order, names)
    return numbered, names
