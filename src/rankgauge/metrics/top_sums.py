"""Metrics that add up what lies in the top K. They are linear, so each tie group counts as its mean."""

from functools import lru_cache

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.metrics.context import NOTHING, Context, ratio
from rankgauge.placement.tie_groups import TOP_GAIN_GRADE, TieGroups
from rankgauge.runtime.compiled import kernel


@kernel
def _sums(
    starts: Array, ahead: Array, size: Array, relevant: Array, k: Array, worth: Array, discounts: Array
) -> Array:
    sums = np.empty(len(k))
    for q in range(len(k)):
        total = 0.0
        for g in range(starts[q], starts[q + 1]):
            if ahead[g] >= k[q]:
                break
            end = min(ahead[g] + size[g], k[q])
            places = discounts[end] - discounts[ahead[g]] if len(discounts) else end - ahead[g]
            total += places * relevant[g] / size[g] * (worth[g] if len(worth) else 1.0)
        sums[q] = total
    return sums


def found_in_top(order: TieGroups, k: Array, worth: Array | None = None) -> Array:
    return _sums(*order.arrays, k, NOTHING if worth is None else worth, NOTHING)


@lru_cache(maxsize=2)
def _discounts(depth: int) -> Array:
    """Running sums of 1 / log2(rank + 1), from rank 0."""
    return np.concatenate([[0], np.cumsum(1 / np.log2(np.arange(2, depth + 2)))])


def precision(order: TieGroups, context: Context) -> Array:
    found, cutoff = found_in_top(order, context.k), context.items_in_top
    rule = context.convention.precision_cutoff
    if rule == "fixed":
        cutoff = np.full(len(found), float(context.parameter))
    elif rule == "last_relevant":
        last_rank = np.append(0, order.ahead + 1)[order.starts[1:]]
        # In ranked lists, the last one that is listed stands for the last of all.
        ended = np.diff(order.starts) > 0 if context.setting.listed else found == context.total
        cutoff = np.where(ended, np.minimum(cutoff, last_rank), cutoff)
    return ratio(found, cutoff)


def recall(order: TieGroups, context: Context) -> Array:
    return ratio(found_in_top(order, context.k), context.total)


def r_precision(order: TieGroups, context: Context) -> Array:
    return ratio(found_in_top(order, context.total), context.total)


def acg(order: TieGroups, context: Context) -> Array:
    return ratio(found_in_top(order, context.k, order.grade), context.items_in_top)


def ndcg(order: TieGroups, context: Context) -> Array:
    ideal = context.placement.ideal
    assert ideal is not None
    rule = context.convention.gain
    if rule == "exponential" and ideal.grade is not None and ideal.grade.max(initial=0) > TOP_GAIN_GRADE:
        raise InputError(f"ndcg's gain is 2^grade - 1, which overflows for grades above {TOP_GAIN_GRADE}.")
    deepest = max(int((groups.ahead + groups.size).max(initial=0)) for groups in (order, ideal))
    # A power of two lets blocks share the table.
    discounts = _discounts(1 << min(deepest, int(context.k.max())).bit_length())
    gains = [{"linear": groups.grade, "exponential": groups.gain}.get(rule) for groups in (order, ideal)]
    actual, best = (
        _sums(*groups.arrays, context.k, NOTHING if gain is None else gain, discounts)
        for groups, gain in zip((order, ideal), gains, strict=True)
    )
    return ratio(actual, best)
