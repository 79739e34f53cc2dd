"""Look for faults in a test set."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.auditing.audit_result import Audit
from rankgauge.auditing.doubtful_labels import LabelledItems, find_merges, find_suspects
from rankgauge.auditing.duplicates import UncheckableError, find_duplicates
from rankgauge.auditing.removal import without
from rankgauge.convention import Convention
from rankgauge.errors import InputError, warn_caller
from rankgauge.evaluation.case import Case
from rankgauge.evaluation.evaluate import evaluate_setup
from rankgauge.evaluation.kept_items import ItemNames, as_items
from rankgauge.evaluation.setup import AnyScores, Setup, set_up
from rankgauge.metrics.measure import Names
from rankgauge.placement.runner import Runner
from rankgauge.truth.base import Truth


def audit(
    scores: AnyScores,
    truth: Truth,
    *,
    item_names: Any = None,
    threads: int | None = None,
    device: Any = None,
    client: Any = None,
) -> Audit:
    """Look for near-copies, wrong labels, and one class or identity under two labels.

    What it finds are leads for a person to check. It reads the scores before any correction.

    Parameters
    ----------
    scores, threads, device, client
        As for `evaluate`.
    truth
        As for `evaluate`. Each split is audited, in its first direction.
    item_names : optional
        As for `evaluate`. The leads then hold these names, or else those that the truth has.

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
    sides = None if item_names is None else as_items(item_names, setup)
    found = audit_setup(setup, Runner(threads, device, client), sides=sides)
    warn_caller(setup.input_warnings)
    return found


def _limits(setup: Setup, case: Case, labels_checked: bool) -> list[str]:
    """Notes on the parts of this case's split that the audit did not look at."""
    scopes = [scope for scope, cases in setup.scopes.items() if cases[0].split.name == case.split.name]
    notes = []
    if len(scopes) > 1:
        notes.append(f"Of {', '.join(scopes)}, only {case.split.scope} was audited.")
    if labels_checked and len(setup.scopes[case.split.scope]) > 1:
        notes.append("Labels were checked in the first trial or fold only.")
    if labels_checked and case.lists is not None and not case.split.relevance.one_set:
        notes.append("Ranked lists give the gallery items no neighbours, so only queries can be suspects.")
    return notes


def _name_leads(found: Audit, names: Sequence[Sequence[str] | Array], transposed: bool) -> None:
    """`names` are those of the scores' rows and of their columns."""
    by_side = dict(zip(("query", "gallery"), names[:: -1 if transposed else 1], strict=True))
    for lead in found.duplicates:
        lead |= {f"{side}_name": str(of_side[lead[side]]) for side, of_side in by_side.items()}
    for lead in found.suspects:
        lead["name"] = str(by_side[lead["side"]][lead["index"]])


def _audit_scope(
    setup: Setup, cases: list[Case], runner: Runner, metrics_of: Callable[[Setup], dict[str, float]]
) -> Audit:
    """`cases` are the trials and folds of one split and direction."""
    found = Audit(
        duplicates=[],
        metrics={},
        metrics_without_duplicates={},
        suspects=[],
        merges=[],
        unchecked={},
        notes=[],
    )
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
    found.notes += _limits(setup, cases[0], "suspects" not in found.unchecked)
    return found


def audit_setup(
    setup: Setup,
    runner: Runner,
    metrics: Names = None,
    convention: Convention | str | None = None,
    sides: Sequence[ItemNames] | None = None,
) -> Audit:
    """`audit` without warnings. `metrics` and `convention` are for the numbers without the duplicates."""

    def metrics_of(evaluation: Setup) -> dict[str, float]:
        result = evaluate_setup(evaluation, metrics, (), convention, runner, progress=False)
        return {key: float(value) for key, value in result.metrics.items()}

    names = [side.names for side in sides] if sides else setup.names
    audits: dict[str, Audit] = {}
    for of_scope in setup.scopes.values():
        cases, split = [case for case in of_scope if len(case.split.asked)], of_scope[0].split
        if cases and split.name not in audits:
            audits[split.name] = _audit_scope(setup, cases, runner, metrics_of)
            if names:
                _name_leads(audits[split.name], names, split.transposed)
    first = audits.pop(next(iter(audits)))
    first.other_splits, first._truth = audits, setup.fingerprint
    return first
