"""Holds the table that `compare` returns, and hands it out as text, as records or in a file."""

import csv
import io
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rankgauge.errors import InputError, warn_caller
from rankgauge.io import markup
from rankgauge.io.atomic import write_text
from rankgauge.reports.grouping import TagValues, group_by
from rankgauge.reports.records import tags_of, values_of
from rankgauge.reports.tables import formats
from rankgauge.reports.tables.arrangement import Address, Arrangement
from rankgauge.reports.tables.cells import Cell, LegendFacts
from rankgauge.reports.tables.grid import MARKS, Grid, column_name
from rankgauge.reports.tables.legend import legend
from rankgauge.reports.tables.style import HTML, LATEX, MARKDOWN, TERMINAL, Notation, TableStyle
from rankgauge.result.spelling import Named


class _CellsByColumn(Named[Cell]):
    """With one metric, a column also answers to its code length alone: 16 or "16 bits"."""

    def key_for(self, name: object) -> str | None:
        matches = [key for key in self if key.endswith(f", {str(name).removesuffix(' bits')} bits")]
        return matches[0] if len(matches) == 1 else super().key_for(name)


def _without_descriptions(arrangement: Arrangement) -> dict[TagValues, TagValues]:
    """For the rows that differ from all others even so."""

    def bare(row: TagValues) -> TagValues:
        tags = zip(arrangement.row_tags, row, strict=True)
        return tuple(None if tag in arrangement.described else value for tag, value in tags)

    return {rows[0]: values for values, rows in group_by(arrangement.rows, bare).items() if len(rows) == 1}


