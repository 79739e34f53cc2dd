"""The interval and the test over seeds and queries, and a protocol's own trials."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import rankgauge as rg
from rankgauge.reports.statistics.intervals import Bootstrap
from rankgauge.reports.statistics.resampling import p_values
from rankgauge.reports.statistics.seeds import RunValues, between_unpaired_runs, p_value
from rankgauge.reports.statistics.units import Units, paired

pytestmark = pytest.mark.slow


def ranked(ranks, **tags):
    distances = np.c_[ranks, np.tile(np.arange(1.5, 30), (len(ranks), 1))]
    return rg.evaluate(rg.Distances(distances), rg.Pairs([[0]] * len(ranks)), "mean_rank", tags=tags)


def seeded(levels):
    """Every query of a seed has the same rank, so all the noise is the seeds'."""
    return [ranked([level] * 40, seed=seed) for seed, level in enumerate(levels)]


def cell(theirs, ours):
    return rg.compare({"a": theirs, "b": ours}, resamples=2000).cells["b"]["mean_rank"]


def test_without_noise_in_the_queries_it_is_welchs_test():
    theirs, ours = [8, 10, 11, 7], [12, 15, 20, 13]
    found = cell(seeded(theirs), seeded(ours))
    assert found.p == pytest.approx(stats.ttest_ind(ours, theirs, equal_var=False).pvalue)
    students = stats.t.interval(0.95, 3, np.mean(ours), stats.sem(ours))
    assert found.interval == pytest.approx(students, abs=0.06)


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
    assert found.interval == pytest.approx(stats.t.interval(0.95, 59, ours.mean(), stats.sem(ours)), abs=0.1)


def test_the_variance_over_few_queries_is_the_unbiased_one():
    """Equal seeds leave the paired t-test. Here it is stricter than the permutation test's 2 / 2**8."""
    gaps = np.array([1, 1, 1, 2, 2, 3, 9, 14])
    theirs, ours = ([ranked(ranks, seed=seed) for seed in range(2)] for ranks in (np.full(8, 3), 3 + gaps))
    found = rg.compare({"a": theirs, "b": ours}, resamples=20_000).cells["b"]["mean_rank"]
    assert found.p == pytest.approx(stats.ttest_1samp(gaps, 0).pvalue, rel=0.06)


@pytest.mark.parametrize("spread", [0, 1, 3, 10])
@pytest.mark.parametrize("counts", [(2, 0), (3, 0), (2, 1), (3, 1), (2, 2), (2, 3), (3, 3)])
def test_equal_methods_seldom_differ(counts, spread, rng):
    """The queries add an error of 1 to the gap, and a seed one of `spread`. No seed at all is fixed."""
    resampled, alarms = stats.norm.ppf((np.arange(100) + 0.5) / 100), []
    for _ in range(1500):
        ours, theirs = (
            RunValues(list(spread * rng.normal(size=count)) if count else [0.0], seeded=count > 0)
            for count in counts
        )
        value = np.mean(ours.values) - np.mean(theirs.values) + rng.normal()
        gap = Bootstrap(value, value + resampled, 1000, None, np.zeros(0), (0, 0), (0, 0), (-np.inf, np.inf))
        alarms.append(p_value(between_unpaired_runs(ours, theirs), gap) < 0.05)
    assert np.mean(alarms) <= 0.07


def test_two_seeds_that_agree_by_luck_earn_no_dagger():
    """The gap is 3.4 standard errors. Welch's 10 degrees of freedom would give p = 0.007."""
    gaps = np.tile([-3, -1, 2, 3], 100)
    gaps[:40] += 2
    second = gaps + (np.arange(400) % 6 == 0)
    ours = [ranked(10 + each, seed=seed) for seed, each in enumerate([gaps, second])]
    comparison = rg.compare({"a": ranked([10] * 400), "b": ours}, resamples=500)
    assert comparison.cells["b"]["mean_rank"].p > 0.05
    assert "A single result without a seed is taken as fixed." in str(comparison)


def test_each_seed_counts_once_however_many_trials_it_has(rng):
    """Trials that are two ranks either side of a seed's ranks say what those ranks alone say."""
    base, first, second = rng.integers(5, 20, (3, 50))
    rivals = [ranked(base + seed, seed=seed) for seed in range(3)]
    trials = [ranked(first + shift, seed=1, trial=shift) for shift in (-2, 0, 2)]
    found, expected = (
        cell(rivals, [*results, ranked(second, seed=2, trial=0)]) for results in (trials, trials[1:2])
    )
    means = [first.mean(), second.mean()]
    assert (found.value, found.std) == pytest.approx((np.mean(means), np.std(means, ddof=1)))
    assert (found.p, *found.interval) == pytest.approx((expected.p, *expected.interval), rel=0.01)


def test_the_permutation_test_weighs_seeds_alike():
    first, second, base = np.array([[9, 2, 8, 7, 9, 3], [1, 9, 6, 9, 4, 9], [4, 4, 5, 9, 2, 1]])
    ours = [ranked(first, seed=1, trial=trial) for trial in range(3)] + [ranked(second, seed=2)]
    theirs = [ranked(base, seed=seed) for seed in range(3)]
    units = Units(ours + theirs, [""])
    pair = paired(units.estimate(ours, "mean_rank"), units.estimate(theirs, "mean_rank"))
    gaps, signs = (first + second) / 2 - base, np.array(list(itertools.product([1, -1], repeat=6)))
    exact = np.mean(np.abs(signs @ gaps) >= gaps.sum())
    assert p_values({0: (pair, 6)}, 10_000, 0)[0] == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize("kind", ["pr_rank", "cmc", "roc", "bits", "per_class"])
def test_plots_weigh_seeds_alike(kind, rng):
    labels = np.arange(30) % 3
    codes = rng.normal(size=(2, 30, 8)) + np.eye(3, 8)[labels]

    def drawn(trials_of_first):
        results = [
            rg.evaluate(
                rg.Hamming(codes[seed]),
                rg.Labels(labels),
                "map",
                curves=["pr_rank", "cmc", "roc"],
                tags={"seed": seed, "trial": trial},
            )
            for seed, trials in enumerate([trials_of_first, 1])
            for trial in range(trials)
        ]
        ax = rg.plot({"ours": results}, kind)
        points = [line.get_xydata() for line in ax.lines]
        bands = [path.vertices for band in ax.collections for path in band.get_paths()]
        return np.concatenate([*points, *bands, *([[0, bar.get_height()]] for bar in ax.patches)])

    np.testing.assert_allclose(drawn(3).astype(float), drawn(1).astype(float), atol=1e-9)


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
    unchanged = rg.diff(result, result, resamples=100)
    assert (unchanged.change, unchanged.p, sum(unchanged.interval)) == pytest.approx((0, 1, 0))
