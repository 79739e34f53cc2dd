"""Caption files. Images are taken in order of first appearance, and captions in file order."""

import csv
import io
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError, unknown
from rankgauge.files.layout import IMAGE_NAME, is_number, split
from rankgauge.files.reading import read_text, reading

_IMAGE_KEYS = ("image", "image_name", "file_name", "filename", "image_path", "filepath", "img", "image_id")
_CAPTION_KEYS = ("caption", "captions", "comment", "raw", "sentence", "text", "title")
_TOKEN = re.compile(r"\s*(.+?)#\d+\s+(.*)")
_FILE = r"\.(?i:jpe?g|png|bmp|gif|tiff?|webp)"
# A table's row begins with a file name, or with an id that has a digit.
_FIRST_CELL = re.compile(rf'\s*"?([^,;|\t"]+{_FILE}|[^\s,;|"]*\d[^\s,;|"]*)"?\s*(?P<separator>[,;|\t])')
_OTHER_LINES = (
    re.compile(rf"(?P<image>\S+{_FILE})(?P<caption>(\s.*)?)"),
    re.compile(rf'(?P<caption>.*)[,;|\t]\s*"?(?P<image>[^,;|\t"]+{_FILE})"?'),
)


class CaptionFile(NamedTuple):
    captions: list[str]
    # A file with one caption a line has neither of these.
    images: list[str] | None = None
    image_of_text: Array | None = None


def _paired(
    path: Path, pairs: Iterable[tuple[Any, Any]], listed: dict[Any, str] | None = None
) -> CaptionFile:
    place = {image: number for number, image in enumerate(listed or ())}
    captions, owners = [], []
    for image, caption in pairs:
        if not isinstance(caption, str):
            raise InputError(f"{path} has a caption of image {image!r} that is not text: {caption!r:.60}.")
        if listed is not None and image not in place:
            raise InputError(f"{path} has a caption of image {image!r}, which is not in its list of images.")
        owners.append(place.setdefault(image, len(place)))
        captions.append(caption.strip())
    if not captions:
        raise InputError(f"{path} holds no captions.")
    return CaptionFile(
        captions, [str(listed[image] if listed else image) for image in place], np.array(owners)
    )


def _field(record: Any, keys: tuple[str, ...], path: Path) -> Any:
    for key in keys:
        if isinstance(record, dict) and key in record:
            return record[key]
    raise InputError(f"{path} has an entry without {keys[0]!r}: {record!r:.80}.")


def _karpathy(images: list[Any], path: Path, wanted: str) -> CaptionFile:
    splits = [_field(image, ("split",), path) for image in images]
    if wanted not in splits:
        raise unknown("--split", wanted, dict.fromkeys(map(str, splits)))
    chosen = [image for image, own in zip(images, splits, strict=True) if own == wanted]
    names = [
        "/".join(filter(None, [image.get("filepath"), _field(image, ("filename",), path)]))
        for image in chosen
    ]
    pairs = (
        (name, _field(sentence, ("raw",), path))
        for name, image in zip(names, chosen, strict=True)
        for sentence in _field(image, ("sentences",), path)
    )
    return _paired(path, pairs, {name: name for name in names})


def _from_json(text: str, path: Path, wanted_split: str) -> CaptionFile:
    lines = path.suffix.lower() == ".jsonl"
    document = [json.loads(line) for line in text.split("\n") if line.strip()] if lines else json.loads(text)
    if isinstance(document, dict) and "annotations" in document:
        images = _field(document, ("images",), path)
        listed = {_field(image, ("id",), path): _field(image, ("file_name", "id"), path) for image in images}
        if len(listed) < len(images):
            raise InputError(f"{path} lists an image id more than once.")
        notes = document["annotations"]
        return _paired(
            path, ((_field(n, ("image_id",), path), _field(n, ("caption",), path)) for n in notes), listed
        )
    if isinstance(document, dict) and "images" in document:
        return _karpathy(document["images"], path, wanted_split)
    if not isinstance(document, list):
        raise InputError(f"{path} is in none of the known caption layouts: BLIP, Karpathy or COCO.")
    if document and all(type(entry) is int for entry in document):
        return CaptionFile([], None, np.array(document))
    records = [
        (_field(record, _IMAGE_KEYS, path), _field(record, _CAPTION_KEYS, path)) for record in document
    ]
    pairs = (
        (image, text) for image, texts in records for text in (texts if isinstance(texts, list) else [texts])
    )
    return _paired(path, pairs, {image: image for image, _ in records})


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


