"""Which image each text describes: from a caption file, an index or a fixed count."""

from pathlib import Path

import numpy as np

from rankgauge.arrays import Array, as_vector
from rankgauge.cli.inputs import Inputs, flag_of, set_aside_clauses
from rankgauge.cli.scoring import RawScores
from rankgauge.errors import InputError
from rankgauge.evaluation.copies import repeats_in_a_row
from rankgauge.evaluation.input_checks import keep_every
from rankgauge.files.captions import CaptionFile, read_captions


def caption_clauses(file: CaptionFile) -> list[str]:
    clauses = set_aside_clauses("--captions", file.rows_set_aside, file.columns_set_aside)
    if file.split is not None and len(file.splits) > 1:
        clauses.append(f"only the {file.split} split of the captions")
    return clauses


def split_warnings(file: CaptionFile, asked: str | None, path: Path) -> list[str]:
    if file.split is None and len(file.splits) > 1:
        return [
            f"{path} was used whole, with its splits {', '.join(file.splits[:8])}. Choose one with --split."
        ]
    # A file without splits is usually the test set, so only another name is surprising.
    if not file.splits and asked not in (None, "test"):
        return [f"{path} names no splits, so it was used whole despite --split {asked}."]
    return []


def _fits(file: CaptionFile, raw: RawScores) -> bool:
    """Whether the arrays could be those of this file's images and captions."""
    images, texts = len(file.images or ()), len(file.captions)
    if raw.kind == "ranked_lists":
        return bool({images, texts} & raw.counts)
    return {images, texts} <= raw.counts or raw.shape == (texts, texts)  # or an image row per caption


def _read_caption_file(inputs: Inputs, raw: RawScores, split: str | None) -> CaptionFile | None:
    path, selector = inputs.sources.locate(inputs.take("image_of_text")[0])
    encoding = inputs.sources.options.encoding
    file = read_captions(path, encoding, split, selector)
    if file is None:
        return None
    if file.split is None and len(file.splits) > 1 and not _fits(file, raw):
        file = read_captions(path, encoding, "test", selector) if "test" in file.splits else file
        if file is None or not _fits(file, raw):
            raise InputError(
                f"{path} has several splits, and neither all of it nor a test split fits the arrays' sizes "
                f"{raw.shape}. Choose one with --split."
            )
    inputs.used.add("split")
    inputs.protocol += caption_clauses(file)
    inputs.warnings += split_warnings(file, split, path)
    return file


def caption_file(inputs: Inputs, raw: RawScores, split: str | None) -> CaptionFile:
    """What is known of the captions. An index gives only `image_of_text`."""
    file = CaptionFile([])
    held = inputs.load("captions", "index") if inputs.has("captions") else None
    index = held if held and held.values.dtype.kind in "iuf" else None
    if inputs.has("image_of_text"):
        if read := _read_caption_file(inputs, raw, split):
            return read
        index = inputs.load("image_of_text", "index")
    if index:
        file = file._replace(image_of_text=as_vector(inputs.from_zero(index), index.origin))
    if held and inputs.has("image_paths"):
        captions, images = (
            each.values.ravel().tolist() for each in (held, inputs.load("image_paths", "names"))
        )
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
        and first.values.dtype.kind in "biuf"
        and images == texts
        and several
        and (step := repeats_in_a_row(first.values[:200])) > 1
    ):
        even = owners is None or np.array_equal(owners, np.arange(texts) // step)
        mend = keep_every(step) if even else "Keep one row of each image"
        rows = f"::{step},:" if first.from_text else f"::{step}"
        flag = f": {flag_of(raw.kind or 'images')} {first.origin}:{rows}" if even else "."
        raise InputError(f"{first.origin} repeats each image once per caption. {mend}{flag}")
