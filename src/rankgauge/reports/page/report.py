"""Writes the page: it fills `report.html` with the other modules' parts, the plots and the rules."""

import base64
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from rankgauge.convention import PRESETS, RULES, Convention, resolve
from rankgauge.errors import InputError, warn_caller
from rankgauge.io.atomic import FilePath, check_outputs, write_text
from rankgauge.metrics.measure import split_scope
from rankgauge.metrics.registry import CURVES
from rankgauge.reports.grouping import by_method, by_setting, spans_lengths, trials_of
from rankgauge.reports.loading import Gathered, Sources, gather, with_images_found
from rankgauge.reports.mixing import mixing_warnings
from rankgauge.reports.page import findings, plain_tables
from rankgauge.reports.page.examples import examples_of
from rankgauge.reports.page.leads import audits_of
from rankgauge.reports.page.plain_tables import labelled
from rankgauge.reports.page.thumbnails import Thumbnails
from rankgauge.reports.plots import panels
from rankgauge.reports.plots.metric_plots import class_group
from rankgauge.reports.plots.paper_figure import PaperFigure
from rankgauge.reports.records import Record, results_of
from rankgauge.result import Result, measures_of

_CURVES = {
    "pr_radius": "Precision and recall as the Hamming radius grows",
    "pr_rank": "Precision and recall as the ranking deepens",
    "cmc": "Cumulative match characteristic",
    "roc": "True and false accepts as the threshold moves",
    "pr_pairs": "Precision and recall of all pairs as the threshold moves",
    "open_set": "Open-set identification as the threshold moves",
}
_PIXELS_PER_INCH = 130
_LARGEST_SVG = 300_000  # bytes; a study's panels and bands are smaller as pixels
_MOST_BY_CLASS = 12  # results


def method_sentence(result: Result) -> str:
    """The rules that bear on this result's numbers, in words."""
    curves = (CURVES.get(split_scope(key)[1]) for key in result.curves)
    bearing = {"ties", "no_relevant", *(rule for curve in curves if curve for rule in curve.rules(None))}
    bearing |= {
        rule
        for measure in measures_of(result).values()
        for rule in measure.definition.rules(measure.parameter)
    }
    rules = [RULES[rule][value] for rule, value in asdict(result.convention).items() if rule in bearing]
    rules += filter(None, [result.protocol])
    fallback = result.convention.no_relevant or "skip"
    presets = [name for name in PRESETS if resolve(Convention.preset(name), fallback) == result.convention]
    under = f"the {presets[0]} convention" if len(presets) == 1 else "this convention"
    version, measure = result.details.version, result.details.measure
    return f"We evaluate with rankgauge {version} ({measure}) under {under}: {'; '.join(rules)}."


class Chart(NamedTuple):
    caption: str
    source: str
    width: int


def _chart(caption: str, figure: PaperFigure) -> Chart:
    kind, content = "svg+xml", figure.as_bytes("svg")
    if len(content) > _LARGEST_SVG:
        kind, content = "png", figure.as_bytes("png", _PIXELS_PER_INCH)
    source = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    return Chart(caption, source, round(figure.get_figwidth() * _PIXELS_PER_INCH))


def _having(records: list[Record], curve: str) -> list[Record]:
    return [each for each in records if any(split_scope(key)[1] == curve for key in each.result.curves)]


def charts_of(records: list[Record]) -> Iterator[Chart]:
    drawings = [(kind, caption, _having(records, kind)) for kind, caption in _CURVES.items()]
    if spans_lengths(records):
        drawings.append(("bits", "By code length", records))
    results = results_of(records)
    if len(results) <= _MOST_BY_CLASS and all(map(class_group, results)):
        drawings.append(("per_class", "By class", records))
    for kind, caption, shown in drawings:
        try:
            yield _chart(caption, panels(Gathered(shown), kind))
        except InputError:  # No result has this curve, or they are of different tasks.
            continue


def write_report(results: Sources, path: FilePath, image_root: FilePath | None = None) -> list[str]:
    """`report` for callers that pass on the warnings themselves."""
    gathered, about_order = findings.old_first(gather(results))
    records, thumbnails = with_images_found(gathered, image_root), Thumbnails()
    methods, trials = list(by_method(records)), trials_of(records)
    every, first_trials = labelled(trials), labelled(trials, first_trials=True)
    # Two data sets may have the same labels, and each may have other methods.
    settings = by_setting(records, lambda result: result.tags.get("dataset"))
    tables, unpaired = plain_tables.metric_tables(records)
    audits, audit_limits = audits_of([labelled(setting) for setting in settings], thumbnails)
    pictured = [labelled(setting, first_trials=True) for setting in settings]
    examples = list(examples_of(pictured, thumbnails, old_and_new=len(methods) == 2))
    warnings = [*about_order, *mixing_warnings(records), *thumbnails.warnings]
    environment = Environment(
        loader=PackageLoader("rankgauge.reports.page", "."), autoescape=True, undefined=StrictUndefined
    )
    text = environment.get_template("report.html").render(
        names=methods,
        headlines=findings.headlines(every),
        change=findings.change_between(methods, every),
        weakest=findings.weakest_groups(first_trials),
        audits=audits,
        audit_limits=audit_limits,
        most_tables=plain_tables.MOST_TABLES,
        general_warnings=warnings,
        warnings=findings.warnings_of(every),
        examples=examples,
        tables=tables,
        unpaired=unpaired,
        thresholds=list(plain_tables.threshold_tables(every)),
        charts=list(charts_of(records)),
        breakdowns=plain_tables.group_tables(first_trials),
        hardest=plain_tables.query_tables(first_trials),
        sentences=dict.fromkeys(map(method_sentence, every.values())),
        signatures={label: result.signature for label, result in every.items()},
    )
    write_text(path, text)
    return [*gathered.warnings, *warnings]


def report(results: Sources, path: FilePath, *, image_root: FilePath | None = None) -> None:
    """Write one self-contained HTML page about some results, which starts with what it found.

    Results that were evaluated with `keep_top` also show their hardest queries. Of two results, the first is
    taken as the old model and the second as the new. A folder has no order, so name both files.

    Parameters
    ----------
    results : Result, list of Result, or dict of name to Result or list of Result
        Or the paths of saved results, or of a folder that holds them.
    path : str or Path
        The file appears only when it is whole.
    image_root : str or Path, optional
        The folder that the kept image names start from, if the images have moved away from the results.

    ExampleSection
    --------
    >>> result = rg.evaluate(rg.Distances([[1, 2], [2, 1]]), rg.Labels([0, 1], [0, 1]), name="ours")
    >>> rg.report(result, "report.html")
    """
    gathered = gather(results)
    check_outputs([Path(path)], gathered.paths)
    warn_caller(write_report(gathered, path, image_root))
