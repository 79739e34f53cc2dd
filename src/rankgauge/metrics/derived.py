"""Numbers that are made from other measures."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rankgauge.convention import Convention
from rankgauge.metrics.aggregate import Statistic
from rankgauge.metrics.context import SplitSetting
from rankgauge.metrics.definition import Definition, Findings, Summary


@dataclass(frozen=True, eq=False)
class SumOverDirections(Definition):
    """The sum of some metrics over both directions, such as rsum."""

    summands: tuple[str, ...]
    spans_directions = True

    def obstacle(self, parameter: Any, setting: SplitSetting) -> str | None:
        return None if setting.directions == 2 else "it sums both directions of image–text retrieval"

    def made_from(self) -> tuple[str, ...]:
        return self.summands

    def statistic(self, convention: Convention) -> Statistic:
        return "mean"

    def summarise(self, findings: Findings) -> Summary:
        by_direction = zip(*findings.made_from.values(), strict=True)
        terms = [term for direction in by_direction for term in direction]
        trials = [term.trials for term in terms if term.trials is not None]
        in_each_trial = len(trials) == len(terms) and len(set(map(len, trials))) == 1
        return Summary(
            sum(term.value or 0.0 for term in terms), np.sum(trials, axis=0) if in_each_trial else None
        )


@dataclass(frozen=True, eq=False)
class AreaUnder(Definition):
    """Σ precision × (step in recall) along a mean curve, from recall 0."""

    curve: str
    by_radius: bool = False

    def obstacle(self, parameter: Any, setting: SplitSetting) -> str | None:
        if self.by_radius and setting.convention.empty_ball == "skip_no_hit":
            return "under empty_ball='skip_no_hit', recall can fall"
        return None

    def made_from(self) -> tuple[str, ...]:
        return (self.curve,)

    def summarise(self, findings: Findings) -> Summary:
        curve = findings.made_from[self.curve][0].curve
        assert curve is not None
        return Summary(float(np.sum(curve["precision"] * np.diff(curve["recall"], prepend=0))))
