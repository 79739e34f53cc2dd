"""What an array appears to hold, judged by its values."""

from enum import Enum
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import evenly_spaced


class Content(Enum):
    """Each value is the wording that `inspect` prints."""

    SIGNED_CODES = "±1 codes"
    BINARY_CODES = "0/1 codes"
    PACKED_CODES = "packed codes"
    SIGMOIDS = "sigmoid outputs or similarities"
    EMBEDDINGS = "embeddings, raw outputs or scores"
    SORTED_SCORES = "sorted scores, as a search returns them"
    PAIR_SCORES = "listed pairs, each with a score and whether it matches"
    INDEX_PAIRS = "pairs of indices, and whether each matches"
    ONE_HOT = "one-hot labels"
    MULTI_HOT = "multi-hot labels"
    CLASSES = "ids or classes"
    RANKED_LISTS = "ranked lists"
    WORDS = "names or captions"
    IMAGE_NAMES = "image names"
    CAPTIONS = "captions"
    TABLES = "tables"
    REAL_VALUES = "real values"
    WHOLE_NUMBERS = "whole numbers"
    NOT_FINITE = "numbers with NaN or infinity"
    SCALAR = "one value"
    EMPTY = "empty"
    OBJECTS = "objects"
    PICKLED = "pickled; needs --allow-pickle"


CODES = (Content.SIGNED_CODES, Content.BINARY_CODES, Content.PACKED_CODES)
LABELS = (Content.ONE_HOT, Content.MULTI_HOT, Content.CLASSES)


class Described(NamedTuple):
    key: str
    shape: tuple[int, ...]
    dtype: str
    content: Content
    looks_like: str  # the content in words, with any details
    counts_from_one: bool = False


def _in_order(rows: Array) -> bool:
    """Whether all rows rise, or all fall, over more steps than chance would explain."""
    steps = np.diff(rows)
    one_way = np.all(steps >= 0) or np.all(steps <= 0)
    return bool(
        one_way and rows.shape[1] > 2 and np.count_nonzero(steps) > 20 and np.any(rows != np.round(rows))
    )


def content_of(array: Array) -> Content:
    if array.size <= 1:
        return Content.SCALAR if array.size else Content.EMPTY
    if array.dtype.kind in "US":
        return Content.CLASSES if 2 * len(np.unique(array)) <= array.size else Content.WORDS
    if array.dtype.kind not in "biuf":
        return Content.OBJECTS
    if array.size == max(array.shape):
        values = array.astype(float)
        return Content.REAL_VALUES if np.any(values != np.round(values)) else Content.CLASSES
    if array.ndim > 2:
        return Content.TABLES
    sample = array[evenly_spaced(len(array), max(2, 2**20 // array.shape[1]))].astype(float)
    if not np.isfinite(sample).all():
        return Content.NOT_FINITE
    least, most, ones = sample.min(), sample.max(), sample == 1
    if _in_order(sample):
        return Content.SORTED_SCORES
    if np.any(sample != np.round(sample)):
        return Content.SIGMOIDS if least >= 0 and most <= 1 else Content.EMBEDDINGS
    if least >= -1 and most <= 1:
        if np.all(ones.sum(axis=1) == 1):
            return Content.ONE_HOT
        if ones.mean() < 0.35:
            return Content.MULTI_HOT
        return Content.SIGNED_CODES if least < 0 else Content.BINARY_CODES
    ordered = np.sort(sample, axis=1)
    if least >= -1 and array.shape[1] > 8 and not np.any((np.diff(ordered) == 0) & (ordered[:, 1:] >= 0)):
        return Content.RANKED_LISTS
    return Content.PACKED_CODES if least >= 0 and most <= 255 else Content.WHOLE_NUMBERS
