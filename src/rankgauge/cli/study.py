"""A study: an evaluation for each run that a pattern matches, unless its saved result is up to date."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Generic
from urllib.parse import quote

from rankgauge.cli.commands.evaluation_commands import ImageTextFlags
from rankgauge.cli.commands.shared_flags import EvaluationFlags, Flags, RankingFlags
from rankgauge.cli.one_evaluation import BuildTask, CheckedFlags, OneEvaluation, check_flags, runner_for
from rankgauge.cli.output_paths import check_folder_name, make_folder
from rankgauge.cli.patterns import FIELD, PatternMatch, fill, fill_source, find_runs, is_pattern, name_in
from rankgauge.cli.printing import Printout, as_document, as_group_rows, as_rows, as_text, strict_json, tell
from rankgauge.errors import InputError, unknown, without_numbers
from rankgauge.io.atomic import check_writable
from rankgauge.metrics.measure import Measure
from rankgauge.placement.runner import Runner
from rankgauge.result import Result, in_tagged_direction, load
from rankgauge.result.provenance import Digests
from rankgauge.result.tags import RECORD_FIELDS, Tag, checked_tags, tag_from_text
from rankgauge.runtime.progress import overall_bar
from rankgauge.version import __version__

_SCORE_FILES = (
    *("bundle", "distances", "similarities", "ranked_lists", "run"),
    *("features", "query", "gallery", "images", "texts"),
)


def _sources(flags: EvaluationFlags) -> list[str]:
    """Every FILE or FILE:key that was given. The scores' come first, since a study is named after them."""
    files = flags.files()
    names = sorted(files, key=lambda name: name not in _SCORE_FILES)
    return [*(source for name in names for source in files[name]), *flags.group_files().values()]


def is_study(flags: EvaluationFlags) -> bool:
    return any(map(is_pattern, _sources(flags)))


def _check_fields(flags: EvaluationFlags, tags: dict[str, Tag], fields: set[str]) -> None:
    checked_tags(tags)
    if flags.report:
        raise InputError(
            "--report is for one evaluation. Save with -o FOLDER, then run: rankgauge report FOLDER"
        )
    if taken := sorted(fields & set(RECORD_FIELDS) - {"method"}):
        raise InputError(
            f"A field cannot be named {{{taken[0]}}}, which every result has. Choose another name."
        )
    if twice := sorted(fields & tags.keys()):
        raise InputError(f"{twice[0]} is both a field of the pattern and a --tag. Leave out one of them.")
    if "direction" in {*fields, *tags} and "direction" in flags.given():
        raise InputError("The tag direction chooses each run's direction, so leave out --direction.")
    in_name = set(FIELD.findall(flags.name or ""))
    if lacking := sorted(in_name - fields):
        raise InputError(f"--name holds {{{lacking[0]}}}, which is no field of the pattern.")
    if flags.name and "method" in fields - in_name:
        raise InputError(
            "{method} gives each run its name, so leave out --name, or use the field in it, as in "
            "--name '{method} re-ranked'."
        )


def _tags(run: PatternMatch) -> dict[str, Tag]:
    tags = {name: tag_from_text(text) for name, text in run.values.items() if name != "method"}
    if run.values.get("bits", "").isdecimal():  # It is a number even as 016.
        tags["bits"] = int(run.values["bits"])
    return tags


def _file_name(name: str, tags: dict[str, Tag]) -> str:
    """Ours_bits=64_seed=1.json. It holds all that tells runs apart, so that studies can share a folder."""

    def safe(text: object) -> str:
        escaped = re.sub(r'[\x00-\x1f%=/\\:*?"<>|]', lambda found: quote(found[0], safe=""), str(text))
        return re.sub(r"^\.", "%2E", escaped)  # A folder's hidden files are not read.

    return "_".join([safe(name), *(f"{safe(tag)}={safe(tags[tag])}" for tag in sorted(tags))]) + ".json"


def _with_image_root(flags: Flags, run: PatternMatch) -> Flags:
    if not isinstance(flags, RankingFlags) or flags.image_root is None:
        return flags
    return replace(flags, image_root=Path(fill_source(str(flags.image_root), run.values)))


def _with_direction(flags: Flags, direction: Tag | None) -> Flags:
    """Where the command can evaluate one direction alone, the tag chooses it."""
    if direction is None or not isinstance(flags, ImageTextFlags):
        return flags
    if direction not in ("i2t", "t2i"):
        raise unknown("direction", direction, ("i2t", "t2i"))
    return replace(flags, direction="i2t" if direction == "i2t" else "t2i")


def _tag_direction(evaluation: OneEvaluation) -> None:
    """Tag a run of one direction with it, so that it is saved apart from a run of the other."""
    held = list(dict.fromkeys(case.split.direction for case in evaluation.setup.cases))
    if len(held) == 1 and held[0]:
        evaluation.tags.setdefault("direction", held[0])
    if len(held) > 1 and (direction := evaluation.tags.get("direction", held[0])) not in held:
        raise unknown("direction", direction, held)


def _adopt_untagged(saved: Path, name: str, tags: dict[str, Tag]) -> None:
    """Release 0.2.0 left the direction out of the file's name. Such a result must not stay as a duplicate."""
    if "direction" not in tags or saved.exists():
        return
    untagged = saved.with_name(_file_name(name, {tag: tags[tag] for tag in tags if tag != "direction"}))
    with suppress(InputError):  # It is missing or damaged.
        if {scope.direction for scope in load(untagged).details.scopes.values()} == {tags["direction"]}:
            untagged.rename(saved)


