"""Draws a metric over one tag as lines, or over two as a heat map."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.reports.grouping import group_by
from rankgauge.reports.plots import lines, paper_figure
from rankgauge.reports.plots.kind import Handles, Orders, Panel, PlotOptions, Scale, Series
from rankgauge.reports.plots.metric_plots import MetricPlot, fit_metric
from rankgauge.reports.plots.plot_titles import axis_label, metric_units
from rankgauge.reports.plots.sizes import SIZES
from rankgauge.reports.records import Record
from rankgauge.result.tags import number_in

Position = float | str

_MOST_TICKS = 7
_MOST_MARKERS = 15
_CELL_FONTS = (7, 6, 5)


def _position(record: Record, tag: str) -> Position:
    if tag in record.tags:
        number = None if tag == "method" else number_in(record.tags[tag])
        return str(record.tags[tag]) if number is None else float(number)
    if tag == "bits":
        raise InputError(
            f"{record.method!r} has no code length. A sweep over bits needs results of Hamming scores; "
            "for another tag, give x= (--x)."
        )
    mend = f" Real-valued features need it given, as in --tag {tag}=512." if tag in SIZES else ""
    raise InputError(f"{record.method!r} has a result without the tag {tag}, which an axis shows.{mend}")


def _evener_scale(positions: Array) -> Scale:
    """Logarithmic for 64, 128 and 256 dimensions, and linear for epochs 10, 20 and 30."""
    if len(positions) < 3 or positions[0] <= 0:
        return "linear"
    linear, log = (np.diff(places).max() / np.ptp(places) for places in (positions, np.log(positions)))
    return "log" if log < linear else "linear"


def _tick_texts(positions: list[Position], options: PlotOptions) -> list[str]:
    return [options.names.text(each) if isinstance(each, str) else f"{each:.10g}" for each in positions]


def _set_numeric_axis(ax: Axes, tag: str, positions: Array, options: PlotOptions) -> None:
    scale = options.xscale or ("log" if tag == "bits" else _evener_scale(positions))
    if scale == "log":
        if positions[0] <= 0:
            raise InputError(
                f"A logarithmic axis cannot show {tag}={positions[0]:g}. Try xscale='even' (--xscale)."
            )
        lines.log_axis(ax, options.xlim)
    elif np.all(positions % 1 == 0):
        lines.count_axis(ax)
    if len(positions) <= _MOST_TICKS or tag == "bits" or (tag in SIZES and scale == "log"):
        shown = positions[lines.within_limits(positions, options.xlim)]
        if len(shown):
            paper_figure.number_ticks(ax, shown, _tick_texts(shown.tolist(), options))


def _over_seeds(records: list[Record], factor: int) -> tuple[float, float]:
    values = lines.by_seed(np.array([[record.value] for record in records]), records)
    mean, deviation = lines.mean_and_deviation(values * factor)
    return mean[0], deviation[0]


@dataclass(frozen=True)
class SweepPlot(MetricPlot):
    orders: Orders = field(default_factory=dict)
    takes_groups = True

    def axis_tags(self, options: PlotOptions) -> tuple[str, ...]:
        return (options.x or "bits",)

    def fitted(self, panels: list[Panel], orders: Orders, options: PlotOptions) -> "SweepPlot":
        return replace(self, orders=orders)

    def positions(self, records: list[Record], tag: str) -> list[Position]:
        """Numbers rise, and words follow them in the order of a table."""
        found = {_position(record, tag) for record in records}
        words = [value for value in self.orders[tag] if isinstance(value, str) and value in found]
        return [*sorted(each for each in found if not isinstance(each, str)), *words]

    def draw(self, ax: Axes, all_series: list[Series], options: PlotOptions) -> Handles:
        records = [record for series in all_series for record in series.records]
        (tag,), (label, factor) = self.axis_tags(options), metric_units(records, options)
        positions, even = self.positions(records, tag), options.xscale == "even"
        if not even and isinstance(positions[-1], str):
            raise InputError(
                f"The x axis needs a numeric tag, but {tag} is {positions[-1]!r}. "
                "For any values in equal steps, give xscale='even' (--xscale even)."
            )
        if even and options.xlim:
            raise InputError("An even axis has no limits. Choose its values with where (--where).")
        place_of = {position: float(place if even else position) for place, position in enumerate(positions)}
        handles = {}
        for series in all_series:
            repeats = group_by(series.records, lambda record: place_of[_position(record, tag)])
            xs = np.array(sorted(repeats))
            xs = xs[lines.within_limits(xs, options.xlim)]
            mean, deviation = np.array([_over_seeds(repeats[x], factor) for x in xs]).reshape(len(xs), 2).T
            every = max(1, math.ceil(len(xs) / _MOST_MARKERS))
            handles[series.label] = lines.draw_line(ax, series, xs, mean, markevery=every)
            lines.draw_band(ax, series, xs, mean - deviation, mean + deviation)
        if even:
            paper_figure.name_ticks(ax, _tick_texts(positions, options))
        else:
            _set_numeric_axis(ax, tag, np.array(positions), options)
        fit_metric(ax, records[0], factor)
        paper_figure.dress(ax, axis_label(tag, options.names), label)
        return handles


def _write_cells(ax: Axes, means: Array, best: float, digits: int) -> None:
    """Each cell's value, if there is room for it."""
    texts = {cell: f"{mean:.{digits}f}" for cell, mean in np.ndenumerate(means) if np.isfinite(mean)}
    # The colour bar takes some of the width.
    width, height = np.array(paper_figure.inches_of(ax)) * [0.8, 1] / means.shape[::-1]
    widest = max(map(paper_figure.text_width, texts.values()), default=0) / paper_figure.FONT
    size = next((size for size in _CELL_FONTS if 1.15 * widest * size < width and size / 60 < height), None)
    for (row, column), text in texts.items() if size else ():
        weight = "bold" if means[row, column] == best else "normal"
        ax.text(column, row, text, ha="center", va="center", fontsize=size, fontweight=weight)


