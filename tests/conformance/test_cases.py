import json

import numpy as np
import pytest

import rankgauge as rg
from tests.support import CONFORMANCE

CASES = json.loads((CONFORMANCE / "cases.json").read_text())


def inputs(case):
    data = np.load(CONFORMANCE / case["input"])
    if case["input"] == "hashing.npz":
        return rg.Hamming(data["query"], data["gallery"]), rg.Labels(
            data["query_labels"], data["gallery_labels"]
        )
    kind = getattr(rg, case["scores"])
    if case["input"] == "image_text.npz":
        return kind(data["images"], data["texts"]), rg.Captions(data["image_of_text"])
    more = {key: data[key] for key in data if key.endswith(("cameras", "clothes"))}
    truth = rg.Identities(data["query_ids"], data["gallery_ids"], rule=case.get("rule", "market"), **more)
    return kind(data["query"], data["gallery"]), truth


@pytest.mark.parametrize("case", CASES, ids=[f"{case['input']}: {case['source']}" for case in CASES])
def test_matches_other_evaluators(case):
    rules = case["convention"]
    stems = {name.partition(".")[0] for name in case["expected"]}
    curves = stems & {"cmc", "pr_radius"}
    convention = rules if isinstance(rules, str) else rg.Convention(**rules)
    result = rg.evaluate(*inputs(case), sorted(stems - curves), curves=sorted(curves), convention=convention)
    for name, expected in case["expected"].items():
        stem, _, part = name.partition(".")
        if name == "cmc":
            found = result.curves["cmc"]["hit"][:10]
        elif part:
            found = result.tie_range[stem] if part == "tie_range" else result.curves[stem][part]
        else:
            found = result[name]
        np.testing.assert_allclose(found, expected, atol=1e-6, rtol=0, err_msg=name)


def test_reranking_matches_torchreid():
    data = np.load(CONFORMANCE / "reid.npz")
    indices, values = rg.top_k(rg.KReciprocal(rg.Euclidean(data["query"], data["gallery"])), 240)
    expected = np.take_along_axis(np.load(CONFORMANCE / "reid_reranked.npy"), indices, axis=1)
    np.testing.assert_allclose(values, expected, atol=1e-5, rtol=0)
