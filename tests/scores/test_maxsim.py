"""MaxSim against its definition, in every layout, and the bound that its tiles rest on."""

import math
import tracemalloc

import numpy as np
import pytest

import rankgauge as rg
from rankgauge.placement.scan import Backend
from rankgauge.scores import token_product
from tests import reference
from tests.hard_inputs import STYLES, hard_rows
from tests.support import assert_same

CHOICES = [{}, {"normalize": True}, {"average": True}, {"normalize": True, "average": True}]
METRICS = ["map", "mean_rank", "hit@1", "roc_auc"]


def by_definition(queries, items, normalize=False, average=False):
    def tokens(given):
        given = np.asarray(given, float)
        return given / np.linalg.norm(given, axis=1, keepdims=True) if normalize else given

    def score(query, item):
        return math.fsum((query[:, None] * item).sum(axis=2).max(axis=1)) / (len(query) if average else 1)

    return np.array([[score(query, item) for item in map(tokens, items)] for query in map(tokens, queries)])


def cut(rows, rng, count):
    """The rows as so many items of uneven lengths."""
    return np.split(rows, np.sort(rng.choice(np.arange(1, len(rows)), count - 1, replace=False)))


def some_items(rng, count, tokens=6, width=20):
    """Many products are negative, so that padding of zeros would be a maximum."""
    return cut(rng.normal(size=(count * tokens, width)).astype(np.float32), rng, count)


def padded(items, where="right", filling=0):
    room = max(map(len, items)) + 1
    table = np.full((len(items), room, items[0].shape[1]), filling, items[0].dtype)
    for row, tokens in enumerate(items):
        scattered = np.sort(np.random.default_rng(row).permutation(room)[: len(tokens)])
        places = {"right": slice(len(tokens)), "left": slice(-len(tokens), None), "anywhere": scattered}
        table[row, places[where]] = tokens
    return table


def as_objects(items):
    objects = np.empty(len(items), object)
    objects[:] = items
    return objects


def all_scores(scores):
    return -scores.keys(*np.indices(scores.shape).reshape(2, -1)).reshape(scores.shape)


# Each gives a side, and whether it needs its lengths.
LAYOUTS = {
    "nested lists": lambda items: ([tokens.tolist() for tokens in items], False),
    "array of objects": lambda items: (as_objects(items), False),
    "float64": lambda items: ([tokens.astype(float) for tokens in items], False),
    "padded on the right": lambda items: (padded(items), False),
    "padded on the left": lambda items: (padded(items, "left", -0.0), False),
    "padded anywhere": lambda items: (padded(items, "anywhere"), False),
    "strided": lambda items: (np.asfortranarray(padded(items, "left"))[:, 1:], False),
    "padded with NaN": lambda items: (padded(items, filling=np.nan), True),
    "a list of padded items": lambda items: (list(padded(items, filling=9)), True),
    "flat": lambda items: (np.concatenate(items), True),
    "flat and big-endian": lambda items: (np.concatenate(items).astype(">f4"), True),
}


def in_layout(layout, queries, items, convert=lambda side: side, **choices):
    (query, needs_lengths), (gallery, _) = LAYOUTS[layout](queries), LAYOUTS[layout](items)
    if needs_lengths:
        choices |= {"query_lengths": list(map(len, queries)), "gallery_lengths": list(map(len, items))}
    return rg.MaxSim(convert(query), convert(gallery), **choices)


@pytest.fixture
def sides(rng):
    """Some items come twice, and so tie."""
    items = some_items(rng, 30, tokens=12)
    return some_items(rng, 40), [items[i] for i in rng.integers(0, 30, 50)]


@pytest.fixture
def labels(rng):
    return rng.integers(0, 4, 40), rng.integers(0, 4, 50)


@pytest.mark.parametrize("choices", CHOICES, ids=str)
def test_results_are_those_of_the_definition(choices, sides, labels):
    scores, matrix = rg.MaxSim(*sides, **choices), rg.Similarities(by_definition(*sides, **choices))
    np.testing.assert_allclose(all_scores(scores), by_definition(*sides, **choices), atol=1e-12, rtol=0)
    asked = {"metrics": [*METRICS, "micro_ap", "eer"], "curves": "pr_rank", "keep_top": 3}
    assert_same(*(rg.evaluate(each, rg.Labels(*labels), **asked) for each in (scores, matrix)), 1e-9)
    np.testing.assert_allclose(rg.top_k(scores, 7), rg.top_k(matrix, 7), atol=1e-12)


