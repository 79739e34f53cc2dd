"""A correction around query expansion is that correction of the expanded queries."""

import numpy as np
import pytest

import rankgauge as rg
from tests.corrections import dense

OUTER = {
    "k-reciprocal": lambda scores: rg.KReciprocal(scores, k1=6, k2=3),
    "NNN": lambda scores: rg.NNN(scores, k=4),
    "QB-Norm": rg.QBNorm,
    "dual softmax": rg.DualSoftmax,
    "query expansion": lambda scores: rg.QueryExpansion(scores, k=2),
}


def expanded(query, gallery, k):
    query, gallery = dense.unit(query), dense.unit(gallery)
    cosines = query @ gallery.T
    weights = np.where(cosines >= np.sort(cosines, axis=1)[:, [-k]], np.maximum(cosines, 0) ** 3, 0)
    return query + weights @ gallery


@pytest.mark.parametrize("outer", OUTER)
@pytest.mark.parametrize("kind", [rg.Cosine, rg.Dot])
def test_both_directions(outer, kind, rng):
    images, texts = (rng.normal(size=(count, 12)).astype(np.float32) for count in (30, 60))
    truth, wrap = rg.Captions(np.arange(60) % 30), OUTER[outer]
    result = rg.evaluate(wrap(rg.QueryExpansion(kind(images, texts), k=3)), truth, "map")
    by_hand = {
        "i2t": wrap(rg.Cosine(expanded(images, texts, 3), texts)),
        "t2i": wrap(rg.Cosine(expanded(texts, images, 3), images)),
    }
    assert result.metrics == pytest.approx(rg.evaluate(by_hand, truth, "map").metrics, abs=1e-12)
    assert f"{kind.measure}, query expansion (k=3 alpha=3), {outer} (" in result.signature
    record = result.details.correction["t2i"]
    assert (record["method"], record["after"]["method"]) == (outer, "query expansion")
    assert record["mixes_gallery_items"]
    assert record["uses_test_queries"] == (outer != "query expansion")
