"""Counting all pairs of one case for the threshold metrics, a band of matches at a time.

The first band is counted in the scan that ranks. Only a split with millions of matches has more.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import owners
from rankgauge.placement import bands
from rankgauge.placement.bands import Band, Tally
from rankgauge.placement.pooled_counts import PairCounts, PooledCounts
from rankgauge.placement.runner import Runner, Scanner
from rankgauge.placement.scan import Block
from rankgauge.truth.base import Relevance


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
        self._band: tuple[Tally, PooledCounts] | None = None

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
        self._band = tally, PooledCounts(self.rows, self.queries, self.relevance, band)
        return self._band[1]

    def close_band(self) -> PairCounts:
        """The band's counts, once its reducer has seen every tile."""
        assert self._band is not None
        ((keys, matches), others), self._band = self._band, None
        matches_ahead = self.matches_done + np.cumsum(matches) - matches
        self.matches_done, self.last_key = self.matches_done + int(matches.sum()), float(keys[-1])
        return PairCounts(
            keys, matches, matches_ahead, *others.ahead_and_tied(), self.all_matches, self.all_others
        )

    @property
    def pairs_left(self) -> int:
        """At most how many pairs the further bands will scan."""
        scans = -(-(self.all_matches - self.matches_done) // bands.KEYS_PER_BAND)
        return scans * len(self.rows) * self.scanner.scores.shape[1]

    def scan_next_band(self, watched: Runner) -> PairCounts:
        others = self.open_band()
        assert others is not None
        for state in self.scanner.run_by(watched).map(partial(_others_in, others), self.rows, self.costs):
            others.merge(state)
        return self.close_band()
