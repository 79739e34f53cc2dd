"""Which columns of a table hold what was asked for."""

import re
from typing import Literal

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.files.layout import is_number
from rankgauge.files.reading import ReadOptions
from rankgauge.files.tables import Table, canonical_names

Role = Literal["numbers", "labels", "ids", "cameras", "clothes", "names", "index"]

IMAGE_NAME = re.compile(r".*\.(jpe?g|png|bmp|gif|tiff?|webp|ppm|pgm)", re.I | re.S)
_HEADINGS: dict[Role, str] = {
    "labels": r"labels?|class(es)?|category|targets?|class[ _]?(id|name)",
    "ids": r"p?ids?|identity|(person|vehicle)[ _]?id|labels?",
    "cameras": r"cam(era)?s?([ _]?id)?",
    "clothes": r"clothes([ _]?id)?",
    "index": r"image_of_text|(image|img)([ _]?(index|idx))?",
}


def _without_index(table: Table, options: ReadOptions) -> Table:
    first, rest = table.columns[0], table.take(list(range(1, len(table.columns))))
    if not rest.columns or options.index_column is False:
        return table
    if table.header and re.fullmatch(r"|unnamed: 0|index", table.header[0], re.I):
        return _without_index(rest, options)
    counts_rows = (
        first.dtype != object and len(first) > 2 and first[0] in (0, 1) and np.all(np.diff(first) == 1)
    )
    if (
        counts_rows
        and options.index_column is None
        and not _headed(table, "labels", "ids", "cameras", "index")
    ):
        raise InputError(
            f"The first column of {table.path} counts the rows, so it may be data or an index. Pass "
            "--index-column to drop it, or --no-index-column."
        )
    return rest if counts_rows and options.index_column else table


def _headed(table: Table, *roles: Role) -> list[int]:
    pattern = "|".join(_HEADINGS[role] for role in roles if role in _HEADINGS)
    return [
        place for place, name in enumerate(table.header or []) if name and re.fullmatch(pattern, name, re.I)
    ]


def _names_items(column: Array) -> bool:
    if column.dtype != object or any(is_number(cell) for cell in column[:50]):
        return False
    return all(IMAGE_NAME.fullmatch(cell) for cell in column[:50]) or len(set(column)) == len(column)


def _choose(table: Table, role: Role) -> InputError:
    return InputError(
        f"{table.path} has the columns {', '.join(table.names[:12])}, and it is unclear which hold the {role}. "
        f"Name one as {table.path}:COLUMN, or a range as {table.path}:1:"
    )


def _numbers(table: Table) -> Array:
    for name, column in zip(table.names, table.columns, strict=True):
        if column.dtype == object:
            row = next((row for row, cell in enumerate(column) if not is_number(cell)), 0)
            found = repr(column[row]) if column[row] else "an empty cell"
            raise InputError(
                f"{table.path} must hold numbers, but data row {row + 1} has {found} in column {name}."
            )
    return np.array(table.columns).T


def values_of(table: Table, role: Role, options: ReadOptions, chosen: bool) -> Array:
    """`chosen` says that the user has picked these very columns."""
    if role == "names":
        texts = [column for column in table.columns if column.dtype == object]
        files = [column for column in texts if IMAGE_NAME.fullmatch(column[0])] or texts or table.columns
        if len(files) > 1:
            raise _choose(table, role)
        return files[0].astype(str)
    if not chosen:
        table = _without_index(table, options)
        if len(_headed(table, role)) == 1:
            table = table.take(_headed(table, role))
        elif len(table.columns) > 1 and _names_items(table.columns[0]):
            table = table.take(list(range(1, len(table.columns))))
        if role == "numbers" and _headed(table, "labels", "ids", "cameras"):
            raise _choose(table, "features")
    if role in ("numbers", "index"):
        return _numbers(table)
    if len(table.columns) == 1:
        column = table.columns[0]
        if column.dtype == object and not all(column):
            raise InputError(f"{table.path} has an empty cell in data row {column.tolist().index('') + 1}.")
        return canonical_names(column)
    if len(table) == 1 and table.header is None and role != "labels":
        return _numbers(table)
    if (
        role != "labels"
        or all(column.dtype == object for column in table.columns)
        or table.columns[0].dtype == object
    ):
        raise _choose(table, role)
    return _numbers(table)
