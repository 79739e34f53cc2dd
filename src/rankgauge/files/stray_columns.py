"""Finds labels, ids or cameras that were saved among the features, where they would leak the answer."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import evenly_spaced

_SAMPLE = 256  # rows to look at first; only columns that are suspect there are then read whole
_MOST_CHECKED = 16


class StrayColumns(NamedTuple):
    equal_to: dict[int, str]  # columns that equal a known vector, with that vector's name
    whole: list[int]  # columns of varying whole numbers among real values


def _as_numbers(values: Array) -> Array | None:
    """A number for each item, where labels, ids or cameras have such a form."""
    if values.ndim == 2 and values.dtype.kind in "biuf":
        return values.argmax(axis=1) if np.all((values == 1).sum(axis=1) == 1) else None
    if values.ndim == 1 and values.dtype.kind in "biuf":
        return values
    return None


def find_stray_columns(features: Array, known: Mapping[str, Array]) -> StrayColumns:
    """`features` has a row per item, and so has each array of `known`."""
    found = StrayColumns({}, [])
    if features.dtype.kind not in "iuf" or min(features.shape) < 2:
        return found
    rows = evenly_spaced(len(features), _SAMPLE)
    sample = features[rows].astype(float)
    if not np.isfinite(sample).all():  # The scores refuse this, and name the row.
        return found
    is_whole = np.all(sample == np.round(sample), axis=0)
    real = sample[:, ~is_whole]
    # Bits and saturated outputs are whole by nature, and a good bit may well equal a label.
    if np.abs(sample).max() <= 1 and (not real.size or np.abs(real).max() == 1):
        return found
    candidates = np.flatnonzero(is_whole)
    for name, values in known.items():
        if len(values) != len(features) or not len(candidates) or (numbers := _as_numbers(values)) is None:
            continue
        alike = candidates[np.all(sample[:, candidates] == numbers[rows, None], axis=0)]
        for column in alike[:_MOST_CHECKED].tolist():
            if numbers.min() < numbers.max() and np.array_equal(features[:, column], numbers):
                found.equal_to.setdefault(column, name)
    varying = candidates[np.ptp(sample[:, candidates], axis=0) > 0]
    if real.size and len(features) > 3:
        for column in varying[:_MOST_CHECKED].tolist():
            values = features[:, column]
            if np.all(values == np.round(values)):
                found.whole.append(column)
    return found
