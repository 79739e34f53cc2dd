"""Hash codes against listed truths, and with many grades, against the same distances as a matrix."""

import numpy as np
import pytest

import rankgauge as rg
from tests import reference
from tests.support import assert_same, registered


def truths(rng, queries, gallery):
    ids = rng.integers(0, 12, queries), rng.integers(-3, 12, gallery).clip(-1)
    cameras = {"query_cameras": rng.integers(1, 4, queries), "gallery_cameras": rng.integers(1, 4, gallery)}
    grades = rng.integers(0, 40, (queries, gallery)) * (rng.random((queries, gallery)) < 0.05)
    for rule in ("market", "separate_cameras", "sysu"):
        yield rg.Identities(*ids, **cameras, rule=rule)
    yield rg.Pairs.from_grades(grades, ignore=rng.random(grades.shape) < 0.1)
    yield rg.Captions(np.arange(gallery) % queries)


@pytest.mark.parametrize("convention", [None, "torchreid", "dcmh"])
@pytest.mark.parametrize("distinct", [20, 9000], ids=["repeated", "distinct"])
def test_listed_truths(convention, distinct, rng, monkeypatch):
    monkeypatch.setattr("rankgauge.placement.histogram.SHARED_LIST", 30)
    query, gallery = (
        rng.normal(size=(15, 12)),
        rng.normal(size=(distinct, 12))[rng.integers(0, distinct, 8300)],
    )
    given = {"metrics": registered(cutoffs=(7,)), "curves": "pr_rank", "convention": convention}
    for truth in truths(rng, 15, 8300):
        expected = rg.evaluate(rg.Distances(reference.hamming(query, gallery)), truth, **given)
        assert_same(rg.evaluate(rg.Hamming(query, gallery), truth, **given), expected, 1e-9)


@pytest.mark.parametrize("convention", [None, "torchreid"])
def test_identities_of_one_set(convention, rng):
    codes, ids = rng.normal(size=(200, 10)), rng.integers(-1, 12, 200)
    truth = rg.Identities(ids, query_cameras=rng.integers(1, 4, 200), rule="sysu")
    expected = rg.evaluate(rg.Distances(reference.hamming(codes, codes)), truth, convention=convention)
    assert_same(rg.evaluate(rg.Hamming(codes), truth, convention=convention), expected)


@pytest.mark.parametrize("convention", [None, "deephash"])
def test_keys_too_large_for_16_bits(convention, rng):
    gallery = rng.normal(size=(60, 2100))
    query, truth = -gallery[:5], rg.Labels(rng.random((5, 40)) < 0.7, rng.random((60, 40)) < 0.5)
    expected = rg.evaluate(
        rg.Distances(reference.hamming(query, gallery)), truth, "ndcg", convention=convention
    )
    assert_same(rg.evaluate(rg.Hamming(query, gallery), truth, "ndcg", convention=convention), expected)
