"""--qrels, --run and their names, candidates, positions, and --save-run."""

import json
from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg

QUERIES, ITEMS = ["q1", "007", "c"], ["a", "b", "c", "NA"]
# The queries rank a b c NA, then NA c b a, and then c a b NA.
SIMILARITIES = np.array([[4.0, 3, 2, 1], [1, 2, 3, 4], [3, 2, 4, 1]])
MRR = (1 / 2 + 1 + 1 / 2) / 3
NAMES = "--query-names q.txt --gallery-names g.txt"
FEATURES = f"retrieval --qrels qrels.json --query q.npy --gallery g.npy --measure dot {NAMES}"
PARTS = "retrieval --qrels qrels.json --query q.npy --query-names q.txt --gallery g1.npy --gallery g2.npy"


def write(path, lines):
    Path(path).write_text("".join(f"{line}\n" for line in lines))


def write_json(path, content):
    Path(path).write_text(json.dumps(content))


def read_json(path):
    return json.loads(Path(path).read_text())


@pytest.fixture
def command(cli):
    write_json("qrels.json", {"q1": {"b": 1}, "007": {"NA": 1}, "c": {"a": 1}})
    write_json(
        "run.json",
        {
            q: dict(zip(ITEMS, row, strict=True))
            for q, row in zip(QUERIES, SIMILARITIES.tolist(), strict=False)
        },
    )
    np.save("q.npy", SIMILARITIES)
    write("q.txt", QUERIES)
    for name, rows in ("g", slice(4)), ("g1", slice(1)), ("g2", slice(1, 4)):
        np.save(f"{name}.npy", np.eye(4)[rows])
        write(f"{name}.txt", ITEMS[rows])
    return lambda line: cli(*line.split())


@pytest.mark.parametrize(
    "line",
    [
        FEATURES,
        f"{PARTS} --gallery-names g1.txt --gallery-names g2.txt",
        f"{PARTS} --gallery-names g.txt",
        f"retrieval --qrels qrels.json --similarities q.npy {NAMES}",
        "retrieval --qrels qrels.json --run run.json",
        f"retrieval --qrels qrels.json --run run.json {NAMES}",
    ],
)
def test_every_way_in_gives_the_figure_and_records_its_files(line, command):
    ran = command(f"{line} -m mrr --json -o saved.json --keep-top 2")
    assert ran.metrics["mrr"] == pytest.approx(MRR)
    assert "not used" not in ran.err
    saved = rg.load("saved.json")
    assert saved.by_query("mrr") == {"q1": 0.5, "007": 1, "c": 0.5}
    assert saved.name == ("run" if "--run" in line else "q")
    recorded = json.dumps(saved.details.inputs)
    assert [word for word in line.split() if "." in word and word not in recorded] == []


def test_the_names_of_one_set_serve_both_sides(command):
    np.save("x.npy", [[0.0], [1], [3], [7]])
    write_json("qrels.json", {"a": ["c"], "NA": ["c"]})
    line = "retrieval --qrels qrels.json --query x.npy --query-names g.txt --measure euclidean -m mrr --json"
    assert command(line).metrics["mrr"] == 0.75


def test_the_command_that_inspect_gives_for_beirs_folder(command):
    Path("beir/qrels").mkdir(parents=True)
    write("beir/qrels/test.tsv", ["query-id\tcorpus-id\tscore", "q1\tb\t1", "c\ta\t1"])
    for path, names in ("beir/queries.jsonl", QUERIES), ("beir/corpus.jsonl", ITEMS):
        write(path, [json.dumps({"_id": name, "text": "some words"}) for name in names])
    line = command("inspect beir").out.splitlines()[-1].removeprefix("rankgauge")
    line = line.replace("QUERY", "q.npy").replace("GALLERY", "g.npy")
    assert command(f"{line} -m mrr --json").metrics["mrr"] == 0.75
    assert "test.tsv" in command("retrieval --qrels beir --run run.json").refusal


