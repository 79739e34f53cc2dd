"""Listed pairs, from Python and from the command line."""

import json
from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg
from tests import sorted_pairs

pytestmark = pytest.mark.filterwarnings("ignore::rankgauge.InputWarning")
DEFAULTS = ["eer", "roc_auc", "tar@far=0.01"]


@pytest.fixture
def trials(rng):
    """Features, index pairs, which of them match, and their squared distances, which are whole numbers."""
    ids, pairs = rng.integers(0, 4, 80), rng.integers(0, 80, (1500, 2))
    features = np.round(rng.normal(size=(4, 6))[ids] + rng.normal(size=(80, 6)))
    squares = np.sum((features[pairs[:, 0]] - features[pairs[:, 1]]) ** 2, axis=1)
    return features, pairs, ids[pairs[:, 0]] == ids[pairs[:, 1]], squares


def expected(trials):
    values, thresholds, _ = sorted_pairs.pooled_metrics(np.sqrt(trials[3]), trials[2], ["0.01"])
    return pytest.approx({name: values[name] for name in DEFAULTS}), thresholds["tar@far=0.01"]


def test_values_and_index_pairs_agree_with_a_sort(trials):
    (features, pairs, matches, squares), (values, threshold) = trials, expected(trials)
    for result, sign in [
        (rg.verification(rg.Euclidean(features), matches, pairs=pairs), 1),
        (rg.verification(rg.Distances(np.sqrt(squares)), matches.astype(int)), 1),
        (rg.verification(rg.Similarities(-np.sqrt(squares)[:, None]), np.where(matches, 1, -1)), -1),
    ]:
        assert dict(result.metrics) == values
        assert result.thresholds["tar@far=1e-2"] == sign * threshold
        assert (list(result.curves), result.warnings) == (["roc", "pr_pairs"], [])


def test_features_that_changed_after_they_were_wrapped():
    features = np.array([[1, 0], [1, 1], [1, 2]], np.float32)
    scores = rg.Cosine(features)
    features[2] *= 100
    assert rg.verification(scores, [1, 0], pairs=[[0, 1], [0, 2]])["roc_auc"] == 1


def test_hash_codes(trials):
    features, pairs, matches, _ = trials
    distances = np.sum((features[pairs[:, 0]] > 0) != (features[pairs[:, 1]] > 0), axis=1)
    values, _, _ = sorted_pairs.pooled_metrics(distances, matches, ["0.1"])
    result = rg.verification(rg.Hamming(features), matches, iter(values), pairs=pairs)
    assert (dict(result.metrics), result.bits) == (pytest.approx(values), 6)


@pytest.mark.parametrize(("others", "fars"), [(999, 0), (1000, 1), (10_000, 2), (100_000, 3)])
def test_defaults_go_as_far_as_the_pairs_allow(others, fars):
    result = rg.verification(rg.Distances([np.arange(others + 1)]), np.arange(others + 1) == 0)
    assert list(result.metrics) == [*DEFAULTS, "tar@far=0.001", "tar@far=0.0001"][: 2 + fars]


@pytest.mark.parametrize(
    ("scores", "matches", "more", "message"),
    [
        ([1, 2], [1, 0], {}, "wrapping it"),
        (rg.RankedLists([[0, 1]]), [1, 0], {}, "ranked lists"),
        (rg.Distances([[1, 2]]), [1, 1], {}, "both kinds"),
        (rg.Distances([[1, 2]]), [1, 2], {}, "1 or 0"),
        (rg.Distances([[1, 2]]), [1, 0, 0], {}, "3 values, but there are 2 pairs"),
        (rg.Distances([[1, 2]]), [1, 0], {"metrics": "map"}, "listed pairs"),
        (rg.Cosine(np.eye(2)), [1, 0], {}, "pairs="),
        (rg.Cosine(np.eye(2)), [1, 0], {"pairs": [0, 1]}, "two indices"),
        (rg.Cosine(np.eye(2)), [1, 0], {"pairs": [[0, 1], [1, 2]]}, "holds index 2"),
        (rg.Cosine(np.eye(2)), [1, 0], {"pairs": [[0, 1], [1, -1]]}, "holds -1"),
    ],
)
def test_refusals(scores, matches, more, message):
    with pytest.raises(rg.InputError, match=message):
        rg.verification(scores, matches, **more)


