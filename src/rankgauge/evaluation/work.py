"""What a scan does for one case in each block: start its reducers, and read them afterwards."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.evaluation.outcomes import Outcome, Reader
from rankgauge.placement.bands import Band
from rankgauge.placement.best import BestKeys
from rankgauge.placement.model import Needs
from rankgauge.placement.placers import Pending, Placer
from rankgauge.placement.pooled import PooledCounts
from rankgauge.placement.scan import Block, Reducer
from rankgauge.placement.tiles import ExactKeys
from rankgauge.runtime.threads import Tick
from rankgauge.truth.base import Relevance


class Share(NamedTuple):
    """A case's queries in one block."""

    queries: Array  # counted in the split
    rows: Array  # counted in the scan
    keys: ExactKeys  # counts rows among these queries


class Started(NamedTuple):
    """The reducers of one share."""

    queries: Array
    pending: Pending
    pooled: PooledCounts | None
    best: BestKeys | None

    @property
    def reducers(self) -> list[Reducer]:
        return [each for each in (*self.pending.reducers, self.pooled, self.best) if each is not None]


@dataclass(frozen=True)
class Work:
    """One placement of one case, read under each plan that needs the same of it. It can be pickled."""

    rows: Array
    queries: Array
    relevance: Relevance
    needs: Needs
    placer: Placer
    readers: list[Reader]
    band: Band | None = None  # where the other pairs are counted against the matches

    def in_block(self, block: Block) -> Share:
        own = slice(*np.searchsorted(self.rows, [block.rows[0], block.rows[-1] + 1]))
        queries, rows = self.queries[own], self.rows[own]
        if len(rows) == len(block.rows):
            return Share(queries, rows, block.keys)
        places = np.searchsorted(block.rows, rows)
        return Share(queries, rows, lambda own_rows, columns: block.keys(places[own_rows], columns))

    def in_columns(self, whole: Block) -> Share:
        """All its queries, where they are the columns of the scan."""
        return Share(self.queries, self.rows, lambda queries, rows: whole.keys(rows, self.rows[queries]))

    def pooled_counts(self, share: Share, band: Band) -> PooledCounts:
        judgments = self.relevance.judge(share.queries)
        return PooledCounts(share.rows, band, (judgments.relevant, *judgments.ignored))

    def start(self, share: Share) -> Started:
        pooled = None if self.band is None else self.pooled_counts(share, self.band)
        best = BestKeys(share.rows, self.relevance.judge(share.queries).ignored) if self.needs.best else None
        return Started(share.queries, self.placer.start(*share), pooled, best)

    def read(self, started: Started, tick: Tick) -> list[Outcome]:
        """An outcome for each reader, once the reducers have seen every tile."""
        placement = started.pending.placement(tick)
        if started.best is not None:
            placement = replace(placement, best=started.best.keys())
        return [reader(started.queries, placement, tick) for reader in self.readers]
