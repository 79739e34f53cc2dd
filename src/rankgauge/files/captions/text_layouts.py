"""Caption files in plain text: tables, Flickr8k's tokens, or one caption a line."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rankgauge.errors import InputError, unknown
from rankgauge.files.captions.pairs import CAPTION_KEYS, IMAGE_KEYS, CaptionFile, in_split, paired
from rankgauge.files.layout import is_number, split
from rankgauge.io.pictures import IMAGE_NAME

_SEPARATORS = "|\t;,"
_NUMBERED_CAPTION = re.compile(r"(caption|sentence|text)_?[0-9]+")
_TOKEN = re.compile(r"\s*(.+?)#\d+\s+(.*)")
_FILE = r"\.(?i:jpe?g|png|bmp|gif|tiff?|webp|wav|flac|mp[34]|avi|webm)"
# A table's row begins with a file name, or with an id that has a digit.
_FIRST_CELL = re.compile(rf'\s*"?([^,;|\t"]+{_FILE}|[^\s,;|"]*\d[^\s,;|"]*)"?\s*(?P<separator>[,;|\t])')
_OTHER_LINES = (
    re.compile(rf"(?P<image>\S+{_FILE})(?P<caption>(\s.*)?)"),
    re.compile(rf'(?P<caption>.*)[,;|\t]\s*"?(?P<image>[^,;|\t"]+{_FILE})"?'),
)


def _rows(lines: list[str], separator: str) -> list[list[str]]:
    """Quotes group text only if they balance; in Flickr's files they are just part of the captions."""
    try:
        rows = list(csv.reader(io.StringIO("\n".join(lines)), delimiter=separator, strict=True))
        continued = [line for row in rows for cell in row for line in cell.split("\n")[1:]]
        if separator != "|" and not any(IMAGE_NAME.match(line) for line in continued):
            return rows
    except csv.Error:
        pass
    return [line.split(separator) for line in lines]


class _Columns(NamedTuple):
    """Where a table keeps what."""

    separator: str
    names: list[str]
    image: int
    captions: list[int]
    above: int = 0  # lines before the data


def _plain(name: str) -> str:
    return name.strip().lower().replace(" ", "_")


def _first_of(keys: Sequence[str], names: list[str]) -> list[int]:
    return [names.index(key) for key in keys if key in names][:1]


def _headed(lines: list[str], chosen: Sequence[str] = ()) -> _Columns | None:
    """The columns under a header that has the chosen names, or else usual ones."""
    for number, line in enumerate(lines[:8]):
        for separator in _SEPARATORS:
            names = [_plain(name) for name in split(line, separator)]
            if chosen:
                places = [names.index(name) for name in map(_plain, chosen) if name in names]
                if len(places) == len(chosen):
                    return _Columns(separator, names, places[0], places[1:], number + 1)
                continue
            numbered = [place for place, name in enumerate(names) if _NUMBERED_CAPTION.fullmatch(name)]
            image, captions = _first_of(IMAGE_KEYS, names), numbered or _first_of(CAPTION_KEYS, names)
            if image and captions:
                return _Columns(separator, names, image[0], captions, number + 1)
    return None


def _chosen_columns(lines: list[str], chosen: Sequence[str], path: Path) -> _Columns:
    """The columns of `file.csv:ITEM,CAPTION`, by name or by number."""
    usual = _headed(lines)
    separator = usual.separator if usual else max(_SEPARATORS, key=lambda each: len(split(lines[0], each)))
    names = usual.names if usual else split(lines[0], separator)
    if all(name.isdecimal() and int(name) < len(names) for name in chosen):
        image, *captions = map(int, chosen)
        if usual:
            return usual._replace(image=image, captions=captions)
        return _Columns(separator, [str(place) for place in range(len(names))], image, captions)
    if named := _headed(lines, chosen):
        return named
    absent = next(name for name in chosen if _plain(name) not in map(_plain, names))
    raise unknown(f"column of {path}", absent, [name[:40] for name in names[:30]])


