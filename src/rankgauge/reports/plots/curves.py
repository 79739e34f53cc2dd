"""Plots of one column of a saved curve against another."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from matplotlib.axes import Axes

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.metrics.measure import scoped
from rankgauge.reports import figures
from rankgauge.reports.plots import lines
from rankgauge.reports.plots.averaging import Points, by_position
from rankgauge.reports.plots.kind import Handles, Kind, Options, Scale, Series
from rankgauge.reports.selection import Entry

_MOST_MARKERS = 20
_LONGEST_LINEAR = 200


@dataclass(frozen=True)
class CurvePlot(Kind):
    """Its y is a rate, and so is its x unless that is the depth `k`."""

    curve: str
    x: str
    y: str
    _: KW_ONLY
    labels: tuple[str, str]

    def entries(self, options: Options, found: list[Entry]) -> list[Entry]:
        having = [entry for entry in found if scoped(entry.scope, self.curve) in list(entry.result.curves)]
        drawn = {id(entry.result) for entry in having}
        for entry in found:
            if id(entry.result) not in drawn:
                raise InputError(
                    f"{entry.method!r} has no {scoped(entry.scope, self.curve)} curve. Evaluate it with "
                    f"curves=[{self.curve!r}] (--curve {self.curve})."
                )
        return having

    def points(self, entry: Entry) -> Points:
        columns = entry.result.curves[scoped(entry.scope, self.curve)]
        return columns[self.x], columns[self.y]

    def aligned(self, entries: list[Entry]) -> Points:
        """The x values of a series, and a row of y values for each of its seeds."""
        return by_position([self.points(entry) for entry in entries], entries)

    def default_scale(self, greatest: float) -> Scale:
        return "log" if self.x == "k" and greatest > _LONGEST_LINEAR else "linear"

    def x_units(self, options: Options) -> tuple[str, int]:
        return (self.labels[0], 1) if self.x == "k" else options.in_units(self.labels[0])

    def for_log_axis(self, curves: list[Points]) -> list[Points]:
        return curves

    def shown(self, xs: Array, ys: Array, scale: Scale) -> Array:
        """Which points of a mean curve the axes can show."""
        return np.isfinite(ys) & (xs > 0 if scale == "log" else np.isfinite(xs))

    def band(self, mean: Array, deviation: Array) -> Points:
        return np.maximum(mean - deviation, 0), np.minimum(mean + deviation, 1)

    def set_scales(self, ax: Axes, scale: Scale, options: Options) -> None:
        if scale == "log":
            lines.log_axis(ax, options.xlim)
        elif self.x == "k":
            lines.count_axis(ax, from_one=not options.xlim or options.xlim[0] > 0)
        lines.fit_rates(ax, options.in_units("")[1])

    def draw(self, ax: Axes, all_series: list[Series], options: Options) -> Handles:
        (x_label, x_factor), (y_label, y_factor) = self.x_units(options), options.in_units(self.labels[1])
        curves = [self.aligned(series.entries) for series in all_series]
        longest = max(len(xs) for xs, _ in curves)
        scale = options.xscale or self.default_scale(options.xlim[1] if options.xlim else longest)
        if scale == "log":
            curves = self.for_log_axis(curves)
        crowded = (
            max(lines.within_limits(xs * x_factor, options.xlim).sum() for xs, _ in curves) > _MOST_MARKERS
        )
        handles = {}
        for number, (series, (xs, repeats)) in enumerate(zip(all_series, curves, strict=True)):
            mean, deviation = lines.mean_and_deviation(repeats)
            kept = np.flatnonzero(self.shown(xs, mean, scale))
            # Points beyond xlim go, so that the y axis fits what is seen.
            kept = kept[lines.within_limits(xs[kept] * x_factor, options.xlim)]
            xs, mean, deviation = xs[kept] * x_factor, mean[kept], deviation[kept]
            # Markers are spaced along the line, and staggered so that close lines do not hide each other's.
            spacing = (0.16 * number / len(all_series), 0.16) if crowded else None
            handles[series.label] = lines.draw_line(ax, series, xs, mean * y_factor, markevery=spacing)
            low, high = self.band(mean, deviation)
            lines.draw_band(ax, series, xs, low * y_factor, high * y_factor)
        self.set_scales(ax, scale, options)
        figures.dress(ax, x_label, y_label)
        return handles


class RadiusPlot(CurvePlot):
    """A radius that retrieves no match has precision and recall 0, a point that would draw a false spike."""

    def points(self, entry: Entry) -> Points:
        recall, precision = super().points(entry)
        if entry.result.convention.empty_ball == "zero":
            return recall, precision
        # Where balls are skipped, that 0 stands for "no value" and must not lower the mean over seeds.
        return np.where(recall > 0, recall, np.nan), np.where(recall > 0, precision, np.nan)

    def shown(self, xs: Array, ys: Array, scale: Scale) -> Array:
        return np.asarray(xs > 0)
