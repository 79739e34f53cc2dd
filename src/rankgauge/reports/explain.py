"""Why does my number differ? The same inputs under every convention that applies."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

from rankgauge.convention import PRESETS, RULES, Convention, resolve
from rankgauge.errors import InputError
from rankgauge.evaluation import doubts
from rankgauge.evaluation.agenda import listed
from rankgauge.evaluation.evaluate import evaluate_quietly
from rankgauge.evaluation.runner import Runner
from rankgauge.evaluation.views import AnyScores, AnyTruth
from rankgauge.metrics.metric import Metric
from rankgauge.reports import markup
from rankgauge.result import Result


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
        readings = [(Metric.parse(name).scale, self.margin)]
        # A fraction with fewer than two decimals would match almost anything, so it is read as having two.
        readings += [(1, min(self.margin, 0.005))] * (not self.text.endswith("%"))
        return any(
            least * scale - margin - 1e-9 <= self.value <= greatest * scale + margin + 1e-9
            for scale, margin in readings
        )


@dataclass(frozen=True, repr=False)
class Explanation:
    """`results` holds a result for each convention, by name. `verdict` says what they show."""

    results: dict[str, Result]
    verdict: str

    def _changes(self, result: Result) -> list[tuple[str, str]]:
        default = asdict(self.results["default"].convention)
        return [(rule, value) for rule, value in asdict(result.convention).items() if value != default[rule]]

    def __str__(self) -> str:
        names = [name for name in self.results["default"].metrics if "empty@" not in name]
        rows = [["convention", *(f"{name} (tie range)" for name in names), "differs from the default in"]]
        for convention, result in self.results.items():
            changes = " ".join(f"{rule}={value}" for rule, value in self._changes(result))
            rows.append([convention, *(_figure(result, name) for name in names), changes])
        changed = {change for result in self.results.values() for change in self._changes(result)}
        default = asdict(self.results["default"].convention)
        meanings = [
            [f"{rule}={value}", meaning + (" (the default)" if value == default[rule] else "")]
            for rule, values in RULES.items()
            for value, meaning in values.items()
            if (rule, value) in changed or (value == default[rule] and rule in dict(changed))
        ]
        return "\n\n".join([markup.aligned(rows), markup.aligned(meanings), self.verdict])

    __repr__ = __str__


def _figure(result: Result, name: str) -> str:
    if name not in result.metrics:
        return "–"
    show = Metric.parse(name).show
    least, greatest = map(show, result.tie_range.get(name, (0, 0)))
    return show(result[name]) + ("" if least == greatest else f" ({least} to {greatest})")


def _verdict(results: dict[str, Result], claim: Claim | None) -> str:
    names = [name for name in results["default"].metrics if "empty@" not in name]
    figures = {
        name: {way: result for way, result in results.items() if name in result.metrics} for name in names
    }
    if claim is None:
        values, show = (
            [result[names[0]] for result in figures[names[0]].values()],
            Metric.parse(names[0]).show,
        )
        if show(min(values)) == show(max(values)):
            return f"Every convention gives a {names[0]} of {show(values[0])}."
        return f"The convention alone moves {names[0]} from {show(min(values))} to {show(max(values))}."
    exact = {
        n: [way for way, r in own.items() if claim.lies_within(n, r[n], r[n])] for n, own in figures.items()
    }
    if found := [f"{name} under {', '.join(ways)}" for name, ways in exact.items() if ways]:
        return f"{claim.text} is reproduced, to its printed precision, by {'; and by '.join(found)}."
    for name, own in figures.items():
        ways = [
            way
            for way, r in own.items()
            if name in r.tie_range and claim.lies_within(name, *r.tie_range[name])
        ]
        if ways:
            least, greatest = map(Metric.parse(name).show, own[ways[0]].tie_range[name])
            return (
                f"No convention gives {claim.text} exactly, but it lies within the tie range of {name} under "
                f"{ways[0]} ({least} to {greatest}), so a script that orders ties differently could print it."
            )
    unranged = [name for name in names if name not in results["default"].tie_range]
    caveat = f" ({', '.join(unranged)} has no tie range to check.)" if unranged else ""
    return f"Nothing reproduces {claim.text}: no convention gives it, and it lies in no tie range.{caveat}"


def explain_with(
    scores: AnyScores,
    truth: AnyTruth,
    metrics: Iterable[str] | str | None,
    claim: Claim | None,
    runner: Runner,
    own: Convention | None = None,
) -> Explanation:
    names = None if metrics is None else listed(metrics)
    results = {"default": evaluate_quietly(scores, truth, names, runner=runner)}
    by_rules = {results["default"].convention: results["default"]}
    conventions: dict[str, Any] = {name: name for name in PRESETS}
    for rule in RULES["ap_denominator"]:
        rules: dict[str, Any] = {"ties": "index", "ap_denominator": rule}
        conventions[f"ap_denominator={rule}"] = Convention(**rules)
    known = {resolve(convention, truth.no_relevant) for convention in [None, *conventions.values()]}
    for name, convention in (conventions | ({"as given": own} if own and own not in known else {})).items():
        resolved = resolve(convention, truth.no_relevant)
        try:
            results[name] = by_rules.get(resolved) or evaluate_quietly(
                scores, truth, names, (), convention, runner=runner
            )
        except InputError:  # The default has accepted the input, so this convention does not apply to it.
            continue
        by_rules[resolved] = results[name]
    results = {name: replace(result, name=name) for name, result in results.items()}
    return Explanation(results, _verdict(results, claim))


def explain(
    scores: AnyScores,
    truth: AnyTruth,
    metrics: Iterable[str] | str | None = None,
    *,
    claimed: str | float | None = None,
) -> Explanation:
    """Evaluate under the default, each preset that applies, and each `ap_denominator` with index ties.

    `claimed` is a figure from elsewhere, in percent or as a fraction. Pass a string to keep a trailing
    zero ("17.80"), since it is matched to its printed precision.
    """
    explanation = explain_with(
        scores, truth, metrics, None if claimed is None else Claim.parse(claimed), Runner()
    )
    doubts.warn(explanation.results["default"].warnings)
    return explanation
