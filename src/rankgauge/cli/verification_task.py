"""The scores and truth of `verification`."""

from typing import Literal

from rankgauge.arrays import Array, as_vector
from rankgauge.cli.commands.evaluation_commands import VerificationFlags
from rankgauge.cli.commands.shared_flags import spelt
from rankgauge.cli.inputs import Inputs, Task
from rankgauge.cli.score_files import ScoreFiles, measured
from rankgauge.errors import InputError
from rankgauge.evaluation.verification import USUAL_CURVES, as_one_query
from rankgauge.files.name_lists import exact_names
from rankgauge.files.trial_lists import TrialList, join_by_names, read_trials, rows_of_pairs
from rankgauge.scores.matrices import Distances, Similarities


def _trials(inputs: Inputs, name: str, wanted: Literal["scores", "labels"]) -> TrialList:
    if not inputs.has(name):
        raise inputs.missing(name)
    trials = read_trials(inputs.sources, inputs.take(name)[0], wanted)
    inputs.recorded(name, trials.loaded)
    return trials


def _score_per_pair(inputs: Inputs, kind: str) -> TrialList:
    if inputs.flags.given().keys() & {"measure", "packed_bits", "threshold", "pair_indices"}:
        raise InputError(
            f"{spelt(kind)} holds each pair's score already. --pair-indices, --measure and the flags of "
            "hash codes go with --features."
        )
    trials = _trials(inputs, kind, "scores")
    loaded = trials.loaded
    if loaded.padded or loaded.values.size != max(loaded.values.shape, default=1):
        raise InputError(
            f"{loaded.origin} has shape {loaded.values.shape}, but must hold one score per pair. Choose a "
            f"column, as in {loaded.origin}:0."
        )
    return trials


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


def _of_scored_pairs(inputs: Inputs, kind: str) -> Task:
    scored, marks = _score_per_pair(inputs, kind), _trials(inputs, "matches", "labels")
    values, warnings = join_by_names(scored, marks)
    inputs.warnings += warnings
    column = as_vector(values, scored.loaded.origin)[:, None]
    scores = (Distances if kind == "distances" else Similarities)(column)
    matches = inputs.row_per_item("matches", marks.loaded, {len(values)})
    return Task(*as_one_query(scores, matches.values, None, matches.origin), USUAL_CURVES)


def _of_features(inputs: Inputs, measure: str | None) -> Task:
    files, marks = ScoreFiles(inputs, ("features",)), _trials(inputs, "matches", "labels")
    if {"names", "pair_indices"} <= inputs.flagged.keys():
        raise InputError("Give either --names or --pair-indices, not both.")
    if "names" in inputs.flagged or (inputs.has("names") and not inputs.has("pair_indices")):
        (source,) = inputs.take("names")
        names = exact_names(inputs.sources, source)
        features = files.features((len(names),), f"in {source}")
        pairs, pairs_origin = rows_of_pairs(marks, names, source), marks.loaded.origin
    elif marks.pairs and not inputs.has("pair_indices"):
        raise InputError(
            f"{marks.loaded.origin} names the items of each pair, so name the rows of the features with "
            "--names. Or give their numbers with --pair-indices."
        )
    else:
        features = files.features(files.shape)
        pairs, pairs_origin = _index_pairs(inputs)
    scores = measured(inputs, measure, *features)
    matches = inputs.row_per_item("matches", marks.loaded, {len(pairs)})
    return Task(*as_one_query(scores, matches.values, pairs, matches.origin, pairs_origin), USUAL_CURVES)


def verification_task(inputs: Inputs, flags: VerificationFlags) -> Task:
    kind = inputs.precomputed_kind("features")
    if kind in ("similarities", "distances"):
        return _of_scored_pairs(inputs, kind)
    if kind is None and inputs.has("features"):
        return _of_features(inputs, flags.measure)
    raise InputError(
        "Give a score per pair with --similarities or --distances, or give --features with --names or "
        "--pair-indices."
    )
