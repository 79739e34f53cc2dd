"""Embedding images and captions with a model, for `rankgauge embed`.

Each finished batch is kept on disk, so an interrupted run resumes.
"""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array
from rankgauge.arrays.indexing import cached_chunks
from rankgauge.errors import InputError, import_extra, whole_number
from rankgauge.io.atomic import check_writable, replacing
from rankgauge.io.pictures import open_picture
from rankgauge.runtime.progress import progress_bar


class Encoder:
    """A Transformers dual encoder, such as CLIP or SigLIP, with the preprocessing it was trained with."""

    def __init__(self, model: str, device: str) -> None:
        self._torch = import_extra("torch", "embed", "rankgauge embed")
        transformers = import_extra("transformers", "embed", "rankgauge embed")
        from rankgauge.placement.torch_device import find_device

        self._device = find_device(device)
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self._model, loading = transformers.AutoModel.from_pretrained(
                model, dtype="float32", output_loading_info=True
            )
            if not hasattr(self._model, "get_image_features") or not hasattr(
                self._model, "get_text_features"
            ):
                raise ValueError(f"{type(self._model).__name__} is not a dual encoder such as CLIP or SigLIP")
            if loading["missing_keys"]:  # They would be filled with random numbers.
                raise ValueError(f"it lacks {len(loading['missing_keys'])} of its weights")
            self._processor = transformers.AutoProcessor.from_pretrained(model)
            config_file = Path(transformers.utils.cached_file(model, "config.json"))
        except Exception as error:  # The hub, the disk and each weight format raise different errors.
            reason = " ".join(str(error).split())[:300].rstrip(".")
            raise InputError(f"Cannot load the model {model!r}: {reason}.") from error
        self._model.to(self._device).eval()
        positions = self._model.config.text_config.max_position_embeddings
        self.most_tokens = int(min(positions, self._processor.tokenizer.model_max_length))
        # The hub's cache keeps each revision in a folder named after its commit.
        self.revision = config_file.parent.name
        # SigLIP 2 was trained on lower case, and its tokenizer's settings say so, but it keeps capitals.
        is_siglip = self._model.config.model_type.startswith("siglip")
        self.lower_case = bool(self._processor.tokenizer.init_kwargs.get("do_lower_case", is_siglip))

    def _as_trained(self, captions: list[str]) -> list[str]:
        return [caption.lower() for caption in captions] if self.lower_case else captions

    def _features(self, encode: Any, inputs: Any) -> Array:
        with self._torch.inference_mode():
            return as_array(encode(**inputs.to(self._device)).pooler_output, "features").astype(np.float32)

    def images(self, paths: list[Path]) -> Array:
        pictures = [open_picture(path) for path in paths]
        inputs = self._processor.image_processor(pictures, return_tensors="pt")
        return self._features(self._model.get_image_features, inputs)

    def texts(self, captions: list[str]) -> Array:
        # SigLIP reads its last position, so it needs the full length it was trained on. CLIP ignores padding.
        options = {"padding": "max_length", "truncation": True, "max_length": self.most_tokens}
        return self._features(
            self._model.get_text_features,
            self._processor(text=self._as_trained(captions), return_tensors="pt", **options),
        )

    def truncated(self, captions: list[str]) -> int:
        """How many of the captions are longer than the model can read."""
        encoded = self._processor.tokenizer(self._as_trained(captions), truncation=False, padding=False)
        return sum(len(tokens) > self.most_tokens for tokens in encoded["input_ids"])


def _stamps(paths: list[Path]) -> list[tuple[str, int, int]]:
    """Each file's path, size and time of last change."""
    return [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]


def find_images(root: Path, names: list[str]) -> list[str]:
    """Each image's path under `root`. The folders that a caption file names may be missing there."""
    if not root.is_dir():
        raise InputError(f"--image-root {root} is not a folder.")
    names = [name.replace("\\", "/") for name in names]
    bare = [Path(name).name for name in names]
    if len(set(bare)) == len(set(names)) and not any((root / name).is_file() for name in names):
        names = bare if any((root / name).is_file() for name in bare) else names
    if missing := [name for name in names if not (root / name).is_file()]:
        raise InputError(
            f"{len(missing)} of {len(names)} images are missing under {root}: {', '.join(missing)}."
        )
    return names


def _embed(
    label: str,
    encode: Callable[[list[Any]], Array],
    items: list[Any],
    size: int,
    folder: Path,
    settings: object,
    progress: bool | None,
) -> tuple[Array, int]:
    """The features, and how many of them an earlier run had left."""
    batches = [items[chunk] for chunk in cached_chunks(len(items), 1, size)]
    # A batch's file is named after all that determines it, so a stale one is never picked up.
    contents = [_stamps(batch) if isinstance(batch[0], Path) else batch for batch in batches]
    hashes = (hashlib.sha256(json.dumps([settings, content]).encode()).hexdigest() for content in contents)
    files = [folder / f"{name}.npy" for name in hashes]
    kept = sum(len(batch) for batch, file in zip(batches, files, strict=True) if file.exists())
    with progress_bar(label, len(items), progress, kept) as advance:
        for batch, file in zip(batches, files, strict=True):
            if not file.exists():
                features = encode(batch)
                with replacing(file) as scratch:
                    np.save(scratch, features)
                advance(len(batch))
    return np.concatenate([np.load(file) for file in files]), kept


def embed(
    images: list[str],
    captions: list[str],
    image_of_text: Array,
    root: Path,
    model: str,
    output: Path,
    batch_size: int,
    device: str,
    progress: bool | None,
) -> list[str]:
    """Write the features and the captions to one .npz file, and return notes on the run."""
    batch_size, images = whole_number(batch_size, "--batch-size"), find_images(root, images)
    check_writable(output)
    encoder, local = Encoder(model, device), Path(model).is_dir()
    weights = (
        _stamps(sorted(path for path in Path(model).iterdir() if path.is_file()))
        if local
        else encoder.revision
    )
    folder = output.with_name(f"{output.name}.partial")
    folder.mkdir(exist_ok=True)
    shared = batch_size, folder, [model, weights, encoder.lower_case, device], progress
    image_features, kept_images = _embed("Images", encoder.images, [root / name for name in images], *shared)
    text_features, kept_texts = _embed("Captions", encoder.texts, captions, *shared)
    with replacing(output) as scratch, scratch.open("wb") as stream:
        np.savez(
            stream,
            images=image_features,
            texts=text_features,
            image_of_text=image_of_text,
            image_paths=images,
            image_root=str(root.resolve()),
            captions=captions,
            model=Path(model).resolve().name if local else model,
        )
    for batch in folder.glob("*.npy"):
        batch.unlink()
    if not any(folder.iterdir()):
        folder.rmdir()
    notes = []
    if kept_images or kept_texts:
        notes.append(f"Resumed after {kept_images} images and {kept_texts} captions.")
    notes.append(
        f"{encoder.truncated(captions)} of {len(captions)} captions were truncated to "
        f"{encoder.most_tokens} tokens."
    )
    return notes
