"""Dicts of scores, tags, groups, and the rules in words."""

import json
import pickle
import warnings
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg
from tests import reference
from tests.release.truths import evaluations

IMAGE_OF_TEXT = np.arange(30) // 3


@pytest.fixture
def matrices(rng):
    return {"i2t": rng.random((10, 30)), "t2i": rng.random((30, 10))}


def captioned(matrices, **options):
    return rg.evaluate(
        {name: rg.Similarities(own) for name, own in matrices.items()}, rg.Captions(IMAGE_OF_TEXT), **options
    )


def test_each_direction_is_ranked_by_its_own_matrix(matrices, cli):
    result, matches = captioned(matrices, name="x"), np.arange(10)[:, None] == IMAGE_OF_TEXT
    hits = [
        reference.stable(f"hit@{k}", -matrices[name], own).mean()
        for name, own in (("i2t", matches), ("t2i", matches.T))
        for k in (1, 5, 10)
    ]
    assert (result["t2i/hit@5"], result["rsum"]) == pytest.approx((hits[4], sum(hits)))
    np.savez("x.npz", scores_i2t=matrices["i2t"], scores_t2i=matrices["t2i"], image_of_text=IMAGE_OF_TEXT)
    assert cli("image-text", "x.npz", "--json").metrics == result.metrics


def test_cross_modal_hashing_equals_the_command_line(rng, cli):
    arrays = {
        name: rng.normal(size=(20 if name[0] == "q" else 70, 16))
        for name in ("q_img", "q_txt", "r_img", "r_txt")
    }
    labels = rng.integers(0, 3, 20), rng.integers(0, 3, 70)
    np.savez("x.npz", **arrays, q_l=labels[0], r_l=labels[1])
    assert cli("hashing", "x.npz", "-o", "x.json").code == 0
    scores = {
        "i2t": rg.Hamming(arrays["q_img"], arrays["r_txt"]),
        "t2i": rg.Hamming(arrays["q_txt"], arrays["r_img"]),
    }
    result = rg.evaluate(scores, rg.Labels(*labels), curves=["pr_radius", "pr_rank"], name="x")
    assert result == rg.load("x.json")
    assert rg.compare({"a": result, "b": rg.load("x.json")}, "map", resamples=20).cells["b"]["t2i/map"].p == 1


def test_directions_have_free_names_and_may_be_lists():
    lists = {"Sketch": rg.RankedLists([[0, 1]]), "photo": rg.RankedLists([[1, 0]])}
    result = rg.evaluate(lists, rg.Pairs([[0]]), ["sketch/hit@1", "mrr"])
    assert dict(result.metrics) == {"Sketch/hit@1": 1, "Sketch/mrr": 1, "photo/mrr": 0.5}
    both = rg.evaluate(
        {"i2t": rg.RankedLists([[0], [0]]), "t2i": rg.RankedLists([[0], [1]])}, rg.Captions(), "hit@1"
    )
    assert dict(both.metrics) == {"i2t/hit@1": 0.5, "t2i/hit@1": 1}


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (("i2t", "t2i"), "own queries × its own gallery"),
        (("i2t", "tti"), "Unknown direction"),
        (("a/b",), "without '/'"),
        ((), "empty"),
    ],
)
def test_dicts_that_do_not_fit_are_refused(names, message):
    with pytest.raises(rg.InputError, match=message):
        rg.evaluate(dict.fromkeys(names, rg.Distances(np.ones((10, 30)))), rg.Captions(IMAGE_OF_TEXT))


def test_one_direction_pairs_with_both(matrices):
    results = {"both": captioned(matrices), "one": captioned({"t2i": matrices["t2i"]})}
    assert rg.compare(results, "t2i/hit@1", resamples=20).cells["one"]["t2i/hit@1"].p == 1


def test_lists_of_unlike_depth_warn_only_without_a_cutoff():
    def results(metric):
        return {
            str(k): rg.evaluate(rg.RankedLists([range(k)] * 2), rg.Pairs([[0], [3]]), metric) for k in (2, 5)
        }

    with pytest.warns(rg.InputWarning, match="different depths"):
        rg.compare(results("map"), resamples=20)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        rg.compare(results("map@2"), resamples=20)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("clothes changing", "clothes_changing rule"),
        ("folds", "2 folds"),
        ("lists", "depth 2"),
        ("identities", "no cameras"),
        ("cameras", "1 junk"),
        ("one set", "each item queries"),
        ("some labels", "2 of the 4 queries"),
    ],
)
def test_a_result_names_every_rule(name, words):
    result = evaluations()[name]
    assert words in result.protocol
    assert result.signature.endswith(result.protocol)


