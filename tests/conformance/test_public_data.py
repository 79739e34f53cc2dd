"""Published figures, from the files that their authors released."""

import numpy as np
import pytest
from scipy.io import loadmat

import rankgauge as rg


def close(value, digits=6):
    return pytest.approx(value, abs=0.51 * 10**-digits)


def test_csq_hmdb51(data):
    names = ("test_hash", "database_hash", "test_label", "database_label")
    query, gallery, *labels = (np.load(data / "csq_hmdb51" / f"{name}.npy") for name in names)
    given = rg.Hamming(query, gallery), rg.Labels(*labels)
    result = rg.evaluate(*given, ["map@70", "precision@h2", "recall@h2"])
    assert result["map@70"] == close(0.576682)
    assert result.tie_range["map@70"] == close((0.545801, 0.617787))
    assert (result["precision@h2"], result["recall@h2"]) == close((0.164914, 0.071335))
    assert result.per_query["empty@h2"].sum() == 1272
    assert [warning for warning in result.warnings if "tie range" not in warning] == []
    for preset, expected in {"deephash": 0.576748, "hashnet": 0.603573, "dcmh": 0.489836}.items():
        assert rg.evaluate(*given, "map@70", convention=preset)["map@70"] == close(expected)


def test_adsh_cifar10(data):
    codes = loadmat(data / "adsh" / "ADSH_CIFAR-10_12.mat", simplify_cells=True)["result"]
    labels = [np.load(data / "adsh" / f"cifar10_{side}_labels.npy") for side in ("query", "gallery")]
    given = rg.Hamming(codes["qB"], codes["rB"], packed_bits=12), rg.Labels(*labels)
    result = rg.evaluate(*given, "map")
    assert (result["map"], *result.tie_range["map"]) == close((0.8872, 0.8767, 0.9173), 4)
    assert [warning for warning in result.warnings if "tie range" not in warning] == []
    assert rg.evaluate(*given, "map", convention="deephash")["map"] == close(0.893899)


def test_sketch_reid(data):
    mat = loadmat(data / "sketch_reid" / "pytorch_result.mat")
    cameras = {"query_cameras": mat["query_cam"], "gallery_cameras": mat["gallery_cam"]}
    given = (
        rg.Cosine(mat["query_f"], mat["gallery_f"]),
        rg.Identities(mat["query_label"], mat["gallery_label"], **cameras),
    )
    result = rg.evaluate(*given, convention="market1501")
    assert [result[name] for name in ("map", "hit@1", "hit@5", "hit@10")] == close([0.178, 0.14, 0.36, 0.48])
    assert result.warnings == []
    assert rg.evaluate(*given)["map"] == close(0.217137)


def test_visda2020(data):
    folder = data / "visda2020"
    query, gallery = (
        np.loadtxt(folder / f"index_validation_{side}.txt", usecols=(1, 2)) for side in ("query", "gallery")
    )
    truth = rg.Identities(
        query[:, 1], gallery[:, 1], query_cameras=query[:, 0], gallery_cameras=gallery[:, 0]
    )
    result = rg.evaluate(rg.RankedLists(np.loadtxt(folder / "result.txt")), truth)
    assert (result["hit@1"], result["map"]) == close((0.336870, 0.171037))
    assert "minp" not in result.metrics


def test_clip_coco500(data):
    result = rg.evaluate(rg.Cosine(*np.load(data / "clip_coco500" / "features_clip.npy")), rg.Captions())
    names = ("hit@1", "hit@5", "hit@10", "mean_rank")
    assert [result[f"i2t/{name}"] for name in names] == close([0.552, 0.808, 0.892, 4.888])
    assert [result[f"t2i/{name}"] for name in names] == close([0.506, 0.766, 0.862, 5.326])
    assert result.warnings == []
