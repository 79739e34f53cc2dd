"""A base class that hides the engine's attributes on the objects that users hold."""

from typing import ClassVar


class Public:
    """`dir`, and so completion in a notebook, offers only the attributes that `_shown` names."""

    _shown: ClassVar[tuple[str, ...]] = ()

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if name.startswith("_") or name in self._shown]
