"""An evaluation's result on stdout, as text or as JSON."""

import sys
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.auditing.model import TITLES, from_plain
from rankgauge.cli.one_evaluation import Evaluated
from rankgauge.cli.options import Evaluation
from rankgauge.io.markup import aligned, one_line
from rankgauge.metrics.measure import Measure, scoped, split_scope
from rankgauge.result import Result, measures_of

_FEW_THRESHOLDS = 30


def tell(kind: str, messages: Iterable[str]) -> None:
    for message in messages:
        print(f"{kind}: {one_line(message)}", file=sys.stderr)


def _asked_curves(result: Result, options: Evaluation) -> dict[str, dict[str, Array]]:
    asked = {Measure.parse_curve(name).name for name in options.curve or []}
    return {name: curve for name, curve in result.curves.items() if split_scope(name)[1] in asked}


def _columns(columns: dict[str, Array], rows: Any = slice(None), small_rates: bool = False) -> str:
    """Counts and thresholds as they are, and rates in percent."""

    def cell(name: str, value: Any) -> str:
        if name == "threshold" or value.dtype.kind == "i":
            return str(value)
        return (
            f"{100 * value:.2g}"
            if (small_rates or name == "far") and 0 < value < 1e-3
            else f"{100 * value:.2f}"
        )

    shown = [[cell(name, value) for value in values[rows]] for name, values in columns.items()]
    heads = ["far (%)" if name == "far" else name for name in columns]  # tar@far=F names it as a fraction
    return aligned([heads, *map(list, zip(*shown, strict=True))])


def curve_text(curve: dict[str, Array]) -> str:
    """Long curves are thinned, most sparingly at their start. --json has every point."""
    axis, values = next(iter(curve.items()))
    points = len(values)
    if axis == "radius" or (axis != "k" and points <= _FEW_THRESHOLDS):
        return _columns(curve, small_rates=axis == "threshold")
    places = {min(step * 10**power, points) for power in range(10) for step in (1, 2, 5)}
    if axis != "k":
        places |= {points * tenth // 10 for tenth in range(1, 11)}
    return _columns(curve, np.array(sorted(places)) - 1, small_rates=axis == "threshold")


def as_text(evaluated: Evaluated, options: Evaluation) -> str:
    result = evaluated.result
    parts = [str(result)]
    parts += [f"{name}\n{curve_text(curve)}" for name, curve in _asked_curves(result, options).items()]
    for scope, table in result.details.confusion.items():
        parts.append(f"{scope}\n{_columns(table)}" if len(result.details.confusion) > 1 else _columns(table))
    if result.details.audit:
        parts.append(str(from_plain(result.details.audit)))
    if evaluated.explanation:
        parts.append(str(evaluated.explanation))
    return "\n\n".join(parts)


def as_rows(results: list[Result]) -> str:
    """One line for each result of a study."""
    tags = list(dict.fromkeys(name for result in results for name in result.tags))
    measures = {key: measure for result in results for key, measure in measures_of(result).items()}
    checks = list(TITLES) if all(result.details.audit for result in results) else []
    rows = [["method", *tags, *measures, *checks]]
    for result in results:
        metrics = dict(result.metrics)
        values = [measure.show(metrics[key]) if key in metrics else "–" for key, measure in measures.items()]
        leads = [
            "–" if own in result.details.audit["unchecked"] else str(len(result.details.audit[own]))
            for own in checks
        ]
        rows.append([str(result.name), *(str(result.tags[name]) for name in tags), *values, *leads])
    return aligned(rows)


def as_document(evaluated: Evaluated, options: Evaluation) -> dict[str, Any]:
    result, explanation = evaluated.result, evaluated.explanation
    # The first table keeps its plain columns. Where there are several, each also stands under its scope.
    tables = list(result.details.confusion.items())
    confusion = dict(tables[0][1]) if tables else {}
    if len(tables) > 1:
        confusion |= {scoped(scope, name): own for scope, table in tables for name, own in table.items()}
    document = {
        "name": result.name,
        "tags": result.tags,
        "measure": result.details.measure,
        "bits": result.bits,
        "metrics": result.metrics,
        "tie_range": result.tie_range,
        "trials": result.trials,
        "thresholds": result.thresholds,
        "convention": asdict(result.convention),
        "protocol": result.protocol,
        "signature": result.signature,
        "warnings": result.warnings,
        "curves": _asked_curves(result, options),
        "confusion": confusion,
        "audit": result.details.audit,
        "explanation": explanation
        and {
            "metrics": {name: own.metrics for name, own in explanation.results.items()},
            "verdict": explanation.verdict,
        },
    }
    optional = ("curves", "confusion", "audit", "explanation")
    return {key: value for key, value in document.items() if value or key not in optional}
