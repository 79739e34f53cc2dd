"""Finds and prints what changed from an old model to a new one: overall, by group and by query."""

import sys
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError, warn_caller, whole_number
from rankgauge.io import markup
from rankgauge.io.atomic import FilePath
from rankgauge.metrics.measure import Measure
from rankgauge.reports.changed_queries import ChangedQueries, fixed_and_broken
from rankgauge.reports.grouping import by_method
from rankgauge.reports.loading import gather
from rankgauge.reports.mixing import check_conventions, check_truths, mixing_warnings
from rankgauge.reports.records import Record, records_of, results_of
from rankgauge.reports.selection import common_metrics
from rankgauge.reports.statistics.groups import changes_of, groups_of
from rankgauge.reports.statistics.resampling import RESAMPLES, SIGNIFICANT, checked_resamples, p_text
from rankgauge.result import Result, estimate_of

Change = dict[str, Any]

_MOST_GROUPS, _MOST_QUERIES, _MOST_NAMED = 30, 10, 5


def _fall(change: Change) -> float:
    """How much worse it became, in points. It is rounded, so that 80% to 79% is exactly 1."""
    measure = Measure.of_key(change["metric"])
    sign = 1 if measure.definition.less_is_better else -1
    return round(float(sign * change["change"] * measure.scale), 9)


def _significant(change: Change) -> bool:
    return change["p"] is not None and change["p"] < SIGNIFICANT


class Diff:
    """The change from an old model to a new one. Rates are fractions.

    Attributes
    ----------
    metric : str
    old, new, change : float
        `change` is new − old.
    interval : (float, float) or None
        The 95% paired bootstrap interval of the change. It has a width even where no query changed.
    p : float or None
        From a paired permutation test, under one Holm correction with those of the groups.
    fixed, broken : array of int, or None
        The queries whose first item became relevant, and ceased to be. None if a result lacks `hit@1`.
        These are places in `per_query`.
    fixed_names, broken_names : list, or None
        The same queries as `Result.by_query` calls them: by name, or else by their row in the scores.
    groups : list of dict
        For each camera and each of the user's groups: `metric`, `group`, `value`, `queries`, `old`, `new`,
        `change`, `interval`, `p`, and `too_few` if no change at all could be significant. The whole of a
        further split or direction has None as its `group`.
    max_drop : float or None
    failures : list of dict
        The overall figure and the groups that worsened significantly by more than `max_drop`, worst first.
    undecided : list of dict
        Those for which the queries are too few to tell.
    passed : bool
        Whether there are no failures.

    Examples
    --------
    >>> old = rg.evaluate(rg.Distances([[1, 2]] * 20), rg.Pairs([[0]] * 20), "hit@1")
    >>> new = rg.evaluate(rg.Distances([[2, 1]] * 20), rg.Pairs([[0]] * 20), "hit@1")
    >>> diff = rg.diff(old, new, max_drop=1)
    >>> diff.change, diff.passed
    (-1.0, False)
    """

    def __init__(
        self,
        overall: Change,
        groups: list[Change],
        changed: ChangedQueries | None,
        names: Callable[[Array], list[str | int]],
        max_drop: float | None,
    ) -> None:
        self._overall = overall
        self.metric: str = overall["metric"]
        self.old: float = overall["old"]
        self.new: float = overall["new"]
        self.change: float = overall["change"]
        self.interval: tuple[float, float] | None = overall["interval"]
        self.p: float | None = overall["p"]
        self.fixed = None if changed is None else np.sort(changed.fixed)
        self.broken = None if changed is None else np.sort(changed.broken)
        self.fixed_names = None if self.fixed is None else names(self.fixed)
        self.broken_names = None if self.broken is None else names(self.broken)
        self._most_changed_first = None if changed is None else list(map(names, changed))
        self.groups, self.max_drop = groups, max_drop
        self.failures: list[Change] = []
        self.undecided: list[Change] = []
        if max_drop is not None:
            for change in sorted([overall, *groups], key=_fall, reverse=True):
                if _fall(change) > max_drop and _significant(change):
                    self.failures.append(change)
                elif _fall(change) > max_drop or (change["too_few"] and not _significant(change)):
                    self.undecided.append(change)
        self.passed = not self.failures

    def __str__(self) -> str:
        return "\n".join([markup.aligned(rows_of(self)), *map(markup.one_line, sentences_of(self))])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return markup.html_table(rows_of(self), sentences_of(self))


