"""Protocols whose query is a reference image and a change to it: CIRR, FashionIQ and CIRCO."""

from dataclasses import replace

import numpy as np

from rankgauge.convention import Convention
from rankgauge.errors import InputError
from rankgauge.protocols.annotations import Annotations
from rankgauge.protocols.benchmark import Benchmark, BenchmarkPairs, NameIndex, count_warnings
from rankgauge.protocols.names import Items, Name, path_parts
from rankgauge.truth.base import Split

_CATEGORIES = ("dress", "shirt", "toptee")


def _image_split(annotations: Annotations, name: str) -> NameIndex:
    """A JSON list of image names, or an object with them as its keys."""
    path = annotations.in_folder(f"image_splits/{name}")
    names = annotations.json(path)
    if not names or not isinstance(names, list | dict) or not all(isinstance(image, str) for image in names):
        raise annotations.bad_file("it does not list the names of images")
    return NameIndex(names, path)


def cirr(annotations: Annotations) -> Benchmark:
    images = _image_split(annotations, "split.rc2.val.json")
    path = annotations.in_folder("captions/cap.rc2.val.json")
    entries = annotations.records(path, "pairid", "reference", "target_hard", "img_set")
    targets = [[images[entry["target_hard"]]] for entry in entries]
    references = [[images[entry["reference"]]] for entry in entries]
    outside_subset = np.ones((len(entries), len(images)), bool)
    for row, entry in zip(outside_subset, entries, strict=True):
        row[[images[name] for name in entry["img_set"]["members"] if name != entry["reference"]]] = False
    subset = BenchmarkPairs.of_lists(targets, len(images), ignore=outside_subset)
    return Benchmark(
        Items([entry["pairid"] for entry in entries], "queries"),
        Items(list(images), "images"),
        [
            Split(BenchmarkPairs.of_lists(targets, len(images), ignore=references)),
            Split(subset, "subset", metrics=("hit@1", "hit@2", "hit@3"), narrowed=True),
        ],
        "the hard targets of val, ignoring each query's reference image",
        ("hit@1", "hit@5", "hit@10", "hit@50"),
        warnings=count_warnings("CIRR", {"queries": len(entries), "images": len(images)}, (4181, 2297)),
    )


def _fashioniq(annotations: Annotations, union: bool) -> Benchmark:
    query_names: list[Name] = []
    image_names: list[Name] = []
    counts: dict[str, int] = {}
    splits, averaged = [], []
    for fold, category in enumerate(_CATEGORIES):
        images = _image_split(annotations, f"split.{category}.val.json")
        path = annotations.in_folder(f"captions/cap.{category}.val.json")
        entries = annotations.records(path, "candidate", "target", "captions")
        targets = [images[entry["target"]] for entry in entries]
        gallery = np.arange(len(images))
        if union:
            gallery = np.union1d(targets, [images[entry["candidate"]] for entry in entries])
        truth = BenchmarkPairs.of_lists(np.searchsorted(gallery, targets)[:, None].tolist(), len(gallery))
        queries = len(query_names) + np.arange(len(entries))
        splits.append(Split(truth, category, queries=queries, gallery=len(image_names) + gallery))
        averaged.append(replace(splits[-1], name="average", fold=fold, positions=queries))
        query_names += [
            f"{category} {number}: {entry['candidate']} {' and '.join(entry['captions'])}"
            for number, entry in enumerate(entries)
        ]
        image_names += images
        counts |= {f"{category} queries": len(entries), f"{category} images": len(images)}
    searched = "its references and targets" if union else "its whole split file"
    return Benchmark(
        Items(query_names, "queries", verbatim=True),
        Items(image_names, "images"),
        splits + averaged,
        f"each category of val searches {searched}, the reference is kept, and the average is unweighted",
        ("hit@10", "hit@50"),
        warnings=count_warnings("FashionIQ", counts, (2017, 3817, 2038, 6346, 1961, 5373)),
    )


def fashioniq(annotations: Annotations) -> Benchmark:
    return _fashioniq(annotations, union=False)


def fashioniq_union(annotations: Annotations) -> Benchmark:
    return _fashioniq(annotations, union=True)


def circo(annotations: Annotations) -> Benchmark:
    entries = annotations.records(
        annotations.file("annotations/val.json"), "id", "target_img_id", "gt_img_ids"
    )
    if annotations.gallery_names is None:
        raise InputError("circo needs the gallery's names: the COCO id or file name of each of its rows.")
    stems = [path_parts(name)[-1] for name in annotations.gallery_names.names]
    if strange := [stem for stem in stems if not stem.isdecimal()]:
        raise InputError(
            f"circo expects COCO ids in {annotations.gallery_names.argument}, not {strange[0]!r}."
        )
    images = NameIndex(sorted(set(map(int, stems))), annotations.gallery_names.argument)
    relevant = [sorted({images[int(image)] for image in entry["gt_img_ids"]}) for entry in entries]
    targets = [[images[int(entry["target_img_id"])]] for entry in entries]
    cutoffs = (5, 10, 25, 50)
    return Benchmark(
        Items([entry["id"] for entry in entries], "queries"),
        Items(list(images), "images"),
        [
            Split(BenchmarkPairs.of_lists(relevant, len(images))),
            Split(
                BenchmarkPairs.of_lists(targets, len(images)),
                "target",
                metrics=tuple(f"hit@{k}" for k in cutoffs),
            ),
        ],
        "the queries of val, with the reference image kept",
        tuple(f"map@{k}" for k in cutoffs),
        Convention(ap_denominator="min"),
        count_warnings("CIRCO", {"queries": len(entries), "images": len(images)}, (220, 123_403)),
    )
