"""One side's embeddings, read in the precision of the product whatever form they are stored in."""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array, is_tensor, read_only
from rankgauge.arrays.indexing import Selection, cached_chunks, is_everything
from rankgauge.errors import InputError
from rankgauge.scores.shards import Shards, is_lazy
from rankgauge.scores.sums import pair_sums, tensor_sums

# A cosine's key squares a dot product, so lengths must keep their fourth power within float64.
_LENGTH_LIMIT = 1e70
# A smaller table that is strided or not float is converted once; a larger one, tile by tile.
_CONVERTED_AT_ONCE = 1 << 26
# A row counts as frequent where a sample of this many rows holds it this often.
_SAMPLE, _FREQUENT = 256, 3


def float_type(values: Any, name: str) -> type[np.floating[Any]]:
    """float32 where it holds every value exactly, else float64. Values that neither holds are refused."""
    if is_tensor(values):
        size, floating = values.itemsize, values.is_floating_point()
    else:
        size, floating = values.dtype.itemsize, values.dtype.kind == "f"
    if size > 8 or (size == 8 and not floating):
        for part in values.parts if isinstance(values, Shards) else [values]:
            _check_fits_float64(part, name, floating)
    return np.float32 if size <= (4 if floating else 2) else np.float64


def _check_fits_float64(table: Any, name: str, floating: bool) -> None:
    for chunk in cached_chunks(len(table), table.shape[1], 1 << 22):
        values = as_array(table[chunk], name)
        if floating or max(int(values.max()), -int(values.min())) > 2**53:
            with np.errstate(over="ignore", invalid="ignore"):
                fits = np.array_equal(values.astype(np.float64).astype(values.dtype), values, equal_nan=True)
            if not fits:
                raise InputError(
                    f"{name} holds {values.dtype} values that float64 cannot hold exactly, so unequal ones "
                    "could tie. Subtract an offset, or convert them to float64 yourself."
                )


def is_direct(values: Any, dtype: type[np.floating[Any]]) -> bool:
    """Whether a kernel can read the values where they lie."""
    if not isinstance(values, np.ndarray):
        return False
    return values.dtype == dtype and values.flags.c_contiguous and values.flags.aligned


class Rows:
    """The embeddings of the queries or of the gallery, a row for each item.

    `values` is an array, a tensor or `Shards`, and `name` is what error messages call it. `dtype` is float32
    or float64. `first_row` is where a shard begins in the whole, also for messages.
    """

    def __init__(self, values: Any, name: str, dtype: type[np.floating[Any]], first_row: int = 0) -> None:
        if isinstance(values, np.ndarray) and values.size <= _CONVERTED_AT_ONCE:
            values = read_only(np.require(values, dtype, ["C", "A"]))
        self.values, self.name, self.dtype, self.first_row = values, name, dtype, first_row

    def __len__(self) -> int:
        return len(self.values)

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    @property
    def in_shards(self) -> bool:
        return isinstance(self.values, Shards)

    @property
    def lazy(self) -> bool:
        """Whether reading a row sets Dask to work."""
        return self.in_shards and is_lazy(self.values.parts[0])

    @property
    def direct(self) -> bool:
        return is_direct(self.values, self.dtype)

    def read(self, rows: Selection) -> Array:
        """These rows as a read-only NumPy array of `dtype`."""
        return read_only(np.require(as_array(self.values[rows], self.name), self.dtype, ["C", "A"]))

    def take(self, rows: Selection) -> "Rows":
        """These rows as `Rows`."""
        if is_everything(rows, len(self)):
            return self
        taken = Rows(self.values[rows], self.name, self.dtype)
        if not self.lazy:
            taken.squares = np.ascontiguousarray(self.squares[rows])
        return taken

    def refreshed(self) -> "Rows":
        return self if self.lazy else Rows(self.values, self.name, self.dtype, self.first_row)

    @cached_property
    def squares(self) -> Array:
        """Each row's squared length. Finding them also finds every NaN and infinity."""
        squares = np.empty(len(self))
        for chunk in cached_chunks(len(self), self.width, 1 << 23):
            if is_tensor(self.values) and not self.values.is_mps:
                squares[chunk] = tensor_sums(self.values[chunk].double().square())
            else:
                rows, each = self.read(chunk), np.arange(chunk.stop - chunk.start, dtype=np.int32)
                pair_sums(rows, rows, each, each, False, squares[chunk])
        usable = (squares < _LENGTH_LIMIT**2) & ((squares > _LENGTH_LIMIT**-2) | (squares == 0))
        zeros = np.flatnonzero(squares == 0)
        for chunk in cached_chunks(len(zeros), self.width):  # The square of a tiny row underflows to 0.
            usable[zeros[chunk]] = ~self.read(zeros[chunk]).any(axis=1)
        if not usable.all():
            raise self._refusal(int(np.argmin(usable)))
        return squares

    @cached_property
    def frequent_copies(self) -> list[Array]:
        """For each row that makes up about a hundredth of all or more, the rising indices of its copies."""
        if self.lazy:
            return []
        sample = np.sort(np.random.default_rng(0).choice(len(self), min(len(self), _SAMPLE), replace=False))
        # Copies have equal lengths, which rules out nearly every other row without reading it.
        squares, counts = np.unique(self.squares[sample], return_counts=True)
        groups = []
        for square in squares[counts >= _FREQUENT]:
            alike, sampled = np.flatnonzero(self.squares == square), sample[self.squares[sample] == square]
            for row, count in Counter(row.tobytes() for row in self.read(sampled)).items():
                if count >= _FREQUENT:
                    parts = (self.read(alike[chunk]) for chunk in cached_chunks(len(alike), self.width))
                    equal = [(part == np.frombuffer(row, self.dtype)).all(axis=1) for part in parts]
                    groups.append(alike[np.concatenate(equal)])
        return groups

    def _refusal(self, row: int) -> InputError:
        values = self.read(slice(row, row + 1))
        where = f"{self.name} row {self.first_row + row}"
        if np.isnan(values).any():
            return InputError(f"{where} holds NaN. Check the model's output, or remove the row.")
        if np.isinf(values).any():
            return InputError(f"{where} holds an infinite value. Check for half-precision overflow.")
        return InputError(f"{where} has a length outside 1e-70 to 1e70. Rescale the embeddings.")
