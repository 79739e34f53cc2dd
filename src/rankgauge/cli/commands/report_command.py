"""The command `report`, which writes a page about saved results."""

from pathlib import Path
from typing import Annotated

from rankgauge.cli.commands.result_flags import ImageRootFlag, ResultsArgument, read_results
from rankgauge.cli.commands.shared_flags import MOST_USED, flag


def report(
    *results: ResultsArgument,
    output: Annotated[Path, flag(MOST_USED, "The HTML file.", "--output", "-o")],
    image_root: ImageRootFlag = None,
) -> None:
    from rankgauge.cli.output_paths import check_report_name
    from rankgauge.cli.printing import tell
    from rankgauge.reports.page import write_report

    check_report_name(output)
    tell("warning", write_report(read_results(results, output), output, image_root))
    print(f"Wrote {output}")
