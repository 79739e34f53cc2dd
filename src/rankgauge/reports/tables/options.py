"""Holds what the user asks of a table, and chooses the numbers that go into it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rankgauge.errors import InputError
from rankgauge.metrics.measure import Measure, Names, listed, scoped, split_scope
from rankgauge.reports.grouping import by_method, group_by
from rankgauge.reports.mixing import check_conventions
from rankgauge.reports.records import (
    MAIN,
    Record,
    given_values,
    results_of,
    scope_in,
    tags_of,
)
from rankgauge.reports.selection import (
    AREAS,
    TagNames,
    Where,
    chosen_values,
    common_metrics,
    groups_among,
    has_query_values,
    keys_for,
    narrowed,
    split_by_groups,
)
from rankgauge.reports.statistics.resampling import RESAMPLES
from rankgauge.reports.tables.arrangement import (
    KEY_TAGS,
    Places,
    lengths_need_columns,
)
from rankgauge.reports.tables.quoted import (
    Quoted,
    completed,
)
from rankgauge.reports.tables.style import TableStyle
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
    average: TagNames = None
    describe: TagNames = None
    variants: TagNames = None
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


def _shown_key(number: Record) -> str:
    """Its key as the user asks for it, which may end in `main`."""
    return scoped(scope_in(number.tags), number.tags["metric"])


def asks_for(options: TableOptions, metric: str) -> bool:
    in_where = options.where.get("metric") if isinstance(options.where, Mapping) else None
    names = [name for text in [*listed(options.metrics), *listed(in_where)] for name in str(text).split(",")]  # type: ignore[arg-type]
    return any(split_scope(name.strip())[1].lower() == metric for name in names)


def _usual_keys(numbers: list[Record], keys: list[str]) -> list[str]:
    """Those of the metrics that every result has in some scope, or else of all."""
    evaluated = [number for number in numbers if not number.is_quoted]
    by_result = group_by(evaluated, lambda number: number.result_index)
    held = [given_values(group, "metric") for group in by_result.values()]
    usual = [key for key in keys if not Measure.of_key(key).definition.auxiliary] or keys
    return [key for key in usual if all(Measure.of_key(key).name in names for names in held)] or usual


def _keys(
    records: list[Record], numbers: list[Record], options: TableOptions, places: Places, average: list[str]
) -> list[str]:
    """The keys of the metrics that are shown."""
    metrics = None if options.metrics is None else listed(options.metrics)
    held, placed = list(dict.fromkeys(map(_shown_key, numbers))), places.all_tags + average
    over_tags = placed or options.where or options.quoted is not None or asks_for(options, MAIN)
    if over_tags or any(result.tags for result in results_of(records)):
        keys = _usual_keys(numbers, held) if metrics is None else keys_for(metrics, held, "No result has")
    else:  # Without tags, nothing says that the results are of different experiments.
        check_conventions(by_method(records))
        keys = common_metrics(records, metrics)
    if metrics is not None:
        return keys
    if "metric" in (options.where or {}):
        return held
    if groups_among([*placed, *(options.where or {})], numbers):
        whole = {number.key for number in numbers if not number.is_quoted and not has_query_values(number)}
        keys = [key for key in keys if key not in whole] or keys
    if options.style.paper:
        keys = [key for key in keys if Measure.of_key(key).name not in AREAS] or keys
    if "metric" in placed:
        return keys
    if options.columns or ("bits" not in placed and lengths_need_columns(numbers, places)):
        return [key for key in keys if Measure.of_key(key).name == Measure.of_key(keys[0]).name]
    return keys


def chosen_numbers(
    records: list[Record],
    evaluated: list[Record],
    quoted: list[Record],
    options: TableOptions,
    places: Places,
    average: list[str],
) -> tuple[list[Record], list[Record], dict[str, list[Tag]]]:
    """The numbers that are shown, those of results that have none of their metrics, and what `where` chose.

    The metrics are chosen before the queries are split into groups, which not every metric allows.
    """
    where = _with_canonical_metrics(options.where)
    groups = groups_among(
        [*places.all_tags, *average, *(where if isinstance(where, Mapping) else ())], evaluated
    )
    of_groups = {tag: where[tag] for tag in groups if isinstance(where, Mapping) and tag in where}
    of_tags = (
        {tag: value for tag, value in where.items() if tag not in groups} if where and of_groups else where
    )
    chosen = chosen_values([*evaluated, *quoted], of_tags)
    # Choosing one data set with `where` must not make it that of numbers which name none.
    stated = {tag: values for tag, values in chosen.items() if tag in tags_of(quoted)}
    needed = [*places.rows, *places.columns, *places.variants, *average, *chosen, *KEY_TAGS]
    numbers = narrowed([*evaluated, *completed(quoted, narrowed(evaluated, stated), needed)], chosen)

    keys = {key: place for place, key in enumerate(_keys(records, numbers, options, places, average))}
    shown = sorted(
        (each for each in numbers if _shown_key(each) in keys), key=lambda each: keys[_shown_key(each)]
    )
    with_a_metric = {number.result_index for number in shown}
    unchosen = [each for each in numbers if not each.is_quoted and each.result_index not in with_a_metric]
    shown = split_by_groups(shown, groups)
    chosen_groups = chosen_values(shown, of_groups)
    return narrowed(shown, chosen_groups), unchosen, chosen | chosen_groups
