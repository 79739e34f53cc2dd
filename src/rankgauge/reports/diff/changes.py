"""Lists the figures of a suite, from its means down to each camera, and tests the change in each."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.metrics.measure import Measure, scoped, split_scope
from rankgauge.reports.changed_queries import fixed_and_broken
from rankgauge.reports.diff.suite import DataSet, keys_in, tags_text
from rankgauge.reports.grouping import group_by
from rankgauge.reports.records import MAIN, Record
from rankgauge.reports.statistics.contests import assess, contest
from rankgauge.reports.statistics.quantities import Quantity
from rankgauge.reports.statistics.resampling import SIGNIFICANT, holm
from rankgauge.reports.statistics.units import Units
from rankgauge.result import Result
from rankgauge.result.tags import Tag
from rankgauge.truth.base import LABEL_GROUPS

Change = dict[str, Any]  # as `Diff.groups` describes it


class NamedQueries(NamedTuple):
    """One data set's fixed and broken queries: each one's name by its place, the most changed first."""

    tags: dict[str, Tag]
    fixed: dict[int, str | int]
    broken: dict[int, str | int]


class _Figure(NamedTuple):
    """One row of the diff, and the records behind its old and its new value."""

    label: Change
    old: list[Record]
    new: list[Record]


_Paired = tuple[_Figure, dict[str, Quantity]]
_Checked = dict[Hashable, Units | None]


def labelled(key: str, tags: dict[str, Tag]) -> Change:
    """The entry of a whole data set, or without tags of the whole suite, before its numbers are known."""
    value = next(iter(tags.values())) if len(tags) == 1 else ", ".join(map(str, tags.values())) or None
    label = {"metric": key, "tags": tags, "group": ", ".join(tags) or None, "value": value}
    return label | dict.fromkeys(("queries", "old", "new", "change", "interval", "p")) | {"too_few": False}


def measure_of(change: Change) -> Measure:
    """A mean of different metrics is called `main`, and has the scale that they share."""
    scope, name = split_scope(change["metric"])
    if name != MAIN:
        return Measure.of_key(change["metric"])
    return replace(Measure.of_key(change["mean_of"][0]), form=MAIN, parameter=None, scope=scope)


def _whole(data_set: DataSet, key: str) -> _Figure:
    old, new = (
        [Record({}, result, index, stored_key=key) for index, result in enumerate(side)]
        for side in data_set.holding(key)[1:]
    )
    return _Figure(labelled(key, data_set.tags), old, new)


def _mean(suite: list[DataSet], keys: list[str]) -> _Figure:
    """`keys` has one for each data set."""
    measures = list(map(Measure.of_key, keys))
    kinds = {(each.scale, each.definition.less_is_better): each.name for each in measures}
    if len(kinds) > 1:
        raise InputError(
            f"Cannot average {' with '.join(kinds.values())}. Name a metric that all results have."
        )
    scopes, names = {each.scope for each in measures}, {each.name for each in measures}
    key = scoped(scopes.pop() if len(scopes) == 1 else "", names.pop() if len(names) == 1 else MAIN)
    mean = _Figure(labelled(key, {}) | {"mean_of": keys}, [], [])
    for data_set, whole in zip(suite, map(_whole, suite, keys), strict=True):
        for records, of_data_set in zip(mean[1:], whole[1:], strict=True):
            member = tuple(data_set.tags.items())
            records += [record._replace(member=member, weight=1 / len(suite)) for record in of_data_set]
    return mean


def _truth(record: Record) -> str:
    return record.result.details.scope_of(record.scope).truth or record.result.details.fingerprint


def _labels(whole: _Figure, key: str) -> list[Array] | None:
    """Each record's group of each query. Results with the same queries may supply these for each other."""
    varies = any(len(set(map(_truth, side))) > 1 for side in whole[1:])
    records, by_truth = [*whole.old, *whole.new], dict[str, Array]()
    truths = [_truth(record) if varies else "" for record in records]
    for record, truth in zip(records, truths, strict=True):
        if (labels := dict(record.result.query_groups).get(key)) is None:
            continue
        if not np.array_equal(by_truth.get(truth, labels).astype(str), labels.astype(str)):
            raise InputError(
                f"Cannot pair the results: they put the queries in different groups of {split_scope(key)[1]}."
            )
        by_truth[truth] = labels
    return [by_truth[truth] for truth in truths] if by_truth.keys() >= set(truths) else None


def _groups(whole: _Figure) -> Iterator[_Figure]:
    """Cameras and the user's groups. There are too many classes or identities, each too small for a test."""
    records, first = [*whole.old, *whole.new], whole.old[0]
    if first.measure.definition.spans_directions or any(record.estimate is None for record in records):
        return
    passed_over = (*LABEL_GROUPS, first.result.details.scopes[first.scope].unit)
    counted = [~np.isnan(record.result.per_query[record.key]) for record in records]
    for key, given in {key: labels for r in records for key, labels in r.result.query_groups.items()}.items():
        scope, group = split_scope(key)
        if scope != first.scope or group in passed_over or given.ndim > 1:
            continue
        if (labels := _labels(whole, key)) is None:
            continue
        present = (np.unique(each[mask]).tolist() for each, mask in zip(labels, counted, strict=True))
        values = dict.fromkeys(value for of_record in present for value in of_record)
        if len(values) < 2:  # The only group is the whole.
            continue
        for value in sorted(values, key=lambda value: (isinstance(value, str), value)):
            parts = [
                record._replace(queries=np.flatnonzero(mask & (each == value))) if value in each else None
                for record, each, mask in zip(records, labels, counted, strict=True)
            ]
            # A trial may lack the group.
            old, new = (
                list(filter(None, side)) for side in (parts[: len(whole.old)], parts[len(whole.old) :])
            )
            yield _Figure(whole.label | {"group": group, "value": value}, old, new)


