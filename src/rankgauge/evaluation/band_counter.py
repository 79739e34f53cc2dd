"""Counting all pairs of one case for the threshold metrics, a band of matches at a time.

The first band is counted in the scan that ranks. Only a split with millions of matches has more.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import cached_chunks
from rankgauge.arrays.ragged import owners
from rankgauge.placement import bands
from rankgauge.placement.bands import Band, Tally
from rankgauge.placement.pooled_counts import PairCounts, PooledCounts, SlotCounts
from rankgauge.placement.runner import Runner, Scanner
from rankgauge.placement.scan import Block
from rankgauge.truth.base import Relevance

# Metrics take about 70 bytes for a key, so they read a band in parts.
KEYS_PER_READING = 1 << 22


def _matches_in(
    rows: Array, queries: Array, relevance: Relevance, beyond: float | None, block: Block
) -> tuple[Tally, int, int]:
    """The block's matches beyond a key; and how many matching and other pairs it has in all."""
    (inside, exact), scores = block.holding(rows), block.all_scores
    judgments = relevance.judge(queries[inside])
    keys = exact(owners(judgments.relevant.counts), judgments.relevant.items)
    # Each key becomes the greatest that its score accepts as a threshold, as in a confusion table.
    keys = scores.to_keys(scores.to_values(keys if beyond is None else keys[keys > beyond]))
    matches, pairs = int(judgments.totals.sum()), int(judgments.lengths(scores.shape[1]).sum())
    return Tally(*np.unique(keys, return_counts=True)), matches, pairs - matches


def _others_in(others: PooledCounts, block: Block) -> Any:
    counts = others.empty_copy()
    block.scan([counts])
    return counts.state()


class BandCounter:
    """`rows` are where the split's `queries` stand in the scanner's scores, and `costs` size its blocks."""

    def __init__(
        self, rows: Array, queries: Array, relevance: Relevance, costs: Array, scanner: Scanner
    ) -> None:
        self.rows, self.queries, self.relevance = rows, queries, relevance
        self.costs, self.scanner = costs, scanner
        self.all_matches = self.all_others = self.matches_done = 0
        self.last_key: float | None = None
        self.unfinished = True
        self._band: tuple[Tally, SlotCounts] | None = None

    def _tallies(self) -> Iterator[Tally]:
        self.all_matches = self.all_others = 0
        find = partial(_matches_in, self.rows, self.queries, self.relevance, self.last_key)
        for tally, matches, others in self.scanner.map(find, self.rows, self.costs):
            self.all_matches += matches
            self.all_others += others
            yield tally

    def open_band(self) -> PooledCounts | None:
        """Find the next matches, and give the reducer that counts the other pairs against them.

        None if the case has no match at all.
        """
        tally, self.unfinished = bands.closest(self._tallies())
        if not len(tally.keys):
            return None
        band = Band.of(tally.keys, self.scanner.scores.to_values)
        others = PooledCounts(self.rows, self.queries, self.relevance, band)
        self._band = tally, others.counts
        return others

    def close_band(self, read: Callable[[PairCounts], None]) -> None:
        """Give `read` the band's counts, part by part, once its reducer has seen every tile."""
        assert self._band is not None
        (tally, counts), self._band, passed = self._band, None, 0
        for part in cached_chunks(len(tally.keys), 1, KEYS_PER_READING):
            keys, matches = tally.keys[part], tally.matches[part].astype(np.int64)
            ahead, tied = counts.read(2 * part.start, 2 * part.stop).reshape(-1, 2).T
            ahead[:] = passed + np.cumsum(ahead + tied) - tied
            matches_ahead, passed = self.matches_done + np.cumsum(matches) - matches, ahead[-1] + tied[-1]
            self.matches_done, self.last_key = self.matches_done + int(matches.sum()), float(keys[-1])
            read(PairCounts(keys, matches, matches_ahead, ahead, tied, self.all_matches, self.all_others))
            del keys, matches, matches_ahead, ahead, tied

    @property
    def pairs_left(self) -> int:
        """At most how many pairs the further bands will scan."""
        scans = -(-(self.all_matches - self.matches_done) // bands.KEYS_PER_BAND)
        return scans * len(self.rows) * self.scanner.scores.shape[1]

    def scan_next_band(self, watched: Runner, read: Callable[[PairCounts], None]) -> None:
        others = self.open_band()
        assert others is not None
        for state in self.scanner.run_by(watched).map(partial(_others_in, others), self.rows, self.costs):
            others.merge(state)
        del others  # Its table is large.
        self.close_band(read)
