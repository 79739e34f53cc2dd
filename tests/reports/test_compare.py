import csv
import io
import itertools
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg

ODD_NAMES = ["=SUM(A1)", "[a]_b & 50% $x$ #1 \\ ^~{}", "*<script>x</script>|"]


def ranked(ranks, identities=None):
    """A result in which each query's one match has the given rank."""
    identities = np.arange(len(ranks)) if identities is None else np.asarray(identities)
    distances = np.full((len(ranks), identities.max() + 21), 99.0)
    distances[:, -20:] = np.arange(1.5, 21)
    distances[np.arange(len(ranks)), identities] = ranks
    return rg.evaluate(
        rg.Distances(distances),
        rg.Identities(identities, np.arange(distances.shape[1])),
        ["mrr", "mean_rank", "median_rank"],
    )


def test_a_result_against_itself(hashed):
    cells = rg.compare({"a": hashed(), "b": hashed()}, resamples=200).cells
    assert all(cell.p == 1 for name, cell in cells["b"].items() if "auc" not in name)
    assert (cells["a"]["map"].p, cells["b"]["pr_rank_auc"].interval, cells["b"]["pr_rank_auc"].p) == (
        None,
        None,
        None,
    )


@pytest.mark.parametrize(("metric", "statistic"), [("mean_rank", np.mean), ("median_rank", np.median)])
@pytest.mark.parametrize("groups", [[0, 1, 2, 3, 4, 5, 6, 7], [0, 0, 0, 1, 2, 2, 3, 4]])
def test_p_against_all_swaps(metric, statistic, groups):
    first, second = np.array([1, 3, 2, 8, 1, 4, 2, 5]), np.array([4, 3, 7, 6, 9, 6, 3, 11])
    swaps = [np.array(swap)[groups] for swap in itertools.product([False, True], repeat=max(groups) + 1)]
    gaps = [
        abs(statistic(np.where(swap, first, second)) - statistic(np.where(swap, second, first)))
        for swap in swaps
    ]
    cell = rg.compare({"a": ranked(first, groups), "b": ranked(second, groups)}, metric).cells["b"][metric]
    assert cell.p == pytest.approx(np.mean(np.array(gaps) >= gaps[0] - 1e-12), abs=0.015)


@pytest.mark.parametrize(("queries", "significant"), [(5, False), (6, True)])
def test_the_dagger_marks_p_below_five_percent(queries, significant):
    """Where one method wins every query, p is 2 / 2**queries: 0.0625 for five and 0.031 for six."""
    comparison = rg.compare({"a": ranked([2] * queries), "b": ranked([1] * queries)}, "mrr")
    assert comparison.cells["b"]["mrr"].p == pytest.approx(2 / 2**queries, abs=0.008)
    (row,) = (line for line in comparison.to_markdown().splitlines() if line.startswith("| b"))
    assert ("†" in row) == significant


def test_few_queries_widen_the_interval_to_students():
    ranks = np.array([1, 5, 7, 9, 10, 12, 14, 18])
    students = 2.365 * ranks.std(ddof=1) / np.sqrt(8)  # Plain percentiles are 22% narrower.
    low, high = rg.compare({"a": ranked(ranks)}, "mean_rank").cells["a"]["mean_rank"].interval
    assert (high - low) / 2 == pytest.approx(students, rel=0.07)


def test_the_csv_holds_each_part_under_its_heading():
    comparison = rg.compare(
        {"a": ranked([1, 2] * 9), "b": [ranked([3, 9] * 9), ranked([5, 11] * 9)]}, "mean_rank"
    )
    _, row = csv.DictReader(io.StringIO(comparison.to_csv()))
    low, value, high, std, p = (
        float(row[f"mean_rank{part}"]) for part in (" low", "", " high", " std", " p")
    )
    assert 4 < low < value < high < 10
    assert (value, std, p) == pytest.approx((7, np.sqrt(2), 0), abs=0.001)


def test_holm(rng):
    base = rng.integers(3, 15, 60)
    results = {"base": ranked(base), **{name: ranked(base + rng.integers(-2, 4, 60)) for name in "abc"}}
    raw = {
        name: rg.compare({key: results[key] for key in ("base", name)}, "mrr").cells[name]["mrr"].p
        for name in "abc"
    }
    cells, running = rg.compare(results, "mrr").cells, 0
    for place, name in enumerate(sorted(raw, key=raw.get)):
        running = max(running, min(1, (3 - place) * raw[name]))
        assert cells[name]["mrr"].p == pytest.approx(running)


def test_intervals_follow_the_groups(rng):
    ranks = rng.integers(1, 20, 200)
    half_width = 1.97 * ranks.std(ddof=1) / np.sqrt(200)
    for result in (ranked(ranks), ranked(np.repeat(ranks, 5), np.repeat(np.arange(200), 5))):
        interval = rg.compare({"a": result}, "mean_rank").cells["a"]["mean_rank"].interval
        assert interval == pytest.approx((ranks.mean() - half_width, ranks.mean() + half_width), abs=0.05)


@pytest.mark.parametrize("options", [{}, {"convention": "cuhk03"}])
def test_rsum_folds_and_weights(options, rng):
    owners, images = rng.integers(0, 120, 500), rng.normal(size=(120, 8))
    texts = images[owners] + 2 * rng.normal(size=(500, 8))
    result = rg.evaluate(rg.Cosine(images, texts), rg.Captions(owners, folds=2), **options)
    for name, cell in rg.compare({"a": result}, resamples=1000).cells["a"].items():
        assert cell.interval[0] <= result[name] <= cell.interval[1]
        assert "median" in name or np.mean(cell.interval) == pytest.approx(
            result[name], abs=0.1 * np.ptp(cell.interval)
        )


