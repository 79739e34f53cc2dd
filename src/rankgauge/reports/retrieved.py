"""Reads what was retrieved for each query from a result made with `keep_top`, and finds the hardest ones."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.io.pictures import is_file, is_picture_name
from rankgauge.metrics.measure import Measure
from rankgauge.result import Result, estimate_of

_LOOKED_AT = 64  # as many as `keep_items` keeps for a report


class KeptItem(NamedTuple):
    side: str  # "query" or "gallery"
    number: int  # its row or column in the scores
    name: str | None  # a path, a caption or an id
    path: Path | None  # set for an image
    labels: dict[str, Any]  # its identity or class, and its camera

    @property
    def text(self) -> str:
        return f"{self.side} {self.number}" if self.name is None else self.name

    @property
    def is_caption(self) -> bool:
        return self.name is not None and self.path is None and not is_picture_name(self.name)

    @property
    def label(self) -> Any:
        return self.labels.get("identity", self.labels.get("class"))


class Retrieved(NamedTuple):
    item: KeptItem
    rank: int | None  # None beyond a ranked list
    score: float | None
    hit: bool
    distance: float | None = None  # from the query's position, where the truth is of places


class Ranking(NamedTuple):
    query: KeptItem
    top: list[Retrieved]
    missed: Retrieved | None  # the best match beyond the top


def _number(saved: Any) -> float | None:
    return None if saved is None else float(saved)


class KeptRankings:
    """The top items of the queries, as one result has kept them for one scope."""

    def __init__(self, result: Result, scope: str) -> None:
        self.result, self.scope, self._saved = result, scope, result.details.items["scopes"][scope]
        sides = result.details.items["sides"] or [{"names": [], "root": None}] * 2
        self._sides = dict(
            zip(("query", "gallery"), sides[:: -1 if self._saved["transposed"] else 1], strict=True)
        )
        self._row_of = {query: row for row, query in enumerate(self._saved["queries"])}

    @classmethod
    def of(cls, result: Result, scope: str) -> "KeptRankings | None":
        return cls(result, scope) if scope in result.details.items.get("scopes", {}) else None

    def item(self, side: str, number: int) -> KeptItem:
        names, root = self._sides[side]["names"], self._sides[side]["root"]
        name, path = None, None
        if isinstance(names, dict):  # Of a large gallery, only the items that were kept are named.
            name = names.get(str(number))
        elif number < len(names):
            name = names[number]
        if name is not None and root is not None and (is_picture_name(name) or is_file(Path(root, name))):
            path = Path(root, name)
        columns = self._saved[f"{side}_labels"].items()
        labels = {
            label: column[number]
            for label, column in columns
            if number < len(column) and column[number] is not None
        }
        return KeptItem(side, number, name, path, labels)

    def has_query(self, query: int) -> bool:
        return query in self._row_of

    def query(self, query: int) -> KeptItem:
        """The query at a place of `per_query`."""
        item = self.item("query", self._saved["query_items"][self._row_of[query]])
        (name,) = self.result.details.queries_at(self.scope, [query])
        return item._replace(name=name) if item.name is None and isinstance(name, str) else item

    def labelled(self, label: Any) -> list[int]:
        """The gallery items of one identity or class."""
        columns = self._saved["gallery_labels"]
        labels = columns.get("identity", columns.get("class", []))
        return [number for number, value in enumerate(labels) if value == label]

    def has_match(self, query: int) -> bool:
        row = self._row_of.get(query)
        return row is not None and (any(self._saved["hits"][row]) or self._saved["missed"][row] is not None)

    def unmatched(self) -> list[int]:
        return [query for query in self._row_of if not self.has_match(query)]

    def first_match_ranks(self, queries: int) -> Array:
        """The rank of each query's best match. It is infinite beyond a list, and 0 where it is not known."""
        ranks = np.zeros(queries)
        for query, hits, missed in zip(
            *(self._saved[key] for key in ("queries", "hits", "missed")), strict=True
        ):
            if any(hits):
                ranks[query] = hits.index(1) + 1
            elif missed is not None:
                ranks[query] = missed[2] or np.inf
        return ranks

    def first_is_hit(self, query: int) -> bool:
        return any(self._saved["hits"][self._row_of[query]][:1])

    def ranking(self, query: int, k: int) -> Ranking:
        if query not in self._row_of:
            raise InputError(
                f"There is no query {query} in this result. Its {len(self._row_of):,} kept queries lie "
                f"between {min(self._row_of, default=0)} and {max(self._row_of, default=0)}."
            )
        saved, row = self._saved, self._row_of[query]
        items = saved["top"][row]
        # The last distance is that of the match beyond the top.
        *distances, beyond = saved["distances"][row] if "distances" in saved else [None] * (len(items) + 1)
        columns = zip(items, saved["scores"][row], saved["hits"][row], distances, strict=True)
        top = [
            Retrieved(self.item("gallery", number), rank, _number(score), bool(hit), distance)
            for rank, (number, score, hit, distance) in enumerate(columns, 1)
            if number >= 0
        ]
        missed = next((each for each in top[k:] if each.hit), None)
        if missed is None and saved["missed"][row] is not None:
            number, score, rank = saved["missed"][row]
            missed = Retrieved(self.item("gallery", number), rank, _number(score), True, beyond)
        return Ranking(self.query(query), top[:k], missed)


