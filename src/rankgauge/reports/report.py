"""One self-contained HTML page about some results."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from rankgauge.atomic import FilePath, write_text
from rankgauge.convention import PRESETS, RULES, Convention, resolve
from rankgauge.errors import InputError
from rankgauge.metrics.metric import Metric, directed, split_direction
from rankgauge.reports.compare import compare_quietly
from rankgauge.reports.methods import (
    Methods,
    Results,
    breakdown,
    by_method,
    common_metrics,
    directions,
    everything,
    hardest_first,
    labelled_by_length,
    spans_lengths,
)
from rankgauge.reports.mixing import mixing_warnings
from rankgauge.reports.plots import class_group, panels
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
    names = " ".join([*result.metrics, *result.curves])
    forms = {Metric.parse(name).form for name in result.metrics}
    bears = {
        "ap_denominator": "map@K" in forms,
        "ap_integration": "map" in names,
        "no_hit": "map@K" in forms,
        "empty_ball": "@h" in names or "pr_radius" in names,
        "cmc": "hit@" in names or "cmc" in names,
    }
    rules = [RULES[rule][value] for rule, value in asdict(result.convention).items() if bears.get(rule, True)]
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
            groups.setdefault(name if spans_lengths(methods) else split_direction(name)[0], []).append(name)
        return [compare_quietly(methods, group)._repr_html_() for group in groups.values()], ""
    except InputError as error:
        apart = [compare_quietly({label: [result]}) for label, result in _labelled(methods).items()]
        return [comparison._repr_html_() for comparison in apart], str(error)


def _figures(methods: Methods) -> Iterator[tuple[str, str]]:
    drawings: list[tuple[str, str, Methods]] = []
    for kind, caption in _FIGURES.items():
        having = {
            n: [r for r in own if directed(directions(r)[0], kind) in r.curves] for n, own in methods.items()
        }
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
        direction, group = split_direction(key)
        having = {
            label: r
            for label, r in results.items()
            if key in list(r.query_groups) and hardest_first(r, direction)[0]
        }
        if group == "image" or not having:
            continue
        metric = Metric.parse(hardest_first(next(iter(having.values())), direction)[0])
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
        for direction in directions(result):
            name, ranked = hardest_first(result, direction)
            if not name:
                continue
            metric = Metric.parse(name)
            groups = {
                split_direction(k)[1]: v
                for k, v in result.query_groups.items()
                if split_direction(k)[0] == direction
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
