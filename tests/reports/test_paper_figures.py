"""Sweeps, heat maps, score distributions, grids of panels, display names, sizes and chosen examples."""

import itertools
import json
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import rankgauge as rg
from rankgauge.reports import gather
from rankgauge.reports.plots import column_panels

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:The tie range")]
ALPHAS, BETAS = [0, 0.001, 10], [0, 1]
LONG = "_resnet50_ibn_lr0.00035_warmup10_$bs64$_triplet_center_WWWWWWWWWW_" * 3


def scored(name, value, **tags):
    """A result whose mAP is `value`, and whose hit@1 is half of that."""
    result = rg.evaluate(rg.Distances([[1, 2]]), rg.Pairs([[0]]), ["map", "hit@1"], curves="cmc", tags=tags)
    return replace(result, name=name, metrics={"map": value, "hit@1": value / 2})


def texts(artists):
    return [artist.get_text() for artist in artists]


@pytest.fixture(scope="module")
def swept():
    """The mean mAP is 0.1 × (alpha's place + 1) + 0.5 × beta."""
    return [
        scored("ours", 0.1 * (place + 1) + 0.5 * beta + 0.01 * seed, alpha=alpha, beta=beta, seed=seed + 1)
        for (place, alpha), beta, seed in itertools.product(enumerate(ALPHAS), BETAS, (-1, 1))
    ]


def test_a_line_for_each_value_in_even_steps(swept):
    ax = rg.plot(swept, "sweep", x="alpha", lines="beta", xscale="even", percent=True)
    assert [line.get_label() for line in ax.lines] == ["beta = 0", "beta = 1"]
    np.testing.assert_allclose(ax.lines[1].get_data(), [[0, 1, 2], [60, 70, 80]])
    assert (texts(ax.get_xticklabels()), ax.get_ylabel()) == (["0", "0.001", "10"], "mAP (%)")
    assert ax.lines[0].get_color() != ax.lines[1].get_color()


def test_metrics_as_lines(swept):
    ax = rg.plot(swept, "sweep", x="alpha", lines="metric", where={"beta": 0})
    np.testing.assert_allclose([line.get_ydata() for line in ax.lines], [[0.1, 0.2, 0.3], [0.05, 0.1, 0.15]])
    assert ax.get_ylabel() == "mAP and R@1"
    ranks = rg.evaluate(rg.Distances([[1, 2]]), rg.Pairs([[0]]), ["map", "mean_rank"], tags={"alpha": 1})
    with pytest.raises(rg.InputError, match="different units"):
        rg.plot(ranks, "sweep", x="alpha", lines="metric")


def test_words_on_an_even_axis_follow_where():
    results = [scored("a", value, net=net) for value, net in [(0.1, "$s$"), (0.2, "base"), (0.3, "large")]]
    ax = rg.plot(results, "sweep", x="net", xscale="even", where={"net": ["large", "$s$"]})
    assert (texts(ax.get_xticklabels()), ax.lines[0].get_ydata().tolist()) == (["large", "$s$"], [0.3, 0.1])
    assert not any(label.get_parse_math() for label in ax.get_xticklabels())


def test_a_heat_map_has_the_means_and_one_scale_for_all_methods(swept):
    other = [replace(result, name="base") for result in swept[2:8]]
    ours, base = rg.plot(swept + other, "sweep", x="alpha", y="beta").figure.axes
    np.testing.assert_allclose(ours.images[0].get_array(), [[0.1, 0.2, 0.3], [0.6, 0.7, 0.8]])
    np.testing.assert_allclose(base.images[0].get_array().filled(np.nan), [[np.nan, 0.2], [0.6, 0.7]])
    assert ours.images[0].get_clim() == base.images[0].get_clim()
    assert [text.get_text() for text in ours.texts if text.get_fontweight() == "bold"] == ["0.800"]
    assert (texts(ours.get_yticklabels()), base.get_title()) == (["0", "1"], "(b) base")


