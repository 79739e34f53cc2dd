"""Relevance between images and their captions."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from rankgauge.arrays import Array, as_vector, as_whole
from rankgauge.errors import InputError, unknown, whole_number
from rankgauge.indexing import beyond_gallery
from rankgauge.ragged import Ragged
from rankgauge.truth.base import Relevance, digest
from rankgauge.truth.identities import Identities
from rankgauge.truth.labels import Labels

DIRECTIONS = ("i2t", "t2i")


class Fold(NamedTuple):
    images: Array
    texts: Array
    truths: dict[str, Relevance]


class Captions:
    """The image that each text describes, for scores that are images × texts.

    None pairs image i with text i. `direction` is "both", "i2t" or "t2i". `folds` cuts the images into
    equal consecutive parts, each with its own captions, and averages their results.
    """

    no_relevant: Literal["skip"] = "skip"
    default_metrics = ("hit@1", "hit@5", "hit@10", "median_rank", "mean_rank", "rsum")

    def __init__(self, image_of_text: Any = None, *, direction: str = "both", folds: int = 1) -> None:
        if direction not in ("both", *DIRECTIONS):
            raise unknown("direction", direction, ("both", *DIRECTIONS))
        self.directions = DIRECTIONS if direction == "both" else (direction,)
        self.folds = whole_number(folds, "folds")
        self.image_of_text = None
        if image_of_text is not None:
            self.image_of_text = as_whole(as_vector(image_of_text, "image_of_text"), "image_of_text")
            if self.image_of_text.min() < 0:
                raise InputError(f"image_of_text holds {self.image_of_text.min()}, but images count from 0.")

    def owners(self, images: int, texts: int) -> Array:
        """Each text's image, checked against the scores' shape."""
        if self.image_of_text is None:
            if images != texts:
                raise InputError(
                    f"There are {images} images and {texts} texts, so they cannot pair row by row. Give "
                    "image_of_text (--captions or --captions-per-image)."
                )
            return np.arange(texts)
        if len(self.image_of_text) != texts:
            turned = len(self.image_of_text) == images
            raise InputError(
                f"image_of_text has {len(self.image_of_text)} entries, but the scores have {images} images "
                f"and {texts} texts."
                + (" Scores must be images × texts: swap the two, or transpose (.T)." if turned else "")
            )
        if self.image_of_text.max() >= images:
            raise beyond_gallery("image_of_text", int(self.image_of_text.max()), images)
        return self.image_of_text

    def split(self, images: int, texts: int) -> Iterator[Fold]:
        owners = self.owners(images, texts)
        if images % self.folds:
            raise InputError(f"folds is {self.folds}, which does not divide the {images} images.")
        size = images // self.folds
        texts_of = Ragged.members(owners // size, self.folds)
        for fold in range(self.folds):
            own_images = np.arange(fold * size, (fold + 1) * size)
            own_texts = texts_of.items[texts_of.begin[fold] : texts_of.end[fold]].astype(np.int64)
            if not len(own_texts):
                raise InputError(f"Fold {fold + 1} of {self.folds} has no captions.")
            # An image's captions form an identity; each image stands alone.
            truths = {
                "i2t": Identities(own_images, owners[own_texts], junk_id=None),
                "t2i": Labels(owners[own_texts], own_images),
            }
            yield Fold(own_images, own_texts, truths)

    def fingerprint(self, images: int, texts: int) -> str:
        return digest("captions", self.owners(images, texts), images, self.folds)
