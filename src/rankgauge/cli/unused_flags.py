"""Warnings about files and flags that a command accepted, but had no use for."""

from collections.abc import Iterator, Mapping
from typing import Any

from rankgauge.cli.inputs import Inputs, flag_of
from rankgauge.cli.options import ONE_FILE_EACH
from rankgauge.files.containers import is_container

_COMPUTED = "the scores were computed already"
_NOT_SHOWN = "no --report or --keep-top shows these items"
_NO_TABLE = "no text file was read as a table of values"
_REASONS = {
    "measure": _COMPUTED,
    "packed_bits": _COMPUTED,
    "threshold": _COMPUTED,
    "split": "no caption file was given",
    "query_names": _NOT_SHOWN,
    "gallery_names": _NOT_SHOWN,
    "image_root": "no --report or --keep-top shows images from a list of names",
    "transpose": "no matrix or features were read",
    "index_base": "no file of indices was read",
    "header": _NO_TABLE,
    "index_column": _NO_TABLE,
    "encoding": "no text file was read",
}
_DEFAULTS = {"threshold": 0, "transpose": False, "index_base": 0, "encoding": "utf-8"}


def about_unused_bundle(inputs: Inputs) -> str:
    return f"{inputs.bundle} was taken for the bundle, and nothing in it was used. {ONE_FILE_EACH}"


def about_unused_flags(inputs: Inputs, own_options: Mapping[str, Any]) -> Iterator[str]:
    """For inputs from which the task has been built."""
    if inputs.bundle_is_unused:
        yield about_unused_bundle(inputs)
    if any(path.suffix.lower() == ".json" or not is_container(path) for path in inputs.sources.paths):
        inputs.used.add("encoding")
    shared = inputs.shared
    options = {**vars(shared.codes), **vars(shared.evaluation), **vars(shared.reading), **own_options}
    given = [name for name in _REASONS if options.get(name) != _DEFAULTS.get(name)]
    for name in [*inputs.flags, *given]:
        if name not in inputs.used:
            flag = flag_of(f"no_{name}" if options.get(name) is False else name)
            yield f"{flag} was not used, since {_REASONS.get(name, 'other inputs took its place')}."
