"""Draws chosen queries, each in a row, with the top items of the methods side by side."""

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch, Rectangle

from rankgauge.errors import InputError
from rankgauge.io.markup import one_line
from rankgauge.io.pictures import open_picture
from rankgauge.reports.grouping import by_tags
from rankgauge.reports.plots import paper_figure
from rankgauge.reports.plots.chosen_queries import about_numbers, chosen_queries
from rankgauge.reports.plots.kind import Handles, Kind, Panel, PlotOptions, Series
from rankgauge.reports.records import Record, repeat_text, varying
from rankgauge.reports.retrieved import KeptItem, KeptRankings, Retrieved

_ACROSS, _FEWEST, _MOST_CAPTIONS = 10, 3, 5
_GAP, _PAD, _HEAD = 0.3, 0.06, 0.4  # in the widths of a picture, as are all lengths here
_SMALL, _LINE = 6, 0.1  # a font size, and its height in inches
_LEGEND = 0.35  # the height that it takes, in inches
_FRAMES: dict[str, dict[str, Any]] = {
    "query": {"edgecolor": "black", "linewidth": 0.8},
    "match": {"edgecolor": "#0072B2", "linewidth": 1.8},
    "wrong": {"edgecolor": "#D55E00", "linewidth": 1.2, "linestyle": (0, (2, 1))},
}


class _Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float


def _kept(record: Record) -> KeptRankings:
    kept = KeptRankings.of(record.result, record.scope)
    if kept is None:
        raise InputError(
            f"{record.method!r} has kept no items. Evaluate it with keep_top=10 (--keep-top 10)."
        )
    return kept


def _heading(series: Series) -> str:
    """Rankings cannot be averaged, so of several seeds the first is drawn, and named."""
    first, *others = series.records
    return one_line(f"{series.label}, {repeat_text(first.result) or 'trial 1'}" if others else series.label)


def _write(ax: Axes, x: float, y: float, text: str, size: float = _SMALL, align: str = "center") -> None:
    ax.text(x, y, text, fontsize=size, ha=align, va="center", parse_math=False, usetex=False)


def _fitted(text: str, box: _Box, inches: float) -> str:
    """As much of the text as the box holds. `inches` is the width of a picture."""
    return paper_figure.wrapped(
        text, 0.88 * box.width * inches * paper_figure.FONT / _SMALL, max(1, int(box.height * inches / _LINE))
    )


def _draw_item(ax: Axes, item: KeptItem, frame: str, cell: _Box, inches: float) -> None:
    box = _Box(cell.left + _PAD, cell.top + _PAD, cell.width - 2 * _PAD, cell.height - 2 * _PAD)
    x, y = box.left + box.width / 2, box.top + box.height / 2
    if item.path is None:
        label = "" if item.label is None else f" ({item.label})"
        _write(ax, x, y, _fitted(item.text + label, box, inches))
    else:
        try:
            picture = open_picture(item.path)
        except InputError as error:
            raise InputError(f"{error} Give its folder as image_root (--image-root).") from error
        picture.thumbnail((400, 400))
        scale = min(box.width / picture.width, box.height / picture.height)
        width, height = picture.width * scale, picture.height * scale
        box = _Box(x - width / 2, y - height / 2, width, height)
        ax.imshow(picture, extent=(box.left, box.left + width, box.top + height, box.top))
    ax.add_patch(Rectangle(box[:2], box.width, box.height, fill=False, clip_on=False, **_FRAMES[frame]))


def _draw_top(ax: Axes, top: list[Retrieved], block: _Box, inches: float) -> None:
    """Pictures stand in a row, and captions in a column."""
    for place, found in enumerate(top):
        cell = block._replace(left=block.left + place, width=1)
        if found.item.is_caption:
            height = (block.height - _GAP) / _MOST_CAPTIONS
            cell = block._replace(top=block.top + place * height, height=height)
        _draw_item(ax, found.item, "match" if found.hit else "wrong", cell, inches)


def _row_height(first: KeptItem) -> float:
    """That of a picture, so that people stand upright and scenes lie flat."""
    if first.is_caption:
        return 0.55 * _MOST_CAPTIONS + _GAP
    if first.path is None or not first.path.is_file():
        return 1
    picture = open_picture(first.path)
    return float(np.clip(picture.height / picture.width, 0.8, 2))


class ExamplePlot(Kind):
    wide = True
    takes_queries = True

    def drawable(self, options: PlotOptions, found: list[Record]) -> list[Record]:
        """Those of the first split and direction, since each numbers its queries anew."""
        if options.panels or options.xlim or options.ylim or options.xscale:
            raise InputError("examples has one panel and no axes. Leave out panels, xlim, ylim and xscale.")
        records = [record for record in found if record.scope == found[0].scope]
        # A method's trials may have other galleries, but its first one is drawn beside those of the others.
        drawn = [group[0] for group in by_tags(records, ["method", *varying(records)]).values()]
        if len({_kept(record).result.details.scopes[record.scope].truth for record in drawn}) > 1:
            raise InputError("These results are of different test sets. Choose one with where (--where).")
        return records

    def draw(self, ax: Axes, all_series: list[Series], options: PlotOptions) -> Handles:
        models = [_kept(series.records[0]) for series in all_series]
        queries = chosen_queries(options.queries, all_series, models)
        k = max(_FEWEST, math.ceil(_ACROSS / len(models)))
        rows = [[kept.ranking(query, k) for kept in models] for query in queries]
        sample = rows[0][0]
        first = sample.top[0].item if sample.top else sample.query
        if not first.is_caption:
            k = max(1, *(len(ranking.top) for rankings in rows for ranking in rankings))
        height, query_width = _row_height(first), 1
        if sample.query.is_caption or first.is_caption:
            height, query_width = max(height, 1.1), 3
        lefts = [query_width + _GAP + number * (k + _GAP) for number in range(len(models))]
        width = lefts[-1] + k
        inches = options.width / width if options.width else paper_figure.PAGE / max(width, _ACROSS)
        if options.height:
            inches = min(inches, (options.height - _LEGEND) / (len(rows) * height + _HEAD))

        _write(ax, query_width / 2, -_HEAD / 2, "Query", paper_figure.FONT)
        for left, series in zip(lefts, all_series, strict=True):
            _write(
                ax,
                left + k / 2,
                -_HEAD / 2,
                paper_figure.wrapped(_heading(series), k * inches),
                paper_figure.FONT,
            )
        for row, rankings in enumerate(rows):
            _draw_item(ax, rankings[0].query, "query", _Box(0, row * height, query_width, height), inches)
            for left, ranking in zip(lefts, rankings, strict=True):
                top = ranking.top[:_MOST_CAPTIONS] if first.is_caption else ranking.top
                _draw_top(ax, top, _Box(left, row * height, k, height), inches)
        ax.set(xlim=(0, width), ylim=(len(rows) * height, -_HEAD), aspect="equal")
        ax.set_axis_off()
        if isinstance(ax.figure, paper_figure.PaperFigure) and not options.height:
            ax.figure.set_size_inches(width * inches, (len(rows) * height + _HEAD) * inches + 0.15)
        return {name: Patch(fill=False, label=name, **_FRAMES[name]) for name in ("match", "wrong")}

    def warnings(self, panels: list[Panel], options: PlotOptions) -> list[str]:
        return about_numbers(options.queries, _kept(panels[0].series[0].records[0]))
