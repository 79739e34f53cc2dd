"""The commands that read saved results: compare, diff, plot and report."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from rankgauge.cli.commands.shared_flags import MORE, MOST_USED, JsonFlag, flag
from rankgauge.errors import InputError

if TYPE_CHECKING:
    from rankgauge.reports import Gathered

ResultsArgument = Annotated[Path, flag(MOST_USED, "Results saved with -o, or folders of them.")]
WhereFlag = Annotated[
    list[str] | None, flag(MOST_USED, "Keep only these values of a tag, as bits=32,64. Repeatable.")
]
ResamplesFlag = Annotated[int, flag(MORE, "For intervals and p-values. By default 10,000.")]
SeedFlag = Annotated[int, flag(MORE, "For the resampling. By default 0.")]
ImageRootFlag = Annotated[
    Path | None, flag(MORE, "The folder that the kept image names start from, if it moved.")
]

_KINDS = (
    "A curve: pr_radius, pr_rank, precision_at_k, recall_at_k, cmc, roc, det, pr_pairs or open_set. "
    "A metric: bits (or over another tag, with --x) or per_class. "
    "Queries with their top items: examples."
)


def _read_results(paths: Sequence[Path], output: Path | None) -> "Gathered":
    """The results in some files and folders, none of which may be the output."""
    from rankgauge.io.atomic import check_outputs
    from rankgauge.reports import gather

    if not paths:
        raise InputError("Give one or more results, as saved with -o.")
    gathered = gather(paths)
    check_outputs([output], gathered.paths)
    return gathered


def compare(
    *results: ResultsArgument,
    metric: Annotated[
        list[str] | None, flag(MOST_USED, "A metric to show. Repeatable.", "--metric", "-m")
    ] = None,
    baseline: Annotated[
        str | None, flag(MOST_USED, "The method to test against. By default, the first.")
    ] = None,
    rows: Annotated[
        list[str] | None,
        flag(MOST_USED, "The tags that make the rows, as dataset,method. By default, the method."),
    ] = None,
    columns: Annotated[
        list[str] | None,
        flag(MOST_USED, "The tags that make the columns, outermost first, as dataset,direction,bits."),
    ] = None,
    where: WhereFlag = None,
    style: Annotated[
        Literal["default", "paper"], flag(MOST_USED, "paper has the field's headings, and no intervals.")
    ] = "default",
    output: Annotated[
        Path | None, flag(MOST_USED, "Also write a .tex, .md or .csv table.", "--output", "-o")
    ] = None,
    quoted: Annotated[
        Path | None,
        flag(MORE, "Published numbers: a CSV with method, tags, metric, and percent or fraction."),
    ] = None,
    digits: Annotated[int | None, flag(MORE, "Digits after the decimal point.")] = None,
    fractions: Annotated[bool, flag(MORE, "Show rates as fractions rather than in percent.")] = False,
    no_std: Annotated[bool, flag(MORE, "Leave out the standard deviation over seeds or trials.")] = False,
    display_names: Annotated[
        Path | None, flag(MORE, "Your LaTeX for names: a JSON object, or lines of name,LaTeX.")
    ] = None,
    trials: Annotated[bool, flag(MORE, "Results of one name are trials of that method.")] = False,
    resamples: ResamplesFlag = 10_000,
    seed: SeedFlag = 0,
    json: JsonFlag = False,
) -> None:
    from rankgauge.cli.printing import print_comparison, strict_json, tell
    from rankgauge.io.atomic import check_outputs
    from rankgauge.reports import parse_where, with_trials
    from rankgauge.reports.tables import TableOptions, check_table_name, checked_style, tabulate, write_table

    options = TableOptions(
        metrics=metric,
        baseline=baseline,
        resamples=resamples,
        seed=seed,
        rows=rows,
        columns=columns,
        where=parse_where(where),
        quoted=quoted,
        style=checked_style(style, digits, fractions, not no_std, display_names),
    )
    if output:
        check_table_name(output)
    check_outputs([output], [path for path in (quoted, display_names) if path])
    comparison, warnings = tabulate(with_trials(_read_results(results, output), trials), options)
    if output:
        warnings += write_table(comparison, output)
    tell("warning", warnings)
    if json:
        print(strict_json({"cells": comparison.records()}))
    else:
        print_comparison(comparison)


def diff(
    old: Annotated[Path, flag(MOST_USED, "The old model's result, saved with -o.")],
    new: Annotated[Path, flag(MOST_USED, "The new model's, on the same queries.")],
    /,
    *,
    metric: Annotated[
        str | None, flag(MOST_USED, "By default map, or else the first.", "--metric", "-m")
    ] = None,
    max_drop: Annotated[
        float | None,
        flag(
            MOST_USED,
            "Exit with 1 if the overall figure or a group falls significantly by more points than this.",
        ),
    ] = None,
    resamples: ResamplesFlag = 10_000,
    seed: SeedFlag = 0,
    json: JsonFlag = False,
) -> None:
    from rankgauge.cli.printing import strict_json, tell
    from rankgauge.reports.diff import diff_as_json, diff_quietly, one_result

    (before, old_warnings), (after, new_warnings) = one_result(old, str(old)), one_result(new, str(new))
    changes, warnings = diff_quietly(before, after, metric, max_drop, resamples, seed)
    tell("warning", [*old_warnings, *new_warnings, *warnings])
    print(strict_json(diff_as_json(changes)) if json else changes, flush=True)
    if not changes.passed:
        sys.exit(1)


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
    figure, warnings = draw_figure(_read_results(results, output), kind, options, image_root)
    figure.write(output)
    tell("warning", warnings)
    print(f"Wrote {output}")


def report(
    *results: ResultsArgument,
    output: Annotated[Path, flag(MOST_USED, "The HTML file.", "--output", "-o")],
    image_root: ImageRootFlag = None,
) -> None:
    from rankgauge.cli.output_paths import check_report_name
    from rankgauge.cli.printing import tell
    from rankgauge.reports.page import write_report

    check_report_name(output)
    tell("warning", write_report(_read_results(results, output), output, image_root))
    print(f"Wrote {output}")
