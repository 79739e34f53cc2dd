"""Old results pair with new ones only while the same truth keeps its fingerprint."""

import json
from pathlib import Path

import numpy as np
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
    assert len({result.details.fingerprint for result in results.values()}) == len(results)


def in_format_1(result, folder):
    result.save(folder / "new.json")
    first_keys = json.loads((Path(__file__).with_name("saved") / "v1-reid.json").read_text())
    document = json.loads((folder / "new.json").read_text())
    (folder / "old.json").write_text(
        json.dumps({key: document[key] for key in first_keys} | {"format_version": 1})
    )
    return rg.load(folder / "old.json")


@pytest.mark.parametrize("name", ["cameras", "folds", "lists"])
def test_a_result_of_format_1_pairs_with_a_new_one(name, results, tmp_path):
    cells = rg.compare(
        {"old": in_format_1(results[name], tmp_path), "new": results[name]}, resamples=20
    ).cells
    assert [cell.p for cell in cells["new"].values()] == [1] * len(results[name].metrics)


@pytest.mark.parametrize("folds", [1, 2])
@pytest.mark.parametrize("direction", ["i2t", "t2i"])
def test_format_1_pairs_on_a_shared_direction(direction, folds, rng, tmp_path):
    scores, owners, key = rg.Similarities(rng.random((6, 14))), np.arange(14) % 6, f"{direction}/hit@1"
    both, one, other = (
        rg.evaluate(scores, rg.Captions(image_of_text, direction=own, folds=folds))
        for image_of_text, own in [(owners, "both"), (owners, direction), (owners[::-1], direction)]
    )
    for old, new in (both, one), (one, both):
        cells = rg.compare({"old": in_format_1(old, tmp_path), "new": new}, key, resamples=20).cells
        assert cells["new"][key].p == 1
    with pytest.raises(rg.InputError, match="truth differs"):
        rg.compare({"old": in_format_1(both, tmp_path), "new": other}, key)


def test_a_re_ranked_result_of_format_1_joins_the_new_ones(cli, rng, tmp_path):
    ids = np.arange(40) % 5
    rows, gallery_ids = rng.normal(size=(40, 8)), np.r_[ids[10:-3], -1, -1, -1]
    np.savez("b.npz", query=rows[:10], gallery=rows[10:], query_ids=ids[:10], gallery_ids=gallery_ids)
    cli("reid", "b.npz", "-o", "plain.json")
    cli("reid", "b.npz", "--rerank", "-o", "reranked.json")
    new = {name: rg.load(f"{name}.json") for name in ("reranked", "plain")}
    cells = rg.compare({"old": in_format_1(new["reranked"], tmp_path), **new}, "map", resamples=20).cells
    assert cells["reranked"]["map"].p == 1


def test_format_1_gains_the_truth_of_each_direction(rng, tmp_path):
    scores, truth = rg.Distances(rng.random((4, 6))), rg.Labels(np.arange(4) % 2, np.arange(6) % 2)
    both, one = (
        rg.evaluate(dict.fromkeys(directions, scores), truth) for directions in (["a2b", "b2a"], ["b2a"])
    )
    old = in_format_1(both, tmp_path)
    assert old.details.scopes == both.details.scopes
    assert rg.diff(old, one).change == 0
    old.save(tmp_path / "again.json")
    assert (rg.load(tmp_path / "again.json").details.upgraded, both.details.upgraded) == (True, False)
