"""Listed pairs, as face and speaker verification have. They are evaluated as the gallery of one query."""

from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array, as_vector, as_whole, kind_of
from rankgauge.arrays.indexing import beyond_gallery
from rankgauge.corrections.base import corrected, parts_of
from rankgauge.corrections.two_stage import TwoStage
from rankgauge.errors import InputError
from rankgauge.evaluation.evaluate import evaluate
from rankgauge.metrics.measure import Measure, Names, listed
from rankgauge.metrics.pooled import OfPairs
from rankgauge.metrics.threshold_metrics import ENOUGH_FALSE_ACCEPTS, allowed
from rankgauge.placement.runner import Runner
from rankgauge.result import Result
from rankgauge.scores.base import Ranker, Scores
from rankgauge.scores.lists import ScoredLists
from rankgauge.scores.matrices import Distances, Matrix
from rankgauge.scores.named_lists import NamedLists
from rankgauge.truth.base import Extent, Split, digest
from rankgauge.truth.classes import as_names
from rankgauge.truth.pairs import Pairs

USUAL_CURVES = ["roc", "pr_pairs"]
_USUAL_FARS = ("0.01", "0.001", "0.0001")
# What a pair that matches, and one that does not, may be marked with.
MATCH_MARKS = {
    1,
    "1",
    "true",
    "t",
    "yes",
    "y",
    "target",
    "tgt",
    "same",
    "match",
    "genuine",
    "positive",
    "pos",
}
NO_MATCH_MARKS = {0, -1, "0", "-1", "false", "f", "no", "n", "nontarget", "non-target", "different", "diff"}
NO_MATCH_MARKS |= {"mismatch", "nonmatch", "non-match", "impostor", "imposter", "imp", "negative", "neg"}


class PairScores(Distances):
    """The exact keys of some pairs of other scores, in one row and in those scores' units."""

    def __init__(self, ranker: Ranker, rows: Array, columns: Array) -> None:
        scores = parts_of(ranker)[0]
        assert isinstance(scores, Scores)
        scores = scores.refreshed()
        self.source = corrected(ranker, scores, Runner())
        super().__init__(self.source.keys(rows, columns)[None])
        self.measure, self.bits, self.one_scale = ranker.measure, ranker.bits, ranker.one_scale
        self.warnings, self.protocol, self.correction = scores.warnings, ranker.protocol, ranker.correction

    def to_values(self, keys: Array) -> Array:
        return self.source.to_values(keys)

    def to_keys(self, thresholds: Array) -> Array:
        return self.source.to_keys(thresholds)


class PairMatches(Pairs):
    """Which of the listed pairs match."""

    def __init__(self, is_match: Array) -> None:
        super().__init__(np.flatnonzero(is_match)[None])
        self.gallery, self.matches = len(is_match), int(is_match.sum())

    def splits(self, extent: Extent) -> list[Split]:
        others = (self.gallery or 0) - self.matches
        fars = [far for far in _USUAL_FARS if allowed(Decimal(far), others) >= ENOUGH_FALSE_ACCEPTS]
        metrics = ("eer", "roc_auc", *(f"tar@far={far}" for far in fars))
        return [replace(split, metrics=metrics) for split in super().splits(extent)]

    def describe(self) -> list[str]:
        return [f"{self.gallery} listed pairs, of which {self.matches} match"]

    def fingerprint(self) -> str:
        return digest(super().fingerprint(), self.gallery or 0)


def _is_match(matches: Any, name: str) -> Array:
    values = as_vector(matches, name)
    if values.dtype.kind in "SU":
        values = np.char.lower(np.char.strip(as_names(values, name)))
    if values.dtype.kind not in "biufU":
        raise InputError(f"{name} must mark each pair with a number or a word, but holds {kind_of(values)}.")
    found = np.unique(values).tolist()
    if len(found) == 2 and NO_MATCH_MARKS.intersection(found) and (yes := MATCH_MARKS.intersection(found)):
        return np.asarray(values == yes.pop())
    if len(found) == 1:
        raise InputError(f"{name} holds only {found[0]!r}. Verification needs pairs of both kinds.")
    raise InputError(
        f"{name} must mark each pair as 1 or 0, true or false, yes or no, or target or nontarget, but it "
        f"holds values such as {found[:5]}."
    )


