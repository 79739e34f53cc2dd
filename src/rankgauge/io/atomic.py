"""Writes output files so that they appear whole or not at all."""

import os
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

from rankgauge.errors import InputError

FilePath = str | PathLike[str]


def _existing(path: FilePath) -> os.stat_result | None:
    try:
        return Path(path).stat()
    except FileNotFoundError:
        return None


def _scratch_beside(target: Path) -> Path:
    # Libraries choose a format by the suffix. It is cut short so that the scratch name is never too long.
    return target.with_name(f".{uuid.uuid4().hex}{target.suffix[:16]}")


def _why_irreplaceable(path: FilePath, existing: os.stat_result) -> str | None:
    if stat.S_ISDIR(existing.st_mode):
        return "it is a folder. Give a file name"
    if not stat.S_ISREG(existing.st_mode):
        return "it is a pipe, a device or a socket. Give the name of an ordinary file"
    # Renaming needs only the folder's permission, so it would replace a read-only file too.
    if not existing.st_mode & 0o222 or not os.access(path, os.W_OK):
        return "it is read-only"
    for descriptor in (1, 2):
        with suppress(OSError):  # A closed stream goes to no file.
            if os.path.samestat(existing, os.fstat(descriptor)):
                return "stdout or stderr already goes there. Choose another name"
    return None


def check_writable(path: FilePath) -> None:
    """Refuse a destination that cannot work, before any long work is spent on it.

    A symbolic link stands for the file that it points to.
    """
    try:
        existing = _existing(path)
        reason = existing and _why_irreplaceable(path, existing)
        target = Path(path).resolve()
        if not target.parent.is_dir():
            reason = reason or f"the folder {target.parent} does not exist"
        if not reason:  # Only trying tells of access lists, quotas and read-only disks.
            trial = _scratch_beside(target)
            trial.touch()
            trial.unlink()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or str(error)
    if reason:
        raise InputError(f"Cannot write {path}: {reason}.")


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    taken = {path.resolve() for path in inputs}
    for path in filter(None, outputs):
        check_writable(path)
        if path.resolve() in taken:
            raise InputError(
                f"Cannot write {path}: it is also an input or another output. Choose another name."
            )
        taken.add(path.resolve())


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` if the block ends without an error."""
    check_writable(path)
    target = Path(path).resolve()
    scratch = _scratch_beside(target)
    try:
        if existing := _existing(target):  # A private file stays private, even while it is written.
            scratch.touch(0o600)
        yield scratch
        if existing:
            scratch.chmod(stat.S_IMODE(existing.st_mode))
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: FilePath, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
