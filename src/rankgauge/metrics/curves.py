"""Mean curves. A block of queries gives sums, which add across blocks and are divided at the end."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from rankgauge.arrays import Array
from rankgauge.metrics.context import Context, SplitSetting, ratio
from rankgauge.metrics.definition import Definition, Findings, Summary
from rankgauge.metrics.first_and_last import rank_chances
from rankgauge.metrics.per_query import beyond_lists, first_match_needs
from rankgauge.metrics.radius import precision_and_recall
from rankgauge.placement.tie_groups import ALL, Needs
from rankgauge.runtime.compiled import kernel

CMC_DEPTH = 100
# An axis of one of these names only counts a curve's points, from the number given.
COUNTING_AXES = {"k": 1, "radius": 0}


@kernel
def _rank_steps(
    starts: Array,
    ahead: Array,
    size: Array,
    relevant: Array,
    total: Array,
    length: Array,
    weights: Array,
    out: Array,
) -> None:
    """Expected hits rise linearly through a tie group, so each group is two changes of slope.

    Rows 0 and 1 take those changes for hits and for recall. Past the end of a shortened ranking, a query's
    hits leave row 0 and its last precision enters row 2.
    """
    points = out.shape[1] - 2
    for q in range(len(total)):
        for g in range(starts[q], starts[q + 1]):
            slope = weights[q] * relevant[g] / size[g]
            begin, end = min(ahead[g], points), min(ahead[g] + size[g], points)
            out[0, begin] += slope
            out[0, end] -= slope
            out[1, begin] += slope / total[q]
            out[1, end] -= slope / total[q]
        if 0 < length[q] < points:
            hits = 0.0
            for g in range(starts[q], starts[q + 1]):
                hits += weights[q] * relevant[g]
            out[0, length[q]] -= hits
            out[0, length[q] + 1] += hits
            out[2, length[q]] += hits / length[q]


class Curve(Definition):
    """A measure whose value is a table with these `columns`."""

    columns: ClassVar[tuple[str, ...]]  # its axis first
    takes_depth: ClassVar[bool] = False


class MeanCurve(Curve):
    """The mean of a curve for each query."""

    sums_floats = True

    @abstractmethod
    def means(self, sums: Array, weight: float) -> Array:
        """The curve's columns, without its axis."""

    def summarise(self, findings: Findings) -> Summary:
        """The mean over trials and folds, in which a shorter curve repeats its last value."""
        curves = [self.means(part.sums, part.weight) for part in findings.parts if part.weight]
        curves = curves or [self.means(findings.parts[0].sums, 1)]
        points = max(means.shape[1] for means in curves)
        mean = np.mean([np.pad(m, ((0, 0), (0, points - m.shape[1])), mode="edge") for m in curves], axis=0)
        axis = np.arange(points) + COUNTING_AXES[self.columns[0]]
        return Summary(curve=dict(zip(self.columns, [axis, *mean], strict=True)))


class ByRadius(MeanCurve):
    """Precision and recall within each Hamming radius."""

    columns = ("radius", "precision", "recall")

    def obstacle(self, parameter: Any, setting: SplitSetting) -> str | None:
        if not setting.bits:
            return "it needs Hamming scores. For other scores, ask for pr_rank"
        return super().obstacle(parameter, setting)

    def needs(self, parameter: Any, setting: SplitSetting) -> Needs:
        return Needs(thresholds=tuple(range((setting.bits or 0) + 1)))

    def rules(self, parameter: Any) -> tuple[str, ...]:
        return ("empty_ball",)

    def brings(self, parameter: Any) -> tuple[str, ...]:
        return ("pr_radius_auc",)

    def of_block(self, context: Context) -> Array:
        radii, weights = np.array(context.needs.thresholds) >= 0, context.weights[:, None]
        columns = [column[:, radii] for column in precision_and_recall(context)]
        sums = [np.nansum(column * weights, axis=0) for column in columns]
        return np.array(sums + [np.sum(~np.isnan(column) * weights, axis=0) for column in columns])

    def means(self, sums: Array, weight: float) -> Array:
        return ratio(sums[:2], sums[2:])


class ByRank(MeanCurve):
    """Precision and recall at each rank."""

    columns = ("k", "precision", "recall")

    def needs(self, parameter: Any, setting: SplitSetting) -> Needs:
        return Needs(depth=ALL)

    def brings(self, parameter: Any) -> tuple[str, ...]:
        return ("pr_rank_auc",)

    def of_block(self, context: Context) -> Array:
        placement, points = context.placement, context.setting.ranks
        steps = np.zeros((3, points + 2))
        _rank_steps(*context.order.arrays, placement.total, placement.ranked, context.weights, steps)
        return steps[:, :points]

    def means(self, sums: Array, weight: float) -> Array:
        hits, recall = np.cumsum(np.cumsum(sums[:2], axis=1), axis=1)
        precision = hits / np.arange(1, len(hits) + 1) + np.cumsum(sums[2])
        # Rounding in the running sums must not make recall fall.
        return np.asarray(np.clip(np.array([precision, np.maximum.accumulate(recall)]) / weight, 0, 1))


class CumulativeMatch(MeanCurve):
    """The CMC curve: hit@k for each k."""

    columns, takes_depth = ("k", "hit"), True

    def obstacle(self, parameter: Any, setting: SplitSetting) -> str | None:
        too_deep = setting.listed and not setting.unlisted_are_misses and (parameter or 0) > setting.ranks
        return beyond_lists(setting) if too_deep else None

    def needs(self, parameter: Any, setting: SplitSetting) -> Needs:
        return first_match_needs(setting.convention)

    def rules(self, parameter: Any) -> tuple[str, ...]:
        return ("cmc",)

    def of_block(self, context: Context) -> Array:
        points = min(context.setting.ranks, context.parameter or CMC_DEPTH)
        chances = rank_chances(context.order, context, points)
        return np.asarray((chances * context.weights[:, None]).sum(axis=0))

    def means(self, sums: Array, weight: float) -> Array:
        return np.asarray(np.minimum(np.cumsum(sums) / weight, 1)[None])
