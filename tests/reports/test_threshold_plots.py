import numpy as np
import pytest
from scipy.stats import norm

import rankgauge as rg
from rankgauge.reports.plots.drawing import panels
from rankgauge.reports.plots.lines import by_x


def ranked(pattern):
    """One query, whose gallery from best to worst holds a match at each +."""
    scores = rg.Distances([np.arange(len(pattern))])
    truth = rg.Labels([1], [int(sign == "+") for sign in pattern])
    return rg.evaluate(scores, truth, "map", curves=["roc", "pr_pairs"])


def height(line, x):
    return np.interp(x, *line.get_data())


def test_roc_has_a_logarithmic_false_rate():
    ax = rg.plot(ranked("+-+--+-"), "roc")
    assert (ax.get_xscale(), ax.get_xlabel()) == ("log", "False accept rate")
    assert min(ax.lines[0].get_xdata()) == 1 / 4
    np.testing.assert_allclose(height(ax.lines[0], [1 / 4, 3 / 4, 1]), [2 / 3, 1, 1])


def test_a_method_without_errors_spans_the_axis():
    perfect, other = rg.plot({"a": ranked("++----"), "b": ranked("+-+---")}, "roc").lines
    assert perfect.get_xydata().tolist() == [[1 / 4, 1], [1, 1]]
    assert other.get_xdata()[0] == 1 / 4


@pytest.mark.parametrize("kind", ["roc", "det", "pr_pairs"])
@pytest.mark.parametrize("pattern", ["++--", "--++"])
def test_the_best_and_worst_rankings_can_be_drawn(kind, pattern):
    ax = rg.plot({"a": [ranked(pattern)] * 2}, kind)
    assert ax.figure.as_bytes("png", 40).startswith(b"\x89PNG")
    assert np.isfinite([ax.get_xlim(), ax.get_ylim()]).all()


def test_det_shows_rejected_matches_in_normal_deviates():
    ax = panels(ranked("+-+--+-"), "det").axes[0]  # in percent, as the report shows it
    assert pytest.approx([25, 100 / 3]) in ax.lines[0].get_xydata().tolist()
    for axis in (ax.xaxis, ax.yaxis):
        np.testing.assert_allclose(axis.get_transform().transform([1.0, 50.0]), norm.ppf([0.01, 0.5]))


def test_pr_pairs():
    (line,) = rg.plot(ranked("+-+"), "pr_pairs").lines
    np.testing.assert_allclose(line.get_xydata()[[0, -1]], [[1 / 2, 1], [1, 2 / 3]])


def test_open_set():
    """From best to worst: a mated query, a stranger, a mated query and a stranger."""
    scores, truth = rg.Similarities([[4], [3], [2], [1]]), rg.Identities([1, 8, 1, 9], [1])
    result = rg.evaluate(scores, truth, "dir@fpir=1", curves="open_set")
    (line,) = rg.plot(result, "open_set", xscale="linear").lines
    np.testing.assert_allclose(height(line, [0, 0.5, 1]), [0.5, 1, 1])


def test_seeds_are_averaged_at_the_same_false_rate():
    """The second curve jumps from 0.2 to 0.6 at a false rate of a half."""
    diagonal = np.array([[0, 0.25, 1], [0, 0.25, 1]])
    jump = np.array([[0, 0.5, 0.5, 1], [0, 0.2, 0.6, 1]])
    xs, ys = by_x([tuple(diagonal), tuple(jump)])
    assert xs.tolist() == [0, 0, 0.25, 0.25, 0.5, 0.5, 1, 1]
    np.testing.assert_allclose(ys, [xs, [0, 0, 0.1, 0.1, 0.2, 0.6, 1, 1]])


def test_seeds_with_different_points_give_one_line():
    ax = rg.plot({"a": [ranked("++----"), ranked("+-+---"), ranked("+---+-")]}, "roc")
    np.testing.assert_allclose(height(ax.lines[0], [3 / 4, 1]), [1, 1])
    assert (len(ax.lines), len(ax.collections)) == (1, 1)
