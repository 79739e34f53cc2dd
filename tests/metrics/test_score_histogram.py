"""The histogram of the matches' and the others' scores, against numpy.histogram over a dense matrix."""

import json

import numpy as np
import pytest

import rankgauge as rg
from rankgauge.placement.scan import Backend
from tests import reference
from tests.metrics.test_threshold_metrics import KINDS, Problem

pytestmark = pytest.mark.filterwarnings("ignore::rankgauge.InputWarning")
CURVE = "score_histogram"


def check(curve, values, is_match):
    values = np.asarray(values, float)
    finite = values[np.isfinite(values)]
    # Quartered, since NumPy cannot span -1e308 to 1e308.
    expected = np.histogram_bin_edges(finite / 4, 100) * 4 if np.ptp(finite / 4) else None
    edges = np.histogram_bin_edges(finite, 100) if expected is None else expected
    np.testing.assert_allclose(curve["edges"] / 4, edges / 4, rtol=1e-13, atol=1e-15)
    clipped = np.clip(values, curve["edges"][0], curve["edges"][-1])
    for name, pairs in (("matches", is_match), ("others", ~is_match)):
        assert curve[name].dtype == np.int64
        np.testing.assert_array_equal(curve[name], np.histogram(clipped[pairs], curve["edges"])[0])


def check_problem(problem, **options):
    curve = rg.evaluate(problem.scores, problem.truth, "map", curves=CURVE, **options).curves[CURVE]
    check(curve, problem.sign * problem.distances[problem.kept], problem.relevant[problem.kept])
    return curve


@pytest.mark.parametrize("labels", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_numpy_for_any_threads_and_tiles(kind, labels, monkeypatch):
    problem = Problem(kind, labels=labels)
    whole = check_problem(problem, threads=1)
    monkeypatch.setattr(Backend, "tile_width", lambda *_: 17)
    monkeypatch.setattr("rankgauge.placement.blocks.ENTRIES_PER_BLOCK", 512)
    np.testing.assert_equal(check_problem(problem, threads=3), whole)


@pytest.mark.extras
@pytest.mark.parametrize("kind", KINDS)
def test_on_a_device(kind):
    pytest.importorskip("torch")
    np.testing.assert_equal(check_problem(Problem(kind), device="cpu"), check_problem(Problem(kind)))


@pytest.mark.extras
def test_on_a_cluster():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "processes": False, "protocol": "tcp", "host": "127.0.0.1"}
    with (
        distributed.LocalCluster(**options, threads_per_worker=1, dashboard_address="127.0.0.1:0") as cluster,
        distributed.Client(cluster) as client,
    ):
        for problem in (Problem("infinities"), Problem("cosine")):
            check_problem(problem, client=client)
        query, gallery = problem.sides
        problem.scores = rg.Cosine(query, [gallery[:20], gallery[20:]])
        check_problem(problem, client=client)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("kind", [rg.Similarities, rg.Distances])
@pytest.mark.parametrize("step", [1, 0.01])
def test_scores_on_the_edges_and_just_beside_them(kind, dtype, step):
    matrix, labels = (np.arange(-50, 51) * step).astype(dtype)[None], np.arange(101) % 2
    curve = rg.evaluate(kind(matrix), rg.Labels([1], labels), "map", curves=CURVE).curves[CURVE]
    check(curve, matrix[0], labels == 1)


@pytest.mark.parametrize(
    ("scores", "value"),
    [
        (rg.Similarities(np.full((2, 3), 7.0)), 7),
        (rg.Euclidean(np.ones((2, 4)), np.ones((3, 4))), 0),
        (rg.Hamming(np.ones((2, 4)), np.ones((3, 4))), 0),
    ],
)
def test_equal_scores_lie_in_the_middle(scores, value):
    curve = rg.evaluate(scores, rg.Pairs([[0], [1]]), "map", curves=CURVE).curves[CURVE]
    check(curve, [value] * 6, np.arange(6) < 2)
    assert (curve["edges"][0], curve["matches"][50], curve["others"][50]) == (value - 0.5, 2, 4)


def test_infinite_scores_are_in_the_end_bins_and_ignored_ones_nowhere():
    scores = rg.Similarities([[np.inf, 2, 1, -np.inf, -np.inf, 99]])
    result = rg.evaluate(scores, rg.Pairs([[0, 1]], ignore=[[5]]), "map", curves=CURVE)
    curve = result.curves[CURVE]
    assert (*curve["edges"][[0, -1]], curve["matches"][-1], curve["others"][0]) == (1, 2, 2, 3)
    assert any("Infinite scores (3)" in warning for warning in result.warnings)


