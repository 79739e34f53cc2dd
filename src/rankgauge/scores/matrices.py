"""Scores that the user has already computed."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array, as_table, is_sparse, on_accelerator
from rankgauge.arrays.indexing import EVERYTHING, Selection
from rankgauge.errors import InputError
from rankgauge.runtime.compiled import kernel
from rankgauge.runtime.threads import map_blocks, thread_count
from rankgauge.scores.base import Scores
from rankgauge.scores.forms import Form, Precision, Tile
from rankgauge.scores.rows import float_type, is_direct

_WORTH_THREADS = 1 << 22
NAN_WRITTEN = "The matrix holds NaN, written into it after it was wrapped."


@kernel
def _copy_keys(values: Array, start: int, sign: Any, out: Array) -> bool:
    """Returns whether it met a NaN. One pass does both, since reading the matrix is what takes the time."""
    nans = 0
    for i in range(len(out)):
        row, keys = values[i, start : start + out.shape[1]], out[i]
        for j in range(len(keys)):
            keys[j] = row[j] * sign
            nans |= row[j] != row[j]
    return nans != 0


def _holds_nan(matrix: Any) -> bool:
    """One core cannot read memory at full speed, so threads share a large array."""
    if isinstance(matrix, np.ndarray) and matrix.size > _WORTH_THREADS:
        threads = thread_count(None)
        parts = np.array_split(matrix, min(threads, len(matrix)))
        leasts = list(map_blocks(lambda part, _: part.min(), parts, threads, multiplies=False))
    else:
        leasts = [matrix.min()]
    return any(least != least for least in leasts)


@dataclass
class Stored(Form):
    """A whole matrix, as an array or a tensor. Its keys are `sign` times its values."""

    values: Any
    sign: int
    dtype: type[np.floating[Any]]  # which holds every value exactly

    @property
    def direct(self) -> bool:
        return is_direct(self.values, self.dtype)

    def precisions(self) -> list[Precision]:
        return [Precision(self.dtype)]

    def read(self, rows: Selection, columns: Selection) -> Array:
        values = as_array(self.values[rows, columns], "scores")
        keys: Array = np.multiply(values, self.sign, dtype=self.dtype, order="C")
        if np.isnan(keys.min(initial=0)):
            raise InputError(NAN_WRITTEN)
        return keys

    def tile(self, columns: slice, precision: Precision) -> Tile:
        if not self.direct:
            return Tile.exact(self.read(EVERYTHING, columns))
        keys = np.empty((len(self.values), columns.stop - columns.start), self.dtype)
        if _copy_keys(self.values, columns.start, keys.dtype.type(self.sign), keys):
            raise InputError(NAN_WRITTEN)
        return Tile.exact(keys)


class Matrix(Scores):
    """What `Distances` and `Similarities` share. `sign` turns their values into keys."""

    sign: int

    def __init__(self, matrix: Any) -> None:
        values = matrix if on_accelerator(matrix) else as_array(matrix, self.measure)
        self.per_pair = values.ndim == 1  # as `verification` takes them
        self.matrix = as_table(values[:, None] if self.per_pair else values, self.measure)
        self.dtype = float_type(self.matrix, self.measure)
        if _holds_nan(self.matrix):
            row = np.argmax(as_array((self.matrix != self.matrix).any(1), self.measure))
            raise InputError(
                f"{self.measure} row {row} holds NaN. Use ±inf for a pair that should rank last."
            )

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape[0], self.matrix.shape[1]

    @property
    def form(self) -> Stored:
        return Stored(self.matrix, self.sign, self.dtype)

    def _holding(self, matrix: Any) -> "Matrix":
        other = copy.copy(self)
        other.matrix = matrix
        return other

    def select(self, rows: Selection, columns: Selection = EVERYTHING) -> "Matrix":
        if isinstance(rows, slice) or isinstance(columns, slice):
            return self._holding(self.matrix[rows, columns])
        return self._holding(self.matrix[rows[:, None], columns])

    def transposed(self) -> "Matrix":
        return self._holding(self.matrix.T)

    def keys(self, rows: Array, columns: Array) -> Array:
        return self.form.read(rows, columns).astype(np.float64)

    def to_values(self, keys: Array) -> Array:
        return np.asarray(keys * self.sign + 0.0)

    def to_keys(self, thresholds: Array) -> Array:
        # A threshold of 0.3 should take in a float32 score of 0.3, which is slightly more.
        with np.errstate(over="ignore"):
            return thresholds.astype(self.dtype).astype(np.float64) * self.sign


class Similarities(Matrix):
    """Scores that are already computed, in which more is closer.

    Parameters
    ----------
    matrix : array or tensor of shape (queries, gallery items)
        It is read where it lies, so it may be memory-mapped. ±inf are ordinary scores.
        For `verification`, it may be a vector with a value per pair.

    Examples
    --------
    >>> rg.evaluate(rg.Similarities([[0.2, 0.9]]), rg.Pairs([[1]]), "hit@1")["hit@1"]
    1.0
    """

    measure = "similarities"
    is_similarity = True
    sign = -1


class Distances(Matrix):
    """Scores that are already computed, in which less is closer.

    Parameters
    ----------
    matrix : array or tensor of shape (queries, gallery items)
        It is read where it lies, so it may be memory-mapped. ±inf are ordinary scores.
        For `verification`, it may be a vector with a value per pair.

    Examples
    --------
    >>> rg.evaluate(rg.Distances([[0.2, 0.9]]), rg.Pairs([[1]]), "mean_rank")["mean_rank"]
    2.0
    """

    measure = "distances"
    sign = 1

    def __init__(self, matrix: Any) -> None:
        if (
            is_sparse(matrix)
            or getattr(matrix, "is_sparse", False)
            or getattr(matrix, "is_sparse_csr", False)
        ):
            check_no_gaps(as_table(matrix, self.measure), self.measure)
        super().__init__(matrix)


def check_no_gaps(distances: Any, name: str) -> None:
    """Refuse distances from a sparse matrix that leaves out any pair but an item with itself."""
    gaps = np.argwhere(as_array(distances == 0, name))
    if np.any(gaps[:, 0] != gaps[:, 1]) or (len(gaps) and distances.shape[0] != distances.shape[1]):
        raise InputError(
            f"{name} is a sparse matrix, so each missing pair would have distance 0 and rank first. Give a "
            "dense matrix with inf for those pairs, or each query's neighbours as ranked lists."
        )
