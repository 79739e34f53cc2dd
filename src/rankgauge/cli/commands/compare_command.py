"""The command `compare`, which puts saved results in a table."""

from pathlib import Path
from typing import Annotated, Literal

from rankgauge.cli.commands.result_flags import (
    DisplayNamesFlag,
    ResamplesFlag,
    ResultsArgument,
    SeedFlag,
    WhereFlag,
    read_results,
)
from rankgauge.cli.commands.shared_flags import MORE, MOST_USED, JsonFlag, flag


def compare(
    *results: ResultsArgument,
    metric: Annotated[
        list[str] | None, flag(MOST_USED, "A metric to show, or main. Repeatable.", "--metric", "-m")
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
    average: Annotated[
        list[str] | None,
        flag(MORE, "Add the mean over a tag or a group, or over several in turn, as dataset,task."),
    ] = None,
    describe: Annotated[
        list[str] | None, flag(MORE, "Tags to show after the method's name, as venue,backbone.")
    ] = None,
    variants: Annotated[
        list[str] | None, flag(MORE, "Tags that take the method's place, as in an ablation.")
    ] = None,
    quoted: Annotated[
        Path | None,
        flag(MORE, "Published numbers: a CSV with method, tags, metric, and percent or fraction."),
    ] = None,
    digits: Annotated[int | None, flag(MORE, "Digits after the decimal point.")] = None,
    fractions: Annotated[bool, flag(MORE, "Show rates as fractions rather than in percent.")] = False,
    no_std: Annotated[bool, flag(MORE, "Leave out the standard deviation over seeds or trials.")] = False,
    display_names: DisplayNamesFlag = None,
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
        average=average,
        describe=describe,
        variants=variants,
        quoted=quoted,
        style=checked_style(style, digits, fractions, not no_std, display_names),
    )
    if output:
        check_table_name(output)
    check_outputs([output], [path for path in (quoted, display_names) if path])
    comparison, warnings = tabulate(with_trials(read_results(results, output), trials), options)
    if output:
        warnings += write_table(comparison, output)
    tell("warning", warnings)
    if json:
        print(strict_json({"cells": comparison.records()}))
    else:
        print_comparison(comparison)
