"""Average precision and its relatives.

A group of n tied items, m of them relevant, behind a items of which b are relevant, adds in expectation
(m / n) · Σ_j (b + 1 + j (m - 1) / (n - 1)) / (a + 1 + j) to the sum of precisions, for j from 0 to n - 1.
Where K cuts a group, the number of its relevant items inside is hypergeometric.
"""

import math

import numpy as np

from rankgauge.arrays import Array
from rankgauge.metrics.context import NOTHING, Context, Function, Range, over_extremes, ratio
from rankgauge.metrics.top_sums import found_in_top
from rankgauge.placement.tie_groups import TieGroups
from rankgauge.runtime.compiled import int64, kernel, kernel_part

_NEGLIGIBLE, _LANES = 1e-18, 128


@kernel_part
def _harmonic(a: int, n: int) -> float:
    """Σ 1 / r for r from a + 1 to a + n. A difference of tabled sums would lose digits at large a."""
    total = 0.0
    while n > 0 and (a < 32 or n < 4):
        a, n = a + 1, n - 1
        total += 1.0 / a
    if n > 0:
        low, high = 1.0 / a, 1.0 / (a + n)
        total += math.log1p(n * low) - 0.5 * n * low * high
        low, high = low * low, high * high
        total += low * (1 / 12 - low * (1 / 120 - low * (1 / 252 - low / 240)))
        total -= high * (1 / 12 - high * (1 / 120 - high * (1 / 252 - high / 240)))
    return total


@kernel_part
def _group_sum(a: int, n: int, m: int, earned: float, grade: float, harmonic: float) -> float:
    others = (m - 1) / (n - 1) if n > 1 else 0.0
    return m / n * ((earned + grade) * harmonic + grade * others * (n - (a + 1) * harmonic))


@kernel
def precision_sums(ahead: Array, relevant_ahead: Array, size: Array, relevant: Array) -> Array:
    """What each tie group of one long ranking adds to the sum of precisions."""
    sums = np.empty(len(ahead))
    for g in range(len(ahead)):
        a, n = ahead[g], size[g]
        sums[g] = _group_sum(a, n, relevant[g], float(relevant_ahead[g]), 1.0, _harmonic(a, n))
    return sums


@kernel
def _averages(
    starts: Array, ahead: Array, size: Array, relevant: Array, k: Array, grades: Array, divisors: Array
) -> Array:
    """Without `divisors`, each sum is divided by the number of its terms."""
    out = np.empty(len(k))
    for q in range(len(k)):
        total, earned, hits, g = 0.0, 0.0, 0, starts[q]
        while g < starts[q + 1] and ahead[g] + size[g] <= k[q]:
            a, n, m = int64(ahead[g]), int64(size[g]), int64(relevant[g])
            grade = grades[g] if len(grades) else 1.0
            total += (
                (earned + grade) / (a + 1) if n == 1 else _group_sum(a, n, m, earned, grade, _harmonic(a, n))
            )
            earned, hits, g = earned + grade * m, hits + m, g + 1
        if g == starts[q + 1] or ahead[g] >= k[q]:
            out[q] = total / max(divisors[q] if len(divisors) else hits, 1)
            continue
        a, n, m = int64(ahead[g]), int64(size[g]), int64(relevant[g])
        t, grade = k[q] - a, grades[g] if len(grades) else 1.0
        harmonic, mode, weighted, mass = _harmonic(a, t), (t + 1) * (m + 1) // (n + 2), 0.0, 0.0
        for step in (1, -1):  # Outwards from the likeliest count, by the ratio of neighbouring chances.
            x, chance = mode, 1.0
            while chance > _NEGLIGIBLE:
                if x != mode or step == 1:
                    value = total + _group_sum(a, t, x, earned, grade, harmonic)
                    weighted += chance * value / max(divisors[q] if len(divisors) else hits + x, 1)
                    mass += chance
                if step == 1:
                    chance *= (m - x) * (t - x) / ((x + 1) * (n - m - t + x + 1))
                else:
                    chance *= x * (n - m - t + x) / ((m - x + 1) * (t - x + 1))
                x += step
        out[q] = weighted / mass
    return out


@kernel_part
def _run_sum(a: int, b: int, x: int) -> float:
    """The precisions of x relevant items in a row, behind a items of which b are relevant."""
    return x - (a - b) * _harmonic(a, x)


