"""One evaluation by an evaluating command: from its files to its result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass

from rankgauge.arrays import Array
from rankgauge.auditing.audit import audit_setup
from rankgauge.auditing.model import to_plain
from rankgauge.cli.correcting import corrected
from rankgauge.cli.given import Given, assignments
from rankgauge.cli.inputs import Inputs, Task
from rankgauge.cli.options import Evaluation, Rules, Shared
from rankgauge.cli.unused_flags import about_unused_flags
from rankgauge.convention import Convention, as_convention, with_rules
from rankgauge.errors import InputError, import_extra, whole_number
from rankgauge.evaluation.confusion import as_thresholds
from rankgauge.evaluation.evaluate import evaluate_setup
from rankgauge.evaluation.kept_items import keep_items
from rankgauge.evaluation.setup import Setup, set_up
from rankgauge.io.atomic import check_outputs
from rankgauge.metrics.measure import Measure
from rankgauge.placement.runner import Runner
from rankgauge.reports.explain import Claim, Explanation, explain_with
from rankgauge.reports.methods import hardest_first
from rankgauge.result import Result
from rankgauge.result.provenance import Digests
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
    # What a study adds: a name that outranks the file's, and a digest of the options to save.
    default_name: str | None = None
    options_digest: str | None = None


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
        result._items = keep_items(setup, options.keep_top, task.pictures, runner, options.output)
    if options.output:
        result.save(options.output)
    if options.report:
        from rankgauge.reports.page.examples import TOP
        from rankgauge.reports.report import write_report

        if not options.keep_top:
            hardest = {scope: hardest_first(result, scope)[1] for scope in setup.scopes}
            result._items = keep_items(setup, TOP, task.pictures, runner, hardest=hardest)
        problems = write_report(result, options.report)
        result.warnings += problems


def evaluate_once(
    given: Given, build: Build, request: Request, runner: Runner, digests: Digests
) -> Evaluated:
    """Evaluate, and write the files that the flags ask for."""
    options = given.shared.evaluation
    # Once before the files are read, which may take long, and again when it is known which they are.
    check_outputs([options.output, options.report], [])
    # Taken first, so that a file which is rewritten meanwhile counts as changed.
    records = digests.records(given.paths(), options.output) if options.output else {}
    inputs = Inputs(given.bundle, given.files, given.shared)
    task = corrected(build(inputs), inputs, options.correcting)
    inputs.warnings += about_unused_flags(inputs, given.own_options)
    setup, convention = _set_up(task, inputs, given.groups), _convention(given.shared.rules, task.truth)
    tags = checked_tags(request.tags, setup.code_lengths.values())
    check_outputs([options.output, options.report], inputs.sources.paths)

    metrics, claim, explanation = request.metrics, request.claim, None
    curves = [*(options.curve or []), *(task.usual_curves if options.output or options.report else [])]
    result = evaluate_setup(setup, metrics, curves, convention, runner, options.progress, request.thresholds)
    if options.explain or claim:
        explanation = explain_with(task.scores, task.truth, metrics, claim, runner, result.convention)
    if options.audit:
        result._audit = to_plain(audit_setup(setup, runner, metrics, convention))

    notes = tuple(dict.fromkeys(inputs.protocol))
    result.name = options.name or task.name or request.default_name or inputs.sources.paths[0].stem
    result.tags = tags
    if task.with_junk is not None:
        result._correction[""]["truth_with_junk"] = [task.with_junk.fingerprint, task.with_junk.sizes[1]]
    result.protocol = "; ".join(dict.fromkeys([*setup.protocol, *notes]))
    result.warnings = list(dict.fromkeys([*inputs.warnings, *result.warnings]))
    if options.output:
        records = digests.records(inputs.sources.paths, options.output) | records
        result._inputs = {"files": list(records.values()), "options": request.options_digest}
    _write_files(task, setup, result, options, runner)
    return Evaluated(result, notes, explanation)
