"""The threshold metrics: points on the ROC of all pairs, and areas under it and the precision–recall curve.

Loosening a threshold from one match's score to just short of the next accepts only other pairs. So every
best point lies at a match's score, and those are the only thresholds that need trying.
"""

import math
from decimal import Decimal
from fractions import Fraction

import numpy as np

from rankgauge.arrays import Array
from rankgauge.metrics.average_precision import precision_sums
from rankgauge.metrics.pooled import Reading
from rankgauge.placement.pooled_counts import PairCounts

# A rate that allows fewer false accepts than this rests on a handful of scores.
ENOUGH_FALSE_ACCEPTS = 10
NONE_ACCEPTED = Reading(0.0, math.nan)


def allowed(rate: Decimal, count: int) -> int:
    """⌊rate · count⌋, exactly: in floats 0.29 × 100 is below 29."""
    return math.floor(Fraction(rate) * count)


def too_few(metric: str, rate: Decimal, count: int, what: str) -> str | None:
    """A warning, if so few of these `count` may be accepted that the value is mostly luck."""
    if allowed(rate, count) >= ENOUGH_FALSE_ACCEPTS:
        return None
    return (
        f"{metric}={rate:f} allows {allowed(rate, count)} false accept(s) among {count} {what}, so it rests "
        f"on a handful of scores. A steady value needs at least {ENOUGH_FALSE_ACCEPTS}."
    )


def _recall_at(counts: PairCounts, place: int) -> Reading:
    accepted = int(counts.matches_ahead[place] + counts.matches[place])
    return Reading(accepted / counts.all_matches, float(counts.keys[place]))


def tar_at_far(counts: PairCounts, far: Decimal) -> Reading:
    within = int(np.searchsorted(counts.false_accepts, allowed(far, counts.others), side="right"))
    reading = _recall_at(counts, within - 1) if within else NONE_ACCEPTED
    return reading._replace(warning=too_few("tar@far", far, counts.others, "non-matching pairs"))


def recall_at_precision(counts: PairCounts, precision: Decimal) -> Reading:
    true, accepted = counts.true_accepts, counts.true_accepts + counts.false_accepts
    # Rounding keeps the order of two numbers or makes them equal, so floats miss no candidate.
    for place in np.flatnonzero(true / accepted >= float(precision))[::-1]:
        if Fraction(int(true[place]), int(accepted[place])) >= Fraction(precision):
            return _recall_at(counts, int(place))
    return NONE_ACCEPTED


def best_f1(counts: PairCounts, _: None) -> Reading:
    true = counts.true_accepts
    f1 = 2 * true / (true + counts.false_accepts + counts.all_matches)
    best = np.argmax(f1)
    return Reading(float(f1[best]), float(counts.keys[best]))


def equal_error_rate(counts: PairCounts, _: None) -> Reading:
    """The rate at which misses and false accepts are equally likely.

    The ROC rises only through a match's tie group, along a straight line.
    """
    matches, others = counts.all_matches, counts.others
    missed = matches - counts.matches_ahead
    # How far the miss rate exceeds the FAR as each group begins, and how much of that the group closes.
    gap, closed = missed / matches - counts.ahead / others, counts.matches / matches + counts.tied / others
    begun = np.flatnonzero(gap > 0)
    if not len(begun):
        return Reading(1.0)
    last = begun[-1]
    return Reading(float((missed[last] - counts.matches[last] * min(1, gap[last] / closed[last])) / matches))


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
