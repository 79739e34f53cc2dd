"""The sentence for a paper's method section."""

from dataclasses import asdict

from rankgauge.convention import PRESETS, RULES, Convention, resolve
from rankgauge.metrics.measure import split_scope
from rankgauge.metrics.registry import CURVES
from rankgauge.result import Result, measures_of


def method_sentence(result: Result) -> str:
    """The rules that bear on this result's numbers, in words."""
    curves = (CURVES.get(split_scope(key)[1]) for key in result.curves)
    bearing = {"ties", "no_relevant", *(rule for curve in curves if curve for rule in curve.rules(None))}
    bearing |= {rule for own in measures_of(result).values() for rule in own.definition.rules(own.parameter)}
    rules = [RULES[rule][value] for rule, value in asdict(result.convention).items() if rule in bearing]
    rules += filter(None, [result.protocol])
    fallback = result.convention.no_relevant or "skip"
    presets = [name for name in PRESETS if resolve(Convention.preset(name), fallback) == result.convention]
    under = f"the {presets[0]} convention" if len(presets) == 1 else "this convention"
    version, measure = result.details.version, result.details.measure
    return f"We evaluate with rankgauge {version} ({measure}) under {under}: {'; '.join(rules)}."
