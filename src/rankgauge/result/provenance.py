"""Which files a saved result was made from, and whether they have changed since.

A file is known by its SHA-256, so touching, copying or moving it changes nothing. Its size and times only
spare reading it again. Its path is kept relative to the result, so that a project can move as a whole.
"""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

Record = dict[str, Any]


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    if path.is_dir():  # A folder of images is read for its names alone.
        digest.update(b"\0".join(sorted(os.listdir(os.fsencode(path)))))  # noqa: PTH208
    else:
        with path.open("rb") as file:
            while chunk := file.read(1 << 20):
                digest.update(chunk)
    return digest.hexdigest()


def _stamp(path: Path) -> list[int]:
    """Programs such as `cp -p` set the time of modification, but none can set the time of change."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def folder_of(saved: Path) -> Path:
    return saved.resolve().parent


def records_of(inputs: Mapping[str, Any]) -> list[Record]:
    """The files in a result's `_inputs`. Anyone may have edited those."""
    files = inputs.get("files")
    if not isinstance(files, list):
        return []
    return [each for each in files if isinstance(each, dict) and isinstance(each.get("path"), str)]


class Digests:
    """Reads each file at most once, however many results share it."""

    def __init__(self) -> None:
        self._known: dict[tuple[Any, ...], str] = {}

    def _of(self, path: Path, stamp: list[int]) -> str:
        key = (path.resolve(), *stamp)
        if key not in self._known:
            self._known[key] = _digest(path)
        return self._known[key]

    def record(self, path: Path) -> Record:
        stamp = _stamp(path)
        return {"stamp": stamp, "sha256": self._of(path, stamp)}

    def same(self, path: Path, record: Record) -> bool:
        stamp = _stamp(path)
        return stamp == record.get("stamp") or self._of(path, stamp) == record.get("sha256")

    def changed(self, inputs: Mapping[str, Any], saved: Path) -> list[Path]:
        """The files that are there, and differ from what the result saved at `saved` was made from."""
        found = []
        for record in records_of(inputs):
            path = Path(os.path.normpath(folder_of(saved) / record["path"]))
            try:
                if (path.is_file() or path.is_dir()) and not self.same(path, record):
                    found.append(path)
            except OSError:  # What cannot be read is not known to have changed.
                continue
        return found
