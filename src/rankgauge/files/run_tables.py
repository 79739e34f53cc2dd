"""Splits a table of queries and items into its columns: qrels, a run, or candidates.

The table is text, a list of records, or Parquet. Its headings say which column is which. Text without a
header goes by its number of columns, as TREC and MS MARCO lay them out.
"""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

from rankgauge.errors import InputError
from rankgauge.files.json_and_parquet import as_name, check_keys, parquet_batches, parquet_fields, shown
from rankgauge.files.reading import line_blocks
from rankgauge.files.text_layout import is_number

Kind = Literal["qrels", "a run", "candidates"]

# In lower case and without signs, so that "query-id" and "Query ID" are "queryid". The first found wins.
_HEADINGS = {
    "query": ("queryid", "qid", "topicid", "topic", "query"),
    "item": (
        *("corpusid", "docid", "docno", "documentid", "passageid", "itemid", "imageid", "did", "pid"),
        *("document", "doc", "item"),
    ),
    "items": ("corpusids", "docids"),
    "grade": ("relevance", "rel", "grade", "label", "score"),
    "score": ("score", "similarity"),
    "rank": ("rank",),
}
_RUN_LINES = "'query Q0 item rank score tag' or 'query item rank'"
_LINES: dict[Kind, str] = {
    "qrels": "'query 0 item grade' or 'query item grade'",
    "a run": _RUN_LINES,
    "candidates": _RUN_LINES,
}
_BLANK = ' \t,;"\xa0\x1a'
_MOST_ABOVE = 8  # titles above a header
_LINE_END = "\0"  # no text holds it


class TableRows(NamedTuple):
    """Consecutive rows of a table."""

    # "query", then "item" or a list of "items", and perhaps "grade", "score" and "rank"
    columns: dict[str, list[Any]]
    numbers: Sequence[int]
    counted_in: str  # such as "run.txt line"
    are_text: bool = False  # whether every value is surely a string

    def where(self, row: int) -> str:
        return f"{self.counted_in} {self.numbers[row]}"


def _places_of_headings(headings: Sequence[str]) -> dict[str, int]:
    plain = [re.sub(r"[\W_]", "", heading.lower()) for heading in headings]
    found = {
        role: [plain.index(name) for name in names if name in plain] for role, names in _HEADINGS.items()
    }
    return {role: places[0] for role, places in found.items() if places}


def names_queries_and_items(headings: Sequence[str]) -> bool:
    places = _places_of_headings(headings)
    return "query" in places and ("item" in places or "items" in places)


def _headed_places(headings: Sequence[str], kind: Kind, where: str) -> dict[str, int]:
    """The place of each column that this kind of table needs."""
    places = _places_of_headings(headings)
    roles = ["query", "item" if "item" in places else "items"]
    others = [name for place, name in enumerate(headings) if name and place not in map(places.get, roles)]
    if kind == "qrels" and "rank" in places:
        raise InputError(f"{where} has a column of ranks, so it looks like a run, but qrels are expected.")
    if kind == "qrels" and others and "item" in places:  # Without grades, every pair is relevant.
        roles.append("grade")
    elif kind == "qrels" and "grade" in places:
        raise InputError(f"{where} has grades beside lists of items. Give each pair a row.")
    elif kind != "qrels" and "item" in places:
        roles += [role for role in ("score", "rank") if role in places] or ["score"] * (kind == "a run")
    if not set(roles) <= set(places):
        raise InputError(
            f"{where} has the columns {', '.join(map(repr, headings[:12]))}, but for {kind} they must be "
            "query-id, corpus-id and score, or query-id and corpus-ids."
        )
    for role in roles:
        if headings.count(headings[places[role]]) > 1:
            raise InputError(f"{where} has two columns named {headings[places[role]]!r}. Keep one of them.")
    return {role: places[role] for role in roles}


def _with_names(rows: TableRows) -> TableRows:
    for role in ("query", "item"):
        names = rows.columns.get(role)
        if names and not (set(map(type, names)) == {str} and all(names)):
            rows.columns[role] = [as_name(name, rows.where(row)) for row, name in enumerate(names)]
    return rows


def record_rows(records: Iterable[tuple[int, Any]], kind: Kind, counted_in: str) -> Iterator[TableRows]:
    """The rows of numbered records, such as JSON lines."""
    records, fields = iter(records), dict[str, str]()
    while batch := list(islice(records, 1024)):
        for number, record in batch:
            if type(record) is not dict:
                check_keys(record, f"{counted_in} {number}")
                raise InputError(
                    f"{counted_in} {number} is {shown(record)}, but {kind} must name the queries, as in "
                    "{query: {item: number}} or {query: [items]}."
                )
            if not fields:
                places = _headed_places(list(record), kind, f"{counted_in} {number}")
                fields = {role: list(record)[place] for role, place in places.items()}
            for field in fields.values():
                if field not in record:
                    raise InputError(f"{counted_in} {number} has no field {field!r}.")
        columns = {role: [record[field] for _, record in batch] for role, field in fields.items()}
        yield _with_names(TableRows(columns, [number for number, _ in batch], counted_in))


