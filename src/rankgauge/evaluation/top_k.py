"""Each query's nearest items, and for a report also the best match that they leave out."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import owners
from rankgauge.corrections.base import parts_of
from rankgauge.errors import InputError, warn_caller, whole_number
from rankgauge.evaluation.case import Case
from rankgauge.evaluation.queries import side_size
from rankgauge.evaluation.setup import AnyScores, Setup, has_no_indices, set_up
from rankgauge.placement.list_placer import ListEntries
from rankgauge.placement.nearest import Nearest
from rankgauge.placement.placers import CountingPlacer
from rankgauge.placement.runner import Runner
from rankgauge.placement.scan import Block
from rankgauge.placement.tie_groups import Needs
from rankgauge.placement.top_items import find_top, top_costs, top_of_block
from rankgauge.scores.base import Ranker
from rankgauge.scores.lists import Lists
from rankgauge.scores.named_lists import NamedLists
from rankgauge.truth.base import Relevance, Truth
from rankgauge.truth.judgments import Judgments
from rankgauge.truth.pairs import Pairs

_NO_INDICES = "A run's items have no indices. To number them, give a truth that has gallery_names."


def nearest_in(case: Case, k: int, queries: Array, runner: Runner) -> tuple[Array, Array]:
    """The k nearest items of some queries, and their scores. Both sides are numbered as in the split."""
    scores = case.ranking(runner, queries, reach=k)[0]
    indices, keys = find_top(scores, case.split.relevance, k, queries, runner)
    if case.has_scores:
        return indices, scores.to_values(keys)
    return indices, np.where(indices < 0, np.nan, np.arange(1, k + 1))


def top_of_rows(setup: Setup, cases: list[Case], k: int, runner: Runner) -> tuple[Array, Array]:
    """The same for the folds of one scope and trial, with both sides numbered as in the caller's scores."""
    rows = side_size([case.split for case in setup.cases], setup.extent, columns=cases[0].split.transposed)
    indices = np.full((rows, min(k, max(case.ranks for case in cases))), -1)
    values = np.full(indices.shape, np.nan)
    for case in (case for case in cases if len(case.split.asked)):
        found, closeness = nearest_in(case, indices.shape[1], case.split.asked, runner)
        in_scores = case.in_queries(case.split.asked)
        indices[in_scores], values[in_scores] = case.in_gallery(found), closeness
    return indices, values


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
        Rows and indices are those of the scores, under any truth. -1 pads a ranking that ignored items leave
        short, and fills the row of an item that is no query.
    values : array of shape (queries, k)
        In the scores' own units, with NaN as padding. For two stages, and for lists without scores, they are
        ranks.

    Examples
    --------
    >>> rg.top_k(rg.Similarities([[0.1, 0.7, 0.4]]), 2)[0].tolist()
    [[1, 2]]
    """
    k, runner = whole_number(k, "k"), Runner(threads, device, client)
    if isinstance(scores, dict):
        raise InputError("top_k searches one direction. Give it one of the dict's scores.")
    if truth is None:
        if isinstance(scores, Ranker) and any(isinstance(part, NamedLists) for part in parts_of(scores)):
            raise InputError(_NO_INDICES)
        truth = Pairs(np.zeros((scores.shape[0] if isinstance(scores, Ranker) else 1, 0), int))
    setup = set_up(scores, truth)
    cases = setup.first_trial()
    if has_no_indices(scores, setup):
        raise InputError(_NO_INDICES)
    if (lists := cases[0].lists) is not None and lists.depth is not None and k > lists.depth:
        raise InputError(f"k is {k}, but only {lists.depth} ranks are listed.")
    warn_caller(cases[0].all_scores.warnings)
    return top_of_rows(setup, cases, k, runner)


class TopAndMissed(NamedTuple):
    """Items are counted in the split, and -1 stands for none. Tied items are in gallery order."""

    top: Array  # queries × k
    scores: Array
    hits: Array
    missed: Array  # for each query, its best match beyond the top
    missed_score: Array
    missed_rank: Array  # from 1; 0 where it is not known


def _best_missed(judgments: Judgments, found: Array, keys: Array) -> tuple[Array, Array]:
    """The item and key of each query's best relevant entry, other than those `found` at the top."""
    relevant = judgments.relevant
    left = np.ones(len(keys), bool)
    left[found[found >= 0]] = False
    items, best = np.full(len(found), -1), np.full(len(found), np.nan)
    for query, (begin, end) in enumerate(zip(relevant.begin, relevant.end, strict=True)):
        if len(entries := begin + np.flatnonzero(left[begin:end])):
            entry = entries[np.argmin(keys[entries])]
            items[query], best[query] = relevant.items[entry], keys[entry]
    return items, best


def _scanned(placer: CountingPlacer, k: int, block: Block) -> TopAndMissed:
    judgments = placer.relevance.judge(block.rows)
    nearest = Nearest.of_block(block, k, judgments.ignored)
    reducers, placement = placer.start(block.rows, block.rows, block.keys)
    block.scan([nearest, *reducers])
    top, top_keys = nearest.result()
    found = judgments.find_listed(top)
    keys = block.keys(owners(judgments.relevant.counts), judgments.relevant.items)
    missed, missed_keys = _best_missed(judgments, found, keys)

    placed, hits, ranks = placement(block.tick).indexed, found >= 0, np.zeros(len(top), int)
    assert placed is not None
    ranks[missed >= 0] = placed.ahead[(placed.starts[:-1] + hits.sum(axis=1))[missed >= 0]] + 1
    values = block.scores.to_values
    return TopAndMissed(top, values(top_keys), hits, missed, values(missed_keys), ranks)


def _listed(relevance: Relevance, k: int, block: Block) -> TopAndMissed:
    """A match that is not listed has no score and no rank."""
    judgments, form = relevance.judge(block.rows), block.all_scores.form
    assert isinstance(form, Lists)
    listed, ahead = ListEntries.of(form, block.rows, judgments).ranked(form.gallery_order)
    places = listed.places_in(judgments.relevant)
    ranks = np.full(len(judgments.relevant.items), np.inf)
    ranks[places[places >= 0]] = ahead[places >= 0] + 1
    top, top_keys = top_of_block(judgments, k, block)
    found = judgments.find_listed(top)
    missed, rank = _best_missed(judgments, found, ranks)
    has_rank, values = np.isfinite(rank), block.scores.to_values
    missed_keys = np.where(has_rank, block.keys(np.arange(len(top)), missed), np.nan)
    return TopAndMissed(
        top,
        values(top_keys),
        found >= 0,
        missed,
        values(missed_keys),
        np.where(has_rank, rank, 0).astype(int),
    )


def rankings_in(case: Case, k: int, queries: Array, runner: Runner) -> TopAndMissed:
    """For these rising queries of a split. One scan finds the top and counts the missed match's rank."""
    scores, relevance = case.ranking(runner, queries)[0], case.split.relevance
    job, costs = partial(_listed, relevance, k), top_costs(scores, relevance, k, queries)
    if not isinstance(scores.form, Lists):
        placer = CountingPlacer(scores, relevance, Needs(found=k + 1, index_order=True))
        job, costs = partial(_scanned, placer, k), np.maximum(costs, placer.costs(queries))
    found = TopAndMissed(*map(np.concatenate, zip(*runner.on(scores).map(job, queries, costs), strict=True)))
    if case.has_scores:
        return found
    return found._replace(scores=np.full(found.top.shape, np.nan), missed_score=np.full(len(queries), np.nan))
