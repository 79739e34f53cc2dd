"""Averages over data sets, tasks and groups; groups as tags; the metric `main`; and pairing by seed."""

import itertools

import numpy as np
import pytest
from scipy import stats

import rankgauge as rg
from tests.reports.conftest import with_hits

pytestmark = pytest.mark.slow


def share(count, total, name="a", metrics="hit@1", **tags):
    return with_hits(np.arange(total) < count, metrics, name=name, tags=tags)


def cells(results, *metrics, **options):
    """By the method and the column."""
    table = rg.compare(results, *metrics, **{"resamples": 2000} | options)
    return {(row, column): cell for row, line in table.cells.items() for column, cell in line.items()}


def values(results, *metrics, **options):
    return {place: pytest.approx(cell.value) for place, cell in cells(results, *metrics, **options).items()}


def width(cell):
    return cell.interval[1] - cell.interval[0]


SUITE = [("A", "x", 2, 10), ("B", "x", 16, 40), ("C", "y", 18, 20)]


def suite(name="a", without=()):
    return [share(n, total, name, dataset=d, task=task) for d, task, n, total in SUITE if d not in without]


def test_an_average_is_unweighted_and_stands_last_or_alone():
    shown = values(suite(), columns="dataset", average="dataset")
    assert list(shown.values()) == [0.2, 0.4, 0.9, 0.5]
    assert list(shown)[-1] == ("a", "hit@1, average")
    assert values(suite(), average="dataset") == {("a", "hit@1"): 0.5}
    (record,) = rg.compare(suite(), average="dataset").records()
    assert record["dataset"] == "average"
    assert "task" not in record


def test_the_order_of_the_results_moves_no_interval_of_an_average():
    results = suite() + [share(n + 2, total, "b", dataset=d, task=task) for d, task, n, total in SUITE]
    found = []
    for order in itertools.permutations(range(3)):
        listed = [results[start + place] for start in (0, 3) for place in order]
        found.append({(cell.interval, cell.p) for cell in cells(listed, average="dataset").values()})
    assert all(each == found[0] for each in found)


def test_methods_may_be_the_columns_of_a_lone_row():
    table = rg.compare([*suite(), *suite("b")], columns="method", average="dataset", style="paper")
    assert str(table).split()[:4] == ["a", "b", "*50.00*", "*50.00*"]


def test_a_variant_may_have_another_name_in_each_data_set():
    results = [
        share(n + 2 * on, 4, f"{d}{on}", dataset=d, DEE=on) for d, n in (("A", 0), ("B", 2)) for on in (0, 1)
    ]
    assert list(values(results, variants="DEE", average="dataset").values()) == [0.25, 0.75]


def test_tags_are_averaged_in_turn():
    assert values(suite(), average=["dataset", "task"]) == {("a", "hit@1"): 0.6}
    assert list(values(suite(), average="dataset,task", columns="task").values()) == [0.3, 0.9, 0.6]
    assert list(values(suite(), average="dataset,task", columns="dataset").values()) == [0.2, 0.4, 0.9, 0.6]
    table = rg.compare(suite(), average="dataset,task", columns="task,dataset")
    assert [(each["task"], each["dataset"]) for each in table.records()] == [
        *[("x", "A"), ("x", "B"), ("x", "average")],
        *[("y", "C"), ("y", "average"), ("average", "average")],
    ]
    assert "unweighted mean over data sets, and then over tasks" in str(table)


def test_a_method_that_lacks_a_member_gets_no_average():
    with pytest.warns(rg.InputWarning, match="'b' gets no average over dataset where it lacks B"):
        found = cells([*suite(), *suite("b", without="B")], columns="dataset", average="dataset")
    assert ("a", "hit@1, average") in found
    assert ("b", "hit@1, average") not in found
    # No method has the whole of task x, so none has a mean over the tasks.
    with pytest.raises(rg.InputError, match=r"No method has every member.*lacks A.*lacks B"):
        rg.compare([*suite(without="A"), *suite("b", without="B")], average="dataset,task")
    with pytest.raises(rg.InputError, match="lacks D"):
        rg.compare([*suite(), share(1, 2, metrics="mrr", dataset="D")], "hit@1", average="dataset")


