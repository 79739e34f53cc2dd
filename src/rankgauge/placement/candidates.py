"""Scoring only listed pairs, so that the cost follows the lists' lengths."""

from functools import partial

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import Ragged, owners
from rankgauge.placement import blocks
from rankgauge.placement.runner import Runner
from rankgauge.placement.scan import Block
from rankgauge.scores.base import Scores
from rankgauge.scores.lists import ABSENT, ScoredLists
from rankgauge.truth.base import Relevance


def _keys_of_block(lists: Ragged, block: Block) -> Array:
    return block.keys(*lists.take(block.rows).pairs())


def listed_keys(scores: Scores, lists: Ragged, runner: Runner) -> Array:
    """The key of each listed pair. The lists lie end to end, one for each of the scores' queries."""
    rows = np.flatnonzero(lists.counts)
    if not len(rows):
        return np.zeros(0)
    costs = np.maximum(4 * lists.counts[rows] / blocks.ENTRIES_PER_BLOCK, 1 / blocks.PRODUCT_ROWS)
    return np.concatenate(list(runner.on(scores).map(partial(_keys_of_block, lists), rows, costs)))


def for_all_queries(lists: Ragged, queries: Array, count: int) -> Ragged:
    """The lists of some rising `queries`, among empty ones for the rest of `count`."""
    counts = np.zeros(count, np.int64)
    counts[queries] = lists.counts
    return Ragged.of_runs(counts, lists.items[lists.positions()])


def among_candidates(scores: Scores, relevance: Relevance, queries: Array, runner: Runner) -> ScoredLists:
    """The scores of these rising queries for their candidates, and for no other item."""
    assert relevance.candidates is not None
    if isinstance(scores, ScoredLists):
        lists = for_all_queries(scores.items.take(queries), queries, scores.shape[0])
        is_candidate = relevance.candidates.take(owners(lists.counts)).holds(lists.items)
        lists = lists._replace(items=np.where(is_candidate, lists.items, np.int32(ABSENT)))
        return scores.holding(lists, scores.item_keys[scores.items.take(queries).positions()])
    rows, items = relevance.candidates.take(queries).pairs()
    stays = np.ones(len(rows), bool)
    for ignored in relevance.judge(queries).ignored:
        if len(ignored.items):
            stays &= ~ignored.take(rows).holds(items)
    lists = Ragged.of_pairs(queries[rows[stays]], items[stays], scores.shape[0])
    scored = ScoredLists(lists, listed_keys(scores, lists, runner), scores.shape[1], units=scores)
    scored.whole = True
    return scored
