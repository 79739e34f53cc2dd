"""Candidates, computed scores and two stages, against whole matrices that are put together by hand."""

import itertools
import threading
from collections import Counter

import numpy as np
import pytest

import rankgauge as rg
from tests import reference
from tests.support import assert_same, registered

METRICS = registered()
FINDABLE = [name for name in METRICS if name not in ("minp", "mean_rank", "median_rank")]
WHERE = [{"threads": 1}, {"threads": 3}, pytest.param({"device": "cpu"}, marks=pytest.mark.extras)]


def lists_of(mask):
    return [np.flatnonzero(row) for row in mask]


def in_stages(first, second, k, left_out):
    """Distances in which the first's top k, less those left out, come first in the second's order."""
    distances = np.unique(first, return_inverse=True)[1].reshape(first.shape).astype(float)
    for row, order in enumerate(np.argsort(np.where(left_out, np.inf, distances), axis=1, kind="stable")):
        top = order[:k][~left_out[row, order[:k]]]
        distances[row, top] = np.unique(second[row, top], return_inverse=True)[1] - k
    return distances


class Asked:
    """A function for `Computed` that notes what it is asked, and by which thread."""

    def __init__(self, table):
        self.table, self.pairs, self.threads, self.longest = table, Counter(), set(), 0

    def __call__(self, rows, columns):
        self.pairs.update(zip(rows.tolist(), columns.tolist(), strict=True))
        self.threads.add(threading.get_ident())
        self.longest = max(self.longest, len(rows))
        return self.table[rows, columns]


@pytest.mark.parametrize("seed", range(5))
def test_candidates_against_every_order_of_their_ties(seed):
    rng = np.random.default_rng(seed)
    distances, grades = rng.integers(0, 3, (1, 9)), rng.permutation([0, 0, 0, 0, 0, 1, 1, 2, 3])
    listed = rng.choice(9, 6, replace=False)
    truth = rg.Pairs.from_grades([grades], candidates=[listed])
    result = rg.evaluate(rg.Distances(distances), truth, ["map", "recall@3", "precision@8", "mrr"])
    orders = [o for o in itertools.permutations(listed) if np.all(np.diff(distances[0, list(o)]) >= 0)]
    hits = grades[np.array(orders)] > 0
    precisions = np.cumsum(hits, axis=1) / np.arange(1, 7)
    by_order = {
        "map": (precisions * hits).sum(axis=1) / 4,
        "recall@3": hits[:, :3].sum(axis=1) / 4,
        "precision@8": hits.mean(axis=1),
        "mrr": (hits / np.arange(1, 7)).max(axis=1),
    }
    for name, values in by_order.items():
        assert result[name] == pytest.approx(values.mean()), name
        assert result.tie_range[name] == pytest.approx((values.min(), values.max())), name


@pytest.mark.parametrize("where", WHERE)
@pytest.mark.parametrize("ties", ["expected", "index", "falling_name"])
@pytest.mark.parametrize("kind", [rg.Hamming, rg.Dot, lambda *sides: rg.NNN(rg.Dot(*sides), k=2)])
def test_candidates_that_hold_every_match_are_like_ignoring_the_rest(where, ties, kind, rng):
    if "device" in where:
        pytest.importorskip("torch")
    scores = kind(rng.choice([-1, 1], (40, 6)), rng.choice([-1, 1], (70, 6)))
    grades, ignored = rng.integers(1, 4, (40, 70)) * (rng.random((40, 70)) < 0.1), rng.random((40, 70)) < 0.1
    listed = (grades > 0) | (rng.random((40, 70)) < 0.2)
    metrics = registered(radius=kind is rg.Hamming)
    asked = {
        "metrics": metrics,
        "convention": rg.Convention(ties=ties),
        "keep_top": 3,
        "queries": np.arange(3, 40),
    }
    truth = rg.Pairs.from_grades(
        grades, ignore=ignored, candidates=[rng.permutation(each) for each in lists_of(listed)]
    )
    ignoring = rg.Pairs.from_grades(grades, ignore=ignored | ~listed)
    result, expected = rg.evaluate(scores, truth, **asked, **where), rg.evaluate(scores, ignoring, **asked)
    assert_same(result, expected)
    assert result.details.items == expected.details.items
    np.testing.assert_array_equal(rg.top_k(scores, 5, truth=truth), rg.top_k(scores, 5, truth=ignoring))


