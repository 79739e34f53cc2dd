"""Chooses the metrics that a plot shows, and draws one for each class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from rankgauge.arrays import Array
from rankgauge.errors import InputError, unknown
from rankgauge.metrics.measure import Measure, listed, scoped, within
from rankgauge.reports.grouping import group_by
from rankgauge.reports.plots import lines, paper_figure
from rankgauge.reports.plots.kind import Handles, Kind, Orders, Panel, PlotOptions, Series
from rankgauge.reports.plots.lines import by_seed
from rankgauge.reports.plots.plot_titles import axis_label, metric_units
from rankgauge.reports.records import MAIN, Record, by_metric, one_per_result, with_main
from rankgauge.reports.selection import instead_of
from rankgauge.reports.statistics.groups import breakdown
from rankgauge.result import Result

# Across a whole page:
_MOST_BARS, _MOST_NAMES, _CHARACTERS = 90, 45, 95
_LONGEST_NAME = 24


def fit_metric(ax: Axes, record: Record, factor: int) -> None:
    if record.measure.definition.unit == "rate":
        lines.fit_rates(ax, factor)


def _default_metrics(kind: "MetricPlot", by_result: list[list[Record]], options: PlotOptions) -> list[str]:
    """The first that all the results have, or all of those if each is to get a panel or a line."""
    first, *others = ([str(record.tags["metric"]) for record in records] for records in by_result)
    shared = [
        name for name in dict.fromkeys(first) if name != MAIN and all(name in other for other in others)
    ]
    if not shared:
        raise InputError("These results have no metric in common. Evaluate them with the same -m.")
    suitable = {record.tags["metric"] for record in by_result[0] if kind.suits(record)}
    shared = [name for name in shared if name in suitable] or shared
    named = ",".join([*listed(options.panels), *listed(options.lines)]).split(",")
    return shared if "metric" in map(str.strip, named) else shared[:1]


class MetricPlot(Kind):
    """A kind that shows metrics rather than a curve."""

    def suits(self, record: Record) -> bool:
        """Whether the record's metric may be shown without being asked for."""
        return not record.measure.definition.auxiliary

    def drawable(self, options: PlotOptions, found: list[Record]) -> list[Record]:
        metrics = group_by(with_main(by_metric(found)), lambda record: record.result_index)
        by_result = [metrics.get(record.result_index, []) for record in one_per_result(found)]
        names = listed(options.metric) or _default_metrics(self, by_result, options)
        wanted = list(dict.fromkeys(Measure.of_key(str(name).strip()) for name in names))
        chosen = []
        for records in by_result:
            having = [
                record
                for name in dict.fromkeys(asked.name for asked in wanted)
                for record in records
                if record.tags["metric"] == name
                and any(asked.name == name and within(record.scope, asked.scope) for asked in wanted)
            ]
            if not having:
                missing = instead_of(wanted[0], (record.key for record in records))
                raise InputError(f"Not every result has {wanted[0]}. {missing}")
            chosen += having
        for asked in wanted:
            if all(record.tags["metric"] != asked.name for record in chosen):
                raise unknown("metric", str(asked), (record.key for record in by_result[0]))
        return chosen


def class_group(result: Result) -> str | None:
    names = {name.rpartition("/")[2] for name in result.query_groups}
    return next((group for group in ("class", "identity") if group in names), None)


def _by_class(record: Record, group: str | None) -> dict[int | str, float]:
    result, key = record.result, record.key
    if group is None or scoped(record.scope, group) not in result.query_groups or key not in result.per_query:
        raise InputError(
            f"per_class needs Labels or Identities and per-query values, which {record.method!r} lacks "
            f"for {key}."
        )
    return {label: value for label, (value, _) in breakdown(result, key, group).items()}


def _best_first(means: Array, all_series: list[Series]) -> Array:
    """Order the classes by the highlighted methods, or else by the mean of all."""
    highlighted = [number for number, series in enumerate(all_series) if series.style.emphasis > 0]
    level = lines.mean_and_deviation(means[highlighted] if highlighted else means)[0]
    less_is_better = all_series[0].records[0].measure.definition.less_is_better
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
            label=paper_figure.legend_label(series.label),
            **series.style.bar,
        )
    return handles


