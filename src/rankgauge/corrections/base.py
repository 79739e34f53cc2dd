"""What all corrections share.

A correction is a recipe. It is fitted anew to each split, with that split's own queries and gallery, and
gives scores that are corrected.
"""

import copy
from abc import abstractmethod
from dataclasses import replace
from functools import cached_property

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.indexing import EVERYTHING, Selection
from rankgauge.placement.runner import Runner
from rankgauge.scores.base import Capabilities, Scores
from rankgauge.scores.embeddings import Embeddings
from rankgauge.scores.product import Product
from rankgauge.scores.wrapper import Wrapper


class Correction(Wrapper):
    """A subclass names the measures that it is defined for, and says in `fit` how it corrects them."""

    measures: tuple[str, ...] = ("cosine", "dot")

    def __init__(self, scores: Scores, description: str) -> None:
        embeddings = scores.offers.embeddings if isinstance(scores, Scores) else None
        if embeddings is None or embeddings.measure not in self.measures:
            kinds = " or ".join(measure.capitalize() for measure in self.measures)
            raise InputError(
                f"{type(self).__name__} is defined for {kinds} scores, not {type(scores).__name__}."
            )
        super().__init__(scores)
        self.measure, self.depends_on_split = f"{scores.measure}, {description}", True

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