@pytest.mark.parametrize("kind", [rg.Hamming, rg.Euclidean])
def test_one_set_with_chosen_queries_and_other_thresholds(kind, rng):
    signs, labels = np.sign(rng.normal(size=(30, 300))), np.arange(30) % 4
    distances = np.sum(signs[:, None] != signs, axis=2)
    distances = distances if kind is rg.Hamming else np.sqrt(4 * distances)
    curves = [CURVE, "roc", "pr_radius" if kind is rg.Hamming else "cmc"]
    result = rg.evaluate(kind(signs), rg.Labels(labels), "eer", curves=curves, queries=np.arange(5, 20))
    kept = ~np.eye(30, dtype=bool)[5:20]
    check(result.curves[CURVE], distances[5:20][kept], (labels[:, None] == labels)[5:20][kept])


def test_folds_share_their_bins_and_add(rng):
    images, texts = rng.normal(size=(12, 5)), rng.normal(size=(12, 5))
    result = rg.evaluate(rg.Cosine(images, texts), rg.Captions(folds=3), "hit@1", curves=CURVE)
    same_fold = np.arange(12)[:, None] // 4 == np.arange(12) // 4
    for direction in ("i2t", "t2i"):
        curve = result.curves[f"{direction}/{CURVE}"]
        check(curve, reference.cosines(images, texts)[same_fold], np.eye(12, dtype=bool)[same_fold])


def test_corrected_scores_are_counted_as_corrected():
    problem = Problem("cosine", labels=True)
    scores = rg.KReciprocal(problem.scores, k1=5, k2=2)
    items, values = rg.top_k(scores, len(problem.sides[1]))
    curve = rg.evaluate(scores, problem.truth, "map", curves=CURVE).curves[CURVE]
    check(curve, values, np.take_along_axis(problem.relevant, items, axis=1))


@pytest.mark.parametrize("kind", [rg.Cosine, rg.Hamming])
def test_listed_pairs(kind, rng):
    features, pairs, is_match = rng.normal(size=(20, 9)), rng.integers(0, 20, (60, 2)), rng.random(60) < 0.5
    signs = features > 0
    dense = reference.cosines(features, features) if kind is rg.Cosine else np.sum(signs[:, None] != signs, 2)
    result = rg.verification(kind(features), is_match, pairs=pairs, curves=CURVE)
    check(result.curves[CURVE], dense[tuple(pairs.T)], is_match)


def test_a_function_is_asked_once_and_a_match_that_the_gallery_lacks_is_in_no_bin(rng):
    matrix, asked = rng.normal(size=(2, 3)), []

    def function(rows, columns):
        asked.extend(zip(rows.tolist(), columns.tolist(), strict=True))
        return matrix[rows, columns]

    truth = rg.Qrels({"p": ["a", "gone"], "q": ["c"]}, query_names=["q", "p"], gallery_names=list("abc"))
    curve = rg.evaluate(rg.Computed(function, (2, 3)), truth, "map", curves=CURVE).curves[CURVE]
    check(curve, matrix, np.array([[0, 0, 1], [1, 0, 0]], bool))
    assert len(asked) == 6


def test_items_of_many_vectors(rng):
    query, gallery, labels = rng.normal(size=(5, 3, 4)), rng.normal(size=(9, 2, 4)), np.arange(9) % 3
    result = rg.evaluate(rg.MaxSim(query, gallery), rg.Labels(labels[:5], labels), "map", curves=CURVE)
    dense = np.einsum("qtd,gud->qgtu", query, gallery).max(axis=3).sum(axis=2)
    check(result.curves[CURVE], dense, labels[:5, None] == labels)


def test_scores_without_one_scale_are_refused():
    problem = Problem("cosine", labels=True)
    lists, stages = rg.RankedLists(rg.top_k(problem.scores, 5)[0]), rg.TwoStage(*[problem.scores] * 2, 5)
    for scores in (lists, stages, rg.DualSoftmax(problem.scores)):
        with pytest.raises(rg.InputError, match=f"Cannot give {CURVE}"):
            rg.evaluate(scores, problem.truth, "hit@1", curves=CURVE)


def test_the_command_prints_and_saves_it_whole(cli):
    np.save("scores.npy", [0.0, 1.0, 3.0, 100.0])
    np.save("matches.npy", [0, 0, 1, 1])
    flags = f"verification --similarities scores.npy --matches matches.npy --curve {CURVE}".split()
    rows = [line.split() for line in cli(*flags, "-o", "a.json").out.splitlines()]
    assert ["3", "4", "1", "0"] in rows[rows.index(["from", "to", "matches", "others"]) :]
    check(rg.load("a.json").curves[CURVE], [0, 1, 3, 100], np.arange(4) > 1)
    assert json.loads(cli(*flags, "--json").out)["curves"][CURVE]["edges"] == list(range(101))