def _ranked_places(count: int, most_names: float) -> Array:
    """Too many classes to name are pressed together, to leave room for the names of the worst."""
    if count <= most_names:
        return np.arange(count)
    worst = int(most_names / 3)
    return np.concatenate([np.linspace(-1.5 * worst, -1.2, count - worst), np.arange(worst)])


def _draw_points(
    ax: Axes, all_series: list[Series], means: Array, deviations: Array, places: Array
) -> Handles:
    handles = {}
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


def _name_classes(ax: Axes, names: list[str], room: float) -> None:
    """`room` is in characters."""
    texts = [name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…" for name in names]
    longest = max(map(len, texts))
    turned: dict[str, Any] = {}
    if len(texts) * (1 + longest) > room:
        turned = {"rotation": 90} if longest <= 6 else paper_figure.SLANTED
    ax.set_xticks(range(len(texts)), texts, parse_math=False, usetex=False, **turned)


def _fits_bars(all_series: list[Series], share: float) -> bool:
    record = all_series[0].records[0]
    classes = len(_by_class(record, class_group(record.result)))
    return classes <= _MOST_NAMES * share and classes * len(all_series) <= _MOST_BARS * share


@dataclass(frozen=True)
class ClassPlot(MetricPlot):
    """Bars, or where there would be too many, points from the best class to the worst."""

    bars: bool = True
    share: float = 1  # of a page's width
    wide = True

    def suits(self, record: Record) -> bool:
        return super().suits(record) and record.key in record.result.per_query

    def fitted(self, panels: list[Panel], orders: Orders, options: PlotOptions) -> "ClassPlot":
        """One legend serves all panels, so they have bars or points alike."""
        share = (options.width or paper_figure.PAGE) / paper_figure.PAGE
        return ClassPlot(all(_fits_bars(panel.series, share) for panel in panels), share)

    def draw(self, ax: Axes, all_series: list[Series], options: PlotOptions) -> Handles:
        if options.xscale:
            raise InputError("The x axis of per_class names classes. Leave out xscale.")
        first = all_series[0].records[0]
        group, (y_label, factor) = (
            class_group(first.result),
            metric_units([series.records[0] for series in all_series], options),
        )
        values = [[_by_class(record, group) for record in series.records] for series in all_series]
        classes = list(
            dict.fromkeys(label for repeats in values for by_class in repeats for label in by_class)
        )
        if not classes:
            raise InputError(f"No query counts towards {first.key}, so there is nothing to draw.")
        tables = [
            [[by_class.get(label, np.nan) for label in classes] for by_class in repeats] for repeats in values
        ]
        summaries = [
            lines.mean_and_deviation(by_seed(np.array(table), series.records) * factor)
            for table, series in zip(tables, all_series, strict=True)
        ]
        means, deviations = np.array(summaries).swapaxes(0, 1)

        x_label, room = axis_label(str(group), options.names), _CHARACTERS * self.share
        if self.bars:
            handles = _draw_bars(ax, all_series, means, deviations)
        else:
            order = _best_first(means, all_series)
            places = _ranked_places(len(classes), _MOST_NAMES * self.share)
            handles = _draw_points(ax, all_series, means[:, order], deviations[:, order], places)
            classes, x_label = [classes[place] for place in order], f"{x_label}, from best to worst"
            if (named := np.count_nonzero(places >= 0)) < len(classes):
                x_label += f" (the worst {named} of {len(classes):,} are named)"
                classes, room = classes[-named:], 0.42 * room
        _name_classes(
            ax,
            [options.names.text(label) if isinstance(label, str) else str(label) for label in classes],
            room,
        )
        paper_figure.dress(ax, x_label, y_label)
        ax.grid(False, axis="x")
        ax.margins(x=0.01)
        fit_metric(ax, first, factor)
        return handles
