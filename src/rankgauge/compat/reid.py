"""The functions that re-identification code bases paste."""

from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array, as_table, as_vector, as_whole
from rankgauge.convention import Convention
from rankgauge.corrections.k_reciprocal import Reranked, checked
from rankgauge.corrections.neighbourhoods import AllItems
from rankgauge.errors import InputError, unknown, warn_caller, whole_number
from rankgauge.evaluation.evaluate import evaluate
from rankgauge.placement.runner import Runner
from rankgauge.scores.forms import FLOAT64
from rankgauge.scores.matrices import Distances
from rankgauge.truth.identities import Identities, Rule

_CurveMapMinp = tuple[Array, float, float]
_RULE_OF_MODE: dict[str, Rule] = {"CC": "clothes_changing", "SC": "same_clothes"}


def cmc(D: Any, G: Any = None, P: Any = None) -> Array:
    """Compute the single-gallery-shot CMC, as the exact mean over all draws of the gallery.

    Parameters
    ----------
    D : array of shape (gallery items, probes)
        Distances. The gallery runs down the rows.
    G, P : arrays of shape (gallery items,) and (probes,), optional
        Identities. Without them `D` must be square, with the matches on its diagonal.

    Returns
    -------
    cmc : array of shape (gallery identities,)
        The matching rate at each rank, from rank 1.

    Examples
    --------
    >>> compat.cmc([[0, 1], [2, 3]]).tolist()
    [0.5, 1.0]
    """
    scores = Distances(D).transposed()
    if (G is None or P is None) and scores.shape[0] != scores.shape[1]:
        raise InputError(f"D has shape {scores.shape[::-1]}. Without the ids G and P it must be square.")
    probes, gallery = (
        np.arange(size) if ids is None else ids for ids, size in zip((P, G), scores.shape, strict=True)
    )
    truth = Identities(probes, gallery, junk_id=None)
    rules = Convention(cmc="single_gallery_shot", no_relevant="zero")
    curve = f"cmc@{truth.identities().max() + 1}"
    return evaluate(scores, truth, [], curves=[curve], convention=rules).curves["cmc"]["hit"]


def evaluate_rank(
    distmat: Any,
    q_pids: Any,
    g_pids: Any,
    q_camids: Any,
    g_camids: Any,
    max_rank: int = 50,
    use_metric_cuhk03: bool = False,
    use_cython: bool = True,
) -> tuple[Array, float]:
    """Compute the CMC and mAP of re-identification, under the `torchreid` convention.

    Parameters
    ----------
    distmat : array of shape (queries, gallery items)
    q_pids, g_pids : arrays of shape (queries,) and (gallery items,)
        Identities. None of them is junk.
    q_camids, g_camids : arrays of shape (queries,) and (gallery items,)
        Cameras. A gallery item with both the query's identity and its camera is ignored.
    max_rank : int
        The last rank of the CMC.
    use_metric_cuhk03 : bool
        Whether the CMC is single-gallery-shot.
    use_cython : bool
        Accepted, and changes nothing.

    Returns
    -------
    cmc : float32 array of shape (ranks,)
        The matching rate from rank 1 to `max_rank`, or to the end of a smaller gallery.
    mAP : float
        A fraction.

    Examples
    --------
    >>> curve, mAP = compat.evaluate_rank([[0.1, 0.2]], [7], [3, 7], [0], [1, 1])
    >>> curve.tolist(), mAP
    ([0.0, 1.0], 0.5)
    """
    truth = Identities(q_pids, g_pids, query_cameras=q_camids, gallery_cameras=g_camids, junk_id=None)
    rules = Convention.preset("torchreid", cmc="single_gallery_shot" if use_metric_cuhk03 else "first_match")
    curve = f"cmc@{whole_number(max_rank, 'max_rank')}"
    result = evaluate(Distances(distmat), truth, ["map"], curves=[curve], convention=rules)
    return result.curves["cmc"]["hit"].astype(np.float32), result["map"]


def eval_func(
    distmat: Any, q_pids: Any, g_pids: Any, q_camids: Any, g_camids: Any, max_rank: int = 50
) -> tuple[Array, float]:
    """Compute the CMC and mAP as `evaluate_rank` does, under the name that many re-ID baselines use.

    Parameters
    ----------
    distmat : array of shape (queries, gallery items)
    q_pids, g_pids, q_camids, g_camids, max_rank
        The identities, the cameras and the CMC's last rank, as for `evaluate_rank`.

    Returns
    -------
    cmc, mAP : float32 array of shape (ranks,), and float

    Examples
    --------
    >>> curve, mAP = compat.eval_func([[0.1, 0.2]], [7], [3, 7], [0], [1, 1])
    >>> curve.tolist(), mAP
    ([0.0, 1.0], 0.5)
    """
    return evaluate_rank(distmat, q_pids, g_pids, q_camids, g_camids, max_rank)


