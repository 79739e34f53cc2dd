"""Tiles keep within their bounds, and no key depends on how or where it was worked out."""

from functools import partial

import numpy as np
import pytest

import rankgauge as rg
from rankgauge.corrections.base import corrected, parts_of
from rankgauge.placement import soft_sums
from rankgauge.placement.runner import Runner
from rankgauge.scores import product
from rankgauge.scores.byte_product import portable_keys
from tests.hard_inputs import STYLES, hard_rows


def corrections(scores, bank):
    return [
        rg.NNN(scores, k=5),
        rg.NNN(scores, bank),
        rg.QBNorm(scores, beta=1000),
        rg.QBNorm(scores, bank, beta=0.5),
        rg.DualSoftmax(scores),
        rg.DualSoftmax(scores, beta=1),
        rg.QueryExpansion(scores),
    ]


def exact_keys(fitted):
    return fitted.keys(*np.indices(fitted.shape).reshape(2, -1)).reshape(fitted.shape)


@pytest.mark.parametrize("kind", [rg.Cosine, rg.Dot])
@pytest.mark.parametrize("style", STYLES)
def test_bounds(kind, style, rng, monkeypatch):
    for least in ("EIGHT_BIT_ROWS", "EIGHT_BIT_WORK"):
        monkeypatch.setattr(product, least, 0)
    monkeypatch.setattr(product, "fast_kernel", lambda: portable_keys)
    for width in (3, 1000):
        rows = hard_rows(style, rng, 70, width) * rng.choice([-1, 1], (70, 1)).astype(np.float32)
        plain = kind(rows[:20], rows[20:60])
        for scores in corrections(plain, rows[60:]):
            fitted = corrected(scores, parts_of(scores)[0], Runner(1))
            exact = exact_keys(fitted)[:, 7:]
            # The dual softmax must be right even in a precision that it would not choose.
            for precision in (plain if isinstance(scores, rg.DualSoftmax) else fitted).form.precisions():
                keys, row_bound, column_bound = fitted.form.tile(slice(7, 40), precision)
                within = np.abs(keys - exact) <= np.minimum(row_bound[:, None], column_bound)
                assert within.all(), (scores.measure, precision)


@pytest.mark.parametrize("scale", [1e-42, 1e38])
def test_bounds_with_a_bank_of_another_scale(scale, rng):
    query, gallery = (rng.normal(size=(count, 8)).astype(np.float32) for count in (10, 30))
    for scores in corrections(rg.Dot(query, gallery), scale * rng.normal(size=(9, 8))):
        fitted = corrected(scores, parts_of(scores)[0], Runner(1))
        for precision in fitted.form.precisions():
            keys, row_bound, _ = fitted.form.tile(slice(0, 30), precision)
            assert np.all(np.abs(keys - exact_keys(fitted)) <= row_bound[:, None])


@pytest.fixture
def sides(rng):
    """Queries, a gallery and a bank. The last two repeat their rows."""
    query, gallery, bank = (rng.normal(size=(count, 70)).astype(np.float32) for count in (90, 150, 40))
    return query, np.vstack([gallery, gallery[::-1]]), np.vstack([bank, bank])


def test_keys_do_not_depend_on_threads_tiles_or_the_gallerys_order(sides, rng, monkeypatch):
    query, gallery, bank = sides
    expected = [
        exact_keys(corrected(own, parts_of(own)[0], Runner(1)))
        for own in corrections(rg.Cosine(query, gallery), bank)
    ]
    monkeypatch.setattr("rankgauge.placement.scan.PRODUCT_TILE", 5600)
    order = rng.permutation(len(gallery))
    for scores, keys in zip(corrections(rg.Cosine(query, gallery[order]), bank), expected, strict=True):
        np.testing.assert_array_equal(keys, keys[:, ::-1], "Equal rows must tie.")
        np.testing.assert_array_equal(
            exact_keys(corrected(scores, parts_of(scores)[0], Runner(3))), keys[:, order], scores.measure
        )


@pytest.mark.parametrize("beta", [0.1, 100, 1e6])
def test_sums_from_tiles_equal_sums_from_exact_keys(beta, sides, monkeypatch):
    sums = partial(soft_sums.soft_sums, rg.Cosine(*sides[1:]), beta, Runner(1))
    monkeypatch.setattr(soft_sums, "_GRID_PER_ERROR", 4)  # so that many rows lie near a step
    from_tiles = sums()
    monkeypatch.setattr(soft_sums.SumOfOthers, "log_range", lambda self, items: (-640, 640))
    np.testing.assert_array_equal(from_tiles, sums())


def assert_same_elsewhere(query, gallery, bank, moved_gallery, **where):
    truth = rg.Labels(np.arange(len(query)) % 9, np.arange(len(gallery)) % 9)
    for kind in (rg.NNN, partial(rg.QBNorm, bank=bank), rg.DualSoftmax, partial(rg.QueryExpansion, k=2)):
        expected = rg.evaluate(kind(rg.Cosine(query, gallery)), truth)
        assert rg.evaluate(kind(rg.Cosine(query, moved_gallery)), truth, **where) == expected


@pytest.mark.extras
def test_on_a_device(sides):
    torch = pytest.importorskip("torch")
    assert_same_elsewhere(*sides, torch.from_numpy(sides[1]), device="cpu")


@pytest.mark.extras
def test_on_a_cluster(sides):
    distributed = pytest.importorskip("distributed")
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        assert_same_elsewhere(*sides, np.array_split(sides[1], 2), client=client)


@pytest.mark.parametrize("correct", [rg.QueryExpansion, rg.NNN, rg.QBNorm])
def test_float32_ranks_as_its_values_in_float64(correct, rng):
    """Expanded queries and a bank may be float64 beside a float32 gallery. No product of those is exact."""
    rows = (1 + 1e-6 * rng.normal(size=(250, 96))).astype(np.float32)
    bank = [] if correct is rg.QueryExpansion else [1 + 1e-6 * rng.normal(size=(40, 96))]
    single, double = (
        rg.top_k(correct(rg.Cosine(side[:50], side[50:]), *bank), 200) for side in (rows, rows.astype(float))
    )
    np.testing.assert_array_equal(single, double)
