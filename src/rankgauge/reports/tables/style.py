"""Sets how a table is worded: the marks of each format, and the user's style of numbers and names."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from rankgauge.errors import InputError, unknown, whole_number
from rankgauge.io import markup
from rankgauge.metrics.measure import Measure
from rankgauge.reports.display_names import DisplayNames, GivenNames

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
    tick: str = "✓"
    shows_p: bool = True
    is_latex: bool = False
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
    tick=r"\checkmark",
    shows_p=False,
    is_latex=True,
)


@dataclass(frozen=True)
class TableStyle:
    paper: bool = False
    digits: int | None = None
    fractions: bool = False
    std: bool = True
    display_names: DisplayNames = field(default_factory=DisplayNames)

    def display_name(self, name: object, notation: Notation) -> str | None:
        """What the user wants shown for a name, if anything. Only LaTeX is ever left unescaped."""
        names = self.display_names
        if notation.is_latex and str(name) in names.latex:
            return names.latex[str(name)]
        return notation.text(names.plain[str(name)]) if str(name) in names.plain else None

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


def checked_style(
    style: str, digits: int | None, fractions: bool, std: bool, display_names: GivenNames | None
) -> TableStyle:
    if style not in ("default", "paper"):
        raise unknown("style", style, ("default", "paper"))
    if digits is not None and whole_number(digits, "digits", 0) > _MOST_DIGITS:
        raise InputError(f"digits must be at most {_MOST_DIGITS}, not {digits}.")
    return TableStyle(style == "paper", digits, bool(fractions), bool(std), DisplayNames.read(display_names))
