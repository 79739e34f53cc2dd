"""What all corrections share.

A correction is a recipe, and no scores by itself. It is fitted anew to each split, with that split's queries
and gallery, and then gives the corrected scores.
"""

import copy
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import EVERYTHING, Selection
from rankgauge.errors import InputError, whole_number
from rankgauge.placement.runner import Runner
from rankgauge.scores.base import Ranker, Scores
from rankgauge.scores.embeddings import Embeddings, embeddings_of
from rankgauge.scores.forms import Form, Precision
from rankgauge.scores.product import Product
from rankgauge.scores.rows import Rows, float_type
from rankgauge.scores.shards import as_table_or_shards

WITH_TEST_QUERIES = " with the test queries"


def number_between(value: object, name: str, least: float, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        raise InputError(f"{name} must lie between {least:g} and {most:g}, not {value!r}.")
    return float(value)


def checked_beta(beta: object) -> float:
    return number_between(beta, "beta", 1e-9, 1e9)


def checked_k(k: int | None, most: int) -> int | None:
    """`k` as a whole number, unless it exceeds `most`, the size of the larger side.

    So a k that no direction could serve is refused at once. `neighbours_among` checks each split's.
    """
    if k is not None and whole_number(k, "k") > most:
        raise InputError(f"k is {k}, but neither side of the scores has more than {most} items.")
    return None if k is None else int(k)


def neighbours_among(count: int, what: str, k: int | None, usual: int) -> int:
    """How many neighbours to take among `count` items: `k`, or by default `usual` or all that there are."""
    if k is not None and k > count:
        raise InputError(f"k is {k}, but there are only {count} {what}.")
    return min(usual, count) if k is None else k


class Recipe(Ranker):
    """A ranker that is made from other rankers, and gives scores only once it is fitted to a split."""

    inputs: tuple[Ranker, ...]

    @property
    def shape(self) -> tuple[int, int]:
        return self.inputs[0].shape


def parts_of(ranker: Ranker) -> list[Ranker]:
    """A ranker and all that it is made from, each after its inputs.

    So the model's first scores come first.
    """
    inputs = ranker.inputs if isinstance(ranker, Recipe) else ()
    return [*(part for each in inputs for part in parts_of(each)), ranker]


def with_scores(ranker: Ranker, change: Callable[[Ranker], Ranker]) -> Ranker:
    """A copy in which each of the scores inside it is changed."""
    if not isinstance(ranker, Recipe):
        return copy.copy(change(ranker))
    other = copy.copy(ranker)
    other.inputs = tuple(with_scores(each, change) for each in ranker.inputs)
    return other


class Correction(Recipe):
    """A subclass names its `method`, calls `record` from its constructor, and implements `fit`."""

    method: str  # its name in results
    measures: tuple[str, ...] = ("cosine", "dot")  # those that it is defined for
    # The measure of the embeddings that `fit` returns, if it returns any. Only then can another correction
    # go around this one.
    yields: str | None = None
    uses_test_queries = True  # whether a pair's score depends on the other queries
    mixes_gallery_items = False  # whether a pair's score depends on the other gallery items
    bank_size: int | None = None

    def __init__(self, scores: Ranker) -> None:
        name, given = type(self).__name__, type(scores).__name__
        if isinstance(scores, Correction) and scores.yields is None:
            raise InputError(
                f"{name} cannot go around {given}: it needs embeddings, and {given} gives only scores. Query "
                "expansion gives embeddings, so it can go inside any correction."
            )
        measure = scores.yields if isinstance(scores, Correction) else None
        if (embeddings := embeddings_of(scores)) is not None:
            measure = embeddings.measure
        if measure not in self.measures:
            kinds = " or ".join(measure.capitalize() for measure in self.measures)
            hint = " Wrap each direction's scores by itself." if isinstance(scores, Mapping) else ""
            if isinstance(scores, Recipe) and not isinstance(scores, Correction):
                hint = " Correct its first stage instead."
            raise InputError(f"{name} is defined for {kinds} scores, not {given}.{hint}")
        self.inputs, self.one_set, self.is_similarity = (scores,), scores.one_set, scores.is_similarity

    @abstractmethod
    def fit(self, embeddings: Embeddings, runner: Runner) -> Scores:
        """The corrected scores of one split, from its embeddings.

        `runner` runs any scans that this takes: hand it to `map_nearest` in placement/nearest.py to find
        neighbours.
        """

    @property
    def inner(self) -> Ranker:
        return self.inputs[0]

    def record(self, parameters: dict[str, float], *remarks: str) -> None:
        """Say what is done, for the signature and the saved result. Remarks are further sentences."""
        settings = " ".join(f"{name}={value:.10g}" for name, value in parameters.items())
        done = f"{self.method} ({settings})" if settings else self.method
        bank = "" if self.bank_size is None else f" with a bank of {self.bank_size}"
        use = f"which {'uses' if self.uses_test_queries else 'does not use'} the test queries"
        self.measure = f"{self.inner.measure}, {done}{bank}"
        if self.uses_test_queries:
            self.measure += WITH_TEST_QUERIES
        self.protocol = (*self.inner.protocol, f"corrected by {done}{bank}, {use}", *remarks)
        inner = self.inner.correction or {}
        self.correction = {
            "method": self.method,
            "parameters": dict(parameters),
            "bank_size": self.bank_size,
            "uses_test_queries": self.uses_test_queries or inner.get("uses_test_queries", False),
            "mixes_gallery_items": self.mixes_gallery_items or inner.get("mixes_gallery_items", False),
            **({"after": inner} if inner else {}),
        }

    def fitting_pairs(self, queries: int, gallery: int) -> int:
        """About how many pairs `fit` scans in a split of this size, for the progress bar."""
        return (self.bank_size or queries) * gallery


def corrected(ranker: Ranker, scores: Scores, runner: Runner) -> Scores:
    """The ranker's corrections, applied in turn to one split of the `scores` inside them."""
    if not isinstance(ranker, Correction):
        return scores
    embeddings = corrected(ranker.inner, scores, runner)
    assert isinstance(embeddings, Embeddings)
    return ranker.fit(embeddings, runner)


class Corrected(Scores):
    """What `fit` returns where it changes the keys of the `original` scores. It keeps their units."""

    def __init__(self, original: Scores) -> None:
        self.original, self.measure = original, original.measure

    @property
    def shape(self) -> tuple[int, int]:
        return self.original.shape

    def select(self, rows: Selection, columns: Selection = EVERYTHING) -> Scores:
        if columns is not EVERYTHING:  # A scan cuts only the queries, so only that needs to be fast.
            return super().select(rows, columns)
        other = copy.copy(self)
        other.original = self.original.select(rows)
        vars(other).pop("form", None)
        other.keep_rows(rows)
        return other

    def keep_rows(self, rows: Selection) -> None:
        """Cut down whatever a subclass holds for each query."""

    def to_values(self, keys: Array) -> Array:
        return self.original.to_values(keys)

    def to_keys(self, thresholds: Array) -> Array:
        return self.original.to_keys(thresholds)


class CorrectedTiles(Corrected, Form):
    """Corrected scores that make each tile from the original's, and carry its bound through."""

    multiplies = True

    @property
    def form(self) -> Form:
        return self

    def precisions(self) -> list[Precision]:
        return self.original.form.precisions()


class Offset(Corrected):
    """Embeddings' keys with a number added for each gallery item. A greater one pushes the item back."""

    original: Embeddings

    def __init__(self, original: Embeddings, offsets: Array) -> None:
        super().__init__(original)
        self.offsets = offsets

    @cached_property
    def form(self) -> Product:
        return replace(self.original.form, offsets=self.offsets)

    def keys(self, rows: Array, columns: Array) -> Array:
        keys: Array = self.original.keys(rows, columns) + self.offsets[columns]
        return keys


def _bank_rows(bank: Any, queries: Rows) -> Rows:
    if isinstance(bank, Ranker):
        raise InputError(f"bank is a {type(bank).__name__}. Give the bank's embeddings, a row for each.")
    table = as_table_or_shards(bank, "bank")
    if table.shape[1] != queries.width:
        hint = " If items are in columns, transpose it (.T)." if table.shape[0] == queries.width else ""
        raise InputError(
            f"bank has shape {tuple(table.shape)}, but the embeddings are {queries.width} wide.{hint}"
        )
    rows = Rows(table, "bank", np.result_type(float_type(table, "bank"), queries.dtype).type)
    if not rows.lazy:
        rows.squares  # noqa: B018  # Refuse NaN and infinity now.
    return rows


class BankCorrection(Correction):
    """A correction that is fitted to a bank: embeddings from the query side, such as training captions.

    Without a bank, each split's queries serve as one.
    """

    def __init__(self, scores: Ranker, bank: Any) -> None:
        super().__init__(scores)
        embeddings = parts_of(scores)[0]
        assert isinstance(embeddings, Embeddings)
        self.bank = None if bank is None else _bank_rows(bank, embeddings.query)
        self.bank_size = None if self.bank is None else len(self.bank)
        self.uses_test_queries = bank is None

    def bank_scores(self, embeddings: Embeddings) -> Embeddings:
        """The bank against the gallery."""
        return (
            embeddings if self.bank is None else embeddings.between(self.bank.refreshed(), embeddings.gallery)
        )