@pytest.mark.parametrize("metric", ["map", "mrr", "hit@2", "ndcg@3"])
def test_ties_are_averaged_over_every_order(metric, rng):
    queries, items = (cut(rng.integers(1, 3, (2 * count, 2)), rng, count) for count in (12, 7))
    grades = rng.integers(0, 3, (12, 7)) | (np.arange(7) == 0)
    result = rg.evaluate(rg.MaxSim(queries, items), rg.Pairs.from_grades(grades), metric)
    values = [
        [reference.of_order(metric, order) for order in reference.tie_orders(*of_query)]
        for of_query in zip(-by_definition(queries, items), grades, strict=True)
    ]
    assert max(map(len, values)) > 10
    np.testing.assert_allclose(result.per_query[metric], [np.mean(each) for each in values], atol=1e-12)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_digits(layout, sides, labels):
    for choices in CHOICES[::3]:
        scores, listed = in_layout(layout, *sides, **choices), rg.MaxSim(*sides, **choices)
        np.testing.assert_array_equal(all_scores(scores), all_scores(listed))
        assert_same(*(rg.evaluate(each, rg.Labels(*labels), METRICS) for each in (scores, listed)), 0)


@pytest.mark.parametrize(
    "sizes",
    [
        {"QUERY_TOKENS": 1, "GALLERY_TOKENS": 30, "FEWEST_PRODUCTS": 0},
        {"VALUES_PER_READ": 900, "FEWEST_PRODUCTS": 10**9},
        {"QUERY_TOKENS": 17, "VALUES_PER_READ": 3000},
    ],
    ids=str,
)
def test_threads_tiles_and_the_gallerys_order_change_nothing(sizes, sides, labels, rng, monkeypatch):
    expected = rg.evaluate(rg.MaxSim(*sides), rg.Labels(*labels), METRICS, threads=1)
    for name, size in sizes.items():
        monkeypatch.setattr(token_product, name, size)
    monkeypatch.setattr(Backend, "tile_width", lambda *_: 13)
    order = rng.permutation(50)
    shuffled = rg.MaxSim(sides[0], [rng.permutation(sides[1][i]) for i in order])
    assert_same(
        rg.evaluate(shuffled, rg.Labels(labels[0], labels[1][order]), METRICS, threads=3), expected, 0
    )


def test_costly_pairs_get_narrow_tiles(sides, monkeypatch):
    monkeypatch.setattr(token_product, "_MULTIPLICATIONS_PER_TILE", 0)
    monkeypatch.setattr(token_product, "_FEWEST_TILE_TOKENS", 40)
    widths, make = [], Backend.tile

    def recorded(backend, scores, columns, precision, **place):
        widths.append(columns.stop - columns.start)
        return make(backend, scores, columns, precision, **place)

    monkeypatch.setattr(Backend, "tile", recorded)
    rg.top_k(rg.MaxSim(sides[0], np.ones((10, 10, 20))), 1, threads=1)
    assert widths == [4, 4, 2]


def test_one_set(sides, labels):
    matrix = rg.Similarities(by_definition(sides[1], sides[1]))
    assert_same(*(rg.evaluate(each, rg.Labels(labels[1]), METRICS) for each in (rg.MaxSim(sides[1]), matrix)))


@pytest.mark.parametrize("average", [False, True])
def test_each_direction_sums_over_the_tokens_of_its_queries(average, sides):
    (images, texts), truth = sides, rg.Captions(np.arange(50) % 40)
    matrices = {
        "i2t": rg.Similarities(by_definition(images, texts, average=average)),
        "t2i": rg.Similarities(by_definition(texts, images, average=average)),
    }
    scores = rg.MaxSim(images, texts, average=average)
    assert_same(*(rg.evaluate(each, truth, METRICS) for each in (scores, matrices)))


@pytest.mark.parametrize("choices", CHOICES, ids=str)
def test_against_one_vector_per_item_the_best_token_counts(choices, sides, rng):
    videos, sentences = sides[0], rng.normal(size=(50, 20))
    best = by_definition(sentences[:, None], videos, choices.get("normalize"))
    for scores, matrix, truth in (
        (rg.MaxSim(videos, sentences, **choices), best.T, rg.Captions(np.arange(50) % 40)),
        (rg.MaxSim(sentences, videos, **choices), best, rg.Pairs(np.arange(50)[:, None] % 40)),
    ):
        np.testing.assert_allclose(all_scores(scores), matrix, atol=1e-12, rtol=0)
        assert_same(*(rg.evaluate(each, truth, METRICS) for each in (scores, rg.Similarities(matrix))))