def _curve_map_minp(distmat: Any, truth: Identities, max_rank: int, by_identity: bool) -> _CurveMapMinp:
    last = whole_number(max_rank, "max_rank")
    if by_identity:
        last = min(last, int(truth.identities().max()) + 1)
    rules = Convention(ties="index", no_relevant="skip", cmc="identity" if by_identity else "first_match")
    result = evaluate(Distances(distmat), truth, ["map", "minp"], curves=[f"cmc@{last}"], convention=rules)
    curve = result.curves["cmc"]["hit"].astype(np.float32)
    return curve, np.float64(result["map"]), np.float64(result["minp"])


def eval_sysu(
    distmat: Any, q_pids: Any, g_pids: Any, q_camids: Any, g_camids: Any, max_rank: int = 20
) -> _CurveMapMinp:
    """Compute the CMC, mAP and mINP of one trial of SYSU-MM01.

    Parameters
    ----------
    distmat : array of shape (queries, gallery items)
    q_pids, g_pids : arrays of shape (queries,) and (gallery items,)
        Identities. A query without a match is left out.
    q_camids, g_camids : arrays of shape (queries,) and (gallery items,)
        Cameras, from 1 to 6. Cameras 2 and 3 are in one room, so a query from 3 ignores all items from 2.
    max_rank : int
        The last rank of the CMC.

    Returns
    -------
    cmc : float32 array of shape (ranks,)
        Its ranks count distinct identities, so it ends early if the gallery has fewer than `max_rank`.
    mAP, mINP : float
        Fractions.

    Examples
    --------
    >>> curve, mAP, mINP = compat.eval_sysu([[1, 2, 3, 4]], [7], [7, 3, 3, 7], [3], [2, 1, 4, 1])
    >>> curve.tolist(), round(float(mAP), 3)
    ([0.0, 1.0], 0.333)
    """
    query, gallery = (
        as_whole(as_vector(cameras, name), name)
        for name, cameras in (("q_camids", q_camids), ("g_camids", g_camids))
    )
    if strange := sorted({*query.tolist(), *gallery.tolist()} - {1, 2, 3, 4, 5, 6}):
        warn_caller(
            [f"SYSU-MM01's cameras are 1 to 6, but one is {strange[0]}. If yours count from 0, add 1."]
        )
    # Only two cameras matter to the rule. The others become 1, since the original takes any number.
    cameras = {"query_cameras": np.where(query == 3, 3, 1), "gallery_cameras": np.where(gallery == 2, 2, 1)}
    truth = Identities(q_pids, g_pids, rule="sysu", junk_id=None, **cameras)
    return _curve_map_minp(distmat, truth, max_rank, by_identity=True)


def eval_regdb(distmat: Any, q_pids: Any, g_pids: Any, max_rank: int = 20) -> _CurveMapMinp:
    """Compute the CMC, mAP and mINP of one trial and direction of RegDB, where nothing is ignored.

    Parameters
    ----------
    distmat : array of shape (queries, gallery items)
    q_pids, g_pids : arrays of shape (queries,) and (gallery items,)
        Identities. A query without a match is left out.
    max_rank : int
        The last rank of the CMC.

    Returns
    -------
    cmc : float32 array of shape (ranks,)
        Its ranks count gallery items, so it ends early if there are fewer than `max_rank`.
    mAP, mINP : float
        Fractions.

    Examples
    --------
    >>> curve, mAP, mINP = compat.eval_regdb([[1, 2, 3, 4]], [7], [7, 3, 3, 7])
    >>> curve.tolist(), float(mAP), float(mINP)
    ([1.0, 1.0, 1.0, 1.0], 0.75, 0.5)
    """
    return _curve_map_minp(distmat, Identities(q_pids, g_pids, junk_id=None), max_rank, by_identity=False)


def eval_llcm(
    distmat: Any, q_pids: Any, g_pids: Any, q_camids: Any, g_camids: Any, max_rank: int = 20
) -> _CurveMapMinp:
    """Compute the CMC, mAP and mINP of one trial and direction of LLCM.

    Parameters
    ----------
    distmat : array of shape (queries, gallery items)
    q_pids, g_pids : arrays of shape (queries,) and (gallery items,)
        Identities. A query without a match is left out.
    q_camids, g_camids : arrays of shape (queries,) and (gallery items,)
        Cameras. A gallery item with both the query's identity and its camera is ignored.
    max_rank : int
        The last rank of the CMC.

    Returns
    -------
    cmc : float32 array of shape (ranks,)
        Its ranks count distinct identities, so it ends early if the gallery has fewer than `max_rank`.
    mAP, mINP : float
        Fractions.

    Examples
    --------
    >>> curve, mAP, mINP = compat.eval_llcm([[1, 2, 3, 4]], [7], [7, 3, 3, 7], [1], [1, 1, 2, 2])
    >>> curve.tolist(), round(float(mAP), 3)
    ([0.0, 1.0], 0.333)
    """
    truth = Identities(q_pids, g_pids, query_cameras=q_camids, gallery_cameras=g_camids, junk_id=None)
    return _curve_map_minp(distmat, truth, max_rank, by_identity=True)


