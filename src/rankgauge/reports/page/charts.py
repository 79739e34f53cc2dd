"""Draws the curves of one data set, each panel as a picture narrow enough for a phone."""

import base64
from collections.abc import Iterator
from typing import NamedTuple

from rankgauge.errors import InputError
from rankgauge.metrics.measure import split_scope
from rankgauge.reports.grouping import spans_lengths
from rankgauge.reports.page.wording import joined
from rankgauge.reports.plots import column_panels
from rankgauge.reports.plots.metric_plots import class_group
from rankgauge.reports.plots.paper_figure import PaperFigure
from rankgauge.reports.records import Record, results_of

_CURVES = {
    "pr_radius": "Precision and recall as the Hamming radius grows",
    "pr_rank": "Precision and recall as the ranking deepens",
    "cmc": "Cumulative match characteristic",
    "roc": "True and false accepts as the threshold moves",
    "pr_pairs": "Precision and recall of all pairs as the threshold moves",
    "open_set": "Open-set identification as the threshold moves",
    "score_histogram": "Scores of matches and of other pairs",
}
_PIXELS_PER_INCH = 120
_LARGEST_SVG, _ALLOWED_BYTES = 80_000, 3_500_000  # Long curves and bands are smaller as pixels.
_MOST_BY_CLASS = 12  # results


class Chart(NamedTuple):
    caption: str
    source: str
    width: int


def _chart(caption: str, figure: PaperFigure) -> Chart:
    kind, content = "svg+xml", figure.as_bytes("svg")
    if len(content) > _LARGEST_SVG:
        kind, content = "png", figure.as_bytes("png", 180)
    source = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    return Chart(caption, source, round(figure.get_figwidth() * _PIXELS_PER_INCH))


def _having(records: list[Record], curve: str) -> list[Record]:
    return [each for each in records if any(split_scope(key)[1] == curve for key in each.result.curves)]


def _figures(records: list[Record], methods: list[str]) -> Iterator[tuple[str, PaperFigure]]:
    drawings = [("bits", "By code length", records)] if spans_lengths(records) else []
    drawings += [(kind, caption, _having(records, kind)) for kind, caption in _CURVES.items()]
    results = results_of(records)
    if len(results) <= _MOST_BY_CLASS and all(map(class_group, results)):
        drawings.append(("per_class", "By class", records))
    for kind, caption, shown in drawings:
        try:
            panels = column_panels(shown, kind, methods) if shown else []
        except InputError:  # They are of different tasks.
            continue
        yield from ((joined(caption, title), figure) for title, figure in panels)


def charts_of(records: list[Record], methods: list[str], parts: int) -> tuple[list[Chart], bool]:
    """As many as fit in the share of one of the page's `parts`, and whether that left some out."""
    charts, room = list[Chart](), _ALLOWED_BYTES / parts
    for caption, figure in _figures(records, methods):
        chart = _chart(caption, figure)
        room -= len(chart.source)
        if room < 0:
            return charts, True
        charts.append(chart)
    return charts, False
