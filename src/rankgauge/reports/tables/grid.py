"""Turns a table's headings and cells into text, in one format's notation."""

import re
from itertools import groupby
from typing import NamedTuple

from rankgauge.metrics.measure import Measure, scoped
from rankgauge.reports.grouping import TagValues
from rankgauge.reports.records import AVERAGE, MAIN, of_identities, results_of, scope_in, tag_text, values_of
from rankgauge.reports.statistics.resampling import SIGNIFICANT, p_text
from rankgauge.reports.tables.arrangement import KEY_TAGS, Address, Arrangement, is_on
from rankgauge.reports.tables.cells import Cell
from rankgauge.reports.tables.style import Notation, TableStyle, paper_direction, paper_title
from rankgauge.result.tags import Tag

# The fields of a cell that are marked, each with the notation's mark of the same name.
MARKS = ("quoted", "uses_test_queries")

# Under a tag with such values, a blank would read as "off" and not as "the same as above".
_SWITCH = re.compile(r"(?i)y|n|yes|no|on|off|true|false|with|without|w/o?|none|[\W\d]*")


class Heading(NamedTuple):
    text: str
    span: int = 1


class TextRow(NamedTuple):
    labels: list[str]
    cells: list[str]
    opens_block: bool  # whether a rule parts it from the row above


def column_name(arrangement: Arrangement, column: TagValues, titled: bool = False) -> str:
    """A column's tags in one line, such as "i2t/map, 16 bits"."""
    tags = {
        tag: value for tag, value in zip(arrangement.column_tags, column, strict=True) if value is not None
    }
    if arrangement.chosen_columns or "metric" not in tags:
        if "metric" not in arrangement.row_tags + arrangement.column_tags:
            tags = {"metric": arrangement.all_numbers[0].tags["metric"], **tags}
        return ", ".join(tag_text(tag, value) for tag, value in tags.items()) or "value"
    key = scoped(scope_in(tags), tags["metric"])
    others = [tag_text(tag, value) for tag, value in tags.items() if tag not in KEY_TAGS]
    return ", ".join([Measure.of_key(key).title if titled else key, *others])


def _capitalised(name: str) -> str:
    return name[:1].upper() + name[1:]


def groups_in(arrangement: Arrangement) -> set[str]:
    """The tags that are groups of the queries."""
    numbers = [cell[0] for cell in arrangement.numbers.values() if cell[0].queries is not None]
    return {
        tag
        for number in numbers
        for tag in number.tags
        if scoped(number.scope, tag) in dict(number.result.query_groups) and tag not in number.result.tags
    }


