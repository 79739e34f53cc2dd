"""Metrics of the ball of items within a Hamming distance. The order inside a ball does not matter."""

import numpy as np

from rankgauge.arrays import Array
from rankgauge.metrics.ask import Ask, ratio
from rankgauge.placement.model import Balls, Groups


def _balls(ask: Ask) -> Balls:
    assert ask.placement.balls is not None
    return ask.placement.balls


def precision_and_recall(ask: Ask) -> tuple[Array, Array]:
    """Queries × radii, NaN where the `empty_ball` rule leaves a query out."""
    retrieved, relevant = _balls(ask)
    precision, recall = ratio(relevant, retrieved), ratio(relevant, ask.total[:, None])
    if ask.convention.empty_ball == "skip":
        precision[retrieved == 0] = np.nan
    elif ask.convention.empty_ball == "skip_no_hit":
        precision[relevant == 0] = recall[relevant == 0] = np.nan
    return precision, recall


def _column(ask: Ask) -> int:
    """A radius beyond the code length was counted at the code length."""
    return int(np.searchsorted(ask.needs.thresholds, ask.number or 0, side="right")) - 1


def ball_precision(order: Groups, ask: Ask) -> Array:
    return precision_and_recall(ask)[0][:, _column(ask)]


def ball_recall(order: Groups, ask: Ask) -> Array:
    return precision_and_recall(ask)[1][:, _column(ask)]


def empty_ball(order: Groups, ask: Ask) -> Array:
    return np.asarray(_balls(ask).retrieved[:, _column(ask)] == 0, np.float64)
