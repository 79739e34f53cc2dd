"""The flags of `rankgauge inspect`."""

from typing import Annotated

from rankgauge.cli.commands.flags import READING, Split
from rankgauge.cli.flag import flag
from rankgauge.cli.options import Reading


def inspect(
    file: Annotated[str, flag("Any file that rankgauge reads.")],
    /,
    *,
    split: Split = None,
    reading: Reading = READING,
) -> None:
    from rankgauge.cli.inspecting import inspect_file

    inspect_file(file, split, reading)
