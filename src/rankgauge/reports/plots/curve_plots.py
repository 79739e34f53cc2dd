"""Draws one column of a saved curve against another, as in CMC, precision-recall, ROC and DET plots."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator
from scipy.special import ndtr, ndtri

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.metrics.measure import scoped
from rankgauge.reports.plots import lines, paper_figure
from rankgauge.reports.plots.kind import Handles, Kind, PlotOptions, Scale, Series
from rankgauge.reports.plots.lines import Points, by_position, by_seed, by_x
from rankgauge.reports.records import Record

_MOST_MARKERS = 20
_LONGEST_LINEAR = 200
# In the order in which they get a place on a crowded axis.
_DET_TICKS = (0.01, 0.1, 0.5, 0.9, 0.99, *(10.0**-n for n in range(3, 13)), 0.999, 0.9999, 0.05, 0.2, 0.02)
_DET_TICKS += (0.3, 0.7, 0.8, 0.95, 0.4, 0.6, 0.005, 0.002)
_TINY = 1e-15
_EDGE_WITHOUT_ERRORS = 1e-3


def having_curve(found: list[Record], curve: str) -> list[Record]:
    """Each result must have it in at least one scope."""
    having = [record for record in found if scoped(record.scope, curve) in list(record.result.curves)]
    drawn = {id(record.result) for record in having}
    for record in found:
        if id(record.result) not in drawn:
            raise InputError(
                f"{record.method!r} has no {scoped(record.scope, curve)} curve. Evaluate it with "
                f"curves=[{curve!r}] (--curve {curve})."
            )
    return having


@dataclass(frozen=True)
class CurvePlot(Kind):
    """Its y is a rate, and so is its x unless that is the depth `k`."""

    curve: str
    x: str
    y: str
    _: KW_ONLY
    labels: tuple[str, str]

    def drawable(self, options: PlotOptions, found: list[Record]) -> list[Record]:
        return having_curve(found, self.curve)

    def points(self, record: Record) -> Points:
        columns = record.result.curves[scoped(record.scope, self.curve)]
        return columns[self.x], columns[self.y]

    def aligned(self, records: list[Record]) -> Points:
        """The x values of a series, and a row of y values for each of its seeds."""
        return by_position([self.points(record) for record in records], records)

    def default_scale(self, greatest: float) -> Scale:
        return "log" if self.x == "k" and greatest > _LONGEST_LINEAR else "linear"

    def x_units(self, options: PlotOptions) -> tuple[str, int]:
        return (self.labels[0], 1) if self.x == "k" else options.in_units(self.labels[0])

    def for_log_axis(self, curves: list[Points]) -> list[Points]:
        return curves

    def shown(self, xs: Array, ys: Array, scale: Scale) -> Array:
        """Which points of a mean curve the axes can show."""
        return np.isfinite(ys) & (xs > 0 if scale == "log" else np.isfinite(xs))

    def band(self, mean: Array, deviation: Array) -> Points:
        return np.maximum(mean - deviation, 0), np.minimum(mean + deviation, 1)

    def set_scales(self, ax: Axes, scale: Scale, options: PlotOptions) -> None:
        if scale == "log":
            lines.log_axis(ax, options.xlim)
        elif self.x == "k":
            lines.count_axis(ax, from_one=not options.xlim or options.xlim[0] > 0)
        lines.fit_rates(ax, options.in_units("")[1])

    def draw(self, ax: Axes, all_series: list[Series], options: PlotOptions) -> Handles:
        (x_label, x_factor), (y_label, y_factor) = self.x_units(options), options.in_units(self.labels[1])
        curves = [self.aligned(series.records) for series in all_series]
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
        paper_figure.dress(ax, x_label, y_label)
        return handles


class RadiusPlot(CurvePlot):
    """A radius that retrieves no match has precision and recall 0, a point that would draw a false spike."""

    def points(self, record: Record) -> Points:
        recall, precision = super().points(record)
        if record.result.convention.empty_ball == "zero":
            return recall, precision
        # Where balls are skipped, that 0 stands for "no value" and must not lower the mean over seeds.
        return np.where(recall > 0, recall, np.nan), np.where(recall > 0, precision, np.nan)

    def shown(self, xs: Array, ys: Array, scale: Scale) -> Array:
        return np.asarray(xs > 0)


class ThresholdPlot(CurvePlot):
    """Seeds have their points at different x values, so they are averaged at common ones."""

    def points(self, record: Record) -> Points:
        xs, ys = super().points(record)
        defined = np.isfinite(xs) & np.isfinite(ys)
        return xs[defined], ys[defined]

    def aligned(self, records: list[Record]) -> Points:
        xs, rows = by_x([self.points(record) for record in records])
        return xs, by_seed(rows, records)


def _from_end_to_end(false_rates: Array, true_rates: Array) -> Points:
    """Add the thresholds that accept nothing and everything, which a saved curve may leave out."""
    false_rates, true_rates = np.append(0, false_rates), np.append(0, true_rates)
    if false_rates[-1] == 1:
        return false_rates, true_rates
    return np.append(false_rates, 1), np.append(true_rates, true_rates[-1])


class FalseRatePlot(ThresholdPlot):
    """Its x is a false rate, which is logarithmic and a fraction, as in the name `tar@far=0.001`."""

    def default_scale(self, greatest: float) -> Scale:
        return "log"

    def x_units(self, options: PlotOptions) -> tuple[str, int]:
        return self.labels[0], 1

    def points(self, record: Record) -> Points:
        return _from_end_to_end(*super().points(record))

    def for_log_axis(self, curves: list[Points]) -> list[Points]:
        """A false rate of 0 is off the axis. What a method reaches there is shown at the left edge."""
        edge = min(xs[xs > 0].min() for xs, _ in curves)
        if edge == 1:  # No method accepts a wrong pair before its last match.
            edge = _EDGE_WITHOUT_ERRORS
        moved = []
        for xs, ys in curves:
            start = np.count_nonzero(xs == 0)
            if xs[start] > edge:
                start -= 1
            moved.append((np.maximum(xs[start:], edge), ys[:, start:]))
        return moved


@dataclass(frozen=True)
class _NormalDeviates:
    """The scale of a DET plot, on which normally distributed scores give a straight line."""

    whole: int  # 1, or 100 for percent

    def forward(self, rates: Array) -> Array:
        return np.asarray(ndtri(np.clip(np.asarray(rates) / self.whole, _TINY, 1 - _TINY)))

    def inverse(self, deviates: Array) -> Array:
        return np.asarray(ndtr(deviates) * self.whole)


class _DetLocator(FixedLocator):
    """Round rates, as many as the axis has room for."""

    def __init__(self, scale: _NormalDeviates) -> None:
        super().__init__([])
        self.scale = scale

    def __call__(self) -> list[float]:
        assert self.axis is not None
        low, high = self.scale.forward(np.sort(self.axis.get_view_interval()))
        least_gap = (high - low) / max(1.2 * self.axis.get_tick_space(), 3)
        rates: list[float] = []
        for rate in _DET_TICKS:
            if low <= ndtri(rate) <= high and all(abs(ndtri(rate) - ndtri(r)) > least_gap for r in rates):
                rates.append(rate)
        return [rate * self.scale.whole for rate in sorted(rates)]


def _det_label(rate: float, _: int | None) -> str:
    power = np.log10(rate) if rate > 0 else 0.0
    return f"$10^{{{power:.0f}}}$" if power < -2.5 and np.isclose(power, round(power)) else f"{rate:g}"


class DetPlot(ThresholdPlot):
    """The share of matches that are rejected, 1 − TAR, against the FAR."""

    def points(self, record: Record) -> Points:
        far, tar = _from_end_to_end(*super().points(record))
        return far, 1 - tar

    def shown(self, xs: Array, ys: Array, scale: Scale) -> Array:
        return np.asarray((np.minimum(xs, ys) > _TINY) & (np.maximum(xs, ys) < 1 - _TINY))

    def band(self, mean: Array, deviation: Array) -> Points:
        """Rates of 0 and 1 are infinitely far away, so the band ends where the line does."""
        if not len(mean):
            return mean, mean
        return np.maximum(mean - deviation, mean.min()), np.minimum(mean + deviation, mean.max())

    def set_scales(self, ax: Axes, scale: Scale, options: PlotOptions) -> None:
        deviates = _NormalDeviates(options.in_units("")[1])
        if options.xscale:
            raise InputError("The axes of a det plot are normal deviates. Leave out xscale, or draw roc.")
        for limits in (options.xlim, options.ylim):
            if limits is not None and not 0 < limits[0] < limits[1] < deviates.whole:
                raise InputError(f"The limits of a det plot must be above 0 and below {deviates.whole}.")
        ax.set_xscale("function", functions=(deviates.forward, deviates.inverse))
        ax.set_yscale("function", functions=(deviates.forward, deviates.inverse))
        if not any(len(line.get_xydata()) for line in ax.lines):  # type: ignore[arg-type]
            errors = (0.001 * deviates.whole, 0.5 * deviates.whole)  # No method makes both kinds of error.
            ax.set(xlim=errors, ylim=errors)
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(_DetLocator(deviates))
            axis.set_major_formatter(FuncFormatter(_det_label))
            axis.set_minor_locator(NullLocator())
