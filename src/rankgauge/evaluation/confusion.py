"""All pairs pooled, and called retrieved or not at fixed thresholds."""

from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array
from rankgauge.errors import InputError, warn_caller
from rankgauge.evaluation.input_checks import about_input
from rankgauge.evaluation.jobs import run_plans
from rankgauge.evaluation.plan import make_plan
from rankgauge.evaluation.setup import AnyScores, set_up
from rankgauge.metrics.measure import scoped
from rankgauge.placement.runner import Runner
from rankgauge.truth.base import Truth


def as_thresholds(thresholds: Any) -> Array:
    given = np.atleast_1d(as_array(thresholds, "thresholds"))
    if given.ndim != 1 or not len(given) or given.dtype.kind not in "iuf" or np.isnan(given).any():
        raise InputError(f"thresholds must be a number or a list of numbers, not {thresholds!r}.")
    return given.astype(np.float64)


def confusion(
    scores: AnyScores,
    truth: Truth,
    thresholds: Any,
    *,
    queries: Any = None,
    threads: int | None = None,
    device: Any = None,
    client: Any = None,
) -> dict[str, Array]:
    """Count the pairs that each threshold accepts and rejects, over all queries together.

    Parameters
    ----------
    scores, truth, queries, threads, device, client
        As for `evaluate`. Ignored pairs are in no count.
    thresholds : number or array of shape (thresholds,)
        In the scores' own units. A pair is accepted when it is at least as close.

    Returns
    -------
    dict of str to array of shape (thresholds,)
        `tp`, `fp`, `fn`, `tn`, `precision`, `recall`, `accuracy`, `f1` and `far`, the accepted share of the
        pairs that do not match. Precision is 0 where nothing is accepted. Where splits or directions have
        different pairs, each key begins with theirs, as in `t2i/tp`.

    Examples
    --------
    >>> table = rg.confusion(rg.Distances([[0.1, 0.4, 0.9]]), rg.Pairs([[0, 2]]), [0.5, 1])
    >>> table["tp"].tolist(), table["fp"].tolist()
    ([1, 2], [1, 1])
    """
    setup = set_up(scores, truth, queries)
    plan = make_plan(setup, [], thresholds=as_thresholds(thresholds))
    (accumulator,) = run_plans([plan], Runner(threads, device, client))
    accumulator.check_relevant()
    tables = accumulator.confusion()
    warn_caller(dict.fromkeys(about_input(setup)))
    return {
        scoped(scope if len(tables) > 1 else "", name): values
        for scope, table in tables.items()
        for name, values in table.items()
        if name != "threshold"
    }
