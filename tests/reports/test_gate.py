"""diff on several data sets, seeds and metrics, with its limits."""

import json
from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg
from tests.reports.test_diff import CAMERAS, ranked


def suite(ranks_by_data_set, **options):
    return [ranked(ranks, tags={"dataset": name}, **options) for name, ranks in ranks_by_data_set.items()]


def saved(folder, results):
    Path(folder).mkdir()
    for name, result in results.items() if isinstance(results, dict) else enumerate(results):
        result.save(f"{folder}/{name}.json")
    return folder


@pytest.fixture
def traded():
    """mAP goes from 50 to 100 on the large data set, and from 50 to 25 on the small one."""
    return suite({"large": [2] * 100, "<small>": [2] * 20}), suite({"<small>": [4] * 20, "large": [1] * 100})


def test_a_damaged_data_set_inside_a_better_mean(traded):
    diff = rg.diff(*traded, ["map", "mean_rank"], max_drop=5, resamples=200)
    assert (diff.metric, diff.old, diff.new) == ("map", pytest.approx(0.5), pytest.approx(0.625))
    assert [(each["metric"], each["group"], each["value"], each["change"]) for each in diff.groups] == [
        ("map", "dataset", "<small>", pytest.approx(-0.25)),
        ("map", "dataset", "large", pytest.approx(0.5)),
        ("mean_rank", None, None, pytest.approx(0.5)),
        ("mean_rank", "dataset", "<small>", pytest.approx(2)),
        ("mean_rank", "dataset", "large", pytest.approx(-1)),
    ]
    assert [(each["metric"], each["tags"]) for each in diff.failures] == [("map", {"dataset": "<small>"})]
    assert (diff.fixed, diff.groups[1]["fixed_names"]) == (None, list(range(100)))
    assert "Failed: dataset <small> worsened by 25.00" in str(diff)
    assert "| map dataset &lt;small&gt; | 20 | 50.00 | 25.00 | -25.00†" in diff.to_markdown()


def test_all_figures_share_one_correction():
    old, new = ranked([1] * 7), ranked([2] * 7)  # Two of the 128 ways to swap are as extreme.
    assert rg.diff(old, new, "map").p == pytest.approx(2 / 128, rel=0.25)
    assert rg.diff(old, new, ["map", "hit@1", "mean_rank"]).p == pytest.approx(3 * 2 / 128, rel=0.25)


def test_cameras_are_tested_within_their_data_set():
    old, new = (
        [ranked(ranks, groups={"camera": CAMERAS}, tags={"dataset": "a"}), *suite({"b": [2] * 9})]
        for ranks in (np.full(120, 2), np.where(CAMERAS == 3, 4, 1))
    )
    diff = rg.diff(old, new, max_drop=1, resamples=200)
    assert [(each["tags"], each["group"], each["value"]) for each in diff.failures] == [
        ({"dataset": "a"}, "camera", 3)
    ]
    assert "Failed: dataset a, camera 3 worsened" in str(diff)
    assert "fixed 90 queries (0 in dataset a, 1 in dataset a" in str(diff)


def test_one_unlucky_seed_is_undecided_and_fails_only_if_strict():
    def seeds(misses):
        return [ranked([2] * n + [1] * (200 - n), tags={"seed": seed}) for seed, n in enumerate(misses)]

    old, unlucky, worse = seeds([20, 22, 21]), seeds([20, 120, 21]), seeds([120, 122, 121])
    diff = rg.diff(old, unlucky, "hit@1", max_drop=1, resamples=200)
    assert (diff.change, diff.passed, len(diff.undecided)) == (pytest.approx(-98 / 600), True, 1)
    assert diff.interval[0] < 0 < diff.interval[1]
    strict = rg.diff(old, unlucky, "hit@1", max_drop=1, strict=True, resamples=200)
    assert (strict.passed, strict.failures, "Failed" in str(strict)) == (False, [], True)
    assert len(rg.diff(old, worse, "hit@1", max_drop=1, resamples=200).failures) == 1
    with pytest.raises(rg.InputError, match="Give max_drop"):
        rg.diff(old, worse, strict=True)


@pytest.mark.parametrize(
    ("minimum", "missed"),
    [
        ({"map": 0.25}, []),
        ({"mAP": 25}, []),
        ({"map": "0.5%"}, []),
        ({"map": 0.5}, ["<small>"]),
        ({"main": "25.001%"}, ["<small>"]),
        ({"mean_rank": 4}, []),
        ({"mean_rank": 3.9, "hit@1": 1}, ["<small>", "<small>"]),
    ],
)
def test_floors_hold_on_each_data_set(traded, minimum, missed):
    diff = rg.diff(*traded, minimum=minimum, resamples=20)
    assert ([each["tags"]["dataset"] for each in diff.failures], diff.passed) == (missed, not missed)


@pytest.mark.parametrize("floor", [-1, float("nan"), "high", None, True, 101, 10**400])
def test_bad_floors(traded, floor):
    with pytest.raises(rg.InputError, match="minimum of map"):
        rg.diff(*traded, minimum={"map": floor})


