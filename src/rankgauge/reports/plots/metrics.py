"""Plots of a metric: which metric is shown, and its line over a numeric tag such as the code length."""

import math
from contextlib import suppress

import numpy as np
from matplotlib.axes import Axes

from rankgauge.arrays import Array
from rankgauge.errors import InputError, unknown
from rankgauge.metrics.measure import Measure, listed, scoped, within
from rankgauge.reports import figures
from rankgauge.reports.methods import of_identities
from rankgauge.reports.plots import lines
from rankgauge.reports.plots.averaging import by_seed
from rankgauge.reports.plots.kind import Handles, Kind, Options, Scale, Series
from rankgauge.reports.selection import Entry, entry_of, tag_names, tags_of
from rankgauge.reports.tables.style import paper_title
from rankgauge.result import measures_of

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
        figures.dress(ax, _X_LABELS.get(tag, tag[0].upper() + tag[1:]), label)
        return handles
