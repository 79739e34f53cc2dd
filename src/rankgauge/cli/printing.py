"""What the commands print: results on stdout, as text or as JSON, and messages on stderr."""

import json
import math
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.auditing.model import TITLES, from_plain
from rankgauge.cli.commands.shared_flags import EvaluationFlags
from rankgauge.io.markup import aligned, one_line
from rankgauge.metrics.measure import Measure, scoped, split_scope
from rankgauge.result import Result, measures_of

if TYPE_CHECKING:
    from rankgauge import Comparison, Explanation

_FEW_THRESHOLDS = 30


@dataclass(frozen=True)
class Printout:
    """All that is printed of one evaluation."""

    result: Result
    notes: tuple[str, ...]
    explanation: "Explanation | None"


def tell(kind: str, messages: Iterable[str]) -> None:
    for message in messages:
        print(f"{kind}: {one_line(message)}", file=sys.stderr)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def strict_json(document: Any) -> str:
    """JSON has no infinity or NaN, so they become null. Arrays become lists."""
    return json.dumps(_plain(document), allow_nan=False)


def print_comparison(comparison: "Comparison") -> None:
    """In a terminal, the best figures are bold rather than between stars."""
    best = r"(?<=  )\*([0-9.]+)\*"
    print(re.sub(best, " \033[1m\\1\033[0m ", str(comparison)) if sys.stdout.isatty() else comparison)


def _asked_curves(result: Result, flags: EvaluationFlags) -> dict[str, dict[str, Array]]:
    asked = {Measure.parse_curve(name).name for name in flags.curve or []}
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


def as_text(printout: Printout, flags: EvaluationFlags) -> str:
    result = printout.result
    parts = [str(result)]
    parts += [f"{name}\n{curve_text(curve)}" for name, curve in _asked_curves(result, flags).items()]
    for scope, table in result.details.confusion.items():
        parts.append(f"{scope}\n{_columns(table)}" if len(result.details.confusion) > 1 else _columns(table))
    if result.details.audit:
        parts.append(str(from_plain(result.details.audit)))
    if printout.explanation:
        parts.append(str(printout.explanation))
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
            "–" if check in result.details.audit["unchecked"] else str(len(result.details.audit[check]))
            for check in checks
        ]
        rows.append([str(result.name), *(str(result.tags[name]) for name in tags), *values, *leads])
    return aligned(rows)


def as_document(printout: Printout, flags: EvaluationFlags) -> dict[str, Any]:
    result, explanation = printout.result, printout.explanation
    # The first table keeps its plain columns. Where there are several, each also stands under its scope.
    tables = list(result.details.confusion.items())
    confusion = dict(tables[0][1]) if tables else {}
    if len(tables) > 1:
        confusion |= {
            scoped(scope, name): column for scope, table in tables for name, column in table.items()
        }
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
        "curves": _asked_curves(result, flags),
        "confusion": confusion,
        "audit": result.details.audit,
        "explanation": explanation
        and {
            "metrics": {name: variant.metrics for name, variant in explanation.results.items()},
            "verdict": explanation.verdict,
        },
    }
    optional = ("curves", "confusion", "audit", "explanation")
    return {key: value for key, value in document.items() if value or key not in optional}
