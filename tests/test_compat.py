import doctest
import json

import numpy as np
import pytest

import rankgauge as rg
from rankgauge import compat
from tests import reference
from tests.support import CONFORMANCE

CASES = json.loads((CONFORMANCE / "cases.json").read_text())
HASHING = [
    np.load(CONFORMANCE / "hashing.npz")[key]
    for key in ("query", "gallery", "query_labels", "gallery_labels")
]
REID = dict(np.load(CONFORMANCE / "reid.npz"))
DISTANCES = np.sqrt(reference.squared_distances(REID["query"], REID["gallery"]))


def published(source):
    return next(case["expected"] for case in CASES if source in case["source"])


def close(values):
    return pytest.approx(values, abs=1e-6)


@pytest.mark.parametrize("tensors", [False, pytest.param(True, marks=pytest.mark.extras)])
def test_dcmh_functions(tensors):
    given = [pytest.importorskip("torch").tensor(side).float() for side in HASHING] if tensors else HASHING
    expected, (precision, recall) = published("AGAH"), compat.pr_curve(*given)
    mean, top = compat.calc_map_k(*given, k=50), compat.p_topK(*given, [50, 10**6])
    assert type(precision) is type(top) is type(given[0])
    assert precision.tolist() == close(expected["pr_radius.precision"])
    assert recall.tolist() == close(expected["pr_radius.recall"])
    assert mean.item() == close(expected["map@50"])
    assert top.tolist() == close([expected["precision@50"], 0.18425])
    assert compat.calc_map_k(*given).item() == close(published("DeepHash")["map"])


def test_calc_map_k_variants():
    query, gallery, query_labels, labels = HASHING
    found = [
        compat.calc_map_k(query, gallery, query_labels, labels, 50, 3),
        compat.calc_map_k(query, gallery, query_L=query_labels, retrieval_L=labels, k=50, rank=3),
        compat.calc_map_k(qB=query, rB=gallery, query_label=query_labels, retrieval_label=labels, k=50),
    ]
    assert found == close([published("AGAH")["map@50"]] * 3)
    with pytest.raises(rg.InputError, match="exactly one of query_label and query_L"):
        compat.calc_map_k(*HASHING, query_L=query_labels)
    with pytest.raises(rg.InputError, match="exactly one of retrieval_label and retrieval_L"):
        compat.calc_map_k(query, gallery, query_labels)


def test_calc_top_map():
    query, gallery, query_labels, labels = HASHING
    assert compat.CalcTopMap(gallery, query, labels, query_labels, 50) == close(
        published("DeepHash")["map@50"]
    )
    whole = compat.CalcTopMap(gallery, query, labels, query_labels, topk=None)
    assert whole == close(published("DeepHash")["map"])
    all_but_last = reference.stable(
        "map@299", reference.hamming(query, gallery), query_labels @ labels.T
    ).mean()
    assert compat.CalcTopMap(gallery, query, labels, query_labels, -1) == pytest.approx(all_but_last)


def test_plot_pr_curve(monkeypatch):
    from matplotlib import pyplot

    shown = []
    pyplot.switch_backend("agg")
    monkeypatch.setattr(pyplot, "show", lambda: shown.append(pyplot.gca().lines[0].get_ydata()))
    precision, recall = compat.plot_pr_curve(*HASHING)
    pyplot.close("all")
    assert (precision[49], recall[-1]) == close((published("AGAH")["precision@50"], 0.85))
    np.testing.assert_array_equal(shown, [precision])
    with pytest.raises(rg.InputError, match="two symbols"):
        compat.plot_pr_curve([[0, 1, 2]], [[0, 1, 1]], [0], [0])


def test_cmc():
    gallery, probes, distances = (
        np.array([-1, -1, 4, 4, 9]),
        [4, -1, 7],
        np.random.default_rng(0).integers(0, 3, (5, 3)),
    )
    curves = [reference.single_shot_cmc(distances[:, probe], gallery, probes[probe], 3) for probe in (0, 1)]
    assert compat.cmc(distances, gallery, probes) == pytest.approx(np.sum(curves, axis=0) / 3)
    assert compat.cmc([[0, 1], [2, 3]]).tolist() == [0.5, 1]


@pytest.mark.parametrize(("cuhk03", "source"), [(False, "torchreid;"), (True, "torchreid draws")])
def test_evaluate_rank(cuhk03, source):
    kept = REID["gallery_ids"] != -1
    given = (
        DISTANCES[:, kept],
        REID["query_ids"],
        REID["gallery_ids"][kept],
        REID["query_cameras"],
        REID["gallery_cameras"][kept],
    )
    curve, mean = compat.evaluate_rank(*given, use_metric_cuhk03=cuhk03)
    assert (curve.shape, curve.dtype) == ((50,), np.float32)
    assert curve[:10] == close(published(source)["cmc"])
    assert mean == close(published("torchreid;")["map"])


def test_eval_func():
    # The nearest item shares the query's identity and camera, so the matches rank second and fourth.
    given = [[0, 1, 2, 3, 4]], [5], [5, 6, 5, 6, 5], [0], [0, 0, 1, 1, 1]
    curve, mean = compat.eval_func(*given, max_rank=3)
    assert (curve.tolist(), curve.dtype, mean) == ([0, 1, 1], np.float32, (1 / 2 + 2 / 4) / 2)


