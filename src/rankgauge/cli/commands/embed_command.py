"""`rankgauge embed`: a bundle for `image-text`, from a caption file, its images and a model."""

from pathlib import Path
from typing import Annotated

from rankgauge.cli.commands.shared_flags import MORE, MOST_USED, EncodingFlag, ProgressFlag, SplitFlag, flag
from rankgauge.errors import InputError


def embed(
    *,
    captions: Annotated[str, flag(MOST_USED, "A caption file that names its images, or FILE:ITEM,CAPTION.")],
    image_root: Annotated[Path, flag(MOST_USED, "The folder that those names start from.")],
    output: Annotated[Path, flag(MOST_USED, "The .npz bundle to write.", "--output", "-o")],
    model: Annotated[
        str, flag(MOST_USED, "A CLIP or SigLIP model's hub name or folder.", show_default=True)
    ] = ("google/siglip-base-patch16-224"),
    device: Annotated[str, flag(MOST_USED, "A PyTorch device, such as cuda. By default, cpu.")] = "cpu",
    split: SplitFlag = None,
    batch_size: Annotated[int, flag(MORE, "By default 16.")] = 16,
    encoding: EncodingFlag = "utf-8",
    progress: ProgressFlag = None,
) -> None:
    from rankgauge.cli.image_text_task import caption_notes, split_warnings
    from rankgauge.cli.printing import tell
    from rankgauge.features.embed import embed as write_bundle
    from rankgauge.files.caption_files import read_captions
    from rankgauge.files.loader import locate
    from rankgauge.io.atomic import check_outputs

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
    tell("note", caption_notes(file))
    tell("warning", split_warnings(file, split, path))
    notes = write_bundle(
        file.images,
        file.captions,
        file.image_of_text,
        image_root,
        model,
        output,
        batch_size,
        device,
        progress,
    )
    tell("note", notes)
    print(f"Wrote {len(file.images)} images and {len(file.captions)} captions to {output}")
