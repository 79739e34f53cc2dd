import itertools
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from matplotlib.figure import Figure

import rankgauge as rg
from rankgauge.protocols.registry import protocol
from rankgauge.reports.plots import KINDS, panels
from rankgauge.reports.plots.drawing import KindName
from tests.support import CONFORMANCE

ONE = {"dataset": "A", "bits": 8, "direction": "i2t"}


@pytest.fixture(scope="module")
def study():
    """By method, data set, code length and seed."""
    rng, results = np.random.default_rng(0), {}
    for method, dataset, bits, seed in itertools.product(["base", "ours"], "AB", [8, 16], [1, 2, 3]):
        labels = [np.arange(count) % {"A": 3, "B": 4}[dataset] for count in (12, 30)]
        centres = rng.normal(size=(4, bits))
        scores = {
            direction: rg.Hamming(*(centres[side] + rng.normal(size=(len(side), bits)) for side in labels))
            for direction in ("i2t", "t2i")
        }
        results[method, dataset, bits, seed] = rg.evaluate(
            scores,
            rg.Labels(*labels),
            ["map", "precision@5"],
            curves=["pr_rank", "pr_radius"],
            name=method,
            tags={"dataset": dataset, "seed": seed},
        )
    return results


@pytest.fixture
def results(study):
    return list(study.values())


def look(line):
    return line.get_color(), line.get_marker(), line.get_linestyle()


def band_at(band, x):
    corners = band.get_paths()[0].vertices
    return sorted(set(corners[corners[:, 0] == x, 1]))


def test_the_type_names_every_kind():
    assert list(get_args(KindName)) == list(KINDS)


def test_seeds_are_a_mean_line_with_a_band(study, results):
    ax = rg.plot(results, "precision_at_k", where=ONE)
    assert [line.get_label() for line in ax.lines] == ["base", "ours"]
    seeds = np.array([study["ours", "A", 8, seed].curves["i2t/pr_rank"]["precision"] for seed in (1, 2, 3)])
    mean, deviation = seeds.mean(axis=0), seeds.std(axis=0, ddof=1)
    np.testing.assert_allclose(ax.lines[1].get_ydata(), mean)
    assert band_at(ax.collections[1], 10) == pytest.approx([mean[9] - deviation[9], mean[9] + deviation[9]])


def test_panels_show_their_own_results(study, results):
    axes = rg.plot(results, "bits", panels="dataset,direction").figure.axes
    assert [ax.get_title() for ax in axes][1:3] == ["(b) A, Text → Image", "(c) B, Image → Text"]
    means = [np.mean([study["base", "B", bits, seed]["i2t/map"] for seed in (1, 2, 3)]) for bits in (8, 16)]
    np.testing.assert_allclose(axes[2].lines[0].get_data(), [[8, 16], means])
    assert axes[0].get_ylabel() == "mAP"
    assert axes[0].get_ylim() == axes[1].get_ylim() != axes[2].get_ylim()
    assert [text.get_text() for text in axes[0].figure.legends[0].get_texts()] == ["base", "ours"]


@pytest.mark.parametrize("choice", [{"metric": ["mAP", "p@5"]}, {"panels": "metric"}])
def test_a_panel_for_each_metric(choice, results):
    axes = rg.plot(results, "per_class", where=ONE, **choice).figure.axes
    assert [ax.get_ylabel() for ax in axes] == ["mAP", "P@5"]


def test_built_in_tags_without_panels_get_lines(results):
    ax = rg.plot(results, "pr_rank", where={"dataset": "A", "method": "ours"}, direction="t2i")
    assert [line.get_label() for line in ax.lines] == ["ours, 8 bits", "ours, 16 bits"]
    assert look(ax.lines[0]) != look(ax.lines[1])


def test_the_reports_plots_have_every_panel_and_the_tables_units(results):
    axes = panels(results, "bits").axes
    assert (len(axes), axes[0].get_ylabel()) == (4, "mAP (%)")


