"""All pairs of a split in one ranking, as verification and thresholds see them."""

from array import array
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.placement.bands import Band, count_pooled
from rankgauge.placement.cuts import Cuts
from rankgauge.placement.rank_counts import RankCounts
from rankgauge.placement.scan import Reducer
from rankgauge.placement.tiles import ScanTile
from rankgauge.truth.base import Relevance
from rankgauge.truth.judgments import Judgments


class PairCounts(NamedTuple):
    """Counts of pairs at each distinct score of a matching pair, from the closest.

    Ignored pairs are in no count. The arrays may hold only one band of those scores. The counts in them are
    always of the whole split.
    """

    keys: Array
    matches: Array  # matching pairs with this key
    matches_ahead: Array  # matching pairs that are closer
    ahead: Array  # other pairs that are closer
    tied: Array  # other pairs with this key
    all_matches: int  # P, with any that the gallery lacks
    others: int  # N

    @property
    def true_accepts(self) -> Array:
        """The matching pairs that are accepted with each score as the threshold."""
        return np.asarray(self.matches_ahead + self.matches)

    @property
    def false_accepts(self) -> Array:
        return np.asarray(self.ahead + self.tied)

    def take(self, places: Array) -> "PairCounts":
        keys, matches, matches_ahead, ahead, tied = (column[places] for column in self[:5])
        return PairCounts(keys, matches, matches_ahead, ahead, tied, self.all_matches, self.others)

    @classmethod
    def joined(cls, bands: list["PairCounts"]) -> "PairCounts":
        keys, matches, matches_ahead, ahead, tied = map(
            np.concatenate, zip(*(band[:5] for band in bands), strict=True)
        )
        return cls(keys, matches, matches_ahead, ahead, tied, bands[0].all_matches, bands[0].others)

    @classmethod
    def of_radii(cls, retrieved: Array, relevant: Array) -> "PairCounts":
        """From the pairs within each Hamming radius, and the matches among them. Last come the totals."""
        others = retrieved - relevant
        matches, tied = np.diff(relevant, prepend=0), np.diff(others, prepend=0)
        radii = np.flatnonzero(matches[:-1])
        return cls(
            radii.astype(np.float64),
            matches[radii],
            (relevant - matches)[radii],
            (others - tied)[radii],
            tied[radii],
            int(relevant[-1]),
            int(others[-1]),
        )


class SlotCounts:
    """Counts of any size in two bytes each, since a band has millions of slots and few of them fill up."""

    CARRY = 1 << 16

    def __init__(self, slots: int) -> None:
        self.remainders = np.zeros(slots, np.uint16)
        self.carries = array("i")  # a slot, once for each CARRY of its count

    def add(self, slots: Array, counts: Array) -> None:
        """Add `counts` to these slots, which must be distinct."""
        totals = self.remainders[slots] + counts.astype(np.int64)
        self.remainders[slots] = totals % self.CARRY
        self.carries.extend(np.repeat(slots, totals // self.CARRY).tolist())

    def read(self, start: int, stop: int) -> Array:
        counts, carries = self.remainders[start:stop].astype(np.int64), np.array(self.carries)
        np.add.at(counts, carries[(carries >= start) & (carries < stop)] - start, self.CARRY)
        return counts


State = tuple[Array, Array, Sequence[int]]  # slots, their remainders, and the carries


class PooledCounts(Reducer):
    """Counts the pairs that are neither relevant nor ignored into a band's slots.

    `rows` are where the split's `queries` stand in the scan.
    """

    def __init__(self, rows: Array, queries: Array, relevance: Relevance, band: Band) -> None:
        self.rows, self.queries, self.relevance, self.band = rows, queries, relevance, band
        self.counts = SlotCounts(band.slots)
        self._judged: tuple[slice, Judgments] | None = None  # A block's tiles all hold the same queries.

    def empty_copy(self) -> "PooledCounts":
        return PooledCounts(self.rows, self.queries, self.relevance, self.band)

    def add(self, tile: ScanTile) -> int:
        inside, part = tile.holding(self.rows)
        if part is None:
            return 0
        if self._judged is None or self._judged[0] != inside:
            self._judged = inside, self.relevance.judge(self.queries[inside])
        judgments = self._judged[1]
        with part.hiding((judgments.relevant, *judgments.ignored)):
            return (
                self._on_host(part) if isinstance(part.keys, np.ndarray) else self._on_device(part.pooled())
            )

    def _count_clear(self, keys: Array, bound: Array) -> Array:
        """Returns the places of the pairs that the bound leaves in doubt."""
        carries, near = np.empty(keys.size, np.int32), np.empty(keys.size, np.int32)
        carried, found, before = count_pooled(keys, bound, *self.band, self.counts.remainders, carries, near)
        self.counts.carries.extend(carries[:carried].tolist())
        self.counts.add(np.zeros(1, int), np.array([before]))
        return near[:found]

    def _on_host(self, tile: ScanTile) -> int:
        near = self._count_clear(tile.keys, tile.row_bound)
        if len(near):
            rows, columns = np.divmod(near, np.int32(tile.keys.shape[1]))
            self._count_clear(tile.exact(rows, columns + tile.first_column)[None], np.zeros(1))
        return len(near)

    def _on_device(self, pooled: ScanTile) -> int:
        """Count a tile on a device, and return how many pairs its bound left unsettled.

        A device knows how to count one query's gallery against its cuts, so all pairs become one.
        """
        band, exact = self.band, pooled.exact
        wide = band.lows < band.highs
        pooled = replace(
            pooled,
            row_bound=pooled.row_bound + 2 * np.max(band.highs[wide] - band.lows[wide], initial=0),
            exact=lambda rows, pairs: band.snapped(exact(rows, pairs)),
        )
        in_tile = RankCounts(pooled.rows, Cuts.at_thresholds(band.highs, 1), ())
        unsettled = in_tile.add(pooled)
        slots = np.flatnonzero(in_tile.counts[:, 0])
        self.counts.add(slots, in_tile.counts[slots, 0])
        return unsettled

    def state(self) -> State:
        """The slots that are not empty, with their counts. One block leaves most of a large band empty."""
        slots = np.flatnonzero(self.counts.remainders != 0)
        return slots.astype(np.int32), self.counts.remainders[slots], self.counts.carries

    def merge(self, state: State) -> None:
        slots, remainders, carries = state
        self.counts.add(slots, remainders)
        self.counts.carries.extend(carries)
