"""What the four evaluating commands do once they have scores and truth."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.atomic import check_outputs
from rankgauge.cli.inputs import Files, Inputs, Task
from rankgauge.cli.options import Evaluation, Rules, Shared
from rankgauge.cli.outputs import check_report_name, check_result_name, strict_json
from rankgauge.convention import Convention, as_convention, with_rules
from rankgauge.errors import InputError, import_extra
from rankgauge.evaluation.confusion import as_thresholds
from rankgauge.evaluation.evaluate import evaluate_setup
from rankgauge.evaluation.setup import Setup, set_up
from rankgauge.metrics.measure import Measure, scoped, split_scope
from rankgauge.placement.runner import Runner
from rankgauge.reports.explain import Claim, Explanation, explain_with
from rankgauge.reports.markup import aligned, one_line
from rankgauge.reports.strips import make_strips
from rankgauge.result import Result
from rankgauge.result.tags import checked_tags, tag_from_text
from rankgauge.truth.base import Truth


def _convention(rules: Rules, truth: Truth | None = None) -> Convention:
    """Without a preset, the flags change the truth's own convention."""
    changes = {rule: value for rule, value in asdict(rules).items() if value is not None and rule != "preset"}
    if rules.preset is not None:
        return Convention.preset(rules.preset, **changes)
    return with_rules(as_convention(None if truth is None else truth.convention), changes)


@contextmanager
def _client(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    distributed = import_extra("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        yield client


def _columns(columns: dict[str, Array], rows: Any = slice(None)) -> str:
    """Counts as they are, and rates in percent."""
    shown = [
        [
            str(v) if name == "threshold" or values.dtype.kind == "i" else f"{100 * v:.2f}"
            for v in values[rows]
        ]
        for name, values in columns.items()
    ]
    return aligned([list(columns), *map(list, zip(*shown, strict=True))])


def _print_text(result: Result, curves: dict[str, Any], explanation: Explanation | None) -> None:
    print(result)
    for name, curve in curves.items():
        points = len(curve.get("k", ()))
        ranks = sorted({min(step * 10**power, points) for power in range(10) for step in (1, 2, 5)})
        print(f"\n{name}\n{_columns(curve, np.array(ranks) - 1 if points else slice(None))}")
    for scope, table in result._confusion.items():
        print(f"\n{scope}" if len(result._confusion) > 1 else "", _columns(table), sep="\n")
    if explanation:
        print(f"\n{explanation}")


def _print_json(result: Result, curves: dict[str, Any], explanation: Explanation | None) -> None:
    # The first table keeps its plain columns. Where there are several, each also stands under its scope.
    tables = list(result._confusion.items())
    confusion = dict(tables[0][1]) if tables else {}
    if len(tables) > 1:
        confusion |= {scoped(scope, name): own for scope, table in tables for name, own in table.items()}
    document = {
        "name": result.name,
        "tags": result.tags,
        "measure": result._measure,
        "bits": result.bits,
        "metrics": result.metrics,
        "tie_range": result.tie_range,
        "trials": result.trials,
        "thresholds": result.thresholds,
        "convention": asdict(result.convention),
        "protocol": result.protocol,
        "signature": result.signature,
        "warnings": result.warnings,
        "curves": curves,
        "confusion": confusion,
        "explanation": explanation
        and {
            "metrics": {name: own.metrics for name, own in explanation.results.items()},
            "verdict": explanation.verdict,
        },
    }
    optional = ("curves", "confusion", "explanation")
    print(strict_json({key: value for key, value in document.items() if value or key not in optional}))


def _write_files(task: Task, setup: Setup, result: Result, options: Evaluation, runner: Runner) -> None:
    if options.output:
        result.save(options.output)
    if options.report:
        from rankgauge.reports.report import write_report

        strips, problems = make_strips(setup, result, *task.pictures, runner) if task.pictures else ([], [])
        result.warnings += problems
        write_report(result, options.report, strips)


def assignments(flag: str, given: list[str] | None, example: str) -> dict[str, str]:
    """Repeated NAME=VALUE flags, as a dict."""
    found: dict[str, str] = {}
    for text in given or []:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value or found.setdefault(name, value) != value:
            raise InputError(
                f"{flag} takes each name once with its value, as in {flag} {example}, not {text!r}."
            )
    return found


def run(bundle: str | None, files: Files, shared: Shared, build: Callable[[Inputs], Task]) -> None:
    options = shared.evaluation
    _convention(shared.rules)  # A misspelt rule is refused before the files are read.
    claim = None if options.claimed is None else Claim.parse(options.claimed)
    metrics = options.metric and [
        str(Measure.parse(name)) for given in options.metric for name in given.split(",")
    ]
    thresholds = as_thresholds(options.confusion) if options.confusion else None
    tags = {
        name: tag_from_text(text) for name, text in assignments("--tag", options.tag, "dataset=COCO").items()
    }
    group_files = assignments("--group", options.group, "site=sites.txt")
    check_result_name(options.output)
    check_report_name(options.report)
    # Once before the files are read, which may take long, and again when it is known which they are.
    check_outputs([options.output, options.report], [])
    inputs = Inputs(bundle, files, shared)
    task = build(inputs)
    setup, convention = set_up(task.scores, task.truth), _convention(shared.rules, task.truth)
    if group_files:
        counts = {count for count in setup.extent[:2] if count}
        groups = {name: inputs.group(name, source, counts) for name, source in group_files.items()}
        setup = set_up(task.scores, task.truth, groups=groups)
    tags = checked_tags(tags, setup.sources[0].bits)
    check_outputs([options.output, options.report], inputs.sources.paths)
    curves = [*(options.curve or []), *(task.usual_curves if options.output or options.report else [])]
    clauses, explanation = list(dict.fromkeys(inputs.protocol)), None
    with _client(options.scheduler) as client:
        runner = Runner(options.threads, options.device, client)
        result = evaluate_setup(setup, metrics, curves, convention, runner, options.progress, thresholds)
        if options.explain or claim:
            explanation = explain_with(task.scores, task.truth, metrics, claim, runner, result.convention)
        result.name, result.tags = options.name or task.name or inputs.sources.paths[0].stem, tags
        result.protocol = "; ".join(dict.fromkeys([*setup.protocol, *clauses]))
        result.warnings = list(dict.fromkeys([*inputs.warnings, *result.warnings]))
        _write_files(task, setup, result, options, runner)
    for kind, messages in (("note", clauses), ("warning", result.warnings)):
        for message in messages:
            print(f"{kind}: {one_line(message)}", file=sys.stderr)
    asked = {Measure.parse_curve(name).name for name in options.curve or []}
    shown = {name: curve for name, curve in result.curves.items() if split_scope(name)[1] in asked}
    (_print_json if options.json else _print_text)(result, shown, explanation)
