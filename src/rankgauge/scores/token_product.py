"""MaxSim's tiles and exact keys, both from a matrix product of tokens.

A product of two tokens lies within gamma(width) ‖q‖ ‖g‖ of the true one (see product.py). A maximum is off
by at most the greatest error among its products, and these errors add over the query's tokens. So a tile's
key is within gamma · (the sum of the query's norms) · (the item's greatest norm) of the exact one.

The exact key takes each maximum among float64 sums, as sums.py makes them, and adds the maxima in the order
of the query's tokens. Only a token whose product is within twice the error of the greatest can be the
maximum, so the others need no such sum.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import EVERYTHING, Selection, uneven_chunks
from rankgauge.arrays.ragged import Ragged, offsets
from rankgauge.runtime.compiled import kernel, kernel_part
from rankgauge.scores.forms import FLOAT64, Form, Precision, Tile
from rankgauge.scores.product import gamma
from rankgauge.scores.sums import LANES, lane_products
from rankgauge.scores.tokens import Tokens, squares_of

# Between these norms a float32 key cannot overflow, and underflow costs under 1% of the bound.
_FLOAT32_NORMS, _FLOAT32_COUNTS = (1e-14, 1e15), 1 << 20
_MARGIN = 1.01  # for that, and for the rounding of the norms in a bound
# Beside the product's: converting and normalising each side, and storing the key.
_OTHER_ROUNDINGS = 8
# An exact key costs as much as about ten pairs add to a tile in float64.
_PATIENCE = 0.1

VALUES_PER_READ = 1 << 21  # of one side at a time
QUERY_TOKENS, GALLERY_TOKENS = 2560, 512  # of one product, which should stay in the cache
_MULTIPLICATIONS_PER_TILE, _FEWEST_TILE_TOKENS = 1 << 36, 4096
# Fewer pairs of tokens than this are summed exactly in the time that it takes to start a product.
FEWEST_PRODUCTS = 256


class Batch(NamedTuple):
    """The tokens of some items, end to end."""

    tokens: Array
    lengths: Array


@kernel
def _sum_maxima(products: Array, item_starts: Array, query_starts: Array, out: Array) -> None:
    """`products` has a row for each gallery token, so that a maximum is taken for many columns at once."""
    best = np.empty(products.shape[1], products.dtype)
    for item in range(len(item_starts) - 1):
        best[:] = -np.inf
        last = item_starts[item + 1] - 1
        # Eight rows at a time halve the cost. At the end the last row repeats, which changes no maximum.
        for token in range(item_starts[item], last + 1, 8):
            a, b = products[token], products[min(token + 1, last)]
            c, d = products[min(token + 2, last)], products[min(token + 3, last)]
            e, f = products[min(token + 4, last)], products[min(token + 5, last)]
            g, h = products[min(token + 6, last)], products[min(token + 7, last)]
            for k in range(len(best)):
                best[k] = max(max(a[k], b[k], c[k], d[k]), max(e[k], f[k], g[k], h[k]), best[k])
        for query in range(len(query_starts) - 1):
            total = 0.0
            for maximum in best[query_starts[query] : query_starts[query + 1]]:
                total += maximum
            out[query, item] = total


def _pieces(batch: Batch, most: int) -> list[tuple[slice, Array, Array]]:
    """Runs of whole items, each with its tokens and where each item begins among them."""
    starts = offsets(batch.lengths)
    return [
        (items, batch.tokens[starts[items.start] : starts[items.stop]], offsets(batch.lengths[items]))
        for items in uneven_chunks(batch.lengths, most)
    ]


def summed_maxima(query: Batch, gallery: Batch) -> Array:
    """MaxSim of each query and item, with products in the tokens' type and sums in float64."""
    sums = np.empty((len(query.lengths), len(gallery.lengths)))
    query_pieces, gallery_pieces = _pieces(query, QUERY_TOKENS), _pieces(gallery, GALLERY_TOKENS)
    longest = (max(len(tokens) for _, tokens, _ in pieces) for pieces in (query_pieces, gallery_pieces))
    room = np.empty(math.prod(longest), query.tokens.dtype)
    for items, right, item_starts in gallery_pieces:
        for queries, left, query_starts in query_pieces:
            products = room[: len(right) * len(left)].reshape(len(right), len(left))
            np.matmul(right, left.T, out=products)
            _sum_maxima(products, item_starts, query_starts, sums[queries, items])
    return sums


