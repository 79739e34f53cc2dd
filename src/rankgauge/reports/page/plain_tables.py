"""Makes the page's tables of metrics, thresholds, groups and hard queries, for one data set."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from markupsafe import Markup, escape

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.metrics.measure import Measure, split_scope
from rankgauge.reports.grouping import group_by, spans_lengths, trials_of
from rankgauge.reports.loading import Gathered
from rankgauge.reports.page.wording import (
    Labelled,
    joined,
    labelled,
    metric_title,
    query_title,
    scope_title,
)
from rankgauge.reports.records import Record, records_of, scopes_of, tag_text
from rankgauge.reports.retrieved import hardest_first, query_texts, telling_metric
from rankgauge.reports.selection import common_metrics
from rankgauge.reports.statistics.groups import breakdown
from rankgauge.reports.tables import TableOptions, tabulate
from rankgauge.reports.tables.style import HTML
from rankgauge.reports.tables.table import grid_of
from rankgauge.result import Result, measures_of

# In ems. On a screen narrower than the first of these that holds it, a table shows each row as a card.
WIDTHS = (23, 32, 44, 60, 76, 200)
MOST_TABLES = 12  # One more is made, so that the page knows whether to say that it leaves some out.
_CHARACTER, _PADDING, _LONGEST_UNBROKEN = 0.56, 1.0, 14  # two widths in ems, and a number of characters
_MOST_METRICS, _MOST_ROWS, _HARDEST, _MOST_GROUPS, _MOST_COLUMNS = 6, 60, 10, 100, 6
_MOST_WEAK, _FEWEST_QUERIES = 12, 3  # Fewer are hard queries, and not a weak group.
_COUNTS = {"tp": "TP", "fp": "FP", "fn": "FN", "tn": "TN"}
_RATES = {"precision": "Precision", "recall": "Recall", "accuracy": "Accuracy", "f1": "F1", "far": "FAR"}


class PlainTable(NamedTuple):
    """Rows of text under a caption. The first `words` columns hold words, and the rest numbers."""

    caption: str
    head: list[str]
    rows: Sequence[Sequence[str]]
    words: int = 1
    legend: str = ""

    def _characters(self, column: int) -> int:
        """Words wrap, and so does a heading. A number stays on its line."""
        cells = [row[column] for row in self.rows]
        longest = max(map(len, self.head[column].split()), default=0) + 1  # It is bold.
        if column < self.words:
            return min(_LONGEST_UNBROKEN, max([longest, *map(len, cells)]))
        lines = (line for cell in cells for line in str(cell).split("<br>"))
        return max([min(longest, _LONGEST_UNBROKEN), *(len(re.sub("<.*?>", "", line)) for line in lines)])

    def classes(self, column: int, text: str) -> str:
        """For CSS. Only a cell with a long word, as users' names may have, breaks within words."""
        words = re.sub("<.*?>", " ", escape(text)).split()
        is_long = any(len(word) > _LONGEST_UNBROKEN for word in words)
        return " ".join(["word"] * (0 < column < self.words) + ["long"] * is_long)

    @property
    def width(self) -> int:
        """The first of `WIDTHS` in which no number is broken."""
        needed = sum(_CHARACTER * self._characters(column) + _PADDING for column in range(len(self.head)))
        return next((width for width in WIDTHS if needed <= width), WIDTHS[-1])


def _comparison(records: list[Record], keys: list[str]) -> PlainTable:
    """The cells of `compare`, for some metrics of one scope, or for one metric at each code length."""
    grid, legend = grid_of(tabulate(Gathered(records), TableOptions(metrics=keys))[0], HTML)
    result, heads = records[0].result, []
    for column in grid.arrangement.columns:
        tags = dict(zip(grid.arrangement.column_tags, column, strict=True))
        bits = tags.get("bits")
        heads.append(
            joined(metric_title(str(tags["metric"]), result), tag_text("bits", bits) if bits else "")
        )
    # The grid has escaped its texts. A p-value goes below its interval, to keep the columns narrow.
    rows = [
        list(map(Markup, [*row.labels, *(cell.replace("] p", "]<br>p") for cell in row.cells)]))
        for row in grid.rows()
    ]
    if grid.marks_best and "is bold" not in legend:
        legend = f"The best of each column is bold. {legend}"
    caption = scope_title(split_scope(keys[0])[0], result)
    return PlainTable(caption, [*map(Markup, grid.corner), *heads], rows, len(grid.corner), Markup(legend))


