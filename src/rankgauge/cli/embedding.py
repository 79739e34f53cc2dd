"""The work of `embed`."""

import sys
from pathlib import Path

from rankgauge.cli.image_text_task import caption_clauses, split_warnings
from rankgauge.errors import InputError
from rankgauge.features.bundle import embed
from rankgauge.files.captions import read_captions
from rankgauge.files.sources import locate
from rankgauge.io.atomic import check_outputs


def embed_files(
    captions: str,
    encoding: str,
    split: str | None,
    root: Path,
    model: str,
    output: Path,
    batch_size: int,
    device: str,
    progress: bool | None,
) -> None:
    if output.suffix.lower() != ".npz":
        raise InputError(f"The bundle is a NumPy archive, so its name must end in .npz, unlike {output}.")
    path, selector = locate(captions)
    check_outputs([output], [path])
    file = read_captions(path, encoding, split, selector)
    if file is None or file.images is None or file.image_of_text is None:
        raise InputError(
            f"{captions} does not name each caption's image. Use a JSON caption file or an image,caption "
            "table."
        )
    for clause in caption_clauses(file):
        print("note:", clause, file=sys.stderr)
    for warning in split_warnings(file, split, path):
        print("warning:", warning, file=sys.stderr)
    for note in embed(
        file.images, file.captions, file.image_of_text, root, model, output, batch_size, device, progress
    ):
        print("note:", note, file=sys.stderr)
    print(f"Wrote {len(file.images)} images and {len(file.captions)} captions to {output}")
