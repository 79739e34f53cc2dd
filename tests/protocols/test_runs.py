"""Runs into and out of protocols, and the files that the servers of CIRCO and CIRR take."""

import json
from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg
from tests.protocols.cases import BY_NAME, FEATURE_CASES, each

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::rankgauge.InputWarning")]
TAKE_A_RUN = {"mars", "mars-torchreid", "prcc", "ltcc", "cirr", "circo", "revisitop", "vpr"}


def write_json(path, content):
    Path(path).parent.mkdir(exist_ok=True, parents=True)
    Path(path).write_text(json.dumps(content))


def read_json(path):
    return json.loads(Path(path).read_text())


def run_flags(case):
    """Only the annotations, or the names where the protocol needs them."""
    flags = ["annotations"] * bool(case.annotations)
    if not flags or case.name.startswith(("sysu", "llcm")):
        flags += ["names", "query-names", "gallery-names"]
    return [
        "protocol",
        case.name,
        *(word for flag in flags for path in case.flag(flag) for word in (f"--{flag}", path)),
    ]


@each(FEATURE_CASES)
def test_a_whole_run_gives_the_kits_figures_or_is_refused(case, cli):
    saving = cli(*case.arguments, "--save-run", "run.json", "--depth", 100_000)
    if case.name not in TAKE_A_RUN:
        assert saving.code == 0 or "distinct names" in saving.refusal
        Path("run.json").touch()
        assert "several directions or galleries" in cli(*run_flags(case), "--run", "run.json").refusal
        return
    assert saving.code == 0, saving.err
    assert ("holds only" in saving.err) == (case.name == "cirr")
    ran = cli(*run_flags(case), "--run", "run.json", "--json")
    expected = {name: value for name, value in case.expected.items() if not name.startswith("subset/")}
    assert {name: ran.metrics[name] for name in expected} == pytest.approx(expected, abs=2e-6)
    assert ("narrower gallery" in ran.err) == (case.name == "cirr")


def test_the_radius_of_vpr(cli):
    Path("q.txt").write_text("@0@0@.jpg")
    Path("g.txt").write_text("@0@30@.jpg\n@0@20@.jpg\n@0@900@.jpg")
    np.save("scores.npy", [[2.0, 1, 3]])
    line = [
        "protocol",
        "vpr",
        "--query-names",
        "q.txt",
        "--gallery-names",
        "g.txt",
        "--similarities",
        "scores.npy",
        "-m",
        "mrr",
        "--json",
    ]
    assert cli(*line).metrics["mrr"] == pytest.approx(1 / 3)
    assert cli(*line, "--radius", 30).metrics["mrr"] == 0.5
    assert "Only the protocol vpr" in cli(*BY_NAME["mars"].arguments, "--radius", 30).refusal


class TestServers:
    """Query 0 ranks the 60 images in their order, and query 1 in reverse. The rows come shuffled."""

    IMAGES = tuple(f"test1-{number}-img0" for number in range(60))
    SCORES = "--similarities scores.npy --query-names q.txt"
    CIRCO = f"protocol circo --annotations circo {SCORES} --gallery-names ids.txt"
    CIRR = f"protocol cirr --annotations cirr {SCORES} --gallery-names g.txt"

    @pytest.fixture(autouse=True)
    def files(self, cli, rng):
        order = rng.permutation(60)
        np.save("scores.npy", np.array([order, -order], float))
        Path("q.txt").write_text("1\n0")
        Path("ids.txt").write_text("\n".join(f"unlabeled2017/{100 + image:012}.jpg" for image in order))
        Path("g.txt").write_text("\n".join(f"test1/{self.IMAGES[image]}.png" for image in order))
        write_json("circo/annotations/test.json", [{"id": n, "reference_img_id": 101} for n in (0, 1)])
        write_json("cirr/image_splits/split.rc2.test1.json", dict.fromkeys(self.IMAGES, "a path"))
        members = {"members": [self.IMAGES[image] for image in (30, 1, 58, 7, 9, 44)]}
        entries = [{"pairid": n, "reference": self.IMAGES[[1, 58][n]], "img_set": members} for n in (0, 1)]
        write_json("cirr/captions/cap.rc2.test1.json", entries)

    def test_circo(self, cli):
        assert cli(*self.CIRCO.split(), "--save-run", "ours.json").out == "ours.json\n"
        assert read_json("ours.json") == {"0": list(range(100, 150)), "1": list(range(159, 109, -1))}

    def test_circo_from_a_run(self, cli):
        write_json("run.json", {"1": {"7.jpg": 0.1, "101.jpg": 0.2}, "0": ["000009.jpg"]})
        line = ["protocol", "circo", "--annotations", "circo", "--run", "run.json", "--save-run", "ours.json"]
        assert "lack some of the server's 50" in cli(*line).err
        assert read_json("ours.json") == {"0": [9], "1": [101, 7]}
        write_json("run.json", {"1": [7]})
        assert "needs every query" in cli(*line).refusal

    @pytest.mark.parametrize("flags", ["cirr", "cirr --split test1", "cirr/captions/cap.rc2.test1.json"])
    def test_cirr(self, flags, cli):
        if flags != "cirr":
            write_json("cirr/captions/cap.rc2.val.json", [])
        line = self.CIRR.replace("--annotations cirr", f"--annotations {flags}")
        assert cli(*line.split(), "--save-run", "ours.json").code == 0
        tops = {
            "recall": ([0, *range(2, 51)], [59, *range(57, 8, -1)]),
            "recall_subset": ([7, 9, 30], [44, 30, 9]),
        }
        for metric, top in tops.items():
            lists = {str(query): [self.IMAGES[image] for image in top[query]] for query in (0, 1)}
            assert read_json(f"ours_{metric}.json") == {"version": "rc2", "metric": metric, **lists}
        assert not Path("ours.json").exists()

    def test_neither_file_appears_unless_both_can(self, cli):
        Path("ours_recall_subset.json").mkdir()
        assert "a folder" in cli(*self.CIRR.split(), "--save-run", "ours.json").refusal
        assert not Path("ours_recall.json").exists()

    @pytest.mark.parametrize("line", [CIRCO, CIRR])
    @pytest.mark.parametrize(
        ("flags", "message"),
        [
            ("", "has no answers, so only its server"),
            ("--save-run x.json -o result.json", "Leave out --output"),
            ("--save-run x.json --depth 5", "Leave out --depth"),
            ("--save-run x.trec", "takes JSON"),
            ("--save-run x.json --split val", "holds no"),
            ("--save-run x.json --split train", "Unknown split"),
        ],
    )
    def test_refusals(self, line, flags, message, cli):
        assert message in cli(*f"{line} {flags}".split()).refusal

    def test_in_python_a_test_split_serves_only_top_k(self):
        truth, scores = rg.protocol("cirr", "cirr", split="test"), rg.Distances([np.arange(60.0)] * 2)
        assert rg.top_k(scores, 2, truth=truth)[0].tolist() == [[0, 2], [0, 1]]
        with pytest.raises(rg.InputError, match="has no answers"):
            rg.evaluate(scores, truth)
