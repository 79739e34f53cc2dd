"""Only what changed is evaluated again, and a result whose input has changed is named."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg
from rankgauge.cli import study
from rankgauge.reports import gather
from tests.study_files import LABELS, PATTERN, codes, write_run, write_study

pytestmark = pytest.mark.slow

LSH = "runs/coco/lsh_8_1.npz"


@pytest.fixture
def evaluated(cli):
    """Runs the study, and gives the inputs whose results were written."""
    write_study()

    def stamps():
        return {str(path): (path.stat().st_ino, path.stat().st_mtime_ns) for path in Path().glob("results/*")}

    def run(*flags, command="hashing", pattern=PATTERN):
        before, run = stamps(), cli(command, pattern, "-o", "results", "--json", *flags)
        assert run.code == 0, run.err
        results, after = json.loads(run.out)["results"], stamps()
        assert all(
            own["up_to_date"] == (before.get(own["output"]) == after[own["output"]]) for own in results
        )
        return [own["input"] for own in results if not own["up_to_date"]]

    return run


def test_only_changed_files_are_evaluated_again(evaluated):
    assert len(evaluated()) == 4
    assert evaluated() == evaluated(pattern=f"./{PATTERN}") == []
    assert evaluated("--explain") == []
    os.utime(LSH, (1, 1))
    assert evaluated() == gather(["results"]).warnings == []
    assert len(evaluated("--force")) == 4
    write_run(LSH, 8, seed=9)
    os.utime(LSH, (1, 1))  # The size and the time are as they were.
    (warning,) = gather(["results"]).warnings
    assert warning.startswith(f"{LSH} has changed since results/lsh_bits=8")
    assert evaluated() == [LSH]
    assert gather(["results"]).warnings == []


def test_kept_results_print_as_new_ones(cli):
    write_study()
    command = ["hashing", PATTERN, "-o", "results", "--curve", "pr_rank", "--confusion", "2"]
    assert cli(*command).out == cli(*command).out
    assert cli(*command[:4]).out == cli(*command[:4]).out


@pytest.mark.parametrize(
    "flags",
    [["-m", "hit@1"], ["--preset", "dcmh"], ["--measure", "dot"], ["--query-labels", f"{LSH}:qL"]],
    ids=lambda flags: flags[0],
)
def test_options_count(flags, evaluated):
    counts = [len(evaluated(*own, command="retrieval")) for own in ([], flags, flags, [])]
    assert counts == [4, 4, 0, 4]


def test_the_command_the_version_and_damage_count(evaluated, monkeypatch):
    evaluated(command="retrieval")
    assert len(evaluated()) == 4
    Path("results/lsh_bits=8_dataset=coco_seed=1.json").write_text('{"format_version":2,')
    with pytest.raises(rg.InputError, match="lsh_bits=8"):
        gather(["results"])
    assert evaluated() == [LSH]
    monkeypatch.setattr(study, "__version__", "99")
    assert len(evaluated()) == 4


def test_a_shared_file_counts_for_all_and_is_named_once(evaluated):
    np.save("labels.npy", LABELS[0])
    evaluated("--query-labels", "labels.npy")
    np.save("labels.npy", LABELS[0][::-1])
    (warning,) = gather(["results"]).warnings
    assert warning.startswith("labels.npy has changed")
    assert len(evaluated("--query-labels", "labels.npy")) == 4


def test_a_project_moves_whole(evaluated, monkeypatch):
    evaluated()
    for folder in ("runs", "results"):
        shutil.copytree(folder, f"elsewhere/{folder}", copy_function=shutil.copy)
    write_run(LSH, 8, seed=9)
    monkeypatch.chdir("elsewhere")
    assert evaluated() == gather(["results"]).warnings == []
    shutil.rmtree("runs")
    assert gather(["results"]).warnings == []


def test_an_interruption_loses_no_finished_result(evaluated, cli, monkeypatch):
    save = rg.Result.save

    def save_until_lsh(result, path):
        if result.name == "lsh":
            raise KeyboardInterrupt
        save(result, path)

    with monkeypatch.context() as patch:
        patch.setattr(rg.Result, "save", save_until_lsh)
        assert cli("hashing", PATTERN, "-o", "results").code == 130
    assert evaluated() == [LSH, "runs/coco/lsh_16_1.npz"]


@pytest.mark.parametrize("suffix", ["jpg", "PNG", "ppm"])
def test_one_result_watches_a_folder_of_images(suffix, cli):
    Path("images/deep").mkdir(parents=True)
    for item, identity in enumerate(LABELS[1]):
        Path(f"images/deep/{identity + 1}_c{item % 2}_{item}.{suffix}").touch()
    np.save("features.npy", codes(8, 0)[1])
    assert cli("reid", "--query", "features.npy", "--query-names", "images", "-o", "images/r.json").code == 0
    assert gather(["images/r.json"]).warnings == []
    Path(f"images/deep/1_c0_0.{suffix}").rename(f"images/deep/2_c0_0.{suffix}")
    assert gather(["images/r.json"]).warnings[0].startswith("images has changed")


def test_a_folder_gives_its_results_in_natural_order(tmp_path):
    with pytest.raises(rg.InputError, match="holds no saved results"):
        gather([tmp_path])
    for name in ("run_128", "run_16", "Run_32", ".scratch"):
        rg.evaluate(rg.Distances([[1, 2]]), rg.Pairs([[0]])).save(tmp_path / f"{name}.json")
    (tmp_path / "names.json").write_text('{"ours": "Ours"}')
    assert [record.method for record in gather([tmp_path]).records] == ["run_16", "Run_32", "run_128"]


def test_verification_and_protocols_take_patterns(cli):
    def study(*command):
        run = cli(*command, "-o", "results", "--json")
        assert run.code == 0, run.err
        return [
            (own["name"], own["metrics"][command[-1]], own["up_to_date"])
            for own in json.loads(run.out)["results"]
        ]

    np.save("matches.npy", [1, 1, 0, 0])
    np.save("pairs_good.npy", [0.9, 0.8, 0.2, 0.1])
    pairs = ["verification", "--similarities", "pairs_{method}.npy", "--matches", "matches.npy", "-m", "eer"]
    assert study(*pairs) + study(*pairs) == [("good", 0, False), ("good", 0, True)]

    Path("qrels.txt").write_text("q 0 a 1\n")
    Path("bm25.run").write_text("q Q0 a 1 2.0 x\nq Q0 b 2 1.0 x\n")
    trec = ["protocol", "trec", "--annotations", "qrels.txt", "--run", "{method}.run", "-m", "mrr"]
    assert study(*trec) + study(*trec) == [("bm25", 1, False), ("bm25", 1, True)]
    Path("qrels.txt").write_text("q 0 b 1\n")
    assert study(*trec) == [("bm25", 0.5, False)]
