"""What changed from an old model to a new one, and whether the new one may pass.

`suite` pairs their results, `changes` tests each figure, `limits` judges them, and `diff_result` prints it.
"""

from collections.abc import Iterable, Mapping

from rankgauge.errors import InputError, warn_caller, whole_number
from rankgauge.metrics.measure import listed
from rankgauge.reports.diff.changes import changed_queries_in, changes_in
from rankgauge.reports.diff.diff_result import Diff, diff_as_json, rows_of, sentences_of
from rankgauge.reports.diff.limits import Limits
from rankgauge.reports.diff.suite import default_metric, lacking_runs, suite_of
from rankgauge.reports.loading import Sources, gather
from rankgauge.reports.mixing import mixing_warnings
from rankgauge.reports.records import records_of
from rankgauge.reports.statistics.resampling import RESAMPLES, checked_resamples

__all__ = ["Diff", "Limits", "diff", "diff_as_json", "diff_quietly", "rows_of", "sentences_of"]

_NO_LIMITS = Limits()


def diff_quietly(
    old: Sources,
    new: Sources,
    metric: Iterable[str] | str | None = None,
    limits: Limits = _NO_LIMITS,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> tuple[Diff, list[str]]:
    """`diff` and its warnings, for callers that pass those on themselves."""
    resamples, seed = checked_resamples(resamples), whole_number(seed, "seed", 0)
    before, after = gather(old), gather(new)
    suite = suite_of(before, after)
    metrics = [default_metric(suite)] if metric is None else listed(metric)
    if not metrics:
        raise InputError("No metric was asked for. Leave out metric to get the usual one.")
    floors, about_floors = limits.floors(suite)
    changes = changes_in(suite, metrics, resamples, seed)
    untestable = [change["metric"] for change in changes if change["queries"] is None]
    if untestable and limits.max_drop is not None:
        raise InputError(
            f"{untestable[0]} has no value per query, so its fall cannot be tested. Choose another metric, "
            "and give this one a floor with minimum= (--min)."
        )
    named = [("old", result) for each in suite for result in each.old]
    named += [("new", result) for each in suite for result in each.new]
    records = records_of([name for name, _ in named], [result for _, result in named])
    mixing = mixing_warnings(records, {change["metric"] for change in changes})
    found = Diff(changes, changed_queries_in(suite, metrics[0]), limits, floors)
    warnings = [*before.warnings, *after.warnings, *mixing, *lacking_runs(suite), *about_floors]
    return found, list(dict.fromkeys(warnings))


def diff(
    old: Sources,
    new: Sources,
    metric: Iterable[str] | str | None = None,
    *,
    max_drop: float | None = None,
    strict: bool = False,
    minimum: Mapping[str, float | str] | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Diff:
    """Find what changed between two models, overall and in each data set, camera and group.

    Parameters
    ----------
    old, new : Result, list of Result, or the path of a result or of a folder
        Each model's results, on the same data sets and under the same convention. Tags pair the data sets,
        and results that differ only in `seed` or `trial` are averaged.
    metric : str or list of str, optional
        By default `map`, or else the first that all have. The overall figure is the first metric's mean
        over the data sets, in the first split and direction. All other figures join `groups`.
    max_drop : float, optional
        In points, as tables print them: 1 is a fall from 80% to 79%. `passed` is False if the overall figure
        or a group worsens by more, and significantly.
    strict : bool
        Whether `passed` is also False where that cannot be decided.
    minimum : dict of str to float, optional
        For any metric, the worst value that the new model may have on each data set. 0.8, 80 and "80%" are
        the same rate. Where less is better, as for `eer`, it is the greatest value.
    resamples, seed : int

    Returns
    -------
    Diff

    Examples
    --------
    >>> truth = rg.Pairs([[0], [1], [1]])
    >>> old = rg.evaluate(rg.Distances([[1, 2], [1, 2], [1, 2]]), truth, "hit@1")
    >>> new = rg.evaluate(rg.Distances([[2, 1], [2, 1], [2, 1]]), truth, "hit@1")
    >>> diff = rg.diff(old, new)
    >>> round(diff.change, 3), diff.fixed.tolist(), diff.broken.tolist()
    (0.333, [1, 2], [0])
    """
    found, warnings = diff_quietly(old, new, metric, Limits(max_drop, strict, minimum), resamples, seed)
    warn_caller(warnings)
    return found
