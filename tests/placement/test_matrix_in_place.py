"""A stored matrix is counted where it lies."""

import numpy as np
import pytest

import rankgauge as rg
from rankgauge.placement import rank_counts, scan


@pytest.fixture(autouse=True)
def no_tiles(monkeypatch):
    monkeypatch.delattr(scan.Backend, "tile")


@pytest.mark.parametrize("columns", [70, 10_000])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("kind", "sign"), [(rg.Distances, 1), (rg.Similarities, -1)])
def test_it_ranks_as_a_stable_sort_and_stays_as_it_is(kind, sign, dtype, columns, rng, monkeypatch):
    monkeypatch.setattr(rank_counts, "_CACHED_COLUMNS", columns)
    distances = rng.choice([-np.inf, *range(30), np.inf], (12, 5000)).astype(dtype)
    ids = np.arange(12), rng.integers(-1, 150, 5000)
    cameras = rng.integers(0, 3, 12), rng.integers(0, 3, 5000)
    matrix, truth = (
        sign * distances,
        rg.Identities(*ids, query_cameras=cameras[0], gallery_cameras=cameras[1]),
    )
    result = rg.evaluate(kind(matrix), truth, "map", convention=rg.Convention(ties="index"))
    for q, order in enumerate(np.argsort(distances, kind="stable")):
        same = ids[1][order] == q
        kept = (ids[1][order] >= 0) & ~(same & (cameras[1][order] == cameras[0][q]))
        places = np.flatnonzero(same[kept]) + 1
        assert result.per_query["map"][q] == pytest.approx(np.mean(np.arange(1, len(places) + 1) / places))
    np.testing.assert_array_equal(matrix, sign * distances)


def test_a_nan_that_is_written_later_is_refused(rng):
    matrix = rng.random((5, 300))
    scores = rg.Distances(matrix)
    matrix[4, 299] = np.nan
    with pytest.raises(rg.InputError, match="written into it"):
        rg.evaluate(scores, rg.Pairs([[0]] * 5))
