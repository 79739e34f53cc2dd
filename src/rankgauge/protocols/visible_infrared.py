"""Visible–infrared protocols: SYSU-MM01 and LLCM. One modality queries ten drawn galleries of the other."""

import random
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array, as_whole
from rankgauge.convention import Convention
from rankgauge.errors import InputError
from rankgauge.protocols.annotations import Annotations
from rankgauge.protocols.benchmark import TRIALS, Benchmark, count_warnings, one_list
from rankgauge.protocols.image_folders import images_matching
from rankgauge.truth.base import Split
from rankgauge.truth.identities import IGNORED_BY_RULE, Identities, Rule

_IDENTITY_CMC = Convention(cmc="identity")
_INFRARED = (3, 6)
_GALLERY_CAMERAS = {"all": (1, 2, 4, 5), "indoor": (1, 2)}
_SHOTS = {"": 1, "-multi-shot": 10}


class _Images(NamedTuple):
    names: list[str]
    ids: Array
    cameras: Array

    def seen_by(self, cameras: Iterable[int]) -> Array:
        return np.flatnonzero(np.isin(self.cameras, list(cameras)))

    def folders(self, among: Array) -> dict[tuple[int, int], list[int]]:
        """The images of each identity and camera, with both in rising order."""
        folders: dict[tuple[int, int], list[int]] = {}
        keys = zip(self.ids[among].tolist(), self.cameras[among].tolist(), strict=True)
        for key, image in zip(keys, among.tolist(), strict=True):
            folders.setdefault(key, []).append(image)
        return dict(sorted(folders.items()))

    def drawn(self, among: Array) -> list[list[int]]:
        """For each trial, one image of each folder, as Python's generator draws them from that seed."""
        folders = self.folders(among).values()
        return [list(map(random.Random(trial).choice, folders)) for trial in range(TRIALS)]

    def trials(self, name: str, queries: Array, galleries: list[list[int]], rule: Rule) -> list[Split]:
        if not len(queries) or not galleries[0]:
            lacking = "gallery images" if len(queries) else "queries"
            raise InputError(f"The split {name} has no {lacking}. Both modalities' test images are needed.")
        splits = []
        for trial, gallery in enumerate(map(np.array, galleries)):
            cameras = {"query_cameras": self.cameras[queries], "gallery_cameras": self.cameras[gallery]}
            truth = Identities(self.ids[queries], self.ids[gallery], rule=rule, junk_id=None, **cameras)
            splits.append(
                Split(truth, name, trial=trial, queries=queries, gallery=gallery, expects_unmatched=True)
            )
        return splits


def _test_images(
    annotations: Annotations, id_file: str, folders: list[str], start: str, example: str
) -> _Images:
    """`start` is the pattern of a path up to its identity's folder."""
    words = re.findall(r"[^\s,;\"]+", annotations.text(annotations.file(id_file)))
    if strange := [word for word in words if not word.isdecimal()]:
        raise annotations.bad_file(
            f"it holds {strange[0][:40]!r}, where identities such as 4,17,230 should be"
        )
    test_ids = set(map(int, words))
    every = images_matching(annotations, folders, start + r"/(?P<id>\d+)/[^/]+", example)
    found = [match for match in every if int(match["id"]) in test_ids]
    if not found:
        raise annotations.bad_file(f"none of the {len(every)} images shows one of its identities")
    ids, cameras = np.array([(int(match["id"]), int(match["camera"])) for match in found]).T
    return _Images([match[1] for match in found], ids, cameras)


def _sysu(images: _Images, splits: list[Split], galleries: str) -> Benchmark:
    queries, candidates = images.seen_by(_INFRARED), images.seen_by(_GALLERY_CAMERAS["all"])
    counts = {
        "identities": len(np.unique(images.ids)),
        "queries": len(queries),
        "visible images": len(candidates),
    }
    return Benchmark(
        *one_list(images.names, "images", queries, candidates),
        splits,
        f"the mean of {TRIALS} {galleries}, ignoring {IGNORED_BY_RULE['sysu']}",
        convention=_IDENTITY_CMC,
        warnings=count_warnings("SYSU-MM01", counts, (96, 3803, 6775)),
    )


