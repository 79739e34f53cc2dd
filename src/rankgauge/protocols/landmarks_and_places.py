"""Protocols that find images of the same spot: Revisited Oxford and Paris, and place recognition."""

import re
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_whole
from rankgauge.convention import Convention
from rankgauge.errors import InputError
from rankgauge.protocols.annotations import Annotations
from rankgauge.protocols.benchmark import Benchmark, BenchmarkPairs, count_warnings
from rankgauge.protocols.image_folders import images_of_side
from rankgauge.protocols.name_matching import BenchmarkItems
from rankgauge.truth.base import Split
from rankgauge.truth.near import Near

_KINDS = ("easy", "hard", "junk")
_RELEVANT = {"easy": ("easy",), "medium": ("easy", "hard"), "hard": ("hard",)}  # The other kinds are ignored.
_DISTRACTORS = 1_001_001
_METRES = 25
_PLACE_FOLDERS = ("queries", "database")
_PLACE_EXAMPLE = "@0584012.50@4477030.25@17@T@.jpg"
_POSITION = re.compile(r"@(-?\d+\.?\d*)@(-?\d+\.?\d*)(?:@|$)")


def _read_landmarks(annotations: Annotations) -> tuple[list[str], list[str], list[dict[str, list[int]]]]:
    """The queries, the gallery, and each query's images of each kind, counted from 0."""
    path = annotations.file(*(f"{name}/gnd_{name}.pkl" for name in ("roxford5k", "rparis6k")))
    names: list[Any]
    if path.suffix.lower() == ".mat":
        *cells, structs = annotations.matlab(path, "qimlist", "imlist", "gnd")
        names = [[np.asarray(cell).item().strip() for cell in side.flat] for side in cells]
        entries, first = list(structs.flat), 1
    else:
        content = annotations.pickled(path)
        names, entries, first = [content["qimlist"], content["imlist"]], content["gnd"], 0
    queries, images = ([str(name) for name in side] for side in names)
    if not entries or len(entries) != len(queries):
        raise annotations.bad_file(f"gnd has {len(entries)} entries for {len(queries)} queries")
    judged = [
        {kind: (as_whole(np.ravel(entry[kind]), f"{kind} in {path}") - first).tolist() for kind in _KINDS}
        for entry in entries
    ]
    if not all(
        0 <= image < len(images) for by_kind in judged for listed in by_kind.values() for image in listed
    ):
        raise annotations.bad_file(f"gnd has indices beyond the {len(images)} images of imlist")
    return queries, images, judged


def revisitop(annotations: Annotations) -> Benchmark:
    """Revisited Oxford and Paris, with or without the million distractors."""
    queries, images, judged = _read_landmarks(annotations)

    def of_kinds(kinds: set[str]) -> list[list[int]]:
        return [sorted({image for kind in kinds for image in by_kind[kind]}) for by_kind in judged]

    def splits(gallery: int | None) -> list[Split]:
        found, distractors = [], (gallery or len(images)) - len(images)
        for name, kinds in _RELEVANT.items():
            ignored = of_kinds(set(_KINDS) - set(kinds))
            truth = BenchmarkPairs.of_lists(of_kinds(set(kinds)), len(images), ignore=ignored)
            truth.gallery = gallery
            if distractors:
                truth.warnings = count_warnings("R1M", {"distractors": distractors}, (_DISTRACTORS,))
            found.append(Split(truth, name, expects_unmatched=True))
        return found

    counts = {"queries": len(queries), "images": len(images)}
    return Benchmark(
        BenchmarkItems(queries, "queries"),
        BenchmarkItems(images, "images"),
        splits(len(images)),
        "junk is ignored, and so are the hard images under easy and the easy images under hard",
        ("map", "precision@1", "precision@5", "precision@10"),
        Convention(ap_integration="trapezoid", ap_denominator="relevant", precision_cutoff="last_relevant"),
        count_warnings("Revisited Oxford or Paris", counts, (70, 4993), (70, 6322)),
        with_distractors=splits,
        open_order="rising_name",
    )


def _place_images(annotations: Annotations, side: int) -> list[str]:
    if annotations.path is not None:
        path = annotations.path / f"{_PLACE_FOLDERS[side]}_images_paths.txt"
        if path.is_file():
            return annotations.lines(annotations.record(path))
    return images_of_side(annotations, side, _PLACE_FOLDERS, _PLACE_EXAMPLE)


def _positions(names: list[str]) -> Array:
    """UTM east and north. They need float64: float32 steps by a quarter of a metre at such northings."""
    found = [_POSITION.search(name) for name in names]
    if None in found:
        name = names[found.index(None)]
        raise InputError(
            f"vpr expects a position in each name, as in {_PLACE_EXAMPLE}, but {name!r} has none."
        )
    return np.array([(float(match[1]), float(match[2])) for match in found if match])


def vpr(annotations: Annotations) -> Benchmark:
    """Visual place recognition: a database image is relevant if it was taken near the query."""
    queries, database = _place_images(annotations, 0), _place_images(annotations, 1)
    radius = _METRES if annotations.radius is None else annotations.radius
    near = Near(_positions(queries), _positions(database), radius=radius)
    return Benchmark(
        BenchmarkItems(queries, "queries"),
        BenchmarkItems(database, "database images"),
        [Split(near, expects_unmatched=True)],
        f"database images within {near.radius:.15g} m are relevant",
        near.default_metrics,
        Convention(no_relevant="zero"),
    )
