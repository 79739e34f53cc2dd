import re
import warnings

import numpy as np
import pytest

import rankgauge as rg
from tests import reference

SCORES, LABELS = rg.Distances(np.arange(6.0).reshape(2, 3)), rg.Labels([0, 1], [0, 1, 1])
ROWS = np.ones((2, 3))


def cameras(query, gallery, **more):
    return rg.Identities([0, 1], [0, 1, 1], query_cameras=query, gallery_cameras=gallery, **more)


REFUSALS = {
    "gallery row 1 holds NaN": lambda: rg.Cosine(ROWS, [[1, 1, 1], [1, np.nan, 1]]),
    "query row 0 holds an infinite": lambda: rg.Euclidean([[np.inf]]),
    "row 1 holds NaN": lambda: rg.Distances([[1.0], [np.nan]]),
    "equally wide.*transpose": lambda: rg.Dot(np.ones((4, 2)), np.ones((4, 9))),
    "query is empty": lambda: rg.Cosine(np.ones((0, 3)), ROWS),
    "two dimensions": lambda: rg.Cosine([1, 2, 3], ROWS),
    "equal length": lambda: rg.Cosine([[1, 2], [3]]),
    "holds strings": lambda: rg.Distances([["a"]]),
    "repeats item 4": lambda: rg.RankedLists([[4, 1, 4]]),
    "Transpose the matrix": lambda: rg.evaluate(rg.Distances(ROWS.T), LABELS),
    "2 queries and 3 gallery items, but the truth has 2 and 2": lambda: rg.evaluate(
        SCORES, rg.Labels([0, 1], [0, 1])
    ),
    "one set": lambda: rg.evaluate(SCORES, rg.Labels([0, 1])),
    "--index-base 1": lambda: rg.evaluate(rg.RankedLists([[1, 3], [1, 2]]), LABELS),
    "Pairs holds index 7": lambda: rg.evaluate(SCORES, rg.Pairs([[7], [0]])),
    "multi-hot": lambda: rg.Labels([[0, 2], [1, 0]]),
    "whole numbers.*0.5": lambda: rg.Labels([0.5, 1]),
    "strings against numbers": lambda: rg.Labels(["1"], [1]),
    "disjoint": lambda: rg.evaluate(SCORES, rg.Identities([5, 6], [0, 1, 1])),
    "only one camera": lambda: rg.evaluate(SCORES, cameras([1, 1], [1, 1, 1])),
    "needs query_cameras": lambda: cameras(None, None, rule="separate_cameras"),
    "needs query_clothes": lambda: cameras([1, 1], [2, 2, 2], rule="same_clothes"),
    "numbered 1 to 6": lambda: cameras([0, 1], [2, 2, 2], rule="sysu"),
    "gallery_cameras has 2 entries": lambda: cameras([1, 1], [2, 2]),
    "negative": lambda: rg.Pairs.from_grades([[-1, 1]]),
    "does not divide": lambda: rg.evaluate(SCORES, rg.Captions([0, 1, 1], folds=3)),
    "cannot pair row by row": lambda: rg.evaluate(SCORES, rg.Captions()),
    "several metrics": lambda: rg.evaluate(SCORES, LABELS, "map,hit@1"),
    "Did you mean 'precision@5'": lambda: rg.evaluate(SCORES, LABELS, "precison@5"),
    "is 'hit@5'": lambda: rg.evaluate(SCORES, LABELS, "R@5"),
    "needs a number": lambda: rg.evaluate(SCORES, LABELS, "recall"),
    "cutoff of 0": lambda: rg.evaluate(SCORES, LABELS, "map@0"),
    "Did you mean 'market1501'": lambda: rg.evaluate(SCORES, LABELS, convention="market"),
    "needs Hamming": lambda: rg.evaluate(SCORES, LABELS, curves=["pr_radius"]),
    "only for ties='index'": lambda: rg.Convention(ties="expected", ap_integration="trapezoid"),
    "needs Identities or Captions": lambda: rg.evaluate(SCORES, LABELS, convention="cuhk03"),
    "rule='sysu'": lambda: rg.evaluate(SCORES, cameras([1, 1], [2, 2, 2]), convention="sysu"),
    "defines only hit@K": lambda: rg.evaluate(SCORES, rg.Captions([0, 1, 1]), "map", convention="cuhk03"),
    "selects no query": lambda: rg.evaluate(SCORES, LABELS, queries=[False, False]),
    "queries holds 2": lambda: rg.evaluate(SCORES, LABELS, queries=[2]),
    "threads must be": lambda: rg.evaluate(SCORES, LABELS, threads=0),
    "wrapping it": lambda: rg.evaluate(ROWS, LABELS),
    "Euclidean or Cosine": lambda: rg.KReciprocal(rg.Dot(ROWS)),
    "blend must": lambda: rg.KReciprocal(rg.Cosine(ROWS), blend=2),
    "junk_id must be one id": lambda: rg.Identities([0], [0], junk_id=[0, -1]),
    "use Pairs.from_grades": lambda: rg.Pairs(np.eye(3, dtype=int)),
    "ignore looks like a 0/1 mask": lambda: rg.Pairs([[0]], ignore=np.array([[0, 0, 1]], np.uint8)),
    "queries looks like a 0/1 mask": lambda: rg.evaluate(
        rg.Cosine(np.eye(3)), rg.Labels([0, 0, 1]), queries=[1, 1, 0]
    ),
    "labels row 1 holds NaN": lambda: rg.Labels(np.array(["a", np.nan], object)),
    "sysu preset": lambda: rg.evaluate(
        SCORES, cameras([1, 1], [2, 2, 2]), convention=rg.Convention.preset("sysu")
    ),
    "one item's tokens": lambda: rg.evaluate(rg.Cosine(ROWS, [ROWS] * 4), rg.Labels([0, 1], [0, 1, 1, 0])),
    "overflows": lambda: rg.evaluate(SCORES, rg.Pairs.from_grades(ROWS * 2000), "ndcg"),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals_name_their_cause(message):
    with pytest.raises(rg.InputError, match=message):
        REFUSALS[message]()


@pytest.fixture
def healthy(rng):
    centres, classes = rng.normal(size=(10, 64)), (np.arange(80) % 10, np.arange(500) % 10)
    return *(centres[side] + rng.normal(size=(len(side), 64)) for side in classes), classes


def searched(rows):
    """A search of an index with its own items."""
    return rg.RankedLists(np.argsort(reference.squared_distances(rows, rows))[:, :8])


WARNINGS = {
    "8 of 80 queries have no relevant item": lambda q, g, c: (rg.Cosine(q, g), rg.Labels(c[0], c[1] % 9)),
    "codes look collapsed": lambda q, g, c: (rg.Hamming(q, np.ones_like(g)), rg.Labels(*c)),
    "embeddings look collapsed": lambda q, g, c: (rg.Cosine(q, g[c[1] % 2]), rg.Labels(*c)),
    "tie range is wider": lambda q, g, c: (rg.Hamming(q[:, :6], g[:, :6]), rg.Labels(*c)),
    "worse than chance": lambda q, g, c: (rg.Distances(q @ g.T), rg.Labels(*c)),
    "as by chance": lambda q, g, c: (rg.Cosine(q, g), rg.Labels(np.sort(c[0]), c[1]), "eer"),
    "also in the gallery": lambda q, g, c: (rg.Cosine(g[:80], g), rg.Identities(*c)),
    "finds itself first": lambda q, g, c: (rg.Similarities(g @ g.T), rg.Labels(c[1], c[1])),
    "are not ignored": lambda q, g, c: (rg.Similarities(reference.cosines(g[:80], g)), rg.Labels(*c)),
    "Most queries": lambda q, g, c: (rg.KReciprocal(rg.Cosine(g[:80], g)), rg.Labels(*c)),
    "'cat' and 'Cat' look alike": lambda q, g, c: (rg.Cosine(q[:3]), rg.Labels(["cat", "Cat", "cat"])),
    "signed bytes": lambda q, g, c: (rg.Hamming(np.packbits(g > 0, axis=1).view(np.int8)), rg.Labels(c[1])),
    "cut at 0.5": lambda q, g, c: (rg.Hamming(q, g > 0, threshold=0.5), rg.Labels(*c)),
    "repeat 2 times": lambda q, g, c: (rg.Similarities(np.repeat(q, 2, axis=0) @ g[:160].T), rg.Captions()),
    "every fifth row": lambda q, g, c: (rg.Cosine(np.repeat(q, 5, axis=0), g[:400]), rg.Captions()),
    "Every item is relevant": lambda q, g, c: (rg.Cosine(q, g), rg.Labels(c[0] * 0, c[1] * 0)),
    "Search deeper": lambda q, g, c: (searched(g), rg.Labels(c[1]), "precision@8"),
    "Use the one-set form": lambda q, g, c: (searched(g), rg.Identities(c[1], c[1]), "hit@1"),
    "remove them from the gallery": lambda q, g, c: (rg.Hamming(g[-80:, :9], g[:, :9]), rg.Labels(*c)),
    "truth is of one set": lambda q, g, c: (rg.Hamming(q, g[:80]), rg.Labels(c[0])),
    "scores are of one set": lambda q, g, c: (rg.Cosine(q), rg.Identities(c[0], np.sort(c[0]))),
    "occur 4 times": lambda q, g, c: (
        rg.Distances(reference.hamming(q[np.arange(80) % 20], q)),
        rg.Captions(),
    ),
    "Keep one row of each": lambda q, g, c: (rg.Cosine(np.tile(q, (5, 1)), g[:400]), rg.Captions()),
    "read as shards of one table of 500": lambda q, g, c: (
        rg.Hamming(q, np.split(g, [3, 8, 20, 21, 90])),
        rg.Labels(*c),
    ),
    "tokens or frames": lambda q, g, c: (rg.Cosine(q, np.split(g, 100)), rg.Pairs(np.arange(80)[:, None])),
    "packed_bits=64": lambda q, g, c: (rg.Cosine(np.packbits(g > 0, axis=1)), rg.Labels(c[1])),
    "packed into bytes": lambda q, g, c: (rg.Dot(np.packbits(g > 0, axis=1) - 128.0), rg.Labels(c[1])),
    "clothes are not used": lambda q, g, c: (rg.Cosine(q), rg.Identities(c[0], query_clothes=c[0])),
    "R@K is hit@K": lambda q, g, c: (rg.Cosine(q, q), rg.Captions(), "recall@1"),
}


@pytest.mark.parametrize("message", WARNINGS)
def test_doubtful_input_warns_once_and_is_recorded(message, healthy):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = rg.evaluate(*WARNINGS[message](*healthy))
    assert [str(warning.message) for warning in caught] == result.warnings
    assert {(warning.category, warning.filename) for warning in caught} == {(rg.InputWarning, __file__)}
    assert sum(message in warning for warning in result.warnings) == 1


def test_no_false_alarms(healthy, rng):
    query, gallery, classes = healthy
    centres, same_camera = (
        rng.normal(size=(10, 16)),
        {"query_cameras": np.arange(80) % 3, "gallery_cameras": np.arange(500) % 3},
    )
    for scores, truth in [
        (rg.Cosine(query, gallery), rg.Labels(*classes)),
        (rg.Cosine(gallery), rg.Labels(classes[1])),
        (rg.Cosine(query, np.array_split(gallery, 30)), rg.Labels(*classes)),
        (rg.Cosine(np.clip(25 * gallery, -128, 127).astype(np.int8)), rg.Labels(classes[1])),
        (rg.Cosine(gallery[:80], gallery), rg.Identities(*classes, **same_camera)),
        (rg.Hamming(*(centres[side] for side in classes)), rg.Labels(*classes)),
        (searched(gallery), rg.Pairs(np.arange(500)[:, None])),
        (rg.Cosine(gallery, gallery.copy()), rg.Labels(classes[1])),
        (rg.Distances(rng.random((8, 500))), rg.Labels(classes[0][:8], classes[1])),
    ]:
        assert rg.evaluate(scores, truth).warnings == []


def test_inputs_are_never_modified(healthy):
    query, gallery, classes = healthy
    given = [query, gallery, query @ gallery.T, *classes]
    before = [array.copy() for array in given]
    for scores in (
        rg.Cosine(query, gallery),
        rg.Hamming(query, gallery),
        rg.Distances(given[2]),
        rg.KReciprocal(rg.Euclidean(query, gallery)),
    ):
        rg.evaluate(scores, rg.Identities(*classes))
        rg.top_k(scores, 3)
    assert all(np.array_equal(*pair) and pair[0].flags.writeable for pair in zip(given, before, strict=True))


@pytest.mark.parametrize("count", [30, 200, 2000])
@pytest.mark.parametrize("seed", range(3))
def test_rows_in_another_order_score_at_chance(count, seed):
    rng = np.random.default_rng(seed)
    images = rng.normal(size=(count, 32))
    texts = images + rng.normal(size=images.shape)
    assert rg.evaluate(rg.Cosine(images, texts), rg.Captions()).warnings == []
    warnings = rg.evaluate(rg.Cosine(images, rng.permutation(texts)), rg.Captions()).warnings
    assert sum("about as well as chance" in warning for warning in warnings) == 2


def test_a_model_that_solves_a_tenth_of_the_queries_is_not_at_chance(rng):
    distances = rng.random((200, 2000))
    distances[:20, 0] = -1
    assert rg.evaluate(rg.Distances(distances), rg.Pairs([[0]] * 200)).warnings == []


@pytest.mark.parametrize(
    ("metric", "preset"), [("precision@h0", "dcmh"), ("recall@h0", "dcmh"), ("map@1", "hashnet")]
)
def test_a_figure_from_few_of_the_queries(metric, preset):
    """Only the first of five queries finds a relevant item at all, and the presets leave out the others."""
    codes, truth = rg.Hamming([[1, 1]] + [[1, -1]] * 4, [[1, 1], [-1, 1]]), rg.Labels([0, 1, 1, 1, 1], [0, 1])
    result = rg.evaluate(codes, truth, metric, convention=preset)
    assert result[metric] == 1
    assert any(f"{metric} is the mean of only 1 of the 5 queries" in text for text in result.warnings)
    assert not any("mean of only" in text for text in rg.evaluate(codes, truth, metric).warnings)


@pytest.mark.parametrize(
    ("options", "warns"),
    [
        ({"metrics": "hit@5"}, True),
        ({"metrics": "map", "curves": "cmc", "convention": "torchreid"}, True),
        ({"metrics": ["map", "hit@1"]}, False),
        ({"metrics": "hit@5", "convention": "sysu"}, False),
    ],
)
def test_the_rule_of_sysu_without_its_cmc(options, warns):
    result = rg.evaluate(SCORES, cameras([3, 6], [1, 4, 5], rule="sysu"), **options)
    assert any("counts each identity once" in text for text in result.warnings) == warns


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("recip_rank", "mrr"),
        ("ndcg_cut_10", "ndcg@10"),
        ("P_5", "precision@5"),
        ("map_at_100", "map@100"),
        ("top1", "hit@1"),
        ("recal@h2", "recall@h2"),
        ("tar@fr=0.01", "tar@far=0.01"),
        ("map@h2", None),
        ("bpref", None),
        ("max_rank", None),
        ("err@10", None),
    ],
)
def test_only_the_same_metric_is_suggested(typed, meant):
    with pytest.raises(rg.InputError) as refusal:
        rg.evaluate(SCORES, LABELS, typed)
    assert re.findall("Did you mean '(.*?)'", str(refusal.value)) == ([meant] if meant else [])


@pytest.mark.parametrize("name", ["unknown", "N/A", "", "?", "new_individual", -1])
def test_items_without_a_class_are_no_class(name):
    known = [0, 0, 1, 1] if name == -1 else ["a", "a", "b", "b"]
    scores, ids = rg.Euclidean(np.arange(6)[:, None]), [*known, name, name]

    def warns(truth):
        return any(f"{name!r}, and match" in text for text in rg.evaluate(scores, truth).warnings)

    assert warns(rg.Labels(ids))
    assert warns(rg.Identities(ids, junk_id=None))
    assert not warns(rg.Identities(ids, junk_id=name))
    assert not warns(rg.Labels([-1, -1, -1, 1, 1, 1]))


def test_a_metric_may_be_spelt_as_a_table_heads_it():
    result = rg.evaluate(SCORES, LABELS, "Rank-1")
    assert result["Rank-1"] == result["hit@1"] == 0.5
