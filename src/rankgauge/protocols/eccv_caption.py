"""COCO's test split under four truths: 5K, 1K, Crisscrossed Captions and ECCV Caption."""

from dataclasses import replace

import numpy as np

from rankgauge.arrays import Array, as_vector, as_whole
from rankgauge.protocols.annotations import Annotations
from rankgauge.protocols.benchmark import Benchmark, ListedItems, Places, count_warnings
from rankgauge.protocols.names import Items
from rankgauge.truth.base import Extent, Split
from rankgauge.truth.captions import Captions

_FOLDS = 5
_HITS = ("hit@1", "hit@5", "hit@10")
_EXTENDED = {"cxc": _HITS, "eccv": ("map@r", "r_precision", "hit@1")}


def _positives(source: Annotations, name: str) -> dict[int, list[int]]:
    content = source.json(source.in_folder(f"data/{name}.json"))
    if not content or not isinstance(content, dict) or not all(isinstance(v, list) for v in content.values()):
        raise source.foreign("it does not map each query's id to a list of ids")
    return {int(query): list(map(int, positives)) for query, positives in content.items()}


def _extended(
    positives: dict[int, list[int]], plain: Split, image_of_query: Array, askers: Places, gallery: Places
) -> Split:
    """One direction under an extended truth. Only the file's keys are queries."""
    listed = {askers[query]: set(own) for query, own in positives.items()}
    queries = np.array(sorted(listed))
    relevant = [[gallery[item] for item in listed[query] if item in gallery] for query in queries.tolist()]
    truth = ListedItems(relevant, len(gallery))
    # Two of ECCV Caption's positives are not among the 25,000 captions, and still count.
    truth.unfindable = np.array([len(listed[query]) for query in queries.tolist()]) - truth.most_relevant()
    return replace(
        plain,
        relevance=truth,
        queries=queries,
        positions=None,
        row_of_query=image_of_query[queries] if plain.transposed else None,
        groups={"image": image_of_query[queries]},
        single_shot_weights=None,
    )


def eccv_caption(source: Annotations) -> Benchmark:
    path = source.in_folder("data/coco_test_ids.npy")
    ids = as_vector(source.sources.load(str(path), "index").values, str(path))
    captions = Places(as_whole(ids, str(path)).tolist(), path)
    described = _positives(source, "original_caption_to_image")
    if lacking := [caption for caption in captions if len(described.get(int(caption), ())) != 1]:
        raise source.foreign(f"it does not give the one image of caption {lacking[0]}")
    image_ids = [described[int(caption)][0] for caption in captions]
    images = Places(dict.fromkeys(image_ids), f"the images of {path}")
    if len(images) % _FOLDS:
        raise source.foreign(f"its {len(images)} images cannot be cut into {_FOLDS} equal folds")
    image_of_text, extent = np.array([images[image] for image in image_ids]), Extent(len(images), len(ids))
    to_texts, to_images = Captions(image_of_text).splits(extent)
    splits = [replace(split, name="5k") for split in (to_texts, to_images)]
    splits += [replace(split, name="1k") for split in Captions(image_of_text, folds=_FOLDS).splits(extent)]
    for name, metrics in _EXTENDED.items():
        forward = _positives(source, f"{name}_image_to_caption")
        backward = _positives(source, f"{name}_caption_to_image")
        splits += [
            replace(split, name=name, metrics=metrics)
            for split in (
                _extended(forward, to_texts, np.arange(len(images)), images, captions),
                _extended(backward, to_images, image_of_text, captions, images),
            )
        ]
    counts = {"images": len(images), "captions": len(captions)}
    counts |= {f"eccv {split.direction} queries": split.relevance.queries for split in splits[-2:]}
    return Benchmark(
        Items(list(images), "images"),
        Items(list(captions), "captions"),
        splits,
        f"1k is the mean of {_FOLDS} folds, and cxc and eccv have their own queries and positives",
        _HITS,
        warnings=count_warnings("ECCV Caption", counts, (5000, 25_000, 1261, 1332)),
    )
