"""The functions that hashing, re-ID and image–text code bases paste, answered by rankgauge's engine.

Each keeps its original's arguments, conventions, types and units, but not its bugs or its randomness.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array, as_table, as_whole, is_tensor
from rankgauge.convention import Convention
from rankgauge.corrections.neighbourhoods import AllItems
from rankgauge.corrections.reranking import Reranked, checked
from rankgauge.errors import InputError, whole_number
from rankgauge.evaluation.evaluate import evaluate
from rankgauge.placement.runner import Runner
from rankgauge.scores.forms import FLOAT64
from rankgauge.scores.hamming import Hamming
from rankgauge.scores.matrices import Distances, Similarities
from rankgauge.truth.identities import Identities
from rankgauge.truth.labels import Labels
from rankgauge.truth.pairs import Pairs

__all__ = [
    "CalcTopMap",
    "calc_map_k",
    "cmc",
    "eval_func",
    "evaluate_rank",
    "itm_eval",
    "p_topK",
    "plot_pr_curve",
    "pr_curve",
    "re_ranking",
]


def _like(given: Any, values: Any) -> Any:
    """A CPU float32 tensor where a tensor was given, and NumPy's own type otherwise."""
    return (
        given.new_zeros(()).cpu().float().new_tensor(values) if is_tensor(given) else np.asarray(values)[()]
    )


def _cutoffs(given: Any, name: str) -> list[int]:
    return [int(k) for k in as_whole(as_array(given, name).reshape(-1), name)]


def pr_curve(qB: Any, rB: Any, query_label: Any, retrieval_label: Any) -> tuple[Any, Any]:
    """Compute precision and recall at each Hamming radius, under the `dcmh` convention.

    Parameters
    ----------
    qB, rB : arrays of shape (queries, bits) and (gallery items, bits)
    query_label, retrieval_label : arrays of shape (queries, classes) and (gallery items, classes)
        Multi-hot rows, or a class for each item.

    Returns
    -------
    precision, recall : arrays of shape (bits + 1,)
        From radius 0 upwards. They are CPU tensors if `qB` is a tensor.

    Examples
    --------
    >>> qB, rB = [[1, 1]], [[1, 1], [1, -1], [-1, -1]]
    >>> query_label, retrieval_label = [[1, 0]], [[0, 1], [1, 0], [1, 0]]
    >>> precision, recall = compat.pr_curve(qB, rB, query_label, retrieval_label)
    >>> recall.tolist()
    [0.0, 0.5, 1.0]
    """
    given = Hamming(qB, rB), Labels(query_label, retrieval_label)
    curve = evaluate(*given, [], curves=["pr_radius"], convention="dcmh").curves["pr_radius"]
    return _like(qB, curve["precision"]), _like(qB, curve["recall"])


def _either(name: str, value: Any, other_name: str, other_value: Any) -> Any:
    """An argument that code bases know under two names."""
    if (value is None) == (other_value is None):
        raise InputError(f"Give exactly one of {name} and {other_name}: they are two names for one argument.")
    return other_value if value is None else value


def calc_map_k(
    qB: Any,
    rB: Any,
    query_label: Any = None,
    retrieval_label: Any = None,
    k: int | None = None,
    rank: Any = 0,
    *,
    query_L: Any = None,
    retrieval_L: Any = None,
) -> Any:
    """Compute mAP over each query's first `k` relevant items, under the `dcmh` convention.

    Parameters
    ----------
    qB, rB : arrays of shape (queries, bits) and (gallery items, bits)
    query_label, retrieval_label : arrays of shape (queries, classes) and (gallery items, classes)
        Multi-hot rows, or a class for each item.
    k : int, optional
        How many relevant items count, wherever they rank. By default, all.
    rank : any
        Accepted because some scripts pass their process's rank. It changes nothing.
    query_L, retrieval_L : arrays
        Other names for `query_label` and `retrieval_label`.

    Returns
    -------
    mAP : float
        A fraction. It is a CPU tensor if `qB` is a tensor.

    Examples
    --------
    >>> qB, rB = [[1, 1]], [[1, 1], [1, -1], [-1, -1]]
    >>> query_label, retrieval_label = [[1, 0]], [[0, 1], [1, 0], [1, 0]]
    >>> float(compat.calc_map_k(qB, rB, query_label, retrieval_label, k=1))
    0.5
    """
    query_label = _either("query_label", query_label, "query_L", query_L)
    retrieval_label = _either("retrieval_label", retrieval_label, "retrieval_L", retrieval_L)
    name = "map" if k is None else f"map@{_cutoffs(k, 'k')[0]}"
    return _like(
        qB, evaluate(Hamming(qB, rB), Labels(query_label, retrieval_label), name, convention="dcmh")[name]
    )


def p_topK(qB: Any, rB: Any, query_label: Any, retrieval_label: Any, K: Sequence[int]) -> Any:
    """Compute precision at several cutoffs, under the `dcmh` convention.

    Parameters
    ----------
    qB, rB : arrays of shape (queries, bits) and (gallery items, bits)
    query_label, retrieval_label : arrays of shape (queries, classes) and (gallery items, classes)
        Multi-hot rows, or a class for each item.
    K : sequence of int
        The cutoffs.

    Returns
    -------
    precision : array of shape (cutoffs,)
        It is a CPU tensor if `qB` is a tensor.

    Examples
    --------
    >>> qB, rB = [[1, 1]], [[1, 1], [1, -1], [-1, -1]]
    >>> query_label, retrieval_label = [[1, 0]], [[0, 1], [1, 0], [1, 0]]
    >>> compat.p_topK(qB, rB, query_label, retrieval_label, [1, 2]).tolist()
    [0.0, 0.5]
    """
    names = [f"precision@{k}" for k in _cutoffs(K, "K")]
    result = evaluate(Hamming(qB, rB), Labels(query_label, retrieval_label), names, convention="dcmh")
    return _like(qB, [result[name] for name in names])


