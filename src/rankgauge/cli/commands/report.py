"""The flags of `rankgauge report`."""

from pathlib import Path
from typing import Annotated

from rankgauge.cli.commands.flags import (
    ResultFiles,
)
from rankgauge.cli.flag import flag


def report(
    *results: ResultFiles,
    output: Annotated[Path, flag("The HTML file.", "--output", "-o")],
    image_root: Annotated[
        Path | None, flag("The folder that the kept image names start from, if it moved.")
    ] = None,
) -> None:
    from rankgauge.cli import reporting
    from rankgauge.cli.outputs import check_report_name

    check_report_name(output)
    reporting.report_files(results, output, image_root)
