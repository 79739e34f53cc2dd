"""The scores and truth of `image-text`.

A caption file, an index or a fixed count says which image each text describes.
"""

from contextlib import suppress
from pathlib import Path

import numpy as np

from rankgauge.arrays import Array, as_vector
from rankgauge.cli.commands.evaluation_commands import ImageTextFlags
from rankgauge.cli.commands.shared_flags import spelt
from rankgauge.cli.inputs import Inputs, Task, set_aside_notes
from rankgauge.cli.score_files import ScoreFiles, measured
from rankgauge.errors import InputError, whole_number
from rankgauge.evaluation.copies import repeats_in_a_row
from rankgauge.evaluation.input_checks import keep_every
from rankgauge.evaluation.kept_items import ItemNames
from rankgauge.features.embed import find_images
from rankgauge.files.bundle_keys import TWO_MATRICES
from rankgauge.files.caption_files import CaptionFile, read_captions
from rankgauge.truth.captions import Captions


def caption_notes(caption_file: CaptionFile) -> list[str]:
    notes = set_aside_notes("--captions", caption_file.rows_set_aside, caption_file.columns_set_aside)
    if caption_file.split is not None and len(caption_file.splits) > 1:
        notes.append(f"only the {caption_file.split} split of the captions")
    return notes


def split_warnings(caption_file: CaptionFile, asked: str | None, path: Path) -> list[str]:
    if caption_file.split is None and len(caption_file.splits) > 1:
        splits = ", ".join(caption_file.splits[:8])
        return [f"{path} was used whole, with its splits {splits}. Choose one with --split."]
    # A file without splits is usually the test set, so only another name is surprising.
    if not caption_file.splits and asked not in (None, "test"):
        return [f"{path} names no splits, so it was used whole despite --split {asked}."]
    return []


def _fits(caption_file: CaptionFile, files: ScoreFiles) -> bool:
    """Whether the arrays could be those of this file's images and captions."""
    images, texts = len(caption_file.images or ()), len(caption_file.captions)
    if files.kind == "ranked_lists":
        return bool({images, texts} & files.counts)
    return {images, texts} <= files.counts or files.shape == (texts, texts)  # or an image row per caption


def _read_caption_file(inputs: Inputs, files: ScoreFiles, split: str | None) -> CaptionFile | None:
    path, selector = inputs.sources.locate(inputs.take("image_of_text")[0])
    encoding = inputs.sources.options.encoding
    caption_file = read_captions(path, encoding, split, selector)
    if caption_file is None:
        return None
    if caption_file.split is None and len(caption_file.splits) > 1 and not _fits(caption_file, files):
        if "test" in caption_file.splits:
            caption_file = read_captions(path, encoding, "test", selector)
        if caption_file is None or not _fits(caption_file, files):
            raise InputError(
                f"{path} has several splits, and neither all of it nor a test split fits the arrays' sizes "
                f"{files.shape}. Choose one with --split."
            )
    inputs.used.add("split")
    inputs.notes += caption_notes(caption_file)
    inputs.warnings += split_warnings(caption_file, split, path)
    return caption_file


def _known_captions(inputs: Inputs, files: ScoreFiles, split: str | None) -> CaptionFile:
    """What is known of the captions. An index gives only `image_of_text`."""
    caption_file = CaptionFile([])
    # Under this key a bundle holds either the captions' text or each one's image.
    held = inputs.load("captions", "index") if inputs.has("captions") else None
    index = held if held and held.values.dtype.kind in "iuf" else None
    if inputs.has("image_of_text"):
        if read := _read_caption_file(inputs, files, split):
            return read
        index = inputs.load("image_of_text", "index")
    if index:
        caption_file = caption_file._replace(image_of_text=as_vector(inputs.from_zero(index), index.origin))
    if held and inputs.has("image_paths"):
        captions, images = (
            each.values.ravel().tolist() for each in (held, inputs.load("image_paths", "names"))
        )
        caption_file = caption_file._replace(captions=captions, images=images)
    return caption_file


