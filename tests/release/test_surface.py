"""The public surface is a promise. Add a line to surface.txt for what is new; never change or remove one."""

import dataclasses
import inspect
from pathlib import Path

import rankgauge as rg
from rankgauge import compat
from rankgauge.cli.commands import app, flags_of
from rankgauge.convention import PRESETS, RULES
from rankgauge.metrics.registry import CURVES, METRICS
from rankgauge.reports.plots import KINDS
from rankgauge.reports.tables.table import Cell
from rankgauge.truth.identities import IGNORED_BY_RULE
from scripts.doc_tables import public_callables


def surface():
    """A line for each thing, so that adding to the surface changes no line."""
    yield from (f"name rg.{name}" for name in rg.__all__)
    callables = public_callables() | {f"compat.{name}": getattr(compat, name) for name in compat.__all__}
    for name, function in callables.items():
        yield f"call {name}"
        for place, each in enumerate(
            p for p in inspect.signature(function).parameters.values() if p.name != "self"
        ):
            where = "keyword" if each.kind is each.KEYWORD_ONLY else place
            yield f"call {name} {where} {each.replace(annotation=each.empty)}"
    for kind in (rg.Result, rg.Explanation, rg.Audit, Cell):
        fields = [field.name for field in dataclasses.fields(kind) if not field.name.startswith("_")]
        yield from (f"attribute {kind.__name__}.{field}" for field in fields)
    result = rg.evaluate(rg.Distances([[0, 1], [1, 0]]), rg.Pairs([[0], [0]]))
    yield from (
        f"attribute Diff.{name}" for name in vars(rg.diff(result, result)) if not name.startswith("_")
    )
    for command in (name for name in app if not name.startswith("-")):
        yield f"command {command}"
        yield from (f"command {command} {flag}" for flag in flags_of(command))
    for what, names in {
        "metric": METRICS,
        "curve": CURVES,
        "plot": KINDS,
        "rule": IGNORED_BY_RULE,
        **RULES,
    }.items():
        yield from (f"value {what} {name}" for name in names)
    yield from (f"preset {name} {rg.Convention.preset(name)}" for name in PRESETS)


def promises(line):
    """A parameter that has gained a default still keeps the promise of one that had none."""
    return {line, line.partition("=")[0]} if line.startswith("call") else {line}


def test_the_surface_is_as_promised():
    pinned, found = set(Path(__file__).with_name("surface.txt").read_text().splitlines()), set(surface())
    assert pinned - set().union(*map(promises, found)) == set(), "These were promised."
    # A new metric or value needs no line to be added; a new name, argument or flag does.
    assert {line for line in found - pinned if not line.startswith("value")} == set()
