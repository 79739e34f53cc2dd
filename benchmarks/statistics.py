"""Whether `compare` and `diff` keep their promises: seeded simulations, and the memory of `compare`."""

import time
from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy import stats
from scipy.special import ndtr

import rankgauge as rg
from benchmarks import harness
from benchmarks.harness import Row
from rankgauge.metrics.aggregate import Estimate, Sample
from rankgauge.metrics.measure import Measure
from rankgauge.reports.statistics import intervals, resampling, seeds

EXPERIMENTS, RESAMPLES = 1500, 999
SEEDED_RESAMPLES = 199
AVERAGES = 600  # studies of each kind


def with_margins(margin, metrics="map", **options):
    """One match against one distractor, which it beats by the margin."""
    truth = rg.Pairs(np.zeros((len(margin), 1), int))
    return rg.evaluate(rg.Similarities(np.c_[margin, 0 * margin]), truth, metrics, **options)


def simulated(rng, difficulty, identities=None):
    """One match against one distractor. The match wins if a standard normal margin beats -0.5."""
    margin = 0.5 + 0.8 * difficulty + 0.6 * rng.standard_normal(len(difficulty))
    if identities is None:
        return with_margins(margin)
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


def with_misses(misses, queries):
    return with_margins(np.where(np.arange(queries) < misses, -1.0, 1.0), ["hit@1", "map"])


def rare_misses():
    """Exact: each number of misses counts with its probability. A miss costs half of a query's AP."""
    for queries, rate in ((70, 0.98), (315, 0.995), (1000, 0.999)):
        chances = stats.binom.pmf(np.arange(15), queries, 1 - rate)
        results = [with_misses(misses, queries) for misses in range(len(chances))]
        cells = [rg.compare({"a": result}, resamples=RESAMPLES).cells["a"] for result in results]
        changes = [rg.diff(results[0], result, "hit@1", resamples=RESAMPLES) for result in results]
        for what, found, truth in (
            ("hit@1", [cell["hit@1"] for cell in cells], rate),
            ("mAP", [cell["map"] for cell in cells], (1 + rate) / 2),
            ("the fall from a perfect hit@1", changes, rate - 1),
        ):
            covered = chances @ [each.interval[0] <= truth <= each.interval[1] for each in found]
            work = f"95% intervals of {what}, {queries:,} queries that hit at {rate}"
            yield Row(work, f"cover {covered:.1%}", "≥ 92%", covered >= 0.92)


def seeded_margins(rng, counts, queries, seed_noise, method_noise, run_noise, gap=0.0):
    """Runs × queries for two methods with these numbers of seeds. One with 0 has one run that no seed moves.

    A seed shifts all its queries, a method has its own luck with each query, and so has each of its runs.
    The noises and the gap are in units of the margin.
    """
    shared = 0.6 * rng.standard_normal(queries)
    for count, lead in zip(counts, (-gap / 2, gap / 2), strict=True):
        margin = shared + lead + method_noise * rng.standard_normal(queries)
        shifts = seed_noise * rng.standard_normal((count, 1)) if count else 0
        yield margin + shifts + run_noise * rng.standard_normal((max(count, 1), queries))


def p_of_compare(rng, counts, margins):
    results = {
        name: [with_margins(run, tags={"seed": seed} if count else {}) for seed, run in enumerate(runs)]
        for name, count, runs in zip("ab", counts, margins, strict=True)
    }
    return rg.compare(results, resamples=SEEDED_RESAMPLES, seed=int(rng.integers(2**31))).cells["b"]["map"].p


def p_of_t_test(rng, counts, margins):
    """The test over seeds and queries alone, which is far quicker. The p of `compare` is never smaller."""
    ours, theirs = (runs > 0 for runs in margins)
    gaps = ours.mean(axis=0) - theirs.mean(axis=0)
    estimate = Estimate([Sample("", gaps, np.ones(len(gaps)), np.arange(len(gaps)))])
    seed = int(rng.integers(2**31))
    resampled = resampling.bootstrap({0: (estimate, len(gaps))}, SEEDED_RESAMPLES, seed)[0]
    gap = intervals.bootstrap_of(estimate, estimate.unit_terms(len(gaps)), Measure.of_key("hit@1"), resampled)
    runs = (
        seeds.RunValues(list(hits.mean(axis=1)), n > 0)
        for hits, n in zip((ours, theirs), counts, strict=True)
    )
    return seeds.p_value(seeds.between_unpaired_runs(*runs), gap)


