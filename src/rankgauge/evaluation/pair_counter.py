"""Counting one case's pairs, a band of matches at a time.

The first band is counted in the scan that ranks. Only a split with millions of matches has more.
"""

import copy
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from rankgauge.arrays.ragged import owners
from rankgauge.evaluation.work import Work
from rankgauge.placement import bands
from rankgauge.placement.bands import Band, Tally
from rankgauge.placement.pooled import PairCounts, PooledCounts
from rankgauge.placement.runner import Runner, Scanner
from rankgauge.placement.scan import Block


def _matches_in(work: Work, beyond: float | None, block: Block) -> tuple[Tally, int, int]:
    """The block's matches beyond a key; and how many matching and other pairs it has in all."""
    share, scores = work.in_block(block), block.all_scores
    judgments = work.relevance.judge(share.queries)
    keys = share.keys(owners(judgments.relevant.counts), judgments.relevant.items)
    # Each key becomes the greatest that its own score accepts as a threshold, as in a confusion table.
    keys = scores.to_keys(scores.to_values(keys if beyond is None else keys[keys > beyond]))
    matches, pairs = int(judgments.totals.sum()), int(judgments.lengths(scores.shape[1]).sum())
    return Tally(*np.unique(keys, return_counts=True)), matches, pairs - matches


def _others_in(work: Work, band: Band, block: Block) -> Any:
    counts = work.pooled_counts(work.in_block(block), band)
    block.scan([counts])
    return counts.state()


class PairCounter:
    """`scanner` has the work's queries as its rows. Finding the matches moves no progress bar."""

    def __init__(self, work: Work, scanner: Scanner, unwatched: Runner) -> None:
        self.work, self.scanner, self.costs = work, copy.copy(scanner), work.placer.costs(work.queries)
        self.scanner.runner = unwatched
        self.all_matches = self.others = self.matches_done = 0
        self.last_key: float | None = None
        self.unfinished = True
        self._band: tuple[Tally, PooledCounts] | None = None

    def _tallies(self) -> Iterator[Tally]:
        self.all_matches = self.others = 0
        job = partial(_matches_in, self.work, self.last_key)
        for tally, matches, others in self.scanner.map(job, self.work.rows, self.costs):
            self.all_matches += matches
            self.others += others
            yield tally

    def open_band(self) -> Band | None:
        """The next matches to count against. None if the case has no match at all."""
        tally, self.unfinished = bands.closest(self._tallies())
        if not len(tally.keys):
            return None
        band = Band.of(tally.keys, self.scanner.scores.to_values)
        self._band = tally, PooledCounts(self.work.rows, band, ())
        return band

    def merge(self, state: Any) -> None:
        assert self._band is not None
        self._band[1].merge(state)

    def close_band(self) -> PairCounts:
        assert self._band is not None
        ((keys, matches), others), self._band = self._band, None
        matches_ahead = self.matches_done + np.cumsum(matches) - matches
        self.matches_done, self.last_key = self.matches_done + int(matches.sum()), float(keys[-1])
        return PairCounts(
            keys, matches, matches_ahead, *others.ahead_and_tied(), self.all_matches, self.others
        )

    @property
    def pairs_left(self) -> int:
        """At most how many pairs the further bands will scan."""
        scans = -(-(self.all_matches - self.matches_done) // bands.KEYS_PER_BAND)
        return scans * len(self.work.rows) * self.scanner.scores.shape[1]

    def scan_next_band(self, watched: Runner) -> PairCounts:
        band, scanner = self.open_band(), copy.copy(self.scanner)
        assert band is not None
        scanner.runner = watched
        for state in scanner.map(partial(_others_in, self.work, band), self.work.rows, self.costs):
            self.merge(state)
        return self.close_band()
