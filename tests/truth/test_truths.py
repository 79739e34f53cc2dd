import numpy as np
import pytest
from scipy import sparse

import rankgauge as rg
from tests import reference
from tests.support import assert_same


def test_the_spelling_of_labels_changes_nothing(rng):
    scores, classes = rg.Distances(rng.random((9, 40))), (rng.integers(0, 4, 9), rng.integers(0, 4, 40))
    spellings = [
        lambda c: c.astype(np.float32),
        lambda c: c[:, None] * 10**12,
        lambda c: np.array(["z", "b", "$", "a"], object)[c],
        lambda c: c.astype("S"),
        lambda c: np.eye(20)[c * 5],
        lambda c: 2 * np.eye(4, dtype=int)[c] - 1,
        lambda c: sparse.csr_array(np.eye(4)[c]),
    ]
    expected = rg.evaluate(scores, rg.Labels(*classes))
    for spell in spellings:
        result = rg.evaluate(scores, rg.Labels(*map(spell, classes)))
        assert_same(result, expected)
        assert result.signature == expected.signature
    assert rg.evaluate(scores, rg.Labels(classes[0], classes[1][::-1])).signature != expected.signature


@pytest.mark.parametrize("rule", ["market", "separate_cameras", "sysu", "clothes_changing", "same_clothes"])
def test_identity_rules(rule, rng):
    sides = {
        what: (rng.integers(*span, 25), rng.integers(*span, 120))
        for what, span in {"ids": (-1, 6), "cameras": (1, 5), "clothes": (0, 2)}.items()
    }
    same = {what: query[:, None] == gallery for what, (query, gallery) in sides.items()}
    ignored = (sides["ids"][1] == -1) | {
        "market": same["ids"] & same["cameras"],
        "separate_cameras": same["cameras"],
        "sysu": (sides["cameras"][0][:, None] == 3) & (sides["cameras"][1] == 2),
        "clothes_changing": same["ids"] & (same["cameras"] | same["clothes"]),
        "same_clothes": same["ids"] & (same["cameras"] | ~same["clothes"]),
    }[rule]
    more = {
        f"{side}_{what}": sides[what][n]
        for what in ("cameras", "clothes")
        for n, side in enumerate(["query", "gallery"])
    }
    distances, names = rng.random((25, 120)), ["map", "minp", "precision@110"]
    result = rg.evaluate(rg.Distances(distances), rg.Identities(*sides["ids"], rule=rule, **more), names)
    skipped = ~np.any(same["ids"] & ~ignored, axis=1)
    for name in names:
        expected = np.where(skipped, np.nan, reference.stable(name, distances, same["ids"], ignored))
        np.testing.assert_allclose(result.per_query[name], expected, err_msg=name)


@pytest.mark.parametrize(
    ("gallery", "junk_id", "rank"),
    [
        ([-1, 0, 7], -1, 2),
        ([-1.0, 0, 7], "-1", 2),
        (["-1", "0", "7"], -1.0, 2),
        ([-1, 0, 7], None, 3),
        (["x", "x", "7"], "x", 1),
    ],
)
def test_junk_ids(gallery, junk_id, rank):
    truth = rg.Identities(gallery[2:], gallery, junk_id=junk_id)
    assert rg.evaluate(rg.Distances([[0, 1, 2]]), truth, "mean_rank")["mean_rank"] == rank


def test_every_form_of_pairs(rng):
    scores, grades = (
        rg.Distances(rng.random((3, 5))),
        np.array([[1, 0, 0, 1, 0], [0, 0, 0, 0, 0], [0, 1, 1, 0, 0]]),
    )
    expected = rg.evaluate(scores, rg.Pairs([[3, 0, 0], [], {1, 2}], ignore=[[4], [], [2]]))
    mask = np.zeros((3, 5), bool)
    mask[[0, 2], [4, 2]] = True
    for truth in (
        rg.Pairs(np.array([[0, 3], [-1, -1], [1, -1]]), ignore=mask),
        rg.Pairs.from_grades(grades, ignore=[[4], [], [2]]),
        rg.Pairs.from_grades(sparse.coo_matrix(grades), ignore=sparse.csr_array(mask)),
    ):
        result = rg.evaluate(scores, truth)
        assert_same(result, expected)
        assert result.signature == expected.signature
    assert np.isnan(expected.per_query["map"][1])


@pytest.fixture
def captioned(rng):
    owners = rng.permutation(np.repeat(np.arange(12), [1, 2, 3, 0, 5, 2, 2, 1, 4, 3, 2, 6]))
    images = rng.normal(size=(12, 6))
    return images, images[owners] + 1.5 * rng.normal(size=(len(owners), 6)), owners


@pytest.mark.parametrize("folds", [1, 3])
@pytest.mark.parametrize("as_matrix", [False, True])
def test_captions_in_both_directions(folds, as_matrix, captioned):
    images, texts, owners = captioned
    cosines, relevant = reference.cosines(images, texts), np.arange(12)[:, None] == owners
    scores = rg.Similarities(cosines) if as_matrix else rg.Cosine(images, texts)
    result = rg.evaluate(scores, rg.Captions(owners, folds=folds), curves="cmc")
    parts = [np.ix_(own, np.isin(owners, own)) for own in np.split(np.arange(12), folds)]
    for way, turn in (("i2t", np.asarray), ("t2i", np.transpose)):
        ranks = [reference.stable("mean_rank", turn(-cosines[part]), turn(relevant[part])) for part in parts]
        ranks = [own[~np.isnan(own)] for own in ranks]
        assert result[f"{way}/median_rank"] == pytest.approx(np.mean([np.median(own) for own in ranks]))
        assert result[f"{way}/mean_rank"] == pytest.approx(np.mean([own.mean() for own in ranks]))
        curve = result.curves[f"{way}/cmc"]
        assert curve["hit"] == pytest.approx(
            [np.mean([np.mean(own <= k) for own in ranks]) for k in curve["k"]]
        )
    assert result["rsum"] == pytest.approx(
        sum(value for name, value in result.metrics.items() if "hit@" in name)
    )
    assert np.flatnonzero(np.isnan(result.per_query["i2t/hit@1"])).tolist() == [3]


def test_one_product_serves_both_directions(rng, monkeypatch):
    monkeypatch.setattr("rankgauge.placement.scan.PRODUCT_TILE", 32000)
    images, texts = (rng.integers(-2, 3, (count, 4)).astype(np.float32) for count in (70, 200))
    truth = rg.Captions(rng.integers(0, 70, 200))
    for convention in (None, "deephash"):
        expected = rg.evaluate(rg.Similarities(images @ texts.T), truth, convention=convention)
        assert_same(rg.evaluate(rg.Dot(images, texts), truth, convention=convention, threads=3), expected)


def test_one_direction_and_chosen_images(captioned):
    images, texts, owners = captioned
    scores, whole = rg.Cosine(images, texts), rg.evaluate(rg.Cosine(images, texts), rg.Captions(owners))
    assert rg.evaluate(scores, rg.Captions(owners, direction="t2i"))["hit@5"] == whole["t2i/hit@5"]
    chosen = rg.evaluate(scores, rg.Captions(owners), "mean_rank", queries=[4])
    assert chosen["t2i/mean_rank"] == whole.per_query["t2i/mean_rank"][owners == 4].mean()
