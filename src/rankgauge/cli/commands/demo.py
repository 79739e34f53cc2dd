"""The flags of `rankgauge demo`."""

from pathlib import Path
from typing import Annotated

from rankgauge.cli.flag import flag


def demo(
    *,
    output: Annotated[Path, flag("The folder for its plots and reports.", "--output", "-o")] = Path(
        "rankgauge-demo"
    ),
) -> None:
    from rankgauge.cli.reporting import show_demo

    show_demo(output)