def diff_as_json(diff: Diff) -> dict[str, Any]:
    """What --json prints."""
    overall = {key: value for key, value in diff._overall.items() if key not in ("group", "value")}
    names = (
        "fixed",
        "broken",
        "fixed_names",
        "broken_names",
        "groups",
        "max_drop",
        "passed",
        "failures",
        "undecided",
    )
    return overall | {name: getattr(diff, name) for name in names}


def _name_of(change: Change) -> str:
    """Such as "overall", "camera 3" or "t2i site north"."""
    group = "overall" if change["group"] is None else f"{change['group']} {change['value']}"
    return f"{Measure.of_key(change['metric']).scope} {group}".strip()


def _row(change: Change) -> list[str]:
    measure = Measure.of_key(change["metric"])

    def signed(value: float) -> str:
        size = measure.show(abs(value))
        return f"-{size}" if value < 0 and float(size) else f"+{size}"

    return [
        _name_of(change),
        "–" if change["queries"] is None else str(change["queries"]),
        measure.show(change["old"]),
        measure.show(change["new"]),
        signed(change["change"]) + ("†" if _significant(change) else ""),
        "–" if change["interval"] is None else "[{}, {}]".format(*map(signed, change["interval"])),
        "–" if change["p"] is None else p_text(change["p"]),
    ]


def rows_of(diff: Diff) -> list[list[str]]:
    """A table of plain text, with its head first. Of many groups, it has those that fell most."""
    groups = diff.groups
    if len(groups) > _MOST_GROUPS:
        groups = sorted(groups, key=_fall, reverse=True)[:_MOST_GROUPS]
    head = [Measure.of_key(diff.metric).name, "queries", "old", "new", "change", "95% interval", "test"]
    return [head, *map(_row, [diff._overall, *groups])]


def _some(texts: list[str], most: int) -> str:
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def _queries(names: list[str | int]) -> str:
    listed = f" ({_some(list(map(str, names)), _MOST_QUERIES)})" if names else ""
    return f"{len(names):,} {'query' if len(names) == 1 else 'queries'}{listed}"


def _verdict(diff: Diff) -> list[str]:
    sentences = []
    if diff.undecided:
        names = _some([_name_of(change) for change in diff.undecided], _MOST_NAMED)
        sentences.append(
            f"The queries are too few to tell whether these fell by more than {diff.max_drop:g}: {names}."
        )
    for change in diff.failures:
        measure = Measure.of_key(change["metric"])
        values = f"{measure.name} from {measure.show(change['old'])} to {measure.show(change['new'])}"
        sentences.append(
            f"Failed: {_name_of(change)} worsened by {measure.show(abs(change['change']))} ({values}, "
            f"{p_text(change['p'])}), which is more than {diff.max_drop:g}."
        )
    if diff.passed:
        sentences.append(f"Passed: nothing worsened significantly by more than {diff.max_drop:g}.")
    return sentences


def sentences_of(diff: Diff) -> list[str]:
    """What stands under the table, in plain text. The verdict on `max_drop` comes last."""
    sentences = []
    if len(diff.groups) > _MOST_GROUPS:
        sentences.append(f"These are the {_MOST_GROUPS} groups of {len(diff.groups):,} that fell most.")
    if diff._overall["queries"] is None:
        sentences.append("No interval or test is given: there is no value per query to resample.")
    elif diff.p is not None:
        sentences.append("† is significant at the 0.05 level (paired permutation test, Holm's correction).")
    if diff._most_changed_first is None:
        sentences.append(
            "Fixed and broken queries are listed only where both results have hit@1 beside this metric."
        )
    else:
        hit = Measure.parse("hit@1").under(Measure.of_key(diff.metric).scope)
        fixed, broken = map(_queries, diff._most_changed_first)
        sentences.append(f"By {hit}, the new model fixed {fixed} and broke {broken}.")
    return sentences if diff.max_drop is None else [*sentences, *_verdict(diff)]


