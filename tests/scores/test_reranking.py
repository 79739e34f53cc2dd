import numpy as np
import pytest

import rankgauge as rg
from rankgauge.scores import neighbourhoods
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
    monkeypatch.setattr(neighbourhoods, "TILE_WIDTH", 17)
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


@pytest.mark.parametrize(
    "truth", [rg.Captions(np.arange(60) % 20, folds=2), rg.Identities(np.arange(20) % 7, np.arange(60) % 9)]
)
def test_it_is_one_more_kind_of_scores(truth, rng):
    pooled = rng.normal(size=(80, 6)).astype(np.float32)
    matrix = reference.reranked(reference.squared_distances(pooled, pooled))[:20, 20:]
    scores = rg.KReciprocal(rg.Euclidean(pooled[:20], pooled[20:]))
    assert_same(
        rg.evaluate(scores, truth, curves="cmc"), rg.evaluate(rg.Distances(matrix), truth, curves="cmc")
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
