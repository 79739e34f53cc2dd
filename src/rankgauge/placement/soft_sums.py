"""The denominator of a softmax over each row, the same for any tiles, threads and order of the items.

With keys k, of which b is the least, log Σ exp(-β k) is -β b + log(1 + exp(R)), where R is the logarithm of
the sum of exp(β (b - k)) over the other items. b is an exact key. R is summed from float64 tiles, whose last
bits depend on their shape, so it is rounded to a grid about 128 times as coarse as its proven error. The few
rows that this error leaves between two points of the grid are summed again from exact keys.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import Array, as_array, is_tensor
from rankgauge.arrays.indexing import cached_chunks
from rankgauge.placement.blocks import scan_costs
from rankgauge.placement.nearest import Nearest
from rankgauge.placement.runner import Runner
from rankgauge.placement.scan import Block, Reducer
from rankgauge.placement.tiles import ScanTile
from rankgauge.runtime.compiled import kernel
from rankgauge.scores.embeddings import Embeddings

# Exponents are raised to the first, since underflow is slow. That cannot move an R above the second.
_LEAST_EXPONENT, _LEAST_LOG = -700.0, -640.0
_GRID_PER_ERROR, _COARSEST_GRID = 128, 2.0**-16
_EPS = float(np.finfo(np.float64).eps)
# In units of _EPS. The first covers rounding exponents and logarithms of up to 700, in the tiles' sum and in
# the exact one. The second covers the exponential, product and sums of one merge.
_OF_EXPONENTS, _OF_A_MERGE = 4096, 16


class SoftSums(NamedTuple):
    """For each row, log Σ exp(-β key) is `excess - β · best`. Adding them would lose a tiny excess."""

    best: Array
    excess: Array


class _State(NamedTuple):
    least: Array  # each row's least key in the tiles so far
    others: Array  # Σ exp(β (least - key)) over its other keys
    bound: Array  # how far any of those keys can lie from the exact one
    merges: int


def _sum_of_others(keys: Any, beta: float) -> tuple[Array, Array]:
    """`least` and `others` of an array or a tensor."""
    at_least = np.arange(len(keys)), keys.argmin(1)
    least = keys[at_least]
    terms = least[:, None] - keys
    terms *= beta
    if is_tensor(terms):
        terms.clamp_(min=_LEAST_EXPONENT).exp_()
    else:
        np.exp(np.maximum(terms, _LEAST_EXPONENT, out=terms), out=terms)
    terms[at_least] = 0
    return as_array(least, "keys"), as_array(terms.sum(1), "keys")


class SumOfOthers(Reducer):
    """Keeps each row's least key, and the sum of the softmax's terms for its other keys."""

    wants_float64 = True

    def __init__(self, rows: int, beta: float) -> None:
        self._beta, self._state = beta, _State(np.full(rows, np.inf), np.zeros(rows), np.zeros(rows), 0)

    def add(self, tile: ScanTile) -> int:
        rows, width = tile.keys.shape
        chunks = [slice(None)] if is_tensor(tile.keys) else cached_chunks(rows, width, 1 << 15)
        parts = [_sum_of_others(tile.keys[chunk], self._beta) for chunk in chunks]
        least, others = map(np.concatenate, zip(*parts, strict=True))
        self.merge(_State(least, others, tile.row_bound, 0))
        return 0

    def empty_copy(self) -> "SumOfOthers":
        return SumOfOthers(len(self._state.least), self._beta)

    def state(self) -> _State:
        return self._state

    def merge(self, state: _State) -> None:
        ours = self._state
        leads = ours.least <= state.least
        leading, trailing = np.where(leads, (ours.others, state.others), (state.others, ours.others))
        discount = np.exp(np.maximum(-self._beta * np.abs(ours.least - state.least), _LEAST_EXPONENT))
        self._state = _State(
            np.minimum(ours.least, state.least),
            leading + discount * (1 + trailing),
            np.maximum(ours.bound, state.bound),
            ours.merges + state.merges + 1,
        )

    def log_range(self, items: int) -> tuple[Array, Array]:
        """The least and the greatest value that R can have."""
        _, others, bound, merges = self._state
        # Sorted, the tiles' keys and the exact ones differ by at most the bound, place by place. So each
        # exponent is off by at most twice that, even if the two disagree on which item is the best.
        error = 2 * self._beta * bound + _EPS * (items + _OF_EXPONENTS + _OF_A_MERGE * merges)
        log = np.log(np.maximum(others, math.exp(_LEAST_EXPONENT)))
        return np.maximum(log - error, _LEAST_LOG), np.maximum(log + error, _LEAST_LOG)


@kernel
def _exact_log(rising_keys: Array, beta: float) -> float:
    others = 0.0
    for place in range(len(rising_keys) - 1, 0, -1):
        others += math.exp(beta * (rising_keys[0] - rising_keys[place]))
    return max(math.log(others), _LEAST_LOG) if others > 0 else _LEAST_LOG


@kernel
def _excess(logs: Array) -> Array:
    """log(1 + exp(x)) of each, in a kernel since NumPy's last bits depend on the CPU's vector width."""
    excess = np.empty(len(logs))
    for row in range(len(logs)):
        excess[row] = math.log1p(math.exp(logs[row]))
    return excess


def _of_block(beta: float, grids: Array, block: Block) -> SoftSums:
    rows, items = block.scores.shape
    nearest, others = Nearest.of_block(block, 1), SumOfOthers(rows, beta)
    block.scan([nearest, others])
    grid = grids[block.rows]
    steps, most_steps = (np.rint(end / grid) for end in others.log_range(items))
    unsettled = np.flatnonzero(steps != most_steps)
    for chunk in cached_chunks(len(unsettled), items, 1 << 19):
        redone = unsettled[chunk]
        keys = block.keys(np.repeat(redone, items), np.tile(np.arange(items), len(redone)))
        logs = [_exact_log(row, beta) for row in np.sort(keys.reshape(len(redone), items))]
        steps[redone] = np.rint(logs / grid[redone])
        block.tick(0)
    return SoftSums(nearest.result()[1][:, 0], _excess(steps * grid))


def greatest_similarities(scores: Embeddings) -> Array:
    """For each query, a size that none of its similarities can exceed but by rounding."""
    product = scores.form
    query = np.abs(product.query_terms.scale) * np.sqrt(scores.query.squares)
    gallery = np.abs(product.gallery_terms.scale) * np.sqrt(scores.gallery.squares)
    return np.asarray(query * gallery.max())


def soft_sums(scores: Embeddings, beta: float, runner: Runner) -> SoftSums:
    """The softmax's denominator for each query of cosine or dot scores, over the whole gallery."""
    rows, items = scores.shape
    # This only estimates the error, to choose a grid. It must not depend on the tiles, as their bounds do.
    usual_bound = 1.5 * _EPS * (scores.query.width + 8) * greatest_similarities(scores)
    usual_error = 2 * beta * usual_bound + _EPS * (items + _OF_EXPONENTS)
    grids = np.minimum(np.ldexp(1.0, np.frexp(_GRID_PER_ERROR * usual_error)[1]), _COARSEST_GRID)
    job, costs = partial(_of_block, beta, grids), scan_costs(scores, np.ones(rows))
    found = runner.on(scores).map(job, np.arange(rows), costs)
    return SoftSums(*map(np.concatenate, zip(*found, strict=True)))
