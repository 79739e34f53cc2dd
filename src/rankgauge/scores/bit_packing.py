"""Hash codes in any of their usual styles, turned into packed bytes."""

from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array, as_whole, is_tensor
from rankgauge.arrays.bits import pack_rows
from rankgauge.arrays.indexing import cached_chunks
from rankgauge.errors import InputError
from rankgauge.scores.shards import Shards

MOST_BITS = 4096


def _parts(table: Any, name: str) -> Any:
    return (as_array(part, name) for part in table.parts) if isinstance(table, Shards) else [table]


def binarise(table: Any, name: str, threshold: float) -> tuple[Array, list[str]]:
    """Packed bits of `value > threshold`, and any warnings about the values."""
    if table.shape[1] > MOST_BITS:
        raise InputError(
            f"{name} has shape {tuple(table.shape)}, but codes may have at most {MOST_BITS} bits. "
            "If items are in columns, transpose the array (.T)."
        )
    packed = np.empty((len(table), -(-table.shape[1] // 8)), np.uint8)
    least, most, zeros, whole, done = np.inf, -np.inf, 0, True, 0
    for part in _parts(table, name):
        # These operations mean the same for a tensor, so codes on a GPU leave it only as bits.
        for rows in [slice(None)] if is_tensor(part) else cached_chunks(*part.shape):
            values = part[rows]
            low, high = float(values.min()), float(values.max())
            if not np.isfinite(low + high):
                raise _not_finite(as_array(values, name), name, done)
            least, most = min(least, low), max(most, high)
            bits = as_array(values > threshold, name)
            packed[done : done + len(bits)] = pack_rows(bits)
            done += len(bits)
            if whole and -1 <= low <= high <= 1:
                ones = _count(values == 1) + (_count(values == -1) if low < 0 else 0)
                zeros += bits.size - ones
                whole = ones == bits.size or ones + _count(values == 0) == bits.size
            elif whole:
                whole = _count(values % 1 != 0) == 0
    return packed, _judge(name, threshold, least, most, whole, zeros)


def _count(mask: Any) -> int:
    return int(mask.sum() if is_tensor(mask) else np.count_nonzero(mask))


def _not_finite(values: Array, name: str, first_row: int) -> InputError:
    row = int(np.argmin(np.isfinite(values).all(axis=1)))
    found = "NaN" if np.isnan(values[row]).any() else "an infinite value"
    return InputError(f"{name} row {first_row + row} holds {found}. Check the model's output.")


def _judge(name: str, threshold: float, least: float, most: float, whole: bool, zeros: int) -> list[str]:
    if whole and least >= 0 and most > 1 and threshold < 1:
        raise InputError(
            f"{name} holds whole numbers up to {most:.0f}, which look like packed bytes. "
            "Give the code length as packed_bits (--packed-bits)."
        )
    if not whole and least >= 0 and most <= 1 and threshold == 0:
        raise InputError(
            f"{name} lies within [0, 1] like sigmoid outputs, so nearly every bit would be 1. "
            "Pass threshold=0.5 (--threshold 0.5)."
        )
    if whole and -128 <= least < -64 and 64 < most < 128:
        return [f"{name} spans the range of signed bytes. If it is packed, give packed_bits (--packed-bits)."]
    if not whole and least < 0 and threshold == 0.5:
        return [
            f"{name} has negative values, so it is no sigmoid output, yet it is cut at 0.5. If the sides "
            "differ in style, turn one into bits first."
        ]
    if whole and least == -1 and most <= 1 and zeros:
        bit = int(threshold < 0)
        return [
            f"{name} has {zeros} zero(s) among its ±1 values, as sign(0) gives; each counts as bit {bit}."
        ]
    return []


def as_bytes(tables: dict[str, Any], bits: int) -> list[Array]:
    """Codes that are packed already. Their padding is left as it is, since its place varies."""
    sides = {}
    for name, table in tables.items():
        parts = [as_array(part, name) for part in _parts(table, name)]
        sides[name] = parts[0] if len(parts) == 1 else np.concatenate(parts)
    in_words = all(side.dtype.kind in "iu" and 8 * side.shape[1] < bits for side in sides.values())
    in_words = in_words and any(side.max() > 255 or side.min() < 0 for side in sides.values())
    return [_bytes_of(side, name, bits, in_words) for name, side in sides.items()]


def _bytes_of(values: Array, name: str, bits: int, in_words: bool) -> Array:
    signed_bytes = values.dtype == np.int8 and values.shape[1] < bits
    if values.dtype == np.uint8 or signed_bytes or in_words:
        values = np.ascontiguousarray(values, values.dtype.newbyteorder("<")).view(np.uint8)
    else:
        values = as_whole(values, f"With packed_bits, {name}")
        if values.min() < 0 or values.max() > 255:
            raise InputError(
                f"With packed_bits, {name} must hold bytes from 0 to 255, but holds {values.min()} to "
                f"{values.max()}. Leave out packed_bits for codes with a column per bit."
            )
    if 8 * values.shape[1] < bits:
        raise InputError(f"packed_bits is {bits}, but {name} has only {values.shape[1]} byte(s) in each row.")
    return values.astype(np.uint8, copy=False)
