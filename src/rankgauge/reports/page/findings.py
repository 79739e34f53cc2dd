"""Finds what the page starts with: the main numbers, what changed, weak groups and warnings."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from rankgauge.errors import InputError, without_numbers
from rankgauge.metrics.measure import Measure, split_scope
from rankgauge.reports.diff import diff_quietly, rows_of, sentences_of
from rankgauge.reports.grouping import by_method
from rankgauge.reports.loading import Gathered
from rankgauge.reports.page.plain_tables import Labelled, PlainTable, joined
from rankgauge.reports.records import results_of
from rankgauge.reports.retrieved import telling_metric
from rankgauge.reports.statistics.groups import breakdown
from rankgauge.result import Result, measures_of

_MOST_HEADLINES, _MOST_NUMBERS, _MOST_ROWS = 4, 6, 12
_FEWEST_QUERIES = 3  # Fewer are hard queries, and not a weak group.


class ShownChange(NamedTuple):
    table: PlainTable
    sentences: list[str]


class _Weak(NamedTuple):
    gap: float  # as tables print it
    row: list[str]


def headlines(results: Labelled) -> dict[str, str]:
    """Each result's first numbers, unless the results are so many that only a table can hold them."""
    if len(results) > _MOST_HEADLINES:
        return {}
    found = {}
    for label, result in results.items():
        measures = [measure for measure in measures_of(result).values() if not measure.definition.auxiliary]
        if len(measures) > _MOST_NUMBERS:  # Each split and direction then gets its first metrics.
            names = list(dict.fromkeys(measure.name for measure in measures))
            names = names[: max(1, _MOST_NUMBERS // len(result.details.scopes))]
            measures = [measure for measure in measures if measure.name in names]
        found[label] = " · ".join(
            f"{measure} {measure.show(result[str(measure)])}" for measure in measures[:_MOST_NUMBERS]
        )
    return found


def _says(name: str, words: set[str]) -> bool:
    return not words.isdisjoint(re.findall("[a-z]+", name.lower()))


def old_first(gathered: Gathered) -> tuple[Gathered, list[str]]:
    """Of two methods the first counts as old. Warn unless the user chose that order, and meant it."""
    methods, results = list(by_method(gathered.records)), results_of(gathered.records)
    if len(methods) != 2 or (len(results) > 2 and not any(r.details.items for r in results)):
        return gathered, []  # The page shows no change.
    first, second = methods
    old, new = {"old", "before"}, {"new", "after"}
    forwards, backwards = _says(first, old) and _says(second, new), _says(first, new) and _says(second, old)
    if backwards and not forwards and gathered.from_folder:
        return replace(gathered, records=sorted(gathered.records, key=lambda each: each.method == first)), []
    if forwards or not (backwards or gathered.from_folder):
        return gathered, []
    why = "its file's name sorts first" if gathered.from_folder else "it was given first"
    return gathered, [
        f"{first!r} is taken as the old model and {second!r} as the new, since {why}. To choose, name the "
        "results one by one, the old first."
    ]


def change_between(methods: list[str], results: Labelled) -> ShownChange | None:
    """From the first of two models to the second."""
    if len(methods) != 2 or len(results) != 2:
        return None
    (old_name, old), (new_name, new) = results.items()
    try:
        diff = diff_quietly(old, new)[0]
    except InputError:  # They do not pair, which the table of results explains.
        return None
    head, *rows = rows_of(diff)
    return ShownChange(
        PlainTable(f"From {old_name} (old) to {new_name} (new)", head, rows), sentences_of(diff)
    )


def _weak_in(label: str, result: Result, key: str) -> Iterator[_Weak]:
    """The groups of one kind that are worse than the whole."""
    scope, group = split_scope(key)
    name = telling_metric(result, scope)
    if group == "image" or name not in result:
        return
    metric, overall = Measure.of_key(name), result[name]
    sign = -1 if metric.definition.less_is_better else 1
    for value, (in_group, queries) in breakdown(result, name, group).items():
        gap = sign * (overall - in_group)
        if queries >= _FEWEST_QUERIES and gap > 0 and metric.show(in_group) != metric.show(overall):
            numbers = [str(queries), *map(metric.show, (in_group, overall, gap))]
            yield _Weak(gap * metric.scale, [f"{group} {value}", label, name, *numbers])


def weakest_groups(results: Labelled) -> PlainTable | None:
    kinds = [
        sorted(_weak_in(label, result, key), reverse=True)
        for label, result in results.items()
        for key in result.query_groups
    ]
    each = min(3, max(1, _MOST_ROWS // max(1, len(kinds))))
    weakest = [weak for of_kind in kinds for weak in of_kind[:each]]
    caption = f"The weakest of each kind, among groups of {_FEWEST_QUERIES} queries or more"
    if len(weakest) > _MOST_ROWS:
        weakest = sorted(weakest, reverse=True)[:_MOST_ROWS]
        caption = joined(caption, f"cut to the {_MOST_ROWS} widest gaps")
    head = ["Group", "Model", "Metric", "Queries", "In the group", "Overall", "Worse by"]
    return PlainTable(caption, head, [weak.row for weak in weakest], 3) if weakest else None


def warnings_of(results: Labelled) -> list[tuple[str, str]]:
    """Who warns, and of what. In a study, a warning that many results share is given once."""
    every = [(label, warning) for label, result in results.items() for warning in result.warnings]
    if len(results) <= _MOST_HEADLINES:
        return every
    alike: dict[str, list[tuple[str, str]]] = {}
    for label, warning in every:
        alike.setdefault(without_numbers(warning), []).append((label, warning))
    return [
        (f"{label} (and {len(others)} more like it)" if others else label, warning)
        for (label, warning), *others in alike.values()
    ]
