"""Unlike results are not averaged or shown together without a word."""

import csv
import html
import warnings
from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg
from rankgauge.reports.page.report import write_report


def embedded(count=30, measure=rg.Cosine, seed=0, split=0, **options):
    """A result whose scores depend on `seed`, and whose truth depends on `split`."""
    labels = np.random.default_rng(split).permutation(count) % 3
    features = np.eye(3)[labels] + np.random.default_rng(seed).normal(size=(count, 3))
    return rg.evaluate(measure(features), rg.Labels(labels), ["map"], curves=["pr_rank"], **options)


def warnings_of(function, *arguments, **options):
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always", rg.InputWarning)
        function(*arguments, **options)
    assert all(each.filename == __file__ for each in seen)
    return [str(each.message) for each in seen]


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"count": 60}, "differ in size (30 x 30, 60 x 60)"),
        ({"measure": rg.Dot}, "measure ('cosine', 'dot')"),
        ({"name": "itq2"}, "unlike names (lsh1, itq2)"),
    ],
)
def test_unlike_trials(other, cause, tmp_path):
    methods = {"ours": [embedded(name="lsh1"), embedded(**other)]}
    (warning,) = warnings_of(rg.compare, methods, resamples=20)
    assert cause in warning
    assert warnings_of(rg.plot, methods, "pr_rank") == [warning]
    write_report(methods, tmp_path / "r.html")
    assert warning in html.unescape((tmp_path / "r.html").read_text(encoding="utf-8"))


def captioned(folds=1, correct=lambda scores: scores):
    images, noise = np.random.default_rng(0).normal(size=(2, 20, 4))
    return rg.evaluate(correct(rg.Cosine(images, images + noise)), rg.Captions(folds=folds), "hit@1")


def of_people(**options):
    features = np.random.default_rng(0).normal(size=(24, 4))
    return rg.evaluate(rg.Cosine(features), rg.Identities(np.arange(24) % 3, **options), "map")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: [captioned(), captioned(2)], "the mean of 2 folds"),
        (lambda: [captioned(2), captioned(4)], "the mean of 4 folds"),
        (lambda: [captioned(), captioned(correct=rg.DualSoftmax)], "corrected by"),
        (lambda: [of_people(), of_people(query_cameras=np.arange(24) % 2)], "rule ignores"),
        (lambda: [embedded(queries=np.arange(10) + start) for start in (0, 10)], "chosen queries"),
    ],
)
def test_trials_under_unlike_protocols(make, cause):
    assert cause in " ".join(warnings_of(rg.compare, {"ours": make()}, resamples=20))


def test_a_refusal_names_the_protocols_difference():
    with pytest.raises(rg.InputError, match=r"truth differs.*the mean of 2 folds"):
        rg.diff(captioned(), captioned(2))


def test_what_is_meant_or_harmless_gets_no_warning():
    chosen = [embedded(queries=np.arange(10) + start, tags={"trial": start}) for start in (0, 10)]
    read = [embedded(), embedded(seed=1)]
    read[0].protocol += "; 1 header, title or comment row(s) of --query set aside"
    for trials in (chosen, read):
        assert warnings_of(rg.compare, {"ours": trials}, resamples=20) == []


def test_seeds_and_splits_of_one_size_are_trials():
    methods = {
        method: [embedded(seed=seed + split, split=split, name=f"split {split}") for split in range(3)]
        for method, seed in (("a", 10), ("b", 20))
    }
    assert warnings_of(rg.compare, methods, resamples=20) == warnings_of(rg.plot, methods, "pr_rank") == []


def test_trials_under_two_conventions_in_a_plot():
    (warning,) = warnings_of(rg.plot, {"a": [embedded(), embedded(convention="dcmh")]}, "pr_rank")
    assert "convention differs between the trials of 'a'" in warning


UNLIKE = [({"convention": "dcmh"}, "convention differs"), ({"classes": ("x", "x", "z")}, "The truth of")]


@pytest.mark.parametrize("kind", ["pr_rank", "bits", "per_class"])
@pytest.mark.parametrize(("other", "cause"), UNLIKE)
def test_unlike_methods_in_a_plot(kind, other, cause, hashed):
    (warning,) = warnings_of(rg.plot, [hashed("a"), hashed("b", **other)], kind)
    assert cause in warning


def test_code_lengths_of_different_data_sets(hashed):
    alike = [hashed("a", 16), hashed("a", 32)]
    unlike = [hashed("a", 16), hashed("a", 32, classes=("x", "x", "z"))]
    assert warnings_of(rg.compare, alike, resamples=20) == warnings_of(rg.plot, alike, "bits") == []
    (warning,) = warnings_of(rg.compare, unlike, resamples=20)
    assert "'a, 16 bits' is not that of 'a, 32 bits'" in warning
    assert warnings_of(rg.plot, unlike, "bits") == [warning]


@pytest.mark.parametrize(
    "command",
    [["compare", "-o", "t.md"], ["plot", "--kind", "bits", "-o", "f.svg"], ["report", "-o", "r.html"]],
)
def test_each_command_warns_once_on_stderr(command, cli, hashed):
    hashed("a", 16).save("short.json")
    hashed("a", 32, classes=("x", "x", "z")).save("long.json")
    run = cli(*command, "short.json", "long.json")
    assert (run.code, run.err.count("warning: The truth of 'a, 16 bits'")) == (0, 1)


