"""All pairs pooled, and called retrieved or not at fixed thresholds."""

from functools import partial
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array
from rankgauge.errors import InputError
from rankgauge.evaluation import doubts
from rankgauge.evaluation.evaluate import prepare
from rankgauge.evaluation.ledger import nothing_relevant
from rankgauge.evaluation.runner import Runner
from rankgauge.evaluation.views import AnyScores, AnyTruth, check_kinds, lay_out
from rankgauge.metrics.ask import ratio
from rankgauge.placement.model import Needs
from rankgauge.placement.placers import Placer
from rankgauge.scores.base import Scores
from rankgauge.threads import Tick, no_tick


def _totals(placer: Placer, rows: Array, tick: Tick) -> Array:
    placement = placer.place(rows, tick)
    assert placement.balls is not None
    retrieved, tp = (counts.sum(axis=0, dtype=np.int64) for counts in placement.balls)
    fn = placement.total.sum() - tp
    return np.array([tp, retrieved - tp, fn, placement.length.sum() - retrieved - fn])


def confusion(scores: AnyScores, truth: AnyTruth, thresholds: Any) -> dict[str, Array]:
    """Pool all pairs, and call one retrieved when it is at least as close as the threshold.

    Thresholds are in the measure's own units. Returns `tp`, `fp`, `fn`, `tn`, `precision`, `recall`,
    `accuracy` and `f1`, each with a value per threshold. Precision is 0 where nothing is retrieved.
    """
    table = confusion_quietly(scores, truth, thresholds, Runner())
    doubts.warn(getattr(scores, "doubts", ()))
    return table


def confusion_quietly(
    scores: AnyScores, truth: AnyTruth, thresholds: Any, runner: Runner
) -> dict[str, Array]:
    check_kinds(scores, truth)
    if not isinstance(scores, Scores):
        raise InputError("A confusion table needs a score for every pair, which ranked lists do not hold.")
    given = np.atleast_1d(as_array(thresholds, "thresholds"))
    if given.ndim != 1 or not len(given) or given.dtype.kind not in "iuf" or np.isnan(given).any():
        raise InputError(f"thresholds must be a number or a list of numbers, not {thresholds!r}.")
    keys, place = np.unique(scores.to_keys(given.astype(np.float64)), return_inverse=True)
    views = lay_out(scores, truth).views
    prepare(scores, runner.threads, None)
    totals = np.zeros((4, len(keys)), np.int64)
    # The other direction holds the same pairs.
    for view in (view for view in views if view.direction == views[0].direction):
        placer = runner.placer(view, Needs(thresholds=tuple(keys.tolist())))
        totals += sum(runner.map(partial(_totals, placer), placer, view, no_tick))
    tp, fp, fn, tn = totals[:, place]
    if not (tp + fn).any():
        raise nothing_relevant(views[0])
    return {
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "tn": tn,
        "precision": ratio(tp, tp + fp),
        "recall": ratio(tp, tp + fn),
        "accuracy": ratio(tp + tn, tp + fp + fn + tn),
        "f1": ratio(2 * tp, 2 * tp + fp + fn),
    }