@kernel
def _exact_sums(
    tokens: tuple[Array, Array],
    squares: tuple[Array, Array],
    spans: Array,
    products: Array,
    slack: Array,
    out: Array,
) -> None:
    """Each row of `spans` is a pair: where its query's tokens begin and end, where its item's do, and where
    its products begin, or -1 if it has none. `squares` are empty unless tokens are to be normalised."""
    (query, gallery), width = tokens, tokens[0].shape[1]
    for pair in range(len(spans)):
        first_query, query_end, first, end, place = spans[pair]
        total = 0.0
        for i in range(first_query, query_end):
            start = place + (i - first_query) * (end - first)
            rough = products[start : start + end - first] if place >= 0 else products[:0]
            best, limit = -np.inf, _greatest(rough) - slack[pair]
            for j in range(first, end):
                if place >= 0 and rough[np.uint64(j - first)] < limit:
                    continue
                dot = lane_products(query, i, gallery, j)
                for k in range(width - width % LANES, width):
                    dot += np.float64(query[i, k]) * np.float64(gallery[j, k])
                if len(squares[0]):  # As in Cosine, so that equal cosines of whole numbers tie.
                    dot = math.copysign(
                        math.sqrt(dot * dot / max(squares[0][i] * squares[1][j], 1e-300)), dot
                    )
                best = max(best, dot)
            total += best
        out[pair] = total


