"""The scores and truth of `verification`."""

from rankgauge.arrays import Array, as_vector
from rankgauge.cli.commands.evaluation_commands import VerificationFlags
from rankgauge.cli.commands.shared_flags import spelt
from rankgauge.cli.inputs import Inputs, Task
from rankgauge.cli.score_files import ScoreFiles, measured
from rankgauge.errors import InputError
from rankgauge.evaluation.verification import USUAL_CURVES, as_one_query
from rankgauge.scores.base import Scores
from rankgauge.scores.matrices import Distances, Similarities


def _value_per_pair(inputs: Inputs, kind: str) -> Scores:
    if inputs.flags.given().keys() & {"measure", "packed_bits", "threshold", "pair_indices"}:
        raise InputError(
            f"{spelt(kind)} holds each pair's score already. --pair-indices, --measure and the flags of "
            "hash codes go with --features."
        )
    loaded = inputs.load(kind, "scores")
    if loaded.padded or loaded.values.size != max(loaded.values.shape, default=1):
        raise InputError(
            f"{loaded.origin} has shape {loaded.values.shape}, but must hold one score per pair. Choose a "
            f"column, as in {loaded.origin}:0."
        )
    return (Distances if kind == "distances" else Similarities)(
        as_vector(loaded.values, loaded.origin)[:, None]
    )


def _index_pairs(inputs: Inputs) -> tuple[Array, str]:
    loaded = inputs.load("pair_indices", "index")
    pairs = inputs.from_zero(loaded)
    if pairs.ndim == 2 and len(pairs) == 2 and pairs.shape[1] > 2:
        inputs.notes.append("the pair indices transposed, since they have a pair in each column")
        pairs = pairs.T
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise InputError(
            f"{loaded.origin} has shape {pairs.shape}, but must hold two indices per pair. Choose two "
            f"columns, as in {loaded.origin}::,0:2"
        )
    return pairs, loaded.origin


def verification_task(inputs: Inputs, flags: VerificationFlags) -> Task:
    kind, pairs, pairs_origin = inputs.precomputed_kind("features"), None, ""
    if kind in ("similarities", "distances"):
        scores = _value_per_pair(inputs, kind)
    elif kind is None and inputs.has("features"):
        files = ScoreFiles(inputs, ("features",))
        scores = measured(inputs, flags.measure, *files.features(files.shape))
        pairs, pairs_origin = _index_pairs(inputs)
    else:
        raise InputError(
            "Give a score per pair with --similarities or --distances, or give --features and --pair-indices."
        )
    count = scores.shape[0] if pairs is None else len(pairs)
    matches = inputs.row_per_item("matches", inputs.load("matches", "labels"), {count})
    return Task(*as_one_query(scores, matches.values, pairs, matches.origin, pairs_origin), USUAL_CURVES)
