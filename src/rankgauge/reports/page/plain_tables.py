"""Labels the results on the page, and makes its tables of metrics, thresholds, groups and queries."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.metrics.measure import Measure, split_scope
from rankgauge.reports.grouping import Trials, group_by, setting_tags, spans_lengths, trials_of
from rankgauge.reports.loading import Gathered
from rankgauge.reports.records import Record, records_of, repeat_text, scopes_of
from rankgauge.reports.retrieved import hardest_first, telling_metric
from rankgauge.reports.selection import common_metrics
from rankgauge.reports.statistics.groups import breakdown
from rankgauge.reports.tables.compare import TableOptions, tabulate
from rankgauge.result import Result, measures_of

Labelled = dict[str, Result]
_MOST_METRICS, _MOST_ROWS = 6, 60
_COUNTS = {"tp": "TP", "fp": "FP", "fn": "FN", "tn": "TN"}
_RATES = {"precision": "Precision", "recall": "Recall", "accuracy": "Accuracy", "f1": "F1", "far": "FAR"}
MOST_TABLES = 12  # One more is made, so that the page knows whether to say that it leaves some out.
_HARDEST, _MOST_GROUPS, _MOST_COLUMNS = 10, 100, 6


class PlainTable(NamedTuple):
    """Rows of plain text under a caption. The first `words` columns hold words, and the rest numbers."""

    caption: str
    head: list[str]
    rows: list[list[str]]
    words: int = 1


def _repeat_texts(trials: list[Result]) -> list[str]:
    """Such as "seed 42" for each. They are counted only where their tags do not tell them apart."""
    texts = list(map(repeat_text, trials))
    if all(texts) and len(set(texts)) == len(texts):
        return texts
    word = "result" if any(texts) else "trial"
    return [joined(text, f"{word} {number}") for number, text in enumerate(texts, 1)]


def labelled(groups: Trials, first_trials: bool = False) -> Labelled:
    """Each result under its label on the page, such as "ours, COCO, seed 42"."""
    found = {}
    for label, trials in groups.items():
        texts = _repeat_texts(trials) if len(trials) > 1 else [""]
        for text, result in list(zip(texts, trials, strict=True))[: 1 if first_trials else None]:
            found[joined(label, text)] = result
    return found


def joined(*parts: str) -> str:
    return ", ".join(filter(None, parts))


def _compared(records: list[Record]) -> list[str]:
    # A table for each direction, or across code lengths for each metric.
    by_length = spans_lengths(records)
    groups = group_by(common_metrics(records), lambda key: key if by_length else split_scope(key)[0])
    gathered, blocks = Gathered(records), setting_tags(records)
    return [
        tabulate(gathered, TableOptions(metrics=group[start : start + _MOST_METRICS], rows=blocks))[
            0
        ]._repr_html_()
        for group in groups.values()
        for start in range(0, len(group), _MOST_METRICS)
    ]


def metric_tables(records: list[Record]) -> tuple[list[str], str]:
    """The comparison's HTML, or where the results cannot be paired, a table for each and the reason."""
    try:
        return _compared(records), ""
    except InputError as error:
        every = labelled(trials_of(records))
        apart = [records_of([label], [result]) for label, result in every.items() if result.metrics]
        return [table for one in apart for table in _compared(one)], str(error)


def _cut(table: PlainTable) -> PlainTable:
    if len(table.rows) <= _MOST_ROWS:
        return table
    caption = f"{table.caption}: the first {_MOST_ROWS} of {len(table.rows):,} rows"
    return table._replace(caption=caption, rows=table.rows[:_MOST_ROWS])


def _percent(rate: float) -> str:
    return f"{100 * rate:.2g}" if 0 < rate < 1e-3 else f"{100 * rate:.2f}"


def threshold_tables(results: Labelled) -> Iterator[PlainTable]:
    # With every digit, since a rounded threshold can give another operating point.
    rows = [
        [
            label,
            key,
            measures_of(result)[key].show(result[key]),
            "none" if np.isnan(threshold) else repr(float(threshold)),
        ]
        for label, result in results.items()
        for key, threshold in result.thresholds.items()
    ]
    if rows:
        yield _cut(
            PlainTable("The threshold behind each metric", ["Model", "Metric", "Value", "Threshold"], rows, 2)
        )
    rows = [
        [
            joined(label, scope),
            str(threshold),
            *(f"{table[name][row]:,}" for name in _COUNTS),
            *(_percent(table[name][row]) for name in _RATES),
        ]
        for label, result in results.items()
        for scope, table in result.details.confusion.items()
        for row, threshold in enumerate(table["threshold"])
    ]
    if rows:
        head = ["Model", "Threshold", *_COUNTS.values(), *_RATES.values()]
        yield _cut(PlainTable("All pairs at fixed thresholds", head, rows))


def _by_group(results: Labelled, key: str) -> PlainTable | None:
    """Of results on one test set."""
    scope, group = split_scope(key)
    name = telling_metric(next(iter(results.values())), scope)
    if group == "image" or not name:
        return None
    metric, having = (
        Measure.of_key(name),
        [label for label, result in results.items() if name in result.per_query],
    )
    columns = {label: breakdown(results[label], name, group) for label in having[:_MOST_COLUMNS]}
    first = next(iter(columns.values()))
    values, caption = list(first), f"{metric.title} per {group}"
    if len(values) > _MOST_GROUPS:
        values = sorted(first, key=first.__getitem__, reverse=metric.definition.less_is_better)[:_MOST_GROUPS]
        caption += f": the {_MOST_GROUPS} hardest of {len(first)}"
    if len(having) > len(columns):
        caption += f", for {len(columns)} of {len(having)} results"
    rows = [
        [
            str(value),
            str(first[value][1]),
            *(metric.show(column[value][0]) if value in column else "–" for column in columns.values()),
        ]
        for value in values
    ]
    return PlainTable(caption, [group.capitalize(), "Queries", *columns], rows)


def group_tables(results: Labelled) -> list[PlainTable]:
    sharing: dict[tuple[str, str], Labelled] = {}
    for label, result in results.items():
        for key in result.query_groups:
            sharing.setdefault((key, result.details.fingerprint), {})[label] = result
    tables = (_by_group(group, key) for (key, _), group in sharing.items())
    return list(islice(filter(None, tables), MOST_TABLES + 1))


def _group_text(labels: Array) -> str:
    return " ".join(map(str, np.flatnonzero(labels))) if np.ndim(labels) else str(labels)


def _hardest(results: Labelled) -> Iterator[PlainTable]:
    for label, result in results.items():
        for scope in scopes_of(result):
            name, ranked = hardest_first(result, scope)
            if not name:
                continue
            metric = Measure.of_key(name)
            groups = {
                split_scope(k)[1]: v for k, v in result.query_groups.items() if split_scope(k)[0] == scope
            }
            rows = [
                [
                    str(query),
                    *(_group_text(labels[query]) for labels in groups.values()),
                    metric.show(result.per_query[name][query]),
                ]
                for query in ranked[:_HARDEST]
            ]
            values, caption = result.per_query[name][ranked], joined(label, scope)
            if len(values) > _HARDEST and values[_HARDEST] == (last := values[_HARDEST - 1]):
                more = np.count_nonzero(values[_HARDEST:] == last)
                caption = f"{caption}: {more:,} more at {metric.show(last)}"
            yield PlainTable(caption, ["Query", *map(str.capitalize, groups), metric.title], rows)


def query_tables(results: Labelled) -> list[PlainTable]:
    return list(islice(_hardest(results), MOST_TABLES + 1))
