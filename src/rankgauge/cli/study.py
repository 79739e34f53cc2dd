"""A study: an evaluation for each run that a pattern matches, unless its saved result is up to date."""

import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from rankgauge.cli.given import Given
from rankgauge.cli.one_evaluation import (
    Build,
    Evaluated,
    Request,
    evaluate_once,
    explained,
    prepare,
    runner_for,
)
from rankgauge.cli.options import Evaluation
from rankgauge.cli.outputs import check_folder_name, strict_json
from rankgauge.cli.patterns import FIELD, PatternMatch, fill, fill_source, find_runs, is_pattern, name_in
from rankgauge.cli.printing import as_document, as_rows, as_text, tell
from rankgauge.errors import InputError, without_numbers
from rankgauge.io.atomic import check_writable
from rankgauge.placement.runner import Runner
from rankgauge.result import Result, load
from rankgauge.result.provenance import Digests
from rankgauge.result.tags import RECORD_FIELDS, Tag, checked_tags, tag_from_text
from rankgauge.runtime.progress import overall_bar
from rankgauge.version import __version__


def _make_folder(folder: Path) -> None:
    check_folder_name(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    check_writable(folder / ".result.json")


def _file_name(name: str, tags: dict[str, Tag]) -> str:
    """Ours_bits=64_seed=1.json. It holds all that tells runs apart, so that studies can share a folder."""

    def safe(text: object) -> str:
        escaped = re.sub(r'[\x00-\x1f%=/\\:*?"<>|]', lambda found: quote(found[0], safe=""), str(text))
        return re.sub(r"^\.", "%2E", escaped)  # A folder's hidden files are not read.

    return "_".join([safe(name), *(f"{safe(tag)}={safe(tags[tag])}" for tag in sorted(tags))]) + ".json"


def _saved_if_up_to_date(saved: Path, provenance: dict[str, Any]) -> Result | None:
    """The result saved there, if evaluating again would give the same."""
    try:
        result = load(saved)
    except InputError:  # It is missing or damaged.
        return None
    same = (
        provenance["options"]
        and result.details.inputs == provenance
        and result.details.version == __version__
    )
    return result if same else None


@dataclass(frozen=True)
class _Finished:
    source: str
    evaluated: Evaluated
    saved: Path | None
    up_to_date: bool
    replaced: bool = False  # whether it took the place of an earlier result


def _check(options: Evaluation, request: Request, fields: set[str]) -> None:
    checked_tags(request.tags)
    if options.report:
        raise InputError(
            "--report is for one evaluation. Save with -o FOLDER, then run: rankgauge report FOLDER"
        )
    if taken := sorted(fields & set(RECORD_FIELDS) - {"method"}):
        raise InputError(
            f"A field cannot be named {{{taken[0]}}}, which every result has. Choose another name."
        )
    if twice := sorted(fields & request.tags.keys()):
        raise InputError(f"{twice[0]} is both a field of the pattern and a --tag. Leave out one of them.")
    in_name = set(FIELD.findall(options.name or ""))
    if lacking := sorted(in_name - fields):
        raise InputError(f"--name holds {{{lacking[0]}}}, which is no field of the pattern.")
    if options.name and "method" in fields - in_name:
        raise InputError(
            "{method} gives each run its name, so leave out --name, or use the field in it, as in "
            "--name '{method} re-ranked'."
        )


def _tags(run: PatternMatch) -> dict[str, Tag]:
    tags = {name: tag_from_text(text) for name, text in run.values.items() if name != "method"}
    if run.values.get("bits", "").isdecimal():  # It is a number even as 016.
        tags["bits"] = int(run.values["bits"])
    return tags


class _Study:
    def __init__(self, given: Given, build: Build, request: Request, runner: Runner) -> None:
        self.given, self.build, self.runner, self.digests = given, build, runner, Digests()
        self.default_name = name_in(next(filter(is_pattern, given.sources())))
        self.request = replace(request, default_name=self.default_name)
        self._saved_for: dict[Path, str] = {}

    def finish(self, run: PatternMatch) -> _Finished:
        if run.problem:
            raise InputError(run.problem)
        options = self.given.shared.evaluation
        name = fill(options.name, run.values) if options.name else run.values.get("method")
        request = replace(self.request, tags=_tags(run) | self.request.tags)
        given = self.given.with_sources(lambda source: fill_source(source, run.values)).with_options(
            name=name
        )
        saved = None
        if options.output:
            saved = options.output / _file_name(name or self.default_name, request.tags)
            if (other := self._saved_for.setdefault(saved, run.source)) != run.source:
                raise InputError(f"It has the same name and tags as {other}.")
        # Only reading the inputs tells which files they are now: a folder may have gained one that matters.
        prepared = prepare(given.with_options(output=saved), self.build, request, self.digests)
        current = _saved_if_up_to_date(saved, prepared.provenance) if saved and not options.force else None
        if current is not None:
            if not options.curve:
                current.curves.clear()  # They are most of its size, and a study may have thousands of runs.
            return _Finished(run.source, explained(prepared, request, current, self.runner), saved, True)
        replaced = saved is not None and saved.exists()
        return _Finished(run.source, evaluate_once(prepared, request, self.runner), saved, False, replaced)


def _once_each(messages: Iterable[tuple[str, str]]) -> Iterator[str]:
    """A message that many runs share is given for the first, with a count of the others."""
    alike: dict[str, list[tuple[str, str]]] = {}
    for source, text in messages:
        alike.setdefault(without_numbers(text), []).append((source, text))
    for (source, text), *others in alike.values():
        more = len({other for other, _ in others} - {source})
        yield f"{source} (and {more} more like it): {text}" if more else f"{source}: {text}"


def _print(finished: list[_Finished], failed: list[dict[str, str]], options: Evaluation) -> None:
    tell("note", _once_each((own.source, text) for own in finished for text in own.evaluated.notes))
    warnings = [(own.source, text) for own in finished for text in own.evaluated.result.warnings]
    tell("warning", _once_each(warnings))
    if options.json:
        results = [
            as_document(own.evaluated, options)
            | {"input": own.source, "output": own.saved and str(own.saved), "up_to_date": own.up_to_date}
            for own in finished
        ]
        print(strict_json({"results": results, "failed": failed}))
    elif options.curve or options.confusion or options.explain or options.claimed:
        print("\n\n".join(f"{own.source}\n{as_text(own.evaluated, options)}" for own in finished))
    elif finished:
        print(as_rows([own.evaluated.result for own in finished]))
    sys.stdout.flush()
    if replaced := [own.saved for own in finished if own.replaced]:
        tell(
            "note",
            [f"{len(replaced)} earlier result(s) of the same name and tags replaced, such as {replaced[0]}"],
        )
    kept = sum(own.up_to_date for own in finished)
    where = f"The results are in {options.output}." if options.output else "Without -o, nothing is saved."
    print(
        f"{len(finished) - kept} evaluated, {kept} up to date, {len(failed)} failed. {where}", file=sys.stderr
    )


def run_study(given: Given, build: Build, request: Request) -> None:
    options, runs = given.shared.evaluation, find_runs(given.sources())
    _check(options, request, {name for run in runs for name in run.values})
    finished, failed = [], []
    with runner_for(options) as runner:
        if options.output:
            _make_folder(options.output)
        study = _Study(given, build, request, runner)
        with overall_bar(f"Evaluating {len(runs)} run(s)", len(runs), options.progress) as advance:
            for run in runs:
                try:
                    finished.append(study.finish(run))
                except (InputError, OSError, MemoryError) as error:
                    reason = f"Out of memory. {error}" if isinstance(error, MemoryError) else str(error)
                    failed.append({"input": run.source, "error": reason})
                    tell("rankgauge", [f"{run.source}: {reason}"])
                advance(1)
    _print(finished, failed, options)
    if failed:
        sys.exit(2)
