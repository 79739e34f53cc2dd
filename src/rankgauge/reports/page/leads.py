"""Shows every lead of the audits that results have saved, with pictures where the items were kept."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from rankgauge.metrics.measure import Measure, split_scope
from rankgauge.reports.mixing import truth_among
from rankgauge.reports.page.plain_tables import PlainTable, scoped_title
from rankgauge.reports.page.thumbnails import Thumbnail, Thumbnails
from rankgauge.reports.page.wording import Labelled, metric_title
from rankgauge.reports.retrieved import KeptRankings
from rankgauge.result import Result, measures_of

Lead = dict[str, Any]
SavedAudit = dict[str, Any]
Marks = dict[tuple[str, int], list[str]]  # by an item's side and number

_CHECKS = {
    "duplicates": "Near-copies of queries",
    "suspects": "Doubtful labels",
    "merges": "Labels that look like one",
}
_PICTURED, _MOST_AUDITS, _OF_EACH_LABEL = 36, 12, 3


class Card(NamedTuple):
    caption: str
    tiles: list[Thumbnail]  # without any, the lead is a line of text


class ShownCheck(NamedTuple):
    title: str
    outcome: str
    cards: list[Card]
    without: PlainTable | None


class ShownAudit(NamedTuple):
    split: str
    label: str  # of the result whose leads these are
    notes: list[str]
    checks: list[ShownCheck]
    others: PlainTable | None


def _audits_by_scope(result: Result) -> dict[str, SavedAudit]:
    """A split's audit looked at its first direction. Release 0.2.0 audited only the first split."""
    audit, scopes = result.details.audit, result.details.scopes
    if not audit:
        return {}
    found = {next(iter(scopes)): audit}
    for split, saved in audit.get("other_splits", {}).items():
        found[next(key for key, scope in scopes.items() if scope.split == split)] = saved
    return found


def marks_of(result: Result, scope: str) -> Marks:
    """A few words for the tile of each item that the audit names."""
    marks: Marks = {}
    audit = _audits_by_scope(result).get(scope, {})
    for lead in audit.get("suspects", ()):
        marks.setdefault((lead["side"], lead["index"]), []).append(f"likely {lead['likely']}")
    for lead in audit.get("duplicates", ()):
        query = lead.get("query_name") or f"query {lead['query']}"
        marks.setdefault(("gallery", lead["gallery"]), []).append(f"copy of {query}")
    return marks


def _caption(check: str, lead: Lead, kept: KeptRankings | None) -> str:
    def called(side: str, number: int, name: str | None) -> str:
        name = name or (kept.item(side, number).name if kept else None)
        return f"{'query' if side == 'query' else 'gallery item'} {number}" + (f" ({name})" if name else "")

    if check == "merges":
        return "{} and {}".format(*lead["labels"])
    if check == "duplicates":
        sides = (called(side, lead[side], lead.get(f"{side}_name")) for side in ("query", "gallery"))
        text = " and ".join(sides)
    else:
        text = (
            f"{called(lead['side'], lead['index'], lead.get('name'))} is labelled {lead['label']}, but "
            f"{lead['agreement']:.0%} of its neighbours are {lead['likely']}"
        )
    return text[0].upper() + text[1:]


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


def _without_copies(result: Result, scope: str) -> PlainTable | None:
    """For the metrics of the split that was audited."""
    audit, scope_of = _audits_by_scope(result)[scope], result.details.scope_of
    title = scoped_title if scope_of(scope).direction else metric_title
    rows = [
        [title(key, result), *map(Measure.of_key(key).show, (audit["metrics"][key], value))]
        for key, value in audit["metrics_without_duplicates"].items()
        if scope_of(split_scope(key)[0]).split == scope_of(scope).split
    ]
    return PlainTable("", ["Metric", "As given", "Without the copies"], rows) if rows else None


def _outcome(audit: SavedAudit, check: str) -> str:
    if check in audit["unchecked"]:
        return f"cannot be checked, since {audit['unchecked'][check]}"
    return f"{len(audit[check]):,}" if audit[check] else "none found"


def _checks(result: Result, scope: str, thumbnails: Thumbnails) -> Iterator[ShownCheck]:
    audit, marks, sides = (
        _audits_by_scope(result)[scope],
        marks_of(result, scope),
        result.details.items.get("sides"),
    )
    kept = KeptRankings.of(result, scope) if sides else None
    has_pictures = any(side["root"] for side in sides or ())
    for check, title in _CHECKS.items():
        cards = []
        for number, lead in enumerate(audit[check]):
            tiles = []
            if kept and has_pictures and number < _PICTURED and thumbnails.has_room():
                tiles = _tiles(check, lead, kept, marks, thumbnails)
            cards.append(Card(_caption(check, lead, kept), tiles))
        without = _without_copies(result, scope) if check == "duplicates" else None
        yield ShownCheck(title, _outcome(audit, check), cards, without)


def _counts(audits: dict[str, SavedAudit]) -> PlainTable:
    rows = [
        [label, *("–" if check in audit["unchecked"] else str(len(audit[check])) for check in _CHECKS)]
        for label, audit in list(audits.items())[:_MOST_AUDITS]
    ]
    cut = f", for the first {_MOST_AUDITS} of {len(audits)}" if len(audits) > _MOST_AUDITS else ""
    return PlainTable(f"Leads by model{cut}", ["Model", *_CHECKS.values()], rows)


def _strength(result: Result) -> float:
    for key, measure in measures_of(result).items():
        return -result[key] if measure.definition.less_is_better else result[key]
    return 0


def audits_of(results: Labelled, thumbnails: Thumbnails) -> Iterator[ShownAudit]:
    """For each split of one data set, the leads of the best model, since a weak one raises false leads."""
    rivals: dict[tuple[str, str], dict[str, SavedAudit]] = {}
    for label, result in results.items():
        truth = truth_among(result, list(results.values()))[0]
        for scope, audit in _audits_by_scope(result).items():
            rivals.setdefault((truth, scope), {})[label] = audit
    for (_, scope), audits in rivals.items():
        label = max(audits, key=lambda label: _strength(results[label]))
        yield ShownAudit(
            results[label].details.scopes[scope].split,
            label,
            audits[label]["notes"],
            list(_checks(results[label], scope, thumbnails)),
            _counts(audits) if len(audits) > 1 else None,
        )


def unaudited(results: Labelled) -> list[str]:
    """The first result of each truth that no result has audited."""
    by_truth: dict[str, list[str]] = {}
    for label, result in results.items():
        by_truth.setdefault(truth_among(result, list(results.values()))[0], []).append(label)
    return [labels[0] for labels in by_truth.values() if not any(results[e].details.audit for e in labels)]
