"""Checks that results measure the same thing.

Unlike results cannot be paired for a test. Where they are only averaged or shown together, it warns.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict
from itertools import combinations

import numpy as np

from rankgauge.errors import InputError
from rankgauge.metrics.measure import Measure
from rankgauge.reports.grouping import (
    Trials,
    all_results,
    by_setting,
    differ_beyond_numbers,
    group_by,
    trials_of,
)
from rankgauge.reports.records import Record, repeat_text
from rankgauge.reports.selection import AREAS
from rankgauge.result import Result, measures_of, scope_truths

# A protocol's clauses on how a file was laid out or on what was found. They are no rules of the measurement.
_NO_RULE = re.compile(
    r" set aside$| transposed\b| read (from file names|with a query in each row)|\bthe shortlists hold "
)


def _rule_changes(first: Result, second: Result) -> str:
    """The rules on which two results' conventions differ, in words. Empty if there are none."""
    ours, theirs = asdict(first.convention), asdict(second.convention)
    return "; ".join(
        f"{rule} is {ours[rule]} against {theirs[rule]}" for rule in ours if ours[rule] != theirs[rule]
    )


def _protocol_changes(results: list[Result]) -> str:
    """The clauses that only some results' protocols have, such as folds or a correction. Empty if none."""
    stated = [result for result in results if not result.details.upgraded]
    protocols = [result.protocol.split("; ") for result in stated]
    clauses = (
        clause for protocol in protocols for clause in protocol if clause and not _NO_RULE.search(clause)
    )
    return _listed(repr(clause) for clause in clauses if not all(clause in other for other in protocols))


def truth_among(result: Result, results: list[Result]) -> tuple[str, int | None]:
    """A result's fingerprint and gallery size. One that dropped junk to re-rank has a second pair."""
    # Not every result records its second pair, but another of the same truth may.
    alike = (other for other in (result, *results) if other.details.fingerprint == result.details.fingerprint)
    before = next(
        filter(None, (other.details.correction.get("", {}).get("truth_with_junk") for other in alike)), None
    )
    if before and any(other.details.fingerprint == before[0] for other in results):
        return before[0], before[1]
    return result.details.fingerprint, result.details.sizes[1]


def _joined_by_name(result: Result) -> bool:
    """If so, its truth means the same whatever the size of the gallery."""
    return bool(result.details.query_names)


def _truths(methods: Trials, keys: Iterable[str] | None = None) -> dict[str, list[str]]:
    """For each method, a text for each result that is equal where the truths behind these keys are.

    By default they are the keys that all results have.
    """
    results = all_results(methods)
    details, measures = results[0].details, [Measure.of_key(key) for key in keys or ()]
    wanted = {scope for each in measures for scope in details.scopes_behind(each)} or set(details.scopes)
    shared = sorted(scope for scope in wanted if all(scope in result.details.scopes for result in results))
    # Results of one direction and of both differ as wholes, yet share the truth of that direction.
    in_parts = len({tuple(result.details.scopes) for result in results}) > 1 or any(
        measure.definition.spans_directions for measure in measures
    )
    if in_parts and (texts := scope_truths(results, shared)):
        by_result = dict(zip(map(id, results), texts, strict=True))
        return {name: [by_result[id(result)] for result in trials] for name, trials in methods.items()}
    # Ranked lists may not know their gallery.
    sized = all(result.details.sizes[1] and not _joined_by_name(result) for result in results)
    found = {name: [truth_among(result, results) for result in trials] for name, trials in methods.items()}
    return {
        name: [fingerprint + (f" on {items} items" if sized else "") for fingerprint, items in truths]
        for name, truths in found.items()
    }


def check_conventions(methods: Trials) -> None:
    first_name, (first, *_) = next(iter(methods.items()))
    for name, results in methods.items():
        for result in results:
            if changes := _rule_changes(first, result):
                raise InputError(
                    f"Cannot pair {first_name!r} with {name!r}: the convention differs "
                    f"({changes}). Evaluate both under the same one."
                )


