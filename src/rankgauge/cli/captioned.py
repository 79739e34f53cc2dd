"""The commands that read caption files: `image-text` and `embed`."""

import sys
from contextlib import suppress
from pathlib import Path

import numpy as np

from rankgauge.arrays import Array, as_vector
from rankgauge.cli.inputs import Inputs, Task
from rankgauge.cli.scoring import RawScores, measure_of
from rankgauge.embedding.bundle import embed, find_images
from rankgauge.errors import InputError, whole_number
from rankgauge.files.captions import CaptionFile, read_captions
from rankgauge.files.containers import is_container
from rankgauge.reports.strips import Items
from rankgauge.truth.captions import Captions


def _caption_file(inputs: Inputs, split: str) -> CaptionFile:
    """What is known of the captions. An index gives only `image_of_text`."""
    file = None
    if inputs.has("image_of_text"):
        path, selector = inputs.sources.locate(inputs.sources_of("image_of_text")[0])
        if not is_container(path) and not selector:
            file = read_captions(path, inputs.sources.options.encoding, split)
        if file is None:
            index = inputs.load("image_of_text", "index")
            file = CaptionFile([], None, as_vector(inputs.from_zero(index), index.origin))
    file = file or CaptionFile([])
    if not file.captions and inputs.has("captions") and inputs.has("image_paths"):
        captions, images = (inputs.load(key).values.ravel().tolist() for key in ("captions", "image_paths"))
        file = file._replace(captions=captions, images=images)
    return file


def _counts(raw: RawScores, file: CaptionFile, per_image: int | None, direction: str) -> tuple[int, int]:
    """The numbers of images and texts: from the captions where they tell, else from the scores."""
    images, texts = raw.shape
    if raw.kind == "ranked_lists":
        texts = images * (per_image or 1) if direction == "i2t" else images
        images = images if direction == "i2t" else texts // (per_image or 1)
    elif file.image_of_text is None and texts != images * (per_image or 1):
        other = (texts, images) if raw.kind else tuple(side[0].values.shape[1] for side in raw.sides)
        widths_differ = raw.kind or other[0] != other[1] or images == texts
        if other[1] == other[0] * (per_image or 1) and widths_differ and (raw.kind or images == texts):
            images, texts = other
    if file.image_of_text is None:
        return images, len(file.captions) or texts
    if file.images:
        return len(file.images), len(file.image_of_text)
    listed = int(file.image_of_text.max()) + 1
    if raw.kind == "ranked_lists":
        return images if direction == "i2t" else listed, len(file.image_of_text)
    if texts != len(file.image_of_text) and len(file.image_of_text) in raw.counts:
        images = texts if raw.kind else listed if listed in raw.counts else images
    return images, len(file.image_of_text)


def _owners(file: CaptionFile, per_image: int | None, images: int, texts: int) -> Array:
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


def _check_repeats(raw: RawScores, file: CaptionFile, per_image: int | None) -> None:
    images, texts = raw.shape
    owners = file.image_of_text
    step = per_image or (1 if owners is None else round(len(owners) / (int(owners.max()) + 1)))
    if not raw.kind and images == texts == (texts if owners is None else len(owners)) and step > 1:
        first = raw.sides[0][0]
        if len(first.values) > 1 and np.array_equal(first.values[0], first.values[1]):
            keep = "fifth row" if step == 5 else f"{step} rows' first"
            raise InputError(
                f"{first.origin} repeats each image once per caption. Keep every {keep}: --images {first.origin}:::{step}"
            )


def _pictures(inputs: Inputs, file: CaptionFile) -> tuple[Items, Items] | None:
    saved_root = Path(inputs.load("image_root").values.item()) if inputs.has("image_root") else None
    if inputs.shared.evaluation.report is None or not file.images or not file.captions:
        return None
    images, root = file.images, inputs.image_root(saved_root or Path())
    with suppress(InputError):  # The report says which images it could not show.
        images = find_images(root, images)
    pictured = saved_root or inputs.shared.evaluation.image_root
    return Items(np.array(images), root if pictured else None), Items(np.array(file.captions))


def image_text(
    inputs: Inputs, measure: str | None, per_image: int | None, split: str, direction: str, folds: int
) -> Task:
    per_image = None if per_image is None else whole_number(per_image, "--captions-per-image")
    raw, file = RawScores(inputs, ("images", "texts")), _caption_file(inputs, split)
    _check_repeats(raw, file, per_image)
    images, texts = _counts(raw, file, per_image, direction)
    truth = Captions(_owners(file, per_image, images, texts), direction=direction, folds=folds)
    if not raw.kind:
        scores = measure_of(inputs, measure)(*raw.features((images, texts), "in the captions"))
        name = (
            str(inputs.load("model").values.item())
            if inputs.has("model") and "images" not in inputs.flags
            else None
        )
        return Task(scores, truth, ["cmc"], _pictures(inputs, file), name)
    listed_by_text = raw.kind == "ranked_lists" and direction == "t2i"
    computed = raw.computed((texts, images) if listed_by_text else (images, texts))
    if file.images and raw.kind != "ranked_lists" and getattr(computed, "shape", None) != (images, texts):
        raise InputError(
            f"The captions are {texts} of {images} images, but the matrix has shape {raw.shape}."
        )
    return Task(computed, truth, ["cmc"], _pictures(inputs, file))


def embed_files(
    captions: Path,
    encoding: str,
    split: str,
    root: Path,
    model: str,
    output: Path,
    batch_size: int,
    device: str,
    progress: bool | None,
) -> None:
    if output.suffix.lower() != ".npz":
        raise InputError(f"The bundle is a NumPy archive, so its name must end in .npz, unlike {output}.")
    file = read_captions(captions, encoding, split)
    if file is None or file.images is None or file.image_of_text is None:
        raise InputError(
            f"{captions} does not name each caption's image. Use a JSON caption file or an image,caption table."
        )
    for note in embed(
        file.images, file.captions, file.image_of_text, root, model, output, batch_size, device, progress
    ):
        print("note:", note, file=sys.stderr)
    print(f"Wrote {len(file.images)} images and {len(file.captions)} captions to {output}")
