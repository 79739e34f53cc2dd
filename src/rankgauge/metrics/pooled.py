"""Metrics of all pairs in one ranking. They have no per-query value."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rankgauge.metrics.context import Setting
from rankgauge.metrics.definition import Definition, Findings, Summary
from rankgauge.placement.model import Needs
from rankgauge.placement.pooled import PairCounts


class Reading(NamedTuple):
    """A pooled metric in one trial and fold."""

    value: float
    key: float | None = None  # of the threshold that gives the value, if it has one


@dataclass(frozen=True, eq=False)
class Pooled(Definition):
    function: Callable[[PairCounts, Any], Reading]

    def obstacle(self, parameter: Any, setting: Setting) -> str | None:
        if setting.listed:
            return "it needs a score for every pair, which ranked lists do not hold"
        if not setting.one_scale:
            return "it pools all pairs, but these scores are not on one scale"
        return super().obstacle(parameter, setting)

    def needs(self, parameter: Any, setting: Setting) -> Needs:
        return Needs(pairs=True)

    def summarise(self, findings: Findings) -> Summary:
        parts = findings.parts
        readings = [self.function(part.pairs, findings.parameter) for part in parts if part.pairs is not None]
        values, trial_of = (
            np.array([each.value for each in readings]),
            np.array([part.trial for part in parts]),
        )
        trials = np.array([values[trial_of == trial].mean() for trial in np.unique(trial_of)])
        threshold = None
        if len(parts) == 1 and readings[0].key is not None:  # Each trial and fold has its own.
            threshold = float(parts[0].to_values(np.array([readings[0].key]))[0])
        return Summary(float(trials.mean()), trials if len(trials) > 1 else None, threshold=threshold)
