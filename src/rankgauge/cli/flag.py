"""How a flag is declared."""

from typing import Any

from cyclopts import Parameter


def flag(text: str, *names: str, **more: Any) -> Parameter:
    return Parameter(name=names or None, help=text, **more)
