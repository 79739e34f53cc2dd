"""Exactness rests on this: no key of a tile lies further from the exact key than the tile admits."""

import platform
import re
import tracemalloc
from unittest import mock

import numba
import numpy as np
import pytest

import rankgauge as rg
from rankgauge.corrections.base import corrected, parts_of
from rankgauge.placement.runner import Runner
from rankgauge.placement.scan import Backend
from rankgauge.scores import byte_product, eight_bit, product
from rankgauge.scores import rows as rows_module
from rankgauge.scores.byte_product import fast_kernel, portable_keys
from rankgauge.scores.embeddings import Embeddings
from tests.hard_inputs import STYLES, WIDTHS, hard_rows
from tests.support import assert_same, python

pytestmark = pytest.mark.slow

KINDS = [rg.Cosine, rg.Dot, rg.Euclidean]


@pytest.fixture(autouse=True)
def eight_bits(monkeypatch):
    """Offer 8-bit tiles for inputs of any size, on any CPU."""
    monkeypatch.setattr(product, "EIGHT_BIT_ROWS", 0)
    monkeypatch.setattr(product, "EIGHT_BIT_WORK", 0)
    monkeypatch.setattr(product, "WIDTHS", range(1, 5000))
    monkeypatch.setattr(product, "fast_kernel", lambda: fast_kernel() or portable_keys)


def assert_within_bounds(scores):
    exact = scores.keys(*np.indices(scores.shape).reshape(2, -1)).reshape(scores.shape)
    for precision in scores.form.precisions():
        with mock.patch.object(eight_bit, "_UNEVEN", 1e100):  # The bound must hold for uneven rows too.
            keys, row_bound, column_bound = scores.form.tile(slice(0, scores.shape[1]), precision)
        assert np.all(np.abs(keys - exact) <= np.minimum(row_bound[:, None], column_bound)), precision


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("style", STYLES)
def test_products(kind, style, rng):
    for width in WIDTHS:
        rows = hard_rows(style, rng, 90, width)
        assert_within_bounds(kind(rows[:30], rows[30:]))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("style", STYLES)
def test_products_with_one_side_in_float64(kind, style, rng):
    rows = hard_rows(style, rng, 90, 200)
    plain = kind(rows[:30], rows[30:])
    wide = rows_module.Rows(rows[:30] * rng.uniform(0.9, 1.1, (30, 200)), "query", np.float64)
    assert_within_bounds(plain.between(wide, plain.gallery))
    assert_within_bounds(plain.between(plain.gallery, wide))


@pytest.mark.parametrize("kind", [rg.Cosine, rg.Euclidean])
@pytest.mark.parametrize("style", STYLES)
def test_reranked(kind, style, rng):
    for width in (48, 4096):
        rows = hard_rows(style, rng, 70, width)
        scores = rg.KReciprocal(kind(rows[:30], rows[30:]), k1=6, k2=3)
        assert_within_bounds(corrected(scores, parts_of(scores)[0], Runner()))
        assert_within_bounds(scores.fit(scores.inner.transposed(), Runner()))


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


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("style", STYLES)
def test_every_precision_gives_the_same_digits(kind, style, rng, monkeypatch):
    precisions = [
        product.Precision(np.float32, eight_bit=portable_keys),
        product.Precision(np.float32, eight_bit=fast_kernel() or portable_keys),
        product.Precision(np.float32),
        product.Precision(np.float32, product.BLOCK),
    ]
    for width in (3, 201, 4096):
        rows = hard_rows(style, rng, 110, width)
        rows[5] = rows[70] = 0
        scores, truth = kind(rows[:20], rows[20:]), rg.Captions(np.arange(90) % 20)
        found = []
        for precision in [product.FLOAT64, *(precisions if len(scores.form.precisions()) > 1 else [])]:
            monkeypatch.setattr(Backend, "precisions", lambda *_, only=precision: [only])
            found.append(
                (rg.evaluate(scores, truth, ["map", "mean_rank"]), np.array(rg.top_k(scores, 3)).tolist())
            )
        assert all(each == found[0] for each in found)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("kept_bytes", [0, 1 << 20])
def test_blocks_that_share_a_rounded_gallery(kind, style, kept_bytes, rng, monkeypatch):
    monkeypatch.setattr(eight_bit, "_KEPT_BYTES", kept_bytes)
    monkeypatch.setattr(eight_bit, "_UNEVEN", 1e100)
    rows = hard_rows(style, rng, 640, 70)
    scores = kind(rows[:40], rows[40:])
    exact = scores.keys(*np.indices(scores.shape).reshape(2, -1)).reshape(scores.shape)
    for queries in (slice(33, 40), slice(0, 33)):  # The second block gets the centres of the first.
        form = scores.select(queries).form
        for columns in (slice(240, 530), slice(0, 64), slice(528, 600), slice(7, 300)):
            keys, row_bound, column_bound = form.tile(columns, form.precisions()[0])
            assert np.all(
                np.abs(keys - exact[queries, columns]) <= np.minimum(row_bound[:, None], column_bound)
            )


@pytest.mark.parametrize("threads", [1, 4])
def test_each_row_is_rounded_once(threads, rng, monkeypatch):
    rounded, quantise = [], eight_bit._quantise
    monkeypatch.setattr(
        eight_bit, "_quantise", lambda *given: rounded.append(len(given[0])) or quantise(*given)
    )
    ids, centres = np.arange(3000) % 300, rng.normal(size=(300, 128))
    query, gallery = ((centres[ids] + 0.3 * rng.normal(size=(3000, 128))).astype("f4") for _ in range(2))
    rg.evaluate(rg.Cosine(query, gallery), rg.Identities(ids, ids), threads=threads)
    assert sum(rounded) == 3000 + 3000


