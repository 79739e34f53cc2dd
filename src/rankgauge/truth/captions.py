"""Relevance between images and their captions."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from rankgauge.arrays import Array, as_vector, as_whole
from rankgauge.arrays.indexing import beyond_gallery
from rankgauge.errors import InputError, unknown, whole_number
from rankgauge.truth.base import Extent, Split, Truth, digest
from rankgauge.truth.identities import Identities
from rankgauge.truth.labels import Labels

IMAGE_TO_TEXT, TEXT_TO_IMAGE = "i2t", "t2i"


def caption_splits(images: Array, texts: Array, image_of_text: Array) -> tuple[Split, Split]:
    """From images to texts, and back. `images` and `texts` say where they stand in the scores, and
    `image_of_text` counts among `images`."""
    each_image = np.arange(len(images))
    # An image's captions form an identity, while each image stands alone.
    forward = Split(
        Identities(each_image, image_of_text, junk_id=None),
        direction=IMAGE_TO_TEXT,
        queries=images,
        gallery=texts,
        single_shot_weights=np.ones(len(images)),
        groups={"image": each_image},
        unit="image",
    )
    backward = Split(
        Labels(image_of_text, each_image),
        direction=TEXT_TO_IMAGE,
        queries=texts,
        gallery=images,
        transposed=True,
        row_of_query=images[image_of_text],
        single_shot_weights=1 / np.bincount(image_of_text)[image_of_text],
        groups={"image": image_of_text},
        unit="image",
    )
    return forward, backward


class Captions(Truth):
    """The image that each text describes, for scores that are images × texts.

    Parameters
    ----------
    image_of_text : array of shape (texts,), optional
        Each text's image, counted from 0. Without it, text i describes image i.
    direction : "both", "i2t" or "t2i"
        Whether images query the texts, texts query the images, or both.
    folds : int
        Cuts the images into this many equal consecutive parts, each with its own captions, and averages
        their results. COCO 1K has 5.

    Examples
    --------
    >>> scores = rg.Similarities([[0.9, 0.1, 0.2], [0.3, 0.4, 0.8]])
    >>> result = rg.evaluate(scores, rg.Captions([0, 0, 1]), "hit@1")
    >>> result["i2t/hit@1"], round(result["t2i/hit@1"], 2)
    (1.0, 0.67)
    """

    default_metrics = ("hit@1", "hit@5", "hit@10", "median_rank", "mean_rank", "rsum")

    def __init__(
        self, image_of_text: Any = None, *, direction: Literal["both", "i2t", "t2i"] = "both", folds: int = 1
    ) -> None:
        if direction not in ("both", IMAGE_TO_TEXT, TEXT_TO_IMAGE):
            raise unknown("direction", direction, ("both", IMAGE_TO_TEXT, TEXT_TO_IMAGE))
        self.direction, self.folds = direction, whole_number(folds, "folds")
        self.image_of_text = None
        if image_of_text is not None:
            self.image_of_text = as_whole(as_vector(image_of_text, "image_of_text"), "image_of_text").copy()
            if self.image_of_text.min() < 0:
                raise InputError(f"image_of_text holds {self.image_of_text.min()}, but images count from 0.")

    @property
    def directions(self) -> dict[str, bool]:
        both = {IMAGE_TO_TEXT: False, TEXT_TO_IMAGE: True}
        return both if self.direction == "both" else {self.direction: both[self.direction]}

    def describe(self) -> list[str]:
        return [f"the mean of {self.folds} folds of consecutive images"] if self.folds > 1 else []

    def _checked(self, extent: Extent) -> tuple[int, Array]:
        """The number of images, and each text's image. Refuses scores whose size does not fit them."""
        if extent.one_set:
            raise InputError("Captions needs scores of images against texts, but these are of one set.")
        images, texts = extent.rows, extent.columns
        if (images is None or texts is None) and self.folds > 1:
            raise InputError("Ranked lists rank the whole gallery, so Captions cannot cut it into folds.")
        if self.image_of_text is None:
            if images is not None and texts is not None and images != texts:
                raise InputError(
                    f"There are {images} images and {texts} texts, so they cannot pair row by row. Give "
                    "image_of_text (--captions or --captions-per-image)."
                )
            count = images or texts or 0
            return count, np.arange(count)
        greatest = int(self.image_of_text.max())
        images = images or max(greatest + 1, extent.listed)  # A last image may have no caption.
        if texts not in (None, len(self.image_of_text)):
            looks_transposed = len(self.image_of_text) == images
            raise InputError(
                f"image_of_text has {len(self.image_of_text)} entries, but the scores have {images} images "
                f"and {texts} texts."
                + (
                    " Scores must be images × texts: swap the two, or transpose (.T)."
                    if looks_transposed
                    else ""
                )
            )
        if greatest >= images:
            raise beyond_gallery("image_of_text", greatest, images)
        return images, self.image_of_text

    def splits(self, extent: Extent) -> list[Split]:
        images, image_of_text = self._checked(extent)
        if images % self.folds:
            raise InputError(f"folds is {self.folds}, which does not divide the {images} images.")
        splits, size = [], images // self.folds
        for fold in range(self.folds):
            first = fold * size
            texts = np.flatnonzero(image_of_text // size == fold)
            if not len(texts):
                raise InputError(f"Fold {fold + 1} of {self.folds} has no captions.")
            for split in caption_splits(np.arange(first, first + size), texts, image_of_text[texts] - first):
                if split.direction in self.directions:
                    image_of_query = (
                        image_of_text[texts] if split.transposed else np.arange(first, first + size)
                    )
                    splits.append(
                        replace(split, fold=fold, positions=split.queries, groups={"image": image_of_query})
                    )
        return splits

    def identify(self, splits: list[Split], extent: Extent) -> str:
        images, image_of_text = self._checked(extent)
        asked: dict[str, Array] = {}
        for split in splits:
            count = len(image_of_text) if split.transposed else images
            asked.setdefault(split.direction, np.zeros(count, bool))[split.places[split.asked]] = True
        return digest(digest("captions", image_of_text, images, self.folds), *asked.values())
