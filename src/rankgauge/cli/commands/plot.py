"""The flags of `rankgauge plot`."""

from pathlib import Path
from typing import Annotated, Literal

from rankgauge.cli.commands.flags import (
    ResultFiles,
)
from rankgauge.cli.options import flag


def plot(
    *results: ResultFiles,
    kind: Annotated[str, flag("pr_radius, pr_rank, precision_at_k, recall_at_k, cmc, bits or per_class.")],
    output: Annotated[Path, flag("A .pdf, .svg or .png file.", "--output", "-o")],
    metric: Annotated[str | None, flag("The metric that bits and per_class show.", "--metric", "-m")] = None,
    direction: Annotated[Literal["i2t", "t2i"] | None, flag("By default, a panel for each.")] = None,
) -> None:
    """Draw saved results, with a panel for each code length.

    Example: rankgauge plot lsh16.json lsh32.json itq16.json itq32.json --kind pr_radius -o pr.pdf
    """
    from rankgauge.cli import plotting

    plotting.plot_files(results, kind, metric, direction, output)
