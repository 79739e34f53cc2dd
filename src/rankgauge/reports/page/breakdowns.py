"""The report's tables by group and by query."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from rankgauge.arrays import Array
from rankgauge.metrics.measure import Measure, split_scope
from rankgauge.reports.methods import breakdown, hardest_first, scopes
from rankgauge.reports.page.listing import Labelled, Listing, joined
from rankgauge.reports.strips import hardest_queries

MOST_TABLES = 12  # One more is made, so that the page knows whether to say that it leaves some out.
_HARDEST, _MOST_GROUPS, _MOST_COLUMNS = 10, 100, 6


def _by_group(results: Labelled, key: str) -> Listing | None:
    """Of results on one test set."""
    scope, group = split_scope(key)
    name = hardest_first(next(iter(results.values())), scope)[0]
    if group == "image" or not name:
        return None
    metric, having = Measure.of_key(name), [label for label, own in results.items() if name in own.per_query]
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
            *(metric.show(own[value][0]) if value in own else "–" for own in columns.values()),
        ]
        for value in values
    ]
    return Listing(caption, [group.capitalize(), "Queries", *columns], rows)


def group_tables(results: Labelled) -> list[Listing]:
    sharing: dict[tuple[str, str], Labelled] = {}
    for label, result in results.items():
        for key in result.query_groups:
            sharing.setdefault((key, result.details.fingerprint), {})[label] = result
    tables = (_by_group(own, key) for (key, _), own in sharing.items())
    return list(islice(filter(None, tables), MOST_TABLES + 1))


def _group_text(labels: Array) -> str:
    return " ".join(map(str, np.flatnonzero(labels))) if labels.ndim else str(labels)


def _hardest(results: Labelled) -> Iterator[Listing]:
    for label, result in results.items():
        for scope in scopes(result):
            name, ranked = hardest_queries(result, scope)
            if not name:
                continue
            metric = Measure.of_key(name)
            groups = {
                split_scope(k)[1]: v for k, v in result.query_groups.items() if split_scope(k)[0] == scope
            }
            rows = [
                [
                    str(query),
                    *(_group_text(own[query]) for own in groups.values()),
                    metric.show(result.per_query[name][query]),
                ]
                for query in ranked[:_HARDEST]
            ]
            values, caption = result.per_query[name][ranked], joined(label, scope)
            if len(values) > _HARDEST and values[_HARDEST] == (last := values[_HARDEST - 1]):
                more = np.count_nonzero(values[_HARDEST:] == last)
                caption = f"{caption}: {more:,} more at {metric.show(last)}"
            yield Listing(caption, ["Query", *map(str.capitalize, groups), metric.title], rows)


def query_tables(results: Labelled) -> list[Listing]:
    return list(islice(_hardest(results), MOST_TABLES + 1))
