"""What the corrections' own repositories return."""

import json

import numpy as np
import pytest

import rankgauge as rg
from tests.support import CONFORMANCE

FOLDER = CONFORMANCE / "scores"
NAMES = ("NNN", "QBNorm", "DualSoftmax", "QueryExpansion")
CASES = [case for case in json.loads((FOLDER / "cases.json").read_text()) if case["scores"].startswith(NAMES)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["scores"])
def test_case(case):
    names = {name: getattr(rg, name) for name in (*NAMES, "Cosine", "Identities")}
    names |= np.load(FOLDER / case["input"])
    result = rg.evaluate(eval(case["scores"], names), eval(case["truth"], names), list(case["expected"]))
    assert dict(result.metrics) == pytest.approx(case["expected"], abs=1e-8)


def test_each_correction_has_cases():
    assert {case["scores"].split("(")[0] for case in CASES} == set(NAMES)
