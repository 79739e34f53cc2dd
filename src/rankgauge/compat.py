"""The functions that hashing, re-ID and image–text code bases paste, answered by rankgauge's engine.

Each keeps its original's arguments, conventions, types and units, but not its bugs or its randomness.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array, as_table, as_whole, is_tensor
from rankgauge.convention import Convention
from rankgauge.errors import InputError, whole_number
from rankgauge.evaluation.evaluate import evaluate
from rankgauge.scores.hamming import Hamming
from rankgauge.scores.matrices import Distances, Similarities
from rankgauge.scores.neighbourhoods import Pool
from rankgauge.scores.reranking import Reranked
from rankgauge.truth.identities import Identities
from rankgauge.truth.labels import Labels
from rankgauge.truth.pairs import Pairs

__all__ = [
    "CalcTopMap",
    "calc_map_k",
    "cmc",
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
    """Precision and recall at each Hamming radius, under `dcmh`."""
    given = Hamming(qB, rB), Labels(query_label, retrieval_label)
    curve = evaluate(*given, [], curves=["pr_radius"], convention="dcmh").curves["pr_radius"]
    return _like(qB, curve["precision"]), _like(qB, curve["recall"])


def calc_map_k(qB: Any, rB: Any, query_label: Any, retrieval_label: Any, k: int | None = None) -> Any:
    """mAP under `dcmh`: over each query's first `k` relevant items, wherever they rank."""
    name = "map" if k is None else f"map@{_cutoffs(k, 'k')[0]}"
    return _like(
        qB, evaluate(Hamming(qB, rB), Labels(query_label, retrieval_label), name, convention="dcmh")[name]
    )


def p_topK(qB: Any, rB: Any, query_label: Any, retrieval_label: Any, K: Sequence[int]) -> Any:
    """Precision at each cutoff in `K`, under `dcmh`."""
    names = [f"precision@{k}" for k in _cutoffs(K, "K")]
    result = evaluate(Hamming(qB, rB), Labels(query_label, retrieval_label), names, convention="dcmh")
    return _like(qB, [result[name] for name in names])


def plot_pr_curve(
    query_binary: Any, retrieval_binary: Any, query_label: Any, retrieval_label: Any
) -> tuple[Array, Array]:
    """Draw and show the PR curve by rank under `deephash`, and return its mean precision and recall."""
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


def CalcTopMap(rB: Any, qB: Any, retrievalL: Any, queryL: Any, topk: int) -> float:
    """mAP under `deephash`. `topk` is the end of a slice, so -1 leaves out the last item."""
    scores = Hamming(qB, rB)
    name = f"map@{len(range(scores.shape[1])[: _cutoffs(topk, 'topk')[0]])}"
    return evaluate(scores, Labels(queryL, retrievalL), name, convention="deephash")[name]


def cmc(D: Any, G: Any = None, P: Any = None) -> Array:
    """The exact single-gallery-shot CMC of gallery × probe distances, a point for each gallery identity."""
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
    """(CMC, mAP) under `torchreid`. `use_cython` is accepted and changes nothing."""
    truth = Identities(q_pids, g_pids, query_cameras=q_camids, gallery_cameras=g_camids, junk_id=None)
    rules = Convention.preset("torchreid", cmc="single_gallery_shot" if use_metric_cuhk03 else "first_match")
    curve = f"cmc@{whole_number(max_rank, 'max_rank')}"
    result = evaluate(Distances(distmat), truth, ["map"], curves=[curve], convention=rules)
    return result.curves["cmc"]["hit"].astype(np.float32), result["map"]


def itm_eval(
    scores_i2t: Any, scores_t2i: Any, txt2img: Mapping[int, int], img2txt: Mapping[int, Sequence[int]]
) -> dict[str, float]:
    """BLIP's recalls in percent. `txt_…` is image to text, and `img_…` text to image."""
    figures: dict[str, float] = {}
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
        figures |= recalls | {f"{prefix}_r_mean": sum(recalls.values()) / 3}
    return figures | {"r_mean": (figures["txt_r_mean"] + figures["img_r_mean"]) / 2}


def re_ranking(
    q_g_dist: Any, q_q_dist: Any, g_g_dist: Any, k1: int = 20, k2: int = 6, lambda_value: float = 0.3
) -> Array:
    """k-reciprocal distances, queries × gallery. The matrices given are squared, as in the original."""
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
    pool = Pool(Distances(pooled), 0, 1)
    scores = Reranked(pool, np.arange(count), np.arange(count, count + size), k1, k2, lambda_value)
    return scores.tile(slice(0, size)).keys.astype(np.float32, copy=False)
