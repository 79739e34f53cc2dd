"""Signs in the counts that the input is not what its owner thinks."""

from collections.abc import Iterator

import numpy as np

from rankgauge.convention import RULES
from rankgauge.evaluation.case import Case
from rankgauge.evaluation.plan import Plan
from rankgauge.evaluation.totals import Totals
from rankgauge.metrics.definition import Summary
from rankgauge.metrics.measure import Measure
from rankgauge.metrics.pooled import OfPairs


def _against_chance(total: Totals, queries: str, assumed_order: str) -> Iterator[str]:
    hits, expected, variance, perfect = total.chance.T
    gain, noise, room = hits - expected, np.sqrt(variance), perfect - expected
    if hits[0] < 0.6 * expected[0] and -gain[0] > 4 * noise[0]:
        yield (
            f"The {queries} do clearly worse than chance. Were distances given as similarities, or the "
            "reverse? Are the labels in the same order as the rows?"
        )
        return
    # A weak model may show only among the first few ranks, so it must be at chance at both cutoffs. Queries
    # of one class succeed or fail together, which the noise leaves out: hence the tenth.
    at_chance = np.all(gain <= np.maximum(3 * noise + 1, [0.1 * room[0], 0])) and gain[0] < 0.4 * room[0]
    enough_queries = room[0] > max(4 * noise[0], 5)
    if at_chance and enough_queries:
        yield (
            f"The {queries} do about as well as chance. Unless the model is untrained, check that the rows "
            f"are in the same order as the labels or the annotations. {assumed_order}"
        ).strip()


def about_queries(case: Case, plan: Plan, total: Totals, assumed_order: str) -> Iterator[str]:
    """`total` is of one trial of the case's scope."""
    queries, rule = f"{case.split.scope} queries".strip(), plan.settings[case].convention.no_relevant
    expected_by_measure = any(measure.definition.expects_unmatched for measure in plan.of(case))
    # Over all pairs, a query without a match is one more source of wrong pairs.
    only_pairs = all(isinstance(measure.definition, OfPairs) for measure in plan.of(case))
    if total.unmatched and not (only_pairs or case.split.expects_unmatched or expected_by_measure):
        fate = "count as zero" if rule == "zero" else "are skipped"
        counted = f"{total.unmatched} of {total.asked} {queries}"
        yield f"{counted} have no relevant item; they {fate} (no_relevant={rule!r})."
    if total.all_relevant and total.all_relevant >= total.asked - total.unmatched:
        yield (
            f"Every item is relevant to the {queries}, so any ranking is perfect. Check the labels or ids: "
            "they may all be the same."
        )
    if total.short_lists:
        yield (
            f"Without their ignored items, the lists of {total.short_lists} of {total.asked} {queries} are "
            "shorter than the cutoff, and the missing places count as misses. Search deeper."
        )
    yield from _against_chance(total, queries, assumed_order)
    if case.split.captioned and any(measure.form == "recall@K" for measure in plan.of(case)):
        yield "What image–text papers print as R@K is hit@K. recall@K divides by the number of captions."


def about_missing(cases: list[Case], plan: Plan) -> Iterator[str]:
    """`cases` are one trial of a scope."""
    splits, rule = [case.split for case in cases], plan.convention.missing_query
    missing = [(split.query_names or ())[query] for split in splits for query in split.missing]
    if missing:
        judged = len(missing) + sum(len(split.asked) for split in splits)
        queries = f"{splits[0].direction} queries".strip()
        fate = "count as zero" if rule == "zero" else "are left out"
        yield (
            f"The scores are missing {len(missing)} of the {judged} judged {queries}, such as "
            f"{min(missing)!r}. Such queries {fate} (missing_query={rule!r})."
        )


def about_shortlists(queries: str, tied: int, unlisted: int) -> Iterator[str]:
    if tied:
        yield (
            f"For {tied} of the {queries}, the first stage ties at the end of the shortlist. Gallery order "
            "decides which of those items are in it, and the tie range does not cover that."
        )
    if unlisted:
        yield (
            f"For {unlisted} of the {queries}, the second stage does not list every item of the shortlist. "
            "Those items end it, in the first stage's order."
        )


def about_pairs(summaries: dict[Measure, Summary]) -> Iterator[str]:
    values = {
        measure.name: summary.value for measure, summary in summaries.items() if summary.value is not None
    }
    if values.get("roc_auc", 1) < 0.3 or values.get("eer", 0) > 0.7:
        yield (
            "The matching pairs score clearly worse than the others. Were distances given as similarities, "
            "or the reverse?"
        )
    elif values.get("roc_auc", 1) < 0.6 or values.get("eer", 0) > 0.43:
        yield (
            "The matching pairs score about as the others do, as by chance. Unless the model is untrained, "
            "check that the scores and the truth list their items in the same order."
        )


def about_left_out(summaries: dict[Measure, Summary], plan: Plan, asked: dict[str, int]) -> Iterator[str]:
    """Some rules leave out the queries that failed, so a figure can rest on very few.

    `asked` is the number of queries in each scope's first trial.
    """
    for measure, summary in summaries.items():
        rules = {"no_hit", "empty_ball"}.intersection(measure.definition.rules(measure.parameter))
        skipping = [rule for rule in rules if getattr(plan.convention, rule) != "zero"]
        if summary.per_query is None or not skipping:
            continue
        counted, queries = np.count_nonzero(~np.isnan(summary.per_query[0])), asked[measure.scope]
        if counted < 0.75 * queries:
            value = getattr(plan.convention, skipping[0])
            yield (
                f"{measure} is the mean of only {counted} of the {queries} queries, since under "
                f"{skipping[0]}={value!r} {RULES[skipping[0]][value]}."
            )


def about_ties(summaries: dict[Measure, Summary]) -> Iterator[str]:
    ranges = {m: s.tie_range for m, s in summaries.items() if s.tie_range and m.definition.unit == "rate"}
    wide = [
        f"{m} from {m.show(low)} to {m.show(high)}" for m, (low, high) in ranges.items() if high - low > 0.01
    ]
    if wide:
        yield f"The tie range is wider than one point: the order of ties alone can move {', '.join(wide)}."
