"""The Hamming distance between hash codes."""

import copy
from numbers import Real
from typing import Any, Self

import numpy as np

from rankgauge.arrays import Array
from rankgauge.bits import byte_planes, count_bits
from rankgauge.compiled import kernel
from rankgauge.errors import InputError, whole_number
from rankgauge.indexing import EVERYTHING, Selection, evenly_spaced
from rankgauge.intrinsics import popcount
from rankgauge.scores.base import Scores, Tile, distinct_rows
from rankgauge.scores.codes import MOST_BITS, as_bytes, binarise
from rankgauge.scores.product import Precision
from rankgauge.scores.shards import as_table_or_shards


@kernel
def _all_distances(query: Array, gallery: Array, start: int, out: Array) -> None:
    sums = np.empty(out.shape[1], np.uint16)
    for q in range(len(out)):
        sums[:] = 0
        for plane in range(0, len(query), 2):
            left, right = (
                gallery[plane, start : start + len(sums)],
                gallery[plane + 1, start : start + len(sums)],
            )
            a, b = query[plane, q], query[plane + 1, q]
            for j in range(len(sums)):
                sums[j] += np.uint8(popcount(np.uint8(left[j] ^ a)) + popcount(np.uint8(right[j] ^ b)))
        for j in range(len(sums)):
            out[q, j] = sums[j]


@kernel
def _pair_distances(query: Array, gallery: Array, rows: Array, columns: Array) -> Array:
    distances = np.empty(len(rows))
    for pair in range(len(rows)):
        i, j, total = np.uint32(rows[pair]), np.uint32(columns[pair]), 0
        for plane in range(len(query)):
            total += popcount(np.uint8(query[plane, i] ^ gallery[plane, j]))
        distances[pair] = total
    return distances


class Hamming(Scores):
    """The Hamming distance between codes, a row per item. Without `gallery`, each item queries the others.

    A bit is `value > threshold`, so ±1, 0/1, bool and raw network outputs all work. For codes that are
    packed into bytes, give their length as `packed_bits`.
    """

    measure = "hamming"
    bits: int
    query: Array  # byte planes
    gallery: Array

    def __init__(
        self, query: Any, gallery: Any = None, *, packed_bits: int | None = None, threshold: float = 0
    ) -> None:
        if not isinstance(threshold, Real) or not np.isfinite(float(threshold)):
            raise InputError(f"threshold must be a finite number, not {threshold!r}.")
        self.one_set = gallery is None
        given = {"query": query} if gallery is None else {"query": query, "gallery": gallery}
        tables = {name: as_table_or_shards(value, name) for name, value in given.items()}
        shapes = [tuple(table.shape) for table in tables.values()]
        if shapes[0][1] != shapes[-1][1]:
            turned = shapes[0][0] in shapes[1] or shapes[1][0] in shapes[0]
            hint = " If items are in columns, transpose the array (.T)." if turned else ""
            raise InputError(
                f"query has shape {shapes[0]} and gallery {shapes[1]}: their codes must be equally "
                f"long.{hint}"
            )
        if packed_bits is None:
            self.bits = shapes[0][1]
            sides = [binarise(table, name, threshold) for name, table in tables.items()]
            self.doubts = tuple(doubt for _, doubts in sides for doubt in doubts)
            planes = [byte_planes(packed) for packed, _ in sides]
        else:
            self.bits = whole_number(packed_bits, "packed_bits")
            if self.bits > MOST_BITS:
                raise InputError(f"packed_bits is {self.bits}, but codes may have at most {MOST_BITS} bits.")
            planes = [byte_planes(packed) for packed in as_bytes(tables, self.bits)]
            self._check_padding(planes[0], planes[-1])
        self.query, self.gallery = planes[0], planes[-1]

    def _check_padding(self, query: Array, gallery: Array) -> None:
        if len(query) != len(gallery):
            raise InputError("query and gallery are packed into integers of different sizes.")
        ever_set = np.bitwise_or.reduce(query, axis=1) | np.bitwise_or.reduce(gallery, axis=1)
        used = int(count_bits(ever_set).sum())
        if used > self.bits:
            raise InputError(
                f"packed_bits is {self.bits}, but the codes use {used} bit positions. Check the code "
                "length, and that query and gallery were packed in the same way."
            )

    @property
    def shape(self) -> tuple[int, int]:  # type: ignore[override]
        return self.query.shape[1], self.gallery.shape[1]

    def _between(self, query: Array, gallery: Array) -> Self:
        other = copy.copy(self)
        other.query, other.gallery = np.ascontiguousarray(query), np.ascontiguousarray(gallery)
        return other

    def select(self, rows: Selection, columns: Selection = EVERYTHING) -> Self:
        return self._between(self.query[:, rows], self.gallery[:, columns])

    def transposed(self) -> Self:
        return self._between(self.gallery, self.query)

    def tile(self, columns: slice, precision: Precision) -> Tile:
        distances = np.empty((self.shape[0], columns.stop - columns.start), np.float32)
        _all_distances(self.query, self.gallery, columns.start, distances)
        return Tile.exact(distances)

    def keys(self, rows: Array, columns: Array) -> Array:
        pairs = rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
        return _pair_distances(self.query, self.gallery, *pairs)

    def to_keys(self, thresholds: Array) -> Array:
        return np.asarray(np.clip(np.floor(thresholds), -1, self.bits))

    def twins(self, rows: Array) -> Array:
        # Short codes coincide by chance, and learned ones by design.
        sample = evenly_spaced(self.shape[1], 256)
        if self.bits < np.log2(self.shape[1]) + 8 or self.distinct(1, sample) < 0.9 * len(sample):
            return super().twins(rows)
        found = []
        for code in self.query[:, rows].T:
            alike = np.flatnonzero((self.gallery[0] == code[0]) & (self.gallery[1] == code[1]))
            copies = alike[np.all(code == self.gallery[:, alike].T, axis=1)]
            found.append(copies[0] if len(copies) == 1 else -1)
        return np.array(found)

    def distinct(self, side: int, items: Array) -> int:
        return distinct_rows((self.query, self.gallery)[side][:, items].T)
