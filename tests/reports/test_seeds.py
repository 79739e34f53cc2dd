"""The interval and the test over seeds and queries, and a protocol's own trials."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import rankgauge as rg


def ranked(ranks, **tags):
    distances = np.c_[ranks, np.tile(np.arange(1.5, 30), (len(ranks), 1))]
    return rg.evaluate(rg.Distances(distances), rg.Pairs([[0]] * len(ranks)), "mean_rank", tags=tags)


def seeded(levels):
    """Every query of a seed has the same rank, so all the noise is the seeds'."""
    return [ranked([level] * 40, seed=seed) for seed, level in enumerate(levels)]


def cell(theirs, ours):
    return rg.compare({"a": theirs, "b": ours}, resamples=2000).cells["b"]["mean_rank"]


def test_without_noise_in_the_queries_it_is_welchs_test():
    theirs, ours = [8, 10, 11], [12, 15, 20, 13]
    found = cell(seeded(theirs), seeded(ours))
    assert found.p == pytest.approx(stats.ttest_ind(ours, theirs, equal_var=False).pvalue)
    assert found.interval == pytest.approx(stats.t.interval(0.95, 3, np.mean(ours), stats.sem(ours)))


def test_a_single_seed_varies_as_the_others_do_and_no_seed_is_fixed():
    ours = [12, 15, 13]
    pooled = (np.mean(ours) - 8) / (np.std(ours, ddof=1) * np.sqrt(1 + 1 / 3))
    assert cell(seeded([8]), seeded(ours)).p == pytest.approx(2 * stats.t.sf(pooled, 2))
    assert cell([ranked([8] * 40)], seeded(ours)).p == pytest.approx(stats.ttest_1samp(ours, 8).pvalue)


def test_with_equal_seeds_it_is_the_paired_test(rng):
    theirs = rng.integers(5, 20, 60)
    ours = theirs + rng.integers(-3, 5, 60)
    found = cell(*([ranked(own, seed=seed) for seed in range(3)] for own in (theirs, ours)))
    assert found.p == pytest.approx(stats.ttest_rel(ours, theirs).pvalue, abs=0.02)
    assert found.interval == pytest.approx(stats.t.interval(0.95, 59, ours.mean(), stats.sem(ours)), abs=0.06)


def test_few_queries_are_never_significant():
    theirs, ours = ([ranked([rank] * 3, seed=seed) for seed in range(3)] for rank in (5, 1))
    assert cell(theirs, ours).p == pytest.approx(2 / 2**3, abs=0.03)


def test_the_legend_says_what_was_tested():
    tagged = rg.compare({"a": seeded([8, 10, 14]), "b": seeded([9, 13, 12])}, resamples=200)
    untagged = rg.compare(
        {n: [ranked([r] * 40) for r in own] for n, own in {"a": [8, 14], "b": [9, 15]}.items()}
    )
    assert "over seeds and paired queries together" in str(tagged)
    assert "standard deviation over 3 seeds" in str(tagged)
    assert "covers the choice of queries, not the variation between training runs" in str(untagged)
    assert untagged.cells["b"]["mean_rank"].p < 0.001 < 0.5 < tagged.cells["b"]["mean_rank"].p


def test_tagged_trials_pair_whatever_their_order(rng):
    scores, labels = rg.Distances(rng.random((12, 12))), [rng.permutation(12) % 3 for _ in range(3)]

    def results(seeds, trials):
        return [
            rg.evaluate(scores, rg.Labels(labels[t], labels[t]), "map", tags={"seed": seed, "trial": t})
            for t in trials
            for seed in seeds
        ]

    comparison = rg.compare({"a": results([1], [0, 1, 2]), "b": results([1, 2], [2, 0, 1])}, resamples=50)
    assert comparison.cells["b"]["map"].p == 1


def test_a_protocols_splits_and_drawn_galleries(rng, tmp_path):
    (tmp_path / "exp").mkdir()
    (tmp_path / "exp" / "test_id.txt").write_text(",".join(map(str, range(1, 9))))
    names = [f"cam{c}/{i:04}/{n:04}.jpg" for c in range(1, 7) for i in range(1, 9) for n in (1, 2, 3)]
    people = rng.normal(size=(9, 6))[[int(Path(name).parent.name) for name in names]]
    protocol = rg.protocol("sysu-mm01", tmp_path, names=names)
    result = rg.evaluate(rg.Cosine(people + rng.normal(size=people.shape)), protocol, ["hit@1", "map"])
    comparison = rg.compare({"a": result, "b": result}, columns="split,metric", style="paper", resamples=100)
    for split in ("all", "indoor"):
        found = comparison.cells["b"][f"{split}, map"]
        assert (found.std, found.p) == pytest.approx((np.std(result.trials[f"{split}/map"], ddof=1), 1))
        assert found.interval[0] < result[f"{split}/map"] < found.interval[1]
    assert "| all, Rank-1 | all, mAP | indoor, Rank-1 | indoor, mAP |" in comparison.to_markdown()
    assert rg.diff(result, result, resamples=100).interval == (0, 0)
