"""Puts panels on a figure, with their titles, shared limits and legend."""

import math
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.legend import Legend

from rankgauge.errors import InputError
from rankgauge.reports.grouping import group_by
from rankgauge.reports.plots import paper_figure
from rankgauge.reports.plots.kind import Handles, Kind, Panel, PlotOptions
from rankgauge.reports.plots.paper_figure import LINE_HEIGHT, PaperFigure, text_width, wrapped
from rankgauge.reports.plots.plot_titles import value_title
from rankgauge.reports.records import REPEATS

# Code lengths and directions are read against each other. Data sets and metrics are not.
_SAME_SCALE = ("bits", "direction", "method", *REPEATS)
_MOST_INSIDE = 6  # entries of a legend that lies on the axes
_MOST_COLUMNS, _MOST_LINES = 5, 3
# In inches:
_LEGEND_ROW, _HANDLE, _Y_AXIS = 0.17, 0.5, 0.6
_LEAST_PANEL = 0.9


def _columns(panels: list[Panel], kind: Kind) -> int:
    """With several tags, a column for each value of the last, unless that would leave a hole."""
    if kind.wide:
        return 1
    values = [{panel.tags[tag] for panel in panels} for tag in panels[0].tags]
    *earlier, last = (len(each) for each in values if len(each) > 1)
    last_tag = [tag for tag, each in zip(panels[0].tags, values, strict=True) if len(each) > 1][-1]
    rows = {tuple(value for tag, value in panel.tags.items() if tag != last_tag) for panel in panels}
    if earlier and last <= _MOST_COLUMNS and len(rows) * last == len(panels):
        return last
    if len(panels) <= 4:
        return len(panels)
    return min((4, 3), key=lambda columns: -len(panels) % columns)


class _LegendShape(NamedTuple):
    texts: dict[str, str]  # by label, broken into lines
    columns: int
    height: float


