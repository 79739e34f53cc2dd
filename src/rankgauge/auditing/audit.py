"""Look for faults in a test set."""

from typing import Any

import numpy as np

from rankgauge.auditing.duplicates import UncheckableError, find_duplicates
from rankgauge.auditing.labels import LabelledItems, find_merges, find_suspects
from rankgauge.auditing.model import Audit
from rankgauge.auditing.removal import without
from rankgauge.convention import Convention
from rankgauge.errors import InputError, warn_caller
from rankgauge.evaluation.evaluate import evaluate_setup
from rankgauge.evaluation.setup import AnyScores, Setup, set_up
from rankgauge.metrics.measure import Names
from rankgauge.placement.runner import Runner
from rankgauge.truth.base import Truth


def audit(
    scores: AnyScores, truth: Truth, *, threads: int | None = None, device: Any = None, client: Any = None
) -> Audit:
    """Look for near-copies, wrong labels, and one class or identity under two labels.

    What it finds are leads for a person to check. It reads the scores before any correction.

    Parameters
    ----------
    scores, threads, device, client
        As for `evaluate`.
    truth
        As for `evaluate`. Of several directions or splits, the first is audited.

    Returns
    -------
    Audit

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> ids = np.arange(60) % 4
    >>> features = rng.normal(size=(4, 32))[ids] + 0.5 * rng.normal(size=(60, 32))
    >>> ids[7] = 0
    >>> rg.audit(rg.Cosine(features), rg.Identities(ids)).suspects
    [{'side': 'query', 'index': 7, 'label': 0, 'likely': 3, 'agreement': 1.0}]
    """
    setup = set_up(scores, truth)
    found = audit_setup(setup, Runner(threads, device, client))
    warn_caller(setup.input_warnings)
    return found


def _limits(setup: Setup, labels_checked: bool) -> list[str]:
    """Notes on the parts of the input that the audit did not look at."""
    case, notes = setup.cases[0], []
    if len(setup.scopes) > 1:
        notes.append(f"Of {', '.join(setup.scopes)}, only {case.split.scope} was audited.")
    if labels_checked and len(setup.scopes[case.split.scope]) > 1:
        notes.append("Labels were checked in the first trial or fold only.")
    if labels_checked and case.lists is not None and not case.split.relevance.one_set:
        notes.append("Ranked lists give the gallery items no neighbours, so only queries can be suspects.")
    return notes


def audit_setup(
    setup: Setup, runner: Runner, metrics: Names = None, convention: Convention | str | None = None
) -> Audit:
    """`audit` without warnings. `metrics` and `convention` are for the numbers without the duplicates."""

    def metrics_of(evaluation: Setup) -> dict[str, float]:
        result = evaluate_setup(evaluation, metrics, (), convention, runner, progress=False)
        return {key: float(value) for key, value in result.metrics.items()}

    found = Audit(
        duplicates=[],
        metrics={},
        metrics_without_duplicates={},
        suspects=[],
        merges=[],
        unchecked={},
        notes=[],
    )
    cases = [case for case in setup.scopes[setup.cases[0].split.scope] if len(case.split.asked)]
    try:
        found.duplicates = find_duplicates(cases, runner)
    except UncheckableError as reason:
        found.unchecked["duplicates"] = str(reason)
    if found.duplicates:
        copies = np.array([duplicate["gallery"] for duplicate in found.duplicates])
        try:
            found.metrics = metrics_of(setup)
            found.metrics_without_duplicates = metrics_of(without(setup, cases[0], copies))
        except InputError as error:
            found.notes.append(f"There are no metrics without the near-copies. {error}")
    try:
        labelled = LabelledItems.of(cases[0], runner)
        found.merges = find_merges(labelled)
        found.suspects = find_suspects(labelled, found.merges)
    except UncheckableError as reason:
        found.unchecked |= dict.fromkeys(("suspects", "merges"), str(reason))
    found.notes += _limits(setup, "suspects" not in found.unchecked)
    return found
