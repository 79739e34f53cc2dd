"""The single flags that several commands have, and the defaults of the groups in `options`."""

from pathlib import Path
from typing import Annotated, Literal

from rankgauge.cli.flag import flag
from rankgauge.cli.options import Codes, Computed, Evaluation, Reading, Rules

FORMS = "FILE, FILE:key or FILE:0"
Bundle = Annotated[str | None, flag("One file that holds the arrays under usual names. Flags override it.")]
Query = Annotated[str | None, flag(f"A row per query: {FORMS}.")]
Gallery = Annotated[
    list[str] | None, flag("A row per gallery item. Repeat it for a gallery in several files.")
]
LabelFile = Annotated[str | None, flag("A class per item, or multi-hot rows.")]
PairFile = Annotated[
    str | None, flag("In place of labels: each query's relevant indices, or a matrix of grades.")
]
IgnoreFile = Annotated[str | None, flag("With --pairs: the items that leave each query's ranking.")]
Names = Annotated[str | None, flag("A list of image names, or a folder of images.")]
Measure = Annotated[
    Literal["cosine", "dot", "euclidean", "hamming"] | None,
    flag("By default cosine, or euclidean under --preset torchreid."),
]
Split = Annotated[
    str | None, flag("The split of the caption file to use. For a Karpathy file, test by default.")
]
ResultFiles = Annotated[Path, flag("Results saved with -o, or folders of them.")]
CODES, COMPUTED, EVALUATION, RULES, READING = Codes(), Computed(), Evaluation(), Rules(), Reading()
