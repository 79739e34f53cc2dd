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
from rankgauge.files.columns import IMAGE_NAME
from rankgauge.files.layout import is_number, split
from rankgauge.files.reading import read_text, reading

_IMAGE_KEYS = ("image", "image_name", "file_name", "filename", "image_path", "img", "image_id")
_CAPTION_KEYS = ("caption", "captions", "comment", "raw", "sentence", "text")
_TOKEN = re.compile(r"\s*(.+?)#\d+\s+(.*)")
_FIRST_CELL = re.compile(r'\s*"?([^,;|\t"]+?)"?\s*([,;|\t])')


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


def _names_an_image(line: str) -> re.Match[str] | None:
    cell = _FIRST_CELL.match(line)
    return cell if cell and (IMAGE_NAME.fullmatch(cell[1]) or re.fullmatch(r"\S*\d\S*", cell[1])) else None


def read_captions(path: Path, encoding: str, wanted_split: str = "test") -> CaptionFile | None:
    """None for a file of numbers, which is an index rather than captions."""
    text = read_text(path, encoding)
    with reading(path):
        if path.suffix.lower() in (".json", ".jsonl"):
            return _from_json(text, path, wanted_split)
        lines = [line for line in text.split("\n") if line.strip(" \t,;|")]
        if (
            all(
                is_number(cell)
                for line in lines[-3:][len(lines) <= 3 :]
                for cell in re.findall(r"[^\s,;\"]+", line)
            )
            and len(lines) > 1
        ):
            return None
        if header := _headed(lines):
            return _from_table(lines[header[0] + 1 :], header[1], header[2], path)
        tokens = [_TOKEN.fullmatch(line) for line in lines]
        cells = [_names_an_image(line) for line in lines]
        for matches in (tokens, cells):
            if 2 * sum(map(bool, matches)) > len(lines) and not all(matches):
                stray = lines[[bool(match) for match in matches].index(False)]
                if matches is tokens or not matches[0] or '"' not in text:
                    raise InputError(
                        f"{path} has a line that is not an image and its caption: {stray[:60]!r}."
                    )
            if matches is tokens and all(tokens):
                return _paired(path, ((token[1], token[2]) for token in tokens if token))
        if cells[0] and 2 * sum(map(bool, cells)) > len(lines):
            return _from_table(lines, cells[0][2], ["image", "caption"], path)
        return CaptionFile([line.strip() for line in lines])
