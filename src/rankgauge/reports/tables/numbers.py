"""The numbers that a table is made from, each with its tags, and the choice among them."""

from collections.abc import Mapping
from typing import NamedTuple

from rankgauge.errors import InputError
from rankgauge.metrics.measure import Measure, scoped
from rankgauge.reports.methods import Methods, keys_for
from rankgauge.reports.selection import Where, allowed_values, entry_of, narrowed, values_of
from rankgauge.result import Result, measures_of
from rankgauge.result.tags import Tag


def key_of(tags: Mapping[str, Tag]) -> str:
    """The key that a result gives the metric with these tags."""
    scope = "/".join(str(tags[tag]) for tag in ("split", "direction") if tag in tags)
    return scoped(scope, tags["metric"])


class Number(NamedTuple):
    """One metric of one result, or a published number, which has no result."""

    tags: dict[str, Tag]  # an entry's, and `metric`
    value: float
    result: Result | None = None

    @property
    def method(self) -> str:
        return str(self.tags["method"])

    @property
    def key(self) -> str:
        return key_of(self.tags)


def numbers_of(methods: Methods) -> list[Number]:
    return [
        Number(entry_of(method, result, measure.scope).tags | {"metric": measure.name}, result[key], result)
        for method, results in methods.items()
        for result in results
        for key, measure in measures_of(result).items()
    ]


def chosen_values(numbers: list[Number], where: Where | None) -> dict[str, list[Tag]]:
    """The values that `where` allows for each tag, in its order. A metric may have any of its spellings."""
    if isinstance(where, Mapping) and "metric" in where:
        given = where["metric"]
        texts = given if isinstance(given, list | tuple) else [given]
        measures = [Measure.of_key(name.strip()) for text in texts for name in str(text).split(",")]
        for scoped_measure in (measure for measure in measures if measure.scope):
            raise InputError(
                f"where takes a metric without its direction or split, not {scoped_measure}. Choose those "
                "by the tags direction and split."
            )
        where = {**where, "metric": [measure.name for measure in measures]}
    narrowed(numbers, where)  # It refuses what is unknown.
    return {
        tag: allowed_values(tag, given, [value for value in values_of(numbers, tag) if value is not None])
        for tag, given in (where or {}).items()
    }


def usual_keys(numbers: list[Number]) -> list[str]:
    """Those of the metrics that every result has in some scope, or else of all."""
    held: dict[int, set[Tag]] = {}
    for number in numbers:
        if number.result is not None:
            held.setdefault(id(number.result), set()).add(number.tags["metric"])
    keys = list(dict.fromkeys(number.key for number in numbers))
    main = [key for key in keys if not Measure.of_key(key).definition.auxiliary] or keys
    return [key for key in main if all(Measure.of_key(key).name in own for own in held.values())] or main


def asked_keys(numbers: list[Number], metrics: list[str]) -> list[str]:
    return keys_for(metrics, list(dict.fromkeys(number.key for number in numbers)), "No result has")
