"""Reads caption files: JSON as BLIP, Karpathy and COCO write it, tables, Flickr8k's tokens, and plain lines.

Images are taken in order of first appearance, and captions in file order.
"""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError, unknown
from rankgauge.files.containers import is_container, read_plain_text
from rankgauge.files.reading import reading
from rankgauge.files.text_layout import is_number, split_cells
from rankgauge.io.pictures import IMAGE_NAME

# The usual names of the two fields, the likeliest first. An "image" may be a clip or a video.
_IMAGE_KEYS = (
    "image",
    "image_name",
    "file_name",
    "filename",
    "image_path",
    "filepath",
    "img",
    "image_id",
    "youtube_id",
    "video_id",
)
_CAPTION_KEYS = ("caption", "captions", "comment", "raw", "sentence", "text", "title")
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


class NoCaptionsError(InputError):
    """The file's records lack the fields of a caption file."""


class CaptionFile(NamedTuple):
    captions: list[str]
    # A file with one caption a line has neither of these.
    images: list[str] | None = None
    image_of_text: Array | None = None
    splits: tuple[str, ...] = ()  # all that the file has
    split: str | None = None  # the one that was kept, if any was chosen
    rows_set_aside: int = 0
    columns_set_aside: tuple[str, ...] = ()


def _from_pairs(
    path: Path, pairs: Iterable[tuple[Any, Any]], listed: dict[Any, str] | None = None
) -> CaptionFile:
    """Number the images of (image, caption) pairs. `listed` maps ids to names, if the file lists images."""
    place = {image: number for number, image in enumerate(listed or ())}
    captions, image_of_text = [], []
    for image, caption in pairs:
        if not isinstance(caption, str):
            raise InputError(f"{path} has a caption of image {image!r} that is not text: {caption!r:.60}.")
        if listed is not None and image not in place:
            raise InputError(f"{path} has a caption of image {image!r}, which is not in its list of images.")
        image_of_text.append(place.setdefault(image, len(place)))
        captions.append(caption.strip())
    if not captions:
        raise InputError(f"{path} holds no captions.")
    return CaptionFile(
        captions, [str(listed[image] if listed else image) for image in place], np.array(image_of_text)
    )


def _in_split(records: list[Any], splits: list[str], wanted: str | None) -> list[Any]:
    """The records of the wanted split, or all of them for None. `splits` has the split of each record."""
    if wanted is None:
        return records
    kept = [
        record
        for record, split in zip(records, splits, strict=True)
        if split.strip().lower() == wanted.lower()
    ]
    if not kept:
        raise unknown("--split", wanted, dict.fromkeys(splits))
    return kept


def _field(record: Any, keys: tuple[str, ...], path: Path) -> Any:
    for key in keys:
        if isinstance(record, dict) and key in record:
            return record[key]
    raise NoCaptionsError(f"{path} has an entry without {keys[0]!r}: {record!r:.80}.")


def _karpathy(images: list[Any], path: Path, wanted: str) -> CaptionFile:
    splits = [str(_field(image, ("split",), path)) for image in images]
    chosen = _in_split(images, splits, wanted)
    names = [
        "/".join(filter(None, [image.get("filepath"), _field(image, ("filename",), path)]))
        for image in chosen
    ]
    pairs = (
        (name, _field(sentence, ("raw",), path))
        for name, image in zip(names, chosen, strict=True)
        for sentence in _field(image, ("sentences",), path)
    )
    return _from_pairs(path, pairs, {name: name for name in names})._replace(
        splits=tuple(dict.fromkeys(splits)), split=wanted
    )


def _coco(document: dict[str, Any], path: Path) -> CaptionFile:
    images = _field(document, ("images",), path)
    listed = {_field(image, ("id",), path): _field(image, ("file_name", "id"), path) for image in images}
    if len(listed) < len(images):
        raise InputError(f"{path} lists an image id more than once.")
    pairs = (
        (_field(note, ("image_id",), path), _field(note, ("caption",), path))
        for note in document["annotations"]
    )
    return _from_pairs(path, pairs, listed)


