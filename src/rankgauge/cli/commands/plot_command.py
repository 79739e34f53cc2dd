"""The command `plot`, which draws saved results."""

from pathlib import Path
from typing import Annotated, Literal

from rankgauge.cli.commands.result_flags import ImageRootFlag, ResultsArgument, WhereFlag, read_results
from rankgauge.cli.commands.shared_flags import MORE, MOST_USED, flag
from rankgauge.errors import InputError

_KINDS = (
    "A curve: pr_radius, pr_rank, precision_at_k, recall_at_k, cmc, roc, det, pr_pairs or open_set. "
    "A metric: bits (or over another tag, with --x) or per_class. "
    "Queries with their top items: examples."
)


def _limits(flag: str, words: list[str] | None) -> tuple[float, float] | None:
    """From `--xlim 1 20` or `--xlim 1,20`."""
    if words is None:
        return None
    try:
        low, high = map(float, " ".join(words).replace(",", " ").split())
    except ValueError as error:
        raise InputError(f"{flag} takes two numbers, as in {flag} 0.5,1, not {' '.join(words)!r}.") from error
    return low, high


def _query_numbers(words: list[str] | None) -> list[int] | None:
    """From `--queries 3 17` or `--queries 3,17`."""
    if words is None:
        return None
    try:
        return [int(word) for word in " ".join(words).replace(",", " ").split()]
    except ValueError as error:
        raise InputError(
            f"--queries takes numbers, as in --queries 3,17, not {' '.join(words)!r}."
        ) from error


def plot(
    *results: ResultsArgument,
    kind: Annotated[str, flag(MOST_USED, _KINDS)],
    output: Annotated[Path, flag(MOST_USED, "A .pdf, .svg or .png file.", "--output", "-o")],
    metric: Annotated[
        list[str] | None, flag(MOST_USED, "The metric to show. Repeat it for a panel each.", "--metric", "-m")
    ] = None,
    panels: Annotated[
        list[str] | None,
        flag(
            MOST_USED, "The tags that get panels, as dataset,direction. By default split, direction and bits."
        ),
    ] = None,
    where: WhereFlag = None,
    direction: Annotated[str | None, flag(MORE, "Only this one, such as i2t.")] = None,
    x: Annotated[
        str | None, flag(MORE, "The numeric tag that a metric is drawn over. By default, bits.")
    ] = None,
    highlight: Annotated[
        list[str] | None, flag(MORE, "A method to draw heavier, and on top. Repeatable.")
    ] = None,
    xlim: Annotated[
        list[str] | None, flag(MORE, "The ends of the x axis, as 1,20.", consume_multiple=True)
    ] = None,
    ylim: Annotated[
        list[str] | None, flag(MORE, "The ends of the y axis, as 0.5,1.", consume_multiple=True)
    ] = None,
    xscale: Annotated[
        Literal["linear", "log"] | None, flag(MORE, "By default, log for long depths, false rates and bits.")
    ] = None,
    queries: Annotated[
        list[str] | None,
        flag(MORE, "The queries of examples, as 3,17. By default, the hardest.", consume_multiple=True),
    ] = None,
    image_root: ImageRootFlag = None,
) -> None:
    from rankgauge.cli.printing import tell
    from rankgauge.reports import parse_where
    from rankgauge.reports.plots import PlotOptions, check_format, draw_figure

    options = PlotOptions(
        metric=metric,
        direction=direction,
        panels=panels,
        x=x,
        where=parse_where(where),
        highlight=highlight,
        xlim=_limits("--xlim", xlim),
        ylim=_limits("--ylim", ylim),
        xscale=xscale,
        queries=_query_numbers(queries),
    )
    check_format(output)
    figure, warnings = draw_figure(read_results(results, output), kind, options, image_root)
    figure.write(output)
    tell("warning", warnings)
    print(f"Wrote {output}")