def test_an_average_that_leaves_out_a_data_set_for_all_says_so():
    results = [share(1, 4, dataset=name, size=size) for name, size in (("A", 1), ("B", 1), ("A", 2))]
    with pytest.warns(rg.InputWarning, match="are without B"):
        rg.compare(results, columns="size", average="dataset")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"average": "datset"}, "Did you mean 'dataset'.*site"),
        ({"variants": "site"}, "site is a group of the queries"),
        ({"average": "method"}, "tells the methods apart"),
        ({"average": "site"}, "dataset varies within a cell"),
        ({"average": "dataset,metric"}, "different scales"),
        ({"average": "dataset", "where": {"site": "c"}}, "Choose from: a, b"),
        ({"average": "dataset,site", "metrics": "eer"}, "eer has no value per query"),
    ],
)
def test_refusals(options, message):
    results = [
        with_hits(
            [1, 0],
            ["hit@1", "mean_rank", "eer"],
            name="a",
            tags={"dataset": name},
            groups={"site": ["a", "b"]},
        )
        for name in "AB"
    ]
    with pytest.raises(rg.InputError, match=message):
        rg.compare(results, **options)


def test_data_sets_are_resampled_each_by_itself_and_code_lengths_together():
    sizes, rates = np.array([400, 1500]), np.array([0.3, 0.9])
    results = [share(rate * n, n, dataset=str(n)) for n, rate in zip(sizes, rates, strict=True)]
    (cell,) = cells(results, average="dataset", resamples=10_000).values()
    assert width(cell) == pytest.approx(2 * 1.96 * np.sqrt(np.sum(rates * (1 - rates) / sizes)) / 2, rel=0.04)
    for tag, copies in (("dataset", 4), ("bits", 1)):
        (cell,) = cells([share(200, 400, **{tag: n}) for n in range(1, 5)], average=tag).values()
        assert width(cell) == pytest.approx(2 * 1.96 * 0.5 / np.sqrt(400 * copies), rel=0.07)


@pytest.mark.parametrize("metric", ["mean_rank", "median_rank"])
def test_the_p_of_an_average_is_that_of_swapping_each_query(metric):
    ranks = {"a": ([1, 2, 1], [2, 1, 3, 1, 1]), "b": ([4, 3, 1], [5, 4, 2, 6, 3])}
    results = [
        rg.evaluate(
            rg.Distances([[rank - 0.5, 1, 2, 3, 4, 5] for rank in part]),
            rg.Pairs([[0]] * len(part)),
            metric,
            name=name,
            tags={"dataset": number},
        )
        for name, parts in ranks.items()
        for number, part in enumerate(parts)
    ]
    centre = np.mean if metric == "mean_rank" else np.median

    def gap(ours, theirs):
        return abs(sum(centre(ours[part]) - centre(theirs[part]) for part in (slice(3), slice(3, None)))) / 2

    ours, theirs = (np.concatenate(parts) for parts in ranks.values())
    swaps = map(np.array, itertools.product((False, True), repeat=8))
    exact = np.mean(
        [gap(np.where(s, theirs, ours), np.where(s, ours, theirs)) >= gap(ours, theirs) - 1e-9 for s in swaps]
    )
    found = cells(results, average="dataset", resamples=20_000)
    assert found["b", metric].value == pytest.approx(np.mean([centre(part) for part in ranks["b"]]))
    assert found["b", metric].p == pytest.approx(exact, abs=0.01)


def test_the_seeds_of_an_average_move_together():
    counts = {"A": [1000, 1200, 1400], "B": [300, 600, 750]}
    results = [share(n, 2000, dataset=d, seed=seed) for d in counts for seed, n in enumerate(counts[d])]
    by_seed = np.mean([*counts.values()], axis=0) / 2000
    (cell,) = cells(results, average="dataset").values()
    assert cell.std == pytest.approx(by_seed.std(ddof=1))
    assert cell.interval == pytest.approx(stats.ttest_1samp(by_seed, 0).confidence_interval(), abs=0.005)
    (uneven,) = cells(results[:-1], average="dataset").values()
    assert uneven.value == pytest.approx((0.6 + 0.225) / 2)
    assert uneven.std is None
    assert width(uneven) > width(cell)


