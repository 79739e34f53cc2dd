"""Cutting the queries into blocks of about equal cost."""

import numpy as np

from rankgauge.arrays import Array
from rankgauge.scores.base import Scores

# What one block may hold. Each relevant entry costs about 100 bytes, and each identity count about 12.
ENTRIES_PER_BLOCK, IDENTITY_COUNTS_PER_BLOCK = 3 << 18, 1 << 23
PRODUCT_ROWS, OTHER_ROWS, FEWEST_ROWS = 1024, 512, 16
SMALL_GALLERY = 1024


def scan_costs(scores: Scores, entries: Array) -> Array:
    """The share of a block that each query takes up, if it is scanned and holds this many entries."""
    rows = PRODUCT_ROWS if scores.form.multiplies else OTHER_ROWS
    if scores.shape[1] <= SMALL_GALLERY:  # Each block has a fixed cost, which so few pairs would not repay.
        rows *= 2
    return np.maximum(entries / ENTRIES_PER_BLOCK, 1 / rows)


def plan_blocks(rows: Array, costs: Array, lanes: int) -> list[Array]:
    """Blocks of about equal cost, none much over 1, in a number that keeps all lanes busy to the end."""
    running = np.cumsum(costs)
    needed = int(np.ceil(running[-1] - 1e-9))
    count = max(needed, min(-(-needed // lanes) * lanes, len(rows) // FEWEST_ROWS), 1)
    edges = np.searchsorted(running - costs / 2, np.arange(1, count) * running[-1] / count)
    return [block for block in np.split(rows, edges) if len(block)]
