"""How a flag is declared."""

from typing import Any

from cyclopts import Group, Parameter

# Shown right after a command's inputs. The other groups follow by name.
MOST_USED = Group("Most used", sort_key=0)
CORRECTIONS, POOLING = "Corrections at test time", "Pooling frames or queries"


def flag(text: str, *names: str, **more: Any) -> Parameter:
    return Parameter(name=names or None, help=text, **more)
