"""Lays results out as one flat table of tagged records, from which tables, plots, diff and the page choose.

A record is one result in one scope, that is, in one split and direction. Its tags are those of the result,
with `method`, and with `bits`, `split` and `direction` where it has them. `by_metric` makes a record of each
metric, with `metric` as one more tag. A number that is quoted from a paper is such a record too. So is
a metric over one group of the queries, such as a camera, which then counts as a tag.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from rankgauge.arrays import Array
from rankgauge.metrics.aggregate import Estimate
from rankgauge.metrics.measure import Measure, scoped, split_scope
from rankgauge.result import Result, estimate_of, in_tagged_direction, main_metric, measures_of
from rankgauge.result.tags import Tag, number_in

# The only tags that are averaged over unasked.
REPEATS = ("seed", "trial")
# The value of a tag that was averaged over, and the name for each result's first metric.
AVERAGE, MAIN = "average", "main"


def scope_in(tags: Mapping[str, Tag]) -> str:
    return "/".join(str(tags[tag]) for tag in ("split", "direction") if tag in tags)


class Record(NamedTuple):
    """One line of the table: a result or a quoted number, and the tags that say what it is of."""

    tags: dict[str, Tag]
    source: Result | float  # a float is a quoted number
    result_index: int = -1  # among the results that were given, so the records of one result share it
    stored_key: str = ""  # of its metric, where its tags no longer spell that, since one is AVERAGE or MAIN
    queries: Array | None = None  # the places in `per_query` of its group's queries, if it is of a group
    # In an average: the tags that it had before, and the weight of that member.
    member: tuple[tuple[str, Tag | None], ...] = ()
    weight: float = 1

    @property
    def is_quoted(self) -> bool:
        return not isinstance(self.source, Result)

    @property
    def result(self) -> Result:
        assert isinstance(self.source, Result)
        return self.source

    @property
    def method(self) -> str:
        return str(self.tags["method"])

    @property
    def scope(self) -> str:
        return split_scope(self.stored_key)[0] if self.stored_key else scope_in(self.tags)

    @property
    def key(self) -> str:
        """Such as "i2t/map". Like `measure` and `value`, it needs the tag `metric`."""
        return self.stored_key or scoped(self.scope, self.tags["metric"])

    @property
    def measure(self) -> Measure:
        return Measure.of_key(self.key)

    @property
    def estimate(self) -> Estimate | None:
        """How its value follows from per-query values, if it does."""
        whole = estimate_of(self.result, self.measure)
        return whole if whole is None or self.queries is None else whole.among(self.queries)

    @property
    def value(self) -> float:
        if self.queries is not None and (estimate := self.estimate):
            return estimate.value()
        return self.source[self.key] if isinstance(self.source, Result) else self.source


def _record(method: str, result: Result, scope: str, index: int) -> Record:
    known = result.details.scope_of(scope)
    built_in = {"bits": result.bits, "split": known.split, "direction": known.direction}
    tags = {"method": method, **result.tags, **{tag: value for tag, value in built_in.items() if value}}
    return Record(tags, result, index)


def scopes_of(result: Result) -> list[str]:
    """Its splits and directions that hold a metric or a curve, or share in a sum over directions."""
    held = {split_scope(key)[0] for key in [*result.metrics, *result.curves]}
    return [key for key, scope in result.details.scopes.items() if key in held or scope.split in held]


def records_of(methods: Sequence[str], results: Sequence[Result]) -> list[Record]:
    """`methods` names the method of each result. The records come method by method."""
    records = [
        _record(method, result, scope, index)
        for index, (method, result) in enumerate(zip(methods, map(in_tagged_direction, results), strict=True))
        for scope in scopes_of(result) or [""]
    ]
    order = {method: number for number, method in enumerate(dict.fromkeys(methods))}
    return sorted(records, key=lambda record: order[record.method])


def one_per_result(records: Iterable[Record]) -> list[Record]:
    return list({record.result_index: record for record in records if not record.is_quoted}.values())


def results_of(records: Iterable[Record]) -> list[Result]:
    return [record.result for record in one_per_result(records)]


def by_metric(records: list[Record]) -> list[Record]:
    """A record for each metric in these records' scopes."""
    scopes = {(record.result_index, record.scope) for record in records}
    # A sum over directions, such as rsum, has only its split for a scope.
    scopes |= {(record.result_index, str(record.tags.get("split", ""))) for record in records}
    metrics = []
    for each in one_per_result(records):
        for measure in measures_of(each.result).values():
            if (each.result_index, measure.scope) in scopes:
                record = _record(each.method, each.result, measure.scope, each.result_index)
                metrics.append(record._replace(tags=record.tags | {"metric": measure.name}))
    return metrics


def with_main(numbers: list[Record]) -> list[Record]:
    """These records of metrics, and those of each result's first metric once more, as the metric `main`."""
    firsts = {record.result_index: main_metric(record.result) for record in one_per_result(numbers)}
    return numbers + [
        number._replace(tags=number.tags | {"metric": MAIN}, stored_key=number.key)
        for number in numbers
        if number.tags["metric"] == firsts.get(number.result_index)
    ]


def of_identities(result: Result) -> bool:
    """Whether it is of re-identification, which has other names for some metrics and directions."""
    return any(split_scope(key)[1] == "identity" for key in result.query_groups)


def tags_of(records: Iterable[Record]) -> list[str]:
    return list(dict.fromkeys(tag for record in records for tag in record.tags))


def natural_order(text: object) -> tuple[list[str | int], str]:
    """A sorting key that puts ours_16 before ours_128."""
    parts = re.split(r"([0-9]+)", str(text).casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], str(text)


def _numbers_first(value: Tag) -> tuple[bool, Any]:
    number = number_in(value) if isinstance(value, str) else value
    return (True, natural_order(value)) if number is None else (False, (number, str(value)))


def values_of(records: Iterable[Record], tag: str) -> list[Tag | None]:
    """A tag's distinct values, with None last if some record lacks the tag.

    Methods, splits, directions and metrics keep the order in which they come. Other values are sorted, so
    that the order of the files does not matter: numbers first, and "v2" before "v10". An average is last.
    """
    distinct = dict.fromkeys(record.tags.get(tag) for record in records)
    present = [value for value in distinct if value is not None]
    if tag not in ("method", "split", "direction", "metric"):
        present.sort(key=_numbers_first)
    present.sort(key=lambda value: tag != "method" and value == AVERAGE)
    return [*present, None] if None in distinct else list(present)


def given_values(records: Iterable[Record], tag: str) -> list[Tag]:
    """`values_of` without None."""
    return [value for value in values_of(records, tag) if value is not None]


def varying(records: Sequence[Record]) -> list[str]:
    """The tags that differ among the records, apart from those that may be averaged over."""
    return [tag for tag in tags_of(records) if tag not in REPEATS and len(values_of(records, tag)) > 1]


def tag_text(tag: str, value: Tag) -> str:
    """A tag's value where its name is not shown, so a bare number would say nothing."""
    if tag == "bits" and value != AVERAGE:
        return f"{value} bits"
    is_word = isinstance(value, str) and (tag in ("method", "split") or number_in(value) is None)
    return str(value) if is_word else f"{tag}={value}"


def repeat_text(result: Result) -> str:
    """Such as "seed 42". It is empty for a result with neither a seed nor a trial among its tags."""
    return ", ".join(f"{tag} {result.tags[tag]}" for tag in REPEATS if tag in result.tags)
