"""The command `plot`, which draws saved results."""

from pathlib import Path
from typing import Annotated, Literal

from rankgauge.cli.commands.result_flags import (
    DisplayNamesFlag,
    ImageRootFlag,
    ResultsArgument,
    WhereFlag,
    read_results,
)
from rankgauge.cli.commands.shared_flags import MORE, MOST_USED, flag
from rankgauge.errors import InputError

_KINDS = (
    "A curve: pr_radius, pr_rank, precision_at_k, recall_at_k, cmc, roc, det, pr_pairs, open_set or "
    "score_histogram. A metric: sweep (over bits, or --x) or per_class. "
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


def _size(words: list[str] | None) -> list[float] | None:
    try:
        return None if words is None else [float(word) for word in " ".join(words).replace(",", " ").split()]
    except ValueError as error:
        raise InputError(f"--size takes inches, as in --size 3.4 or --size 3.4,2, not {words}.") from error


def _queries(words: list[str] | None) -> list[int | str] | None:
    """From `--queries 3 17`, `--queries 3,17` or names, which may hold commas and spaces themselves."""
    if words is None:
        return None
    queries: list[int | str] = []
    for word in words:
        try:
            queries += [int(part) for part in word.replace(",", " ").split()]
        except ValueError:
            queries.append(word)
    return queries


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
    lines: Annotated[list[str] | None, flag(MORE, "A tag whose values get a line each.")] = None,
    x: Annotated[str | None, flag(MORE, "The tag along a sweep's x axis. By default, bits.")] = None,
    y: Annotated[str | None, flag(MORE, "A second tag, which makes a sweep a heat map.")] = None,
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
        Literal["linear", "log", "even"] | None,
        flag(MORE, "By default, log for long depths, false rates and bits. even gives a sweep equal steps."),
    ] = None,
    percent: Annotated[bool, flag(MORE, "Show rates in percent.")] = False,
    size: Annotated[
        list[str] | None, flag(MORE, "The width, or width,height, in inches.", consume_multiple=True)
    ] = None,
    display_names: DisplayNamesFlag = None,
    queries: Annotated[
        list[str] | None,
        flag(
            MORE,
            "The queries of examples: as 3,17, by name, or fixed or broken. By default, the hardest.",
            consume_multiple=True,
        ),
    ] = None,
    image_root: ImageRootFlag = None,
) -> None:
    from rankgauge.cli.printing import tell
    from rankgauge.io.atomic import check_outputs
    from rankgauge.reports import parse_where
    from rankgauge.reports.display_names import DisplayNames
    from rankgauge.reports.plots import PlotOptions, check_format, draw_figure

    options = PlotOptions(
        metric=metric,
        direction=direction,
        panels=panels,
        lines=lines,
        x=x,
        y=y,
        where=parse_where(where),
        highlight=highlight,
        xlim=_limits("--xlim", xlim),
        ylim=_limits("--ylim", ylim),
        xscale=xscale,
        percent=percent,
        size=_size(size),
        names=DisplayNames.read(display_names),
        queries=_queries(queries),
    )
    check_format(output)
    check_outputs([output], [display_names] if display_names else [])
    figure, warnings = draw_figure(read_results(results, output), kind, options, image_root)
    figure.write(output)
    tell("warning", warnings)
    print(f"Wrote {output}")
