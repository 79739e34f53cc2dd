"""What changed from an old model to a new one: overall, in each group of queries, and for each query."""

import sys
from numbers import Real

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError, warn_caller, whole_number
from rankgauge.io.atomic import FilePath
from rankgauge.metrics.measure import Measure, scoped
from rankgauge.reports.changes import changes_of, slices_of
from rankgauge.reports.difference import Diff
from rankgauge.reports.methods import common_metrics, everything
from rankgauge.reports.mixing import mixing_warnings
from rankgauge.reports.pairing import check_conventions, check_truths
from rankgauge.reports.resampling import RESAMPLES, checked_resamples
from rankgauge.reports.selection import gather
from rankgauge.result import Result


def _hits(result: Result, scope: str) -> Array | None:
    """Whether each query's first item is relevant; where ties or trials decide, whether it mostly is."""
    for name in ("hit@1", "precision@1"):
        if (values := dict(result.per_query).get(scoped(scope, name))) is not None:
            return np.asarray(values > 0.5)
    return None


def _keys(old: Result, new: Result, metric: str | None) -> list[str]:
    """One metric's key in each split and direction that has it."""
    methods = {"old": [old], "new": [new]}
    if metric is not None:
        return common_metrics(methods, [metric])
    shared = [Measure.of_key(key) for key in common_metrics(methods)]
    first = min(shared, key=lambda own: (old._estimate(own) is None, own.name != "map"))
    return common_metrics(methods, [first.name])


def _checked_drop(max_drop: object) -> float | None:
    if max_drop is None:
        return None
    if (
        isinstance(max_drop, bool)
        or not isinstance(max_drop, Real)
        or max_drop < 0
        or not max_drop <= sys.float_info.max
    ):
        raise InputError(f"max_drop must be a number of points, 0 or more, not {max_drop!r}.")
    return float(max_drop)


def diff_quietly(
    old: Result,
    new: Result,
    metric: str | None = None,
    max_drop: float | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> tuple[Diff, list[str]]:
    """`diff` and its warnings, for callers that pass those on in their own way."""
    resamples, seed = checked_resamples(resamples), whole_number(seed, "seed", 0)
    max_drop, methods = _checked_drop(max_drop), {"old": [old], "new": [new]}
    check_conventions(methods)
    key, *other_keys = _keys(old, new, metric)
    check_truths(methods, [key, *other_keys])
    slices = [own for each in (key, *other_keys) for own in slices_of(old, new, each)]
    if not slices and max_drop is not None:
        raise InputError(
            f"{key} has no value per query, so its fall cannot be tested. Choose another metric."
        )
    untested = {"queries": None, "interval": None, "p": None, "too_few": False}
    changes = changes_of(slices, resamples, seed) or [
        {"metric": each, "group": None, "value": None, "old": old[each], "new": new[each]}
        | {"change": new[each] - old[each], **untested}
        for each in (key, *other_keys)
    ]
    scope = Measure.of_key(key).scope
    before, after, fixed, broken = _hits(old, scope), _hits(new, scope), None, None
    if before is not None and after is not None:
        fixed, broken = np.flatnonzero(after & ~before), np.flatnonzero(before & ~after)
    return Diff(changes[0], changes[1:], fixed, broken, max_drop), mixing_warnings(methods)


def one_result(given: Result | FilePath, name: str) -> tuple[Result, list[str]]:
    """A result or its file, and the warnings about that file."""
    gathered = gather(given)
    results = everything(gathered.methods)
    if len(results) != 1:
        raise InputError(f"{name} must be one result, but it is {len(results)}. For several, use compare.")
    return results[0], gathered.warnings


def diff(
    old: Result | FilePath,
    new: Result | FilePath,
    metric: str | None = None,
    *,
    max_drop: float | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Diff:
    """Find what changed between two models on the same queries, overall and in each camera and group.

    Parameters
    ----------
    old, new : Result or path
        Their truth and convention must be the same.
    metric : str, optional
        By default `map`, or else the first that both have. Where several splits or directions have it, the
        first is the overall figure and the others join `groups`.
    max_drop : float, optional
        In points, as tables print them: 1 is a fall from 80% to 79%. `passed` is False if the overall figure
        or a group worsens by more, and significantly.
    resamples, seed : int

    Returns
    -------
    Diff

    Examples
    --------
    >>> truth = rg.Pairs([[0], [1], [1]])
    >>> old = rg.evaluate(rg.Distances([[1, 2], [1, 2], [1, 2]]), truth, "hit@1")
    >>> new = rg.evaluate(rg.Distances([[2, 1], [2, 1], [2, 1]]), truth, "hit@1")
    >>> diff = rg.diff(old, new)
    >>> round(diff.change, 3), diff.fixed.tolist(), diff.broken.tolist()
    (0.333, [1, 2], [0])
    """
    (before, old_warnings), (after, new_warnings) = one_result(old, "old"), one_result(new, "new")
    found, warnings = diff_quietly(before, after, metric, max_drop, resamples, seed)
    warn_caller([*old_warnings, *new_warnings, *warnings])
    return found