@kernel_part
def _greatest(values: Array) -> float:
    """Four maxima side by side, so that no comparison waits for the one before."""
    a = b = c = d = values.dtype.type(-np.inf)
    for k in range(len(values) // 4):
        a = values[4 * k] if values[4 * k] > a else a
        b = values[4 * k + 1] if values[4 * k + 1] > b else b
        c = values[4 * k + 2] if values[4 * k + 2] > c else c
        d = values[4 * k + 3] if values[4 * k + 3] > d else d
    for value in values[len(values) // 4 * 4 :]:
        a = max(a, value)
    return float(max(a, b, c, d))


def _scaled(tokens: Array, squares: Array, dtype: type[np.floating[Any]]) -> Array:
    """The tokens as a product takes them: of unit length, if `squares` is not empty."""
    tokens = tokens.astype(dtype, copy=False)
    if not len(squares):
        return tokens
    return np.asarray(tokens * (1 / np.sqrt(np.where(squares > 0, squares, 1))).astype(dtype)[:, None])


@dataclass
class TokenProduct(Form):
    """Keys that are minus the sum, over a query's tokens, of the greatest product with an item's token."""

    query: Tokens
    gallery: Tokens
    normalize: bool
    average: bool

    multiplies = True

    def __post_init__(self) -> None:
        # Against one vector per item, the maximum is over the query's tokens: the sides change places.
        self._swapped = self.gallery.one_vector_each
        self._dtype = np.result_type(self.query.dtype, self.gallery.dtype).type

    @property
    def _sides(self) -> tuple[Tokens, Tokens]:
        """The side whose tokens are summed over, and the side whose tokens are searched for the greatest."""
        return (self.gallery, self.query) if self._swapped else (self.query, self.gallery)

    def precisions(self) -> list[Precision]:
        least, most = _FLOAT32_NORMS
        fits = self.query.width < _FLOAT32_COUNTS and all(
            side.least_norm > least
            and side.greatest_norms.max(initial=0) < most
            and side.lengths.max(initial=0) < _FLOAT32_COUNTS
            for side in self._sides
        )
        return [Precision(np.float32, patience=_PATIENCE), FLOAT64] if fits else [FLOAT64]

    def widest_tile(self) -> int:
        per_token = int(self.query.lengths.sum()) * self.query.width
        tokens = max(_MULTIPLICATIONS_PER_TILE // per_token, _FEWEST_TILE_TOKENS)
        return math.ceil(tokens / float(self.gallery.lengths.mean()))

    def _relative_error(self, dtype: type[np.floating[Any]], summed: int) -> float:
        """The bound on a key's error, for each unit of ‖q‖ ‖g‖.

        The exact key rounds too, and both add `summed` maxima in float64.
        """
        roundings = self.query.width + _OTHER_ROUNDINGS
        return _MARGIN * (gamma(roundings, dtype) + 2 * gamma(roundings + summed, np.float64))

    def _greatest_norms(self, side: Tokens, items: Selection) -> Array:
        norms = side.greatest_norms[items]
        return np.ones_like(norms) if self.normalize else norms

    def _read(self, side: Tokens, items: Selection) -> tuple[Array, Array]:
        """Some items' tokens, and the squared norms by which to normalise them, if any."""
        tokens = side.read(items, self._dtype)
        return tokens, squares_of(tokens) if self.normalize else np.zeros(0)

    def _batch(self, side: Tokens, items: slice, dtype: type[np.floating[Any]]) -> Batch:
        return Batch(_scaled(*self._read(side, items), dtype), side.lengths[items])

    def tile(
        self, columns: slice, precision: Precision, score: Callable[[Batch, Batch], Array] = summed_maxima
    ) -> Tile:
        """All queries against these gallery items. A device replaces `score`, which multiplies the tokens."""
        summed, searched = replace(self, gallery=self.gallery.take(columns))._sides
        sums, most = np.empty((len(summed), len(searched))), VALUES_PER_READ // summed.width
        for queries in uneven_chunks(summed.lengths, most):
            left = self._batch(summed, queries, precision.dtype)
            for items in uneven_chunks(searched.lengths, most):
                sums[queries, items] = score(left, self._batch(searched, items, precision.dtype))
        divisors = summed.lengths if self.average else np.ones(len(summed))
        sums /= -divisors[:, None]

        errors = (summed.lengths if self.normalize else summed.summed_norms) / divisors
        errors *= self._relative_error(precision.dtype, int(summed.lengths.max()))
        norms = self._greatest_norms(searched, EVERYTHING)
        bounds = errors * norms.max(), norms * errors.max()
        if self._swapped:
            return Tile(sums.T.astype(precision.dtype, order="C"), bounds[1], bounds[0])
        return Tile(sums.astype(precision.dtype, copy=False), *bounds)

    def keys(self, rows: Array, columns: Array) -> Array:
        """Exact keys. The pairs of one item are taken together, so that they share one product."""
        summed, searched = self._sides
        queries, items = (columns, rows) if self._swapped else (rows, columns)
        order = np.argsort(items, kind="stable")
        queries, items = queries[order], items[order]
        # What each pair adds to a batch: its query's tokens, its products, and its item's tokens once.
        lengths, is_new = searched.lengths[items], np.diff(items, prepend=-1) != 0
        values = summed.lengths[queries] * (summed.width + lengths) + is_new * lengths * summed.width
        sums, dtype = np.empty(len(order)), self.precisions()[0].dtype
        for chunk in uneven_chunks(values, VALUES_PER_READ):
            sums[order[chunk]] = self._exact(queries[chunk], items[chunk], dtype)
        return -sums

    def _exact(self, queries: Array, items: Array, dtype: type[np.floating[Any]]) -> Array:
        """For pairs in the order of their items."""
        summed, searched = self._sides
        (left, left_squares), of_query = self._read_once(summed, queries)
        (right, right_squares), of_item = self._read_once(searched, items)
        sizes = of_query.counts * of_item.counts
        firsts = np.flatnonzero(np.diff(items, prepend=-1))
        group_sizes = np.add.reduceat(sizes, firsts)
        large = group_sizes >= FEWEST_PRODUCTS
        multiplied = np.repeat(large, np.diff(firsts, append=len(items)))
        places = offsets(sizes * multiplied)
        products = np.empty(places[-1], dtype)
        if large.any():
            gathered = _scaled(left, left_squares, dtype)[of_query.take(multiplied).positions()]
            scaled, start = _scaled(right, right_squares, dtype), 0
            groups = places[firsts], group_sizes, of_item.begin[firsts], of_item.end[firsts]
            for place, size, begin, end in np.column_stack(groups)[large].tolist():
                out = products[place : place + size].reshape(-1, end - begin)
                np.matmul(gathered[start : start + len(out)], scaled[begin:end].T, out=out)
                start += len(out)

        norms = self._greatest_norms(summed, queries) * self._greatest_norms(searched, items)
        spans = np.column_stack([*of_query[:2], *of_item[:2], np.where(multiplied, places[:-1], -1)])
        sums, slack = np.empty(len(items)), 2 * self._relative_error(dtype, 1) * norms
        _exact_sums((left, right), (left_squares, right_squares), spans, products, slack, sums)
        return np.asarray(sums / of_query.counts if self.average else sums)

    def _read_once(self, side: Tokens, items: Array) -> tuple[tuple[Array, Array], Ragged]:
        """What `_read` gives for items that may repeat, and where each one's tokens lie in that."""
        distinct, among = np.unique(items, return_inverse=True)
        starts = offsets(side.lengths[distinct])
        return self._read(side, distinct), Ragged(starts[among], starts[among + 1], items[:0])