def _compared(records: list[Record]) -> list[PlainTable]:
    # A table for each direction, or across code lengths for each metric.
    by_length = spans_lengths(records)
    groups = group_by(common_metrics(records), lambda key: key if by_length else split_scope(key)[0])
    return [
        _comparison(records, group[start : start + _MOST_METRICS])
        for group in groups.values()
        for start in range(0, len(group), _MOST_METRICS)
    ]


def metric_tables(records: list[Record]) -> tuple[list[PlainTable], str]:
    """The comparison, or where the results cannot be paired, a table for each and the reason."""
    try:
        return _compared(records), ""
    except InputError as error:
        every = labelled(trials_of(records))
        apart = [records_of([label], [result]) for label, result in every.items() if result.metrics]
        return [table for one in apart for table in _compared(one)], str(error) if apart else ""


def _cut(table: PlainTable) -> PlainTable:
    if len(table.rows) <= _MOST_ROWS:
        return table
    caption = f"{table.caption}: the first {_MOST_ROWS} of {len(table.rows):,} rows"
    return table._replace(caption=caption, rows=table.rows[:_MOST_ROWS])


def _percent(rate: float) -> str:
    return f"{100 * rate:.2g}" if 0 < rate < 1e-3 else f"{100 * rate:.2f}"


def scoped_title(key: str, result: Result) -> str:
    return joined(scope_title(split_scope(key)[0], result), metric_title(key, result))


def threshold_tables(results: Labelled) -> Iterator[PlainTable]:
    # With every digit, since a rounded threshold can give another operating point.
    rows = [
        [
            label,
            scoped_title(key, result),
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
            joined(label, scope_title(scope, result)),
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


class _Weak(NamedTuple):
    gap: float  # as tables print it
    row: list[str]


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
            yield _Weak(gap * metric.scale, [f"{group} {value}", label, scoped_title(name, result), *numbers])


def weakest_groups(results: Labelled) -> PlainTable | None:
    kinds = [
        sorted(_weak_in(label, result, key), reverse=True)
        for label, result in results.items()
        for key in result.query_groups
    ]
    each = min(3, max(1, _MOST_WEAK // max(1, len(kinds))))
    weakest = [weak for of_kind in kinds for weak in of_kind[:each]]
    caption = f"The weakest of each kind, among groups of {_FEWEST_QUERIES} queries or more"
    if len(weakest) > _MOST_WEAK:
        weakest = sorted(weakest, reverse=True)[:_MOST_WEAK]
        caption = joined(caption, f"cut to the {_MOST_WEAK} widest gaps")
    head = ["Group", "Model", "Metric", "Queries", "In the group", "Overall", "Worse by"]
    return PlainTable(caption, head, [weak.row for weak in weakest], 3) if weakest else None


def _by_group(results: Labelled, key: str) -> PlainTable | None:
    """Of results on one test set."""
    (scope, group), any_result = split_scope(key), next(iter(results.values()))
    name = telling_metric(any_result, scope)
    if group == "image" or not name:
        return None
    metric = Measure.of_key(name)
    having = [label for label, result in results.items() if name in result.per_query]
    columns = {label: breakdown(results[label], name, group) for label in having[:_MOST_COLUMNS]}
    first = next(iter(columns.values()))
    values, caption = list(first), f"{scoped_title(name, any_result)} per {group}"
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
            if not len(ranked):
                continue
            metric, shown = Measure.of_key(name), ranked[:_HARDEST].tolist()
            groups = {
                split_scope(k)[1]: v for k, v in result.query_groups.items() if split_scope(k)[0] == scope
            }
            rows = [
                [
                    text,
                    *(_group_text(labels[query]) for labels in groups.values()),
                    metric.show(result.per_query[name][query]),
                ]
                for query, text in zip(shown, query_texts(result, scope, shown), strict=True)
            ]
            values, caption = result.per_query[name][ranked], joined(label, scope_title(scope, result))
            caption += f": the worst {len(shown)}"
            if len(values) > _HARDEST and values[_HARDEST] == (last := values[_HARDEST - 1]):
                more = np.count_nonzero(values[_HARDEST:] == last)
                caption += f", with {more:,} more at {metric.show(last)}"
            head = ["Query", *map(str.capitalize, groups), query_title(name, result)]
            yield PlainTable(caption, head, rows, 1 + len(groups))


def query_tables(results: Labelled) -> list[PlainTable]:
    return list(islice(_hardest(results), MOST_TABLES + 1))