def share_found(test, experiments, counts, sizes, gap=0.0):
    rng = np.random.default_rng(0)
    return np.mean(
        [test(rng, counts, seeded_margins(rng, counts, *sizes, gap)) < 0.05 for _ in range(experiments)]
    )


def seeds_and_queries():
    noises = {
        "queries dominate": (300, 0.005, 0.6, 0.1),
        "seeds weigh a little more": (300, 0.15, 0.6, 0.1),
        "seeds dominate": (1000, 0.2, 0.1, 0.1),
    }
    for counts in ((0, 2), (0, 3), (1, 2), (1, 3), (2, 2), (2, 3), (3, 3)):
        alarms = [share_found(p_of_t_test, EXPERIMENTS, counts, sizes) for sizes in noises.values()]
        rival = counts[0] or "a fixed baseline"
        work = f"Equal methods with p < 0.05, {counts[1]} seeds against {rival}: {'; '.join(noises)}"
        yield Row(work, "; ".join(f"{share:.1%}" for share in alarms), "≤ 7%", max(alarms) <= 0.07)
    for work, counts, sizes in (
        ("1 seed against 1, where seeds change nothing", (1, 1), (300, 0, 0.6, 0.1)),
        ("3 seeds against 3, where each run has its own luck with each query", (3, 3), (300, 0, 0, 0.6)),
    ):
        alarms = share_found(p_of_compare, 500, counts, sizes)
        yield Row(f"Equal methods with p < 0.05, {work}", f"{alarms:.1%}", "≤ 7%", alarms <= 0.07)
    sizes = noises["seeds dominate"]
    found = share_found(p_of_compare, 300, (3, 3), sizes, gap=5 * sizes[1])
    yield Row(
        "A gap of five seed deviations is found, where seeds dominate", f"{found:.1%}", "≥ 80%", found >= 0.8
    )


@cache
def all_hits(queries):
    return with_margins(np.ones(queries), "hit@1")


def with_hits(hits, name, groups=None, **tags):
    """The result of these hits and misses, without the time of an evaluation."""
    values = hits.astype(float)
    numbers = {"metrics": {"hit@1": values.mean()}, "per_query": {"hit@1": values}, "tie_range": {}}
    return replace(all_hits(len(hits)), name=name, tags=tags, query_groups=groups or {}, **numbers)


SUITE = {60: 1.0, 150: -0.3, 300: 0.4, 600: 0.8}  # by a data set's number of queries, their mean margin


def suite(rng, seed_count=0, seed_noise=0.0):
    """Two equal methods on four data sets, and their true average. A seed shifts all of its data sets."""
    shifts, results = seed_noise * rng.standard_normal((2, max(seed_count, 1))), []
    for queries, mean in SUITE.items():
        shared = mean + 0.7 * rng.standard_normal(queries)
        for name, of_method in zip("ab", shifts, strict=True):
            margin = shared + 0.7 * rng.standard_normal(queries)
            for seed, shift in enumerate(of_method):
                hits = margin + shift + 0.1 * rng.standard_normal(queries) > 0
                results.append(with_hits(hits, name, dataset=queries, **{"seed": seed} if seed_count else {}))
    return results, "dataset", np.mean(ndtr(np.array([*SUITE.values()]) / np.sqrt(0.99 + seed_noise**2)))


def small_classes(rng):
    means, classes = np.linspace(-1, 2, 40), np.repeat(np.arange(40), 2 + np.arange(40) * 7 % 19)
    margins = (
        means[classes]
        + 0.8 * rng.standard_normal(len(classes))
        + 0.6 * rng.standard_normal((2, len(classes)))
    )
    results = [with_hits(row > 0, name, {"class": classes}) for name, row in zip("ab", margins, strict=True)]
    return results, "class", np.mean(ndtr(means))


def cell_of_b(rng, results, average=None):
    table = rg.compare(results, average=average, resamples=SEEDED_RESAMPLES, seed=int(rng.integers(2**31)))
    return table.cells["b"]["hit@1"]


