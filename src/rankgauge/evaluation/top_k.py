"""Each query's nearest items."""

from functools import partial
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError, warn_caller, whole_number
from rankgauge.evaluation.case import Case
from rankgauge.evaluation.setup import AnyScores, set_up
from rankgauge.placement.blocks import scan_costs
from rankgauge.placement.nearest import Nearest
from rankgauge.placement.runner import Runner
from rankgauge.placement.scan import Block
from rankgauge.scores.base import Ranker
from rankgauge.scores.ranked_lists import ABSENT, Lists
from rankgauge.truth.base import Relevance, Truth
from rankgauge.truth.pairs import Pairs


def _nearest(relevance: Relevance, k: int, block: Block) -> tuple[Array, Array]:
    judgments, form = relevance.judge(block.rows), block.scores.form
    if isinstance(form, Lists):
        listed = form.indices
        left_out = judgments.ignores_listed(listed) | (listed == ABSENT)
        order = np.argsort(left_out, axis=1, kind="stable")[:, :k]
        indices = np.take_along_axis(np.where(left_out, -1, listed), order, axis=1)
        return indices, np.where(indices < 0, np.nan, np.arange(1, indices.shape[1] + 1))
    nearest = Nearest(len(block.rows), k, judgments.ignored)
    block.scan([nearest])
    indices, keys = nearest.result()
    return indices, block.scores.to_values(keys)


def nearest_in(case: Case, k: int, queries: Array, runner: Runner) -> tuple[Array, Array]:
    """The k nearest items of some queries, and their scores. Both sides are numbered as in the split."""
    scores, relevance = case.corrected_scores(runner), case.split.relevance
    costs = scan_costs(scores, relevance.most_relevant()[queries] + 4 * k)
    indices, values = zip(
        *runner.on(scores).map(partial(_nearest, relevance, k), queries, costs), strict=True
    )
    return np.concatenate(indices), np.concatenate(values)


def top_k(
    scores: AnyScores,
    k: int,
    *,
    truth: Truth | None = None,
    threads: int | None = None,
    device: Any = None,
    client: Any = None,
) -> tuple[Array, Array]:
    """Find each query's nearest gallery items, best first and ties by index.

    Parameters
    ----------
    scores, threads, device, client
        As for `evaluate`.
    k : int
    truth : optional
        Its ignored items are left out. Of several directions, splits or trials, the first is used.

    Returns
    -------
    indices : array of shape (queries, k)
        -1 pads a ranking that ignored items leave short.
    values : array of shape (queries, k)
        In the scores' own units, with NaN as padding. For ranked lists they are ranks.

    Examples
    --------
    >>> rg.top_k(rg.Similarities([[0.1, 0.7, 0.4]]), 2)[0].tolist()
    [[1, 2]]
    """
    k, runner = whole_number(k, "k"), Runner(threads, device, client)
    if truth is None:
        truth = Pairs(np.zeros((scores.shape[0] if isinstance(scores, Ranker) else 1, 0), int))
    if isinstance(scores, dict):
        raise InputError("top_k searches one direction. Give it one of the dict's scores.")
    setup = set_up(scores, truth)
    cases = setup.first_trial()
    if cases[0].lists is not None and k > cases[0].ranks:
        raise InputError(f"k is {k}, but only {cases[0].ranks} ranks are listed.")
    k = min(k, max(case.ranks for case in cases))
    indices = np.full((setup.queries_in(cases[0].split.scope), k), -1)
    values = np.full(indices.shape, np.nan)
    for case in cases:
        found, closeness = nearest_in(case, k, case.split.asked, runner)
        places = case.split.places[case.split.asked]
        indices[places], values[places] = case.in_gallery(found), closeness
    warn_caller(cases[0].all_scores.warnings)
    return indices, values
