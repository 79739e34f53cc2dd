"""Open-set identification: a query is accepted by its best score, and some queries are strangers."""

import math
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.metrics.context import Context, SplitSetting
from rankgauge.metrics.definition import Findings, Part, Summary
from rankgauge.metrics.pooled import OnOneScale, Reading, every_radius, radius_counts, summary_of
from rankgauge.metrics.threshold_metrics import allowed, too_few
from rankgauge.placement.tie_groups import Needs


class Accepted(NamedTuple):
    """With each distinct best score as the threshold, from the closest: the queries that it accepts."""

    keys: Array
    strangers: Array
    mated: Array
    identified: Array  # the expected number of mated queries whose first item is a match
    all_strangers: int
    all_mated: int


class OfOpenSet(OnOneScale):
    """A measure that accepts or rejects each query by its best score."""

    expects_unmatched = True

    def needs(self, parameter: Any, setting: SplitSetting) -> Needs:
        radii = every_radius(setting)
        return Needs(found=1, thresholds=radii, best=not radii)

    def of_block(self, context: Context) -> list[Array]:
        """Rows of each query's best key, whether it is mated, and its expected hit@1."""
        best, groups = context.placement.best, context.placement.tied
        if best is None:
            retrieved, _ = radius_counts(context)
            best = np.where(retrieved[:, -1] > 0, np.argmax(retrieved > 0, axis=1), np.nan)
        hit, leading = np.zeros(len(best)), groups.ahead == 0
        hit[groups.owner[leading]] = groups.relevant[leading] / groups.size[leading]
        return [np.array([best, context.total > 0, hit])]

    def accepted(self, part: Part) -> Accepted:
        best, mated, hit = np.concatenate(part.sums, axis=1)
        if mated.all() or not mated.any():
            raise InputError(
                "Open-set identification needs queries both with and without a match in the gallery, but "
                f"{'every' if mated.all() else 'no'} query has one."
            )
        order = np.lexsort((hit, best))[: np.count_nonzero(~np.isnan(best))]
        # Keys that have the same score are a tie, since no threshold can part them.
        values, ends = part.to_values(best[order]), np.ones(len(order), bool)
        ends[:-1] = values[:-1] != values[1:]
        strangers, accepted, identified = (np.cumsum(each[order])[ends] for each in (1 - mated, mated, hit))
        all_mated = int(mated.sum())
        return Accepted(best[order][ends], strangers, accepted, identified, len(best) - all_mated, all_mated)


def _dir_at_fpir(accepted: Accepted, fpir: Decimal) -> Reading:
    warning = too_few("dir@fpir", fpir, accepted.all_strangers, "queries without a match")
    last = np.searchsorted(accepted.strangers, allowed(fpir, accepted.all_strangers), side="right") - 1
    if last < 0 or not accepted.mated[last]:
        return Reading(0.0, math.nan, warning=warning)
    key = accepted.keys[np.searchsorted(accepted.mated, accepted.mated[last])]
    return Reading(float(accepted.identified[last] / accepted.all_mated), float(key), warning=warning)


class DetectionAndIdentificationRate(OfOpenSet):
    def summarise(self, findings: Findings) -> Summary:
        readings = [_dir_at_fpir(self.accepted(part), findings.parameter) for part in findings.parts]
        return summary_of(readings, findings.parts)
