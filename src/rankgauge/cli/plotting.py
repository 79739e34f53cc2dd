"""The command that draws saved results."""

from collections.abc import Sequence
from pathlib import Path

from rankgauge.cli.saved import print_warnings, read_saved
from rankgauge.errors import InputError
from rankgauge.reports.figures import check_format
from rankgauge.reports.plots.drawing import draw_figure
from rankgauge.reports.plots.kind import Limits, Options


def parse_limits(flag: str, words: list[str] | None) -> Limits | None:
    """From `--xlim 1 20` or `--xlim 1,20`."""
    if words is None:
        return None
    try:
        low, high = map(float, " ".join(words).replace(",", " ").split())
    except ValueError as error:
        raise InputError(f"{flag} takes two numbers, as in {flag} 0.5,1, not {' '.join(words)!r}.") from error
    return low, high


def plot_files(paths: Sequence[Path], kind: str, options: Options, output: Path) -> None:
    check_format(output)
    saved = read_saved(paths, output)
    figure, warnings = draw_figure(saved.methods, kind, options, "built-in")
    figure.write(output)
    print_warnings([*saved.warnings, *warnings])
    print(f"Wrote {output}")
