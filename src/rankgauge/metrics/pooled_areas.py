"""Pooled metrics that sum over every match: the areas under the ROC and the precision–recall curve."""

import math

import numpy as np

from rankgauge.arrays import Array
from rankgauge.compiled import kernel
from rankgauge.metrics.pooled import Reading
from rankgauge.placement.pooled import PairCounts

# From here on, the series of the harmonic numbers below is right to the last bit.
_SERIES_FROM = 256


def roc_auc(counts: PairCounts, _: None) -> Reading:
    beaten = counts.others - counts.ahead - counts.tied / 2
    return Reading(float(np.sum(counts.matches * beaten)) / (counts.all_matches * counts.others))


@kernel
def _precision_sums(ahead: Array, matches_ahead: Array, size: Array, matches: Array) -> Array:
    """What each tie group adds to the AP sum, on average over its orders.

    Ranks reach 10¹⁰, which is too far for the table of harmonic numbers that a query's AP uses.
    """
    sums = np.empty(len(ahead))
    for g in range(len(ahead)):
        a, b, n, m = ahead[g], matches_ahead[g], size[g], matches[g]
        slope, total = (m - 1) / max(n - 1, 1), 0.0
        one_by_one = min(n, _SERIES_FROM)
        for j in range(one_by_one):
            total += (b + 1 + j * slope) / (a + 1 + j)
        if one_by_one < n:
            rest, low, high = n - one_by_one, float(a + one_by_one), float(a + n)
            # H(high) − H(low), without subtracting two numbers that are nearly equal.
            harmonic = math.log1p(rest / low) - rest / (2 * low * high)
            harmonic += (1 / low**2 - 1 / high**2) / 12 - (1 / low**4 - 1 / high**4) / 120
            total += rest * slope + (b + 1 - slope * (a + 1)) * harmonic
        sums[g] = total * m / n
    return sums


def micro_ap(counts: PairCounts, _: None) -> Reading:
    matches, ahead = counts.matches, counts.ahead + counts.matches_ahead

    def average(ahead: Array, size: Array) -> float:
        return float(_precision_sums(ahead, counts.matches_ahead, size, matches).sum()) / counts.all_matches

    value = average(ahead, matches + counts.tied)
    matches_last, matches_first = average(ahead + counts.tied, matches), average(ahead, matches)
    return Reading(value, tie_range=(min(matches_last, value), max(matches_first, value)))
