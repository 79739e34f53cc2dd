"""Each query's nearest items."""

from functools import partial

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError, whole_number
from rankgauge.evaluation import doubts
from rankgauge.evaluation.blocks import plan_blocks
from rankgauge.evaluation.evaluate import prepare
from rankgauge.evaluation.views import AnyScores, AnyTruth, View, check_kinds, lay_out
from rankgauge.indexing import as_selection
from rankgauge.placement.placers import ENTRIES_PER_BLOCK, OTHER_ROWS, verdicts_of
from rankgauge.placement.tiles import hide, tile_width
from rankgauge.scores.base import Scores
from rankgauge.scores.nearest import Nearest
from rankgauge.scores.ranked_lists import RankedLists
from rankgauge.threads import Tick, map_blocks, thread_count
from rankgauge.truth.pairs import Pairs


def nearest_in(view: View, k: int, rows: Array, tick: Tick) -> tuple[Array, Array]:
    """The view's own gallery indices, and their values."""
    verdicts = verdicts_of(view.truth, rows, view.one_set)
    if isinstance(view.scores, RankedLists):
        listed = view.scores.indices[rows]
        ignored = verdicts.ignores_listed(listed)
        order = np.argsort(ignored, axis=1, kind="stable")[:, :k]
        indices = np.take_along_axis(np.where(ignored, -1, listed), order, axis=1)
        return indices, np.where(indices < 0, np.nan, np.arange(1, indices.shape[1] + 1))
    block = view.scores.select(as_selection(rows))
    nearest = Nearest(block, k)
    for columns in block.runs(tile_width(block)):
        tile = block.tile(columns, block.precisions()[0])
        hide(tile, columns.start, verdicts.ignored)
        nearest.add(tile, columns.start)
        tick(tile.keys.size)
    indices, keys = nearest.result()
    return indices, block.to_values(keys)


def top_k(scores: AnyScores, k: int, *, truth: AnyTruth | None = None) -> tuple[Array, Array]:
    """Each query's `k` nearest gallery items as (indices, values), best first and ties by index.

    Values are in the measure's own units; for ranked lists they are ranks. With `truth`, ignored items are
    left out, and -1 and NaN pad a ranking that this leaves short.
    """
    k, threads = whole_number(k, "k"), thread_count(None)
    if truth is None:
        count = scores.shape[0] if isinstance(scores, Scores) else len(getattr(scores, "indices", [0]))
        truth = Pairs(np.zeros((count, 0), int))
    check_kinds(scores, truth)
    if isinstance(scores, RankedLists) and k > scores.width:
        raise InputError(f"k is {k}, but only {scores.width} ranks are listed.")
    layout = lay_out(scores, truth)
    prepare(scores, threads, None)
    views = [view for view in layout.views if view.direction == layout.views[0].direction]
    k = min(k, max(view.width for view in views))
    indices = np.full((layout.queries[views[0].direction], k), -1)
    values = np.full(indices.shape, np.nan)
    for view in views:
        costs = np.maximum((view.truth.most_relevant() + 4 * k) / ENTRIES_PER_BLOCK, 1 / OTHER_ROWS)
        blocks = plan_blocks(view.rows, costs, threads)
        work = partial(nearest_in, view, k)
        for (found, closeness), rows in zip(map_blocks(work, blocks, threads), blocks, strict=True):
            found = found if view.columns is None else np.where(found < 0, -1, view.columns[found])
            indices[view.positions[rows]], values[view.positions[rows]] = found, closeness
    doubts.warn(getattr(scores, "doubts", ()))
    return indices, values
