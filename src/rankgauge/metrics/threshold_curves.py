"""Curves over thresholds. Each point is exact, but only some are kept, so no metric is read from them."""

from abc import abstractmethod
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.metrics.curves import Curve
from rankgauge.metrics.definition import Findings, Summary
from rankgauge.metrics.open_set import OfOpenSet
from rankgauge.metrics.pooled import OfPairs
from rankgauge.placement.pooled_counts import PairCounts

MOST_POINTS = 2000
_FALSE_LEVELS, _TRUE_LEVELS = 900, 199  # The first counts twice: on a linear and on a logarithmic scale.


def _spread(false: Array, all_false: int, true: Array, all_true: int) -> Array:
    """The points to keep: the first, and the last one within each of some evenly spread false counts.

    Some true counts are added, for the steep stretches that have no false accept between them.
    """
    if len(false) <= MOST_POINTS:
        return np.arange(len(false))
    levels = [np.linspace(0, all_false, _FALSE_LEVELS), np.geomspace(1, all_false, _FALSE_LEVELS)]
    by_false = np.searchsorted(false, np.round(np.concatenate(levels)), side="right")
    by_true = np.searchsorted(true, np.linspace(0, all_true, _TRUE_LEVELS), side="right")
    return np.unique(np.maximum(np.concatenate([[1], by_false, by_true]) - 1, 0))


def _summary(curve: Curve, findings: Findings, keys: Array, *rates: Array) -> Summary:
    """The curve of the first trial and fold: each has thresholds of its own, so they have no mean."""
    columns = dict(zip(curve.columns, [findings.parts[0].to_values(keys), *rates], strict=True))
    several = "Curves over thresholds show only the first trial or fold. The metrics are means over all."
    return Summary(curve=columns, warnings=(several,) if len(findings.parts) > 1 else ())


class PairCurve(OfPairs, Curve):
    """A curve over all pairs. Its thresholds are the scores of matching pairs, where it turns."""

    @abstractmethod
    def rates(self, counts: PairCounts) -> tuple[Array, Array]:
        """The curve's columns, without its axis."""

    def of_band(self, counts: PairCounts, parameter: Any) -> PairCounts:
        return counts.take(
            _spread(counts.false_accepts, counts.others, counts.true_accepts, counts.all_matches)
        )

    def summarise(self, findings: Findings) -> Summary:
        counts = self.of_band(PairCounts.joined(self.of_bands(findings.parts[0], None)), None)
        return _summary(self, findings, counts.keys, *self.rates(counts))


class Roc(PairCurve):
    columns = ("threshold", "far", "tar")

    def rates(self, counts: PairCounts) -> tuple[Array, Array]:
        return counts.false_accepts / counts.others, counts.true_accepts / counts.all_matches


class PooledPrecisionRecall(PairCurve):
    columns = ("threshold", "precision", "recall")

    def rates(self, counts: PairCounts) -> tuple[Array, Array]:
        true = counts.true_accepts
        return true / (true + counts.false_accepts), true / counts.all_matches


class OpenSetCurve(OfOpenSet, Curve):
    columns = ("threshold", "fpir", "dir")

    def summarise(self, findings: Findings) -> Summary:
        keys, strangers, _, identified, all_strangers, all_mated = self.accepted(findings.parts[0])
        kept = _spread(strangers, all_strangers, identified, all_mated)
        rates = strangers[kept] / all_strangers, identified[kept] / all_mated
        return _summary(self, findings, keys[kept], *rates)
