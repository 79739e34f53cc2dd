"""Lists the kinds of plot, and draws them for Python, for the command line and for the report."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rankgauge.errors import InputError, unknown, warn_caller
from rankgauge.io.atomic import FilePath
from rankgauge.reports.display_names import DisplayNames, GivenNames
from rankgauge.reports.loading import Sources, gather, with_images_found
from rankgauge.reports.plots.curve_plots import CurvePlot, DetPlot, FalseRatePlot, RadiusPlot, ThresholdPlot
from rankgauge.reports.plots.example_plot import ExamplePlot
from rankgauge.reports.plots.histogram_plot import HistogramPlot
from rankgauge.reports.plots.kind import Kind, Limits, Panel, PlotOptions, Queries, Scale, Size
from rankgauge.reports.plots.metric_plots import ClassPlot
from rankgauge.reports.plots.panel_grid import several_panels, single_panel, title_parts
from rankgauge.reports.plots.paper_figure import COLUMN, PaperFigure
from rankgauge.reports.plots.series import DefaultPanels, select, warnings_about
from rankgauge.reports.plots.sweep_plots import HeatMap, SweepPlot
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
    "score_histogram",
    "sweep",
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
    "score_histogram": HistogramPlot(),
    "sweep": SweepPlot(),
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


def _prepared(
    records: list[Record],
    name: str,
    options: PlotOptions,
    default: DefaultPanels,
    methods: Sequence[str] = (),
) -> tuple[Kind, list[Panel]]:
    if name not in KINDS:
        raise unknown("kind of plot", name, KINDS)
    kind = HeatMap() if options.y is not None and isinstance(KINDS[name], SweepPlot) else KINDS[name]
    if options.queries is not None and not kind.takes_queries:
        raise InputError(f"A plot of {name} shows all the queries. To choose some, draw 'examples'.")
    chosen, orders = select(records, kind, options, default, methods)
    return kind.fitted(chosen, orders, options), chosen


def _draw(
    records: list[Record], name: str, options: PlotOptions, default: DefaultPanels, ax: Axes | None = None
) -> tuple[Axes, list[str]]:
    kind, chosen = _prepared(records, name, options, default)
    if len(chosen) == 1:
        ax = single_panel(chosen[0], kind, options, ax)
    elif ax is None:
        ax = several_panels(chosen, kind, options)
    else:
        raise InputError(
            f"ax holds one panel, but this plot has {len(chosen)}. Leave out ax, or choose one with where."
        )
    return ax, warnings_about(chosen, kind, options)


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


def column_panels(records: list[Record], name: str, methods: Sequence[str]) -> list[tuple[str, PaperFigure]]:
    """`panels`, each with its title and as a figure of a column's width, so that a phone can show it.

    A lone panel has no title. `methods` are all those of the page, so that each keeps its style throughout.
    """
    options = PlotOptions(percent=True, size=COLUMN)
    kind, chosen = _prepared(records, name, options, "all", methods)
    return [
        (
            ", ".join(title_parts(panel, options)) if len(chosen) > 1 else "",
            _figure_of(single_panel(panel, kind, options, None)),
        )
        for panel in chosen
    ]


def plot(
    results: Sources,
    kind: KindName,
    *,
    metric: str | Sequence[str] | None = None,
    direction: str | None = None,
    ax: Axes | None = None,
    panels: str | Sequence[str] | None = None,
    lines: str | Sequence[str] | None = None,
    x: str | None = None,
    y: str | None = None,
    where: Where | None = None,
    highlight: str | Sequence[str] | None = None,
    xlim: Limits | None = None,
    ylim: Limits | None = None,
    xscale: Scale | None = None,
    percent: bool = False,
    size: Size | None = None,
    display_names: GivenNames | None = None,
    queries: Queries | None = None,
    image_root: FilePath | None = None,
) -> FigureAxes:
    """Draw results for a paper, with a line for each method.

    Seeds and trials give one mean line, with a band of one standard deviation. Code lengths, splits and
    directions that have no panels get a line each. Any other tag that varies within a line is refused.

    Parameters
    ----------
    results : Result, list of them, dict by name, or the path of a folder of saved results
    kind : str
        A curve: "pr_radius", "pr_rank", "precision_at_k", "recall_at_k", "cmc", "roc", "det", "pr_pairs",
        "open_set" or "score_histogram". A metric: "sweep" (also called "bits") over the tag `x`, or
        "per_class". Or "examples", for some queries with each method's top items, which needs `keep_top`.
    metric : str or list of str
        By default the first that all the results have. Several get a panel each.
    direction : str
        Draw only this one, such as "i2t".
    ax : matplotlib.axes.Axes
        Where to draw a plot of one panel. By default, on a new figure.
    panels : str or list of str
        The tags whose values get a panel each. `bits`, `split`, `direction` and `method` count as tags.
        With two tags, the first makes the rows and the second the columns.
    lines : str or list of str
        The tags whose values get a line each.
    x : str
        The tag along the x axis of a sweep. By default, `bits`. Hash codes have `bytes` and `dim` too.
    y : str
        A second tag, which makes a sweep a heat map.
    where : dict
        Draw only the results with these tags, as in `{"bits": 64}`. A list allows each of its values, in
        that order.
    highlight : str or list of str
        The methods to draw heavier than the others, and on top.
    xlim, ylim : (float, float)
        In the units of the axis. By default the axes fit the data.
    xscale : "linear", "log" or "even"
        By default, depths beyond 200, false rates and code lengths are logarithmic. "even" gives a sweep's
        values equal steps.
    percent : bool
        Whether to show rates in percent.
    size : float, or (float, float)
        The figure's width, or its width and height, in inches.
    display_names : path or dict
        The names, order and colours to show, as `compare` takes them.
    queries : list of int or str, "fixed" or "broken"
        The queries of "examples": their places in `per_query`, or their names. By default, the four hardest
        that have a match. "fixed" and "broken" are those that `diff` finds from the first method to the
        highlighted one, or else to the last.
    image_root : str or Path
        The folder that the kept image names start from, if the images have moved away from the results.

    Returns
    -------
    matplotlib.axes.Axes
        With several panels, the first; `ax.figure.axes` has all. Save with `ax.figure.savefig(path)`.

    Examples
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
        lines=lines,
        x=x,
        y=y,
        where=where,
        highlight=highlight,
        xlim=xlim,
        ylim=ylim,
        xscale=xscale,
        percent=bool(percent),
        size=size,
        names=DisplayNames.read(display_names),
        queries=queries,
    )
    gathered = gather(results)
    ax, warnings = _draw(with_images_found(gathered, image_root), kind, options, "none", ax)
    warn_caller([*gathered.warnings, *warnings])
    return cast(FigureAxes, ax)