IDS = np.arange(24) % 8, np.arange(48) % 8
CAMERAS = np.arange(24) % 3, np.arange(48) % 3
SAME_CAMERA = (IDS[0][:, None] == IDS[1]) & (CAMERAS[0][:, None] == CAMERAS[1])
PEOPLE = rg.Identities(*IDS, query_cameras=CAMERAS[0], gallery_cameras=CAMERAS[1])


@pytest.mark.parametrize("where", WHERE)
@pytest.mark.parametrize("convention", [None, "market1501", "cuhk03", "dcmh", "trec"])
@pytest.mark.parametrize("k", [1, 10, 100])
@pytest.mark.parametrize("kind", [rg.Hamming, rg.Euclidean])
def test_two_stages_with_ties_in_both(where, convention, k, kind, rng):
    if "device" in where:
        pytest.importorskip("torch")
    query, gallery = (rng.choice([-1, 1], (count, 7)).astype(np.float32) for count in (24, 48))
    second = rng.integers(0, 4, (24, 48))
    stages = rg.TwoStage(kind(query, gallery), rg.Distances(second), k)
    by_hand = rg.Distances(in_stages(reference.hamming(query, gallery), second, k, SAME_CAMERA))
    # The second list needs nothing beyond a shortlist of ten.
    for asked in {"metrics": METRICS, "curves": "cmc"}, {"metrics": [m for m in METRICS if m[-1].isdigit()]}:
        result = rg.evaluate(stages, PEOPLE, convention=convention, **asked, **where)
        assert_same(result, rg.evaluate(by_hand, PEOPLE, convention=convention, **asked))
    for depth in (1, 12):
        assert np.array_equal(*(rg.top_k(each, depth, truth=PEOPLE)[0] for each in (stages, by_hand)))


@pytest.mark.parametrize("scale", [1, 1e-30, 1e36, np.inf])
def test_stages_nest_on_either_side_at_any_scale(scale, rng):
    a, b, c = rng.integers(-2, 3, (3, 24, 48)).astype(np.float32)
    scaled = rg.Distances(np.where(np.abs(a) == 2, np.copysign(np.float32(scale), a), 0))
    a, nothing = np.where(np.abs(a) == 2, a, 0), np.zeros((24, 48), bool)
    inner, inner_by_hand = rg.TwoStage(scaled, rg.Distances(b), 14), in_stages(a, b, 14, nothing)
    for stages, by_hand in [
        (inner, inner_by_hand),
        (rg.TwoStage(inner, rg.Distances(c), 4), in_stages(inner_by_hand, c, 4, nothing)),
        (rg.TwoStage(rg.Distances(c), inner, 20), in_stages(c, inner_by_hand, 20, nothing)),
    ]:
        assert_same(
            *(rg.evaluate(each, rg.Labels(*IDS), METRICS) for each in (stages, rg.Distances(by_hand)))
        )