def parquet_rows(path: Path, kind: Kind) -> Iterator[TableRows]:
    headings, first = parquet_fields(path), 1
    headings = [heading for heading in headings if not heading.startswith("__index_level_")]  # from pandas
    fields = {role: headings[place] for role, place in _headed_places(headings, kind, str(path)).items()}
    for batch in parquet_batches(path, list(fields.values())):
        columns = {role: batch[field] for role, field in fields.items()}
        numbers = range(first, first + len(columns["query"]))
        yield _with_names(TableRows(columns, numbers, f"{path} row"))
        first = numbers.stop


def cells_of(line: str, separator: str | None, unquote: bool = True) -> list[str]:
    """A line's cells. A separator of None stands for any white space."""
    if unquote and '"' in line:
        text = line if separator else line.replace("\t", " ").strip()
        # A quote that CSV does not allow is part of a name, as in "Heroes"_(album).
        with suppress(csv.Error):
            reader = csv.reader([text], delimiter=separator or " ", skipinitialspace=True, strict=True)
            return [cell.strip() for cell in next(reader)]
    return [cell.strip() for cell in line.split(separator)]


def _without_empty_end(cells: list[str], least: int = 0) -> list[str]:
    while len(cells) > least and not cells[-1]:
        cells.pop()
    return cells


class _Layout(NamedTuple):
    separator: str | None
    width: int
    places: dict[str, int]
    header: list[str] | None = None
    header_line: int = 0
    unquote: bool = True

    @property
    def is_trec(self) -> bool:
        return self.header is None and self.width > 3

    @property
    def is_trec_run(self) -> bool:
        return self.header is None and self.width > 5

    def cells(self, line: str) -> list[str]:
        cells = _without_empty_end(cells_of(line, self.separator, self.unquote), self.width)
        if self.separator != "\t" or not self.is_trec:
            return cells
        # TREC's tools take tabs and spaces alike. Only where that gives too many may a name hold a space.
        words = cells_of(line, None, self.unquote)
        return cells if len(words) > self.width == len(cells) and all(cells) else words


def _is_like_header(cells: list[str]) -> bool:
    return names_queries_and_items(cells) and not any(map(is_number, " ".join(cells).split()))


def _separator_of_data(line: str) -> str | None:
    for separator in ";,":
        cells = _without_empty_end(cells_of(line, separator))
        # Names may hold commas too, but then white space divides the line.
        if len(cells) > 2 and not any(len(cell.split()) > 1 for cell in cells):
            return separator
    words, cells = line.split(), _without_empty_end(cells_of(line, "\t"))
    if len(words) == 3 < len(cells):  # An empty cell must not make three columns of TREC's four.
        return "\t"
    is_trec = len(words) > len(cells) > 2 and (
        (len(words) == 6 and is_number(words[4])) or re.fullmatch(r"Q?[\d.]+", words[1])
    )
    return "\t" if len(cells) > 2 and all(cells) and not is_trec else None


def _find_layout(lines: list[tuple[int, str]], kind: Kind, path: Path) -> _Layout:
    """`lines` are the first few that are neither blank nor comments, with their numbers."""
    if not lines:
        raise InputError(f"{path} holds only comments or empty cells, but this argument expects {kind}.")
    for number, line in lines:
        for separator in ("\t", ";", ",", None):
            cells = _without_empty_end(cells_of(line, separator))
            if _is_like_header(cells):
                places = _headed_places(cells, kind, f"{path} line {number}")
                return _Layout(separator, len(cells), places, cells, number)
    number, line = lines[0]
    separator = _separator_of_data(line)
    # In TREC's text a quote is part of a name, unless a spreadsheet has quoted every cell.
    all_quoted = re.fullmatch(r'(\s*"[^"]*")+\s*', line) is not None
    unquote = all_quoted or separator in (";", ",") or len(line.split()) == 3
    width = len(_without_empty_end(cells_of(line, separator, unquote)))
    if width == 3:
        return _Layout(separator, 3, {"query": 0, "item": 1, "grade" if kind == "qrels" else "rank": 2})
    if kind == "qrels" and width in (4, 5):
        return _Layout(separator, width, {"query": 0, "item": 2, "grade": 3}, unquote=unquote)
    if kind != "qrels" and width > 5:
        return _Layout(separator, width, {"query": 0, "item": 2, "rank": 3, "score": 4}, unquote=unquote)
    raise InputError(
        f"{path} line {number} is {line.strip()[:80]!r}, with {width} field(s), but this argument expects "
        f"{kind}: lines of {_LINES[kind]}, or a header such as 'query-id corpus-id score'."
    )