class Grid:
    """The text of a table's headings, labels and cells, with their emphasis and marks."""

    def __init__(
        self, arrangement: Arrangement, cells: dict[Address, Cell], style: TableStyle, notation: Notation
    ) -> None:
        self.arrangement, self.cells, self.style, self.notation = arrangement, cells, style, notation
        self._contests = {address: contest for contest in arrangement.contests for address in contest}
        self._of_identities = any(map(of_identities, results_of(arrangement.all_numbers)))
        self._groups = groups_in(arrangement)

    def label(self, tag: str, value: Tag | None, bare: bool = False) -> str:
        """One value of a tag. A bare one stands under its tag's name."""
        if bare and tag in self.arrangement.switches:
            return self.notation.tick if is_on(value) else ""
        if value is None:
            return ""
        if (shown := self.style.display_name(value, self.notation)) is not None:
            return shown
        text = str(value) if bare else tag_text(tag, value)
        if self.style.paper and ((value == AVERAGE and tag != "method") or (tag, value) == ("metric", MAIN)):
            text = text.capitalize()
        elif self.style.paper and tag in self._groups and not bare and not isinstance(value, str):
            text = f"{_capitalised(tag)} {value}"
        elif tag in self.arrangement.variants and not bare:
            text = f"{tag}={value}"
        elif tag == "metric" and self.style.paper:
            text = paper_title(Measure.of_key(text), self._of_identities)
        elif tag == "metric" and not self.notation.uses_metric_keys:
            text = Measure.of_key(text).title
        elif tag == "direction" and self.style.paper:
            text = paper_direction(text, self._of_identities)
        return self.notation.text(text)

    @property
    def corner(self) -> list[str]:
        return [
            self.style.display_name(tag, self.notation) or self.notation.text(_capitalised(tag))
            for tag in self.arrangement.row_tags
        ]

    @property
    def headed_tags(self) -> list[str]:
        """The columns' tags that have a line of headings. The legend names a lone split or direction."""
        arrangement, tags = self.arrangement, self.arrangement.column_tags
        if arrangement.chosen_columns or not self.style.paper:
            return tags
        return [tag for tag in tags if tag == "metric" or len(values_of(arrangement.all_numbers, tag)) > 1]

    def headings(self) -> list[list[Heading]]:
        """A line for each of the columns' tags, in which equal neighbours under one heading are merged."""
        arrangement, notation = self.arrangement, self.notation
        if not (arrangement.chosen_columns or self.style.paper) or not self.headed_tags:
            return [[Heading(self._flat_heading(column)) for column in arrangement.columns]]
        lines = []
        for depth, tag in enumerate(arrangement.column_tags):
            runs = [list(run) for _, run in groupby(column[: depth + 1] for column in arrangement.columns)]
            line = [Heading(self.label(tag, run[0][depth]), len(run)) for run in runs]
            if tag in self.headed_tags and any(heading.text for heading in line):
                lines.append(line)
        return lines or [
            [Heading(notation.text(column_name(arrangement, column))) for column in arrangement.columns]
        ]

    def _flat_heading(self, column: TagValues) -> str:
        tags = [(t, v) for t, v in zip(self.arrangement.column_tags, column, strict=True) if v is not None]
        if any(self.style.display_name(value, self.notation) is not None for _, value in tags):
            return ", ".join(self.label(tag, value) for tag, value in tags)
        return self.notation.text(column_name(self.arrangement, column, not self.notation.uses_metric_keys))

    def _marks(self, cells: list[Cell]) -> list[str]:
        return [mark for mark in MARKS if all(getattr(cell, mark) for cell in cells)]

    def rows(self) -> list[TextRow]:
        arrangement, rows = self.arrangement, list[TextRow]()
        tags, last_block = arrangement.row_tags, None
        # The tags before the method head blocks of rows.
        outer = next((place for place, tag in enumerate(tags) if tag in arrangement.rival_tags), 0)
        heads = [place[:outer] for place in arrangement.rows]
        has_blocks = outer > 0 and len(set(heads)) < len(heads)
        named_once = all(
            tag in self._groups or (isinstance(value, str) and not _SWITCH.fullmatch(value))
            for head in heads
            for tag, value in zip(tags, head, strict=False)
        )
        for number, place in enumerate(arrangement.rows):
            addresses = [Address(place, column) for column in arrangement.columns]
            filled = [self.cells[address] for address in addresses if address in self.cells]
            marks = self._marks(filled) if tags else []  # A lone row may have no label to carry them.
            # A blank would read as the value in the row above.
            labels = [
                self.label(tag, value, bare=True)
                or ("" if tag in arrangement.switches else self.notation.text("–"))
                for tag, value in zip(tags, place, strict=True)
            ]
            block = (
                place[:outer]
                if has_blocks
                else "quoted" in marks and tags == ["method", *arrangement.described]
            )
            if has_blocks and named_once and block == last_block:
                labels[:outer] = [""] * outer
            if marks:
                labels[outer] += "".join(getattr(self.notation, mark) for mark in marks)
            cells = [self._cell(address, marks) for address in addresses]
            rows.append(TextRow(labels, cells, number > 0 and block != last_block))
            last_block = block
        return rows

    @property
    def marks_best(self) -> bool:
        return not self.arrangement.unclear_tags and any(
            len(contest) > 1 for contest in self.arrangement.contests
        )

    def _emphasised(self, address: Address, measure: Measure) -> str:
        """Values that print alike share their place."""
        values = sorted(self.cells[rival].value for rival in self._contests[address])
        best_first = values if measure.definition.less_is_better else values[::-1]
        texts = list(dict.fromkeys(self.style.number(value, measure) for value in best_first))
        text = self.style.number(self.cells[address].value, measure)
        if len(values) == 1 or self.arrangement.unclear_tags:
            return text
        if text == texts[0]:
            return self.notation.bold.format(text)
        return self.notation.underlined.format(text) if self.style.paper and [text] == texts[1:2] else text

    def _cell(self, address: Address, row_marks: list[str]) -> str:
        style, notation = self.style, self.notation
        if (cell := self.cells.get(address)) is None:
            return notation.missing
        measure = self.arrangement.numbers[address][0].measure
        text = self._emphasised(address, measure)
        if cell.std is not None and style.std:
            std = style.number(cell.std, measure)
            text += notation.close_std.format(std) if style.paper else f" {notation.plus_minus} {std}"
        marks = "".join(getattr(notation, mark) for mark in self._marks([cell]) if mark not in row_marks)
        if cell.p is not None and cell.p < SIGNIFICANT:
            marks += notation.significant
        if style.paper:
            return text + notation.overhang.format(marks) if marks else text
        if cell.within_ties:
            marks += notation.within_ties
        details = []
        if cell.interval is not None:
            details.append("[{}, {}]".format(*(style.number(end, measure) for end in cell.interval)))
        if cell.p is not None and notation.shows_p:
            details.append(notation.text(p_text(cell.p)))
        return text + marks + (notation.detail.format(" ".join(details)) if details else "")