class HeatMap(SweepPlot):
    """The darker a cell, the better. The best one is bold, and one without a result is grey."""

    one_series = True

    def axis_tags(self, options: PlotOptions) -> tuple[str, ...]:
        x, y = options.x or "bits", str(options.y)
        if x == y:
            raise InputError(f"A heat map needs two different tags, but x and y are both {x}.")
        return x, y

    def draw(self, ax: Axes, all_series: list[Series], options: PlotOptions) -> Handles:
        if options.xlim or options.ylim or options.xscale not in (None, "even"):
            raise InputError(
                "A heat map has a cell for each value. Leave out xlim, ylim and xscale, and choose values "
                "with where (--where)."
            )
        records, (x, y) = all_series[0].records, self.axis_tags(options)
        xs, ys, (label, factor) = (
            self.positions(records, x),
            self.positions(records, y),
            metric_units(records, options),
        )
        cells = group_by(records, lambda each: (ys.index(_position(each, y)), xs.index(_position(each, x))))
        means = np.full((len(ys), len(xs)), np.nan)
        for cell, repeats in cells.items():
            means[cell] = _over_seeds(repeats, factor)[0]
        definition = records[0].measure.definition
        colours = "Blues_r" if definition.less_is_better else "Blues"
        image = ax.imshow(means, colours, origin="lower", aspect="auto", interpolation="nearest")
        best = (np.fmin if definition.less_is_better else np.fmax).reduce(means.ravel())
        _write_cells(ax, means, best, 1 if factor == 100 or definition.unit == "rank" else 3)
        paper_figure.name_ticks(ax, _tick_texts(xs, options))
        paper_figure.name_rows(ax, _tick_texts(ys, options))
        paper_figure.dress(ax, axis_label(x, options.names), axis_label(y, options.names))
        ax.grid(False)
        ax.set_facecolor("0.8")
        ax.spines[:].set_visible(False)

        bar_axes = ax.inset_axes((1.03, 0, 0.04, 1))
        bar = ax.figure.colorbar(image, cax=bar_axes, ticks=MaxNLocator(5, steps=[1, 2, 5, 10]))
        bar.outline.set_linewidth(0)
        paper_figure.dress(bar_axes, "", label)
        paper_figure.fit_labels(bar_axes)
        bar_axes.grid(False)
        self.share_scale([ax])
        return {}

    def share_scale(self, axes: list[Axes]) -> None:
        limits = [limit for ax in axes for limit in ax.images[0].get_clim()]
        for ax in axes:
            image = ax.images[0]
            image.set_clim(min(limits), max(limits))
            colours = image.to_rgba(np.asarray(image.get_array()))
            for text in ax.texts:
                column, row = map(int, text.get_position())
                text.set_color("white" if colours[row, column, :3].mean() < 0.56 else "black")
