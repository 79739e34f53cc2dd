"""Plots of a metric: which metric is shown, and its line over a numeric tag such as the code length."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from rankgauge.arrays import Array
from rankgauge.errors import InputError, unknown
from rankgauge.metrics.measure import Measure, listed, scoped, within
from rankgauge.reports.methods import breakdown, of_identities
from rankgauge.reports.plots import lines, paper_figure
from rankgauge.reports.plots.kind import Handles, Kind, Options, Scale, Series
from rankgauge.reports.plots.lines import by_seed
from rankgauge.reports.selection import Entry, entry_of, tag_names, tags_of
from rankgauge.reports.tables.style import paper_title
from rankgauge.result import Result, measures_of

_X_LABELS = {"bits": "Code length (bits)"}
_MOST_TICKS = 7
_MOST_MARKERS = 15


def metric_key(entry: Entry) -> str:
    return scoped(entry.scope, entry.tags["metric"])


def metric_title(entry: Entry) -> str:
    """As the paper's table heads its column."""
    return paper_title(Measure.of_key(str(entry.tags["metric"])), of_identities(entry.result))


def metric_units(entry: Entry, options: Options) -> tuple[str, int]:
    """The label of the y axis, and the factor for its values."""
    title = metric_title(entry)
    return options.in_units(title) if Measure.of_key(metric_key(entry)).scale == 100 else (title, 1)


def fit_metric(ax: Axes, entry: Entry, factor: int) -> None:
    if Measure.of_key(metric_key(entry)).definition.unit == "rate":
        lines.fit_rates(ax, factor)


def _by_metric(found: list[Entry]) -> list[list[Entry]]:
    """For each result, an entry for each of its metrics in the scopes found, with `metric` as a tag."""
    by_result: dict[tuple[str, int], list[Entry]] = {}
    for entry in found:
        by_result.setdefault((entry.method, id(entry.result)), []).append(entry)
    expanded = []
    for entries in by_result.values():
        method, result = entries[0].method, entries[0].result
        # A sum over directions, such as rsum, has only its split for a scope.
        scopes = {entry.scope for entry in entries} | {entry.tags.get("split", "") for entry in entries}
        held = [
            (entry_of(method, result, m.scope), m) for m in measures_of(result).values() if m.scope in scopes
        ]
        expanded.append([entry._replace(tags=entry.tags | {"metric": own.name}) for entry, own in held])
    return expanded


def _default_metrics(kind: "MetricPlot", by_result: list[list[Entry]], options: Options) -> list[str]:
    """The first that all the results have, or all of those if each is to get a panel."""
    first, *others = ([str(entry.tags["metric"]) for entry in entries] for entries in by_result)
    shared = [name for name in dict.fromkeys(first) if all(name in other for other in others)]
    if not shared:
        raise InputError("These results have no metric in common. Evaluate them with the same -m.")
    suitable = {entry.tags["metric"] for entry in by_result[0] if kind.suits(entry)}
    shared = [name for name in shared if name in suitable] or shared
    known = tags_of(entry for entries in by_result for entry in entries)
    return shared if "metric" in tag_names(options.panels, known) else shared[:1]


class MetricPlot(Kind):
    """A kind that shows metrics rather than a curve."""

    def suits(self, entry: Entry) -> bool:
        """Whether the entry's metric may be shown without being asked for."""
        return not Measure.of_key(metric_key(entry)).definition.auxiliary

    def entries(self, options: Options, found: list[Entry]) -> list[Entry]:
        by_result = _by_metric(found)
        names = listed(options.metric) or _default_metrics(self, by_result, options)
        wanted = list(dict.fromkeys(Measure.of_key(str(name).strip()) for name in names))
        chosen = []
        for entries in by_result:
            own = [
                entry
                for name in dict.fromkeys(asked.name for asked in wanted)
                for entry in entries
                if entry.tags["metric"] == name
                and any(asked.name == name and within(entry.scope, asked.scope) for asked in wanted)
            ]
            if not own:
                missing = unknown("metric", str(wanted[0]), map(metric_key, entries))
                raise InputError(f"Not every result has {wanted[0]}. {missing}")
            chosen += own
        for asked in wanted:
            if all(entry.tags["metric"] != asked.name for entry in chosen):
                raise unknown("metric", str(asked), map(metric_key, by_result[0]))
        return chosen


def _position(entry: Entry, tag: str) -> float:
    """A tag such as "010", which a file's name gave, counts as its number."""
    if tag not in entry.tags:
        if tag == "bits":
            raise InputError(
                f"{entry.method!r} has no code length. The bits plot needs results of Hamming scores; "
                "for another tag, give x= (--x)."
            )
        raise InputError(f"{entry.method!r} has a result without the tag {tag}, which the x axis shows.")
    with suppress(ValueError):
        if math.isfinite(position := float(entry.tags[tag])):
            return position
    raise InputError(f"The x axis needs a numeric tag, but {tag} is {entry.tags[tag]!r}.")


def _evener_scale(positions: Array) -> Scale:
    """Logarithmic for 64, 128 and 256 dimensions, and linear for epochs 10, 20 and 30."""
    if len(positions) < 3 or positions[0] <= 0:
        return "linear"
    linear, log = (np.diff(own).max() / np.ptp(own) for own in (positions, np.log(positions)))
    return "log" if log < linear else "linear"


def _set_x_axis(ax: Axes, tag: str, positions: Array, options: Options) -> None:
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


def _seed_values(entries: list[Entry]) -> Array:
    return by_seed(np.array([[entry.result[metric_key(entry)]] for entry in entries]), entries)


class OverTag(MetricPlot):
    def x_tag(self, options: Options) -> str:
        return options.x or "bits"

    def draw(self, ax: Axes, all_series: list[Series], options: Options) -> Handles:
        tag, (label, factor) = self.x_tag(options), metric_units(all_series[0].entries[0], options)
        handles, positions = {}, set()
        for series in all_series:
            repeats: dict[float, list[Entry]] = {}
            for entry in series.entries:
                repeats.setdefault(_position(entry, tag), []).append(entry)
            positions |= set(repeats)
            xs = np.array(sorted(repeats))
            xs = xs[lines.within_limits(xs, options.xlim)]
            summaries = [lines.mean_and_deviation(_seed_values(repeats[x]) * factor) for x in xs]
            mean, deviation = np.array(summaries, float).reshape(len(xs), 2).T
            every = max(1, math.ceil(len(xs) / _MOST_MARKERS))
            handles[series.label] = lines.draw_line(ax, series, xs, mean, markevery=every)
            lines.draw_band(ax, series, xs, mean - deviation, mean + deviation)
        _set_x_axis(ax, tag, np.array(sorted(positions)), options)
        fit_metric(ax, all_series[0].entries[0], factor)
        paper_figure.dress(ax, _X_LABELS.get(tag, tag[0].upper() + tag[1:]), label)
        return handles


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
        paper_figure.dress(ax, x_label, y_label)
        ax.grid(False, axis="x")
        ax.margins(x=0.01)
        fit_metric(ax, first, factor)
        return handles
