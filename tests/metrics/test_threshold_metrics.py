"""Threshold metrics against a sort of all pairs."""

import json
import warnings

import numpy as np
import pytest

import rankgauge as rg
from rankgauge.corrections.dual_softmax import DualSoftmax
from rankgauge.corrections.k_reciprocal import KReciprocal
from rankgauge.corrections.nnn import NNN
from rankgauge.corrections.qb_norm import QBNorm
from rankgauge.corrections.query_expansion import QueryExpansion
from rankgauge.metrics.pooled import Pooled, Reading
from rankgauge.metrics.registry import METRICS
from rankgauge.placement.scan import Backend
from tests import sorted_pairs

pytestmark = pytest.mark.filterwarnings("ignore::rankgauge.InputWarning")

FRACTIONS = ("0", "0.01", "0.29", "0.5", "1")
NAMES = ["roc_auc", "eer", "micro_ap", "best_f1"]
NAMES += [f"{stem}={f}" for stem in ("tar@far", "recall@precision", "dir@fpir") for f in FRACTIONS]
CURVES = ["roc", "pr_pairs", "open_set"]
KINDS = ["ties", "infinities", "float32", "hamming", "cosine", "dot", "euclidean", "shared roots"]
QUERIES, GALLERY = 36, 50


class Problem:
    """Seeded scores and truth, with every pair's distance. The last identities are strangers."""

    def __init__(self, kind, seed=0, labels=False):
        rng = np.random.default_rng(seed)
        ids = rng.integers(0, 9, QUERIES), rng.integers(-1, 6, GALLERY)
        cameras = rng.integers(1, 4, QUERIES), rng.integers(1, 4, GALLERY)
        self.relevant = ids[0][:, None] == ids[1]
        self.kept = (ids[1] >= 0) & ~(self.relevant & (cameras[0][:, None] == cameras[1])) | labels
        self.truth = rg.Identities(*ids, query_cameras=cameras[0], gallery_cameras=cameras[1])
        self.truth = rg.Labels(*ids) if labels else self.truth
        centres = rng.normal(size=(10, 6))
        self.sides = [(centres[own] + rng.normal(size=(len(own), 6))).astype(np.float32) for own in ids]
        self.sign = -1 if kind in ("float32", "cosine", "dot") else 1
        self.scores, values = self._scored(kind, rng, *self.sides)
        self.distances = self.sign * values.astype(float)

    def _scored(self, kind, rng, query, gallery):
        if kind in ("ties", "infinities"):
            levels = [0, 1, 2, 3, 4] if kind == "ties" else [-np.inf, -1e308, 0, 1e308, np.inf]
            matrix = np.array(levels)[rng.integers(1, 5, self.kept.shape) - self.relevant]
            matrix = np.where(rng.random(matrix.shape) < 0.1, rng.choice(levels, matrix.shape), matrix)
            return rg.Distances(matrix), matrix
        if kind == "float32":
            matrix = np.round(query @ gallery.T / 7, 1)
            return rg.Similarities(matrix), matrix
        if kind == "hamming":
            return rg.Hamming(query, gallery), np.sum((query > 0)[:, None] != (gallery > 0), axis=2)
        if kind == "dot":
            query, gallery = np.round(query), np.round(gallery)
            return rg.Dot(query, gallery), query @ gallery.T
        if kind == "shared roots":  # Sums of tenths differ in their last bit, which a square root can lose.
            query, gallery = (np.round(side).astype(float) / 10 for side in (query, gallery))
        left, right = query.astype(float), gallery.astype(float)
        if kind == "cosine":  # in the order of operations that makes equal cosines tie
            products = np.sum(left[:, None] * right, axis=2)
            squares = np.sum(left**2, axis=1)[:, None] * np.sum(right**2, axis=1)
            return rg.Cosine(query, gallery), np.copysign(np.sqrt(products**2 / squares), products)
        self.squares = np.sum((left[:, None] - right) ** 2, axis=2)
        return rg.Euclidean(query, gallery), np.sqrt(self.squares)

    def first_items(self):
        """Each query's least distance, whether it is mated, and its hit@1, which ranks by squares."""
        ranked = np.where(self.kept, getattr(self, "squares", self.distances), np.inf)
        first = self.kept & (ranked == ranked.min(axis=1, keepdims=True))
        best = np.where(self.kept, self.distances, np.inf).min(axis=1)
        return best, (self.relevant & self.kept).any(axis=1), (first & self.relevant).sum(1) / first.sum(1)

    def evaluate(self, **options):
        return rg.evaluate(self.scores, self.truth, NAMES, curves=CURVES, **options)

    def check(self, result):
        pairs = self.distances[self.kept], self.relevant[self.kept]
        values, thresholds, tie_range = sorted_pairs.pooled_metrics(*pairs, FRACTIONS)
        for fpir in FRACTIONS:
            name = f"dir@fpir={fpir}"
            values[name], thresholds[name] = sorted_pairs.open_set(*self.first_items(), fpir)
        assert dict(result.metrics) == pytest.approx(values, abs=1e-12)
        np.testing.assert_equal(
            dict(result.thresholds), {k: self.sign * v + 0.0 for k, v in thresholds.items()}
        )
        assert result.tie_range["micro_ap"] == pytest.approx(tie_range, abs=1e-12)

        points = {threshold: counts for threshold, *counts in sorted_pairs.roc_points(*pairs)}
        roc, pr = result.curves["roc"], result.curves["pr_pairs"]
        np.testing.assert_equal(self.sign * roc["threshold"] + 0.0, np.unique(pairs[0][pairs[1]]) + 0.0)
        true, false = np.array([points[self.sign * threshold] for threshold in roc["threshold"]]).T
        np.testing.assert_equal([roc["tar"], roc["far"]], [true / pairs[1].sum(), false / (~pairs[1]).sum()])
        np.testing.assert_equal([pr["recall"], pr["precision"]], [roc["tar"], true / (true + false)])

        (best, mated, hit), curve = self.first_items(), result.curves["open_set"]
        accepted = best <= self.sign * curve["threshold"][:, None]
        np.testing.assert_allclose(curve["fpir"], accepted[:, ~mated].mean(axis=1))
        np.testing.assert_allclose(curve["dir"], (accepted * hit)[:, mated].mean(axis=1))


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(Backend, "tile_width", lambda *_: 17)
    monkeypatch.setattr("rankgauge.placement.blocks.ENTRIES_PER_BLOCK", 64)


