"""The second direction usually comes free with the first. These are the cases where it does not."""

import json

import numpy as np
import pytest

import rankgauge as rg
from tests import sorted_pairs
from tests.corrections import dense


def test_a_correction_gives_each_direction_a_confusion_table(rng):
    images, image_of_text = rng.normal(size=(10, 6)), np.arange(30) // 3
    texts = images[image_of_text] + rng.normal(size=(30, 6))
    scores, truth, matches = (
        rg.Dot(images, texts),
        rg.Captions(image_of_text),
        np.eye(10, dtype=bool)[image_of_text],
    )
    table = rg.confusion(rg.NNN(scores, k=2), truth, 0.5)
    for direction, sides, is_match in ("i2t", (images, texts), matches.T), ("t2i", (texts, images), matches):
        accepted = dense.nnn(*sides, k=2) >= 0.5
        assert table[f"{direction}/tp"] == np.sum(accepted & is_match)
        assert table[f"{direction}/fp"] == np.sum(accepted & ~is_match)
    assert table["i2t/tp"] != table["t2i/tp"]
    assert rg.confusion(scores, truth, 0.5)["tp"] == np.sum((texts @ images.T >= 0.5) & matches)


def test_open_set_identification_in_the_second_direction(rng, tmp_path):
    """The last ten people have no caption, so their images are strangers to the texts."""
    entries = [
        {"split": "test", "id": n, "file_path": f"{n}.jpg", "captions": [f"person {n}"] if n < 20 else []}
        for n in range(30)
    ]
    (tmp_path / "reid_raw.json").write_text(json.dumps(entries))
    similarities = rng.normal(size=(30, 20)) + 2.5 * np.eye(30, 20)
    truth = rg.protocol("cuhk-pedes", tmp_path / "reid_raw.json")
    result = rg.evaluate(rg.Similarities(similarities), truth, ["t2i/hit@1", "i2t/dir@fpir=0.2"])
    each = np.arange(30)
    rate, _ = sorted_pairs.open_set(
        -similarities.max(axis=1), each < 20, similarities.argmax(axis=1) == each, "0.2"
    )
    assert 0 < rate < 1
    assert result["i2t/dir@fpir=0.2"] == pytest.approx(rate)
