"""Each kind of plot, on one set of axes or as a row of panels."""

from string import ascii_lowercase
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rankgauge.errors import InputError, unknown, warn_caller
from rankgauge.metrics.measure import Measure, scoped
from rankgauge.reports import figures
from rankgauge.reports.figures import PaperFigure, Style
from rankgauge.reports.methods import (
    Methods,
    Results,
    breakdown,
    by_bits,
    by_method,
    common_metrics,
    everything,
    lengths,
    scopes,
    spans_lengths,
)
from rankgauge.reports.mixing import mixing_warnings
from rankgauge.result import Result

# The curve that each kind reads, and its columns along x and y.
CURVE_KINDS = {
    "pr_radius": ("pr_radius", "recall", "precision"),
    "pr_rank": ("pr_rank", "recall", "precision"),
    "precision_at_k": ("pr_rank", "k", "precision"),
    "recall_at_k": ("pr_rank", "k", "recall"),
    "cmc": ("cmc", "k", "hit"),
}
KINDS = (*CURVE_KINDS, "bits", "per_class")
DIRECTION_TITLES = {"i2t": "image to text", "t2i": "text to image"}
_MOST_BARS = 90


class Series(NamedTuple):
    label: str
    results: list[Result]
    direction: str
    style: Style


def _curve(series: Series, name: str, column: str) -> Any:
    """The mean over trials, as far as all of them reach."""
    key = scoped(series.direction, name)
    if any(key not in list(result.curves) for result in series.results):
        raise InputError(
            f"{series.label!r} has no {key} curve. Evaluate it with curves=[{name!r}] (--curve {name})."
        )
    columns = [result.curves[key][column] for result in series.results]
    return np.mean([values[: min(map(len, columns))] for values in columns], axis=0)


def _draw_curves(ax: Axes, kind: str, all_series: list[Series]) -> dict[str, Any]:
    (name, x, y), handles, reach = CURVE_KINDS[kind], {}, 0
    for number, series in enumerate(all_series):
        xs, ys = _curve(series, name, x), _curve(series, name, y)
        # Markers are spaced along the line, and staggered so that close lines do not hide each other's.
        spacing = None if kind == "pr_radius" or len(xs) <= 30 else (0.1 * number / len(all_series), 0.1)
        (handles[series.label],) = ax.plot(xs, ys, markevery=spacing, clip_on=x == "k", **series.style.line)
        reach = max(reach, len(xs))
    if x == "recall":
        figures.dress(ax, "Recall", "Precision")
        ax.set(xlim=(0, 1), ylim=(0, 1))
        return handles
    figures.dress(ax, *(("Rank", "Matching rate") if kind == "cmc" else ("Items retrieved", y.capitalize())))
    if reach > 200:
        ax.set_xscale("log")
    else:
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    ax.set_ylim(
        max(0, ax.get_ylim()[0]) if kind == "cmc" else 0,
        1.02 if kind != "cmc" else min(1.02, ax.get_ylim()[1]),
    )
    return handles


def _draw_bits(ax: Axes, metric: str, all_series: list[Series]) -> dict[str, Any]:
    handles, ticks = {}, set()
    for series in all_series:
        trials, name = by_bits(series.results), scoped(series.direction, metric)
        bits = [length for length in trials if length]
        if len(bits) < len(trials):
            raise InputError(
                f"{series.label!r} has no code length. The bits plot needs results of Hamming scores."
            )
        values = [np.mean([result[name] for result in trials[length]]) for length in bits]
        (handles[series.label],) = ax.plot(bits, values, **series.style.line)
        ticks |= set(bits)
    ax.set_xscale("log", base=2)
    ax.set_xticks(sorted(ticks), [str(tick) for tick in sorted(ticks)])
    ax.minorticks_off()
    figures.dress(ax, "Code length (bits)", Measure.of_key(metric).title)
    return handles


def class_group(result: Result) -> str | None:
    names = {name.rpartition("/")[2] for name in result.query_groups}
    return next((group for group in ("class", "identity") if group in names), None)


