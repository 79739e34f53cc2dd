"""What changed from an old model to a new one: overall, in each group of queries, and for each query."""

import math
from collections.abc import Iterator
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.atomic import FilePath
from rankgauge.errors import InputError, warn_caller, whole_number
from rankgauge.metrics.aggregate import Estimate, Sample
from rankgauge.metrics.measure import Measure, scoped, split_scope
from rankgauge.reports import resampling
from rankgauge.reports.difference import Diff
from rankgauge.reports.methods import common_metrics, everything
from rankgauge.reports.mixing import mixing_warnings
from rankgauge.reports.pairing import Units, check_conventions, check_truths, scopes_behind
from rankgauge.reports.resampling import RESAMPLES, SIGNIFICANT
from rankgauge.reports.selection import gather
from rankgauge.result import Result

# The truth's own labels. There are too many of each, with too few queries, for a test.
_NOT_GROUPS = ("class", "identity", "image")


class _Slice(NamedTuple):
    """The queries of one scope, or of one group in it, under the two models."""

    key: str
    group: str | None
    value: Any
    old: Estimate
    new: Estimate
    queries: int
    units: int


def _sample_among(sample: Sample, queries: Array, known: Array) -> Sample:
    units = np.searchsorted(known, np.asarray(sample.units)[queries])
    return Sample(sample.scope, sample.values[queries], sample.weights[queries], units)


def _counted(estimates: tuple[Estimate, Estimate], scope: str) -> Array:
    values = [sample.values for own in estimates for sample in own.samples if sample.scope == scope]
    return np.asarray(~np.isnan(values).all(axis=0))


def _groups(old: Result, new: Result, scope: str) -> Iterator[tuple[str, Array]]:
    """Cameras and the user's own groups. The queries are the same, so one result may supply them."""
    for key, labels in {**old.query_groups, **new.query_groups}.items():
        own_scope, group = split_scope(key)
        if own_scope != scope or group in (*_NOT_GROUPS, old._scopes[scope].unit) or labels.ndim > 1:
            continue
        if not np.array_equal(dict(old.query_groups).get(key, labels).astype(str), labels.astype(str)):
            raise InputError(f"Cannot pair the results: they put the queries in different groups of {group}.")
        yield group, labels


def _slices(old: Result, new: Result, key: str) -> Iterator[_Slice]:
    """All the queries behind a key, and then each group of them. Nothing without per-query values."""
    measure = Measure.of_key(key)
    scopes = scopes_behind(old, measure)
    units = Units([old, new], scopes)
    before, after = units.estimate([old], key), units.estimate([new], key)
    if before is None or after is None:
        return
    counted = [_counted((before, after), scope) for scope in scopes]
    yield _Slice(key, None, None, before, after, int(sum(map(np.sum, counted))), units.count)
    if measure.definition.spans_directions:
        return
    for group, labels in _groups(old, new, measure.scope):
        values = np.unique(labels[counted[0]])
        if len(values) < 2:  # The only group is the whole.
            continue
        for value in values.tolist():
            queries = np.flatnonzero(counted[0] & (labels == value))
            known = np.unique(np.asarray(before.samples[0].units)[queries])
            old_part, new_part = (
                replace(own, samples=[_sample_among(sample, queries, known) for sample in own.samples])
                for own in (before, after)
            )
            yield _Slice(key, group, value, old_part, new_part, len(queries), len(known))


def _changes(slices: list[_Slice], resamples: int, seed: int) -> list[dict[str, Any]]:
    """Each slice's change, with its interval, and its p-value under one correction for them all."""
    tested = {number: own for number, own in enumerate(slices) if own.units > 1}
    # The least p-value is one over the resamples, and it must stay significant after the correction.
    resamples = max(resamples, math.ceil(2 * len(tested) / SIGNIFICANT))
    estimates = {
        (n, side): (getattr(own, side), own.units) for n, own in tested.items() for side in ("old", "new")
    }
    resampled = resampling.bootstrap(estimates, resamples, seed)
    raw = resampling.p_values(
        {n: ((own.new, own.old), own.units) for n, own in tested.items()}, resamples, seed
    )
    corrected = dict(zip(raw, resampling.holm(list(raw.values())), strict=True))
    changes = []
    for number, own in enumerate(slices):
        before, after, interval = own.old.value(), own.new.value(), None
        if number in tested:
            interval = resampling.interval(resampled[number, "new"] - resampled[number, "old"], own.units)
        changes.append(
            {
                "metric": own.key,
                "group": own.group,
                "value": own.value,
                "queries": own.queries,
                "old": before,
                "new": after,
                "change": after - before,
                "interval": interval,
                "p": corrected.get(number),
                # Even if every unit fell, two of the ways to swap their values would be as extreme.
                "too_few": number not in tested or 2.0 ** (1 - own.units) * len(tested) >= SIGNIFICANT,
            }
        )
    return changes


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
    if isinstance(max_drop, bool) or not isinstance(max_drop, Real) or not 0 <= float(max_drop) < math.inf:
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
    resamples, seed = whole_number(resamples, "resamples"), whole_number(seed, "seed", 0)
    max_drop, methods = _checked_drop(max_drop), {"old": [old], "new": [new]}
    check_conventions(methods)
    key, *other_keys = _keys(old, new, metric)
    check_truths(methods, [key, *other_keys])
    slices = [own for each in (key, *other_keys) for own in _slices(old, new, each)]
    if not slices and max_drop is not None:
        raise InputError(
            f"{key} has no value per query, so its fall cannot be tested. Choose another metric."
        )
    untested = {"queries": None, "interval": None, "p": None, "too_few": False}
    changes = _changes(slices, resamples, seed) or [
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
