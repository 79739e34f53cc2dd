"""One self-contained HTML page about some results. Its parts are made in `page`."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from rankgauge.errors import warn_caller
from rankgauge.io.atomic import FilePath, check_outputs, write_text
from rankgauge.reports import page
from rankgauge.reports.methods import Results, by_method
from rankgauge.reports.mixing import mixing_warnings
from rankgauge.reports.page import breakdowns, findings, numbers
from rankgauge.reports.page.charts import charts_of
from rankgauge.reports.page.examples import examples_of
from rankgauge.reports.page.leads import audits_of
from rankgauge.reports.page.listing import labelled
from rankgauge.reports.page.sentence import method_sentence
from rankgauge.reports.page.tiles import TileMaker
from rankgauge.reports.selection import Sources, gather


def write_report(results: Results, path: FilePath, about_order: Sequence[str] = ()) -> list[str]:
    """Returns the warnings about images that it could not show."""
    methods, maker = by_method(results), TileMaker()
    every, first_trials = labelled(methods), labelled(methods, first_trials=True)
    tables, unpaired = numbers.metric_tables(methods)
    audits, audit_limits = audits_of(every, maker)
    examples = list(examples_of(first_trials, maker, old_and_new=len(methods) == 2))
    environment = Environment(
        loader=PackageLoader("rankgauge.reports", "."), autoescape=True, undefined=StrictUndefined
    )
    text = environment.get_template("report.html").render(
        names=list(methods),
        headlines=findings.headlines(every),
        change=findings.change_between(methods, every),
        weakest=findings.weakest_groups(first_trials),
        audits=audits,
        audit_limits=audit_limits,
        most_tables=breakdowns.MOST_TABLES,
        general_warnings=[*about_order, *mixing_warnings(methods), *maker.warnings],
        warnings=findings.warnings_of(every),
        examples=examples,
        tables=tables,
        unpaired=unpaired,
        thresholds=list(numbers.threshold_tables(every)),
        charts=list(charts_of(methods)),
        breakdowns=breakdowns.group_tables(first_trials),
        hardest=breakdowns.query_tables(first_trials),
        sentences=dict.fromkeys(map(method_sentence, every.values())),
        signatures={label: result.signature for label, result in every.items()},
    )
    write_text(path, text)
    return maker.warnings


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

    Examples
    --------
    >>> result = rg.evaluate(rg.Distances([[1, 2], [2, 1]]), rg.Labels([0, 1], [0, 1]), name="ours")
    >>> rg.report(result, "report.html")
    """
    gathered = gather(results)
    check_outputs([Path(path)], gathered.paths)
    warn_caller(page.write_report(gathered, path, image_root))