def test_the_report_keeps_every_trials_warnings(tmp_path):
    trials = [embedded(seed=seed) for seed in range(2)]
    trials[0].warnings.append("Only in the first.")
    write_report({"a": trials}, tmp_path / "r.html")
    assert "a, trial 1:</b> Only in the first." in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("files", "name", "rows", "warns"),
    [
        ("lsh_1 itq_1 lsh_2 itq_2", None, {"lsh": [0, 2], "itq": [1, 3]}, False),
        ("lsh1 lsh2 itq1 exact", None, {"lsh": [0, 1], "itq": [2], "exact": [3]}, False),
        ("vit16_1 vit16_2 vit32_1 vit32_2", None, {"vit16": [0, 1], "vit32": [2, 3]}, False),
        ("seed1 seed2 seed10", None, {"seed": [0, 1, 2]}, False),
        ("1 2 3", None, {"trials": [0, 1, 2]}, False),
        ("run_0301_1 run_0302_1", None, {"run": [0, 1]}, False),
        ("lsh itq", None, {"lsh": [0, 1]}, True),
        ("first second", "ours", {"ours": [0, 1]}, False),
        ("lsh_1 itq_1", "features", {"features": [0, 1]}, True),
    ],
)
def test_trials_by_file_stem(files, name, rows, warns, cli):
    paths = [f"{stem}.json" for stem in files.split()]
    results = [embedded(seed=seed, name=name) for seed in range(len(paths))]
    for result, path in zip(results, paths, strict=True):
        result.save(path)
    run = cli("compare", *paths, "--trials", "--resamples", 20, "-o", "t.csv")
    table = csv.DictReader(Path("t.csv").read_text().splitlines())
    assert {row["method"]: float(row["map"]) for row in table} == pytest.approx(
        {method: np.mean([results[number]["map"] for number in own]) for method, own in rows.items()}
    )
    assert ("may mix methods" in run.err) == warns


def test_what_the_shortlists_held_is_no_difference_of_protocol():
    seeds = [embedded(seed=seed, tags={"seed": seed}) for seed in (1, 2)]
    seeds[0].protocol = "i2t: the shortlists hold 10 of the 30 relevant items"
    seeds[1].protocol = "i2t: the shortlists hold 12 of the 30 relevant items"
    assert warnings_of(rg.compare, {"ours": seeds}, resamples=20) == []


def test_queries_that_a_metric_leaves_out_by_their_ranking_still_pair():
    convention, truth = rg.Convention(no_hit="skip"), rg.Pairs([[0], [0]])
    old, new = (
        rg.evaluate(rg.Distances(rows), truth, "map@1", convention=convention)
        for rows in ([[1, 2], [2, 1]], [[2, 1], [1, 2]])
    )
    assert rg.diff(old, new, resamples=20).change == 0


QRELS = {"q1": {"a": 1}, "q2": {"b": 1}, "q3": {"a": 1}}


def of_run(queries, **rules):
    run = rg.Run({query: {"a": 2.0, "b": 1.0} for query in queries})
    convention = rg.Convention.preset("mteb", **rules)
    return rg.evaluate(run, rg.Qrels(QRELS), ["map@1", "hit@1"], convention=convention)


def of_gallery(names):
    truth = rg.Qrels(QRELS, query_names=list(QRELS), gallery_names=list(names))
    scores = rg.Distances(np.tile(np.arange(len(names)), (3, 1)))
    return rg.evaluate(scores, truth, ["map@1", "hit@1"], convention="mteb")


@pytest.mark.parametrize("rules", [{}, {"no_hit": "skip"}])
def test_results_that_counted_different_queries_do_not_pair(rules):
    old, new = of_run(["q1", "q2"], **rules), of_run(["q1", "q3"], **rules)
    for call in (lambda: rg.diff(old, new), lambda: rg.compare({"old": old, "new": new})):
        with pytest.raises(rg.InputError, match=r"counted different queries .* only one has 'q2'"):
            call()
    assert rg.diff(old, of_run(["q2", "q1"], **rules), resamples=20).change == 0


def test_missing_queries_that_count_as_zero_pair():
    old, new = (of_run(queries, missing_query="zero") for queries in (QRELS, ["q1", "q2"]))
    assert rg.diff(old, new, resamples=20).broken_names == ["q3"]


def test_named_galleries_of_two_sizes_pair_with_a_warning():
    small, large = of_gallery("ab"), of_gallery("abc")
    (warning,) = warnings_of(rg.diff, small, large, resamples=20)
    assert "2 items for 'old', 3 items for 'new'" in warning
    assert warnings_of(rg.compare, {"old": small, "new": large}, resamples=20) == [warning]
    assert warnings_of(rg.diff, large, of_run(QRELS), resamples=20) == []


def test_depths_matter_only_to_the_metrics_that_are_shown():
    truth, metrics = rg.Qrels(QRELS, query_names=list(QRELS), gallery_names=["a", "b"]), ["mrr", "hit@1"]
    whole = rg.evaluate(rg.Distances([[1, 2]] * 3), truth, metrics)
    listed = rg.evaluate(rg.Run({query: ["a"] for query in QRELS}), truth, metrics)
    assert warnings_of(rg.diff, whole, listed, "hit@1", resamples=20) == []
    assert "that alone changes mrr" in warnings_of(rg.diff, whole, listed, "mrr", resamples=20)[0]


def test_a_lacking_seed_is_named_where_seeds_draw_the_split():
    def run(name, seed):
        truth = rg.Pairs([[seed], [0]])
        return rg.evaluate(rg.Distances([[1, 2, 3], [1, 2, 3]]), truth, "mrr", name=name, tags={"seed": seed})

    with pytest.raises(rg.InputError, match="'ours' lacks seed 1"):
        rg.compare([run("base", 0), run("base", 1), run("base", 2), run("ours", 0), run("ours", 2)])