def query_texts(result: Result, scope: str, places: Sequence[int]) -> list[str]:
    """What a reader sees of these queries: each one's name, or its number and any name that was kept."""
    kept, texts = KeptRankings.of(result, scope), []
    for place, key in zip(places, result.details.queries_at(scope, places), strict=True):
        name = kept.query(place).name if kept and kept.has_query(place) else None
        texts.append(str(key) if name in (None, key) else f"{key}: {name}")
    return texts


def telling_metric(result: Result, scope: str) -> str:
    """The key of the metric that tells queries apart best. Empty if none has a value for each query."""
    measures = [measure for measure in map(Measure.of_key, result.per_query) if measure.scope == scope]
    usable = [measure for measure in measures if estimate_of(result, measure) is not None]
    # hit@K takes only two values, and a median of a few queries says little.
    return str(
        min(usable, key=lambda measure: {"hit@K": 2, "median_rank": 1}.get(measure.form, 0), default="")
    )


def hardest_first(result: Result, scope: str) -> tuple[str, Array]:
    """The `telling_metric`, and the counted queries from its worst value to its best.

    Under hit@1 all misses tie. The rank of the best match decides then, if it was kept, or other metrics.
    A query with no relevant item is left out, since no model could do better on it.
    """
    name = telling_metric(result, scope)
    if not name:
        return name, np.zeros(0, int)

    def goodness(key: str) -> Array:
        return result.per_query[key] * (-1 if Measure.of_key(key).definition.less_is_better else 1)

    values = goodness(name)
    tie_breaks = [goodness(key) for key in result.per_query if Measure.of_key(key).scope == scope]
    counted = ~np.isnan(values)
    counted[list(result.details.scopes[scope].unmatched)] = False
    if kept := KeptRankings.of(result, scope):
        tie_breaks.insert(0, -kept.first_match_ranks(len(values)))
        counted[kept.unmatched()] = False  # Results of earlier releases know these only from their rankings.
    order = np.lexsort([values, *tie_breaks][::-1])
    return name, order[counted[order]]


def queries_to_keep(result: Result, scope: str) -> Array | None:
    """The order in which `keep_items` keeps a few queries for a report, or None if it must keep all.

    Where many of the hardest tie, only their rankings can tell which to show.
    """
    name, order = hardest_first(result, scope)
    first = result.per_query[name][order[:_LOOKED_AT]] if name else order
    return None if len(np.unique(first)) < len(first) / 2 else order


def hardest_with_match(models: Sequence[KeptRankings]) -> list[int]:
    """The queries that have a match, from the hardest. A query is as hard as its best model finds it."""
    places: dict[int, list[int]] = {}
    for kept in models:
        order = hardest_first(kept.result, kept.scope)[1]
        for place, query in enumerate(np.asarray(order).tolist()):
            if kept.has_match(query):
                places.setdefault(query, []).append(place)
    shared = [query for query, found in places.items() if len(found) == len(models)]
    return sorted(shared, key=lambda query: max(places[query]))
