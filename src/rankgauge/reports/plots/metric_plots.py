"""Draws a metric: as a line over a numeric tag such as the code length, or for each class."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from rankgauge.arrays import Array
from rankgauge.errors import InputError, unknown
from rankgauge.metrics.measure import Measure, listed, scoped, within
from rankgauge.reports.grouping import group_by
from rankgauge.reports.plots import lines, paper_figure
from rankgauge.reports.plots.kind import Handles, Kind, PlotOptions, Scale, Series
from rankgauge.reports.plots.lines import by_seed
from rankgauge.reports.records import Record, by_metric, of_identities, one_per_result, tags_of
from rankgauge.reports.selection import tag_names
from rankgauge.reports.statistics.groups import breakdown
from rankgauge.reports.tables.style import paper_title
from rankgauge.result import Result

_X_LABELS = {"bits": "Code length (bits)"}
_MOST_TICKS = 7
_MOST_MARKERS = 15
_MOST_BARS = 90
_MOST_NAMES = 45
_WORST = 15  # how many are named where there are more
_LONGEST_NAME = 24
_SLANTED = {"rotation": 55, "ha": "right", "va": "center", "rotation_mode": "anchor"}


def metric_title(record: Record) -> str:
    """As the paper's table heads its column."""
    return paper_title(Measure.of_key(str(record.tags["metric"])), of_identities(record.result))


def metric_units(record: Record, options: PlotOptions) -> tuple[str, int]:
    """The label of the y axis, and the factor for its values."""
    title = metric_title(record)
    return options.in_units(title) if record.measure.scale == 100 else (title, 1)


def fit_metric(ax: Axes, record: Record, factor: int) -> None:
    if record.measure.definition.unit == "rate":
        lines.fit_rates(ax, factor)


def _default_metrics(kind: "MetricPlot", by_result: list[list[Record]], options: PlotOptions) -> list[str]:
    """The first that all the results have, or all of those if each is to get a panel."""
    first, *others = ([str(record.tags["metric"]) for record in records] for records in by_result)
    shared = [name for name in dict.fromkeys(first) if all(name in other for other in others)]
    if not shared:
        raise InputError("These results have no metric in common. Evaluate them with the same -m.")
    suitable = {record.tags["metric"] for record in by_result[0] if kind.suits(record)}
    shared = [name for name in shared if name in suitable] or shared
    known = tags_of(record for records in by_result for record in records)
    return shared if "metric" in tag_names(options.panels, known) else shared[:1]


class MetricPlot(Kind):
    """A kind that shows metrics rather than a curve."""

    def suits(self, record: Record) -> bool:
        """Whether the record's metric may be shown without being asked for."""
        return not record.measure.definition.auxiliary

    def drawable(self, options: PlotOptions, found: list[Record]) -> list[Record]:
        metrics = group_by(by_metric(found), lambda record: record.result_index)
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
                missing = unknown("metric", str(wanted[0]), (record.key for record in records))
                raise InputError(f"Not every result has {wanted[0]}. {missing}")
            chosen += having
        for asked in wanted:
            if all(record.tags["metric"] != asked.name for record in chosen):
                raise unknown("metric", str(asked), (record.key for record in by_result[0]))
        return chosen


def _position(record: Record, tag: str) -> float:
    """A tag such as "010", which a file's name gave, counts as its number."""
    if tag not in record.tags:
        if tag == "bits":
            raise InputError(
                f"{record.method!r} has no code length. The bits plot needs results of Hamming scores; "
                "for another tag, give x= (--x)."
            )
        raise InputError(f"{record.method!r} has a result without the tag {tag}, which the x axis shows.")
    with suppress(ValueError):
        if math.isfinite(position := float(record.tags[tag])):
            return position
    raise InputError(f"The x axis needs a numeric tag, but {tag} is {record.tags[tag]!r}.")


def _evener_scale(positions: Array) -> Scale:
    """Logarithmic for 64, 128 and 256 dimensions, and linear for epochs 10, 20 and 30."""
    if len(positions) < 3 or positions[0] <= 0:
        return "linear"
    linear, log = (np.diff(places).max() / np.ptp(places) for places in (positions, np.log(positions)))
    return "log" if log < linear else "linear"


def _set_x_axis(ax: Axes, tag: str, positions: Array, options: PlotOptions) -> None:
    scale = options.xscale or ("log" if tag == "bits" else _evener_scale(positions))
    if scale == "log":
        if positions[0] <= 0:
            raise InputError(f"A logarithmic axis cannot show {tag}={positions[0]:g}.")
        lines.log_axis(ax, options.xlim)
    elif np.all(positions % 1 == 0):
        lines.count_axis(ax)
    if len(positions) <= _MOST_TICKS or tag == "bits":
        ax.set_xticks(positions, [f"{position:.10g}" for position in positions])
        ax.minorticks_off()


def _seed_values(records: list[Record]) -> Array:
    return by_seed(np.array([[record.value] for record in records]), records)


class SweepPlot(MetricPlot):
    def x_tag(self, options: PlotOptions) -> str:
        return options.x or "bits"

    def draw(self, ax: Axes, all_series: list[Series], options: PlotOptions) -> Handles:
        tag, (label, factor) = self.x_tag(options), metric_units(all_series[0].records[0], options)
        handles, positions = {}, set()
        for series in all_series:
            repeats = group_by(series.records, lambda record: _position(record, tag))
            positions |= set(repeats)
            xs = np.array(sorted(repeats))
            xs = xs[lines.within_limits(xs, options.xlim)]
            summaries = [lines.mean_and_deviation(_seed_values(repeats[x]) * factor) for x in xs]
            mean, deviation = np.array(summaries, float).reshape(len(xs), 2).T
            every = max(1, math.ceil(len(xs) / _MOST_MARKERS))
            handles[series.label] = lines.draw_line(ax, series, xs, mean, markevery=every)
            lines.draw_band(ax, series, xs, mean - deviation, mean + deviation)
        _set_x_axis(ax, tag, np.array(sorted(positions)), options)
        fit_metric(ax, all_series[0].records[0], factor)
        paper_figure.dress(ax, _X_LABELS.get(tag, tag[0].upper() + tag[1:]), label)
        return handles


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
    record = all_series[0].records[0]
    classes = len(_by_class(record, class_group(record.result)))
    return classes <= _MOST_NAMES and classes * len(all_series) <= _MOST_BARS


@dataclass(frozen=True)
class ClassPlot(MetricPlot):
    """Bars, or where there would be too many, points from the best class to the worst."""

    bars: bool = True
    wide = True

    def suits(self, record: Record) -> bool:
        return super().suits(record) and record.key in record.result.per_query

    def fitted(self, panels: list[list[Series]]) -> "ClassPlot":
        """One legend serves all panels, so they have bars or points alike."""
        return ClassPlot(bars=all(map(_fits_bars, panels)))

    def draw(self, ax: Axes, all_series: list[Series], options: PlotOptions) -> Handles:
        if options.xscale:
            raise InputError("The x axis of per_class names classes. Leave out xscale.")
        first = all_series[0].records[0]
        group, (y_label, factor) = class_group(first.result), metric_units(first, options)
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
        paper_figure.dress(ax, x_label, y_label)
        ax.grid(False, axis="x")
        ax.margins(x=0.01)
        fit_metric(ax, first, factor)
        return handles
