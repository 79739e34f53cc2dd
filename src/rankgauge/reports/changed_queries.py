"""Finds the queries that a new model fixed or broke, for diff, the examples plot and the page alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.metrics.measure import Measure, scoped, split_scope
from rankgauge.reports.retrieved import telling_metric
from rankgauge.reports.statistics.seeds import by_run
from rankgauge.result import Result


class ChangedQueries(NamedTuple):
    """Places in `per_query`. In each array, the query that changed most comes first."""

    fixed: Array
    broken: Array


def _mean_of_counted(rows: Sequence[Array]) -> Array:
    counts = np.count_nonzero(~np.isnan(rows), axis=0)
    return np.where(counts, np.nansum(rows, axis=0) / np.maximum(counts, 1), np.nan)


def by_query(results: Sequence[Result], key: str) -> Array | None:
    """Each query's mean over the seeds of its mean over their trials. None if a result lacks the key."""
    if not all(key in dict(result.per_query) for result in results):
        return None
    runs = [_mean_of_counted([results[number].per_query[key] for number in run]) for run in by_run(results)]
    return np.round(_mean_of_counted(runs), 12)  # so that a half is not tipped by rounding


def _first_is_hit(results: Sequence[Result], scope: str) -> Array | None:
    found = (by_query(results, scoped(scope, name)) for name in ("hit@1", "precision@1"))
    return next((values for values in found if values is not None), None)


def _share_queries(results: Sequence[Result], scope: str) -> bool:
    """Trials may draw other galleries for the same queries, as SYSU's do, or other queries, as RegDB's do."""
    lengths = {len(v) for r in results for key, v in r.per_query.items() if split_scope(key)[0] == scope}
    if len(lengths) != 1:
        return False
    if len({result.details.fingerprint for result in results}) == 1:
        return True
    first = results[0]
    return all(
        np.array_equal(labels, dict(other.query_groups).get(key, labels))
        for key, labels in first.query_groups.items()
        if split_scope(key)[0] == scope
        for other in results
    )


def fixed_and_broken(old: Sequence[Result], new: Sequence[Result], scope: str) -> ChangedQueries | None:
    """The queries whose first item became relevant, and those for which it ceased to be.

    `old` and `new` are each model's seeds or trials. Where those or ties decide, a first item counts as
    relevant if it is so more than half of the time. None if a result has no hit@1 in this scope, or if the
    trials have different queries.
    """
    if not _share_queries([*old, *new], scope):
        return None
    before, after = _first_is_hit(old, scope), _first_is_hit(new, scope)
    if before is None or after is None:
        return None
    # Most queries go from a sure hit to a sure miss, so a finer metric orders those.
    gain, key = np.zeros(len(before)), telling_metric(new[0], scope)
    if (finer_before := by_query(old, key)) is not None and (finer_after := by_query(new, key)) is not None:
        sign = -1 if Measure.of_key(key).definition.less_is_better else 1
        gain = sign * np.nan_to_num(finer_after - finer_before)

    def most_first(changed: Array, sign: int) -> Array:
        places = np.flatnonzero(changed)
        return places[np.lexsort([-sign * gain[places], -sign * (after - before)[places]])]

    fixed, broken = (before <= 0.5) & (after > 0.5), (before > 0.5) & (after <= 0.5)
    return ChangedQueries(most_first(fixed, 1), most_first(broken, -1))
