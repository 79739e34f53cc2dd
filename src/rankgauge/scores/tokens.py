"""One side of MaxSim: the tokens of each item, without their padding, whatever layout they are stored in.

Nothing is copied as a whole, so a memory-mapped side stays on disk.
"""

import copy
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array, as_vector, as_whole, is_tensor, kind_of, read_only
from rankgauge.arrays.indexing import Selection, as_selection, cached_chunks, uneven_chunks
from rankgauge.arrays.ragged import Ragged, offsets
from rankgauge.errors import InputError
from rankgauge.runtime.compiled import kernel
from rankgauge.scores.rows import float_type
from rankgauge.scores.sums import pair_sums

_VALUES_PER_CHECK = 1 << 19
# A normalised product is squared, so lengths must keep their fourth power within float64.
_NORM_LIMIT = 1e70


@dataclass
class _Flat:
    """The tokens of all items, end to end."""

    values: Any
    lengths: Array

    def __post_init__(self) -> None:
        self._starts = offsets(self.lengths)

    def rows(self, items: Array) -> Any:
        begin, end = self._starts[items], self._starts[items + 1]
        if np.array_equal(begin[1:], end[:-1]):
            return self.values[begin[0] : end[-1]]
        return self.values[Ragged(begin, end, items).positions()]


@dataclass
class _Padded:
    """A 3-D array, of which some rows are tokens."""

    values: Any
    is_token: Array

    def __post_init__(self) -> None:
        self.lengths = self.is_token.sum(axis=1)

    def rows(self, items: Array) -> Any:
        if np.all(self.lengths[items] == self.values.shape[1]):  # Without padding, a slice copies nothing.
            return self.values[as_selection(items)].reshape(-1, self.values.shape[2])
        among, places = np.nonzero(self.is_token[items])
        return self.values[items[among], places]


@dataclass
class _Listed:
    """An array for each item."""

    parts: list[Any]
    lengths: Array

    def rows(self, items: Array) -> Any:
        parts = (self.parts[item][: self.lengths[item]] for item in items.tolist())
        return np.concatenate([as_array(part, "tokens") if is_tensor(part) else part for part in parts])


def _real_numbers(value: Any, name: str) -> Any:
    """An array, or a tensor that NumPy could hold only as a copy."""
    if is_tensor(value) and value.is_floating_point() and (value.is_cuda or value.itemsize < 4):
        return value.detach()
    array = as_array(value, name)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, but holds {kind_of(array)}.")
    return array


def _is_list_of_items(given: Any) -> bool:
    """Whether it holds an array for each item, and is not one array that is written as nested lists."""
    of_objects = isinstance(given, np.ndarray) and given.dtype == object and given.ndim == 1
    if not of_objects and not isinstance(given, list | tuple):
        return False
    first = next((part for part in given if not isinstance(part, list | tuple) or part), None)
    return np.ndim(first[0]) > 0 if isinstance(first, list | tuple) else getattr(first, "ndim", 0) > 1


def _read_lengths(given: Any, name: str, room: Array | None) -> Array:
    """`room` is how many rows each item has, unless the rows are flat."""
    argument = f"{name}_lengths"
    array = as_array(given, argument)
    if array.ndim == 2 and min(array.shape) > 1:
        raise InputError(
            f"{argument} must hold one number per item, but has shape {array.shape}. To apply an attention "
            "mask, set the padding to zero and give no lengths: tokens * mask[..., None]."
        )
    lengths = as_whole(as_vector(array, argument), argument).copy()
    for row in np.flatnonzero(lengths < 1)[:1]:
        raise InputError(f"{argument} row {row} is {lengths[row]}, but each item needs at least one token.")
    if room is not None:
        if len(lengths) != len(room):
            raise InputError(f"{argument} has {len(lengths)} values, but {name} has {len(room)} items.")
        for row in np.flatnonzero(lengths > room)[:1]:
            raise InputError(f"{argument} row {row} is {lengths[row]}, but that item has {room[row]} rows.")
    return lengths


def _listed(parts: list[Any], lengths: Any, name: str) -> _Listed:
    for row, part in enumerate(parts):
        if 0 in part.shape:
            raise InputError(f"{name} row {row} has no token. Give it one, or remove the row.")
        if part.ndim != 2:
            raise InputError(
                f"{name} row {row} has shape {tuple(part.shape)}, but each array of a list holds one item's "
                "(tokens, dimensions). Split batches into their items."
            )
        if part.shape[1] != parts[0].shape[1]:
            raise InputError(
                f"The tokens of {name} row {row} have {part.shape[1]} dimensions, and those of row 0 have "
                f"{parts[0].shape[1]}. All must be equally wide."
            )
    room = np.array([len(part) for part in parts])
    return _Listed(parts, room if lengths is None else _read_lengths(lengths, name, room))


def _padded(values: Any, lengths: Any, name: str) -> _Padded:
    items, room, width = values.shape
    if lengths is not None:
        return _Padded(values, np.arange(room) < _read_lengths(lengths, name, np.full(items, room))[:, None])
    is_token = np.empty((items, room), bool)
    for chunk in cached_chunks(items, room * width, _VALUES_PER_CHECK):
        is_token[chunk] = as_array(values[chunk, :, 0], name) != 0  # That settles nearly every token.
        among, places = np.nonzero(~is_token[chunk])
        among += chunk.start
        is_token[among, places] = as_array(values[among, places], name).any(axis=1)
    for row in np.flatnonzero(~is_token.any(axis=1))[:1]:
        raise InputError(
            f"{name} row {row} has no token: it is all zeros, which are padding. Remove the row."
        )
    return _Padded(values, is_token)


