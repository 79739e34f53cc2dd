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
from rankgauge.files.entries import Entry, RaggedError, as_rectangle, is_vector
from rankgauge.files.indexing import as_slice, check_index, parse_index
from rankgauge.files.layout import WHOLE_LINE, split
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


def _chooses_among_words(table: TextTable, selector: str) -> bool:
    """Whether the selector means each word of a line as a column, where the table has fewer columns.

    Spaces may lie within a cell, as in "tabby cat" and "my photos/1.jpg 7", or between cells, as in Kaldi's
    "spk1 utt3 target".
    """
    index = parse_index(selector)
    if table.layout.separator not in (None, WHOLE_LINE) or (index and index[-1] == slice(None)):
        return False
    counts = {len(split(line, None)) for line in table.lines}
    if max(counts) <= len(table.layout.numeric):
        return False
    if table.layout.separator is None:  # The first words were taken for a path. Paths share their start.
        return len(counts) == 1 and len({line.split()[0] for line in table.lines}) > 1
    if index is None:
        headings = [line.lower().split() for line in (table.names[0], *table.lines[:8])]
        return any(selector.lower() in words and len(words) > 1 for words in headings)
    return len(counts) == 1 or not range(1)[as_slice(index[-1])]


def _read_columns(path: Path, selector: str, role: Role, options: ReadOptions) -> tuple[TextTable, list[str]]:
    """The table from which the selector chooses columns, and a warning if that choice has two readings."""
    index = parse_index(selector)
    name = selector if index is None else ""
    table, warnings = read_table(path, options, name), []
    if not _chooses_among_words(table, selector):
        return table, []
    fits_as_it_is = index and range(len(table.columns))[as_slice(index[-1])]
    if fits_as_it_is and (table.layout.separator is None or role not in ("scores", "index")):
        warnings.append(
            f"{path}:{selector} counts each word of {table.lines[0].strip()[:60]!r} as a column. If a name "
            "or a label holds spaces, put it in quotes."
        )
    return read_table(path, options, name, by_words=True), warnings


def _split_selector(selector: str, entries: dict[str, Entry]) -> tuple[str | None, str]:
    """The key, if there is one, and the index after it."""
    key, _, rest = selector.partition(":")
    if selector and selector in entries:
        return selector, ""
    if not (key and key in entries) and (not selector or parse_index(selector) is not None):
        return None, selector
    return key, rest


def _keys_within(key: str | None, entries: dict[str, Entry], path: Path) -> list[str]:
    """The key itself if it names an array, or else the keys inside what it names. None names the file."""
    if key is None:
        return list(entries)
    if key in entries:
        return [key]
    key = key.strip("/").replace("/", ".")
    if inside := [name for name in entries if name == key or name.startswith(f"{key}.")]:
        return inside
    known = {name.lower(): name for name in entries}
    nearest = get_close_matches(key.lower(), known, n=1)
    hint = f" Did you mean {known[nearest[0]]!r}?" if nearest else ""
    raise InputError(f"Unknown key {key!r}.{hint} {path} holds: {listing(entries)}.")


def _are_rows(entries: dict[str, Entry]) -> bool:
    """Whether the entries are the vectors of one list or cell array: key.0, key.1 and so on."""
    prefix = next(iter(entries)).removesuffix("0")
    numbered = set(entries) == {f"{prefix}{number}" for number in range(len(entries))}
    return numbered and prefix[-1:] in ("", ".") and all(is_vector(entry.shape) for entry in entries.values())


def _one_entry(entries: dict[str, Entry], role: Role, path: Path) -> Entry:
    if len(entries) == 1:
        return next(iter(entries.values()))
    if role != "scores" or not _are_rows(entries):
        raise InputError(f"{path} holds several arrays: {listing(entries)}. Choose one as {path}:KEY.")
    rows = [entries[key] for key in sorted(entries, key=lambda key: int(key.rpartition(".")[2]))]
    return Entry((len(rows),), lambda: as_rectangle([row.load().ravel() for row in rows], str(path)))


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
        if selector:
            whole, warnings = _read_columns(path, selector, role, self.options)
            table, doubts = _chosen(whole, selector, source)
            warnings += doubts
        else:
            whole, warnings = read_table(path, self.options), []
            table = narrowed(whole, role, self.options)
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
        chosen = {name: entries[name] for name in _keys_within(key, entries, path)}
        self.paths += [file for entry in chosen.values() for file in entry.linked_files]
        entry = _one_entry(chosen, role, path)
        try:
            values, is_padded = entry.load(), False
        except RaggedError as ragged:
            if role != "scores":
                raise
            values, is_padded = padded(ragged.rows), True
        if not values.size and role != "scores":  # Lists of indices may all be empty.
            raise InputError(f"{source} is empty: its shape is {values.shape}.")
        if rest:
            index = parse_index(rest)
            if index is None:
                raise InputError(f"In {source}, {rest!r} is no index of one or two axes, such as ::5 or :,2.")
            check_index(index, values.shape, source)
            values = np.asarray(values[index])
        values = as_codes_if_bits(values, source) if role == "numbers" else values
        return Loaded(values, path, source, sparse=entry.sparse, padded=is_padded)
