"""Finds the names, the scores and the marks in a text table of pairs to verify.

A trial list marks the pairs that match: `1 a.wav b.wav` in VoxCeleb, and `a b target` in Kaldi. A score file
has a score in place of that mark. Names may look like numbers, so all cells are kept as text.
"""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.evaluation.verification import MATCH_MARKS, NO_MATCH_MARKS
from rankgauge.files.containers import read_plain_text
from rankgauge.files.reading import ReadOptions
from rankgauge.files.run_tables import cells_of
from rankgauge.files.text_layout import is_missing, is_number

Wanted = Literal["scores", "labels"]
Pair = tuple[str, ...]

_HEADINGS: dict[Wanted, str] = {
    "labels": r"key|labels?|match(es)?|(is[_ ]?)?same|target[_ ]?type",
    "scores": r"scores?|similarity|distance|llr",
}
_WHOLE = re.compile(r"[-+]?\d+(\.0*)?|[-+]?\d(\.\d+)?[eE]\+\d\d")  # the last as np.savetxt writes 12
_MOST_ABOVE = 8
_SAMPLE = 2000


def _plain(cell: str) -> str:
    """A whole number without its sign or point, as in +1 or 12.0. Other cells stay, and so does 007."""
    if cell.isdigit() or not _WHOLE.fullmatch(cell) or not float(cell).is_integer():
        return cell
    return f"{float(cell):.0f}"


def _is_mark(cell: str) -> bool:
    return (mark := _plain(cell).lower()) in MATCH_MARKS or mark in NO_MATCH_MARKS


