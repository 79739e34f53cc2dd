"""What a metric's function is given."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rankgauge.arrays import Array
from rankgauge.convention import Convention
from rankgauge.placement.model import Groups, Needs, Placement


@dataclass(frozen=True)
class Ask:
    placement: Placement
    convention: Convention
    needs: Needs
    number: int | None  # the K of @K or the D of @hD

    @property
    def k(self) -> Array:
        """Each query's cutoff."""
        length = self.placement.length
        return length if self.number is None else np.minimum(length, self.number)

    @property
    def total(self) -> Array:
        return self.placement.total


Function = Callable[[Groups, Ask], Array]
Range = tuple[Array, Array]

NOTHING = np.zeros(0)


def ratio(numerator: Array, denominator: Array) -> Array:
    """0 where the denominator is 0."""
    return np.asarray(
        np.divide(numerator, denominator, out=np.zeros(numerator.shape), where=denominator != 0)
    )


def over_extremes(function: Function, ask: Ask) -> Range:
    """The tie range of a metric that only improves when a higher grade moves ahead of a lower one."""
    best, worst = (function(order, ask) for order in ask.placement.extremes)
    return np.minimum(best, worst), np.maximum(best, worst)
