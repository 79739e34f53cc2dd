"""The flags of `rankgauge compare`."""

from pathlib import Path
from typing import Annotated

from rankgauge.cli.commands.flags import (
    ResultFiles,
)
from rankgauge.cli.options import flag


def compare(
    *results: ResultFiles,
    metric: Annotated[list[str] | None, flag("A metric to show. Repeatable.", "--metric", "-m")] = None,
    baseline: Annotated[
        str | None, flag("The method that others are tested against. By default, the first.")
    ] = None,
    trials: Annotated[bool, flag("Results of one name are trials of that method.")] = False,
    resamples: Annotated[int, flag("By default 10,000.")] = 10_000,
    seed: Annotated[int, flag("For the resampling. By default 0.")] = 0,
    output: Annotated[Path | None, flag("Also write a .tex, .md or .csv table.", "--output", "-o")] = None,
) -> None:
    """Put saved results in one table, with intervals and p-values.

    Example: rankgauge compare lsh.json itq.json -m map -o table.tex
    """
    from rankgauge.cli import comparing

    comparing.compare_files(results, metric, baseline, trials, resamples, seed, output)
