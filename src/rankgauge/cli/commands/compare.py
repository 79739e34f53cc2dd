"""The flags of `rankgauge compare`."""

from pathlib import Path
from typing import Annotated, Literal

from rankgauge.cli.commands.flags import (
    ResultFiles,
)
from rankgauge.cli.flag import flag


def compare(
    *results: ResultFiles,
    metric: Annotated[list[str] | None, flag("A metric to show. Repeatable.", "--metric", "-m")] = None,
    baseline: Annotated[
        str | None, flag("The method that others are tested against. By default, the first.")
    ] = None,
    rows: Annotated[
        list[str] | None, flag("The tags that make the rows, as dataset,method. By default, the method.")
    ] = None,
    columns: Annotated[
        list[str] | None, flag("The tags that make the columns, outermost first, as dataset,direction,bits.")
    ] = None,
    where: Annotated[
        list[str] | None, flag("Keep only these values of a tag, as bits=32,64. Repeatable.")
    ] = None,
    quoted: Annotated[
        Path | None, flag("Published numbers: a CSV with method, tags, metric, and percent or fraction.")
    ] = None,
    style: Annotated[
        Literal["default", "paper"], flag("paper has the field's headings, and no intervals.")
    ] = "default",
    digits: Annotated[int | None, flag("Digits after the decimal point.")] = None,
    fractions: Annotated[bool, flag("Show rates as fractions rather than in percent.")] = False,
    no_std: Annotated[bool, flag("Leave out the standard deviation over seeds or trials.")] = False,
    display_names: Annotated[
        Path | None, flag("Your own LaTeX for names: a JSON object, or lines of name,LaTeX.")
    ] = None,
    trials: Annotated[bool, flag("Results of one name are trials of that method.")] = False,
    resamples: Annotated[int, flag("By default 10,000.")] = 10_000,
    seed: Annotated[int, flag("For the resampling. By default 0.")] = 0,
    json: Annotated[bool, flag("Print the cells as one JSON object.")] = False,
    output: Annotated[Path | None, flag("Also write a .tex, .md or .csv table.", "--output", "-o")] = None,
) -> None:
    from rankgauge.cli.comparing import compare_files
    from rankgauge.reports import parse_where
    from rankgauge.reports.tables import Request, checked_style

    request = Request(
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
    compare_files(results, request, trials, json, output, [path for path in (quoted, display_names) if path])
