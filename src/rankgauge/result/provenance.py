"""Which files a saved result was made from, and whether they have changed since.

A file is known by its SHA-256, so touching, copying or moving it changes nothing. Its size and times only
spare reading it again. Its path is kept relative to the result, so that a project can move as a whole.
"""

import hashlib
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from rankgauge.io.pictures import is_picture_name

Record = dict[str, Any]

# A folder is read for the names of its images, or for a data set's annotations.
_ANNOTATIONS = (".txt", ".csv", ".tsv", ".json", ".jsonl", ".mat", ".npy", ".pkl")
_SAVED_RESULT = b'{"format_version":'


def _file_digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def _is_annotation(path: Path) -> bool:
    if path.suffix.lower() not in _ANNOTATIONS or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SAVED_RESULT)) != _SAVED_RESULT


def _folder_digest(folder: Path) -> str:
    lines = []
    for path in folder.rglob("*"):
        name = path.relative_to(folder).as_posix()
        if "/." in f"/{name}":
            continue
        if is_picture_name(name):
            lines.append(name)
        elif _is_annotation(path):
            lines.append(f"{name} {_file_digest(path)}")
    return hashlib.sha256(os.fsencode("\0".join(sorted(lines)))).hexdigest()


def _stamp(path: Path) -> list[int]:
    """Programs such as `cp -p` set the time of modification, but none can set the time of change."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _rereadable(path: Path) -> bool:
    """A pipe is not."""
    return path.is_file() or path.is_dir()


def seen_from(saved: Path, path: Path) -> str:
    """The path from the saved result's folder. A link stays a link, since it may be pointed elsewhere."""
    whole = path.resolve() if ".." in path.parts else path.absolute()
    folder = saved.resolve().parent
    return (Path(os.path.relpath(whole, folder)) if whole.drive == folder.drive else whole).as_posix()


def _recorded(inputs: Mapping[str, Any], saved: Path) -> list[tuple[Path, Record]]:
    """The files in a result's `details.inputs`, which anyone may have edited."""
    files, folder = inputs.get("files"), saved.resolve().parent
    return [
        (Path(os.path.normpath(folder / record["path"])), record)
        for record in (files if isinstance(files, list) else [])
        if isinstance(record, dict) and isinstance(record.get("path"), str)
    ]


class Digests:
    """Reads each file at most once, however many results share it."""

    def __init__(self) -> None:
        self._known: dict[tuple[Any, ...], str] = {}

    def _of(self, path: Path, stamp: list[int]) -> str:
        key = (path.resolve(), *stamp)
        if key not in self._known:
            self._known[key] = _folder_digest(path) if path.is_dir() else _file_digest(path)
        return self._known[key]

    def records(self, paths: Iterable[Path], saved: Path) -> dict[str, Record]:
        """What a result saved at `saved` keeps of its files, by their paths from there."""
        records = {}
        for path in filter(_rereadable, paths):
            with suppress(OSError):  # Its reader says what is wrong with it.
                name, stamp = seen_from(saved, path), _stamp(path)
                records[name] = {"path": name, "stamp": stamp, "sha256": self._of(path, stamp)}
        return records

    def _same(self, path: Path, record: Record) -> bool | None:
        """None if the file is gone or cannot be read."""
        try:
            if not _rereadable(path):
                return None
            stamp = _stamp(path)
            untouched = path.is_file() and stamp == record.get("stamp")
            return untouched or self._of(path, stamp) == record.get("sha256")
        except OSError:
            return None

    def changed(self, inputs: Mapping[str, Any], saved: Path) -> list[Path]:
        """The files that are there, and differ from what the result was made from."""
        return [path for path, record in _recorded(inputs, saved) if self._same(path, record) is False]

    def all_same(self, inputs: Mapping[str, Any], saved: Path, needed: Iterable[Path]) -> bool:
        """Whether the result was made from the `needed` files among others, and all are as they were."""
        recorded = _recorded(inputs, saved)
        known = {seen_from(saved, path) for path in needed} <= {record["path"] for _, record in recorded}
        return known and all(self._same(path, record) for path, record in recorded)