def test_tags_and_groups_are_saved_and_recorded(matrices, tmp_path):
    sites = ["north"] * 4 + ["south"] * 6
    result = captioned(
        matrices,
        metrics=["rsum"],
        name="ours",
        tags={"dataset": "COCO", "seed": np.int64(1)},
        groups={"site": sites, "long": np.arange(30) % 2},
    )
    assert result.query_groups["t2i/site"].tolist() == ["north"] * 12 + ["south"] * 18
    assert list(result.query_groups) == ["i2t/image", "i2t/site", "t2i/image", "t2i/site", "t2i/long"]
    result.save(tmp_path / "x.json")
    first, *_, last = rg.load(tmp_path / "x.json").records()
    common = {"method": "ours", "dataset": "COCO", "seed": 1, "bits": None, "split": None}
    assert first == common | {"direction": "i2t", "metric": "hit@1", "value": result["i2t/hit@1"]}
    assert last == common | {"direction": None, "metric": "rsum", "value": result["rsum"]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tags": {"method": "x"}}, "name="),
        ({"tags": {"a": [1]}}, "text or a finite number"),
        ({"groups": {"site": [1]}}, "1 values, but there are 10 or 30"),
        ({"groups": {"image": range(10)}}, "kept for the truth"),
    ],
)
def test_bad_tags_and_groups_are_refused(options, message, matrices):
    with pytest.raises(rg.InputError, match=message):
        captioned(matrices, **options)


def test_tags_groups_and_choices_from_the_command_line(cli, rng):
    np.save("d.npy", rng.random((4, 4)))
    Path("sites.txt").write_text("site\nx\ny\nx\ny\n")
    flags = (
        "--tag",
        "seed=1",
        "--tag",
        "run=007",
        "--group",
        "site=sites.txt",
        "-o",
        "x.json",
        "--report",
        "x.html",
    )
    assert cli("reid", "--distances", "d.npy", *flags).code == 0
    result = rg.load("x.json")
    assert (result.tags, result.query_groups["site"].tolist()) == ({"seed": 1, "run": "007"}, list("xyxy"))
    assert "item i taken to match query i" in result.protocol
    assert "item i taken to match query i" in Path("x.html").read_text()
    assert "dataset=COCO" in cli("reid", "--distances", "d.npy", "--tag", "COCO").refusal


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.json", "[[2, -1, -1], [0, 3, -1], [1, -1, -1]]"),
        ("ragged.json", "[[2], [0, 3], [1]]"),
        ("p.txt", "2 -1 -1\n0 3 -1\n1 -1 -1\n"),
        ("p.csv", "query,item\n1,3\n0,2\n2,1\n1,0\n"),
        ("p.tsv", "0\t0\t1\t0\n1\t0\t0\t1\n0\t1\t0\t0\n"),
    ],
)
def test_pairs_from_the_command_line(name, text, cli):
    np.save("d.npy", np.tile(np.arange(4.0), (3, 1)))
    Path(name).write_text(text)
    Path("ignore.txt").write_text("0\n-1\n0\n")
    run = cli(
        "retrieval", "--distances", "d.npy", "--pairs", name, "--ignore", "ignore.txt", "-m", "map", "--json"
    )
    assert run.metrics["map"] == pytest.approx((1 / 2 + (1 + 2 / 4) / 2 + 1) / 3)


def test_rows_of_unequal_length_are_ranked_lists_but_no_scores(cli):
    Path("lists.json").write_text("[[3, 2], [], [1, 0, 2]]")
    Path("p.txt").write_text("2\n0\n1\n")
    run = cli("retrieval", "--ranked-lists", "lists.json", "--pairs", "p.txt", "-m", "hit@2", "--json")
    assert run.metrics["hit@2"] == pytest.approx(2 / 3)
    assert "differ in length" in cli("retrieval", "--distances", "lists.json", "--pairs", "p.txt").refusal


