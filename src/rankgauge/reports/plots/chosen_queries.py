"""Chooses the queries of the plot `examples`: the hardest, the fixed or broken ones, or those named."""

from numbers import Integral

import numpy as np

from rankgauge.arrays import as_array
from rankgauge.errors import InputError
from rankgauge.reports.changed_queries import fixed_and_broken
from rankgauge.reports.plots.kind import Queries, Series
from rankgauge.reports.retrieved import KeptRankings, hardest_with_match

_USUAL_QUERIES = 4
_AS_NAME = "name:"  # before digits that are a query's name


def _listed(queries: object) -> list[int | str]:
    if queries is None:
        return []
    given = (
        queries if isinstance(queries, list | tuple) else np.atleast_1d(as_array(queries, "queries")).tolist()
    )
    if not all(isinstance(each, str | Integral) and not isinstance(each, bool) for each in given):
        raise InputError(
            f"queries must be a list of query indices or names, such as [3, 17], not {queries!r}."
        )
    return [each if isinstance(each, str) else int(each) for each in given]


def _places_by_name(kept: KeptRankings) -> dict[str, list[int]]:
    """The kept queries, by the truth's names and by those of their pictures or texts."""
    of_truth: dict[str, list[int]] = {}
    of_items: dict[str, list[int]] = {}
    names = kept.result.details.query_names.get(kept.scope)
    for place in kept.result.details.items["scopes"][kept.scope]["queries"]:
        if names is not None:
            of_truth.setdefault(str(names[place]), []).append(place)
        if (name := kept.ranking(place, 0).query.name) is not None:
            of_items.setdefault(name, []).append(place)
    return of_items | of_truth


def _named(text: str, by_name: dict[str, list[int]]) -> list[int]:
    """Text such as "a.jpg,b.jpg" is a list, unless it is itself a name."""
    places = by_name.get(text) or by_name.get(text.removeprefix(_AS_NAME))
    if places is None and "," in text:
        parts = [part.strip() for part in text.split(",") if part.strip()]
        return [
            place for part in parts for place in ([int(part)] if part.isdecimal() else _named(part, by_name))
        ]
    if places is None:
        some = ", ".join(map(repr, list(by_name)[:3]))
        have = f"They have names such as {some}" if by_name else "They have no names"
        raise InputError(
            f"No kept query is named {text!r}. {have}. queries also takes numbers, as in --queries 3,17, "
            "or fixed, or broken."
        )
    if len(places) > 1:
        raise InputError(f"Several queries are named {text!r}. Give one of their numbers: {places[:10]}.")
    return places


def _changed(change: str, all_series: list[Series], models: list[KeptRankings]) -> list[int]:
    """From the first method to the highlighted one, or else to the last."""
    if len(models) < 2:
        raise InputError(f"To find the {change} queries, give two methods: the old one first.")
    new = max(range(len(models)), key=lambda number: (all_series[number].style.emphasis, number))
    old = 1 if new == 0 else 0
    before, after = ([record.result for record in all_series[number].records] for number in (old, new))
    changed = fixed_and_broken(before, after, models[old].scope)
    if changed is None:
        raise InputError(
            f"To find the {change} queries, both methods need hit@1, and their trials the same queries."
        )
    worse, better = (models[old], models[new]) if change == "fixed" else (models[new], models[old])
    places = getattr(changed, change).tolist()
    kept = [place for place in places if all(model.has_match(place) for model in models)]
    if not kept:
        reason = "none of them was kept; evaluate with keep_top" if places else "there is nothing to draw"
        raise InputError(
            f"From {all_series[old].label!r} to {all_series[new].label!r}, {len(places)} queries are "
            f"{change}, and {reason}."
        )
    # One trial is drawn, with ties in gallery order, and it may not show what holds on the whole.
    kept.sort(key=lambda place: worse.first_is_hit(place) or not better.first_is_hit(place))
    return kept[:_USUAL_QUERIES]


def chosen_queries(
    queries: Queries | None, all_series: list[Series], models: list[KeptRankings]
) -> list[int]:
    """Places in `per_query`."""
    given = _listed(queries)
    if not given:
        if hardest := hardest_with_match(models)[:_USUAL_QUERIES]:
            return hardest
        raise InputError("No metric tells which queries are hard. Name some with queries (--queries).")
    by_name = _places_by_name(models[0]) if any(isinstance(each, str) for each in given) else {}
    if given in (["fixed"], ["broken"]) and given[0] not in by_name:
        return _changed(str(given[0]), all_series, models)
    return [place for each in given for place in (_named(each, by_name) if isinstance(each, str) else [each])]


def about_numbers(queries: Queries | None, kept: KeptRankings) -> list[str]:
    """A number counts the stored queries, even where it reads like the name of another."""
    names = [str(name) for name in kept.result.details.query_names.get(kept.scope, [])]
    return [
        f"The number {number} chose the query in that place, which is {names[number]!r}. For the query "
        f"that is named {number}, write {_AS_NAME}{number}."
        for number in _listed(queries)
        if isinstance(number, int) and str(number) in names and names.index(str(number)) != number
    ]