@kernel
def _retrieved_extremes(starts: Array, ahead: Array, size: Array, relevant: Array, k: Array) -> Array:
    """The least and greatest AP@K over the hits in the top K.

    One hit more can lower that mean, so the number x of hits in the group that K cuts is chosen too. The
    sum is convex in x, so the quotient falls and then rises: greatest at an end, least at the turn.
    """
    out = np.empty((2, len(k)))
    for q in range(len(k)):
        worst, best, b, g = 0.0, 0.0, int64(0), starts[q]
        while g < starts[q + 1] and ahead[g] + size[g] <= k[q]:
            a, n, m = int64(ahead[g]), int64(size[g]), int64(relevant[g])
            worst, best = worst + _run_sum(a + n - m, b, m), best + _run_sum(a, b, m)
            b, g = b + m, g + 1
        a, low, high = k[q], int64(0), int64(0)
        if g < starts[q + 1] and ahead[g] < k[q]:
            a = int64(ahead[g])
            low, high = max(0, k[q] - a - size[g] + relevant[g]), min(k[q] - a, relevant[g])
        fewest = (best + _run_sum(a, b, low)) / max(b + low, 1)
        out[1, q] = max(fewest, (best + _run_sum(a, b, high)) / max(b + high, 1))
        while low < high:
            x = (low + high) >> 1
            here = (worst + _run_sum(k[q] - x, b, x)) / max(b + x, 1)
            beyond = (worst + _run_sum(k[q] - x - 1, b, x + 1)) / (b + x + 1)
            low, high = (x + 1, high) if beyond < here else (low, x)
        out[0, q] = (worst + _run_sum(k[q] - low, b, low)) / max(b + low, 1)
    return out


@kernel
def _strict_sums(starts: Array, ahead: Array, k: Array, most: Array, trapezoid: bool) -> Array:
    """Over a strict order: the sum of precisions at the first `most` hits in the top k, and their number."""
    out, lanes = np.empty((2, len(k))), np.empty(_LANES)
    for q in range(len(k)):
        before = ahead[starts[q] : min(starts[q + 1], starts[q] + most[q])]
        hits = len(before)
        while hits and before[hits - 1] >= k[q]:
            hits -= 1
        # A fixed number of partial sums lets any CPU use its vectors, and still add in the same order.
        used = min(hits, _LANES)
        for lane in range(used):
            lanes[lane] = 0
        for first in range(0, hits, _LANES):
            run = before[first : min(first + _LANES, hits)]
            for lane in range(len(run)):
                lanes[lane] += np.float64(np.int32(first + lane + 1)) / (run[lane] + 1.0)
        total = 0.0
        for lane in range(used):
            total += lanes[lane]
        if trapezoid:
            for i in range(hits):
                total += i / before[i] if before[i] else 1.0
            total /= 2
        out[0, q], out[1, q] = total, hits
    return out


def _mean_precision(
    order: TieGroups, context: Context, k: Array, divisors: Array | None, most: Array
) -> Array:
    if not order.is_strict:
        return _averages(*order.arrays, k, NOTHING, np.zeros(0, np.int64) if divisors is None else divisors)
    sums, hits = _strict_sums(
        order.starts, order.ahead, k, most, context.convention.ap_integration == "trapezoid"
    )
    return ratio(sums, hits if divisors is None else divisors)


def average_precision(order: TieGroups, context: Context) -> Array:
    rule = context.convention.ap_denominator if context.parameter else "relevant"
    attainable = np.minimum(context.k, context.total)
    divisors = {"retrieved": None, "relevant": context.total}.get(rule, attainable)
    depth = context.placement.length if rule == "first_relevant" else context.k
    values = _mean_precision(order, context, depth, divisors, attainable)
    if context.convention.no_hit == "skip":
        values[(found_in_top(order, context.k) if context.parameter else context.total) == 0] = np.nan
    return values


def average_precision_range(function: Function, context: Context) -> Range:
    if context.parameter and context.convention.ap_denominator == "retrieved":
        least, greatest = _retrieved_extremes(*context.placement.tied.arrays, context.k)
        return least, greatest
    return over_extremes(function, context)


def average_precision_at_r(order: TieGroups, context: Context) -> Array:
    return _mean_precision(order, context, context.total, context.total, context.total)


def weighted_average_precision(order: TieGroups, context: Context) -> Array:
    grades = NOTHING if order.grade is None else order.grade
    return _averages(*order.arrays, context.k, grades, np.zeros(0, np.int64))