def test_a_matrix_of_grades_goes_with_ranked_lists(cli):
    np.save("lists.npy", [[3, 1], [0, 4]])
    np.save("grades.npy", [[0, 0, 0, 2, 0], [0, 0, 0, 0, 2]])
    run = cli("retrieval", "--ranked-lists", "lists.npy", "--pairs", "grades.npy", "-m", "mrr", "--json")
    assert run.metrics["mrr"] == (1 + 1 / 2) / 2


@pytest.mark.parametrize("text", ["0,1\n0,2\n2,3\n", "1,3,1\n0,2,2\n2,1,3\n", "query,item\n2,3\n0,1\n0,2\n"])
def test_rows_of_query_and_item_that_are_as_many_as_the_queries_are_questioned(text, cli):
    np.save("d.npy", np.tile(np.arange(4.0), (3, 1)))
    Path("p.csv").write_text(text)
    assert "may hold rows of" in cli("retrieval", "--distances", "d.npy", "--pairs", "p.csv").refusal


def test_identities_of_one_set(rng, cli):
    rows, ids, cameras = rng.normal(size=(30, 4)), np.arange(30) % 5, rng.integers(0, 3, 30)
    same = ids[:, None] == ids
    expected = reference.stable(
        "map", -reference.cosines(rows, rows), same, same & (cameras[:, None] == cameras)
    )
    result = rg.evaluate(rg.Cosine(rows), rg.Identities(ids, query_cameras=cameras), "map")
    np.testing.assert_allclose(result.per_query["map"], expected)
    np.savez("x.npz", query=rows, query_ids=ids, query_cameras=cameras)
    assert cli("reid", "x.npz", "--json").metrics["map"] == result["map"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("mAP@All", "map"), ("p@2", "precision@2"), ("MDR", "median_rank"), ("MnR", "mean_rank")],
)
def test_other_spellings(typed, meant):
    result = rg.evaluate(rg.Distances([[1, 2, 3]]), rg.Pairs([[1]]), typed)
    assert (list(result.metrics), result[typed]) == ([meant], result[meant])


def test_a_metric_from_a_later_version_loads(matrices, tmp_path):
    path = tmp_path / "x.json"
    captioned(matrices, curves="cmc").save(path)
    path.write_text(path.read_text().replace("hit@5", "novel@5").replace('/cmc"', '/new_curve"'))
    result = rg.load(path)
    assert result["i2t/novel@5"] == json.loads(path.read_text())["metrics"]["i2t/novel@5"]
    assert "t2i/novel@5" in str(result)
    assert rg.compare(result, resamples=20).cells["method 1"]["i2t/novel@5"].value == result["i2t/novel@5"]


def test_copies_and_pickles_still_answer_to_any_spelling(matrices):
    result = captioned(matrices)
    for other in deepcopy(result), pickle.loads(pickle.dumps(result)):
        assert (other, other["I2T/Rank@1"]) == (result, result["i2t/hit@1"])


@pytest.mark.extras
def test_metrics_go_into_a_checkpoint(matrices, tmp_path):
    torch, result = pytest.importorskip("torch"), captioned(matrices)
    torch.save([result.metrics, result.tie_range, result.records()], tmp_path / "x.pt")
    assert torch.load(tmp_path / "x.pt", weights_only=True) == [
        result.metrics,
        result.tie_range,
        result.records(),
    ]


def test_what_rows_of_unequal_length_may_hold(cli):
    def run(index):
        Path("lists.json").write_text(f"[[3, {index}], [], [1, 0, 2]]")
        return cli("retrieval", "--ranked-lists", "lists.json", "--pairs", "p.txt", "-m", "hit@2", "--json")

    Path("p.txt").write_text("2\n0\n1\n")
    assert run("2.0").metrics["hit@2"] == pytest.approx(2 / 3)
    for index, cause in [("2.5", "2.5"), ("NaN", "NaN"), ("null", "missing"), ('"2"', "strings")]:
        assert cause in run(index).refusal


def test_directions_with_codes_of_different_lengths(rng):
    scores = {
        name: rg.Hamming(rng.normal(size=(12, bits))) for name, bits in {"long": 16, "short": 8}.items()
    }
    truth = rg.Labels(np.arange(12) % 3)
    assert rg.evaluate(scores, truth).signature.endswith("long has 16 bits; short has 8 bits")
    with pytest.raises(rg.InputError, match="have 8 bits"):
        rg.evaluate(scores, truth, tags={"bits": 16})
