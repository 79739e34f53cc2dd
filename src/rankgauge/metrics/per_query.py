"""Metrics that give each query a value, from where its relevant items landed."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import cached_chunks
from rankgauge.convention import Convention
from rankgauge.metrics.aggregate import Estimate, Statistic, samples_of
from rankgauge.metrics.context import Context, Function, Range, SplitSetting, over_extremes
from rankgauge.metrics.definition import Definition, Findings, Summary
from rankgauge.placement.tie_groups import ALL, Needs
from rankgauge.truth.base import Relevance


def first_match_needs(convention: Convention) -> Needs:
    found = ALL if convention.cmc == "single_gallery_shot" else 1
    return Needs(found=found, identities=convention.cmc != "first_match")


def beyond_lists(setting: SplitSetting) -> str:
    return f"it needs ranks beyond the {setting.ranks} that are listed"


def _has_more_relevant(relevance: Relevance, most: int) -> bool:
    bounds = relevance.most_relevant()
    suspects = np.flatnonzero(bounds > most)
    chunks = cached_chunks(len(suspects), int(bounds.max()), 1 << 20)
    return any(relevance.judge(suspects[chunk]).totals.max() > most for chunk in chunks)


@dataclass(frozen=True, eq=False)
class PerQuery(Definition):
    """A metric whose `function` gives each query a value from its tie groups."""

    function: Function
    _: KW_ONLY
    # What must be placed: the ranks down to the cutoff, the first relevant item, the top R, or every one.
    reads: Literal["top", "first", "top_r", "all"] = "top"
    graded: bool = False
    median: bool = False
    ruled_by: tuple[str, ...] = ()  # the rules that bear on it, besides those in `fixed_by`
    tie_range: Callable[[Function, Context], Range] | None = over_extremes
    # Rules that define the metric on one order only, and so take away its tie range.
    fixed_by: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def obstacle(self, parameter: Any, setting: SplitSetting) -> str | None:
        return super().obstacle(parameter, setting) or self._unlisted(parameter, setting)

    @property
    def needs_ranks(self) -> bool:
        return self.reads == "all" or self.unit == "rank"

    def _unlisted(self, cutoff: int | None, setting: SplitSetting) -> str | None:
        if not setting.listed or setting.unlisted_are_misses:
            return None
        if self.needs_ranks:
            return beyond_lists(setting)
        too_deep = (cutoff or 0) > setting.ranks
        too_deep = too_deep or (
            self.reads == "top_r" and _has_more_relevant(setting.relevance, setting.ranks)
        )
        return beyond_lists(setting) if too_deep else None

    def needs(self, parameter: Any, setting: SplitSetting) -> Needs:
        if self.reads == "first":
            return Needs(found=1)
        return Needs(depth=min(parameter or ALL, ALL) if self.reads == "top" else ALL, grades=self.graded)

    def rules(self, parameter: Any) -> tuple[str, ...]:
        return (*self.fixed_by, *self.ruled_by)

    def statistic(self, convention: Convention) -> Statistic:
        return convention.median if self.median else "mean"

    def _has_range(self, convention: Convention) -> bool:
        fixed = any(getattr(convention, rule) in values for rule, values in self.fixed_by.items())
        return self.tie_range is not None and not fixed

    def _range(self, values: Array, context: Context) -> Range:
        if (
            self.tie_range is None
            or not self._has_range(context.convention)
            or not context.placement.has_ties
        ):
            return values, values
        least, greatest = self.tie_range(self.function, context)
        # Rounding must neither leave a value outside its own range nor give width to a range that has none.
        flat = greatest - least < 1e-14
        return np.where(flat, values, np.minimum(least, values)), np.where(
            flat, values, np.maximum(greatest, values)
        )

    def of_block(self, context: Context) -> list[tuple[Array, Array]]:
        """The block's queries, with rows of their values, the least and the greatest."""
        values = self.function(context.order, context)
        if context.convention.no_relevant == "skip":
            values[context.total == 0] = np.nan
        return [(context.queries, np.array([values, *self._range(values, context)]))]

    def summarise(self, findings: Findings) -> Summary:
        trials = sorted({part.trial for part in findings.parts})
        table = np.full((3, len(trials), findings.queries), np.nan)
        for part in findings.parts:
            for queries, rows in part.sums:
                table[:, trials.index(part.trial), part.places[queries]] = rows
        convention = findings.parts[0].setting.convention

        def aggregated(values: Array) -> float:
            samples = samples_of("", values, findings.weights, findings.folds)
            return Estimate(samples, self.statistic(convention)).value()

        return Summary(
            aggregated(table[0]),
            np.array([aggregated(values[None]) for values in table[0]]) if len(trials) > 1 else None,
            (aggregated(table[1]), aggregated(table[2])) if self._has_range(convention) else None,
            table[0].copy(),
        )


class Hit(PerQuery):
    """hit@K, with ranks counted as the convention's `cmc` says."""

    def obstacle(self, parameter: Any, setting: SplitSetting) -> str | None:
        return self._unlisted(parameter, setting)

    def needs(self, parameter: Any, setting: SplitSetting) -> Needs:
        return first_match_needs(setting.convention)


class FirstRank(PerQuery):
    """A metric of the first match's rank, counted as the convention's `ranks` says."""

    def needs(self, parameter: Any, setting: SplitSetting) -> Needs:
        return Needs(found=1, identities=setting.convention.ranks == "identities")


class AveragePrecisionAtK(PerQuery):
    """map@K. Under `first_relevant` it reads the first K relevant items, wherever they rank."""

    def obstacle(self, parameter: Any, setting: SplitSetting) -> str | None:
        if setting.listed and setting.convention.ap_denominator == "first_relevant":
            return beyond_lists(setting)
        return super().obstacle(parameter, setting)

    def needs(self, parameter: Any, setting: SplitSetting) -> Needs:
        if setting.convention.ap_denominator == "first_relevant":
            return Needs(found=min(parameter, ALL))
        return super().needs(parameter, setting)


class WithinRadius(PerQuery):
    """A metric of the items within a Hamming radius, whose order does not matter."""

    def obstacle(self, parameter: Any, setting: SplitSetting) -> str | None:
        return super().obstacle(None, setting) if setting.bits else "it needs Hamming scores"

    def needs(self, parameter: Any, setting: SplitSetting) -> Needs:
        return Needs(thresholds=(min(parameter, setting.bits or 0),))

    def rules(self, parameter: Any) -> tuple[str, ...]:
        return ("empty_ball",)

    def brings(self, parameter: Any) -> tuple[str, ...]:
        return (f"empty@h{parameter}",)

    def _range(self, values: Array, context: Context) -> Range:
        return values, values
