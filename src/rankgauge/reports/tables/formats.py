"""Writes a table and its legend for a terminal, a web page, Markdown or LaTeX."""

import re
from itertools import accumulate

from rankgauge.io import markup
from rankgauge.reports.tables.grid import Grid, Heading

# In points: a two-column IEEE page's width, a digit in its tables' 8-point type, and LaTeX's usual padding.
_PAGE_WIDTH, _DIGIT_WIDTH, _USUAL_PADDING, _LEAST_PADDING = 516, 4.0, 6, 1.5


def _spread_out(line: list[Heading], repeat: bool) -> list[str]:
    return [text if repeat or place == 0 else "" for text, span in line for place in range(span)]


def _corners(grid: Grid, lines: int) -> list[list[str]]:
    """The rows' tags are named in the last line of headings."""
    return [*([[""] * len(grid.corner)] * (lines - 1)), grid.corner]


def terminal(grid: Grid, legend: str) -> str:
    headings = grid.headings()
    corners = _corners(grid, len(headings))
    head = [[*corner, *_spread_out(line, False)] for corner, line in zip(corners, headings, strict=True)]
    table = markup.aligned([*head, *([*row.labels, *row.cells] for row in grid.rows())])
    return f"{table}\n{markup.one_line(legend)}".rstrip()


def markdown(grid: Grid, legend: str) -> str:
    """Markdown has one line of headings, so each column's are joined."""
    columns = zip(*(_spread_out(line, True) for line in grid.headings()), strict=True)
    head = [", ".join(filter(None, texts)) for texts in columns]
    rule = ["---"] * len(grid.corner) + ["---:"] * len(head)
    rows = [[*grid.corner, *head], rule, *([*row.labels, *row.cells] for row in grid.rows())]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + f"\n{legend}\n"


def html(grid: Grid, legend: str) -> str:
    def th(text: str, span: int = 1) -> str:
        return (
            f"<th>{text}</th>" if span == 1 else f'<th colspan="{span}" style="text-align:center">{text}</th>'
        )

    headings = grid.headings()
    head = "".join(
        f"<tr>{''.join(map(th, corner))}{''.join(th(*heading) for heading in line)}</tr>"
        for corner, line in zip(_corners(grid, len(headings)), headings, strict=True)
    )
    body = "".join(
        f"<tr>{''.join(map(th, row.labels))}<td>{'</td><td>'.join(row.cells)}</td></tr>"
        for row in grid.rows()
    )
    return markup.for_notebook(f"<thead>{head}</thead><tbody>{body}</tbody>", [legend])


def _latex_row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _latex_headings(grid: Grid, small: bool) -> list[str]:
    headings, lines = grid.headings(), []
    for corner, line in zip(_corners(grid, len(headings)), headings, strict=True):
        size = r"{{\scriptsize {}}}" if small and line is headings[-1] else "{}"
        sized = [(size.format(text), span) for text, span in line]
        texts = [text if span == 1 else rf"\multicolumn{{{span}}}{{c}}{{{text}}}" for text, span in sized]
        lines.append(_latex_row([*corner, *texts]))
        if line is not headings[-1]:
            ends = list(accumulate((span for _, span in line), initial=len(corner)))[1:]
            ruled = [(end - span + 1, end) for (text, span), end in zip(line, ends, strict=True) if text]
            lines.append(" ".join(rf"\cmidrule(lr){{{first}-{last}}}" for first, last in ruled))
    return lines


def _width(latex: str) -> float:
    """Roughly, in points. A citation prints as a short number."""
    latex = re.sub(r"\\cite\w*\{[^}]*\}", "[00]", re.sub(r"\\rlap\{[^}]*\}", "", latex))
    text = re.sub(r"\\[a-zA-Z]+|[{}$^\\]", "", re.sub(r"\\(pm|ast|d?dagger)\b", "0", latex))
    return _DIGIT_WIDTH * sum(1.5 if char.isupper() else 0.6 if char in " .ilt" else 1 for char in text)


def _padding(grid: Grid, heading_scale: float) -> float:
    """The most space beside each cell that still lets the table fit across a page."""
    last = _spread_out(grid.headings()[-1], True)
    head = [*map(_width, grid.corner), *(heading_scale * _width(text) for text in last)]
    body = ([*map(_width, [*row.labels, *row.cells])] for row in grid.rows())
    spare = 0.98 * _PAGE_WIDTH - sum(map(max, zip(head, *body, strict=True)))
    return max(_LEAST_PADDING, spare / (2 * len(head)))


def latex(grid: Grid, legend: str) -> str:
    paper, body = grid.style.paper, []
    for row in grid.rows():
        if row.opens_block:
            body.append(r"\midrule")
        body.append(_latex_row([*row.labels, *row.cells]))
    alignment = "".join("c" if tag in grid.arrangement.switches else "l" for tag in grid.arrangement.row_tags)
    alignment += ("c" if paper else "r") * len(grid.arrangement.columns)
    # In a tight table the last headings are often wider than their numbers, so they are set smaller.
    small = paper and _padding(grid, 1) < _USUAL_PADDING / 2
    lines = [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        *_latex_headings(grid, small),
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    if paper and (padding := _padding(grid, 7 / 8 if small else 1)) < _USUAL_PADDING:
        lines = [
            rf"\begingroup\setlength{{\tabcolsep}}{{{padding:.1f}pt}}",
            *lines[:-1],
            rf"{lines[-1]}\endgroup",
        ]
    if grid.arrangement.switches:
        lines.insert(0, "% The ticks need the package amssymb.")
    return "\n".join([f"% {legend}", *lines]) + "\n"