def evaluate_with_clothes(
    distmat: Any,
    q_pids: Any,
    g_pids: Any,
    q_camids: Any,
    g_camids: Any,
    q_clothids: Any,
    g_clothids: Any,
    mode: str = "CC",
) -> tuple[Array, float]:
    """Compute the CMC and mAP of re-identification across a change of clothes, or in the same clothes.

    Parameters
    ----------
    distmat : array of shape (queries, gallery items)
    q_pids, g_pids : arrays of shape (queries,) and (gallery items,)
        Identities. A query without a match is left out.
    q_camids, g_camids : arrays of shape (queries,) and (gallery items,)
        Cameras. A gallery item with both the query's identity and its camera is ignored.
    q_clothids, g_clothids : arrays of shape (queries,) and (gallery items,)
        Outfits.
    mode : "CC" or "SC"
        "CC" also ignores the query's identity in the query's outfit, and "SC" ignores it in any other.

    Returns
    -------
    cmc : float64 array of shape (gallery items,)
    mAP : float
        A fraction. If no query has a match, both are zero, with a warning.

    Examples
    --------
    >>> curve, mAP = compat.evaluate_with_clothes([[1, 2, 3]], [7], [7, 3, 7], [1], [2, 2, 2], [0], [0, 1, 2])
    >>> curve.tolist(), float(mAP)
    ([0.0, 1.0, 1.0], 0.5)
    """
    if not isinstance(mode, str) or mode not in _RULE_OF_MODE:
        raise unknown("mode", mode, _RULE_OF_MODE)
    truth = Identities(
        q_pids,
        g_pids,
        query_cameras=q_camids,
        gallery_cameras=g_camids,
        query_clothes=q_clothids,
        gallery_clothes=g_clothids,
        rule=_RULE_OF_MODE[mode],
        junk_id=None,
    )
    scores = Distances(distmat)
    # Scripts ask for both modes on every data set, though some have matches in only one.
    if scores.shape == (truth.queries, truth.gallery) and not _has_match(truth):
        warn_caller([f"No query has a match in the mode {mode}, so all figures are zero."])
        return np.zeros(truth.gallery), np.float64(0)
    result = evaluate(scores, truth, ["map"], curves=[f"cmc@{truth.gallery}"], convention="torchreid")
    return result.curves["cmc"]["hit"], np.float64(result["map"])


def _has_match(truth: Identities) -> bool:
    return bool(truth.judge(np.arange(truth.queries)).relevant.counts.any())


def re_ranking(
    q_g_dist: Any, q_q_dist: Any, g_g_dist: Any, k1: int = 20, k2: int = 6, lambda_value: float = 0.3
) -> Array:
    """Re-rank by k-reciprocal neighbours, as torchreid does.

    Parameters
    ----------
    q_g_dist : array of shape (queries, gallery items)
    q_q_dist : array of shape (queries, queries)
    g_g_dist : array of shape (gallery items, gallery items)
        Distances. All three are squared first, as in the original.
    k1 : int
        The size of a neighbourhood.
    k2 : int
        How many neighbours' sets are averaged.
    lambda_value : float
        The weight of the original distance. The Jaccard distance has the rest.

    Returns
    -------
    distances : float32 array of shape (queries, gallery items)

    Examples
    --------
    >>> points = np.array([0.0, 9.0, 1.0, 8.0])  # two queries, then two gallery items
    >>> d = np.abs(points[:, None] - points)
    >>> compat.re_ranking(d[:2, 2:], d[:2, :2], d[2:, 2:], k1=1, k2=1).argmin(axis=1).tolist()
    [0, 1]
    """
    given = {"q_g_dist": q_g_dist, "q_q_dist": q_q_dist, "g_g_dist": g_g_dist}
    across, queries, gallery = (as_table(as_array(matrix, name), name) for name, matrix in given.items())
    count, size = across.shape
    if queries.shape != (count, count) or gallery.shape != (size, size):
        raise InputError(
            f"q_g_dist has shape {across.shape}, so q_q_dist must be {(count, count)} and g_g_dist "
            f"{(size, size)}, but they are {queries.shape} and {gallery.shape}."
        )
    # The original reads each item's distances down a column.
    pooled = np.block([[queries.T, across], [across.T, gallery.T]])
    pooled = pooled.astype(np.result_type(pooled, np.float32), copy=False)
    if not np.isfinite(np.square(pooled, out=pooled).max()):
        raise InputError("The distances to re-rank hold NaN or an infinite value.")
    pool = AllItems(Distances(pooled), 0, 1)
    scores = Reranked(pool, count, size, *checked(k1, k2, lambda_value), Runner())
    return scores.tile(slice(0, size), FLOAT64).keys.astype(np.float32, copy=False)
