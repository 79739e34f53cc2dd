import numpy as np
import pytest

import rankgauge as rg
from tests import reference
from tests.support import assert_same

KINDS = [rg.Cosine, rg.Dot, rg.Euclidean]


def test_parallel_whole_vectors_tie_under_cosine():
    result = rg.evaluate(rg.Cosine([[1, 0]], [[k, k] for k in range(1, 60)]), rg.Pairs([[0]]), "mean_rank")
    assert result.tie_range["mean_rank"] == (1, 59)


def test_a_large_offset_changes_nothing_for_euclidean(rng):
    query, gallery = (rng.integers(0, 4, (n, 12)).astype(np.float32) for n in (30, 200))
    truth = rg.Labels(rng.integers(0, 5, 30), rng.integers(0, 5, 200))
    expected = rg.evaluate(rg.Distances(reference.squared_distances(query, gallery)), truth)
    assert_same(rg.evaluate(rg.Euclidean(query + 100_000, gallery + 100_000), truth), expected)


@pytest.mark.parametrize("kind", KINDS)
def test_float64_keeps_differences_that_float32_would_lose(kind):
    gallery = np.array([[1, 1e-6], [1 + 1e-12 * (kind is rg.Dot), 0]])
    assert rg.evaluate(kind([[1.0, 0]], gallery), rg.Pairs([[1]]), "mrr").tie_range["mrr"] == (1, 1)


@pytest.mark.parametrize("kind", KINDS)
def test_storage_does_not_matter(kind, rng, tmp_path, monkeypatch):
    query, gallery = (rng.integers(-9, 9, (n, 10)) for n in (20, 150))
    truth = rg.Labels(rng.integers(0, 5, 20), rng.integers(0, 5, 150))
    expected = rg.evaluate(kind(query.astype(float), gallery.astype(float)), truth)
    np.save(tmp_path / "half.npy", gallery.astype(np.float16))
    monkeypatch.setattr("rankgauge.scores.rows._CONVERTED_AT_ONCE", 0)
    forms = [
        np.load(tmp_path / "half.npy", mmap_mode="r"),
        np.asfortranarray(gallery.astype(">f4")),
        gallery.tolist(),
        gallery.astype(np.int8),
        np.repeat(gallery, 2, axis=1)[:, ::2],
        [gallery[:70], gallery[70:71], gallery[71:]],
    ]
    for form in forms:
        assert_same(rg.evaluate(kind(query.astype(np.float32), form), truth), expected)


def test_zero_vectors_have_similarity_zero():
    with pytest.warns(rg.InputWarning, match="zero vector"):
        indices, values = rg.top_k(rg.Cosine([[1, 0]], [[-1, 0], [0, 0], [1, 1]]), 3)
    assert indices.tolist() == [[2, 1, 0]]
    assert values[0] == pytest.approx([0.5**0.5, 0, -1])
