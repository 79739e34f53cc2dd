"""Reads a text table, such as a .csv, a .tsv or a list of labels, into columns of numbers or of words."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import groupby
from pathlib import Path

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError, unknown
from rankgauge.files.containers import read_plain_text
from rankgauge.files.reading import ReadOptions, reading
from rankgauge.files.text_layout import COLUMN_NAME, WHOLE_LINE, TextLayout, counts_up, find_layout, is_number

_BLANK = ' \t,;"\xa0\x1a'
_EXACT = 2.0**53


@dataclass(frozen=True)
class TextTable:
    path: Path
    header: list[str] | None
    columns: list[Array]  # each is float64, or strings as objects
    # These three recover a cell's text. `places` has each column's position in the lines.
    lines: list[str]
    layout: TextLayout
    places: list[int]
    rows_set_aside: int  # titles, a header and comments

    def __len__(self) -> int:
        return len(self.columns[0])

    @property
    def names(self) -> list[str]:
        return self.header or [str(place) for place in self.places]

    def as_written(self, column: int, most: int | None = None) -> list[str]:
        """The text of a column's cells, in which 0110 and 110 still differ."""
        return [self.layout.cells(line)[self.places[column]] for line in self.lines[:most]]

    def take(self, chosen: list[int]) -> "TextTable":
        return replace(
            self,
            header=None if self.header is None else [self.header[column] for column in chosen],
            columns=[self.columns[column] for column in chosen],
            places=[self.places[column] for column in chosen],
        )

    def take_rows(self, rows: slice) -> "TextTable":
        return replace(self, columns=[column[rows] for column in self.columns], lines=self.lines[rows])

    def without_first_column(self) -> "TextTable":
        return self.take(list(range(1, len(self.columns))))

    def with_header(self) -> "TextTable":
        """The same table with its first row as the header."""
        header = [str(canonical_names(column[:1])[0]).removesuffix(".0") for column in self.columns]
        return replace(self.take_rows(slice(1, None)), header=header, rows_set_aside=self.rows_set_aside + 1)

    def column_named(self, name: str) -> "TextTable":
        table = self if self.header or self.columns[0].dtype != object else self.with_header()
        exact = [place for place, heading in enumerate(table.names) if heading == name]
        places = exact or [
            place for place, heading in enumerate(table.names) if heading.lower() == name.strip().lower()
        ]
        if not places:
            raise unknown(f"column of {self.path}", name, (self if self.header is None else table).names[:30])
        if len(places) > 1:
            raise InputError(
                f"{self.path} has {len(places)} columns named {name!r}. Choose by number: "
                f"{self.path}:{places[0]}."
            )
        if not len(table):
            raise InputError(f"{self.path} has no rows below its header.")
        return table.take(places)


def canonical_names(column: Array) -> Array:
    """Strings in which 7, 7.0, 007 and printf's 7.0e+00 are one name. 1e5 and 10e4 stay two."""
    if column.dtype != object:
        return column
    names, places = np.unique(column.astype(str), return_inverse=True)
    whole = re.compile(r"[-+]?\d+(\.0*)?|[-+]?[0-9](\.[0-9]+)?[eE]\+[0-9]{2}")
    numbers = [Decimal(name) if whole.fullmatch(name) else None for name in names.tolist()]
    spelt = [
        name if n is None or n != int(n) else str(int(n)) for name, n in zip(names, numbers, strict=True)
    ]
    return np.asarray(np.array(spelt)[places])


def _parse_with_numpy(lines: list[str], layout: TextLayout) -> list[Array] | None:
    """The columns from NumPy's fast parser, or None if the table is too irregular for it."""
    runs = [(is_numeric, len(list(run))) for is_numeric, run in groupby(layout.numeric)]
    dtype = [
        (str(place), float if is_numeric else object, (count,))
        for place, (is_numeric, count) in enumerate(runs)
    ]
    separator = "," if layout.separator == WHOLE_LINE and runs[0][0] else layout.separator
    try:
        rows = np.loadtxt(lines, dtype, comments=None, delimiter=separator, quotechar='"', ndmin=1)
    except ValueError:
        return None
    blocks = [rows[name] for name, _, _ in dtype]
    if len(rows) != len(lines) or any(b.dtype != object and max(b.max(), -b.min()) >= _EXACT for b in blocks):
        return None
    columns = [column for block in blocks for column in block.T]
    if separator is not None:
        columns = [
            np.array([c.strip() for c in col], object) if col.dtype == object else col for col in columns
        ]
    texts = [column for column in columns if column.dtype == object]
    return None if separator and any(c.startswith('"') for column in texts for c in column) else columns


