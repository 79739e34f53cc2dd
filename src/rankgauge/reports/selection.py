"""Reads the user's choice of tags, groups, values and metrics, and refuses what no result has."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError, unknown
from rankgauge.metrics.measure import Measure, scoped, split_scope, within
from rankgauge.reports.display_names import DisplayNames
from rankgauge.reports.records import MAIN, Record, given_values, results_of, tags_of
from rankgauge.result.tags import Tag, number_in, tag_from_text

Where = Mapping[str, Tag | Sequence[Tag]]
TagNames = Iterable[str] | str | None

# These metrics come with their curves, unasked, in nearly every saved result.
AREAS = ("pr_radius_auc", "pr_rank_auc")


def known_tags(records: list[Record]) -> list[str]:
    """The tags, and then the groups of queries, which can stand wherever a tag can."""
    groups = (split_scope(key)[1] for result in results_of(records) for key in result.query_groups)
    return list(dict.fromkeys([*tags_of(records), *groups]))


def _queries_by_group(number: Record, group: str) -> dict[Tag, Array]:
    """The places of each group's queries. A group in which no query counts is left out."""
    labels = number.result.query_groups[scoped(number.scope, group)]
    counted = np.flatnonzero(~np.isnan(number.result.per_query[number.key]))
    if number.queries is not None:
        counted = np.intersect1d(counted, number.queries)
    if labels.ndim == 2:  # A column for each class.
        if (np.count_nonzero(labels, axis=1) > 1).any():
            raise InputError(
                f"Some queries of {number.method!r} are in more than one {group}, so {group} cannot split "
                "them. Draw the plot per_class, or evaluate with groups= (--group) that do not overlap."
            )
        counted, labels = counted[labels[counted].any(axis=1)], np.argmax(labels != 0, axis=1)
    order = counted[np.argsort(labels[counted], kind="stable")]
    values, starts = np.unique(labels[order], return_index=True)
    return dict(zip(values.tolist(), np.split(order, starts[1:]), strict=False))


def has_query_values(number: Record) -> bool:
    return number.key in number.result.per_query and number.estimate is not None


def _split(number: Record, group: str) -> list[Record]:
    if number.is_quoted:
        return [number]
    scopes = number.result.details.scopes_behind(number.measure)
    if all(scoped(scope, group) not in dict(number.result.query_groups) for scope in scopes):
        return [number]
    if not has_query_values(number):
        raise InputError(
            f"{number.key} has no value per query, so it cannot be given for each {group}. "
            "Choose another metric."
        )
    return [
        number._replace(tags=number.tags | {group: value}, queries=queries)
        for value, queries in _queries_by_group(number, group).items()
    ]


def groups_among(names: Iterable[str], records: list[Record]) -> list[str]:
    """The names that stand for groups of queries. A result's tag of the same name wins."""
    evaluated = [record for record in records if not record.is_quoted]
    groups = set(known_tags(evaluated)) - set(tags_of(evaluated))
    return [name for name in dict.fromkeys(names) if name in groups]


def split_by_groups(numbers: list[Record], names: Iterable[str]) -> list[Record]:
    """From records of metrics, one for each value of each named group. Other names are passed over."""
    for group in groups_among(names, numbers):
        numbers = [part for number in numbers for part in _split(number, group)]
    return numbers


def tag_names(given: TagNames, known: Sequence[str]) -> list[str]:
    """The tags in a list, or in text such as "dataset,bits". Each must be known."""
    texts = [given] if isinstance(given, str) else list(given or [])
    names = [name.strip() for text in texts for name in str(text).split(",") if name.strip()]
    for name in names:
        if name not in known:
            raise unknown("tag", name, known)
    return list(dict.fromkeys(names))


def parse_where(texts: Iterable[str] | None) -> dict[str, list[Tag]]:
    """From `--where name=value`. Repeating a name allows each of its values."""
    where: dict[str, list[Tag]] = {}
    for text in texts or []:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals and value):
            raise InputError(f"--where takes a tag and its value, as in --where bits=64, not {text!r}.")
        where.setdefault(name, []).append(tag_from_text(value))
    return where


