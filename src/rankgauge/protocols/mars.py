"""MARS, whose items are tracklets. The authors' kit and torchreid search different galleries."""

import numpy as np

from rankgauge.arrays import as_whole
from rankgauge.convention import Convention
from rankgauge.protocols.annotations import Annotations
from rankgauge.protocols.benchmark import Benchmark, count_warnings, one_list
from rankgauge.truth.base import Split
from rankgauge.truth.identities import IGNORED_BY_RULE, Identities

_JUNK = -1


def _benchmark(source: Annotations, queries_in_gallery: bool, convention: Convention) -> Benchmark:
    (table,) = source.matlab(source.in_folder("info/tracks_test_info.mat"), "track_test_info")
    if table.ndim != 2 or table.shape[1] != 4:
        raise source.foreign(f"track_test_info has shape {table.shape}, not four columns")
    ids, cameras = as_whole(table, "track_test_info")[:, 2:].T
    (numbers,) = source.matlab(source.in_folder("info/query_IDX.mat"), "query_IDX")
    queries = as_whole(numbers.ravel(), "query_IDX") - 1
    if not len(queries) or queries.min() < 0 or queries.max() >= len(ids):
        raise source.foreign(f"query_IDX must hold rows of the tracklet table, from 1 to {len(ids)}")
    galleries = [np.arange(len(ids))]
    if not queries_in_gallery:
        others = np.setdiff1d(galleries[0], queries)
        galleries = [others, others[ids[others] != _JUNK]]  # torchreid never loads the junk.
    gallery = galleries[-1]
    truth = Identities(
        ids[queries], ids[gallery], query_cameras=cameras[queries], gallery_cameras=cameras[gallery]
    )
    return Benchmark(
        *one_list(range(1, len(ids) + 1), "tracklets", queries, *galleries),
        [Split(truth, queries=queries, gallery=gallery, expects_unmatched=not queries_in_gallery)],
        f"a gallery {'with' if queries_in_gallery else 'without'} the queries' tracklets, ignoring junk and "
        f"{IGNORED_BY_RULE['market']}",
        convention=convention,
        warnings=count_warnings("MARS", {"queries": len(queries), "tracklets": len(ids)}, (1980, 12_180)),
    )


def mars(source: Annotations) -> Benchmark:
    return _benchmark(source, True, Convention.preset("market1501"))


def mars_torchreid(source: Annotations) -> Benchmark:
    return _benchmark(source, False, Convention())
