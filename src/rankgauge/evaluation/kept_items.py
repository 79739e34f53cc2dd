"""What a result keeps of its items, as plain JSON: their names and labels, and each query's top K.

`sides` holds the names of the scores' rows and of their columns. Each of `scopes` holds its first trial's
rankings. Items are counted as in the scores, and queries as in `result.per_query`.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.evaluation.case import Case
from rankgauge.evaluation.setup import Setup
from rankgauge.evaluation.top_k import TopAndMissed, rankings_in
from rankgauge.io.pictures import is_file, is_picture_name
from rankgauge.placement.runner import Runner
from rankgauge.result.document import plain
from rankgauge.result.provenance import seen_from
from rankgauge.truth.near import Near

_ENOUGH_FOR_A_REPORT = 64
_ALL_NAMES = 100_000


class ItemNames(NamedTuple):
    """One side's image paths under `root`, or without a root its captions."""

    names: Array
    root: Path | None = None


def as_items(item_names: Any, setup: Setup) -> tuple[ItemNames, ItemNames]:
    """From the `item_names` of `evaluate`. Paths start from the working folder."""
    try:
        given = list(item_names)
        if given and isinstance(given[0], str | Path):
            given = [given, given]
        query, gallery = (np.array([str(name) for name in side]) for side in given)
    except (TypeError, ValueError) as error:
        raise InputError(
            "item_names must be the pair (query names, gallery names), or one list for one set."
        ) from error
    for names, count, side in zip((query, gallery), setup.extent[:2], ("rows", "columns"), strict=True):
        if count not in (None, len(names)) or not len(names):
            raise InputError(f"item_names has {len(names)} names for the scores' {count or 'listed'} {side}.")
    rows, columns = (
        ItemNames(names, Path() if is_picture_name(names[0]) else None) for names in (query, gallery)
    )
    return rows, columns


def _side(items: ItemNames, saved: Path) -> dict[str, Any]:
    side: dict[str, Any] = {"names": [str(name) for name in items.names], "root": None}
    if items.root is not None:
        side |= {"root": items.root.resolve().as_posix(), "relative_root": seen_from(saved, items.root)}
    return side


def _shown(scopes: dict[str, Any], side: int) -> list[int]:
    """The rows (side 0) or the columns (side 1) of the scores that the kept rankings hold."""
    shown: set[int] = set()
    for kept in scopes.values():
        if kept["transposed"] == side:
            shown.update(kept["query_items"])
        else:
            shown.update(*kept["top"], (missed[0] for missed in kept["missed"] if missed))
    return sorted(shown - {-1})


def _named_side(names: Sequence[str], shown: list[int], saved: Path) -> dict[str, Any]:
    """The truth's names. Of a large gallery only those that are shown, as a dict from each index."""
    at_hand = is_picture_name(names[0]) and is_file(Path(names[0]))
    side = _side(ItemNames(np.zeros(0), Path() if at_hand else None), saved)
    return side | {
        "names": list(names) if len(names) <= _ALL_NAMES else {str(item): names[item] for item in shown}
    }


def _labels(cases: list[Case], side: int) -> dict[str, list[Any]]:
    """For the queries (side 0) or the gallery (side 1). An item that is in no split has None."""
    found: dict[str, dict[int, Any]] = {}
    for case in cases:
        for label, classes in case.split.relevance.item_labels().items():
            if not case.split.captioned:
                in_split = np.arange(len(classes[side]))
                items = case.in_gallery(in_split) if side else case.in_queries(in_split)
                names = classes.names[classes[side]].tolist()
                found.setdefault(label, {}).update(zip(items.tolist(), names, strict=True))
    return {
        label: [by_item.get(item) for item in range(max(by_item) + 1)] for label, by_item in found.items()
    }


def _queries(case: Case, order: Array | None) -> Array:
    split = case.split
    if order is None:
        return split.asked
    possible = split.asked[split.relevance.most_relevant()[split.asked] > 0]
    first = order[np.isin(order, split.places[possible])][:_ENOUGH_FOR_A_REPORT]
    return np.asarray(possible[np.isin(split.places[possible], first)])


def _distances(places: Near, queries: Array, found: TopAndMissed) -> list[list[float | None]]:
    """How far from each query its top items were taken, and last its best match beyond them."""
    items = np.column_stack([found.top, found.missed])
    distances = places.distances(np.repeat(queries, items.shape[1]), items.ravel()).reshape(items.shape)
    return list(plain(np.where(items < 0, np.nan, distances)))


def _scope(cases: list[Case], k: int, order: Array | None, runner: Runner) -> dict[str, Any]:
    kept: dict[str, Any] = {
        name: [] for name in ("queries", "query_items", "top", "scores", "hits", "missed")
    }
    for case in cases:
        if not len(queries := _queries(case, order)):
            continue
        found = rankings_in(case, min(k, case.ranks), queries, runner)
        missed = zip(
            case.in_gallery(found.missed).tolist(),
            plain(found.missed_score),
            found.missed_rank.tolist(),
            strict=True,
        )
        kept["queries"] += case.split.places[queries].tolist()
        kept["query_items"] += case.in_queries(queries).tolist()
        kept["top"] += case.in_gallery(found.top).tolist()
        kept["scores"] += plain(found.scores)
        kept["hits"] += found.hits.astype(int).tolist()
        kept["missed"] += [None if item < 0 else [item, score, rank or None] for item, score, rank in missed]
        if isinstance(places := case.split.relevance, Near):
            kept.setdefault("distances", []).extend(_distances(places, queries, found))
    return kept | {
        "transposed": cases[0].split.transposed,
        "query_labels": _labels(cases, 0),
        "gallery_labels": _labels(cases, 1),
    }


def keep_items(
    setup: Setup,
    k: int,
    sides: Sequence[ItemNames] | None,
    runner: Runner,
    saved: Path | None = None,
    hardest: Mapping[str, Array | None] | None = None,
) -> dict[str, Any]:
    """A result's `details.items`. Image folders are also noted relative to `saved`, so a project can move.

    `hardest` orders each scope's queries. With it, only the first few that may have a match are kept.
    """
    scopes = {
        scope: _scope(setup.first_trial(scope), k, None if hardest is None else hardest[scope], runner)
        for scope in setup.scopes
    }
    saved = saved or Path("result.json")
    if sides or setup.names is None:
        return {"sides": [_side(items, saved) for items in sides or ()], "scopes": scopes}
    return {
        "sides": [_named_side(setup.names[side], _shown(scopes, side), saved) for side in (0, 1)],
        "scopes": scopes,
    }