class Comparison:
    """The table that `compare` returns. Print it, or write it in a format.

    Attributes
    ----------
    cells : dict of str to dict of str to cell
        `cells[row][column]` has `value`, `std`, `interval`, `p`, `within_ties`, `quoted` and
        `uses_test_queries`. A row is a method's name, and a column is a metric's. Further tags are joined
        with commas, as in "map, 16 bits". A variant is named by its tags, as in "DEE=1, MFA=0".

    Examples
    --------
    >>> result = rg.evaluate(rg.Distances([[1, 2], [1, 2]]), rg.Pairs([[0], [1]]), "mrr")
    >>> rg.compare({"ours": result}).cells["ours"]["mrr"].value
    0.75
    """

    def __init__(
        self, arrangement: Arrangement, cells: dict[Address, Cell], facts: LegendFacts, style: TableStyle
    ) -> None:
        self._arrangement, self._cells, self._facts, self._style = arrangement, cells, facts, style
        self._column_names = {column: column_name(arrangement, column) for column in arrangement.columns}
        self._bare_rows = _without_descriptions(arrangement)
        self.cells: dict[str, dict[str, Cell]] = {
            self._row_name(row): _CellsByColumn(self._cells_of(row)) for row in arrangement.rows
        }

    def _row_name(self, row: TagValues) -> str:
        """Descriptions are part of it only where they tell rows apart."""
        return self._arrangement.name_of(self._arrangement.row_tags, self._bare_rows.get(row, row))

    def _cells_of(self, row: TagValues) -> dict[str, Cell]:
        addresses = {name: Address(row, column) for column, name in self._column_names.items()}
        return {name: self._cells[address] for name, address in addresses.items() if address in self._cells}

    def _written(self, write: Callable[[Grid, str], str], notation: Notation) -> str:
        return write(*grid_of(self, notation))

    def __str__(self) -> str:
        return self._written(formats.terminal, TERMINAL)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return self._written(formats.html, HTML)

    def to_markdown(self) -> str:
        """A pipe table, with its legend below.

        Returns
        -------
        str

        Examples
        --------
        >>> result = rg.evaluate(rg.Distances([[1, 2]]), rg.Pairs([[1]]), "mrr", name="ours")
        >>> print(rg.compare(result).to_markdown().splitlines()[2])
        | ours | 50.00 |
        """
        return self._written(formats.markdown, MARKDOWN)

    def to_latex(self) -> str:
        """A `tabular` for the booktabs package, with a suggested caption as a comment.

        Greek letters and common signs become mathematics. A warning names any other that pdfLaTeX cannot set.

        Returns
        -------
        str

        Examples
        --------
        >>> result = rg.evaluate(rg.Distances([[1, 2]]), rg.Pairs([[1]]), "mrr", name="ours")
        >>> print(rg.compare(result).to_latex().splitlines()[3].split()[:3])
        ['Method', '&', 'MRR']
        """
        latex = self._written(formats.latex, LATEX)
        warn_caller(markup.latex_warnings(latex))
        return latex

    def to_csv(self) -> str:
        """A line for each row, with rates as fractions at full precision.

        Returns
        -------
        str

        Examples
        --------
        >>> result = rg.evaluate(rg.Distances([[1, 2]]), rg.Pairs([[1]]), "mrr", name="ours")
        >>> print(rg.compare(result).to_csv().splitlines()[1])
        ours,0.5,,,,,False
        """
        out, arrangement = io.StringIO(), self._arrangement
        writer = csv.writer(out, lineterminator="\n")
        parts = ("", " std", " low", " high", " p", " within_ties")
        marks = [mark for mark in MARKS if any(getattr(cell, mark) for cell in self._cells.values())]
        names = [name + part for name in self._column_names.values() for part in parts]
        writer.writerow(map(markup.spreadsheet, [*arrangement.row_tags, *names, *marks]))
        for row in arrangement.rows:
            line: list[object] = [
                markup.spreadsheet(value) if isinstance(value, str) else value for value in row
            ]
            for column in arrangement.columns:
                if cell := self._cells.get(Address(row, column)):
                    line += [cell.value, cell.std, *(cell.interval or ("", "")), cell.p, cell.within_ties]
                else:
                    line += [""] * len(parts)
            cells = self._cells_of(row)
            for mark in marks:
                marked = [name for name, cell in cells.items() if getattr(cell, mark)]
                line.append(f"in {'; '.join(marked)}" if 0 < len(marked) < len(cells) else bool(marked))
            writer.writerow(line)
        return out.getvalue()

    def records(self) -> list[dict[str, Any]]:
        """List the cells as flat dicts, ready for `pandas.DataFrame`.

        Returns
        -------
        list of dict
            Each has `method`, the tags that the cell's results share, `bits`, `split`, `direction`,
            `metric`, and the cell's fields. A tag that is named like one of those, as `p` is, becomes
            `tag_p`.

        Examples
        --------
        >>> result = rg.evaluate(rg.Distances([[1, 2]]), rg.Pairs([[1]]), "mrr", tags={"dataset": "toy"})
        >>> record = rg.compare({"ours": result}).records()[0]
        >>> record["method"], record["dataset"], record["metric"], record["value"]
        ('ours', 'toy', 'mrr', 0.5)
        """
        arrangement, records = self._arrangement, []
        for address in (Address(row, column) for row in arrangement.rows for column in arrangement.columns):
            if address not in self._cells:
                continue
            numbers, fields = arrangement.numbers[address], asdict(self._cells[address])
            record: dict[str, Any] = dict.fromkeys(
                ["method", *arrangement.row_tags, *arrangement.column_tags]
            )
            record |= dict.fromkeys(["bits", "split", "direction"])
            record |= {
                tag: values[0] for tag in tags_of(numbers) if len(values := values_of(numbers, tag)) == 1
            }
            records.append(
                {f"tag_{tag}" if tag in fields else tag: value for tag, value in record.items()} | fields
            )
        return records


def grid_of(comparison: Comparison, notation: Notation) -> tuple[Grid, str]:
    """The table's text and its legend."""
    grid = Grid(comparison._arrangement, comparison._cells, comparison._style, notation)
    return grid, legend(grid, comparison._facts)


_WRITERS: dict[str, Callable[[Comparison], str]] = {
    ".tex": lambda comparison: comparison._written(formats.latex, LATEX),
    ".md": Comparison.to_markdown,
    ".csv": Comparison.to_csv,
}


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"Cannot write {path}: a table's name must end in {', '.join(_WRITERS)}.")


def write_table(comparison: Comparison, path: Path) -> list[str]:
    """Write it in the format that the path's ending names, and return the warnings about that."""
    text = _WRITERS[path.suffix.lower()](comparison)
    write_text(path, text)
    return markup.latex_warnings(text) if path.suffix.lower() == ".tex" else []
