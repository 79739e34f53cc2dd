"""The function that image–text code bases paste."""

from collections.abc import Mapping, Sequence
from typing import Any

from rankgauge.errors import InputError
from rankgauge.evaluation.evaluate import evaluate
from rankgauge.scores.matrices import Similarities
from rankgauge.truth.pairs import Pairs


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
