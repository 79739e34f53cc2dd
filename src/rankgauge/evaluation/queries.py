"""What the caller says about single queries: which to evaluate, and what groups they belong to."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array, as_whole
from rankgauge.errors import InputError
from rankgauge.evaluation.named_truth import NamedTruth
from rankgauge.metrics.measure import split_scope, within
from rankgauge.truth.base import LABEL_GROUPS, Extent, Split, Truth
from rankgauge.truth.classes import as_names


def _mask(queries: Any, count: int) -> Array:
    given = np.atleast_1d(as_array(sorted(queries) if isinstance(queries, set) else queries, "queries"))
    if given.ndim != 1 or (given.dtype == bool and len(given) != count):
        raise InputError(f"queries has shape {given.shape}; give indices, or a mask of all {count} queries.")
    if given.dtype == bool:
        return given
    indices, mask = as_whole(given, "queries"), np.zeros(count, bool)
    if len(indices) == count > 2 and np.isin(indices, (0, 1)).all():
        raise InputError("queries looks like a 0/1 mask, not like indices. For a mask, pass a bool array.")
    if len(outside := indices[(indices < 0) | (indices >= count)]):
        raise InputError(f"queries holds {outside[0]}, but the {count} queries count from 0 to {count - 1}.")
    mask[indices] = True
    return mask


def _in_scores(split: Split) -> Array:
    return np.arange(split.relevance.queries) if split.queries is None else split.queries


def side_size(splits: list[Split], extent: Extent, columns: bool) -> int:
    """How many rows or columns the scores have, even where ranked lists do not say."""
    if known := extent.columns if columns else extent.rows:
        return known
    sides = (_in_scores(s) if s.transposed == columns else s.gallery for s in splits)
    return max((int(side.max()) + 1 for side in sides if side is not None), default=0)


def _rows_and_names(queries: Any) -> tuple[Any, list[str]]:
    """The caller's `queries`, parted into rows (integers) and names (strings)."""
    if isinstance(queries, str):
        return [], [queries]
    if getattr(getattr(queries, "dtype", None), "kind", "") in ("U", "T", "O"):
        queries = queries.tolist()
    if not isinstance(queries, Collection) or hasattr(queries, "dtype"):
        return queries, []
    names = [query for query in queries if isinstance(query, str)]
    return [query for query in queries if not isinstance(query, str)] if names else queries, names


def _known_names(names: list[str], splits: list[Split], truth: Truth) -> set[str]:
    if not isinstance(truth, NamedTruth):
        raise InputError(
            f"queries holds the name {names[0]!r}, but the truth has no names. Give row numbers."
        )
    known = dict.fromkeys(name for split in splits for name in split.query_names or ())
    spelt = truth.respelt(names, list(known))
    for name in (name for name in spelt if name not in known):
        raise InputError(
            f"queries holds {name!r}, which is no query's name, or has no judgment. The first query is "
            f"{next(iter(known))!r}."
        )
    return set(spelt)


def choose(splits: list[Split], extent: Extent, queries: Any, truth: Truth) -> list[Split]:
    """The splits, with only the caller's `queries` chosen.

    Numbers in `queries` count the scores' rows, unless every split's queries are its columns.
    """
    if queries is None:
        return splits
    by_column, (numbers, names) = all(split.transposed for split in splits), _rows_and_names(queries)
    # One spare place stands for the queries that have no row.
    mask = np.append(_mask(numbers, side_size(splits, extent, by_column)), False)
    named = _known_names(names, splits, truth) if names else set()
    by_name = [
        np.array([name in named for name in split.query_names or ()], bool) for split in splits if named
    ]
    for split, is_named in zip(splits, by_name, strict=False):
        if split.transposed == by_column:  # An image's name chooses its captions too, as its number does.
            mask[_in_scores(split)[is_named]], mask[-1] = True, False
    chosen = []
    for number, split in enumerate(splits):
        rows = _in_scores(split) if split.transposed == by_column else split.row_of_query
        if rows is None and len(np.atleast_1d(numbers)):
            raise InputError(
                f"queries chooses rows of the scores, but the {split.scope} queries are columns."
            )
        wanted = np.zeros(split.relevance.queries, bool) if rows is None else mask[rows]
        wanted = np.flatnonzero(wanted | by_name[number] if named else wanted)
        chosen.append(
            replace(split, chosen=wanted if split.chosen is None else np.intersect1d(wanted, split.chosen))
        )
    asked = {split.scope for split in chosen if len(split.asked)}
    if named and asked:  # Names may be of one direction or split alone.
        return [split for split in chosen if split.scope in asked]
    for scope in (split.scope for split in chosen if split.scope not in asked):
        raise InputError(f"queries selects no {scope + ' ' if scope else ''}query that has scores.")
    return chosen


def _at_rows(values: Array, rows: Array) -> Array:
    """The group of each of these rows. A query that has no row (-1) is in the group with the empty name."""
    return np.asarray(values[rows] if rows.min(initial=0) >= 0 else np.append(values.astype(str), "")[rows])


def grouped(splits: list[Split], extent: Extent, groups: Mapping[str, Any] | None) -> list[Split]:
    """Each split with its own groups and the caller's.

    Values for the scores' rows also serve the queries that belong to those rows, as captions to images.
    """
    if groups is not None and not isinstance(groups, Mapping):
        raise InputError("groups must be a dict from each group's name to a value per query.")
    found = [dict(s.relevance.groups() if s.groups is None else s.groups) for s in splits]
    reserved = {*LABEL_GROUPS, *(name for of_split in found for name in of_split)}
    for key, given in (groups or {}).items():
        scope, name = split_scope(str(key))
        if not name or name in reserved:
            raise InputError(
                f"A group cannot be named {name!r}, which is kept for the truth. Choose another name."
            )
        values = as_names(given, f"The group {key!r}")
        rows, columns = (side_size(splits, extent, side) for side in (False, True))
        wanted = [number for number, split in enumerate(splits) if within(split.scope, scope)]
        for_rows = len(values) == rows and not all(splits[number].transposed for number in wanted)
        for number in wanted:
            split = splits[number]
            if split.transposed and len(values) == columns and not for_rows:
                found[number][name] = values[_in_scores(split)]
            elif (
                len(values) == rows
                and (row_of := split.row_of_query if split.transposed else _in_scores(split)) is not None
            ):
                found[number][name] = _at_rows(values, row_of)
        if not wanted:
            raise InputError(f"The group {key!r} is for {scope!r}, which is no split or direction here.")
        if not any(name in found[number] for number in wanted):
            counts = dict.fromkeys(str(columns if splits[number].transposed else rows) for number in wanted)
            raise InputError(
                f"The group {key!r} has {len(values)} values, but there are {' or '.join(counts)} queries."
            )
    return [replace(split, groups=of_split) for split, of_split in zip(splits, found, strict=True)]
