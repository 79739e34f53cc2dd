"""The slow reference for threshold metrics: every pair is sorted, and every distinct score tried."""

from fractions import Fraction
from itertools import pairwise
from math import floor, nan

import numpy as np


def roc_points(distances, is_match):
    """(threshold, true accepts, false accepts) for each distinct distance, after (NaN, 0, 0)."""
    thresholds = np.unique(distances)
    true, false = (
        np.searchsorted(np.sort(distances[own]), thresholds, "right") for own in (is_match, ~is_match)
    )
    return [(nan, 0, 0), *zip(thresholds.tolist(), true.tolist(), false.tolist(), strict=True)]


def _average_precision(in_order):
    ranks = np.flatnonzero(in_order) + 1
    return np.mean(np.arange(1, len(ranks) + 1) / ranks)


def _expected_average_precision(points):
    total = 0.0
    for (_, b, false_before), (_, true, false) in pairwise(points):
        m, n = true - b, true - b + false - false_before
        if m:
            j = np.arange(n)
            total += m / n * np.sum((b + 1 + j * (m - 1) / max(n - 1, 1)) / (b + false_before + 1 + j))
    return total / points[-1][1]


def pooled_metrics(distances, is_match, fractions):
    """Values and thresholds by name, and micro-AP's tie range."""
    points = roc_points(distances, is_match)
    _, matches, others = points[-1]
    area = sum((f1 - f0) * (t0 + t1) for (_, t0, f0), (_, t1, f1) in pairwise(points))
    values = {"roc_auc": area / (2 * matches * others), "micro_ap": _expected_average_precision(points)}
    for (_, t0, f0), (_, t1, f1) in pairwise(points):
        before, after = (f * matches + t * others - matches * others for t, f in ((t0, f0), (t1, f1)))
        if before < 0 <= after:
            values["eer"] = (f0 + (f1 - f0) * before / (before - after)) / others
    # max keeps the first of equals, which is the strictest threshold.
    threshold, true, false = max(points, key=lambda p: Fraction(2 * p[1], p[1] + p[2] + matches))
    values["best_f1"], thresholds = 2 * true / (true + false + matches), {"best_f1": threshold}
    for text in fractions:
        top, bottom = Fraction(text).as_integer_ratio()
        for name, kept in [
            (f"tar@far={text}", [p for p in points if p[2] * bottom <= top * others]),
            (f"recall@precision={text}", [p for p in points if p[1] * bottom >= top * (p[1] + p[2])]),
        ]:
            thresholds[name], true, _ = max(kept, key=lambda p: p[1])
            values[name] = true / matches
    ends = [_average_precision(is_match[np.lexsort((ties, distances))]) for ties in (is_match, ~is_match)]
    return values, thresholds, ends


def open_set(best, is_mated, hits, fpir):
    """DIR and its threshold, from each query's least distance and its hit@1."""
    mated, strangers = zip(best[is_mated], hits[is_mated], strict=True), best[~is_mated]
    k = floor(Fraction(fpir) * len(strangers))
    passed = [(own, hit) for own, hit in mated if k == len(strangers) or own < sorted(strangers)[k]]
    return sum(hit for _, hit in passed) / is_mated.sum(), max((own for own, _ in passed), default=nan)
