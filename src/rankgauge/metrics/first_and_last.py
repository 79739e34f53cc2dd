"""Metrics of where the first, or the last, relevant item ranks."""

import numpy as np

from rankgauge.arrays import Array
from rankgauge.compiled import kernel
from rankgauge.metrics.ask import Ask
from rankgauge.metrics.identity_ranks import rank_chances_by_identity
from rankgauge.placement.model import Groups, Placement

_NEGLIGIBLE = 1e-18


@kernel
def _outermost(
    starts: Array, ahead: Array, size: Array, relevant: Array, k: Array, last: bool, chances: Array
) -> Array:
    """The chance that each query's first (or last) relevant item ranks in the top k, and the mean 1 / rank.

    The chance of each rank goes to `chances`, as far as it has columns.
    """
    out = np.zeros((2, len(k)))
    for q in range(len(k)):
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


def rank_chances(order: Groups, ask: Ask, depth: int) -> Array:
    """Queries × depth: the chance that the first match has each rank, as the `cmc` rule counts ranks."""
    if ask.placement.rivals is not None:
        return rank_chances_by_identity(order, ask.placement.rivals, ask.convention.cmc, depth)
    chances = np.zeros((len(ask.total), depth))
    _outermost(*order.arrays, np.full(len(chances), depth), False, chances)
    return chances


def _means(order: Groups, ask: Ask, last: bool = False) -> Array:
    return _outermost(*order.arrays, ask.k, last, np.zeros((0, 0)))


def hit(order: Groups, ask: Ask) -> Array:
    rivals = ask.placement.rivals
    if rivals is None:
        return np.asarray(_means(order, ask)[0])
    depth = min(ask.number or 1, rivals.items.shape[1])
    return np.asarray(np.minimum(rank_chances(order, ask, depth).sum(axis=1), 1))


def reciprocal_rank(order: Groups, ask: Ask) -> Array:
    return np.asarray(_means(order, ask)[1])


def inverse_negative_penalty(order: Groups, ask: Ask) -> Array:
    return np.asarray(ask.total * _means(order, ask, last=True)[1])


def first_rank(order: Groups, ask: Ask) -> Array:
    ranks, placed = np.full(len(ask.total), np.nan), np.diff(order.starts) > 0
    first = order.starts[:-1][placed]
    ranks[placed] = order.ahead[first] + (order.size[first] + 1.0) / (order.relevant[first] + 1.0)
    return ranks


def hits_against_chance(placement: Placement, known: int) -> Array:
    """Sums of the hits, of their expectation under a random order, and of its variance.

    Each query's cutoff is where a random order has about an even chance.
    """
    total, length = placement.total, np.maximum(placement.length, 1)
    k = np.clip(length // (total + 1), 1, known)
    hits = _outermost(*placement.tied.arrays, k, False, np.zeros((0, 0)))[0]
    chance = 1 - (1 - total / length) ** k
    return np.array([hits.sum(), chance.sum(), np.sum(chance * (1 - chance))])
