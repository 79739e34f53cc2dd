"""Scores that hold other scores."""

import copy
from typing import Any, TypeVar

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import EVERYTHING, Selection
from rankgauge.scores.base import Capabilities, Scores, Tile
from rankgauge.scores.product import FLOAT64, Precision, Product

Kind = TypeVar("Kind", bound="Wrapper")


class Wrapper(Scores):
    """Passes everything on to `inner`, its capabilities too. A subclass overrides what it changes."""

    def __init__(self, inner: Scores) -> None:
        self.inner = inner
        self.measure, self.one_set, self.bits = inner.measure, inner.one_set, inner.bits
        self.warnings, self.protocol = inner.warnings, inner.protocol
        self.one_scale = inner.one_scale
        self.multiplies, self.depends_on_split = inner.multiplies, inner.depends_on_split

    def around(self: Kind, inner: Scores) -> Kind:
        """The same wrapper around other scores."""
        other = copy.copy(self)
        other.inner = inner
        return other

    @property
    def shape(self) -> tuple[int, int]:
        return self.inner.shape

    def keys(self, rows: Array, columns: Array) -> Array:
        return self.inner.keys(rows, columns)

    def select(self, rows: Selection, columns: Selection = EVERYTHING) -> Scores:
        return self.around(self.inner.select(rows, columns))

    def transposed(self) -> Scores:
        return self.around(self.inner.transposed())

    @property
    def offers(self) -> Capabilities:
        return self.inner.offers

    @property
    def product(self) -> Product | None:
        return self.inner.product

    def precisions(self) -> list[Precision]:
        return self.inner.precisions()

    def tile(self, columns: slice, precision: Precision = FLOAT64) -> Tile:
        return self.inner.tile(columns, precision)

    @property
    def uncorrected(self) -> Scores:
        return self.inner.uncorrected

    @property
    def correction(self) -> dict[str, Any] | None:
        return self.inner.correction

    def refreshed(self) -> Scores:
        return self.around(self.inner.refreshed())

    def fitting_pairs(self) -> int:
        return self.inner.fitting_pairs()

    def fitted(self, runner: Any) -> Scores:
        return self.around(self.inner.fitted(runner))

    def to_values(self, keys: Array) -> Array:
        return self.inner.to_values(keys)

    def to_keys(self, thresholds: Array) -> Array:
        return self.inner.to_keys(thresholds)
