"""Slow, obvious versions of every definition. Nothing here imports the code under test."""

import itertools
import math
import re

import numpy as np


def _ap(grades, k, denominator, trapezoid):
    ranks = [rank for rank, grade in enumerate(grades, 1) if grade]
    counted = ranks[:k] if denominator == "first_relevant" else [rank for rank in ranks if rank <= k]
    terms = [
        (i / rank + ((i - 1) / (rank - 1) if rank > 1 else 1)) / 2 if trapezoid else i / rank
        for i, rank in enumerate(counted, 1)
    ]
    divisor = {"retrieved": len(counted), "relevant": len(ranks)}.get(denominator, min(k, len(ranks)))
    return sum(terms) / divisor if divisor else 0.0


def _dcg(grades):
    return sum((2**grade - 1) / math.log2(rank + 1) for rank, grade in enumerate(grades, 1))


def of_order(name, grades, ap_denominator="retrieved", ap_integration="step", no_hit="zero"):
    """A metric of one strict order, given as the grades from the first rank to the last."""
    grades = [int(grade) for grade in grades]
    ranks = [rank for rank, grade in enumerate(grades, 1) if grade]
    form = re.sub(r"@\d+$", "", name)
    k = min(len(grades), int(name.partition("@")[2]) if form != name else len(grades))
    top, trapezoid = [rank for rank in ranks if rank <= k], ap_integration == "trapezoid"
    if (form == "map" and no_hit == "skip" and not top) or (form.endswith("_rank") and not ranks):
        return math.nan
    if not ranks:
        return 0.0
    return {
        "hit": lambda: float(bool(top)),
        "recall": lambda: len(top) / len(ranks),
        "precision": lambda: len(top) / k,
        "map": lambda: _ap(grades, k, ap_denominator, trapezoid),
        "map@r": lambda: _ap(grades, len(ranks), "relevant", trapezoid),
        "r_precision": lambda: sum(rank <= len(ranks) for rank in ranks) / len(ranks),
        "mrr": lambda: 1 / top[0] if top else 0.0,
        "minp": lambda: len(ranks) / ranks[-1],
        "mean_rank": lambda: ranks[0],
        "median_rank": lambda: ranks[0],
        "ndcg": lambda: _dcg(grades[:k]) / _dcg(sorted(grades, reverse=True)[:k]),
        "acg": lambda: sum(grades[:k]) / k,
        "wap": lambda: np.mean([sum(grades[:rank]) / rank for rank in top]) if top else 0.0,
    }[form]()


def tie_orders(distances, grades):
    """Every distinct order of the grades that the ties allow. All are equally likely."""
    distances, grades = np.asarray(distances), np.asarray(grades)
    groups = [
        set(itertools.permutations(grades[distances == level].tolist())) for level in np.unique(distances)
    ]
    return [sum(choice, ()) for choice in itertools.product(*groups)]


def stable(name, distances, grades, ignored=None, **rules):
    """Per-query values from a stable sort of a whole matrix."""
    ignored = np.zeros(distances.shape, bool) if ignored is None else ignored
    rows = zip(distances, grades, ~ignored, strict=True)
    return np.array(
        [of_order(name, g[kept][np.argsort(d[kept], kind="stable")], **rules) for d, g, kept in rows]
    )


def single_shot_cmc(distances, ids, query_id, depth, by_index=False):
    """The mean CMC over every draw of one item per identity, and every order of the ties in it."""
    curves = []
    for draw in itertools.product(*(np.flatnonzero(ids == each) for each in np.unique(ids))):
        kept = np.sort(draw)
        keys = np.argsort(np.argsort(distances[kept], kind="stable")) if by_index else distances[kept]
        ranks = np.array([order.index(True) + 1 for order in tie_orders(keys, ids[kept] == query_id)])
        curves.append([np.mean(ranks <= k) for k in range(1, depth + 1)])
    return np.mean(curves, axis=0)


def hamming(query, gallery):
    return ((query[:, None] > 0) != (gallery[None] > 0)).sum(axis=2)


def squared_distances(query, gallery):
    return ((query[:, None].astype(float) - gallery[None].astype(float)) ** 2).sum(axis=2)


def cosines(query, gallery):
    query, gallery = (
        side / np.linalg.norm(side.astype(float), axis=1, keepdims=True) for side in (query, gallery)
    )
    return query @ gallery.T


def reranked(squared, k1=20, k2=6, blend=0.3):
    """k-reciprocal distances between all pooled items, with dense matrices and Python sets."""
    size, spans = len(squared), squared.max(axis=1, keepdims=True)
    d = squared / np.where(spans > 0, spans, 1)
    order = [sorted(range(size), key=lambda j: (j != i, squared[i, j], j)) for i in range(size)]

    def reciprocal(i, k):
        return {j for j in order[i][: k + 1] if i in order[j][: k + 1]}

    v = np.zeros((size, size))
    for i in range(size):
        core = reciprocal(i, k1)
        halves = [reciprocal(j, round(k1 / 2)) for j in core]
        members = list(core.union(*(half for half in halves if 3 * len(half & core) > 2 * len(half))))
        v[i, members] = np.exp(-d[i, members]) / np.exp(-d[i, members]).sum()
    v = np.array([v[order[i][:k2]].mean(axis=0) for i in range(size)])
    s = np.minimum(v[:, None], v[None]).sum(axis=2)
    return (1 - blend) * (1 - s / (2 - s)) + blend * d
