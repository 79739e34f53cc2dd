"""The NumPy index that may end a source, such as `::5` or `:,2`."""

import re

from rankgauge.errors import InputError

Position = int | slice


def _position(text: str) -> Position | None:
    if re.fullmatch(r"-?[0-9]+", text):
        return int(text)
    if re.fullmatch(r"(-?[0-9]+)?:(-?[0-9]+)?(:(-?[1-9][0-9]*)?)?", text):
        return slice(*(int(part) if part else None for part in text.split(":")))
    return None


def parse_index(text: str) -> tuple[Position, ...] | None:
    """A position for each of one or two axes, or None if the text is no index."""
    parts = [_position(part.strip()) for part in text.split(",")]
    positions = tuple(part for part in parts if part is not None)
    return positions if len(positions) == len(parts) <= 2 else None


def check_index(index: tuple[Position, ...], shape: tuple[int, ...], source: str) -> None:
    if len(index) > len(shape):
        raise InputError(f"{source} has an index of {len(index)} axes, but the array has shape {shape}.")
    for position, count, what in zip(index, shape, ("rows", "columns"), strict=False):
        if not (range(count)[position] if isinstance(position, slice) else -count <= position < count):
            raise InputError(f"{source} reaches beyond the {count} {what} that there are; they count from 0.")


def as_slice(position: Position) -> slice:
    return position if isinstance(position, slice) else slice(position, position + 1 or None)
