import numpy as np
import pytest

import rankgauge as rg
from tests import reference
from tests.support import assert_same, registered


@pytest.fixture
def codes(rng):
    return rng.normal(size=(20, 12)), rng.normal(size=(150, 12))


@pytest.fixture
def truth(rng):
    return rg.Labels(rng.integers(0, 4, 20), rng.integers(0, 4, 150))


@pytest.mark.parametrize(
    ("style", "options"),
    [
        (np.sign, {}),
        (lambda raw: raw > 0, {}),
        (lambda raw: (raw > 0).astype(np.uint8), {}),
        (lambda raw: np.clip(0.5 + raw, 0, 1), {"threshold": 0.5}),
        (lambda raw: np.packbits(raw > 0, axis=1), {"packed_bits": 12}),
        (lambda raw: np.packbits(raw > 0, axis=1, bitorder="little").astype(float), {"packed_bits": 12}),
        (lambda raw: ((raw > 0) @ (1 << np.arange(12)))[:, None].astype(np.uint64), {"packed_bits": 12}),
    ],
)
def test_every_style_of_code(style, options, codes, truth):
    result = rg.evaluate(rg.Hamming(*map(style, codes), **options), truth, curves="pr_radius")
    assert_same(result, rg.evaluate(rg.Hamming(*codes), truth, curves="pr_radius"))
    assert result.bits == 12


def test_sides_may_differ_in_style(codes, truth):
    assert_same(
        rg.evaluate(rg.Hamming(np.sign(codes[0]), codes[1] > 0), truth),
        rg.evaluate(rg.Hamming(*codes), truth),
    )


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        ([[0.0, 0.3, 1.0]], {}, "threshold=0.5"),
        (np.array([[3, 200]], np.uint8), {}, "packed_bits"),
        ([[3.0, 200.0]], {}, "packed_bits"),
        ([[255, 255]], {"packed_bits": 12}, "16 bit positions"),
        ([[255]], {"packed_bits": 12}, "only 1 byte"),
        ([[-1, 1]], {"packed_bits": 2}, "Leave out packed_bits"),
        ([[1, 1], [1, np.nan]], {}, "row 1 holds NaN"),
        ([[1, np.inf]], {}, "row 0 holds an infinite"),
        (np.ones((1, 4097)), {}, "at most 4096"),
    ],
)
def test_refusals(query, options, message):
    with pytest.raises(rg.InputError, match=message):
        rg.Hamming(query, query, **options)


def test_sign_of_zero_warns():
    with pytest.warns(rg.InputWarning, match=r"sign\(0\)"):
        assert rg.top_k(rg.Hamming([[0, 1, -1]], [[-1, 1, -1]]), 1)[1] == [[0]]


@pytest.mark.parametrize(
    ("bits", "size", "distinct"),
    [(1, 50, 50), (9, 20_011, 20_011), (64, 17_000, 17_000), (48, 9000, 30), (250, 300, 300), (4096, 90, 90)],
)
@pytest.mark.parametrize("names", [["map@100"], ["map", "ndcg@50"]])
def test_lengths_sizes_and_repeats(bits, size, distinct, names, rng):
    chosen = rng.integers(0, distinct, size) if distinct < size else np.arange(size)
    gallery, labels = (
        (rng.random((distinct, bits)) < 0.5)[chosen],
        (rng.random((distinct, 19)) < 0.15)[chosen],
    )
    query, query_labels = np.vstack([~gallery[:1], rng.random((2, bits)) < 0.5]), rng.random((3, 19)) < 0.3
    distances, grades = reference.hamming(query, gallery), query_labels.astype(int) @ labels.T
    given = rg.Hamming(query, gallery), rg.Labels(query_labels, labels)
    result = rg.evaluate(*given, names, convention="deephash")
    for name in names:
        np.testing.assert_allclose(
            result.per_query[name], reference.stable(name, distances, grades), atol=1e-12
        )
    assert_same(rg.evaluate(*given, names), rg.evaluate(rg.Distances(distances), given[1], names))


