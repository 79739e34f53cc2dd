"""Writes the page: a summary, and then a part for each data set, which the other modules fill."""

from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from rankgauge.errors import warn_caller, without_numbers
from rankgauge.io.atomic import FilePath, check_outputs, write_text
from rankgauge.reports.grouping import by_method, by_tags, setting_tags, trials_of
from rankgauge.reports.loading import Sources, gather, with_images_found
from rankgauge.reports.mixing import mixing_warnings
from rankgauge.reports.page import leads, plain_tables, summary
from rankgauge.reports.page.charts import Chart, charts_of
from rankgauge.reports.page.examples import ExampleSection, hardest_examples
from rankgauge.reports.page.method_section import findings_of, method_paragraphs
from rankgauge.reports.page.plain_tables import PlainTable
from rankgauge.reports.page.shown_changes import ShownChange, changes_in, old_first
from rankgauge.reports.page.thumbnails import Thumbnails
from rankgauge.reports.page.wording import Labelled, counted, joined, labelled, listing
from rankgauge.reports.records import Record, natural_order, tag_text

_FEW_RESULTS = 4


class DataSetSection(NamedTuple):
    """All that the page says of one data set."""

    title: str
    sizes: str
    standings: list[summary.Leader]
    tables: list[PlainTable]
    unpaired: str  # why its results cannot be compared, if they cannot
    findings: list[tuple[str, str]]
    changes: list[ShownChange]
    audits: list[leads.ShownAudit]
    unaudited: list[str]
    examples: list[ExampleSection]
    charts: list[Chart]
    lacks_charts: bool
    has_bands: bool
    thresholds: list[PlainTable]
    weakest: PlainTable | None
    breakdowns: list[PlainTable]
    hardest: list[PlainTable]


def _by_data_set(records: list[Record]) -> list[tuple[str, list[Record]]]:
    """Under their titles. Any other tag that varies within a method sets results apart as well."""
    tags = list(dict.fromkeys(["dataset", *setting_tags(records)]))
    parts = [
        (joined(*(tag_text(t, v) for t, v in zip(tags, values, strict=True) if v is not None)), group)
        for values, group in by_tags(records, tags).items()
    ]
    parts.sort(key=lambda part: natural_order(part[0]))
    return [(title or "untagged" * (len(parts) > 1), group) for title, group in parts]


def _sizes(results: Labelled) -> str:
    sizes = {result.details.sizes for result in results.values()}
    first = next(iter(results.values()))
    if len(sizes) > 1 or len(first.details.scopes) > 1 or not first.per_query:
        return ""
    queries, gallery = sizes.pop()
    of_gallery = f" and {counted(gallery, 'gallery item', 'gallery items')}" if gallery else ""
    return f"{counted(queries, 'query', 'queries')}{of_gallery}."


def _part(
    title: str, records: list[Record], methods: list[str], parts: int, thumbnails: Thumbnails
) -> DataSetSection:
    trials, contests = trials_of(records), summary.contests_of(title, records)
    every, first_trials = labelled(trials), labelled(trials, first_trials=True)
    for_summary = summary.contests_of(title, records, all(map(summary.is_summed, every.values())))
    tables, unpaired = plain_tables.metric_tables(records)
    charts, lacks_charts = charts_of(records, methods, parts)
    thumbnails.start_part()
    return DataSetSection(
        title=title,
        sizes=_sizes(every),
        standings=[standing for contest in for_summary for standing in summary.standings_in(contest)],
        tables=tables,
        unpaired=unpaired,
        findings=[(label, text) for label, result in every.items() for text in findings_of(result)],
        # These three take the room for pictures in this order.
        audits=list(leads.audits_of(every, thumbnails)),
        changes=list(changes_in(contests, thumbnails)) if len(methods) == 2 else [],
        examples=list(hardest_examples(first_trials, thumbnails)),
        unaudited=leads.unaudited(every),
        charts=charts,
        lacks_charts=lacks_charts,
        has_bands=len(every) > len(first_trials),
        thresholds=list(plain_tables.threshold_tables(every)),
        weakest=plain_tables.weakest_groups(first_trials),
        breakdowns=plain_tables.group_tables(first_trials),
        hardest=plain_tables.query_tables(first_trials),
    )


def _warnings_of(results: Labelled) -> list[tuple[str, str]]:
    """Who warns, and of what. In a study, a warning that many results share is given once."""
    every = [(label, warning) for label, result in results.items() for warning in result.warnings]
    if len(results) <= _FEW_RESULTS:
        return every
    alike: dict[str, list[tuple[str, str]]] = {}
    for label, warning in every:
        alike.setdefault(without_numbers(warning), []).append((label, warning))
    return [
        (f"{label} (and {len(others)} more like it)" if others else label, warning)
        for (label, warning), *others in alike.values()
    ]


def write_report(results: Sources, path: FilePath, image_root: FilePath | None = None) -> list[str]:
    """`report` for callers that pass on the warnings themselves."""
    gathered, about_order = old_first(gather(results))
    records = with_images_found(gathered, image_root)
    methods, trials, data_sets = list(by_method(records)), trials_of(records), _by_data_set(records)
    every, thumbnails = labelled(trials), Thumbnails(len(data_sets))
    parts = [_part(title, group, methods, len(data_sets), thumbnails) for title, group in data_sets]
    answer, standings = summary.summary_of([standing for part in parts for standing in part.standings])
    warnings = [*about_order, *mixing_warnings(records), *thumbnails.warnings]
    environment = Environment(
        loader=PackageLoader("rankgauge.reports.page", "."), autoescape=True, undefined=StrictUndefined
    )
    text = environment.get_template("report.html").render(
        names=listing(methods),
        answer=answer,
        standings=standings,
        general_warnings=[*gathered.warnings, *warnings],
        warnings=_warnings_of(every),
        parts=parts,
        lacks_pictures=thumbnails.refused,
        paragraphs=method_paragraphs(trials),
        signatures={label: result.signature for label, result in every.items()},
        most_tables=plain_tables.MOST_TABLES,
        widths=plain_tables.WIDTHS,
    )
    write_text(path, text)
    return [*gathered.warnings, *warnings]


def report(results: Sources, path: FilePath, *, image_root: FilePath | None = None) -> None:
    """Write one self-contained HTML page about some results, which starts with the best method.

    Results that were evaluated with `keep_top` also show their hardest queries, and `Audit.add_to` gives a
    result its audit. Of two methods, the first is taken as the old model and the second as the new. A folder
    has no order, so name both files.

    Parameters
    ----------
    results : Result, list of Result, or dict of name to Result or list of Result
        Or the paths of saved results, or of a folder that holds them.
    path : str or Path
        The file appears only when it is whole.
    image_root : str or Path, optional
        The folder that the kept image names start from, if the images have moved away from the results.

    Examples
    --------
    >>> result = rg.evaluate(rg.Distances([[1, 2], [2, 1]]), rg.Labels([0, 1], [0, 1]), name="ours")
    >>> rg.report(result, "report.html")
    """
    gathered = gather(results)
    check_outputs([Path(path)], gathered.paths)
    warn_caller(write_report(gathered, path, image_root))
