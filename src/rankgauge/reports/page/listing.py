"""What the parts of the report share: a plain table, and a label for each result."""

from typing import NamedTuple

from rankgauge.reports.methods import Methods, labelled_by_length
from rankgauge.result import Result

Labelled = dict[str, Result]


class Listing(NamedTuple):
    """Rows of plain text under a caption. The first `words` columns hold words, and the rest numbers."""

    caption: str
    head: list[str]
    rows: list[list[str]]
    words: int = 1


def labelled(methods: Methods, first_trials: bool = False) -> Labelled:
    return {
        f"{label}, trial {number}" if len(trials) > 1 else label: result
        for label, trials in labelled_by_length(methods).items()
        for number, result in enumerate(trials[:1] if first_trials else trials, 1)
    }


def joined(*parts: str) -> str:
    return ", ".join(filter(None, parts))
