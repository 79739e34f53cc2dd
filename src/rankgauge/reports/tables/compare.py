"""Builds a table of methods, step by step."""

from typing import Literal

from rankgauge.errors import InputError, unknown, warn_caller, whole_number
from rankgauge.metrics.measure import Names
from rankgauge.reports.averages import with_averages
from rankgauge.reports.both_directions import RSUM, sums_over_directions
from rankgauge.reports.display_names import DisplayNames, GivenNames
from rankgauge.reports.loading import Sources, gather
from rankgauge.reports.mixing import mixing_warnings
from rankgauge.reports.records import (
    MAIN,
    Record,
    by_metric,
    given_values,
    with_main,
)
from rankgauge.reports.selection import (
    TagNames,
    Where,
    groups_among,
    known_tags,
    tag_names,
    tag_orders,
)
from rankgauge.reports.statistics.resampling import RESAMPLES, checked_resamples
from rankgauge.reports.tables.arrangement import (
    Arrangement,
    Places,
    arrange,
    check_places,
    lengths_need_columns,
    with_one_spelling,
)
from rankgauge.reports.tables.cells import CellStatistics
from rankgauge.reports.tables.options import TableOptions, asks_for, chosen_numbers
from rankgauge.reports.tables.quoted import (
    Quoted,
    quoted_warnings,
    read_quoted,
    unmatched_warnings,
)
from rankgauge.reports.tables.style import checked_style
from rankgauge.reports.tables.table import Comparison
from rankgauge.result.tags import Tag


def _baseline(given: str | None, arrangement: Arrangement, methods: list[Tag]) -> dict[str, Tag | None]:
    """The tags of the rival that the others are tested against: by default, the first that is not quoted.

    It is given by the name of its row, or by that of its method. `methods` are all that have a result.
    """
    tags, rivals = arrangement.rival_tags + arrangement.described, arrangement.rivals
    if given is not None:
        names = {arrangement.name_of(tags, rival): rival for rival in rivals}
        cells = {
            address: cell[0] for address, cell in arrangement.numbers.items() if cell[0].method == str(given)
        }
        of_method = {
            arrangement.rival_of(address) for address, number in cells.items() if not number.is_quoted
        }
        rivals = [rival for name, rival in names.items() if name == str(given) or rival in of_method]
        if not rivals and cells:
            raise InputError(f"The baseline {given!r} is quoted, so nothing can be tested against it.")
        if not rivals and str(given) in methods:
            raise InputError(f"The baseline {given!r} lacks a member of the average. Choose another one.")
        if not rivals:
            raise unknown("baseline", str(given), names)
    # Its descriptions are needed only where they tell it from a namesake, as a second backbone does.
    count = len(arrangement.rival_tags)
    has_namesake = any(
        sum(arrangement.rival_of(address)[:count] == rivals[0][:count] for address in contest) > 1
        for contest in arrangement.contests
    )
    return dict(zip(tags if has_namesake else tags[:count], rivals[0], strict=False))


def _one_name_for_the_nameless(numbers: list[Record]) -> list[Record]:
    """Variants need no names. Numbering them would part the seeds of one variant."""
    return [
        number._replace(tags=number.tags | {"method": "method"})
        if number.method == f"method {number.result_index + 1}"
        else number
        for number in numbers
    ]


def _method_order(
    records: list[Record], quoted: list[Record], chosen: dict[str, list[Tag]], names: DisplayNames
) -> list[Tag]:
    """As they were given, unless the user says otherwise. Quoted ones without a place come first."""
    unplaced = [method for method in given_values(quoted, "method") if method not in names.order]
    return [*chosen.get("method", unplaced), *tag_orders([*quoted, *records], chosen, names)["method"]]


def _left_out(unchosen: list[Record], methods: list[Tag]) -> list[str]:
    return [
        f"{method!r} is not in the table, since it has none of the metrics that are shown."
        for method in given_values(unchosen, "method")
        if method not in methods
    ]


