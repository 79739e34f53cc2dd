"""Protocols that match texts with images: CUHK-PEDES and its likes, and COCO with ECCV Caption."""

from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array, as_array, as_vector, as_whole
from rankgauge.arrays.ragged import Ragged, owners
from rankgauge.errors import InputError
from rankgauge.protocols.annotations import Annotations
from rankgauge.protocols.benchmark import Benchmark, BenchmarkPairs, count_warnings
from rankgauge.protocols.name_matching import BenchmarkItems
from rankgauge.truth.base import Extent, Split
from rankgauge.truth.captions import IMAGE_TO_TEXT, TEXT_TO_IMAGE, Captions
from rankgauge.truth.identities import Identities

_FOLDS = 5
_HITS = ("hit@1", "hit@5", "hit@10")
_EXTENDED = {"cxc": _HITS, "eccv": ("map@r", "r_precision", "hit@1")}


def cuhk_pedes(annotations: Annotations) -> Benchmark:
    """Text-to-person retrieval. ICFG-PEDES and RSTPReid have files of the same layout."""
    path = annotations.file("reid_raw.json", "ICFG-PEDES.json", "data_captions.json")
    entries = [
        entry for entry in annotations.records(path, "split", "id", "captions") if entry["split"] == "test"
    ]
    if not entries:
        raise annotations.bad_file("it has no entry of the test split")
    if not all(isinstance(entry["captions"], list) for entry in entries):
        raise annotations.bad_file("an entry's captions are not a list")
    images = [str(entry["img_path"] if "img_path" in entry else entry["file_path"]) for entry in entries]
    captions = [str(caption) for entry in entries for caption in entry["captions"]]
    image_of_text = owners(np.array([len(entry["captions"]) for entry in entries]))
    ids = as_array([entry["id"] for entry in entries], f"id in {path}")
    to_images = Identities(ids[image_of_text], ids, junk_id=None)
    to_texts = Identities(ids, ids[image_of_text], junk_id=None)
    counts = {"captions": len(captions), "images": len(images)}
    return Benchmark(
        BenchmarkItems(images, "images"),
        BenchmarkItems(captions, "captions", verbatim=True),
        [
            Split(to_images, direction=TEXT_TO_IMAGE, transposed=True, row_of_query=image_of_text),
            Split(to_texts, direction=IMAGE_TO_TEXT),
        ],
        "every image and caption of the same identity is relevant",
        ("hit@1", "hit@5", "hit@10", "map", "minp"),
        warnings=count_warnings(
            "CUHK-PEDES, ICFG-PEDES or RSTPReid", counts, (6156, 3074), (19_848, 19_848), (2000, 1000)
        ),
    )


class _Positives(NamedTuple):
    """The relevant pairs in one JSON file. A pair is a position in `queries`, and the id of an item."""

    queries: Array
    query_of_pair: Array
    item_of_pair: Array


def _positives(annotations: Annotations, name: str) -> _Positives:
    content = annotations.json(annotations.in_folder(f"data/{name}.json"))
    if not isinstance(content, dict) or set(map(type, content.values())) != {list}:
        raise annotations.bad_file("it does not map each query's id to a list of ids")
    lists = list(map(dict.fromkeys, content.values()))
    return _Positives(
        np.fromiter(map(int, content), np.int64),
        owners(np.fromiter(map(len, lists), np.int64)),
        np.fromiter(map(int, chain.from_iterable(lists)), np.int64),
    )


def _places_of(wanted: Array, ids: Array) -> Array:
    """Where each wanted id stands among the distinct `ids`, or -1."""
    order = np.argsort(ids)
    places = order[np.minimum(np.searchsorted(ids[order], wanted), len(ids) - 1)]
    return np.where(ids[places] == wanted, places, -1)


def _extended(annotations: Annotations, name: str, plain: Split, images: Array, captions: Array) -> Split:
    """One direction of cxc or eccv, which add positives to COCO's. Only the file's keys are queries."""
    asking, gallery = (captions, images) if plain.transposed else (images, captions)
    positives = _positives(
        annotations, f"{name}_{'caption_to_image' if plain.transposed else 'image_to_caption'}"
    )
    places = _places_of(positives.queries, asking)
    if places.min() < 0:
        raise annotations.bad_file(f"its query {positives.queries[places.argmin()]} is not of the test split")
    queries, query_of_key = np.unique(places, return_inverse=True)
    owner, items = query_of_key[positives.query_of_pair], _places_of(positives.item_of_pair, gallery)
    truth = BenchmarkPairs.of_pairs(owner[items >= 0], items[items >= 0], (len(queries), len(gallery)))
    # Two of ECCV Caption's positives are not among the 25,000 captions, and still count.
    truth.unfindable = Ragged.of_pairs(
        np.sort(owner[items < 0]), np.ones_like(owner[items < 0]), len(queries)
    )
    image_of_query = (plain.groups or {})["image"]
    return replace(
        plain,
        relevance=truth,
        name=name,
        metrics=_EXTENDED[name],
        queries=queries,
        positions=None,
        row_of_query=image_of_query[queries] if plain.transposed else None,
        groups={"image": image_of_query[queries]},
        single_shot_weights=None,
    )


def eccv_caption(annotations: Annotations) -> Benchmark:
    """COCO's test split under four truths: 5K, 1K, Crisscrossed Captions (cxc) and ECCV Caption."""
    path = annotations.in_folder("data/coco_test_ids.npy")
    try:
        captions = as_whole(as_vector(annotations.loader.load(str(path), "index").values, "it"), "it")
    except InputError as error:
        raise annotations.bad_file(str(error).rstrip(".")) from error
    if len(np.unique(captions)) < len(captions):
        raise annotations.bad_file("it lists a caption twice")
    described = _positives(annotations, "original_caption_to_image")
    pairs = _places_of(captions, described.queries[described.query_of_pair])
    if pairs.min() < 0 or np.bincount(described.query_of_pair).max() > 1:
        raise annotations.bad_file(f"it does not give one image for each caption of {path.name}")
    images = np.array(list(dict.fromkeys(described.item_of_pair[pairs].tolist())))
    if len(images) % _FOLDS:
        raise annotations.bad_file(f"its {len(images)} images cannot be cut into {_FOLDS} equal folds")
    image_of_text, extent = (
        _places_of(described.item_of_pair[pairs], images),
        Extent(len(images), len(captions)),
    )
    to_texts, to_images = Captions(image_of_text).splits(extent)
    splits = [replace(split, name="5k") for split in (to_texts, to_images)]
    splits += [replace(split, name="1k") for split in Captions(image_of_text, folds=_FOLDS).splits(extent)]
    for name in _EXTENDED:
        splits += [_extended(annotations, name, plain, images, captions) for plain in (to_texts, to_images)]
    counts = {"images": len(images), "captions": len(captions)}
    counts |= {f"eccv {split.direction} queries": split.relevance.queries for split in splits[-2:]}
    return Benchmark(
        BenchmarkItems(images.tolist(), "images"),
        BenchmarkItems(captions.tolist(), "captions"),
        splits,
        f"1k is the mean of {_FOLDS} folds, and cxc and eccv have their own queries and positives",
        _HITS,
        warnings=count_warnings("ECCV Caption", counts, (5000, 25_000, 1261, 1332)),
    )
