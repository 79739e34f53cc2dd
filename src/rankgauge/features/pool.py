"""Merging several features into one, as the frames of a tracklet are."""

from typing import Any, Literal

import numpy as np

from rankgauge.arrays import Array, as_array
from rankgauge.arrays.indexing import cached_chunks
from rankgauge.errors import InputError, unknown
from rankgauge.scores.rows import float_type
from rankgauge.scores.shards import as_table_or_shards
from rankgauge.truth.classes import as_names

How = Literal["mean", "max"]


def pool(features: Any, groups: Any, how: How = "mean") -> tuple[Array, Array]:
    """Merge the rows of each group, such as the frames of a tracklet, into one feature.

    Parameters
    ----------
    features : array of shape (items, dimensions)
    groups : array of shape (items,)
        The group of each row, as numbers or strings.
    how : "mean" or "max"
        Applied to each dimension. Rows are not normalised first.

    Returns
    -------
    pooled : array of shape (groups, dimensions)
        In float32 where that holds every value of the features, and otherwise in float64.
    labels : array of shape (groups,)
        The group of each pooled row, in sorted order.

    Examples
    --------
    >>> rg.pool([[0, 2], [2, 0], [5, 5]], ["a", "a", "b"])[0].tolist()
    [[1.0, 1.0], [5.0, 5.0]]
    """
    if how not in ("mean", "max"):
        raise unknown("pooling", how, ("mean", "max"))
    table, names = as_table_or_shards(features, "features"), as_names(groups, "groups")
    if len(names) != len(table):
        raise InputError(f"groups has {len(names)} entries, but features has {len(table)} rows.")
    labels, codes, sizes = np.unique(names, return_inverse=True, return_counts=True)
    merge, start = (np.add, 0.0) if how == "mean" else (np.maximum, -np.inf)
    pooled, order = np.full((len(labels), table.shape[1]), start), np.argsort(codes, kind="stable")
    # A few rows at a time, since a data set's frames may be a mapped file that is larger than memory.
    for chunk in cached_chunks(*table.shape):
        rows = order[chunk]
        values = as_array(table[rows], "features").astype(np.float64)
        for row in rows[~np.isfinite(values).all(axis=1)][:1]:
            raise InputError(f"features row {row} holds NaN or an infinite value. Check the model's output.")
        present, firsts = np.unique(codes[rows], return_index=True)
        pooled[present] = merge(pooled[present], merge.reduceat(values, firsts))
    if how == "mean":
        pooled /= sizes[:, None]
    return pooled.astype(float_type(table, "features"), copy=False), labels
