"""The features of MaxSim, which has many vectors per item: padded 3-D arrays, or flat rows with lengths."""

from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array, as_vector
from rankgauge.cli.commands.shared_flags import spelt
from rankgauge.cli.inputs import Inputs
from rankgauge.errors import InputError
from rankgauge.files.loader import LoadedArray


class TokenSide(NamedTuple):
    values: Array
    lengths: Array | None
    part_sizes: list[int]  # the items of each file, or one total where the files do not tell


def _joined(parts: list[LoadedArray]) -> Array:
    """Batches may be padded to different numbers of tokens."""
    first = parts[0]
    for part in parts:
        shape = part.values.shape
        if len(shape) not in (2, 3):
            raise InputError(
                f"{part.origin} has shape {shape}, but maxsim needs items × tokens × dimensions, or tokens × "
                "dimensions with their lengths."
            )
        if (len(shape), shape[-1]) != (first.values.ndim, first.values.shape[-1]):
            raise InputError(
                f"{first.origin} has shape {first.values.shape} and {part.origin} {shape}. The parts of a "
                "gallery need the same axes, and equally wide tokens."
            )
    if len(parts) == 1:
        return first.values
    if first.values.ndim == 2:
        return np.concatenate([part.values for part in parts])
    most = max(part.values.shape[1] for part in parts)
    return np.concatenate(
        [np.pad(part.values, [(0, 0), (0, most - part.values.shape[1]), (0, 0)]) for part in parts]
    )


def _check_part(part: LoadedArray, lengths: Array, origin: str) -> None:
    """A fault in one of several parts could cancel out in their total."""
    rows, is_flat = len(part.values), part.values.ndim == 2
    if is_flat and lengths.sum() != rows:
        raise InputError(f"{origin} adds up to {lengths.sum()}, but {part.origin} has {rows} tokens.")
    if not is_flat and (len(lengths) != rows or lengths.max() > part.values.shape[1]):
        raise InputError(
            f"{origin} has {len(lengths)} lengths of up to {lengths.max()}, but {part.origin} has {rows} "
            f"items of {part.values.shape[1]} rows."
        )


def token_side(inputs: Inputs, parts: list[LoadedArray], side: str) -> TokenSide:
    """From the files of the "query" or the "gallery" side."""
    values, sizes, name = _joined(parts), [len(part.values) for part in parts], f"{side}_lengths"
    if not inputs.has(name):
        return TokenSide(values, None, sizes)
    files = inputs.load_all(name, "lengths")
    for file in files:
        if file.values.dtype.kind not in "iuf":
            raise InputError(f"{file.origin} holds words, but {spelt(name)} takes a number for each item.")
    lengths = [as_vector(file.values, file.origin) for file in files]
    if len(files) == len(parts) > 1:
        for part, of_part, file in zip(parts, lengths, files, strict=True):
            _check_part(part, of_part, file.origin)
    if values.ndim == 2:
        sizes = list(map(len, lengths))
    return TokenSide(values, np.concatenate(lengths), sizes)
