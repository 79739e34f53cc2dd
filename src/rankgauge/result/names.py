"""Dicts that answer to any spelling of their keys."""

from contextlib import suppress
from typing import Any, TypeVar

from rankgauge.errors import InputError, unknown
from rankgauge.metrics.metric import Metric, split_direction

Value = TypeVar("Value")


class MissingNameError(InputError, KeyError):
    def __str__(self) -> str:
        return str(self.args[0])


class Named(dict[str, Value]):
    """The direction may be left out of a name where only one direction has it."""

    def key_for(self, name: object) -> str | None:
        if not isinstance(name, str):
            return None
        wanted = name.strip().lower()
        with suppress(InputError):
            wanted = str(Metric.parse(name))
        matches = [key for key in self if wanted in (key, split_direction(key)[1])]
        return matches[0] if len(matches) == 1 else None

    def __missing__(self, name: str) -> Value:
        key = self.key_for(name)
        if key is None:
            raise MissingNameError(
                str(unknown("name", name, self)) if self else f"There is no {name!r} here."
            )
        return self[key]

    def __contains__(self, name: object) -> bool:
        return self.key_for(name) is not None

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401
