"""One evaluation by an evaluating command: from its files to its result."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rankgauge.arrays import Array
from rankgauge.auditing.audit import audit_setup
from rankgauge.auditing.model import to_plain
from rankgauge.cli.correcting import corrected
from rankgauge.cli.given import Given, assignments
from rankgauge.cli.inputs import Inputs, Task
from rankgauge.cli.options import Evaluation, Rules, Shared
from rankgauge.cli.unused_flags import about_unused_bundle, about_unused_flags
from rankgauge.convention import Convention, as_convention, with_rules
from rankgauge.errors import InputError, import_extra, whole_number
from rankgauge.evaluation.confusion import as_thresholds
from rankgauge.evaluation.evaluate import evaluate_setup
from rankgauge.evaluation.kept_items import keep_items
from rankgauge.evaluation.setup import Setup, set_up
from rankgauge.io.atomic import check_outputs
from rankgauge.metrics.measure import Measure
from rankgauge.placement.runner import Runner
from rankgauge.reports import hardest_first
from rankgauge.reports.explain import Claim, Explanation, explain_with
from rankgauge.result import Result
from rankgauge.result.provenance import Digests, seen_from
from rankgauge.result.tags import Tag, checked_tags, tag_from_text
from rankgauge.truth.base import Truth

Build = Callable[[Inputs], Task]


@dataclass(frozen=True)
class Request:
    """The flags that can be checked before any file is read."""

    metrics: list[str] | None
    claim: Claim | None
    thresholds: Array | None
    tags: dict[str, Tag]
    default_name: str | None = None  # a study's, which outranks the file's


@dataclass(frozen=True)
class Evaluated:
    result: Result
    notes: tuple[str, ...] = ()
    explanation: Explanation | None = None


def _convention(rules: Rules, truth: Truth | None = None) -> Convention:
    """Without a preset, the flags change the truth's own convention."""
    changes = {rule: value for rule, value in asdict(rules).items() if value is not None and rule != "preset"}
    if rules.preset is not None:
        return Convention.preset(rules.preset, **changes)
    return with_rules(as_convention(None if truth is None else truth.convention), changes)


def checked_request(shared: Shared) -> Request:
    options = shared.evaluation
    _convention(shared.rules)
    if options.keep_top is not None:
        whole_number(options.keep_top, "--keep-top")
        if not (options.output or options.report):
            raise InputError("--keep-top keeps items in the saved result, so it needs -o or --report.")
    claim = None if options.claimed is None else Claim.parse(options.claimed)
    metrics = options.metric and [
        str(Measure.parse(name)) for given in options.metric for name in given.split(",")
    ]
    for name in options.curve or []:
        Measure.parse_curve(name)
    thresholds = as_thresholds(options.confusion) if options.confusion else None
    tags = assignments("--tag", options.tag, "dataset=COCO")
    return Request(metrics, claim, thresholds, {name: tag_from_text(text) for name, text in tags.items()})


@contextmanager
def runner_for(options: Evaluation) -> Iterator[Runner]:
    if options.scheduler is None:
        yield Runner(options.threads, options.device)
        return
    distributed = import_extra("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(options.scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {options.scheduler}: {error}") from error
    with client:
        yield Runner(options.threads, options.device, client)


def _set_up(task: Task, inputs: Inputs, group_files: dict[str, str]) -> Setup:
    setup = set_up(task.scores, task.truth)
    if not group_files:
        return setup
    counts = {count for count in setup.extent[:2] if count}
    groups = {name: inputs.group(name, source, counts) for name, source in group_files.items()}
    return set_up(task.scores, task.truth, groups=groups)


def _write_files(task: Task, setup: Setup, result: Result, options: Evaluation, runner: Runner) -> None:
    if options.keep_top and (options.output or options.report):
        result.details.items = keep_items(setup, options.keep_top, task.pictures, runner, options.output)
    if options.output:
        result.save(options.output)
    if options.report:
        from rankgauge.reports.page import TOP, write_report

        if not options.keep_top:
            hardest = {scope: hardest_first(result, scope)[1] for scope in setup.scopes}
            result.details.items = keep_items(setup, TOP, task.pictures, runner, hardest=hardest)
        problems = write_report(result, options.report)
        result.warnings += problems


