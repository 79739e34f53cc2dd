"""How a flag is declared."""

from typing import Any

from cyclopts import Group, Parameter

# Shown right after a command's inputs. The other groups follow by name.
MOST_USED = Group("Most used", sort_key=0)
CORRECTIONS, POOLING = "Corrections at test time", "Pooling frames or queries"
# For a shared flag that a command refuses. It is still parsed, so that the message can say why.
HIDDEN = Parameter(show=False)


def flag(text: str, *names: str, **more: Any) -> Parameter:
    return Parameter(name=names or None, help=text, **more)
