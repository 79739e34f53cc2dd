"""The saved form of a result. Every released format version must stay readable."""

from dataclasses import asdict
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.convention import Convention
from rankgauge.errors import InputError
from rankgauge.metrics.curves import CURVES
from rankgauge.metrics.metric import Metric, split_direction

FORMAT_VERSION = 1


def _nulls_for_nan(values: Array) -> list[Any]:
    return list(np.where(np.isnan(values), np.array(None), values).tolist())


def _lists(arrays: dict[str, Array]) -> dict[str, Any]:
    return {name: values.tolist() for name, values in arrays.items()}


def to_document(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "rankgauge": fields["_version"],
        "name": fields["name"],
        "measure": fields["_measure"],
        "bits": fields["bits"],
        "convention": asdict(fields["convention"]),
        "sizes": list(fields["_sizes"]),
        "truth": fields["_fingerprint"],
        "metrics": dict(fields["metrics"]),
        "tie_range": {name: list(ends) for name, ends in fields["tie_range"].items()},
        "warnings": list(fields["warnings"]),
        "per_query": {name: _nulls_for_nan(values) for name, values in fields["per_query"].items()},
        "query_groups": _lists(fields["query_groups"]),
        "query_weights": _lists(fields["_weights"]),
        "query_folds": _lists(fields["_folds"]),
        # A curve's axis just counts its points, so it is not stored.
        "curves": {
            name: _lists(
                {column: values for column, values in curve.items() if column not in ("k", "radius")}
            )
            for name, curve in fields["curves"].items()
        },
    }


def _vector(values: Any, dtype: type = float) -> Array:
    vector: Array = np.array(values, dtype)
    if vector.ndim != 1:
        raise ValueError("a list of numbers is malformed")
    return vector


def _curve(name: str, stored: dict[str, Any]) -> dict[str, Array]:
    axis, *columns = CURVES[split_direction(name)[1]]
    values = np.array([_vector(stored[column]) for column in columns])
    return {axis: np.arange(values.shape[1]) + (axis == "k"), **dict(zip(columns, values, strict=True))}


def _check_lengths(fields: dict[str, Any]) -> None:
    named = [*fields["per_query"].items(), *fields["query_groups"].items()]
    lengths = {(split_direction(name)[0], len(values)) for name, values in named}
    lengths |= {(way, len(values)) for part in ("_weights", "_folds") for way, values in fields[part].items()}
    if len(lengths) != len(dict(lengths)):
        raise ValueError("its per-query lists differ in length")


def from_document(document: Any) -> dict[str, Any]:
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
    queries, gallery = document["sizes"]
    fields = {
        "name": None if document["name"] is None else str(document["name"]),
        "bits": None if document["bits"] is None else int(document["bits"]),
        "convention": Convention(**document["convention"]),
        "metrics": {str(Metric.parse(name)): float(value) for name, value in document["metrics"].items()},
        "tie_range": {name: (float(low), float(high)) for name, (low, high) in document["tie_range"].items()},
        "per_query": {name: _vector(values) for name, values in document["per_query"].items()},
        "curves": {name: _curve(name, stored) for name, stored in document["curves"].items()},
        "query_groups": {name: np.array(values) for name, values in document["query_groups"].items()},
        "warnings": [str(warning) for warning in document["warnings"]],
        "_version": str(document["rankgauge"]),
        "_measure": str(document["measure"]),
        "_sizes": (int(queries), None if gallery is None else int(gallery)),
        "_fingerprint": str(document["truth"]),
        "_weights": {way: _vector(values) for way, values in document["query_weights"].items()},
        "_folds": {way: _vector(values, int) for way, values in document["query_folds"].items()},
    }
    _check_lengths(fields)
    return fields