def _legend_shape(labels: list[str], width: float, figure_height: float | None) -> _LegendShape:
    """The fewest rows that fit the width. It takes at most a third of a figure whose height is set."""
    most_lines = math.inf if figure_height is None else max(1, figure_height / 3 // _LEGEND_ROW)
    fitting = max(1, int(width / (_HANDLE + max(map(text_width, labels)))))
    rows = int(min(math.ceil(len(labels) / fitting), most_lines))
    columns, lines = math.ceil(len(labels) / rows), int(min(_MOST_LINES, most_lines / rows))
    texts = {label: wrapped(label, width / columns - _HANDLE, lines) for label in labels}
    breaks = sum(text.count("\n") for text in texts.values())
    return _LegendShape(texts, columns, _LEGEND_ROW * rows + LINE_HEIGHT * math.ceil(breaks / columns))


def _bold(panels: list[Panel]) -> set[str]:
    return {series.label for panel in panels for series in panel.series if series.style.emphasis > 0}


def _set_limits(ax: Axes, options: PlotOptions) -> None:
    if options.xlim is not None:
        ax.set_xlim(*options.xlim)
    if options.ylim is not None:
        ax.set_ylim(*options.ylim)
    if options.xlim is None and options.ylim is None:
        return
    # A marker on the edge, such as Rank-1 with xlim=(1, 20), is shown whole.
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    for line in ax.lines:
        xs, ys = np.asarray(line.get_xydata()).T
        if np.all((left <= xs) & (xs <= right) & (bottom <= ys) & (ys <= top)):
            line.set(clip_on=False, in_layout=False)


def _hides_data(legend: Legend, ax: Axes) -> bool:
    ax.figure.draw_without_rendering()  # type: ignore[union-attr]
    box = legend.get_window_extent()
    outlines = [line.get_path() for line in ax.lines] + [patch.get_path() for patch in ax.patches]
    paths = map(ax.transData.transform_path, outlines)
    return any(path.intersects_bbox(box, filled=False) for path in paths)


def single_panel(panel: Panel, kind: Kind, options: PlotOptions, ax: Axes | None) -> Axes:
    """The legend goes above the axes where it would hide a line, unless the axes are the user's."""
    figure = None
    if ax is None:
        usual = paper_figure.PAGE if kind.wide else paper_figure.COLUMN
        figure = PaperFigure(options.width or usual, options.height or 2.6)
        ax = figure.subplots()
    elif options.size is not None:
        raise InputError("The figure of ax has its size already. Leave out size, or ax.")
    handles, bold = kind.draw(ax, panel.series, options), _bold([panel])
    _set_limits(ax, options)
    paper_figure.fit_labels(ax)
    if not handles:
        return ax
    width = paper_figure.inches_of(ax)[0] if figure is None else figure.get_figwidth() - _Y_AXIS
    fits_inside = len(handles) <= _MOST_INSIDE and _HANDLE + max(map(text_width, handles)) < 0.9 * width
    if not kind.wide and (figure is None or fits_inside):
        texts = {label: wrapped(label, width - _HANDLE, _MOST_LINES) for label in handles}
        inside = paper_figure.legend(ax, handles, texts, bold, loc="best")
        if figure is None or not _hides_data(inside, ax):
            return ax
    texts, columns, height = _legend_shape(list(handles), width, options.height)
    paper_figure.legend(ax, handles, texts, bold, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=columns)
    if figure is not None and options.height is None:
        figure.set_figheight(figure.get_figheight() + height)
    return ax


def title_parts(panel: Panel, options: PlotOptions) -> list[str]:
    return [value_title(tag, panel.series[0].records[0], options.names) for tag in panel.tags]


def _titles(panels: list[Panel], room: float, options: PlotOptions) -> list[str]:
    """If one is wider than `room` inches, all break before their last tag."""
    titles = []
    for number, panel in enumerate(panels):
        letter = ascii_lowercase[number % 26] * (1 + number // 26)
        first, *others = title_parts(panel, options)
        titles.append([f"({letter}) {first}", *others])
    if all(text_width(", ".join(parts)) <= room for parts in titles):
        return [wrapped(", ".join(parts), room) for parts in titles]
    broken = ([", ".join(parts[:-1]), parts[-1]] for parts in titles)
    most_lines = _MOST_LINES if options.height is None else 1
    return ["\n".join(wrapped(row, room, most_lines) for row in rows if row) for rows in broken]


def _add_axes(figure: PaperFigure, count: int, columns: int) -> list[Axes]:
    """A last row that is not full is centred."""
    rows, spare = math.ceil(count / columns), -count % columns
    if not spare:
        grid = figure.add_gridspec(rows, columns)
        return [figure.add_subplot(grid[number]) for number in range(count)]
    halves, axes = figure.add_gridspec(rows, 2 * columns), []
    for row, column in (divmod(number, columns) for number in range(count)):
        left = 2 * column + (spare if row == rows - 1 else 0)
        axes.append(figure.add_subplot(halves[row, left : left + 2]))
    return axes


def several_panels(panels: list[Panel], kind: Kind, options: PlotOptions) -> Axes:
    """A figure of the page's width, with one legend below. Returns its first panel."""
    columns, width = _columns(panels, kind), options.width or paper_figure.PAGE
    rows, titles = math.ceil(len(panels) / columns), _titles(panels, width / columns - 0.45, options)
    panel_height = 2.3 if kind.wide else min(max(0.7 * width / columns + 0.4, 1.5), 2.3 if rows == 1 else 2.0)
    height = rows * (panel_height + LINE_HEIGHT * max(title.count("\n") for title in titles)) + 0.1
    if options.size is not None and min(width / columns, (options.height or height) / rows) < _LEAST_PANEL:
        raise InputError(
            f"This size is too small for {rows} × {columns} panels. Give each at least {_LEAST_PANEL} inches."
        )
    figure = PaperFigure(width, options.height or height)
    axes = _add_axes(figure, len(panels), columns)
    handles: Handles = {}
    for ax, panel, title in zip(axes, panels, titles, strict=True):
        handles |= kind.draw(ax, panel.series, options)
        ax.set_title(title, fontsize=paper_figure.FONT, parse_math=False, usetex=False)

    def scale_of(number: int) -> tuple[object, ...]:
        return tuple(value for tag, value in panels[number].tags.items() if tag not in _SAME_SCALE)

    for numbers in group_by(range(len(panels)), scale_of).values():
        kind.share_scale([axes[number] for number in numbers])
    for number, ax in enumerate(axes):
        _set_limits(ax, options)
        paper_figure.fit_labels(ax)
        if number % columns and ax.get_ylabel() == axes[number - 1].get_ylabel():
            ax.yaxis.label.set_visible(False)
    height += rows * LINE_HEIGHT * max(ax.get_xlabel().count("\n") for ax in axes)
    if handles:
        # In the order of the methods, whichever panel each first appears in.
        places = {series.label: series.place for panel in panels for series in panel.series}
        labels = list(handles) if kind.one_series else sorted(handles, key=places.__getitem__)
        texts, legend_columns, legend_height = _legend_shape(labels, width, options.height)
        paper_figure.legend(
            figure, handles, texts, _bold(panels), loc="outside lower center", ncols=legend_columns
        )
        height += legend_height
    figure.set_figheight(options.height or height)
    return axes[0]