def _keys(records: list[Record], metric: str | None) -> list[str]:
    """One metric's key in each split and direction that has it."""
    if metric is not None:
        return common_metrics(records, [metric])
    shared = [Measure.of_key(key) for key in common_metrics(records)]
    first = min(
        shared, key=lambda measure: (estimate_of(records[0].result, measure) is None, measure.name != "map")
    )
    return common_metrics(records, [first.name])


def _checked_drop(max_drop: object) -> float | None:
    if max_drop is None:
        return None
    if (
        isinstance(max_drop, bool)
        or not isinstance(max_drop, Real)
        or max_drop < 0
        or not max_drop <= sys.float_info.max
    ):
        raise InputError(f"max_drop must be a number of points, 0 or more, not {max_drop!r}.")
    return float(max_drop)


def diff_quietly(
    old: Result,
    new: Result,
    metric: str | None = None,
    max_drop: float | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> tuple[Diff, list[str]]:
    """`diff` and its warnings, for callers that pass those on themselves."""
    resamples, seed = checked_resamples(resamples), whole_number(seed, "seed", 0)
    max_drop, records = _checked_drop(max_drop), records_of(["old", "new"], [old, new])
    check_conventions(by_method(records))
    key, *other_keys = _keys(records, metric)
    check_truths(by_method(records), [key, *other_keys])
    parts = [part for each in (key, *other_keys) for part in groups_of(old, new, each)]
    if not parts and max_drop is not None:
        raise InputError(
            f"{key} has no value per query, so its fall cannot be tested. Choose another metric."
        )
    untested = {"queries": None, "interval": None, "p": None, "too_few": False}
    changes = changes_of(parts, resamples, seed) or [
        {"metric": each, "group": None, "value": None, "old": old[each], "new": new[each]}
        | {"change": new[each] - old[each], **untested}
        for each in (key, *other_keys)
    ]
    scope = Measure.of_key(key).scope
    changed, names = fixed_and_broken([old], [new], scope), partial(new.details.queries_at, scope)
    return Diff(changes[0], changes[1:], changed, names, max_drop), mixing_warnings(records)


def one_result(given: Result | FilePath, name: str) -> tuple[Result, list[str]]:
    """A result or its file, and the warnings about that file."""
    gathered = gather(given)
    results = results_of(gathered.records)
    if len(results) != 1:
        raise InputError(f"{name} must be one result, but it is {len(results)}. For several, use compare.")
    return results[0], gathered.warnings


def diff(
    old: Result | FilePath,
    new: Result | FilePath,
    metric: str | None = None,
    *,
    max_drop: float | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Diff:
    """Find what changed between two models on the same queries, overall and in each camera and group.

    Parameters
    ----------
    old, new : Result or path
        Their truth and convention must be the same.
    metric : str, optional
        By default `map`, or else the first that both have. Where several splits or directions have it, the
        first is the overall figure and the others join `groups`.
    max_drop : float, optional
        In points, as tables print them: 1 is a fall from 80% to 79%. `passed` is False if the overall figure
        or a group worsens by more, and significantly.
    resamples, seed : int

    Returns
    -------
    Diff

    Examples
    --------
    >>> truth = rg.Pairs([[0], [1], [1]])
    >>> old = rg.evaluate(rg.Distances([[1, 2], [1, 2], [1, 2]]), truth, "hit@1")
    >>> new = rg.evaluate(rg.Distances([[2, 1], [2, 1], [2, 1]]), truth, "hit@1")
    >>> diff = rg.diff(old, new)
    >>> round(diff.change, 3), diff.fixed.tolist(), diff.broken.tolist()
    (0.333, [1, 2], [0])
    """
    (before, old_warnings), (after, new_warnings) = one_result(old, "old"), one_result(new, "new")
    found, warnings = diff_quietly(before, after, metric, max_drop, resamples, seed)
    warn_caller([*old_warnings, *new_warnings, *warnings])
    return found
