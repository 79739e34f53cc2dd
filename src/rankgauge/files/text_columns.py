"""Chooses the columns of a text table that hold the features, labels or names, and makes an array of them."""

import re
from typing import Literal

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.files.bit_strings import are_bit_strings, as_bits
from rankgauge.files.reading import ReadOptions
from rankgauge.files.text_layout import is_missing, is_number
from rankgauge.files.text_table import TextTable, canonical_names
from rankgauge.io.pictures import IMAGE_NAME

# What an array is read for. "numbers" are features or codes, and "scores" are a matrix or lists of indices.
# "tokens" are numbers with many vectors per item.
Role = Literal[
    "numbers", "tokens", "scores", "labels", "ids", "cameras", "clothes", "names", "index", "lengths"
]

_LIST_OF_NUMBERS = re.compile(r"\[?\s*-?\d+(\.0*)?([ ,]+-?\d+(\.0*)?)+\s*\]?")
_BARE_EXPONENT = re.compile(r"[eE][0-9]")  # printf always gives an exponent its sign
_HEADINGS: dict[Role, str] = {
    "labels": r"labels?|class(es)?|category|targets?|class[ _]?(id|name)",
    "ids": r"p?ids?|identity|(person|vehicle)[ _]?id|labels?",
    "cameras": r"cam(era)?s?([ _]?id)?",
    "clothes": r"clothes([ _]?id)?",
    "index": r"image_of_text|(image|img)([ _]?(index|idx))?",
    "lengths": r"(\w+[ _])?(lengths?|lens?|tokens)",
}


def _is_row_number(column: Array) -> bool:
    return (
        column.dtype != object
        and len(column) > 2
        and column[0] in (0, 1)
        and bool(np.all(np.diff(column) == 1))
    )


def _starts_with_ids(table: TextTable) -> bool:
    """Whether the first column looks like ids: whole numbers beside real values, or beside bits."""
    column, others = table.columns[0], table.columns[1:9]
    if len(others) < 2 or any(each.dtype == object for each in (column, *others)):
        return False
    if np.any(column != np.round(column)) or np.ptp(column) == 0:
        return False
    real = all(np.any(other != np.round(other)) for other in others)
    return real or bool(np.abs(others).max() <= 1 < column.max())


def _without_index(table: TextTable, role: Role, options: ReadOptions) -> TextTable:
    """The table without a first column that only numbers its rows."""
    if len(table.columns) == 1 or options.index_column is False:
        return table
    if table.header and re.fullmatch(r"|unnamed: 0|index", table.header[0], re.I):
        return _without_index(table.without_first_column(), role, options)
    if not _is_row_number(table.columns[0]) and not (
        role in ("numbers", "scores") and _starts_with_ids(table)
    ):
        return table
    if options.index_column:
        return table.without_first_column()
    if not set(_columns_headed_as(table, role)) - {0}:
        raise InputError(
            f"The first column of {table.path} may be data, or an index of the rows. Pass --index-column to "
            f"drop it, or --no-index-column, or name what to read as {table.path}:COLUMN."
        )
    return table.without_first_column()


def _columns_headed_as(table: TextTable, *roles: Role) -> list[int]:
    """The columns whose heading is usual for one of these roles, as "pid" is for ids."""
    pattern = "|".join(_HEADINGS[role] for role in roles if role in _HEADINGS)
    return [
        place for place, name in enumerate(table.header or []) if name and re.fullmatch(pattern, name, re.I)
    ]


def _holds_item_names(column: Array) -> bool:
    if column.dtype != object or any(is_number(cell) for cell in column[:50]):
        return False
    return all(IMAGE_NAME.fullmatch(cell) for cell in column[:50]) or len(set(column)) == len(column)


def _is_multi_hot(table: TextTable) -> bool:
    return all(column.dtype != object and np.abs(column).max() <= 1 for column in table.columns)


def _unclear_columns(table: TextTable, role: str) -> InputError:
    return InputError(
        f"{table.path} has the columns {', '.join(table.names[:12])}, and it is unclear which hold the "
        f"{role}. Name one as {table.path}:COLUMN, or a range as {table.path}:1:"
    )


def _numbers(table: TextTable) -> Array:
    if (
        table.header is None
        and len(table) == 1
        and not any(map(is_number, table.layout.cells(table.lines[0])))
    ):
        raise InputError(f"{table.path} has no rows of numbers, only {table.lines[0].strip()[:60]!r}.")
    for name, column in zip(table.names, table.columns, strict=True):
        if column.dtype == object:
            row = next((row for row, cell in enumerate(column) if not is_number(cell)), 0)
            of_words = len(table.columns) > 1 and not any(map(is_number, column))
            hint = f" To read only some columns, name one as {table.path}:COLUMN." if of_words else ""
            if row == 0 and table.header is None and len(column) > 1 and is_number(column[1]):
                hint = " If that row is a header, pass --header."
            found = repr(column[row]) if column[row] else "an empty cell"
            raise InputError(
                f"{table.path} must hold numbers, but data row {row + 1} has {found} in column {name}." + hint
            )
    return np.array(table.columns).T


def _image_names(table: TextTable) -> TextTable:
    texts = [place for place, column in enumerate(table.columns) if column.dtype == object]
    files = [place for place in texts if IMAGE_NAME.fullmatch(table.columns[place][0])]
    return table.take(files or texts) if texts else table


