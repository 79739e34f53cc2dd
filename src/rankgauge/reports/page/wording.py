"""Says what the page calls results, metrics and groups of queries, so that each has one name throughout."""

from collections.abc import Iterable

from rankgauge.metrics.measure import Measure
from rankgauge.reports.grouping import Trials
from rankgauge.reports.records import of_identities, repeat_text
from rankgauge.reports.tables.style import paper_direction, paper_title
from rankgauge.result import Result

Labelled = dict[str, Result]

# What a mean over the queries is called for one query.
_FOR_ONE_QUERY = {"mAP": "AP", "MRR": "RR", "mINP": "INP", "MnR": "Rank", "MdR": "Rank"}


def joined(*parts: str) -> str:
    return ", ".join(filter(None, parts))


def listing(texts: Iterable[str], most: int = 6) -> str:
    """Such as "a, b and c", or "a, b and 7 more"."""
    distinct = list(dict.fromkeys(texts))
    if len(distinct) > most:
        distinct[most - 1 :] = [f"{len(distinct) - most + 1:,} more"]
    *others, last = distinct
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"


def metric_title(key: str, result: Result) -> str:
    """As the plots and the field's papers call it, without its split and direction: mAP, Rank-1, R@5."""
    return paper_title(Measure.of_key(key).under(""), of_identities(result))


def query_title(key: str, result: Result) -> str:
    """The same for one query's value, which is an AP and not an mAP."""
    stem, at, cutoff = metric_title(key, result).partition("@")
    return _FOR_ONE_QUERY.get(stem, stem) + at + cutoff


def scope_title(scope: str, result: Result) -> str:
    """Such as "hard, Image → Text". It is empty for the only scope of most results."""
    known = result.details.scope_of(scope)
    split = known.split or "main" * any(each.split for each in result.details.scopes.values())
    # A direction that is a tag is in the title of the data set's part already.
    direction = "" if "direction" in result.tags else known.direction
    return joined(split, paper_direction(direction, of_identities(result)))


def _repeat_texts(trials: list[Result]) -> list[str]:
    """Such as "seed 42" for each. They are counted only where their tags do not tell them apart."""
    texts = list(map(repeat_text, trials))
    if all(texts) and len(set(texts)) == len(texts):
        return texts
    word = "result" if any(texts) else "trial"
    return [joined(text, f"{word} {number}") for number, text in enumerate(texts, 1)]


def labelled(groups: Trials, first_trials: bool = False) -> Labelled:
    """Each result under its label on the page, such as "ours, COCO, seed 42"."""
    found = {}
    for label, trials in groups.items():
        texts = _repeat_texts(trials) if len(trials) > 1 else [""]
        for text, result in list(zip(texts, trials, strict=True))[: 1 if first_trials else None]:
            found[joined(label, text)] = result
    return found