def _records(records: list[Any], path: Path, split: str | None, fields: Sequence[str]) -> CaptionFile:
    splits = []
    if any(isinstance(record, dict) and "split" in record for record in records):
        splits = [str(_field(record, ("split",), path)) for record in records]
    split = split if splits else None
    image_keys = tuple(fields[:1]) or _IMAGE_KEYS
    caption_keys: list[tuple[str, ...]] = [(field,) for field in fields[1:]] or [_CAPTION_KEYS]
    images, pairs = {}, []
    for record in _in_split(records, splits, split):
        image = _field(record, image_keys, path)
        images[image] = image
        for keys in caption_keys:
            texts = _field(record, keys, path)
            pairs += [(image, text) for text in (texts if isinstance(texts, list) else [texts])]
    return _from_pairs(path, pairs, images)._replace(splits=tuple(dict.fromkeys(splits)), split=split)


def _holds_records(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(entry, dict) for entry in value)


def _json_lines(text: str, path: Path) -> Iterator[Any]:
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                yield json.loads(line)
        except json.JSONDecodeError as error:
            raise InputError(
                f"Line {number} of {path} is no JSON record: {error.msg} at column {error.colno}."
            ) from error


def _from_json(text: str, path: Path, split: str | None, fields: Sequence[str]) -> CaptionFile | None:
    """Read any of the JSON layouts. None where the file holds plain arrays, such as an index."""
    lines = path.suffix.lower() == ".jsonl"
    document = list(_json_lines(text, path)) if lines else json.loads(text)
    if isinstance(document, dict) and _holds_records(document.get("annotations")):
        return _coco(document, path)
    if isinstance(document, dict) and _holds_records(document.get("images")):
        return _karpathy(document["images"], path, split or "test")
    if _holds_records(document):
        return _records(document, path, split, fields)
    if isinstance(document, list) and document and all(isinstance(entry, str) for entry in document):
        return CaptionFile([caption.strip() for caption in document])
    if isinstance(document, dict) and any(map(_holds_records, document.values())):
        raise NoCaptionsError(f"{path} is in none of the known caption layouts: BLIP, Karpathy or COCO.")
    return None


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


class _CaptionColumns(NamedTuple):
    """Which columns of a table hold the image and its captions."""

    separator: str
    names: list[str]
    image: int
    captions: list[int]
    above: int = 0  # lines before the data


def _as_key(name: str) -> str:
    return name.strip().lower().replace(" ", "_")


def _first_of(keys: Sequence[str], names: list[str]) -> list[int]:
    return [names.index(key) for key in keys if key in names][:1]


def _columns_by_header(lines: list[str], chosen: Sequence[str] = ()) -> _CaptionColumns | None:
    """The columns under a header that has the chosen names, or else usual ones."""
    for number, line in enumerate(lines[:8]):
        for separator in _SEPARATORS:
            names = [_as_key(name) for name in split_cells(line, separator)]
            if chosen:
                places = [names.index(name) for name in map(_as_key, chosen) if name in names]
                if len(places) == len(chosen):
                    return _CaptionColumns(separator, names, places[0], places[1:], number + 1)
                continue
            numbered = [place for place, name in enumerate(names) if _NUMBERED_CAPTION.fullmatch(name)]
            image, captions = _first_of(_IMAGE_KEYS, names), numbered or _first_of(_CAPTION_KEYS, names)
            if image and captions:
                return _CaptionColumns(separator, names, image[0], captions, number + 1)
    return None


def _chosen_columns(lines: list[str], chosen: Sequence[str], path: Path) -> _CaptionColumns:
    """The columns of `file.csv:ITEM,CAPTION`, by name or by number."""
    usual = _columns_by_header(lines)
    separator = (
        usual.separator if usual else max(_SEPARATORS, key=lambda each: len(split_cells(lines[0], each)))
    )
    names = usual.names if usual else split_cells(lines[0], separator)
    if all(name.isdecimal() and int(name) < len(names) for name in chosen):
        image, *captions = map(int, chosen)
        if usual:
            return usual._replace(image=image, captions=captions)
        return _CaptionColumns(separator, [str(place) for place in range(len(names))], image, captions)
    if named := _columns_by_header(lines, chosen):
        return named
    absent = next(name for name in chosen if _as_key(name) not in map(_as_key, names))
    raise unknown(f"column of {path}", absent, [name[:40] for name in names[:30]])


