"""How many matching pairs, and how many others, have a score in each of 100 even bins.

The bins are those of `numpy.histogram`: they span the finite scores, each holds its lower edge, and the last
holds its upper edge too. Infinite scores count in the bin at their end. Ignored pairs are in no bin and have
no part in the span. Trials and folds share their bins, and their counts add.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.metrics.context import Bins, Context, SplitSetting
from rankgauge.metrics.curves import Curve
from rankgauge.metrics.definition import Findings, Summary
from rankgauge.metrics.pooled import OfPairs
from rankgauge.placement.tie_groups import Needs

BINS = 100
_SIGN = np.uint64(1 << 63)


def even_edges(finite_scores: Array) -> Array:
    """The edges of equal bins from the least score to the greatest.

    Where all the scores are equal, the bins reach half a unit to either side of them.
    """
    low, high = (finite_scores.min(), finite_scores.max()) if len(finite_scores) else (0.0, 1.0)
    if low == high:
        low, high = low - 0.5, high + 0.5
    # The span of two huge scores could overflow, and scaling by a power of two changes no digit.
    scale = 4 if max(-low, high) > 1e300 else 1
    return np.asarray(np.linspace(low / scale, high / scale, BINS + 1) * scale)


def _nth_float(places: Array) -> Array:
    """The floats at these places among all 2⁶⁴ in rising order."""
    return np.asarray(np.where(places >= _SIGN, places ^ _SIGN, ~places).view(np.float64))


def bins_at(edges: Array, to_values: Callable[[Array], Array]) -> Bins:
    """Find the key at each edge by bisection.

    `Scores.to_keys` does not serve: it rounds a threshold to a matrix's precision, and for distances it puts
    a score that equals an edge on the wrong side.
    """
    first, second = to_values(np.array([1.0, 2.0]))
    is_similarity, places = bool(second < first), np.zeros(len(edges), np.uint64)
    with np.errstate(all="ignore"):  # A negative key has no square root, and is closer than any edge.
        borders = np.append(edges[:-1], np.nextafter(edges[-1], np.inf))
        for bit in reversed(range(64)):
            further = places | np.uint64(1 << bit)
            values = to_values(_nth_float(further))
            places = np.where(values < borders if is_similarity else values >= borders, places, further)
    return Bins(edges, np.append(_nth_float(places) + 0.0, np.inf), is_similarity)


def _of_codes(within: Array) -> Summary:
    """From the matches and the others within each Hamming radius."""
    at_distance = np.diff(within, prepend=0)
    distances = np.arange(at_distance.shape[1], dtype=np.float64)
    edges = even_edges(distances[at_distance.any(axis=0)])
    matches, others = (np.histogram(distances, edges, weights=counts)[0] for counts in at_distance)
    return Summary(curve={"edges": edges, "matches": matches, "others": others})


class ScoreHistogram(OfPairs, Curve):
    """The numbers of matching and of other pairs in each bin of scores.

    Hash codes are counted at every radius. Other scores need the setting's `bins`.
    """

    columns = ("edges", "matches", "others")

    def needs(self, parameter: Any, setting: SplitSetting) -> Needs:
        if setting.bins is None:
            return super().needs(parameter, setting)
        return Needs(thresholds=tuple(np.unique(setting.bins.keys).tolist()))

    def of_block(self, context: Context) -> Array | None:
        """The pairs on the close side of each edge and last all pairs; and below, the matches among them."""
        bins, placement = context.setting.bins, context.placement
        if bins is None:
            return super().of_block(context)
        assert placement.radius_counts is not None
        columns = np.searchsorted(context.needs.thresholds, bins.keys)
        return np.array([counts.sum(axis=0, dtype=np.int64)[columns] for counts in placement.radius_counts])

    def summarise(self, findings: Findings) -> Summary:
        pairs, matching = np.sum([part.sums for part in findings.parts], axis=0)
        within, totals = np.hsplit(np.array([matching, pairs - matching]), [-1])
        if (bins := findings.parts[0].setting.bins) is None:
            return _of_codes(within)
        below = totals - within if bins.is_similarity else within
        infinite = int(np.sum(totals[:, 0] - below[:, -1] + below[:, 0]))
        matches, others = np.diff(below[:, 1:-1], prepend=0, append=totals)
        warning = f"Infinite scores ({infinite:,}) are counted in the end bins of score_histogram."
        curve = {"edges": bins.edges, "matches": matches, "others": others}
        return Summary(curve=curve, warnings=(warning,) if infinite else ())
