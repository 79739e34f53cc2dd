"""Clothes-changing re-identification: PRCC and LTCC."""

import re

import numpy as np

from rankgauge.errors import InputError
from rankgauge.protocols.annotations import Annotations
from rankgauge.protocols.benchmark import Benchmark, count_warnings, one_list
from rankgauge.protocols.listing import listing, side_listing
from rankgauge.truth.base import Split
from rankgauge.truth.identities import Identities, Rule

# The data set also has sketches, under the same names as the photographs.
_PRCC_PATH = r"(?:rgb/test/)?(?<!sketch/test/)(?P<camera>[ABC])/(?P<id>\d+)/[^/]+"
_LTCC_NAME, _LTCC_EXAMPLE = re.compile(r"(?:^|/)(\d+)_(\d+)_c(\d+)[^/]*$"), "012_3_c11_004410.png"
_LTCC_RULES: dict[str, Rule] = {
    "general": "market",
    "same-clothes": "same_clothes",
    "clothes-changing": "clothes_changing",
}


def prcc(source: Annotations) -> Benchmark:
    found = listing(source, ["rgb/test", "test"], _PRCC_PATH, "rgb/test/C/031/x007.jpg")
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


def ltcc(source: Annotations) -> Benchmark:
    query_names, gallery_names = (
        side_listing(source, side, ("query", "test", "train"), _LTCC_EXAMPLE) for side in (0, 1)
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
