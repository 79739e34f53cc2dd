"""The first match's rank among identities rather than among items.

Single-gallery-shot CMC keeps one random item of each identity. Given the match that is kept, each other
identity beats it independently, so the number that do is Poisson-binomial. Among ties the match stands at a
uniform place u, and the chances are polynomials in u, which Gauss–Legendre quadrature integrates.

Two shortcuts each change a chance by less than 1e-18:

- With mean m, at most m - √(2 m L) identities win with a chance below exp(-L) (Chernoff's bound).
- Let d be the sum over identities of their tied share. Within distance r of [0, 1] a chance is at most
  exp(2 r d) in size, so on the Bernstein ellipse with rho = 4, where r < 0.94, n nodes err by less than
  3 · exp(1.88 d) / 16^n. So 0.68 d + 16 nodes are enough, however high the degree.
"""

import math
from functools import lru_cache

import numpy as np

from rankgauge.arrays import Array
from rankgauge.metrics.context import Context
from rankgauge.placement.tie_groups import TieGroups
from rankgauge.runtime.compiled import kernel

_LOG_NEGLIGIBLE = math.log(1e18)
_STEPS_PER_CALL = 1 << 27  # about a tenth of a second, since a kernel cannot be interrupted
_LEAST_DEPTH = 20  # so that the usual hit@K share one pass


@kernel
def _survey(owner: Array, ahead: Array, tied: Array, items: Array) -> tuple[Array, Array, Array]:
    """For each group: the identities sure to beat it, the fewest that can, and the nodes it needs."""
    certain, fewest, nodes = np.zeros((3, len(owner)), np.int64)
    for g in range(len(owner)):
        sure, degree, mean, tied_share = 0, 0, 0.0, 0.0
        for j in range(items.shape[1]):
            size = items[owner[g], j]
            if ahead[g, j] + tied[g, j] == 0:
                continue
            if ahead[g, j] == size:
                sure += 1
            else:
                mean += ahead[g, j] / size
                degree, tied_share = degree + (tied[g, j] > 0), tied_share + tied[g, j] / size
        certain[g], nodes[g] = sure, min(degree // 2 + 1, int(0.68 * tied_share) + 17)
        fewest[g] = sure + max(0, int(mean - math.sqrt(2 * mean * _LOG_NEGLIGIBLE)))
    return certain, fewest, nodes


@kernel
def _single_shot(
    groups: Array,
    owner: Array,
    certain: Array,
    negatives: tuple[Array, ...],
    nodes: Array,
    weights: Array,
    out: Array,
) -> None:
    """Row i of `out` gets the chance that each number of identities beats the match of `groups[i]`."""
    ahead, tied, items = negatives
    depth, count = out.shape[1], len(nodes)
    before, after, at_nodes, p = np.empty(depth), np.empty(depth), np.empty((depth, count)), np.empty(count)
    for i in range(len(groups)):
        g = groups[i]
        sizes, room = items[owner[g]], depth - certain[g]
        # The identities that do not tie are the same at every node. Tiny chances are dropped, since
        # subnormal numbers are slow.
        for n in range(room):
            before[n] = n == 0
        for j in range(len(sizes)):
            if tied[g, j] == 0 and 0 < ahead[g, j] < sizes[j]:
                wins = ahead[g, j] / sizes[j]
                after[0] = before[0] * (1 - wins)
                for n in range(room - 1):
                    after[n + 1] = before[n + 1] * (1 - wins) + before[n] * wins
                for n in range(room):
                    before[n] = after[n] if after[n] > 1e-200 else 0.0
        for n in range(room):
            for node in range(count):
                at_nodes[n, node] = before[n]
        for j in range(len(sizes)):
            if tied[g, j] == 0:
                continue
            for node in range(count):
                p[node] = (ahead[g, j] + nodes[node] * tied[g, j]) / sizes[j]
            for n in range(room - 1, -1, -1):
                row, below, carried = at_nodes[n], at_nodes[max(n - 1, 0)], 1.0 if n else 0.0
                for node in range(count):
                    mixed = row[node] * (1 - p[node]) + below[node] * carried * p[node]
                    row[node] = mixed if mixed > 1e-200 else 0.0
        for n in range(room):
            for node in range(count):
                out[i, certain[g] + n] += weights[node] * at_nodes[n, node]


@lru_cache(maxsize=16)
def _quadrature(points: int) -> tuple[Array, Array]:
    """Gauss–Legendre on [0, 1], exact up to degree 2 · points - 1."""
    from scipy.special import roots_legendre

    nodes, weights = roots_legendre(points)
    return (nodes + 1) / 2, weights / 2


def _single_shot_chances(order: TieGroups, context: Context, depth: int) -> Array:
    negatives, owner = context.placement.negatives, order.owner
    assert negatives is not None
    certain, fewest, needed = _survey(owner, *negatives)
    # Each group's nodes follow from its own ties, so no value depends on the rest of its block.
    points = 1 << np.ceil(np.log2(needed)).astype(int)
    shares = order.relevant / np.bincount(owner, order.relevant, len(context.total))[owner]
    chances = np.zeros((len(context.total), depth))
    for count in np.unique(points[fewest < depth]).tolist():
        groups = np.flatnonzero((points == count) & (fewest < depth))
        step = max(1, _STEPS_PER_CALL // (negatives.items.shape[1] * depth * count))
        for some in np.split(groups, np.arange(step, len(groups), step)):
            found = np.zeros((len(some), depth))
            _single_shot(some, owner, certain, tuple(negatives), *_quadrature(count), found)
            found[np.arange(depth) < fewest[some, None]] = 0
            np.add.at(chances, owner[some], found * shares[some, None])
            context.tick(0)
    return chances


def rank_chances_by_identity(order: TieGroups, context: Context, depth: int) -> Array:
    """Queries × depth: the chance that the first match has each rank."""
    negatives = context.placement.negatives
    assert negatives is not None
    chances = np.zeros((len(context.total), depth))
    if context.convention.cmc == "identity":
        placed = np.flatnonzero(np.diff(order.starts))
        beaten_by = np.count_nonzero(negatives.ahead[order.starts[placed]], axis=1)
        chances[placed[beaten_by < depth], beaten_by[beaten_by < depth]] = 1
        return chances
    reach, known = min(depth, negatives.items.shape[1]), context.memo.get("single shot")
    if known is None or known.shape[1] < reach:
        known = context.memo["single shot"] = _single_shot_chances(order, context, max(reach, _LEAST_DEPTH))
    chances[:, :reach] = known[:, :reach]
    return chances
