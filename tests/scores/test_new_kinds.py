"""Scores that offer only a shape and exact keys get everything else, and no shortcut that ignores them."""

import numpy as np
import pytest

import rankgauge as rg
from rankgauge.scores.base import Scores
from tests import reference
from tests.support import assert_same, registered


class Manhattan(Scores):
    def __init__(self, query, gallery):
        self.query, self.gallery = query, gallery

    @property
    def shape(self):
        return len(self.query), len(self.gallery)

    def keys(self, rows, columns):
        return np.abs(self.query[rows] - self.gallery[columns]).sum(axis=1, dtype=float)


class Farthest(Scores):
    """A wrapper that reverses the ranking."""

    def __init__(self, inner):
        self.inner = inner

    @property
    def shape(self):
        return self.inner.shape

    def keys(self, rows, columns):
        return -self.inner.keys(rows, columns)


IDS = np.arange(20) % 10, np.arange(60) % 10
TRUTHS = {
    "labels": rg.Labels(*IDS),
    "identities": rg.Identities(*IDS, query_cameras=np.arange(20) % 3, gallery_cameras=np.arange(60) % 3),
    "captions": rg.Captions(np.arange(60) // 3, folds=2),
    "grades": rg.Pairs.from_grades(np.arange(1200).reshape(20, 60) % 7 // 2, ignore=[[0]] * 20),
}


@pytest.fixture
def sides(rng):
    return rng.integers(-2, 3, (20, 8)), rng.integers(-2, 3, (60, 8))


@pytest.mark.parametrize("truth", TRUTHS)
@pytest.mark.parametrize(
    "where", [{"threads": 1}, {"threads": 3}, pytest.param({"device": "cpu"}, marks=pytest.mark.extras)]
)
def test_keys_alone_serve_every_truth_and_metric(truth, where, sides):
    if "device" in where:
        pytest.importorskip("torch")
    new, matrix = Manhattan(*sides), rg.Distances(np.abs(sides[0][:, None] - sides[1]).sum(axis=2))
    asked = {"metrics": [*registered(), "eer", "micro_ap"], "curves": ["cmc", "pr_rank"], "keep_top": 3}
    result, expected = (rg.evaluate(each, TRUTHS[truth], **asked, **where) for each in (new, matrix))
    assert_same(result, expected)
    assert result.details.items == expected.details.items
    np.testing.assert_array_equal(rg.top_k(new, 5, **where), rg.top_k(matrix, 5))


@pytest.mark.parametrize("truth", TRUTHS)
def test_a_wrapper_or_a_subclass_of_codes_is_not_ignored(truth, sides):
    class Reversed(rg.Hamming):
        def keys(self, rows, columns):
            return self.bits - super().keys(rows, columns)

    codes = [np.where(side > 0, 1, -1) for side in sides]
    expected = rg.evaluate(rg.Similarities(reference.hamming(*codes)), TRUTHS[truth], "map")
    for scores in (Farthest(rg.Hamming(*codes)), Reversed(*codes)):
        assert_same(rg.evaluate(scores, TRUTHS[truth], "map"), expected)


def test_a_key_that_is_nan_is_refused():
    with pytest.raises(rg.InputError, match="NaN"):
        rg.evaluate(Manhattan(np.zeros((1, 1)), np.array([[1], [np.nan]])), rg.Pairs([[0]]))


def test_the_keys_of_ranked_lists_are_ranks():
    assert rg.RankedLists([[4, 2]]).keys(np.zeros(3, int), np.array([2, 3, 4])).tolist() == [2, np.inf, 1]
