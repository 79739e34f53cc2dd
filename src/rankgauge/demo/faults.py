"""A small re-identification set made of the digits, with faults planted in it for the audit to find."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from rankgauge.arrays import Array
from rankgauge.evaluation.kept_items import ItemNames
from rankgauge.truth.identities import Identities

QUERIES, ITEMS = 150, 600
WRONG, COPIED = [10, 50, 90, 200, 300, 400], [20, 60, 100, 140]
SPLIT_DIGIT, SECOND_ID = 6, 10
PLANTED = (
    f"These faults were planted in the digits for the demo: {len(WRONG)} wrong labels, {len(COPIED)} queries "
    f"copied into the gallery, and half of the {SPLIT_DIGIT}s under the id {SECOND_ID}. Other leads "
    "were not planted. The cameras are generated, and camera 3 adds noise."
)
_INK = 16


class FaultySet(NamedTuple):
    """The queries come first."""

    pixels: Array
    truth: Identities

    def save_pictures(self, folder: Path) -> tuple[ItemNames, ItemNames]:
        names = np.array([f"{number:03}.png" for number in range(len(self.pixels))])
        for name, pixels in zip(names, self.pixels, strict=True):
            grey = (255 - 255 / _INK * pixels).astype(np.uint8).reshape(8, 8)
            Image.fromarray(grey).resize((48, 48), Image.Resampling.BICUBIC).save(folder / name)
        return ItemNames(names[:QUERIES], folder), ItemNames(names[QUERIES:], folder)


def with_faults(pixels: Array, digit: Array) -> FaultySet:
    rng = np.random.default_rng(0)
    pixels, ids, cameras = pixels[:ITEMS].copy(), digit[:ITEMS].astype(int), rng.integers(1, 4, ITEMS)
    noisy = cameras == 3
    pixels[noisy] = np.clip(pixels[noisy] + rng.normal(0, 2.5, pixels[noisy].shape), 0, _INK)

    ids[np.flatnonzero(ids == SPLIT_DIGIT)[::2]] = SECOND_ID
    ids[WRONG] = (ids[WRONG] + 3) % 10
    copies = np.arange(ITEMS - len(COPIED), ITEMS)
    # A copy under the query's own camera would be ignored, and so do no harm.
    pixels[copies], ids[copies], cameras[copies] = pixels[COPIED], ids[COPIED], cameras[COPIED] % 3 + 1
    truth = Identities(
        ids[:QUERIES], ids[QUERIES:], query_cameras=cameras[:QUERIES], gallery_cameras=cameras[QUERIES:]
    )
    return FaultySet(pixels, truth)