def test_a_group_of_queries_stands_for_a_tag():
    truth, sites = rg.Pairs([[0], [1], [1], [0]]), {"site": ["north", "north", "south", "east"]}
    result = rg.evaluate(rg.Distances([[1, 2]] * 4), truth, "hit@1", groups=sites, tags={"epoch": 1})
    ax = rg.plot(result, "sweep", x="epoch", lines="site", where={"site": ["south", "north"]})
    assert [(line.get_label(), *line.get_ydata()) for line in ax.lines] == [("south", 0), ("north", 0.5)]
    with pytest.raises(rg.InputError, match="Did you mean 'site'"):
        rg.plot(result, "sweep", x="epoch", lines="sites")


def test_codes_and_floats_on_one_axis(cli, rng):
    features, truth = rng.normal(size=(30, 32)), rg.Labels(np.arange(30) % 3)
    codes = [rg.evaluate(rg.Hamming(features[:, :n]), truth, "map", name="a") for n in (16, 32)]
    floats = [
        rg.evaluate(rg.Cosine(features[:, :n]), truth, "map", name="a", tags={"dim": n, "bytes": 4 * n})
        for n in (16, 32)
    ]
    values = [result["map"] for result in codes + floats]
    (line,) = rg.plot(codes + floats, "sweep", x="bytes").lines
    np.testing.assert_allclose(line.get_data(), [[2, 4, 64, 128], values])
    lines = rg.plot(codes + floats, "sweep", x="dim").lines
    assert [line.get_label() for line in lines] == ["a, binary", "a, real-valued"]
    np.testing.assert_allclose([line.get_ydata() for line in lines], [values[:2], values[2:]])

    for number, result in enumerate(codes + floats):
        result.save(f"{number}.json")
    assert cli("plot", ".", "--kind", "sweep", "--x", "bytes", "-o", "a.png").code == 0
    rg.plot(".", "sweep", x="bytes").figure.savefig("b.png")
    assert Path("a.png").read_bytes() == Path("b.png").read_bytes()


def test_score_distributions_are_densities(rng):
    matrix, is_match = rng.normal(size=(8, 40)), np.arange(8)[:, None] == np.arange(40) % 8
    truth = rg.Labels(np.arange(8), np.arange(40) % 8)
    results = [
        rg.evaluate(rg.Similarities(matrix + shift * is_match), truth, curves="score_histogram", name=name)
        for name, shift in (("base", 1), ("ours", 3))
    ]
    base, ours = rg.plot(results, "score_histogram").figure.axes
    assert texts(base.figure.legends[0].get_texts()) == ["Matching pairs", "Other pairs"]
    values = matrix + 3 * is_match
    for patch, pairs in zip(ours.patches, (is_match, ~is_match), strict=True):
        expected = np.histogram(values[pairs], 100, (values.min(), values.max()), density=True)
        np.testing.assert_allclose(np.concatenate(patch.get_data()[:2]), np.concatenate(expected), atol=1e-12)


def test_equal_scores_too_large_for_any_bin_are_refused():
    result = rg.evaluate(rg.Distances([[1e20] * 2]), rg.Pairs([[0]]), curves="score_histogram")
    with pytest.raises(rg.InputError, match="nothing to draw"):
        rg.plot(result, "score_histogram")


def test_hamming_distances_are_whole_and_seeds_are_averaged():
    """The match is at distance 0 or 1, and the other item at 3."""
    truth = rg.Labels([0], [0, 1])
    seeds = [
        rg.evaluate(rg.Hamming([[1, 1, 1]], [match, [-1, -1, -1]]), truth, curves="score_histogram")
        for match in ([1, 1, 1], [1, 1, -1])
    ]
    matches, others = (patch.get_data() for patch in rg.plot({"a": seeds}, "score_histogram").patches)
    assert matches.edges.tolist() == [-0.5, 0.5, 1.5, 2.5, 3.5]
    assert (matches.values.tolist(), others.values.tolist()) == ([0.5, 0.5, 0, 0], [0, 0, 0, 1])


@pytest.mark.parametrize(("datasets", "nets"), [("CAB", "yx"), ("BA", "yx"), ("BA", "zyx")])
def test_two_tags_make_rows_and_columns_in_the_order_of_where(datasets, nets):
    results = [scored("a", 1, dataset=dataset, net=net) for dataset in "ABC" for net in "xyz"]
    where = {"dataset": list(datasets), "net": list(nets)}
    axes = rg.plot(results, "cmc", panels="dataset,net", where=where).figure.axes
    assert {ax.get_subplotspec().get_geometry()[:2] for ax in axes} == {(len(datasets), len(nets))}
    assert [ax.get_title()[4:] for ax in axes] == [f"{a}, {b}" for a in datasets for b in nets]


