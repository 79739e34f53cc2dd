"""Chooses the numbers that go into a table of methods, and builds that table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from rankgauge.errors import InputError, unknown, warn_caller, whole_number
from rankgauge.metrics.measure import Measure, Names, listed
from rankgauge.reports.display_names import GivenNames
from rankgauge.reports.grouping import by_method, group_by
from rankgauge.reports.loading import Sources, gather
from rankgauge.reports.mixing import check_conventions, mixing_warnings
from rankgauge.reports.records import Record, by_metric, given_values, results_of, tags_of
from rankgauge.reports.selection import (
    AREAS,
    TagNames,
    Where,
    chosen_values,
    common_metrics,
    keys_for,
    narrowed,
    tag_names,
)
from rankgauge.reports.statistics.resampling import RESAMPLES, checked_resamples
from rankgauge.reports.tables.arrangement import KEY_TAGS, arrange, lengths_need_columns
from rankgauge.reports.tables.cells import CellStatistics
from rankgauge.reports.tables.quoted import (
    Quoted,
    completed,
    quoted_warnings,
    read_quoted,
    unmatched_warnings,
)
from rankgauge.reports.tables.style import TableStyle, checked_style
from rankgauge.reports.tables.table import Comparison
from rankgauge.result.tags import Tag


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """What `compare` is asked for, besides the results."""

    metrics: Names = None
    baseline: str | None = None
    resamples: int = RESAMPLES
    seed: int = 0
    rows: TagNames = None
    columns: TagNames = None
    where: Where | None = None
    quoted: Quoted | None = None
    style: TableStyle = field(default_factory=TableStyle)


def _with_canonical_metrics(where: Where | None) -> Where | None:
    """In `where`, a metric may have any of its spellings."""
    if not isinstance(where, Mapping) or "metric" not in where:
        return where
    given = where["metric"]
    texts = given if isinstance(given, list | tuple) else [given]
    measures = [Measure.of_key(name.strip()) for text in texts for name in str(text).split(",")]
    for scoped_measure in (measure for measure in measures if measure.scope):
        raise InputError(
            f"where takes a metric without its direction or split, not {scoped_measure}. Choose those "
            "by the tags direction and split."
        )
    return {**where, "metric": [measure.name for measure in measures]}


def _usual_keys(numbers: list[Record], keys: list[str]) -> list[str]:
    """Those of the metrics that every result has in some scope, or else of all."""
    evaluated = [number for number in numbers if not number.is_quoted]
    by_result = group_by(evaluated, lambda number: number.result_index)
    held = [given_values(group, "metric") for group in by_result.values()]
    main = [key for key in keys if not Measure.of_key(key).definition.auxiliary] or keys
    return [key for key in main if all(Measure.of_key(key).name in names for names in held)] or main


def _keys(
    records: list[Record], numbers: list[Record], options: TableOptions, placed: list[str]
) -> list[str]:
    """The keys of the metrics that are shown."""
    metrics = None if options.metrics is None else listed(options.metrics)
    held = list(dict.fromkeys(number.key for number in numbers))
    over_tags = placed or options.where or options.quoted is not None
    if over_tags or any(result.tags for result in results_of(records)):
        keys = _usual_keys(numbers, held) if metrics is None else keys_for(metrics, held, "No result has")
    else:  # Without tags, nothing says that the results are of different experiments.
        check_conventions(by_method(records))
        keys = common_metrics(records, metrics)
    if metrics is not None:
        return keys
    if "metric" in (options.where or {}):
        return held
    if options.style.paper:
        keys = [key for key in keys if Measure.of_key(key).name not in AREAS] or keys
    if "metric" in placed:
        return keys
    if options.columns or ("bits" not in placed and lengths_need_columns(numbers)):
        return [key for key in keys if Measure.of_key(key).name == Measure.of_key(keys[0]).name]
    return keys


def _baseline(given: str | None, methods: list[Tag], numbers: list[Record]) -> str:
    """The method that the others are tested against: by default, the first that is not quoted."""
    with_results = {number.method for number in numbers if not number.is_quoted}
    evaluated = [str(method) for method in methods if method in with_results]
    if not evaluated:
        raise InputError(
            "Only quoted numbers are left in the table. Choose metrics and tags that a result has."
        )
    if given is None:
        return evaluated[0]
    if str(given) in evaluated:
        return str(given)
    if any(number.method == str(given) for number in numbers):
        raise InputError(f"The baseline {given!r} is quoted, so nothing can be tested against it.")
    raise unknown("baseline", str(given), evaluated)


def tabulate(results: Sources, options: TableOptions) -> tuple[Comparison, list[str]]:
    """The table and its warnings, for callers that pass those on themselves."""
    resamples, seed = checked_resamples(options.resamples), whole_number(options.seed, "seed", 0)
    gathered = gather(results)
    records = gathered.records
    evaluated = by_metric(records)
    if not evaluated:
        raise InputError("These results hold no metric. Evaluate them with -m.")
    quoted = [] if options.quoted is None else read_quoted(options.quoted, evaluated)
    known = tags_of([*evaluated, *quoted])
    rows, columns = tag_names(options.rows, known), tag_names(options.columns, known)
    orders = chosen_values([*evaluated, *quoted], _with_canonical_metrics(options.where))
    if quoted:
        # Choosing one data set with `where` must not make it that of numbers which name none.
        stated = {tag: values for tag, values in orders.items() if tag in tags_of(quoted)}
        quoted = completed(quoted, narrowed(evaluated, stated), [*rows, *columns, *orders, *KEY_TAGS])
    numbers = narrowed([*evaluated, *quoted], orders)

    keys = _keys(records, numbers, options, rows + columns)
    numbers = sorted((number for number in numbers if number.key in keys), key=lambda n: keys.index(n.key))
    orders.setdefault("method", given_values([*quoted, *records], "method"))
    baseline = _baseline(options.baseline, orders["method"], numbers)
    arrangement = arrange(numbers, rows, columns, orders, grouped=options.style.paper)
    filled = CellStatistics(arrangement, baseline, resamples, seed)

    shown = {number.result_index for number in numbers}
    warnings = mixing_warnings([record for record in records if record.result_index in shown])
    warnings += arrangement.warnings
    if quoted:
        warnings += unmatched_warnings(quoted, evaluated)
        warnings += quoted_warnings([number for number in numbers if number.is_quoted])
    return Comparison(arrangement, filled.cells, filled.facts, options.style), [*gathered.warnings, *warnings]


def compare(
    results: Sources,
    metrics: Names = None,
    *,
    baseline: str | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
    rows: TagNames = None,
    columns: TagNames = None,
    where: Where | None = None,
    quoted: Quoted | None = None,
    style: Literal["default", "paper"] = "default",
    digits: int | None = None,
    fractions: bool = False,
    std: bool = True,
    display_names: GivenNames | None = None,
) -> Comparison:
    """Put methods in one table, with 95% intervals and p-values against a baseline.

    Queries are resampled, or whole identities or images where queries share them. For results with a `seed`
    tag, intervals and p-values cover the seeds too. Only `seed` and `trial` are averaged over.

    Parameters
    ----------
    results : Result, list of Result, dict of name to Result or list of Result, or paths
        A path is a saved result, or a folder of them. In a dict, results with equal tags are trials.
    metrics : str or list of str, optional
        By default all that the results share, or the first where `columns` or code lengths take their place.
    baseline : str, optional
        By default the first method. p-values have Holm's correction among the methods.
    resamples, seed : int
    rows, columns : list of str, optional
        Tags, outermost first. `method`, `bits`, `split`, `direction` and `metric` count as tags.
    where : dict of tag to a value or a list of values, optional
        Keeps only these, in this order.
    quoted : path or list of dict, optional
        Published numbers: a CSV file with `method`, tags, `metric`, and `percent` or `fraction`.
    style : "default" or "paper"
        A paper's table has the field's headings and no intervals, and underlines the second best.
    digits : int, optional
        After the decimal point.
    fractions : bool
        Show rates as fractions rather than in percent.
    std : bool
        Show the standard deviation over seeds or trials.
    display_names : dict of str to str, or path, optional
        Your own LaTeX for a method, a metric or a tag's value. It is not escaped.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> truth = rg.Pairs([[0], [1]])
    >>> results = [
    ...     rg.evaluate(rg.Distances(distances), truth, "mrr", name=name, tags={"dataset": "toy"})
    ...     for name, distances in [("base", [[1, 2], [1, 2]]), ("ours", [[1, 2], [2, 1]])]
    ... ]
    >>> print(rg.compare(results, columns=["dataset"], style="paper"))  # doctest: +ELLIPSIS
    Method  toy
    base    _75.00_
    ours    *100.00*
    MRR (%). The best is bold and the second best underlined. ...
    """
    options = TableOptions(
        metrics=metrics,
        baseline=baseline,
        resamples=resamples,
        seed=seed,
        rows=rows,
        columns=columns,
        where=where,
        quoted=quoted,
        style=checked_style(style, digits, fractions, std, display_names),
    )
    comparison, warnings = tabulate(results, options)
    warn_caller(warnings)
    return comparison
