import numpy as np
import pytest

import rankgauge as rg
from rankgauge.corrections import neighbourhoods
from tests import reference
from tests.support import assert_same


def dense(scores):
    indices, values = rg.top_k(scores, scores.shape[1])
    return np.take_along_axis(values, np.argsort(indices), axis=1)


@pytest.mark.parametrize(("queries", "size"), [(1, 1), (3, 6), (15, 70)])
@pytest.mark.parametrize(
    "options", [{}, {"k1": 5, "k2": 1, "blend": 0}, {"k1": 3, "k2": 9, "blend": 0.8}, {"k1": 1}]
)
@pytest.mark.parametrize("duplicates", [False, True])
def test_against_the_dense_definition(queries, size, options, duplicates, rng, monkeypatch):
    monkeypatch.setattr("rankgauge.placement.scan.PRODUCT_TILE", 4000)
    monkeypatch.setattr(neighbourhoods, "BLOCK_ROWS", 30)
    pooled = rng.normal(size=(queries + size, 5)).astype(np.float32)
    pooled = pooled[rng.integers(0, len(pooled) // 3 + 1, len(pooled))] if duplicates else pooled
    expected = reference.reranked(reference.squared_distances(pooled, pooled), **options)[:queries, queries:]
    scores = rg.KReciprocal(rg.Euclidean(pooled[:queries], pooled[queries:]), **options)
    np.testing.assert_allclose(dense(scores), expected, atol=1e-12)


def test_cosine_reranks_unit_rows(rng):
    pooled = rng.normal(size=(50, 6))
    expected = reference.reranked(2 - 2 * reference.cosines(pooled, pooled))[:10, 10:]
    np.testing.assert_allclose(
        dense(rg.KReciprocal(rg.Cosine(pooled[:10], pooled[10:]))), expected, atol=1e-12
    )


def reranked(query, gallery):
    pooled = np.vstack([query, gallery])
    return rg.Distances(
        reference.reranked(reference.squared_distances(pooled, pooled))[: len(query), len(query) :]
    )


def test_it_is_one_more_kind_of_scores(rng):
    query, gallery = (rng.normal(size=(n, 6)).astype(np.float32) for n in (20, 60))
    truth, scores = (
        rg.Identities(np.arange(20) % 7, np.arange(60) % 9),
        rg.KReciprocal(rg.Euclidean(query, gallery)),
    )
    assert_same(
        rg.evaluate(scores, truth, curves="cmc"), rg.evaluate(reranked(query, gallery), truth, curves="cmc")
    )


def test_each_direction_and_fold_is_reranked_by_itself(rng):
    images, texts, image_of_text = rng.normal(size=(20, 6)), rng.normal(size=(60, 6)), np.arange(60) // 3
    found = rg.evaluate(rg.KReciprocal(rg.Euclidean(images, texts)), rg.Captions(image_of_text, folds=2))
    folds = [
        rg.evaluate({"i2t": reranked(a, b), "t2i": reranked(b, a)}, rg.Captions(image_of_text[:30]))
        for a, b in zip(np.split(images, 2), np.split(texts, 2), strict=True)
    ]
    assert dict(found.metrics) == pytest.approx(
        {key: np.mean([own[key] for own in folds]) for key in found.metrics}
    )


def test_one_set(rng):
    items, truth = rng.normal(size=(40, 4)), rg.Labels(np.arange(40) % 4)
    matrix = reference.reranked(reference.squared_distances(items, items))
    assert_same(
        rg.evaluate(rg.KReciprocal(rg.Euclidean(items)), truth), rg.evaluate(rg.Distances(matrix), truth)
    )


def test_junk_warns(rng):
    with pytest.warns(rg.InputWarning, match="junk"):
        rg.evaluate(
            rg.KReciprocal(rg.Cosine(rng.normal(size=(2, 3)), rng.normal(size=(3, 3)))),
            rg.Identities([1, 2], [1, 2, -1]),
        )
