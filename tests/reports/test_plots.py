from pathlib import Path

import matplotlib
import numpy as np
import pytest

import rankgauge as rg
from rankgauge.reports.plots import panels

NAMES = ["_hidden", r"$\broken{$ a_b"]


@pytest.mark.parametrize(
    ("kind", "curve", "x", "y"),
    [("pr_rank", "pr_rank", "recall", "precision"), ("cmc", "cmc", "k", "hit")],
)
def test_curves_show_the_results_own_points(kind, curve, x, y, hashed):
    result = hashed()
    (line,) = rg.plot(result, kind).lines
    np.testing.assert_array_equal(line.get_data(), [result.curves[curve][x], result.curves[curve][y]])


@pytest.mark.parametrize(
    ("kind", "x", "y"),
    [
        ("precision_at_k", [1, 2, 3], [0, 1 / 2, 2 / 3]),
        ("recall_at_k", [1, 2, 3], [0, 1 / 2, 1]),
        ("pr_rank", [0, 1 / 2, 1], [0, 1 / 2, 2 / 3]),
        ("pr_radius", [1 / 2, 1], [1 / 2, 2 / 3]),
        ("cmc", [1, 2, 3], [0, 1, 1]),
    ],
)
def test_each_kind_draws_what_its_name_says(kind, x, y):
    """One query finds a miss and then two hits, at Hamming distances 0, 1 and 2."""
    scores, truth = rg.Hamming([[1, 1]], [[1, 1], [1, -1], [-1, -1]]), rg.Labels([0], [1, 0, 0])
    (line,) = rg.plot(rg.evaluate(scores, truth, curves=["pr_rank", "pr_radius", "cmc"]), kind).lines
    np.testing.assert_allclose(line.get_data(), [x, y])


def test_bits_and_classes(hashed):
    results = [hashed("a", bits) for bits in (32, 8)]
    (line,) = rg.plot(results, "bits", metric="precision@100").lines
    np.testing.assert_array_equal(
        line.get_data(), [[8, 32], [results[1]["precision@100"], results[0]["precision@100"]]]
    )
    ax = rg.plot(results[0], "per_class")
    shown = dict(
        zip(
            (label.get_text() for label in ax.get_xticklabels()),
            (bar.get_height() for bar in ax.patches),
            strict=True,
        )
    )
    assert shown == pytest.approx(
        {name: results[0].per_query["map"][n::3].mean() for n, name in enumerate(["a_1", "$b$", "<c>"])}
    )


@pytest.mark.parametrize("kind", ["pr_radius", "precision_at_k", "bits", "per_class"])
def test_names_stay_text_and_settings_stay_put(kind, hashed, tmp_path):
    before = dict(dict.items(matplotlib.rcParams))
    ax = rg.plot({name: hashed(seed=seed) for seed, name in enumerate(NAMES)}, kind)
    ax.figure.savefig(tmp_path / "a.pdf")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == NAMES
    content = (tmp_path / "a.pdf").read_bytes()
    assert (b"/FontFile2" in content, b"/Type3" in content) == (True, False)
    assert dict(dict.items(matplotlib.rcParams)) == before
    assert len(ax.legend(loc="upper left").get_texts()) == len(NAMES)
    ax.figure.savefig(tmp_path / "b.svg")  # Broken mathematics would raise here.


def test_panels_keep_each_methods_style(hashed):
    first, second = panels([hashed("a", 32), hashed("b", 16), hashed("b", 32)], "pr_radius").axes
    assert [first.get_title(), second.get_title()] == ["(a) 16 bits", "(b) 32 bits"]
    styles = [
        (line.get_color(), line.get_marker(), line.get_linestyle()) for line in [*first.lines, *second.lines]
    ]
    assert styles[0] == styles[2]
    assert not set(styles[1]) & set(styles[2])


def test_directions(rng):
    result = rg.evaluate(rg.Cosine(*rng.normal(size=(2, 9, 4))), rg.Captions(), curves="cmc")
    (line,) = rg.plot(result, "cmc", direction="t2i").lines
    np.testing.assert_array_equal(line.get_ydata(), result.curves["t2i/cmc"]["hit"])
    assert [ax.get_title() for ax in panels(result, "cmc").axes] == ["(a) Image → Text", "(b) Text → Image"]
    with pytest.raises(rg.InputError, match="--curve pr_rank"):
        rg.plot(result, "pr_rank")


def test_the_command(cli, hashed):
    hashed().save("a.json")
    for suffix, start in (("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")):
        assert cli("plot", "a.json", "--kind", "cmc", "-o", f"f.{suffix}").code == 0
        assert Path(f"f.{suffix}").read_bytes().startswith(start)
    assert ".pdf" in cli("plot", "a.json", "--kind", "cmc", "-o", "f.doc").refusal
    assert "'pr_rank'" in cli("plot", "a.json", "--kind", "prrank", "-o", "f.png").refusal
