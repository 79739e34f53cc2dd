"""Cheap looks at samples of the scores, for items that are copies or near-copies of one another."""

import numpy as np

from rankgauge.arrays import Array, as_array
from rankgauge.arrays.indexing import EVERYTHING, Selection, cached_chunks, evenly_spaced
from rankgauge.arrays.ragged import offsets
from rankgauge.scores.base import Scores
from rankgauge.scores.embeddings import Cosine, Embeddings, embeddings_of
from rankgauge.scores.hamming import Codes
from rankgauge.scores.lists import Lists
from rankgauge.scores.matrices import Stored
from rankgauge.scores.product import Product
from rankgauge.scores.rows import Rows
from rankgauge.truth.base import Relevance


def distinct_rows(rows: Array) -> int:
    rows = np.ascontiguousarray(rows)
    return len(set(rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel().tolist()))


def rows_of(scores: Scores, side: int, items: Selection) -> Array | None:
    """Some embeddings or codes of the queries (side 0) or the gallery (side 1), if they are at hand."""
    form = scores.form
    if isinstance(form, Codes):
        return np.asarray((form.query, form.gallery)[side][:, items].T)
    rows = (form.query, form.gallery)[side] if isinstance(form, Product) else None
    return None if rows is None or rows.lazy else rows.read(items)


def copies_among(sample: Rows, rows: Rows) -> list[Array]:
    """For each row of the sample, the rows that equal it."""
    # Copies have equal lengths, which rules out nearly every other row without reading it.
    alike = np.flatnonzero(np.isin(rows.squares, sample.squares))[:4096]
    candidates, found = rows.read(alike), []
    for row in sample.read(EVERYTHING):
        begin_alike = np.flatnonzero(np.all(candidates[:, :8] == row[:8], axis=1))
        found.append(alike[begin_alike[np.all(candidates[begin_alike] == row, axis=1)]])
    return found


def _only(copies: list[Array]) -> Array:
    return np.array([found[0] if len(found) == 1 else -1 for found in copies])


def codes_tell_items_apart(codes: Codes) -> bool:
    """Whether equal codes are a sign of equal items.

    Short codes coincide by chance, and learned ones by design.
    """
    size = codes.gallery.shape[1]
    sample = codes.gallery[:, evenly_spaced(size, 256)].T
    return bool(codes.bits >= np.log2(size) + 8 and distinct_rows(sample) >= 0.9 * len(sample))


def _among_codes(codes: Codes, rows: Array) -> Array | None:
    if not codes_tell_items_apart(codes):
        return None
    gallery, copies = codes.gallery, []
    for code in codes.query[:, rows].T:
        alike = np.flatnonzero((gallery[0] == code[0]) & (gallery[1] == code[1]))
        copies.append(alike[np.all(code == gallery[:, alike].T, axis=1)])
    return _only(copies)


def _in_matrix(matrix: Stored, rows: Array) -> Array | None:
    values, (height, width) = matrix.values, matrix.values.shape
    if width < 3:
        return None
    if height == width:
        others = evenly_spaced(height, 16)[:, None]
        across, down = as_array(values[rows, others], "scores"), as_array(values[others, rows], "scores")
        if len(np.unique(across)) > 1 and np.allclose(across, down):
            return rows
    # A copy is alone at distance 0 or similarity 1. Among whole numbers, that can be chance.
    sample = as_array(values[rows], "scores")
    sample = sample.astype(np.result_type(sample, np.float32))
    gaps = sample if matrix.sign > 0 else 1 - sample
    nearest, second = np.partition(gaps, 1, axis=1)[:, :2].T
    alone = (np.abs(nearest) < 1e-3 * np.minimum(second, 1)) & np.any(sample != np.round(sample), axis=1)
    return np.where(alone, np.argmin(gaps, axis=1), -1)


def _in_lists(lists: Lists, gallery: int | None, rows: Array) -> Array | None:
    """A search of an index with its own items finds each one, and first unless it ties."""
    if lists.depth is None or not gallery == lists.queries > 8:
        return None
    sample = evenly_spaced(lists.queries, 512)
    taken = lists.items.take(sample)
    owner, items = taken.pairs()
    finds_itself = np.flatnonzero(items == sample[owner])
    always_listed = len(finds_itself) == len(sample) and 4 * lists.depth <= lists.queries
    first = np.isin(finds_itself, offsets(taken.counts)).sum() >= 0.95 * len(sample)
    return rows if always_listed or first else None


def duplicates(scores: Scores, rows: Array, gallery: int | None) -> Array | None:
    """For each of these queries, the one gallery item that is a copy of it, or -1. None if unknown."""
    form = scores.form
    if isinstance(form, Product) and not form.gallery.lazy:
        return _only(copies_among(form.query.take(rows), form.gallery))
    if isinstance(form, Codes):
        return _among_codes(form, rows)
    if isinstance(form, Stored):
        return _in_matrix(form, rows)
    return _in_lists(form, gallery, rows) if isinstance(form, Lists) else None


def shared_run(scores: Scores, rows: Array) -> int | None:
    """Where the queries begin in the gallery, if its first or last items are the queries in their order."""
    queries, gallery = scores.shape
    sample = rows_of(scores, 0, rows) if queries <= gallery else None
    for start in (0, gallery - queries):
        if sample is not None and np.array_equal(sample, np.asarray(rows_of(scores, 1, rows + start))):
            return start
    return None


def repeats_in_a_row(rows: Array) -> int:
    """How many times each row usually repeats, up to rounding."""
    rows = np.nan_to_num(rows.astype(float), posinf=0, neginf=0)
    steps = np.abs(np.diff(rows, axis=0)).max(axis=1, initial=0)
    changes = np.flatnonzero(steps > 1e-3 * np.ptp(rows, axis=0).max())
    return int(np.median(np.diff(changes, prepend=-1))) if len(changes) > 1 else 1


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
    """Scores under which an item's copy is its nearest.

    Under the dot product an item's copy need not be its nearest, so the cosine stands in.
    """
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
    """Some dimensions of some rows, with a column for each item so that NumPy's loops are long."""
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
