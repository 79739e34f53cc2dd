"""A truth from positions must not grow with queries × gallery."""

import numpy as np

import rankgauge as rg
from benchmarks import harness
from rankgauge.truth.near import EARTH_RADIUS

QUERIES, GALLERY, METRES = 10_000, 1_000_000, 25
CITY = 3000  # metres across, so that a query has about 200 images near it


def places():
    """Positions in metres, and for each query a list of images from about its side of the city."""
    rng = np.random.default_rng(0)
    gallery = rng.uniform(0, CITY, (GALLERY, 2))
    gallery = gallery[np.lexsort((gallery[:, 0], gallery[:, 1] // METRES))]  # street by street
    anchors = rng.integers(0, GALLERY, QUERIES)
    lists = (anchors[:, None] + rng.integers(-400, 400, (QUERIES, 1)) + 20 * np.arange(20)) % GALLERY
    return gallery[anchors] + rng.normal(0, 5, (QUERIES, 2)), gallery, lists


def evaluated(query, gallery, lists, geographic=False):
    if geographic:  # At the equator, a metre is the same angle to the north and to the east.
        query, gallery = np.degrees(query / EARTH_RADIUS), np.degrees(gallery / EARTH_RADIUS)
    truth = rg.Near(query, gallery, radius=METRES, geographic=geographic)
    return rg.evaluate(rg.RankedLists(lists), truth, "recall@20")


def memory(geographic):
    given = places()
    return harness.peak_megabytes(lambda: evaluated(*given, geographic))


def near():
    query, gallery, lists = places()
    rows = harness.sample_of(QUERIES)
    relevant = [np.linalg.norm(gallery - query[row], axis=1) <= METRES for row in rows]
    expected = [each[listed].sum() / each.sum() for each, listed in zip(relevant, lists[rows], strict=True)]
    for geographic, units in (False, "metres"), (True, "degrees"):
        harness.check(evaluated(query, gallery, lists, geographic).per_query["recall@20"][rows], expected)
        (time,) = harness.best_times(lambda g=geographic: evaluated(query, gallery, lists, g), repeats=1)
        work = f"`Near`, 10,000 queries among a million positions in {units}: peak memory"
        yield harness.under(work, harness.in_new_process(memory, geographic), 500, f"in {time:.1f} s")


BENCHMARKS = [near]
