"""Metrics of where the first, or the last, relevant item ranks."""

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import offsets
from rankgauge.errors import InputError
from rankgauge.metrics.context import Context
from rankgauge.metrics.identity_ranks import rank_chances_by_identity
from rankgauge.placement.tie_groups import Placement, TieGroups
from rankgauge.runtime.compiled import kernel

_NEGLIGIBLE = 1e-18


@kernel
def _outermost(
    starts: Array, ahead: Array, size: Array, relevant: Array, k: Array, last: bool, chances: Array
) -> Array:
    """The chance that each query's first (or last) relevant item ranks in the top k, and the mean 1 / rank.

    The chance of each rank goes to `chances`, as far as it has columns.
    """
    out = np.empty((2, len(k)))
    for q in range(len(k)):
        out[0, q], out[1, q] = 0.0, 0.0
        if starts[q] == starts[q + 1]:
            continue
        g = starts[q + 1] - 1 if last else starts[q]
        n, m, unmet = size[g], relevant[g], 1.0
        for j in range(n - m + 1):
            rank = ahead[g] + (n - j if last else j + 1)
            if rank > k[q] or unmet < _NEGLIGIBLE:
                break
            chance = unmet * m / (n - j)
            unmet *= (n - m - j) / (n - j)
            out[1, q] += chance / rank
            if rank <= chances.shape[1]:
                chances[q, rank - 1] = chance
        out[0, q] = 1 - unmet
    return out


def rank_chances(order: TieGroups, context: Context, depth: int) -> Array:
    """Queries × depth: the chance that the first match has each rank, as the `cmc` rule counts ranks."""
    # Where the gallery has no identities, as from text to image, each item is its own.
    if context.placement.negatives is not None and context.convention.cmc != "first_match":
        return rank_chances_by_identity(order, context, depth)
    chances = np.zeros((len(context.total), depth))
    _outermost(*order.arrays, np.full(len(chances), depth), False, chances)
    return chances


def _means(order: TieGroups, context: Context, last: bool = False) -> Array:
    return _outermost(*order.arrays, context.k, last, np.zeros((0, 0)))


def hit(order: TieGroups, context: Context) -> Array:
    negatives = context.placement.negatives
    if negatives is None or context.convention.cmc == "first_match":
        return np.asarray(_means(order, context)[0])
    chances = rank_chances(order, context, min(context.parameter, negatives.items.shape[1]))
    return np.asarray(np.minimum(np.cumsum(chances, axis=1)[:, -1], 1))


def reciprocal_rank(order: TieGroups, context: Context) -> Array:
    return np.asarray(_means(order, context)[1])


def _no_rank(metric: str, which: str) -> InputError:
    return InputError(
        f"Cannot give {metric}: some query's {which} relevant item has no rank, since its list or the "
        "gallery lacks it. Ask for mrr, hit@K or recall@K, in which it is a miss."
    )


def inverse_negative_penalty(order: TieGroups, context: Context) -> Array:
    if np.any(np.diff(offsets(order.relevant)[order.starts]) < context.total):
        raise _no_rank("minp", "last")
    return np.asarray(context.total * _means(order, context, last=True)[1])


def first_rank(order: TieGroups, context: Context) -> Array:
    ranks, placed = np.full(len(context.total), np.nan), np.diff(order.starts) > 0
    if np.any(~placed & (context.total > 0)):
        raise _no_rank("mean_rank or median_rank", "first")
    first = order.starts[:-1][placed]
    negatives = context.placement.negatives
    if negatives is not None and context.convention.ranks == "identities":
        ranks[placed] = np.count_nonzero(negatives.ahead[first], axis=1) + 1
    else:
        ranks[placed] = order.ahead[first] + (order.size[first] + 1.0) / (order.relevant[first] + 1.0)
    return ranks


def hits_against_chance(placement: Placement, known: int) -> Array:
    """For two cutoffs, a row of sums over the queries: the hits, what a random order would give, its
    variance, and what a perfect order would give.

    A random order has about an even chance at the first cutoff, and one in a hundred at the second.
    """
    total, length, rows = placement.total - placement.unranked, np.maximum(placement.ranked, 1), []
    deepest = np.maximum(known if placement.known is None else np.minimum(placement.known, known), 1)
    for rarity in (1, 50):
        k = np.clip(length // (total + 1) // rarity, 1, deepest)
        hits = _outermost(*placement.tied.arrays, k, False, np.zeros((0, 0)))[0]
        # The chance of a miss is a product of `few` factors. Taking the middle one for all is close enough.
        few, many = np.minimum(total, k), np.maximum(total, k)
        chance = 1 - np.maximum(1 - many / (length - (few - 1) / 2), 0) ** few
        rows.append([hits.sum(), chance.sum(), np.sum(chance * (1 - chance)), np.count_nonzero(total)])
    return np.array(rows)