def test_display_names_give_one_look_whatever_the_other_methods(cli):
    names = {
        "ours": {"latex": r"\textbf{Ours}", "colour": "#0072B2", "order": 1},
        "alpha": r"$\alpha$",
        "map": {"text": "$AP$"},
    }
    Path("names.json").write_text(json.dumps(names))
    results = [scored(name, 0.5, alpha=1) for name in ("a", "b", "ours")]
    ax = rg.plot(results, "sweep", x="alpha", display_names="names.json", size=(3, 2), percent=True)
    assert [line.get_label() for line in ax.lines] == ["Ours", "a", "b"]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("\N{GREEK SMALL LETTER ALPHA}", "$AP$ (%)")
    assert len({line.get_color() for line in ax.lines}) == 3
    alone = rg.plot(results[2], "cmc", display_names=names).lines[0]
    assert (alone.get_color(), alone.get_marker()) == ("#0072B2", ax.lines[0].get_marker())

    for result in results:
        result.save(f"{result.name}.json")
    flags = "--kind sweep --x alpha --display-names names.json --size 3,2 --percent -o a.png"
    assert cli("plot", "a.json", "b.json", "ours.json", *flags.split()).code == 0
    ax.figure.savefig("b.png")
    assert Path("a.png").read_bytes() == Path("b.png").read_bytes()


@pytest.mark.parametrize("size", [None, 3, (5, 2.5)])
@pytest.mark.parametrize(
    "options",
    [{"where": {"net": LONG + "0"}}, {"panels": "net"}, {"y": "net", "where": {"method": LONG + "a"}}],
)
def test_long_names_leave_the_axes_their_room(options, size):
    results = [scored(LONG + name, 0.5, net=f"{LONG}{n}", alpha=1) for name in "abcd" for n in range(2)]
    figure = rg.plot(results, "sweep", x="alpha", size=size, display_names={"alpha": LONG}, **options).figure
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # Matplotlib warns where its layout gives up.
        figure.draw_without_rendering()
    width, height = figure.get_size_inches()
    assert size is None or [width, height][: np.size(size)] == np.ravel(size).tolist()
    assert sum(ax.get_position().width for ax in figure.axes) > 0.4
    assert min(ax.get_position().height for ax in figure.axes) * height > 0.7
    drawn = figure.get_tightbbox()
    assert min(drawn.x0, drawn.y0, width - drawn.x1, height - drawn.y1) > -0.02


def test_the_pages_panels_keep_the_styles_of_all_its_methods():
    results = [scored(name, 1, dataset=dataset) for name in "ab" for dataset in "XY"]
    whole = rg.plot(results, "cmc", where={"dataset": "X"})
    found = column_panels(gather(results[2:]).records, "cmc", ["a", "b"])
    assert [title for title, _ in found] == ["X", "Y"]
    assert found[1][1].axes[0].lines[0].get_color() == whole.lines[1].get_color()


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("sweep", {"x": "alpha"}, "beta varies within a line"),
        ("sweep", {"x": "alpha", "lines": "bet"}, "Did you mean 'beta'"),
        ("sweep", {"x": "alpha", "y": "gamma"}, "Choose from: .*beta"),
        ("sweep", {"x": "alpha", "y": "alpha"}, "two different tags"),
        ("sweep", {"x": "alpha", "lines": "alpha"}, "runs along the x axis"),
        ("sweep", {"x": "alpha", "lines": "beta", "panels": "beta"}, "both panels and lines"),
        ("sweep", {"x": "alpha", "y": "beta", "lines": "seed"}, "has no lines"),
        ("sweep", {"x": "alpha", "lines": "beta", "xscale": "log"}, "even"),
        ("sweep", {"x": "alpha", "lines": "beta", "size": (800, 600)}, "inches"),
        ("sweep", {"x": "beta", "panels": "alpha", "size": 2}, "too small"),
        ("sweep", {"x": "alpha", "lines": "beta", "display_names": {"ours": {"colour": "rde"}}}, "'rde'"),
        ("cmc", {"y": "beta"}, "use 'sweep'"),
        ("cmc", {"xscale": "even"}, "Only a sweep"),
        ("score_histogram", {}, "--curve score_histogram"),
    ],
)
def test_refusals(kind, options, cause, swept):
    with pytest.raises(rg.InputError, match=cause):
        rg.plot(swept, kind, **options)