def _keys(suite: list[DataSet], metric: str) -> tuple[list[list[str]], int]:
    """Each data set's keys of a metric, first those of the scopes that all have. And how many those are."""
    by_scope = [{split_scope(key)[0]: key for key in keys_in(data_set, metric)} for data_set in suite]
    shared = [scope for scope in by_scope[0] if all(scope in keys for keys in by_scope)]
    return [[keys[scope] for scope in dict.fromkeys([*shared, *keys])] for keys in by_scope], len(shared)


def _figures(suite: list[DataSet], metric: str, checked: _Checked) -> list[_Paired]:
    """The means come first. Where data sets share no split or direction, the mean is of each one's first."""

    def paired(figure: _Figure) -> _Paired:
        return figure, contest({"old": figure.old, "new": figure.new}, checked=checked)

    (keys, shared), found = _keys(suite, metric), []
    for data_set, of_data_set in zip(suite, keys, strict=True):
        try:
            for whole in (_whole(data_set, key) for key in of_data_set):
                found.append(paired(whole))
                found += map(paired, _groups(whole))
        except InputError as error:
            if not data_set.tags:
                raise
            raise InputError(f"In {tags_text(data_set.tags)}: {error}") from None
    places = range(max(shared, 1) if len(suite) > 1 else 0)
    return [paired(_mean(suite, [each[place] for each in keys])) for place in places] + found


def _sizes(figure: _Figure) -> Change:
    """The queries that either model counted in one trial, and the most results behind a data set."""
    old, new = (list(group_by(side, lambda record: record.member).values()) for side in figure[1:])
    runs = max(map(len, old)), max(map(len, new))
    queries = 0
    for before, after in zip(old, new, strict=True):
        first, second = before[0].estimate, after[0].estimate
        if first is None or second is None:
            return {"queries": None, "runs": runs}
        if before[0].queries is not None:
            return {"queries": len(np.union1d(before[0].queries, np.asarray(after[0].queries))), "runs": runs}
        for samples in group_by([*first.samples, *second.samples], lambda sample: sample.scope).values():
            queries += len(np.unique(np.concatenate([sample.counted for sample in samples])))
    return {"queries": queries, "runs": runs}


def changes_in(suite: list[DataSet], metrics: list[str], resamples: int, seed: int) -> list[Change]:
    """Each figure's change with its interval, and its p-value under one correction for them all."""
    checked: _Checked = {}
    every = (paired for metric in metrics for paired in _figures(suite, metric, checked))
    # Two spellings of a metric must not make two tests.
    figures = list({repr(figure.label): (figure, sides) for figure, sides in every}.values())
    quantities = {
        (number, side): quantity
        for number, (_, sides) in enumerate(figures)
        for side, quantity in sides.items()
    }
    pairs = {(number, "new"): (number, "old") for number in range(len(figures))}
    # The least p-value is one over the resamples, and it must stay significant after the correction.
    tests = sum(quantities[new].units > 1 for new in pairs)
    tested = assess(quantities, pairs, max(resamples, math.ceil(2 * tests / SIGNIFICANT)), seed)[1]
    corrected = dict(zip(tested, holm([each.p for each in tested.values()]), strict=True))
    changes = []
    for (figure, _), (new, old) in zip(figures, pairs.items(), strict=True):
        before, after, test = quantities[old].value, quantities[new].value, tested.get(new)
        change = figure.label | _sizes(figure) | {"old": before, "new": after, "change": after - before}
        change["covers_seeds"] = test is not None and test.covers_seeds
        if test is not None:
            change |= {"interval": test.interval, "p": corrected[new]}
        # Even if every unit fell, two of the ways to swap their values would be as extreme.
        least_p = 1 if test is None else 2.0 ** (1 - quantities[new].units) * len(tested)
        changes.append(change | {"too_few": change["queries"] is not None and least_p >= SIGNIFICANT})
    return changes


def _named(result: Result, scope: str, places: Array) -> dict[int, str | int]:
    return dict(zip(places.tolist(), result.details.queries_at(scope, places), strict=True))


def changed_queries_in(suite: list[DataSet], metric: str) -> list[NamedQueries]:
    """In each data set's first split and direction, for the data sets in which they are known."""
    found = []
    for data_set, (key, *_) in zip(suite, _keys(suite, metric)[0], strict=True):
        (tags, old, new), scope = data_set.holding(key), split_scope(key)[0]
        if (changed := fixed_and_broken(old, new, scope)) is not None:
            # A result of an earlier release knows no names.
            source = next((each for each in (*new, *old) if scope in each.details.query_names), new[0])
            found.append(NamedQueries(tags, *(_named(source, scope, places) for places in changed)))
    return found