def _holds(cells: Sequence[str]) -> Literal["marks", "real numbers", "whole numbers", "words"]:
    """What most of a column is. A few bad cells change nothing, so that they can be named later."""
    counts = Counter(cells[:: len(cells) // _SAMPLE + 1])
    most = 0.7 * counts.total()
    if sum(count for cell, count in counts.items() if _is_mark(cell)) > most:
        marks = {_plain(cell).lower() for cell in set(cells)}
        others = [mark for mark in marks if is_number(mark) and not _is_mark(mark) and not mark.isalpha()]
        if marks & MATCH_MARKS and marks & NO_MATCH_MARKS and not others:
            return "marks"
    if sum(count for cell, count in counts.items() if is_number(cell)) <= most:
        return "words"
    real = any(is_number(cell) and re.search(r"[.,]|e-", _plain(cell)) for cell in counts)
    return "real numbers" if real else "whole numbers"


def _numbers_rows(names: Sequence[str]) -> bool:
    return names[0] in ("0", "1") and all(name == str(row) for row, name in enumerate(names, int(names[0])))


def names_of_pairs(columns: list[Sequence[str]]) -> list[Pair] | None:
    """Among a table's other columns, the two of the names, or else one of words that tells its rows apart."""
    found = [
        list(map(_plain, cells)) if holds == "whole numbers" else cells
        for cells in columns
        if any(cells) and (holds := _holds(cells)) in ("words", "whole numbers")
    ]
    if len(found) == 1:
        is_id = len(set(found[0])) == len(found[0]) and _holds(found[0]) == "words"
        return list(zip(found[0])) if is_id else None
    # Further columns number the rows, or hold such things as a fold or a gender, which vary less.
    places = sorted(
        range(len(found)), key=lambda place: (_numbers_rows(found[place]), -len(set(found[place])))
    )
    return list(zip(*(found[place] for place in sorted(places[:2])), strict=True)) or None


def is_header(first: Sequence[str], value: str, later: list[Sequence[str]]) -> bool:
    """Whether a first row, whose score or mark is `value`, is a header and not a pair with a bad value."""
    if is_number(value) or _is_mark(value) or is_missing(value) or not re.fullmatch(r"[\w -]*[^\W\d]", value):
        return False
    return not any(
        is_number(cell) or (cell and cell in column) for cell, column in zip(first, later, strict=False)
    )


class PairTable(NamedTuple):
    path: Path
    header: list[str] | None
    columns: list[Sequence[str]]
    line_numbers: list[int]
    rows_set_aside: int
    misfit: str  # the refusal of a line with another number of cells, if there is one

    def places_of(self, wanted: Wanted) -> list[int]:
        """The columns that may hold the scores or the marks."""
        headings = enumerate(self.header or ())
        if headed := [place for place, name in headings if re.fullmatch(_HEADINGS[wanted], name, re.I)]:
            return headed
        kinds = list(map(_holds, self.columns))
        for kind in ["marks"] if wanted == "labels" else ["real numbers", "whole numbers", "marks"]:
            if kind in kinds:
                return [place for place, found in enumerate(kinds) if found == kind]
        return []

    def pairs(self, place_of_values: int) -> list[Pair] | None:
        return names_of_pairs([cells for place, cells in enumerate(self.columns) if place != place_of_values])

    def values(self, place: int, wanted: Wanted) -> Array:
        if self.misfit:
            raise InputError(self.misfit)
        cells = self.columns[place]
        if wanted == "labels":
            bad = {cell for cell in set(cells) if not _is_mark(cell)}
        else:
            bad = {cell for cell in cells if not is_number(cell) or not re.search(r"\d|inf", cell, re.I)}
            commas = [
                cell for cell in cells if "," in cell
            ]  # 1,234 may be a thousand, unless 0,5 settles it.
            if all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for cell in commas):
                bad.update(commas)
        if bad:
            row = next(row for row, cell in enumerate(cells) if cell in bad)
            line = " ".join(column[row] for column in self.columns)
            needed = (
                "a mark such as 1, 0, target or nontarget" if wanted == "labels" else "a score such as 0.25"
            )
            raise InputError(
                f"{self.path} line {self.line_numbers[row]} has {cells[row]!r} where {needed} is expected: "
                f"{line[:80]!r}."
            )
        if wanted == "labels":
            return np.array([_plain(cell).lower() for cell in cells])
        return np.array([cell.replace(",", ".") for cell in cells], float)


def _commonest_width(lines: list[str], separator: str | None) -> int:
    return Counter(len(cells_of(line, separator)) for line in lines).most_common(1)[0][0]


def read_pair_table(path: Path, options: ReadOptions) -> PairTable | None:
    """None where the text is no table of two to twelve columns."""
    numbered = enumerate(read_plain_text(path, options.encoding).split("\n"), 1)
    lines = {number: line for number, line in numbered if line.strip(' \t,;"\x1a')}
    count, last = len(lines), list(lines.values())[-50:]
    if count < 2:
        return None
    separator = next((each for each in "\t;," if _commonest_width(last, each) > 1), None)
    words = last[-1].split()
    if (
        separator == ","
        and _commonest_width(last, ",") == 2
        and any("," in word and is_number(word) for word in words)
        and len(words) > 2
    ):
        separator = None  # a decimal comma
    width = _commonest_width(last, separator)
    if not 2 <= width <= 12:
        return None
    rows = {number: cells_of(line, separator) for number, line in lines.items() if not line.startswith("# ")}
    for number, cells in list(rows.items())[: min(_MOST_ABOVE, len(rows) - 1)]:  # titles
        is_title = len(cells) != width or (width > 2 and "" in cells[1:])
        if not is_title or any(is_number(cell) or _is_mark(cell) for cell in cells):
            break
        del rows[number]
    misfits = [number for number, cells in rows.items() if len(cells) < width or any(cells[width:])]
    if len(misfits) > max(2, count // 10) or len(rows) - len(misfits) < 2:
        return None
    misfit = ""
    for number in reversed(misfits):
        misfit = (
            f"{path} line {number} has {len(rows.pop(number))} value(s) where the others have {width}: "
            f"{lines[number].strip()[:60]!r}."
        )
    first, *others = rows.values()
    later: list[Sequence[str]] = list(zip(*others, strict=False))
    values = [
        cell for cell, cells in zip(first, later, strict=False) if _holds(cells) in ("marks", "real numbers")
    ]
    headed = any(
        re.fullmatch("|".join(_HEADINGS.values()), cell, re.I) and not _is_mark(cell) for cell in first
    )
    looks_headed = headed or any(is_header(first, value, later) for value in values)
    if options.header is not None and not headed:  # It speaks of all files of a command.
        looks_headed = options.header and not any(map(is_number, values))
    if not looks_headed:
        columns: list[Sequence[str]] = [(cell, *cells) for cell, cells in zip(first, later, strict=False)]
        return PairTable(path, None, columns, list(rows), count - len(rows), misfit)
    named = [place for place in range(width) if first[place]]  # pandas leaves its index without a heading.
    header, columns = [first[place] for place in named], [later[place] for place in named]
    return PairTable(path, header, columns, list(rows)[1:], count - len(others), misfit)
