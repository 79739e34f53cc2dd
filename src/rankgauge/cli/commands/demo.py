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
    """Run the three tasks and an audit on handwritten digits, offline.

    Example: rankgauge demo -o demo/
    """
    from rankgauge.cli.reporting import show_demo

    show_demo(output)
