"""The flags of `rankgauge embed`."""

from pathlib import Path
from typing import Annotated

from rankgauge.cli.commands.flags import (
    Split,
)
from rankgauge.cli.flag import flag


def embed(
    *,
    captions: Annotated[str, flag("A caption file that names its images, or FILE:ITEM,CAPTION.")],
    image_root: Annotated[Path, flag("The folder that those names start from.")],
    output: Annotated[Path, flag("The .npz bundle to write.", "--output", "-o")],
    model: Annotated[str, flag("A CLIP or SigLIP model's hub name or folder.", show_default=True)] = (
        "google/siglip-base-patch16-224"
    ),
    split: Split = None,
    batch_size: Annotated[int, flag("By default 16.")] = 16,
    device: Annotated[str, flag("A PyTorch device, such as cuda. By default, cpu.")] = "cpu",
    encoding: Annotated[str, flag("The caption file's encoding.")] = "utf-8",
    progress: Annotated[
        bool | None, flag("Force the progress bar on or off.", negative="--no-progress")
    ] = None,
) -> None:
    from rankgauge.cli.embedding import embed_files

    embed_files(captions, encoding, split, image_root, model, output, batch_size, device, progress)
