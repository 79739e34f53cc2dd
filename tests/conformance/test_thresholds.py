import json

import numpy as np
import pytest

import rankgauge as rg
from tests.support import CONFORMANCE

CASES = [
    case
    for case in json.loads((CONFORMANCE / "scores" / "cases.json").read_text())
    if case["expected"].keys() & {"eer", "dir@fpir=0.1"}
]


@pytest.mark.filterwarnings("ignore::rankgauge.InputWarning")
@pytest.mark.parametrize("case", CASES, ids=[f"{case['input']}: {case['source']}" for case in CASES])
def test_matches_other_evaluators(case):
    names = {"Cosine": rg.Cosine, "Hamming": rg.Hamming, "Identities": rg.Identities}
    names |= np.load(CONFORMANCE / "scores" / case["input"])
    metrics = [name.removesuffix(".least") for name in case["expected"]]
    result = rg.evaluate(eval(case["scores"], names), eval(case["truth"], names), metrics)
    for metric, (name, expected) in zip(metrics, case["expected"].items(), strict=True):
        found = result.tie_range[metric][0] if name.endswith(".least") else result[metric]
        assert found == pytest.approx(expected, abs=1e-8), name
