"""Holds what changed from an old model to a new one, and prints it."""

from typing import Any

import numpy as np

from rankgauge.io import markup
from rankgauge.metrics.measure import Measure
from rankgauge.reports.diff.changes import Change, NamedQueries, measure_of
from rankgauge.reports.diff.limits import Limits, fall, is_significant, misses_floor
from rankgauge.reports.diff.suite import tags_text
from rankgauge.reports.statistics.resampling import p_text

_MOST_GROUPS, _MOST_QUERIES, _MOST_NAMED = 30, 10, 5


class Diff:
    """The change from an old model to a new one. Rates are fractions.

    Attributes
    ----------
    metric : str
    old, new, change : float
        `change` is new − old. For several data sets these are means.
    interval : (float, float) or None
        The 95% paired bootstrap interval of the change. It has a width even where no query changed.
    p : float or None
        From a paired permutation test, under one Holm correction with those of the groups. With several
        seeds, the test and the interval cover those too.
    fixed, broken : array of int, or None
        The queries whose first item became relevant, and ceased to be, as places in `per_query`. None if a
        result lacks `hit@1`, or if there are several data sets.
    fixed_names, broken_names : list, or None
        The same queries as `Result.by_query` calls them: by name, or else by their row in the scores.
    groups : list of dict
        For each further metric, split and direction, and each data set, camera and group of the user's:
        `metric`, `tags` (of its data set), `group`, `value`, `queries`, `old`, `new`, `change`, `interval`,
        `p`, and `too_few` if no change at all could be significant. A figure over all queries has None as its
        `group`. `runs` counts the old and the new results behind it, and `covers_seeds` says whether its test
        does. A mean lists its data sets' keys in `mean_of`. The first entry of each data set also has
        `fixed_names` and `broken_names`.
    max_drop : float or None
    strict : bool
    floors : list of dict
        The figures that were given a floor, each with its `minimum`.
    failures : list of dict
        The figures that worsened significantly by more than `max_drop`, worst first, and then the floors
        that were missed.
    undecided : list of dict
        The figures for which the queries or seeds are too few to tell.
    passed : bool
        Whether there are no failures, and with `strict` nothing undecided.

    Examples
    --------
    >>> old = rg.evaluate(rg.Distances([[1, 2]] * 20), rg.Pairs([[0]] * 20), "hit@1")
    >>> new = rg.evaluate(rg.Distances([[2, 1]] * 20), rg.Pairs([[0]] * 20), "hit@1")
    >>> diff = rg.diff(old, new, max_drop=1)
    >>> diff.change, diff.passed
    (-1.0, False)
    """

    def __init__(
        self, changes: list[Change], queries: list[NamedQueries], limits: Limits, floors: list[Change]
    ) -> None:
        """`queries` has an item for each data set in which fixed and broken queries are known."""
        self._overall, *self.groups = changes
        self._queries = queries
        self.metric: str = self._overall["metric"]
        self.old: float = self._overall["old"]
        self.new: float = self._overall["new"]
        self.change: float = self._overall["change"]
        self.interval: tuple[float, float] | None = self._overall["interval"]
        self.p: float | None = self._overall["p"]
        self.fixed = self.broken = self.fixed_names = self.broken_names = None
        for each in queries:
            fixed, broken = ([named[place] for place in sorted(named)] for named in (each.fixed, each.broken))
            if any(change["tags"] for change in changes):
                whole = next(change for change in self.groups if change["tags"] == each.tags)
                whole |= {"fixed_names": fixed, "broken_names": broken}
            else:
                self.fixed, self.broken = (
                    np.array(sorted(named), int) for named in (each.fixed, each.broken)
                )
                self.fixed_names, self.broken_names = fixed, broken
        self.max_drop = None if limits.max_drop is None else float(limits.max_drop)
        self.strict, self.floors = bool(limits.strict), floors
        self.failures, self.undecided = limits.drops(changes)
        self.failures += filter(misses_floor, floors)
        self.passed = not self.failures and not (self.strict and self.undecided)

    def __str__(self) -> str:
        return "\n".join([markup.aligned(rows_of(self)), *map(markup.one_line, sentences_of(self))])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return markup.html_table(rows_of(self), sentences_of(self))

    def to_markdown(self) -> str:
        """A pipe table with the verdict below it, as for a comment on a pull request.

        Returns
        -------
        str

        Examples
        --------
        >>> result = rg.evaluate(rg.Distances([[1, 2]]), rg.Pairs([[0]]), "hit@1")
        >>> rg.diff(result, result).to_markdown().splitlines()[2]
        '| overall | 1 | 100.00 | 100.00 | +0.00 | – | – |'
        """
        head, *rows = (list(map(markup.markdown, row)) for row in rows_of(self))
        lines = [f"| {' | '.join(row)} |" for row in (head, ["---", *["---:"] * (len(head) - 1)], *rows)]
        return "\n\n".join(["\n".join(lines), *map(markup.markdown, sentences_of(self))]) + "\n"


