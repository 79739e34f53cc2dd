"""Small evaluations whose truths differ in one thing each."""

import numpy as np

import rankgauge as rg

SCORES = rg.Distances(np.arange(24.0).reshape(4, 6) % 5)
IDS = [1, 2, 1, 2], [1, 2, 1, 2, 3, -1]
CAMERAS = {"query_cameras": [1, 1, 2, 3], "gallery_cameras": [1, 2, 2, 3, 1, 1]}
CLOTHES = {"query_clothes": [0, 0, 1, 1], "gallery_clothes": [0, 1, 0, 0, 1, 1]}
IMAGE_OF_TEXT = [0, 0, 1, 2, 3, 3]


def evaluations():
    square = rg.Distances(np.arange(16.0).reshape(4, 4) % 5)
    given = {
        "labels": (SCORES, rg.Labels(*IDS)),
        "multi-hot": (SCORES, rg.Labels(np.eye(4, 3, dtype=int) | 1, np.eye(6, 3, dtype=int))),
        "one set": (square, rg.Labels(IDS[0])),
        "two sets": (square, rg.Labels(IDS[0], IDS[0])),
        "identities": (SCORES, rg.Identities(*IDS)),
        "no junk": (SCORES, rg.Identities(*IDS, junk_id=None)),
        "cameras": (SCORES, rg.Identities(*IDS, **CAMERAS)),
        "other cameras": (SCORES, rg.Identities(*IDS, **CAMERAS | {"query_cameras": [1, 2, 2, 3]})),
        "separate cameras": (SCORES, rg.Identities(*IDS, **CAMERAS, rule="separate_cameras")),
        "clothes changing": (SCORES, rg.Identities(*IDS, **CAMERAS, **CLOTHES, rule="clothes_changing")),
        "same clothes": (SCORES, rg.Identities(*IDS, **CAMERAS, **CLOTHES, rule="same_clothes")),
        "captions": (SCORES, rg.Captions(IMAGE_OF_TEXT)),
        "folds": (SCORES, rg.Captions(IMAGE_OF_TEXT, folds=2)),
        "text to image": (SCORES, rg.Captions(IMAGE_OF_TEXT, direction="t2i")),
        "pairs": (SCORES, rg.Pairs([[0], [1], [2], [3]])),
        "ignored pairs": (SCORES, rg.Pairs([[0], [1], [2], [3]], ignore=[[5], [], [], []])),
        "lists": (rg.RankedLists([[0, 1]] * 4), rg.Pairs([[0], [1], [2], [4]])),
    }
    results = {name: rg.evaluate(*each, "hit@1") for name, each in given.items()}
    return results | {
        f"some {name}": rg.evaluate(*given[name], "hit@1", queries=[0, 3]) for name in ("labels", "folds")
    }
