"""What the parts of the report share: a plain table, and a label for each result."""

from typing import NamedTuple

from rankgauge.reports.methods import REPEATS, Methods, labelled_by_length, telling_tags
from rankgauge.result import Result

Labelled = dict[str, Result]


class Listing(NamedTuple):
    """Rows of plain text under a caption. The first `words` columns hold words, and the rest numbers."""

    caption: str
    head: list[str]
    rows: list[list[str]]
    words: int = 1


def repeat_text(result: Result) -> str:
    """Such as "seed 42". It is empty for a result with neither a seed nor a trial among its tags."""
    return ", ".join(f"{tag} {result.tags[tag]}" for tag in REPEATS if tag in result.tags)


def labelled(methods: Methods, first_trials: bool = False) -> Labelled:
    found = {}
    for label, trials in labelled_by_length(methods).items():
        texts = [repeat_text(result) for result in trials]
        for number, (text, result) in enumerate(
            zip(texts, trials[:1] if first_trials else trials, strict=False), 1
        ):
            if len(trials) > 1 and (not text or texts.count(text) > 1):
                text = joined(text, f"{'result' if any(texts) else 'trial'} {number}")
            found[joined(label, text) if len(trials) > 1 else label] = result
    return found


def by_test_set(results: Labelled) -> list[Labelled]:
    """Two data sets may have the same labels, so it is their tags that tell them apart."""
    by_name: dict[str | None, list[Result]] = {}
    for result in results.values():
        by_name.setdefault(result.name, []).append(result)
    tags = ["dataset", *(tag for namesakes in by_name.values() for tag in telling_tags(namesakes))]
    found: dict[object, Labelled] = {}
    for label, result in results.items():
        found.setdefault(tuple(map(result.tags.get, tags)), {})[label] = result
    return list(found.values())


def joined(*parts: str) -> str:
    return ", ".join(filter(None, parts))
