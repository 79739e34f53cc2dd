"""What every layout of caption file comes down to: pairs of an image and a caption."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError, unknown

# The usual names of the two fields, the likeliest first. An "image" may be a clip or a video.
IMAGE_KEYS = (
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
CAPTION_KEYS = ("caption", "captions", "comment", "raw", "sentence", "text", "title")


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


def paired(path: Path, pairs: Iterable[tuple[Any, Any]], listed: dict[Any, str] | None = None) -> CaptionFile:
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


def in_split(records: list[Any], splits: list[str], wanted: str | None) -> list[Any]:
    """The records of one split, given each record's own. None keeps them all."""
    if wanted is None:
        return records
    kept = [
        record for record, own in zip(records, splits, strict=True) if own.strip().lower() == wanted.lower()
    ]
    if not kept:
        raise unknown("--split", wanted, dict.fromkeys(splits))
    return kept
