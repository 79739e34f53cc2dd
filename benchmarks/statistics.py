"""Whether `compare` keeps its promises: a seeded simulation, and its memory."""

import numpy as np
from scipy.special import ndtr

import rankgauge as rg
from benchmarks import harness
from benchmarks.harness import Row

EXPERIMENTS, RESAMPLES = 1500, 999


def simulated(rng, difficulty, identities=None):
    """One match against one distractor. The match wins if a standard normal margin beats -0.5."""
    margin = 0.5 + 0.8 * difficulty + 0.6 * rng.standard_normal(len(difficulty))
    if identities is None:
        return rg.evaluate(
            rg.Similarities(np.c_[margin, 0 * margin]), rg.Pairs(np.zeros((len(margin), 1), int)), "map"
        )
    scores = np.full((len(margin), identities.max() + 2), -np.inf)
    scores[np.arange(len(margin)), identities], scores[:, -1] = margin, 0
    return rg.evaluate(rg.Similarities(scores), rg.Identities(identities, np.arange(scores.shape[1])), "map")


def experiment(rng, grouped):
    """Two equal methods on one sample. A group shares its difficulty, and each method's luck with it."""
    identities = np.repeat(np.arange(80), rng.integers(1, 8, 80)) if grouped else None
    units = identities if grouped else np.arange(300)
    shared = rng.standard_normal(units.max() + 1)
    difficulties = ((0.6 * shared + 0.8 * rng.standard_normal(len(shared)))[units] for _ in "ab")
    results = {name: simulated(rng, own, identities) for name, own in zip("ab", difficulties, strict=True)}
    return rg.compare(results, resamples=RESAMPLES, seed=int(rng.integers(2**31))).cells["b"]["map"]


def calibration():
    truth = 0.5 + 0.5 * ndtr(0.5)  # AP is 1 where the match wins and 1/2 where it loses.
    for grouped, sample in ((False, "300 independent queries"), (True, "80 identities of 1 to 7 queries")):
        rng = np.random.default_rng(0)
        cells = [experiment(rng, grouped) for _ in range(EXPERIMENTS)]
        covered = np.mean([cell.interval[0] <= truth <= cell.interval[1] for cell in cells])
        alarms = np.mean([cell.p < 0.05 for cell in cells])
        yield Row(f"95% intervals, {sample}", f"cover {covered:.1%}", "93% to 97%", 0.93 <= covered <= 0.97)
        yield Row(
            "The same: equal methods with p < 0.05", f"{alarms:.1%}", "about 5% at most", alarms <= 0.06
        )


def ten_methods():
    rng = np.random.default_rng(0)
    results = {f"method {number}": simulated(rng, rng.standard_normal(25_000)) for number in range(10)}
    return harness.peak_megabytes(lambda: rg.compare(results, resamples=10_000))


def comparison_memory():
    work = "Comparing 10 methods × 25,000 queries × 10,000 resamples: peak memory"
    yield harness.under(work, harness.in_new_process(ten_methods), 500)


BENCHMARKS = [calibration, comparison_memory]
