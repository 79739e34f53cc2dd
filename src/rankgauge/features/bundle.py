"""The embedding run. Each finished batch is kept on disk, so an interrupted run resumes."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import cached_chunks
from rankgauge.errors import InputError, whole_number
from rankgauge.features.encoder import Encoder
from rankgauge.io.atomic import check_writable, replacing
from rankgauge.runtime.progress import progress_bar


def _stamps(paths: list[Path]) -> list[tuple[str, int, int]]:
    return [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]


def find_images(root: Path, names: list[str]) -> list[str]:
    """Each image's path under `root`. A caption file's own folders may be left out of it."""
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
    identity: object,
    progress: bool | None,
) -> tuple[Array, int]:
    """The features, and how many of them an earlier run had left."""
    batches = [items[chunk] for chunk in cached_chunks(len(items), 1, size)]
    # A batch's file is named after all that determines it, so a stale one is never picked up.
    contents = [_stamps(batch) if isinstance(batch[0], Path) else batch for batch in batches]
    files = [
        folder / f"{hashlib.sha256(json.dumps([identity, own]).encode()).hexdigest()}.npy" for own in contents
    ]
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
    """Write the bundle, and return notes on the run."""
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
