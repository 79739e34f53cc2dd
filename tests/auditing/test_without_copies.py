"""The audit's metrics without the copies are those of the input with the copies' rows deleted."""

from functools import partial

import numpy as np
import pytest

import rankgauge as rg
from rankgauge.auditing.audit import audit_setup
from rankgauge.evaluation.setup import set_up
from rankgauge.placement.runner import Runner

CORRECTIONS = {
    "none": lambda scores: scores,
    "re-ranking": partial(rg.KReciprocal, k1=6, k2=3),
    "NNN": partial(rg.NNN, k=5),
    "NNN over all queries": rg.NNN,
    "QB-Norm": rg.QBNorm,
    "dual softmax": partial(rg.DualSoftmax, beta=10),
    "query expansion": partial(rg.QueryExpansion, k=3),
    "nested": lambda scores: rg.KReciprocal(rg.QueryExpansion(scores, k=3), k1=6, k2=3),
}
pytestmark = [pytest.mark.slow, pytest.mark.parametrize("corrected", CORRECTIONS.values(), ids=CORRECTIONS)]

IDS, CAMERAS = np.arange(72) % 9, np.arange(72) % 4
MULTI_HOT = np.eye(9, dtype=bool)[IDS] | np.eye(9, dtype=bool)[IDS // 2]


@pytest.fixture
def items(rng):
    return rng.normal(size=(9, 24))[IDS] + 1.5 * rng.normal(size=(72, 24))


def check(given, deleted, copies, metrics=None, convention=None):
    audit = audit_setup(set_up(*given), Runner(), metrics, convention)
    assert sorted(each["gallery"] for each in audit.duplicates) == copies
    expected = rg.evaluate(*deleted, metrics, convention=convention).metrics
    assert audit.metrics_without_duplicates == pytest.approx(dict(expected), abs=1e-12)


def identities(queries, gallery=None):
    if gallery is None:
        return rg.Identities(IDS[queries], query_cameras=CAMERAS[queries])
    cameras = {"query_cameras": CAMERAS[queries], "gallery_cameras": CAMERAS[gallery]}
    return rg.Identities(IDS[queries], IDS[gallery], **cameras)


def multi_hot(*sides):
    return rg.Labels(*(MULTI_HOT[side] for side in sides))


def grades(queries, gallery=None):
    shared = MULTI_HOT.astype(int) @ MULTI_HOT.T
    return rg.Pairs.from_grades(shared[np.ix_(queries, queries if gallery is None else gallery)])


@pytest.mark.parametrize("truth", [identities, multi_hot, grades])
@pytest.mark.parametrize("sets", [1, 2])
def test_plain_truths(corrected, truth, sets, items):
    items[[30, 47, 71]] = items[[3, 2, 12]]

    def given(rows):
        sides = [rows] if sets == 1 else [rows[:20], rows[20:]]
        return corrected(rg.Cosine(*(items[side] for side in sides))), truth(*sides)

    copies = [row - 20 * (sets - 1) for row in (30, 47, 71)]
    every, metrics = np.arange(72), ["map", "hit@1", "ndcg@10", "acg@5", "eer"]
    metrics = metrics if given(every)[0].one_scale else metrics[:-1]
    check(given(every), given(np.delete(every, [30, 47, 71])), copies, metrics)


def test_one_set_given_on_both_sides(corrected, items):
    items[71] = items[0]
    given, deleted = ((corrected(rg.Cosine(items[:n], items[:n])), rg.Labels(IDS[:n])) for n in (72, 71))
    check(given, deleted, [71])


@pytest.mark.parametrize("convention", [None, rg.Convention(cmc="single_gallery_shot")], ids=["all", "drawn"])
@pytest.mark.parametrize("as_dict", [False, True], ids=["one", "a dict"])
@pytest.mark.parametrize("folds", [1, 2])
def test_a_copied_caption_leaves_both_directions(corrected, folds, as_dict, convention, items, rng):
    images, image_of_text = items[:18], np.arange(54) // 3
    texts = images[image_of_text] + 4 * rng.normal(size=(54, 24))
    texts[[4, 40]] = images[[1, 15]]

    def given(kept):
        scores = corrected(rg.Cosine(images, texts[kept]))
        if as_dict:
            scores = {"i2t": scores, "t2i": corrected(rg.Cosine(texts[kept], images))}
        return scores, rg.Captions(image_of_text[kept], folds=folds)

    check(given(np.arange(54)), given(np.delete(np.arange(54), [4, 40])), [4, 40], convention=convention)


def test_a_copied_video_takes_its_sentence_with_it(corrected, items, rng, tmp_path):
    texts = items + 4 * rng.normal(size=items.shape)
    texts[9] = items[5]

    def given(kept):
        lines = ["key,video_id,sentence", *(f"ret{n},video{n},scene {n}" for n in kept)]
        (tmp_path / "test.csv").write_text("\n".join(lines))
        return corrected(rg.Cosine(items[kept], texts[kept])), rg.protocol("msrvtt", tmp_path / "test.csv")

    check(given(np.arange(72)), given(np.delete(np.arange(72), 5)), [5])


def test_trials_that_swap_two_copies_delete_only_the_later(corrected, items, tmp_path):
    """Vehicle 9 has only the two copies, so each trial has one in its gallery and the other as a query."""
    items, ids = np.vstack([items, 3 + items[:1], 3 + items[:1]]), np.r_[IDS, 9, 9]
    (tmp_path / "list.txt").write_text("".join(f"{n:07} {vehicle}\n" for n, vehicle in enumerate(ids)))
    truth = rg.protocol("vehicleid", tmp_path / "list.txt")
    audit = rg.audit(corrected(rg.Cosine(items)), truth)
    assert [(each["query"], each["gallery"]) for each in audit.duplicates] == [(72, 73)]
    trials = []
    for split in truth.benchmark.splits:
        queries, gallery = (side[side != 73] for side in (split.queries, split.gallery))
        scores = corrected(rg.Cosine(items[queries], items[gallery]))
        trials.append(rg.evaluate(scores, rg.Identities(ids[queries], ids[gallery]), "map")["map"])
    assert audit.metrics_without_duplicates["map"] == pytest.approx(np.mean(trials))
