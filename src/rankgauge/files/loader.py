"""Loads the array that a flag names.

What the user writes is called a source: a file, and perhaps a part of it, as in `run.npz:query` or
`scores.csv:2`.
"""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import padded
from rankgauge.errors import InputError
from rankgauge.files.bit_strings import as_codes_if_bits
from rankgauge.files.containers import is_container, open_container
from rankgauge.files.json_and_parquet import names_in_json_lines
from rankgauge.files.keys_and_slices import apply_index, select_array, select_columns
from rankgauge.files.reading import (
    RaggedError,
    ReadOptions,
    StoredArray,
    UnevenTablesError,
    format_suffix,
    text_chunks,
)
from rankgauge.files.text_columns import Role, columns_for, looks_multi_hot, values_of
from rankgauge.files.text_table import TextTable, read_table


@dataclass(frozen=True)
class LoadedArray:
    """An array, with where it came from and what was done to read it."""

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
    table: TextTable | None = None  # the chosen columns of a text table, with its whole lines

    @property
    def from_matlab(self) -> bool:
        return self.path.suffix.lower() == ".mat"

    @property
    def from_text(self) -> bool:
        return not is_container(self.path) and not self.path.is_dir()


def locate(source: str) -> tuple[Path, str]:
    """Split a source into its file and the selector that follows it. A path may itself hold colons."""
    ends = [len(source), *(colon.start() for colon in reversed(list(re.finditer(":", source))))]
    for end in ends:
        # Unlike those of pathlib, these two functions never raise on an impossible name.
        if os.path.exists(name := os.path.expanduser(source[:end])):  # noqa: PTH110, PTH111
            return Path(name), source[end + 1 :]
    raise InputError(f"Cannot read {source}: no such file.")


@dataclass
class FileLoader:
    """Loads arrays from files. It opens each container once, and lists in `paths` every file that it read."""

    options: ReadOptions
    paths: list[Path] = field(default_factory=list)
    _opened: dict[Path, dict[str, StoredArray]] = field(default_factory=dict)

    def locate(self, source: str) -> tuple[Path, str]:
        path, selector = locate(source)
        self.paths.append(path)
        return path, selector

    def entries(self, path: Path) -> dict[str, StoredArray]:
        if path not in self._opened:
            self._opened[path] = open_container(path, self.options)
        return self._opened[path]

    def load(self, source: str, role: Role) -> LoadedArray:
        """`role` says what the array is for, which decides how a text table's cells are read."""
        path, selector = self.locate(source)
        if path.is_dir():
            raise InputError(f"{path} is a folder, where a file of {role} is needed.")
        if role == "names" and format_suffix(path) == ".jsonl":
            found = names_in_json_lines(text_chunks(path, self.options.encoding), selector, path)
            return LoadedArray(np.array([name for _, name in found]), path, source)
        if is_container(path):
            return self._from_container(source, path, selector, role)
        return self._from_table(source, path, selector, "numbers" if role == "tokens" else role)

    def _from_table(self, source: str, path: Path, selector: str, role: Role) -> LoadedArray:
        left_out: list[str] = []
        if selector:  # Whoever chooses columns knows that the others are left out.
            table, warnings = select_columns(path, selector, role, self.options)
        else:
            whole = read_table(path, self.options)
            table, warnings = columns_for(whole, role, self.options), []
            kept, columns = set(table.places), zip(whole.names, whole.places, strict=True)
            left_out = [name or str(place) for name, place in columns if place not in kept]
        values = values_of(table, role)
        if role == "labels" and looks_multi_hot(table):
            warnings.append(
                f"{source} holds labels such as {table.as_written(0, 1)[0]}, and each was read as one "
                "class. If they are multi-hot rows, put spaces between the digits."
            )
        set_aside = table.rows_set_aside, tuple(left_out)
        return LoadedArray(values, path, source, *set_aside, tuple(table.names), tuple(warnings), table=table)

    def _from_container(self, source: str, path: Path, selector: str, role: Role) -> LoadedArray:
        entry, index = select_array(self.entries(path), selector, role, path)
        self.paths += entry.linked_files
        try:
            values, is_padded = entry.load(), False
        except RaggedError as ragged:
            if role != "scores":
                raise
            values, is_padded = padded(ragged.rows), True
        except UnevenTablesError as uneven:
            if role != "tokens":
                raise
            values, is_padded = uneven.padded(), False
        if not values.size and role != "scores":  # Lists of indices may all be empty.
            raise InputError(f"{source} is empty: its shape is {values.shape}.")
        if index:
            values = apply_index(values, index, source)
        values = as_codes_if_bits(values, source) if role == "numbers" else values
        return LoadedArray(values, path, source, sparse=entry.sparse, padded=is_padded)
