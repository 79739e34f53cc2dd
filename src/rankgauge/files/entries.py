"""What a container's reader yields."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from rankgauge.arrays import Array


class Entry(NamedTuple):
    """An array that is loaded only if it is asked for."""

    shape: tuple[int, ...]
    load: Callable[[], Array]
    # Whether the file leaves out the zeros. Loading fills them in.
    sparse: bool = False
    # Rows of indices that differ in length, which are no array until they are padded.
    ragged: list[list[Any]] | None = None


Entries = Iterator[tuple[str, Entry]]