def test_a_large_table_has_the_cells_of_its_parts():
    results = [
        share(n + gain, 30, name, dataset=n) for n in range(5, 12) for name, gain in (("a", 0), ("b", 4))
    ]
    whole = cells(results, columns="dataset", resamples=100_000)
    for place, cell in cells(results[-2:], columns="dataset", resamples=100_000).items():
        assert (whole[place].p, *whole[place].interval) == pytest.approx((cell.p, *cell.interval))


def test_a_groups_cell_is_that_of_its_queries_alone(rng):
    sites, hits = np.repeat(["north", "south"], [60, 140]), rng.random((2, 200)) < [[0.5], [0.7]]
    grouped = [
        with_hits(row, name=name, groups={"site": sites}) for name, row in zip("ab", hits, strict=True)
    ]
    found = cells(grouped, columns="site", average="site", resamples=10_000)
    for site in ("north", "south"):
        part = hits[:, sites == site]
        gained, lost = np.sum(part[1] > part[0]), np.sum(part[1] < part[0])
        cell = found["b", f"hit@1, {site}"]
        assert cell.value == pytest.approx(part[1].mean())
        assert cell.p == pytest.approx(stats.binomtest(gained, gained + lost).pvalue, abs=0.015)
        assert cell.interval == pytest.approx(
            stats.beta.interval(0.95, part[1].sum() + 0.5, (~part[1]).sum() + 0.5), abs=0.015
        )
    assert found["b", "hit@1, average"].value == pytest.approx(
        (hits[1, :60].mean() + hits[1, 60:].mean()) / 2
    )
    assert values(grouped, where={"site": "south"})["a", "hit@1"] == hits[0, 60:].mean()
    with pytest.raises(rg.InputError, match="different groups"):
        rg.compare([grouped[0], with_hits(hits[1], name="b", groups={"site": sites[::-1]})], rows="site")


def test_a_groups_spread_is_over_a_protocols_trials():
    hits = np.array([[1, 0, 1, 1], [0, 0, 1, 0], [1, 1, 0, 0]], float)
    result = with_hits(hits[0], name="a", groups={"site": list("xxyy")})
    result.per_query["hit@1"], result.trials["hit@1"] = hits.mean(axis=0), hits.mean(axis=1)
    result.details.per_trial["hit@1"] = hits
    found = cells(result, columns="site", average="site")
    for column, part in (("x", hits[:, :2]), ("y", hits[:, 2:]), ("average", hits)):
        cell = found["a", f"hit@1, {column}"]
        assert (cell.value, cell.std) == pytest.approx((part.mean(), part.mean(axis=1).std(ddof=1)))


def test_the_mean_per_class_keeps_the_classes_as_they_are():
    """Each class has five queries, and they differ far more between classes than within."""
    classes = np.repeat(np.arange(200), 5)
    hits = np.arange(1000) % 5 < np.where(classes % 2, 4, 1)
    (cell,) = cells(with_hits(hits, groups={"kind": classes}), average="kind", resamples=10_000).values()
    assert cell.value == pytest.approx(0.5)
    assert width(cell) == pytest.approx(2 * 1.96 * np.sqrt(np.var(hits[:5], ddof=1) / 1000), rel=0.04)


def test_cameras_share_their_identities():
    """An identity hits from both cameras or from neither, so the second camera adds nothing."""
    people = np.repeat(np.arange(300), 2)
    scores = np.eye(301)[people] * np.where(people % 2, 1, -1)[:, None]
    truth = rg.Identities(
        people, np.arange(301), query_cameras=np.arange(600) % 2, gallery_cameras=np.full(301, 2)
    )
    result = rg.evaluate(rg.Similarities(scores), truth, "hit@1")
    for tag in ("camera", "identity"):
        (cell,) = cells(result, average=tag, resamples=10_000).values()
        assert width(cell) == pytest.approx(2 * 1.96 * 0.5 / np.sqrt(300), rel=0.04)


