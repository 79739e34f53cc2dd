"""Turns what the user gave into records: results, saved files or folders. It also finds their images."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from rankgauge.errors import InputError
from rankgauge.io.atomic import FilePath
from rankgauge.io.pictures import is_file, is_picture_name
from rankgauge.reports.grouping import (
    differ_beyond_numbers,
    method_names,
    method_names_of_files,
    trials_of,
    without_last_number,
)
from rankgauge.reports.records import Record, natural_order, one_per_result, records_of
from rankgauge.result import Result, load
from rankgauge.result.provenance import Digests

_TRIED = 20  # names of images, of which one must be in a folder for that folder to be taken


@dataclass(frozen=True)
class Gathered:
    """The records of some results, and the files that they were read from, if any."""

    records: list[Record]
    paths: list[Path] = field(default_factory=list)  # by a record's `result_index`
    warnings: list[str] = field(default_factory=list)  # about those files
    from_folder: bool = False  # If so, their order is only that of the alphabet.


Results = Result | Sequence[Result] | Mapping[str, Result | Sequence[Result]]
Sources = Results | FilePath | Sequence[FilePath] | Gathered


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


def _about_changed_inputs(results: list[Result], files: list[Path]) -> Iterator[str]:
    digests, outdated = Digests(), dict[Path, list[Path]]()
    for path, result in zip(files, results, strict=True):
        for source in digests.changed(result.details.inputs, path):
            outdated.setdefault(source, []).append(path)
    for source, (first, *others) in outdated.items():
        which = f"{first} and {len(others)} more result(s) were" if others else f"{first} was"
        yield f"{_shown(source)} has changed since {which} made from it. Evaluate it again."


def _loaded(paths: list[Path]) -> Gathered:
    """A folder stands for the results in it. A result without a name takes its file's."""
    files = [file for path in paths for file in (_saved_in(path) if path.is_dir() else [path])]
    results = list(map(load, files))
    for path, result in zip(files, results, strict=True):
        result.name = result.name or path.stem
    warnings = list(_about_changed_inputs(results, files))
    return Gathered(records_of(method_names(results), results), files, warnings, len(files) > len(paths))


def _checked(results: object) -> list[Result]:
    listed: list[Any] = (
        list(results) if isinstance(results, Iterable) and not isinstance(results, str) else [results]
    )
    if not listed or not all(isinstance(result, Result) for result in listed):
        raise InputError(
            "Expected one or more results from rg.evaluate or rg.load, alone, in a list or in a dict."
        )
    return listed


def gather(sources: Sources) -> Gathered:
    """From one result, a list, a dict by name, or the paths of saved results or of their folders."""
    if isinstance(sources, Gathered):
        return sources
    if isinstance(sources, Mapping) and sources:
        named = [(str(name), result) for name, given in sources.items() for result in _checked(given)]
        return Gathered(records_of([name for name, _ in named], [result for _, result in named]))
    listed = list(sources) if isinstance(sources, list | tuple) else [sources]
    paths = [Path(each) for each in listed if isinstance(each, str | os.PathLike)]
    if paths and len(paths) == len(listed):
        return _loaded(paths)
    results = _checked(sources)
    return Gathered(records_of(method_names(results), results))


def _about_file_names(records: list[Record], paths: list[Path]) -> Iterator[str]:
    """Results are named after their input by default, so two methods that read features.npz are namesakes."""
    stems = {id(record.result): paths[record.result_index].stem for record in records}
    for label, trials in trials_of(records).items():
        files = [stems[id(result)] for result in trials]
        namesakes = len({result.name for result in trials}) == 1 and not trials[0].tags
        if namesakes and differ_beyond_numbers(file for file in files if without_last_number(file) != file):
            yield (
                f"The trials of {label!r} come from unlike files ({', '.join(files)}), so their mean may "
                "mix methods. Evaluate each method with its own --name."
            )


def with_trials(saved: Gathered, trials: bool) -> Gathered:
    """Saved results as the command `compare` groups them, with or without --trials."""
    results = [
        each.result for each in sorted(one_per_result(saved.records), key=lambda each: each.result_index)
    ]
    records = records_of(method_names_of_files(results, trials), results)
    warnings = [*saved.warnings, *_about_file_names(records, saved.paths)]
    return replace(saved, records=records, warnings=warnings)


def _root_of(side: dict[str, Any], folder: Path | None, given: Path | None) -> Path | None:
    """Where the queries' or the gallery's images are. `folder` holds the saved result, if there is one."""
    kept = side["names"]  # Of a large gallery only some are kept, by their places.
    names = list(islice(kept.values() if isinstance(kept, dict) else kept, _TRIED))
    was = side["root"] and Path(side["root"])
    if not was and not (given and any(map(is_picture_name, names))):
        return None
    if given:  # Queries and gallery may each have had a separate folder in it.
        roots = [given, given / was.name] if was else [given]
    else:  # A result that Python saved knows its images from the folder that the program ran in.
        start = folder or Path.cwd()
        near, *above = (each / side["relative_root"] for each in (start, *start.parents))
        roots = [near, was, *above] if folder else [was, near, *above]
    return next((root for root in roots if any(is_file(root / name) for name in names)), given or was)


def with_images_found(gathered: Gathered, image_root: FilePath | None) -> list[Record]:
    """The records, with copies of their results that point to the images even if the project has moved."""
    given = None if image_root is None else Path(image_root)
    if given is not None and not given.is_dir():
        raise InputError(f"The image root {given} is not a folder.")

    def found(record: Record) -> Result:
        result, items = record.result, record.result.details.items
        if not items.get("sides"):
            return result
        folder = gathered.paths[record.result_index].resolve().parent if gathered.paths else None
        sides = [side | {"root": _root_of(side, folder, given)} for side in items["sides"]]
        return replace(result, details=replace(result.details, items=items | {"sides": sides}))

    copies = {record.result_index: found(record) for record in one_per_result(gathered.records)}
    return [record._replace(source=copies[record.result_index]) for record in gathered.records]