def _spelt_as(wanted: Tag, present: list[Tag]) -> list[Tag]:
    """The values with this exact text, or else those that are the same number, as "1e-2" and 0.01 are."""
    number = number_in(wanted)
    exact = [value for value in present if value == wanted or str(value) == str(wanted)]
    return exact or [value for value in present if number is not None and number_in(value) == number]


def _allowed_values(tag: str, given: Tag | Sequence[Tag], present: list[Tag]) -> list[Tag]:
    """The values that are meant. Text such as "32,64" is a list, unless it is itself a value."""
    allowed = []
    for wanted in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        whole = not isinstance(wanted, str) or wanted in present
        for part in [wanted] if whole else [piece.strip() for piece in str(wanted).split(",")]:
            found = _spelt_as(part, present)
            if not found:
                raise unknown(tag, part, map(str, present))
            allowed += found
    return allowed


def chosen_values(records: list[Record], where: Where | None) -> dict[str, list[Tag]]:
    """The values that `where` allows for each tag, in its order."""
    if where is not None and not isinstance(where, Mapping):
        raise InputError(f"where must be a dict such as {{'bits': 64}}, not {where!r}.")
    chosen, known = {}, known_tags(records)
    for tag, given in (where or {}).items():
        if tag not in known:
            raise unknown("tag", tag, known)
        if tag not in tags_of(records):
            raise InputError(f"{tag} is a group of the queries, which only a metric can be narrowed to.")
        chosen[tag] = _allowed_values(tag, given, given_values(records, tag))
    if chosen and not narrowed(records, chosen):
        wanted = ", ".join(f"{tag}={given}" for tag, given in (where or {}).items())
        raise InputError(f"No result has all of {wanted}.")
    return chosen


def tag_orders(
    records: list[Record], chosen: Mapping[str, list[Tag]], names: DisplayNames
) -> dict[str, list[Tag]]:
    """Each tag's values in the order of `where`, or else of the display names, or else in their usual one."""
    orders = {}
    for tag in tags_of(records):
        values = given_values(records, tag)
        named = [value for name in names.order for value in values if str(value) == name]
        orders[tag] = list(dict.fromkeys([*chosen.get(tag, []), *named, *values]))
    return orders


def narrowed(records: list[Record], chosen: Mapping[str, list[Tag]]) -> list[Record]:
    """The records that have one of the chosen values in each of these tags."""
    return [record for record in records if all(record.tags.get(tag) in chosen[tag] for tag in chosen)]


def common_metrics(records: list[Record], wanted: Iterable[str] | None = None) -> list[str]:
    """The keys of the wanted metrics, in each direction. By default, all the keys that every result has."""
    results = results_of(records)
    common = [name for name in results[0].metrics if all(name in list(other.metrics) for other in results)]
    if wanted is None:
        if not common:
            raise InputError("These results have no metric in common. Evaluate them with the same -m.")
        return [name for name in common if not Measure.of_key(name).definition.auxiliary] or common
    return keys_for(wanted, common, "Not every result has")


def instead_of(asked: Measure, held: Iterable[str]) -> str:
    """What to do about a metric that is known, but was not evaluated."""
    hint = " What papers print as R@K is hit@K." if asked.name.startswith("recall@") else ""
    return f"Evaluate with -m {asked.name}, or choose from: {', '.join(dict.fromkeys(held))}.{hint}"


def keys_for(wanted: Iterable[str], held: list[str], lack: str) -> list[str]:
    """The keys among those held that the wanted names stand for. `lack` opens the refusal."""
    keys, measures = [], [Measure.of_key(key) for key in held]
    for text in wanted:
        asked = (
            Measure.of_key(text) if text in held or split_scope(str(text))[1] == MAIN else Measure.parse(text)
        )
        found = [
            str(each) for each in measures if each.name == asked.name and within(each.scope, asked.scope)
        ]
        if not found:
            raise InputError(f"{lack} {asked}. {instead_of(asked, held)}")
        keys += found
    if not keys:
        raise InputError("No metric was asked for. Leave out metrics to get all that the results share.")
    return list(dict.fromkeys(keys))
