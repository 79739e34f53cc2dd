"""Averages the curves of several seeds, and draws the mean line, its band and its axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.reports.plots import paper_figure
from rankgauge.reports.plots.kind import Limits, Series
from rankgauge.reports.records import Record
from rankgauge.reports.statistics.seeds import by_run

Points = tuple[Array, Array]
_MOST_POINTS = 1000
_BAND_POINTS = 300


def by_seed(rows: Array, records: Sequence[Record]) -> Array:
    """From a row for each record, the mean of each seed's trials. The trials of a lone seed stay apart."""
    runs = by_run([record.result for record in records])
    if len(runs) in (1, len(records)):
        return rows
    return np.array([mean_and_deviation(rows[run])[0] for run in runs])


def by_position(curves: Sequence[Points], records: Sequence[Record]) -> Points:
    """Pair the points of the same rank or radius, as far as all the curves reach.

    Like `by_x`, it gives the x values, and a row of y values for each seed.
    """
    reach = min(len(xs) for xs, _ in curves)
    xs, ys = np.array([[xs[:reach], ys[:reach]] for xs, ys in curves], float).swapaxes(0, 1)
    return mean_and_deviation(by_seed(xs, records))[0], by_seed(ys, records)


def by_x(curves: Sequence[Points]) -> Points:
    """Read each curve at the same x values, over the range that all cover. Each one's x must not fall.

    Two seeds' thresholds are not comparable, so this is the "vertical averaging" of ROC curves.
    """
    if len(curves) == 1:
        return curves[0][0], curves[0][1][None]
    grid = np.unique(np.concatenate([xs for xs, _ in curves]))
    grid = grid[(grid >= max(xs[0] for xs, _ in curves)) & (grid <= min(xs[-1] for xs, _ in curves))]
    if len(grid) > _MOST_POINTS:
        grid = grid[np.linspace(0, len(grid) - 1, _MOST_POINTS).round().astype(int)]
    # A curve may be vertical at an x, so each x is read twice: as the curve arrives, and as it leaves.
    arriving = [np.interp(-grid, -xs[::-1], ys[::-1]) for xs, ys in curves]
    leaving = [np.interp(grid, xs, ys) for xs, ys in curves]
    return np.repeat(grid, 2), np.stack([arriving, leaving], axis=2).reshape(len(curves), -1)


def mean_and_deviation(values: Array) -> tuple[Array, Array]:
    """Over the repeats in the rows, leaving out NaN. The deviation is the sample's."""
    present = np.ma.masked_invalid(values)
    deviation = present.std(axis=0, ddof=1) if len(values) > 1 else np.zeros(values.shape[1])
    return np.ma.filled(present.mean(axis=0), np.nan), np.ma.filled(deviation, 0)


def within_limits(xs: Array, limits: Limits | None) -> Array:
    """Which points a view needs: those inside it, and the ends of the segments that cross its edges."""
    if limits is None:
        return np.ones(len(xs), bool)
    needed = (limits[0] <= xs) & (xs <= limits[1])
    crossing = (np.minimum(xs[:-1], xs[1:]) < limits[1]) & (np.maximum(xs[:-1], xs[1:]) > limits[0])
    needed[:-1] |= crossing
    needed[1:] |= crossing
    return np.asarray(needed)


def draw_line(ax: Axes, series: Series, xs: Array, ys: Array, **options: Any) -> Line2D:
    (line,) = ax.plot(xs, ys, label=paper_figure.legend_label(series.label), **series.style.line | options)
    return line


def draw_band(ax: Axes, series: Series, xs: Array, low: Array, high: Array) -> None:
    if not np.any(high > low):
        return
    # Matplotlib simplifies lines but not areas, and a curve by rank has a point for each gallery item.
    spread = [space(1, len(xs), _BAND_POINTS).round() for space in (np.linspace, np.geomspace)]
    kept = np.unique(spread).astype(int) - 1
    ax.fill_between(xs[kept], low[kept], high[kept], **series.style.band)


class _RankLocator(MaxNLocator):
    """Ranks start at 1, and that one is the most cited."""

    def tick_values(self, vmin: float, vmax: float) -> list[float]:
        return sorted({max(1.0, float(tick)) for tick in super().tick_values(vmin, vmax)})


def count_axis(ax: Axes, from_one: bool = False) -> None:
    locator = _RankLocator if from_one else MaxNLocator
    ax.xaxis.set_major_locator(locator("auto", integer=True, steps=[1, 2, 5, 10]))


def log_axis(ax: Axes, limits: Limits | None) -> None:
    if limits is not None and limits[0] <= 0:
        raise InputError(
            f"A logarithmic axis cannot start at {limits[0]:g}. Raise xlim, or choose --xscale linear."
        )
    ax.set_xscale("log")
    ax.xaxis.set_major_locator(LogLocator(numticks=7))
    if np.log10(ax.get_xlim()[1] / ax.get_xlim()[0]) > 1:
        ax.xaxis.set_minor_formatter(NullFormatter())


def fit_rates(ax: Axes, whole: float) -> None:
    """Keep the margin round the data from showing rates that cannot be."""
    low, high = ax.get_ylim()
    margin = 0.04 * (high - low)
    ax.set_ylim(max(low, -margin), min(high, whole + margin), auto=None)
    ax.yaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