def _count_images_and_texts(
    files: ScoreFiles, caption_file: CaptionFile, per_image: int | None, direction: str
) -> tuple[int, int]:
    """The numbers of images and texts: from the captions where they tell, else from the scores."""
    (images, texts), image_of_text, each = files.shape, caption_file.image_of_text, per_image or 1
    if image_of_text is not None and caption_file.images:
        return len(caption_file.images), len(image_of_text)
    if files.kind == "ranked_lists":
        if image_of_text is not None:
            return images if direction == "i2t" else int(image_of_text.max()) + 1, len(image_of_text)
        return (images, images * each) if direction == "i2t" else (images // each, images)
    captions = len(caption_file.captions if image_of_text is None else image_of_text)  # 0 if unknown

    def fit(images: int, texts: int) -> bool:
        return texts == (captions or images * each)

    if files.kind:
        if fit(texts, images) and not fit(images, texts):  # The matrix is texts × images.
            images, texts = texts, images
    elif images == texts and not files.tokens:  # The rows may be the features, with the items in columns.
        image_columns, text_columns = (side[0].values.shape[1] for side in files.sides)
        if fit(image_columns, text_columns) and (image_columns != text_columns or not fit(images, texts)):
            images, texts = image_columns, text_columns
    return images, captions or texts


def _image_of_text(caption_file: CaptionFile, per_image: int | None, images: int, texts: int) -> Array:
    if caption_file.image_of_text is not None:
        if per_image is not None:
            raise InputError(
                "The captions already say which image each belongs to. Leave out --captions-per-image."
            )
        return caption_file.image_of_text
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


def _check_repeats(files: ScoreFiles, caption_file: CaptionFile, per_image: int | None) -> None:
    """Refuse images that are saved once per caption, where the captions say that they are fewer."""
    (images, texts), first, image_of_text = files.shape, files.sides[0][0], caption_file.image_of_text
    several = (per_image or 1) > 1 or (
        image_of_text is not None and len(image_of_text) == texts > image_of_text.max() + 1
    )
    if (
        files.kind != "ranked_lists"
        and not files.tokens
        and first.values.dtype.kind in "biuf"
        and images == texts
        and several
        and (step := repeats_in_a_row(first.values[:200])) > 1
    ):
        even = image_of_text is None or np.array_equal(image_of_text, np.arange(texts) // step)
        mend = keep_every(step) if even else "Keep one row of each image"
        rows = f"::{step},:" if first.from_text else f"::{step}"
        flag = f": {spelt(files.kind or 'images')} {first.origin}:{rows}" if even else "."
        raise InputError(f"{first.origin} repeats each image once per caption. {mend}{flag}")


def _pictures(inputs: Inputs, caption_file: CaptionFile) -> tuple[ItemNames, ItemNames] | None:
    saved_root = Path(inputs.load("image_root").values.item()) if inputs.has("image_root") else None
    if not inputs.flags.ranking.shows_items or not caption_file.images or not caption_file.captions:
        return None
    images, root = caption_file.images, inputs.image_root(saved_root or Path())
    with suppress(InputError):  # The report says which images it could not show.
        images = find_images(root, images)
    pictured = saved_root or inputs.flags.ranking.image_root
    return ItemNames(np.array(images), root if pictured else None), ItemNames(np.array(caption_file.captions))


def image_text_task(inputs: Inputs, flags: ImageTextFlags) -> Task:
    per_image, direction = flags.captions_per_image, flags.direction
    per_image = None if per_image is None else whole_number(per_image, "--captions-per-image")
    matrices = inputs.matrices_by_direction("images", "texts")
    if matrices and len(matrices) < len(TWO_MATRICES):
        raise InputError(
            f"{inputs.bundle} holds only {next(iter(matrices.values()))}. Give it as --similarities."
        )
    files_by_direction = {way: ScoreFiles(inputs, (), name) for way, name in matrices.items()}
    files = files_by_direction["i2t"] if files_by_direction else ScoreFiles(inputs, ("images", "texts"))
    caption_file = _known_captions(inputs, files, flags.split)
    _check_repeats(files, caption_file, per_image)
    images, texts = _count_images_and_texts(files, caption_file, per_image, direction)
    truth = Captions(
        _image_of_text(caption_file, per_image, images, texts), direction=direction, folds=flags.folds
    )
    if caption_file.image_of_text is None:
        inputs.notes.append(
            f"{per_image} consecutive caption(s) per image"
            if per_image
            else "text i taken to describe image i"
        )
    if files_by_direction:
        shapes = {"i2t": (images, texts), "t2i": (texts, images)}
        media = {"i2t": ("images", "texts"), "t2i": ("texts", "images")}
        scores_by_direction = {
            way: files_by_direction[way].precomputed(shapes[way], media[way]) for way in truth.directions
        }
        return Task(scores_by_direction, truth, ["cmc"], _pictures(inputs, caption_file))
    if not files.kind:
        first = files.sides[0][0]
        may_be_turned = first.from_matlab and not files.tokens and images == texts < first.values.shape[1]
        if may_be_turned and not inputs.has("image_of_text"):
            inputs.warnings.append(
                f"{first.origin} was read as {images} items. If items are in columns, pass --transpose."
            )
        features = files.features((images, texts), "in the captions")
        scores = measured(inputs, flags.measure, *features)
        from_embed = inputs.has("model") and not flags.images  # `embed` saves the model's name.
        name = str(inputs.load("model").values.item()) if from_embed else None
        return Task(scores, truth, ["cmc"], _pictures(inputs, caption_file), name, features={"": features})
    listed_by_text = files.kind == "ranked_lists" and direction == "t2i"
    computed = files.precomputed((texts, images) if listed_by_text else (images, texts), ("images", "texts"))
    if caption_file.images and files.kind != "ranked_lists" and computed.shape != (images, texts):
        raise InputError(
            f"The captions are {texts} of {images} images, but the matrix has shape {files.shape}."
        )
    return Task(computed, truth, ["cmc"], _pictures(inputs, caption_file))