def sysu(annotations: Annotations) -> Benchmark:
    folders = [f"cam{camera}" for camera in range(1, 7)]
    images = _test_images(
        annotations, "exp/test_id.txt", folders, "cam(?P<camera>[1-6])", "cam3/0017/0002.jpg"
    )
    splits = []
    for name, cameras in _GALLERY_CAMERAS.items():
        splits += images.trials(
            name, images.seen_by(_INFRARED), images.drawn(images.seen_by(cameras)), "sysu"
        )
    return _sysu(images, splits, "galleries with one drawn image per identity and camera")


def _stored_orders(annotations: Annotations) -> dict[tuple[int, int], Array]:
    """For each test identity and camera, a row per trial that orders its images, counted from 0."""
    (ids,) = annotations.matlab(annotations.in_folder("data_split/test_id.mat"), "id")
    test_ids = np.unique(as_whole(ids, "id in test_id.mat")).tolist()
    (cells,) = annotations.matlab(annotations.in_folder("data_split/rand_perm_cam.mat"), "rand_perm_cam")
    if cells.dtype != object or cells.size != 6:
        raise annotations.bad_file("rand_perm_cam has no cell for each of six cameras")
    orders = {}
    for camera, by_identity in enumerate((cell.ravel() for cell in cells.flat), 1):
        # Some cameras' cells end before the last identity.
        for identity in (test_id for test_id in test_ids if 1 <= test_id <= len(by_identity)):
            order = by_identity[identity - 1].astype(int) - 1
            if order.size and (len(order) != TRIALS or np.any(np.sort(order) != np.arange(order.shape[1]))):
                raise annotations.bad_file(
                    f"rand_perm_cam{{{camera}}}{{{identity}}} is not {TRIALS} permutations"
                )
            if order.size:
                orders[identity, camera] = order
    if not orders:
        raise annotations.bad_file("it has no image of the identities in test_id.mat")
    return orders


def sysu_matlab(annotations: Annotations) -> Benchmark:
    orders = _stored_orders(annotations)
    if annotations.query_names is None or annotations.gallery_names is None:
        raise InputError("sysu-mm01-matlab needs the names of the rows, such as cam1/0006/0012.jpg.")
    listed = [(*folder, number) for folder, order in orders.items() for number in range(order.shape[1])]
    names = [f"cam{camera}/{identity:04}/{number + 1:04}.jpg" for identity, camera, number in listed]
    images, splits = _Images(names, *np.array(listed).T[:2]), []
    for suffix, shots in _SHOTS.items():
        for name, cameras in _GALLERY_CAMERAS.items():
            folders = images.folders(images.seen_by(cameras))
            # The kit's gallery goes camera by camera, which is the order that `orders` has.
            galleries = [
                [folders[key][n] for key in orders if key in folders for n in orders[key][trial, :shots]]
                for trial in range(TRIALS)
            ]
            splits += images.trials(name + suffix, images.seen_by(_INFRARED), galleries, "sysu")
    return _sysu(images, splits, "stored galleries with 1 or 10 images per identity and camera")


def llcm(annotations: Annotations) -> Benchmark:
    start, example = r"test_(?:vis|nir)/cam(?P<camera>[1-9])", "test_vis/cam4/0563/0563_c04.jpg"
    images = _test_images(annotations, "idx/test_id.txt", ["test_nir", "test_vis"], start, example)
    is_visible = np.array([name.startswith("test_vis") for name in images.names])
    visible, infrared = np.flatnonzero(is_visible), np.flatnonzero(~is_visible)
    each = np.arange(len(images.names))
    return Benchmark(
        *one_list(images.names, "images", each, each),
        images.trials("nir-to-vis", infrared, images.drawn(visible), "market")
        + images.trials("vis-to-nir", visible, images.drawn(infrared), "market"),
        f"the mean of {TRIALS} galleries with one drawn image per identity and camera, ignoring "
        f"{IGNORED_BY_RULE['market']}",
        convention=_IDENTITY_CMC,
        warnings=count_warnings("LLCM", {"identities": len(np.unique(images.ids))}, (351,)),
    )
