"""The command that draws saved results."""

from collections.abc import Sequence
from pathlib import Path

from rankgauge.cli.saved import print_warnings, read_saved
from rankgauge.reports.figures import check_format
from rankgauge.reports.mixing import mixing_warnings
from rankgauge.reports.plots import panels


def plot_files(
    paths: Sequence[Path], kind: str, metric: str | None, direction: str | None, output: Path
) -> None:
    check_format(output)
    saved = read_saved(paths, output)
    panels(saved.methods, kind, metric, direction).write(output)
    print_warnings([*saved.warnings, *mixing_warnings(saved.methods)])
    print(f"Wrote {output}")
