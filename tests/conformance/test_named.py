"""Judgments, runs, candidates, tokens and positions, against what their own kits return."""

import json

import numpy as np
import pytest

import rankgauge as rg
from tests.support import CONFORMANCE

FOLDER = CONFORMANCE / "named"
CASES = json.loads((FOLDER / "cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case, cli, monkeypatch):
    monkeypatch.chdir(FOLDER)
    if "call" in case:
        given = json.loads((FOLDER / case["input"]).read_text()) if "input" in case else {}
        result = eval(case["call"], {"rg": rg, "np": np, **given})
        found = {"metrics": result.metrics, "tie_range": result.tie_range}
    else:
        if ".parquet" in case["command"]:
            pytest.importorskip("pyarrow")
        run = cli(*case["command"].split(), "--json")
        assert run.code == 0, run.err
        found = json.loads(run.out)
    for part, expected in ("metrics", case["expected"]), ("tie_range", case.get("tie_range", {})):
        for name, value in expected.items():
            assert found[part][name] == pytest.approx(value, abs=case["within"]), name