@dataclass(frozen=True)
class Prepared:
    """An evaluation whose files have been read."""

    options: Evaluation
    task: Task
    setup: Setup
    convention: Convention
    name: str
    tags: dict[str, Tag]
    notes: tuple[str, ...]
    warnings: list[str]
    paths: list[Path]
    # Digests of the files and of all else that decides the saved result. Empty if nothing is saved.
    provenance: dict[str, Any]


def prepare(given: Given, build: Build, request: Request, digests: Digests) -> Prepared:
    options = given.shared.evaluation
    if options.output:
        for path in given.paths():  # Before it is read, so that a file rewritten meanwhile counts as changed.
            digests.of(path)
    inputs = Inputs(given.bundle, given.files, given.shared)
    try:
        task = corrected(build(inputs), inputs, options.correcting)
        setup = _set_up(task, inputs, given.groups)
    except InputError as error:
        # A bundle of one array is most likely the second file after a flag, and so the cause.
        if (
            inputs.bundle
            and inputs.bundle_is_unused
            and inputs.flags
            and len(inputs.sources.entries(inputs.bundle)) == 1
        ):
            raise InputError(f"{error} {about_unused_bundle(inputs)}") from error
        raise
    warnings = [*inputs.warnings, *about_unused_flags(inputs, given.own_options)]
    name = options.name or task.name or request.default_name or inputs.sources.paths[0].stem
    tags = checked_tags(request.tags, setup.code_lengths.values())
    notes, paths = tuple(dict.fromkeys(inputs.notes)), inputs.sources.paths
    provenance: dict[str, Any] = {}
    if options.output:
        provenance = {"files": digests.records(paths, options.output), "options": None}
        if all(map(digests.of, paths)):
            # These also depend on where links lead and on which images exist, which no file's digest shows.
            pictures = [
                (side.names.tolist(), side.root and side.root.resolve()) for side in task.pictures or ()
            ]
            folders = [seen_from(options.output, path.resolve()) for path in paths if path.is_dir()]
            found = [name, tags, notes, warnings, pictures, folders]
            text = f"{given.digest(options.output)} {found}"
            provenance["options"] = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
    convention = _convention(given.shared.rules, task.truth)
    return Prepared(options, task, setup, convention, name, tags, notes, warnings, paths, provenance)


def explained(prepared: Prepared, request: Request, result: Result, runner: Runner) -> Evaluated:
    explanation = None
    if prepared.options.explain or request.claim:
        scores, truth = prepared.task.scores, prepared.task.truth
        explanation = explain_with(scores, truth, request.metrics, request.claim, runner, result.convention)
    return Evaluated(result, prepared.notes, explanation)


def evaluate_once(prepared: Prepared, request: Request, runner: Runner) -> Evaluated:
    """Evaluate, and write the files that the flags ask for."""
    options, task, setup, convention = prepared.options, prepared.task, prepared.setup, prepared.convention
    check_outputs([options.output, options.report], prepared.paths)
    metrics = request.metrics
    curves = [*(options.curve or []), *(task.usual_curves if options.output or options.report else [])]
    result = evaluate_setup(setup, metrics, curves, convention, runner, options.progress, request.thresholds)
    evaluated = explained(prepared, request, result, runner)
    if options.audit:
        result.details.audit = to_plain(audit_setup(setup, runner, metrics, convention))
    result.name, result.tags = prepared.name, prepared.tags
    if task.with_junk is not None:
        result.details.correction[""]["truth_with_junk"] = [
            task.with_junk.fingerprint,
            task.with_junk.sizes[1],
        ]
    result.protocol = "; ".join(dict.fromkeys([*setup.protocol, *prepared.notes]))
    result.warnings = list(dict.fromkeys([*prepared.warnings, *result.warnings]))
    result.details.inputs = prepared.provenance
    _write_files(task, setup, result, options, runner)
    return evaluated
