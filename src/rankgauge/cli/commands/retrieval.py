"""The flags of `rankgauge retrieval`."""

from rankgauge.cli.commands.flags import (
    CODES,
    COMPUTED,
    EVALUATION,
    READING,
    RULES,
    Bundle,
    Gallery,
    IgnoreFile,
    LabelFile,
    Measure,
    Names,
    PairFile,
    Query,
)
from rankgauge.cli.options import Codes, Computed, Evaluation, Reading, Rules, Shared


def retrieval(
    bundle: Bundle = None,
    /,
    *,
    query: Query = None,
    gallery: Gallery = None,
    query_labels: LabelFile = None,
    gallery_labels: LabelFile = None,
    pairs: PairFile = None,
    ignore: IgnoreFile = None,
    measure: Measure = None,
    query_names: Names = None,
    gallery_names: Names = None,
    codes: Codes = CODES,
    computed: Computed = COMPUTED,
    evaluation: Evaluation = EVALUATION,
    rules: Rules = RULES,
    reading: Reading = READING,
) -> None:
    from rankgauge.cli import retrieval_task
    from rankgauge.cli.evaluating import run

    files = {
        "query": query,
        "gallery": gallery,
        "query_labels": query_labels,
        "gallery_labels": gallery_labels,
    }
    files |= {"query_names": query_names, "gallery_names": gallery_names, "pairs": pairs, "ignore": ignore}
    run(
        bundle,
        files,
        Shared(codes, computed, evaluation, rules, reading),
        lambda inputs: retrieval_task.retrieval(inputs, measure),
    )
