"""The command that is running. A study saves a digest of its arguments, so no new flag can be forgotten."""

from collections.abc import Callable
from contextvars import ContextVar
from inspect import BoundArguments
from typing import Any

current_call: ContextVar[tuple[str, dict[str, Any]]] = ContextVar("current_call")


def call(command: Callable[..., Any], bound: BoundArguments) -> None:
    bound.apply_defaults()
    token = current_call.set((command.__name__, dict(bound.arguments)))
    try:
        command(*bound.args, **bound.kwargs)
    finally:
        current_call.reset(token)