def diff_as_json(diff: Diff) -> dict[str, Any]:
    """What --json prints."""
    overall = {key: value for key, value in diff._overall.items() if key not in ("tags", "group", "value")}
    queries = ("fixed", "broken", "fixed_names", "broken_names")
    verdict = ("max_drop", "strict", "floors", "passed", "failures", "undecided")
    return overall | {name: getattr(diff, name) for name in (*queries, "groups", *verdict)}


def _has_several_metrics(diff: Diff) -> bool:
    first = Measure.of_key(diff.metric).name
    return any(measure_of(change).name != first for change in diff.groups)


def _name_of(change: Change, with_metric: bool = False) -> str:
    """Such as "overall", "camera 3" or "t2i dataset COCO, site north"."""
    measure, tags = measure_of(change), change["tags"]
    parts = [tags_text(tags)] if tags else []
    if change["group"] is not None and change["group"] != ", ".join(tags):
        parts.append(f"{change['group']} {change['value']}")
    return f"{measure if with_metric else measure.scope} {', '.join(parts) or 'overall'}".strip()


def _row(change: Change, with_metric: bool) -> list[str]:
    measure = measure_of(change)

    def signed(value: float) -> str:
        size = measure.show(abs(value))
        return f"-{size}" if value < 0 and float(size) else f"+{size}"

    return [
        _name_of(change, with_metric),
        "–" if change["queries"] is None else str(change["queries"]),
        measure.show(change["old"]),
        measure.show(change["new"]),
        signed(change["change"]) + ("†" if is_significant(change) else ""),
        "–" if change["interval"] is None else "[{}, {}]".format(*map(signed, change["interval"])),
        "–" if change["p"] is None else p_text(change["p"]),
    ]


def rows_of(diff: Diff) -> list[list[str]]:
    """A table of plain text, with its head first. Of many groups, it has those that fell most."""
    groups, several = diff.groups, _has_several_metrics(diff)
    if len(groups) > _MOST_GROUPS:
        groups = sorted(groups, key=fall, reverse=True)[:_MOST_GROUPS]
    corner = "metric" if several else Measure.of_key(diff.metric).name
    head = [corner, "queries", "old", "new", "change", "95% interval", "test"]
    return [head, *(_row(change, several) for change in (diff._overall, *groups))]


def _some(texts: list[str], most: int) -> str:
    comma = "; " if any(", " in text for text in texts[:most]) else ", "
    return comma.join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def _queries(by_data_set: list[tuple[str, dict[int, str | int]]]) -> str:
    names = [
        f"{name} in {where}" if where else str(name)
        for where, named in by_data_set
        for name in named.values()
    ]
    listed = f" ({_some(names, _MOST_QUERIES)})" if names else ""
    return f"{len(names):,} {'query' if len(names) == 1 else 'queries'}{listed}"


