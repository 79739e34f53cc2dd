"""Caption files in JSON: the layouts of BLIP, Karpathy and COCO."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rankgauge.errors import InputError
from rankgauge.files.captions.pairs import (
    CAPTION_KEYS,
    IMAGE_KEYS,
    CaptionFile,
    NoCaptionsError,
    in_split,
    paired,
)


def _field(record: Any, keys: tuple[str, ...], path: Path) -> Any:
    for key in keys:
        if isinstance(record, dict) and key in record:
            return record[key]
    raise NoCaptionsError(f"{path} has an entry without {keys[0]!r}: {record!r:.80}.")


def _karpathy(images: list[Any], path: Path, wanted: str) -> CaptionFile:
    splits = [str(_field(image, ("split",), path)) for image in images]
    chosen = in_split(images, splits, wanted)
    names = [
        "/".join(filter(None, [image.get("filepath"), _field(image, ("filename",), path)]))
        for image in chosen
    ]
    pairs = (
        (name, _field(sentence, ("raw",), path))
        for name, image in zip(names, chosen, strict=True)
        for sentence in _field(image, ("sentences",), path)
    )
    return paired(path, pairs, {name: name for name in names})._replace(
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
    return paired(path, pairs, listed)


def _records(records: list[Any], path: Path, split: str | None, fields: Sequence[str]) -> CaptionFile:
    splits = []
    if any(isinstance(record, dict) and "split" in record for record in records):
        splits = [str(_field(record, ("split",), path)) for record in records]
    split = split if splits else None
    image_keys = tuple(fields[:1]) or IMAGE_KEYS
    caption_keys: list[tuple[str, ...]] = [(field,) for field in fields[1:]] or [CAPTION_KEYS]
    images, pairs = {}, []
    for record in in_split(records, splits, split):
        image = _field(record, image_keys, path)
        images[image] = image
        for keys in caption_keys:
            texts = _field(record, keys, path)
            pairs += [(image, text) for text in (texts if isinstance(texts, list) else [texts])]
    return paired(path, pairs, images)._replace(splits=tuple(dict.fromkeys(splits)), split=split)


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


def from_json(text: str, path: Path, split: str | None, fields: Sequence[str]) -> CaptionFile | None:
    """None for plain arrays, such as an index."""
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