def test_rounded_rows_do_not_outlive_a_change_of_the_features(rng):
    ids, centres = np.arange(600) % 60, rng.normal(size=(60, 128))
    query, gallery = ((centres[ids] + 0.3 * rng.normal(size=(600, 128))).astype("f4") for _ in range(2))
    scores, truth = rg.Cosine(query, gallery), rg.Identities(ids, ids)
    assert rg.evaluate(scores, truth)["map"] == 1
    gallery[:60] = gallery[1:61].copy()
    assert rg.evaluate(scores, truth) == rg.evaluate(
        rg.Cosine(query.astype(float), gallery.astype(float)), truth
    )


def test_a_weak_model_soon_leaves_eight_bits(rng, monkeypatch):
    tiles, make = [], Backend.tile

    def recorded(backend, scores, columns, precision, **place):
        tiles.append((precision.eight_bit is not None, columns.stop - columns.start))
        return make(backend, scores, columns, precision, **place)

    monkeypatch.setattr(Backend, "tile", recorded)
    ids, centres = np.arange(2000) % 100, rng.normal(size=(100, 256))
    for noise, in_eight_bits in (0.5, 2000), (50, 64):
        query, gallery = (
            (centres[own] + noise * rng.normal(size=(len(own), 256))).astype(np.float32)
            for own in (ids[:30], ids)
        )
        tiles.clear()
        rg.evaluate(rg.Cosine(query, gallery), rg.Identities(ids[:30], ids), threads=1)
        assert sum(width for eight_bit, width in tiles if eight_bit) == in_eight_bits


@pytest.mark.parametrize("kind", [rg.Dot, rg.Euclidean])
@pytest.mark.parametrize("side", [0, 1])
def test_a_few_long_rows_do_not_unsettle_eight_bit_tiles(kind, side, rng, monkeypatch):
    asked, keys = [], Embeddings.keys
    monkeypatch.setattr(Embeddings, "keys", lambda *given: asked.append(len(given[1])) or keys(*given))
    owner, centres = np.arange(2000) % 200, rng.normal(size=(200, 128))
    rows = [(each + 0.5 * rng.normal(size=each.shape)).astype("f4") for each in (centres, centres[owner])]
    rows[side][[100, -1]] *= 100

    def exact_scores():
        asked.clear()
        rg.evaluate(kind(*rows), rg.Captions(owner), threads=1)
        return sum(asked)

    from_bytes = exact_scores()
    monkeypatch.setattr(product, "fast_kernel", lambda: None)
    assert from_bytes <= exact_scores() + 0.02 * 200 * 2000


def test_the_native_kernels_block_gives_the_right_sums_on_any_cpu(monkeypatch):
    twin = byte_product._block_of_sums(byte_product._add_products_portably, *byte_product.NATIVE_BLOCK)
    monkeypatch.setattr(byte_product, "_native_block", twin)
    assert byte_product._gives_right_sums(numba.njit(byte_product.native_keys.py_func))


ASSEMBLY = """
import numba
from rankgauge.scores import byte_product
words, floats = numba.int32[:, :, ::1], numba.float32[::1]
scaling = numba.types.Tuple((floats, floats, numba.int32[::1], floats, floats))
compiled = numba.njit((words, words, scaling, numba.float32[:, ::1]))(byte_product.native_keys.py_func)
print(*compiled.inspect_asm().values())
"""


@pytest.mark.extras
@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="the instruction is x86's")
def test_the_native_kernel_compiles_to_one_instruction_for_each_sum(tmp_path):
    """Compiling needs no CPU that can run it."""
    features = "+avx2,+avx512f,+avx512vl,+avx512bw,+avx512vnni"
    assembly = python(
        ASSEMBLY, NUMBA_CPU_NAME="cascadelake", NUMBA_CPU_FEATURES=features, NUMBA_CACHE_DIR=str(tmp_path)
    ).stdout
    assert len(re.findall(r"vpdpbusd.*zmm", assembly)) >= 24


def test_a_row_whose_square_underflows_is_not_taken_for_zero():
    with pytest.raises(rg.InputError, match="row 1 has a length outside"):
        rg.Dot([[1.0, 0], [1e-200, 0]])


@pytest.mark.parametrize("stored", [np.float16, np.float32])
def test_a_wide_tile_does_not_copy_the_whole_gallery(stored, rng, monkeypatch):
    monkeypatch.setattr(rows_module, "_CONVERTED_AT_ONCE", 0)
    gallery = rng.normal(size=(20_000, 300)).astype(stored)
    scores, columns = rg.Dot(gallery[:3], gallery), slice(7, 19_990)
    expected = -gallery[:3].astype(float) @ gallery[columns].astype(float).T
    for precision in product.FLOAT64, product.Precision(np.float32, product.BLOCK):
        scores.form.tile(slice(0, 2), precision)  # Compiling takes memory too.
        tracemalloc.start()
        keys, row_bound, _ = scores.form.tile(columns, precision)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < gallery.nbytes * 2 / 3
        assert np.all(np.abs(keys - expected) <= 2 * row_bound[:, None])