def test_the_queries_and_the_pool_of_m_beir_name_the_rows(command):
    write("q.jsonl", [json.dumps({"qid": name, "query_txt": "some words"}) for name in QUERIES])
    write("g.jsonl", [json.dumps({"txt": None, "img_path": "1.jpg", "did": name}) for name in ITEMS])
    assert "--query-names q.jsonl:qid" in command("inspect q.jsonl").out
    assert "--gallery-names g.jsonl:did" in command("inspect g.jsonl").out
    line = FEATURES.replace(".txt", ".jsonl")
    assert command(f"{line} -m mrr --json").metrics["mrr"] == pytest.approx(MRR)


def test_a_bundle_may_hold_the_names(command):
    np.savez("all.npz", query=SIMILARITIES, gallery=np.eye(4), query_names=QUERIES, gallery_names=ITEMS)
    assert command("retrieval all.npz --qrels qrels.json -m mrr --json").metrics["mrr"] == pytest.approx(MRR)


def test_a_study_of_runs_notices_new_judgments(command):
    Path("run.json").rename("run_1.json")
    line = "retrieval --qrels qrels.json --run run_{seed}.json -m mrr -o results"
    assert "1 evaluated" in command(line).err
    assert "1 up to date" in command(line).err
    write_json("qrels.json", {"q1": ["a"]})
    assert "1 evaluated" in command(line).err
    assert "for one evaluation" in command(f"{line} --save-run x.trec").refusal


def test_pictures_lie_under_the_image_root(command):
    Path("images").mkdir()
    write("g.txt", [f"{item}.jpg" for item in ITEMS])
    write_json("qrels.json", {query: ["a.jpg"] for query in QUERIES})
    assert command(f"{FEATURES} --image-root images --keep-top 2 -o saved.json").code == 0
    queries, gallery = rg.load("saved.json").details.items["sides"]
    assert (queries["root"], Path(gallery["root"]).name) == (None, "images")


def test_in_a_study_the_image_root_takes_the_fields(command):
    Path("images_coco").mkdir()
    Path("g.txt").unlink()
    write("g_coco.txt", [f"{item}.jpg" for item in ITEMS])
    write_json("qrels.json", {query: ["a.jpg"] for query in QUERIES})
    line = FEATURES.replace("g.txt", "g_{dataset}.txt")
    assert command(f"{line} --image-root images_{{dataset}} --keep-top 2 -o results").code == 0
    (saved,) = Path("results").iterdir()
    assert Path(rg.load(saved).details.items["sides"][1]["root"]).name == "images_coco"


def test_candidates_and_ignored_items_by_name(command):
    write_json("lists.json", {"q1": ["b", "c"], "007": ["a"], "c": ["a", "c", "b"]})
    write_json("junk.json", {"c": ["c"]})
    line = f"{FEATURES} --candidates lists.json -m mrr --json -o saved.json --save-run top.json"
    assert command(line).metrics["mrr"] == pytest.approx((1 + 0 + 1 / 2) / 3)
    assert command(f"{line} --ignore junk.json").metrics["mrr"] == pytest.approx(2 / 3)
    assert read_json("top.json") == {"q1": {"b": 3, "c": 2}, "007": {"a": 1}, "c": {"a": 3, "b": 2}}


@pytest.mark.parametrize("lists", [[[1, 2], [0], [0, 2, 1]], [[0, 1, 1, 0], [1, 0, 0, 0], [1, 1, 1, 0]]])
def test_candidates_as_indices_or_a_mask(lists, command):
    write_json("lists.json", lists)
    write("pairs.txt", [1, 3, 0])
    line = "retrieval --similarities q.npy --pairs pairs.txt --candidates lists.json -m mrr --json -o r.json"
    assert command(line).metrics["mrr"] == pytest.approx((1 + 0 + 1 / 2) / 3)


