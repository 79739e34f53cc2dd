"""Cheap looks at samples of the scores' rows, for items that are copies of one another."""

import numpy as np

from rankgauge.arrays import Array, as_array
from rankgauge.arrays.indexing import EVERYTHING, Selection, evenly_spaced
from rankgauge.scores.base import Scores
from rankgauge.scores.hamming import Codes
from rankgauge.scores.matrices import Stored
from rankgauge.scores.product import Product
from rankgauge.scores.ranked_lists import Lists
from rankgauge.scores.rows import Rows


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
    """Short codes coincide by chance, and learned ones by design."""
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


def _in_lists(lists: Array, gallery: int | None, rows: Array) -> Array | None:
    """A search of an index with its own items finds each one, and first unless it ties."""
    sample = evenly_spaced(len(lists), 512)
    finds_itself = lists[sample] == sample[:, None]
    always_listed = finds_itself.any(axis=1).all() and 4 * lists.shape[1] <= len(lists)
    itself = gallery == len(lists) > 8 and (always_listed or finds_itself[:, 0].mean() >= 0.95)
    return rows if itself else None


def duplicates(scores: Scores, rows: Array, gallery: int | None) -> Array | None:
    """For each of these queries, the one gallery item that is a copy of it, or -1. None if unknown."""
    form = scores.form
    if isinstance(form, Product) and not form.gallery.lazy:
        return _only(copies_among(form.query.take(rows), form.gallery))
    if isinstance(form, Codes):
        return _among_codes(form, rows)
    if isinstance(form, Stored):
        return _in_matrix(form, rows)
    return _in_lists(form.indices, gallery, rows) if isinstance(form, Lists) else None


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
