import numpy as np
import pytest

import rankgauge as rg
from tests import reference


@pytest.mark.parametrize("columns", [6, 600])
def test_infinities_rank_and_tie(columns, rng):
    matrix = rng.normal(size=(5, columns))
    matrix[:, ::3], matrix[:, 1::3] = np.inf, -np.inf
    grades = rng.random(matrix.shape) < 0.6
    result = rg.evaluate(rg.Similarities(matrix), rg.Pairs.from_grades(grades), "map", convention="deephash")
    np.testing.assert_allclose(result.per_query["map"], reference.stable("map", -matrix, grades))


def test_unsigned_similarities_are_not_wrapped():
    assert rg.evaluate(rg.Similarities(np.array([[0, 200, 3]], np.uint8)), rg.Pairs([[2]]))["mrr"] == 0.5


def test_lists_are_the_top_of_a_ranking(rng):
    distances, grades = rng.random((12, 40)), rng.integers(0, 3, (12, 40))
    names = ["map@7", "ndcg@10", "hit@1", "precision@10", "recall@3", "mrr", "wap@5"]
    result = rg.evaluate(rg.RankedLists(np.argsort(distances)[:, :10]), rg.Pairs.from_grades(grades), names)
    for name in names:
        np.testing.assert_allclose(
            result.per_query[name], reference.stable(name, distances, grades), err_msg=name
        )


def test_ignored_items_leave_a_list_and_padding_misses():
    result = rg.evaluate(
        rg.RankedLists([[4, 2, -1, 7]]), rg.Pairs([[2, 7, 9]], ignore=[[4]]), ["map", "precision@4"]
    )
    assert result.metrics == pytest.approx({"map": (1 + 2 / 3) / 3, "precision@4": 2 / 4})


@pytest.mark.parametrize("name", ["minp", "mean_rank", "median_rank", "hit@3", "map@r"])
def test_lists_refuse_what_needs_unlisted_ranks(name):
    with pytest.raises(rg.InputError, match="beyond the 2 that are listed"):
        rg.evaluate(rg.RankedLists([[0, 1]]), rg.Pairs([[0, 2, 3]]), name)


def test_lists_drop_such_defaults():
    assert list(rg.evaluate(rg.RankedLists([[0, 1]]), rg.Identities([5], [4, 5, 5])).metrics) == [
        "map",
        "hit@1",
    ]
