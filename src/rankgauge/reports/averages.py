"""Adds the records of averages over a tag, such as the data set, or over a group, such as the camera.

An average has no result behind it. Its records are those of its members, each with a weight, and with the
tag's value changed to `average`. So they fall into one cell, whose statistics still know every query.
"""

from collections.abc import Iterable, Sequence

from rankgauge.errors import InputError
from rankgauge.reports.grouping import by_tags, check_only_repeats, tag_values
from rankgauge.reports.records import AVERAGE, REPEATS, Record, given_values, values_of, varying
from rankgauge.result.tags import Tag

# A result may have a nameless one of these, which is a member like any other.
_SCOPE_TAGS = ("split", "direction")
_MOST_NAMED = 10


def _listed(values: Iterable[object]) -> str:
    texts = list(dict.fromkeys("none" if value is None else str(value) for value in values))
    more = f" and {len(texts) - _MOST_NAMED} more" if len(texts) > _MOST_NAMED else ""
    return ", ".join(texts[:_MOST_NAMED]) + more


def _follows(numbers: list[Record], other: str, tag: str) -> bool:
    """Whether each value of the tag has one value of the other, as each data set has one task."""
    return len(by_tags(numbers, [tag, other])) == len(by_tags(numbers, [tag]))


def _as_average(number: Record, tag: str, members: int, dropped: Sequence[str] = ()) -> Record:
    tags = {name: value for name, value in number.tags.items() if name not in dropped} | {tag: AVERAGE}
    tags.setdefault("method", AVERAGE)  # A variant may have another name for each member.
    averaged = number._replace(tags=tags, stored_key=number.key)
    if tag in REPEATS:  # Every cell is their mean already.
        return averaged
    return averaged._replace(
        member=(*number.member, (tag, number.tags.get(tag))), weight=number.weight / members
    )


def _average(numbers: list[Record], tag: str) -> list[Record]:
    """Of one method's numbers in one setting. Tags that differ between the members say nothing of it."""
    members = by_tags(numbers, [tag])
    for member in members.values():
        check_only_repeats(member, "cell", "--rows, --columns or --average")
    kinds = {
        (n.measure.definition.unit, n.measure.definition.less_is_better): n.measure.name for n in numbers
    }
    if len(kinds) > 1:
        raise InputError(f"Cannot average {' with '.join(kinds.values())}, which are on different scales.")
    dropped = varying(numbers)
    return [_as_average(number, tag, len(members), dropped) for number in numbers]


class _Averaging:
    """Takes one average after another.

    `wanted` are records that say which members there are. They include each setting's average even if no
    method has it, so that a later average is never taken without it.
    """

    def __init__(self, numbers: list[Record], wanted: list[Record], rivals: Sequence[str]) -> None:
        self.numbers, self.wanted, self.rivals = numbers, wanted, rivals
        self.warnings: list[str] = []

    def _members(self, tag: str, setting: Sequence[str]) -> dict[tuple[Tag | None, ...], list[Tag | None]]:
        left_out = [AVERAGE] if tag in _SCOPE_TAGS else [AVERAGE, None]
        return {
            place: [value for value in values_of(group, tag) if value not in left_out]
            for place, group in by_tags(self.wanted, setting).items()
        }

    def _name(self, number: Record) -> str:
        if "method" in self.rivals:
            return repr(number.method)
        return ", ".join(f"{tag}={number.tags.get(tag, 'none')}" for tag in self.rivals)

    def over(self, tag: str, apart: Sequence[str], earlier: Sequence[str], shown: bool) -> None:
        evaluated = [number for number in self.numbers if not number.is_quoted]
        if AVERAGE in given_values(evaluated, tag):
            raise InputError(f"A result's {tag} is {AVERAGE!r} already. Rename it, or leave it out.")
        scopes = [each for each in _SCOPE_TAGS if not _follows(evaluated, each, tag)]
        setting = [
            each for each in dict.fromkeys([*apart, *scopes]) if each not in (tag, "metric", *self.rivals)
        ]
        # A data set that lacks a metric is still a member, so that all metrics average the same ones.
        members = self._members(tag, setting)
        nesting = [each for each in setting if _follows(evaluated, each, tag)]
        anywhere = self._members(tag, nesting)
        per_data_set = tag in _SCOPE_TAGS or any(number.queries is not None for number in evaluated)

        averages, wanted = [], []
        lacking: dict[str, list[Tag | None]] = {}
        left_out: list[Tag | None] = []
        tags = [*setting, *self.rivals] if tag == "metric" else [*setting, "metric", *self.rivals]
        for numbers in by_tags(self.numbers, tags).values():
            first, held = numbers[0], values_of(numbers, tag)
            needed = members[tag_values(first, setting)]
            is_outermost = all(first.tags.get(each) == AVERAGE for each in earlier)
            if AVERAGE in held:  # A paper's average is quoted as it was printed.
                averages += [number for number in numbers if number.tags.get(tag) == AVERAGE]
                continue
            if shown and not is_outermost and len(needed) == 1:
                continue  # It would only repeat one data set's cell, under the average of the tasks.
            if None in held and None not in needed:
                self.warnings.append(
                    f"{self._name(first)} has a number without a {tag}, which is in no average."
                )
            if not needed:
                continue
            wanted.append(_as_average(first, tag, 1))
            if tag not in REPEATS and (missing := [value for value in needed if value not in held]):
                lacking.setdefault(self._name(first), []).extend(missing)
                continue
            averages += _average([number for number in numbers if tag in number.tags or None in needed], tag)
            if is_outermost and not per_data_set and tag not in REPEATS:
                left_out += [value for value in anywhere[tag_values(first, nesting)] if value not in needed]

        self.warnings += [
            f"{name} gets no average over {tag} where it lacks {_listed(values)}."
            for name, values in lacking.items()
        ]
        if left_out:
            self.warnings.append(
                f"Some averages over {tag} are without {_listed(left_out)}, which no method has there."
            )
        kept = [number for number in self.numbers if number.tags.get(tag) != AVERAGE] if shown else []
        self.numbers, self.wanted = kept + averages, kept + averages + wanted


def with_averages(
    numbers: list[Record],
    tags: Sequence[str],
    apart: Sequence[str] = (),
    rivals: Sequence[str] = ("method",),
    unchosen: Sequence[Record] = (),
) -> tuple[list[Record], list[str]]:
    """The records of metrics, averaged over each tag in turn, and the warnings about that.

    The tags in `apart` keep their values apart, as those of a table's rows and columns do. So where an
    averaged tag is among them, its members stay beside their average. `rivals` tell the methods apart.
    `unchosen` are the records of results that have none of the chosen metrics, and so leave a hole.
    """
    for tag in tags:
        if tag in ("method", *rivals):
            raise InputError(f"Cannot average over {tag}, which tells the methods apart.")
    averaging = _Averaging(numbers, [*numbers, *unchosen], rivals)
    for place, tag in enumerate(tags):
        averaging.over(tag, [*apart, *tags], tags[:place], shown=tag in apart)
    warnings = list(dict.fromkeys(averaging.warnings))
    if all(number.is_quoted for number in averaging.numbers):
        raise InputError(" ".join(["No method has every member of the average.", *warnings]))
    return averaging.numbers, warnings
