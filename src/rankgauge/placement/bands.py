"""Bands: runs of the matching pairs' distinct keys, against which all other pairs are counted.

One band usually holds every match. Where there are too many, each further band takes a scan of its own, so
that memory stays bounded and the counts exact.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import cached_chunks
from rankgauge.runtime.compiled import int64, kernel, kernel_part
from rankgauge.runtime.intrinsics import first_from

_RUN = 1024


@kernel_part
def _step(key: float, origin: float, scale: float, steps: int) -> int:
    """Matches and other pairs go through this very arithmetic, so their steps are in their keys' order."""
    return int64(min(max((key - origin) * scale, 0.0), steps))


@kernel
def step_table(keys: Array, origin: float, scale: float, steps: int) -> Array:
    """For each step, how many of these rising keys lie in the steps before it."""
    table = np.zeros(steps + 2, np.uint32)
    for key in keys:
        table[_step(key, origin, scale, steps) + 1] += 1
    for step in range(steps + 1):
        table[step + 1] += table[step]
    return table


@kernel
def merge_tallies(
    keys: Array, counts: Array, more_keys: Array, more_counts: Array, merged: Array, totals: Array
) -> int:
    """Fill `merged` with the first distinct keys of two rising lists, and `totals` with their added counts.

    Returns how many it wrote.
    """
    i, j, made = 0, 0, 0
    while made < len(merged) and (i < len(keys) or j < len(more_keys)):
        ours = j == len(more_keys) or (i < len(keys) and keys[i] <= more_keys[j])
        theirs = i == len(keys) or (j < len(more_keys) and more_keys[j] <= keys[i])
        merged[made] = keys[i] if ours else more_keys[j]
        totals[made] = (int64(counts[i]) if ours else 0) + (more_counts[j] if theirs else 0)
        i, j, made = i + ours, j + theirs, made + 1
    return made


@kernel
def count_pooled(
    tile: Array,
    bound: Array,
    lows: Array,
    highs: Array,
    table: Array,
    origin: float,
    scale: float,
    counts: Array,
    carries: Array,
    near: Array,
) -> tuple[int, int, int]:
    """Count the pairs whose slot the bound leaves in no doubt. Those behind the whole band are dropped.

    A slot goes to `carries` whenever its count wraps around, and each pair in doubt goes to `near`, as a
    place in the flattened tile. Returns the numbers of both, and that of the pairs before the whole band.
    """
    carried, found, before, width, steps = 0, 0, 0, tile.shape[1], len(table) - 2
    first, last = lows[0], highs[-1]
    inside, begins, ends = np.empty(_RUN, np.uint32), np.empty(_RUN, np.uint32), np.empty(_RUN, np.uint32)
    for q in range(len(tile)):
        margin = bound[q]
        for start in range(0, width, _RUN):
            run, kept = tile[q, start : start + _RUN], np.uint64(0)
            # Without branches, which would be mispredicted. A hidden pair is NaN, and fails every test.
            for j in range(len(run)):
                inside[kept] = j
                before += run[j] + margin < first
                kept += np.uint64((run[j] + margin >= first) & (run[j] - margin <= last))
            # The table has its own loop, so that no pair waits for the memory reads of the one before.
            for i in range(kept):
                step = np.uint64(_step(run[inside[i]] - margin, origin, scale, steps))
                begins[i], ends[i] = table[step], table[step + np.uint64(1)]
            for i in range(kept):
                least, most = run[inside[i]] - margin, run[inside[i]] + margin
                place = np.uint64(first_from(highs, int64(begins[i]), int64(ends[i]), least))
                if most < lows[place]:
                    slot = place + place
                elif least >= lows[place] and most <= highs[place]:
                    slot = place + place + np.uint64(1)
                else:
                    near[found] = q * width + start + inside[i]
                    found += 1
                    continue
                counts[slot] += 1
                if counts[slot] == 0:
                    carries[carried] = slot
                    carried += 1
    return carried, found, before


# A key costs about 20 bytes during a scan, and 4 more for each thread.
KEYS_PER_BAND = 3 << 22
_FEWEST_STEPS, _MOST_STEPS = 1 << 12, 1 << 23
_KEYS_PER_SCORE = 3  # at most so many neighbouring floats share a square root


class Tally(NamedTuple):
    """Distinct keys, rising, and how many matching pairs have each."""

    keys: Array
    matches: Array


def closest(tallies: Iterable[Tally]) -> tuple[Tally, bool]:
    """The closest keys of all these, as many as a band holds; and whether any were left out."""
    matches: Array = np.zeros(0, np.uint32)
    keys, total = np.zeros(0), 0
    for tally in tallies:
        size, total = min(len(keys) + len(tally.keys), KEYS_PER_BAND + 1), total + int(tally.matches.sum())
        merged, totals = np.empty(size), np.empty(size, np.uint32 if total < 1 << 32 else np.int64)
        size = merge_tallies(keys, matches, *tally, merged, totals)
        keys, matches = merged[:size], totals[:size]
    matches = matches[:KEYS_PER_BAND].astype(np.min_scalar_type(matches.max(initial=0)))
    return Tally(keys[:KEYS_PER_BAND], matches), len(keys) > KEYS_PER_BAND


def _least_alike(keys: Array, to_values: Callable[[Array], Array]) -> Array:
    """For each key, the least key that has the same score. Mostly those are the keys, and need no copy."""
    least = keys
    for chunk in cached_chunks(len(keys), 1):
        values = to_values(keys[chunk])
        for _ in range(_KEYS_PER_SCORE):
            with np.errstate(all="ignore"):
                below = np.nextafter(least[chunk], -np.inf)
                alike = to_values(below) == values
            if not alike.any():
                break
            least = keys.copy() if least is keys else least
            np.copyto(least[chunk], below, where=alike)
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
        steps = min(max(_FEWEST_STEPS, 2 * len(highs)), _MOST_STEPS)
        finite = highs[np.searchsorted(highs, -np.inf, side="right") : np.searchsorted(highs, np.inf)]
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
