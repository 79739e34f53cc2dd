"""The flags of `rankgauge plot`."""

from pathlib import Path
from typing import Annotated, Literal

from rankgauge.cli.commands.flags import (
    ResultFiles,
)
from rankgauge.cli.flag import flag

_KINDS = (
    "A curve: pr_radius, pr_rank, precision_at_k, recall_at_k, cmc, roc, det, pr_pairs or open_set. "
    "A metric: bits (or over another tag, with --x) or per_class. "
    "Queries with their top items: examples."
)


def plot(
    *results: ResultFiles,
    kind: Annotated[str, flag(_KINDS)],
    output: Annotated[Path, flag("A .pdf, .svg or .png file.", "--output", "-o")],
    metric: Annotated[
        list[str] | None, flag("The metric to show. Repeat it for a panel each.", "--metric", "-m")
    ] = None,
    direction: Annotated[str | None, flag("Only this one, such as i2t.")] = None,
    panels: Annotated[
        list[str] | None,
        flag("The tags that get panels, as dataset,direction. By default split, direction and bits."),
    ] = None,
    x: Annotated[str | None, flag("The numeric tag that a metric is drawn over. By default, bits.")] = None,
    where: Annotated[list[str] | None, flag("Only results with this tag, as bits=64. Repeatable.")] = None,
    highlight: Annotated[list[str] | None, flag("A method to draw heavier, and on top. Repeatable.")] = None,
    xlim: Annotated[list[str] | None, flag("The ends of the x axis, as 1,20.", consume_multiple=True)] = None,
    ylim: Annotated[
        list[str] | None, flag("The ends of the y axis, as 0.5,1.", consume_multiple=True)
    ] = None,
    xscale: Annotated[
        Literal["linear", "log"] | None, flag("By default, log for long depths, false rates and bits.")
    ] = None,
    queries: Annotated[
        list[str] | None,
        flag("The queries of examples, as 3,17. By default, the hardest.", consume_multiple=True),
    ] = None,
    image_root: Annotated[
        Path | None, flag("The folder that the kept image names start from, if it moved.")
    ] = None,
) -> None:
    from rankgauge.cli import plotting
    from rankgauge.reports import parse_where
    from rankgauge.reports.plots import Options

    options = Options(
        metric=metric,
        direction=direction,
        panels=panels,
        x=x,
        where=parse_where(where),
        highlight=highlight,
        xlim=plotting.parse_limits("--xlim", xlim),
        ylim=plotting.parse_limits("--ylim", ylim),
        xscale=xscale,
        queries=plotting.parse_queries(queries),
    )
    plotting.plot_files(results, kind, options, output, image_root)
