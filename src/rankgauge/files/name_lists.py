"""Reads the names of rows exactly as they are written, to be joined with qrels or a trial list.

Unlike a table of values, a list of names has no numbers, gaps or comments: 007, NA and #1 are names.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from rankgauge.arrays import may_be_rounded
from rankgauge.errors import InputError, unknown
from rankgauge.files.containers import is_container
from rankgauge.files.image_names import images_in
from rankgauge.files.json_and_parquet import (
    are_json_lines,
    as_name,
    id_field,
    names_in_json_lines,
    parquet_fields,
)
from rankgauge.files.loader import FileLoader
from rankgauge.files.reading import ReadOptions, format_suffix, line_blocks, reading, text_chunks
from rankgauge.files.run_tables import cells_of
from rankgauge.files.text_layout import COLUMN_NAME, WHOLE_LINE, is_number
from rankgauge.io.pictures import IMAGE_NAME

_SURE_HEADING = re.compile(r"_id|qids?|docno|(query|corpus|doc(ument)?|passage|item|image|topic)[-_ ]?ids?")
_LIKELY_HEADING = re.compile(rf"quer(y|ies)|topics?|doc(ument)?s?|items?|{COLUMN_NAME.pattern}")
_SAVETXT_WHOLE = re.compile(r"-?\d\.\d{18}e\+(0\d|1[0-4])")


def _from_array(sources: FileLoader, source: str) -> Iterator[tuple[int, str]]:
    values = sources.load(source, "names").values
    if values.size != max(values.shape, default=1):
        raise InputError(f"{source} has shape {values.shape}, but must hold one name for each row.")
    if may_be_rounded(values):
        raise InputError(
            f"{source} holds {values.dtype} values so large that they may have been rounded. Save the names "
            "as integers or strings."
        )
    for row, name in enumerate(values.ravel().tolist()):
        yield row, name if name and type(name) is str else as_name(name, f"{source} row {row}")


def _heading(cell: str) -> str:
    return cell.removeprefix("# ").lower()


def _is_heading(cell: str) -> bool:
    return bool(_SURE_HEADING.fullmatch(_heading(cell)) or _LIKELY_HEADING.fullmatch(_heading(cell)))


def _separator(lines: list[str], column: str, path: Path) -> str:
    """What divides the columns, or "" for a plain list, whose names may hold commas and spaces."""
    if "\t" in lines[0].strip() or all("\t" in line for line in lines):
        return "\t"
    for separator in ";, ":
        rows = [cells_of(line, separator.strip() or None) for line in lines]
        alike = len(set(map(len, rows))) == 1
        if len(rows[0]) == 1 or (separator == " " and _is_heading(lines[0].strip())):
            continue
        if column and (alike or separator != " ") and column != lines[0].strip():
            return separator
        headed = separator != " " and any(map(_is_heading, rows[0]))
        is_csv = separator != " " and format_suffix(path) == ".csv"
        # As in the list `images/1.jpg 0 1 0`.
        labelled = all(IMAGE_NAME.fullmatch(row[0]) and all(map(is_number, row[1:])) for row in rows)
        if (headed and is_csv) or (alike and (headed or is_csv or labelled)):
            return separator
    return ""


def _rows(lines: Iterator[tuple[int, str]], separator: str, unquote: bool) -> Iterator[tuple[int, list[str]]]:
    for number, line in lines:
        if separator in (",", ";") and line.count('"') % 2:  # A quoted text may run over several lines.
            reader = csv.reader(chain([line], (more for _, more in lines)), delimiter=separator)
            yield number, [cell.strip() for cell in next(reader)]
        elif separator:
            yield number, cells_of(line, separator.strip(" ") or None)
        else:
            yield number, cells_of(line, WHOLE_LINE, unquote)


def _place_of_names(rows: list[list[str]], column: str, path: Path) -> int:
    first = rows[0]
    if re.fullmatch(r"-?[0-9]+", column):
        if not -len(first) <= int(column) < len(first):
            raise InputError(f"{path}:{column} is beyond the {len(first)} column(s); they count from 0.")
        return int(column)
    if column:
        if column.lower() not in map(_heading, first):
            raise unknown(f"column of {path}", column, [cell[:40] for cell in first[:30]])
        return list(map(_heading, first)).index(column.lower())
    filled = [place for place in range(len(first)) if any(any(row[place : place + 1]) for row in rows)]
    for places in (
        filled,
        [place for place in filled if _SURE_HEADING.fullmatch(_heading(first[place]))],
        [place for place in filled if IMAGE_NAME.fullmatch("".join(rows[-1][place : place + 1]))],
        [place for place in filled if _is_heading(first[place])],
    ):
        if len(places) == 1:
            return places[0]
    raise InputError(
        f"{path} has {len(filled)} columns, as in {', '.join(repr(cell[:30]) for cell in first[:6])}. Choose "
        f"that of the names, as in {path}:0."
    )


def _starts_with_header(first: list[str], place: int, options: ReadOptions, path: Path) -> bool:
    """--header speaks of all files of a command, so it drops a lone first name only if that could be one."""
    several = sum(map(bool, first)) > 1
    if options.header is not None:
        return options.header and (several or _is_heading(first[place]))
    if _SURE_HEADING.fullmatch(_heading(first[place])) or (several and _is_heading(first[place])):
        return True
    if _is_heading(first[place]):
        raise InputError(
            f"{path} begins with {first[place]!r}, which may be a name or a header. Pass --header or "
            "--no-header."
        )
    return False


def _check_no_title(lines: list[tuple[int, str]], path: Path) -> None:
    """Lines above a header could be titles or names, and a wrong guess would shift every name."""
    for number, line in lines[1:8]:
        cell = re.split(r"[\t,;]", line)[0].strip('" ')
        if _SURE_HEADING.fullmatch(cell.lower()):
            raise InputError(
                f"{path} line {number} begins with {cell!r}, as a header does. Remove the lines above it, or "
                "pass --no-header if it is a name."
            )


def _from_text(
    chunks: Iterable[str], column: str, options: ReadOptions, path: Path
) -> Iterator[tuple[int, str]]:
    numbered = (line for first, block in line_blocks(chunks) for line in enumerate(block.split("\n"), first))
    lines: Iterator[tuple[int, str]] = (
        (number, line) for number, line in numbered if line.strip(' \t,;"\x1a')
    )
    sample = list(islice(lines, 50))
    if not sample:
        raise InputError(f"{path} holds no names.")
    if re.fullmatch("sep=.", sample[0][1]) and len(sample) > 1:  # Excel's note of the separator
        del sample[0]
    texts = [line for _, line in sample]
    if options.header is not False:
        _check_no_title(sample, path)
    separator = _separator(texts, column, path)
    unquote = format_suffix(path) in (".csv", ".tsv") or all(line.startswith('"') for line in texts)
    opening = [cells for _, cells in _rows(iter(sample), separator, unquote)]
    place, width = _place_of_names(opening, column, path), len(opening[0])
    by_heading = bool(column) and not column.lstrip("-").isdigit()
    header = by_heading or _starts_with_header(opening[0], place, options, path)
    from_savetxt = all(_SAVETXT_WHOLE.fullmatch(line) and float(line).is_integer() for line in texts)
    for number, cells in islice(_rows(chain(sample, lines), separator, unquote), int(header), None):
        if len(cells) < width or any(cells[width:]) or not cells[place % width]:
            raise InputError(
                f"{path} line {number} lacks its name, or has {len(cells)} column(s) where the first line "
                f"has {width}: {(separator or ' ').join(cells)[:60]!r}."
            )
        name = cells[place % width]
        yield number, as_name(float(name), f"{path} line {number}") if from_savetxt else name


def exact_names(sources: FileLoader, source: str) -> list[str]:
    """A name for each row: from a list, a column, a field of JSON lines, an array, or a folder of images."""
    path, selector = sources.locate(source)
    if path.is_dir():
        return images_in(path)
    suffix, counted_in = format_suffix(path), "line"
    chunks = (
        iter(()) if is_container(path) and suffix != ".json" else text_chunks(path, sources.options.encoding)
    )
    start = next(chunks, "")
    if are_json_lines(start, path):
        found = names_in_json_lines(chain([start], chunks), selector, path)
    elif is_container(path) or ":" in selector:
        if suffix == ".parquet" and not selector:
            source += ":" + id_field(parquet_fields(path), path)
        found, counted_in = _from_array(sources, source), "row"
    else:
        found = _from_text(chain([start], chunks), selector, sources.options, path)
    places: dict[str, int] = {}
    with reading(path):
        for place, name in found:
            if places.setdefault(name, place) != place:
                raise InputError(
                    f"{source} {counted_in} {place} repeats the name {name!r} of {counted_in} "
                    f"{places[name]}. Each row needs a name that no other has."
                )
    if not places:
        raise InputError(f"{source} holds no names below its header.")
    return list(places)
