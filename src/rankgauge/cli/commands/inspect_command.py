"""`rankgauge inspect`: what a file holds, and the command that would evaluate it."""

import shlex
from typing import Annotated

from rankgauge.cli.commands.shared_flags import MOST_USED, ReadingFlags, SplitFlag, flag, spelt


def inspect(
    file: Annotated[str, flag(MOST_USED, "Any file that rankgauge reads.")],
    /,
    *,
    split: SplitFlag = None,
    reading: ReadingFlags = ReadingFlags(),  # noqa: B008
) -> None:
    from rankgauge.files.describe import describe
    from rankgauge.files.loader import FileLoader
    from rankgauge.io.markup import aligned

    arrays, commands = describe(FileLoader(reading.read_options()), file, split)
    rows = [["key", "shape", "type", "looks like"]]
    for array in arrays:
        shape = " × ".join(map(str, array.shape)) or "scalar"
        rows.append([array.key or "-", shape, array.dtype, array.looks_like])
    print(aligned(rows))
    # The command needs the same flags to read the file.
    words = []
    for name, value in reading.given().items():
        words += [spelt(name, value)] if isinstance(value, bool) else [spelt(name), shlex.quote(value)]
    print()
    if not commands:
        print("rankgauge does not know what this file is for, so it suggests no command.")
    elif len(commands) > 1:
        print("rankgauge does not know which of these it is. Choose the command that fits:")
    for command in commands:
        print(f"rankgauge {command}", *words)
