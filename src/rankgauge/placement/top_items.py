"""Each query's top k under a truth, whatever the form of the scores."""

from functools import partial

import numpy as np

from rankgauge.arrays import Array
from rankgauge.placement.blocks import scan_costs
from rankgauge.placement.list_placer import ListEntries, list_costs
from rankgauge.placement.nearest import Nearest
from rankgauge.placement.runner import Runner
from rankgauge.placement.scan import Block
from rankgauge.scores.base import Scores
from rankgauge.scores.lists import Lists
from rankgauge.truth.base import Relevance
from rankgauge.truth.judgments import Judgments


def top_of_block(judgments: Judgments, k: int, block: Block) -> tuple[Array, Array]:
    """Indices and keys, best first and ties in gallery order. -1 and NaN pad a ranking shorter than k."""
    form = block.all_scores.form
    if not isinstance(form, Lists):
        nearest = Nearest.of_block(block, k, judgments.ignored)
        block.scan([nearest])
        return nearest.result()
    listed, places = ListEntries.of(form, block.rows, judgments).ranked(form.gallery_order)
    top, places = listed.take(places < k), places[places < k]
    indices, keys = np.full((len(block.rows), k), -1), np.full((len(block.rows), k), np.nan)
    indices[top.rows, places], keys[top.rows, places] = top.items, np.where(top.items < 0, np.nan, top.keys)
    return indices, keys


def top_costs(scores: Scores, relevance: Relevance, k: int, queries: Array) -> Array:
    """The share of a block that each query takes up while its top k is found."""
    costs = scan_costs(scores, relevance.most_relevant()[queries] + 4 * k)
    form = scores.form
    return np.maximum(costs, list_costs(form, relevance, queries)) if isinstance(form, Lists) else costs


def _judged_top(relevance: Relevance, k: int, block: Block) -> tuple[Array, Array]:
    return top_of_block(relevance.judge(block.rows), k, block)


def find_top(
    scores: Scores, relevance: Relevance, k: int, queries: Array, runner: Runner
) -> tuple[Array, Array]:
    """`top_of_block` for these rising queries. The items that they ignore are left out."""
    job, costs = partial(_judged_top, relevance, k), top_costs(scores, relevance, k, queries)
    indices, keys = zip(*runner.on(scores).map(job, queries, costs), strict=True)
    return np.concatenate(indices), np.concatenate(keys)
