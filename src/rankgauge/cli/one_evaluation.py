"""One evaluation by a command: from its flags to its result, and to the files that are written."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rankgauge.arrays import Array
from rankgauge.auditing.audit import audit_setup
from rankgauge.auditing.audit_result import to_plain
from rankgauge.cli.commands.shared_flags import (
    LEAVE_RESULT_ALONE,
    EmbeddingFlags,
    EvaluationFlags,
    Flags,
    RunFlags,
    assignments,
)
from rankgauge.cli.correction_flags import check_corrections, corrected
from rankgauge.cli.inputs import Inputs, Task
from rankgauge.cli.output_paths import check_report_name, check_result_name
from rankgauge.cli.printing import Printout, as_document, as_text, strict_json, tell
from rankgauge.cli.saved_run import SavedRun, check_run_flags, run_path
from rankgauge.cli.score_files import MAY_BE_PACKED
from rankgauge.cli.second_stage import check_second_stage, with_second_stage
from rankgauge.cli.unused_flags import about_unused_bundle, about_unused_flags
from rankgauge.convention import RULES, Convention, as_convention, with_rules
from rankgauge.errors import InputError, import_extra, whole_number
from rankgauge.evaluation.confusion import as_thresholds
from rankgauge.evaluation.evaluate import evaluate_setup
from rankgauge.evaluation.kept_items import keep_items
from rankgauge.evaluation.setup import Setup, set_up
from rankgauge.files.loader import locate
from rankgauge.io.atomic import check_outputs
from rankgauge.metrics.measure import Measure
from rankgauge.placement.runner import Runner
from rankgauge.protocols.benchmark import ServerFile
from rankgauge.protocols.submission import server_files, write_server_files
from rankgauge.reports import queries_to_keep
from rankgauge.reports.explain import Claim, explain_with
from rankgauge.result import Result
from rankgauge.result.provenance import Digests, seen_from
from rankgauge.result.tags import Tag, checked_tags, tag_from_text
from rankgauge.truth.base import Truth

# What each command supplies: a function that reads its inputs as scores and a truth.
BuildTask = Callable[[Inputs, Flags], Task]


@dataclass(frozen=True)
class CheckedFlags:
    """The flags whose text is parsed before any file is read, so that a slip is refused at once."""

    metrics: list[str] | None
    claim: Claim | None
    thresholds: Array | None
    tags: dict[str, Tag]


def check_flags(flags: EvaluationFlags) -> CheckedFlags:
    _convention(flags)
    if isinstance(flags, EmbeddingFlags):
        check_corrections(flags)
        if (flags.query_lengths or flags.gallery_lengths) and not flags.reads_tokens:
            raise InputError(
                "--query-lengths and --gallery-lengths count tokens, so they need --measure maxsim."
            )
    if isinstance(flags, RunFlags):
        check_run_flags(flags)
    check_second_stage(flags.ranking)
    if flags.ranking.keep_top is not None:
        whole_number(flags.ranking.keep_top, "--keep-top")
        if not (flags.output or flags.report):
            raise InputError("--keep-top keeps items in the saved result, so it needs -o or --report.")
    for name in flags.curve or []:
        Measure.parse_curve(name)
    tags = assignments("--tag", flags.tag, "dataset=COCO")
    return CheckedFlags(
        metrics=[str(Measure.parse(name)) for name in flags.metric_names()] or None,
        claim=None if flags.ranking.claimed is None else Claim.parse(flags.ranking.claimed),
        thresholds=as_thresholds(flags.confusion) if flags.confusion else None,
        tags={name: tag_from_text(text) for name, text in tags.items()},
    )


def _convention(flags: EvaluationFlags, truth: Truth | None = None) -> Convention:
    """Without a preset, the flags change the truth's convention."""
    changes = {name: value for name, value in flags.given().items() if name in RULES}
    if flags.ranking.preset is not None:
        return Convention.preset(flags.ranking.preset, **changes)
    return with_rules(as_convention(None if truth is None else truth.convention), changes)


@contextmanager
def runner_for(flags: EvaluationFlags) -> Iterator[Runner]:
    if flags.scheduler is None:
        yield Runner(flags.threads, flags.device)
        return
    distributed = import_extra("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(flags.scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {flags.scheduler}: {error}") from error
    with client:
        yield Runner(flags.threads, flags.device, client)


