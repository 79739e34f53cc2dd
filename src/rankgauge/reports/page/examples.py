"""Pictures what was retrieved for some queries: the hardest, and for two models those that changed."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from rankgauge.metrics.measure import Measure
from rankgauge.reports.grouping import Trials
from rankgauge.reports.page.leads import Marks, marks_of
from rankgauge.reports.page.thumbnails import Thumbnail, Thumbnails
from rankgauge.reports.page.wording import Labelled, labelled, query_title, scope_title
from rankgauge.reports.records import scopes_of
from rankgauge.reports.retrieved import KeptRankings, Ranking, Retrieved, hardest_with_match, telling_metric

TOP = 10
_TOP_OF_CHANGED = 5  # Only their first item decides.
_MOST_MODELS, _MOST_QUERIES, _FEWEST_QUERIES = 3, 8, 2
_AGREEING = 0.6

Models = dict[str, KeptRankings]


class ShownRanking(NamedTuple):
    """One model's ranking."""

    model: str
    remark: str
    top: list[Thumbnail]
    missed: Thumbnail | None


class Example(NamedTuple):
    place: int
    query: Thumbnail
    rows: list[ShownRanking]


class ExampleSection(NamedTuple):
    title: str
    note: str
    examples: list[Example]


def _agreement(ranking: Ranking) -> str:
    """Wrong items that share one label hint at a wrong label, where a weak model's would be mixed."""
    wrong = Counter(each.item.label for each in ranking.top if not each.hit and each.item.label is not None)
    for label, count in wrong.most_common(1):
        if count > 2 and count >= _AGREEING * len(ranking.top):
            return f"{count} of the top {len(ranking.top)} are labelled {label}"
    return ""


def _facts(found: Retrieved, kept: KeptRankings) -> list[str]:
    facts = [] if found.score is None else [f"{found.score:.4g}"]
    if found.distance is not None:
        distance = f"{found.distance:,.0f}" if found.distance >= 1000 else f"{found.distance:.4g}"
        in_metres = re.search(r"\bwithin \S+ m\b", kept.result.protocol)  # as the radius is
        facts.append(f"{distance}{' m' if in_metres else ''} away")
    return facts


def _shown_ranking(
    label: str, kept: KeptRankings, query: int, ranking: Ranking, marks: Marks, thumbnails: Thumbnails
) -> ShownRanking:
    def tile(found: Retrieved, kind: str, title: str) -> Thumbnail:
        leads = marks.get(("gallery", found.item.number), ())
        return thumbnails.tile(found.item, kind, title, _facts(found, kept), leads)

    top = [
        tile(each, "hit", f"{each.rank} ✓") if each.hit else tile(each, "miss", f"{each.rank} ✗")
        for each in ranking.top
    ]
    missed = None
    if ranking.missed is not None:
        rank = ranking.missed.rank
        missed = tile(ranking.missed, "missed", f"match at {rank:,}" if rank else "match, unlisted")
    key = telling_metric(kept.result, kept.scope)
    value = f"{query_title(key, kept.result)} {Measure.of_key(key).show(kept.result.per_query[key][query])}"
    remarks = [value, _agreement(ranking), "" if top else "nothing was retrieved"]
    return ShownRanking(label, "; ".join(filter(None, remarks)), top, missed)


def _query_tile(kept: KeptRankings, query: int, marks: Marks, thumbnails: Thumbnails) -> Thumbnail:
    item, (key,) = kept.query(query), kept.result.details.queries_at(kept.scope, [query])
    title = "query" if key == item.name else f"query {key}"
    tile = thumbnails.tile(item, "query", title, leads=marks.get(("query", item.number), ()))
    return tile._replace(text="") if item.name is None else tile


def _marks(models: list[KeptRankings]) -> Marks:
    """Those of the models' audits, where all agree."""
    audits = [marks_of(kept.result, kept.scope) for kept in models if kept.result.details.audit]
    if not audits:
        return {}
    return {
        item: marks for item, marks in audits[0].items() if all(other.get(item) == marks for other in audits)
    }


def _kept_by(results: Labelled, scope: str) -> Models:
    return {label: kept for label, result in results.items() if (kept := KeptRankings.of(result, scope))}