def test_a_method_keeps_its_style(results):
    base, ours = rg.plot(results, "pr_radius", where=ONE).lines
    (alone,) = rg.plot(results, "bits", where={**ONE, "method": "ours"}).lines
    light, heavy = rg.plot(results, "pr_rank", where=ONE, highlight="ours").lines
    assert look(ours) == look(alone) == look(heavy) != look(base) == look(light)
    assert heavy.get_linewidth() > 2 * light.get_linewidth()
    assert heavy.get_zorder() > light.get_zorder()


@pytest.mark.parametrize(
    ("values", "scale"), [([30, 10, 20], "linear"), ([64, 512, 128, 256], "log"), (["01", "02"], "linear")]
)
def test_any_numeric_tag_can_be_the_x_axis(values, scale, hashed):
    runs = {float(value): hashed("a", seed=n, tags={"epoch": value}) for n, value in enumerate(values)}
    ax = rg.plot(list(runs.values()), "bits", x="epoch")
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[x, runs[x]["map"]] for x in sorted(runs)])
    assert (ax.get_xlabel(), ax.get_xscale()) == ("Epoch", scale)


def test_limits_and_scales(results):
    whole = rg.plot(results, "recall_at_k", where=ONE)
    start = rg.plot(results, "recall_at_k", where=ONE, xlim=(1, 5), xscale="log")
    assert (whole.get_xscale(), start.get_xscale(), start.get_xlim()) == ("linear", "log", (1, 5))
    assert start.get_ylim()[1] < 0.6 < 1 < whole.get_ylim()[1]  # Five items hold half of ten matches at most.
    axes = rg.plot(results, "bits", panels="dataset", ylim=(0.2, 0.9)).figure.axes
    assert [ax.get_ylim() for ax in axes] == [(0.2, 0.9)] * 2


@pytest.mark.parametrize("empty_ball", ["zero", "skip", "skip_no_hit"])
def test_radii_with_empty_balls_are_left_out(empty_ball):
    """The match is at distance 2 and the other item at 3."""
    scores, truth = rg.Hamming([[1, 1, 1]], [[1, -1, -1], [-1, -1, -1]]), rg.Labels([0], [0, 1])
    result = rg.evaluate(scores, truth, curves="pr_radius", convention=rg.Convention(empty_ball=empty_ball))
    assert rg.plot(result, "pr_radius").lines[0].get_xydata().tolist() == [[1, 1], [1, 0.5]]


def test_a_seed_whose_balls_are_all_skipped_does_not_lower_the_mean():
    truth, rules = rg.Labels([0], [0, 1]), rg.Convention(empty_ball="skip")
    seeds = [
        rg.evaluate(rg.Hamming([[1, 1]], [match, [-1, -1]]), truth, curves="pr_radius", convention=rules)
        for match in ([1, 1], [1, -1])
    ]
    assert rg.plot({"a": seeds}, "pr_radius").lines[0].get_ydata().tolist() == [1, 1, 0.5]


@pytest.mark.parametrize("metric", ["map", "mean_rank"])
def test_the_worst_of_many_classes_are_named(metric, rng):
    """Each query's only match has a rank of its own."""
    ranks, names = rng.permutation(100), np.array([f"id{n}" for n in range(100)])
    distances = np.tile(np.arange(100.0), (100, 1))
    result = rg.evaluate(rg.Distances(distances), rg.Labels(names, names[np.argsort(ranks)]), metric)
    named = [label.get_text() for label in rg.plot(result, "per_class").get_xticklabels()]
    assert named == names[np.argsort(ranks)][-15:].tolist()


def test_a_sum_over_directions(rng):
    result = rg.evaluate(rg.Cosine(*rng.normal(size=(2, 12, 4))), rg.Captions(), name="a")
    runs = [replace(result, tags={"epoch": epoch}) for epoch in (1, 2)]
    (line,) = rg.plot(runs, "bits", x="epoch", metric="rsum").lines
    assert line.get_ydata().tolist() == [result["rsum"]] * 2


