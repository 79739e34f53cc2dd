"""Evaluates the same inputs under every convention that applies, to show why another number differs."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from rankgauge.convention import NAMED_PRESETS, PRESETS, RARE_RULES, RULES, Convention, resolve, with_rules
from rankgauge.errors import InputError, warn_caller
from rankgauge.evaluation.input_checks import about_input
from rankgauge.evaluation.jobs import run_plans
from rankgauge.evaluation.plan import make_plan
from rankgauge.evaluation.setup import AnyScores, Setup, set_up
from rankgauge.io import markup
from rankgauge.metrics.measure import Measure, Names, listed
from rankgauge.placement.runner import Runner
from rankgauge.result import Result, measures_of
from rankgauge.scores.base import Scores
from rankgauge.scores.embeddings import MEASURES, embeddings_of
from rankgauge.truth.base import Truth


def _main_metrics(result: Result) -> list[str]:
    main = [key for key, measure in measures_of(result).items() if not measure.definition.auxiliary]
    return main or list(result.metrics)


@dataclass(frozen=True)
class Claim:
    text: str
    value: float
    margin: float  # half a unit of the last printed digit

    @classmethod
    def parse(cls, claimed: str | float) -> "Claim":
        text = str(claimed).strip()
        number = re.fullmatch(r"(?=\.?[0-9])[0-9]*(?:\.([0-9]*))?(?= ?%?$)", text.rstrip("% "))
        if number is None:
            raise InputError(
                f"claimed must be a figure as it was printed, such as 57.67 or 0.5767, not {claimed!r}."
            )
        return cls(text, float(number[0]), 0.5 * 10.0 ** -len(number[1] or ""))

    def lies_within(self, name: str, least: float, greatest: float) -> bool:
        """Whether the claim, read as printed tables have it or as a fraction, rounds from this range."""
        readings = [(Measure.of_key(name).scale, self.margin)]
        # A fraction with fewer than two decimals would match almost anything, so it is read as having two.
        if not self.text.endswith("%"):
            readings.append((1, min(self.margin, 0.005)))
        return any(
            least * scale - margin - 1e-9 <= self.value <= greatest * scale + margin + 1e-9
            for scale, margin in readings
        )

    def is_given_by(self, result: Result) -> bool:
        return any(self.lies_within(name, result[name], result[name]) for name in _main_metrics(result))


@dataclass(frozen=True, repr=False)
class Explanation:
    """What `explain` found. Print it for a table of the conventions.

    Attributes
    ----------
    results : dict of str to Result
        A result for each convention, by name.
    verdict : str
        What they show.

    Examples
    --------
    >>> explanation = rg.explain(rg.Distances([[1, 2, 3]]), rg.Pairs([[1]]), "map")
    >>> explanation.results["default"]["map"], explanation.results["market1501"]["map"]
    (0.5, 0.25)
    """

    results: dict[str, Result]
    verdict: str

    def _changes(self, result: Result) -> list[tuple[str, str]]:
        default = asdict(self.results["default"].convention)
        return [(rule, value) for rule, value in asdict(result.convention).items() if value != default[rule]]

    def _table(self, names: list[str]) -> str:
        rows = [["convention", *(f"{name} (tie range)" for name in names), "differs from the default in"]]
        for convention, result in self.results.items():
            changes = " ".join(f"{rule}={value}" for rule, value in self._changes(result))
            rows.append([convention, *(_cell(result, name) for name in names), changes])
        return markup.aligned(rows)

    def __str__(self) -> str:
        by_scope: dict[str, list[str]] = {}  # One table of every split and direction would not fit a screen.
        for name in _main_metrics(self.results["default"]):
            by_scope.setdefault(Measure.of_key(name).scope, []).append(name)
        changed = {change for result in self.results.values() for change in self._changes(result)}
        default = asdict(self.results["default"].convention)
        meanings = [
            [f"{rule}={value}", meaning + (" (the default)" if value == default[rule] else "")]
            for rule, values in RULES.items()
            for value, meaning in values.items()
            if (rule, value) in changed or (value == default[rule] and rule in dict(changed))
        ]
        return "\n\n".join([*map(self._table, by_scope.values()), markup.aligned(meanings), self.verdict])

    __repr__ = __str__


def _cell(result: Result, name: str) -> str:
    if name not in result.metrics:
        return "–"
    show = Measure.of_key(name).show
    least, greatest = map(show, result.tie_range.get(name, (0, 0)))
    return show(result[name]) + ("" if least == greatest else f" ({least} to {greatest})")


def _verdict(results: dict[str, Result], claim: Claim | None) -> str:
    names = _main_metrics(results["default"])
    having = {
        name: {label: result for label, result in results.items() if name in result.metrics} for name in names
    }
    if claim is None:
        values, show = (
            [result[names[0]] for result in having[names[0]].values()],
            Measure.of_key(names[0]).show,
        )
        if show(min(values)) == show(max(values)):
            return f"Every convention gives {show(values[0])} for {names[0]}."
        return f"The convention alone moves {names[0]} from {show(min(values))} to {show(max(values))}."
    exact = {
        name: [
            label
            for label, result in by_convention.items()
            if claim.lies_within(name, result[name], result[name])
        ]
        for name, by_convention in having.items()
    }
    if found := [
        f"{name} under {', '.join(conventions)}" for name, conventions in exact.items() if conventions
    ]:
        return f"{claim.text} is reproduced, to its printed precision, by {'; and by '.join(found)}."
    for name, by_convention in having.items():
        conventions = [
            label
            for label, result in by_convention.items()
            if name in result.tie_range and claim.lies_within(name, *result.tie_range[name])
        ]
        if conventions:
            least, greatest = map(Measure.of_key(name).show, by_convention[conventions[0]].tie_range[name])
            return (
                f"No convention gives {claim.text} exactly, but it lies within the tie range of {name} under "
                f"{conventions[0]} ({least} to {greatest}), so a script that orders ties differently "
                "could print it. If the paper used another cutoff, ask for it, as in map@50."
            )
    unranged = [name for name in names if name not in results["default"].tie_range]
    caveat = f" ({', '.join(unranged)} has no tie range to check.)" if unranged else ""
    return f"Nothing reproduces {claim.text}: no convention gives it, and it lies in no tie range.{caveat}"


def _conventions(
    setup: Setup, metrics: Names, chosen: Convention | None
) -> dict[str, Convention | str | None]:
    presets = [name for name in PRESETS if name not in NAMED_PRESETS or setup.truth.suits_named_presets]
    conventions: dict[str, Convention | str | None] = {"default": None, **{name: name for name in presets}}
    for rule in RULES["ap_denominator"]:
        rules: dict[str, Any] = {"ties": "index", "ap_denominator": rule}
        conventions[f"ap_denominator={rule}"] = Convention(**rules)
    default = make_plan(setup, metrics)
    bearing = {rule for measure in default.measures for rule in measure.definition.rules(measure.parameter)}
    for rule in (rule for rule in RARE_RULES if rule in bearing):
        for value in (value for value in RULES[rule] if value != getattr(default.convention, rule)):
            conventions[f"{rule}={value}"] = with_rules(default.convention, {rule: value})
    given = [setup.truth.convention if each is None else each for each in conventions.values()]
    if chosen and chosen not in {resolve(each, setup.truth.no_relevant) for each in given}:
        conventions["as given"] = chosen
    return conventions


def _under_each(setup: Setup, metrics: Names, runner: Runner, chosen: Convention | None) -> dict[str, Result]:
    """One scan serves every convention that applies."""
    plans = {}
    for name, convention in _conventions(setup, metrics, chosen).items():
        with suppress(InputError):  # The default has accepted the input, so this convention does not apply.
            plans[name] = make_plan(setup, metrics, (), convention)
    warnings, distinct = list(about_input(setup)), {plan.convention: plan for plan in plans.values()}
    results = {
        each.plan.convention: each.result(warnings) for each in run_plans([*distinct.values()], runner)
    }
    return {name: replace(results[plan.convention], name=name) for name, plan in plans.items()}


def _under_other_measures(scores: AnyScores) -> Iterator[tuple[str, AnyScores]]:
    """The same embeddings under each other measure, since scripts differ in that too."""
    given = scores if isinstance(scores, Mapping) else {"": scores}
    embeddings = {name: found for name, each in given.items() if (found := embeddings_of(each)) is not None}
    for measure, kind in MEASURES.items():
        if len(embeddings) == len(given) and any(found.measure != measure for found in embeddings.values()):
            others: dict[str, Scores] = {name: found.measured_by(kind) for name, found in embeddings.items()}
            yield measure, others.get("", others)


def explain_with(
    scores: AnyScores,
    truth: Truth,
    metrics: Names,
    claim: Claim | None,
    runner: Runner,
    chosen: Convention | None = None,
) -> Explanation:
    """`explain` without its warnings. `chosen` is the user's convention, which is tried too."""
    names = None if metrics is None else listed(metrics)
    results = _under_each(set_up(scores, truth), names, runner, chosen)
    if claim is not None and not any(map(claim.is_given_by, results.values())):
        for measure, others in _under_other_measures(scores):
            for name, result in _under_each(set_up(others, truth), names, runner, chosen).items():
                if claim.is_given_by(result):
                    results[f"{name} with {measure}"] = replace(result, name=f"{name} with {measure}")
    return Explanation(results, _verdict(results, claim))


def explain(
    scores: AnyScores,
    truth: Truth,
    metrics: Iterable[str] | str | None = None,
    *,
    claimed: str | float | None = None,
    threads: int | None = None,
    device: Any = None,
    client: Any = None,
) -> Explanation:
    """Evaluate under every convention that applies, to show why another script's number differs.

    Parameters
    ----------
    scores, truth, metrics, threads, device, client
        As for `evaluate`.
    claimed : str or float, optional
        A number from elsewhere, in percent or as a fraction. It is matched to its printed precision, so
        pass a string to keep a trailing zero ("17.80"). If no convention gives it, embeddings are also
        tried under the other measures.

    Returns
    -------
    Explanation

    Examples
    --------
    >>> scores, truth = rg.Distances([[1, 2, 3]]), rg.Pairs([[1]])
    >>> print(rg.explain(scores, truth, "map", claimed="25.00").verdict)
    25.00 is reproduced, to its printed precision, by map under market1501.
    """
    claim = None if claimed is None else Claim.parse(claimed)
    explanation = explain_with(scores, truth, metrics, claim, Runner(threads, device, client))
    warn_caller(explanation.results["default"].warnings)
    return explanation
