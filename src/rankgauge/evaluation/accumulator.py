"""Gathers the blocks' totals, and makes a result of them."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.corrections.two_stage import ShortlistCounts
from rankgauge.errors import InputError
from rankgauge.evaluation import result_checks
from rankgauge.evaluation.case import Case
from rankgauge.evaluation.plan import Plan
from rankgauge.evaluation.totals import Totals
from rankgauge.metrics.context import ratio
from rankgauge.metrics.definition import Findings, Part, Summary
from rankgauge.metrics.measure import Measure, scoped
from rankgauge.metrics.pooled import check_others
from rankgauge.placement.pooled_counts import PairCounts
from rankgauge.result import Details, Result, Scope
from rankgauge.version import __version__


class Accumulator:
    """Adds up the totals of one plan, case by case, and makes its `Result`."""

    def __init__(self, plan: Plan) -> None:
        self.setup, self.plan = plan.setup, plan
        self.totals: dict[Case, Totals] = {}
        self.bands: dict[tuple[Case, Measure], list[Any]] = {}
        self.shortlists: dict[Case, list[ShortlistCounts]] = {}
        self.to_values: dict[Case, Callable[[Array], Array]] = {}

    def add(self, case: Case, totals: Totals) -> None:
        self.totals[case] = self.totals[case] + totals if case in self.totals else totals

    def add_band(self, case: Case, counts: PairCounts) -> None:
        check_others(counts)
        for measure in self.plan.of(case):
            taken = measure.definition.of_band(counts, measure.parameter)
            self.bands.setdefault((case, measure), []).append(taken)

    def _total(self, cases: list[Case]) -> Totals | None:
        found = [self.totals[case].without_sums() for case in cases if case in self.totals]
        return reduce(add, found) if found else None

    def check_relevant(self) -> None:
        total = self._total(self.setup.cases)
        if total is None or total.unmatched == total.asked:
            reason = self.setup.cases[0].split.relevance.why_nothing_is_relevant()
            reason = "none of those chosen by `queries` has one" if self.setup.some_queries else reason
            raise InputError(f"No query has a relevant item: {reason}.")

    def _per_place(self, scope: str, of_case: Callable[[Case], Array | int]) -> Array:
        """A value for each of a scope's queries, from those of its cases."""
        cases = self.setup.scopes[scope]
        values = [np.asarray(of_case(case)) for case in cases]
        joined = np.zeros((self.setup.queries_in(scope), *values[0].shape[1:]), np.result_type(*values))
        for case, of_split in zip(cases, values, strict=True):
            joined[case.split.places] = of_split
        return joined

    def _weights(self, scope: str) -> Array | None:
        if self.plan.settings[self.setup.scopes[scope][0]].weights is None:
            return None
        weights = self._per_place(scope, lambda case: np.asarray(case.split.single_shot_weights))
        return None if np.all(weights == 1) else weights

    def _folds(self, scope: str) -> Array | None:
        several = len({case.split.fold for case in self.setup.scopes[scope]}) > 1
        return self._per_place(scope, lambda case: case.split.fold) if several else None

    def _groups(self, scope: str) -> dict[str, Array]:
        def values(name: str) -> Array:
            return self._per_place(scope, lambda case: (case.split.groups or {})[name])

        return {scoped(scope, name): values(name) for name in self.setup.scopes[scope][0].split.groups or {}}

    def _query_names(self, scope: str) -> list[str | int]:
        """The names of a scope's queries.

        Where a protocol repeats a name, the caller's rows serve instead.
        """
        names: dict[int, str | int] = {}
        rows: dict[int, str | int] = {}
        for case in self.setup.scopes[scope]:
            places = case.split.places.tolist()
            names.update(zip(places, case.split.query_names or (), strict=True))
            rows.update(zip(places, case.in_queries(np.arange(len(places))).tolist(), strict=True))
        called = names if len(set(names.values())) == len(names) else rows
        return [called.get(place, "") for place in range(self.setup.queries_in(scope))]

    def _summaries(self) -> dict[Measure, Summary]:
        """Each measure's summary. The plan lists each measure after those that it is made from."""
        summaries: dict[Measure, Summary] = {}
        scopes = self.setup.scopes
        layouts = {
            scope: (self.setup.queries_in(scope), self._weights(scope), self._folds(scope))
            for scope in scopes
        }
        for measure in self.plan.measures:
            if measure.definition.spans_directions:
                behind = [scope for scope, cases in scopes.items() if cases[0].split.name == measure.scope]
                parts = []
            else:
                behind, cases = (
                    [measure.scope],
                    [case for case in scopes[measure.scope] if case in self.totals],
                )
                parts = [self._part(case, measure) for case in cases]
            made_from = {
                name: [summary for m, summary in summaries.items() if m.name == name and m.scope in behind]
                for name in measure.definition.made_from()
            }
            summaries[measure] = measure.definition.summarise(
                Findings(measure.parameter, parts, *layouts[behind[0]], made_from)
            )
        return summaries

    def _part(self, case: Case, measure: Measure) -> Part:
        split, totals = case.split, self.totals[case]
        sums = totals.sums[self.plan.of(case).index(measure)]
        setting, bands = self.plan.settings[case], self.bands.get((case, measure), [])
        return Part(setting, split.trial, split.places, sums, totals.weight, bands, self.to_values[case])

    def confusion(self) -> dict[str, dict[str, Array]]:
        """A table for each scope, over all its trials and folds. A mirror image of another is left out."""
        tables, seen = {}, set()
        for scope, cases in self.setup.scopes.items():
            total, same_pairs = self._total(cases), (cases[0].split.name, cases[0].ranker)
            mirrored = (
                same_pairs in seen
                and cases[0].split.captioned
                and cases[0].all_scores.symmetric
                and not cases[0].corrections
            )
            if total is None or total.confusion is None or self.plan.thresholds is None or mirrored:
                continue
            seen.add(same_pairs)
            tp, fp, fn, tn = total.confusion
            tables[scope] = {
                "threshold": self.plan.thresholds,
                "tp": tp,
                "fp": fp,
                "fn": fn,
                "tn": tn,
                "precision": ratio(tp, tp + fp),
                "recall": ratio(tp, tp + fn),
                "accuracy": ratio(tp + tn, tp + fp + fn + tn),
                "f1": ratio(2 * tp, 2 * tp + fp + fn),
                "far": ratio(fp, fp + tn),
            }
        return tables

    def _scope(self, scope: str) -> Scope:
        case = self.setup.scopes[scope][0]
        split, depth = case.split, None if case.lists is None else case.ranks
        unit = split.unit or split.relevance.unit
        unmatched = [
            place
            for each in self.setup.first_trial(scope)
            if each in self.totals
            for place in each.split.places[self.totals[each].unmatched_queries].tolist()
        ]
        truth = self.setup.fingerprint_of(scope)
        return Scope(split.name, split.direction, unit, truth, dict(split.rules), depth, tuple(unmatched))

    def _about_shortlists(self, scope: str) -> tuple[list[str], list[str]]:
        """For a ranking in stages: a clause for the protocol, and warnings. Both are of the first trial."""
        stages = [counts for case in self.setup.first_trial(scope) if (counts := self.shortlists.get(case))]
        if not stages:
            return [], []
        by_stage = [ShortlistCounts.sum(of_folds) for of_folds in zip(*stages, strict=True)]
        last = by_stage[-1]
        clause = (
            f"{scope + ': ' if scope else ''}the shortlists hold {last.held} of the {last.relevant} relevant "
            f"items ({last.held / max(last.relevant, 1):.1%}), and a match for {last.served} of the "
            f"{last.matched} queries that have one ({last.served / max(last.matched, 1):.1%})"
        )
        tied, unlisted = max(each.tied for each in by_stage), max(each.unlisted for each in by_stage)
        return [clause], list(result_checks.about_shortlists(f"{scope} queries".strip(), tied, unlisted))

    def result(self, input_warnings: list[str]) -> Result:
        self.check_relevant()
        setup, summaries = self.setup, self._summaries()
        by_key = {str(measure): summary for measure, summary in summaries.items()}
        warnings = [*input_warnings, *self.plan.warnings]
        asked = {}
        for scope, cases in setup.scopes.items():
            if (total := self._total(setup.first_trial(scope))) is not None:
                asked[scope] = total.asked
                warnings += result_checks.about_queries(
                    cases[0], self.plan, total, setup.truth.assumed_order()
                )
        warnings += [
            text
            for scope in setup.scopes
            for text in result_checks.about_missing(setup.first_trial(scope), self.plan)
        ]
        warnings += [text for summary in summaries.values() for text in summary.warnings]
        warnings += result_checks.about_left_out(summaries, self.plan, asked)
        warnings += result_checks.about_pairs(summaries)
        warnings += result_checks.about_ties(summaries)
        protocol = setup.protocol
        for clauses, doubts in map(self._about_shortlists, setup.scopes):
            protocol, warnings = protocol + clauses, warnings + doubts
        per_trial = {key: s.per_query for key, s in by_key.items() if s.per_query is not None}
        bits = {ranker.bits for ranker in setup.rankers}
        return Result(
            name=None,
            bits=bits.pop() if len(bits) == 1 else None,
            convention=self.plan.convention,
            protocol="; ".join(protocol),
            metrics={key: s.value for key, s in by_key.items() if s.value is not None},
            tie_range={key: s.tie_range for key, s in by_key.items() if s.tie_range is not None},
            trials={key: s.trials for key, s in by_key.items() if s.trials is not None},
            thresholds={key: s.threshold for key, s in by_key.items() if s.threshold is not None},
            per_query={key: _mean_over_trials(values) for key, values in per_trial.items()},
            curves={key: s.curve for key, s in by_key.items() if s.curve is not None},
            query_groups={
                key: values for scope in setup.scopes for key, values in self._groups(scope).items()
            },
            warnings=list(dict.fromkeys(warnings)),
            details=Details(
                version=__version__,
                main=self.plan.main,
                measure=" and ".join(dict.fromkeys(ranker.measure for ranker in setup.rankers)),
                sizes=setup.sizes,
                fingerprint=setup.fingerprint,
                scopes={scope: self._scope(scope) for scope in setup.scopes},
                weights={
                    scope: values for scope in setup.scopes if (values := self._weights(scope)) is not None
                },
                folds={scope: values for scope in setup.scopes if (values := self._folds(scope)) is not None},
                query_names={
                    scope: self._query_names(scope)
                    for scope, cases in setup.scopes.items()
                    if cases[0].split.query_names
                },
                per_trial={key: values for key, values in per_trial.items() if len(values) > 1},
                confusion=self.confusion(),
                correction={
                    scope: correction
                    for scope, cases in setup.scopes.items()
                    if (correction := cases[0].ranker.correction)
                },
            ),
        )


def _mean_over_trials(values: Array) -> Array:
    counted = np.count_nonzero(~np.isnan(values), axis=0)
    return np.asarray(np.where(counted, np.nansum(values, axis=0) / np.maximum(counted, 1), np.nan))
