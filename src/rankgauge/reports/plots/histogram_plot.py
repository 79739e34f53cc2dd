"""Draws the distributions of the matching pairs' scores and of the other pairs' scores."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.ticker import MaxNLocator

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.metrics.measure import scoped
from rankgauge.metrics.score_histogram import even_edges
from rankgauge.reports.plots import lines, paper_figure
from rankgauge.reports.plots.curve_plots import having_curve
from rankgauge.reports.plots.kind import Handles, Kind, PlotOptions, Series
from rankgauge.reports.records import Record

_CURVE = "score_histogram"
_LOOKS = {"matches": ("Matching pairs", "#0072B2", "-"), "others": ("Other pairs", "#D55E00", (0, (2, 0.8)))}
_X_LABELS = {
    "cosine": "Cosine similarity",
    "dot": "Dot product",
    "euclidean": "Euclidean distance",
    "hamming": "Hamming distance",
    "similarities": "Similarity",
    "distances": "Distance",
}


def _edges(record: Record) -> Array:
    """For hash codes they move to halfway between whole distances, or some bins would be empty or double."""
    edges = record.result.curves[scoped(record.scope, _CURVE)]["edges"]
    return np.append(np.ceil(edges[:-1]) - 0.5, np.floor(edges[-1]) + 0.5) if record.result.bits else edges


def _common_edges(records: list[Record]) -> Array:
    edges = np.unique(np.concatenate([_edges(record) for record in records]))
    if len(edges) == 1:
        raise InputError(
            f"Every score of {records[0].method!r} is {edges[0]:g}, so there is nothing to draw."
        )
    if len(records) == 1:
        return edges
    return np.arange(edges[0], edges[-1] + 1) if records[0].result.bits else np.unique(even_edges(edges))


def _density(record: Record, pairs: str, edges: Array) -> Array:
    """Seeds have different bins, so each bin's pairs are taken as spread evenly over it."""
    below = np.cumsum(np.append(0, record.result.curves[scoped(record.scope, _CURVE)][pairs]))
    return np.asarray(np.diff(np.interp(edges, _edges(record), below / max(below[-1], 1))) / np.diff(edges))


class HistogramPlot(Kind):
    """Each distribution has an area of 1, since the matches are mostly far fewer than the others."""

    one_series = True

    def drawable(self, options: PlotOptions, found: list[Record]) -> list[Record]:
        return having_curve(found, _CURVE)

    def draw(self, ax: Axes, all_series: list[Series], options: PlotOptions) -> Handles:
        records, handles = all_series[0].records, {}
        edges = _common_edges(records)
        for pairs, (name, colour, dashes) in _LOOKS.items():
            densities = np.array([_density(record, pairs, edges) for record in records])
            mean, label = lines.by_seed(densities, records).mean(axis=0), options.names.text(name)
            handles[label] = ax.stairs(
                mean,
                edges,
                fill=True,
                facecolor=to_rgba(colour, 0.45 if pairs == "matches" else 0.2),
                edgecolor=colour,
                linewidth=0.7,
                linestyle=dashes,
                label=paper_figure.legend_label(label),
            )
        if options.xscale == "log":
            lines.log_axis(ax, options.xlim or (edges[0], edges[-1]))
        else:
            ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
        label = _X_LABELS.get(records[0].result.details.measure, "Score")
        paper_figure.dress(ax, options.names.text(label), "Density")
        return handles

    def share_scale(self, axes: list[Axes]) -> None:
        """Only scores of one known measure can be read against each other."""
        for label in {ax.get_xlabel() for ax in axes} - {"Score", "Similarity", "Distance"}:
            alike = [ax for ax in axes if ax.get_xlabel() == label]
            super().share_scale(alike)
            limits = [limit for ax in alike for limit in ax.get_xlim()]
            for ax in alike:
                ax.set_xlim(min(limits), max(limits))
