"""Evaluate how well the scores rank the relevant items."""

from collections.abc import Iterable, Mapping
from typing import Any

from rankgauge.arrays import Array
from rankgauge.convention import Convention
from rankgauge.errors import InputError, warn_caller, whole_number
from rankgauge.evaluation.input_checks import about_input, about_self_matches
from rankgauge.evaluation.jobs import run_plans
from rankgauge.evaluation.kept_items import as_items, keep_items
from rankgauge.evaluation.plan import make_plan
from rankgauge.evaluation.setup import AnyScores, Setup, has_no_indices, set_up
from rankgauge.metrics.measure import Names
from rankgauge.placement.runner import Runner
from rankgauge.result import Result
from rankgauge.result.tags import checked_tags
from rankgauge.truth.base import Truth


def evaluate(
    scores: AnyScores,
    truth: Truth,
    metrics: Iterable[str] | str | None = None,
    *,
    curves: Iterable[str] | str = (),
    convention: Convention | str | None = None,
    name: str | None = None,
    tags: Mapping[str, object] | None = None,
    groups: Mapping[str, Any] | None = None,
    queries: Any = None,
    keep_top: int | None = None,
    item_names: Any = None,
    threads: int | None = None,
    device: Any = None,
    client: Any = None,
    progress: bool | None = None,
) -> Result:
    """Evaluate how well the scores rank the relevant items.

    Parameters
    ----------
    scores : Hamming, Cosine, Dot, Euclidean, Similarities, Distances, RankedLists, Run, or a dict of these
        How alike queries and gallery items are. A correction such as `KReciprocal` may wrap them.
        A dict holds scores for each direction, as in
        `{"i2t": a, "t2i": b}`; each is its own queries × its own gallery.
    truth : Labels, Identities, Captions, Pairs, Qrels, or what `protocol` returns
        What is relevant to each query.
    metrics : str or list of str, optional
        Names such as "map@1000". The default depends on the truth.
    curves : str or list of str
        Names such as "pr_radius", "pr_rank", "cmc", "cmc@500" and "score_histogram".
    convention : str or Convention, optional
        A preset's name, or the rules themselves.
    name : str, optional
        The method's name, for tables and plots.
    tags : dict of str to str or number, optional
        What else tells this run from others, such as `{"dataset": "COCO", "seed": 1}`.
    groups : dict of str to array of shape (queries,), optional
        What each query belongs to, such as its site, for the report's breakdowns. With `Captions`, values
        for the images also serve their captions.
    queries : list of rows or names, or bool array of shape (queries,), optional
        The queries to evaluate: integers are rows of the scores, and strings are names. With both
        directions of `Captions` they choose images, and their captions.
    keep_top : int, optional
        Keep this many of each query's top items in the result, for `report` and the plot "examples".
    item_names : (list of str, list of str), optional
        With `keep_top`: an image path or a text for each row of the scores, and for each column. With
        `Captions` these are the images and the captions. One set needs only one list.
    threads : int, optional
        By default, as many as the process may use.
    device : str, optional
        A PyTorch device to count on, such as "cuda".
    client : dask.distributed.Client, optional
        A cluster whose workers do the counting.
    progress : bool, optional
        Whether to show a bar. By default one appears for long work, on a terminal or in a notebook.

    Returns
    -------
    Result

    Examples
    --------
    >>> codes = rg.Hamming([[1, 1, 1]], [[1, 1, 1], [1, 1, -1], [1, -1, -1]])
    >>> result = rg.evaluate(codes, rg.Labels([0], [0, 1, 0]), ["map", "hit@1"])
    >>> round(result["map"], 4), result["hit@1"]
    (0.8333, 1.0)
    """
    setup, runner = set_up(scores, truth, queries, groups), Runner(threads, device, client)
    valid_tags = checked_tags(tags, setup.code_lengths.values())
    if item_names is not None and keep_top is None:
        raise InputError("item_names are kept with each query's top items, so give keep_top too, such as 10.")
    keep_top = None if keep_top is None else whole_number(keep_top, "keep_top")
    if item_names is not None and has_no_indices(scores, setup):
        raise InputError("A run names its items itself. For item_names, give the truth gallery_names too.")
    sides = None if item_names is None else as_items(item_names, setup)
    result = evaluate_setup(setup, metrics, curves, convention, runner, progress)
    if keep_top is not None:
        result.details.items = keep_items(setup.under(result.convention), keep_top, sides, runner)
    result.name, result.tags = None if name is None else str(name), valid_tags
    warn_caller(result.warnings)
    return result


def evaluate_setup(
    setup: Setup,
    metrics: Names = None,
    curves: Names = (),
    convention: Convention | str | None = None,
    runner: Runner | None = None,
    progress: bool | None = None,
    thresholds: Array | None = None,
) -> Result:
    """`evaluate` for callers that pass the result's warnings on in their own way."""
    plan = make_plan(setup, metrics, curves, convention, thresholds)
    runner = runner or Runner()
    input_warnings = [*about_input(plan.setup), *about_self_matches(plan, runner)]
    return run_plans([plan], runner, progress)[0].result(input_warnings)
