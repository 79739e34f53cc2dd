"""The command that draws saved results."""

from collections.abc import Sequence
from pathlib import Path

from rankgauge.cli.printing import tell
from rankgauge.cli.saved import read_saved
from rankgauge.errors import InputError
from rankgauge.reports.plots import Limits, Options, check_format, draw_figure


def parse_limits(flag: str, words: list[str] | None) -> Limits | None:
    """From `--xlim 1 20` or `--xlim 1,20`."""
    if words is None:
        return None
    try:
        low, high = map(float, " ".join(words).replace(",", " ").split())
    except ValueError as error:
        raise InputError(f"{flag} takes two numbers, as in {flag} 0.5,1, not {' '.join(words)!r}.") from error
    return low, high


def parse_queries(words: list[str] | None) -> list[int] | None:
    """From `--queries 3 17` or `--queries 3,17`."""
    if words is None:
        return None
    try:
        return [int(word) for word in " ".join(words).replace(",", " ").split()]
    except ValueError as error:
        raise InputError(
            f"--queries takes numbers, as in --queries 3,17, not {' '.join(words)!r}."
        ) from error


def plot_files(
    paths: Sequence[Path], kind: str, options: Options, output: Path, image_root: Path | None
) -> None:
    check_format(output)
    saved = read_saved(paths, output)
    figure, warnings = draw_figure(saved, kind, options, image_root)
    figure.write(output)
    tell("warning", warnings)
    print(f"Wrote {output}")
