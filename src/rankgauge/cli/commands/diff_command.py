"""The command `diff`, which shows what changed between two models."""

import sys
from pathlib import Path
from typing import Annotated

from rankgauge.cli.commands.result_flags import ResamplesFlag, SeedFlag
from rankgauge.cli.commands.shared_flags import MOST_USED, JsonFlag, flag


def diff(
    old: Annotated[Path, flag(MOST_USED, "The old model's result, saved with -o.")],
    new: Annotated[Path, flag(MOST_USED, "The new model's, on the same queries.")],
    /,
    *,
    metric: Annotated[
        str | None, flag(MOST_USED, "By default map, or else the first.", "--metric", "-m")
    ] = None,
    max_drop: Annotated[
        float | None,
        flag(
            MOST_USED,
            "Exit with 1 if the overall figure or a group falls significantly by more points than this.",
        ),
    ] = None,
    resamples: ResamplesFlag = 10_000,
    seed: SeedFlag = 0,
    json: JsonFlag = False,
) -> None:
    from rankgauge.cli.printing import strict_json, tell
    from rankgauge.reports.diff import diff_as_json, diff_quietly, one_result

    (before, old_warnings), (after, new_warnings) = one_result(old, str(old)), one_result(new, str(new))
    changes, warnings = diff_quietly(before, after, metric, max_drop, resamples, seed)
    tell("warning", [*old_warnings, *new_warnings, *warnings])
    print(strict_json(diff_as_json(changes)) if json else changes, flush=True)
    if not changes.passed:
        sys.exit(1)
