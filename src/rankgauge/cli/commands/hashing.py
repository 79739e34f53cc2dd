"""The flags of `rankgauge hashing`."""

from dataclasses import dataclass

from cyclopts import Parameter

from rankgauge.cli.commands.flags import (
    CODES,
    COMPUTED,
    READING,
    RULES,
    Bundle,
    Gallery,
    IgnoreFile,
    LabelFile,
    Names,
    PairFile,
    Query,
)
from rankgauge.cli.correction_options import CORRECTING, HiddenCorrecting
from rankgauge.cli.options import Codes, Computed, Evaluation, Reading, Rules, Shared


@Parameter(name="*", group="Evaluation")
@dataclass(frozen=True, kw_only=True)
class CodeEvaluation(Evaluation):
    correcting: HiddenCorrecting = CORRECTING


_EVALUATION = CodeEvaluation()


def hashing(
    bundle: Bundle = None,
    /,
    *,
    query: Query = None,
    gallery: Gallery = None,
    query_labels: LabelFile = None,
    gallery_labels: LabelFile = None,
    pairs: PairFile = None,
    ignore: IgnoreFile = None,
    query_names: Names = None,
    gallery_names: Names = None,
    codes: Codes = CODES,
    computed: Computed = COMPUTED,
    evaluation: CodeEvaluation = _EVALUATION,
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
    shared = Shared(codes, computed, evaluation, rules, reading)
    run(bundle, files, shared, retrieval_task.hashing)
