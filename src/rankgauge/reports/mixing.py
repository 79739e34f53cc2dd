"""Warnings about results that are averaged or shown together although they measure different things."""

import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import asdict

from rankgauge.errors import InputWarning
from rankgauge.reports.methods import Methods, everything, labelled_by_length
from rankgauge.result import Result


def rule_changes(first: Result, second: Result) -> str:
    """The rules on which two results' conventions differ, in words. Empty if there are none."""
    ours, theirs = asdict(first.convention), asdict(second.convention)
    return "; ".join(
        f"{rule} is {ours[rule]} against {theirs[rule]}" for rule in ours if ours[rule] != theirs[rule]
    )


def truths(methods: Methods) -> dict[str, list[str]]:
    """For each method, a text for each result that is equal where the truths are."""
    sized = all(
        result._sizes[1] for result in everything(methods)
    )  # Ranked lists may not know their gallery.
    return {
        name: [r._fingerprint + (f" on {r._sizes[1]} items" if sized else "") for r in results]
        for name, results in methods.items()
    }


def differ_beyond_numbers(names: Iterable[str]) -> bool:
    """False for seed1 and seed2, and true for lsh1 and itq1."""
    return len({re.sub(r"[\W\d_]", "", name) for name in names}) > 1


def _listed(texts: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(texts))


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
        yield (
            f"The truth of {first_label!r} is not that of {_listed(differing)}, so they may be of different "
            "data sets. Labels, rules and queries must match for results to be comparable."
        )


def mixing_warnings(methods: Methods) -> list[str]:
    """What is unlike among each method's trials, and among the methods and code lengths."""
    groups = labelled_by_length(methods)
    found = [warning for label, trials in groups.items() for warning in _about_trials(label, trials)]
    return [*found, *_about_conventions(groups), *_about_truths(groups)]


def warn_of_mixing(methods: Methods) -> None:
    """Warn the caller of the public function that calls this."""
    for warning in mixing_warnings(methods):
        warnings.warn(warning, InputWarning, stacklevel=3)
