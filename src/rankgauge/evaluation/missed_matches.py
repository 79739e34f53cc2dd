"""Each query's top K, and the best match that it leaves out."""

from functools import partial
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import owners
from rankgauge.evaluation.case import Case
from rankgauge.evaluation.top_k import nearest_in
from rankgauge.placement.blocks import scan_costs
from rankgauge.placement.model import Needs
from rankgauge.placement.nearest import Nearest
from rankgauge.placement.placers import CountingPlacer
from rankgauge.placement.runner import Runner
from rankgauge.placement.scan import Block
from rankgauge.truth.judgments import Judgments


class Rankings(NamedTuple):
    """Items are counted in the split, and -1 stands for none. Tied items are in gallery order."""

    top: Array  # queries × k
    scores: Array
    hits: Array
    missed: Array  # for each query, its best match beyond the top
    missed_score: Array
    missed_rank: Array  # from 1; 0 where it is not known


def _best_missed(judgments: Judgments, found: Array, keys: Array) -> tuple[Array, Array]:
    """The item and key of each query's best relevant entry, other than those `found` at the top."""
    relevant = judgments.relevant
    left = np.ones(len(keys), bool)
    left[found[found >= 0]] = False
    items, best = np.full(len(found), -1), np.full(len(found), np.nan)
    for query, (begin, end) in enumerate(zip(relevant.begin, relevant.end, strict=True)):
        if len(entries := begin + np.flatnonzero(left[begin:end])):
            entry = entries[np.argmin(keys[entries])]
            items[query], best[query] = relevant.items[entry], keys[entry]
    return items, best


def _scanned(placer: CountingPlacer, k: int, block: Block) -> Rankings:
    judgments = placer.relevance.judge(block.rows)
    nearest = Nearest(len(block.rows), k, judgments.ignored)
    reducers, placement = placer.start(block.rows, block.rows, block.keys)
    block.scan([nearest, *reducers])
    top, top_keys = nearest.result()
    found = judgments.find_listed(top)
    keys = block.keys(owners(judgments.relevant.counts), judgments.relevant.items)
    missed, missed_keys = _best_missed(judgments, found, keys)

    placed, hits, ranks = placement(block.tick).indexed, found >= 0, np.zeros(len(top), int)
    assert placed is not None
    ranks[missed >= 0] = placed.ahead[(placed.starts[:-1] + hits.sum(axis=1))[missed >= 0]] + 1
    values = block.scores.to_values
    return Rankings(top, values(top_keys), hits, missed, values(missed_keys), ranks)


def _listed(case: Case, k: int, queries: Array, runner: Runner) -> Rankings:
    """Ranked lists have no scores, and a match that they do not list has no rank."""
    listed, judgments = nearest_in(case, case.ranks, queries, runner)[0], case.split.relevance.judge(queries)
    found = judgments.find_listed(listed)
    ranks = np.full(len(judgments.relevant.items), np.inf)
    ranks[found[found >= 0]] = np.nonzero(found >= 0)[1] + 1
    missed, rank = _best_missed(judgments, found[:, :k], ranks)
    unknown = np.full((len(queries), k), np.nan)
    known_rank = np.where(np.isfinite(rank), rank, 0).astype(int)
    return Rankings(listed[:, :k], unknown, found[:, :k] >= 0, missed, unknown[:, 0], known_rank)


def rankings_in(case: Case, k: int, queries: Array, runner: Runner) -> Rankings:
    """For these rising queries of a split. One scan finds the top and counts the missed match's rank."""
    if case.lists is not None:
        return _listed(case, k, queries, runner)
    scores, relevance = case.corrected_scores(runner), case.split.relevance
    placer = CountingPlacer(scores, relevance, Needs(found=k + 1, index_order=True))
    costs = np.maximum(placer.costs(queries), scan_costs(scores, np.full(len(queries), 4 * k)))
    blocks = runner.on(scores).map(partial(_scanned, placer, k), queries, costs)
    return Rankings(*map(np.concatenate, zip(*blocks, strict=True)))
