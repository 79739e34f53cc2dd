"""Picks the queries that the page pictures: the hardest, and for two models those that changed."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from rankgauge.metrics.measure import Measure
from rankgauge.reports.page.leads import Marks, marks_of
from rankgauge.reports.page.plain_tables import Labelled, joined
from rankgauge.reports.page.thumbnails import Thumbnail, Thumbnails
from rankgauge.reports.records import scopes_of
from rankgauge.reports.retrieved import KeptRankings, Ranking, Retrieved, hardest_with_match, telling_metric

TOP = 10
_MOST_TASKS, _MOST_MODELS, _MOST_QUERIES, _MOST_ROWS = 4, 3, 8, 36
_AGREEING = 0.6

Models = dict[str, KeptRankings]


class ShownRanking(NamedTuple):
    """One model's ranking."""

    model: str
    remark: str
    top: list[Thumbnail]
    missed: Thumbnail | None


class Example(NamedTuple):
    number: int
    query: Thumbnail
    rows: list[ShownRanking]

    @property
    def has_words(self) -> bool:
        return self.query.is_caption or any(tile.is_caption for tile in self.rows[0].top)


class ExampleSection(NamedTuple):
    title: str
    note: str
    examples: list[Example]


def _tasks(setting: Labelled) -> list[Models]:
    """The results that kept items, by the queries that they share."""
    tasks: dict[tuple[str, str], Models] = {}
    for label, result in setting.items():
        for scope in scopes_of(result):
            if kept := KeptRankings.of(result, scope):
                tasks.setdefault((scope, result.details.scopes[scope].truth), {})[label] = kept
    return list(tasks.values())


def _few(models: Models) -> Models:
    """One result of each method, before a second of any."""
    seen: Counter[str | None] = Counter()
    turns = {}
    for label, kept in models.items():
        turns[label] = seen[kept.result.name]
        seen[kept.result.name] += 1
    return {label: models[label] for label in sorted(models, key=turns.__getitem__)[:_MOST_MODELS]}


def _value(kept: KeptRankings, query: int) -> tuple[Measure, float]:
    name = telling_metric(kept.result, kept.scope)
    return Measure.of_key(name), float(kept.result.per_query[name][query])


def _agreement(ranking: Ranking) -> str:
    """Wrong items that share one label hint at a wrong label, where a weak model's would be mixed."""
    wrong = Counter(each.item.label for each in ranking.top if not each.hit and each.item.label is not None)
    for label, count in wrong.most_common(1):
        if count > 2 and count >= _AGREEING * len(ranking.top):
            return f"{count} of the top {len(ranking.top)} are labelled {label}"
    return ""


def _example(models: Models, query: int, marks: Marks, thumbnails: Thumbnails) -> Example:
    def tile(found: Retrieved, kind: str, title: str) -> Thumbnail:
        return thumbnails.tile(
            found.item, kind, title, found.score, marks.get(("gallery", found.item.number), ())
        )

    rows = []
    for label, kept in models.items():
        ranking, (metric, value) = kept.ranking(query, TOP), _value(kept, query)
        top = [
            tile(each, "hit", f"{each.rank} ✓") if each.hit else tile(each, "miss", f"{each.rank} ✗")
            for each in ranking.top
        ]
        missed = None
        if ranking.missed is not None:
            missed = tile(
                ranking.missed,
                "missed",
                f"rank {ranking.missed.rank:,}" if ranking.missed.rank else "unlisted",
            )
        remark = "; ".join(filter(None, [f"{metric.name} {metric.show(value)}", _agreement(ranking)]))
        rows.append(ShownRanking(label, remark, top, missed))
    leads = marks.get(("query", ranking.query.number), ())
    return Example(query, thumbnails.tile(ranking.query, "query", f"query {query}", leads=leads), rows)


def _marks(models: Models) -> Marks:
    """Those of the models' audits, where all agree."""
    audits = [marks_of(kept.result, kept.scope) for kept in models.values() if kept.result.details.audit]
    if not audits:
        return {}
    return {
        item: marks for item, marks in audits[0].items() if all(other.get(item) == marks for other in audits)
    }


def _choices(models: Models, old_and_new: bool) -> dict[str, list[int]]:
    """Queries under their headings, the most telling first."""
    hardest = hardest_with_match(list(models.values()))
    if len(models) == 1:
        return {"The hardest queries that have a match": hardest}
    if len(models) > 2 or not hardest:
        return {"The hardest for all": hardest}
    if not old_and_new:
        return {"The hardest for both": hardest}
    old, (name, new) = next(iter(models.values())), list(models.items())[1]
    before, after = (
        {query: place for place, query in enumerate(hardest_with_match([kept]))} for kept in (old, new)
    )
    by_loss = sorted(hardest, key=lambda query: after[query] - before[query])
    return {
        "The hardest for both": hardest,
        f"Broken by {name}": [
            query for query in by_loss if old.first_is_hit(query) and not new.first_is_hit(query)
        ],
        f"Fixed by {name}": [
            query for query in by_loss[::-1] if new.first_is_hit(query) and not old.first_is_hit(query)
        ],
    }


def examples_of(
    settings: list[Labelled], thumbnails: Thumbnails, old_and_new: bool
) -> Iterator[ExampleSection]:
    every = [task for setting in settings for task in _tasks(setting)]
    tasks = every[:_MOST_TASKS]
    for number, all_models in enumerate(tasks):
        models = _few(all_models)
        first, marks, notes = next(iter(models.values())), _marks(models), []
        choices = _choices(models, old_and_new)
        measures = dict.fromkeys(kept.result.details.measure for kept in models.values())
        notes.append(f"Scores: {' and '.join(measures)}.")
        if not number and len(every) > len(tasks):
            notes.append(
                f"The first {len(tasks)} of {len(every)} test sets, splits and directions are shown."
            )
        if len(all_models) > len(models):
            notes.append(f"These are {len(models)} of {len(all_models)} results.")
        if first.result.trials:
            notes.append("The rankings are those of the first trial.")
        count = min(
            _MOST_QUERIES // min(2, len(models)), _MOST_ROWS // (len(tasks) * len(models) * len(choices))
        )
        for title, queries in choices.items():
            if queries:
                shown = [_example(models, query, marks, thumbnails) for query in queries[:count]]
                yield ExampleSection(joined(title, first.scope), " ".join(notes), shown)
                notes = []
