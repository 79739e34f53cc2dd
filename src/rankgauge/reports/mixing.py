"""Warnings about results that are averaged or shown together although they measure different things."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import combinations

from rankgauge.metrics.measure import split_scope
from rankgauge.reports.methods import AREAS, Methods, everything, labelled_by_length, telling_tags
from rankgauge.result import Result, scope_truths

# A protocol's clauses on how a file was laid out, which has no bearing on what was measured.
_ABOUT_LAYOUT = re.compile(r" set aside$| transposed\b| read (from file names|with a query in each row)")


def rule_changes(first: Result, second: Result) -> str:
    """The rules on which two results' conventions differ, in words. Empty if there are none."""
    ours, theirs = asdict(first.convention), asdict(second.convention)
    return "; ".join(
        f"{rule} is {ours[rule]} against {theirs[rule]}" for rule in ours if ours[rule] != theirs[rule]
    )


def protocol_changes(results: list[Result]) -> str:
    """The clauses that only some results' protocols have, such as folds or a correction. Empty if none."""
    stated = [result for result in results if not result.details.upgraded]
    protocols = [result.protocol.split("; ") for result in stated]
    clauses = (
        clause for protocol in protocols for clause in protocol if clause and not _ABOUT_LAYOUT.search(clause)
    )
    return _listed(repr(clause) for clause in clauses if not all(clause in other for other in protocols))


def truth_among(result: Result, results: list[Result]) -> tuple[str, int | None]:
    """A result's fingerprint and gallery size. One that dropped junk to re-rank has a second pair."""
    # Not every result records its second pair, but another of the same truth may.
    alike = (other for other in (result, *results) if other._fingerprint == result._fingerprint)
    before = next(filter(None, (own._correction.get("", {}).get("truth_with_junk") for own in alike)), None)
    if before and any(other._fingerprint == before[0] for other in results):
        return before[0], before[1]
    return result._fingerprint, result._sizes[1]


def truths(methods: Methods, keys: Iterable[str] | None = None) -> dict[str, list[str]]:
    """For each method, a text for each result that is equal where the truths behind these keys are.

    By default they are the keys that all results have.
    """
    results = everything(methods)
    wanted = {split_scope(key)[0] for key in keys} if keys else set(results[0]._scopes)
    shared = sorted(scope for scope in wanted if all(scope in result._scopes for result in results))
    # Results of one direction and of both differ as wholes, yet share the truth of that direction.
    if len({tuple(result._scopes) for result in results}) > 1 and (texts := scope_truths(results, shared)):
        by_result = dict(zip(map(id, results), texts, strict=True))
        return {name: [by_result[id(result)] for result in trials] for name, trials in methods.items()}
    sized = all(result._sizes[1] for result in results)  # Ranked lists may not know their gallery.
    found = {name: [truth_among(result, results) for result in trials] for name, trials in methods.items()}
    return {
        name: [fingerprint + (f" on {items} items" if sized else "") for fingerprint, items in own]
        for name, own in found.items()
    }


def differ_beyond_numbers(names: Iterable[str]) -> bool:
    """False for seed1 and seed2, and true for lsh1 and itq1."""
    return len({re.sub(r"[\W\d_]", "", name) for name in names}) > 1


def _listed(texts: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(texts))


def _chose_other_queries(trials: list[Result]) -> bool:
    """Whether results that no `trial` tag tells apart were evaluated on different parts of their queries."""
    chosen = [result for result in trials if "queries were chosen" in result.protocol]
    return any(
        first.tags.get("trial") == second.tags.get("trial") and first._fingerprint != second._fingerprint
        for first, second in combinations(chosen, 2)
    )


def _about_trials(label: str, trials: list[Result]) -> Iterator[str]:
    # Trials may have different truths, as RegDB's ten splits do, but then their sizes agree.
    sizes = [result._sizes for result in trials]
    if len({queries for queries, _ in sizes}) > 1 or len({gallery for _, gallery in sizes if gallery}) > 1:
        shown = _listed(
            f"{queries} x {gallery}" if gallery else f"{queries} queries" for queries, gallery in sizes
        )
        yield (
            f"The trials of {label!r} differ in size ({shown}), so their mean may mix data sets. "
            "Show each data set on its own."
        )
    measures = [result._measure for result in trials]
    if len(set(measures)) > 1:
        yield (
            f"The trials of {label!r} differ in their measure ({_listed(map(repr, measures))}), so their "
            "mean may mix methods. Give each method its own name."
        )
    if changes := protocol_changes(trials):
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


def _about_conventions(groups: Methods) -> Iterator[str]:
    first_label, (first, *_) = next(iter(groups.items()))
    for label, trials in groups.items():
        for changes in dict.fromkeys(rule_changes(first, result) for result in trials):
            if changes:
                who = f"the trials of {label!r}" if label == first_label else f"{first_label!r} and {label!r}"
                yield f"The convention differs between {who} ({changes}). Evaluate all under the same one."


def _about_truths(groups: Methods) -> Iterator[str]:
    (first_label, first), *others = truths(groups).items()
    if differing := [repr(label) for label, own in others if set(own) != set(first)]:
        changes = protocol_changes(everything(groups))
        yield (
            f"The truth of {first_label!r} is not that of {_listed(differing)}, so they may be of different "
            "data sets. Labels, rules and queries must match for results to be comparable."
        ) + (f" Only some have: {changes}." if changes else "")


def _about_depths(groups: Methods) -> Iterator[str]:
    results = everything(groups)
    depths = {scope.depth for result in results for scope in result._scopes.values()}
    if len(depths) < 2 or any(result.details.upgraded for result in results):
        return
    # Without a cutoff of its own, a metric counts whatever the lists hold.
    measures = (measure for result in results for measure in result._measures.values())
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


def _by_setting(methods: Methods, groups: Methods) -> list[Methods]:
    """Results are meant to differ where a tag, such as the data set, tells a method's results apart."""
    tags = list(dict.fromkeys(tag for results in methods.values() for tag in telling_tags(results)))
    settings: dict[object, Methods] = {}
    for label, trials in groups.items():
        first = trials[0]
        setting = tuple(first.tags.get(tag) for tag in tags), tuple(first._scopes) if first.tags else ()
        settings.setdefault(setting, {})[label] = trials
    return list(settings.values())


def mixing_warnings(methods: Methods) -> list[str]:
    """What is unlike among each method's trials, and among the methods and code lengths of one setting."""
    groups = labelled_by_length(methods)
    found = [warning for label, trials in groups.items() for warning in _about_trials(label, trials)]
    for own in _by_setting(methods, groups):
        found += [*_about_conventions(own), *_about_truths(own), *_about_depths(own)]
    return list(dict.fromkeys(found))
