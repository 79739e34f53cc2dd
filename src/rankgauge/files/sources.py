"""The F of the command line: a file, `file:key`, `file:0` or `file:key:0`."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError, unknown
from rankgauge.files.columns import Role, values_of
from rankgauge.files.containers import Entry, is_container, listing, open_container
from rankgauge.files.reading import ReadOptions
from rankgauge.files.tables import read_table


@dataclass(frozen=True)
class Loaded:
    values: Array
    path: Path
    origin: str  # as the user would write it

    @property
    def from_matlab(self) -> bool:
        return self.path.suffix.lower() == ".mat"

    @property
    def from_text(self) -> bool:
        return not is_container(self.path) and not self.path.is_dir()


def locate(source: str) -> tuple[Path, str]:
    """The file and what follows it. A path may itself hold colons."""
    ends = [len(source), *(colon.start() for colon in reversed(list(re.finditer(":", source))))]
    for end in ends:
        # These two never raise, whatever the name; their pathlib twins do.
        if os.path.exists(name := os.path.expanduser(source[:end])):  # noqa: PTH110, PTH111
            return Path(name), source[end + 1 :]
    raise InputError(f"Cannot read {source}: no such file.")


def _position(text: str) -> int | slice | None:
    if re.fullmatch(r"-?[0-9]+", text):
        return int(text)
    if re.fullmatch(r"(-?[0-9]+)?:(-?[0-9]+)?(:[1-9][0-9]*)?", text):
        return slice(*(int(part) if part else None for part in text.split(":")))
    return None


def _within(position: int | slice, count: int, source: str, what: str) -> int | slice:
    if not (range(count)[position] if isinstance(position, slice) else -count <= position < count):
        raise InputError(f"{source} reaches beyond the {count} {what} that there are; they count from 0.")
    return position


@dataclass
class Sources:
    """Reads sources, opening each container once."""

    options: ReadOptions
    paths: list[Path] = field(default_factory=list)
    _opened: dict[Path, dict[str, Entry]] = field(default_factory=dict)

    def locate(self, source: str) -> tuple[Path, str]:
        path, selector = locate(source)
        self.paths.append(path)
        return path, selector

    def entries(self, path: Path) -> dict[str, Entry]:
        if path not in self._opened:
            self._opened[path] = open_container(path, self.options)
        return self._opened[path]

    def load(self, source: str, role: Role) -> Loaded:
        path, selector = self.locate(source)
        if path.is_dir():
            raise InputError(f"{path} is a folder, where a file of {role} is needed.")
        if is_container(path):
            return Loaded(self._from_container(source, path, selector), path, source)
        table, position = read_table(path, self.options), _position(selector)
        if position is not None:
            places = np.arange(len(table.columns))[_within(position, len(table.columns), source, "columns")]
            table = table.take(np.atleast_1d(places).tolist())
        elif selector:
            table = table.column_named(selector)
        return Loaded(values_of(table, role, self.options, chosen=bool(selector)), path, source)

    def _from_container(self, source: str, path: Path, selector: str) -> Array:
        entries = self.entries(path)
        key, _, rest = selector.partition(":")
        if selector in entries:
            key, rest = selector, ""
        elif key not in entries and (not selector or _position(selector) is not None):
            if len(entries) > 1:
                raise InputError(
                    f"{path} holds several arrays: {listing(entries)}. Choose one as {path}:KEY."
                )
            key, rest = next(iter(entries)), selector
        key = key if key in entries else key.strip("/").replace("/", ".")
        if key not in entries:
            inside = [name for name in entries if name.startswith(f"{key}.")]
            if len(inside) != 1:
                hint = str(unknown("key", key, entries)).partition(" Choose from")[0]
                raise InputError(f"{hint} {path} holds: {listing(entries)}.")
            key = inside[0]
        values, position = entries[key].load(), _position(rest)
        if rest and position is None:
            raise InputError(f"In {source}, {rest!r} is neither an index nor a slice such as ::5.")
        if position is None:
            return values
        return np.asarray(values[_within(position, len(values) if values.ndim else 0, source, "rows")])