@pytest.mark.parametrize("style", [*STYLES, "half precision", "collapsed in half precision", "float64"])
def test_tiles_keep_their_bound_and_exact_keys_miss_no_maximum(style, rng, monkeypatch):
    for width in (3, 48, 1000):
        noise = rng.normal(size=(260, width))
        others = {
            "half precision": noise.astype(np.float16),
            "collapsed in half precision": (noise[0] + 3e-4 * noise).astype(np.float16),
            "float64": noise[0] + 1e-8 * noise,
        }
        rows = others[style] if style in others else hard_rows(style, rng, 260, width)
        queries, items = cut(rows[:60], rng, 5), cut(rows[60:], rng, 9)
        each_kind = [rg.MaxSim(queries, items, **choices) for choices in CHOICES]
        for scores in [
            *each_kind,
            rg.MaxSim(queries, rows[60:70]),
            rg.MaxSim(rows[:9], items, normalize=True),
        ]:
            monkeypatch.setattr(token_product, "FEWEST_PRODUCTS", 10**9)  # Every pair of tokens is summed.
            exact = all_scores(scores)
            monkeypatch.setattr(token_product, "FEWEST_PRODUCTS", 0)
            np.testing.assert_array_equal(all_scores(scores), exact)
            for precision in scores.form.precisions():
                keys, row_bound, column_bound = scores.form.tile(slice(2, 9), precision)
                assert np.all(np.abs(keys + exact[:, 2:9]) <= np.minimum(row_bound[:, None], column_bound))


def test_scores_that_float32_cannot_tell_apart_are_ranked_exactly(rng):
    rows = (rng.normal(size=64) * (1 + 1e-7 * rng.normal(size=(900, 64)))).astype(np.float32)
    queries, items, relevant = cut(rows[:100], rng, 10), cut(rows[100:], rng, 40), rng.random((10, 40)) < 0.3
    result = rg.evaluate(rg.MaxSim(queries, items), rg.Pairs.from_grades(relevant), "map")
    expected = reference.stable("map", -by_definition(queries, items), relevant)
    np.testing.assert_allclose(result.per_query["map"], expected, atol=1e-12)


def test_a_mapped_gallery_in_half_precision_is_never_copied_whole(rng, tmp_path, monkeypatch):
    monkeypatch.setattr(token_product, "VALUES_PER_READ", 1 << 18)
    np.save(tmp_path / "pages.npy", rng.random((500, 128, 128), np.float32).astype(np.float16))
    pages, queries = np.load(tmp_path / "pages.npy", mmap_mode="r"), some_items(rng, 2, 3, 128)
    rg.top_k(rg.MaxSim(queries, pages[:9]), 2)  # Compiling takes memory too.
    tracemalloc.start()
    indices, values = rg.top_k(rg.MaxSim(queries, pages), 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < pages.nbytes / 2
    np.testing.assert_allclose(values[0], by_definition(queries[:1], pages[indices[0]])[0])


def test_every_value_of_half_precision_is_read_exactly():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)]
    np.testing.assert_array_equal(all_scores(rg.MaxSim([[1]], halves[:, None]))[0], halves.astype(float))


def test_a_token_that_begins_with_zero_is_no_padding():
    pages = np.array([[[0, -3], [0, 0]], [[0, -2], [0, -1]], [[-1, -4], [0, -2]]])
    assert all_scores(rg.MaxSim([[[1, 1]]], pages)).tolist() == [[-3, -1, -2]]
    assert all_scores(rg.MaxSim([[[1, 1]]], pages).select(slice(1), np.array([2, 1]))).tolist() == [[-2, -1]]


def test_tokens_that_change_in_place_are_read_again():
    pages = np.array([[[-1.0], [0]], [[-2], [0]]])
    scores = rg.MaxSim([[[1]]], pages)
    pages[1, 1] = 5
    assert rg.top_k(scores, 2)[1].tolist() == [[5, -1]]


def test_zeros_in_a_list_are_tokens_and_get_a_warning():
    for normalize in False, True:
        with pytest.warns(rg.InputWarning, match="gallery has 1 token.* of zeros, the first in row 1"):
            values = rg.top_k(rg.MaxSim([[[1]]], [[[-1]], [[-2], [0]]], normalize=normalize), 2)[1]
        assert values.tolist() == [[0, -1]]


ONES = np.ones((3, 2, 4))


def with_value(value):
    changed = ONES.copy()
    changed[2, 1] = value
    return changed


