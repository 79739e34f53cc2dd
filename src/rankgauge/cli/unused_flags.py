"""Warnings about files and flags that a command accepted, but had no use for."""

from collections.abc import Iterator

from rankgauge.cli.commands.shared_flags import ONE_FILE_EACH, spelt
from rankgauge.cli.inputs import Inputs
from rankgauge.files.containers import is_container

_PRECOMPUTED = "the scores were computed already"
_NOT_SHOWN = "no --report or --keep-top shows these items"
_NO_TOKENS = "maxsim read no such tokens"
_NO_TABLE = "no text file was read as a table of values"
# Why each may go unused. The code that acts on such a flag adds its name to `Inputs.used`.
_REASONS = {
    "measure": _PRECOMPUTED,
    "packed_bits": _PRECOMPUTED,
    "threshold": _PRECOMPUTED,
    "split": "no caption file was given",
    "query_lengths": _NO_TOKENS,
    "gallery_lengths": _NO_TOKENS,
    "query_names": _NOT_SHOWN,
    "gallery_names": _NOT_SHOWN,
    "annotations": "the rows' names say all that is needed",
    "image_root": "no --report or --keep-top shows images from a list of names",
    "transpose": "no matrix, or features with a vector per item, were read",
    "index_base": "no file of indices was read",
    "header": _NO_TABLE,
    "index_column": _NO_TABLE,
    "encoding": "no text file was read",
}


def about_unused_bundle(inputs: Inputs) -> str:
    return f"{inputs.bundle} was taken for the bundle, and nothing in it was used. {ONE_FILE_EACH}"


def about_unused_flags(inputs: Inputs) -> Iterator[str]:
    """For inputs from which the task has been built."""
    if inputs.bundle_is_unused:
        yield about_unused_bundle(inputs)
    if any(path.suffix.lower() == ".json" or not is_container(path) for path in inputs.sources.paths):
        inputs.used.add("encoding")
    for name, value in inputs.flags.given().items():
        if (name in inputs.flagged or name in _REASONS) and name not in inputs.used:
            reason = _REASONS.get(name, "other inputs took its place")
            yield f"{spelt(name, value)} was not used, since {reason}."