def tabulate(results: Sources, options: TableOptions) -> tuple[Comparison, list[str]]:
    """The table and its warnings, for callers that pass those on themselves."""
    resamples, seed = checked_resamples(options.resamples), whole_number(options.seed, "seed", 0)
    gathered, names = gather(results), options.style.display_names
    records = gathered.records
    evaluated = by_metric(records)
    if not evaluated:
        raise InputError("These results hold no metric. Evaluate them with -m.")
    if asks_for(options, MAIN):
        evaluated = with_main(evaluated)
    if asks_for(options, RSUM):
        evaluated += sums_over_directions(records)
    quoted = [] if options.quoted is None else read_quoted(options.quoted, evaluated)
    known = known_tags([*evaluated, *quoted])
    places = Places(
        *(
            tag_names(each, known)
            for each in (options.rows, options.columns, options.describe, options.variants)
        )
    )
    average = tag_names(options.average, known)
    check_places(places)
    for group in groups_among(places.describe + places.variants, evaluated):
        raise InputError(
            f"{group} is a group of the queries, not a method's tag. Add it to --rows or --columns."
        )
    if places.variants:
        evaluated = with_one_spelling(_one_name_for_the_nameless(evaluated), places.variants)

    numbers, unchosen, chosen = chosen_numbers(records, evaluated, quoted, options, places, average)
    methods = given_values([number for number in numbers if not number.is_quoted], "method")
    if not methods:
        raise InputError(
            "Only quoted numbers are left in the table. Choose metrics and tags that a result has."
        )
    shown, keys = {number.result_index for number in numbers}, {number.key for number in numbers}
    about_quoted = quoted_warnings([number for number in numbers if number.is_quoted]) if quoted else []
    orders = tag_orders(numbers, chosen, names) | {"method": _method_order(records, quoted, chosen, names)}
    apart = places.rows + places.columns
    if not places.columns and "bits" not in average and lengths_need_columns(numbers, places):
        apart.append("bits")
    numbers, about_averages = with_averages(
        numbers, average, apart, places.rival_tags + places.describe, unchosen
    )
    arrangement = arrange(numbers, places, orders, chosen, grouped=options.style.paper)
    filled = CellStatistics(arrangement, _baseline(options.baseline, arrangement, methods), resamples, seed)

    # A tag without a place parts no cells, and one that describes a method is meant to differ.
    placed = {*arrangement.row_tags, *arrangement.column_tags, *average, *chosen} - {*places.describe}
    warnings = [
        *gathered.warnings,
        *mixing_warnings([record for record in records if record.result_index in shown], keys),
        *_left_out(unchosen, methods),
        *about_averages,
        *arrangement.warnings,
        *unmatched_warnings(quoted, evaluated, placed),
        *about_quoted,
    ]
    return Comparison(arrangement, filled.cells, filled.facts, options.style), warnings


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
    average: TagNames = None,
    describe: TagNames = None,
    variants: TagNames = None,
) -> Comparison:
    """Put methods in one table, with 95% intervals and p-values against a baseline.

    Queries are resampled, or whole identities or images where queries share them. For results with a `seed`
    tag, intervals and p-values cover the seeds too. Only `seed` and `trial` are averaged unasked.

    Parameters
    ----------
    results : Result, list of Result, dict of name to Result or list of Result, or paths
        A path is a saved result, or a folder of them. In a dict, results with equal tags are trials.
    metrics : str or list of str, optional
        By default all that the results share, or the first where `columns` or code lengths take their place.
        "main" is the first metric that each result was asked for.
    baseline : str, optional
        By default the first method. p-values have Holm's correction among the methods.
    resamples, seed : int
    rows, columns : list of str, optional
        Tags, outermost first. `method`, `bits`, `split`, `direction` and `metric` count as tags, and so
        does a group of the queries, such as `camera` or `class`.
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
    display_names : dict, or path, optional
        Your LaTeX for a method, a metric, a tag or a tag's value, which is not escaped. In its place may
        stand a dict with some of `latex`, `text`, `order` and `colour`.
    average : str or list of str, optional
        Adds the unweighted mean over a tag's values, or over each of several tags in turn. For a tag that
        is in neither the rows nor the columns, only the mean is shown.
    describe : list of str, optional
        Tags to show after the method's name, such as the venue. They play no part in who competes.
    variants : list of str, optional
        Tags that take the method's place, as in an ablation. Yes-or-no values are ticks.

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
        average=average,
        describe=describe,
        variants=variants,
        quoted=quoted,
        style=checked_style(style, digits, fractions, std, display_names),
    )
    comparison, warnings = tabulate(results, options)
    warn_caller(warnings)
    return comparison
