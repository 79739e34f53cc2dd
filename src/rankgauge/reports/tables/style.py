"""Sets how a table is worded: the marks of each format, and the user's style of numbers and names."""

import csv
import html
import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rankgauge.errors import InputError, unknown, whole_number
from rankgauge.io import markup
from rankgauge.io.atomic import FilePath
from rankgauge.metrics.measure import Measure
from rankgauge.reports.tables.quoted import read_text

DisplayNames = FilePath | Mapping[str, str]
_MOST_DIGITS = 15
_PAPER_TITLES = {
    "hit@K": "R@{}",
    "recall@K": "Recall@{}",
    "precision@K": "P@{}",
    "precision@hD": "P@H≤{}",
    "recall@hD": "Recall@H≤{}",
    "r_precision": "R-Precision",
    "median_rank": "MdR",
    "mean_rank": "MnR",
    "rsum": "RSum",
}
_MEDIA = {"i": "Image", "t": "Text", "v": "Video", "a": "Audio"}


class Notation(NamedTuple):
    """How one format escapes text, and writes emphasis and marks. Each {} stands for what is wrapped."""

    text: Callable[[str], str]
    bold: str
    underlined: str
    detail: str
    plus_minus: str = "±"
    close_std: str = " ± {}"  # in the paper style
    overhang: str = "{}"  # for a mark that must not push the digits out of line
    significant: str = "†"
    within_ties: str = "≈"
    quoted: str = "*"
    uses_test_queries: str = "‡"
    missing: str = "–"
    shows_p: bool = True
    takes_display_names: bool = False
    uses_metric_keys: bool = False  # rather than their titles


TERMINAL = Notation(str, "*{}*", "_{}_", " {}", uses_metric_keys=True)
MARKDOWN = Notation(markup.markdown, "**{}**", "<u>{}</u>", " {}", quoted=r"\*")
HTML = Notation(html.escape, "<b>{}</b>", "<u>{}</u>", "<br><small>{}</small>")
LATEX = Notation(
    markup.latex,
    bold=r"\textbf{{{}}}",
    underlined=r"\underline{{{}}}",
    detail=r" {{\scriptsize {}}}",
    plus_minus=r"$\pm$",
    close_std=r"{{\scriptsize$\pm${}}}",
    overhang=r"\rlap{{{}}}",
    significant=r"$^\dagger$",
    within_ties=r"$^\approx$",
    quoted=r"$^\ast$",
    uses_test_queries=r"$^\ddagger$",
    missing="--",
    shows_p=False,
    takes_display_names=True,
)


@dataclass(frozen=True)
class TableStyle:
    paper: bool = False
    digits: int | None = None
    fractions: bool = False
    std: bool = True
    display_names: Mapping[str, str] = field(default_factory=dict)  # the user's LaTeX

    def number(self, value: float, measure: Measure) -> str:
        as_fraction = self.fractions and measure.scale != 1
        if self.digits is None and not as_fraction:
            return measure.show(value)
        digits = 4 if self.digits is None else self.digits
        return f"{value * (1 if as_fraction else measure.scale):.{digits}f}"


def paper_title(measure: Measure, of_identities: bool) -> str:
    """Re-identification says Rank-1 for what the other fields call R@1."""
    if measure.form == "hit@K" and of_identities:
        return f"Rank-{measure.parameter}"
    return _PAPER_TITLES.get(measure.form, "").format(measure.parameter) or measure.title


def paper_direction(direction: str, of_identities: bool) -> str:
    found = re.fullmatch(r"([itva])2([itva])", direction)
    # In re-identification, v2t is visible to thermal.
    if not found or (of_identities and "v" in direction):
        return direction
    return f"{_MEDIA[found[1]]} → {_MEDIA[found[2]]}"


def _names_in_table(path: FilePath, text: str) -> dict[str, str]:
    """Only the first separator of a line counts, since LaTeX has commas too."""
    names = {}
    for number, written in enumerate(text.splitlines(), 1):
        if not written.strip(" \t,;") or written.startswith("# "):
            continue
        # A spreadsheet may end a line with empty cells, but \, and \; are LaTeX's spaces.
        line = re.sub(r"(?<!\\)[\s,;]+$", "", written)
        found = re.fullmatch(r'\s*("(?:[^"]|"")*"|[^,;\t]*?) *[,;\t] *(\S.*)', line)
        if not found:
            raise InputError(f"{path} line {number} must hold a name, a comma and its LaTeX: {line[:60]!r}.")
        name, latex = (next(csv.reader([p]))[0] if p.startswith('"') else p for p in found.groups())
        names[name] = latex
    return names


def _read_names(path: FilePath) -> object:
    text = read_text(path)
    if Path(path).suffix.lower() != ".json" and not text.lstrip().startswith("{"):
        return _names_in_table(path, text)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}. Write each backslash twice.") from error


def _display_names(given: DisplayNames | None) -> dict[str, str]:
    if given is None:
        return {}
    names = _read_names(given) if isinstance(given, str | os.PathLike) else given
    if not isinstance(names, Mapping) or not all(isinstance(latex, str) for latex in names.values()):
        raise InputError('The display names must map each name to its LaTeX, as {"ours": "Ours"} does.')
    for name, latex in names.items():
        # With one backslash, JSON and Python read \textbf as a tab and "extbf".
        if re.search(r"[\x00-\x1f]", latex):
            raise InputError(
                f"The display name of {name!r} holds a control character ({latex!r}). "
                "Write each backslash twice."
            )
    return {str(name): latex for name, latex in names.items()}


def checked_style(
    style: str, digits: int | None, fractions: bool, std: bool, display_names: DisplayNames | None
) -> TableStyle:
    if style not in ("default", "paper"):
        raise unknown("style", style, ("default", "paper"))
    if digits is not None and whole_number(digits, "digits", 0) > _MOST_DIGITS:
        raise InputError(f"digits must be at most {_MOST_DIGITS}, not {digits}.")
    return TableStyle(style == "paper", digits, bool(fractions), bool(std), _display_names(display_names))
