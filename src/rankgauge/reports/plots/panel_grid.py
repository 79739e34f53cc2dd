"""Puts panels on a figure, with their titles, shared limits and legend."""

import math
import textwrap
from string import ascii_lowercase

import numpy as np
from matplotlib.axes import Axes
from matplotlib.legend import Legend

from rankgauge.io.markup import one_line
from rankgauge.reports.plots import paper_figure
from rankgauge.reports.plots.kind import Handles, Kind, PlotOptions
from rankgauge.reports.plots.paper_figure import PaperFigure
from rankgauge.reports.plots.series import Panel, tag_title
from rankgauge.reports.records import REPEATS

_SAME_Y = ("bits", "direction", "method", *REPEATS)
_MOST_INSIDE = 6  # entries of a legend that lies on the axes
_LEGEND_ROW = 0.17  # in inches
_CHARACTER = 0.066  # the width of one, in inches


def _columns(panels: list[Panel], kind: Kind) -> int:
    """Up to four panels stand in a row. More get a column for each value of the last tag, if that fits."""
    if kind.wide:
        return 1
    if len(panels) <= 4:
        return len(panels)
    values = len({list(panel.tags.values())[-1] for panel in panels})
    if 3 <= values <= 5:
        return values
    return 3 if values != 2 and len(panels) in (5, 6, 9) else 4


def _labels(panels: list[Panel]) -> list[str]:
    """In the order of the methods, whichever panel each first appears in."""
    all_series = [series for panel in panels for series in panel.series]
    return list(dict.fromkeys(series.label for series in sorted(all_series, key=lambda each: each.style)))


def _legend_shape(labels: list[str], width: float) -> tuple[int, int]:
    """The fewest rows that fit the width, and the columns that fill them evenly."""
    fitting = max(1, int(width / (0.5 + _CHARACTER * max(map(len, labels)))))
    rows = math.ceil(len(labels) / fitting)
    return rows, math.ceil(len(labels) / rows)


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
    paths = (ax.transData.transform_path(line.get_path()) for line in ax.lines)
    return any(path.intersects_bbox(box, filled=False) for path in paths)


def single_panel(panel: Panel, kind: Kind, options: PlotOptions, ax: Axes | None) -> Axes:
    """The legend goes above the axes where it would hide a line, unless the axes are the user's."""
    figure = None
    if ax is None:
        figure = PaperFigure(paper_figure.PAGE if kind.wide else paper_figure.COLUMN)
        ax = figure.subplots()
    handles, bold = kind.draw(ax, panel.series, options), _bold([panel])
    _set_limits(ax, options)
    if not kind.wide:
        inside = paper_figure.legend(ax, handles, bold, loc="best")
        if figure is None or (len(handles) <= _MOST_INSIDE and not _hides_data(inside, ax)):
            return ax
    rows, columns = _legend_shape(
        list(handles), (paper_figure.PAGE if kind.wide else paper_figure.COLUMN) - 0.4
    )
    paper_figure.legend(ax, handles, bold, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=columns)
    if figure is not None:
        figure.set_figheight(figure.get_figheight() + _LEGEND_ROW * rows)
    return ax


def _titles(panels: list[Panel], room: int) -> list[str]:
    """If one is longer than `room` characters, all break before their last tag."""
    titles = []
    for number, panel in enumerate(panels):
        letter = ascii_lowercase[number % 26] * (1 + number // 26)
        first, *others = (one_line(tag_title(tag, panel.series[0].records[0])) for tag in panel.tags)
        titles.append([f"({letter}) {first}", *others])
    if all(len(", ".join(parts)) <= room for parts in titles):
        return [", ".join(parts) for parts in titles]
    broken = ([", ".join(parts[:-1]), parts[-1]] for parts in titles)
    return ["\n".join(textwrap.fill(row, room) for row in rows if row) for rows in broken]


def _share_y_limits(axes: list[Axes], panels: list[Panel]) -> None:
    """Code lengths and directions are read against each other. Data sets and metrics are not."""
    groups: dict[tuple[object, ...], list[Axes]] = {}
    for ax, panel in zip(axes, panels, strict=True):
        key = tuple(value for tag, value in panel.tags.items() if tag not in _SAME_Y)
        groups.setdefault(key, []).append(ax)
    for group in groups.values():
        limits = [limit for ax in group for limit in ax.get_ylim()]
        for ax in group:
            ax.set_ylim(min(limits), max(limits))


def several_panels(panels: list[Panel], kind: Kind, options: PlotOptions) -> Axes:
    """A figure of the page's width, with one legend below. Returns its first panel."""
    columns, labels = _columns(panels, kind), _labels(panels)
    rows, width = math.ceil(len(panels) / columns), paper_figure.PAGE / columns
    legend_rows, legend_columns = _legend_shape(labels, paper_figure.PAGE)
    height = (2.3 if columns <= 2 else 2.0) * rows + 0.1 + _LEGEND_ROW * legend_rows
    figure = PaperFigure(paper_figure.PAGE, height)
    grid = figure.add_gridspec(rows, columns)
    axes = [figure.add_subplot(grid[number]) for number in range(len(panels))]
    room = int((width - 0.3) / _CHARACTER)
    handles: Handles = {}
    for number, (ax, panel, title) in enumerate(zip(axes, panels, _titles(panels, room), strict=True)):
        handles |= kind.draw(ax, panel.series, options)
        ax.set_title(title, fontsize=paper_figure.FONT, parse_math=False, usetex=False)
        ax.xaxis.label.set_text(textwrap.fill(ax.get_xlabel(), room))
        if number % columns and ax.get_ylabel() == axes[number - 1].get_ylabel():
            ax.yaxis.label.set_visible(False)
    _share_y_limits(axes, panels)
    for ax in axes:
        _set_limits(ax, options)
    ordered = {label: handles[label] for label in labels}
    paper_figure.legend(figure, ordered, _bold(panels), loc="outside lower center", ncols=legend_columns)
    return axes[0]
