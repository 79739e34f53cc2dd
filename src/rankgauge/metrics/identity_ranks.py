"""The first match's rank among identities rather than among items."""

from functools import lru_cache

import numpy as np

from rankgauge.arrays import Array
from rankgauge.compiled import kernel
from rankgauge.placement.model import Groups, Rivals


@kernel
def _single_shot(
    starts: Array,
    relevant: Array,
    ahead: Array,
    tied: Array,
    items: Array,
    nodes: Array,
    weights: Array,
    out: Array,
) -> None:
    """Keep one random item of each identity. Given the match that is kept, each other identity beats it
    independently, so the number that do is Poisson-binomial.

    Among ties the match stands at a uniform place u, and the chances are polynomials in u.
    """
    depth = out.shape[1]
    beaten_by = np.empty(depth + 1)
    for q in range(len(out)):
        matches = 0
        for g in range(starts[q], starts[q + 1]):
            matches += relevant[g]
        for g in range(starts[q], starts[q + 1] if matches else 0):
            certain, any_tied = 0, False
            for j in range(items.shape[1]):
                certain += 0 < items[q, j] == ahead[g, j]
                any_tied |= tied[g, j] > 0
            room = depth - certain
            for node in range((len(nodes) if any_tied else 1) if room > 0 else 0):
                beaten_by[:] = 0
                beaten_by[0], reach = 1.0, 1
                for j in range(items.shape[1]):
                    if ahead[g, j] + tied[g, j] == 0 or ahead[g, j] == items[q, j]:
                        continue
                    p = (ahead[g, j] + nodes[node] * tied[g, j]) / items[q, j]
                    reach = min(reach + 1, room)
                    for n in range(reach - 1, 0, -1):
                        mixed = beaten_by[n] * (1 - p) + beaten_by[n - 1] * p
                        beaten_by[n] = mixed if mixed > 1e-200 else 0.0  # subnormals are slow
                    beaten_by[0] = beaten_by[0] * (1 - p) if beaten_by[0] > 1e-200 else 0.0
                share = relevant[g] / matches * (weights[node] if any_tied else 1.0)
                for n in range(reach):
                    out[q, certain + n] += share * beaten_by[n]


@lru_cache(maxsize=16)
def _quadrature(points: int) -> tuple[Array, Array]:
    """Gauss–Legendre on [0, 1], exact up to degree 2 · points - 1."""
    from scipy.special import roots_legendre

    nodes, weights = roots_legendre(points)
    return (nodes + 1) / 2, weights / 2


def rank_chances_by_identity(order: Groups, rivals: Rivals, rule: str, depth: int) -> Array:
    chances = np.zeros((len(order.starts) - 1, depth))
    if rule == "identity":
        placed = np.flatnonzero(np.diff(order.starts))
        beaten_by = np.count_nonzero(rivals.ahead[order.starts[placed]], axis=1)
        chances[placed[beaten_by < depth], beaten_by[beaten_by < depth]] = 1
        return chances
    # The rule follows each query's own ties, so its value does not depend on the others in its block.
    degree = np.zeros(len(chances), np.int64)
    np.maximum.at(degree, order.owner, np.count_nonzero(rivals.tied, axis=1))
    points = 1 << np.ceil(np.log2(degree // 2 + 1)).astype(int)
    for count in np.unique(points):
        relevant = order.relevant * (points == count)[order.owner]
        _single_shot(order.starts, relevant, *rivals, *_quadrature(int(count)), chances)
    return chances
