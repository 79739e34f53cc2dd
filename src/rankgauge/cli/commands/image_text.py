"""The flags of `rankgauge image-text`."""

from typing import Annotated, Literal

from rankgauge.cli.commands.flags import (
    CODES,
    COMPUTED,
    EVALUATION,
    FORMS,
    READING,
    RULES,
    Bundle,
    Measure,
    Split,
)
from rankgauge.cli.flag import flag
from rankgauge.cli.options import Codes, Computed, Evaluation, Reading, Rules, Shared


def image_text(
    bundle: Bundle = None,
    /,
    *,
    images: Annotated[str | None, flag(f"A row per image: {FORMS}.")] = None,
    texts: Annotated[str | None, flag("A row per caption.")] = None,
    captions: Annotated[
        str | None,
        flag(
            "A caption file, FILE:ITEM,CAPTION, or one image index per text.", "--captions", "--image-of-text"
        ),
    ] = None,
    captions_per_image: Annotated[int | None, flag("Each image has this many consecutive captions.")] = None,
    split: Split = None,
    direction: Annotated[Literal["both", "i2t", "t2i"], flag("By default, both.")] = "both",
    folds: Annotated[int, flag("Average over this many equal parts of the images; 5 for COCO 1K.")] = 1,
    measure: Measure = None,
    codes: Codes = CODES,
    computed: Computed = COMPUTED,
    evaluation: Evaluation = EVALUATION,
    rules: Rules = RULES,
    reading: Reading = READING,
) -> None:
    from rankgauge.cli.evaluating import run
    from rankgauge.cli.image_text_task import image_text

    files = {"images": images, "texts": texts, "image_of_text": captions}
    shared = Shared(codes, computed, evaluation, rules, reading)
    run(
        bundle,
        files,
        shared,
        lambda inputs: image_text(inputs, measure, captions_per_image, split, direction, folds),
    )