@pytest.fixture
def tiles(monkeypatch):
    """The columns of each tile that is made."""
    made, make = [], Backend.tile

    def counted(self, scores, columns, *rest, **place):
        made.append(columns)
        return make(self, scores, columns, *rest, **place)

    monkeypatch.setattr(Backend, "tile", counted)
    return made


@pytest.mark.parametrize("labels", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_a_sort_and_with_confusion(kind, labels):
    for seed in range(3):
        problem = Problem(kind, seed, labels)
        result = problem.evaluate()
        problem.check(result)
        names = [name for name, own in result.thresholds.items() if not np.isnan(own) and "dir" not in name]
        table = rg.confusion(problem.scores, problem.truth, [result.thresholds[name] for name in names])
        for place, name in enumerate(names):
            assert table["f1" if name == "best_f1" else "recall"][place] == result[name]
            accepted = problem.distances <= problem.sign * result.thresholds[name]
            assert table["far"][place] == accepted[problem.kept & ~problem.relevant].mean()


def test_squared_distances_that_share_a_root_are_a_tie():
    scores, truth = rg.Euclidean([[0.0, 0.0]], [[1.0, 0.0], [1.0, 2.0**-26], [5.0, 5.0]]), rg.Pairs([[0]])
    result = rg.evaluate(scores, truth, ["hit@1", "roc_auc", "best_f1"])
    assert dict(result.metrics) == {"hit@1": 1, "roc_auc": 0.75, "best_f1": 2 / 3}
    assert rg.confusion(scores, truth, result.thresholds["best_f1"])["f1"] == 2 / 3


@pytest.mark.parametrize("kind", KINDS)
def test_threads_tiles_and_blocks_change_nothing(kind, request):
    problem = Problem(kind)
    whole = problem.evaluate(threads=1)
    request.getfixturevalue("small_pieces")
    assert problem.evaluate(threads=3) == whole


@pytest.mark.parametrize("kind", KINDS)
def test_matches_in_several_bands(kind, monkeypatch, small_pieces):
    problem = Problem(kind)
    distinct = len(np.unique(problem.distances[problem.relevant & problem.kept]))
    monkeypatch.setattr("rankgauge.placement.bands.KEYS_PER_BAND", max(1, distinct // 4))
    monkeypatch.setattr("rankgauge.evaluation.band_counter.KEYS_PER_READING", max(1, distinct // 9))
    problem.check(problem.evaluate())


def test_a_scan_serves_several_readings(tiles, monkeypatch):
    monkeypatch.setattr("rankgauge.placement.bands.KEYS_PER_BAND", 30)
    monkeypatch.setattr("rankgauge.evaluation.band_counter.KEYS_PER_READING", 10)
    result = rg.evaluate(rg.Distances([np.arange(240)]), rg.Pairs([np.arange(0, 240, 2)]), "roc_auc")
    assert (result["roc_auc"], len(tiles)) == (pytest.approx(121 / 240), 4)


@pytest.mark.parametrize("device", [None, pytest.param("cpu", marks=pytest.mark.extras)])
def test_counts_that_exceed_two_bytes(device, rng):
    """The other pairs lie before the first match, at each match and between the two."""
    put = pytest.importorskip("torch").from_numpy if device else np.asarray
    distances, same = rng.integers(0, 4, (40, 15_000)).astype(float), np.zeros((40, 15_000), bool)
    distances[:, :2], same[:, :2] = [1, 3], True
    values, *_ = sorted_pairs.pooled_metrics(distances.ravel(), same.ravel(), [])
    for threads in (1, 2):
        scores, truth = rg.Distances(put(distances)), rg.Pairs([[0, 1]] * 40)
        result = rg.evaluate(scores, truth, list(values), threads=threads, device=device)
        assert dict(result.metrics) == pytest.approx(values)


def test_neither_gallery_order_nor_the_tie_rule_matters(rng):
    matrix, ids, order = rng.integers(0, 4, (20, 40)), rng.integers(0, 5, 40), rng.permutation(40)
    first, second = (
        rg.evaluate(
            rg.Distances(matrix[:, own]), rg.Labels(np.arange(20) % 8, ids[own]), NAMES, convention=rules
        )
        for own, rules in [(np.arange(40), None), (order, rg.Convention(ties="index", no_relevant="skip"))]
    )
    np.testing.assert_equal([first.metrics, first.thresholds], [second.metrics, second.thresholds])


@pytest.mark.extras
@pytest.mark.parametrize("kind", KINDS)
def test_on_a_device(kind):
    pytest.importorskip("torch")
    for labels in (False, True):
        problem = Problem(kind, labels=labels)
        problem.check(problem.evaluate(device="cpu"))


@pytest.mark.extras
def test_on_a_cluster(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("rankgauge.placement.bands.KEYS_PER_BAND", 64)
    options = {"n_workers": 2, "processes": False, "protocol": "tcp", "host": "127.0.0.1"}
    with (
        distributed.LocalCluster(**options, threads_per_worker=1, dashboard_address="127.0.0.1:0") as cluster,
        distributed.Client(cluster) as client,
    ):
        for problem in (Problem("hamming", labels=True), Problem("cosine")):
            problem.check(problem.evaluate(client=client))
        query, gallery = problem.sides
        problem.scores = rg.Cosine(query, [gallery[:20], gallery[20:]])
        problem.check(problem.evaluate(client=client))


@pytest.mark.parametrize("kind", [rg.Hamming, rg.Euclidean])
def test_one_set_and_chosen_queries(kind, rng):
    codes, labels, chosen = rng.integers(0, 2, (40, 8)), rng.integers(0, 4, 40), np.arange(3, 30)
    distances = np.sum(codes[chosen, None] != codes, axis=2) ** (1 if kind is rg.Hamming else 0.5)
    kept, same = chosen[:, None] != np.arange(40), labels[chosen, None] == labels
    values, thresholds, _ = sorted_pairs.pooled_metrics(distances[kept], same[kept], ["0.2"])
    result = rg.evaluate(kind(codes), rg.Labels(labels), list(values), queries=chosen)
    assert dict(result.metrics) == pytest.approx(values)
    table = rg.confusion(kind(codes), rg.Labels(labels), thresholds["best_f1"], queries=chosen)
    assert table["f1"] == values["best_f1"]


@pytest.mark.parametrize("keys_per_band", [1000, 7])
def test_both_directions_and_folds_of_captions(keys_per_band, rng, monkeypatch, small_pieces):
    monkeypatch.setattr("rankgauge.placement.bands.KEYS_PER_BAND", keys_per_band)
    images, texts, owner = rng.normal(size=(20, 4)), rng.normal(size=(40, 4)), np.arange(40) // 2
    distances, same = -(images @ texts.T), np.arange(20)[:, None] == owner
    folds = [
        sorted_pairs.pooled_metrics(distances[fold].ravel(), same[fold].ravel(), ["0.1"])[0]
        for fold in (np.s_[:10, :20], np.s_[10:, 20:])
    ]
    result = rg.evaluate(rg.Dot(images, texts), rg.Captions(owner, folds=2), list(folds[0]), curves="roc")
    for name in folds[0]:
        expected = pytest.approx((folds[0][name] + folds[1][name]) / 2)
        assert (result[f"i2t/{name}"], result[f"t2i/{name}"]) == (expected, expected)
    assert not result.thresholds
    assert any("only the first trial or fold" in warning for warning in result.warnings)


def test_ranking_and_thresholds_share_one_product(rng, tiles):
    scores = rg.Cosine(rng.normal(size=(10, 4)), rng.normal(size=(20, 4)))
    rg.evaluate(scores, rg.Captions(np.arange(20) // 2), ["map", "eer"], curves="roc", threads=1)
    assert tiles == [slice(0, 20)]


@pytest.mark.parametrize("labels", [False, True])
def test_codes_need_no_tile(labels, tiles):
    problem = Problem("hamming", labels=labels)
    problem.check(problem.evaluate())
    assert not tiles


def test_micro_ap_of_large_tie_groups(rng):
    distances, same = rng.integers(0, 3, 5000), rng.random(5000) < 0.3
    result = rg.evaluate(rg.Distances([distances]), rg.Pairs([np.flatnonzero(same)]), "micro_ap")
    values, _, tie_range = sorted_pairs.pooled_metrics(distances, same, [])
    assert (result["micro_ap"], *result.tie_range["micro_ap"]) == pytest.approx(
        (values["micro_ap"], *tie_range), abs=1e-14
    )


def test_the_allowed_false_accepts_are_counted_exactly():
    scores = rg.Distances([[*range(100), 28.5]])
    assert rg.evaluate(scores, rg.Pairs([[100]]), "TAR@FAR=29e-2").metrics == {"tar@far=0.29": 1}


def test_long_curves_keep_true_points_down_to_the_tail(rng, monkeypatch):
    same = np.arange(60_000) < 20_000
    scores, truth = rg.Distances([rng.normal(size=60_000) - same]), rg.Pairs([np.flatnonzero(same)])
    roc = rg.evaluate(scores, truth, [], curves="roc").curves["roc"]
    table = rg.confusion(scores, truth, roc["threshold"])
    np.testing.assert_equal([roc["far"], roc["tar"]], [table["far"], table["recall"]])
    assert 1000 < len(roc["far"]) <= 2000
    assert np.histogram(roc["far"], [0, 1e-4, 1e-3, 1e-2, 0.1])[0].min() >= 3
    assert (np.diff(roc["tar"]).max() < 0.01, roc["tar"][-1]) == (True, 1)
    monkeypatch.setattr("rankgauge.placement.bands.KEYS_PER_BAND", 6000)
    assert np.isin(
        roc["threshold"], rg.evaluate(scores, truth, [], curves="roc").curves["roc"]["threshold"]
    ).all()


def test_a_new_pooled_metric_sees_every_band(monkeypatch):
    def worst_match(counts, _):
        return Reading(counts.false_accepts[-1] / counts.others, counts.keys[-1])

    monkeypatch.setitem(
        METRICS, "far_of_all", Pooled(worst_match, formula="the FAR that accepts every match")
    )
    monkeypatch.setattr("rankgauge.placement.bands.KEYS_PER_BAND", 1)
    result = rg.evaluate(rg.Distances([[1, 2, 3, 4]]), rg.Pairs([[0, 2]]), "far_of_all")
    assert (result["far_of_all"], result.thresholds["far_of_all"]) == (0.5, 3)


def test_thresholds_are_printed_and_saved(tmp_path):
    result = rg.evaluate(
        rg.Distances([[0.1, 0.1 + 0.2, 1]]), rg.Pairs([[1]]), ["tar@far=0", "best_f1", "eer"]
    )
    last_words = [line.split()[-1] for line in str(result).splitlines()[:4]]
    assert last_words == ["threshold", "none", "0.30000000000000004", "50.00"]
    result.save(tmp_path / "result.json")
    saved = json.loads((tmp_path / "result.json").read_text())
    assert saved["thresholds"] == {"tar@far=0": None, "best_f1": 0.1 + 0.2}
    assert np.isnan(rg.load(tmp_path / "result.json").thresholds["tar@far=0.0"])


def test_warnings(rng):
    scores = rg.Similarities(rng.random((200, 5)) + np.eye(10, 5)[np.arange(200) % 10])
    truth = rg.Labels(np.arange(200) % 10, np.arange(5))

    def said(*metrics):
        with warnings.catch_warnings(record=True):
            return " ".join(rg.evaluate(scores, truth, metrics).warnings)

    assert "no relevant item" in said("map", "eer")
    assert said("map", "dir@fpir=0.1", "tar@far=0.012") == ""
    assert "allows 9 false accept(s) among 100 queries" in said("dir@fpir=0.099")
    assert "allows 9 false accept(s) among 900 non-matching" in said("tar@far=0.011")


@pytest.mark.parametrize(
    ("scores", "truth", "metric", "message"),
    [
        (rg.RankedLists([[0, 1]]), rg.Pairs([[0]]), "eer", "ranked lists"),
        (rg.RankedLists([[0, 1]]), rg.Pairs([[0]]), "dir@fpir=0.1", "ranked lists"),
        (QBNorm(rg.Cosine(np.eye(2), np.eye(2))), rg.Pairs([[0], [1]]), "eer", "one scale"),
        (DualSoftmax(rg.Cosine(np.eye(2), np.eye(2))), rg.Pairs([[0], [1]]), "dir@fpir=1", "one scale"),
        (rg.Distances([[1, 2]]), rg.Pairs([[0, 1]]), "eer", "Every pair matches"),
        (rg.Hamming([[1, 0]], [[1, 0], [0, 1]]), rg.Labels([1], [1, 1]), "roc_auc", "Every pair matches"),
        (rg.Distances([[1, 2]]), rg.Labels([1], [2, 3]), "eer", "No query has a relevant item"),
        (rg.Distances([[1, 2]]), rg.Pairs([[0]]), "dir@fpir=0.1", "every query has one"),
        (rg.Distances([[1, 2]]), rg.Pairs([[0]]), "tar@far=2", "from 0 to 1"),
        (rg.Distances([[1, 2]]), rg.Pairs([[0]]), "tar@far", "needs a fraction"),
    ],
)
def test_refusals(scores, truth, metric, message):
    with pytest.raises(rg.InputError, match=message):
        rg.evaluate(scores, truth, metric)


@pytest.mark.parametrize(
    "scores", [rg.Distances([[1, 2, 3]]), rg.Hamming([[1, 1]], [[1, 1], [1, 0], [0, 0]])]
)
def test_a_match_that_the_gallery_lacks_is_never_accepted(scores):
    truth = rg.Qrels({"q": ["a", "gone"]}, query_names=["q"], gallery_names=["a", "b", "c"])
    result = rg.evaluate(scores, truth, ["tar@far=1", "eer", "roc_auc", "micro_ap"])
    assert set(result.metrics.values()) == {0.5}
    assert rg.confusion(scores, truth, result.thresholds["tar@far=1"])["recall"] == 0.5


@pytest.mark.parametrize("correction", [KReciprocal, NNN, QueryExpansion])
def test_corrected_scores(correction):
    problem = Problem("cosine", labels=True)
    problem.scores, problem.sign = correction(problem.scores), 1 if correction is KReciprocal else -1
    indices, values = rg.top_k(problem.scores, GALLERY)
    problem.distances = problem.sign * np.take_along_axis(values, np.argsort(indices, axis=1), axis=1)
    problem.check(problem.evaluate())
