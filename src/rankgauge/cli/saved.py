"""What the commands that read saved results share."""

from collections.abc import Sequence
from pathlib import Path

from rankgauge.errors import InputError
from rankgauge.io.atomic import check_outputs
from rankgauge.reports import Gathered, gather


def read_saved(paths: Sequence[Path], output: Path | None) -> Gathered:
    """The results in some files and folders, none of which may be the output."""
    if not paths:
        raise InputError("Give one or more results, as saved with -o.")
    gathered = gather(paths)
    check_outputs([output], gathered.paths)
    return gathered
