"""Forms rsum for a method that keeps each direction in a result by itself."""

from dataclasses import replace
from typing import Any

from rankgauge.metrics.measure import Measure, scoped
from rankgauge.reports.grouping import group_by
from rankgauge.reports.records import Record
from rankgauge.result import Result

RSUM = "rsum"


def _joined(pair: list[Record], key: str, summands: list[list[str]]) -> Result:
    """A result whose only metric is the sum, with each direction's queries from the result that has it."""

    def by_scope(name: str) -> dict[str, Any]:
        held = ((each.scope, getattr(each.result.details, name)) for each in pair)
        return {scope: values[scope] for scope, values in held if scope in values}

    first, second = (record.result for record in pair)
    of_scopes = ("scopes", "weights", "folds", "query_names", "correction")
    changed: dict[str, Any] = {name: by_scope(name) for name in of_scopes}
    changed["per_trial"] = first.details.per_trial | second.details.per_trial
    value = sum(each.result[part] for each, parts in zip(pair, summands, strict=True) for part in parts)
    return replace(
        first,
        metrics={key: value},
        per_query={**first.per_query, **second.per_query},
        query_groups={**first.query_groups, **second.query_groups},
        details=replace(first.details, **changed),
    )


def sums_over_directions(records: list[Record]) -> list[Record]:
    """A record of rsum for each two results that differ only in their direction, and hold its parts."""
    scopes_by_result = group_by(records, lambda record: (record.result_index, record.tags.get("split")))
    halves = [
        first for first, *others in scopes_by_result.values() if not others and "direction" in first.tags
    ]
    # Methods are paired direction by direction, so the order is that of the results that hold both.
    whole_first = sorted(scopes_by_result.values(), key=len, reverse=True)
    order = list(dict.fromkeys(record.scope for scopes in whole_first for record in scopes))

    def other_tags(record: Record) -> frozenset[Any]:
        return frozenset(item for item in record.tags.items() if item[0] != "direction")

    sums = []
    for pair in group_by(sorted(halves, key=lambda record: order.index(record.scope)), other_tags).values():
        if (
            len(pair) != 2
            or pair[0].scope == pair[1].scope
            or pair[0].result.convention != pair[1].result.convention
        ):
            continue
        summands = [
            [scoped(each.scope, name) for name in Measure.of_key(RSUM).definition.made_from()]
            for each in pair
        ]
        if all(set(parts) <= set(each.result.metrics) for each, parts in zip(pair, summands, strict=True)):
            tags = {tag: value for tag, value in pair[0].tags.items() if tag != "direction"}
            result = _joined(pair, scoped(str(tags.get("split", "")), RSUM), summands)
            sums.append(Record(tags | {"metric": RSUM}, result, pair[0].result_index))
    return sums