def test_command_with_a_score_per_pair(cli, trials):
    (_, _, matches, squares), (values, threshold) = trials, expected(trials)
    np.savetxt("scores.txt", np.sqrt(squares))
    Path("key.txt").write_text("\n".join(["label", *np.where(matches, "target", "nontarget")]))
    flags = ["--distances", "scores.txt", "--matches", "key.txt", "--json"]
    run = cli("verification", *flags, "--confusion", threshold, "--tag", "set=a", "-o", "saved.json")
    assert run.metrics == values
    printed, saved = json.loads(run.out), rg.load("saved.json")
    assert printed["thresholds"] == {"tar@far=0.01": threshold}
    assert printed["confusion"]["recall"] == [saved["tar@far=0.01"]]
    assert printed["confusion"]["far"][0] <= 0.01
    assert (saved.tags, list(saved.curves)) == ({"set": "a"}, ["roc", "pr_pairs"])


def test_command_with_features_a_bundle_and_a_pattern(cli, trials):
    (features, pairs, matches, _), (values, _) = trials, expected(trials)
    np.savez("run_a.npz", features=features, pair_indices=pairs.T, matches=matches)
    np.savetxt("pairs.csv", np.c_[pairs + 1, matches], "%d", ",", header="first,second,same", comments="")
    command = ["verification", "--measure", "euclidean"]
    assert cli(*command, "run_a.npz", "--json").metrics == values
    flags = ["--features", "run_a.npz:features", "--pair-indices", "pairs.csv::,0:2", "--index-base", 1]
    assert cli(*command, *flags, "--matches", "pairs.csv:same", "--json").metrics == values
    assert cli(*command, "run_{method}.npz", "-o", "results").code == 0
    assert [dict(rg.load(path).metrics) for path in Path("results").glob("*.json")] == [values]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "--similarities or --distances"),
        (["--features", "table.npy"], "--pair-indices is missing"),
        (["--features", "table.npy", "--pair-indices", "table.npy"], "two indices per pair"),
        (["--distances", "table.npy"], "one score per pair"),
        (["--distances", "marks.npy", "--measure", "dot"], "go with --features"),
        (["--distances", "marks.npy", "--curve", "cmc"], "listed pairs"),
        (["--distances", "marks.npy", "--explain"], "listed pairs"),
        (["--distances", "marks.npy", "--audit"], "--audit is about queries"),
        (["--distances", "marks.npy", "--keep-top", "3", "-o", "r.json"], "--keep-top is about queries"),
        (["--distances", "marks.npy", "--correction", "nnn"], "--correction is about queries"),
        (["--distances", "marks.npy", "--k", "0"], "--k is about queries"),
    ],
)
def test_command_refusals(cli, flags, message):
    np.save("table.npy", np.arange(12).reshape(4, 3))
    np.save("marks.npy", [1, 0, 0, 1])
    assert message in cli("verification", "--matches", "marks.npy", *flags).refusal


def test_a_list_of_trials_with_names_and_scores(cli):
    Path("t.txt").write_text("1 a.wav b.wav 0.9\n0 a.wav c.wav 0.2\n1 c.wav d.wav 0.7\n0 b.wav d.wav 0.4\n")
    assert cli("verification", "--similarities", "t.txt", "--matches", "t.txt", "--json").metrics["eer"] == 0
    assert (
        cli("verification", "--similarities", "t.txt:3", "--matches", "t.txt:0", "--json").metrics["eer"] == 0
    )
