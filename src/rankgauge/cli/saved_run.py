"""What --save-run writes: an ordinary run, or for a test split the files that its server takes."""

from collections.abc import Sequence
from pathlib import Path

from rankgauge.cli.commands.shared_flags import EvaluationFlags, RunFlags
from rankgauge.errors import InputError, whole_number
from rankgauge.evaluation.names import as_distinct_names
from rankgauge.evaluation.setup import Setup
from rankgauge.files.runs_and_qrels import check_run_names, check_run_path
from rankgauge.named.run import Run, top_by_name
from rankgauge.placement.runner import Runner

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


class SavedRun:
    """Making one refuses what could not be saved, before anything is ranked."""

    def __init__(self, setup: Setup, flags: RunFlags) -> None:
        assert flags.save_run is not None
        assert setup.names is not None
        self.setup, self.path, self.depth = setup, flags.save_run, flags.depth or _USUAL_DEPTH
        # A run holds one ranking of each query. FashionIQ's first split has only a third of the queries.
        direction = setup.cases[0].split.direction
        scopes = [scope for scope, cases in setup.scopes.items() if cases[0].split.direction == direction]
        self.scope = max(scopes, key=setup.queries_in)
        self._check_names(*(setup.names[::-1] if setup.cases[0].split.transposed else setup.names))

    def _check_names(self, rows: Sequence[str], columns: Sequence[str]) -> None:
        cases = self.setup.first_trial(self.scope)
        asked = [row for case in cases for row in case.in_queries(case.split.asked).tolist()]
        queries = [rows[row] for row in dict.fromkeys(asked)]
        try:
            as_distinct_names(queries, "the list of queries")
        except InputError as error:
            raise InputError(f"Cannot write {self.path}, since a run needs distinct names: {error}") from None
        check_run_names(self.path, queries, columns)

    def write(self, runner: Runner) -> list[str]:
        """Returns a warning if the run cannot hold all that was evaluated."""
        setup, cases = self.setup, self.setup.scopes[self.scope]
        Run(top_by_name(setup, self.depth, runner, self.scope)).save(self.path)
        has_trials = len(cases) > len(setup.first_trial(self.scope))
        if not has_trials and not (self.scope and len(setup.scopes) > 1):
            return []
        held = " of ".join(filter(None, ["the first trial" * has_trials, self.scope]))
        return [f"A run has one ranking for each query, so {self.path} holds that of {held}."]
