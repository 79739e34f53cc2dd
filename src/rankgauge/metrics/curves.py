"""Mean curves. A block of queries gives sums, which add across blocks and are divided at the end."""

import re
from dataclasses import dataclass

import numpy as np

from rankgauge.arrays import Array
from rankgauge.compiled import kernel
from rankgauge.convention import Convention
from rankgauge.errors import unknown
from rankgauge.metrics.ask import Ask, ratio
from rankgauge.metrics.first_and_last import rank_chances
from rankgauge.metrics.metric import first_match_needs
from rankgauge.metrics.radius import precision_and_recall
from rankgauge.placement.model import ALL, Needs

CURVES = {
    "pr_radius": ("radius", "precision", "recall"),
    "pr_rank": ("k", "precision", "recall"),
    "cmc": ("k", "hit"),
}
CMC_DEPTH = 100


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


@dataclass(frozen=True)
class Curve:
    name: str
    depth: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Curve":
        name = str(text).strip().lower()
        if deep := re.fullmatch(r"cmc@0*([1-9][0-9]{0,17})", name):
            return cls("cmc", int(deep[1]))
        if name not in CURVES:
            raise unknown("curve", text, [*CURVES, "cmc@500"])
        return cls(name)

    def needs(self, convention: Convention, bits: int | None) -> Needs:
        if self.name == "pr_radius":
            return Needs(thresholds=tuple(range((bits or 0) + 1)))
        return Needs(depth=ALL) if self.name == "pr_rank" else first_match_needs(convention)

    def points(self, gallery: int, bits: int | None) -> int:
        if self.name == "pr_radius":
            return (bits or 0) + 1
        return gallery if self.name == "pr_rank" else min(gallery, self.depth or CMC_DEPTH)

    def sums(self, ask: Ask, weights: Array, points: int) -> Array:
        """`weights` is 0 for a query that is left out."""
        placement = ask.placement
        if self.name == "pr_radius":
            columns = precision_and_recall(ask)
            sums = [np.nansum(column * weights[:, None], axis=0) for column in columns]
            return np.array(
                sums + [np.sum(~np.isnan(column) * weights[:, None], axis=0) for column in columns]
            )
        if self.name == "cmc":
            return np.asarray((rank_chances(placement.order, ask, points) * weights[:, None]).sum(axis=0))
        steps = np.zeros((3, points + 2))
        _rank_steps(*placement.order.arrays, placement.total, placement.length, weights, steps)
        return steps[:, :points]

    def means(self, sums: Array, weight: float) -> Array:
        """The curve's columns, without its axis."""
        if self.name == "pr_radius":
            return ratio(sums[:2], sums[2:])
        if self.name == "cmc":
            return np.asarray(np.minimum(np.cumsum(sums) / weight, 1)[None])
        hits, recall = np.cumsum(np.cumsum(sums[:2], axis=1), axis=1)
        precision = hits / np.arange(1, len(hits) + 1) + np.cumsum(sums[2])
        # Rounding in the running sums must not make recall fall.
        return np.asarray(np.clip(np.array([precision, np.maximum.accumulate(recall)]) / weight, 0, 1))

    def table(self, folds: list[Array]) -> dict[str, Array]:
        """The mean of the folds' curves, in which a shorter one repeats its last value."""
        points = max(means.shape[1] for means in folds)
        mean = np.mean([np.pad(m, ((0, 0), (0, points - m.shape[1])), mode="edge") for m in folds], axis=0)
        axis = np.arange(points) + (self.name != "pr_radius")
        return dict(zip(CURVES[self.name], [axis, *mean], strict=True))


def area(curve: dict[str, Array]) -> float:
    return float(np.sum(curve["precision"] * np.diff(curve["recall"], prepend=0)))
