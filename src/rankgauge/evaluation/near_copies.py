"""What makes a gallery item a near-copy of a query, and a cheap look at how many queries have one."""

import numpy as np

from rankgauge.arrays import Array, as_array
from rankgauge.arrays.indexing import EVERYTHING, cached_chunks
from rankgauge.scores.base import Scores
from rankgauge.scores.embeddings import Cosine, Embeddings, embeddings_of
from rankgauge.scores.rows import Rows
from rankgauge.truth.base import Relevance

# A near-copy's distance is at most the first share of that between unrelated items, and at most the second
# of that to the query's next neighbour.
OF_UNRELATED, GAP = 0.025, 0.2
LEAST_WIDTH = 8  # In fewer dimensions a neighbour is often that near by chance.

_MANY = 0.1
# Where a tenth of the queries have copies, the first sample holds none in under 1% of cases.
_FIRST_SAMPLE, _SECOND_SAMPLE, _PAIRS = 48, 512, 128
# A copy is the nearest item in any few dimensions too, so only the most varied of the first runs is searched.
_SKETCH_WIDTH, _SKETCHES = 16, 16


def by_likeness(scores: Scores) -> Scores:
    """Under the dot product an item's copy need not be its nearest, so the cosine stands in."""
    embeddings = embeddings_of(scores)
    return scores if embeddings is None or embeddings.differences else embeddings.measured_by(Cosine)


def distances(embeddings: Embeddings, keys: Array) -> Array:
    """Euclidean distances from keys; for the cosine, those between unit rows."""
    return np.asarray(np.sqrt(keys if embeddings.differences else np.maximum(2 + 2 * keys, 0)))


def usual_key(scores: Scores) -> Array:
    """The median key of some random pairs."""
    rng = np.random.default_rng(0)
    keys = scores.keys(*(rng.integers(count, size=_PAIRS) for count in scores.shape))
    return np.asarray(np.sort(keys)[_PAIRS // 2])


def _sketch(rows: Rows, part: slice, dimensions: slice, unit: bool) -> Array:
    """A column for each item, so that NumPy's loops are long."""
    values = rows.read(part)[:, dimensions] if rows.in_shards else rows.values[part, dimensions]
    sketch: Array = np.array(as_array(values, rows.name)).T.astype(np.float64, order="C")
    if unit:
        sketch *= 1 / np.sqrt(np.maximum(rows.squares[part], 1e-300))
    return sketch


def _two_nearest(sample: Embeddings, itself: Array | None) -> Array:
    """Each query's nearest item in a few dimensions, and the next one in the same part of the gallery."""
    (count, size), width, unit = sample.shape, sample.query.width, not sample.differences
    query = _sketch(sample.query, EVERYTHING, slice(0, _SKETCHES * _SKETCH_WIDTH), unit)
    spreads = np.add.reduceat(query.var(axis=1), np.arange(0, len(query), _SKETCH_WIDTH))
    first = int(np.argmax(spreads)) * _SKETCH_WIDTH
    dimensions = slice(first, min(first + _SKETCH_WIDTH, width))
    # Centred and scaled, any embeddings suit float32. A last row adds each item's squared length.
    centre, scale = query[dimensions].mean(axis=1, keepdims=True), 1 / (np.sqrt(spreads.max()) or 1)
    query = np.vstack([-2 * scale * (query[dimensions] - centre), np.ones(count)]).astype(np.float32)
    each, least, nearest = np.arange(count), np.full(count, np.inf), np.zeros((count, 2), int)
    for part in cached_chunks(size, count):
        values = _sketch(sample.gallery, part, dimensions, unit)
        values -= centre
        values *= scale
        gallery = np.empty((len(query), values.shape[1]), np.float32)
        gallery[:-1] = np.clip(values, -1e15, 1e15, out=values)
        gallery[-1] = np.einsum("ij,ij->j", gallery[:-1], gallery[:-1])
        keys = query.T @ gallery
        if itself is not None:
            inside = (itself >= part.start) & (itself < part.stop)
            keys[inside, itself[inside] - part.start] = np.inf
        best = keys.argmin(axis=1)
        better = np.flatnonzero(keys[each, best] < least)
        least[better], keys[better, best[better]] = keys[better, best[better]], np.inf
        nearest[better] = np.column_stack([best[better], keys[better].argmin(axis=1)]) + part.start
    return nearest


def _share_with_copies(embeddings: Embeddings, relevance: Relevance, rows: Array, limit: float) -> float:
    sample = embeddings.select(rows)
    nearest = _two_nearest(sample, rows if relevance.one_set else None)
    keys = sample.keys(np.repeat(np.arange(len(rows)), 2), nearest.ravel())
    near, behind = distances(sample, keys).reshape(-1, 2).T
    copied = np.flatnonzero((near <= limit) & (near <= GAP * behind) & (behind > 0))
    if len(copied) and relevance.labels is None:  # Labels ignore nothing, and are slow to judge.
        copied = copied[~relevance.judge(rows[copied]).ignores(nearest[copied, 0])]
    return len(copied) / len(rows)


def share_if_many(scores: Scores, relevance: Relevance, asked: Array) -> float | None:
    """The share of the queries with a near-copy that they do not ignore, if it may be a tenth or more."""
    embeddings = embeddings_of(by_likeness(scores))
    if embeddings is None or embeddings.query.lazy or embeddings.gallery.lazy:
        return None
    if embeddings.query.width < LEAST_WIDTH or len(embeddings.gallery) < 3:
        return None
    limit = OF_UNRELATED * float(distances(embeddings, usual_key(embeddings)))
    # Evenly spaced queries could all fall between copies that are evenly spaced too.
    order = np.random.default_rng(0).choice(asked, min(len(asked), _SECOND_SAMPLE), replace=False)
    if not _share_with_copies(embeddings, relevance, np.sort(order[:_FIRST_SAMPLE]), limit):
        return None
    share = _share_with_copies(embeddings, relevance, np.sort(order), limit)
    standard_error = np.sqrt(_MANY * (1 - _MANY) / len(order) * (1 - len(order) / len(asked)))
    return share if share >= _MANY - 2.5 * standard_error else None
