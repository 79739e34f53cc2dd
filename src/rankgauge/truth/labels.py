"""Relevance by shared labels."""

from functools import cached_property
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array, check_table
from rankgauge.arrays.bits import byte_planes, count_bits, pack_rows
from rankgauge.arrays.indexing import cached_chunks
from rankgauge.arrays.ragged import Ragged
from rankgauge.errors import InputError
from rankgauge.truth.base import LabelSides, Relevance, digest
from rankgauge.truth.classes import Classes, as_names, encode, look_alikes, nothing_shared, placeholders
from rankgauge.truth.judgments import Judgments


def _multi_hot(table: Array, name: str) -> Array:
    """The byte planes of 0/1 or -1/+1 rows."""
    check_table(table.shape, name)
    packed = np.empty((len(table), -(-table.shape[1] // 8)), np.uint8)
    numeric = table.dtype.kind in "biuf"
    absent = {0, -1}
    for chunk in cached_chunks(*table.shape):
        values = table[chunk]
        present = values == 1 if numeric else np.zeros(values.shape, bool)
        others = present.size - np.count_nonzero(present)
        if others:
            mark = values.flat[np.argmin(present)]
            absent &= {mark.item()} if numeric and np.count_nonzero(values == mark) == others else set()
        if not absent:
            found = np.unique(table[: chunk.stop])[:5].tolist()
            raise InputError(
                f"{name} has shape {table.shape}, so its rows must be multi-hot (0/1 or -1/+1), but it "
                f"holds values such as {found}. For a class per item, pass a single column."
            )
        packed[chunk] = pack_rows(present)
    return byte_planes(packed)


def _rows_of(planes: Array, width: int) -> Array:
    return np.unpackbits(planes.T, axis=1, count=width)


def _is_one_hot(planes: Array) -> bool:
    chunks = cached_chunks(planes.shape[1], len(planes), 1 << 15)
    return all(np.all(count_bits(planes[:, chunk]).sum(axis=0) == 1) for chunk in chunks)


def _hot_column(planes: Array) -> Array:
    plane = planes.argmax(axis=0)
    return np.asarray(8 * plane + 7 - count_bits(planes.max(axis=0) - 1))


class Labels(Relevance):
    """The labels of queries and gallery items. Sharing a label makes an item relevant.

    Parameters
    ----------
    query : array of shape (queries,) or (queries, labels)
        A class per item, as numbers or strings; or multi-hot rows of 0/1 or -1/+1.
    gallery : array of shape (gallery items,) or (gallery items, labels), optional
        Without it, each item queries all the others.

    Examples
    --------
    >>> truth = rg.Labels(["cat"], ["cat", "dog", "cat"])
    >>> round(rg.evaluate(rg.Distances([[1, 2, 3]]), truth, "map")["map"], 4)
    0.8333
    """

    no_relevant = "zero"
    default_metrics = ("map", "precision@100")
    default_radius_metrics = ("precision@h2", "recall@h2")
    gallery: int

    # Exactly one of these is set. One-hot rows become classes, so both spellings are the same truth.
    classes: Classes | None = None
    planes: tuple[Array, Array] | None = None

    def __init__(self, query: Any, gallery: Any = None) -> None:
        self.one_set = gallery is None
        left = as_array(query, "query labels")
        right = left if gallery is None else as_array(gallery, "gallery labels")
        widths = [side.shape[1] if side.ndim > 1 else 1 for side in (left, right)]
        if widths[0] != widths[1] and left.size and right.size:
            looks_transposed = min(left.ndim, right.ndim) == 2 and len(left) == len(right)
            raise InputError(
                f"query labels have shape {left.shape} and gallery labels {right.shape}. Both must be a "
                "class per item, or both multi-hot rows of equal width."
                + (" If items are in columns, transpose the arrays (.T)." if looks_transposed else "")
            )
        self.width = widths[0]
        if self.width == 1:
            self.classes = encode(as_names(left, "query labels"), as_names(right, "gallery labels"), "labels")
            self.warnings = look_alikes(self.classes, "labels")
            self.warnings += placeholders(self.classes, "label", "remove those items")
        else:
            planes = _multi_hot(left, "query labels"), _multi_hot(right, "gallery labels")
            if all(map(_is_one_hot, planes)):
                self.classes = encode(_hot_column(planes[0]), _hot_column(planes[1]), "labels")
            else:
                self.planes = planes
        self.queries, self.gallery = len(left), len(right)

    @cached_property
    def _members(self) -> Ragged:
        assert self.classes is not None
        return Ragged.members(self.classes.gallery, len(self.classes.names))

    @cached_property
    def top_grade(self) -> int:
        if self.planes is None:
            return 1
        return max(1, int(count_bits(self.planes[0]).sum(axis=0).max()))

    @property
    def labels(self) -> LabelSides:
        return LabelSides(None if self.classes is None else self.classes[:2], self.planes)

    def judge_all(self, rows: Array) -> Judgments:
        if self.classes is not None:
            members = self._members.take(self.classes.query[rows])
            return Judgments(Ragged.of_runs(members.counts, members.gathered(members.items)), None)
        assert self.planes is not None
        query, gallery = self.planes
        shared = np.zeros((len(rows), self.gallery), np.min_scalar_type(self.top_grade))
        for of_queries, theirs in zip(query[:, rows], gallery, strict=True):
            labelled = np.flatnonzero(of_queries)
            shared[labelled] += count_bits(of_queries[labelled, None] & theirs)
        relevant = shared > 0
        places = np.flatnonzero(relevant)
        counts = np.diff(np.searchsorted(places, np.arange(len(rows) + 1) * self.gallery))
        items = places - np.repeat(np.arange(len(rows)) * self.gallery, counts)
        return Judgments(Ragged.of_runs(counts, items), shared.ravel()[places].astype(np.int64))

    def most_relevant(self) -> Array:
        if self.classes is not None:
            return np.bincount(self.classes.gallery, minlength=len(self.classes.names))[self.classes.query]
        assert self.planes is not None
        query, gallery = self.planes
        bits_of_byte = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
        sizes = np.concatenate([np.bincount(plane, minlength=256) @ bits_of_byte for plane in gallery])
        # Judging holds a byte for every pair, which weighs as much as a few relevant items do.
        return np.asarray(np.clip(np.unpackbits(query.T, axis=1) @ sizes, self.gallery // 16, self.gallery))

    def fingerprint(self) -> str:
        sides = self.planes if self.classes is None else self.classes[:2]
        assert sides is not None
        return digest("labels", *sides)

    def groups(self) -> dict[str, Array]:
        if self.classes is not None:
            return {"class": self.classes.query_names}
        assert self.planes is not None
        return {"class": _rows_of(self.planes[0], self.width)}

    def item_labels(self) -> dict[str, Classes]:
        return {} if self.classes is None else {"class": self.classes}

    def sides_differ(self) -> bool:
        return not np.array_equal(*(self.planes or (self.classes or ())[:2]))

    def classes_among(self, side: int, items: Array) -> int:
        if self.classes is not None:
            return len(np.unique(self.classes[side][items]))
        assert self.planes is not None
        labels = _rows_of(self.planes[side][:, items], self.width)
        return len(np.unique(labels.argmax(axis=1)))

    def why_nothing_is_relevant(self) -> str:
        disjoint = self.classes and nothing_shared(self.classes, "labels")
        return disjoint or "no query shares a label with another item"
