"""Metrics of the ball of items within a Hamming distance. The order inside a ball does not matter."""

import numpy as np

from rankgauge.arrays import Array
from rankgauge.metrics.context import Context, ratio
from rankgauge.placement.tie_groups import RadiusCounts, TieGroups


def _radius_counts(context: Context) -> RadiusCounts:
    assert context.placement.radius_counts is not None
    return context.placement.radius_counts


def precision_and_recall(context: Context) -> tuple[Array, Array]:
    """Queries × radii, NaN where the `empty_ball` rule leaves a query out."""
    retrieved, relevant = _radius_counts(context)
    precision, recall = ratio(relevant, retrieved), ratio(relevant, context.total[:, None])
    if context.convention.empty_ball == "skip":
        precision[retrieved == 0] = np.nan
    elif context.convention.empty_ball == "skip_no_hit":
        precision[relevant == 0] = recall[relevant == 0] = np.nan
    return precision, recall


def _column(context: Context) -> int:
    """The radius's column in `radius_counts`. One beyond the code length was counted at the code length."""
    return int(np.searchsorted(context.needs.thresholds, context.parameter or 0, side="right")) - 1


def ball_precision(order: TieGroups, context: Context) -> Array:
    return precision_and_recall(context)[0][:, _column(context)]


def ball_recall(order: TieGroups, context: Context) -> Array:
    return precision_and_recall(context)[1][:, _column(context)]


def empty_ball(order: TieGroups, context: Context) -> Array:
    return np.asarray(_radius_counts(context).retrieved[:, _column(context)] == 0, np.float64)
