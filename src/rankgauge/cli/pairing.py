"""Which image each text describes: from a caption file, an index or a fixed count."""

import numpy as np

from rankgauge.arrays import Array, as_vector
from rankgauge.cli.inputs import Inputs, flag_of
from rankgauge.cli.scoring import RawScores
from rankgauge.errors import InputError
from rankgauge.evaluation.doubts import keep_every, repeats_in_a_row
from rankgauge.files.captions import CaptionFile, read_captions
from rankgauge.files.containers import is_container
from rankgauge.files.sources import Loaded


def caption_file(inputs: Inputs, split: str) -> CaptionFile:
    """What is known of the captions. An index gives only `image_of_text`."""
    file = CaptionFile([])
    held = inputs.load("captions") if inputs.has("captions") else None
    index = held if held and held.values.dtype.kind in "iuf" else None
    if inputs.has("image_of_text"):
        source = inputs.sources_of("image_of_text")[0]
        path, selector = inputs.sources.locate(source)
        read = (
            None
            if is_container(path) or selector
            else read_captions(path, inputs.sources.options.encoding, split)
        )
        if read and read.captions:
            return read
        index = (
            Loaded(np.asarray(read.image_of_text), path, source)
            if read
            else inputs.load("image_of_text", "index")
        )
    if index:
        file = file._replace(image_of_text=as_vector(inputs.from_zero(index), index.origin))
    if held and inputs.has("image_paths"):
        captions, images = (each.values.ravel().tolist() for each in (held, inputs.load("image_paths")))
        file = file._replace(captions=captions, images=images)
    return file


def count_images_and_texts(
    raw: RawScores, file: CaptionFile, per_image: int | None, direction: str
) -> tuple[int, int]:
    """The numbers of images and texts: from the captions where they tell, else from the scores."""
    (images, texts), owners, each = raw.shape, file.image_of_text, per_image or 1
    if owners is not None and file.images:
        return len(file.images), len(owners)
    if raw.kind == "ranked_lists":
        if owners is not None:
            return images if direction == "i2t" else int(owners.max()) + 1, len(owners)
        return (images, images * each) if direction == "i2t" else (images // each, images)
    turned = (
        (texts, images) if raw.kind else (raw.sides[0][0].values.shape[1], raw.sides[1][0].values.shape[1])
    )
    could_turn = bool(raw.kind) or images == texts

    def fit(images: int, texts: int) -> bool:
        return texts == (len(file.captions) or images * each if owners is None else len(owners))

    if could_turn and fit(*turned) and (not fit(images, texts) or (not raw.kind and turned[0] != turned[1])):
        images, texts = turned
    return images, len(owners) if owners is not None else len(file.captions) or texts


def image_of_text(file: CaptionFile, per_image: int | None, images: int, texts: int) -> Array:
    if file.image_of_text is not None:
        if per_image is not None:
            raise InputError(
                "The captions already say which image each belongs to. Leave out --captions-per-image."
            )
        return file.image_of_text
    if texts != images * (per_image or 1):
        if per_image is None:
            mend = (
                f"--captions-per-image {texts // images}" if texts % images == 0 else "--captions-per-image"
            )
            raise InputError(
                f"There are {images} images and {texts} texts. Pair them with --captions FILE or {mend}."
            )
        raise InputError(
            f"{images} images with {per_image} captions each make {images * per_image} texts, not {texts}."
        )
    return np.arange(texts) // (per_image or 1)


def check_repeats(raw: RawScores, file: CaptionFile, per_image: int | None) -> None:
    """Refuse images that are saved once per caption, where the captions say that they are fewer."""
    (images, texts), first, owners = raw.shape, raw.sides[0][0], file.image_of_text
    several = (per_image or 1) > 1 or (owners is not None and len(owners) == texts > owners.max() + 1)
    if (
        raw.kind != "ranked_lists"
        and images == texts
        and several
        and (step := repeats_in_a_row(first.values[:200])) > 1
    ):
        even = owners is None or np.array_equal(owners, np.arange(texts) // step)
        mend = keep_every(step) if even else "Keep one row of each image"
        flag = (
            f": {flag_of(raw.kind or 'images')} {first.origin}:::{step}"
            if even and not first.from_text
            else "."
        )
        raise InputError(f"{first.origin} repeats each image once per caption. {mend}{flag}")
