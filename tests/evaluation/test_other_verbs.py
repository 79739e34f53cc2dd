import numpy as np
import pytest

import rankgauge as rg
from tests import reference
from tests.support import assert_same, registered


@pytest.fixture
def whole(rng):
    return (
        rng.integers(-2, 3, (30, 6)),
        rng.integers(-2, 3, (300, 6)),
        rng.integers(0, 5, 30),
        rng.integers(-1, 5, 300),
    )


def measures(query, gallery):
    """Scores, their values, and the sign that makes less closer."""
    return {
        "hamming": (rg.Hamming(query, gallery), reference.hamming(query, gallery), 1),
        "euclidean": (rg.Euclidean(query, gallery), np.sqrt(reference.squared_distances(query, gallery)), 1),
        "dot": (rg.Dot(query, gallery), query @ gallery.T, -1),
        "similarities": (
            rg.Similarities(np.float32(query @ gallery.T / 10)),
            np.float32(query @ gallery.T / 10),
            -1,
        ),
    }


each_measure = pytest.mark.parametrize("measure", ["hamming", "euclidean", "dot", "similarities"])


@each_measure
@pytest.mark.parametrize("kind", [rg.Labels, rg.Identities])
def test_confusion(measure, kind, whole):
    query, gallery, *ids = whole
    scores, values, sign = measures(query, gallery)[measure]
    thresholds = [3, 0.3, 3**0.5, -1, 2, 3, 1000, *np.sqrt(np.arange(5, 80)).tolist()]
    table = rg.confusion(scores, kind(*ids), thresholds)
    kept = ids[1] >= (0 if kind is rg.Identities else -1)
    same = (ids[0][:, None] == ids[1])[:, kept]
    for place, threshold in enumerate(thresholds):
        near = (sign * values <= sign * threshold)[:, kept]
        tp, fp, fn, tn = (
            np.sum(a & b) for a, b in [(near, same), (near, ~same), (~near, same), (~near, ~same)]
        )
        expected = [
            tp,
            fp,
            fn,
            tn,
            tp / max(tp + fp, 1),
            tp / (tp + fn),
            (tp + tn) / same.size,
            2 * tp / (2 * tp + fp + fn),
            fp / (fp + tn),
        ]
        assert [column[place] for column in table.values()] == pytest.approx(expected), threshold


@each_measure
def test_top_k_breaks_ties_by_index(measure, whole, monkeypatch):
    monkeypatch.setattr("rankgauge.placement.scan.PRODUCT_TILE", 4000)
    monkeypatch.setattr("rankgauge.placement.scan.CACHED_TILE", 4000)
    query, gallery, *ids = whole
    scores, values, sign = measures(query, gallery)[measure]
    order = np.argsort(np.where(ids[1] < 0, np.inf, sign * values), axis=1, kind="stable")[:, :20]
    indices, found = rg.top_k(scores, 20, truth=rg.Identities(*ids))
    np.testing.assert_array_equal(indices, order)
    np.testing.assert_allclose(found, np.take_along_axis(values, order, axis=1))


def test_top_k_of_one_set_leaves_out_the_query():
    indices, values = rg.top_k(rg.Euclidean([[0], [1], [3]]), 9)
    assert indices.tolist() == [[1, 2, -1], [0, 2, -1], [1, 0, -1]]
    np.testing.assert_array_equal(values[0], [1, 3, np.nan])


@pytest.mark.parametrize("kind", [rg.Hamming, rg.Cosine])
def test_queries_evaluates_only_those(kind, whole):
    query, gallery, classes, gallery_classes = whole
    chosen = classes == 2
    part = rg.evaluate(
        kind(query, gallery), rg.Labels(classes, gallery_classes), curves="pr_rank", queries=chosen
    )
    assert all(np.isnan(values).tolist() == (~chosen).tolist() for values in part.per_query.values())
    part.per_query = {name: values[chosen] for name, values in part.per_query.items()}
    assert_same(
        part,
        rg.evaluate(
            kind(query[chosen], gallery), rg.Labels(classes[chosen], gallery_classes), curves="pr_rank"
        ),
    )


def test_identity_counts_over_many_queries_and_tiles(whole, monkeypatch):
    monkeypatch.setattr("rankgauge.placement.scan.LARGEST_TILE", 800)
    monkeypatch.setattr("rankgauge.placement.scan.PRODUCT_TILE", 800)
    query, gallery = whole[0], whole[1][:9]
    ids = np.arange(30) % 3, np.array([0, 1, 2, 3, 0, 1, 2, 3, 1])
    result = rg.evaluate(rg.Dot(query, gallery), rg.Identities(*ids), [], curves="cmc@4", convention="cuhk03")
    expected = [
        reference.single_shot_cmc(-(gallery @ row), ids[1], own, 4)
        for row, own in zip(query, ids[0], strict=True)
    ]
    assert result.curves["cmc"]["hit"] == pytest.approx(np.mean(expected, axis=0))


def test_progress_goes_to_stderr(whole, capsys):
    rg.evaluate(rg.Dot(*whole[:2]), rg.Labels(*whole[2:]), progress=True)
    out, err = capsys.readouterr()
    assert (out, "100%" in err) == ("", True)


@pytest.mark.parametrize("kind", [rg.Hamming, rg.Dot])
@pytest.mark.parametrize("rule", ["zero", "skip"])
def test_a_query_with_nothing_relevant(kind, rule, whole):
    names = registered(radius=kind is rg.Hamming)
    truth = rg.Labels([0, 99, *whole[2][2:]], whole[3])
    result = rg.evaluate(kind(*whole[:2]), truth, names, convention=rg.Convention(no_relevant=rule))
    for name in set(names) - {"empty@h2"}:
        expected = np.nan if rule == "skip" or name.endswith("_rank") else 0
        np.testing.assert_equal(result.per_query[name][1], expected, err_msg=name)
