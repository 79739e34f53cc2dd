"""The rules that only some benchmarks use, against values worked out from their definitions."""

import math

import numpy as np
import pytest

import rankgauge as rg
from tests import reference

IN_ORDER = rg.Distances([np.arange(6)])


def value(scores, truth, metric, **rules):
    return rg.evaluate(scores, truth, metric, convention=rg.Convention(**rules))[metric]


def test_linear_gain_is_the_mean_over_tie_orders():
    distances, grades = [0, 1, 1, 1, 2], [1, 3, 0, 2, 2]

    def dcg(order):
        return sum(grade / math.log2(rank + 1) for rank, grade in enumerate(order[:3], 1))

    values = [dcg(order) / dcg([3, 2, 2]) for order in reference.tie_orders(distances, grades)]
    given = rg.Distances([distances]), rg.Pairs.from_grades([grades])
    result = rg.evaluate(*given, "ndcg@3", convention=rg.Convention(gain="linear"))
    assert result["ndcg@3"] == pytest.approx(np.mean(values))
    assert result.tie_range["ndcg@3"] == pytest.approx((min(values), max(values)))


@pytest.mark.parametrize(
    ("rule", "k", "expected"),
    [
        ("ranking", 10, 2 / 6),
        ("fixed", 10, 2 / 10),
        ("last_relevant", 10, 2 / 3),
        ("last_relevant", 2, 1 / 2),
    ],
)
def test_precision_cutoffs(rule, k, expected):
    assert value(IN_ORDER, rg.Pairs([[0, 2]]), f"precision@{k}", precision_cutoff=rule) == pytest.approx(
        expected
    )


def test_lists_cap_precision_at_their_last_hit():
    lists, truth = rg.RankedLists([[0, 1, 2, 3], [3, 4, 5, 6]]), rg.Pairs([[1, 9], [0]])
    assert value(lists, truth, "precision@4", precision_cutoff="last_relevant") == (1 / 2 + 0) / 2


@pytest.mark.parametrize(("rule", "expected"), [("middle", 3.5), ("lower", 2), ("floor", 3)])
def test_medians(rule, expected):
    scores, truth = rg.Distances([np.arange(6)] * 4), rg.Pairs([[0], [1], [4], [5]])
    assert value(scores, truth, "median_rank", median=rule) == expected


def test_ranks_among_identities():
    truth = rg.Identities([7], [1, 1, 2, 1, 7, 3])
    assert (value(IN_ORDER, truth, "mean_rank"), value(IN_ORDER, truth, "mean_rank", ranks="identities")) == (
        5,
        3,
    )
    with pytest.raises(rg.InputError, match="counts identities"):
        value(IN_ORDER, rg.Pairs([[0]]), "mean_rank", ranks="identities")


def test_they_are_printed_only_when_set():
    assert "gain" not in str(rg.Convention())
    assert str(rg.Convention(gain="linear")).endswith("cmc=first_match gain=linear")


def test_explain_tries_those_that_bear():
    explanation = rg.explain(IN_ORDER, rg.Pairs([[0, 2]]), "precision@10", claimed="66.67")
    assert "precision_cutoff=last_relevant" in explanation.verdict
    assert "gain=linear" not in explanation.results


@pytest.mark.parametrize(("cameras", "warns"), [([1, 1, 2], True), ([1, 2, 2], False)])
def test_the_sysu_preset_warns_of_a_multi_shot_gallery(cameras, warns):
    truth = rg.Identities([5], [5, 5, 6], query_cameras=[6], gallery_cameras=cameras, rule="sysu")
    found = rg.evaluate(rg.Distances([[1, 2, 3]]), truth, convention="sysu").warnings
    assert any("sysu-mm01" in warning for warning in found) == warns
