"""Patterns: which runs they find, what those are called, and what is printed."""

import json
from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg
from rankgauge.cli.patterns import find_runs, name_in
from rankgauge.cli.printing import curve_text
from tests.study_files import LABELS, PATTERN, codes, write_run, write_study

pytestmark = pytest.mark.slow


def test_fields_become_names_and_tags(cli):
    write_study()
    run = cli("hashing", PATTERN, "-m", "map", "--tag", "note=x", "-o", "out/results", "--json")
    printed = json.loads(run.out)
    assert (run.code, printed["failed"], len(printed["results"])) == (0, [], 4)
    for own in printed["results"]:
        with np.load(own["input"]) as arrays:
            expected = rg.evaluate(rg.Hamming(arrays["qB"], arrays["rB"]), rg.Labels(*LABELS), "map")
        assert own["input"] == PATTERN.format(method=own["name"], **own["tags"])
        assert own["metrics"]["map"] == rg.load(own["output"])["map"] == pytest.approx(expected["map"])
    saved = rg.load("out/results/deep_hash_bits=16_dataset=coco_note=x_seed=1.json")
    assert (saved.name, saved.tags) == ("deep_hash", {"dataset": "coco", "bits": 16, "seed": 1, "note": "x"})


def test_text_has_a_line_for_each_run_and_one_bar(cli):
    write_study()
    run = cli("hashing", PATTERN, "-m", "map", "--progress")
    rows = [line.split() for line in run.out.splitlines()]
    assert rows[0] == ["method", "dataset", "bits", "seed", "map"]
    assert [(row[0], row[2]) for row in rows[1:]] == [
        (m, b) for m in ("deep_hash", "lsh") for b in ("8", "16")
    ]
    assert run.err.count("━━━ 100%") == 1
    assert run.err.count("tie range") == 1
    assert cli("hashing", PATTERN, "--curve", "pr_radius").out.count("radius  precision") == 4


def test_other_inputs_take_the_fields(cli):
    Path("labels").mkdir()
    for dataset, labels in (("a", LABELS[1]), ("b", np.zeros(30))):
        np.savez(f"labels/{dataset}.npz", test=labels[:6], other=labels)
    np.savez("all.npz", a=LABELS[1], b=np.zeros(30))
    for dataset in "abc":
        np.save(f"ours_{dataset}.npy", LABELS[0][:, None] != LABELS[1])
    flags = ["--query-labels", "labels/{dataset}.npz:test", "--gallery-labels", "all.npz:{dataset}"]
    flags += ["--group", "site=labels/{dataset}.npz:test"]
    run = cli("retrieval", "--distances", "ours_{dataset}.npy", *flags, "-m", "map", "--json")
    printed = json.loads(run.out)
    assert [(own["name"], own["metrics"]["map"]) for own in printed["results"]] == [("ours", 1), ("ours", 1)]
    assert (run.code, [own["input"] for own in printed["failed"]]) == (2, ["ours_c.npy"])
    assert "labels/c.npz" in printed["failed"][0]["error"]


@pytest.mark.parametrize(
    "command",
    [
        ["retrieval", "--query", "{method}.npy", "--query-labels", "ids.npy"],
        ["reid", "--query", "{method}.npy", "--query-ids", "ids.npy"],
        ["image-text", "--images", "{method}.npy", "--texts", "{method}.npy"],
    ],
    ids=lambda command: command[0],
)
def test_each_command_gives_what_it_gives_for_one_file(command, cli):
    Path("f").mkdir()
    np.save("f/ours.npy", codes(8, 0)[1])
    np.save("ids.npy", LABELS[1])
    study = json.loads(cli(*(word.replace("{", "f/{") for word in command), "--json").out)
    single = json.loads(cli(*(word.format(method="f/ours") for word in command), "--json").out)
    assert [{key: own[key] for key in single} for own in study["results"]] == [single]


