"""Finds how a text table is laid out: its separator, and the lines that stand above its data."""

import csv
import re
from collections import Counter
from typing import NamedTuple

from rankgauge.io.pictures import IMAGE_NAME

_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|nan|inf|infinity)|true|false", re.I | re.A)
_MISSING = re.compile(r"na|n/a|null|none|<na>|#n/a|#[a-z/0]+[!?]", re.I)
COLUMN_NAME = re.compile(
    r"((query|gallery|image|img|file|class|person|true)[ _]?)?"
    r"(labels?|class(es)?|category|targets?|p?ids?|identity|cam(era)?s?(_?id)?|names?|paths?|files?|images?)"
    r"|scores?|similarity|distance"
)
_SAMPLE, _MOST_ABOVE = 60, 8
# The separator of a table with one column: a control character, but not NUL, which Python 3.10's csv refuses.
WHOLE_LINE = "\x1e"


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    return _MISSING.fullmatch(cell) is not None


def counts_up(cells: list[str]) -> bool:
    """Whether the cells are 0, 1, 2, … or 1, 2, 3, …, as above columns that have no names."""
    return any(cells == [str(start + place) for place in range(len(cells))] for start in (0, 1))


def split_cells(line: str, separator: str | None) -> list[str]:
    """The cells of a line. A separator of None stands for any run of spaces."""
    line = line.replace("\t", " ").strip() if separator is None else line
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    return [
        cell.strip() for cell in next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True))
    ]


def _commonest(counts: list[int]) -> int:
    """The commonest count. Of several that are equally common, the one seen last."""
    return Counter(reversed(counts)).most_common(1)[0][0]


def _trailing_numbers(line: str) -> int:
    """How many numbers end the line."""
    words = line.split()[::-1]
    return next((count for count, word in enumerate(words) if not is_number(word)), len(words))


def _separator(body: list[str]) -> str | None:
    for separator in "\t;,":
        if _commonest([len(split_cells(line.strip(" \t"), separator)) for line in body]) > 1:
            return separator
    # Spaces separate numbers, and an item's name from its numbers, but not the words of "iPhone 7".
    rows = [line.split() for line in body]
    if _commonest(list(map(len, rows))) == 1 or not all(any(map(is_number, row)) for row in rows):
        return WHOLE_LINE
    named = [" ".join(word for word in row if not is_number(word)) for row in rows]
    distinct = len(set(named)) == len(named) and len(rows) > 3
    return (
        None
        if not any(named) or distinct or any(re.search(r"[./\\]", name) for name in named)
        else WHOLE_LINE
    )


class TextLayout(NamedTuple):
    separator: str | None
    above: int  # lines before the data
    header: list[str] | None
    numeric: list[bool]  # for each column

    def cells(self, line: str) -> list[str]:
        """The line's cells, with a path that holds spaces as one, and without empty cells at the end."""
        cells, width = split_cells(line, self.separator), len(self.numeric)
        extra = len(cells) - width
        if (
            extra > 0
            and self.separator is None
            and not self.numeric[0]
            and _trailing_numbers(line) == width - 1
        ):
            return [line.strip().rsplit(None, width - 1)[0], *cells[extra + 1 :]]  # a path with spaces
        if extra > 0 and not any(cells[width:]):
            return cells[:width]
        return cells


def _filled(cells: list[str]) -> int:
    """The number of cells, without the empty ones that a trailing separator leaves."""
    return max((place + 1 for place, cell in enumerate(cells) if cell), default=0)


def _path_and_numbers(body: list[str]) -> list[bool] | None:
    """The columns' kinds if each line is one image's path, which may hold spaces, and then numbers."""
    tail = _commonest([_trailing_numbers(line) for line in body])
    for words in (line.split()[:-tail] for line in body):
        images = [place for place, word in enumerate(words) if IMAGE_NAME.fullmatch(word)]
        if images != [len(words) - 1] or is_number(words[0]):
            return None
    return [False] + [True] * tail


def _column_kinds(body: list[str], separator: str | None) -> list[bool]:
    """Which columns hold numbers."""
    rows = [split_cells(line, separator) for line in body]
    width = _commonest([_filled(row) for row in rows])
    full = [row for row in rows if _filled(row) == width]
    return [2 * sum(is_number(row[column]) for row in full) > len(full) for column in range(width)]


