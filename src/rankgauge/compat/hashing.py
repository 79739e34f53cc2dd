"""The functions that hashing code bases paste."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array, as_whole, is_tensor
from rankgauge.errors import InputError
from rankgauge.evaluation.evaluate import evaluate
from rankgauge.scores.hamming import Hamming
from rankgauge.truth.labels import Labels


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