def _draw_classes(ax: Axes, metric: str, all_series: list[Series]) -> dict[str, Any]:
    means, group = [], class_group(all_series[0].results[0])
    for series in all_series:
        name = scoped(series.direction, metric)
        if group is None or any(class_group(r) != group or name not in r.per_query for r in series.results):
            raise InputError(
                f"per_class needs Labels or Identities and per-query values, which {series.label!r} lacks "
                f"for {name}."
            )
        trials = [breakdown(result, name, group) for result in series.results]
        labels = dict.fromkeys(label for trial in trials for label in trial)
        means.append({label: np.mean([t[label][0] for t in trials if label in t]) for label in labels})
    classes = list(dict.fromkeys(label for own in means for label in own))
    if not classes:
        raise InputError(f"No query counts towards {metric}, so there is nothing to draw.")
    crowded = len(classes) * len(means) > _MOST_BARS
    if crowded:  # Too many for bars: points, from the first method's best class to its worst.
        classes.sort(key=lambda label: -means[0].get(label, -np.inf))
    places, width = np.arange(len(classes)), 0.84 / len(means)
    handles: dict[str, Any] = {}
    for number, (series, own) in enumerate(zip(all_series, means, strict=True)):
        values = np.array([own.get(label, np.nan) for label in classes])
        if crowded:
            points: dict[str, Any] = series.style.line | {
                "linestyle": "",
                "markersize": 3 if len(classes) < 100 else 1.5,
            }
            (handles[series.label],) = ax.plot(places, values, **points)
        else:
            handles[series.label] = ax.bar(
                places + (number + 0.5) * width - 0.42, values, width, **series.style.bar
            )
    named = places[:: -(-len(classes) // 30)]
    texts = [str(classes[place]) for place in named]
    rotation = 90 if len(texts) * max(map(len, texts)) > 36 else 0
    ax.set_xticks(named, texts, rotation=rotation, parse_math=False, usetex=False)
    figures.dress(ax, str(group).capitalize(), Measure.of_key(metric).title)
    ax.grid(False, axis="x")
    ax.margins(x=0.01)
    return handles


class _Request(NamedTuple):
    kind: str
    metric: str
    directions: list[str]

    @classmethod
    def of(cls, methods: Methods, kind: str, metric: str | None, direction: str | None) -> "_Request":
        if kind not in KINDS:
            raise unknown("kind of plot", kind, KINDS)
        available, name = scopes(everything(methods)[0]), ""
        if kind not in CURVE_KINDS:
            held = [Measure.of_key(each) for each in common_metrics(methods, [metric] if metric else None)]
            name = held[0].name
            available = [each.scope for each in held if each.name == name]
        if direction is not None and direction not in available:
            others = ", ".join(filter(None, available)) or "one, which has no name"
            raise InputError(f"These results have no direction {direction!r} to draw. They have {others}.")
        return cls(kind, name, [direction] if direction else available)

    def draw(self, ax: Axes, series: list[Series]) -> dict[str, Any]:
        if self.kind in CURVE_KINDS:
            return _draw_curves(ax, self.kind, series)
        return (_draw_bits if self.kind == "bits" else _draw_classes)(ax, self.metric, series)

    def series(self, methods: Methods, shown: list[str]) -> list[Series]:
        """A line for each method, code length and direction in `shown`."""
        split = self.kind != "bits" and spans_lengths(methods)
        series: list[Series] = []
        for name, results in methods.items():
            for bits, trials in (by_bits(results) if split else {None: results}).items():
                for direction in shown:
                    label = f"{name}, {bits} bits" if bits else name
                    if len(shown) > 1:
                        label += f", {direction}"
                    series.append(Series(label, trials, direction, Style(len(series))))
        return series


def plot(
    results: Results,
    kind: str,
    *,
    metric: str | None = None,
    direction: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one result, a list of them or a dict by name. Save with `ax.figure.savefig(path)`.

    `kind` is "pr_radius", "pr_rank", "precision_at_k", "recall_at_k", "cmc", "bits" or "per_class". The
    last two show `metric`, by default the results' first. `direction` picks "i2t" or "t2i" of both.
    Results whose truth or convention differ are drawn, with an `InputWarning`.
    """
    methods = by_method(results)
    ax = _single_panel(methods, _Request.of(methods, kind, metric, direction), ax)
    warn_caller(mixing_warnings(methods))
    return ax


def _single_panel(methods: Methods, request: _Request, ax: Axes | None = None) -> Axes:
    kind, series = request.kind, request.series(methods, request.directions)
    if ax is None:
        ax = PaperFigure(figures.PAGE if kind == "per_class" else figures.COLUMN).subplots()
    handles = request.draw(ax, series)
    if kind == "per_class":
        figures.legend(
            ax,
            handles,
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=min(len(handles), 4 if len(handles) != 6 else 3),
        )
    else:
        figures.legend(ax, handles, loc="lower right" if kind in ("cmc", "recall_at_k") else "best")
    return ax


def panels(
    results: Results, kind: str, metric: str | None = None, direction: str | None = None
) -> PaperFigure:
    """A panel for each code length and direction, in which each method keeps its style.

    The caller passes on `mixing_warnings`.
    """
    methods = by_method(results)
    request = _Request.of(methods, kind, metric, direction)
    split = (
        kind in CURVE_KINDS
        and len(lengths(everything(methods))) > 1
        and (spans_lengths(methods) or all(result.bits for result in everything(methods)))
    )
    cells = [
        (each, bits)
        for each in request.directions
        for bits in (lengths(everything(methods)) if split else [None])
    ]
    if len(cells) == 1:
        figure = _single_panel(methods, request).figure
        assert isinstance(figure, PaperFigure)
        return figure
    across = 1 if kind == "per_class" else len(cells) // len(request.directions) if split else len(cells)
    figure = PaperFigure(
        max(figures.PAGE, 1.6 * across), 0.3 + (2.1 if across > 2 else 2.4) * (len(cells) // across)
    )
    axes = figure.subplots(len(cells) // across, across, sharey=True, squeeze=False).ravel()
    handles: dict[str, Any] = {}
    limits = []
    for number, (ax, (shown, bits)) in enumerate(zip(axes, cells, strict=True)):
        series = request.series(methods, [shown])
        if split:
            at_length = [
                (name, by_bits(own).get(bits), Style(n)) for n, (name, own) in enumerate(methods.items())
            ]
            series = [Series(name, trials, shown, style) for name, trials, style in at_length if trials]
        ax.set_autoscaley_on(True)
        handles |= request.draw(ax, series)
        limits += ax.get_ylim()
        ax.yaxis.label.set_visible(number % across == 0)
        parts = []
        if len(request.directions) > 1:
            parts.append(DIRECTION_TITLES.get(shown, ""))
        if split:
            parts.append(f"{bits} bits" if bits else "real-valued")
        ax.set_title(f"({ascii_lowercase[number % 26]}) {', '.join(parts)}", fontsize=figures.FONT + 0.5)
    axes[0].set_ylim(min(limits), max(limits))
    ordered = {name: handles[name] for name in methods if name in handles} | handles
    figures.legend(figure, ordered, loc="outside lower center", ncols=min(len(ordered), 5))
    return figure
