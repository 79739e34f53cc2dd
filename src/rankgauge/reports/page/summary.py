"""Makes the table that the page opens with: which method is best, by how much, and how surely."""

from collections.abc import Iterator
from typing import NamedTuple

from markupsafe import Markup

from rankgauge.errors import InputError
from rankgauge.metrics.measure import Measure
from rankgauge.reports.grouping import by_tags, group_by
from rankgauge.reports.page.plain_tables import PlainTable
from rankgauge.reports.page.wording import joined, listing, metric_title, scope_title
from rankgauge.reports.records import Record, by_metric, tag_text
from rankgauge.reports.statistics import contests
from rankgauge.reports.statistics.contests import Change
from rankgauge.reports.statistics.intervals import Interval
from rankgauge.reports.statistics.quantities import Quantity
from rankgauge.reports.statistics.resampling import RESAMPLES, SIGNIFICANT, holm, p_text
from rankgauge.result import Result, main_metric, measures_of

_TIE = "no: a tie"
_LEGEND = (
    "Brackets hold 95% intervals. The lead is over the next best. It is sure if the best differs "
    "from every other method at the 0.05 level (paired tests, Holm's correction). The tests cover the "
    "choice of queries, and the variation between training runs only where a method has several seeds."
)


class Contest(NamedTuple):
    """The methods that meet in one split and direction of a data set, at one code length."""

    title: str
    scope: str
    records: list[Record]


class Leader(NamedTuple):
    """The best method of a contest. Without a rival, it is the only one, and the last three are empty."""

    title: str
    metric: str
    best: str
    value: str
    runner_up: str = ""
    lead: str = ""
    verdict: str = ""


def is_summed(result: Result) -> bool:
    """Whether its main metric is a sum over directions, as RSum is."""
    return Measure.of_key(main_metric(result) or "").definition.spans_directions


def contests_of(title: str, records: list[Record], summed: bool = False) -> list[Contest]:
    """With `summed`, the directions of a split are one contest."""

    def scope_of(record: Record) -> str:
        return str(record.tags.get("split", "")) if summed else record.scope

    # The tag `bits` may also be the user's, on results that are not of hash codes.
    by_length = len(by_tags(records, ["method", "bits"])) > len(by_tags(records, ["method"]))
    groups = group_by(
        records, lambda record: (scope_of(record), record.tags.get("bits") if by_length else None)
    )
    return [
        Contest(
            joined(title, scope_title(scope, group[0].result), tag_text("bits", bits) if bits else ""),
            scope,
            group,
        )
        for (scope, bits), group in groups.items()
    ]


def main_key(results: list[Result], scope: str) -> str | None:
    """The key of the first metric that was asked for, among those that all the results have in a scope."""
    main = main_metric(results[0])
    measures = sorted(
        measures_of(results[0]).values(), key=lambda m: (m.name != main, m.definition.auxiliary)
    )
    keys = (str(measure) for measure in measures if measure.scope == scope)
    return next((key for key in keys if all(key in dict(result.metrics) for result in results)), None)


def _with_interval(measure: Measure, value: float, interval: Interval | None) -> str:
    if interval is None:
        return measure.show(value)
    return Markup("{}<br><small>[{}, {}]</small>").format(*map(measure.show, (value, *interval)))


def _verdict(best: Quantity, others: dict[str, Quantity], changes: dict[str, Change]) -> str:
    """`changes` are from the best to each of the others."""
    if any(other.value == best.value for other in others.values()):
        return _TIE
    if len(changes) < len(others):
        return "not tested: too few queries" if best.estimate else "not tested: no value per query"
    corrected = dict(zip(changes, holm([change.p for change in changes.values()]), strict=True))
    p = p_text(max(corrected.values()))
    if close := [method for method in others if corrected[method] >= SIGNIFICANT]:
        return f"no: not told apart from {listing(close, 3)} ({p})"
    if any(change.interval[0] <= 0 <= change.interval[1] for change in changes.values()):
        return f"yes ({p}), though the interval, which is more cautious, includes 0"
    if any(abs(best.value - each.value) < max(best.tie_width, each.tie_width) for each in others.values()):
        return f"yes ({p}), but the order of tied items could undo it"
    return f"yes ({p})"


def _standing(contest: Contest, key: str) -> Leader:
    numbers = [number for number in by_metric(contest.records) if number.key == key]
    quantities, measure = contests.contest(group_by(numbers, lambda each: each.method)), Measure.of_key(key)
    sign = -1 if measure.definition.less_is_better else 1
    best, *others = sorted(quantities, key=lambda method: -sign * quantities[method].value)
    intervals, changes = contests.assess(quantities, dict.fromkeys(others, best), RESAMPLES, seed=0)
    value = _with_interval(measure, quantities[best].value, intervals.get(best))
    alone = Leader(contest.title, metric_title(key, numbers[0].result), best, value)
    if not others:
        return alone
    lead, interval = abs(quantities[best].value - quantities[others[0]].value), None
    if change := changes.get(others[0]):
        low, high = sorted(-sign * end for end in change.interval)
        interval = low, high
    return alone._replace(
        runner_up=others[0],
        lead=_with_interval(measure, lead, interval),
        verdict=_verdict(quantities[best], {method: quantities[method] for method in others}, changes),
    )


def standings_in(contest: Contest) -> Iterator[Leader]:
    """One, or where the methods cannot be compared, one for each method."""
    groups = group_by(contest.records, lambda record: record.method)
    try:
        if key := main_key([record.result for record in contest.records], contest.scope):
            yield _standing(contest, key)
            return
    except InputError:  # They do not pair, which the data set's part explains.
        pass
    for records in groups.values() if len(groups) > 1 else ():
        for alone in standings_in(contest._replace(records=records)):
            yield alone._replace(verdict="not compared")


def _sentence(contested: list[Leader]) -> str:
    if len(contested) == 1:
        (only,) = contested
        lead = str(only.lead).partition("<br>")[0]
        if only.verdict == _TIE:
            return f"{only.best} and {only.runner_up} have the same {only.metric}."
        sure = {"yes": ", and that is significant", "no:": ", but that may be chance"}.get(
            only.verdict[:3], ""
        )
        return f"{only.best} has the best {only.metric}. It leads {only.runner_up} by {lead}{sure}."
    decided = [each for each in contested if each.verdict != _TIE]
    wins = sorted(group_by(decided, lambda each: each.best).items(), key=lambda pair: -len(pair[1]))
    return " ".join(
        f"{method} is best in {len(won)} of {len(contested)} comparisons, and surely so in "
        f"{sum(each.verdict.startswith('yes') for each in won) or 'none'}."
        for method, won in wins[:3]
    )


def summary_of(standings: list[Leader]) -> tuple[str, PlainTable | None]:
    """A sentence if there are rivals, and the table if there are metrics."""
    contested = [each for each in standings if each.runner_up]
    if not standings:
        return "", None
    head = ["Test set", "Metric", "Best" if contested else "Method", "Value", "Next best", "Lead", "Sure?"]
    rows = [[cell or "–" for cell in each] for each in standings]
    columns = [column for column in range(len(head)) if any(each[column] for each in standings)]
    legend = ""
    if any(isinstance(each.value, Markup) for each in standings):  # Some have an interval.
        legend = _LEGEND if contested else "Brackets hold 95% intervals."
    if not contested:
        head[-1] = "Remark"
    table = PlainTable(
        "",
        [head[column] for column in columns],
        [[row[column] for column in columns] for row in rows],
        len(columns),
        legend,
    )
    return _sentence(contested) if contested else "", table
