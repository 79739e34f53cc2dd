import itertools
import json

import numpy as np
import pytest
from scipy import stats

import rankgauge as rg
from rankgauge.reports.changed_queries import fixed_and_broken

CAMERAS = np.arange(120) % 4


def ranked(ranks, metrics=("map", "hit@1", "mean_rank"), **options):
    """Each query's one match has the given rank, so its AP is 1 / rank."""
    distances = np.c_[ranks, np.tile(np.arange(1.5, 30), (len(ranks), 1))]
    return rg.evaluate(rg.Distances(distances), rg.Pairs([[0]] * len(ranks)), metrics, **options)


@pytest.fixture
def damaged():
    """The new model is better on three cameras and worse on camera 3."""
    old, new = np.full(120, 2), np.where(CAMERAS == 3, 4, 1)
    return [ranked(own, groups={"camera": CAMERAS}) for own in (old, new)]


def test_the_change_its_interval_and_the_queries(rng):
    old, new = rng.integers(1, 5, (2, 200))
    diff, gaps = rg.diff(ranked(old), ranked(new)), 1 / new - 1 / old
    assert (diff.metric, diff.change) == ("map", pytest.approx(gaps.mean()))
    assert diff.interval == pytest.approx(
        stats.t.interval(0.95, 199, gaps.mean(), stats.sem(gaps)), abs=0.003
    )
    assert diff.fixed.tolist() == np.flatnonzero((old > 1) & (new == 1)).tolist()
    assert diff.broken.tolist() == np.flatnonzero((old == 1) & (new > 1)).tolist()
    assert rg.diff(ranked(old, "map"), ranked(new, "map"), resamples=20).fixed is None


def test_groups_and_the_whole_share_one_holm_correction():
    old, new = np.array([1, 3, 2, 8, 1, 4, 2, 5, 6, 6]), np.array([4, 5, 7, 9, 9, 6, 3, 3, 7, 2])
    sites = np.array(list("aaaaaabbbb"))

    def exact(gaps):
        signs = np.array(list(itertools.product([1, -1], repeat=len(gaps))))
        return np.mean(np.abs(signs @ gaps) >= abs(gaps.sum()))

    diff = rg.diff(ranked(old), ranked(new, groups={"site": sites}), "mean_rank", resamples=10_000)
    parts = [new - old, (new - old)[:6], (new - old)[6:]]
    raw = np.array([exact(gaps) for gaps in parts])
    holm = np.minimum(1, np.maximum.accumulate(np.sort(raw) * [3, 2, 1]))[np.argsort(np.argsort(raw))]
    assert [diff.p, *(own["p"] for own in diff.groups)] == pytest.approx(holm, abs=0.025)
    assert [(own["group"], own["value"], own["queries"], own["change"]) for own in diff.groups] == [
        ("site", "a", 6, pytest.approx(parts[1].mean())),
        ("site", "b", 4, pytest.approx(parts[2].mean())),
    ]


@pytest.mark.parametrize(("metric", "fall"), [("map", 25), ("mean_rank", 2)])
def test_a_damaged_camera_inside_an_overall_win(damaged, metric, fall):
    diff = rg.diff(*damaged, metric, max_drop=fall - 0.5, resamples=500)
    assert [(own["group"], own["value"]) for own in diff.failures] == [("camera", 3)]
    assert f"Failed: camera 3 worsened by {fall:.2f}" in str(diff)
    assert rg.diff(*damaged, metric, max_drop=fall, resamples=500).passed


def test_equally_good_models_pass(rng):
    models = [ranked(rng.integers(1, 5, 120), "map", groups={"camera": CAMERAS}) for _ in range(120)]
    pairs = zip(models[::2], models[1::2], strict=True)
    assert np.mean([rg.diff(old, new, max_drop=0, resamples=200).passed for old, new in pairs]) >= 0.95


def test_identities_are_resampled_whole_and_few_cannot_tell():
    identities, cameras = np.repeat([1, 2, 3], 20), np.arange(60) % 2
    truth, match = (
        rg.Identities(identities, [1, 2, 3], query_cameras=cameras, gallery_cameras=[5, 5, 5]),
        np.eye(3)[identities - 1],
    )
    old, new = (rg.evaluate(kind(match), truth) for kind in (rg.Similarities, rg.Distances))
    diff = rg.diff(old, new, max_drop=1, resamples=500)
    assert (diff.passed, len(diff.undecided), [own["group"] for own in diff.groups]) == (
        True,
        3,
        ["camera"] * 2,
    )
    assert "too few to tell" in str(diff)


def test_every_direction_is_gated():
    good, bad = rg.Similarities(np.eye(20)), rg.Distances(np.eye(20))
    old, new = (
        rg.evaluate({"a": good, "b": own}, rg.Pairs(np.arange(20)[:, None]), "hit@1") for own in (good, bad)
    )
    diff = rg.diff(old, new, max_drop=1, resamples=500)
    assert (diff.metric, diff.change, [own["metric"] for own in diff.failures]) == ("a/hit@1", 0, ["b/hit@1"])


