"""What the commands that read saved results share: compare, diff, plot and report."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rankgauge.cli.commands.shared_flags import MORE, MOST_USED, flag
from rankgauge.errors import InputError

if TYPE_CHECKING:
    from rankgauge.reports import Gathered

ResultsArgument = Annotated[Path, flag(MOST_USED, "Results saved with -o, or folders of them.")]
WhereFlag = Annotated[
    list[str] | None, flag(MOST_USED, "Keep only these values of a tag, as bits=32,64. Repeatable.")
]
ResamplesFlag = Annotated[int, flag(MORE, "For intervals and p-values. By default 10,000.")]
SeedFlag = Annotated[int, flag(MORE, "For the resampling. By default 0.")]
ImageRootFlag = Annotated[
    Path | None, flag(MORE, "The folder that the kept image names start from, if it moved.")
]
DisplayNamesFlag = Annotated[
    Path | None,
    flag(MORE, "Your names, order and colours: a JSON object, or lines of name,LaTeX."),
]


def read_results(paths: Sequence[Path], output: Path | None) -> "Gathered":
    """The results in some files and folders, none of which may be the output."""
    from rankgauge.io.atomic import check_outputs
    from rankgauge.reports import gather

    if not paths:
        raise InputError("Give one or more results, as saved with -o.")
    gathered = gather(paths)
    check_outputs([output], gathered.paths)
    return gathered
