"""Lists the kinds of plot, and draws them for Python, for the command line and for the report."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rankgauge.errors import InputError, unknown, warn_caller
from rankgauge.io.atomic import FilePath
from rankgauge.reports.loading import Sources, gather, with_images_found
from rankgauge.reports.plots.curve_plots import CurvePlot, DetPlot, FalseRatePlot, RadiusPlot, ThresholdPlot
from rankgauge.reports.plots.example_plot import ExamplePlot
from rankgauge.reports.plots.kind import Kind, Limits, PlotOptions, Scale, as_queries
from rankgauge.reports.plots.metric_plots import ClassPlot, SweepPlot
from rankgauge.reports.plots.panel_grid import several_panels, single_panel
from rankgauge.reports.plots.paper_figure import PaperFigure
from rankgauge.reports.plots.series import DefaultPanels, select, warnings_about
from rankgauge.reports.records import Record
from rankgauge.reports.selection import Where

KindName = Literal[
    "pr_radius",
    "pr_rank",
    "precision_at_k",
    "recall_at_k",
    "cmc",
    "roc",
    "det",
    "pr_pairs",
    "open_set",
    "bits",
    "per_class",
    "examples",
]

_PR = ("Recall", "Precision")
_DEPTH = "Items retrieved"
_FAR = "False accept rate"

KINDS: dict[str, Kind] = {
    "pr_radius": RadiusPlot("pr_radius", "recall", "precision", labels=_PR),
    "pr_rank": CurvePlot("pr_rank", "recall", "precision", labels=_PR),
    "precision_at_k": CurvePlot("pr_rank", "k", "precision", labels=(_DEPTH, "Precision")),
    "recall_at_k": CurvePlot("pr_rank", "k", "recall", labels=(_DEPTH, "Recall")),
    "cmc": CurvePlot("cmc", "k", "hit", labels=("Rank", "Matching rate")),
    "roc": FalseRatePlot("roc", "far", "tar", labels=(_FAR, "True accept rate")),
    "det": DetPlot("roc", "far", "tar", labels=(_FAR, "False reject rate")),
    "pr_pairs": ThresholdPlot("pr_pairs", "recall", "precision", labels=_PR),
    "open_set": FalseRatePlot(
        "open_set", "fpir", "dir", labels=("False positive identification rate", "Identification rate")
    ),
    "bits": SweepPlot(),
    "per_class": ClassPlot(),
    "examples": ExamplePlot(),
}


if TYPE_CHECKING:

    class FigureAxes(Axes):
        """Matplotlib's types allow for a subfigure, so a type checker would reject `ax.figure.savefig`."""

        @property
        def figure(self) -> Figure: ...

else:
    FigureAxes = Axes


def _draw(
    records: list[Record], name: str, options: PlotOptions, default: DefaultPanels, ax: Axes | None = None
) -> tuple[Axes, list[str]]:
    if name not in KINDS:
        raise unknown("kind of plot", name, KINDS)
    kind = KINDS[name]
    if options.queries is not None and not kind.takes_queries:
        raise InputError(f"A plot of {name} shows all the queries. To choose some, draw 'examples'.")
    chosen = select(records, kind, options, default)
    kind = kind.fitted([panel.series for panel in chosen])
    if len(chosen) == 1:
        ax = single_panel(chosen[0], kind, options, ax)
    elif ax is None:
        ax = several_panels(chosen, kind, options)
    else:
        raise InputError(
            f"ax holds one panel, but this plot has {len(chosen)}. Leave out ax, or choose one with where."
        )
    return ax, warnings_about(chosen, kind.x_tag(options))


def _figure_of(ax: Axes) -> PaperFigure:
    assert isinstance(ax.figure, PaperFigure)
    return ax.figure


def draw_figure(
    results: Sources, kind: str, options: PlotOptions, image_root: FilePath | None = None
) -> tuple[PaperFigure, list[str]]:
    """The figure of the command `plot`, and its warnings. Splits, directions and code lengths get panels."""
    gathered = gather(results)
    ax, warnings = _draw(with_images_found(gathered, image_root), kind, options, "built-in")
    return _figure_of(ax), [*gathered.warnings, *warnings]


def panels(results: Sources, kind: str) -> PaperFigure:
    """A plot to stand beside tables: rates in percent, and a panel for each value of each tag that varies.

    It gives no warnings, since the tables do.
    """
    return _figure_of(_draw(gather(results).records, kind, PlotOptions(percent=True), "all")[0])


def plot(
    results: Sources,
    kind: KindName,
    *,
    metric: str | Sequence[str] | None = None,
    direction: str | None = None,
    ax: Axes | None = None,
    panels: str | Sequence[str] | None = None,
    x: str | None = None,
    where: Where | None = None,
    highlight: str | Sequence[str] | None = None,
    xlim: Limits | None = None,
    ylim: Limits | None = None,
    xscale: Scale | None = None,
    queries: Sequence[int] | None = None,
    image_root: FilePath | None = None,
) -> FigureAxes:
    """Draw results for a paper, with a line for each method.

    Seeds and trials give one mean line, with a band of one standard deviation. Code lengths, splits and
    directions that have no panels get a line each. Any other tag that varies within a line is refused.

    Parameters
    ----------
    results : Result, list of them, dict by name, or the path of a folder of saved results
    kind : str
        A curve: "pr_radius", "pr_rank", "precision_at_k", "recall_at_k", "cmc", "roc", "det", "pr_pairs" or
        "open_set". A metric: "bits" for a line over the tag `x`, or "per_class". Or "examples",
        for some queries with each method's top items, from results that were evaluated with `keep_top`.
    metric : str or list of str
        By default the first that all the results have. Several get a panel each.
    direction : str
        Draw only this one, such as "i2t".
    ax : matplotlib.axes.Axes
        Where to draw a plot of one panel. By default, on a new figure.
    panels : str or list of str
        The tags whose values get a panel each. `bits`, `split`, `direction` and `method` count as tags.
    x : str
        The numeric tag along the x axis of "bits". By default, `bits`.
    where : dict
        Draw only the results with these tags, as in `{"bits": 64}`. A list allows each of its values.
    highlight : str or list of str
        The methods to draw heavier than the others, and on top.
    xlim, ylim : (float, float)
        In the units of the axis. By default the axes fit the data.
    xscale : "linear" or "log"
        By default, depths beyond 200, false rates and code lengths are logarithmic.
    queries : list of int
        The queries of "examples", counted from 0. By default, the four hardest that have a match.
    image_root : str or Path
        The folder that the kept image names start from, if the images have moved away from the results.

    Returns
    -------
    matplotlib.axes.Axes
        With several panels, the first; `ax.figure.axes` has all. Save with `ax.figure.savefig(path)`.

    ExamplePlot
    --------
    >>> scores, truth = rg.Distances([[1, 2, 3]]), rg.Pairs([[1]])
    >>> ax = rg.plot(rg.evaluate(scores, truth, curves="cmc", name="ours"), "cmc")
    >>> ax.lines[0].get_ydata().tolist()
    [0.0, 1.0, 1.0]
    >>> ax.figure.savefig("cmc.pdf")
    """
    options = PlotOptions(
        metric=metric,
        direction=direction,
        panels=panels,
        x=x,
        where=where,
        highlight=highlight,
        xlim=xlim,
        ylim=ylim,
        xscale=xscale,
        queries=as_queries(queries),
    )
    gathered = gather(results)
    ax, warnings = _draw(with_images_found(gathered, image_root), kind, options, "none", ax)
    warn_caller([*gathered.warnings, *warnings])
    return cast(FigureAxes, ax)
