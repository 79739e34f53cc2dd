"""Methods side by side, with what their differences can bear."""

import math
import zlib
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError, unknown, warn_caller, whole_number
from rankgauge.metrics.aggregate import Estimate
from rankgauge.metrics.measure import Measure, listed, scoped, split_scope
from rankgauge.reports import resampling
from rankgauge.reports.comparison import Cell, Column, Comparison
from rankgauge.reports.methods import (
    Methods,
    Results,
    by_bits,
    by_method,
    common_metrics,
    everything,
    lengths,
    spans_lengths,
)
from rankgauge.reports.mixing import mixing_warnings, rule_changes, truths
from rankgauge.result import Result

_RESAMPLES = 10_000


def _check_conventions(methods: Methods) -> None:
    first_name, (first, *_) = next(iter(methods.items()))
    for name, results in methods.items():
        for result in results:
            if changes := rule_changes(first, result):
                raise InputError(
                    f"Cannot pair {first_name!r} with {name!r}: the convention differs "
                    f"({changes}). Evaluate both under the same one."
                )


def _check_truths(trials: Methods, columns: list[Column]) -> None:
    (first_name, first), *others = truths(trials, [column.metric for column in columns]).items()
    for name, own in others:
        if own == first or len({*own, *first}) == 1:
            continue
        if len(own) != len(first):
            reason = f"their truth differs, and {len(first)} trial(s) cannot be paired with {len(own)}"
        else:
            trial = next(number for number in range(len(own)) if own[number] != first[number])
            where = f" in trial {trial + 1}" if len(own) > 1 else ""
            reason = f"their truth differs{where} ({first[trial]} against {own[trial]})"
        raise InputError(
            f"Cannot pair {first_name!r} with {name!r}: {reason}. Labels, rules and queries must match."
        )


def _unit_names(result: Result, scope: str, count: int) -> Array:
    """Each query's unit, by a name that is the same in every trial."""
    unit = result._scopes[scope].unit
    if unit != "query":
        return result.query_groups[scoped(scope, unit)].astype(str)
    classes = dict(result.query_groups).get(scoped(scope, "class"), np.zeros(0))
    # Trials that share their queries' classes are taken to share their queries.
    return np.char.add(f"{_checksum(classes)}/{count}/", np.arange(count).astype(str))


def _checksum(classes: Array) -> int:
    if classes.ndim == 1:
        _, first, codes = np.unique(classes, return_index=True, return_inverse=True)
        classes = first[codes]
    return zlib.crc32(classes.astype(np.int64).tobytes())


class _Units:
    """Numbers the units that hold a counted query in any of the results."""

    def __init__(self, results: list[Result]) -> None:
        self.kind = "query"
        names, counted = {}, [np.zeros(0, str)]
        for result in results:
            for scope, own in result._scopes.items():
                values = [each for key, each in result.per_query.items() if split_scope(key)[0] == scope]
                if not values:
                    continue
                if (result._fingerprint, scope) not in names:
                    self.kind, names[result._fingerprint, scope] = (
                        own.unit,
                        _unit_names(result, scope, len(values[0])),
                    )
                counted.append(np.unique(names[result._fingerprint, scope][~np.isnan(values).all(axis=0)]))
        known = np.unique(np.concatenate(counted))
        self.count = len(known)
        self._numbers = {key: np.searchsorted(known, own) for key, own in names.items()}

    def estimate(self, trials: list[Result], name: str) -> Estimate | None:
        samples = []
        for result in trials:
            if (own := result._estimate(Measure.of_key(name))) is None:
                return None
            samples += [
                each._replace(units=self._numbers[result._fingerprint, each.scope]) for each in own.samples
            ]
        return own and replace(own, samples=samples)


def _summary(trials: list[Result], name: str) -> tuple[Cell, float]:
    """A cell without its statistics, and the width of its tie range."""
    values = [result[name] for result in trials]
    width = np.mean([np.ptp(result.tie_range.get(name, (0, 0))) for result in trials])
    return Cell(float(np.mean(values)), float(np.std(values, ddof=1)) if len(values) > 1 else None), float(
        width
    )


