import numpy as np
import pytest

import rankgauge as rg
from rankgauge.reports.retrieved import KeptRankings


def assert_kept(kept, query, order, relevant, k, values=None):
    """`order` is the query's whole ranking, without its ignored items."""
    ranking = kept.ranking(query, k)
    assert [(each.item.number, each.hit) for each in ranking.top] == [(n, relevant[n]) for n in order[:k]]
    missed = [(n, rank) for rank, n in enumerate(order, 1) if rank > k and relevant[n]][:1]
    assert [(each.item.number, each.rank) for each in filter(None, [ranking.missed])] == missed
    if values is not None:
        shown = [*ranking.top, *filter(None, [ranking.missed])]
        assert [each.score for each in shown] == pytest.approx([values[each.item.number] for each in shown])


@pytest.mark.parametrize("kind", ["distances", "similarities", "codes"])
@pytest.mark.parametrize("k", [1, 4, 100])
def test_the_top_and_the_missed_match_are_those_of_a_stable_sort(kind, k, rng, tmp_path):
    codes = [rng.integers(0, 2, (count, 8)) for count in (25, 60)]
    distances = (codes[0][:, None] != codes[1]).sum(axis=2)
    ids, cameras = ([rng.integers(low, high, count) for count in (25, 60)] for low, high in ((-1, 7), (0, 3)))
    scores, values = {
        "distances": (rg.Distances(distances), distances),
        "similarities": (rg.Similarities(-distances), -distances),
        "codes": (rg.Hamming(*codes), distances),
    }[kind]
    truth = rg.Identities(*ids, query_cameras=cameras[0], gallery_cameras=cameras[1])
    rg.evaluate(scores, truth, keep_top=k).save(tmp_path / "r.json")
    kept = KeptRankings(rg.load(tmp_path / "r.json"), "")
    for query in range(25):
        same = ids[1] == ids[0][query]
        ignored = (ids[1] == -1) | (same & (cameras[1] == cameras[0][query]))
        order = [n for n in np.argsort(distances[query], kind="stable") if not ignored[n]]
        for shown in {k, max(1, k // 2)}:
            assert_kept(kept, query, order, same, shown, values[query])
    assert kept.item("gallery", 7).labels == {"identity": ids[1][7], "camera": cameras[1][7]}


def test_captions_keep_both_directions_over_folds(rng):
    matrix, image_of_text = rng.normal(size=(6, 12)), np.arange(12) // 2
    names = [f"{n}.jpg" for n in range(6)], [f"text {n}" for n in range(12)]
    result = rg.evaluate(
        rg.Similarities(matrix), rg.Captions(image_of_text, folds=2), keep_top=2, item_names=names
    )
    by_text, by_image = KeptRankings(result, "t2i"), KeptRankings(result, "i2t")
    for text, image in enumerate(image_of_text):
        order = [n for n in np.argsort(-matrix[:, text]) if n // 3 == image // 3]
        assert_kept(by_text, text, order, np.arange(6) == image, 2, matrix[:, text])
        order = [n for n in np.argsort(-matrix[image]) if n // 6 == image // 3]
        assert_kept(by_image, image, order, image_of_text == image, 2, matrix[image])
    assert (by_text.ranking(7, 2).query.text, by_image.ranking(4, 2).query.text) == ("text 7", "4.jpg")


def test_one_set_leaves_out_the_query_itself(rng):
    points, labels = rng.normal(size=(20, 1)), np.arange(20) % 4
    result = rg.evaluate(rg.Euclidean(points), rg.Labels(labels), "map", keep_top=3, queries=[2, 9])
    for query in (2, 9):
        order = np.argsort(abs(points - points[query]).ravel())[1:]
        assert_kept(KeptRankings(result, ""), query, order, labels == labels[query], 3)


def test_a_match_beyond_a_ranked_list_has_no_rank():
    lists = rg.RankedLists([[0, 1, 2], [0, 1, 2]])
    kept = KeptRankings(rg.evaluate(lists, rg.Pairs([[2, 5], [5]]), "hit@1", keep_top=1), "")
    missed = [kept.ranking(query, 1).missed for query in (0, 1)]
    assert [(each.item.number, each.rank, each.score) for each in missed] == [(2, 3, None), (5, None, None)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"keep_top": 0}, "keep_top"),
        ({"item_names": (["a"], ["b", "c"])}, "give keep_top"),
        ({"keep_top": 1, "item_names": (["a"], ["b"])}, "1 names for the scores' 2 columns"),
        ({"keep_top": 1, "item_names": 3}, "the pair"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(rg.InputError, match=cause):
        rg.evaluate(rg.Distances([[1, 2]]), rg.Pairs([[0]]), **options)


@pytest.mark.parametrize("one_set", [False, True])
def test_the_items_of_a_place_have_their_distance(one_set):
    positions = np.array([0.0, 3, 40, 100])
    if one_set:
        scores, truth = rg.Euclidean([[0], [10], [1], [2]]), rg.Near(positions, radius=5)
    else:
        scores, truth = rg.Distances([[9, 1, 2]]), rg.Near(positions[:1], positions[1:], radius=5)
    ranking = KeptRankings(rg.evaluate(scores, truth, "hit@1", keep_top=2), "").ranking(0, 2)
    assert [each.distance for each in (*ranking.top, ranking.missed)] == [40, 100, 3]


@pytest.mark.parametrize("size", [3, 100_001])
def test_items_have_the_names_of_the_truth_in_a_gallery_of_any_size(size):
    names = [f"d{n}" for n in range(size)]
    truth = rg.Qrels({"q": [names[-1]]}, query_names=["q"], gallery_names=names)
    result = rg.evaluate(rg.Distances(np.arange(size)[None]), truth, "hit@1", keep_top=2)
    ranking = KeptRankings(result, "").ranking(0, 2)
    assert [each.item.text for each in (*ranking.top, ranking.missed)] == ["d0", "d1", names[-1]]
    assert ranking.query.text == "q"