@pytest.mark.parametrize("add_first", [False, True])
def test_each_direction_has_its_shortlists_and_the_function_is_asked_only_about_those(add_first, rng):
    first, asked = rng.normal(size=(20, 60)), Asked(rng.normal(size=(20, 60)))
    stages = rg.TwoStage(
        rg.Similarities(first), rg.Computed(asked, (20, 60), batch_size=7), 4, add_first=add_first
    )
    truth, second = rg.Captions(np.arange(60) // 3), asked.table + add_first * first
    result = rg.evaluate(stages, truth, keep_top=6, threads=3)
    i2t, t2i = (
        in_stages(-a, -b, 4, np.zeros(a.shape, bool)) for a, b in ((first, second), (first.T, second.T))
    )
    assert_same(result, rg.evaluate({"i2t": rg.Distances(i2t), "t2i": rg.Distances(t2i)}, truth))
    assert asked.pairs == Counter(map(tuple, np.argwhere((i2t < 0) | (t2i.T < 0)).tolist()))
    assert (asked.threads, asked.longest) == ({threading.get_ident()}, 7)
    held = np.count_nonzero(t2i[np.arange(60), np.arange(60) // 3] < 0)
    assert f"t2i: the shortlists hold {held} of the 60 relevant items" in result.signature
    plain = rg.evaluate(rg.Similarities(first), truth)
    assert rg.diff(plain, result, "t2i/hit@1", resamples=20).change == pytest.approx(
        result["t2i/hit@1"] - plain["t2i/hit@1"]
    )


def test_runs_as_stages():
    truth = rg.Qrels({"q": ["c", "e"]}, candidates={"q": ["a", "b", "c", "d", "e"]})
    first = rg.Run({"q": {"x": 9, "b": 5, "a": 5, "c": 4, "e": 3, "d": 3, "y": 1}})
    result = rg.evaluate(rg.TwoStage(first, rg.Run({"q": ["e", "c", "b"]}), 4), truth, ["map", "mrr"])
    # x is no candidate, and d beats e at the cut. So the order is c, b; then the unlisted a, d; then e.
    assert result.metrics == pytest.approx({"map": (1 + 2 / 5) / 2, "mrr": 1})
    said = " ".join(result.warnings)
    assert "For 1 of the queries, the first stage ties" in said
    assert "For 1 of the queries, the second stage does not list" in said
    named = rg.Qrels({"q": ["c"]}, query_names=["q"], gallery_names=["a", "b", "c"])
    scores = rg.Similarities([[3, 2, 1]])
    assert rg.top_k(rg.TwoStage(scores, rg.Run({"q": ["c", "b"]}), 2), 3, truth=named)[0].tolist() == [
        [1, 0, 2]
    ]
    assert rg.top_k(rg.TwoStage(rg.Run({"q": ["c", "b"]}), scores, 2), 2, truth=named)[0].tolist() == [[1, 2]]


def test_a_dropped_self_match_leaves_before_the_shortlist():
    truth = rg.Qrels({"q": ["b"]}, query_names=["q"], gallery_names=["q", "a", "b"])
    stages = rg.TwoStage(rg.Similarities([[3, 2, 1]]), rg.Similarities([[3, 1, 2]]), 2)
    results = rg.explain(stages, truth, "mrr").results
    assert (results["mteb"]["mrr"], results["beir"]["mrr"]) == (1 / 3, 1)


@pytest.mark.parametrize("truth", [PEOPLE, rg.Captions(np.arange(48) // 2, folds=2)])
def test_computed_scores_alone(truth, rng):
    asked = Asked(rng.integers(0, 9, (24, 48)))
    scores, options = (
        rg.Computed(asked, (24, 48)),
        {"metrics": [*METRICS, "eer"], "keep_top": 2, "threads": 3},
    )
    result, expected = (
        rg.evaluate(scores, truth, **options),
        rg.evaluate(rg.Similarities(asked.table), truth, **options),
    )
    assert_same(result, expected)
    assert result.details.items == expected.details.items
    assert (set(asked.pairs.values()), asked.threads) == ({1}, {threading.get_ident()})
    asked.table = -asked.table  # The next evaluation asks anew, as after more training.
    assert_same(rg.evaluate(scores, truth), rg.evaluate(rg.Similarities(asked.table), truth))


def test_computed_scores_show_progress_and_let_their_exception_pass(capsys):
    def fails(rows, columns):
        raise KeyError("of the user's")

    rg.evaluate(rg.Computed(np.add, (2, 3)), rg.Pairs([[0], [1]]), progress=True)
    assert "Scoring pairs" in capsys.readouterr().err
    with pytest.raises(KeyError, match="of the user's"):
        rg.evaluate(rg.Computed(fails, (2, 3)), rg.Pairs([[0], [1]]))


@pytest.mark.extras
def test_on_a_cluster(rng):
    distributed = pytest.importorskip("distributed")
    query, gallery = rng.normal(size=(24, 8)), rng.normal(size=(48, 8))
    truth = rg.Pairs(np.arange(24)[:, None], candidates=lists_of(rng.random((24, 48)) < 0.5))
    with distributed.Client(
        processes=False, n_workers=2, threads_per_worker=1, dashboard_address=None
    ) as client:
        for parts in (gallery, np.split(gallery, 2)):
            stages = rg.TwoStage(rg.Dot(query, parts), rg.Cosine(query, parts), 5)
            for given in (stages, PEOPLE), (stages, truth), (rg.Dot(query, parts), truth):
                assert_same(rg.evaluate(*given, FINDABLE, client=client), rg.evaluate(*given, FINDABLE))
        with pytest.raises(rg.InputError, match="cannot use a cluster"):
            rg.evaluate(rg.Computed(np.add, (24, 48)), truth, client=client)


ONES, PAIRS = rg.Similarities(np.ones((2, 3))), rg.Pairs([[0], [1]])
NAMED = {"query_names": ["p", "q"], "gallery_names": ["a", "b", "c"]}
REFUSALS = {
    "candidates has 1 rows": lambda: (ONES, rg.Pairs([[0], [1]], candidates=[[0]])),
    "candidates holds index 3": lambda: (ONES, rg.Pairs([[0], [1]], candidates=[[0], [3]])),
    "no list for 1 judged queries, such as 'q'": lambda: (
        ONES,
        rg.Qrels({"p": ["a"], "q": ["a"]}, candidates={"p": ["a"]}),
    ),
    "candidates holds 'z'": lambda: (ONES, rg.Qrels({"p": ["a"]}, candidates={"p": ["z"]}, **NAMED)),
    "has no rank": lambda: (ONES, rg.Pairs([[0], [1]], candidates=[[0], [2]]), "mean_rank"),
    "NaN for row 1, column 2": lambda: (
        rg.Computed(lambda r, c: np.where(r + c == 3, np.nan, 0), (2, 3)),
        PAIRS,
    ),
    "one score for each of the 6 pair.* row 0, column 0": lambda: (
        rg.Computed(lambda r, c: r[1:], (2, 3)),
        PAIRS,
    ),
    "must return numbers.* row 0, column 0": lambda: (rg.Computed(lambda r, c: None, (2, 3)), PAIRS),
    "same shape": lambda: (rg.TwoStage(ONES, rg.Similarities(np.ones((3, 2))), 2), PAIRS),
    "k must be a whole number": lambda: (rg.TwoStage(ONES, ONES, 0), PAIRS),
    "second stage .* is distances": lambda: (
        rg.TwoStage(ONES, rg.Distances(np.ones((2, 3))), 2, add_first=True),
        PAIRS,
    ),
    "is two stages itself": lambda: (rg.TwoStage(rg.TwoStage(ONES, ONES, 2), ONES, 1, add_first=True), PAIRS),
    "not on one scale": lambda: (rg.TwoStage(ONES, ONES, 2), PAIRS, "eer"),
    "not TwoStage": lambda: (rg.NNN(rg.TwoStage(ONES, ONES, 2)), PAIRS),
    "give it query_names and gallery_names": lambda: (
        rg.TwoStage(ONES, rg.Run({"p": ["a"]}), 2),
        rg.Qrels({"p": ["a"]}),
    ),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(message):
    with pytest.raises(rg.InputError, match=message):
        rg.evaluate(*REFUSALS[message]())


def test_a_second_stage_that_lists_an_item_at_minus_infinity():
    first, second = rg.Run({"q": ["a", "b"]}), rg.Run({"q": {"b": -np.inf}})
    assert rg.evaluate(rg.TwoStage(first, second, 2), rg.Qrels({"q": ["b"]}), "mrr")["mrr"] == 1


def test_the_top_items_of_a_euclidean_first_stage_are_kept():
    first = rg.Euclidean([[0.0]], [[1.0], [2.0], [3.0]])
    scores = rg.TwoStage(first, rg.Similarities([[1, 2, 3]]), 2)
    result = rg.evaluate(scores, rg.Pairs([[2]]), "mrr", keep_top=2)
    assert result.details.items["scopes"][""]["top"] == [[1, 0]]


def test_a_run_does_not_name_the_rows_of_another_stage():
    scores = rg.TwoStage(rg.Similarities([[1, 0], [0, 1]]), rg.Run({"r": ["b"], "q": ["a"]}), 1)
    with pytest.raises(rg.InputError, match="query_names"):
        rg.evaluate(scores, rg.Qrels({"q": ["a"], "r": ["b"]}, gallery_names=["a", "b"]))


def test_a_function_that_serves_two_stages_is_asked_once():
    asked = Counter()
    head = rg.Computed(lambda rows, columns: asked.update(columns.tolist()) or columns, (1, 4))
    scores = rg.TwoStage(rg.TwoStage(rg.Similarities([[4, 3, 2, 1]]), head, 3), head, 2)
    assert rg.evaluate(scores, rg.Pairs([[2]]), "mrr")["mrr"] == 1
    assert asked == {0: 1, 1: 1, 2: 1}


@pytest.mark.parametrize(
    "scores", [rg.Similarities([[4, 3, 2, 1]]), rg.Run({0: [0, 1, 2, 3]}), rg.RankedLists([[0, 1, 2, 3]])]
)
def test_the_ranking_is_as_long_as_the_candidates_whatever_the_scores(scores):
    truth = rg.Qrels(
        {0: [1, 2]}, query_names=[0], gallery_names=range(4), candidates={0: [0, 1, 3]}, ignore={0: [0]}
    )
    result = rg.evaluate(scores, truth, ["precision@4", "acg@4"], convention=rg.Convention())
    assert result.metrics == {"precision@4": 0.5, "acg@4": 0.5}
    assert not any("Search deeper" in text for text in result.warnings)


def test_a_query_without_candidates_is_not_called_perfect():
    result = rg.evaluate(rg.Similarities([[1, 2, 3]]), rg.Pairs([[0, 1]], candidates=[[]]), "mrr")
    assert result["mrr"] == 0
    assert not any("Every item is relevant" in text for text in result.warnings)


def test_the_share_of_queries_that_a_second_stage_can_serve():
    first = rg.Similarities([[3, 2, 1]] * 3)
    result = rg.evaluate(rg.TwoStage(first, first, 2), rg.Pairs([[0, 1, 2], [2], []]), "hit@1")
    assert "2 of the 4 relevant items (50.0%), and a match for 1 of the 2 queries" in result.protocol


def test_lists_beside_a_matrix_do_not_turn_it_round():
    texts_by_images, truth = np.array([[0, 1], [2, 3]]), rg.Captions([0, 1], direction="t2i")
    scores = rg.TwoStage(rg.RankedLists([[0, 1], [0, 1]]), rg.Similarities(texts_by_images), 2)
    with pytest.raises(rg.InputError, match="both stages are queries × gallery"):
        rg.evaluate(scores, truth, "hit@1")
    assert rg.evaluate({"t2i": scores}, truth, "hit@1").by_query("t2i/hit@1") == {0: 0, 1: 1}
    scores = rg.TwoStage(rg.RankedLists([[0, 1]] * 3), rg.Similarities([[0, 1]] * 3), 2)
    assert rg.evaluate(scores, rg.Captions([0, 1, 1], direction="t2i"), "hit@1")["t2i/hit@1"] == 2 / 3
