"""Dicts that answer to any spelling of their keys."""

from collections import OrderedDict
from copy import deepcopy
from typing import Any, TypeVar

from rankgauge.errors import InputError, unknown
from rankgauge.metrics.measure import Measure, split_scope, within

Value = TypeVar("Value")


class MissingNameError(InputError, KeyError):
    def __str__(self) -> str:
        return str(self.args[0])


class Named(dict[str, Value]):
    """The split or direction may be left out of a name where only one has it."""

    def key_for(self, name: object) -> str | None:
        if not isinstance(name, str):
            return None
        if super().__contains__(name):
            return name
        wanted = Measure.of_key(name.strip())
        alike = [
            (key, scope)
            for key in self
            for scope, metric in [split_scope(key)]
            if metric.lower() == wanted.name.lower()
        ]
        exact = [key for key, scope in alike if scope.lower() == wanted.scope.lower()]
        matches = exact or [key for key, scope in alike if within(scope, wanted.scope)]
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

    def __copy__(self) -> "Named[Value]":
        return type(self)(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Named[Value]":
        return type(self)(deepcopy(dict(self), memo))

    def __reduce__(self) -> Any:
        """It pickles as a dict that `torch.load` accepts, so that metrics can go into a checkpoint."""
        return OrderedDict, (), None, None, iter(self.items())
