"""Results as a flat list of tagged entries, from which tables and figures choose.

An entry is one result in one scope. Its tags are the result's own, with `method`, `bits`, `split` and
`direction` where it has them. Only the tags in `REPEATS` may be averaged over.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

from rankgauge.errors import InputError, unknown
from rankgauge.io.atomic import FilePath
from rankgauge.reports.loading import load_results, natural_order
from rankgauge.reports.methods import REPEATS as REPEATS
from rankgauge.reports.methods import Methods, Results, by_method, scopes
from rankgauge.result import Result
from rankgauge.result.tags import Tag, tag_from_text

Sources = Results | FilePath | Sequence[FilePath]
Where = Mapping[str, Tag | Sequence[Tag]]
TagNames = Iterable[str] | str | None


class Gathered(NamedTuple):
    methods: Methods
    results: list[Result]  # those that were read from files, if any
    paths: list[Path]  # their files
    warnings: list[str]  # about those files
    from_folder: bool = False  # If so, their order is only that of the alphabet.


class Entry(NamedTuple):
    method: str
    result: Result
    scope: str
    tags: dict[str, Tag]


class Tagged(Protocol):
    """An entry, or one number of a table."""

    @property
    def tags(self) -> dict[str, Tag]: ...


AnyTagged = TypeVar("AnyTagged", bound=Tagged)


def gather(sources: Sources | Gathered) -> Gathered:
    """One result, a list, a dict by name, or the paths of saved results and of folders that hold them."""
    if isinstance(sources, Gathered):
        return sources
    listed = list(sources) if isinstance(sources, list | tuple) else [sources]
    paths = [Path(each) for each in listed if isinstance(each, str | os.PathLike)]
    if paths and len(paths) == len(listed):
        loaded = load_results(paths)
        from_folder = len(loaded.paths) > len(paths)
        return Gathered(by_method(loaded.results), loaded.results, loaded.paths, loaded.warnings, from_folder)
    return Gathered(by_method(sources), [], [], [])


def entry_of(method: str, result: Result, scope: str) -> Entry:
    own = result.details.scope_of(scope)
    built_in = {"bits": result.bits, "split": own.split, "direction": own.direction}
    tags = {"method": method, **result.tags, **{name: value for name, value in built_in.items() if value}}
    return Entry(method, result, scope, tags)


def entries_of(methods: Methods) -> list[Entry]:
    return [
        entry_of(method, result, scope)
        for method, results in methods.items()
        for result in results
        for scope in scopes(result)
    ]


def methods_of(entries: Iterable[Entry]) -> Methods:
    """The results behind some entries, each once."""
    found: dict[str, dict[int, Result]] = {}
    for entry in entries:
        found.setdefault(entry.method, {})[id(entry.result)] = entry.result
    return {method: list(results.values()) for method, results in found.items()}


def tags_of(entries: Iterable[Tagged]) -> list[str]:
    return list(dict.fromkeys(name for entry in entries for name in entry.tags))


def tag_names(given: TagNames, known: Sequence[str]) -> list[str]:
    """The tags in a list, or in text such as "dataset,bits". Each must be known."""
    texts = [given] if isinstance(given, str) else list(given or [])
    names = [name.strip() for text in texts for name in str(text).split(",") if name.strip()]
    for name in names:
        if name not in known:
            raise unknown("tag", name, known)
    return list(dict.fromkeys(names))


def _natural(value: Tag) -> tuple[bool, Any]:
    return (True, natural_order(value)) if isinstance(value, str) else (False, value)


def in_order(tag: str, values: Iterable[Tag | None]) -> list[Tag | None]:
    """A tag's distinct values, with None last for a missing one.

    Methods, splits, directions and metrics keep the order in which they come. Other values are sorted, so
    that the order of the files does not matter: numbers first, and "v2" before "v10".
    """
    distinct = list(dict.fromkeys(values))
    present = [value for value in distinct if value is not None]
    if tag not in ("method", "split", "direction", "metric"):
        present.sort(key=_natural)
    return [*present, None] if None in distinct else list(present)


def values_of(entries: Iterable[Tagged], tag: str) -> list[Tag | None]:
    return in_order(tag, (entry.tags.get(tag) for entry in entries))


def varying(entries: Sequence[Tagged]) -> list[str]:
    """The tags that differ among the entries, apart from those that may be averaged over."""
    return [tag for tag in tags_of(entries) if tag not in REPEATS and len(values_of(entries, tag)) > 1]


def parse_where(texts: Iterable[str] | None) -> dict[str, list[Tag]]:
    """From `--where name=value`. Repeating a name allows each of its values."""
    where: dict[str, list[Tag]] = {}
    for text in texts or []:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals and value):
            raise InputError(f"--where takes a tag and its value, as in --where bits=64, not {text!r}.")
        where.setdefault(name, []).append(tag_from_text(value))
    return where


def allowed_values(tag: str, given: Tag | Sequence[Tag], present: list[Tag]) -> list[Tag]:
    """The values that are meant. Text such as "32,64" is a list, unless it is itself a value."""
    allowed = []
    for wanted in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        whole = not isinstance(wanted, str) or wanted in present
        for part in [wanted] if whole else [piece.strip() for piece in str(wanted).split(",")]:
            found = [value for value in present if value == part or str(value) == str(part)]
            if not found:
                raise unknown(tag, part, map(str, present))
            allowed += found
    return allowed


def narrowed(entries: Sequence[AnyTagged], where: Where | None) -> list[AnyTagged]:
    """The entries whose tags have the values in `where`. A list allows each of its values."""
    if where is None:
        return list(entries)
    if not isinstance(where, Mapping):
        raise InputError(f"where must be a dict such as {{'bits': 64}}, not {where!r}.")
    kept = list(entries)
    for tag, given in where.items():
        if tag not in tags_of(entries):
            raise unknown("tag", tag, tags_of(entries))
        allowed = allowed_values(
            tag, given, [value for value in values_of(entries, tag) if value is not None]
        )
        kept = [entry for entry in kept if entry.tags.get(tag) in allowed]
    if not kept:
        raise InputError(f"No result has all of {', '.join(f'{tag}={own}' for tag, own in where.items())}.")
    return kept


def check_only_repeats(entries: Sequence[Tagged], group: str, mend: str) -> None:
    """Refuse to average over a tag other than `REPEATS`. `group` is "cell" or "line"; `mend` names flags."""
    for tag in varying(entries):
        values = ", ".join("none" if value is None else str(value) for value in values_of(entries, tag))
        raise InputError(
            f"The tag {tag} varies within a {group} of {entries[0].tags['method']!r} ({values}), and only "
            f"seed and trial are averaged. Add {tag} to {mend}, or choose one value with --where."
        )