def test_a_metric_without_per_query_values_cannot_be_gated():
    old, new = (
        rg.evaluate(kind(np.eye(2)), rg.Pairs([[0], [1]]), "eer") for kind in (rg.Similarities, rg.Distances)
    )
    assert (rg.diff(old, new).change, rg.diff(old, new).interval) == (1, None)
    with pytest.raises(rg.InputError, match="no value per query"):
        rg.diff(old, new, max_drop=1)


def test_names_stay_text():
    result = ranked([1, 2, 3, 4], groups={"site": ["<b>", "<b>", "x\ny", "x\ny"]})
    diff = rg.diff(result, result, resamples=20)
    assert ("site &lt;b&gt;" in diff._repr_html_(), "site x y" in str(diff)) == (True, True)


def test_the_command(cli, damaged):
    damaged[0].save("old.json")
    damaged[1].save("new.json")
    assert cli("diff", "old.json", "new.json")[:2] == (0, f"{rg.diff('old.json', 'new.json')}\n")
    ran = cli("diff", "old.json", "new.json", "--max-drop", 1, "--json")
    found = json.loads(ran.out)
    assert (ran.code, found["passed"], found["failures"][0]["value"]) == (1, False, 3)
    assert (found["change"], len(found["fixed"]), found["broken"]) == (pytest.approx(0.3125), 90, [])
    assert "max_drop must be" in cli("diff", "old.json", "new.json", "--max-drop=-1").refusal
    for other, cause in [
        (ranked([1] * 60), "truth differs"),
        (ranked([1] * 120, convention="deephash"), "convention differs"),
        (ranked([1] * 120, groups={"camera": CAMERAS[::-1]}), "different groups of camera"),
    ]:
        other.save("other.json")
        assert cause in cli("diff", "old.json", "other.json").refusal


@pytest.mark.parametrize("name", ["class", "identity", "image"])
def test_no_group_can_take_a_name_that_the_gate_passes_over(name):
    with pytest.raises(rg.InputError, match="kept for the truth"):
        rg.evaluate(rg.Distances([[0, 1]]), rg.Pairs([[0]]), groups={name: ["a"]})


def test_queries_are_shown_by_name_and_the_worst_first(cli):
    old, new = ranked([1, 1, 2, 1, 9]), ranked([2, 1, 1, 7, 1])
    assert rg.diff(old, new, resamples=20).broken_names == [0, 3]
    for name, result in {"old": old, "new": new}.items():
        result.details.query_names[""] = ["a", "b", "c", "<d>", "e"]
        result.save(f"{name}.json")
    diff = rg.diff(old, new, resamples=20)
    assert (diff.broken.tolist(), diff.broken_names, diff.fixed_names) == ([0, 3], ["a", "<d>"], ["c", "e"])
    assert "fixed 2 queries (e, c) and broke 2 queries (<d>, a)" in str(diff)
    assert "(&lt;d&gt;, a)" in diff._repr_html_()
    assert json.loads(cli("diff", "old.json", "new.json", "--json").out)["broken_names"] == ["a", "<d>"]


def test_under_ties_and_seeds_a_query_is_a_hit_if_it_mostly_is():
    tied = fixed_and_broken([ranked([1, 1.5, 1.5])], [ranked([1.5, 1, 2])], "")  # 1.5 ties with one item
    assert (tied.fixed.tolist(), tied.broken.tolist()) == ([1], [0])
    seeds = [ranked(ranks, tags={"seed": n}) for n, ranks in enumerate([[2, 2, 2], [1, 2, 2], [1, 1, 2]])]
    assert fixed_and_broken([ranked([1, 1, 1])], seeds, "").broken.tolist() == [2, 1]
    # Three trials of the first seed weigh no more than the one of each other seed.
    trials = [ranked([2, 2, 2], tags={"seed": 0, "trial": n}) for n in range(3)]
    assert fixed_and_broken([ranked([1, 1, 1])], trials + seeds[1:], "").broken.tolist() == [2, 1]


def test_trials_with_other_queries_have_no_fixed_queries(rng):
    splits = [[0, 0, 1, 1], [0, 1, 0, 1]]
    trials = [rg.evaluate(rg.Cosine(rng.normal(size=(4, 2))), rg.Identities(each)) for each in splits]
    assert fixed_and_broken(trials, trials, "") is None


def test_a_metric_that_was_not_evaluated_is_not_called_unknown():
    result = rg.evaluate(rg.Distances([[1, 2]] * 20), rg.Pairs([[0]] * 20), "hit@1")
    with pytest.raises(
        rg.InputError, match=r"Evaluate with -m recall@1, or choose from: hit@1\. .* R@K is hit@K"
    ):
        rg.diff(result, result, "recall@1")
