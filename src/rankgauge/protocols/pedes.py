"""Text-to-person retrieval: CUHK-PEDES, and ICFG-PEDES and RSTPReid, whose files are like it."""

import numpy as np

from rankgauge.arrays import as_array
from rankgauge.arrays.ragged import owners
from rankgauge.protocols.annotations import Annotations
from rankgauge.protocols.benchmark import Benchmark, count_warnings
from rankgauge.protocols.names import Items
from rankgauge.truth.base import Split
from rankgauge.truth.captions import IMAGE_TO_TEXT, TEXT_TO_IMAGE
from rankgauge.truth.identities import Identities


def cuhk_pedes(source: Annotations) -> Benchmark:
    path = source.file("reid_raw.json", "ICFG-PEDES.json", "data_captions.json")
    entries = [entry for entry in source.records(path, "split", "id", "captions") if entry["split"] == "test"]
    if not entries:
        raise source.foreign("it has no entry of the test split")
    if not all(isinstance(entry["captions"], list) for entry in entries):
        raise source.foreign("an entry's captions are not a list")
    images = [str(entry["img_path"] if "img_path" in entry else entry["file_path"]) for entry in entries]
    captions = [str(caption) for entry in entries for caption in entry["captions"]]
    image_of_text = owners(np.array([len(entry["captions"]) for entry in entries]))
    ids = as_array([entry["id"] for entry in entries], f"id in {path}")
    to_images = Identities(ids[image_of_text], ids, junk_id=None)
    to_texts = Identities(ids, ids[image_of_text], junk_id=None)
    counts = {"captions": len(captions), "images": len(images)}
    return Benchmark(
        Items(images, "images"),
        Items(captions, "captions", verbatim=True),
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