def people():
    """Distances, and each side's identities, cameras and outfits. Some queries have no match."""
    rng = np.random.RandomState(0)  # Its numbers are the same in every NumPy.
    ids = rng.randint(-1, 8, 30), rng.randint(-1, 7, 60)
    cameras = rng.randint(1, 7, 30), rng.randint(1, 4, 60)
    outfits = rng.randint(0, 2, 30), rng.randint(0, 2, 60)
    return rng.rand(30, 60) - 0.2 * (ids[0][:, None] == ids[1]), *ids, *cameras, *outfits


# The originals returned these: the CMC's length, its first four points, and the other values.
@pytest.mark.parametrize(
    ("name", "arguments", "options", "length", "expected"),
    [
        ("eval_sysu", 5, {}, 8, [0.84, 0.88, 0.92, 0.92, 0.402257, 0.171142]),
        ("eval_llcm", 5, {}, 8, [0.76, 0.84, 0.88, 0.88, 0.366094, 0.156517]),
        ("eval_regdb", 3, {}, 20, [0.84, 0.88, 0.92, 0.92, 0.399084, 0.170349]),
        ("evaluate_with_clothes", 7, {}, 60, [0.5, 0.590909, 0.590909, 0.590909, 0.286469]),
        ("evaluate_with_clothes", 7, {"mode": "SC"}, 60, [0.565217, 0.652174, 0.695652, 0.695652, 0.369315]),
    ],
)
def test_visible_infrared_and_clothes(name, arguments, options, length, expected):
    curve, *means = getattr(compat, name)(*people()[:arguments], **options)
    assert [*curve[:4], *means] == close(expected)
    assert (len(curve), curve.dtype) == (length, np.float64 if "clothes" in name else np.float32)


def test_a_gallery_smaller_than_max_rank():
    # The first query loses the only image of identity 3. Its match is the second identity and the third item.
    given = [[1, 2, 3, 4], [1, 2, 3, 4]], [7, 7], [3, 5, 5, 7], [3, 6], [2, 1, 4, 1]
    curve, mean, minp = compat.eval_sysu(*given)
    assert [*curve, mean, minp] == close([0, 0.5, 1, 7 / 24, 7 / 24])
    assert compat.eval_regdb(*given[:3])[0].tolist() == [0, 0, 0, 1]


def test_sysu_cameras_that_count_from_zero():
    with pytest.warns(rg.InputWarning, match="add 1"):
        assert compat.eval_sysu([[1, 2]], [7], [3, 7], [2], [1, 0])[1] == 0.5


def test_a_mode_without_any_match_gives_zeros():
    given = [[1, 2]], [7], [7, 3], [1], [2, 2], [0], [1, 2]
    with pytest.warns(rg.InputWarning, match="No query has a match in the mode SC"):
        curve, mean = compat.evaluate_with_clothes(*given, mode="SC")
    assert (curve.tolist(), mean) == ([0, 0], 0)
    with pytest.raises(rg.InputError, match="Choose from: CC, SC"):
        compat.evaluate_with_clothes(*given, mode="general")


def test_no_id_is_junk():
    curve, mean = compat.evaluate_rank([[0, 1]], [5], [-1, 5], [0], [1, 1])
    assert (curve.tolist(), mean) == ([0, 1], 0.5)


def test_itm_eval():
    saved, expected = np.load(CONFORMANCE / "image_text.npz"), published("BLIP")
    cosines, owners = reference.cosines(saved["images"], saved["texts"]), saved["image_of_text"]
    found = compat.itm_eval(
        cosines, cosines.T, dict(enumerate(owners)), {i: list(np.flatnonzero(owners == i)) for i in range(40)}
    )
    for prefix, way in (("txt", "i2t"), ("img", "t2i")):
        recalls = [100 * expected[f"{way}/hit@{k}"] for k in (1, 5, 10)]
        assert [found[f"{prefix}_r{k}"] for k in (1, 5, 10, "_mean")] == close([*recalls, np.mean(recalls)])
    assert found["r_mean"] == close(100 * expected["rsum"] / 6)


def test_re_ranking():
    within = [np.sqrt(reference.squared_distances(REID[side], REID[side])) for side in ("query", "gallery")]
    found = compat.re_ranking(DISTANCES, *within)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, np.load(CONFORMANCE / "reid_reranked.npy"), atol=1e-5, rtol=0)


@pytest.mark.parametrize(
    "documented",
    [*(getattr(compat, name) for name in compat.__all__), rg.Collector],
    ids=lambda documented: documented.__name__,
)
def test_docstring_examples(documented, monkeypatch):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    monkeypatch.setattr(pyplot, "show", pyplot.close)
    for example in doctest.DocTestFinder().find(documented, globs={"rg": rg, "np": np, "compat": compat}):
        failed, attempted = doctest.DocTestRunner().run(example)
        assert (failed, attempted > 0) == (0, True)


def test_a_warning_points_at_the_callers_line():
    with pytest.warns(rg.InputWarning) as caught:
        compat.eval_func([[0.1, 0.2], [0.3, 0.1]], [7, 9], [3, 7], [0, 0], [1, 1])
    assert {warning.filename for warning in caught} == {__file__}
