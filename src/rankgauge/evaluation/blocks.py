"""The one picklable job that threads and cluster workers map: evaluate this block of queries."""

from dataclasses import dataclass

import numpy as np

from rankgauge.arrays import Array
from rankgauge.evaluation.agenda import Agenda
from rankgauge.metrics.ask import Ask, Range
from rankgauge.metrics.first_and_last import hits_against_chance
from rankgauge.metrics.metric import Metric
from rankgauge.placement.cuts import Request
from rankgauge.placement.model import Placement
from rankgauge.placement.placers import CountingPlacer, Placer
from rankgauge.placement.tiles import MirroringCounter
from rankgauge.threads import Tick

FEWEST_ROWS = 16


def plan_blocks(rows: Array, costs: Array, lanes: int) -> list[Array]:
    """Blocks of about equal cost, none much over 1, in a number that keeps all lanes busy to the end."""
    running = np.cumsum(costs)
    needed = int(np.ceil(running[-1] - 1e-9))
    count = max(needed, min(-(-needed // lanes) * lanes, len(rows) // FEWEST_ROWS), 1)
    edges = np.searchsorted(running - costs / 2, np.arange(1, count) * running[-1] / count)
    return [block for block in np.split(rows, edges) if len(block)]


@dataclass(frozen=True)
class Outcome:
    rows: Array
    total: Array
    values: dict[Metric, tuple[Array, Range | None]]
    curve_sums: list[Array]
    weight: float
    chance: Array


@dataclass(frozen=True)
class Reader:
    """Turns one view's placements into outcomes."""

    agenda: Agenda
    direction: str
    width: int
    weights: Array | None

    def __call__(self, rows: Array, placement: Placement) -> Outcome:
        agenda, convention = self.agenda, self.agenda.convention
        needs = agenda.needs(self.direction)
        values = {
            metric: metric.measure(placement, convention, needs) for metric in agenda.of(self.direction)
        }
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        if convention.no_relevant == "skip":
            weights = weights * (placement.total > 0)
        ask = Ask(placement, convention, needs, None)
        sums = [curve.sums(ask, weights, curve.points(self.width, agenda.bits)) for curve in agenda.curves]
        chance = hits_against_chance(placement, self.width)
        return Outcome(rows, placement.total, values, sums, float(weights.sum()), chance)


@dataclass(frozen=True)
class Job:
    placer: Placer
    read: Reader

    def __call__(self, rows: Array, tick: Tick) -> Outcome:
        return self.read(rows, self.placer.place(rows, tick))


@dataclass(frozen=True)
class MirroredJob:
    """A job that also returns its block's share of the opposite direction's counts."""

    placer: CountingPlacer
    read: Reader
    mirror: Request

    def __call__(self, rows: Array, tick: Tick) -> tuple[Outcome, Array]:
        counter = MirroringCounter(self.mirror, int(rows[0]))
        return self.read(rows, self.placer.place(rows, tick, counter)), counter.mirror.counts
