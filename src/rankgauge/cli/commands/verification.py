"""The flags of `rankgauge verification`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from rankgauge.cli.commands.flags import CODES, FORMS, READING, RULES, Bundle
from rankgauge.cli.correction_options import CORRECTING, HiddenCorrecting
from rankgauge.cli.flag import HIDDEN, MOST_USED, flag
from rankgauge.cli.options import Codes, Computed, Evaluation, Reading, Shared


@Parameter(name="*", group="Scores already computed")
@dataclass(frozen=True, kw_only=True)
class PairScores(Computed):
    distances: Annotated[str | None, flag("A value per pair, in place of the features.")] = None
    ranked_lists: Annotated[str | None, HIDDEN] = None


@Parameter(name="*", group="Evaluation")
@dataclass(frozen=True, kw_only=True)
class PairEvaluation(Evaluation):
    metric: Annotated[
        list[str] | None,
        flag("A metric such as eer or tar@far=1e-3. Repeatable.", "--metric", "-m", group=MOST_USED),
    ] = None
    curve: Annotated[list[str] | None, flag("A curve: roc, det or pr_pairs. Repeatable.")] = None
    explain: Annotated[bool, HIDDEN] = False
    claimed: Annotated[str | None, HIDDEN] = None
    audit: Annotated[bool, HIDDEN] = False
    keep_top: Annotated[int | None, HIDDEN] = None
    group: Annotated[list[str] | None, HIDDEN] = None
    image_root: Annotated[Path | None, HIDDEN] = None
    correcting: HiddenCorrecting = CORRECTING


_NO_SCORES, _EVALUATION = PairScores(), PairEvaluation()


def verification(
    bundle: Bundle = None,
    /,
    *,
    matches: Annotated[str | None, flag(f"1 for each pair that matches, else 0: {FORMS}.")] = None,
    features: Annotated[str | None, flag("A row per item.")] = None,
    pair_indices: Annotated[str | None, flag("With --features: the two items of each pair.")] = None,
    measure: Annotated[
        Literal["cosine", "dot", "euclidean", "hamming"] | None, flag("By default cosine.")
    ] = None,
    codes: Codes = CODES,
    computed: PairScores = _NO_SCORES,
    evaluation: PairEvaluation = _EVALUATION,
    reading: Reading = READING,
) -> None:
    from rankgauge.cli import verification_task
    from rankgauge.cli.evaluating import run

    verification_task.check_options(evaluation)
    run(
        bundle,
        {"features": features, "pair_indices": pair_indices, "matches": matches},
        Shared(codes, computed, evaluation, RULES, reading),
        lambda inputs: verification_task.verification(inputs, measure),
    )
