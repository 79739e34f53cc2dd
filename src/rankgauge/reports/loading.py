"""Saved results, from files and folders."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from rankgauge.errors import InputError
from rankgauge.io.atomic import FilePath
from rankgauge.result import Result, load
from rankgauge.result.provenance import Digests


@dataclass(frozen=True)
class Loaded:
    results: list[Result]
    paths: list[Path]  # one for each result
    warnings: list[str]


def natural_order(path: FilePath) -> tuple[list[str | int], str]:
    """A sorting key that puts ours_16 before ours_128."""
    parts = re.split(r"([0-9]+)", str(path).casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], str(path)


def _is_other_json(path: Path) -> bool:
    """Display names or a run's settings may lie among the results. A damaged result is not passed over."""
    try:
        text = path.read_bytes()
    except OSError:
        return False
    return b'"format_version"' not in text and text.rstrip().endswith((b"}", b"]"))


def _saved_in(folder: Path) -> list[Path]:
    try:
        # A hidden file is the scratch of a write that was killed, or the operating system's.
        found = [path for path in folder.iterdir() if path.suffix.lower() == ".json" and path.name[0] != "."]
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}.") from error
    saved = [path for path in found if not path.is_dir() and not _is_other_json(path)]
    if not saved:
        raise InputError(f"The folder {folder} holds no saved results. Save some there with -o.")
    # The first method is the baseline, so "base" must come before "base re-ranked", whatever follows them.
    return sorted(saved, key=lambda path: natural_order(re.sub("[_.]", "\x01", path.name)))


def _shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def load_results(paths: Iterable[FilePath]) -> Loaded:
    """A folder stands for the results in it. A result without a name takes its file's."""
    files = [file for path in map(Path, paths) for file in (_saved_in(path) if path.is_dir() else [path])]
    results, digests = [load(path) for path in files], Digests()
    outdated: dict[Path, list[Path]] = {}
    for path, result in zip(files, results, strict=True):
        result.name = result.name or path.stem
        for source in digests.changed(result.details.inputs, path):
            outdated.setdefault(source, []).append(path)
    warnings = []
    for source, (first, *others) in outdated.items():
        which = f"{first} and {len(others)} more result(s) were" if others else f"{first} was"
        warnings.append(f"{_shown(source)} has changed since {which} made from it. Evaluate it again.")
    return Loaded(results, files, warnings)
