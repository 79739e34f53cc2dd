"""Which files a saved result was made from, and whether they have changed since.

A file is known by the SHA-256 of its contents, so touching, copying or moving it changes nothing. Its size
and times are never trusted: a link can lead to another file with the same ones, and writing through a memory
map may leave them alone. Its path is kept relative to the result, so that a project can move as a whole.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from rankgauge.io.pictures import is_picture_name

# A folder is read for the names of its images, or for a data set's annotations.
_ANNOTATIONS = (".txt", ".csv", ".tsv", ".json", ".jsonl", ".mat", ".npy", ".pkl")
_SAVED_RESULT = b'{"format_version":'
_HDF5_SUFFIXES = (".h5", ".hdf5", ".mat")
_ROWS_AT_ONCE = 4096


def _arrays_stored_elsewhere(group: Any, linked: bool, seen: set[Any]) -> Iterator[Any]:
    """The HDF5 data sets whose values lie in other files. `linked` says that the whole group does."""
    import h5py

    for name, node in group.items():
        elsewhere = linked or (node is not None and node.file != group.file)
        if isinstance(node, h5py.Dataset) and (elsewhere or node.is_virtual or node.external):
            yield name, node
        elif isinstance(node, h5py.Group) and node not in seen:  # Links can form a loop.
            yield from _arrays_stored_elsewhere(node, elsewhere, seen | {node})


def _bytes_stored_elsewhere(path: Path) -> Iterator[bytes]:
    """An HDF5 file can take its arrays from others, by links, virtual data sets or external storage."""
    import h5py

    if not h5py.is_hdf5(path):
        return
    with h5py.File(path, "r") as file:
        for name, array in _arrays_stored_elsewhere(file, False, set()):
            yield repr((name, array.shape, array.dtype)).encode()
            starts = range(0, len(array), _ROWS_AT_ONCE) if array.shape else ()
            blocks = (array[start : start + _ROWS_AT_ONCE] for start in starts) if starts else [array[()]]
            for block in map(np.asarray, blocks):
                yield repr(block.tolist()).encode() if block.dtype.hasobject else block.tobytes()


def _file_digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    if path.suffix.lower() in _HDF5_SUFFIXES:
        for chunk in _bytes_stored_elsewhere(path):
            digest.update(chunk)
    return digest.hexdigest()


def _is_annotation(path: Path) -> bool:
    if path.suffix.lower() not in _ANNOTATIONS or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SAVED_RESULT)) != _SAVED_RESULT


def _files_in(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """All that are not hidden, behind linked folders too. A link back to a folder above ends there."""
    if (real := folder.resolve()) in above:
        return
    for path in folder.iterdir():
        if not path.name.startswith("."):
            yield from _files_in(path, (*above, real)) if path.is_dir() else [path]


def _folder_digest(folder: Path) -> str:
    lines = []
    for path in _files_in(folder):
        name = path.relative_to(folder).as_posix()
        if is_picture_name(name):
            lines.append(name)
        elif _is_annotation(path):
            lines.append(f"{name} {_file_digest(path)}")
    return hashlib.sha256(os.fsencode("\0".join(sorted(lines)))).hexdigest()


def seen_from(saved: Path, path: Path) -> str:
    """The path from the saved result's folder. A link stays a link, since it may be pointed elsewhere."""
    whole = path.resolve() if ".." in path.parts else path.absolute()
    folder = saved.resolve().parent
    return (Path(os.path.relpath(whole, folder)) if whole.drive == folder.drive else whole).as_posix()


class Digests:
    """Reads each file at most once, however many results share it."""

    def __init__(self) -> None:
        self._known: dict[Path, str] = {}

    def of(self, path: Path) -> str | None:
        """None if it is gone, cannot be read, or is a pipe, which can be read only once."""
        # h5py has several errors for a damaged file. Whoever needs its contents says what is wrong with it.
        with suppress(OSError, RuntimeError, KeyError, ValueError, TypeError):
            if path.is_file() or path.is_dir():
                real = path.resolve()
                if real not in self._known:
                    self._known[real] = _folder_digest(path) if path.is_dir() else _file_digest(path)
                return self._known[real]
        return None

    def records(self, paths: Iterable[Path], saved: Path) -> list[dict[str, str]]:
        """What a result saved at `saved` keeps of its files."""
        digests = {seen_from(saved, path): self.of(path) for path in paths}
        return [{"path": name, "sha256": digest} for name, digest in digests.items() if digest]

    def changed(self, inputs: Mapping[str, Any], saved: Path) -> list[Path]:
        """The files that are still there, and differ from what the result was made from."""
        records, changed = inputs.get("files"), []
        for record in records if isinstance(records, list) else []:  # Anyone may have edited them.
            if isinstance(record, dict) and isinstance(record.get("path"), str):
                path = Path(os.path.normpath(saved.resolve().parent / record["path"]))
                if self.of(path) not in (None, record.get("sha256")):
                    changed.append(path)
        return changed
