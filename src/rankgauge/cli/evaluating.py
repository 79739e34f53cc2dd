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
from rankgauge.convention import Convention
from rankgauge.errors import InputError, import_extra
from rankgauge.evaluation.confusion import confusion_quietly
from rankgauge.evaluation.evaluate import evaluate_quietly
from rankgauge.evaluation.runner import Runner
from rankgauge.metrics.metric import Metric
from rankgauge.reports.explain import Claim, Explanation, explain_with
from rankgauge.reports.markup import aligned, one_line
from rankgauge.reports.strips import make_strips
from rankgauge.result import Result


def _convention(rules: Rules) -> Convention:
    changes = {rule: value for rule, value in asdict(rules).items() if value is not None and rule != "preset"}
    return Convention(**changes) if rules.preset is None else Convention.preset(rules.preset, **changes)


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


def _print_text(result: Result, curves: dict[str, Any], counts: Any, explanation: Explanation | None) -> None:
    print(result)
    for name, curve in curves.items():
        points = len(curve.get("k", ()))
        ranks = sorted({min(step * 10**power, points) for power in range(10) for step in (1, 2, 5)})
        print(f"\n{name}\n{_columns(curve, np.array(ranks) - 1 if points else slice(None))}")
    for extra in (counts and _columns(counts), explanation):
        if extra:
            print(f"\n{extra}")


def _print_json(
    result: Result, protocol: list[str], curves: dict[str, Any], counts: Any, explanation: Explanation | None
) -> None:
    document = {
        "name": result.name,
        "measure": result._measure,
        "bits": result.bits,
        "metrics": result.metrics,
        "tie_range": result.tie_range,
        "convention": asdict(result.convention),
        "signature": result.signature,
        "protocol": protocol,
        "warnings": result.warnings,
        "curves": curves,
        "confusion": counts,
        "explanation": explanation
        and {
            "metrics": {name: own.metrics for name, own in explanation.results.items()},
            "verdict": explanation.verdict,
        },
    }
    optional = ("curves", "confusion", "explanation")
    print(strict_json({key: value for key, value in document.items() if value or key not in optional}))


def _write_files(task: Task, result: Result, options: Evaluation) -> None:
    if options.output:
        result.save(options.output)
    if options.report:
        from rankgauge.reports.report import write_report

        strips, problems = (
            make_strips(task.scores, task.truth, result, *task.pictures) if task.pictures else ([], [])
        )
        result.warnings += problems
        write_report(result, options.report, strips)


def run(bundle: str | None, files: Files, shared: Shared, build: Callable[[Inputs], Task]) -> None:
    options, convention = shared.evaluation, _convention(shared.rules)
    claim = None if options.claimed is None else Claim.parse(options.claimed)
    metrics = options.metric and [
        str(Metric.parse(name)) for given in options.metric for name in given.split(",")
    ]
    check_result_name(options.output)
    check_report_name(options.report)
    # Once before the files are read, which may take long, and again when it is known which they are.
    check_outputs([options.output, options.report], [])
    inputs = Inputs(bundle, files, shared)
    task = build(inputs)
    check_outputs([options.output, options.report], inputs.sources.paths)
    curves = [*(options.curve or []), *(task.usual_curves if options.output or options.report else [])]
    counts = explanation = None
    with _client(options.scheduler) as client:
        runner = Runner(options.threads, options.device, client)
        result = evaluate_quietly(
            task.scores, task.truth, metrics, curves, convention, None, runner, options.progress
        )
        if options.confusion:
            counts = confusion_quietly(task.scores, task.truth, options.confusion, runner)
            counts = {"threshold": np.array(options.confusion), **counts}
        if options.explain or claim:
            explanation = explain_with(task.scores, task.truth, metrics, claim, runner, result.convention)
    result.name = options.name or task.name or inputs.sources.paths[0].stem
    result.warnings = list(dict.fromkeys([*inputs.warnings, *result.warnings]))
    protocol = list(dict.fromkeys(inputs.protocol))
    _write_files(task, result, options)
    for kind, messages in (("note", protocol), ("warning", result.warnings)):
        for message in messages:
            print(f"{kind}: {one_line(message)}", file=sys.stderr)
    asked = {name.lower().partition("@")[0] for name in options.curve or []}
    shown = {name: curve for name, curve in result.curves.items() if name.rpartition("/")[2] in asked}
    if options.json:
        _print_json(result, protocol, shown, counts, explanation)
    else:
        _print_text(result, shown, counts, explanation)
