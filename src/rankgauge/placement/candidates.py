"""Scoring only listed pairs, so that the cost follows the lists' lengths."""

from functools import partial

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import Ragged, owners
from rankgauge.errors import InputError
from rankgauge.placement import blocks
from rankgauge.placement.runner import Runner
from rankgauge.placement.scan import Block
from rankgauge.scores.base import Scores
from rankgauge.scores.computed import Computed
from rankgauge.scores.lists import ABSENT, ScoredLists
from rankgauge.scores.matrices import Similarities
from rankgauge.truth.base import Relevance


def _keys_of_block(lists: Ragged, block: Block) -> Array:
    return block.keys(*lists.take(block.rows).pairs())


def _asked(scores: Computed, rows: Array, columns: Array, runner: Runner) -> Array:
    """In this thread, which is the caller's."""
    if runner.client is not None:
        raise InputError("Computed calls its function in this process, so it cannot use a cluster's client.")
    scores.whole.progress = runner.progress
    return scores.keys(rows, columns)


def computed_matrix(scores: Computed, queries: Array, runner: Runner) -> Similarities:
    """These queries against the whole gallery, so that a scan's threads need not call the function."""
    matrix, items = np.zeros(scores.shape), np.arange(scores.shape[1])
    keys = _asked(scores, np.repeat(queries, len(items)), np.tile(items, len(queries)), runner)
    matrix[queries] = -keys.reshape(len(queries), -1)
    return Similarities(matrix)


def listed_keys(scores: Scores, lists: Ragged, runner: Runner) -> Array:
    """The key of each listed pair. The lists lie end to end, one for each of the scores' queries."""
    rows = np.flatnonzero(lists.counts)
    if not len(rows):
        return np.zeros(0)
    if isinstance(scores, Computed):
        return _asked(scores, *lists.pairs(), runner)
    costs = np.maximum(4 * lists.counts[rows] / blocks.ENTRIES_PER_BLOCK, 1 / blocks.PRODUCT_ROWS)
    return np.concatenate(list(runner.on(scores).map(partial(_keys_of_block, lists), rows, costs)))


def for_all_queries(lists: Ragged, queries: Array, count: int) -> Ragged:
    """The lists of some rising `queries`, among empty ones for the rest of `count`."""
    counts = np.zeros(count, np.int64)
    counts[queries] = lists.counts
    return Ragged.of_runs(counts, lists.gathered(lists.items))


def among_candidates(scores: Scores, relevance: Relevance, queries: Array, runner: Runner) -> ScoredLists:
    """The scores of these rising queries for their candidates, and for no other item."""
    assert relevance.candidates is not None
    if isinstance(scores, ScoredLists):
        lists = for_all_queries(scores.items.take(queries), queries, scores.shape[0])
        is_candidate = relevance.candidates.take(owners(lists.counts)).holds(lists.items)
        lists = lists._replace(items=np.where(is_candidate, lists.items, np.int32(ABSENT)))
        return scores.holding(lists, scores.items.take(queries).gathered(scores.item_keys))
    ranked = relevance.judge(queries).not_ignored(relevance.candidates.take(queries))
    lists = for_all_queries(ranked, queries, scores.shape[0])
    scored = ScoredLists(lists, listed_keys(scores, lists, runner), scores.shape[1], units=scores)
    scored.whole = True
    return scored
