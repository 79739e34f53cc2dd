"""Galleries that come in parts: a list of arrays, or a Dask array."""

from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array, as_table, check_table, is_instance
from rankgauge.arrays.indexing import Selection
from rankgauge.arrays.ragged import offsets
from rankgauge.errors import InputError

_FOR_TOKENS = "use rg.MaxSim (--measure maxsim), or pool them into one row first (rg.pool)"


class Shards:
    """Tables that read as one, without being joined. A Dask part is computed only when it is read."""

    def __init__(self, parts: list[Any], name: str) -> None:
        widths = sorted({part.shape[1] for part in parts})
        if len(widths) > 1:
            raise InputError(f"The parts of {name} differ in width: {widths[0]} and {widths[-1]}.")
        self.parts = parts
        self.starts = offsets(np.array([len(part) for part in parts]))
        self.shape = (int(self.starts[-1]), widths[0])
        self.dtype = np.result_type(*(part.dtype for part in parts))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Selection) -> Array:
        wanted = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        homes = np.searchsorted(self.starts, wanted, side="right") - 1
        if isinstance(rows, slice) and rows.step in (None, 1) and len(wanted) and homes[0] == homes[-1]:
            # A tile within one part is a view of it.
            start = wanted[0] - self.starts[homes[0]]
            return np.asarray(self.parts[homes[0]][start : start + len(wanted)], self.dtype)
        found = np.empty((len(wanted), self.shape[1]), self.dtype)
        for home in np.unique(homes):
            found[homes == home] = self.parts[home][wanted[homes == home] - self.starts[home]]
        return found


def part_lengths(table: Any) -> list[int]:
    """How many rows each array has, where the user gave a list of arrays."""
    is_list = isinstance(table, Shards) and not is_lazy(table.parts[0])
    return [len(part) for part in table.parts] if is_list else []


def read_as_shards(name: str, lengths: list[int]) -> str:
    return (
        f"{name} is a list of {len(lengths)} arrays, which are read as shards of one table of {sum(lengths)} "
        f"items. If each array holds one item's tokens or frames, {_FOR_TOKENS}."
    )


def about_parts(table: Any, name: str) -> list[str]:
    """A warning if a list of arrays looks like one array of tokens for each item.

    Shards are large, and batches have one or two sizes. Short parts of many sizes are items' tokens.
    """
    lengths = part_lengths(table)
    looks_like_tokens = len(lengths) >= 6 and len(set(lengths)) > 3 and np.median(lengths) <= 2048
    return [read_as_shards(name, lengths)] if looks_like_tokens else []


def is_lazy(value: object) -> bool:
    return is_instance(value, "dask.array", "Array")


def _refuse_tokens(value: Any, name: str) -> None:
    """A 3-D array, batches of them, or nested lists that are as deep."""
    depth = 0
    while isinstance(value, list | tuple) and value:
        value, depth = value[0], depth + 1
    dimensions = getattr(value, "ndim", 0)
    if dimensions == 3 or (depth + dimensions == 3 and dimensions != 2):
        raise InputError(
            f"{name} must have two dimensions, a row per item, but has three. If each item has several "
            f"tokens or frames, {_FOR_TOKENS}."
        )


def as_table_or_shards(value: Any, name: str) -> Any:
    _refuse_tokens(value, name)
    if is_lazy(value):
        value = value.compute_chunk_sizes() if np.isnan(value.size) else value
        check_table(value.shape, name)
        return Shards([part for part in value.rechunk({1: -1}).blocks if len(part)], name)
    if isinstance(value, list | tuple) and value and getattr(value[0], "ndim", None) == 2:
        return Shards([as_table(as_array(part, name), name) for part in value], name)
    return as_table(value, name)