def _about_queries(diff: Diff) -> str:
    if not diff._queries:
        trials = ", and all trials have the same queries" if diff._overall["runs"] != (1, 1) else ""
        return (
            "Fixed and broken queries are listed only where both results have hit@1 in the split and "
            f"direction of the first metric{trials}."
        )
    places = [(tags_text(each.tags), each) for each in diff._queries]
    fixed = _queries([(where, each.fixed) for where, each in places])
    broken = _queries([(where, each.broken) for where, each in places])
    hit = Measure.parse("hit@1").under(Measure.of_key(diff.metric).scope)
    return f"By {hit}, the new model fixed {fixed} and broke {broken}."


def _about_floor(change: Change) -> str:
    measure = measure_of(change)
    value, floor = measure.show(change["new"]), measure.show(change["minimum"])
    if value == floor and misses_floor(change):  # More digits must show why.
        value, floor = (f"{change[name] * measure.scale:.10g}" for name in ("new", "minimum"))
    where = f" in {tags_text(change['tags'])}" if change["tags"] else ""
    bound = "at most" if measure.definition.less_is_better else "at least"
    return f"{measure} is {value}{where}, and must be {bound} {floor}"


def _verdict(diff: Diff) -> list[str]:
    sentences, several = [], _has_several_metrics(diff)
    if diff.undecided:
        names = _some([_name_of(change, several) for change in diff.undecided], _MOST_NAMED)
        few = "queries" if diff._overall["runs"] == (1, 1) else "queries or seeds"
        opening = "Failed, since the check is strict: the" if diff.strict else "The"
        sentences.append(
            f"{opening} {few} are too few to tell whether these fell by more than {diff.max_drop:g}: {names}."
        )
    for change in diff.failures:
        if "minimum" in change:
            sentences.append(f"Failed: {_about_floor(change)}.")
            continue
        measure = measure_of(change)
        values = f"{measure.name} from {measure.show(change['old'])} to {measure.show(change['new'])}"
        sentences.append(
            f"Failed: {_name_of(change)} worsened by {measure.show(abs(change['change']))} ({values}, "
            f"{p_text(change['p'])}), which is more than {diff.max_drop:g}."
        )
    if diff.passed and diff.floors:
        sentences += [f"Passed: {_about_floor(change)}." for change in diff.floors[:_MOST_NAMED]]
        if others := diff.floors[_MOST_NAMED:]:
            sentences.append(f"Passed: so did {len(others):,} more figure(s) with a floor.")
    if diff.passed and diff.max_drop is not None:
        sentences.append(f"Passed: nothing worsened significantly by more than {diff.max_drop:g}.")
    return sentences


def sentences_of(diff: Diff) -> list[str]:
    """What stands under the table, in plain text. The verdict comes last."""
    sentences = []
    if len(diff.groups) > _MOST_GROUPS:
        sentences.append(f"These are the {_MOST_GROUPS} groups of {len(diff.groups):,} that fell most.")
    if data_sets := {tags_text(change["tags"]) for change in diff.groups} - {""}:
        sentences.append(f"An overall figure is the unweighted mean over the {len(data_sets)} data sets.")
    runs = {tuple(change["runs"]) for change in (diff._overall, *diff.groups)}
    if runs != {(1, 1)}:
        up_to, (old_runs, new_runs) = "up to " if len(runs) > 1 else "", map(max, zip(*runs, strict=True))
        sentences.append(f"The figures are means over {up_to}{old_runs} old and {new_runs} new result(s).")
    untested = (change for change in (diff._overall, *diff.groups) if change["queries"] is None)
    if names := ", ".join(dict.fromkeys(measure_of(change).name for change in untested)):
        which = f" for {names}" if _has_several_metrics(diff) else ""
        sentences.append(f"No interval or test is given{which}: there is no value per query to resample.")
    if any(change["p"] is not None for change in (diff._overall, *diff.groups)):
        test = "a test over seeds and queries" if diff._overall["covers_seeds"] else "paired permutation test"
        sentences.append(f"† is significant at the 0.05 level ({test}, Holm's correction).")
    return [*sentences, _about_queries(diff), *_verdict(diff)]