def _flat(values: Any, lengths: Any, name: str) -> _Flat:
    lengths = np.ones(len(values), int) if lengths is None else _read_lengths(lengths, name, None)
    ends = np.cumsum(lengths, dtype=np.float64)  # which cannot wrap around
    if ends[-1] != len(values):
        beyond = np.flatnonzero(ends > len(values))
        where = f"they pass its end at row {beyond[0]}" if len(beyond) else f"row {len(ends) - 1} ends early"
        raise InputError(
            f"{name}_lengths add up to {ends[-1]:.0f}, but {name} has {len(values)} tokens: {where}. Give "
            "each item's number of tokens, not offsets."
        )
    return _Flat(values, lengths)


@cache
def _every_half() -> Array:
    with np.errstate(invalid="ignore"):  # Some of them are NaN.
        return np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)


@kernel
def _looked_up(table: Array, codes: Array) -> Array:
    """`table[codes]`, which widens float16 several times faster than NumPy does."""
    values = np.empty(len(codes), table.dtype)
    for k in range(len(codes)):
        values[k] = table[codes[k]]
    return values


def squares_of(rows: Array) -> Array:
    """Each row's squared length, summed exactly."""
    squares, each = np.empty(len(rows)), np.arange(len(rows), dtype=np.int32)
    pair_sums(rows, rows, each, each, False, squares)
    return squares


class Tokens:
    """The tokens of a side's items, or of some of them. A *length* counts tokens, and a *norm* is of one."""

    def __init__(self, given: Any, lengths: Any, name: str) -> None:
        self._layout: _Flat | _Padded | _Listed
        if _is_list_of_items(given):
            arrays = [_real_numbers(part, f"{name} row {row}") for row, part in enumerate(given)]
            self._layout = _listed(arrays, lengths, name)
        else:
            arrays = [values := _real_numbers(given, name)]
            if values.ndim not in (2, 3) or 0 in values.shape:
                raise InputError(
                    f"{name} has shape {tuple(values.shape)}, but MaxSim takes (items, tokens, dimensions), "
                    "a list with a 2-D array for each item, or a 2-D array, none of them empty."
                )
            self._layout = (_flat if values.ndim == 2 else _padded)(values, lengths, name)
        # Not `given` itself, which a cluster would be sent beside the layout's view of it.
        self._given = arrays if isinstance(self._layout, _Listed) else arrays[0], lengths
        self.name = name
        self.one_vector_each = isinstance(self._layout, _Flat) and lengths is None
        self.width = int(arrays[0].shape[-1])
        self.dtype = np.result_type(*{float_type(array, name) for array in arrays}).type
        self.lengths = self._layout.lengths
        self._items = np.arange(len(self.lengths))
        self._measure()

    def _measure(self) -> None:
        """Find the norms that bounds need. That also finds every NaN and infinity."""
        self.greatest_norms, self.summed_norms = np.empty(len(self)), np.empty(len(self))
        self.zero_tokens, self.least_norm = np.empty(len(self), int), np.inf  # the least that is not 0
        for chunk in uneven_chunks(self.lengths, _VALUES_PER_CHECK // self.width):
            rows, starts = self.read(chunk, self.dtype), offsets(self.lengths[chunk])[:-1]
            norms = np.sqrt(squares_of(rows))
            zero = norms == 0
            zero[zero] = ~rows[zero].any(axis=1)  # The square of a tiny token underflows to 0.
            for token in np.flatnonzero(~(zero | (norms > 1 / _NORM_LIMIT) & (norms < _NORM_LIMIT)))[:1]:
                raise self._refusal(chunk.start + int(np.sum(starts <= token)) - 1, rows[token])
            self.greatest_norms[chunk] = np.maximum.reduceat(norms, starts)
            self.summed_norms[chunk] = np.add.reduceat(norms, starts)
            self.zero_tokens[chunk] = np.add.reduceat(zero, starts)
            self.least_norm = min(self.least_norm, norms[~zero].min(initial=np.inf))

    def _refusal(self, row: int, token: Array) -> InputError:
        where = f"{self.name} row {row}"
        if np.isnan(token).any():
            return InputError(f"{where} holds NaN. Check the model's output, or remove the row.")
        if np.isinf(token).any():
            return InputError(f"{where} holds an infinite value. Check for half-precision overflow.")
        return InputError(f"{where} has a token whose length is outside 1e-70 to 1e70. Rescale the tokens.")

    def __len__(self) -> int:
        return len(self.lengths)

    def read(self, items: Selection, dtype: type[np.floating[Any]]) -> Array:
        """The tokens of these items, end to end."""
        rows = as_array(self._layout.rows(self._items[items]), self.name)
        if rows.dtype == np.float16:
            halves = read_only(np.require(rows, requirements=["C", "A"])).view(np.uint16)
            rows = _looked_up(_every_half(), halves.reshape(-1)).reshape(rows.shape)
        return read_only(np.require(rows, dtype, ["C", "A"]))

    def take(self, items: Selection) -> "Tokens":
        taken = copy.copy(self)
        taken._items, taken.lengths = self._items[items], self.lengths[items]
        taken.greatest_norms, taken.summed_norms = self.greatest_norms[items], self.summed_norms[items]
        taken.zero_tokens = self.zero_tokens[items]
        return taken

    def refreshed(self) -> "Tokens":
        return Tokens(*self._given, self.name).take(self._items)
