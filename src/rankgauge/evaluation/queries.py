"""What the caller says about single queries: which to evaluate, and what groups they belong to."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array, as_whole
from rankgauge.errors import InputError
from rankgauge.metrics.measure import split_scope, within
from rankgauge.truth.base import LABEL_GROUPS, Extent, Split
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


def _side_size(splits: list[Split], extent: Extent, columns: bool) -> int:
    """How many rows or columns the scores have, even where ranked lists do not say."""
    if known := extent.columns if columns else extent.rows:
        return known
    sides = (_in_scores(s) if s.transposed == columns else s.gallery for s in splits)
    return max((int(side.max()) + 1 for side in sides if side is not None), default=0)


def choose(splits: list[Split], extent: Extent, queries: Any) -> list[Split]:
    """`queries` count the scores' rows, unless every split's queries are its columns."""
    if queries is None:
        return splits
    by_column = all(split.transposed for split in splits)
    mask, chosen = _mask(queries, _side_size(splits, extent, by_column)), []
    for split in splits:
        rows = _in_scores(split) if split.transposed == by_column else split.row_of_query
        if rows is None:
            raise InputError(
                f"queries chooses rows of the scores, but the {split.scope} queries are columns."
            )
        chosen.append(replace(split, chosen=split.asked[mask[rows[split.asked]]]))
    for scope in dict.fromkeys(split.scope for split in chosen):
        if not any(len(split.asked) for split in chosen if split.scope == scope):
            raise InputError(f"queries selects no {scope + ' ' if scope else ''}query.")
    return chosen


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
        rows, columns = (_side_size(splits, extent, side) for side in (False, True))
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
                found[number][name] = values[row_of]
        if not wanted:
            raise InputError(f"The group {key!r} is for {scope!r}, which is no split or direction here.")
        if not any(name in found[number] for number in wanted):
            counts = dict.fromkeys(str(columns if splits[number].transposed else rows) for number in wanted)
            raise InputError(
                f"The group {key!r} has {len(values)} values, but there are {' or '.join(counts)} queries."
            )
    return [replace(split, groups=of_split) for split, of_split in zip(splits, found, strict=True)]