def _telling(seeds: Models, query: int, first_is_hit: bool) -> tuple[str, Ranking, str]:
    """A seed and an order of its ties in which the first item is as the list of changed queries says.

    The last of the three is a remark, if the picture needs one.
    """
    label = next((each for each in seeds if seeds[each].first_is_hit(query) == first_is_hit), None)
    if label is not None:
        return label, seeds[label].ranking(query, _TOP_OF_CHANGED), ""
    for label, kept in seeds.items():
        whole = kept.ranking(query, TOP)
        tied = [each for each in whole.top if each.score is not None and each.score == whole.top[0].score]
        if kept.result.convention.ties != "index" and any(each.hit == first_is_hit for each in tied):
            order = [*sorted(tied, key=lambda each: each.hit != first_is_hit), *whole.top[len(tied) :]]
            top = [each._replace(rank=rank) for rank, each in enumerate(order, 1)]
            missed = next((each for each in top[_TOP_OF_CHANGED:] if each.hit), whole.missed)
            remark = (
                f"the first items tie, and a {'relevant' if first_is_hit else 'wrong'} one is shown first"
            )
            return label, Ranking(whole.query, top[:_TOP_OF_CHANGED], missed), remark
    label = next(iter(seeds))
    remark = f"in most trials or orders of ties, the first item is {'relevant' if first_is_hit else 'wrong'}"
    return label, seeds[label].ranking(query, _TOP_OF_CHANGED), remark


def changed_examples(
    models: Trials, scope: str, queries: list[int], thumbnails: Thumbnails, was_hit: bool
) -> list[Example]:
    """The old and the new ranking of the first of these queries, as far as their items were kept."""
    sides = [_kept_by(labelled({method: trials}), scope) for method, trials in models.items()]
    every = [kept for seeds in sides for kept in seeds.values()]
    marks, examples = _marks(every), list[Example]()
    for query in takewhile(lambda query: every and all(kept.has_query(query) for kept in every), queries):
        if not thumbnails.has_room(may_borrow=was_hit):
            break
        rows = []
        for seeds, first_is_hit in zip(sides, (was_hit, not was_hit), strict=True):
            if seeds:
                label, ranking, remark = _telling(seeds, query, first_is_hit)
                row = _shown_ranking(label, seeds[label], query, ranking, marks, thumbnails)
                rows.append(row._replace(remark="; ".join(filter(None, [row.remark, remark]))))
        examples.append(Example(query, _query_tile(every[-1], query, marks, thumbnails), rows))
    return examples


def _tasks(results: Labelled) -> list[Models]:
    """The results that kept items, by the queries that they share."""
    tasks: dict[tuple[str, str], Models] = {}
    for label, result in results.items():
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


def _is_perfect(kept: KeptRankings, query: int) -> bool:
    """Rates and ranks are both at their best at 1."""
    key = telling_metric(kept.result, kept.scope)
    return bool(kept.result.per_query[key][query] == 1 and kept.first_is_hit(query))


def hardest_examples(results: Labelled, thumbnails: Thumbnails) -> Iterator[ExampleSection]:
    """For each split and direction of one data set."""
    tasks = _tasks(results)
    for all_models in tasks:
        models = _few(all_models)
        first, marks, examples = next(iter(models.values())), _marks(list(models.values())), list[Example]()
        count = max(_FEWEST_QUERIES, _MOST_QUERIES // max(min(2, len(models)), len(tasks)))
        hardest = hardest_with_match(list(models.values()))
        if len(models) > 1:
            hardest = [query for query in hardest if not any(_is_perfect(k, query) for k in models.values())]
        for query in hardest[:count]:
            if thumbnails.has_room():
                rows = [
                    _shown_ranking(label, kept, query, kept.ranking(query, TOP), marks, thumbnails)
                    for label, kept in models.items()
                ]
                examples.append(Example(query, _query_tile(first, query, marks, thumbnails), rows))
        measures = {label: kept.result.details.measure for label, kept in models.items()}
        notes = [f"Scores of {label}: {measure}." for label, measure in measures.items()]
        if len(set(measures.values())) == 1:
            notes = [f"Scores: {first.result.details.measure}."]
        if len(all_models) > len(models):
            notes.append(f"These are {len(models)} of {len(all_models)} results.")
        if first.result.trials:
            notes.append("The rankings are those of the first trial.")
        title = {1: "The hardest queries that have a match", 2: "The hardest for both"}.get(len(models))
        scope = scope_title(first.scope, first.result)
        if examples:
            title = (title or "The hardest for all") + (f", {scope}" if scope else "")
            yield ExampleSection(title, " ".join(notes), examples)
