"""The flags of `rankgauge verification`."""

from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import Parameter

from rankgauge.cli.commands.flags import CODES, EVALUATION, FORMS, READING, RULES, Bundle
from rankgauge.cli.flag import flag
from rankgauge.cli.options import Codes, Computed, Evaluation, Reading, Shared


@Parameter(name="*", group="Scores already computed")
@dataclass(frozen=True, kw_only=True)
class PairScores(Computed):
    distances: Annotated[str | None, flag("A value per pair, in place of the features.")] = None
    ranked_lists: Annotated[str | None, Parameter(show=False)] = None


_NO_SCORES = PairScores()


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
    evaluation: Evaluation = EVALUATION,
    reading: Reading = READING,
) -> None:
    from rankgauge.cli import verifying
    from rankgauge.cli.evaluating import run

    verifying.check_options(evaluation)
    run(
        bundle,
        {"features": features, "pair_indices": pair_indices, "matches": matches},
        Shared(codes, computed, evaluation, RULES, reading),
        lambda inputs: verifying.verification(inputs, measure),
    )
