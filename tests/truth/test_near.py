"""Relevance by position, against the distance of every pair."""

import math
import tracemalloc

import numpy as np
import pytest

import rankgauge as rg
from rankgauge.truth import near
from tests import reference
from tests.support import CONFORMANCE


def relevant(truth):
    found = np.zeros((truth.queries, truth.gallery), bool)
    found[truth.judge(np.arange(truth.queries)).relevant.pairs()] = True
    return found


def metres_apart(first, second):
    """From the angle between two points of the sphere, which shares no step with the haversine formula."""
    a, b = (
        np.array([math.cos(north) * math.cos(east), math.cos(north) * math.sin(east), math.sin(north)])
        for north, east in np.radians([first, second])
    )
    return 6_371_008.8 * math.atan2(np.linalg.norm(np.cross(a, b)), a @ b)


@pytest.mark.parametrize("dimensions", [1, 2, 3])
@pytest.mark.parametrize("radius", [0, 2, 5, 2**0.5, 13**0.5])
def test_items_at_exactly_the_radius_are_relevant(dimensions, radius, rng, monkeypatch):
    monkeypatch.setattr(near, "_PAIRS_PER_SEARCH", 50)
    query, gallery = (4_477_030 + rng.integers(0, 12, (count, dimensions)) for count in (30, 200))
    apart = np.sqrt(reference.squared_distances(query, gallery))
    np.testing.assert_array_equal(relevant(rg.Near(query, gallery, radius=radius)), apart <= radius)
    if radius:
        just_less = np.nextafter(radius, 0)
        np.testing.assert_array_equal(relevant(rg.Near(query, gallery, radius=just_less)), apart < radius)


@pytest.mark.parametrize(
    ("centre", "spread", "radius"),
    [
        ((48, 2), 1e-3, 60),
        ((-17, 180), 1e-3, 60),
        ((89.9995, 0), (4e-4, 170), 50),
        ((0, 0), (89, 179), 1.5e7),
    ],
)
def test_latitude_and_longitude(centre, spread, radius, rng):
    places = centre + spread * rng.uniform(-1, 1, (60, 2))
    places[::2, 1] = (places[::2, 1] + 180) % 360 - 180
    apart = np.array([[metres_apart(a, b) for b in places[15:]] for a in places[:15]])
    truth = rg.Near(places[:15], places[15:], radius=radius, geographic=True)
    assert 0.05 < np.mean(apart <= radius) < 0.95
    np.testing.assert_array_equal(relevant(truth), apart <= radius)
    found = truth.distances(*np.indices(apart.shape).reshape(2, -1))
    np.testing.assert_allclose(found, apart.ravel(), rtol=1e-9, atol=1e-6)
    for edge in found[:5]:
        at_edge = rg.Near(places[:15], places[15:], radius=edge, geographic=True)
        np.testing.assert_array_equal(relevant(at_edge).ravel(), found <= edge)


def test_one_place_under_two_spellings_and_the_whole_globe():
    query, gallery = [[10, 180], [90, 5]], [[10, -180], [90, 120], [-10, 0]]
    assert relevant(rg.Near(query, gallery, radius=0, geographic=True)).tolist() == [[1, 0, 0], [0, 1, 0]]
    assert relevant(rg.Near(query, gallery, radius=4e7, geographic=True)).all()


def test_a_query_with_nothing_near_is_a_miss_without_a_warning():
    result = rg.evaluate(rg.Distances([[1, 2], [1, 2]]), rg.Near([0, 50], [1, 9], radius=2))
    assert result.metrics == {"hit@1": 0.5, "hit@5": 0.5, "hit@10": 0.5, "hit@20": 0.5}
    assert not [text for text in result.warnings if "no relevant" in text]
    assert "items within a distance of 2 are relevant" in result.protocol


def test_in_one_set_a_query_is_not_its_match(rng):
    frames, features = rng.integers(0, 150, 40), rng.normal(size=(40, 4))
    apart, itself = np.abs(frames[:, None] - frames), np.eye(40, dtype=bool)
    expected = reference.stable("map", reference.squared_distances(features, features), apart <= 2, itself)
    result = rg.evaluate(rg.Euclidean(features), rg.Near(frames, radius=2), "map")
    assert result["map"] == pytest.approx(expected.mean())


