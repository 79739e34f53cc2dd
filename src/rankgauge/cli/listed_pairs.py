"""The truth of --pairs and --ignore."""

from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.cli.inputs import Inputs
from rankgauge.errors import InputError
from rankgauge.truth.pairs import Pairs


def _is_matrix(table: Array, counts: tuple[int, ...]) -> bool:
    """Ranked lists do not tell the gallery's size, but no list of indices is mostly zeros."""
    wide = table.ndim == 2 and len(table) == counts[0] and table.shape[1] > 2
    return table.shape == counts or (wide and np.mean(table == 0) > 0.5)


def _may_begin_with_queries(table: Array) -> bool:
    """Whether a table with as many rows as there are queries could be rows of (query, item)."""
    first = table[:, 0]
    if table.shape[1] not in (2, 3) or table.min() < 0 or first.max() >= len(table):
        return False
    return bool(np.all(np.diff(first) >= 0)) or len(np.unique(first)) == len(table)


def _read(inputs: Inputs, name: str, counts: tuple[int, ...]) -> tuple[Any, bool]:
    """Each query's gallery indices, or a queries × gallery matrix; and whether it is the matrix."""
    loaded, queries = inputs.load(name, "scores"), counts[0]
    if loaded.padded and len(loaded.values) == queries:
        return inputs.from_zero(loaded), False
    if _is_matrix(loaded.values, counts):
        return loaded.values, True
    table = inputs.from_zero(loaded)
    table = table.reshape(-1, 1) if table.size == queries and table.ndim < 3 and queries > 1 else table
    if table.ndim == 2 and table.shape[1] == 2 and len(table) != queries and not loaded.padded:
        if table[:, 0].min() < 0 or table[:, 0].max() >= queries:
            raise InputError(f"{loaded.origin} pairs a query that is not among the {queries} queries.")
        table = table[np.argsort(table[:, 0], kind="stable")]
        return np.split(table[:, 1], np.searchsorted(table[:, 0], np.arange(1, queries))), False
    if table.ndim != 2 or len(table) != queries:
        raise InputError(
            f"{loaded.origin} has shape {table.shape}. Give a row of gallery indices for each of the "
            f"{queries} queries, rows of (query, item), or a queries × gallery matrix."
        )
    if _may_begin_with_queries(table) or "query" in "".join(loaded.column_names[:1]).lower():
        raise InputError(
            f"{loaded.origin} may hold rows of (query, item), or the items of each query. Instead, "
            "list each query's items in a row of their own, and end each row with -1."
        )
    return table, False


def listed_pairs(inputs: Inputs, counts: tuple[int, ...]) -> Pairs:
    """`counts` are the numbers of queries and, where it is known, of gallery items."""
    ignore = None
    if inputs.has("ignore"):
        ignore, is_matrix = _read(inputs, "ignore", counts)
        ignore = ignore != 0 if is_matrix else ignore
    relevant, is_matrix = _read(inputs, "pairs", counts)
    return Pairs.from_grades(relevant, ignore=ignore) if is_matrix else Pairs(relevant, ignore=ignore)
