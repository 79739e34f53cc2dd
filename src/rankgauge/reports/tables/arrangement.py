"""Decides which numbers share a cell, which cells compete, and the order of the rows and columns.

A *contest* is the cells that differ only in their method. Its best is bold, and its cells are tested against
the baseline's. In an ablation, the tags of the *variants* take the method's place.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from rankgauge.errors import InputError
from rankgauge.reports.grouping import TagValues, by_tags, check_only_repeats, group_by, tag_values
from rankgauge.reports.records import REPEATS, Record, given_values, tag_text, tags_of, values_of
from rankgauge.result.tags import Tag

# Together they make a result's key.
KEY_TAGS = ("split", "direction", "metric")

_YES = ("1", "1.0", "y", "yes", "on", "true", "with", "w", "w/", "✓")
_NO = ("0", "0.0", "n", "no", "off", "false", "without", "wo", "w/o", "none")


def is_on(value: Tag | None) -> bool:
    return str(value).lower() in _YES


def _is_switch(numbers: list[Record], tag: str) -> bool:
    return all(str(value).lower() in _YES + _NO for value in values_of(numbers, tag))


def with_one_spelling(numbers: list[Record], variants: Sequence[str]) -> list[Record]:
    """1 and yes would be two rows that look alike, as would 0, no and a missing tag."""
    for tag in variants:
        if _is_switch(numbers, tag):
            spellings = {is_on(value): value for value in reversed(given_values(numbers, tag))}
            numbers = [
                number._replace(tags=number.tags | {tag: spellings[on]})
                if (on := is_on(number.tags.get(tag))) in spellings
                else number
                for number in numbers
            ]
    return numbers


class Places(NamedTuple):
    """The tags that the user gave a place in the table."""

    rows: list[str]
    columns: list[str]
    describe: list[str]
    variants: list[str]

    @property
    def rival_tags(self) -> list[str]:
        """Those that tell apart the cells that compete."""
        return self.variants or ["method"]

    @property
    def all_tags(self) -> list[str]:
        return [*self.rows, *self.columns, *self.describe, *self.variants]


class Address(NamedTuple):
    """Where a cell stands: the values of the rows' tags, and those of the columns' tags."""

    row: TagValues
    column: TagValues


@dataclass(frozen=True)
class Arrangement:
    row_tags: list[str]
    column_tags: list[str]
    rows: list[TagValues]
    columns: list[TagValues]
    numbers: dict[Address, list[Record]]  # only for the cells that have any
    contests: list[list[Address]]  # the cells that differ only in their method, and so are compared
    chosen_columns: bool  # whether the user named the columns' tags
    parting_tags: list[str]  # those that part the methods of one line into several contests
    unclear_tags: list[str]  # those of them that a reader would take for a remark on the method
    rival_tags: list[str]  # the method, or the variants
    described: list[str]  # the tags that only describe the rivals
    switches: list[str]  # the variants whose values are all yes or no
    rivals: list[TagValues]  # the evaluated ones in order, by the values of `rival_tags` and `described`

    @property
    def warnings(self) -> list[str]:
        return [
            f"Nothing is marked as best, since methods are compared only where their {tag} is the same, and "
            f"the table would not show that. Leave {tag} out, or for a block of each {tag}, give every "
            "result that tag and name it before method."
            for tag in self.unclear_tags
        ]

    def rival_of(self, address: Address) -> TagValues:
        return tag_values(self.numbers[address][0], self.rival_tags + self.described)

    def name_of(self, tags: Sequence[str], values: TagValues) -> str:
        """Such as "ours, 16 bits", or "DEE=yes, MFA=no"."""
        parts = []
        for tag, value in zip(tags, values, strict=False):
            if tag in self.variants:
                parts.append(f"{tag}={'none' if value is None else value}")
            elif value is not None:
                parts.append(tag_text(tag, value))
        return ", ".join(parts)

    @property
    def variants(self) -> list[str]:
        return [tag for tag in self.rival_tags if tag != "method"]

    @property
    def all_numbers(self) -> list[Record]:
        return [number for cell in self.numbers.values() for number in cell]


def _sorted_places(
    numbers: list[Record],
    tags: list[str],
    orders: Mapping[str, Sequence[Tag]],
    variants: Sequence[str] = (),
    ticked: Sequence[str] = (),
) -> list[TagValues]:
    """An ablation starts from the variant that lacks a part. The `ticked` tags go by how many are on."""
    ranks = {}
    for tag in tags:
        ordered = [*([None] if tag in variants else []), *orders.get(tag, []), *values_of(numbers, tag)]
        ranks[tag] = {value: rank for rank, value in enumerate(dict.fromkeys(ordered))}

    def key(place: TagValues) -> list[tuple[int, ...]]:
        values = dict(zip(tags, place, strict=True))
        ticks = sum(is_on(values[tag]) for tag in ticked if tag in values)
        return [
            (ticks, not is_on(value)) if tag in ticked else (ranks[tag][value],)
            for tag, value in values.items()
        ]

    return sorted(by_tags(numbers, tags), key=key)


def _places_by_key(numbers: list[Record], tags: list[str]) -> list[TagValues]:
    """The keys in the order in which they come, each at all its code lengths."""
    named = [tag for tag in tags if tag != "bits"]
    keys = list(by_tags(numbers, named))
    lengths = [None, *values_of(numbers, "bits")]
    ordered = sorted(
        numbers, key=lambda n: (keys.index(tag_values(n, named)), lengths.index(n.tags.get("bits")))
    )
    return list(by_tags(ordered, tags))


def lengths_need_columns(numbers: list[Record], places: Places) -> bool:
    """Whether code lengths need columns. Methods of one length each can stand in one column."""
    if any(number.is_quoted for number in numbers):
        return len(given_values(numbers, "bits")) > 1
    rivals = places.rival_tags + places.describe
    return len(by_tags(numbers, [*rivals, "bits"])) > len(by_tags(numbers, rivals))


def _check_cell(numbers: list[Record]) -> None:
    check_only_repeats(numbers, "cell", "--variants, --rows or --columns")
    if numbers[0].is_quoted and len(numbers) > len(group_by(numbers, lambda number: number.member)):
        raise InputError(
            f"The quoted numbers give {numbers[0].key} of {numbers[0].method!r} twice for one cell."
        )


def _check_contest(numbers: list[Record], free: Sequence[str]) -> None:
    """Results are checked by their truth. A quoted number has only its tags to say what it is of.

    The `free` tags are meant to differ.
    """
    evaluated = [number for number in numbers if not number.is_quoted]
    for tag in tags_of(numbers):
        values = values_of(numbers, tag)
        if tag not in KEY_TAGS:
            of_results = values_of(evaluated, tag)
            if tag in ("method", *REPEATS, *free) or len(of_results) != 1 or None in of_results:
                continue
            values = [value for value in values if value is not None]
        if len(values) > 1:
            shown = ", ".join("none" if value is None else str(value) for value in values)
            raise InputError(
                f"The tag {tag} differs between methods that would be compared ({shown}). Add {tag} to "
                "--rows or --columns, or choose one value with --where."
            )


def _values_by_rival(numbers: list[Record], tag: str, rival_tags: list[str]) -> list[set[Tag | None]]:
    return [set(values_of(group, tag)) for group in by_tags(numbers, rival_tags).values()]


def _only_quoted(numbers: list[Record], tag: str) -> bool:
    return not any(tag in number.tags for number in numbers if not number.is_quoted)


def _is_remark(numbers: list[Record], tag: str) -> bool:
    """Whether a tag only describes published methods, as a venue does. It then parts no rivals."""
    return _only_quoted(numbers, tag) and all(
        len(values) == 1 for values in _values_by_rival(numbers, tag, ["method"])
    )


def _is_unclear(numbers: list[Record], tag: str, heads_blocks: bool, rival_tags: list[str]) -> bool:
    """A tag is plainly a setting, such as the data set, if it heads blocks or a method has all its values."""
    if tag in KEY_TAGS or (heads_blocks and not _only_quoted(numbers, tag)):
        return False
    return set(values_of(numbers, tag)) not in _values_by_rival(numbers, tag, rival_tags)


def check_places(places: Places) -> None:
    for tag in places.rows:
        if tag in places.columns:
            raise InputError(f"The tag {tag} is in both the rows and the columns. Give it one place.")
    for tag in [*places.describe, *places.variants]:
        if tag in KEY_TAGS or (tag == "method" and (tag in places.variants or not places.variants)):
            raise InputError(f"The tag {tag} can neither describe a method nor stand for one.")
        if tag in places.describe and tag in places.variants:
            raise InputError(f"The tag {tag} is in both describe and variants. Give it one place.")


def _axes(places: Places) -> tuple[list[str], list[str]]:
    """The tags of the rows and of the columns, with a place for the rivals and their descriptions."""
    rows, columns = list(places.rows), list(places.columns)
    axis = columns if set(places.rival_tags) & set(columns) else rows
    axis += [tag for tag in places.rival_tags if tag not in rows + columns]
    after = 1 + max(place for place, tag in enumerate(axis) if tag in places.rival_tags)
    axis[after:after] = [tag for tag in places.describe if tag not in rows + columns]
    return rows, columns


def arrange(
    numbers: list[Record],
    places: Places,
    orders: Mapping[str, Sequence[Tag]],
    ordered: Collection[str],
    grouped: bool,
) -> Arrangement:
    """`orders` puts each tag's values in order, which the user chose for the tags in `ordered`.

    `grouped` asks for nested columns even if none are named.
    """
    (rows, columns), rival_tags, chosen = _axes(places), places.rival_tags, bool(places.columns)
    if not chosen:
        usual = [*KEY_TAGS, "bits"] if lengths_need_columns(numbers, places) else KEY_TAGS
        columns = [tag for tag in usual if tag not in rows]

    axis = columns if set(rival_tags) & set(columns) else rows
    remarks = [tag for tag in axis if tag not in KEY_TAGS and _is_remark(numbers, tag)]
    setting = [tag for tag in rows + columns if tag not in (*rival_tags, *places.describe, *remarks)]
    parting = [tag for tag in axis if tag in setting and len(values_of(numbers, tag)) > 1]

    contests, cells = by_tags(numbers, setting), by_tags(numbers, rows + columns)
    for cell in cells.values():
        _check_cell(cell)
    for contest in contests.values():
        _check_contest(contest, [*rival_tags, *places.describe])
    # Data sets may each have another metric or split, which the headers must then show.
    unplaced = [tag for tag in KEY_TAGS if tag not in rows + columns]
    columns = [*columns, *(tag for tag in unplaced if len(values_of(numbers, tag)) > 1)]

    def address(number: Record) -> Address:
        return Address(tag_values(number, rows), tag_values(number, columns))

    switches = [tag for tag in places.variants if _is_switch(numbers, tag)]
    ticked = [] if any(tag in ordered for tag in switches) else switches
    in_order = partial(_sorted_places, orders=orders, variants=places.variants, ticked=ticked)
    has_rivals = any(len(by_tags(contest, rival_tags)) > 1 for contest in contests.values())
    outer = list(takewhile(lambda tag: tag not in rival_tags, axis))
    return Arrangement(
        rows,
        columns,
        in_order(numbers, rows),
        in_order(numbers, columns) if chosen or grouped else _places_by_key(numbers, columns),
        {address(cell[0]): cell for cell in cells.values()},
        [list(dict.fromkeys(map(address, contest))) for contest in contests.values()],
        chosen,
        parting,
        [tag for tag in parting if has_rivals and _is_unclear(numbers, tag, tag in outer, rival_tags)],
        rival_tags,
        places.describe,
        switches,
        in_order([number for number in numbers if not number.is_quoted], rival_tags + places.describe),
    )
