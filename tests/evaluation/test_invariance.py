"""What must not change a result, over every registered metric."""

import itertools

import numpy as np
import pytest

import rankgauge as rg
from rankgauge.placement import blocks, histogram, scan, tiles
from tests import reference
from tests.support import assert_same, registered

pytestmark = pytest.mark.slow

NAMES = registered()
KINDS = {
    "hamming": rg.Hamming,
    "cosine": rg.Cosine,
    "dot": rg.Dot,
    "euclidean": rg.Euclidean,
    "distances": lambda query, gallery: rg.Distances(reference.hamming(query, gallery)),
}


@pytest.fixture
def sample(rng):
    """float32 rows with exact copies and near copies, which rounding would order arbitrarily."""
    gallery = rng.normal(size=(100, 24)).astype(np.float32)[rng.integers(0, 100, 400)]
    gallery[::2] += rng.normal(size=(200, 24)).astype(np.float32) * 2e-7
    return rng.normal(size=(70, 24)).astype(np.float32), gallery


def truth_of(kind, order=slice(None)):
    rng = np.random.default_rng(1)
    if kind == "multi-hot":
        return rg.Labels(rng.random((70, 11)) < 0.2, (rng.random((400, 11)) < 0.2)[order])
    if kind == "classes":
        return rg.Labels(rng.integers(0, 3, 70), rng.integers(0, 3, 400)[order])
    cameras = {"query_cameras": rng.integers(0, 3, 70), "gallery_cameras": rng.integers(0, 3, 400)[order]}
    return rg.Identities(rng.integers(0, 30, 70), rng.integers(-1, 30, 400)[order], **cameras)


def everything(kind, query, gallery, truth, **options):
    curves = ["pr_rank", "cmc", *["pr_radius"] * (kind == "hamming")]
    names = registered(radius=kind == "hamming")
    return rg.evaluate(KINDS[kind](query, gallery), truth, names, curves=curves, **options)


each_pairing = pytest.mark.parametrize(
    ("kind", "truth"), list(itertools.product(KINDS, ["multi-hot", "classes", "identities"]))
)


@each_pairing
def test_gallery_order(kind, truth, sample, rng):
    query, gallery = sample
    order = rng.permutation(len(gallery))
    shuffled = everything(kind, query, gallery[order], truth_of(truth, order))
    assert_same(shuffled, everything(kind, query, gallery, truth_of(truth)))


@each_pairing
def test_thread_count(kind, truth, sample):
    one, five = (everything(kind, *sample, truth_of(truth), threads=threads) for threads in (1, 5))
    assert one == five


@each_pairing
@pytest.mark.parametrize("ties", ["expected", "index"])
def test_tile_size_and_counter(kind, truth, ties, sample, monkeypatch):
    convention = rg.Convention(ties=ties)
    expected = everything(kind, *sample, truth_of(truth), convention=convention)
    for size, few in [(300, 0), (1100, 1000)]:
        for name in ("PRODUCT_TILE", "CACHED_TILE", "LARGEST_TILE"):
            monkeypatch.setattr(scan, name, 4 * size)
        monkeypatch.setattr(tiles, "FEW_CUTS", few)
        monkeypatch.setattr(histogram, "_STRETCH", size // 40)
        monkeypatch.setattr(blocks, "ENTRIES_PER_BLOCK", 2 * size)
        assert_same(everything(kind, *sample, truth_of(truth), convention=convention), expected)


@pytest.mark.parametrize("truth", ["multi-hot", "classes", "identities"])
@pytest.mark.parametrize("convention", [None, "deephash", "hashnet", "dcmh", "market1501"])
@pytest.mark.parametrize("kind", ["distances", "cosine", "dot", "euclidean"])
def test_every_measure_of_the_same_codes_agrees(truth, convention, kind, sample):
    query, gallery = (np.sign(side) for side in sample)
    options = {"curves": ["pr_rank", "cmc"], "convention": convention}
    expected = rg.evaluate(rg.Hamming(query, gallery), truth_of(truth), NAMES, **options)
    assert_same(rg.evaluate(KINDS[kind](query, gallery), truth_of(truth), NAMES, **options), expected)


@pytest.mark.parametrize(
    "scores", [rg.Similarities(np.ones((1, 6))), rg.Cosine(np.ones((1, 3)), np.ones((6, 3)))]
)
def test_a_constant_scorer_gets_what_a_random_order_gets(scores):
    grades = [0, 2, 0, 1, 0, 1]
    result = rg.evaluate(scores, rg.Pairs.from_grades([grades]), NAMES)
    for name in NAMES:
        expected = np.mean([reference.of_order(name, order) for order in itertools.permutations(grades)])
        assert result[name] == pytest.approx(expected, abs=1e-12), name


@pytest.mark.parametrize("kind", ["cosine", "dot", "euclidean"])
@pytest.mark.parametrize("classes", [3, 40])
def test_float32_embeddings_rank_as_in_float64(kind, classes, sample, rng):
    query, gallery = sample
    labels = rng.integers(0, classes, 70), rng.integers(0, classes, 400)
    products = (query[:, None].astype(float) * gallery[None]).sum(axis=2)
    exact = {
        "cosine": -products / np.linalg.norm(gallery.astype(float), axis=1),
        "dot": -products,
        "euclidean": reference.squared_distances(query, gallery),
    }[kind]
    result = rg.evaluate(KINDS[kind](query, gallery), rg.Labels(*labels), NAMES, convention="deephash")
    for name in NAMES:
        expected = reference.stable(name, exact, labels[0][:, None] == labels[1])
        np.testing.assert_allclose(result.per_query[name], expected, atol=1e-12, err_msg=name)