def _pairs_in(row: list[str], columns: _Columns, path: Path) -> list[tuple[str, str]]:
    separator, names, image, captions, _ = columns
    # A last caption may hold unquoted separators, and one line of Flickr30k's own file lacks one.
    loose = captions == [len(names) - 1]
    too_short = len(row) <= (max(image, 1) if loose else max(image, *captions))
    if too_short or (any(row[len(names) :]) and not loose) or not row[image].strip():
        raise InputError(
            f"{path} has a row that is not an image and its caption: {separator.join(row)[:60]!r}."
        )
    if loose:
        texts = [separator.join(row[min(captions[0], len(row) - 1) :])]
    else:  # Of several columns, an item with fewer captions leaves some empty.
        texts = [row[place] for place in captions if len(captions) == 1 or row[place].strip()]
    return [(row[image].strip(), text) for text in texts]


def _from_table(lines: list[str], columns: _Columns, path: Path, wanted: str | None = None) -> CaptionFile:
    rows = _rows(lines[columns.above :], columns.separator)
    pairs = [_pairs_in(row, columns, path) for row in rows]
    used, splits = {columns.image, *columns.captions}, []
    if "split" in columns.names:
        place = columns.names.index("split")
        splits = [row[place].strip() if place < len(row) else "" for row in rows]
        used.add(place)
    wanted = wanted if splits else None
    return paired(path, (pair for own in in_split(pairs, splits, wanted) for pair in own))._replace(
        splits=tuple(dict.fromkeys(splits)),
        split=wanted,
        rows_set_aside=columns.above,
        columns_set_aside=tuple(
            name for place, name in enumerate(columns.names) if name and place not in used
        ),
    )


def _all_or_none(matches: list[re.Match[str] | None], lines: list[str], path: Path) -> bool:
    """Whether the lines are of one form. A few that are not must be mistakes."""
    if 2 * sum(map(bool, matches)) > len(lines) and None in matches:
        stray = lines[matches.index(None)]
        raise InputError(
            f"{path} has a line that is not an image and its caption: {stray[:60]!r}. If it is a "
            f"header, name the columns as {path}:ITEM,CAPTION."
        )
    return all(matches)


def _without_header(lines: list[str], path: Path) -> CaptionFile:
    cells = [_FIRST_CELL.match(line) for line in lines]
    tokens = [_TOKEN.fullmatch(line) for line in lines]
    if _all_or_none(tokens, lines, path):
        return paired(path, ((token[1], token[2]) for token in tokens if token))
    # Only a quoted caption may run over several lines.
    continued = any(line.count('"') % 2 for line in lines) and 2 * sum(map(bool, cells)) > len(lines)
    if cells[0] and (all(cells) or continued):
        separator = cells[0]["separator"]
        numbered = all(len(row) > 2 and row[1].strip().isdigit() for row in _rows(lines[:20], separator))
        names = ["0", "1", "2"] if numbered else ["0", "1"]
        return _from_table(lines, _Columns(separator, names, 0, [len(names) - 1]), path)
    _all_or_none(cells, lines, path)
    for form in _OTHER_LINES:
        matches = [form.fullmatch(line.strip()) for line in lines]
        if _all_or_none(matches, lines, path):
            return paired(path, ((m["image"], m["caption"].strip('"')) for m in matches if m))
    return CaptionFile([line.strip() for line in lines])


def from_text(text: str, path: Path, wanted_split: str | None, chosen: Sequence[str]) -> CaptionFile | None:
    """None for a table of numbers, which is an index."""
    lines = [line for line in text.split("\n") if line.strip(" \t,;|")]
    ending = re.findall(r'[^\s,;"]+', " ".join(lines[len(lines) // 2 :][-3:]))
    if all(map(is_number, ending)):
        return None
    if columns := _chosen_columns(lines, chosen, path) if chosen else _headed(lines):
        return _from_table(lines, columns, path, wanted_split)
    if len(lines) > 1 and re.fullmatch(r"0\W1", lines[0].strip()):  # the header that pandas makes up
        return _without_header(lines[1:], path)._replace(rows_set_aside=1)
    return _without_header(lines, path)
