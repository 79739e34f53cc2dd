"""Writes the files that a benchmark's server takes, for a test split whose answers are not published."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rankgauge.errors import InputError
from rankgauge.evaluation.setup import Setup
from rankgauge.io.atomic import replacing
from rankgauge.named.run import top_by_name
from rankgauge.placement.runner import Runner
from rankgauge.protocols.benchmark import ServerFile
from rankgauge.protocols.benchmark_truth import Protocol
from rankgauge.protocols.name_matching import path_parts, respelt


def server_files(setup: Setup, path: Path) -> dict[Path, ServerFile]:
    """Where each goes, given the user's path. Empty unless the truth is a test split without answers."""
    files = setup.truth.benchmark.server_files if isinstance(setup.truth, Protocol) else ()
    if files and path.suffix.lower() not in ("", ".json"):
        raise InputError(f"Cannot write {path}: the server takes JSON, so name it .json.")
    return {
        path.with_name(f"{path.stem}{file.ending}.json") if file.ending else path: file
        for file in files
        if file.split in setup.scopes
    }


def _as_id(name: str) -> int:
    if not (stem := path_parts(name)[-1]).isdecimal():
        raise InputError(f"The server takes numeric ids, but the run lists {name!r}.")
    return int(stem)


def _lists(setup: Setup, file: ServerFile, runner: Runner) -> dict[str, list[Any]]:
    """Named as in the annotations, however the user spells the names."""
    assert isinstance(setup.truth, Protocol)
    queries, gallery = (list(map(str, side.items.names)) for side in setup.truth.sides)
    top = top_by_name(setup, file.depth, runner, file.split)
    found = dict(zip(respelt(list(top), queries, False), top.values(), strict=True))
    if lacking := [query for query in queries if query not in found]:
        raise InputError(
            f"The server needs every query, but the run lacks {len(lacking)}, such as {lacking[0]!r}."
        )
    items = sorted({item for listed in found.values() for item in listed})
    names = map(_as_id, items) if file.numeric_ids else respelt(items, gallery, False)
    spelling = dict(zip(items, names, strict=True))
    return {query: [spelling[item] for item in found[query]] for query in queries}


def write_server_files(setup: Setup, files: dict[Path, ServerFile], runner: Runner) -> list[str]:
    """None appears before all are whole. Returns warnings."""
    warnings = []
    with ExitStack() as unfinished:
        for path, file in files.items():
            lists = _lists(setup, file, runner)
            if short := sum(len(listed) < file.depth for listed in lists.values()):
                warnings.append(
                    f"{short} of the lists in {path} lack some of the server's {file.depth} items."
                )
            scratch = unfinished.enter_context(replacing(path))
            scratch.write_text(json.dumps({**file.header, **lists}), encoding="utf-8")
    return warnings
