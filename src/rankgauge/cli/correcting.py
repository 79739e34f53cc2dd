"""A task's scores under the correction that the flags ask for."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from inspect import signature

from rankgauge.arrays import Array
from rankgauge.cli.correction_options import Correcting
from rankgauge.cli.inputs import Inputs, Task
from rankgauge.corrections.base import unwrapped
from rankgauge.corrections.dual_softmax import DualSoftmax
from rankgauge.corrections.nnn import NNN
from rankgauge.corrections.qb_norm import QBNorm
from rankgauge.corrections.query_expansion import QueryExpansion
from rankgauge.errors import InputError, unknown
from rankgauge.scores.base import Ranker
from rankgauge.scores.embeddings import embeddings_of

# Each flag is the constructor's parameter of the same name.
CORRECTIONS: dict[str, Callable[..., Ranker]] = {
    "dual-softmax": DualSoftmax,
    "qb-norm": QBNorm,
    "nnn": NNN,
    "query-expansion": QueryExpansion,
}


def _bank(inputs: Inputs, source: str, scores: Ranker) -> Array:
    """A row for each item, even if the file has an item in each column."""
    inputs.flags["bank"] = [source]
    values, embeddings = inputs.load("bank").values, embeddings_of(unwrapped(scores)[0])
    if embeddings is None or values.ndim != 2 or values.shape[0] != embeddings.query.width:
        return values
    if values.shape[0] != values.shape[1] or inputs.shared.evaluation.transpose:
        inputs.notes.append("the bank transposed from features × items")
        return values.T
    return values


def corrected(task: Task, inputs: Inputs, options: Correcting) -> Task:
    given = {name: value for name, value in asdict(options).items() if value is not None}
    method = given.pop("correction", None)
    if method is not None and method not in CORRECTIONS:
        raise unknown("correction", method, CORRECTIONS)
    for name in given:
        takers = [own for own, kind in CORRECTIONS.items() if name in signature(kind).parameters]
        if method not in takers:
            raise InputError(f"--{name} needs --correction {' or '.join(takers)}.")
    if method is None:
        return task
    by_direction = task.scores if isinstance(task.scores, Mapping) else {"": task.scores}
    first = next(iter(by_direction.values()))
    if first.correction is not None:
        raise InputError("Give either --rerank or --correction, not both.")
    if options.bank is not None:
        if len(by_direction) > 1:
            raise InputError(
                f"--bank serves one direction, but the scores have {' and '.join(by_direction)}."
            )
        given["bank"] = _bank(inputs, options.bank, first)
    scores = {direction: CORRECTIONS[method](own, **given) for direction, own in by_direction.items()}
    return replace(task, scores=scores.get("", scores))
