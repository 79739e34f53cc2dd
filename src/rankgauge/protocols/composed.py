"""Protocols whose query is a reference image and a change to it: CIRR, FashionIQ and CIRCO."""

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from rankgauge.convention import Convention
from rankgauge.errors import InputError
from rankgauge.protocols.annotations import Annotations, GivenNames
from rankgauge.protocols.benchmark import (
    Benchmark,
    BenchmarkPairs,
    NameIndex,
    ServerFile,
    Unanswered,
    count_warnings,
)
from rankgauge.protocols.name_matching import BenchmarkItems, Name, path_parts
from rankgauge.truth.base import Split

_CATEGORIES = ("dress", "shirt", "toptee")
_CIRCO_CUTOFFS = (5, 10, 25, 50)
_CIRCO_NEEDS_NAMES = (
    "circo needs the gallery's names: the COCO id or file name of each of its rows. Only a run needs none."
)


def _image_split(annotations: Annotations, name: str) -> NameIndex:
    """A JSON list of image names, or an object with them as its keys."""
    path = annotations.in_folder(f"image_splits/{name}")
    names = annotations.json(path)
    if not names or not isinstance(names, list | dict) or not all(isinstance(image, str) for image in names):
        raise annotations.bad_file("it does not list the names of images")
    return NameIndex(names, path)


def _queries_file(annotations: Annotations, val: str, test: str) -> Path:
    """The file that was given, or in a folder that of the chosen split. Without a choice, val comes first."""
    return annotations.file(*{"val": [val], "test": [test], None: [val, test]}[annotations.split])


def _lacks_answers(annotations: Annotations, entries: list[dict[str, Any]], *fields: str) -> bool:
    """Whether these are the test split's entries. `fields` hold the answers."""
    named_val = annotations.last_read is not None and "val" in annotations.last_read.name.split(".")
    is_test = not named_val and not any(field in entry for entry in entries for field in fields)
    if annotations.split not in (None, "test" if is_test else "val"):
        held = "no answers" if is_test else "answers"
        raise annotations.bad_file(f"it has {held}, so it is not the {annotations.split} split")
    if not is_test:
        annotations.check_fields(entries, *fields)
    return is_test


def _cirr_test(entries: list[dict[str, Any]], images: NameIndex) -> Benchmark:
    references = [[images[entry["reference"]]] for entry in entries]
    members = [[images[name] for name in entry["img_set"]["members"]] for entry in entries]
    return Benchmark(
        BenchmarkItems([entry["pairid"] for entry in entries], "queries"),
        BenchmarkItems(list(images), "images"),
        [
            Split(Unanswered(len(entries), len(images), references)),
            Split(Unanswered(len(entries), len(images), references, members), "subset", narrowed=True),
        ],
        "the queries of test1, ignoring each one's reference image",
        ("hit@1",),
        warnings=count_warnings(
            "CIRR test split", {"queries": len(entries), "images": len(images)}, (4148, 2315)
        ),
        server_files=tuple(
            ServerFile(depth, split, f"_{metric}", {"version": "rc2", "metric": metric})
            for depth, split, metric in [(50, "", "recall"), (3, "subset", "recall_subset")]
        ),
    )


def cirr(annotations: Annotations) -> Benchmark:
    path = _queries_file(annotations, "captions/cap.rc2.val.json", "captions/cap.rc2.test1.json")
    entries = annotations.records(path, "pairid", "reference", "img_set")
    is_test = _lacks_answers(annotations, entries, "target_hard")
    if annotations.root().is_file():  # It lies in captions/, beside image_splits/.
        folder = path.absolute().parent
        annotations = replace(annotations, path=folder.parent if folder.name == "captions" else folder)
    images = _image_split(annotations, f"split.rc2.{'test1' if is_test else 'val'}.json")
    annotations.last_read = path
    if is_test:
        return _cirr_test(entries, images)
    targets = [[images[entry["target_hard"]]] for entry in entries]
    references = [[images[entry["reference"]]] for entry in entries]
    outside_subset = np.ones((len(entries), len(images)), bool)
    for row, entry in zip(outside_subset, entries, strict=True):
        row[[images[name] for name in entry["img_set"]["members"] if name != entry["reference"]]] = False
    subset = BenchmarkPairs.of_lists(targets, len(images), ignore=outside_subset)
    return Benchmark(
        BenchmarkItems([entry["pairid"] for entry in entries], "queries"),
        BenchmarkItems(list(images), "images"),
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
        BenchmarkItems(query_names, "queries", verbatim=True),
        BenchmarkItems(image_names, "images"),
        splits + averaged,
        f"each category of val searches {searched}, the reference is kept, and the average is unweighted",
        ("hit@10", "hit@50"),
        warnings=count_warnings("FashionIQ", counts, (2017, 3817, 2038, 6346, 1961, 5373)),
    )


def fashioniq(annotations: Annotations) -> Benchmark:
    return _fashioniq(annotations, union=False)


def fashioniq_union(annotations: Annotations) -> Benchmark:
    return _fashioniq(annotations, union=True)


def _circo_gallery(names: GivenNames) -> NameIndex:
    stems = [path_parts(name)[-1] for name in names.names]
    if strange := [stem for stem in stems if not stem.isdecimal()]:
        raise InputError(f"circo expects COCO ids in {names.argument}, not {strange[0]!r}.")
    return NameIndex(sorted(set(map(int, stems))), names.argument)


def _circo_splits(entries: list[dict[str, Any]], images: NameIndex, gallery: int | None) -> list[Split]:
    relevant = [sorted({images[int(image)] for image in entry["gt_img_ids"]}) for entry in entries]
    targets = [[images[int(entry["target_img_id"])]] for entry in entries]
    main, target = (BenchmarkPairs.of_lists(lists, len(images)) for lists in (relevant, targets))
    main.gallery = target.gallery = gallery
    return [Split(main), Split(target, "target", metrics=tuple(f"hit@{k}" for k in _CIRCO_CUTOFFS))]


def circo(annotations: Annotations) -> Benchmark:
    path = _queries_file(annotations, "annotations/val.json", "annotations/test.json")
    entries, names = annotations.records(path, "id"), annotations.gallery_names
    is_test = _lacks_answers(annotations, entries, "target_img_id", "gt_img_ids")
    if is_test:  # Any list of entries with an id lacks answers.
        annotations.check_fields(entries, "reference_img_id")
    counts, real = {"queries": len(entries)}, [800 if is_test else 220]
    if names is None:  # A run's other items are distractors.
        known = (
            [entry["reference_img_id"]] if is_test else [entry["target_img_id"], *entry["gt_img_ids"]]
            for entry in entries
        )
        images, gallery = NameIndex(sorted(set(map(int, chain(*known)))), path), None
    else:
        images = _circo_gallery(names)
        gallery = counts["images"] = len(images)
        real.append(123_403)
    return Benchmark(
        BenchmarkItems([entry["id"] for entry in entries], "queries"),
        BenchmarkItems(list(images), "images"),
        [Split(Unanswered(len(entries), gallery))] if is_test else _circo_splits(entries, images, gallery),
        f"the queries of {'test' if is_test else 'val'}, with the reference image kept",
        tuple(f"map@{k}" for k in _CIRCO_CUTOFFS),
        Convention(ap_denominator="min"),
        count_warnings("CIRCO", counts, tuple(real)),
        open_order="rising_name",
        only_runs=None if names else _CIRCO_NEEDS_NAMES,
        server_files=(ServerFile(50, numeric_ids=True),) if is_test else (),
    )
