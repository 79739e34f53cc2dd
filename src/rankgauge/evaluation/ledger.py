"""Gathers the blocks' outcomes into a result."""

from collections import defaultdict
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.evaluation import doubts
from rankgauge.evaluation.agenda import Agenda
from rankgauge.evaluation.blocks import Outcome
from rankgauge.evaluation.views import Layout, View
from rankgauge.metrics.curves import area
from rankgauge.metrics.metric import Metric, directed
from rankgauge.metrics.pooling import pool
from rankgauge.metrics.registry import RSUM_PARTS
from rankgauge.result import Result
from rankgauge.version import __version__


def nothing_relevant(view: View) -> InputError:
    chosen = len(view.rows) < len(view.positions)
    reason = "none of those chosen by `queries` has one" if chosen else view.truth.why_nothing_is_relevant()
    return InputError(f"No query has a relevant item: {reason}.")


class Ledger:
    def __init__(self, layout: Layout, agenda: Agenda) -> None:
        self._layout, self._agenda = layout, agenda
        # For each metric, rows of the values, the least and the greatest.
        self._values = {m: np.full((3, layout.queries[m.direction]), np.nan) for m in agenda.metrics}
        self._ranged: set[Metric] = set()
        self._sums: dict[tuple[str, int, str], Any] = defaultdict(float)
        self._weight: dict[tuple[str, int], float] = defaultdict(float)
        self._asked: dict[str, int] = defaultdict(int)
        self._lacking: dict[str, int] = defaultdict(int)
        self._chance: dict[str, Any] = defaultdict(float)

    def enter(self, view: View, outcome: Outcome) -> None:
        way, positions = view.direction, view.positions[outcome.rows]
        for metric, (values, ends) in outcome.values.items():
            self._values[metric][0, positions] = values
            if ends is not None:
                self._values[metric][1:, positions] = ends
                self._ranged.add(metric)
        for curve, sums in zip(self._agenda.curves, outcome.curve_sums, strict=True):
            self._sums[way, view.fold, curve.name] += sums
        self._weight[way, view.fold] += outcome.weight
        self._asked[way] += len(positions)
        self._lacking[way] += int(np.count_nonzero(outcome.total == 0))
        self._chance[way] += outcome.chance

    def _pool(self, metric: Metric, row: int) -> float:
        weights, folds = (part.get(metric.direction) for part in (self._layout.weights, self._layout.folds))
        return pool(self._values[metric][row], weights, folds, metric.definition.median)

    def _curves(self) -> dict[str, dict[str, Array]]:
        return {
            directed(way, curve.name): curve.table(
                [
                    curve.means(self._sums[way, fold, curve.name], weight)
                    for (direction, fold), weight in self._weight.items()
                    if direction == way and weight
                ]
            )
            for way in self._layout.queries
            for curve in self._agenda.curves
        }

    def result(self, input_doubts: list[str]) -> Result:
        layout, convention = self._layout, self._agenda.convention
        if self._lacking == self._asked:
            raise nothing_relevant(layout.views[0])
        metrics = {str(metric): self._pool(metric, 0) for metric in self._values}
        if self._agenda.rsum:
            metrics["rsum"] = sum(metrics[part] for part in RSUM_PARTS)
        curves = self._curves()
        for name, curve in curves.items():
            recall_can_fall = "radius" in curve and convention.empty_ball == "skip_no_hit"
            if "recall" in curve and not recall_can_fall:
                metrics[f"{name}_auc"] = area(curve)
        tie_range = {str(m): (self._pool(m, 1), self._pool(m, 2)) for m in self._values if m in self._ranged}
        found = [*input_doubts]
        for way, asked in self._asked.items():
            found += doubts.about_queries(
                way, self._lacking[way], asked, convention.no_relevant, self._chance[way]
            )
        scores = layout.views[0].scores
        return Result(
            name=None,
            bits=scores.bits,
            convention=convention,
            metrics=metrics,
            tie_range=tie_range,
            per_query={str(metric): rows[0].copy() for metric, rows in self._values.items()},
            curves=curves,
            query_groups=layout.groups,
            warnings=list(dict.fromkeys([*found, *doubts.about_ties(tie_range)])),
            _version=__version__,
            _measure=scores.measure,
            _sizes=layout.sizes,
            _fingerprint=layout.fingerprint,
            _weights=layout.weights,
            _folds=layout.folds,
        )
