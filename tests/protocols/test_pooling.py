import numpy as np
import pytest

import rankgauge as rg

pytestmark = pytest.mark.filterwarnings("ignore::rankgauge.InputWarning")


@pytest.mark.parametrize("how", ["mean", "max"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int8])
def test_pool_against_a_loop(how, dtype, rng):
    # These are enough rows for a group to span two chunks.
    features, groups = rng.normal(-50, 20, (700, 512)).clip(-120).astype(dtype), rng.choice(list("dbca"), 700)
    pooled, labels = rg.pool(features, groups, how)
    assert labels.tolist() == ["a", "b", "c", "d"]
    expected = [getattr(np, how)(features[groups == label].astype(float), axis=0) for label in labels]
    np.testing.assert_allclose(pooled, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1], [2]], [0]), "1 entries, but features has 2 rows"),
        (([[1]], [0], "median"), "Unknown pooling"),
        (([[1], [np.nan]], [0, 0], "max"), "row 1 holds NaN"),
    ],
)
def test_pool_refuses(arguments, message):
    with pytest.raises(rg.InputError, match=message):
        rg.pool(*arguments)


@pytest.fixture
def frames(rng, cli):
    """Tracklet t shows identity t % 10 to camera t % 3. Both sides have all 30, with other frames."""
    arrays = {}
    for side, count in (("query", 90), ("gallery", 150)):
        tracklets = rng.permutation(count) % 30
        np.save(f"{side}_tracklets.npy", tracklets)
        arrays[side] = np.eye(10)[tracklets % 10] + rng.normal(size=(count, 10))
        arrays |= {f"{side}_ids": tracklets % 10, f"{side}_cameras": tracklets % 3}
    np.savez("frames.npz", **arrays)
    return arrays


def pooled(frames, side, merge):
    tracklets = np.load(f"{side}_tracklets.npy")
    return np.array([merge(frames[side][tracklets == own], axis=0) for own in range(30)])


IDS, CAMERAS = np.arange(30) % 10, np.arange(30) % 3
BOTH = ("--query-tracklets", "query_tracklets.npy", "--gallery-tracklets", "gallery_tracklets.npy")


@pytest.mark.parametrize(("flags", "merge"), [((), np.mean), (("--pool", "max"), np.max)])
def test_tracklets_with_ids_per_frame_or_per_tracklet(flags, merge, frames, cli):
    scores = rg.Cosine(pooled(frames, "query", merge), pooled(frames, "gallery", merge))
    expected = rg.evaluate(scores, rg.Identities(IDS, IDS, query_cameras=CAMERAS, gallery_cameras=CAMERAS))
    assert cli("reid", "frames.npz", *BOTH, *flags, "--json").metrics == pytest.approx(expected.metrics)
    np.savez("frames.npz", **frames | {"gallery_ids": IDS, "gallery_cameras": CAMERAS})
    assert cli("reid", "frames.npz", *BOTH, *flags, "--json").metrics == pytest.approx(expected.metrics)


def test_tracklets_of_one_set(frames, cli):
    np.savez("one.npz", **{key: own for key, own in frames.items() if key.startswith("query")})
    expected = rg.evaluate(
        rg.Cosine(pooled(frames, "query", np.mean)), rg.Identities(IDS, query_cameras=CAMERAS)
    )
    assert cli("reid", "one.npz", *BOTH[:2], "--json").metrics == pytest.approx(expected.metrics)


@pytest.mark.parametrize("measure", ["cosine", "euclidean"])
def test_multiple_queries_are_made_unit_only_under_cosine(measure, frames, rng, cli):
    rows = frames["query"] * rng.uniform(0.1, 10, (90, 1))
    np.savez("more.npz", mquery_f=rows, mquery_label=frames["query_ids"], mquery_cam=frames["query_cameras"])
    if measure == "cosine":
        rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    queries = pooled({"query": rows}, "query", np.mean)[np.load("query_tracklets.npy")]
    np.savez("expected.npz", **frames | {"query": queries})
    found = cli("reid", "frames.npz", "--multi-query", "more.npz", "--measure", measure, "--json").metrics
    assert found == pytest.approx(cli("reid", "expected.npz", "--measure", measure, "--json").metrics)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--pool", "max"), "--pool needs"),
        (("--query-tracklets", "frames.npz:query_ids"), "differ in their query_cameras"),
        (("--query-tracklets", "gallery_tracklets.npy"), "90 entries, but there are 150 frames"),
        (("--multi-query", "frames.npz"), "expects a bundle with mquery_f"),
        (("--multi-query", "few.npz"), "no row for 87 of the queries"),
        (("--distances", "few.npz:mquery_f", *BOTH), "pools features"),
    ],
)
def test_refusals(flags, message, frames, cli):
    np.savez("few.npz", mquery_f=np.ones((2, 10)), mquery_label=[0, 0], mquery_cam=[0, 0])
    assert message in cli("reid", "frames.npz", *flags).refusal


def test_ids_per_tracklet_are_refused_where_their_order_is_unclear(rng, cli):
    np.savez("a.npz", query=rng.normal(size=(24, 4)), query_ids=np.arange(12) % 3)
    np.save("tracklets.npy", [f"t{frame // 2}" for frame in range(24)])  # t10 sorts before t2
    assert (
        "order of query_ids is unclear" in cli("reid", "a.npz", "--query-tracklets", "tracklets.npy").refusal
    )