def _counted_queries(result: Result, scope: str) -> set[str | int] | None:
    """The queries that the scores answer, if others are left out. None if none can be, or it is unknown."""
    rules = asdict(result.convention) | result.details.scope_of(scope).rules
    if rules.get("missing_query") != "skip":
        return None
    # Under these rules, a metric also leaves out queries by their ranking, which is up to the method.
    by_ranking = {rule for rule in ("no_hit", "empty_ball") if rules[rule] != "zero"}
    values = [
        result.per_query[str(measure)]
        for measure in map(Measure.of_key, result.per_query)
        if measure.scope == scope and by_ranking.isdisjoint(measure.definition.rules(measure.parameter))
    ]
    if not values:
        return None
    return set(result.details.queries_at(scope, np.flatnonzero(~np.isnan(values).all(axis=0))))


def _other_queries(methods: Trials, scopes: Iterable[str]) -> Iterator[str]:
    """A sentence for each result that has the truth of an earlier one, yet counted other queries."""
    for scope in scopes:
        earliest: dict[str, tuple[str, set[str | int]]] = {}
        for name, result in ((name, result) for name, trials in methods.items() for result in trials):
            if (counted := _counted_queries(result, scope)) is None:
                continue
            truth = result.details.scope_of(scope).truth or result.details.fingerprint
            first_name, first = earliest.setdefault(truth, (name, counted))
            if counted != first:
                who = f"The trials of {name!r}" if name == first_name else f"{first_name!r} and {name!r}"
                yield (
                    f"{who} counted different queries ({len(first):,} and {len(counted):,}; only one has "
                    f"{min(first ^ counted, key=str)!r}). Score the same queries with both, or count a "
                    "missing query as a miss with missing_query='zero' (--missing-query zero)."
                )


def _lacking_repeats(trials: Trials) -> Iterator[str]:
    """Such as "'ours' lacks seed 3". It matters where each seed has another split."""
    held = {name: list(map(repeat_text, results)) for name, results in trials.items()}
    every = dict.fromkeys(text for texts in held.values() for text in texts)
    for name, texts in held.items():
        if "" not in every and (lacking := [text for text in every if text not in texts]):
            yield f"{name!r} lacks {'; '.join(lacking)}"


def check_truths(trials: Trials, keys: Iterable[str]) -> None:
    """Refuse results whose values of these keys cannot be paired query by query."""
    keys = list(keys)
    (first_name, first), *others = _truths(trials, keys).items()
    for name, theirs in others:
        # A method with more seeds goes through the same truths more often.
        if theirs * len(first) == first * len(theirs):
            continue
        if len(theirs) != len(first):
            reason = f"their truth differs, and {len(first)} trial(s) cannot be paired with {len(theirs)}"
        else:
            trial = next(number for number in range(len(theirs)) if theirs[number] != first[number])
            where = f" in trial {trial + 1}" if len(theirs) > 1 else ""
            reason = f"their truth differs{where} ({first[trial]} against {theirs[trial]})"
        if len(set(first)) > 1 or len(set(theirs)) > 1:
            pair = {each: trials[each] for each in (first_name, name)}
            reason += "".join(f". {sentence}" for sentence in _lacking_repeats(pair))
        if changes := _protocol_changes([*trials[first_name], *trials[name]]):
            reason += f". Only some have: {changes}"
        raise InputError(
            f"Cannot pair {first_name!r} with {name!r}: {reason}. Labels, rules and queries must match."
        )
    details = all_results(trials)[0].details
    scopes = dict.fromkeys(scope for key in keys for scope in details.scopes_behind(Measure.of_key(key)))
    for sentence in _other_queries(trials, scopes):
        raise InputError(f"Cannot pair the results. {sentence}")


def _listed(texts: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(texts))


def _chose_other_queries(trials: list[Result]) -> bool:
    """Whether results that no `trial` tag tells apart were evaluated on different parts of their queries."""
    chosen = [result for result in trials if "queries were chosen" in result.protocol]
    return any(
        first.tags.get("trial") == second.tags.get("trial")
        and first.details.fingerprint != second.details.fingerprint
        for first, second in combinations(chosen, 2)
    )


