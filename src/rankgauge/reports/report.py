"""One self-contained HTML page about some results."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from rankgauge.atomic import FilePath, check_outputs, write_text
from rankgauge.convention import PRESETS, RULES, Convention, resolve
from rankgauge.errors import InputError, warn_caller
from rankgauge.metrics.measure import Measure, scoped, split_scope
from rankgauge.metrics.registry import CURVES
from rankgauge.reports.compare import Request, tabulate
from rankgauge.reports.methods import (
    Methods,
    Results,
    breakdown,
    by_method,
    common_metrics,
    everything,
    hardest_first,
    labelled_by_length,
    scopes,
    spans_lengths,
    telling_tags,
)
from rankgauge.reports.mixing import mixing_warnings
from rankgauge.reports.plots import class_group, panels
from rankgauge.reports.selection import Sources, gather
from rankgauge.reports.strips import Strip
from rankgauge.result import Result

_FIGURES = {
    "pr_radius": "Precision and recall as the Hamming radius grows",
    "pr_rank": "Precision and recall as the ranking deepens",
    "cmc": "Cumulative match characteristic",
}
_HARDEST, _MOST_GROUPS = 10, 100


class Listing(NamedTuple):
    """Rows of plain text under a caption, such as the hardest queries."""

    caption: str
    head: list[str]
    rows: list[list[str]]


def method_sentence(result: Result) -> str:
    """The rules that bear on this result's numbers, in words."""
    curves = (CURVES.get(split_scope(key)[1]) for key in result.curves)
    bearing = {"ties", "no_relevant", *(rule for curve in curves if curve for rule in curve.rules(None))}
    bearing |= {rule for own in result._measures.values() for rule in own.definition.rules(own.parameter)}
    rules = [RULES[rule][value] for rule, value in asdict(result.convention).items() if rule in bearing]
    rules += filter(None, [result.protocol])
    fallback = result.convention.no_relevant or "skip"
    presets = [name for name in PRESETS if resolve(Convention.preset(name), fallback) == result.convention]
    under = f"the {presets[0]} convention" if len(presets) == 1 else "this convention"
    return (
        f"We evaluate with rankgauge {result._version} ({result._measure}) under {under}: {'; '.join(rules)}."
    )


def _labelled(methods: Methods) -> dict[str, Result]:
    return {
        f"{label}, trial {number}" if len(trials) > 1 else label: result
        for label, trials in labelled_by_length(methods).items()
        for number, result in enumerate(trials, 1)
    }


def _tables(methods: Methods) -> tuple[list[str], str]:
    """The comparison's HTML, or where the results cannot be paired, each one's own and the reason."""
    try:
        # A table for each direction, or across code lengths for each metric, keeps them narrow.
        groups: dict[str, list[str]] = {}
        for name in common_metrics(methods):
            groups.setdefault(name if spans_lengths(methods) else split_scope(name)[0], []).append(name)
        blocks = list(dict.fromkeys(tag for results in methods.values() for tag in telling_tags(results)))
        requests = [Request(metrics=group, rows=blocks) for group in groups.values()]
        return [tabulate(methods, request)[0]._repr_html_() for request in requests], ""
    except InputError as error:
        apart = [tabulate({label: [result]}, Request())[0] for label, result in _labelled(methods).items()]
        return [comparison._repr_html_() for comparison in apart], str(error)


def _figures(methods: Methods) -> Iterator[tuple[str, str]]:
    drawings: list[tuple[str, str, Methods]] = []
    for kind, caption in _FIGURES.items():
        having = {n: [r for r in own if scoped(scopes(r)[0], kind) in r.curves] for n, own in methods.items()}
        drawings.append((kind, caption, {name: own for name, own in having.items() if own}))
    if spans_lengths(methods):
        drawings.append(("bits", "By code length", methods))
    if all(map(class_group, everything(methods))):
        drawings.append(("per_class", "By class", methods))
    for kind, caption, shown in drawings:
        try:
            yield caption, base64.b64encode(panels(shown, kind).as_bytes("svg")).decode()
        except InputError:  # No result has this curve, or they are of different tasks.
            continue


