"""Scores that the user has already computed."""

import copy
from typing import Any, Self

import numpy as np

from rankgauge.arrays import Array, as_array, as_table
from rankgauge.errors import InputError
from rankgauge.indexing import EVERYTHING, Selection, evenly_spaced
from rankgauge.scores.base import Scores, Tile
from rankgauge.scores.product import Precision
from rankgauge.scores.rows import float_type


class Matrix(Scores):
    sign: int

    def __init__(self, matrix: Any) -> None:
        self.matrix = as_table(matrix, self.measure)
        self.dtype = float_type(self.matrix)
        least = self.matrix.min()
        if least != least:
            row = np.argmax(as_array((self.matrix != self.matrix).any(1), self.measure))
            raise InputError(
                f"{self.measure} row {row} holds NaN. Use ±inf for a pair that should rank last."
            )

    @property
    def shape(self) -> tuple[int, int]:  # type: ignore[override]
        return self.matrix.shape[0], self.matrix.shape[1]

    def _holding(self, matrix: Any) -> Self:
        other = copy.copy(self)
        other.matrix = matrix
        return other

    def _read(self, rows: Selection, columns: Selection) -> Array:
        return as_array(self.matrix[rows, columns], self.measure)

    def select(self, rows: Selection, columns: Selection = EVERYTHING) -> Self:
        return self._holding(self.matrix[rows][:, columns])

    def transposed(self) -> Self:
        return self._holding(self.matrix.T)

    def tile(self, columns: slice, precision: Precision) -> Tile:
        values = self._read(EVERYTHING, columns)
        return Tile.exact(np.multiply(values, self.sign, dtype=self.dtype, order="C"))

    def keys(self, rows: Array, columns: Array) -> Array:
        return self._read(rows, columns).astype(self.dtype).astype(np.float64) * self.sign

    def to_values(self, keys: Array) -> Array:
        return np.asarray(keys * self.sign + 0.0)

    def to_keys(self, thresholds: Array) -> Array:
        # A threshold of 0.3 should take in a float32 score of 0.3, which is slightly more.
        with np.errstate(over="ignore"):
            return thresholds.astype(self.dtype).astype(np.float64) * self.sign

    def twins(self, rows: Array) -> Array:
        if self.shape[1] < 3:
            return super().twins(rows)
        if self.shape[0] == self.shape[1]:
            others = evenly_spaced(self.shape[0], 16)[:, None]
            across, down = self._read(rows, others), self._read(others, rows)
            if len(np.unique(across)) > 1 and np.allclose(across, down):
                return rows
        # A copy is alone at distance 0 or similarity 1. Among whole numbers, that can be chance.
        sample = self._read(rows, EVERYTHING).astype(self.dtype)
        gaps = sample if self.sign > 0 else 1 - sample
        nearest, second = np.partition(gaps, 1, axis=1)[:, :2].T
        alone = (np.abs(nearest) < 1e-3 * np.minimum(second, 1)) & np.any(sample != np.round(sample), axis=1)
        return np.where(alone, np.argmin(gaps, axis=1), -1)


class Similarities(Matrix):
    """A queries × gallery matrix in which more is closer."""

    measure = "similarities"
    sign = -1


class Distances(Matrix):
    """A queries × gallery matrix in which less is closer."""

    measure = "distances"
    sign = 1