def _result_if_up_to_date(saved: Path, evaluation: OneEvaluation) -> Result | None:
    """The result saved there, if running the evaluation would give the same."""
    try:
        result = load(saved)
    except InputError:  # It is missing or damaged.
        return None
    provenance = evaluation.provenance(saved)
    same_inputs = provenance["options"] is not None and result.details.inputs == provenance
    return result if same_inputs and result.details.version == __version__ else None


@dataclass(frozen=True)
class _FinishedRun:
    source: str
    printout: Printout
    saved: Path | None
    up_to_date: bool
    replaced: bool  # whether it took the place of an earlier result


@dataclass
class _Study(Generic[Flags]):
    flags: Flags
    checked: CheckedFlags
    build_task: BuildTask[Flags]
    default_name: str
    digests: Digests = field(default_factory=Digests)
    source_of_saved: dict[Path, str] = field(default_factory=dict)

    def finish(self, run: PatternMatch, runner: Runner) -> _FinishedRun:
        if run.problem:
            raise InputError(run.problem)
        name = fill(self.flags.name, run.values) if self.flags.name else run.values.get("method")
        checked = replace(self.checked, tags=_tags(run) | self.checked.tags)
        flags = replace(self.flags.with_files(lambda source: fill_source(source, run.values)), name=name)
        flags = _with_image_root(flags, run)
        flags = _with_direction(flags, checked.tags.get("direction"))
        # Only reading the inputs tells which files they are now: a folder may have gained one that matters.
        evaluation = OneEvaluation(flags, checked, self.build_task, self.digests, self.default_name)
        _tag_direction(evaluation)
        saved = None
        if flags.output:
            saved = flags.output / _file_name(name or self.default_name, evaluation.tags)
            if (other := self.source_of_saved.setdefault(saved, run.source)) != run.source:
                raise InputError(f"It has the same name and tags as {other}.")
            _adopt_untagged(saved, name or self.default_name, evaluation.tags)
            evaluation.flags = replace(flags, output=saved)
        kept = _result_if_up_to_date(saved, evaluation) if saved and not flags.force else None
        replaced = kept is None and saved is not None and saved.exists()
        printout = evaluation.run(runner) if kept is None else evaluation.printout(kept, runner)
        if len({scope.direction for scope in printout.result.details.scopes.values()}) > 1:
            printout = replace(printout, result=in_tagged_direction(printout.result))
        if not flags.curve:  # Curves are most of a result's size, and a study may have thousands of runs.
            printout.result.curves.clear()
        return _FinishedRun(run.source, printout, saved, kept is not None, replaced)


def _once_each(messages: Iterable[tuple[str, str]]) -> Iterator[str]:
    """A message that many runs share is given for the first, with a count of the others."""
    alike: dict[str, list[tuple[str, str]]] = {}
    for source, text in messages:
        alike.setdefault(without_numbers(text), []).append((source, text))
    for (source, text), *others in alike.values():
        more = len({other for other, _ in others} - {source})
        yield f"{source} (and {more} more like it): {text}" if more else f"{source}: {text}"


def _print(finished: list[_FinishedRun], failed: list[dict[str, str]], flags: EvaluationFlags) -> None:
    tell("note", _once_each((run.source, text) for run in finished for text in run.printout.notes))
    warnings = [(run.source, text) for run in finished for text in run.printout.result.warnings]
    tell("warning", _once_each(warnings))
    if flags.output and not flags.json:  # A hundred bins for each run are of use only in a plot.
        curves = [name for name in flags.curve or [] if Measure.parse_curve(name).name != "score_histogram"]
        flags = replace(flags, curve=curves)
    if flags.json:
        results = [
            as_document(run.printout, flags)
            | {"input": run.source, "output": run.saved and str(run.saved), "up_to_date": run.up_to_date}
            for run in finished
        ]
        print(strict_json({"results": results, "failed": failed}))
    elif flags.curve or flags.confusion or flags.ranking.explain or flags.ranking.claimed:
        print("\n\n".join(f"{run.source}\n{as_text(run.printout, flags)}" for run in finished))
    elif finished:
        evaluated = [run.printout.result for run in finished]
        print("\n\n".join([as_rows(evaluated), *as_group_rows(evaluated, flags)]))
    sys.stdout.flush()
    if replaced := [run.saved for run in finished if run.replaced]:
        tell(
            "note",
            [f"{len(replaced)} earlier result(s) of the same name and tags replaced, such as {replaced[0]}"],
        )
    kept = sum(run.up_to_date for run in finished)
    where = f"The results are in {flags.output}." if flags.output else "Without -o, nothing is saved."
    print(
        f"{len(finished) - kept} evaluated, {kept} up to date, {len(failed)} failed. {where}", file=sys.stderr
    )


def run_study(flags: Flags, build_task: BuildTask[Flags]) -> None:
    checked, sources = check_flags(flags), _sources(flags)
    runs = find_runs(sources)
    _check_fields(flags, checked.tags, {name for run in runs for name in run.values})
    study = _Study(flags, checked, build_task, default_name=name_in(next(filter(is_pattern, sources))))
    finished, failed = [], []
    with runner_for(flags) as runner:
        if flags.output:
            check_folder_name(flags.output)
            make_folder(flags.output)
            check_writable(flags.output / ".result.json")
        with overall_bar(f"Evaluating {len(runs)} run(s)", len(runs), flags.progress) as advance:
            for run in runs:
                try:
                    finished.append(study.finish(run, runner))
                except (InputError, OSError, MemoryError) as error:
                    reason = f"Out of memory. {error}" if isinstance(error, MemoryError) else str(error)
                    failed.append({"input": run.source, "error": reason})
                    tell("rankgauge", [f"{run.source}: {reason}"])
                advance(1)
    _print(finished, failed, flags)
    if failed:
        sys.exit(2)
