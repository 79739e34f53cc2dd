"""How much work an evaluation does, counted in pairs rather than timed."""

import numpy as np
import pytest

import rankgauge as rg
from rankgauge.placement import scan
from rankgauge.truth.base import Split, Truth
from tests.support import assert_same


@pytest.fixture
def tiled(monkeypatch):
    """The number of pairs in all tiles so far."""
    pairs, make = [], scan.Backend.tile

    def counted(backend, scores, columns, *rest, **place):
        pairs.append(scores.shape[0] * (columns.stop - columns.start))
        return make(backend, scores, columns, *rest, **place)

    monkeypatch.setattr(scan.Backend, "tile", counted)
    monkeypatch.setattr(scan, "PRODUCT_TILE", 8000)
    return lambda: sum(pairs)


@pytest.fixture
def sides(rng):
    ids = np.arange(40), np.arange(120) % 40
    centres = rng.normal(size=(40, 8))
    return [
        (centres[own] + rng.normal(size=(len(own), 8))) * rng.uniform(0.3, 3, (len(own), 1)) for own in ids
    ], ids


@pytest.mark.parametrize("folds", [1, 2])
def test_both_directions_cost_one_product(folds, sides, tiled):
    (images, texts), ids = sides
    truth = rg.Captions(ids[1], folds=folds)
    shared = rg.evaluate(rg.Cosine(images, texts), truth, curves="cmc")
    assert tiled() == 40 * 120 / folds
    assert_same(
        shared,
        rg.evaluate({"i2t": rg.Cosine(images, texts), "t2i": rg.Cosine(texts, images)}, truth, curves="cmc"),
    )


class Draws(Truth):
    """The same queries against each of these galleries, as a split of that number."""

    def __init__(self, ids, galleries):
        self.ids, self.galleries = ids, galleries

    def splits(self, extent):
        return [
            Split(rg.Identities(self.ids[0], self.ids[1][gallery]), str(number), gallery=gallery)
            for number, gallery in enumerate(self.galleries)
        ]


@pytest.mark.parametrize("device", [None, pytest.param("cpu", marks=pytest.mark.extras)])
@pytest.mark.parametrize("rules", [{}, {"ties": "index"}, {"cmc": "identity"}])
def test_galleries_that_overlap_cost_one_product_of_their_union(rules, device, rng, sides, tiled):
    if device:
        pytest.importorskip("torch")
    (query, gallery), ids = [side.astype(np.float32) for side in sides[0]], sides[1]
    gallery[60:] = gallery[:60]  # Ties go by each gallery's order, which is not the union's.
    galleries, metrics = [rng.permutation(100)[:70] for _ in range(4)], ["map", "hit@3"]
    options = {"convention": rg.Convention(**rules), "queries": np.arange(3, 40), "threads": 2}
    result = rg.evaluate(rg.Cosine(query, gallery), Draws(ids, galleries), metrics, device=device, **options)
    assert tiled() == (0 if device else 37 * len(np.unique(galleries)))
    for number, drawn in enumerate(galleries):
        truth = rg.Identities(ids[0], ids[1][drawn])
        alone = rg.evaluate(rg.Cosine(query, gallery[drawn]), truth, metrics, **options)
        for name in metrics:
            np.testing.assert_array_equal(result.per_query[f"{number}/{name}"], alone.per_query[name])


def test_metrics_with_a_confusion_table_cost_one_product(sides, tiled, cli):
    (query, gallery), ids = sides
    np.savez("x.npz", query=query, gallery=gallery, query_ids=ids[0], gallery_ids=ids[1])
    assert "accuracy" in cli("reid", "x.npz", "--confusion", 0.5).out
    assert tiled() == 40 * 120


@pytest.mark.parametrize("truth", [rg.Identities, lambda _, image_of_text: rg.Captions(image_of_text)])
def test_explain_costs_one_product(truth, sides, tiled):
    given = rg.Cosine(*sides[0]), truth(*sides[1])
    results = rg.explain(*given).results
    assert tiled() == 40 * 120
    for preset in ("market1501", "cuhk03", "dcmh"):
        assert_same(results[preset], rg.evaluate(*given, convention=preset))


def test_a_claim_costs_one_product_for_each_measure(sides, tiled):
    truth = rg.Identities(*sides[1])
    claimed = f"{100 * rg.evaluate(rg.Euclidean(*sides[0]), truth, 'map')['map']:.4f}"
    verdict = rg.explain(rg.Cosine(*sides[0]), truth, "map", claimed=claimed).verdict
    assert "torchreid with euclidean" in verdict
    assert tiled() == (1 + 3) * 40 * 120


def test_codes_with_labels_need_no_tile(sides, tiled):
    result = rg.evaluate(rg.Hamming(*sides[0]), rg.Labels(*sides[1]), convention="deephash")
    assert (tiled(), result.bits) == (0, 8)


def test_map_at_r_on_lists_is_refused_without_listing_every_pair(monkeypatch):
    truth, judged, judge = rg.Labels(np.zeros(5000), np.zeros(100_000)), [], rg.Labels.judge_all
    monkeypatch.setattr(
        rg.Labels, "judge_all", lambda own, rows: judged.append(len(rows)) or judge(own, rows)
    )
    with pytest.raises(rg.InputError, match="beyond the 1 that are listed"):
        rg.evaluate(rg.RankedLists(np.zeros((5000, 1), int)), truth, "map@r")
    assert 0 < sum(judged) < 50


def test_nearest_items_survive_the_trimming_of_candidates(rng, monkeypatch):
    monkeypatch.setattr("rankgauge.placement.nearest.SPARE_CANDIDATES", 0)
    monkeypatch.setattr(scan, "CACHED_TILE", 1600)
    distances = rng.integers(1, 4, (10, 600)).astype(float)
    distances[:, 3] = 0
    assert np.array_equal(
        rg.top_k(rg.Distances(distances), 3)[0], np.argsort(distances, kind="stable")[:, :3]
    )
