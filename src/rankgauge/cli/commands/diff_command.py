"""The command `diff`, which shows what changed between two models."""

import sys
from pathlib import Path
from typing import Annotated

from rankgauge.cli.commands.result_flags import ResamplesFlag, SeedFlag
from rankgauge.cli.commands.shared_flags import MORE, MOST_USED, JsonFlag, flag
from rankgauge.errors import InputError


def _floors(texts: list[str] | None) -> dict[str, str]:
    """A metric's name may itself hold an equals sign, as in tar@far=1e-3=0.9."""
    floors: dict[str, str] = {}
    for text in texts or []:
        metric, _, value = (part.strip() for part in text.rpartition("="))
        if not metric or not value or floors.setdefault(metric, value) != value:
            raise InputError(
                f"--min takes each metric once with its floor, as in --min map=80, not {text!r}."
            )
    return floors


def diff(
    old: Annotated[Path, flag(MOST_USED, "The old model's result, saved with -o, or a folder of them.")],
    new: Annotated[Path, flag(MOST_USED, "The new model's, on the same queries.")],
    /,
    *,
    metric: Annotated[
        list[str] | None, flag(MOST_USED, "By default map, or else the first. Repeatable.", "--metric", "-m")
    ] = None,
    max_drop: Annotated[
        float | None,
        flag(
            MOST_USED,
            "Exit with 1 if the overall figure, a data set or a group falls significantly by more points "
            "than this.",
        ),
    ] = None,
    strict: Annotated[bool, flag(MOST_USED, "Also exit with 1 where that cannot be decided.")] = False,
    minimum: Annotated[
        list[str] | None,
        flag(MOST_USED, "Exit with 1 if a metric is worse than this, as in map=80. Repeatable.", "--min"),
    ] = None,
    resamples: ResamplesFlag = 10_000,
    seed: SeedFlag = 0,
    json: JsonFlag = False,
    markdown: Annotated[bool, flag(MORE, "Print Markdown, as for a comment on a pull request.")] = False,
) -> None:
    from rankgauge.cli.printing import strict_json, tell
    from rankgauge.reports.diff import Limits, diff_as_json, diff_quietly

    if json and markdown:
        raise InputError("Give --json or --markdown, not both.")
    metrics = metric and [name for listed in metric for name in listed.split(",")]
    limits = Limits(max_drop, strict, _floors(minimum))
    changes, warnings = diff_quietly(old, new, metrics, limits, resamples, seed)
    tell("warning", warnings)
    text = changes.to_markdown().rstrip() if markdown else str(changes)
    print(strict_json(diff_as_json(changes)) if json else text, flush=True)
    if not changes.passed:
        sys.exit(1)
