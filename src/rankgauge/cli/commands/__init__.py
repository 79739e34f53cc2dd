"""The list of commands. To add one, give it a module here and a place in `COMMANDS`.

A command imports the modules that do its work only when it runs, so that --help is quick.
"""

from collections.abc import Callable

from cyclopts import App, Parameter

from rankgauge.cli.commands import (
    compare,
    demo,
    diff,
    embed,
    hashing,
    image_text,
    inspect,
    plot,
    protocol,
    reid,
    report,
    retrieval,
    verification,
)
from rankgauge.version import __version__

# In the order of --help.
COMMANDS: list[Callable[..., None]] = [
    hashing.hashing,
    reid.reid,
    image_text.image_text,
    retrieval.retrieval,
    protocol.protocol,
    verification.verification,
    compare.compare,
    diff.diff,
    plot.plot,
    report.report,
    inspect.inspect,
    embed.embed,
    demo.demo,
]

app = App(
    name="rankgauge",
    help=(
        "Exact, fast evaluation of hash codes, re-identification and image–text retrieval.\n\n"
        "New here? `rankgauge demo` runs an example, and `rankgauge inspect FILE` prints the command that "
        "evaluates your file."
    ),
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=(), show_default=False),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)

for place, command in enumerate(COMMANDS):
    app.command(command, sort_key=place)
