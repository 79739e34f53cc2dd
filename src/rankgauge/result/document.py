"""Turns a result into JSON and back. Every released format stays readable, and later ones only add keys."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array
from rankgauge.convention import Convention
from rankgauge.errors import InputError
from rankgauge.metrics.curves import COUNTING_AXES
from rankgauge.metrics.measure import Measure, split_scope
from rankgauge.metrics.registry import CURVES
from rankgauge.result.details import Details, Scope
from rankgauge.result.upgrade import upgraded

FORMAT_VERSION = 3

# Plain JSON that the result only carries: its input files, its items' names and top matches, an audit, and
# what correction was applied.
ATTACHMENTS = ("inputs", "items", "audit", "correction")


def plain(values: Any) -> Any:
    """Numbers as strict JSON holds them: NaN as null, and infinities as "inf" and "-inf"."""
    array = np.asarray(values)
    if array.dtype.kind != "f" or np.isfinite(array).all():
        return array.tolist()
    spelt = np.where(np.isinf(array), np.where(array > 0, "inf", "-inf").astype(object), array.astype(object))
    return np.where(np.isnan(array), np.array(None), spelt).tolist()


def plain_columns(arrays: Mapping[str, Any]) -> dict[str, Any]:
    return {name: plain(values) for name, values in arrays.items()}


def to_document(result: dict[str, Any]) -> dict[str, Any]:
    """From the attributes of a result, the JSON that is saved."""
    details: Details = result["details"]
    return {
        "format_version": FORMAT_VERSION,
        "rankgauge": details.version,
        "name": result["name"],
        "tags": dict(result["tags"]),
        "measure": details.measure,
        "bits": result["bits"],
        "convention": asdict(result["convention"]),
        "protocol": result["protocol"],
        "sizes": list(details.sizes),
        "truth": details.fingerprint,
        "scopes": {key: asdict(scope) for key, scope in details.scopes.items()},
        "metrics": dict(result["metrics"]),
        "main": details.main,
        "tie_range": {name: list(ends) for name, ends in result["tie_range"].items()},
        "trials": plain_columns(result["trials"]),
        "thresholds": plain_columns(result["thresholds"]),
        "confusion": {scope: plain_columns(table) for scope, table in details.confusion.items()},
        "warnings": list(result["warnings"]),
        "per_query": plain_columns(result["per_query"]),
        "per_trial": plain_columns(details.per_trial),
        "query_groups": plain_columns(result["query_groups"]),
        "query_names": details.query_names,
        "query_weights": plain_columns(details.weights),
        "query_folds": plain_columns(details.folds),
        "curves": {
            name: plain_columns(
                {column: values for column, values in curve.items() if column not in COUNTING_AXES}
            )
            for name, curve in result["curves"].items()
        },
        **{name: getattr(details, name) for name in ATTACHMENTS},
        **({"upgraded": True} if details.upgraded else {}),
    }


def _numbers(values: Any, dtype: type = float, dimensions: int = 1) -> Array:
    array: Array = np.array(values, dtype)
    if array.ndim != dimensions:
        raise ValueError("a list of numbers is malformed")
    return array


def _curve(name: str, stored: dict[str, Any]) -> dict[str, Array]:
    known = CURVES.get(split_scope(name)[1])
    if split_scope(name)[1] == "score_histogram":
        matches, others = np.array([_numbers(stored[column], np.int64) for column in ("matches", "others")])
        return {
            "edges": _numbers(stored["edges"]).reshape(len(matches) + 1),
            "matches": matches,
            "others": others,
        }
    columns = [column for column in (known.columns if known else stored) if column not in COUNTING_AXES]
    curve = dict(zip(columns, np.array([_numbers(stored[column]) for column in columns]), strict=True))
    if known and (axis := known.columns[0]) in COUNTING_AXES:
        return {axis: np.arange(len(curve[columns[0]])) + COUNTING_AXES[axis], **curve}
    return curve


def _confusion(stored: dict[str, Any]) -> dict[str, Array]:
    return {
        name: _numbers(values, int if name in ("tp", "fp", "fn", "tn") else float)
        for name, values in stored.items()
    }


def _scope(stored: dict[str, Any]) -> Scope:
    return Scope(**{each.name: stored[each.name] for each in fields(Scope) if each.name in stored})


def _check_lengths(result: dict[str, Any]) -> None:
    details: Details = result["details"]
    named = [*result["per_query"].items(), *result["query_groups"].items()]
    named += [(name, values.T) for name, values in details.per_trial.items()]
    lengths = {(split_scope(name)[0], len(values)) for name, values in named}
    lengths |= {
        (scope, len(values))
        for part in (details.weights, details.folds, details.query_names)
        for scope, values in part.items()
    }
    if len(lengths) != len(dict(lengths)):
        raise ValueError("its per-query lists differ in length")
    if missing := dict(lengths).keys() - details.scopes.keys():
        raise KeyError(f"the scope {missing.pop()}")


def _check_version(document: Any) -> None:
    version = document.get("format_version") if isinstance(document, dict) else None
    if not isinstance(version, int) or version < 1:
        raise InputError(
            "it has no format_version, so it is not a saved result. Save one with -o or Result.save."
        )
    if version > FORMAT_VERSION:
        raise InputError(
            f"it has format_version {version}, from a newer rankgauge; this one reads up to "
            f"{FORMAT_VERSION}. Upgrade rankgauge."
        )


def from_document(saved: Any) -> dict[str, Any]:
    """From saved JSON, the attributes of a result."""
    _check_version(saved)
    document = upgraded(saved)
    queries, gallery = document["sizes"]
    result = {
        "name": None if document["name"] is None else str(document["name"]),
        "tags": dict(document["tags"]),
        "bits": None if document["bits"] is None else int(document["bits"]),
        "convention": Convention(**document["convention"]),
        "protocol": str(document["protocol"]),
        "metrics": {str(Measure.of_key(name)): float(value) for name, value in document["metrics"].items()},
        "tie_range": {name: (float(low), float(high)) for name, (low, high) in document["tie_range"].items()},
        "trials": {name: _numbers(values) for name, values in document["trials"].items()},
        "thresholds": {name: float(_numbers([value])[0]) for name, value in document["thresholds"].items()},
        "per_query": {name: _numbers(values) for name, values in document["per_query"].items()},
        "curves": {name: _curve(name, stored) for name, stored in document["curves"].items()},
        "query_groups": {name: as_array(values, name) for name, values in document["query_groups"].items()},
        "warnings": [str(warning) for warning in document["warnings"]],
        "details": Details(
            version=str(document["rankgauge"]),
            measure=str(document["measure"]),
            sizes=(int(queries), None if gallery is None else int(gallery)),
            main=str(document.get("main", "")),
            upgraded=bool(document.get("upgraded")),
            fingerprint=str(document["truth"]),
            scopes={key: _scope(stored) for key, stored in document["scopes"].items()},
            query_names={scope: list(names) for scope, names in document["query_names"].items()},
            weights={scope: _numbers(values) for scope, values in document["query_weights"].items()},
            folds={scope: _numbers(values, int) for scope, values in document["query_folds"].items()},
            per_trial={name: _numbers(values, float, 2) for name, values in document["per_trial"].items()},
            confusion={scope: _confusion(table) for scope, table in document["confusion"].items()},
            **{name: dict(document[name]) for name in ATTACHMENTS},
        ),
    }
    _check_lengths(result)
    return result
