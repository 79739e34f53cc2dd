"""What a container's reader yields."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import Array, as_array, kind_of
from rankgauge.errors import InputError


class Entry(NamedTuple):
    """An array that is loaded only if it is asked for."""

    shape: tuple[int, ...]
    load: Callable[[], Array]
    sparse: bool = False  # whether the file leaves out the zeros, which loading fills in
    linked_files: tuple[Path, ...] = ()  # other files that hold its values


Entries = Iterator[tuple[str, Entry]]


class RaggedError(InputError):
    """The rows differ in length. Whoever asked for lists of indices can still pad them."""

    def __init__(self, rows: Sequence[Any], where: str) -> None:
        other = next(number for number, row in enumerate(rows) if len(row) != len(rows[0]))
        super().__init__(
            f"{where} is no matrix: row {other} has {len(rows[other])} values, but row 0 has {len(rows[0])}."
        )
        self.rows = rows


def as_rectangle(value: Any, where: str) -> Array:
    """The value as an array. Rows of numbers that differ in length raise `RaggedError`."""
    try:
        return as_array(value, where)
    except InputError:
        if not isinstance(value, list | tuple | np.ndarray):
            raise
        rows = [as_array(row, where) for row in value]
        if len({row.size for row in rows}) == 1 or not all(is_vector(row.shape) for row in rows):
            raise
    for number, row in enumerate(rows):
        if row.dtype.kind not in "iuf":
            raise InputError(f"{where} has rows of unequal length, and row {number} holds {kind_of(row)}.")
    raise RaggedError([row.ravel().tolist() for row in rows], where)


def is_vector(shape: tuple[int, ...]) -> bool:
    """A single row or column counts too, since MATLAB has no other vectors."""
    return sum(length > 1 for length in shape) <= 1


def refused_entry(reason: str) -> Entry:
    """Something that cannot be read. It stops only a command that asks for it."""

    def load() -> Array:
        raise InputError(reason)

    return Entry((), load)