def test_code_lengths_are_columns_and_repeats_are_trials(hashed):
    trials = [hashed(seed=seed, noise=3) for seed in range(3)]
    methods = {"a": [hashed(bits=32), *trials], "b": [hashed(noise=0.5)]}
    cells = rg.compare(methods, "map", baseline="a", resamples=500).cells
    assert list(cells["a"]) == ["map, 16 bits", "map, 32 bits"]
    values = [trial["map"] for trial in trials]
    assert (cells["a"][16].value, cells["a"][16].std) == pytest.approx(
        (np.mean(values), np.std(values, ddof=1))
    )
    assert cells["b"]["map, 16 bits"].p == 1 / 501


def test_trials_with_different_galleries_pair_in_order(rng):
    trials = [ranked(rng.integers(1, 9, 30), rng.integers(0, 9, 30)) for _ in range(3)]
    assert rg.compare({"a": trials, "b": trials}, resamples=100).cells["b"]["mrr"].p == 1
    with pytest.raises(rg.InputError, match="truth differs in trial 1"):
        rg.compare({"a": trials, "b": trials[::-1]})


def test_what_cannot_be_paired(hashed):
    with pytest.raises(rg.InputError, match=r"convention differs.*ties is expected against index"):
        rg.compare({"a": hashed(), "b": hashed(convention="deephash")})
    with pytest.raises(rg.InputError, match="truth differs"):
        rg.compare({"a": hashed(), "b": hashed(classes=("x", "x", "z"))})


def test_differences_within_the_tie_range_are_marked(hashed):
    comparison = rg.compare(
        {"a": hashed(bits=4, noise=9), "b": hashed(bits=4, noise=9, seed=1), "c": hashed(bits=64)},
        "map",
        resamples=50,
    )
    assert [row["map"].within_ties for row in comparison.cells.values()] == [False, True, False]
    assert "by less than the tie range" in str(comparison)


@pytest.fixture
def odd():
    return rg.compare(
        {name: ranked(np.arange(1, 9) + shift) for shift, name in enumerate(ODD_NAMES)}, resamples=300
    )


def test_names_stay_text_and_the_best_is_bold(odd):
    assert [row[0] for row in csv.reader(io.StringIO(odd.to_csv()))][1:] == ["'=SUM(A1)", *ODD_NAMES[1:]]
    assert "\\*&lt;script&gt;x&lt;/script&gt;\\| |" in odd.to_markdown()
    assert "**4.50**" in odd.to_markdown()  # For ranks, less is better.
    assert "\\textbf{4.50}" in odd.to_latex()
    assert "<script>" not in odd._repr_html_()


@pytest.mark.extras
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles(odd, tmp_path):
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "t.tex").write_text(f"{preamble}\n{odd.to_latex()}\\end{{document}}\n")
    run = subprocess.run(
        ["pdflatex", "-halt-on-error", "t.tex"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
    )
    assert run.returncode == 0, run.stdout


def test_the_command(cli, hashed):
    for seed in range(2):
        hashed("a", seed=seed).save(f"a{seed}.json")
        hashed("b", seed=seed, noise=2).save(f"b{seed}.json")
    files = ["a0.json", "a1.json", "b0.json", "b1.json", "-m", "map"]
    assert "--trials" in cli("compare", *files).refusal
    expected = rg.compare(
        {name: [rg.load(f"{name}{seed}.json") for seed in range(2)] for name in "ab"}, "map", baseline="b"
    )
    for suffix, text in (
        (".tex", expected.to_latex()),
        (".md", expected.to_markdown()),
        (".csv", expected.to_csv()),
    ):
        assert (
            cli("compare", *files, "--trials", "--baseline", "b", "-o", f"t{suffix}").out == f"{expected}\n"
        )
        assert Path(f"t{suffix}").read_text(encoding="utf-8") == text


@pytest.mark.parametrize("resamples", [0, 2.5, "many", 10**8, 10**30])
def test_resamples_that_cannot_be_drawn(resamples):
    old, new = ranked([1, 2]), ranked([2, 2])
    with pytest.raises(rg.InputError, match="resamples must be"):
        rg.compare([old, new], resamples=resamples)
    with pytest.raises(rg.InputError, match="resamples must be"):
        rg.diff(old, new, resamples=resamples)


def test_a_drop_that_no_float_holds():
    with pytest.raises(rg.InputError, match="max_drop must be"):
        rg.diff(ranked([1, 2]), ranked([2, 2]), max_drop=10**400)


def test_galleries_of_different_sizes_are_different_truths(rng):
    results = {size: rg.evaluate(rg.Distances(rng.random((5, size))), rg.Pairs(range(5))) for size in (6, 30)}
    with pytest.raises(rg.InputError, match="on 6 items against"):
        rg.compare(results)


@pytest.mark.filterwarnings("error::rankgauge.InputWarning")
def test_depths_matter_only_for_the_metrics_that_are_shown():
    truth = rg.Pairs([[0], [1]])
    lists = {"short": [[0, 1], [0, 1]], "long": [[0, 1, 2], [0, 1, 2]]}
    results = {
        name: rg.evaluate(rg.RankedLists(each), truth, ["hit@1", "mrr"]) for name, each in lists.items()
    }
    assert rg.compare(results, "hit@1").cells["long"]["hit@1"].value == 0.5
    with pytest.warns(rg.InputWarning, match="different depths"):
        rg.compare(results, "mrr")
