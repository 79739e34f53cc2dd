"""The scores and truth of `image-text`."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

import numpy as np

from rankgauge.cli.inputs import Inputs, Task
from rankgauge.cli.measures import measured
from rankgauge.cli.pairing import caption_file, check_repeats, count_images_and_texts, image_of_text
from rankgauge.cli.scoring import RawScores
from rankgauge.errors import InputError, whole_number
from rankgauge.evaluation.kept_items import Items
from rankgauge.features.bundle import find_images
from rankgauge.files.bundles import TWO_MATRICES
from rankgauge.files.captions import CaptionFile
from rankgauge.truth.captions import Captions


def _pictures(inputs: Inputs, file: CaptionFile) -> tuple[Items, Items] | None:
    saved_root = Path(inputs.load("image_root").values.item()) if inputs.has("image_root") else None
    if not inputs.shared.evaluation.shows_items or not file.images or not file.captions:
        return None
    images, root = file.images, inputs.image_root(saved_root or Path())
    with suppress(InputError):  # The report says which images it could not show.
        images = find_images(root, images)
    pictured = saved_root or inputs.shared.evaluation.image_root
    return Items(np.array(images), root if pictured else None), Items(np.array(file.captions))


def image_text(
    inputs: Inputs,
    measure: str | None,
    per_image: int | None,
    split: str | None,
    direction: Literal["both", "i2t", "t2i"],
    folds: int,
) -> Task:
    per_image = None if per_image is None else whole_number(per_image, "--captions-per-image")
    matrices = inputs.matrices_by_direction("images", "texts")
    if matrices and len(matrices) < len(TWO_MATRICES):
        raise InputError(
            f"{inputs.bundle} holds only {next(iter(matrices.values()))}. Give it as --similarities."
        )
    raws = {own: RawScores(inputs, (), name) for own, name in matrices.items()}
    raw = raws["i2t"] if raws else RawScores(inputs, ("images", "texts"))
    file = caption_file(inputs, raw, split)
    check_repeats(raw, file, per_image)
    images, texts = count_images_and_texts(raw, file, per_image, direction)
    truth = Captions(image_of_text(file, per_image, images, texts), direction=direction, folds=folds)
    if file.image_of_text is None:
        inputs.protocol.append(
            f"{per_image} consecutive caption(s) per image"
            if per_image
            else "text i taken to describe image i"
        )
    if raws:
        shapes = {"i2t": (images, texts), "t2i": (texts, images)}
        media = {"i2t": ("images", "texts"), "t2i": ("texts", "images")}
        scores_by_direction = {own: raws[own].computed(shapes[own], media[own]) for own in truth.directions}
        return Task(scores_by_direction, truth, ["cmc"], _pictures(inputs, file))
    if not raw.kind:
        first = raw.sides[0][0]
        if first.from_matlab and images == texts < first.values.shape[1] and not inputs.has("image_of_text"):
            inputs.warnings.append(
                f"{first.origin} was read as {images} items. If items are in columns, pass --transpose."
            )
        scores = measured(inputs, measure, *raw.features((images, texts), "in the captions"))
        name = (
            str(inputs.load("model").values.item())
            if inputs.has("model") and "images" not in inputs.flags
            else None
        )
        return Task(scores, truth, ["cmc"], _pictures(inputs, file), name)
    listed_by_text = raw.kind == "ranked_lists" and direction == "t2i"
    computed = raw.computed((texts, images) if listed_by_text else (images, texts), ("images", "texts"))
    if file.images and raw.kind != "ranked_lists" and computed.shape != (images, texts):
        raise InputError(
            f"The captions are {texts} of {images} images, but the matrix has shape {raw.shape}."
        )
    return Task(computed, truth, ["cmc"], _pictures(inputs, file))