def _as_column(cells: tuple[str, ...]) -> Array:
    """Numbers if every cell is one, and otherwise the cells' text."""
    # 1,234 may be a thousand or a fraction. Other uses of the comma settle it.
    commas = [cell for cell in cells if "," in cell]
    grouping = commas and all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for cell in commas)
    if grouping or not all(map(is_number, cells)):
        return np.array(cells, object)
    truths = {"true": "1", "false": "0"}
    numbers = np.array([truths.get(cell.lower(), cell).replace(",", ".") for cell in cells], float)
    too_long = np.abs(numbers).max() >= _EXACT and all(cell.lstrip("-").isdigit() for cell in cells)
    return np.array(cells, object) if too_long else numbers


def _parse_line_by_line(lines: list[str], layout: TextLayout, path: Path, text: str) -> list[Array]:
    rows, width = [layout.cells(line) for line in lines], len(layout.numeric)
    for line, row in zip(lines, rows, strict=True):
        if len(row) != width or line.count('"') % 2 > ('"' in "".join(row)):
            found = (
                "an unclosed quote"
                if len(row) == width
                else f"{len(row)} value(s) where the others have {width}"
            )
            hint = " In ranked lists, pad short rows with -1." if all(map(str.isdigit, row)) else ""
            number = text.split("\n").index(line) + 1
            raise InputError(f"{path} line {number} has {found}: {line.strip()[:60]!r}.{hint}")
    return [_as_column(cells) for cells in zip(*rows, strict=True)]


def _settle_header(table: TextTable, options: ReadOptions) -> TextTable:
    """Decide whether the first row is a header where it looks like the data: all words, or all numbers."""
    first = [column[0] for column in table.columns]
    if table.header is not None or options.header is False:
        return table
    if len(table) == 1:
        if any(isinstance(cell, str) and COLUMN_NAME.fullmatch(cell.lower()) for cell in first):
            raise InputError(f"{table.path} has no rows below its header.")
        return table
    # --header applies to all files of a command. For a single column, the caller decides by its length.
    forced = options.header and len(first) > 1
    if all(isinstance(cell, str) for cell in first):
        named = any(COLUMN_NAME.fullmatch(c[0].lower()) and c[0] not in c[1:] for c in table.columns)
        return table.with_header() if named or forced else table
    if len(first) == 1 or not counts_up([str(cell).removesuffix(".0") for cell in first]):
        return table
    rest = np.array([column[1:50] for column in table.columns[:50]], float)
    if forced or np.any(rest != np.round(rest)) or (len(first) > 2 and np.abs(rest).max() <= 1):
        return table.with_header()
    if len(first) > 2:
        raise InputError(
            f"The first row of {table.path} counts its columns, so it may be data or the header that pandas "
            "writes. Pass --header or --no-header."
        )
    return table


def read_table(path: Path, options: ReadOptions, column: str = "", by_words: bool = False) -> TextTable:
    """`column` is the name of a column that the user asked for. With `by_words`, each word is a cell."""
    text = read_plain_text(path, options.encoding)
    lines = [line for line in text.split("\n") if line.strip(_BLANK)]
    line_count = len(lines)
    while lines and lines[-1].startswith("# "):
        lines.pop()
    if not lines:
        raise InputError(f"{path} holds no rows.")
    with reading(path):
        layout = find_layout(lines, options.header, column.strip().lower(), by_words)
        body = lines[layout.above :]
        columns = _parse_with_numpy(body, layout) or _parse_line_by_line(body, layout, path, text)
    table = TextTable(
        path, layout.header, columns, body, layout, list(range(len(columns))), line_count - len(body)
    )
    # An empty column is a gap in the data if it has a name, and otherwise only spacing.
    names = layout.header or [""] * len(columns)
    filled = [
        place
        for place, column in enumerate(columns)
        if column.dtype != object or column.any() or names[place]
    ]
    table = _settle_header(table.take(filled), options)
    return replace(table, header=table.header and [name.strip() for name in table.header])