def _value_per_pair(scores: Ranker) -> tuple[Array, Array]:
    if not isinstance(scores, Matrix) or 1 not in scores.shape:
        raise InputError(
            f"The scores are {scores.shape[0]} × {scores.shape[1]}, so list what to verify with pairs=. "
            "Or give rg.Similarities or rg.Distances of one value per pair."
        )
    rows, columns = np.divmod(np.arange(max(scores.shape)), scores.shape[1])
    return rows, columns


def _index_pairs(scores: Ranker, pairs: Any, name: str) -> tuple[Array, Array]:
    table = as_whole(as_array(pairs, name), name)
    if table.ndim != 2 or table.shape[1] != 2 or not len(table):
        raise InputError(f"{name} must hold a row of two indices for each pair, but has shape {table.shape}.")
    if table.min() < 0:
        raise InputError(f"{name} holds {table.min()}, but items count from 0.")
    for side, size in zip(table.T, scores.shape, strict=True):
        if side.max() >= size:
            raise beyond_gallery(name, int(side.max()), size)
    return table[:, 0].copy(), table[:, 1].copy()


def as_one_query(
    scores: Ranker, matches: Any, pairs: Any, matches_name: str = "matches", pairs_name: str = "pairs"
) -> tuple[PairScores, PairMatches]:
    if not isinstance(scores, Ranker):
        raise InputError(
            f"scores is a {type(scores).__name__}. Say what it holds by wrapping it: rg.Similarities or "
            "rg.Distances of a value per pair, or rg.Cosine of features, with pairs=."
        )
    if isinstance(scores, ScoredLists | NamedLists | TwoStage):
        raise InputError(
            "Verification needs a score for each pair, which ranked lists and stages do not hold."
        )
    rows, columns = _value_per_pair(scores) if pairs is None else _index_pairs(scores, pairs, pairs_name)
    is_match = _is_match(matches, matches_name)
    if len(is_match) != len(rows):
        raise InputError(f"{matches_name} has {len(is_match)} values, but there are {len(rows)} pairs.")
    return PairScores(scores, rows, columns), PairMatches(is_match)


def check_measures(metrics: Names, curves: Names = ()) -> None:
    for measure in [*map(Measure.parse, listed(metrics)), *map(Measure.parse_curve, listed(curves))]:
        if not isinstance(measure.definition, OfPairs):
            raise InputError(
                f"Cannot give {measure}: it needs queries that rank a gallery, but these are listed pairs. "
                "Ask for a metric of all pairs, such as eer, roc_auc or tar@far=0.001."
            )


def verification(
    scores: Ranker,
    matches: Any,
    metrics: Iterable[str] | str | None = None,
    *,
    pairs: Any = None,
    curves: Iterable[str] | str = (),
) -> Result:
    """Evaluate how well a threshold tells the matching pairs of a list from the others.

    Parameters
    ----------
    scores : Similarities, Distances, Cosine, Dot, Euclidean or Hamming
        Similarities or distances with one value per pair; or, with `pairs`, the scores of one set of items.
    matches : array of shape (pairs,)
        True or 1 where the pair matches, and False, 0 or -1 where it does not.
    metrics : str or list of str, optional
        Metrics of all pairs. By default `eer`, `roc_auc`, and `tar@far` at each of 0.01, 0.001 and 0.0001
        that allows at least ten false accepts.
    pairs : array of shape (pairs, 2), optional
        The two items of each pair, counted from 0. Where the scores have a query and a gallery, the first
        is a query and the second a gallery item.
    curves : str or list of str
        Further curves of all pairs, such as "score_histogram".

    Returns
    -------
    Result
        With its `thresholds`, and the curves `roc` and `pr_pairs`.

    Examples
    --------
    >>> scores = rg.Euclidean([[0.0], [1.0], [3.0], [7.0]])
    >>> result = rg.verification(scores, [1, 0, 1], ["roc_auc", "best_f1"], pairs=[[0, 1], [1, 2], [2, 3]])
    >>> result["roc_auc"], result["best_f1"], result.thresholds["best_f1"]
    (0.5, 0.8, 4.0)
    """
    names = None if metrics is None else listed(metrics)
    all_curves = [*USUAL_CURVES, *listed(curves)]
    check_measures(names, all_curves)
    return evaluate(*as_one_query(scores, matches, pairs), names, curves=all_curves)