def _repeated(estimate: Estimate, samples: int) -> Estimate:
    return replace(estimate, samples=estimate.samples * (samples // len(estimate.samples)))


def _fill(
    trials: Methods, columns: list[Column], baseline: str, resamples: int, seed: int
) -> tuple[dict[tuple[str, Column], Cell], str]:
    """The cells of one code length, and what was resampled."""
    _check_truths(trials, columns)
    summaries = {
        (name, column): _summary(own, column.metric) for name, own in trials.items() for column in columns
    }
    cells = {key: cell for key, (cell, _) in summaries.items()}
    for (name, column), (cell, width) in summaries.items():
        if name != baseline and baseline in trials:
            base, base_width = summaries[baseline, column]
            cells[name, column] = replace(
                cell, within_ties=abs(cell.value - base.value) < max(width, base_width)
            )

    units = _Units(everything(trials))
    found = {(name, column): units.estimate(trials[name], column.metric) for name, column in cells}
    estimates = {key: own for key, own in found.items() if own is not None and units.count > 1}
    if estimates:
        for key, interval in zip(
            estimates,
            resampling.intervals([*estimates.values()], units.count, resamples, seed),
            strict=True,
        ):
            cells[key] = replace(cells[key], interval=interval)
    pairs = {}
    for name, column in (key for key in estimates if key[0] != baseline and baseline in trials):
        ours, theirs = estimates[name, column], estimates[baseline, column]
        samples = math.lcm(len(ours.samples), len(theirs.samples))
        pairs[name, column] = _repeated(ours, samples), _repeated(theirs, samples)
    raw = dict(zip(pairs, resampling.p_values([*pairs.values()], units.count, resamples, seed), strict=True))
    for column in columns:
        family = [key for key in raw if key[1] == column]
        for key, p in zip(family, resampling.holm([raw[key] for key in family]), strict=True):
            cells[key] = replace(cells[key], p=p)
    return cells, units.kind


def compare(
    results: Results,
    metrics: Iterable[str] | str | None = None,
    *,
    baseline: str | None = None,
    resamples: int = _RESAMPLES,
    seed: int = 0,
) -> Comparison:
    """Methods in rows and metrics in columns, with 95% intervals and p-values against the baseline.

    `results` maps each method's name to its result or results: those of different `bits` are columns, and
    those of equal `bits` are trials. The baseline defaults to the first method. Queries are resampled, or
    whole identities or images where queries share them. p-values have Holm's correction in each column.
    Trials or code lengths that look like different data sets or methods give an `InputWarning`.
    """
    methods = by_method(results)
    comparison = compare_quietly(methods, metrics, baseline, resamples, seed)
    warn_caller(mixing_warnings(methods))
    return comparison


def compare_quietly(
    methods: Methods,
    metrics: Iterable[str] | str | None = None,
    baseline: str | None = None,
    resamples: int = _RESAMPLES,
    seed: int = 0,
) -> Comparison:
    """`compare` for callers that pass on `mixing_warnings` in their own way."""
    resamples, seed = whole_number(resamples, "resamples"), whole_number(seed, "seed", 0)
    baseline = next(iter(methods)) if baseline is None else str(baseline)
    if baseline not in methods:
        raise unknown("baseline", baseline, methods)
    _check_conventions(methods)
    names = common_metrics(methods, None if metrics is None else listed(metrics))
    groups: dict[int | None, Methods] = {None: methods}
    if spans_lengths(methods):
        names = common_metrics(methods, [Measure.of_key(names[0]).name]) if metrics is None else names
        split = {name: by_bits(own) for name, own in methods.items()}
        groups = {
            b: {n: own[b] for n, own in split.items() if b in own} for b in lengths(everything(methods))
        }
    cells: dict[tuple[str, Column], Cell] = {}
    unit = "query"
    for bits, trials in groups.items():
        filled, unit = _fill(trials, [Column(name, bits) for name in names], baseline, resamples, seed)
        cells |= filled
    columns = [Column(name, bits) for name in names for bits in groups]
    return Comparison(list(methods), columns, cells, baseline, unit, resamples)
