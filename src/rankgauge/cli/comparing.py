"""The commands that set saved results against each other: compare and diff."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from rankgauge import Comparison
from rankgauge.cli.outputs import strict_json
from rankgauge.cli.printing import tell
from rankgauge.cli.saved import read_saved
from rankgauge.errors import InputError
from rankgauge.io.atomic import check_outputs, write_text
from rankgauge.reports import with_trials
from rankgauge.reports.diff import diff_quietly, one_result
from rankgauge.reports.tables import Request, tabulate

_TABLE_FORMATS = {".tex": Comparison.to_latex, ".md": Comparison.to_markdown, ".csv": Comparison.to_csv}


def show(comparison: Comparison) -> None:
    best = r"(?<=  )\*([0-9.]+)\*"
    print(re.sub(best, " \033[1m\\1\033[0m ", str(comparison)) if sys.stdout.isatty() else comparison)


def compare_files(
    paths: Sequence[Path],
    request: Request,
    trials: bool,
    json: bool,
    output: Path | None,
    also_read: list[Path],
) -> None:
    if output and output.suffix.lower() not in _TABLE_FORMATS:
        raise InputError(f"Cannot write {output}: a table's name must end in {', '.join(_TABLE_FORMATS)}.")
    check_outputs([output], also_read)
    saved = read_saved(paths, output)
    comparison, warnings = tabulate(with_trials(saved, trials), request)
    if output:
        write_text(output, _TABLE_FORMATS[output.suffix.lower()](comparison))
    tell("warning", warnings)
    if json:
        print(strict_json({"cells": comparison.records()}))
    else:
        show(comparison)


def diff_files(
    old: Path, new: Path, metric: str | None, max_drop: float | None, resamples: int, seed: int, json: bool
) -> None:
    (before, old_warnings), (after, new_warnings) = one_result(old, str(old)), one_result(new, str(new))
    diff, warnings = diff_quietly(before, after, metric, max_drop, resamples, seed)
    tell("warning", [*old_warnings, *new_warnings, *warnings])
    print(strict_json(diff._document()) if json else diff, flush=True)
    if not diff.passed:
        sys.exit(1)
