"""Intervals where misses, or changes, are rare."""

import numpy as np
import pytest
from scipy import optimize, stats

import rankgauge as rg

pytestmark = pytest.mark.slow

RARE = [(70, 0.02), (315, 0.005), (1000, 0.001)]


def with_distances(distances, metrics="hit@1", **options):
    """Each query's match is at this distance, and its one rival at 1."""
    scores = rg.Distances(np.c_[distances, np.ones(len(distances))])
    return rg.evaluate(scores, rg.Pairs([[0]] * len(distances)), metrics, **options)


def with_misses(misses, queries, **options):
    return with_distances(2.0 * (np.arange(queries) < misses), **options)


def interval_of(results, metric="hit@1", resamples=1000):
    return rg.compare({"a": results}, metric, resamples=resamples).cells["a"][metric].interval


def coverage(interval_with, queries, chance, truth):
    """Exact, but that more than 7 rare events count as not covered."""
    covered = [low <= truth <= high for low, high in map(interval_with, range(8))]
    return stats.binom.pmf(range(8), queries, chance) @ covered


@pytest.mark.parametrize("hits", [1, 5, 100, 198])
def test_hits_get_the_mid_p_interval(hits):
    def end(tail):
        def excess(rate):
            return stats.binom.sf(hits, 200, rate) + stats.binom.pmf(hits, 200, rate) / 2 - tail

        return optimize.brentq(excess, 0, 1)

    found = interval_of(with_misses(200 - hits, 200), resamples=10_000)
    assert found == pytest.approx((end(0.025), end(0.975)), abs=0.002)


@pytest.mark.parametrize("seeds", [1, 3])
def test_all_hits_and_none(seeds):
    """Seventy hits in a row have a chance of 5% at the lower end."""
    end = 0.05 ** (1 / 70)
    for misses, expected in ((0, (end, 1)), (70, (0, 1 - end))):
        results = [with_misses(misses, 70, tags={"seed": seed}) for seed in range(seeds)]
        assert interval_of(results) == pytest.approx(expected)


@pytest.mark.parametrize(("queries", "chance"), RARE)
@pytest.mark.parametrize(
    ("metric", "usual", "rare", "truth"),
    [
        ("hit@1", 0, 2, lambda chance: 1 - chance),
        ("hit@1", 2, 0, lambda chance: chance),
        ("hit@1", 0, 1, lambda chance: 1 - chance / 2),
        ("hit@1", 1, 0, lambda chance: (1 + chance) / 2),
        ("map", 0, 2, lambda chance: 1 - chance / 2),
        ("mean_rank", 0, 2, lambda chance: 1 + chance),
    ],
    ids=["misses", "hits", "ties", "hits among ties", "map", "mean_rank"],
)
def test_rare_queries_are_covered(queries, chance, metric, usual, rare, truth):
    def interval_with(count):
        return interval_of(
            with_distances(np.where(np.arange(queries) < count, rare, usual), metric), metric, 400
        )

    assert coverage(interval_with, queries, chance, truth(chance)) >= 0.92


@pytest.mark.parametrize(("queries", "chance"), RARE)
def test_rare_changes_are_covered(queries, chance):
    old = with_misses(30, queries)

    def interval_with(count):
        return rg.diff(old, with_misses(30 + count, queries), resamples=400).interval

    assert coverage(interval_with, queries, chance, -chance) >= 0.92


def test_a_small_gain_of_every_query_is_told_from_none(rng):
    def ranked(ranks):
        distances = np.c_[ranks, np.tile(np.arange(1.5, 30), (20, 1))]
        return rg.evaluate(rg.Distances(distances), rg.Pairs([[0]] * 20), "map")

    ranks = rng.integers(8, 15, 20)
    gains = 1 / (ranks - 1) - 1 / ranks
    low, high = rg.diff(ranked(ranks), ranked(ranks - 1), resamples=500).interval
    assert 0 < low < gains.mean() < high < gains.max()


def test_groups_without_a_change():
    result = with_misses(50, 100, groups={"site": np.arange(100) < 20})
    for group in rg.diff(result, result, resamples=100).groups:
        reach = 1 - 0.05 ** (1 / group["queries"])
        assert group["interval"] == pytest.approx((-reach, reach))


def test_identities_count_by_their_weight():
    """Kish's effective size of 20 identities with one query and 20 with three is 80² / 200 = 32."""
    identities = np.repeat(np.arange(40), [1, 3] * 20)
    result = rg.evaluate(rg.Similarities(np.eye(40)[identities]), rg.Identities(identities, np.arange(40)))
    assert interval_of(result) == pytest.approx((0.05 ** (1 / 32), 1))


def test_a_perfect_rsum():
    result = rg.evaluate(rg.Similarities(np.eye(50)), rg.Captions(), "rsum")
    assert interval_of(result, "rsum") == pytest.approx((6 * 0.05 ** (1 / 50), 6))
