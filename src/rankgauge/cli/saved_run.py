"""The run that --save-run writes. For a test split's files, see `protocols.submission`."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from rankgauge.cli.commands.shared_flags import EvaluationFlags, RunFlags
from rankgauge.errors import InputError, whole_number
from rankgauge.evaluation.case import Case, same_items
from rankgauge.evaluation.setup import Setup
from rankgauge.files.runs_and_qrels import check_run_names, check_run_path
from rankgauge.named.run import Run, top_by_name
from rankgauge.placement.runner import Runner
from rankgauge.truth.base import Split
from rankgauge.truth.pairs import Pairs

_USUAL_DEPTH = 100


def run_path(flags: EvaluationFlags) -> Path | None:
    return flags.save_run if isinstance(flags, RunFlags) else None


def check_run_flags(flags: RunFlags) -> None:
    if flags.save_run is not None:
        check_run_path(flags.save_run)
    if flags.depth is not None:
        whole_number(flags.depth, "--depth")
        if flags.save_run is None:
            raise InputError("--depth says how many items --save-run keeps, so it needs that flag.")


def _for_all(cases: list[Case]) -> Case:
    """One ranking for splits of one gallery. It ignores nothing, since what one ignores another may need."""
    split = cases[0].split
    if not all(same_items(case.split.queries, split.queries) for case in cases):
        rows = np.unique(np.concatenate([case.in_queries(case.split.asked) for case in cases]))
        split = Split(
            split.relevance,
            split.name,
            split.direction,
            queries=rows,
            gallery=split.gallery,
            transposed=split.transposed,
        )
    relevance = Pairs(
        np.zeros((split.relevance.queries if split.queries is None else len(split.queries), 0), int)
    )
    relevance.gallery, relevance.dropped = split.relevance.gallery, split.relevance.dropped
    return Case(replace(split, relevance=relevance), cases[0].ranker, cases[0].flipped)


def _one_ranking(setup: Setup) -> tuple[list[Case], list[str]]:
    """The cases that rank each query once, and the scopes that they serve. A run holds no more."""
    direction = setup.cases[0].split.direction
    scopes = [scope for scope, cases in setup.scopes.items() if cases[0].split.direction == direction]
    main = max(scopes, key=setup.queries_in)  # FashionIQ's first split has only a third of the queries.
    alike = [
        case
        for case, *others in map(setup.scopes.__getitem__, scopes)
        if not others
        and not case.split.narrowed
        and same_items(case.split.gallery, setup.scopes[main][0].split.gallery)
    ]
    if len(alike) > 1 and len(setup.scopes[main]) == 1:
        return [_for_all(alike)], [case.split.scope for case in alike]
    return setup.first_trial(main), [main]


class SavedRun:
    """Making one refuses what could not be saved, before anything is ranked."""

    def __init__(self, setup: Setup, flags: RunFlags) -> None:
        assert flags.save_run is not None
        self.path, self.depth = flags.save_run, flags.depth or _USUAL_DEPTH
        cases, served = _one_ranking(setup)
        self.setup = replace(setup, cases=cases)
        self._check_names()
        self.warnings = []
        has_trials = any(case.split.trial != cases[0].split.trial for case in setup.cases)
        if has_trials or len(served) < len(setup.scopes):
            held = " and ".join(scope or "the main split" for scope in served)
            self.warnings.append(
                f"A run has one ranking for each query, so {self.path} holds only that of {held}"
                f"{', in the first trial' * has_trials}."
            )

    def _check_names(self) -> None:
        cases, names = self.setup.cases, self.setup.names
        assert names is not None
        rows, columns = names[::-1] if cases[0].split.transposed else names
        asked = [row for case in cases for row in case.in_queries(case.split.asked).tolist()]
        queries = [rows[row] for row in dict.fromkeys(asked)]
        for name, count in Counter(queries).most_common(1):
            if count > 1:
                raise InputError(
                    f"Cannot write {self.path}: a run needs distinct names, but {count} queries are named "
                    f"{name!r:.60}."
                )
        check_run_names(self.path, queries, columns)

    def write(self, runner: Runner) -> None:
        Run(top_by_name(self.setup, self.depth, runner)).save(self.path)
