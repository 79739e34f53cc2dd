"""The table that `compare` returns, in each output format."""

import csv
import html
import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from rankgauge.metrics.measure import Measure
from rankgauge.reports import markup
from rankgauge.result.names import Named

_SIGNIFICANT = 0.05
_PLURALS = {"query": "queries", "identity": "identities", "image": "images"}


@dataclass(frozen=True)
class Cell:
    value: float
    std: float | None = None  # over trials
    interval: tuple[float, float] | None = None
    p: float | None = None
    within_ties: bool = False


class Column(NamedTuple):
    metric: str
    bits: int | None

    @property
    def suffix(self) -> str:
        return f", {self.bits} bits" if self.bits else ""

    def __str__(self) -> str:
        return self.metric + self.suffix


class _Row(Named[Cell]):
    """With one metric, a column also answers to its code length alone: 16 or "16 bits"."""

    def key_for(self, name: object) -> str | None:
        matches = [key for key in self if key.endswith(f", {str(name).removesuffix(' bits')} bits")]
        return matches[0] if len(matches) == 1 else super().key_for(name)


class _Notation(NamedTuple):
    text: Callable[[str], str]
    bold: str
    detail: str
    plus_minus: str = " ± "
    significant: str = "†"
    within_ties: str = "≈"
    missing: str = "–"


_TERMINAL = _Notation(str, "*{}*", " {}")
_MARKDOWN = _Notation(markup.markdown, "**{}**", " {}")
_HTML = _Notation(html.escape, "<b>{}</b>", "<br><small>{}</small>")
_LATEX = _Notation(
    markup.latex, r"\textbf{{{}}}", r" {{\scriptsize {}}}", r" $\pm$ ", r"$^\dagger$", r"$^\approx$", "--"
)


class Comparison:
    """`cells[name][column]` has `value`, `std`, `interval`, `p` and `within_ties`.

    A column is a metric's name, or with several code lengths a name such as "map, 16 bits".
    """

    def __init__(
        self,
        names: list[str],
        columns: list[Column],
        cells: dict[tuple[str, Column], Cell],
        baseline: str,
        unit: str,
        resamples: int,
    ) -> None:
        self.cells: dict[str, dict[str, Cell]] = {
            name: _Row({str(column): cells[name, column] for column in columns if (name, column) in cells})
            for name in names
        }
        self._columns, self._cells = columns, cells
        self._baseline, self._unit, self._resamples = baseline, unit, resamples

    def _shown(self, name: str, column: Column, notation: _Notation) -> str:
        cell, metric = self._cells.get((name, column)), Measure.of_key(column.metric)
        if cell is None:
            return notation.missing
        values = [other.value for (_, own), other in self._cells.items() if own == column]
        text, best = metric.show(cell.value), (min if metric.definition.less_is_better else max)(values)
        if len(values) > 1 and text == metric.show(best):
            text = notation.bold.format(text)
        text += "" if cell.std is None else notation.plus_minus + metric.show(cell.std)
        if cell.p is not None and cell.p < _SIGNIFICANT:
            text += notation.significant
        if cell.within_ties:
            text += notation.within_ties
        details = [] if cell.interval is None else ["[{}, {}]".format(*map(metric.show, cell.interval))]
        if cell.p is not None and notation is not _LATEX:
            details.append(notation.text("p<0.001" if cell.p < 0.001 else f"p={cell.p:.3f}"))
        return text + (notation.detail.format(" ".join(details)) if details else "")

    def _rows(self, notation: _Notation) -> list[list[str]]:
        titles = [
            c.metric if notation is _TERMINAL else Measure.of_key(c.metric).title for c in self._columns
        ]
        head = [
            "Method",
            *(notation.text(title + c.suffix) for title, c in zip(titles, self._columns, strict=True)),
        ]
        return [
            head,
            *(
                [notation.text(name), *(self._shown(name, c, notation) for c in self._columns)]
                for name in self.cells
            ),
        ]

    def _legend(self, notation: _Notation) -> str:
        cells, baseline, sentences = self._cells.values(), notation.text(self._baseline), []
        if any(cell.interval for cell in cells):
            over = f"{_PLURALS.get(self._unit, f'{self._unit}s')} ({self._resamples:,} resamples)"
            sentences.append(notation.text(f"Brackets: 95% bootstrap intervals over {over}."))
        if any(cell.std is not None for cell in cells):
            sentences.append(f"{notation.plus_minus.strip()} standard deviation over trials.")
        if any(cell.p is not None for cell in cells):
            test = "paired permutation test, Holm's correction"
            sentences.append(f"{notation.significant} differs from {baseline} at the 0.05 level ({test}).")
        if any(cell.within_ties for cell in cells):
            sentences.append(f"{notation.within_ties} differs from {baseline} by less than the tie range.")
        return " ".join(sentences)

    def __str__(self) -> str:
        table = markup.aligned(self._rows(_TERMINAL))
        return f"{table}\n{markup.one_line(self._legend(_TERMINAL))}".rstrip()

    __repr__ = __str__

    def _repr_html_(self) -> str:
        head, *body = self._rows(_HTML)
        rows = "".join(f"<tr><th>{name}</th><td>{'</td><td>'.join(cells)}</td></tr>" for name, *cells in body)
        table = (
            f"<table><thead><tr><th>{'</th><th>'.join(head)}</th></tr></thead><tbody>{rows}</tbody></table>"
        )
        legend = f"<p><small>{self._legend(_HTML)}</small></p>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}{legend}</div>'

    def to_markdown(self) -> str:
        """A pipe table, with its legend below."""
        head, *body = self._rows(_MARKDOWN)
        rows = [head, ["---", *["---:"] * len(self._columns)], *body]
        return "".join(f"| {' | '.join(row)} |\n" for row in rows) + f"\n{self._legend(_MARKDOWN)}\n"

    def to_latex(self) -> str:
        """A `tabular` for the booktabs package, with a suggested caption as a comment."""
        head, *body = (" & ".join(row) + r" \\" for row in self._rows(_LATEX))
        begin = rf"\begin{{tabular}}{{l{'r' * len(self._columns)}}}"
        lines = [
            f"% {self._legend(_LATEX)}",
            begin,
            r"\toprule",
            head,
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{tabular}",
        ]
        return "\n".join(lines) + "\n"

    def to_csv(self) -> str:
        """A row for each method, with rates as fractions at full precision."""
        out = io.StringIO()
        writer = csv.writer(out, lineterminator="\n")
        parts = ("", " std", " low", " high", " p", " within_ties")
        writer.writerow(["method", *(f"{column}{part}" for column in self._columns for part in parts)])
        for name in self.cells:
            row: list[object] = [markup.spreadsheet(name)]
            for cell in (self._cells.get((name, column)) for column in self._columns):
                row += (
                    [cell.value, cell.std, *(cell.interval or ("", "")), cell.p, cell.within_ties]
                    if cell
                    else [""] * 6
                )
            writer.writerow(row)
        return out.getvalue()
