"""What all corrections share.

A correction is a recipe. It is fitted anew to each split, with that split's own queries and gallery, and
gives scores that are corrected.
"""

import copy
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import EVERYTHING, Selection
from rankgauge.errors import InputError, whole_number
from rankgauge.placement.runner import Runner
from rankgauge.scores.base import Capabilities, Scores
from rankgauge.scores.embeddings import Embeddings
from rankgauge.scores.product import Product
from rankgauge.scores.wrapper import Wrapper


def number_between(value: object, name: str, least: float, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        raise InputError(f"{name} must lie between {least:g} and {most:g}, not {value!r}.")
    return float(value)


def checked_beta(beta: object) -> float:
    return number_between(beta, "beta", 1e-9, 1e9)


def checked_k(k: int | None, most: int) -> int | None:
    """A k that no direction could serve is refused at once. `neighbours_among` checks each split's."""
    if k is not None and whole_number(k, "k") > most:
        raise InputError(f"k is {k}, but neither side of the scores has more than {most} items.")
    return None if k is None else int(k)


def neighbours_among(count: int, what: str, k: int | None, usual: int) -> int:
    """None stands for the usual k, or all that there are."""
    if k is not None and k > count:
        raise InputError(f"k is {k}, but there are only {count} {what}.")
    return min(usual, count) if k is None else k


class Correction(Wrapper):
    """A subclass names the measures that it is defined for, and says in `fit` how it corrects them."""

    method: str
    measures: tuple[str, ...] = ("cosine", "dot")
    uses_test_queries = True
    mixes_gallery_items = False  # whether a pair's score depends on the other gallery items
    bank_size: int | None = None

    def __init__(self, scores: Scores) -> None:
        name, given = type(self).__name__, type(scores).__name__
        if isinstance(scores, Scores) and scores.correction is not None:
            raise InputError(f"Corrections cannot be nested: give {name} the scores that {given} wraps.")
        embeddings = scores.offers.embeddings if isinstance(scores, Scores) else None
        if embeddings is None or embeddings.measure not in self.measures:
            kinds = " or ".join(measure.capitalize() for measure in self.measures)
            hint = " Wrap each direction's scores by itself." if isinstance(scores, Mapping) else ""
            raise InputError(f"{name} is defined for {kinds} scores, not {given}.{hint}")
        super().__init__(scores)
        self.depends_on_split = True

    def record(self, parameters: dict[str, float], *remarks: str) -> None:
        """Say what is done in the measure's name, in the protocol and in `correction`."""
        self._parameters = parameters
        settings = " ".join(f"{name}={value:.10g}" for name, value in parameters.items())
        use = f"which {'uses' if self.uses_test_queries else 'does not use'} the test queries"
        self.measure = f"{self.inner.measure}, {self.method} ({settings}){self._origin()}"
        bank = "" if self.bank_size is None else self._origin()
        self.protocol = (
            *self.inner.protocol,
            f"corrected by {self.method} ({settings}){bank}, {use}",
            *remarks,
        )

    def _origin(self) -> str:
        if self.bank_size is not None:
            return f" with a bank of {self.bank_size}"
        return " with the test queries" if self.uses_test_queries else ""

    @property
    def correction(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "parameters": dict(self._parameters),
            "bank_size": self.bank_size,
            "uses_test_queries": self.uses_test_queries,
            "mixes_gallery_items": self.mixes_gallery_items,
        }

    def fitting_pairs(self) -> int:
        return self.shape[0] * self.shape[1]

    @abstractmethod
    def fit(self, embeddings: Embeddings, runner: Runner) -> Scores:
        """The corrected scores of one split."""

    def fitted(self, runner: Runner) -> Scores:
        embeddings = self.inner.offers.embeddings
        assert embeddings is not None
        return self.fit(embeddings, runner)

    @property
    def offers(self) -> Capabilities:
        return Capabilities()


class Corrected(Scores):
    """The fitted scores of one split. From here on they are only cut into blocks of queries."""

    multiplies = True

    def __init__(self, original: Scores) -> None:
        self.original, self.measure = original, original.measure

    @property
    def shape(self) -> tuple[int, int]:
        return self.original.shape

    def select(self, rows: Selection, columns: Selection = EVERYTHING) -> "Corrected":
        assert columns is EVERYTHING
        other = copy.copy(self)
        other.original = self.original.select(rows)
        vars(other).pop("product", None)
        other.keep_rows(rows)
        return other

    def keep_rows(self, rows: Selection) -> None:
        """Cut down whatever a subclass holds for each query."""

    def transposed(self) -> Scores:
        raise TypeError("Each direction is fitted by itself, so transpose the correction first.")


class Offset(Corrected):
    """Embeddings' keys with a number added for each gallery item. A greater one pushes the item back."""

    def __init__(self, original: Embeddings, offsets: Array) -> None:
        super().__init__(original)
        self.offsets = offsets

    @cached_property
    def product(self) -> Product:
        assert self.original.product is not None
        return replace(self.original.product, offsets=self.offsets)

    def keys(self, rows: Array, columns: Array) -> Array:
        keys: Array = self.original.keys(rows, columns) + self.offsets[columns]
        return keys

    def to_values(self, keys: Array) -> Array:
        return self.original.to_values(keys)

    def to_keys(self, thresholds: Array) -> Array:
        return self.original.to_keys(thresholds)
