"""What `rankgauge protocol` takes besides features, and what can be done with its results."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import rankgauge as rg
from rankgauge.protocols.registry import PROTOCOLS
from tests.protocols.cases import BY_NAME, each
from tests.support import ROOT, assert_same

pytestmark = pytest.mark.filterwarnings("ignore::rankgauge.InputWarning")


def command(name, *flags):
    return "protocol", name, "--annotations", BY_NAME[name].annotations, *flags


def test_every_protocol_is_listed_and_documented(cli):
    assert [line.split()[0] for line in cli("protocol").out.splitlines()[1:]] == list(PROTOCOLS)
    page = (ROOT / "docs" / "protocols.md").read_text(encoding="utf-8")
    assert [name for name in PROTOCOLS if f"| `protocol {name} " not in page] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("protocol", "sysu-mm1"), "Did you mean 'sysu-mm01'?"),
        (("protocol", "--features", "x.npy"), "name is missing"),
        (("protocol", "cirr", "--query", "x.npy"), "expects the root, with captions/"),
        (command("vehicleid"), "features are missing"),
        (command("vehicleid", "--features", "x.npy"), "have 7 rows, but vehicleid expects 304 images"),
        (command("vehicleid", "--features", "x.npy", "--query", "x.npy"), "either --features or --query"),
        (command("mars", "--run", "x.npy"), "but a run must be text"),
        (command("trec"), "--run is missing"),
    ],
)
def test_refusals(arguments, message, cli):
    np.save("x.npy", np.ones((7, 3)))
    assert message in cli(*arguments).refusal


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_a_matrix_either_way_round(turn, cli):
    case = BY_NAME["msvd"]
    videos, texts = case.features()
    np.save("scores.npy", turn(videos @ texts.T))
    case.check(cli(*command("msvd", "--similarities", "scores.npy", "--json")).metrics, {})


def test_a_bundle_with_a_matrix_for_each_direction(cli):
    case = BY_NAME["msvd"]
    videos, texts = case.features()
    np.savez("both.npz", scores_i2t=videos @ texts.T, scores_t2i=texts @ videos.T)
    case.check(cli(*command("msvd", "both.npz", "--json")).metrics, {})


def test_ranked_lists_of_one_direction(cli):
    case = BY_NAME["cuhk-pedes"]
    np.save("lists.npy", rg.top_k(rg.Cosine(*case.features()[::-1]), 10)[0])
    metrics = cli(*command("cuhk-pedes", "--ranked-lists", "lists.npy", "-m", "hit@5", "--json")).metrics
    assert metrics == pytest.approx({"t2i/hit@5": case.expected["t2i/hit@5"]}, abs=2e-6)


def test_a_correction_is_fitted_to_each_split(cli):
    case = BY_NAME["prcc"]
    (features,), paths = case.features(), case.names()["names"]
    order = np.argsort(paths)
    features, (cameras, ids) = features[order], np.array([path.split("/")[2:4] for path in paths[order]]).T
    query, gallery = cameras == "C", cameras == "A"
    expected = rg.evaluate(
        rg.KReciprocal(rg.Cosine(features[query], features[gallery])), rg.Identities(ids[query], ids[gallery])
    )
    result = rg.evaluate(rg.KReciprocal(rg.Cosine(features)), case.truth(names=paths[order]))
    assert result["clothes-changing/map"] == pytest.approx(expected["map"], abs=1e-12)
    assert cli(*case.arguments, "--rerank", "--json").metrics == pytest.approx(result.metrics, abs=1e-12)


def test_a_report_finds_images_whose_names_lack_a_folder_and_an_extension(cli):
    Path("list.txt").write_text("01 1\n02 1\n03 2\n04 2\n")
    np.save("features.npy", [[1, 0], [1, 0.1], [0, 1], [0.1, 1]])
    Path("data/image").mkdir(parents=True)
    for number in range(1, 5):
        Image.new("RGB", (4, 4)).save(f"data/image/0{number}.png")
    flags = "--annotations list.txt --features features.npy --report report.html --image-root data"
    run = cli("protocol", "vehicleid", *flags.split())
    assert "by name only" not in run.err
    assert "data:image/jpeg" in Path("report.html").read_text(encoding="utf-8")


def test_a_result_is_named_after_its_scores_and_records_the_annotations(cli):
    run = cli(*BY_NAME["sysu-mm01"].arguments, "-o", "result.json", "--json")
    assert json.loads(run.out)["name"] == "features"
    assert "the protocol sysu-mm01" in json.loads(run.out)["protocol"]
    recorded = {Path(record["path"]).name for record in rg.load("result.json").details.inputs["files"]}
    assert recorded == {"features.npy", "paths.txt", "test_id.txt"}


def test_a_study_notices_changed_annotations_but_not_new_runs(cli):
    shutil.copytree(BY_NAME["cirr"].annotations, "cirr")
    study = ("protocol", "cirr", "cirr/{method}.npz", "--annotations", "cirr", "-o", "results")
    assert "1 evaluated" in cli(*study).err
    shutil.copy("cirr/features.npz", "cirr/other.npz")
    assert "1 evaluated, 1 up to date" in cli(*study).err
    captions = Path("cirr/captions/cap.rc2.val.json")
    captions.write_text(captions.read_text().replace("change 0", "changed"))
    assert "2 evaluated" in cli(*study).err


@each([BY_NAME[name] for name in ("vehicleid", "fashioniq", "msvd", "trec")])
def test_results_save_load_and_compare(case, tmp_path):
    result = rg.evaluate(*case.inputs(), name="ours")
    result.save(tmp_path / "result.json")
    loaded = rg.load(tmp_path / "result.json")
    assert_same(loaded, result, 1e-6)
    np.testing.assert_equal(loaded.trials, result.trials)
    key = next(iter(case.expected))
    assert f"{100 * case.expected[key]:.2f}" in str(rg.compare({"a": result, "b": loaded}, key, resamples=20))
