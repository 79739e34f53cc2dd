"""The F of the command line: a file, `file:key`, `file:0` or `file:key::,2`."""

import os
import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import padded
from rankgauge.errors import InputError
from rankgauge.files.bit_strings import as_codes_if_bits
from rankgauge.files.columns import Role, looks_multi_hot, narrowed, values_of
from rankgauge.files.containers import is_container, listing, open_container
from rankgauge.files.entries import Entry
from rankgauge.files.indexing import as_slice, check_index, parse_index
from rankgauge.files.reading import ReadOptions
from rankgauge.files.tables import TextTable, read_table


@dataclass(frozen=True)
class Loaded:
    values: Array
    path: Path
    origin: str  # as the user would write it
    # What a text table held besides the values: titles, a header or comments, and columns by name.
    rows_set_aside: int = 0
    columns_set_aside: tuple[str, ...] = ()
    column_names: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    # What filled the gaps of a container's array: zeros if it was sparse, and -1 if its rows were ragged.
    sparse: bool = False
    padded: bool = False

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


def _chosen(table: TextTable, selector: str, source: str) -> tuple[TextTable, list[str]]:
    """The part of a table that the selector names, and warnings where it could mean another."""
    index = parse_index(selector)
    if index is None:
        return table.column_named(selector), []
    rows, columns = (slice(None), *index) if len(index) == 1 else index
    check_index((rows, columns), (len(table), len(table.columns)), source)
    part = table.take(list(range(len(table.columns)))[as_slice(columns)]).take_rows(as_slice(rows))
    warnings = []
    if len(index) == 1 and isinstance(columns, slice) and columns.step:
        warnings.append(
            f"{source} steps through the table's columns. For its rows write {source},: and for its "
            f"columns {table.path}::,{selector}"
        )
    if table.header and selector in table.header and part.names != [selector]:
        warnings.append(
            f"{source} counts columns from 0, so it reads the one headed {part.names[0]!r}. The one headed "
            f"{selector!r} is {table.path}::,{table.header.index(selector)}"
        )
    return part, warnings


def _split_selector(selector: str, entries: dict[str, Entry]) -> tuple[str | None, str]:
    """The key, if there is one, and the index after it."""
    key, _, rest = selector.partition(":")
    if selector and selector in entries:
        return selector, ""
    if not (key and key in entries) and (not selector or parse_index(selector) is not None):
        return None, selector
    return key, rest


def _full_key(key: str | None, entries: dict[str, Entry], path: Path) -> str:
    if key is None:
        if len(entries) > 1:
            raise InputError(f"{path} holds several arrays: {listing(entries)}. Choose one as {path}:KEY.")
        return next(iter(entries))
    if key in entries:
        return key
    key = key.strip("/").replace("/", ".")
    inside = [name for name in entries if name == key or name.startswith(f"{key}.")]
    if len(inside) == 1:
        return inside[0]
    known = {name.lower(): name for name in entries}
    nearest = get_close_matches(key.lower(), known, n=1)
    hint = f" Did you mean {known[nearest[0]]!r}?" if nearest else ""
    raise InputError(f"Unknown key {key!r}.{hint} {path} holds: {listing(entries)}.")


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
            return self._from_container(source, path, selector, role)
        return self._from_table(source, path, selector, role)

    def _from_table(self, source: str, path: Path, selector: str, role: Role) -> Loaded:
        whole = read_table(path, self.options)
        table, warnings = (
            _chosen(whole, selector, source) if selector else (narrowed(whole, role, self.options), [])
        )
        values = values_of(table, role)
        if role == "labels" and looks_multi_hot(table):
            warnings.append(
                f"{source} holds labels such as {table.written(0, 1)[0]}, and each was read as one class. If "
                "they are multi-hot rows, put spaces between the digits."
            )
        # Whoever chooses columns knows that the others are left out.
        kept = set(whole.places if selector else table.places)
        left_out = [
            name or str(place)
            for name, place in zip(whole.names, whole.places, strict=True)
            if place not in kept
        ]
        return Loaded(
            values, path, source, table.rows_set_aside, tuple(left_out), tuple(table.names), tuple(warnings)
        )

    def _from_container(self, source: str, path: Path, selector: str, role: Role) -> Loaded:
        entries = self.entries(path)
        key, rest = _split_selector(selector, entries)
        entry = entries[_full_key(key, entries, path)]
        ragged = entry.ragged if role == "scores" else None
        values = entry.load() if ragged is None else padded(ragged)
        if rest:
            index = parse_index(rest)
            if index is None:
                raise InputError(f"In {source}, {rest!r} is no index of one or two axes, such as ::5 or :,2.")
            check_index(index, values.shape, source)
            values = np.asarray(values[index])
        values = as_codes_if_bits(values, source) if role == "numbers" else values
        return Loaded(values, path, source, sparse=entry.sparse, padded=ragged is not None)
