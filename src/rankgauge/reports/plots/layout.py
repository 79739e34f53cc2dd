"""Panels on a figure: their grid, titles, shared limits and legend."""

import math
import textwrap
from string import ascii_lowercase

from matplotlib.axes import Axes

from rankgauge.reports import figures
from rankgauge.reports.figures import PaperFigure
from rankgauge.reports.markup import one_line
from rankgauge.reports.plots.kind import Handles, Kind, Options
from rankgauge.reports.plots.selecting import Panel, tag_title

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
    return list(dict.fromkeys(series.label for series in sorted(all_series, key=lambda own: own.style)))


def _legend_shape(labels: list[str], width: float) -> tuple[int, int]:
    """The fewest rows that fit the width, and the columns that fill them evenly."""
    fitting = max(1, int(width / (0.5 + _CHARACTER * max(map(len, labels)))))
    rows = math.ceil(len(labels) / fitting)
    return rows, math.ceil(len(labels) / rows)


def _bold(panels: list[Panel]) -> set[str]:
    return {series.label for panel in panels for series in panel.series if series.style.emphasis > 0}


def _set_limits(ax: Axes, options: Options) -> None:
    if options.xlim is not None:
        ax.set_xlim(*options.xlim)
    if options.ylim is not None:
        ax.set_ylim(*options.ylim)


def single_panel(panel: Panel, kind: Kind, options: Options, ax: Axes | None) -> Axes:
    labels, width = _labels([panel]), figures.PAGE if kind.wide else figures.COLUMN
    rows, columns = _legend_shape(labels, width - 0.4)
    above = kind.wide or (ax is None and len(labels) > _MOST_INSIDE)
    if ax is None:
        ax = PaperFigure(width, 2.6 + (_LEGEND_ROW * (rows - 1) if above else 0)).subplots()
    handles = kind.draw(ax, panel.series, options)
    _set_limits(ax, options)
    if above:
        figures.legend(
            ax, handles, _bold([panel]), loc="lower center", bbox_to_anchor=(0.5, 1), ncols=columns
        )
    else:
        figures.legend(ax, handles, _bold([panel]), loc="best")
    return ax


def _title(number: int, panel: Panel, width: float) -> str:
    """A title too long for its panel breaks between tags."""
    letter = ascii_lowercase[number % 26] * (1 + number // 26)
    parts = [one_line(tag_title(tag, value)) for tag, value in panel.tags.items()]
    room, rows = int(width / _CHARACTER), [f"({letter}) {parts[0]}"]
    for part in parts[1:]:
        if len(rows[-1]) + 2 + len(part) <= room:
            rows[-1] += f", {part}"
        else:
            rows.append(part)
    return "\n".join(textwrap.fill(row, room) for row in rows)


def _share_y_limits(axes: list[Axes], panels: list[Panel]) -> None:
    """Code lengths and directions are read against each other. Data sets and metrics are not."""
    groups: dict[tuple[object, ...], list[Axes]] = {}
    for ax, panel in zip(axes, panels, strict=True):
        key = tuple(value for tag, value in panel.tags.items() if tag not in ("bits", "direction", "method"))
        groups.setdefault(key, []).append(ax)
    for group in groups.values():
        limits = [limit for ax in group for limit in ax.get_ylim()]
        for ax in group:
            ax.set_ylim(min(limits), max(limits))


def several_panels(panels: list[Panel], kind: Kind, options: Options) -> Axes:
    """A figure of the page's width, with one legend below. Returns its first panel."""
    columns, labels = _columns(panels, kind), _labels(panels)
    rows, width = math.ceil(len(panels) / columns), figures.PAGE / columns
    legend_rows, legend_columns = _legend_shape(labels, figures.PAGE)
    height = (2.3 if columns <= 2 else 2.0) * rows + 0.1 + _LEGEND_ROW * legend_rows
    figure = PaperFigure(figures.PAGE, height)
    grid = figure.add_gridspec(rows, columns)
    axes = [figure.add_subplot(grid[number]) for number in range(len(panels))]
    handles: Handles = {}
    for number, (ax, panel) in enumerate(zip(axes, panels, strict=True)):
        handles |= kind.draw(ax, panel.series, options)
        ax.set_title(
            _title(number, panel, width - 0.3), fontsize=figures.FONT, parse_math=False, usetex=False
        )
        ax.xaxis.label.set_text(textwrap.fill(ax.get_xlabel(), int((width - 0.3) / _CHARACTER)))
        if number % columns and ax.get_ylabel() == axes[number - 1].get_ylabel():
            ax.yaxis.label.set_visible(False)
    _share_y_limits(axes, panels)
    for ax in axes:
        _set_limits(ax, options)
    ordered = {label: handles[label] for label in labels}
    figures.legend(figure, ordered, _bold(panels), loc="outside lower center", ncols=legend_columns)
    return axes[0]
