"""A metric for each class or identity."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.metrics.measure import Measure, scoped
from rankgauge.reports import figures
from rankgauge.reports.methods import breakdown
from rankgauge.reports.plots import lines
from rankgauge.reports.plots.averaging import by_seed
from rankgauge.reports.plots.kind import Handles, Options, Series
from rankgauge.reports.plots.metrics import MetricPlot, fit_metric, metric_key, metric_units
from rankgauge.reports.selection import Entry
from rankgauge.result import Result

_MOST_BARS = 90
_MOST_NAMES = 45
_WORST = 15  # how many are named where there are more
_LONGEST_NAME = 24
_SLANTED = {"rotation": 55, "ha": "right", "va": "center", "rotation_mode": "anchor"}


def class_group(result: Result) -> str | None:
    names = {name.rpartition("/")[2] for name in result.query_groups}
    return next((group for group in ("class", "identity") if group in names), None)


def _by_class(entry: Entry, group: str | None) -> dict[int | str, float]:
    result, key = entry.result, metric_key(entry)
    if group is None or scoped(entry.scope, group) not in result.query_groups or key not in result.per_query:
        raise InputError(
            f"per_class needs Labels or Identities and per-query values, which {entry.method!r} lacks "
            f"for {key}."
        )
    return {label: value for label, (value, _) in breakdown(result, key, group).items()}


def _best_first(means: Array, all_series: list[Series]) -> Array:
    """Order the classes by the highlighted methods, or else by the mean of all."""
    highlighted = [number for number, series in enumerate(all_series) if series.style.emphasis > 0]
    level = lines.mean_and_deviation(means[highlighted] if highlighted else means)[0]
    less_is_better = Measure.of_key(metric_key(all_series[0].entries[0])).definition.less_is_better
    return np.argsort(np.nan_to_num(level if less_is_better else -level, nan=-np.inf), kind="stable")


def _draw_bars(ax: Axes, all_series: list[Series], means: Array, deviations: Array) -> Handles:
    handles, width = {}, 0.84 / len(all_series)
    for number, series in enumerate(all_series):
        handles[series.label] = ax.bar(
            np.arange(means.shape[1]) + (number + 0.5) * width - 0.42,
            means[number],
            width,
            yerr=deviations[number] if deviations[number].any() else None,
            error_kw={"elinewidth": 0.6, "ecolor": "0.35"},
            label=figures.legend_label(series.label),
            **series.style.bar,
        )
    return handles


def _ranked_places(count: int) -> Array:
    """Too many classes to name are pressed together, to leave room for the names of the worst."""
    if count <= _MOST_NAMES:
        return np.arange(count)
    return np.concatenate([np.linspace(-1.5 * _WORST, -1.2, count - _WORST), np.arange(_WORST)])


def _draw_points(ax: Axes, all_series: list[Series], means: Array, deviations: Array) -> Handles:
    places, handles = _ranked_places(means.shape[1]), {}
    named = places >= 0
    for number, series in enumerate(all_series):
        xs = places[named] + 0.6 * ((number + 0.5) / len(all_series) - 0.5)
        mean, deviation, colour = means[number, named], deviations[number, named], series.style.line["color"]
        handles[series.label] = lines.draw_line(ax, series, xs, mean, linestyle="")
        if deviation.any():
            ax.vlines(xs, mean - deviation, mean + deviation, color=colour, linewidth=0.6)
        if not named.all():
            size = 5 if len(places) < 200 else 1.5
            ax.scatter(places[~named], means[number, ~named], size, colour, linewidths=0)
    if not named.all():
        ax.axvline(-0.7, color="0.6", linewidth=0.6)
    return handles


def _name_classes(ax: Axes, names: list[str]) -> None:
    texts = [name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…" for name in names]
    longest, room = max(map(len, texts)), 40 if len(names) == _WORST else 95  # in characters
    turned: dict[str, Any] = {}
    if len(texts) * (1 + longest) > room:
        turned = {"rotation": 90} if longest <= 6 else _SLANTED
    ax.set_xticks(range(len(texts)), texts, parse_math=False, usetex=False, **turned)


def _fits_bars(all_series: list[Series]) -> bool:
    entry = all_series[0].entries[0]
    classes = len(_by_class(entry, class_group(entry.result)))
    return classes <= _MOST_NAMES and classes * len(all_series) <= _MOST_BARS


@dataclass(frozen=True)
class PerClass(MetricPlot):
    """Bars, or where there would be too many, points from the best class to the worst."""

    bars: bool = True
    wide = True

    def suits(self, entry: Entry) -> bool:
        return super().suits(entry) and metric_key(entry) in entry.result.per_query

    def fitted(self, panels: list[list[Series]]) -> "PerClass":
        """One legend serves all panels, so they have bars or points alike."""
        return PerClass(bars=all(map(_fits_bars, panels)))

    def draw(self, ax: Axes, all_series: list[Series], options: Options) -> Handles:
        if options.xscale:
            raise InputError("The x axis of per_class names classes. Leave out xscale.")
        first = all_series[0].entries[0]
        group, (y_label, factor) = class_group(first.result), metric_units(first, options)
        values = [[_by_class(entry, group) for entry in series.entries] for series in all_series]
        classes = list(dict.fromkeys(label for repeats in values for own in repeats for label in own))
        if not classes:
            raise InputError(f"No query counts towards {metric_key(first)}, so there is nothing to draw.")
        tables = [[[own.get(label, np.nan) for label in classes] for own in repeats] for repeats in values]
        summaries = [
            lines.mean_and_deviation(by_seed(np.array(table), series.entries) * factor)
            for table, series in zip(tables, all_series, strict=True)
        ]
        means, deviations = np.array(summaries).swapaxes(0, 1)

        x_label = str(group).capitalize()
        if self.bars:
            handles = _draw_bars(ax, all_series, means, deviations)
        else:
            order = _best_first(means, all_series)
            handles = _draw_points(ax, all_series, means[:, order], deviations[:, order])
            classes, x_label = [classes[place] for place in order], f"{x_label}, from best to worst"
            if len(classes) > _MOST_NAMES:
                x_label += f" (the worst {_WORST} of {len(classes):,} are named)"
                classes = classes[-_WORST:]
        _name_classes(ax, [str(label) for label in classes])
        figures.dress(ax, x_label, y_label)
        ax.grid(False, axis="x")
        ax.margins(x=0.01)
        fit_metric(ax, first, factor)
        return handles
