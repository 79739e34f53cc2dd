"""The sparse k-reciprocal encoding V of Zhong et al. (CVPR 2017)."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import cached_chunks
from rankgauge.arrays.ragged import offsets, owners
from rankgauge.placement.nearest import Nearest
from rankgauge.placement.runner import Runner
from rankgauge.placement.scan import Block
from rankgauge.runtime.compiled import kernel
from rankgauge.runtime.threads import map_blocks
from rankgauge.scores.base import Scores

BLOCK_ROWS = 512


class Encoding(NamedTuple):
    weights: Any  # V as a CSR array with sorted indices
    spans: Array  # each item's greatest squared distance, or 1 where that is 0


class AllItems(NamedTuple):
    """All items against all items. The squared distance is `offset + scale · key`."""

    scores: Scores
    offset: float
    scale: float

    def squared(self, keys: Array) -> Array:
        return self.offset + self.scale * keys


def _neighbours(k: int, block: Block) -> tuple[Array, Array]:
    """The k nearest, each item itself first, and the greatest key."""
    nearest, farthest = Nearest(len(block.rows), k), Nearest(len(block.rows), 1, farthest=True)
    block.scan([nearest, farthest])
    found, itself = nearest.result()[0], block.rows[:, None]
    others = np.take_along_axis(found, np.argsort(found == itself, axis=1, kind="stable"), axis=1)
    return np.hstack([itself, others[:, : k - 1]]).astype(np.int32), farthest.result()[1][:, 0]


@kernel
def _reciprocal(neighbours: Array, count: int) -> Array:
    """Which of each item's first `count` neighbours have it among theirs."""
    mutual = np.zeros(neighbours.shape, np.bool_)
    for i in range(len(neighbours)):
        for place in range(count):
            for back in range(count):
                mutual[i, place] |= neighbours[neighbours[i, place], back] == i
    return mutual


@kernel
def _expand(neighbours: Array, mutual: Array, half_mutual: Array, counts: Array, members: Array) -> None:
    """Each item's expanded set. With an empty `members` it only counts."""
    in_core, in_set, filled = np.full(len(neighbours), -1), np.full(len(neighbours), -1), 0
    for i in range(len(neighbours)):
        for place in range(neighbours.shape[1]):
            if mutual[i, place]:
                in_core[neighbours[i, place]] = i
        begin = filled
        for place in range(neighbours.shape[1]):
            if not mutual[i, place]:
                continue
            j, size, shared = neighbours[i, place], 0, 0
            for other in range(neighbours.shape[1]):
                size += half_mutual[j, other]
                shared += half_mutual[j, other] and in_core[neighbours[j, other]] == i
            # j is its own first neighbour, and joins in any case.
            for other in range(neighbours.shape[1] if 3 * shared > 2 * size else 1):
                member = neighbours[j, other]
                if half_mutual[j, other] and in_set[member] != i:
                    in_set[member] = i
                    if len(members):
                        members[filled] = member
                    filled += 1
        counts[i] = filled - begin


def encode(pool: AllItems, k1: int, k2: int, runner: Runner) -> Encoding:
    from scipy.sparse import csr_array

    size = pool.scores.shape[0]
    job = partial(_neighbours, min(size, max(k1 + 1, k2)))
    blocks = runner.on(pool.scores).map(job, np.arange(size), np.full(size, 1 / BLOCK_ROWS))
    neighbours, greatest = map(np.concatenate, zip(*blocks, strict=True))
    spans = np.where(pool.squared(greatest) > 0, pool.squared(greatest), 1)

    mutual, half_mutual = (_reciprocal(neighbours, min(size, k + 1)) for k in (k1, round(k1 / 2)))
    counts = np.empty(size, np.int64)
    _expand(neighbours, mutual, half_mutual, counts, np.empty(0, np.int32))
    members, rows = np.empty(counts.sum(), np.int32), owners(counts)
    _expand(neighbours, mutual, half_mutual, counts, members)
    parts = list(cached_chunks(len(rows), 1))
    keys = np.concatenate(
        list(map_blocks(lambda part, _: pool.scores.keys(rows[part], members[part]), parts, runner.threads))
    )
    weights = np.exp(-pool.squared(keys) / spans[rows])
    encoded = csr_array((weights / np.bincount(rows, weights)[rows], members, offsets(counts)), (size, size))

    nearest = np.sort(neighbours[:, :k2], axis=1)  # Equal sets must be summed in one order, so that they tie.
    starts = np.arange(size + 1) * nearest.shape[1]
    mean = csr_array((np.full(nearest.size, 1 / nearest.shape[1]), nearest.ravel(), starts), (size, size))
    return Encoding((mean @ encoded).sorted_indices(), spans)
