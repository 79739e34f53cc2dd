"""What the corrections' own repositories return."""

import json
import re

import numpy as np
import pytest

import rankgauge as rg
from tests.support import CONFORMANCE, ROOT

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


def test_the_documented_table_of_clip_features(data):
    images, texts = np.load(data / "clip_coco500" / "features_clip.npy")
    page = (ROOT / "docs" / "corrections.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)`( with the bank)? \| (?:yes|no) \| (.*) \|$", page, re.M)
    assert len(rows) == 6
    for name, banked, cells in rows:
        scores = {}
        for direction, (query, gallery) in {"i2t": (images, texts), "t2i": (texts, images)}.items():
            bank = {"bank": query[250:]} if banked else {}
            scores[direction] = getattr(rg, name)(rg.Cosine(query[:250], gallery[:250]), **bank)
        result = rg.evaluate(scores, rg.Captions(), ["hit@1", "hit@5"])
        assert " | ".join(f"{100 * value:.1f}" for value in result.metrics.values()) == cells