def test_bad_files_are_reported_and_the_rest_go_on(cli):
    write_study()
    Path("runs/coco/broken_8_1.npz").write_bytes(b"PK")
    Path("runs/coco/._lsh_8_1.npz").write_bytes(b"of macOS")
    write_run("runs/coco/lsh_32_1.npz", 16)
    run = cli("hashing", PATTERN, "-o", "results")
    assert (run.code, len(list(Path("results").iterdir()))) == (2, 4)
    assert "rankgauge: runs/coco/broken_8_1.npz: " in run.err
    assert "runs/coco/lsh_32_1.npz: The tag bits is 32, but the codes have 16 bits." in run.err
    assert "4 evaluated, 0 up to date, 2 failed" in run.err


def test_a_path_that_exists_is_no_pattern(cli):
    write_run("{odd}/{method}.npz", 8)
    write_run("{odd}/ours.npz", 8)
    assert json.loads(cli("hashing", "{odd}/{method}.npz", "--json").out)["name"] == "{method}"
    assert [run.values for run in find_runs(["{odd}/o{rest}.npz"])] == [{"rest": "urs"}]


def test_how_names_split(cli):
    for name in ("nus_wide_ours", "coco_ours", "[a]/x/x_1", "[a]/x/y_1", "l/1", "l/2"):
        write_run(f"{name}.npz", 8)
    clear, unclear = find_runs(["{dataset}_{method}.npz:qB"])
    assert (clear.values, clear.problem) == ({"dataset": "coco", "method": "ours"}, None)
    assert "'nus' or 'nus_wide'" in unclear.problem
    runs = find_runs(["l/{noise}.npz", "[a]/{method}/{method}_{seed}.npz"])
    assert [run.values for run in runs] == [{"method": "x", "seed": "1", "noise": own} for own in "12"]
    patterns = ["runs/ours_{bits}bits_seed{seed}.mat", "ours/{seed}.npz:q", "{dataset}-ours.npy"]
    assert set(map(name_in, patterns)) == {"ours"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["rusn/{method}.npz"], "No file matches rusn/{method}.npz"),
        (["runs/{split}/{method}.npz"], "{split}"),
        ([PATTERN, "-o", "result.json"], "names a folder"),
        ([PATTERN, "--name", "x"], "leave out --name"),
        ([PATTERN, "--tag", "seed=2"], "both a field"),
        ([PATTERN, "--report", "r.html"], "rankgauge report"),
        ([PATTERN, "--query-labels", "l/{data}.npy"], "{data}"),
        ([PATTERN, "-m", "mpa"], "mpa"),
    ],
)
def test_refusals(arguments, cause, cli):
    write_study()
    assert cause in cli("hashing", *arguments).refusal


def test_a_curve_by_threshold_is_thinned_and_keeps_small_rates():
    rates = np.arange(1, 100_001) / 100_000
    text = curve_text({"threshold": 1 - np.arange(100_000) / 4, "far": rates, "tar": rates**0})
    rows = [line.split() for line in text.splitlines()]
    assert rows[:2] == [["threshold", "far", "(%)", "tar"], ["1.0", "0.001", "100.00"]]
    assert rows[-1] == ["-24998.75", "100.00", "100.00"]
    assert len(rows) < 40


def test_the_image_root_takes_the_fields_and_saved_histograms_are_not_printed(cli):
    np.save("ids.npy", [0, 0, 1, 1])
    Path("names.txt").write_text("a.jpg\nb.jpg\nc.jpg\nd.jpg\n")
    for dataset in "xy":
        np.save(f"ours_{dataset}.npy", np.eye(4) + 1)
        Path(f"images/{dataset}").mkdir(parents=True)
    flags = ["--query-labels", "ids.npy", "--query-names", "names.txt", "--image-root", "images/{dataset}"]
    flags += ["--keep-top", 1, "--curve", "score_histogram", "-o", "out"]
    run = cli("retrieval", "--query", "ours_{dataset}.npy", *flags)
    assert (run.code, len(run.out.splitlines())) == (0, 3)
    for dataset in "xy":
        saved = rg.load(f"out/ours_dataset={dataset}.json")
        assert Path(saved.details.items["sides"][0]["root"]).name == dataset
        assert "score_histogram" in saved.curves
