"""Reads hash codes that are written as text, such as 011010."""

import re
from collections.abc import Sequence

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError

_BITS = re.compile(r"[01]+")


def are_bit_strings(cells: Sequence[str], shortest: int) -> bool:
    """Whether all cells are runs of 0 and 1, and some have at least `shortest` of them."""
    return all(map(_BITS.fullmatch, cells)) and max(map(len, cells), default=0) >= shortest


def as_bits(cells: Sequence[str], where: object) -> Array:
    """A row of 0/1 for each string."""
    length = max(map(len, cells))
    for row, cell in enumerate(cells):
        if len(cell) != length or not _BITS.fullmatch(cell):
            raise InputError(
                f"{where} holds bit strings, but data row {row + 1} has {cell[:70]!r}, which is not {length} "
                "bits. A spreadsheet drops leading zeros unless the column is text."
            )
    characters = np.frombuffer("".join(cells).encode("ascii"), np.uint8)
    return (characters - ord("0")).reshape(len(cells), length)


def as_codes_if_bits(values: Array, where: object) -> Array:
    """A vector of bit strings as rows of 0/1, and any other array as it is."""
    if values.dtype.kind != "U" or values.size != max(values.shape, default=0):
        return values
    cells = values.ravel().tolist()
    return as_bits(cells, where) if are_bit_strings(cells[:20], 2) else values
