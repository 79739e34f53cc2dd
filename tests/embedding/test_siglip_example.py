"""The example with a real model. It lies here because only the embed extra brings Transformers."""

import runpy

import numpy as np
import pytest

import rankgauge as rg
from tests.support import ROOT

pytestmark = pytest.mark.extras


def test_siglip_tells_the_drawn_shapes_apart_in_two_stages():
    pytest.importorskip("transformers")
    torch = pytest.importorskip("torch")
    with torch.no_grad():  # Leaving it restores the gradients that the example turns off.
        example = runpy.run_path(str(ROOT / "examples" / "two_stages_with_siglip.py"))
        found, _ = rg.top_k(rg.TwoStage(example["first"], example["second"], k=3), 3)
        for image, cosines in enumerate(example["images"] @ example["texts"].T):
            shortlist = cosines.topk(3).indices.numpy()
            second_scores = example["look_again"](np.full(3, image), shortlist).numpy()
            assert found[image].tolist() == shortlist[np.argsort(-second_scores)].tolist()
    for result in (example["one_stage"], example["two_stages"]):
        assert (result["i2t/hit@1"], result["t2i/hit@1"]) == (1, 1)
