"""Finds the least and the greatest score, which the bins of a score histogram need before any is counted."""

from dataclasses import replace
from functools import partial

import numpy as np

from rankgauge.arrays import Array
from rankgauge.evaluation.case import Case
from rankgauge.evaluation.plan import Plan
from rankgauge.metrics.score_histogram import ScoreHistogram, bins_at, even_edges
from rankgauge.placement.nearest import Nearest
from rankgauge.placement.runner import Runner
from rankgauge.placement.scan import Block
from rankgauge.placement.tiles import ScanTile
from rankgauge.placement.top_items import top_costs
from rankgauge.truth.base import Relevance


class _NearestFinite(Nearest):
    def add(self, tile: ScanTile) -> int:
        # On the host and on a device alike, this turns an infinite key into NaN, which hides it.
        with np.errstate(invalid="ignore"):
            finite = tile.keys * 0 + tile.keys
        return super().add(replace(tile, keys=finite, disposable=True))


def _extreme_keys(relevance: Relevance, block: Block) -> Array:
    """The least and the greatest finite key of the block's pairs that are not ignored, if it has any."""
    ignored = relevance.judge(block.rows).ignored
    ends = [_NearestFinite(len(block.rows), 1, ignored, farthest) for farthest in (False, True)]
    block.scan(ends)
    keys = np.concatenate([end.result()[1] for end in ends])
    keys = keys[np.isfinite(keys)]
    return np.array([keys.min(), keys.max()] if len(keys) else [])


def _needs_bins(case: Case, plan: Plan) -> bool:
    asked = any(isinstance(measure.definition, ScoreHistogram) for measure in plan.of(case))
    return asked and len(case.split.asked) > 0 and not plan.settings[case].bits


def with_score_bins(plan: Plan, runner: Runner, progress: bool | None) -> Plan:
    """The plan, with bins in the settings that need them. The trials and folds of a scope share theirs."""
    settings = dict(plan.settings)
    for of_scope in plan.setup.scopes.values():
        if not (cases := [case for case in of_scope if _needs_bins(case, plan)]):
            continue
        extremes: list[Array] = []
        pairs = sum(case.pairs_to_scan for case in cases)
        with runner.showing("Finding the range of the scores", pairs, progress) as watched:
            for case in cases:
                scores, split = case.ranking(watched, case.split.asked)[0], case.split
                costs = top_costs(scores, split.relevance, 2, split.asked)
                keys = watched.on(scores).map(partial(_extreme_keys, split.relevance), split.asked, costs)
                extremes += map(scores.to_values, keys)
        bins = bins_at(even_edges(np.concatenate(extremes)), scores.to_values)
        settings |= {case: replace(settings[case], bins=bins) for case in of_scope}
    return replace(plan, settings=settings)
