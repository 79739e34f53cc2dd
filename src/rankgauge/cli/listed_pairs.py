"""The truth of --pairs and --ignore."""

from typing import Any

import numpy as np

from rankgauge.cli.inputs import Inputs
from rankgauge.errors import InputError
from rankgauge.truth.pairs import Pairs


def _read(inputs: Inputs, name: str, counts: tuple[int, ...]) -> tuple[Any, bool]:
    """Each query's gallery indices, or a queries × gallery matrix; and whether it is the matrix."""
    loaded, queries = inputs.load(name, "scores"), counts[0]
    if loaded.padded and len(loaded.values) == queries:
        return inputs.from_zero(loaded), False
    if loaded.values.shape == counts:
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
    if table.shape[1] == 2 and np.array_equal(np.sort(table[:, 0]), np.arange(queries)):
        raise InputError(
            f"{loaded.origin} may hold rows of (query, item), or two items for each query. For the first, "
            "give only the items, in the queries' order; for the second, add a third column of -1."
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
