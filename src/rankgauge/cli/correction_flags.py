"""A task's scores under the corrections that --correction and --rerank ask for."""

from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any

from rankgauge import NNN, DualSoftmax, KReciprocal, QBNorm, QueryExpansion
from rankgauge.arrays import Array
from rankgauge.cli.commands.shared_flags import EmbeddingFlags
from rankgauge.cli.inputs import Inputs
from rankgauge.corrections.base import parts_of
from rankgauge.errors import InputError, unknown
from rankgauge.evaluation.setup import AnyScores
from rankgauge.scores.base import Ranker
from rankgauge.scores.embeddings import embeddings_of

# A correction's parameters are set by the flags of the same names.
CORRECTIONS: dict[str, Callable[..., Ranker]] = {
    "k-reciprocal": KReciprocal,
    "query-expansion": QueryExpansion,
    "dual-softmax": DualSoftmax,
    "qb-norm": QBNorm,
    "nnn": NNN,
}


def _given_parameters(correction: str, flags: EmbeddingFlags) -> dict[str, Any]:
    parameters = signature(CORRECTIONS[correction]).parameters
    return {name: value for name, value in flags.given().items() if name in parameters}


def check_corrections(flags: EmbeddingFlags) -> None:
    """Each parameter that is given must belong to just one of the chosen corrections."""
    chosen = flags.corrections()
    for correction in chosen:
        if correction not in CORRECTIONS:
            raise unknown("correction", correction, CORRECTIONS)
        if flags.measure == "maxsim":
            raise InputError(f"{correction} needs one vector per item, so it cannot correct maxsim.")
    for name in flags.given():
        takers = [correction for correction in CORRECTIONS if name in _given_parameters(correction, flags)]
        chosen_takers = [correction for correction in takers if correction in chosen]
        if takers and not chosen_takers:
            short_form = "--rerank, or " if "k-reciprocal" in takers else ""
            raise InputError(f"--{name} needs {short_form}--correction {' or '.join(takers)}.")
        if len(chosen_takers) > 1:
            raise InputError(
                f"--{name} could be meant for {' or for '.join(chosen_takers)}. Leave it out, or nest the "
                "corrections in Python, where each has its parameters."
            )


def _read_bank(inputs: Inputs, scores: Ranker) -> Array:
    """A row for each item, even if the file has an item in each column."""
    values, embeddings = inputs.load("bank").values, embeddings_of(parts_of(scores)[0])
    if embeddings is None or values.ndim != 2 or values.shape[0] != embeddings.query.width:
        return values
    if values.shape[0] != values.shape[1] or inputs.flags.transpose:
        inputs.notes.append("the bank transposed from features × items")
        return values.T
    return values


def corrected(scores: AnyScores, inputs: Inputs, flags: EmbeddingFlags) -> AnyScores:
    by_direction = dict(scores) if isinstance(scores, Mapping) else {"": scores}
    if flags.bank and len(by_direction) > 1:
        raise InputError(f"--bank serves one direction, but the scores have {' and '.join(by_direction)}.")
    bank = _read_bank(inputs, next(iter(by_direction.values()))) if flags.bank else None
    for correction in flags.corrections():
        parameters = _given_parameters(correction, flags)
        if "bank" in parameters:
            parameters["bank"] = bank
        for direction, inner in by_direction.items():
            by_direction[direction] = CORRECTIONS[correction](inner, **parameters)
    return by_direction.get("", by_direction)
