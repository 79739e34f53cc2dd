"""How a text table is laid out: its separator, and the lines that stand above its data."""

import csv
import re
from collections import Counter
from typing import NamedTuple

_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|nan|inf|infinity)|true|false", re.I | re.A)
_MISSING = {"na", "n/a", "#n/a", "null", "none"}
_SAMPLE, _MOST_ABOVE = 60, 8
WHOLE_LINE = "\0"  # as a separator, since no text holds it


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def split(line: str, separator: str | None) -> list[str]:
    """None separates by runs of spaces."""
    line = line.replace("\t", " ").strip() if separator is None else line
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    return [
        cell.strip() for cell in next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True))
    ]


def _usual(counts: list[int]) -> int:
    """The commonest count, or of equally common ones the last seen."""
    return Counter(reversed(counts)).most_common(1)[0][0]


def _numeric_tail(line: str) -> int:
    words = line.split()[::-1]
    return next((count for count, word in enumerate(words) if not is_number(word)), len(words))


def _separator(sample: list[str]) -> str | None:
    body = sample[-max(1, len(sample) // 2) :]
    for separator in "\t;,":
        if _usual([len(split(line.strip(" \t"), separator)) for line in body]) > 1:
            return separator
    # Spaces separate numbers, but not the words of a name.
    if _usual([len(line.split()) for line in body]) > 1 and all(
        any(map(is_number, line.split())) for line in body
    ):
        return None
    return WHOLE_LINE


class Layout(NamedTuple):
    separator: str | None
    above: int  # lines before the data
    header: list[str] | None
    numeric: list[bool]  # for each column

    def cells(self, line: str) -> list[str]:
        cells, width = split(line, self.separator), len(self.numeric)
        extra = len(cells) - width
        if extra > 0 and self.separator is None and not self.numeric[0] and _numeric_tail(line) == width - 1:
            return [line.strip().rsplit(None, width - 1)[0], *cells[extra + 1 :]]  # a path with spaces
        if extra > 0 and not any(cells[width:]):
            return cells[:width]
        return cells


def _filled(cells: list[str]) -> int:
    """The number of cells, without the empty ones that a trailing separator leaves."""
    return max((place + 1 for place, cell in enumerate(cells) if cell), default=0)


def find_layout(lines: list[str]) -> Layout:
    """`lines` has no blank ones."""
    comments = next((count for count, line in enumerate(lines) if not line.startswith("# ")), 0)
    sample = lines[comments : comments + _SAMPLE]
    separator = _separator(sample)
    rows = [split(line, separator) for line in sample]
    body = rows[-max(1, len(rows) // 2) :]
    tails = {_numeric_tail(line) for line in sample[-len(body) :]}
    if (
        separator is None
        and len(tails) == 1
        and all(not is_number(row[0]) for row in body)
        and 0 not in tails
    ):
        named_by_file = all(re.search(r"\.[A-Za-z]\w+$", row[-min(tails) - 1]) for row in body)
        spaced = named_by_file and not any("." in word for row in body for word in row[: -min(tails) - 1])
        body = (
            [["path", *row[-min(tails) :]] for row in body]
            if spaced or _usual(list(map(len, body))) == min(tails) + 1
            else body
        )
    width = _usual([_filled(row) for row in body])
    full = [row for row in body if _filled(row) == width]
    numeric = [2 * sum(is_number(row[column]) for row in full) > len(full) for column in range(width)]
    layout = Layout(separator, comments, None, numeric)

    header = split(lines[comments - 1][2:], separator) if comments else []
    for line in sample[: min(_MOST_ABOVE, len(sample) - 1)]:
        cells = layout.cells(line)
        if not _stands_above(cells, numeric):
            break
        header, layout = cells, layout._replace(above=layout.above + 1)
    if len(header) == width - 1 and separator is not None and width > 2:
        header = ["", *header]  # R leaves out the cell above the row names.
    return layout._replace(header=header if len(header) == width and any(header[-1:]) else None)


def _stands_above(cells: list[str], numeric: list[bool]) -> bool:
    """Whether a row is a title or a header, judged only by how it differs from the data."""
    words = [cell for cell in cells if cell and not is_number(cell) and cell.lower() not in _MISSING]
    if len(cells) != len(numeric) or _filled(cells) == 1 < len(numeric):
        return bool(words) and not is_number(cells[-1])
    over_numbers = [cell for cell, is_numeric in zip(cells, numeric, strict=True) if is_numeric and cell]
    counts_columns = cells[1:] == [str(column) for column in range(len(cells) - 1)]
    if counts_columns and len(cells) > 1 and (not cells[0] or (numeric[0] and words)):
        return True  # pandas numbers unnamed columns
    return bool(over_numbers) and all(cell in words for cell in over_numbers)