def test_floors_for_threshold_metrics(cli):
    for name, matches in (("old", [3, 4]), ("new", [1, 4])):  # The other pairs score 0 and 2.
        rg.verification(rg.Similarities([*matches, 0, 2]), [1, 1, 0, 0], ["tar@far=0", "eer"]).save(name)
    assert cli("diff", "old", "new", "--min", "tar@far=0=50").code == 0
    run = cli("diff", "old", "new", "--min", "tar@far=0=0.6", "--json")
    (failure,) = json.loads(run.out)["failures"]
    assert (run.code, failure["old"], failure["new"], failure["minimum"]) == (1, 1, 0.5, 0.6)
    assert "must be at most 1.00" in cli("diff", "old", "new", "--min", "eer=1%").out
    assert "If you meant 0.8%" in cli("diff", "old", "new", "--min", "eer=0.8").err
    assert "choose from: tar@far=0, eer" in cli("diff", "old", "new", "--min", "map=1").refusal
    assert "as in --min map=80" in cli("diff", "old", "new", "--min", "eer").refusal


def test_the_command_takes_folders(cli, traded):
    for version, results in enumerate(traded):
        for result in results:
            result.tags["version"] = version
    command = ["diff", saved("old", traded[0]), saved("new", traded[1]), "--resamples", 200]
    assert cli(*command).code == cli(*command, "--max-drop", 25, "--strict").code == 0
    run = cli(*command, "-m", "hit@1,map", "--max-drop", 1, "--json")
    found = json.loads(run.out)
    assert (run.code, found["metric"], found["failures"][0]["value"]) == (1, "hit@1", "<small>")
    assert cli(*command, "--markdown").out.startswith("| map | queries |")
    assert "choose from: map, hit@1, mean_rank" in cli(*command, "-m", "mrr").refusal
    Path("new/0.json").unlink()
    assert "Only the old results have dataset <small>" in cli(*command).refusal


def test_data_sets_without_tags_pair_by_their_truth(tmp_path):
    old = saved(tmp_path / "old", {"bm25_a": ranked([1] * 30), "bm25_b": ranked([1] * 20)})
    new = saved(tmp_path / "new", {"second": ranked([2] * 20), "first": ranked([1] * 30)})
    diff = rg.diff(old, new, resamples=20)
    assert [(each["value"], each["change"]) for each in diff.groups] == [("first", 0), ("second", -0.5)]


def test_data_sets_with_different_metrics_and_directions():
    def both(ranks):
        scores = rg.Distances(np.c_[ranks, np.full(len(ranks), 1.5)])
        truth = rg.Pairs([[0]] * len(ranks))
        return [
            rg.evaluate({"a": scores, "b": scores}, truth, "mrr", tags={"dataset": "x"}),
            rg.evaluate(scores, truth, "hit@1", tags={"dataset": "y"}),
        ]

    diff = rg.diff(both([1] * 9), both([2] * 9), resamples=20)
    assert diff.change == pytest.approx((-0.5 - 1) / 2)
    assert [each["metric"] for each in diff.groups] == ["a/mrr", "b/mrr", "hit@1"]


def test_a_missing_direction_or_a_second_model_is_refused():
    old = [ranked([1, 2], tags={"direction": direction}) for direction in ("v2t", "t2v")]
    assert [each["metric"] for each in rg.diff(old, old[::-1], resamples=20).groups] == ["t2v/map"]
    with pytest.raises(rg.InputError, match="Only the old results have t2v/map"):
        rg.diff(old, old[0])
    with pytest.raises(rg.InputError, match="no tag tells 'lsh' from 'itq'"):
        rg.diff([ranked([1, 2], name="lsh"), ranked([1, 2], name="itq")], ranked([1, 2]))


def test_groups_whose_queries_a_metric_leaves_out_by_their_ranking():
    options = {"groups": {"site": list("aabb")}, "convention": "hashnet"}
    old, new = (ranked(ranks, "map@2", **options) for ranks in ([1, 9, 1, 2], [9, 2, 9, 9]))
    found = [(each["queries"], each["old"], each["new"]) for each in rg.diff(old, new, resamples=20).groups]
    assert found == [(2, 1, 0.5), (2, 0.75, 0)]


def test_the_text_names_the_metrics_that_are_not_tested():
    result = ranked([1, 2], ["map", "eer"])
    assert "No interval or test is given for eer:" in str(
        rg.diff(result, result, ["map", "eer"], resamples=20)
    )


def test_a_seed_that_one_data_set_lacks_is_named():
    runs = [ranked([1 + seed] * 20, tags={"dataset": name, "seed": seed}) for name in "AB" for seed in (0, 1)]
    with pytest.warns(rg.InputWarning, match="new results of dataset B lack seed 1"):
        diff = rg.diff(runs, runs[:-1], "map", resamples=200)
    assert diff.new == pytest.approx((0.75 + 1) / 2)
    assert "means over up to 2 old and 2 new" in str(diff)
