"""What a container's reader yields."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from rankgauge.arrays import Array


class Entry(NamedTuple):
    """An array that is loaded only if it is asked for."""

    shape: tuple[int, ...]
    load: Callable[[], Array]


Entries = Iterator[tuple[str, Entry]]
