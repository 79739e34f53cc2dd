"""Warnings about flags that a command accepted, but had no use for."""

from collections.abc import Iterator, Mapping
from typing import Any

from rankgauge.cli.inputs import Inputs, flag_of

_COMPUTED = "the scores were computed already"
_NOT_SHOWN = "no --report or --keep-top shows the items"
_REASONS = {
    "measure": _COMPUTED,
    "packed_bits": _COMPUTED,
    "threshold": _COMPUTED,
    "split": "no caption file was given",
    "query_names": _NOT_SHOWN,
    "gallery_names": _NOT_SHOWN,
}


def about_unused_flags(inputs: Inputs, own_options: Mapping[str, Any]) -> Iterator[str]:
    """For inputs from which the task has been built."""
    options = {**vars(inputs.shared.codes), **own_options}
    for name in [*inputs.flags, *(name for name in _REASONS if options.get(name))]:
        if name not in inputs.used:
            yield f"{flag_of(name)} was not used, since {_REASONS.get(name, 'other inputs took its place')}."