def _pairs_in(row: list[str], columns: _CaptionColumns, path: Path) -> list[tuple[str, str]]:
    separator, names, image, captions, _ = columns
    # A last caption may hold unquoted separators, and one line of Flickr30k's file lacks one.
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


def _from_table(
    lines: list[str], columns: _CaptionColumns, path: Path, wanted: str | None = None
) -> CaptionFile:
    rows = _rows(lines[columns.above :], columns.separator)
    pairs = [_pairs_in(row, columns, path) for row in rows]
    used, splits = {columns.image, *columns.captions}, []
    if "split" in columns.names:
        place = columns.names.index("split")
        splits = [row[place].strip() if place < len(row) else "" for row in rows]
        used.add(place)
    wanted = wanted if splits else None
    return _from_pairs(path, (pair for row in _in_split(pairs, splits, wanted) for pair in row))._replace(
        splits=tuple(dict.fromkeys(splits)),
        split=wanted,
        rows_set_aside=columns.above,
        columns_set_aside=tuple(
            name for place, name in enumerate(columns.names) if name and place not in used
        ),
    )


def _all_or_none(matches: list[re.Match[str] | None], lines: list[str], path: Path) -> bool:
    """Whether all lines match a pattern. If most do, the others must be mistakes, and are refused."""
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
        return _from_pairs(path, ((token[1], token[2]) for token in tokens if token))
    # Only a quoted caption may run over several lines.
    continued = any(line.count('"') % 2 for line in lines) and 2 * sum(map(bool, cells)) > len(lines)
    if cells[0] and (all(cells) or continued):
        separator = cells[0]["separator"]
        numbered = all(len(row) > 2 and row[1].strip().isdigit() for row in _rows(lines[:20], separator))
        names = ["0", "1", "2"] if numbered else ["0", "1"]
        return _from_table(lines, _CaptionColumns(separator, names, 0, [len(names) - 1]), path)
    _all_or_none(cells, lines, path)
    for form in _OTHER_LINES:
        matches = [form.fullmatch(line.strip()) for line in lines]
        if _all_or_none(matches, lines, path):
            return _from_pairs(path, ((m["image"], m["caption"].strip('"')) for m in matches if m))
    return CaptionFile([line.strip() for line in lines])


def _from_text(text: str, path: Path, wanted_split: str | None, chosen: Sequence[str]) -> CaptionFile | None:
    """Read a table or plain lines. None where the file is a table of numbers, such as an index."""
    lines = [line for line in text.split("\n") if line.strip(" \t,;|")]
    ending = re.findall(r'[^\s,;"]+', " ".join(lines[len(lines) // 2 :][-3:]))
    if all(map(is_number, ending)):
        return None
    if columns := _chosen_columns(lines, chosen, path) if chosen else _columns_by_header(lines):
        return _from_table(lines, columns, path, wanted_split)
    if len(lines) > 1 and re.fullmatch(r"0\W1", lines[0].strip()):  # the header that pandas makes up
        return _without_header(lines[1:], path)._replace(rows_set_aside=1)
    return _without_header(lines, path)


def read_captions(
    path: Path, encoding: str, split: str | None = None, selector: str = ""
) -> CaptionFile | None:
    """The captions, or None where the source is an array, such as an index.

    Without `split`, a Karpathy file gives its test split and any other file all of its records.
    `selector` is what follows the file's name: ITEM,CAPTION names columns or fields.
    """
    is_json = path.suffix.lower() in (".json", ".jsonl")
    names_columns = "," in selector and ":" not in selector
    if (is_container(path) and not is_json) or (selector and not names_columns):
        return None
    text, chosen = read_plain_text(path, encoding), selector.split(",") if selector else []
    with reading(path):
        return (_from_json if is_json else _from_text)(text, path, split, chosen)