def _about_trials(label: str, trials: list[Result]) -> Iterator[str]:
    # Trials may have different truths, as RegDB's ten splits do, but then their sizes agree.
    sizes = [result.details.sizes for result in trials]
    unlike = len({queries for queries, _ in sizes}) > 1 or len({items for _, items in sizes if items}) > 1
    if (
        unlike
        and len({result.details.fingerprint if _joined_by_name(result) else id(result) for result in trials})
        > 1
    ):
        shown = _listed(
            f"{queries} x {gallery}" if gallery else f"{queries} queries" for queries, gallery in sizes
        )
        yield (
            f"The trials of {label!r} differ in size ({shown}), so their mean may mix data sets. "
            "Show each data set on its own."
        )
    measures = [result.details.measure for result in trials]
    if len(set(measures)) > 1:
        yield (
            f"The trials of {label!r} differ in their measure ({_listed(map(repr, measures))}), so their "
            "mean may mix methods. Give each method its own name."
        )
    if changes := _protocol_changes(trials):
        yield (
            f"The trials of {label!r} differ in their protocol, so their mean mixes unlike numbers. "
            f"Only some have: {changes}. Tell them apart by a name or a tag."
        )
    elif _chose_other_queries(trials):
        yield (
            f"The trials of {label!r} differ in their chosen queries or their truth. If that is meant, give "
            "each choice a trial tag."
        )
    names = [result.name for result in trials if result.name]
    if differ_beyond_numbers(names):
        yield (
            f"The trials of {label!r} have unlike names ({_listed(names)}), so their mean may mix methods. "
            "Give the trials of one method one name."
        )


def _about_conventions(groups: Trials) -> Iterator[str]:
    first_label, (first, *_) = next(iter(groups.items()))
    for label, trials in groups.items():
        for changes in dict.fromkeys(_rule_changes(first, result) for result in trials):
            if changes:
                who = f"the trials of {label!r}" if label == first_label else f"{first_label!r} and {label!r}"
                yield f"The convention differs between {who} ({changes}). Evaluate all under the same one."


def _about_truths(groups: Trials) -> Iterator[str]:
    (first_label, first), *others = _truths(groups).items()
    if differing := [repr(label) for label, theirs in others if set(theirs) != set(first)]:
        changes = _protocol_changes(all_results(groups))
        yield (
            f"The truth of {first_label!r} is not that of {_listed(differing)}, so they may be of different "
            "data sets. Labels, rules and queries must match for results to be comparable."
        ) + (f" Only some have: {changes}." if changes else "")


def _about_galleries(groups: Trials) -> Iterator[str]:
    known = [
        (label, result.details)
        for label, trials in groups.items()
        for result in trials
        if _joined_by_name(result) and result.details.sizes[1]
    ]
    for alike in group_by(known, lambda each: each[1].fingerprint).values():
        if len({details.sizes[1] for _, details in alike}) > 1:
            shown = _listed(f"{details.sizes[1]:,} items for {label!r}" for label, details in alike)
            yield f"The galleries differ in size ({shown}), and a smaller gallery is easier to search."


def _about_depths(groups: Trials, keys: Collection[str] | None) -> Iterator[str]:
    results = all_results(groups)
    depths = {scope.depth for result in results for scope in result.details.scopes.values()}
    if len(depths) < 2 or any(result.details.upgraded for result in results):
        return
    # Without a cutoff, a metric counts whatever the lists hold.
    held = (each for result in results for each in measures_of(result).items())
    measures = (measure for key, measure in held if keys is None or key in keys)
    if uncut := [
        measure.name for measure in measures if measure.parameter is None and measure.name not in AREAS
    ]:
        shown = _listed(
            "the whole ranking" if depth is None else str(depth) for depth in sorted(depths, key=str)
        )
        yield (
            f"These results rank to different depths ({shown}), and that alone changes {_listed(uncut)}. "
            "Use a cutoff that all of them reach, as in ndcg@10."
        )


def _tagged_scopes(result: Result) -> tuple[str, ...]:
    """Tagged results may be of one direction each, and so are meant to differ."""
    return tuple(result.details.scopes) if result.tags else ()


def mixing_warnings(records: list[Record], keys: Collection[str] | None = None) -> list[str]:
    """What is unlike among each method's trials, and among the methods and code lengths of one setting.

    `keys` are those of the metrics that are shown. By default, all are.
    """
    found = [warning for each in trials_of(records).items() for warning in _about_trials(*each)]
    for setting in by_setting(records, _tagged_scopes):
        found += [*_about_conventions(setting), *_about_truths(setting), *_about_galleries(setting)]
        found += [
            *_other_queries(setting, all_results(setting)[0].details.scopes),
            *_about_depths(setting, keys),
        ]
    return list(dict.fromkeys(found))