class OneEvaluation:
    """Making one reads the files, and `run` then evaluates. In between, a study asks for its `provenance`."""

    def __init__(
        self,
        flags: Flags,
        checked: CheckedFlags,
        build_task: BuildTask[Flags],
        digests: Digests,
        default_name: str | None = None,
    ) -> None:
        self.flags: EvaluationFlags = flags
        self.checked, self.digests = checked, digests
        self.inputs = inputs = Inputs(flags, digests)
        try:
            self.task = task = build_task(inputs, flags)
            scores = (
                corrected(task.scores, inputs, flags) if isinstance(flags, EmbeddingFlags) else task.scores
            )
            self.scores = with_second_stage(scores, task, inputs)
            self.setup = self._set_up()
        except InputError as error:
            if inputs.bundle_may_be_a_stray_file:
                raise InputError(f"{error} {about_unused_bundle(inputs)}") from error
            raise
        self.name = flags.name or task.name or default_name or inputs.sources.paths[0].stem
        self.tags = checked_tags(checked.tags, self.setup.code_lengths.values())
        self.notes = tuple(dict.fromkeys(inputs.notes))
        self.warnings = [*inputs.warnings, *about_unused_flags(inputs)]

    def _set_up(self) -> Setup:
        setup = set_up(self.scores, self.task.truth)
        if not (group_files := self.flags.group_files()):
            return setup
        counts = {count for count in setup.extent[:2] if count}
        groups = {name: self.inputs.group(name, source, counts) for name, source in group_files.items()}
        return set_up(self.scores, self.task.truth, groups=groups)

    def provenance(self, saved: Path) -> dict[str, Any]:
        """Digests of all that decides a result saved there: one for each file, and one for all the rest.

        The last is None where a file has no digest, as a pipe has none.
        """

        def from_saved(source: str) -> str:
            try:
                path, selector = locate(source)
            except InputError:  # It went unused.
                return source
            return f"{seen_from(saved, path)}:{selector}"

        paths, given = self.inputs.sources.paths, self.flags.with_files(from_saved).given()
        rest = {
            "command": type(self.flags).__name__,
            "flags": {name: value for name, value in given.items() if name not in LEAVE_RESULT_ALONE},
            "saved as it is": [self.name, self.tags, self.notes, self.warnings],
            # No file's digest shows where a link to a folder leads, or which images --image-root holds.
            "folders": [seen_from(saved, path.resolve()) for path in paths if path.is_dir()],
            "pictures": [
                (side.names.tolist(), side.root and side.root.resolve()) for side in self.task.pictures or ()
            ],
        }
        digest = hashlib.sha256(json.dumps(rest, sort_keys=True, default=str).encode()).hexdigest()
        return {
            "files": self.digests.records(paths, saved),
            "options": digest if all(map(self.digests.of, paths)) else None,
        }

    def run(self, runner: Runner) -> Printout:
        """Evaluate, and write the files that the flags ask for."""
        flags, task, setup, metrics = self.flags, self.task, self.setup, self.checked.metrics
        check_outputs([flags.output, flags.report, run_path(flags)], self.inputs.sources.paths)
        curves = [*(flags.curve or []), *(task.usual_curves if flags.output or flags.report else [])]
        convention = _convention(flags, task.truth)
        saved_run = (
            SavedRun(setup.under(convention), flags)
            if isinstance(flags, RunFlags) and flags.save_run
            else None
        )
        result = evaluate_setup(
            setup, metrics, curves, convention, runner, flags.progress, self.checked.thresholds
        )
        printout = self.printout(result, runner)
        if flags.ranking.audit:
            result.details.audit = to_plain(audit_setup(setup, runner, metrics, convention, task.pictures))
        if task.truth_with_junk is not None:
            result.details.correction[""]["truth_with_junk"] = task.truth_with_junk
        result.name, result.tags = self.name, self.tags
        result.protocol = "; ".join(dict.fromkeys(filter(None, [*result.protocol.split("; "), *self.notes])))
        told = [MAY_BE_PACKED] if any("--packed-bits" in text for text in result.warnings) else []
        warnings = [text for text in self.warnings if text not in told]
        result.warnings = list(dict.fromkeys([*warnings, *result.warnings]))
        self._write_files(result, runner)
        if saved_run:
            saved_run.write(runner)
            result.warnings += saved_run.warnings
        return printout

    def printout(self, result: Result, runner: Runner) -> Printout:
        """An explanation is not saved, so it is worked out even for a result that is up to date."""
        explanation, metrics, claim = None, self.checked.metrics, self.checked.claim
        if self.flags.ranking.explain or claim:
            explanation = explain_with(
                self.scores, self.task.truth, metrics, claim, runner, result.convention
            )
        return Printout(result, self.notes, explanation)

    def _write_files(self, result: Result, runner: Runner) -> None:
        flags, setup, pictures = self.flags, self.setup.under(result.convention), self.task.pictures
        if keep_top := flags.ranking.keep_top:
            result.details.items = keep_items(setup, keep_top, pictures, runner, flags.output)
        if flags.output:
            result.details.inputs = self.provenance(flags.output)
            result.save(flags.output)
        if flags.report:
            from rankgauge.reports.page import TOP, write_report  # It loads Matplotlib.

            if not keep_top:
                hardest = {scope: queries_to_keep(result, scope) for scope in setup.scopes}
                result.details.items = keep_items(setup, TOP, pictures, runner, hardest=hardest)
            result.warnings = list(dict.fromkeys([*result.warnings, *write_report(result, flags.report)]))


def _write_submission(evaluation: OneEvaluation, files: dict[Path, ServerFile], runner: Runner) -> None:
    """A test split without answers has no figures, so the files' names are printed in their place."""
    check_outputs(files, evaluation.inputs.sources.paths)
    warnings = write_server_files(evaluation.setup, files, runner)
    warnings = [*evaluation.warnings, *evaluation.setup.input_warnings, *warnings]
    tell("note", evaluation.notes)
    tell("warning", warnings)
    names = list(map(str, files))
    print(strict_json({"files": names, "warnings": warnings}) if evaluation.flags.json else "\n".join(names))


def run_once(flags: Flags, build_task: BuildTask[Flags]) -> None:
    checked = check_flags(flags)
    check_result_name(flags.output)
    check_report_name(flags.report)
    saved_run = run_path(flags)
    check_outputs([flags.output, flags.report, saved_run], [])  # before the inputs, which may take long
    with runner_for(flags) as runner:
        evaluation = OneEvaluation(flags, checked, build_task, Digests())
        if saved_run and (files := server_files(evaluation.setup, saved_run)):
            _write_submission(evaluation, files, runner)
            return
        printout = evaluation.run(runner)
    tell("note", printout.notes)
    tell("warning", printout.result.warnings)
    print(strict_json(as_document(printout, flags)) if flags.json else as_text(printout, flags))
