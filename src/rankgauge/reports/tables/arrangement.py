"""Decides which numbers share a cell, which cells compete, and the order of the rows and columns.

A *contest* is the cells that differ only in their method. Its best is bold, and its cells are tested against
the baseline's.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rankgauge.errors import InputError
from rankgauge.reports.grouping import TagValues, by_tags, check_only_repeats, tag_values
from rankgauge.reports.records import REPEATS, Record, given_values, tags_of, values_of
from rankgauge.result.tags import Tag

# Together they make a result's key.
KEY_TAGS = ("split", "direction", "metric")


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

    @property
    def warnings(self) -> list[str]:
        return [
            f"Nothing is marked as best, since methods are compared only where their {tag} is the same, and "
            f"the table would not show that. Leave {tag} out, or for a block of each {tag}, give every "
            "result that tag and name it before method."
            for tag in self.unclear_tags
        ]

    @property
    def all_numbers(self) -> list[Record]:
        return [number for cell in self.numbers.values() for number in cell]


def _sorted_places(
    numbers: list[Record], tags: list[str], orders: Mapping[str, Sequence[Tag]]
) -> list[TagValues]:
    ranked = [[*orders.get(tag, []), *values_of(numbers, tag)] for tag in tags]
    places = by_tags(numbers, tags)
    return sorted(places, key=lambda place: [order.index(v) for order, v in zip(ranked, place, strict=True)])


def _places_by_key(numbers: list[Record], tags: list[str]) -> list[TagValues]:
    """The keys in the order in which they come, each at all its code lengths."""
    named = [tag for tag in tags if tag != "bits"]
    keys = list(by_tags(numbers, named))
    lengths = [None, *values_of(numbers, "bits")]
    ordered = sorted(
        numbers, key=lambda n: (keys.index(tag_values(n, named)), lengths.index(n.tags.get("bits")))
    )
    return list(by_tags(ordered, tags))


def lengths_need_columns(numbers: list[Record]) -> bool:
    """Whether code lengths need columns. Methods of one length each can stand in one column."""
    if any(number.is_quoted for number in numbers):
        return len(given_values(numbers, "bits")) > 1
    return len(by_tags(numbers, ["method", "bits"])) > len(values_of(numbers, "method"))


def _in_order_of_trials(numbers: list[Record]) -> list[Record]:
    """Methods are paired trial by trial, whatever the order of their files."""
    ranked = {tag: values_of(numbers, tag) for tag in REPEATS}
    return sorted(numbers, key=lambda number: [ranked[tag].index(number.tags.get(tag)) for tag in REPEATS])


def _check_cell(numbers: list[Record]) -> None:
    check_only_repeats(numbers, "cell", "--rows or --columns")
    if numbers[0].is_quoted and len(numbers) > 1:
        raise InputError(
            f"The quoted numbers give {numbers[0].key} of {numbers[0].method!r} twice for one cell."
        )


def _check_contest(numbers: list[Record]) -> None:
    """Results are checked by their truth. A quoted number has only its tags to say what it is of."""
    evaluated = [number for number in numbers if not number.is_quoted]
    for tag in tags_of(numbers):
        values = values_of(numbers, tag)
        if tag not in KEY_TAGS:
            of_results = values_of(evaluated, tag)
            if tag in ("method", *REPEATS) or len(of_results) != 1 or None in of_results:
                continue
            values = [value for value in values if value is not None]
        if len(values) > 1:
            shown = ", ".join("none" if value is None else str(value) for value in values)
            raise InputError(
                f"The tag {tag} differs between methods that would be compared ({shown}). Add {tag} to "
                "--rows or --columns, or choose one value with --where."
            )


def _values_by_method(numbers: list[Record], tag: str) -> list[set[Tag | None]]:
    return [set(values_of(group, tag)) for group in by_tags(numbers, ["method"]).values()]


def _only_quoted(numbers: list[Record], tag: str) -> bool:
    return not any(tag in number.tags for number in numbers if not number.is_quoted)


def _is_remark(numbers: list[Record], tag: str) -> bool:
    """Whether a tag only describes published methods, as a venue does. It then parts no rivals."""
    return _only_quoted(numbers, tag) and all(len(values) == 1 for values in _values_by_method(numbers, tag))


def _is_unclear(numbers: list[Record], tag: str, heads_blocks: bool) -> bool:
    """A tag is plainly a setting, such as the data set, if it heads blocks or a method has all its values."""
    if tag in KEY_TAGS or (heads_blocks and not _only_quoted(numbers, tag)):
        return False
    return set(values_of(numbers, tag)) not in _values_by_method(numbers, tag)


def arrange(
    numbers: list[Record],
    rows: list[str],
    columns: list[str],
    orders: Mapping[str, Sequence[Tag]],
    grouped: bool,
) -> Arrangement:
    """`orders` puts a tag's values in order. `grouped` asks for nested columns even if none are named."""
    for tag in rows:
        if tag in columns:
            raise InputError(f"The tag {tag} is in both the rows and the columns. Give it one place.")
    chosen = bool(columns)
    if "method" not in rows + columns:
        rows = [*rows, "method"]
    if not chosen:
        usual = [*KEY_TAGS, "bits"] if lengths_need_columns(numbers) else KEY_TAGS
        columns = [tag for tag in usual if tag not in rows]

    axis = rows if "method" in rows else columns
    remarks = [tag for tag in axis if tag not in KEY_TAGS and _is_remark(numbers, tag)]
    setting = [tag for tag in rows + columns if tag not in ("method", *remarks)]
    parting = [tag for tag in axis if tag in setting and len(values_of(numbers, tag)) > 1]

    contests, cells = by_tags(numbers, setting), by_tags(numbers, rows + columns)
    for cell in cells.values():
        _check_cell(cell)
    for contest in contests.values():
        _check_contest(contest)
    # Data sets may each have another metric or split, which the headers must then show.
    unplaced = [tag for tag in KEY_TAGS if tag not in rows + columns]
    columns = [*columns, *(tag for tag in unplaced if len(values_of(numbers, tag)) > 1)]

    def address(number: Record) -> Address:
        return Address(tag_values(number, rows), tag_values(number, columns))

    has_rivals = any(len(values_of(contest, "method")) > 1 for contest in contests.values())
    outer = axis[: axis.index("method")]
    return Arrangement(
        rows,
        columns,
        _sorted_places(numbers, rows, orders),
        _sorted_places(numbers, columns, orders) if chosen or grouped else _places_by_key(numbers, columns),
        {address(cell[0]): _in_order_of_trials(cell) for cell in cells.values()},
        [list(dict.fromkeys(map(address, contest))) for contest in contests.values()],
        chosen,
        parting,
        [tag for tag in parting if has_rivals and _is_unclear(numbers, tag, tag in outer)],
    )