def columns_for(table: TextTable, role: Role, options: ReadOptions) -> TextTable:
    """The columns that hold the role's values, where the user has not chosen any."""
    if role == "names":
        return _image_names(table)
    table = _without_index(table, role, options)
    if (
        len(table.columns) > 1
        and _holds_item_names(table.columns[0])
        and _columns_headed_as(table, role) != [0]
    ):
        table = table.without_first_column()
    if len(_columns_headed_as(table, role)) == 1 and not (role == "labels" and _is_multi_hot(table)):
        return table.take(_columns_headed_as(table, role))
    if role not in ("numbers", "scores"):
        return table
    if table.header:  # Remarks, or class names, cannot be features.
        words = [c.dtype == object and c.any() and not any(map(is_number, c)) for c in table.columns]
        table = (
            table if all(words) else table.take([place for place, worded in enumerate(words) if not worded])
        )
    if _columns_headed_as(table, "labels", "ids", "cameras"):
        raise _unclear_columns(table, "features")
    return table


def _word_labels(column: Array, table: TextTable) -> Array:
    """Read a column of text as classes, or as multi-hot rows if each cell lists several numbers."""
    named = [re.fullmatch(r"(\S+)\s+(.+)", cell) for cell in column]
    if all(match and IMAGE_NAME.fullmatch(match[1]) for match in named):
        column = np.array([match[2] for match in named if match], object)
    if all(map(IMAGE_NAME.fullmatch, column)):
        raise InputError(
            f"{table.path} lists image names, not labels or ids. For re-ID, pass it as --query-names or "
            "--gallery-names."
        )
    if any(map(_LIST_OF_NUMBERS.fullmatch, column[:50])):
        rows = [re.findall(r"[^\s,\[\]]+", cell) for cell in column]
        if len(set(map(len, rows))) > 1 or not all(is_number(cell) for row in rows for cell in row):
            raise InputError(
                f"{table.path} lists several labels in a cell. Write them as multi-hot 0/1 rows."
            )
        return np.array(rows, float)
    # Among words, NA or None may be a class; among numbers it is a gap.
    numbers = all(is_number(cell) or is_missing(cell) for cell in set(column))
    for row, cell in enumerate(column):
        if cell.lower() in ("", "nan") or (is_missing(cell) and (numbers or cell[0] in "#<")):
            raise InputError(
                f"{table.path} has {repr(cell) if cell else 'an empty cell'} in data row {row + 1}."
            )
    # An unbreakable space looks like any other, so it must not make a new class.
    return np.char.replace(canonical_names(column), "\xa0", " ")


def _is_code_column(cells: list[str], alone: bool) -> bool:
    if alone:
        return are_bit_strings(cells, 2)
    # Beside other columns, 10, 100 or a constant 1000 are likelier numbers than codes.
    return len(set(map(len, cells))) == 1 and are_bit_strings(cells, 4 if len(set(cells)) > 1 else 8)


def _features(table: TextTable) -> Array:
    width = len(table.columns)
    rows = [table.layout.cells(line) for line in table.lines[:20]]
    coded = [_is_code_column([row[place] for row in rows], alone=width == 1) for place in table.places]
    if all(coded):
        return np.hstack([as_bits(table.as_written(column), table.path) for column in range(width)])
    if any(coded):
        raise _unclear_columns(table, "codes")
    return _numbers(table)


def _classes(table: TextTable) -> Array:
    """A single column of classes or ids."""
    column = table.columns[0]
    if column.dtype == object:
        return _word_labels(column, table)
    if _BARE_EXPONENT.search("\n".join(table.lines)):
        cells = table.as_written(0)
        if any(_BARE_EXPONENT.search(cell) for cell in cells):
            return _word_labels(np.array(cells, object), table)
    return column


def looks_multi_hot(table: TextTable) -> bool:
    """Whether a single column of classes could be multi-hot rows without separators, such as 0110."""
    cells = table.as_written(0, 50)
    if len(table.columns) > 1 or len(set(map(len, cells))) > 1 or not are_bit_strings(cells, 3):
        return False
    return any(cell.count("1") > 1 for cell in cells)


def values_of(table: TextTable, role: Role) -> Array:
    """The array made of all the table's columns, once they have been chosen."""
    first = table.columns[0]
    if role == "names":
        names = _image_names(table)
        if len(names.columns) > 1:
            raise _unclear_columns(table, role)
        # A name such as 0012 is no number, and must not become 12.0.
        column = names.columns[0]
        return column.astype(str) if column.dtype == object else np.array(names.as_written(0))
    if role == "numbers":
        return _features(table)
    if role in ("scores", "index", "lengths"):
        return _numbers(table)
    if len(table.columns) == 1:
        return _classes(table)
    if len(table) == 1 and table.header is None and first.dtype != object:  # a vector saved as one row
        cells = table.layout.cells(table.lines[0])
        row = np.array([cells[place] for place in table.places], object)
        return _word_labels(row, table) if any(map(_BARE_EXPONENT.search, row)) else _numbers(table)
    if role != "labels" or first.dtype == object:
        raise _unclear_columns(table, role)
    return _numbers(table)
