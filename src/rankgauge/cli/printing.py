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
from rankgauge.auditing.audit_result import TITLES, from_plain
from rankgauge.cli.commands.shared_flags import EvaluationFlags
from rankgauge.io.markup import aligned, one_line
from rankgauge.metrics.measure import Measure, scoped, split_scope
from rankgauge.reports.statistics.groups import breakdown
from rankgauge.result import Result, measures_of

if TYPE_CHECKING:
    from rankgauge import Comparison, Explanation

_FEW_THRESHOLDS, _MOST_GROUPS = 30, 50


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
    if axis == "edges":
        bins = zip(values[:-1], values[1:], curve["matches"], curve["others"], strict=True)
        rows = [[f"{low:.6g}", f"{high:.6g}", *map(str, counts)] for low, high, *counts in bins]
        return aligned([["from", "to", "matches", "others"], *rows])
    points = len(values)
    if axis == "radius" or (axis != "k" and points <= _FEW_THRESHOLDS):
        return _columns(curve, small_rates=axis == "threshold")
    places = {min(step * 10**power, points) for power in range(10) for step in (1, 2, 5)}
    if axis != "k":
        places |= {points * tenth // 10 for tenth in range(1, 11)}
    return _columns(curve, np.array(sorted(places)) - 1, small_rates=axis == "threshold")


def _group_figures(result: Result, flags: EvaluationFlags) -> list[dict[str, Any]]:
    """For each value of each --group in each scope: its queries, and the metrics with a value per query."""
    asked = {split_scope(name)[1] for name in flags.group_files()}
    figures: dict[tuple[str, int | str], dict[str, Any]] = {}
    for scoped_group in result.query_groups:
        scope, group = split_scope(scoped_group)
        keys = [key for key in result.per_query if split_scope(key)[0] == scope and key in result.metrics]
        for key in keys if group in asked else []:
            for value, (figure, queries) in breakdown(result, key, group).items():
                entry = figures.setdefault(
                    (scoped_group, value),
                    {"group": group, "value": value, "scope": scope, "queries": 0, "metrics": {}},
                )
                entry["metrics"][key], entry["queries"] = figure, max(queries, entry["queries"])
    return list(figures.values())


def _first_columns(results: list[Result]) -> list[list[str]]:
    """What tells a study's results apart: the head, and then a row for each."""
    tags = list(dict.fromkeys(name for result in results for name in result.tags))
    rows = [[str(result.name), *(str(result.tags.get(name, "–")) for name in tags)] for result in results]
    return [["method", *tags], *rows]


def _shown(metrics: Mapping[str, float], keys: Iterable[str]) -> list[str]:
    return [Measure.of_key(key).show(metrics[key]) if key in metrics else "–" for key in keys]


def as_group_rows(results: list[Result], flags: EvaluationFlags) -> list[str]:
    """A table for each --group and scope. Of several results, each row says which it is of."""
    head, *starts = _first_columns(results) if len(results) > 1 else [[], []]
    tables: dict[tuple[str, str], list[tuple[list[str], dict[str, Any]]]] = {}
    for start, result in zip(starts, results, strict=True):
        for entry in _group_figures(result, flags):
            tables.setdefault((entry["group"], entry["scope"]), []).append((start, entry))
    texts = []
    for (group, _), entries in tables.items():
        if len(entries) > _MOST_GROUPS * len(results):
            texts.append(f"{group} has more than {_MOST_GROUPS} values. --json gives the figures of each.")
            continue
        keys = list(dict.fromkeys(key for _, entry in entries for key in entry["metrics"]))
        rows = [
            [*start, str(entry["value"]), str(entry["queries"]), *_shown(entry["metrics"], keys)]
            for start, entry in entries
        ]
        texts.append(aligned([[*head, group, "queries", *keys], *rows]))
    return texts


def as_text(printout: Printout, flags: EvaluationFlags) -> str:
    result = printout.result
    parts = [str(result), *as_group_rows([result], flags)]
    parts += [f"{name}\n{curve_text(curve)}" for name, curve in _asked_curves(result, flags).items()]
    for scope, table in result.details.confusion.items():
        parts.append(f"{scope}\n{_columns(table)}" if len(result.details.confusion) > 1 else _columns(table))
    if result.details.audit:
        parts.append(str(from_plain(result.details.audit)))
    if printout.explanation:
        parts.append(str(printout.explanation))
    return "\n\n".join(parts)


def _without_tagged_direction(result: Result) -> dict[str, float]:
    """The metrics. A direction that has a column as a tag is not repeated in their keys."""
    if "direction" not in result.tags:
        return dict(result.metrics)
    return {
        scoped(result.details.scope_of(measure.scope).split, measure.name): result.metrics[key]
        for key, measure in measures_of(result).items()
    }


def as_rows(results: list[Result]) -> str:
    """One line for each result of a study."""
    head, *starts = _first_columns(results)
    by_key = list(map(_without_tagged_direction, results))
    keys = list(dict.fromkeys(key for metrics in by_key for key in metrics))
    checks = list(TITLES) if all(result.details.audit for result in results) else []
    rows = [[*head, *keys, *checks]]
    for start, metrics, result in zip(starts, by_key, results, strict=True):
        leads = [
            "–" if check in result.details.audit["unchecked"] else str(len(result.details.audit[check]))
            for check in checks
        ]
        rows.append([*start, *_shown(metrics, keys), *leads])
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
        "groups": _group_figures(result, flags),
        "curves": _asked_curves(result, flags),
        "confusion": confusion,
        "audit": result.details.audit,
        "explanation": explanation
        and {
            "metrics": {name: variant.metrics for name, variant in explanation.results.items()},
            "verdict": explanation.verdict,
        },
    }
    optional = ("groups", "curves", "confusion", "audit", "explanation")
    return {key: value for key, value in document.items() if value or key not in optional}