@pytest.mark.filterwarnings("ignore::rankgauge.InputWarning")  # The data set is smaller than the real one.
def test_a_protocols_splits_and_directions():
    folder = CONFORMANCE / "protocols" / "eccv-caption"
    with np.load(folder / "features.npz") as saved:
        names = {"query_names": saved["image_ids"], "gallery_names": saved["caption_ids"]}
        scores = rg.Dot(saved["images"], saved["texts"])
    result = rg.evaluate(scores, protocol("eccv-caption", folder / "data", **names), curves="cmc", name="a")
    axes = rg.plot(result, "cmc", panels=["split", "direction"]).figure.axes
    assert (len(axes), axes[3].get_title()) == (8, "(d) 1k, Text → Image")
    np.testing.assert_array_equal(axes[3].lines[0].get_ydata(), result.curves["1k/t2i/cmc"]["hit"])
    lines = rg.plot(result, "cmc", where={"split": ["5k", "cxc"]}, direction="i2t").lines
    assert [line.get_label() for line in lines] == ["a, 5k", "a, cxc"]


def test_a_legend_leaves_the_axes_rather_than_hide_a_line(hashed):
    """Five level lines leave no room between them."""
    result = hashed()
    runs = [replace(result, name=f"m{n}", bits=b, metrics={"map": n / 5}) for n in range(5) for b in (8, 16)]
    ax = rg.plot(runs, "bits")
    ax.figure.draw_without_rendering()
    assert ax.get_legend().get_window_extent().y0 >= ax.bbox.y1


def test_the_users_own_axes(results):
    ax = Figure().subplots()
    assert rg.plot(results, "pr_rank", where=ONE, ax=ax) is ax
    assert len(ax.lines) == 2
    with pytest.raises(rg.InputError, match="ax holds one panel"):
        rg.plot(results, "bits", panels="dataset", ax=ax)


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("pr_rank", {"where": None}, "dataset varies within a line"),
        ("bits", {"where": None}, "dataset varies within a line"),
        ("bits", {"panels": "datset"}, "Did you mean 'dataset'"),
        ("bits", {"panels": "bits"}, "runs along the x axis"),
        ("bits", {"x": "dataset"}, "numeric tag"),
        ("bits", {"metric": ["map", "mrr"]}, "Unknown metric 'mrr'"),
        ("pr_rank", {"x": "seed"}, "its own x axis"),
        ("pr_rank", {"highlight": "our"}, "Did you mean 'ours'"),
        ("pr_rank", {"ylim": (1, 0)}, "the lower first"),
        ("recall_at_k", {"xlim": (0, 5), "xscale": "log"}, "cannot start at 0"),
        ("cmc", {}, "--curve cmc"),
    ],
)
def test_refusals(kind, options, cause, results):
    with pytest.raises(rg.InputError, match=cause):
        rg.plot(results, kind, **{"where": ONE} | options)


def test_the_command_draws_what_python_does(cli, results):
    Path("results").mkdir()
    for number, result in enumerate(results):
        result.save(f"results/{number}.json")
    flags = "--kind pr_radius --panels dataset --where bits=8 --direction t2i --highlight ours -o a.png"
    run = cli("plot", "results", *flags.split(), "--xlim", "0", "1", "--ylim", "0.2,1")
    assert (run.code, run.err) == (0, "")
    options = {"panels": "dataset", "where": {"bits": 8}, "direction": "t2i", "highlight": "ours"}
    rg.plot("results", "pr_radius", xlim=(0, 1), ylim=(0.2, 1), **options).figure.savefig("b.png")
    assert Path("a.png").read_bytes() == Path("b.png").read_bytes()
    assert "two numbers" in cli("plot", "results", *flags.split(), "--xlim", "1").refusal
