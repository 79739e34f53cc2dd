"""Works out a metric in each group of queries, such as a camera, and its change there between two models."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.metrics.aggregate import Estimate, Sample
from rankgauge.metrics.measure import Measure, scoped, split_scope
from rankgauge.reports.statistics import intervals, resampling
from rankgauge.reports.statistics.resampling import SIGNIFICANT
from rankgauge.reports.statistics.units import Units
from rankgauge.result import Result, estimate_of
from rankgauge.truth.base import LABEL_GROUPS


def breakdown(result: Result, name: str, group: str) -> dict[int | str, tuple[float, int]]:
    """For each class, identity or camera, the metric over its queries and their number."""
    metric = Measure.of_key(name)
    values, labels = result.per_query[name], result.query_groups[scoped(metric.scope, group)]
    counted, estimate = ~np.isnan(values), estimate_of(result, metric)
    if estimate is None:
        return {}
    members: dict[int | str, Array]
    if labels.ndim == 2:
        members = {label: np.flatnonzero(counted & (column > 0)) for label, column in enumerate(labels.T)}
    else:
        order = np.flatnonzero(counted)[np.argsort(labels[counted], kind="stable")]
        names, starts = np.unique(labels[order], return_index=True)
        members = dict(zip(names.tolist(), np.split(order, starts[1:]), strict=False))
    return {
        label: (estimate.among(queries).value(), len(queries))
        for label, queries in members.items()
        if len(queries)
    }


class QueryGroup(NamedTuple):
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
    return sample._replace(values=sample.values[queries], weights=sample.weights[queries], units=units)


def _counted(estimates: tuple[Estimate, Estimate], scope: str) -> Array:
    values = [sample.values for estimate in estimates for sample in estimate.samples if sample.scope == scope]
    return np.asarray(~np.isnan(values).all(axis=0))


def _groups(old: Result, new: Result, scope: str) -> Iterator[tuple[str, Array]]:
    """Cameras and the user's groups. The queries are the same, so one result may supply them."""
    for key, labels in {**old.query_groups, **new.query_groups}.items():
        its_scope, group = split_scope(key)
        # There are too many classes or identities, with too few queries each, for a test.
        if its_scope != scope or group in (*LABEL_GROUPS, old.details.scopes[scope].unit) or labels.ndim > 1:
            continue
        if not np.array_equal(dict(old.query_groups).get(key, labels).astype(str), labels.astype(str)):
            raise InputError(f"Cannot pair the results: they put the queries in different groups of {group}.")
        yield group, labels


def groups_of(old: Result, new: Result, key: str) -> Iterator[QueryGroup]:
    """All the queries behind a key, and then each group of them. Nothing without per-query values."""
    measure = Measure.of_key(key)
    scopes = old.details.scopes_behind(measure)
    units = Units([old, new], scopes)
    before, after = units.estimate([old], key), units.estimate([new], key)
    if before is None or after is None:
        return
    counted = [_counted((before, after), scope) for scope in scopes]
    yield QueryGroup(key, None, None, before, after, int(sum(map(np.sum, counted))), units.count)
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
                replace(
                    estimate, samples=[_sample_among(sample, queries, known) for sample in estimate.samples]
                )
                for estimate in (before, after)
            )
            yield QueryGroup(key, group, value, old_part, new_part, len(queries), len(known))


def changes_of(parts: list[QueryGroup], resamples: int, seed: int) -> list[dict[str, Any]]:
    """Each slice's change, with its interval, and its p-value under one correction for them all."""
    tested = {number: part for number, part in enumerate(parts) if part.units > 1}
    # The least p-value is one over the resamples, and it must stay significant after the correction.
    resamples = max(resamples, math.ceil(2 * len(tested) / SIGNIFICANT))
    estimates = {
        (n, side): (getattr(part, side), part.units) for n, part in tested.items() for side in ("old", "new")
    }
    metrics = {(n, side): parts[n].key for n, side in estimates}
    bootstraps = intervals.bootstraps(estimates, metrics, resamples, seed)
    raw = resampling.p_values(
        {n: ((part.new, part.old), part.units) for n, part in tested.items()}, resamples, seed
    )
    corrected = dict(zip(raw, resampling.holm(list(raw.values())), strict=True))
    changes = []
    for number, part in enumerate(parts):
        before, after, interval = part.old.value(), part.new.value(), None
        if number in tested:
            interval = intervals.interval(
                intervals.difference(bootstraps[number, "new"], bootstraps[number, "old"])
            )
        changes.append(
            {
                "metric": part.key,
                "group": part.group,
                "value": part.value,
                "queries": part.queries,
                "old": before,
                "new": after,
                "change": after - before,
                "interval": interval,
                "p": corrected.get(number),
                # Even if every unit fell, two of the ways to swap their values would be as extreme.
                "too_few": number not in tested or 2.0 ** (1 - part.units) * len(tested) >= SIGNIFICANT,
            }
        )
    return changes