def _are_further_fields(rank: str, further: Iterable[str]) -> bool:
    """Whether a run's fields from the tag on can be ignored.

    They cannot if a space in a name has pushed the score there, or if two lines have run together.
    """
    return rank.isdigit() and not any(
        field == "Q0" or (place == 0 and is_number(field) and not field.isdigit())
        for place, field in enumerate(further)
    )


def _split_at_once(block: str, layout: _Layout) -> dict[str, list[Any]] | None:
    """The columns of a block whose lines are all alike, or else None. This is the fast way."""
    if (layout.unquote and '"' in block) or "items" in layout.places:
        return None
    gap, step = layout.separator or " ", layout.width + 1
    cells = block.replace("\n", gap + _LINE_END + gap).split(layout.separator)
    if layout.separator:
        cells.pop()
    count = len(cells) // step
    if len(cells) % step or not cells[step - 1 :: step].count(_LINE_END) == count == block.count("\n"):
        return None
    columns = {role: cells[place::step] for role, place in layout.places.items()}
    if layout.separator:
        columns = {role: list(map(str.strip, column)) for role, column in columns.items()}
        if not all(map(all, columns.values())) or (layout.is_trec and " " in block):
            return None
    if "#" in block and "\n#" in "\n" + "\n".join(columns["query"]):
        return None
    if layout.header and layout.header[layout.places["query"]] in columns["query"]:
        return None
    if layout.is_trec_run and layout.width > 6:
        ranks, endings = (
            "".join(columns["rank"]),
            zip(*(cells[place::step] for place in range(5, step - 1)), strict=True),
        )
        if not all(_are_further_fields(ranks, ending) for ending in set(endings)):
            return None
    return columns


def _list_in_cell(cell: str, where: str) -> list[Any]:
    """A list as JSON, Python or NumPy prints it."""
    with suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(cell), list):
            return items
    name = r"""'([^'\\]*)'|"([^"\\]*)"|(\d+)"""
    if not re.fullmatch(r"\[[\s,]*\]", re.sub(name, "", cell)):
        raise InputError(f'{where} has {cell[:60]!r}, which is no whole list such as ["d1", "d2"].')
    return ["".join(groups) for groups in re.findall(name, cell)]


def _split_line_by_line(first: int, block: str, layout: _Layout, path: Path) -> TableRows:
    rows, numbers = [], []
    for number, line in enumerate(block.split("\n"), first):
        if not line.strip(_BLANK):
            continue
        cells = layout.cells(line)
        fits = len(cells) == layout.width
        # In TREC's files, a line that begins with # is a comment. Elsewhere a query may be named #1.
        if line.lstrip().startswith("#") and (layout.is_trec or not fits or line.split()[0] == "#"):
            continue
        if cells[: layout.width] == layout.header:  # Files that were joined repeat it.
            continue
        if number < layout.header_line and not (fits and all(cells)):  # a title
            continue
        if layout.is_trec_run and len(cells) > 5:
            fits = len(cells) == 6 or _are_further_fields(cells[3], cells[5:])
        if not fits or not all(cells[place] for place in layout.places.values()):
            filled, needed = sum(map(bool, cells)), 6 if layout.is_trec_run else layout.width
            cause = (
                "It may be cut off, or lack a value"
                if filled < needed
                else "A name may hold the separator, or a space"
            )
            raise InputError(
                f"{path} line {number} has {filled} field(s) where {needed} are expected: "
                f"{line.strip()[:80]!r}. {cause}."
            )
        rows.append(cells)
        numbers.append(number)
    columns: dict[str, list[Any]] = {
        role: [cells[place] for cells in rows] for role, place in layout.places.items()
    }
    if "items" in columns:
        cells_and_numbers = zip(columns["items"], numbers, strict=True)
        columns["items"] = [
            _list_in_cell(cell, f"{path} line {number}") for cell, number in cells_and_numbers
        ]
    return TableRows(columns, numbers, f"{path} line", are_text=True)


def text_rows(chunks: Iterable[str], kind: Kind, path: Path) -> Iterator[TableRows]:
    # Files that were joined have a byte-order mark at each joint.
    blocks = ((first, block.replace("\ufeff", "")) for first, block in line_blocks(chunks) if block.strip())
    opening, lines = [], list[tuple[int, str]]()
    for first, block in blocks:
        opening.append((first, block))
        numbered = enumerate(block.split("\n"), first)
        filled = ((number, line) for number, line in numbered if line.strip(_BLANK))
        lines += islice(((n, line) for n, line in filled if line.lstrip()[0] != "#"), _MOST_ABOVE + 1)
        if lines:
            break
    layout = _find_layout(lines, kind, path)
    for first, block in chain(opening, blocks):
        if columns := _split_at_once(block, layout):
            yield TableRows(
                columns, range(first, first + len(columns["query"])), f"{path} line", are_text=True
            )
        else:
            yield _split_line_by_line(first, block, layout, path)