@pytest.mark.parametrize(
    ("gallery", "lengths", "message"),
    [
        (ONES[0], [1, 1, 1], "add up to 3, but gallery has 2 tokens: they pass its end at row 2"),
        (ONES.reshape(6, 4), [2, 3], "add up to 5, but gallery has 6 tokens"),
        (ONES, [2, 3, 1], "gallery_lengths row 1 is 3, but that item has 2 rows"),
        (list(ONES), [2, 3, 1], "gallery_lengths row 1 is 3"),
        (ONES, [2, 0, 1], "gallery_lengths row 1 is 0"),
        (ONES, [2, 1.5, 1], "row 1 holds 1.5"),
        (ONES, [2, 2], "has 2 values, but gallery has 3 items"),
        (ONES, np.ones((3, 2)), "attention mask"),
        (ONES * [[[1]], [[0]], [[1]]], None, "gallery row 1 has no token"),
        ([ONES[0], ONES[0, :0]], None, "gallery row 1 has no token"),
        ([[], [[1, 1, 1, 1]]], None, "gallery row 0 has no token"),
        (with_value(np.nan), None, "gallery row 2 holds NaN"),
        (with_value(np.nan).astype(np.float16), None, "gallery row 2 holds NaN"),
        (with_value(np.inf).reshape(6, 4), [1, 5], "gallery row 1 holds an infinite value"),
        (list(with_value(1e-200)), None, "gallery row 2 has a token whose length is outside"),
        ([ONES[0], ONES[0, :, :3]], None, "gallery row 1 have 3 dimensions"),
        (ONES[..., :3], None, "equally wide"),
        ([ONES, ONES], None, "Split batches"),
        (ONES[None], None, "MaxSim takes"),
        ([], None, "MaxSim takes"),
        (ONES.astype(str), None, "real numbers"),
        (None, [2, 2, 2], "but no gallery"),
    ],
)
def test_refusals(gallery, lengths, message):
    with pytest.raises(rg.InputError, match=message):
        rg.MaxSim(ONES, gallery, gallery_lengths=lengths)


@pytest.mark.parametrize("kind", [rg.Cosine, rg.Dot, rg.Euclidean, rg.Hamming])
def test_other_measures_point_to_maxsim_and_to_pooling(kind):
    for tokens in ONES, ONES.tolist(), [ONES, ONES], [[[1, 2]], [[1, 2], [3, 4]]]:
        with pytest.raises(rg.InputError, match=r"gallery must have two dimensions.*rg\.MaxSim.*rg\.pool"):
            kind(ONES[0], tokens)


@pytest.mark.extras
@pytest.mark.parametrize("layout", ["padded anywhere", "padded with NaN", "flat", "a list of padded items"])
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_tensors(layout, dtype, sides):
    torch = pytest.importorskip("torch")

    def tensor(side):
        if isinstance(side, list):
            return list(map(tensor, side))
        return torch.tensor(side, requires_grad=True).to(getattr(torch, dtype))

    rounded = [[tokens.detach().double().numpy() for tokens in tensor(side)] for side in sides]
    np.testing.assert_array_equal(
        all_scores(in_layout(layout, *sides, tensor)), all_scores(rg.MaxSim(*rounded))
    )


@pytest.mark.extras
@pytest.mark.parametrize("scale", [1, 1e25], ids=["float32", "float64"])
def test_a_device_gives_the_same_digits(scale, sides, rng, monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr("rankgauge.placement.torch_device.HOST_TILE", 20_000)
    device, truth = "cuda" if torch.cuda.is_available() else "cpu", rg.Captions(np.arange(50) % 40)
    images = [tokens * scale for tokens in sides[0]]
    on_device = torch.tensor(padded(images), device=device)
    for texts, choices in (sides[1], {}), (sides[1], CHOICES[-1]), (rng.normal(size=(50, 20)), {}):
        expected = rg.evaluate(rg.MaxSim(images, texts, **choices), truth, METRICS)
        with torch.autocast(device):
            found = rg.evaluate(rg.MaxSim(on_device, texts, **choices), truth, METRICS, device=device)
        assert_same(found, expected, 0)


@pytest.mark.extras
def test_a_cluster_gives_the_same_digits(sides):
    distributed = pytest.importorskip("distributed")
    given = rg.MaxSim(sides[0], padded(sides[1])), rg.Captions(np.arange(50) % 40), METRICS
    options = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        assert_same(rg.evaluate(*given, client=client), rg.evaluate(*given), 0)
