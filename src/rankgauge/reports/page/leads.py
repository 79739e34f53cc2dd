"""Shows the leads of the audits that results have saved, with pictures where the items were kept."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from rankgauge.metrics.measure import Measure
from rankgauge.reports.mixing import truth_among
from rankgauge.reports.page.plain_tables import Labelled, PlainTable
from rankgauge.reports.page.thumbnails import Thumbnail, Thumbnails
from rankgauge.reports.retrieved import KeptRankings
from rankgauge.result import Result, measures_of

Lead = dict[str, Any]
Marks = dict[tuple[str, int], list[str]]  # by an item's side and number

_CHECKS = {
    "duplicates": "Near-copies of queries",
    "suspects": "Doubtful labels",
    "merges": "Labels that look like one",
}
_SHOWN, _MOST_AUDITS, _MOST_TEST_SETS, _OF_EACH_LABEL = 6, 12, 6, 3


class Card(NamedTuple):
    caption: str
    tiles: list[Thumbnail]


class ShownCheck(NamedTuple):
    title: str
    outcome: str
    cards: list[Card]  # a card without tiles is a line of text
    without: PlainTable | None


class ShownAudit(NamedTuple):
    label: str
    notes: list[str]
    checks: list[ShownCheck]
    others: PlainTable | None


def marks_of(result: Result, scope: str) -> Marks:
    """A few words for the tile of each item that the audit names. It looked at the first scope only."""
    marks: Marks = {}
    if not result.details.audit or scope != next(iter(result.details.scopes)):
        return marks
    for lead in result.details.audit["suspects"]:
        marks.setdefault((lead["side"], lead["index"]), []).append(f"likely {lead['likely']}")
    for lead in result.details.audit["duplicates"]:
        marks.setdefault(("gallery", lead["gallery"]), []).append(f"copy of query {lead['query']}")
    return marks


def _caption(check: str, lead: Lead) -> str:
    if check == "duplicates":
        return f"Query {lead['query']} and gallery item {lead['gallery']}"
    if check == "merges":
        return "{} and {}".format(*lead["labels"])
    who = "Query" if lead["side"] == "query" else "Gallery item"
    return (
        f"{who} {lead['index']} is labelled {lead['label']}, but {lead['agreement']:.0%} of its neighbours "
        f"are {lead['likely']}"
    )


def _tiles(
    check: str, lead: Lead, kept: KeptRankings, marks: Marks, thumbnails: Thumbnails
) -> list[Thumbnail]:
    def examples(label: Any, count: int) -> Iterator[Thumbnail]:
        """Items whose label is not in doubt. In one set the audit calls them queries."""
        doubted = {number for _, number in marks}
        for number in [item for item in kept.labelled(label) if item not in doubted][:count]:
            yield thumbnails.tile(kept.item("gallery", number), "plain", "example")

    if check == "duplicates":
        return [thumbnails.tile(kept.item(side, lead[side]), "plain", side) for side in ("query", "gallery")]
    if check == "merges":
        return [tile for label in lead["labels"] for tile in examples(label, _OF_EACH_LABEL)]
    suspect = thumbnails.tile(kept.item(lead["side"], lead["index"]), "query", "in doubt")
    return [suspect, *examples(lead["label"], 1), *examples(lead["likely"], 1)]


def _without_copies(audit: dict[str, Any]) -> PlainTable | None:
    rows = [
        [key, *map(Measure.of_key(key).show, (audit["metrics"][key], value))]
        for key, value in audit["metrics_without_duplicates"].items()
    ]
    return PlainTable("", ["Metric", "As given", "Without the copies"], rows) if rows else None


def _outcome(audit: dict[str, Any], check: str) -> str:
    if check in audit["unchecked"]:
        return f"cannot be checked, since {audit['unchecked'][check]}"
    count = len(audit[check])
    if count > _SHOWN:
        return f"{count:,}, of which these are the first {_SHOWN}"
    return str(count) if count else "none found"


def _checks(result: Result, thumbnails: Thumbnails) -> Iterator[ShownCheck]:
    audit, scope = result.details.audit, next(iter(result.details.scopes))
    kept = KeptRankings.of(result, scope) if result.details.items.get("sides") else None
    marks = marks_of(result, scope)
    for check, title in _CHECKS.items():
        cards = [
            Card(_caption(check, lead), _tiles(check, lead, kept, marks, thumbnails) if kept else [])
            for lead in audit[check][:_SHOWN]
        ]
        without = _without_copies(audit) if check == "duplicates" else None
        yield ShownCheck(title, _outcome(audit, check), cards, without)


def _counts(audited: Labelled) -> PlainTable:
    rows = [
        [
            label,
            *(
                "–" if check in result.details.audit["unchecked"] else str(len(result.details.audit[check]))
                for check in _CHECKS
            ),
        ]
        for label, result in list(audited.items())[:_MOST_AUDITS]
    ]
    cut = f", for the first {_MOST_AUDITS} of {len(audited)}" if len(audited) > _MOST_AUDITS else ""
    return PlainTable(f"Leads by model{cut}", ["Model", *_CHECKS.values()], rows)


def _strength(result: Result) -> float:
    for key, measure in measures_of(result).items():
        return -result[key] if measure.definition.less_is_better else result[key]
    return 0


def _shown_audit(audited: Labelled, thumbnails: Thumbnails) -> ShownAudit:
    """The leads of the best model, since a weak one raises false leads."""
    label = max(audited, key=lambda label: _strength(audited[label]))
    result, counts = audited[label], _counts(audited) if len(audited) > 1 else None
    return ShownAudit(label, result.details.audit["notes"], list(_checks(result, thumbnails)), counts)


def _has_leads(results: Labelled) -> bool:
    return any(result.details.audit[check] for result in results.values() for check in _CHECKS)


def audits_of(settings: list[Labelled], thumbnails: Thumbnails) -> tuple[list[ShownAudit], list[str]]:
    """The audit of each test set, and sentences about the test sets that have none on the page."""
    audited, unaudited = [], []
    for setting in settings:
        by_truth: dict[str, Labelled] = {}
        for label, result in setting.items():
            by_truth.setdefault(truth_among(result, list(setting.values()))[0], {})[label] = result
        for rivals in by_truth.values():
            if having := {label: result for label, result in rivals.items() if result.details.audit}:
                audited.append(having)
            else:
                first, *others = rivals
                unaudited.append(f"{first} (and {len(others)} more like it)" if others else first)
    notes = []
    if len(audited) > _MOST_TEST_SETS:
        audited.sort(key=_has_leads, reverse=True)
        notes.append(
            f"These are {_MOST_TEST_SETS} of {len(audited)} audited test sets, of which "
            f"{sum(map(_has_leads, audited))} have leads. Those with leads come first."
        )
    if audited and unaudited:
        notes.append(f"These were not audited: {'; '.join(unaudited)}.")
    return [_shown_audit(rivals, thumbnails) for rivals in audited[:_MOST_TEST_SETS]], notes
