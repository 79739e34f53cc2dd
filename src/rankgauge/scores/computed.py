"""Scores that the user's function computes pair by pair, as a cross-encoder does."""

from collections.abc import Callable, Sized
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array
from rankgauge.errors import InputError, whole_number
from rankgauge.runtime.progress import progress_bar
from rankgauge.scores.base import Scores, View


class _Answers(Scores):
    """Remembers what the function has said, since a model may answer differently in another batch."""

    def __init__(
        self, function: Callable[[Array, Array], Any], shape: tuple[int, int], batch_size: int
    ) -> None:
        self.function, self._shape, self.batch_size = function, shape, batch_size
        self.progress: bool | None = None
        # Each pair is row · columns + column. They are kept in rising order.
        self._pairs, self._keys = np.zeros(0, np.int64), np.zeros(0)

    @property
    def shape(self) -> tuple[int, int]:
        return self._shape

    def _ask(self, pairs: Array) -> Array:
        rows, columns = np.divmod(pairs, self.shape[1])
        batch = f"the {len(pairs)} pair(s) that begin with row {rows[0]}, column {columns[0]}"
        answer = self.function(rows.copy(), columns.copy())
        values = as_array(answer, f"The function's answer for {batch}")
        if values.dtype.kind not in "biuf":
            raise InputError(f"The function must return numbers, but for {batch} it gave {answer!r:.60}.")
        if values.size != len(pairs) or values.size != max(values.shape, default=1):
            raise InputError(
                f"The function must return one score for each of {batch}, not shape {values.shape}."
            )
        keys = -values.astype(np.float64).ravel()
        for pair in np.flatnonzero(np.isnan(keys))[:1]:
            raise InputError(f"The function gave NaN for row {rows[pair]}, column {columns[pair]}.")
        return keys

    def keys(self, rows: Array, columns: Array) -> Array:
        pairs = rows.astype(np.int64) * self.shape[1] + columns
        new = np.sort(pairs[np.append(self._pairs, -1)[np.searchsorted(self._pairs, pairs)] != pairs])
        new = new[np.diff(new, prepend=-1) != 0]
        keys = np.empty(len(new))
        with progress_bar("Scoring pairs", len(new), self.progress if len(new) else False) as advance:
            for start in range(0, len(new), self.batch_size):
                batch = slice(start, start + self.batch_size)
                keys[batch] = self._ask(new[batch])
                advance(len(keys[batch]))
        places = np.searchsorted(self._pairs, new)
        self._pairs, self._keys = np.insert(self._pairs, places, new), np.insert(self._keys, places, keys)
        return np.asarray(self._keys[np.searchsorted(self._pairs, pairs)])

    def to_values(self, keys: Array) -> Array:
        return 0.0 - keys

    def to_keys(self, thresholds: Array) -> Array:
        return -thresholds


class Computed(View):
    """Similarities that a function computes for the pairs that it is asked about.

    This is how a cross-encoder or a matching head comes in. As a second stage or with candidates, it is
    asked only about listed pairs. One evaluation never asks about a pair twice.

    Parameters
    ----------
    function : callable
        `function(rows, columns)` takes two arrays of indices of one length, and returns a similarity for each
        pair. It is called from the caller's thread, so `torch.no_grad()` holds.
    shape : (int, int)
        The numbers of rows and of columns. With `Captions` the rows are the images, in both directions.
    batch_size : int
        The most pairs in one call.

    Examples
    --------
    >>> scores = rg.Computed(lambda rows, columns: -abs(rows - columns), (3, 3))
    >>> rg.evaluate(scores, rg.Pairs([[0], [1], [2]]), "hit@1")["hit@1"]
    1.0
    """

    is_similarity = True
    whole: _Answers

    def __init__(
        self, function: Callable[[Array, Array], Any], shape: tuple[int, int], *, batch_size: int = 256
    ) -> None:
        if not callable(function):
            raise InputError(
                f"Computed needs a function of rows and columns, not a {type(function).__name__}."
            )
        if not isinstance(shape, Sized) or len(shape) != 2:
            raise InputError(f"shape must be the numbers of rows and of columns, not {shape!r}.")
        rows, columns = (whole_number(size, "Each size in shape") for size in shape)
        answers = _Answers(function, (rows, columns), whole_number(batch_size, "batch_size"))
        super().__init__(answers, np.arange(rows), np.arange(columns))
        self.measure = "computed similarities"

    def refreshed(self) -> "Computed":
        """The model may have been trained on since it last answered."""
        return Computed(self.whole.function, self.whole.shape, batch_size=self.whole.batch_size)
