"""Reads the names of images from a list or a folder, and the identities and cameras in re-ID names."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from rankgauge.arrays import Array, as_array
from rankgauge.errors import InputError
from rankgauge.files.loader import FileLoader, LoadedArray
from rankgauge.io.pictures import IMAGE_NAME
from rankgauge.truth.classes import as_names

_PATTERNS = (
    re.compile(r"(?:^|/)(?P<id>-?\d+)_c(?P<camera>\d+)(?:s\d+)?[_.][^/]*$", re.I),  # Market-1501, Duke, VeRi
    re.compile(r"(?:^|/)(?P<id>-?\d+)_\d+_(?P<camera>\d+)_\d{4}[a-z]+_[^/]*$", re.I),  # MSMT17
    re.compile(r"(?:^|/)cam(?P<camera>\d+)/(?P<id>\d+)/[^/]+$", re.I),  # SYSU-MM01
)


def images_in(folder: Path) -> list[str]:
    found = (path.relative_to(folder) for path in folder.rglob("*") if IMAGE_NAME.fullmatch(path.name))
    names = sorted(path.as_posix() for path in found if not any(part.startswith(".") for part in path.parts))
    if not names:
        raise InputError(f"The folder {folder} holds no images.")
    return names


def load_names(loader: FileLoader, source: str) -> LoadedArray:
    path, _ = loader.locate(source)
    loaded = (
        LoadedArray(np.array(images_in(path)), path, source)
        if path.is_dir()
        else loader.load(source, "names")
    )
    return replace(loaded, values=np.char.replace(as_names(loaded.values, source).astype(str), "\\", "/"))


def ids_and_cameras(names: LoadedArray) -> tuple[Array, Array]:
    # A SYSU camera may be the very folder that was given.
    prefix = f"{names.path.resolve().name}/" if names.path.is_dir() else ""
    fields = []
    for name in names.values.tolist():
        match = next(filter(None, (pattern.search(prefix + name) for pattern in _PATTERNS)), None)
        if match is None:
            raise InputError(
                f"{names.origin} lists {name!r}, which is not named as in Market-1501, DukeMTMC, VeRi, "
                "MSMT17 or SYSU-MM01. Give the ids and cameras with --query-ids, --gallery-ids and the "
                "camera flags."
            )
        fields.append((int(match["id"]), int(match["camera"])))
    ids, cameras = zip(*fields, strict=True)
    return as_array(list(ids), names.origin), np.array(cameras)
