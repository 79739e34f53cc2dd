"""Re-identification protocols: MARS, VehicleID, and the clothes-changing PRCC and LTCC."""

import random
import re

import numpy as np

from rankgauge.arrays import as_array, as_whole
from rankgauge.convention import Convention
from rankgauge.errors import InputError
from rankgauge.protocols.annotations import Annotations
from rankgauge.protocols.benchmark import TRIALS, Benchmark, NameIndex, count_warnings, one_list
from rankgauge.protocols.image_folders import images_matching, images_of_side
from rankgauge.truth.base import Split
from rankgauge.truth.identities import IGNORED_BY_RULE, Identities, Rule

_MARS_JUNK_ID = -1
# The data set also has sketches, under the same names as the photographs.
_PRCC_PATH = r"(?:rgb/test/)?(?<!sketch/test/)(?P<camera>[ABC])/(?P<id>\d+)/[^/]+"
_LTCC_NAME, _LTCC_EXAMPLE = re.compile(r"(?:^|/)(\d+)_(\d+)_c(\d+)[^/]*$"), "012_3_c11_004410.png"
_LTCC_RULES: dict[str, Rule] = {
    "general": "market",
    "same-clothes": "same_clothes",
    "clothes-changing": "clothes_changing",
}


def _mars(annotations: Annotations, queries_in_gallery: bool, convention: Convention) -> Benchmark:
    """The items of MARS are tracklets. The authors' code and torchreid search different galleries."""
    (table,) = annotations.matlab(annotations.in_folder("info/tracks_test_info.mat"), "track_test_info")
    if table.ndim != 2 or table.shape[1] != 4:
        raise annotations.bad_file(f"track_test_info has shape {table.shape}, not four columns")
    ids, cameras = as_whole(table, "track_test_info")[:, 2:].T
    (numbers,) = annotations.matlab(annotations.in_folder("info/query_IDX.mat"), "query_IDX")
    queries = as_whole(numbers.ravel(), "query_IDX") - 1
    if not len(queries) or queries.min() < 0 or queries.max() >= len(ids):
        raise annotations.bad_file(f"query_IDX must hold rows of the tracklet table, from 1 to {len(ids)}")
    galleries = [np.arange(len(ids))]
    if not queries_in_gallery:
        others = np.setdiff1d(galleries[0], queries)
        galleries = [others, others[ids[others] != _MARS_JUNK_ID]]  # torchreid never loads the junk.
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


def mars(annotations: Annotations) -> Benchmark:
    return _mars(annotations, True, Convention.preset("market1501"))


def mars_torchreid(annotations: Annotations) -> Benchmark:
    return _mars(annotations, False, Convention())


def vehicleid(annotations: Annotations) -> Benchmark:
    """One drawn image of each vehicle forms the gallery, and all the other images query it."""
    path, names, vehicles = annotations.file(), [], []
    images_of: dict[int, list[int]] = {}
    for image, line in enumerate(annotations.lines(path)):
        fields = line.split()
        if len(fields) != 2 or not fields[1].isdecimal():
            raise annotations.bad_file(f"{line[:60]!r} is not an image and a vehicle, such as '0012345 871'")
        names.append(fields[0])
        vehicles.append(int(fields[1]))
        images_of.setdefault(vehicles[-1], []).append(image)
    each, ids = np.arange(len(NameIndex(names, path))), as_array(vehicles, str(path))
    if len(images_of) == len(names):
        raise annotations.bad_file("no vehicle has a second image, so there are no queries")
    splits = []
    for trial in range(TRIALS):
        gallery = np.array(list(map(random.Random(trial).choice, images_of.values())))
        queries = np.setdiff1d(each, gallery)
        truth = Identities(ids[queries], ids[gallery], junk_id=None)
        splits.append(Split(truth, trial=trial, queries=queries, gallery=gallery, positions=queries))
    counts = {"vehicles": len(images_of), "images": len(names)}
    return Benchmark(
        *one_list(names, "images", each, each),
        splits,
        f"the mean of {TRIALS} galleries with one drawn image per vehicle, seeded from 0",
        warnings=count_warnings("VehicleID", counts, (800, 6493), (1600, 13_377), (2400, 19_777)),
    )


def prcc(annotations: Annotations) -> Benchmark:
    found = images_matching(annotations, ["rgb/test", "test"], _PRCC_PATH, "rgb/test/C/031/x007.jpg")
    ids, cameras = np.array([int(match["id"]) for match in found]), np.array([m["camera"] for m in found])
    seen_by = {camera: np.flatnonzero(cameras == camera) for camera in "ABC"}
    if lacking := [camera for camera, images in seen_by.items() if not len(images)]:
        raise InputError(f"prcc needs the test images of cameras A, B and C, but {lacking[0]} has none.")
    gallery, splits = seen_by["A"], []
    for name, queries in (("same-clothes", seen_by["B"]), ("clothes-changing", seen_by["C"])):
        truth = Identities(ids[queries], ids[gallery], junk_id=None)
        splits.append(Split(truth, name, queries=queries, gallery=gallery))
    counts = {f"images from camera {camera}": len(images) for camera, images in seen_by.items()}
    return Benchmark(
        *one_list([match[1] for match in found], "images", np.flatnonzero(cameras != "A"), gallery),
        splits,
        "cameras B and C query all of camera A",
        warnings=count_warnings("PRCC", counts, (3384, 3873, 3543)),
    )


def _ltcc_fields(name: str) -> list[int]:
    """Identity, outfit and camera."""
    if (match := _LTCC_NAME.search(name)) is None:
        raise InputError(f"ltcc expects images that are named like {_LTCC_EXAMPLE}, not {name!r}.")
    return list(map(int, match.groups()))


def ltcc(annotations: Annotations) -> Benchmark:
    query_names, gallery_names = (
        images_of_side(annotations, side, ("query", "test", "train"), _LTCC_EXAMPLE) for side in (0, 1)
    )
    names = query_names + gallery_names
    queries, gallery = np.split(np.arange(len(names)), [len(query_names)])
    ids, outfits, cameras = np.array([_ltcc_fields(name) for name in names]).T
    splits = []
    for name, rule in _LTCC_RULES.items():
        more = {"query_cameras": cameras[queries], "gallery_cameras": cameras[gallery]}
        if rule != "market":
            more |= {"query_clothes": outfits[queries], "gallery_clothes": outfits[gallery]}
        truth = Identities(ids[queries], ids[gallery], rule=rule, junk_id=None, **more)
        splits.append(Split(truth, name, queries=queries, gallery=gallery, expects_unmatched=True))
    counts = {"queries": len(queries), "gallery images": len(gallery)}
    return Benchmark(
        *one_list(names, "images", queries, gallery),
        splits,
        "the query's identity is ignored in the query's camera, and in the outfits that a split rules out",
        warnings=count_warnings("LTCC", counts, (493, 7050)),
    )
