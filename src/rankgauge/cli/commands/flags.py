"""The single flags that several commands have, and the defaults of the groups in `options`."""

from pathlib import Path
from typing import Annotated, Literal

from rankgauge.cli.options import Computed, Evaluation, Reading, Rules, flag

FORMS = "FILE, FILE:key or FILE:0"
Bundle = Annotated[str | None, flag("One file that holds the arrays under usual names. Flags override it.")]
Query = Annotated[str | None, flag(f"A row per query: {FORMS}.")]
Gallery = Annotated[
    list[str] | None, flag("A row per gallery item. Repeat it for a gallery in several files.")
]
LabelFile = Annotated[str | None, flag("A class per item, or multi-hot rows.")]
Names = Annotated[str | None, flag("A list of image names, or a folder of images.")]
Measure = Annotated[
    Literal["cosine", "dot", "euclidean"] | None,
    flag("By default cosine, or euclidean under --preset torchreid."),
]
Split = Annotated[str, flag("The part of a Karpathy caption file to use. By default, test.")]
ResultFiles = Annotated[Path, flag("Results saved with -o.")]
COMPUTED, EVALUATION, RULES, READING = Computed(), Evaluation(), Rules(), Reading()