def test_the_fingerprint_follows_who_is_relevant():
    prints = [
        rg.Near(query, [0, 3, 9], radius=radius).fingerprint()
        for query, radius in (([1, 8], 2), ([1.5, 8.5], 1.5), ([1, 8], 1), ([8, 1], 2))
    ]
    assert prints[0] == prints[1]
    assert len(set(prints)) == 3


def test_no_array_holds_every_pair(rng):
    query, gallery = rng.uniform(0, 1000, (2000, 2)), rng.uniform(0, 1000, (50_000, 2))
    rg.Near([0], radius=1)  # Importing takes memory too.
    tracemalloc.start()
    rg.Near(query, gallery, radius=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(query) * len(gallery) / 10


@pytest.mark.parametrize(
    ("gallery", "options", "message"),
    [
        ([[0, 0], [np.nan, 0]], {}, "gallery row 1 has no usable position"),
        ([[0, 0], [0, np.inf]], {}, "gallery row 1 has no usable position"),
        ([[0, 0], [0, None]], {}, "gallery row 1 has no usable position"),
        ([[0, 0], None], {}, "gallery row 1 has no usable position"),
        (np.ma.masked_equal([[0, 0], [0, -1]], -1), {}, "gallery row 1 has no usable position"),
        ([["north", "east"]], {}, "must be numbers"),
        ([[0, 2**60 + 1]], {}, "Subtract an offset"),
        ([], {}, "must have shape"),
        ([0, 1], {}, "equally many dimensions"),
        ([[0, 0], [139.7, 35.7]], {"geographic": True}, "gallery row 1 .* latitude comes first"),
        ([[0, 0], [0, 584_012]], {"geographic": True}, "gallery row 1 .* degrees"),
        ([[0, 0, 0]], {"geographic": True}, "3 number"),
        *(([[0, 0]], {"radius": radius}, "radius must be") for radius in (-1, np.nan, np.inf, "25", None)),
    ],
)
def test_refusals(gallery, options, message):
    with pytest.raises(rg.InputError, match=message):
        rg.Near([[0, 0]], gallery, **{"radius": 25} | options)


def test_degrees_taken_for_metres_do_not_fill_the_memory(rng, monkeypatch):
    monkeypatch.setattr(near, "_MOST_PAIRS", 1000)
    with pytest.raises(rg.InputError, match=r"10,000 pairs .* geographic=True"):
        rg.Near(rng.uniform(48, 49, (100, 2)), radius=25)


def test_only_vpr_takes_a_radius():
    names = {"query_names": ["@0@0@.jpg"], "gallery_names": ["@30@0@.jpg", "@15@20@.jpg", "@5@0@.jpg"]}
    for radius, rank in (None, 2), (30, 1), (10.5, 3):
        result = rg.evaluate(rg.Distances([[1, 2, 3]]), rg.protocol("vpr", radius=radius, **names), "mrr")
        assert result["mrr"] == 1 / rank
        assert f"within {radius or 25} m" in result.protocol
    with pytest.raises(rg.InputError, match="Only the protocol vpr takes a radius"):
        rg.protocol("ltcc", radius=25, **names)


def test_vpr_keeps_the_fingerprint_that_release_0_2_0_gave_it():
    folder = CONFORMANCE / "protocols" / "vpr"
    features = np.load(folder / "features.npz")
    result = rg.evaluate(rg.Euclidean(features["queries"], features["database"]), rg.protocol("vpr", folder))
    assert result.details.fingerprint == "e73bf3c69c1e"


@pytest.mark.parametrize(
    ("positions", "dtype", "geographic", "said"),
    [
        ([[584e3, 4_477_000.3], [584e3, 4_477_010.8]], "float32", False, "steps of up to 0.5,"),
        ([[40.4, -79.9], [40.4, -79.9]], "float32", True, "steps of up to 0.85 m"),  # 2^-17 degrees
        ([[584e3, 4_477_000.3], [584e3, 4_477_010.8]], "float64", False, None),
        ([4_477_000, 4_477_010], "float32", False, None),
    ],
)
def test_positions_that_their_type_has_rounded(positions, dtype, geographic, said):
    warnings = rg.Near(np.array(positions, dtype), radius=25, geographic=geographic).warnings
    assert [said in text for text in warnings] == ([True] if said else [])
