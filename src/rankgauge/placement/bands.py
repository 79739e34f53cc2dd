"""Bands: runs of the matching pairs' distinct keys, against which all other pairs are counted.

One band usually holds every match. Where there are too many, each further band takes a scan of its own, so
that memory stays bounded and the counts exact.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.placement.pooled_kernels import merge_tallies, step_table

# A key costs about 60 bytes, and 16 more for each thread.
KEYS_PER_BAND = 1 << 22
_FEWEST_STEPS = 1 << 12
_KEYS_PER_SCORE = 3  # at most so many neighbouring floats share a square root


class Tally(NamedTuple):
    """Distinct keys, rising, and how many matching pairs have each."""

    keys: Array
    matches: Array


def closest(tallies: Iterable[Tally]) -> tuple[Tally, bool]:
    """The closest keys of all these, as many as a band holds; and whether any were left out."""
    keys, matches = np.zeros(0), np.zeros(0, np.int64)
    for tally in tallies:
        keys, matches = merge_tallies(keys, matches, *tally, KEYS_PER_BAND + 1)
    return Tally(keys[:KEYS_PER_BAND], matches[:KEYS_PER_BAND]), len(keys) > KEYS_PER_BAND


def _least_alike(keys: Array, to_values: Callable[[Array], Array]) -> Array:
    """For each key, the least key that has the same score."""
    least, values = keys, to_values(keys)
    for _ in range(_KEYS_PER_SCORE):
        with np.errstate(all="ignore"):
            below = np.nextafter(least, -np.inf)
            alike = to_values(below) == values
        if not alike.any():
            break
        least = np.where(alike, below, least)
    return least


class Band(NamedTuple):
    """A pair ties with the matches of a score when its key lies from that score's `lows` to its `highs`.

    The two differ only where several keys have one score, as squared distances can share a square root. No
    threshold can part those, so they are a tie.
    """

    lows: Array
    highs: Array
    # A table over equal steps of the key starts each search: it counts the scores before each step.
    table: Array
    origin: float
    scale: float

    @classmethod
    def of(cls, highs: Array, to_values: Callable[[Array], Array]) -> "Band":
        steps, finite = max(_FEWEST_STEPS, 2 * len(highs)), highs[np.isfinite(highs)]
        origin, end = (float(finite[0]), float(finite[-1])) if len(finite) else (0.0, 0.0)
        scale = min(max(steps / (end - origin), 1e-300), 1e300) if end > origin else 1.0
        table = step_table(highs, origin, scale, steps)
        return cls(_least_alike(highs, to_values), highs, table, origin, scale)

    @property
    def slots(self) -> int:
        """Pairs are counted before each score and at it, and last behind them all."""
        return 2 * len(self.highs) + 1

    def snapped(self, keys: Array) -> Array:
        """These keys, with each one that ties moved to its score's high key."""
        place = np.minimum(np.searchsorted(self.highs, keys), len(self.highs) - 1)
        return np.where(keys >= self.lows[place], np.maximum(keys, self.highs[place]), keys)
