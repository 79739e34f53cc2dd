"""Every per-query value and tie range, against all orders of the ties."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rankgauge as rg
from tests import reference
from tests.support import registered

NAMES = registered(cutoffs=(1, 2, 3, 5, 20))
items = st.lists(
    st.tuples(st.integers(0, 2), st.sampled_from([0, 0, 1, 1, 2, 3])), min_size=1, max_size=7
).filter(lambda drawn: any(grade for _, grade in drawn))


def by_counting(distances, grades):
    return rg.Distances([distances]), rg.Pairs.from_grades([grades])


def by_histogram(distances, grades):
    codes, labels = np.arange(3) < np.array(distances)[:, None], np.arange(3) < np.array(grades)[:, None]
    return rg.Hamming([[0, 0, 0]], codes), rg.Labels([[1, 1, 1]], labels)


counters = pytest.mark.parametrize("inputs", [by_counting, by_histogram])


@counters
@given(items, st.sampled_from(["retrieved", "relevant", "min"]), st.sampled_from(["expected", "index"]))
def test_values_and_ranges(inputs, drawn, denominator, ties):
    distances, grades = zip(*drawn, strict=True)
    orders = reference.tie_orders(distances, grades)
    in_index_order = np.array(grades)[np.argsort(distances, kind="stable")]
    convention = rg.Convention(ties=ties, ap_denominator=denominator)
    together = rg.evaluate(*inputs(distances, grades), NAMES, convention=convention)
    for name in NAMES:
        values = [reference.of_order(name, order, denominator) for order in orders]
        expected = (
            np.mean(values) if ties == "expected" else reference.of_order(name, in_index_order, denominator)
        )
        assert together.per_query[name] == pytest.approx([expected], abs=1e-12), name
        if name.startswith("wap"):
            assert name not in together.tie_range
        else:
            assert together.tie_range[name] == pytest.approx((min(values), max(values)), abs=1e-12), name


@counters
@given(items, st.sampled_from(NAMES), st.sampled_from(["expected", "index"]))
def test_a_metric_alone_places_enough(inputs, drawn, name, ties):
    given, convention = inputs(*zip(*drawn, strict=True)), rg.Convention(ties=ties)
    alone, together = (rg.evaluate(*given, names, convention=convention) for names in ([name], NAMES))
    assert alone[name] == pytest.approx(together[name], abs=1e-12)
    assert alone.tie_range.get(name) == pytest.approx(together.tie_range.get(name), abs=1e-12)


@counters
@given(
    items,
    st.integers(1, 8),
    st.sampled_from(["retrieved", "relevant", "min", "first_relevant"]),
    st.booleans(),
)
def test_rules_of_one_order(inputs, drawn, k, denominator, trapezoid):
    distances, grades = zip(*drawn, strict=True)
    rules = {
        "ap_denominator": denominator,
        "ap_integration": "trapezoid" if trapezoid else "step",
        "no_hit": "skip",
    }
    order = np.array(grades)[np.argsort(distances, kind="stable")]
    for name in (f"map@{k}", "map", "map@r"):
        result = rg.evaluate(*inputs(distances, grades), name, convention=rg.Convention(**rules))
        np.testing.assert_allclose(
            result.per_query[name], [reference.of_order(name, order, **rules)], atol=1e-12
        )
        assert (name in result.tie_range) == (not trapezoid and name != f"map@{k}")


@counters
@given(items, st.sampled_from(["expected", "index"]))
def test_curves_by_rank(inputs, drawn, ties):
    distances, grades = zip(*drawn, strict=True)
    orders = reference.tie_orders(distances, grades)
    if ties == "index":
        orders = [np.array(grades)[np.argsort(distances, kind="stable")]]
    result = rg.evaluate(
        *inputs(distances, grades), [], curves=["pr_rank", "cmc"], convention=rg.Convention(ties=ties)
    )
    expected = {
        name: [
            np.mean([reference.of_order(f"{name}@{k + 1}", order) for order in orders])
            for k in range(len(drawn))
        ]
        for name in ("precision", "recall", "hit")
    }
    for name, values in expected.items():
        assert result.curves["cmc" if name == "hit" else "pr_rank"][name] == pytest.approx(values, abs=1e-12)
    area = np.dot(expected["precision"], np.diff(expected["recall"], prepend=0))
    assert result["pr_rank_auc"] == pytest.approx(area)


galleries = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3)), min_size=1, max_size=8).filter(
    lambda drawn: any(identity == 0 for _, identity in drawn)
)


@given(galleries, st.sampled_from(["expected", "index"]))
def test_single_gallery_shot_against_all_draws(drawn, ties):
    distances, ids = map(np.array, zip(*drawn, strict=True))
    convention = rg.Convention(cmc="single_gallery_shot", ties=ties)
    result = rg.evaluate(
        rg.Distances([distances]), rg.Identities([0], ids), "hit@2", curves="cmc", convention=convention
    )
    expected = reference.single_shot_cmc(distances, ids, 0, 8, by_index=ties == "index")
    assert result.curves["cmc"]["hit"] == pytest.approx(expected[: len(ids)], abs=1e-12)
    assert result["hit@2"] == pytest.approx(expected[1], abs=1e-12)
    assert "hit@2" not in result.tie_range


@given(galleries)
def test_rank_among_identities(drawn):
    distances, ids = map(np.array, zip(*drawn, strict=True))
    rank = list(dict.fromkeys(ids[np.argsort(distances, kind="stable")])).index(0) + 1
    convention = rg.Convention(cmc="identity")
    result = rg.evaluate(
        rg.Distances([distances]), rg.Identities([0], ids), "hit@2", curves="cmc", convention=convention
    )
    assert result.curves["cmc"]["hit"].tolist() == [k >= rank for k in range(1, len(ids) + 1)]
    assert result["hit@2"] == (rank <= 2)


def test_worked_examples():
    given = rg.Distances([range(6)]), rg.Pairs([[0, 2, 5]])
    assert rg.evaluate(*given)["map"] == pytest.approx(0.7222, abs=5e-5)
    assert rg.evaluate(*given, convention="market1501")["map"] == pytest.approx(0.6778, abs=5e-5)
    # + - {+ -}: putting the tied relevant item last is the better order.
    result = rg.evaluate(rg.Distances([[0, 1, 2, 2]]), rg.Pairs([[0, 2]]), "map@3")
    assert result.tie_range["map@3"] == pytest.approx((5 / 6, 1))


@pytest.mark.parametrize(
    ("ahead", "early", "size", "relevant", "k"), [(900, 400, 3000, 1100, 2000), (40, 2, 500, 450, 300)]
)
def test_a_large_group_cut_by_k(ahead, early, size, relevant, k):
    from scipy.stats import hypergeom

    head = np.arange(ahead) >= ahead - early
    grades = np.concatenate([head, np.arange(size) < relevant])
    distances = np.minimum(np.arange(ahead + size), ahead)
    result = rg.evaluate(*by_counting(distances, grades.astype(int)), f"map@{k}")
    t, before = k - ahead, np.sum(np.arange(1, early + 1) / (np.flatnonzero(head) + 1))
    xs, j = np.arange(max(0, t - size + relevant), min(t, relevant) + 1), np.arange(t)
    means = [
        (before + x / t * np.sum((early + 1 + j * (x - 1) / (t - 1)) / (ahead + 1 + j))) / (early + x)
        for x in xs
    ]
    assert result[f"map@{k}"] == pytest.approx(hypergeom.pmf(xs, size, relevant, t) @ means, abs=1e-12)
    ends = [[reference.of_order("map", [*head, *inside]) for inside in (j >= t - x, j < x)] for x in xs]
    assert result.tie_range[f"map@{k}"] == pytest.approx((np.min(ends), np.max(ends)), abs=1e-12)
