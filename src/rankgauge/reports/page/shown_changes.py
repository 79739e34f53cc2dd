"""Shows what changed from an old model to a new one, and lists every query that was broken or fixed."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rankgauge.errors import InputError
from rankgauge.metrics.measure import Measure, scoped
from rankgauge.reports.changed_queries import by_query, fixed_and_broken
from rankgauge.reports.diff import diff_quietly, rows_of, sentences_of
from rankgauge.reports.grouping import Trials, by_method
from rankgauge.reports.loading import Gathered
from rankgauge.reports.page.examples import Example, changed_examples
from rankgauge.reports.page.plain_tables import PlainTable
from rankgauge.reports.page.summary import Contest, main_key
from rankgauge.reports.page.thumbnails import Thumbnails
from rankgauge.reports.page.wording import counted, metric_title, query_title
from rankgauge.reports.records import results_of
from rankgauge.reports.retrieved import query_texts, telling_metric
from rankgauge.result import Result

_PICTURED_BROKEN, _PICTURED_FIXED = 20, 4


class ChangedList(NamedTuple):
    title: str  # such as "Broken by ours: 192 queries"
    table: PlainTable
    examples: list[Example]  # for the first rows of the table


class ShownChange(NamedTuple):
    title: str
    table: PlainTable
    sentence: str
    lists: list[ChangedList]


def _says(name: str, words: set[str]) -> bool:
    return not words.isdisjoint(re.findall("[a-z]+", name.lower()))


def old_first(gathered: Gathered) -> tuple[Gathered, list[str]]:
    """Of two methods the first counts as old. Warn unless the user chose that order, and meant it."""
    methods, results = list(by_method(gathered.records)), results_of(gathered.records)
    if len(methods) != 2:
        return gathered, []
    first, second = methods
    old, new = {"old", "before"}, {"new", "after"}
    forwards, backwards = _says(first, old) and _says(second, new), _says(first, new) and _says(second, old)
    if backwards and not forwards and gathered.from_folder:
        return replace(gathered, records=sorted(gathered.records, key=lambda each: each.method == first)), []
    # A study's first method is its baseline, as in `compare`.
    is_study = len(results) > 2 and not any(result.details.items for result in results)
    if forwards or not (backwards or (gathered.from_folder and not is_study)):
        return gathered, []
    why = "its file's name sorts first" if gathered.from_folder else "it was given first"
    return gathered, [
        f"{first!r} is taken as the old model and {second!r} as the new, since {why}. To choose, name the "
        "results one by one, the old first."
    ]


def _listed(models: Trials, scope: str, places: list[int]) -> PlainTable:
    """These queries with their old and new values, which are means over the seeds."""
    old, new = models.values()
    named = next((result for result in (*new, *old) if result.details.items), new[0])
    head, columns = ["Query"], [query_texts(named, scope, places)]
    key = telling_metric(new[0], scope)
    sides = {"old": by_query(old, key), "new": by_query(new, key)}
    for side, values in sides.items():
        if values is not None:
            head.append(f"{query_title(key, new[0])}, {side}")
            columns.append(["–" if np.isnan(v) else Measure.of_key(key).show(v) for v in values[places]])
    return PlainTable("", head, list(zip(*columns, strict=True)))


def _changed_lists(models: Trials, scope: str, thumbnails: Thumbnails) -> tuple[str, list[ChangedList]]:
    (_, old), (name, new) = models.items()
    changed = fixed_and_broken(old, new, scope)
    if changed is None:
        return (
            "Fixed and broken queries are listed where all the results have the same queries, and were "
            "evaluated with -m hit@1 among their metrics."
        ), []
    lists, sizes = [], {}
    for word, places, most in (
        ("Broken", changed.broken.tolist(), _PICTURED_BROKEN),
        ("Fixed", changed.fixed.tolist(), _PICTURED_FIXED),
    ):
        sizes[word] = counted(len(places), "query", "queries")
        if places:
            examples = changed_examples(models, scope, places[:most], thumbnails, was_hit=word == "Broken")
            title = f"{word} by {name}: {sizes[word]}"
            lists.append(ChangedList(title, _listed(models, scope, places), examples))
    sentence = (
        f"By {metric_title('hit@1', new[0])}, {name} broke {sizes['Broken']} and fixed {sizes['Fixed']}. A "
        "query is broken if its first item was relevant and no longer is."
    )
    if any(map(_is_uncertain, (old, new), (scope, scope))):
        sentence += " Where seeds, trials or ties decide, what happens more than half of the time counts."
    return sentence, lists


def _is_uncertain(trials: list[Result], scope: str) -> bool:
    hits = by_query(trials, scoped(scope, "hit@1"))
    return hits is not None and bool(np.any((hits > 0) & (hits < 1)))


def changes_in(contests: list[Contest], thumbnails: Thumbnails) -> Iterator[ShownChange]:
    """From the first of two methods to the second, wherever both have results that pair."""
    for contest in contests:
        models = by_method(contest.records)
        if len(models) != 2 or not (key := main_key(results_of(contest.records), contest.scope)):
            continue
        (old_name, old), (new_name, new) = models.items()
        if not new[0].per_query:  # The table of results says all that there is.
            continue
        try:
            diff = diff_quietly({old_name: old}, {new_name: new}, key)[0]
        except InputError:  # They do not pair, which the table of results explains.
            continue
        head, *rows = rows_of(diff)
        head = [metric_title(key, new[0]), *map(str.capitalize, head[1:])]
        legend = " ".join(text for text in sentences_of(diff) if "fixed" not in text.lower())
        table = PlainTable(f"From {old_name} (old) to {new_name} (new)", head, rows, legend=legend)
        yield ShownChange(contest.title, table, *_changed_lists(models, contest.scope, thumbnails))