def test_a_saved_run_follows_the_convention_and_reads_back(command):
    assert command(f"{FEATURES} --preset beir --save-run top.trec --depth 2").code == 0
    lines = [line.split() for line in Path("top.trec").read_text().splitlines()]
    assert [line[2:5] for line in lines if line[0] == "c"] == [["a", "1", "3.0"], ["b", "2", "2.0"]]
    again = command("retrieval --qrels qrels.json --run top.trec -m mrr --json")
    assert again.metrics["mrr"] == pytest.approx((1 / 2 + 1 + 1) / 3)


def test_names_that_a_run_cannot_hold_are_refused_before_anything_is_written(command):
    write("g.txt", ["a", "b", "c d", "NA"])
    assert "'c d'" in command(f"{FEATURES} --save-run top.trec -o saved.json").refusal
    assert not Path("saved.json").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{PARTS} --gallery-names g2.txt --gallery-names g1.txt", "g2.txt has 3 names, but g1.npy has 1"),
        (f"{PARTS} --gallery-names g1.txt --gallery-names g.txt", "g.txt repeats the name 'a' of g1.txt"),
        (f"{PARTS} --gallery-names g1.txt --gallery-names g1.txt", "repeats the name 'a'"),
        (f"{PARTS} --gallery-names g2.txt", "4 rows, but there are 3 items in their names"),
        (PARTS, "--gallery-names is missing"),
        (f"retrieval --qrels qrels.json --similarities g.npy {NAMES}", "query_names has 3 names"),
        ("retrieval --qrels qrels.json", "Give --run, or"),
        ("retrieval --run run.json", "--run needs --qrels"),
        ("retrieval --query q.npy --query-labels q.txt --save-run x.trec", "--save-run needs --qrels"),
        ("retrieval --query q.npy --query-labels q.txt --candidates run.json", "goes with --pairs"),
        (f"{FEATURES} --run run.json", "either --run or --query"),
        (f"{FEATURES} --pairs q.txt", "either --qrels or --pairs"),
        (f"{FEATURES} --radius 3", "either --qrels or --radius"),
        (f"{FEATURES} --depth 3", "needs that flag"),
        (f"{FEATURES} --save-run x.trec --depth 0", "--depth"),
        (f"{FEATURES} --save-run qrels.json", "also an input"),
        (f"{FEATURES} --save-run x.json -o x.json", "another output"),
        (f"{FEATURES} --save-run x.npy", "Name it .json or .trec"),
        ("retrieval --query q.npy --query-positions q.npy", "--radius is missing"),
        (
            "retrieval --query q.npy --query-positions q.npy --radius 2 --geographic",
            "in q.npy: With --geographic",
        ),
        ("retrieval --query q.npy --radius 2", "--query-positions is missing"),
    ],
)
def test_refusals(line, message, command):
    assert message in command(line).refusal


def test_frame_numbers_as_positions(command):
    write("at.txt", [10, 20, 90])
    write("frames.txt", [0, 11, 22, 23])
    line = "retrieval --similarities q.npy --query-positions at.txt --gallery-positions frames.txt --radius 2"
    assert command(f"{line} -m mrr --json").metrics["mrr"] == pytest.approx((1 / 2 + 1 / 2 + 0) / 3)


@pytest.mark.parametrize("header", ["lat,lon", "longitude,latitude"])
def test_a_header_tells_latitude_from_longitude(header, command):
    """At 60° north, a thousandth of a degree is 56 m to the east and 111 m to the north."""
    step = 1 if header == "lat,lon" else -1
    gallery = [(60.001, 10.5), (60.0, 10.501), (61.5, 11.5), (62.5, 12.5)]
    for path, places in ("at.csv", [(60.0, 10.5)] * 3), ("places.csv", gallery):
        write(path, [header, *(",".join(map(str, place[::step])) for place in places)])
    line = "retrieval --similarities q.npy --query-positions at.csv --gallery-positions places.csv"
    found = command(f"{line} --radius 60 --geographic -m mrr --json").metrics["mrr"]
    assert found == pytest.approx((1 / 2 + 1 / 3 + 1 / 3) / 3)