def _headed(lines: list[str]) -> tuple[int, str, list[str]] | None:
    for number, line in enumerate(lines[:8]):
        for separator in "|\t;,":
            names = [name.lower().replace(" ", "_") for name in split(line, separator)]
            if set(names) & set(_IMAGE_KEYS) and set(names) & set(_CAPTION_KEYS):
                return number, separator, names
    return None


def _from_table(lines: list[str], separator: str, names: list[str], path: Path) -> CaptionFile:
    image, caption = (
        next(names.index(k) for k in keys if k in names) for keys in (_IMAGE_KEYS, _CAPTION_KEYS)
    )
    pairs = []
    for row in _rows(lines, separator):
        last = caption == len(names) - 1
        # A last caption may hold unquoted separators, and one line of Flickr30k's own file lacks one.
        if (
            len(row) <= max(image, 1 if last else caption)
            or (len(row) > len(names) and not last)
            or not row[image].strip()
        ):
            raise InputError(
                f"{path} has a row that is not an image and its caption: {separator.join(row)[:60]!r}."
            )
        pairs.append(
            (row[image].strip(), separator.join(row[min(caption, len(row) - 1) :]) if last else row[caption])
        )
    return _paired(path, pairs)


def _all_or_none(matches: list[re.Match[str] | None], lines: list[str], path: Path) -> bool:
    """Whether the lines are of one form. A few that are not must be mistakes."""
    if 2 * sum(map(bool, matches)) > len(lines) and None in matches:
        stray = lines[matches.index(None)]
        raise InputError(f"{path} has a line that is not an image and its caption: {stray[:60]!r}.")
    return all(matches)


def _from_lines(lines: list[str], path: Path) -> CaptionFile:
    if header := _headed(lines):
        return _from_table(lines[header[0] + 1 :], header[1], header[2], path)
    if len(lines) > 1 and re.fullmatch(r"0\W1", lines[0].strip()):  # the header that pandas makes up
        lines = lines[1:]
    cells = [_FIRST_CELL.match(line) for line in lines]
    tokens = [_TOKEN.fullmatch(line) for line in lines]
    if _all_or_none(tokens, lines, path):
        return _paired(path, ((token[1], token[2]) for token in tokens if token))
    # Only a quoted caption may run over several lines.
    continued = any(line.count('"') % 2 for line in lines) and 2 * sum(map(bool, cells)) > len(lines)
    if cells[0] and (all(cells) or continued):
        separator = cells[0]["separator"]
        numbered = all(len(row) > 2 and row[1].strip().isdigit() for row in _rows(lines[:20], separator))
        return _from_table(lines, separator, ["image", *["number"] * numbered, "caption"], path)
    _all_or_none(cells, lines, path)
    for form in _OTHER_LINES:
        matches = [form.fullmatch(line.strip()) for line in lines]
        if _all_or_none(matches, lines, path):
            return _paired(path, ((m["image"], m["caption"].strip('"')) for m in matches if m))
    return CaptionFile([line.strip() for line in lines])


def read_captions(path: Path, encoding: str, wanted_split: str = "test") -> CaptionFile | None:
    """None for a table of numbers, which is an index rather than captions."""
    text = read_text(path, encoding)
    with reading(path):
        if path.suffix.lower() in (".json", ".jsonl"):
            return _from_json(text, path, wanted_split)
        lines = [line for line in text.split("\n") if line.strip(" \t,;|")]
        ending = re.findall(r'[^\s,;"]+', " ".join(lines[len(lines) // 2 :][-3:]))
        return None if all(map(is_number, ending)) else _from_lines(lines, path)
