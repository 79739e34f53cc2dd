"""The Hamming distance between hash codes."""

import copy
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.bits import byte_planes, count_bits
from rankgauge.arrays.indexing import EVERYTHING, Selection
from rankgauge.errors import InputError, whole_number
from rankgauge.runtime.compiled import kernel
from rankgauge.runtime.intrinsics import popcount
from rankgauge.scores.base import Scores
from rankgauge.scores.bit_packing import MOST_BITS, as_bytes, binarise
from rankgauge.scores.forms import Form, Precision, Tile
from rankgauge.scores.shards import about_parts, as_table_or_shards

_PLANES_PER_SUM = 30  # Bytes are the fastest to add, and one can hold the distance of this many planes.


@kernel
def _all_distances(query: Array, gallery: Array, start: int, out: Array) -> None:
    """Adds to `out`."""
    stop, sums = start + out.shape[1], np.zeros(out.shape[1], np.uint8)
    for q in range(len(out)):
        for first in range(0, len(query), _PLANES_PER_SUM):
            for plane in range(first, min(first + _PLANES_PER_SUM, len(query)), 2):
                left, right = gallery[plane, start:stop], gallery[plane + 1, start:stop]
                a, b = query[plane, q], query[plane + 1, q]
                for j in range(len(sums)):
                    both = popcount(np.uint8(left[j] ^ a)) + popcount(np.uint8(right[j] ^ b))
                    sums[j] = np.uint8(sums[j] + both)
            for j in range(len(sums)):
                out[q, j] += np.float32(sums[j])
                sums[j] = 0


@kernel
def pair_distances(query: Array, gallery: Array, rows: Array, columns: Array) -> Array:
    distances = np.empty(len(rows))
    for pair in range(len(rows)):
        i, j, total = np.uint32(rows[pair]), np.uint32(columns[pair]), 0
        for plane in range(len(query)):
            total += popcount(np.uint8(query[plane, i] ^ gallery[plane, j]))
        distances[pair] = total
    return distances


@dataclass
class Codes(Form):
    """Hash codes as byte planes: byte b of every item lies in row b."""

    query: Array
    gallery: Array
    bits: int

    def precisions(self) -> list[Precision]:
        return [Precision(np.float32)]

    def tile(self, columns: slice, precision: Precision) -> Tile:
        distances = np.zeros((self.query.shape[1], columns.stop - columns.start), np.float32)
        _all_distances(self.query, self.gallery, columns.start, distances)
        return Tile.exact(distances)


class Hamming(Scores):
    """The Hamming distance between hash codes.

    Parameters
    ----------
    query : array or tensor of shape (queries, bits)
        ±1, 0/1, bool or raw network outputs.
    gallery : array or tensor of shape (gallery items, bits), optional
        Without a gallery, each item queries all the others.
    packed_bits : int, optional
        The code length, if the rows are packed into bytes.
    threshold : float
        A bit is 1 where its value is above this. Use 0.5 for sigmoid outputs.

    Examples
    --------
    >>> rg.top_k(rg.Hamming([[1, 1, -1]], [[-1, -1, 1], [1, 1, 1]]), 2)[1].tolist()
    [[1.0, 3.0]]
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
            looks_transposed = shapes[0][0] in shapes[1] or shapes[1][0] in shapes[0]
            hint = " If items are in columns, transpose the array (.T)." if looks_transposed else ""
            raise InputError(
                f"query has shape {shapes[0]} and gallery {shapes[1]}: their codes must be equally "
                f"long.{hint}"
            )
        if packed_bits is None:
            self.bits = shapes[0][1]
            sides = [binarise(table, name, threshold) for name, table in tables.items()]
            self.warnings = tuple(warning for _, warnings in sides for warning in warnings)
            planes = [byte_planes(packed) for packed, _ in sides]
            self.protocol = (f"a bit is 1 above {float(threshold):g}",) if threshold else ()
        else:
            self.bits = whole_number(packed_bits, "packed_bits")
            if self.bits > MOST_BITS:
                raise InputError(f"packed_bits is {self.bits}, but codes may have at most {MOST_BITS} bits.")
            planes = [byte_planes(packed) for packed in as_bytes(tables, self.bits)]
            self._check_padding(planes[0], planes[-1])
        self.query, self.gallery = planes[0], planes[-1]
        self.warnings += tuple(text for name, table in tables.items() for text in about_parts(table, name))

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
    def shape(self) -> tuple[int, int]:
        return self.query.shape[1], self.gallery.shape[1]

    @property
    def form(self) -> Codes:
        return Codes(self.query, self.gallery, self.bits)

    def _between(self, query: Array, gallery: Array) -> "Hamming":
        other = copy.copy(self)
        other.query, other.gallery = np.ascontiguousarray(query), np.ascontiguousarray(gallery)
        return other

    def select(self, rows: Selection, columns: Selection = EVERYTHING) -> "Hamming":
        return self._between(self.query[:, rows], self.gallery[:, columns])

    def transposed(self) -> "Hamming":
        return self._between(self.gallery, self.query)

    def keys(self, rows: Array, columns: Array) -> Array:
        pairs = rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
        return pair_distances(self.query, self.gallery, *pairs)

    def to_keys(self, thresholds: Array) -> Array:
        return np.asarray(np.clip(np.floor(thresholds), -1, self.bits))
