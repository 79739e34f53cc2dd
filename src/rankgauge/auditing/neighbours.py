"""Each item's nearest neighbours, among a split's queries and its gallery together.

The items are numbered in one list: first the queries, and then the gallery unless the two are one set.
"""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import Ragged
from rankgauge.evaluation.copies import by_likeness
from rankgauge.placement.blocks import scan_costs
from rankgauge.placement.candidates import computed_matrix
from rankgauge.placement.runner import Runner
from rankgauge.placement.scan import Block
from rankgauge.placement.top_items import top_of_block
from rankgauge.scores.base import Scores
from rankgauge.scores.computed import Computed
from rankgauge.scores.embeddings import embeddings_of
from rankgauge.scores.hamming import Codes, Hamming
from rankgauge.scores.lists import Lists
from rankgauge.scores.product import Product
from rankgauge.truth.judgments import Judgments

NEIGHBOURS = 30


class Neighbours(NamedTuple):
    items: Array  # items × NEIGHBOURS, nearest first; -1 pads
    other_side_only: bool  # as with a matrix, which cannot compare two queries or two gallery items


class _Search(NamedTuple):
    scores: Scores
    rows: Array  # the item that each row of the scores stands for
    columns: Array


def _searches(scores: Scores, sides: list[Array]) -> Iterator[_Search]:
    """The searches that together compare every pair of items that these scores can compare."""
    embeddings, form = embeddings_of(scores), scores.form
    if embeddings is not None:  # One side at a time, since joining the rows would copy them.
        rows = list(zip((embeddings.query, embeddings.gallery), sides, strict=False))
        for (query, of_query), (gallery, of_gallery) in product(rows, rows):
            yield _Search(embeddings.between(query, gallery), of_query, of_gallery)
    elif isinstance(form, Codes):
        packed = np.concatenate([planes.T for planes in (form.query, form.gallery)[: len(sides)]])
        # Many codes tie and ties go by index, which would favour the first classes of a sorted gallery.
        order = np.random.default_rng(0).permutation(len(packed))
        shuffled = Hamming(packed, packed[order], packed_bits=8 * packed.shape[1])
        yield _Search(shuffled, np.arange(len(packed)), order)
    else:
        yield _Search(scores, sides[0], sides[-1])
        if len(sides) > 1 and not isinstance(form, Lists):
            yield _Search(scores.transposed(), sides[1], sides[0])


def _nearest_in_block(junk: Array, block: Block) -> tuple[Array, Array]:
    count = len(block.rows)
    hidden = Ragged(np.zeros(count, np.int64), np.full(count, len(junk)), junk)
    nothing_relevant = Ragged.of_runs(np.zeros(count, int), np.zeros(0))
    # One more, which may be the item itself.
    return top_of_block(Judgments(nothing_relevant, None, (hidden,)), NEIGHBOURS + 1, block)


def _search(search: _Search, is_junk: Array, runner: Runner) -> tuple[Array, Array]:
    scores, count = search.scores, len(search.rows)
    job = partial(_nearest_in_block, np.flatnonzero(is_junk[search.columns]).astype(np.int32))
    found = runner.on(scores).map(job, np.arange(count), scan_costs(scores, np.full(count, 4 * NEIGHBOURS)))
    indices, keys = map(np.concatenate, zip(*found, strict=True))
    return indices, keys


def find_neighbours(scores: Scores, sides: list[Array], is_junk: Array, runner: Runner) -> Neighbours:
    """`sides` holds the numbers of the queries, and those of the gallery unless the two are one set."""
    items, keys = np.full((len(is_junk), NEIGHBOURS), -1), np.full((len(is_junk), NEIGHBOURS), np.inf)
    if isinstance(scores, Computed):
        scores = computed_matrix(scores, np.arange(scores.shape[0]), runner)
    for search in _searches(by_likeness(scores), sides):
        indices, found_keys = _search(search, is_junk, runner)
        rows, found = search.rows, search.columns[np.maximum(indices, 0)]
        usable = (indices >= 0) & (found != rows[:, None]) & ~is_junk[found] & (found_keys < np.inf)
        both_items = np.hstack([items[rows], np.where(usable, found, -1)])
        both_keys = np.hstack([keys[rows], np.where(usable, found_keys, np.inf)])
        order = np.argsort(both_keys, axis=1, kind="stable")[:, :NEIGHBOURS]
        items[rows], keys[rows] = (
            np.take_along_axis(both, order, axis=1) for both in (both_items, both_keys)
        )
    return Neighbours(items, len(sides) > 1 and not isinstance(scores.form, Product | Codes))
