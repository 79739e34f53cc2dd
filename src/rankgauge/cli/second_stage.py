"""A task's scores with the second stage that --rescore and --shortlist ask for."""

import re
from collections.abc import Mapping

from rankgauge.cli.commands.shared_flags import RankingFlags
from rankgauge.cli.inputs import Inputs, Task
from rankgauge.cli.score_files import ScoreFiles, compared
from rankgauge.corrections.base import parts_of
from rankgauge.corrections.two_stage import TwoStage
from rankgauge.errors import InputError, whole_number
from rankgauge.evaluation.named_truth import NamedTruth
from rankgauge.evaluation.setup import AnyScores
from rankgauge.files.loader import locate
from rankgauge.files.runs_and_qrels import holds_a_matrix
from rankgauge.protocols.benchmark_truth import Protocol
from rankgauge.scores.base import Ranker
from rankgauge.scores.lists import ScoredLists
from rankgauge.scores.named_lists import NamedLists
from rankgauge.truth.base import Extent


def check_second_stage(flags: RankingFlags) -> None:
    if (flags.rescore is None) != (flags.shortlist is None):
        raise InputError("--rescore orders each query's top --shortlist items anew, so give both flags.")
    if flags.shortlist is not None:
        whole_number(flags.shortlist, "--shortlist")


def _matrix(inputs: Inputs, first: Ranker, task: Task) -> Ranker:
    scores, named = parts_of(first)[0], isinstance(task.truth, NamedTruth)
    hint = "" if named else " A run can be the second stage only with --qrels or a protocol."
    try:
        files = ScoreFiles(inputs, (), "rescore")
    except InputError as error:
        raise InputError(f"{error}{hint}") from None
    origin, shape, counts = files.sides[0][0].origin, files.sides[0][0].values.shape, scores.shape
    if isinstance(scores, NamedLists):
        assert isinstance(task.truth, NamedTruth)
        rows, columns = task.truth.names(Extent(None, None))
        counts = len(rows), len(columns)
    elif isinstance(scores, ScoredLists):  # Lists do not tell the gallery's size.
        counts = counts[0], shape[shape[0] == counts[0]]
    if counts not in (shape, shape[::-1]):
        raise InputError(
            f"{origin} has shape {shape}, but the first stage ranks {counts[0]} × {counts[1]} items.{hint}"
        )
    return files.precomputed(counts, ("first stage's rows", "its columns") if task.truth.directions else ())


def _from_file(inputs: Inputs, first: Ranker, task: Task) -> Ranker:
    (source,) = inputs.sources_of("rescore")
    try:
        path = locate(source)[0]
    except InputError as error:
        if re.fullmatch(r"\w+", source):
            raise InputError(
                f"{error} The measures are cosine, dot, euclidean, hamming and maxsim."
            ) from None
        raise
    if isinstance(task.truth, NamedTruth) and not holds_a_matrix(path, inputs.sources.options.encoding):
        if isinstance(task.truth, Protocol):
            task.truth.check_takes_a_run()
        return inputs.run("rescore")
    return _matrix(inputs, first, task)


def with_second_stage(scores: AnyScores, task: Task, inputs: Inputs) -> AnyScores:
    """`scores` are the task's, with any corrections."""
    flags = inputs.flags.ranking
    if flags.shortlist is None:
        return scores
    by_direction = dict(scores) if isinstance(scores, Mapping) else {"": scores}
    if flags.second_measure and not task.features:
        raise InputError(
            f"--rescore {flags.rescore} compares the features again, but the scores were computed already. "
            "Give the features, or a file as the second stage."
        )
    if not flags.second_measure and len(by_direction) > 1:
        raise InputError(
            f"A file for --rescore serves one direction, but the scores have {' and '.join(by_direction)}."
        )
    for direction, first in by_direction.items():
        if flags.second_measure:
            second: Ranker = compared(inputs, flags.second_measure, task.features[direction])
        else:
            second = _from_file(inputs, first, task)
        by_direction[direction] = TwoStage(first, second, flags.shortlist)
    only = by_direction.get("")
    if only is not None and len(task.truth.directions) == 1 and isinstance(parts_of(only)[0], ScoredLists):
        return dict.fromkeys(
            task.truth.directions, only
        )  # Lists have a row for each query of that direction.
    return only or by_direction
