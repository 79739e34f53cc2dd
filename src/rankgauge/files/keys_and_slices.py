"""Picks the part of a file that follows its name: a key, a column, or a NumPy index such as `::5`.

That text is called the selector. In `run.npz:query:::5` it is `query:::5`.
"""

import re
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.files.containers import listing
from rankgauge.files.reading import ReadOptions, StoredArray, as_rectangle, is_vector
from rankgauge.files.text_columns import Role
from rankgauge.files.text_layout import WHOLE_LINE, split_cells
from rankgauge.files.text_table import TextTable, read_table

Position = int | slice
Index = tuple[Position, ...]


def _position(text: str) -> Position | None:
    if re.fullmatch(r"-?[0-9]+", text):
        return int(text)
    if re.fullmatch(r"(-?[0-9]+)?:(-?[0-9]+)?(:(-?[1-9][0-9]*)?)?", text):
        return slice(*(int(part) if part else None for part in text.split(":")))
    return None


def _parse_index(text: str) -> Index | None:
    """A position for each of one or two axes, or None if the text is no index."""
    parts = [_position(part.strip()) for part in text.split(",")]
    positions = tuple(part for part in parts if part is not None)
    return positions if len(positions) == len(parts) <= 2 else None


def _check_index(index: Index, shape: tuple[int, ...], source: str) -> None:
    if len(index) > len(shape):
        raise InputError(f"{source} has an index of {len(index)} axes, but the array has shape {shape}.")
    for position, count, what in zip(index, shape, ("rows", "columns"), strict=False):
        if not (range(count)[position] if isinstance(position, slice) else -count <= position < count):
            raise InputError(f"{source} reaches beyond the {count} {what} that there are; they count from 0.")


def _as_slice(position: Position) -> slice:
    return position if isinstance(position, slice) else slice(position, position + 1 or None)


def _indexed_table(table: TextTable, index: Index, selector: str) -> tuple[TextTable, list[str]]:
    """In a table, an index of one axis counts columns."""
    source = f"{table.path}:{selector}"
    rows, columns = (slice(None), *index) if len(index) == 1 else index
    _check_index((rows, columns), (len(table), len(table.columns)), source)
    part = table.take(list(range(len(table.columns)))[_as_slice(columns)]).take_rows(_as_slice(rows))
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
    index = _parse_index(selector)
    if table.layout.separator not in (None, WHOLE_LINE) or (index and index[-1] == slice(None)):
        return False
    word_counts = (len(split_cells(line, None)) for line in table.lines)
    first_count = next(word_counts)
    if table.layout.separator is None:
        if first_count == len(table.layout.numeric):
            return False
        # The first words were taken for one path. That holds if all lines share the start of that path.
        same_start = len({line.split()[0] for line in table.lines}) == 1
        return not same_start and all(count == first_count for count in word_counts)
    if index is None:
        headings = [line.lower().split() for line in (table.names[0], *table.lines[:8])]
        return any(selector.lower() in words and len(words) > 1 for words in headings)
    counts = {first_count, *word_counts}
    beyond_first_column = not range(1)[_as_slice(index[-1])]
    return max(counts) > 1 and (len(counts) == 1 or beyond_first_column)


def select_columns(
    path: Path, selector: str, role: Role, options: ReadOptions
) -> tuple[TextTable, list[str]]:
    """The part of a text table that the selector names, and warnings where it could mean another."""
    index = _parse_index(selector)
    name = selector if index is None else ""
    table, warnings = read_table(path, options, name), []
    if _chooses_among_words(table, selector):
        fits_as_it_is = index and range(len(table.columns))[_as_slice(index[-1])]
        if fits_as_it_is and (table.layout.separator is None or role not in ("scores", "index", "lengths")):
            warnings.append(
                f"{path}:{selector} counts each word of {table.lines[0].strip()[:60]!r} as a column. If a "
                "name or a label holds spaces, put it in quotes."
            )
        table = read_table(path, options, name, by_words=True)
    if index is None:
        return table.column_named(name), warnings
    part, more_warnings = _indexed_table(table, index, selector)
    return part, warnings + more_warnings


def _split_selector(selector: str, entries: dict[str, StoredArray]) -> tuple[str | None, str]:
    """The key, if there is one, and the index after it."""
    key, _, rest = selector.partition(":")
    if selector and selector in entries:
        return selector, ""
    if not (key and key in entries) and (not selector or _parse_index(selector) is not None):
        return None, selector
    return key, rest


def _keys_within(key: str | None, entries: dict[str, StoredArray], path: Path) -> list[str]:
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


def _as_one_list(entries: dict[str, StoredArray], role: Role) -> list[StoredArray]:
    """The entries in order, if they are those of one list or cell array: key.0, key.1 and so on."""
    prefix = next(iter(entries)).removesuffix("0")
    keys = [f"{prefix}{number}" for number in range(len(entries))]
    # `numpy.savez(file, *arrays)` counts from arr_0. Two such arrays may as well be queries and a gallery.
    saved_by_numpy = prefix == "arr_" and role == "tokens" and len(keys) > 2
    is_list = set(entries) == set(keys) and (prefix[-1:] in ("", ".") or saved_by_numpy)
    return [entries[key] for key in keys] if is_list else []


def as_items_of_tokens(entries: dict[str, StoredArray]) -> list[StoredArray]:
    """The entries in order, if they are a list of equally wide tables. Otherwise none."""
    shapes = [entry.shape for entry in entries.values()]
    equally_wide = all(len(shape) == 2 and shape[1] == shapes[0][-1] for shape in shapes)
    return _as_one_list(entries, "tokens") if equally_wide and len(shapes) > 1 else []


def _one_entry(entries: dict[str, StoredArray], role: Role, path: Path) -> StoredArray:
    if len(entries) == 1:
        return next(iter(entries.values()))
    are_items, rows = role == "tokens", []
    if are_items:
        rows = as_items_of_tokens(entries)
    elif role == "scores" and all(is_vector(entry.shape) for entry in entries.values()):
        rows = _as_one_list(entries, role)
    if not rows:
        hint = " If each is one item's tokens, give --measure maxsim." if as_items_of_tokens(entries) else ""
        raise InputError(f"{path} holds several arrays: {listing(entries)}. Choose one as {path}:KEY.{hint}")
    return StoredArray(
        (len(rows),),
        lambda: as_rectangle([row.load() if are_items else row.load().ravel() for row in rows], str(path)),
        linked_files=tuple(file for row in rows for file in row.linked_files),
    )


def select_array(
    entries: dict[str, StoredArray], selector: str, role: Role, path: Path
) -> tuple[StoredArray, str]:
    """The array of a container that the selector names, and the rest of the selector, which is an index."""
    key, index = _split_selector(selector, entries)
    return _one_entry({name: entries[name] for name in _keys_within(key, entries, path)}, role, path), index


def apply_index(values: Array, text: str, source: str) -> Array:
    index = _parse_index(text)
    if index is None:
        raise InputError(f"In {source}, {text!r} is no index of one or two axes, such as ::5 or :,2.")
    _check_index(index, values.shape, source)
    return np.asarray(values[index])
