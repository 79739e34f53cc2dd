"""The report's tables of metrics, thresholds and counts. Each is kept narrow enough for the page."""

from collections.abc import Iterator

import numpy as np

from rankgauge.errors import InputError
from rankgauge.metrics.measure import split_scope
from rankgauge.reports.compare import Request, tabulate
from rankgauge.reports.methods import Methods, common_metrics, spans_lengths, telling_tags
from rankgauge.reports.page.listing import Labelled, Listing, joined, labelled
from rankgauge.result import measures_of

_MOST_METRICS, _MOST_ROWS = 6, 60
_COUNTS = {"tp": "TP", "fp": "FP", "fn": "FN", "tn": "TN"}
_RATES = {"precision": "Precision", "recall": "Recall", "accuracy": "Accuracy", "f1": "F1", "far": "FAR"}


def _compared(methods: Methods) -> list[str]:
    # A table for each direction, or across code lengths for each metric.
    groups: dict[str, list[str]] = {}
    for name in common_metrics(methods):
        groups.setdefault(name if spans_lengths(methods) else split_scope(name)[0], []).append(name)
    blocks = list(dict.fromkeys(tag for results in methods.values() for tag in telling_tags(results)))
    return [
        tabulate(methods, Request(metrics=group[start : start + _MOST_METRICS], rows=blocks))[0]._repr_html_()
        for group in groups.values()
        for start in range(0, len(group), _MOST_METRICS)
    ]


def metric_tables(methods: Methods) -> tuple[list[str], str]:
    """The comparison's HTML, or where the results cannot be paired, each one's own and the reason."""
    try:
        return _compared(methods), ""
    except InputError as error:
        apart = [{label: [result]} for label, result in labelled(methods).items() if result.metrics]
        return [table for one in apart for table in _compared(one)], str(error)


def _cut(listing: Listing) -> Listing:
    if len(listing.rows) <= _MOST_ROWS:
        return listing
    caption = f"{listing.caption}: the first {_MOST_ROWS} of {len(listing.rows):,} rows"
    return listing._replace(caption=caption, rows=listing.rows[:_MOST_ROWS])


def _percent(rate: float) -> str:
    return f"{100 * rate:.2g}" if 0 < rate < 1e-3 else f"{100 * rate:.2f}"


def threshold_tables(results: Labelled) -> Iterator[Listing]:
    # With every digit, since a rounded threshold can give another operating point.
    rows = [
        [
            label,
            key,
            measures_of(result)[key].show(result[key]),
            "none" if np.isnan(own) else repr(float(own)),
        ]
        for label, result in results.items()
        for key, own in result.thresholds.items()
    ]
    if rows:
        yield _cut(
            Listing("The threshold behind each metric", ["Model", "Metric", "Value", "Threshold"], rows, 2)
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
        yield _cut(Listing("All pairs at fixed thresholds", head, rows))
