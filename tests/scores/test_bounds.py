"""Exactness rests on this: no key of a tile lies further from the exact key than the tile admits."""

import numpy as np
import pytest

import rankgauge as rg
from rankgauge.placement.runner import Runner
from tests.hard_inputs import STYLES, WIDTHS, hard_rows
from tests.support import assert_same

KINDS = [rg.Cosine, rg.Dot, rg.Euclidean]


def assert_within_bounds(scores):
    exact = scores.keys(*np.indices(scores.shape).reshape(2, -1)).reshape(scores.shape)
    for precision in scores.precisions():
        keys, row_bound, column_bound = scores.tile(slice(0, scores.shape[1]), precision)
        assert np.all(np.abs(keys - exact) <= np.minimum(row_bound[:, None], column_bound)), precision


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("style", STYLES)
def test_products(kind, style, rng):
    for width in WIDTHS:
        rows = hard_rows(style, rng, 90, width)
        assert_within_bounds(kind(rows[:30], rows[30:]))


@pytest.mark.parametrize("kind", [rg.Cosine, rg.Euclidean])
@pytest.mark.parametrize("style", STYLES)
def test_reranked(kind, style, rng):
    for width in (48, 4096):
        rows = hard_rows(style, rng, 70, width)
        scores = rg.KReciprocal(kind(rows[:30], rows[30:]), k1=6, k2=3)
        assert_within_bounds(scores.fitted(Runner()))
        assert_within_bounds(scores.transposed().fitted(Runner()))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("style", STYLES)
def test_float32_gives_the_result_of_the_same_values_as_float64(kind, style, rng):
    for width in (200, 4096):
        rows = hard_rows(style, rng, 160, width)
        for truth in (
            rg.Labels(rng.integers(0, 4, 40), rng.integers(0, 4, 120)),
            rg.Captions(np.arange(120) % 40),
        ):
            single, double = (
                rg.evaluate(kind(x[:40], x[40:]), truth, ["map", "mean_rank"])
                for x in (rows, rows.astype(float))
            )
            assert_same(single, double, tolerance=0)


def test_a_row_whose_square_underflows_is_not_taken_for_zero():
    with pytest.raises(rg.InputError, match="row 1 has a length outside"):
        rg.Dot([[1.0, 0], [1e-200, 0]])
