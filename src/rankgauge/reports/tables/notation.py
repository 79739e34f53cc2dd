"""How each output format writes text, emphasis and marks."""

import html
from collections.abc import Callable
from typing import NamedTuple

from rankgauge.io import markup


class Notation(NamedTuple):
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