def test_classes_may_be_columns_of_marks_unless_they_overlap():
    scores, marks = rg.Similarities([[1, 0], [1, 0], [0, 1]]), np.array([[1, 0], [0, 1], [0, 1]])
    result = rg.evaluate(scores, rg.Labels(marks, np.eye(2, dtype=int)), "hit@1", name="a")
    assert values(result, average="class") == {("a", "hit@1"): 0.75}
    marks[0, 1] = 1
    with pytest.raises(rg.InputError, match="more than one class"):
        rg.compare(rg.evaluate(scores, rg.Labels(marks, np.eye(2, dtype=int)), "hit@1"), columns="class")


def test_main_is_each_results_first_metric():
    results = [
        share(1, 2, metrics=["mrr", "hit@1"], dataset="A"),
        share(1, 4, metrics=["hit@1", "mrr"], dataset="B"),
    ]
    quoted = [
        {"method": "q", "dataset": name, "metric": metric, "percent": percent}
        for name, metric, percent in (("A", "mrr", 60), ("A", "hit@1", 1), ("B", "main", 20))
    ]
    options = {"columns": "dataset", "average": "dataset", "quoted": quoted}
    assert list(values(results, "main", **options).values()) == [0.6, 0.2, 0.4, 0.75, 0.25, 0.5]
    assert "Main (%)" in str(rg.compare(results, "main", style="paper", **options))
    with pytest.raises(rg.InputError, match="main metrics are mrr and hit@1"):
        rg.compare([results[0], share(1, 2, "b", dataset="A")], "main")


def test_main_may_be_a_sum_that_is_stored_after_its_terms(tmp_path, rng):
    result = rg.evaluate(rg.Cosine(*rng.normal(size=(2, 12, 3))), rg.Captions(np.arange(12)), ["rsum", "mrr"])
    result.save(tmp_path / "a.json")
    assert values(tmp_path, "main") == {("a", "main"): result["rsum"]}


def test_a_quoted_average_stands_as_printed():
    quoted = [{"method": "q", "dataset": "Average", "metric": "hit@1", "percent": 44}]
    assert values(suite(), average="dataset", quoted=quoted) == {("q", "hit@1"): 0.44, ("a", "hit@1"): 0.5}


def drawn_split(name, seed, hits, **tags):
    """Each seed has other classes, and so another truth."""
    labels = np.random.default_rng(seed).integers(2, size=len(hits))
    scores = np.eye(2)[labels] * np.where(hits, 1, -1)[:, None]
    return rg.evaluate(
        rg.Similarities(scores), rg.Labels(labels, [0, 1]), "hit@1", name=name, tags={"seed": seed, **tags}
    )


def test_seeds_that_draw_the_split_are_paired():
    base, gains = np.array([300, 500, 420, 610, 350]), np.array([45, 10, 80, 25, 30])
    results = [
        drawn_split(name, seed, np.arange(1000) < count, dataset="A")
        for name, counts in (("base", base), ("ours", base + gains))
        for seed, count in enumerate(counts)
    ]
    paired = stats.ttest_rel(base + gains, base).pvalue
    assert paired < 0.05 < 0.5 < stats.ttest_ind(base + gains, base).pvalue
    for options in ({}, {"average": "dataset"}):
        found = cells(results[::-1], baseline="base", **options)
        assert found["ours", "hit@1"].p == pytest.approx(paired, rel=0.01)
    assert "paired by each seed's split" in str(rg.compare(results, resamples=99))


def test_paired_seeds_still_cover_the_queries_that_they_share():
    """The same 60 people win or lose in every split, so five seeds that agree prove no more than one."""

    def result(name, seed, hits):
        people = np.arange(len(hits))
        truth = rg.Identities(people, np.r_[people, np.full(1, 1000 + seed)][np.roll(np.arange(201), seed)])
        scores = np.eye(201)[people][:, np.roll(np.arange(201), seed)] * np.where(hits, 1, -1)[:, None]
        return rg.evaluate(rg.Similarities(scores), truth, "hit@1", name=name, tags={"seed": seed})

    base, ours = np.arange(200) < 100, (np.arange(200) >= 22) & (np.arange(200) < 138)
    results = [
        result(name, seed, hits) for name, hits in (("base", base), ("ours", ours)) for seed in range(5)
    ]
    table = rg.compare(results)
    assert "paired by each seed's split" in str(table)
    assert table.cells["ours"]["hit@1"].p == pytest.approx(stats.binomtest(38, 60).pvalue, abs=0.01)