def test_a_gallery_of_over_a_million_codes(rng):
    size = 1_100_003
    query, gallery = (rng.integers(0, 256, (items, 4), np.uint8) for items in (2, size))
    classes = np.arange(2), rng.integers(0, 50, size)
    given = rg.Hamming(query, gallery, packed_bits=32), rg.Labels(*classes)
    inside = np.unpackbits(query[:, None] ^ gallery, axis=2).sum(axis=2) <= 15
    hits = np.sum(inside & (classes[0][:, None] == classes[1]), axis=1)
    found = rg.evaluate(*given, "precision@h15").per_query["precision@h15"]
    np.testing.assert_allclose(found, hits / inside.sum(axis=1), rtol=1e-12)


@pytest.mark.parametrize("rule", ["zero", "skip", "skip_no_hit"])
@pytest.mark.parametrize("by_pairs", [False, True])
def test_balls(rule, by_pairs, codes, rng):
    labels = rng.integers(0, 5, 20), rng.integers(0, 4, 150)
    same, distances = labels[0][:, None] == labels[1], reference.hamming(*codes)
    truth = rg.Pairs.from_grades(same) if by_pairs else rg.Labels(*labels)
    convention = rg.Convention(empty_ball=rule, no_relevant="zero")
    result = rg.evaluate(
        rg.Hamming(*codes), truth, ["precision@h1", "recall@h99"], curves="pr_radius", convention=convention
    )
    for radius in range(13):
        inside, hits = (distances <= radius).sum(axis=1), ((distances <= radius) & same).sum(axis=1)
        counted = {"zero": inside >= 0, "skip": inside > 0, "skip_no_hit": hits > 0}[rule]
        precision = (hits / np.maximum(inside, 1))[counted]
        recall = (hits / np.maximum(same.sum(axis=1), 1))[counted | (rule == "skip")]
        found = [result.curves["pr_radius"][column][radius] for column in ("precision", "recall")]
        assert found == pytest.approx([values.mean() if len(values) else 0 for values in (precision, recall)])
    assert result["precision@h1"] == pytest.approx(result.curves["pr_radius"]["precision"][1])
    assert result["recall@h99"] == pytest.approx(result.curves["pr_radius"]["recall"][12])
    assert result["empty@h1"] == np.mean(distances.min(axis=1) > 1)
    assert ("pr_radius_auc" in result.metrics) == (rule != "skip_no_hit")


@pytest.mark.parametrize("multi_hot", [False, True])
@pytest.mark.parametrize("form", ["scores", "truth", "matrix"])
def test_one_set(form, multi_hot, codes, rng):
    items = codes[1][:60]
    labels = rng.random((60, 5)) < 0.3 if multi_hot else np.eye(5)[rng.integers(0, 5, 60)]
    distances, names = reference.hamming(items, items), registered(cutoffs=(5, 60))
    scores = {
        "scores": rg.Hamming(items),
        "truth": rg.Hamming(items, items),
        "matrix": rg.Distances(distances),
    }[form]
    truth = rg.Labels(labels, labels) if form == "scores" else rg.Labels(labels)
    result = rg.evaluate(scores, truth, names, curves="pr_rank", convention="deephash")
    given = distances, labels.astype(int) @ labels.T, np.eye(60, dtype=bool)
    for name in names:
        np.testing.assert_allclose(
            result.per_query[name], reference.stable(name, *given), atol=1e-12, err_msg=name
        )
    expected = [reference.stable(f"precision@{k}", *given).mean() for k in (58, 59, 60)]
    assert result.curves["pr_rank"]["precision"][-3:] == pytest.approx(expected)


def test_words_that_are_small_on_one_side():
    scores = rg.Hamming(np.array([[5]]), np.array([[2**40], [-1], [5]]), packed_bits=64)
    assert rg.top_k(scores, 3)[1].tolist() == [[0, 3, 62]]
