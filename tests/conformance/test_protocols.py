"""Each protocol against what its benchmark's own kit returns."""

import json

import numpy as np
import pytest

import rankgauge as rg
from rankgauge.protocols.registry import PROTOCOLS
from tests.protocols.cases import BY_NAME, CASES, FEATURE_CASES, MEASURES, PROTOCOL_CASES, each
from tests.support import CONFORMANCE

pytestmark = pytest.mark.filterwarnings("ignore::rankgauge.InputWarning")
POOLING = [
    c for c in json.loads((CONFORMANCE / "scores" / "cases.json").read_text()) if "pool(" in c["scores"]
]


def test_every_protocol_has_a_case():
    assert set(BY_NAME) == set(PROTOCOLS)


@each(CASES)
def test_on_the_command_line(case, cli):
    run = cli(*case.arguments, "--json")
    case.check(run.metrics, json.loads(run.out)["trials"])


@each(PROTOCOL_CASES)
def test_in_python(case):
    result = rg.evaluate(*case.inputs())
    case.check(result.metrics, result.trials)


@each(FEATURE_CASES)
def test_with_shuffled_rows_and_their_names(case, rng, cli):
    features, given, truth = case.features(), case.names(), case.truth()
    keys = ["names"] if len(features) == 1 else ["query_names", "gallery_names"]
    shuffled, names = [], {}
    for rows, key, assumed in zip(features, keys, (truth.query_names, truth.gallery_names), strict=False):
        own = [*given.get(key, assumed)]
        own += [f"distractor{row}" for row in range(len(own), len(rows))]
        order = rng.permutation(len(rows))
        # A model would embed equal texts alike. These features were drawn, so they keep their order.
        for name in {name for name in own if own.count(name) > 1}:
            places = np.flatnonzero(np.array(own)[order] == name)
            order[places] = np.sort(order[places])
        shuffled.append(rows[order])
        names[key] = np.array(own)[order]
    result = rg.evaluate(MEASURES[case.measure](*shuffled), case.truth(**names))
    case.check(result.metrics, result.trials)

    np.savez(
        "shuffled.npz",
        **{
            key.removesuffix("_names").replace("names", "features"): rows
            for key, rows in zip(keys, shuffled, strict=True)
        },
        **names,
    )
    annotations = ["--annotations", case.annotations] if case.annotations else []
    run = cli("protocol", case.name, "shuffled.npz", *annotations, "--measure", case.measure, "--json")
    assert run.metrics == pytest.approx(result.metrics, abs=1e-12)
    assert json.loads(run.out)["signature"] == result.signature


@pytest.mark.parametrize("case", POOLING, ids=[case["scores"] for case in POOLING])
def test_pooling(case):
    names = {"Cosine": rg.Cosine, "Identities": rg.Identities, "pool": rg.pool}
    names |= np.load(CONFORMANCE / "scores" / case["input"])
    result = rg.evaluate(eval(case["scores"], names), eval(case["truth"], names), list(case["expected"]))
    assert result.metrics == pytest.approx(case["expected"], abs=1e-8)
