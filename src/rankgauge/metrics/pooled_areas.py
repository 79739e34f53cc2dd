"""Pooled metrics that sum over every match: the areas under the ROC and the precision–recall curve."""

import numpy as np

from rankgauge.arrays import Array
from rankgauge.metrics.average_precision import precision_sums
from rankgauge.metrics.pooled import Reading
from rankgauge.placement.pooled import PairCounts


def roc_auc(counts: PairCounts, _: None) -> Reading:
    beaten = counts.others - counts.ahead - counts.tied / 2
    return Reading(float(np.sum(counts.matches * beaten)) / (counts.all_matches * counts.others))


def micro_ap(counts: PairCounts, _: None) -> Reading:
    matches, ahead = counts.matches, counts.ahead + counts.matches_ahead

    def average(ahead: Array, size: Array) -> float:
        return float(precision_sums(ahead, counts.matches_ahead, size, matches).sum()) / counts.all_matches

    value = average(ahead, matches + counts.tied)
    matches_last, matches_first = average(ahead + counts.tied, matches), average(ahead, matches)
    return Reading(value, tie_range=(min(matches_last, value), max(matches_first, value)))