def averages():
    for work, study in (
        ("4 data sets of 60 to 600 queries", suite),
        ("the same with 3 seeds, where queries dominate", partial(suite, seed_count=3, seed_noise=0.01)),
        ("the same with 3 seeds, where seeds dominate", partial(suite, seed_count=3, seed_noise=0.3)),
        ("40 classes of 2 to 20 queries", small_classes),
    ):
        rng, covered, alarms = np.random.default_rng(0), 0, 0
        for _ in range(AVERAGES):
            results, tag, truth = study(rng)
            cell = cell_of_b(rng, results, tag)
            covered += (cell.interval[0] <= truth <= cell.interval[1]) / AVERAGES
            alarms += (cell.p < 0.05) / AVERAGES
        yield Row(
            f"95% intervals of an average, {work}",
            f"cover {covered:.1%}",
            "93% to 97%",
            0.93 <= covered <= 0.97,
        )
        yield Row("The same: equal methods with p < 0.05", f"{alarms:.1%}", "≤ 7%", alarms <= 0.07)


def drawn_splits(rng):
    """Each of five seeds draws 300 queries and how hard they are, and moves each method a little."""
    results = []
    for seed in range(5):
        classes = {"class": rng.integers(10, size=300)}
        shared = 0.5 * rng.standard_normal() + 0.8 * rng.standard_normal(300)
        for name in "ab":
            hits = shared + 0.05 * rng.standard_normal() + 0.6 * rng.standard_normal(300) > 0
            result = with_hits(hits, name, classes, seed=seed)
            results.append(replace(result, details=replace(result.details, fingerprint=f"split {seed}")))
    return results


def paired_seeds():
    rng = np.random.default_rng(0)
    alarms = np.mean([cell_of_b(rng, drawn_splits(rng)).p < 0.05 for _ in range(AVERAGES)])
    yield Row(
        "Equal methods with p < 0.05, 5 seeds that draw the split", f"{alarms:.1%}", "≤ 7%", alarms <= 0.07
    )


def gated(rng, gain, damage):
    """A diff of 1,800 queries from six cameras. The new model gains everywhere, but loses on camera 0."""
    cameras = np.arange(1800) % 6
    shared = 0.5 + 0.8 * rng.standard_normal(len(cameras))
    old, new = (
        with_margins(shared + lead + 0.6 * rng.standard_normal(len(cameras)), groups={"camera": cameras})
        for lead in (0, np.where(cameras == 0, -damage, gain))
    )
    return rg.diff(old, new, max_drop=0.5, resamples=RESAMPLES, seed=int(rng.integers(2**31)))


def regression_gate():
    rng = np.random.default_rng(0)
    passed = np.mean([gated(rng, 0, 0).passed for _ in range(500)])
    yield Row("diff --max-drop 0.5 passes equally good models", f"{passed:.1%}", "≥ 95%", passed >= 0.95)
    diffs = [gated(rng, 0.4, 0.7) for _ in range(100)]
    caught = np.mean([d.change > 0 and [own["value"] for own in d.failures] == [0] for d in diffs])
    yield Row("It names a damaged camera inside an overall win", f"{caught:.1%}", "≥ 95%", caught >= 0.95)


def ten_methods():
    rng = np.random.default_rng(0)
    results = {f"method {number}": simulated(rng, rng.standard_normal(25_000)) for number in range(10)}
    return harness.peak_megabytes(lambda: rg.compare(results, resamples=10_000))


def comparison_memory():
    work = "Comparing 10 methods × 25,000 queries × 10,000 resamples: peak memory"
    yield harness.under(work, harness.in_new_process(ten_methods), 500)


def whole_suite(data_sets):
    """The time and the peak memory of a table with a column for each data set, and their average."""
    rng = np.random.default_rng(0)
    results = [
        with_hits(rng.random(1000) < 0.6, f"method {method}", dataset=data_set)
        for method in range(10)
        for data_set in range(data_sets)
    ]
    rg.compare(results[:2], average="dataset")  # This imports what is needed.
    times = []

    def run():
        start = time.perf_counter()
        str(rg.compare(results, columns="dataset", average="dataset"))
        times.append(time.perf_counter() - start)

    megabytes = harness.peak_megabytes(run)
    return times[0], megabytes


def many_data_sets():
    (few, _), (many, megabytes) = (harness.in_new_process(whole_suite, count) for count in (8, 80))
    work = "Comparing 10 methods on 80 data sets of 1,000 queries, with their average"
    yield harness.under(f"{work}: peak memory", megabytes, 500)
    yield Row(
        "The same: time",
        f"{many / few:.1f} × that for 8 ({many:.1f} s against {few:.1f} s)",
        "≤ 13 ×",
        many <= 13 * few,
    )


BENCHMARKS = [
    calibration,
    rare_misses,
    seeds_and_queries,
    averages,
    paired_seeds,
    many_data_sets,
    regression_gate,
    comparison_memory,
]
