"""Revisited Oxford and Paris, with or without the million distractors."""

from typing import Any

import numpy as np

from rankgauge.arrays import as_whole
from rankgauge.convention import Convention
from rankgauge.protocols.annotations import Annotations
from rankgauge.protocols.benchmark import Benchmark, ListedItems, count_warnings
from rankgauge.protocols.names import Items
from rankgauge.truth.base import Split

_KINDS = ("easy", "hard", "junk")
_RELEVANT = {"easy": ("easy",), "medium": ("easy", "hard"), "hard": ("hard",)}  # The other kinds are ignored.
_DISTRACTORS = 1_001_001


def _read(source: Annotations) -> tuple[list[str], list[str], list[dict[str, list[int]]]]:
    """The queries, the gallery, and each query's images of each kind, counted from 0."""
    path = source.file(*(f"{name}/gnd_{name}.pkl" for name in ("roxford5k", "rparis6k")))
    names: list[Any]
    if path.suffix.lower() == ".mat":
        *cells, structs = source.matlab(path, "qimlist", "imlist", "gnd")
        names = [[np.asarray(cell).item().strip() for cell in side.flat] for side in cells]
        entries, first = list(structs.flat), 1
    else:
        content = source.pickled(path)
        names, entries, first = [content["qimlist"], content["imlist"]], content["gnd"], 0
    queries, images = ([str(name) for name in side] for side in names)
    if not entries or len(entries) != len(queries):
        raise source.foreign(f"gnd has {len(entries)} entries for {len(queries)} queries")
    judged = [
        {kind: (as_whole(np.ravel(entry[kind]), f"{kind} in {path}") - first).tolist() for kind in _KINDS}
        for entry in entries
    ]
    if not all(0 <= image < len(images) for own in judged for listed in own.values() for image in listed):
        raise source.foreign(f"gnd has indices beyond the {len(images)} images of imlist")
    return queries, images, judged


def revisitop(source: Annotations) -> Benchmark:
    queries, images, judged = _read(source)

    def of_kinds(kinds: set[str]) -> list[list[int]]:
        return [sorted({image for kind in kinds for image in own[kind]}) for own in judged]

    def splits(gallery: int | None) -> list[Split]:
        found, distractors = [], (gallery or len(images)) - len(images)
        for name, kinds in _RELEVANT.items():
            ignored = of_kinds(set(_KINDS) - set(kinds))
            truth = ListedItems.of_lists(of_kinds(set(kinds)), len(images), ignore=ignored)
            truth.gallery = gallery
            if distractors:
                truth.warnings = count_warnings("R1M", {"distractors": distractors}, (_DISTRACTORS,))
            found.append(Split(truth, name, expects_unmatched=True))
        return found

    counts = {"queries": len(queries), "images": len(images)}
    return Benchmark(
        Items(queries, "queries"),
        Items(images, "images"),
        splits(len(images)),
        "junk is ignored, and so are the hard images under easy and the easy images under hard",
        ("map", "precision@1", "precision@5", "precision@10"),
        Convention(ap_integration="trapezoid", ap_denominator="relevant", precision_cutoff="last_relevant"),
        count_warnings("Revisited Oxford or Paris", counts, (70, 4993), (70, 6322)),
        with_distractors=splits,
    )
