"""The report's plots, as images that the page holds itself."""

import base64
from collections.abc import Iterator
from typing import NamedTuple

from rankgauge.errors import InputError
from rankgauge.metrics.measure import split_scope
from rankgauge.reports.figures import PaperFigure
from rankgauge.reports.methods import Methods, everything, spans_lengths
from rankgauge.reports.plots import class_group, panels

_CURVES = {
    "pr_radius": "Precision and recall as the Hamming radius grows",
    "pr_rank": "Precision and recall as the ranking deepens",
    "cmc": "Cumulative match characteristic",
    "roc": "True and false accepts as the threshold moves",
    "pr_pairs": "Precision and recall of all pairs as the threshold moves",
    "open_set": "Open-set identification as the threshold moves",
}
_PIXELS_PER_INCH = 130
_LARGEST_SVG = 300_000  # bytes; a study's panels and bands are smaller as pixels
_MOST_BY_CLASS = 12  # results


class Chart(NamedTuple):
    caption: str
    source: str
    width: int


def _chart(caption: str, figure: PaperFigure) -> Chart:
    kind, content = "svg+xml", figure.as_bytes("svg")
    if len(content) > _LARGEST_SVG:
        kind, content = "png", figure.as_bytes("png", _PIXELS_PER_INCH)
    source = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    return Chart(caption, source, round(figure.get_figwidth() * _PIXELS_PER_INCH))


def _having(methods: Methods, curve: str) -> Methods:
    having = {
        name: [result for result in results if any(split_scope(key)[1] == curve for key in result.curves)]
        for name, results in methods.items()
    }
    return {name: results for name, results in having.items() if results}


def charts_of(methods: Methods) -> Iterator[Chart]:
    drawings = [(kind, caption, _having(methods, kind)) for kind, caption in _CURVES.items()]
    if spans_lengths(methods):
        drawings.append(("bits", "By code length", methods))
    results = everything(methods)
    if len(results) <= _MOST_BY_CLASS and all(map(class_group, results)):
        drawings.append(("per_class", "By class", methods))
    for kind, caption, shown in drawings:
        try:
            yield _chart(caption, panels(shown, kind))
        except InputError:  # No result has this curve, or they are of different tasks.
            continue
