"""The flags of `rankgauge diff`."""

from pathlib import Path
from typing import Annotated

from rankgauge.cli.flag import flag


def diff(
    old: Annotated[Path, flag("The old model's result, saved with -o.")],
    new: Annotated[Path, flag("The new model's, on the same queries.")],
    /,
    *,
    metric: Annotated[str | None, flag("By default map, or else the first.", "--metric", "-m")] = None,
    max_drop: Annotated[
        float | None,
        flag("Exit with 1 if the overall figure or a group falls significantly by more points than this."),
    ] = None,
    resamples: Annotated[int, flag("By default 10,000.")] = 10_000,
    seed: Annotated[int, flag("For the resampling. By default 0.")] = 0,
    json: Annotated[bool, flag("Print one JSON object.")] = False,
) -> None:
    from rankgauge.cli.comparing import diff_files

    diff_files(old, new, metric, max_drop, resamples, seed, json)
