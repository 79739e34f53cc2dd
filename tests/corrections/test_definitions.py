import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rankgauge as rg
from tests.corrections import dense
from tests.support import assert_same

REFERENCES = {
    rg.NNN: dense.nnn,
    rg.QBNorm: dense.qb_norm,
    rg.DualSoftmax: dense.dual_softmax,
    rg.QueryExpansion: dense.query_expansion,
}
FEW = settings(max_examples=30)
BETAS = st.sampled_from([0.01, 1, 20, 100, 1000])


@st.composite
def inputs(draw):
    """Scores, a bank, and the three arrays whose products are the similarities, half of them negative."""
    rng, width = np.random.default_rng(draw(st.integers(0, 9999))), draw(st.sampled_from([2, 5, 33]))
    dtype, kind = draw(st.sampled_from([np.float32, float])), draw(st.sampled_from([rg.Cosine, rg.Dot]))
    sides = [
        (rng.normal(size=(draw(st.integers(1, 40)), width)) / width**0.5).astype(dtype) for _ in range(3)
    ]
    plain = [dense.unit(side) if kind is rg.Cosine else side.astype(float) for side in sides]
    return kind(*sides[:2]), sides[2], *plain


def values_of(scores):
    indices, values = rg.top_k(scores, scores.shape[1])
    return np.take_along_axis(values, np.argsort(indices), axis=1)


@FEW
@given(inputs(), st.booleans(), st.sampled_from([None, 1, 3]), st.sampled_from([0, 0.5, 2]))
def test_nnn(given, banked, k, weight):
    scores, bank, query, gallery, plain_bank = given
    k = k and min(k, len(bank), len(query))
    expected = dense.nnn(query, gallery, plain_bank if banked else None, k or 128, weight)
    found = values_of(rg.NNN(scores, bank if banked else None, k=k, weight=weight))
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-13)


@FEW
@given(inputs(), st.booleans(), BETAS, st.integers(1, 3))
def test_qb_norm(given, banked, beta, k):
    scores, bank, query, gallery, plain_bank = given
    k = min(k, len(gallery))
    expected = dense.qb_norm(query, gallery, plain_bank if banked else None, beta, k)
    found = values_of(rg.QBNorm(scores, bank if banked else None, beta=beta, k=k))
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-11 + 2e-10 / beta)


@FEW
@given(inputs(), BETAS)
def test_dual_softmax_keeps_its_order_where_it_underflows(given, beta):
    scores, _, query, gallery, _ = given
    signs, logs = dense.dual_softmax_logs(query, gallery, beta)
    indices, values = rg.top_k(rg.DualSoftmax(scores, beta=beta), len(gallery))
    np.testing.assert_array_equal(indices, np.lexsort((-signs * logs, -signs)))
    expected = np.take_along_axis(signs * np.exp(logs), indices, axis=1)
    np.testing.assert_allclose(values, expected, rtol=1e-7, atol=1e-300)


@FEW
@given(inputs(), st.sampled_from([None, 1, 30]), st.sampled_from([0, 0.5, 3]))
def test_query_expansion(given, k, alpha):
    scores, _, query, gallery, _ = given
    k = k and min(k, len(gallery))
    found = values_of(rg.QueryExpansion(scores, k=k, alpha=alpha))
    np.testing.assert_allclose(
        found, dense.query_expansion(query, gallery, k or 10, alpha), rtol=0, atol=1e-11
    )


def test_a_similarity_of_zero_lies_between_the_signs():
    scores = rg.DualSoftmax(rg.Dot([[1, 0], [5, 1]], [[-1, 0], [0, 1], [1, 0], [0, 0]]), beta=1000)
    indices, values = rg.top_k(scores, 4)
    assert (indices[0].tolist(), values[0].tolist()) == ([2, 1, 3, 0], [0, 0, 0, -1])


def test_qb_norm_orders_the_items_that_one_query_dominates():
    # Both scores are within 1e-130 of 0, and the item that the other query likes less is the greater.
    scores = rg.QBNorm(rg.Dot([[1, 0], [0, 1]], [[1, 0.7], [1, 0.5]]), beta=1000)
    assert rg.top_k(scores, 2)[0][0].tolist() == [1, 0]


@pytest.mark.parametrize("kind", REFERENCES)
def test_each_direction_and_fold_is_corrected_by_itself(kind, rng):
    images, texts = (dense.unit(rng.normal(size=(count, 6)) + 1) for count in (24, 72))
    image_of_text, by_fold = np.arange(72) // 3, []
    options = {"beta": 5} if kind in (rg.DualSoftmax, rg.QBNorm) else {"k": 4}
    for a, b in zip(np.split(images, 2), np.split(texts, 2), strict=True):
        ways = {"i2t": (a, b), "t2i": (b, a)}
        matrices = {way: rg.Similarities(REFERENCES[kind](*own, **options)) for way, own in ways.items()}
        by_fold.append(rg.evaluate(matrices, rg.Captions(image_of_text[:36])))
    found = rg.evaluate(kind(rg.Cosine(images, texts), **options), rg.Captions(image_of_text, folds=2))
    expected = {key: np.mean([own[key] for own in by_fold]) for key in found.metrics}
    assert dict(found.metrics) == pytest.approx(expected)


@pytest.mark.parametrize("kind", REFERENCES)
def test_ignored_items_take_part_in_one_set(kind, rng):
    items, truth = dense.unit(rng.normal(size=(40, 6)) + 1), rg.Labels(np.arange(40) % 4)
    expected = rg.evaluate(rg.Similarities(REFERENCES[kind](items, items)), truth)
    assert_same(rg.evaluate(kind(rg.Cosine(items)), truth), expected)


def test_a_bank_serves_one_direction(rng):
    images, texts, bank = (dense.unit(rng.normal(size=(20, 6))) for _ in range(3))
    scores, backward = rg.NNN(rg.Cosine(images, texts), bank), rg.Captions(direction="t2i")
    expected = rg.evaluate({"t2i": rg.Similarities(dense.nnn(texts, images, bank))}, backward)
    assert_same(rg.evaluate(scores, backward), expected)
    both = rg.evaluate({"i2t": scores, "t2i": rg.NNN(rg.Cosine(texts, images), bank)}, rg.Captions())
    assert both["t2i/mean_rank"] == expected["mean_rank"]
    with pytest.raises(rg.InputError, match="A bank serves one direction"):
        rg.evaluate(scores, rg.Captions())
