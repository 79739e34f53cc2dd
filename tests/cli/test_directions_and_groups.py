"""A study's runs of one direction, and the figures that --group prints."""

import json
from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg

# With these as images × texts, hit@1 is 1 from images to texts and 0.5 the other way, or the reverse.
BEST_FOR = {"i2t": np.array([[0.9, 0.8], [0.1, 0.7]]), "t2i": np.array([[0.9, 0.1], [0.8, 0.7]])}


def cells(cli):
    records = json.loads(cli("compare", "out", "-m", "hit@1", "--json").out)["cells"]
    return sorted((each["method"], each["direction"], each["value"]) for each in records)


def test_each_direction_has_its_best_epoch(cli):
    for direction, scores in BEST_FOR.items():
        np.save(f"ours_{direction}.npy", scores)
    command = ["image-text", "--similarities", "{method}_{direction}.npy", "-m", "hit@1", "-o", "out"]
    rows = [line.split() for line in cli(*command).out.splitlines()]
    assert rows == [["method", "direction", "hit@1"], ["ours", "i2t", "100.00"], ["ours", "t2i", "100.00"]]
    assert cells(cli) == [("ours", "i2t", 1), ("ours", "t2i", 1)]
    assert "0 evaluated, 2 up to date" in cli(*command).err
    assert "leave out --direction" in cli(*command, "--direction", "i2t").refusal
    np.save("ours_best.npy", BEST_FOR["i2t"])
    assert "Choose from: i2t, t2i" in cli(*command).err


def test_a_bundle_of_both_directions_counts_for_the_one_that_it_is_named_after(cli):
    for name, scores in {**BEST_FOR, "last": BEST_FOR["i2t"]}.items():
        np.savez(f"ours_{name}.npz", scores_i2t=scores, scores_t2i=scores.T)
    np.save("labels.npy", [0, 1])
    labels = ["--query-labels", "labels.npy", "--gallery-labels", "labels.npy"]
    run = cli("retrieval", "{method}_{direction}.npz", *labels, "-m", "hit@1", "-o", "out", "--json")
    printed = json.loads(run.out)
    hits = [[item for item in each["metrics"].items() if "hit" in item[0]] for each in printed["results"]]
    assert hits == [[("i2t/hit@1", 1)], [("t2i/hit@1", 1)]]
    assert "Unknown direction 'last'" in printed["failed"][0]["error"]
    assert cells(cli) == [("ours", "i2t", 1), ("ours", "t2i", 1)]


def test_directions_of_a_plain_truth_as_in_regdb(cli):
    np.save("ids.npy", [0, 1])
    for trial in (1, 2):
        np.save(f"ours_v2t_{trial}.npy", BEST_FOR["i2t"])
        np.save(f"ours_t2v_{trial}.npy", BEST_FOR["i2t" if trial == 1 else "t2i"])
    ids = ["--query-ids", "ids.npy", "--gallery-ids", "ids.npy"]
    assert cli("reid", "--similarities", "{method}_{direction}_{trial}.npy", *ids, "-o", "out").code == 0
    assert cells(cli) == [("ours", "t2v", 0.75), ("ours", "v2t", 1)]


def test_one_direction_never_replaces_the_other(cli):
    np.save("ours.npy", BEST_FOR["i2t"])
    Path("out").mkdir()
    earlier = rg.evaluate(rg.Similarities(BEST_FOR["i2t"]), rg.Captions(direction="i2t"), name="ours")
    earlier.save("out/ours.json")  # where release 0.2.0 saved it
    for direction in ("t2i", "i2t"):
        cli("image-text", "--similarities", "{method}.npy", "--direction", direction, "-o", "out")
        assert cells(cli) == [("ours", "i2t", 1), ("ours", "t2i", 0.5)]
    assert len(list(Path("out").iterdir())) == 2


@pytest.fixture
def grouped():
    """The matches rank 1, 2, 2 and 2."""
    np.save("ours.npy", [[1, 2], [2, 1], [2, 1], [2, 1]])
    np.save("better.npy", [[1, 2]] * 4)
    np.save("pairs.npy", [[0]] * 4)
    np.save("sites.npy", ["north", "north", "south\x1b", "south\x1b"])
    return ["--pairs", "pairs.npy", "--group", "site=sites.npy", "-m", "map,mean_rank,eer"]


def test_each_group_has_its_figures(cli, grouped):
    table = cli("retrieval", "--distances", "ours.npy", *grouped).out.split("\n\n")[1]
    assert [line.split() for line in table.splitlines()] == [
        ["site", "queries", "map", "mean_rank"],
        ["north", "2", "75.00", "1.50"],
        ["south", "2", "50.00", "2.00"],
    ]
    first, _ = json.loads(cli("retrieval", "--distances", "ours.npy", *grouped, "--json").out)["groups"]
    expected = {"group": "site", "value": "north", "scope": "", "queries": 2}
    assert first == expected | {"metrics": {"map": 0.75, "mean_rank": 1.5}}


def test_a_study_has_one_table_for_a_group(cli, grouped):
    for name in ("ours", "better"):
        Path(f"{name}.npy").rename(f"run_{name}.npy")
    table = cli("retrieval", "--distances", "run_{method}.npy", *grouped).out.split("\n\n")[1]
    assert [line.split()[:4] for line in table.splitlines()[::3]] == [
        ["method", "site", "queries", "map"],
        ["ours", "north", "2", "75.00"],
    ]