def _is_title_or_header(cells: list[str], numeric: list[bool], is_data: bool) -> bool:
    """Whether a row is a title or a header, judged only by how it differs from the data."""
    words = [cell for cell in cells if cell and not is_number(cell) and not is_missing(cell)]
    numbers = [cell for cell in cells if is_number(cell)]
    if any(map(IMAGE_NAME.fullmatch, words)):
        return False
    if len(cells) != len(numeric) or _filled(cells) == 1 < len(numeric):
        lacks_index_cell = len(cells) == len(numeric) - 1 and len(cells) > 1 and counts_up(cells)
        return lacks_index_cell or (bool(words) and not is_number(cells[-1]) and not is_data)
    over_numbers = [cell for cell, is_numeric in zip(cells, numeric, strict=True) if is_numeric]
    if not cells[0] and counts_up(numbers) and (numbers or numeric[0]):
        return True  # pandas leaves the cell above its index empty
    if is_data:
        return False
    if words and counts_up(numbers) and (len(numbers) > 2 or any(cell in words for cell in over_numbers)):
        return True  # some columns have names and the others are numbered
    return any(over_numbers) and all(cell in words for cell in over_numbers if cell)


def _recurs(cells: list[str], places: list[int], later: list[str], layout: TextLayout) -> bool:
    """Whether a word of this row comes again in its column, as data does and a header does not."""
    words = [(place, cells[place]) for place in places if cells[place] and not is_number(cells[place])]
    return any(
        word in line and layout.cells(line)[place : place + 1] == [word]
        for place, word in words
        for line in (later[:_SAMPLE] if layout.numeric[place] else later)
    )


def _is_data(cells: list[str], later: list[str], layout: TextLayout, header: bool | None) -> bool:
    """Whether a row with words above numbers is data all the same: a class "other", or a score "failed"."""
    numeric = [place for place, is_numeric in enumerate(layout.numeric) if is_numeric]
    if len(cells) != len(layout.numeric):  # A title, unless it is a row that lacks a cell.
        ends = (layout.cells(line)[-1] for line in later[:_SAMPLE])
        return not header and len(cells) > 1 and bool(cells[-1]) and cells[-1] in ends
    if any(COLUMN_NAME.fullmatch(cells[p].lower()) for p in numeric):
        return False
    if len({cells[place] for place in numeric}) != 1:  # A header gives each column another name.
        return False
    if layout.header or (header is False and len(numeric) == 1):
        return True
    return _recurs(cells, numeric if header else list(range(len(cells))), later, layout)


def find_layout(
    lines: list[str], has_header: bool | None = None, column: str = "", by_words: bool = False
) -> TextLayout:
    """Find the layout of lines that are not blank.

    `column` is a name, in lower case, that the user expects in the header. With `by_words`, each word is
    a cell.
    """
    comments = next((count for count, line in enumerate(lines) if not line.startswith("# ")), 0)
    sample = lines[comments : comments + _SAMPLE]
    body = sample[len(sample) // 2 :]
    separator = None if by_words else _separator(body)
    numeric = (separator is None and not by_words and _path_and_numbers(body)) or _column_kinds(
        body, separator
    )
    layout = TextLayout(separator, comments, None, numeric)
    header, width = split_cells(lines[comments - 1][2:], separator) if comments else [], len(numeric)
    for line in sample[: min(_MOST_ABOVE, len(sample) - 1)]:
        cells = layout.cells(line)
        names = [cell.lower() for cell in cells if cell]
        asked_for = column in names
        is_data = not asked_for and _is_data(cells, lines[layout.above + 1 :], layout, has_header)
        if not _is_title_or_header(cells, numeric, is_data):
            break
        # Below a row that surely names the columns, a word in place of the numbers is bad data.
        sure = _filled(cells) == width and (asked_for or any(map(COLUMN_NAME.fullmatch, names)))
        header, layout = cells, layout._replace(above=layout.above + 1, header=cells if sure else None)
        if sure and asked_for:
            break
    if separator is not None and len(header) == len(split_cells(body[0], separator)):
        header = header[:width]  # The last columns may have a name and no values.
    if len(header) == width - 1 > 1 and (separator is not None or counts_up(header)):
        header = ["", *header]  # R leaves out the cell above the row names.
    return layout._replace(header=header if len(header) == width and header[-1] else None)