def drawn_queries(ax):
    """The texts in the first column, below its heading."""
    left = ax.texts[0].get_position()[0]
    return [text.get_text() for text in ax.texts[1:] if text.get_position()[0] == pytest.approx(left)]


def test_fixed_and_broken_queries_are_those_of_diff_under_ties():
    """Item 0 matches. It wins a tie as drawn, but only half of the time."""
    hit, miss, tie = [1, 2], [2, 1], [1, 1]
    rows = {"old": [tie, miss, miss, hit, hit, tie], "new": [hit, hit, tie, tie, hit, miss]}
    results = [
        rg.evaluate(rg.Distances(distances), rg.Pairs([[0]] * 6), "hit@1", keep_top=2, name=name)
        for name, distances in rows.items()
    ]
    diff = rg.diff(*results)
    assert (sorted(diff.fixed), sorted(diff.broken)) == ([0, 1], [3])
    assert drawn_queries(rg.plot(results, "examples", queries="fixed")) == ["query 1", "query 0"]
    assert drawn_queries(rg.plot(results, "examples", queries="broken")) == ["query 3"]
    assert drawn_queries(rg.plot(results, "examples", queries="fixed", highlight="old")) == ["query 3"]
    with pytest.raises(rg.InputError, match="two methods"):
        rg.plot(results[0], "examples", queries="fixed")


def test_a_query_is_fixed_if_it_is_so_in_most_trials():
    def trials(*hits):
        distances = [rg.Distances([[1, 2] if hit else [2, 1] for hit in trial]) for trial in hits]
        return [rg.evaluate(each, rg.Pairs([[0]] * 2), "hit@1", keep_top=2) for each in distances]

    results = {"old": trials([0, 0], [0, 0], [0, 0]), "new": trials([1, 0], [0, 1], [0, 1])}
    assert drawn_queries(rg.plot(results, "examples", queries="fixed")) == ["query 1"]
    with pytest.raises(rg.InputError, match="0 queries are broken"):
        rg.plot(results, "examples", queries="broken")


def test_trials_may_draw_other_galleries():
    def trials(distances):
        galleries = [([0, 1], distances), ([1, 0], np.fliplr(distances))]
        return [
            rg.evaluate(rg.Distances(each), rg.Labels([0, 1], labels), "hit@1", keep_top=2, tags={"trial": n})
            for n, (labels, each) in enumerate(galleries)
        ]

    results = {"old": trials([[1, 2], [1, 2]]), "new": trials([[1, 2], [2, 1]])}
    assert drawn_queries(rg.plot(results, "examples", queries="fixed")) == ["query 1 (1)"]


def test_queries_go_by_name_and_digits_by_place(cli):
    names = ["why, then", "2", "$b$"]
    truth = rg.Qrels({name: ["d1"] for name in names}, query_names=names, gallery_names=["d1", "d2"])
    result = rg.evaluate(rg.Distances([[1, 2]] * 3), truth, "hit@1", keep_top=2, name="a")
    ax = rg.plot(result, "examples", queries=["why, then", "2", 0])
    assert drawn_queries(ax) == ["why, then", "2", "$b$"]  # They are stored in the order of their names.
    assert {"d1", "d2"} <= set(texts(ax.texts))

    result.save("a.json")
    ax.figure.savefig("b.png")
    flags = ["plot", "a.json", "--kind", "examples", "-o", "a.png", "--queries"]
    assert cli(*flags, "why, then", "name:2,0").err == ""
    assert Path("a.png").read_bytes() == Path("b.png").read_bytes()
    assert "name:2" in cli(*flags, "2").err
    assert "names such as '$b$'" in cli(*flags, "nobody").refusal