def _breakdowns(results: dict[str, Result]) -> Iterator[Listing]:
    for key in dict.fromkeys(key for result in results.values() for key in result.query_groups):
        direction, group = split_scope(key)
        having = {
            label: r
            for label, r in results.items()
            if key in list(r.query_groups) and hardest_first(r, direction)[0]
        }
        if group == "image" or not having:
            continue
        metric = Measure.of_key(hardest_first(next(iter(having.values())), direction)[0])
        columns = {
            label: breakdown(r, str(metric), group)
            for label, r in having.items()
            if str(metric) in r.per_query
        }
        first = next(iter(columns.values()))
        labels, caption = list(first), f"{metric.title} per {group}"
        if len(labels) > _MOST_GROUPS:
            labels = sorted(first, key=first.__getitem__, reverse=metric.definition.less_is_better)[
                :_MOST_GROUPS
            ]
            caption += f": the {_MOST_GROUPS} hardest of {len(first)}"
        rows = [
            [
                str(label),
                str(first[label][1]),
                *(metric.show(own[label][0]) if label in own else "–" for own in columns.values()),
            ]
            for label in labels
        ]
        yield Listing(caption, [group.capitalize(), "Queries", *columns], rows)


def _hardest(results: dict[str, Result]) -> Iterator[Listing]:
    for label, result in results.items():
        for direction in scopes(result):
            name, ranked = hardest_first(result, direction)
            if not name:
                continue
            metric = Measure.of_key(name)
            groups = {
                split_scope(k)[1]: v for k, v in result.query_groups.items() if split_scope(k)[0] == direction
            }
            rows = [
                [
                    str(query),
                    *(
                        " ".join(map(str, np.flatnonzero(own[query]))) if own.ndim > 1 else str(own[query])
                        for own in groups.values()
                    ),
                    metric.show(result.per_query[name][query]),
                ]
                for query in ranked[:_HARDEST]
            ]
            yield Listing(label, ["Query", *map(str.capitalize, groups), metric.title], rows)


def write_report(results: Results, path: FilePath, strips: Sequence[Strip] = ()) -> None:
    methods = by_method(results)
    labelled = _labelled(methods)
    tables, unpaired = _tables(methods)
    environment = Environment(
        loader=PackageLoader("rankgauge.reports", "."), autoescape=True, undefined=StrictUndefined
    )
    page = environment.get_template("report.html").render(
        names=list(methods),
        tables=tables,
        unpaired=unpaired,
        mixing=mixing_warnings(methods),
        sentences=dict.fromkeys(map(method_sentence, labelled.values())),
        signatures={label: result.signature for label, result in labelled.items()},
        warnings=[(label, warning) for label, result in labelled.items() for warning in result.warnings],
        figures=list(_figures(methods)),
        breakdowns=list(_breakdowns(labelled)),
        hardest=list(_hardest(labelled)),
        strips=strips,
    )
    write_text(path, page)


def report(results: Sources, path: FilePath) -> None:
    """Write one self-contained HTML page about some results.

    Parameters
    ----------
    results : Result, list of Result, or dict of name to Result or list of Result
        Or the paths of saved results, or of a folder that holds them.
    path : str or Path
        The file appears only when it is whole.

    Examples
    --------
    >>> result = rg.evaluate(rg.Distances([[1, 2], [2, 1]]), rg.Labels([0, 1], [0, 1]), name="ours")
    >>> rg.report(result, "report.html")
    """
    gathered = gather(results)
    check_outputs([Path(path)], gathered.paths)
    write_report(gathered.methods, path)
    warn_caller([*gathered.warnings, *mixing_warnings(gathered.methods)])