def plot_pr_curve(
    query_binary: Any, retrieval_binary: Any, query_label: Any, retrieval_label: Any
) -> tuple[Array, Array]:
    """Draw the precision–recall curve by rank with pyplot and show it, under the `deephash` convention.

    Parameters
    ----------
    query_binary, retrieval_binary : arrays of shape (queries, bits) and (gallery items, bits)
    query_label, retrieval_label : arrays of shape (queries, classes) and (gallery items, classes)
        Multi-hot rows, or a class for each item.

    Returns
    -------
    precision, recall : arrays of shape (gallery items,)
        The means over queries at each rank. Some copies of this function return recall first.

    Examples
    --------
    >>> qB, rB = [[1, 1]], [[1, 1], [1, -1], [-1, -1]]
    >>> query_label, retrieval_label = [[1, 0]], [[0, 1], [1, 0], [1, 0]]
    >>> precision, recall = compat.plot_pr_curve(qB, rB, query_label, retrieval_label)
    >>> recall.tolist()
    [0.0, 0.5, 1.0]
    """
    from matplotlib import pyplot

    codes, threshold = (
        [as_array(query_binary, "query_binary"), as_array(retrieval_binary, "retrieval_binary")],
        0.0,
    )
    if all(side.dtype.kind in "iu" and side.size for side in codes):
        symbols = np.union1d(*codes)
        if len(symbols) > 2:
            raise InputError(
                f"Hash codes have two symbols, but these have {len(symbols)}: {symbols[:8].tolist()}."
            )
        threshold = float(symbols.mean())
    given = Hamming(codes[0] > threshold, codes[1] > threshold) if threshold else Hamming(*codes)
    result = evaluate(
        given, Labels(query_label, retrieval_label), [], curves=["pr_rank"], convention="deephash"
    )
    curve = result.curves["pr_rank"]
    pyplot.plot(curve["recall"], curve["precision"])
    pyplot.gca().set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1))
    pyplot.show()
    return curve["precision"], curve["recall"]


def CalcTopMap(rB: Any, qB: Any, retrievalL: Any, queryL: Any, topk: int | None = None) -> float:
    """Compute mAP over the top of each ranking, under the `deephash` convention.

    Parameters
    ----------
    rB, qB : arrays of shape (gallery items, bits) and (queries, bits)
        The gallery comes first.
    retrievalL, queryL : arrays of shape (gallery items, classes) and (queries, classes)
        Multi-hot rows, or a class for each item.
    topk : int, optional
        The end of a slice of the ranking: None keeps every item, and -1 leaves out the last.

    Returns
    -------
    mAP : float
        A fraction.

    Examples
    --------
    >>> qB, rB = [[1, 1]], [[1, 1], [1, -1], [-1, -1]]
    >>> query_label, retrieval_label = [[1, 0]], [[0, 1], [1, 0], [1, 0]]
    >>> compat.CalcTopMap(rB, qB, retrieval_label, query_label, topk=2)
    0.5
    """
    scores = Hamming(qB, rB)
    end = None if topk is None else _cutoffs(topk, "topk")[0]
    name = f"map@{len(range(scores.shape[1])[:end])}"
    return evaluate(scores, Labels(queryL, retrievalL), name, convention="deephash")[name]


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


def itm_eval(
    scores_i2t: Any, scores_t2i: Any, txt2img: Mapping[int, int], img2txt: Mapping[int, Sequence[int]]
) -> dict[str, float]:
    """Compute image–text recalls at 1, 5 and 10, as BLIP reports them.

    Parameters
    ----------
    scores_i2t, scores_t2i : arrays of shape (images, texts) and (texts, images)
        Similarities.
    txt2img : dict of int to int
        Each text's image.
    img2txt : dict of int to list of int
        Each image's texts.

    Returns
    -------
    recalls : dict of str to float
        In percent. `txt_r1`, `txt_r5`, `txt_r10` and `txt_r_mean` are image to text, the same with `img`
        are text to image, and `r_mean` is the mean of both directions.

    Examples
    --------
    >>> scores = np.array([[0.9, 0.8], [0.1, 0.7]])
    >>> recalls = compat.itm_eval(scores, scores.T, {0: 0, 1: 1}, {0: [0], 1: [1]})
    >>> recalls["txt_r1"], recalls["img_r1"]
    (100.0, 50.0)
    """
    metrics: dict[str, float] = {}
    for prefix, matrix, matches in (("txt", scores_i2t, img2txt), ("img", scores_t2i, txt2img)):
        scores = Similarities(matrix)
        try:
            truth = Pairs([matches[row] for row in range(len(matches))])
        except KeyError as error:
            raise InputError(
                f"txt2img and img2txt need a key for each row, from 0, but one lacks {error}."
            ) from error
        result = evaluate(scores, truth, [f"hit@{k}" for k in (1, 5, 10)])
        recalls = {f"{prefix}_r{k}": 100 * result[f"hit@{k}"] for k in (1, 5, 10)}
        metrics |= recalls | {f"{prefix}_r_mean": sum(recalls.values()) / 3}
    return metrics | {"r_mean": (metrics["txt_r_mean"] + metrics["img_r_mean"]) / 2}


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
