"""Choosing rows: in chunks, as samples, and by the user's indices."""

from collections.abc import Iterator

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError

Selection = slice | Array
EVERYTHING = slice(None)

_CACHED_VALUES = 1 << 17


def cached_chunks(rows: int, width: int, values: int = _CACHED_VALUES) -> Iterator[slice]:
    """Runs of rows small enough that several passes over one cost a single read from memory."""
    step = max(1, values // max(1, width))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def uneven_chunks(sizes: Array, most: int) -> Iterator[slice]:
    """Runs of rows whose sizes add up to at most `most`. A larger row is a run by itself."""
    ends, start = np.cumsum(sizes), 0
    while start < len(sizes):
        stop = max(start + 1, int(np.searchsorted(ends, ends[start] - sizes[start] + most, side="right")))
        yield slice(start, stop)
        start = stop


def as_selection(indices: Array) -> Selection:
    """A slice where the indices are consecutive, since a slice copies nothing."""
    if len(indices) and np.all(np.diff(indices) == 1):
        return slice(int(indices[0]), int(indices[-1]) + 1)
    return indices


def evenly_spaced(count: int, most: int) -> Array:
    """At most `most` indices that span `count` items."""
    return np.linspace(0, count - 1, min(count, most)).astype(np.int64)


def beyond_gallery(name: str, index: int, size: int) -> InputError:
    hint = " If they count from 1, subtract 1 (--index-base 1)." if index == size else ""
    return InputError(f"{name} holds index {index}, but there are {size} items, counted from 0.{hint}")


def is_everything(selection: Selection, count: int) -> bool:
    return isinstance(selection, slice) and selection.indices(count) == (0, count, 1)
