"""Old results pair with new ones only while the same truth keeps its fingerprint."""

import json
from pathlib import Path

import pytest

import rankgauge as rg
from tests.release.truths import evaluations

# The sizes and fingerprints that release 0.1.0 printed.
RELEASED = json.loads((Path(__file__).with_name("saved") / "truths-0.1.0.json").read_text())


@pytest.fixture(scope="module")
def results():
    return evaluations()


def test_fingerprints_are_those_of_the_first_release(results):
    assert {name: " | ".join(own.signature.split(" | ")[3:5]) for name, own in results.items()} == RELEASED


def test_each_change_of_the_truth_changes_its_fingerprint(results):
    assert len({own._fingerprint for own in results.values()}) == len(results)


@pytest.mark.parametrize("name", ["cameras", "folds", "lists"])
def test_a_result_of_format_1_pairs_with_a_new_one(name, results, tmp_path):
    results[name].save(tmp_path / "new.json")
    first_keys = json.loads((Path(__file__).with_name("saved") / "v1-reid.json").read_text())
    document = json.loads((tmp_path / "new.json").read_text())
    (tmp_path / "old.json").write_text(
        json.dumps({key: document[key] for key in first_keys} | {"format_version": 1})
    )
    cells = rg.compare({"old": rg.load(tmp_path / "old.json"), "new": results[name]}, resamples=20).cells
    assert [cell.p for cell in cells["new"].values()] == [1] * len(results[name].metrics)
