"""The commands that read caption files: `image-text` and `embed`."""

import sys
from contextlib import suppress
from pathlib import Path

import numpy as np

from rankgauge.arrays import Array, as_vector
from rankgauge.cli.inputs import Inputs, Task, flag_of
from rankgauge.cli.scoring import RawScores, measure_of
from rankgauge.embedding.bundle import embed, find_images
from rankgauge.errors import InputError, whole_number
from rankgauge.evaluation.doubts import keep_every, repeats_in_a_row
from rankgauge.files.captions import CaptionFile, read_captions
from rankgauge.files.containers import is_container
from rankgauge.files.sources import Loaded
from rankgauge.reports.strips import Items
from rankgauge.truth.captions import Captions


def _caption_file(inputs: Inputs, split: str) -> CaptionFile:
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


def _counts(raw: RawScores, file: CaptionFile, per_image: int | None, direction: str) -> tuple[int, int]:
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
        first = raw.sides[0][0]
        if first.from_matlab and images == texts < first.values.shape[1] and not inputs.has("image_of_text"):
            inputs.doubts.append(
                f"{first.origin} was read as {images} items. If items are in columns, pass --transpose."
            )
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
            f"{captions} does not name each caption's image. Use a JSON caption file or an image,caption "
            "table."
        )
    for note in embed(
        file.images, file.captions, file.image_of_text, root, model, output, batch_size, device, progress
    ):
        print("note:", note, file=sys.stderr)
    print(f"Wrote {len(file.images)} images and {len(file.captions)} captions to {output}")
