"""Recognises image files by name, and opens them as a viewer would show them."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from rankgauge.errors import InputError

if TYPE_CHECKING:
    from PIL import Image

IMAGE_SUFFIX = r"jpe?g|png|bmp|gif|tiff?|webp|ppm|pgm"
IMAGE_NAME = re.compile(rf".*\.({IMAGE_SUFFIX})", re.I | re.S)


def is_picture_name(name: str) -> bool:
    return IMAGE_NAME.fullmatch(name) is not None


def is_file(path: Path) -> bool:
    """False also for a caption that is too long to be a file's name, for which `Path.is_file` raises."""
    return os.path.isfile(path)  # noqa: PTH113


def open_picture(path: Path) -> "Image.Image":
    """The image in RGB, turned upright as its EXIF data says."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as image:
            upright = ImageOps.exif_transpose(image)
            assert upright is not None
            if upright.mode.startswith("I"):  # 16-bit greys, which a plain conversion would clip to white
                upright = upright.convert("I").point(lambda value: value / 257)
            return upright.convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(
            f"Cannot read the image {path}: {getattr(error, 'strerror', None) or error}."
        ) from error
