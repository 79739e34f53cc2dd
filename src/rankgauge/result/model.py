"""Holds the numbers of one evaluation, and prints, saves and loads them."""

import json
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.convention import Convention, with_rules
from rankgauge.errors import InputError
from rankgauge.io.atomic import FilePath, write_text
from rankgauge.io.markup import html_table
from rankgauge.metrics.aggregate import Estimate, samples_of
from rankgauge.metrics.measure import Measure, scoped, split_scope
from rankgauge.result.details import Details
from rankgauge.result.document import from_document, to_document
from rankgauge.result.spelling import Named
from rankgauge.result.tags import Tag
from rankgauge.result.upgrade import fingerprint_of_direction, with_details

_NAMED = ("metrics", "tie_range", "trials", "thresholds", "per_query", "curves", "query_groups")
_BY_SCOPE = ("weights", "folds", "query_names", "confusion", "correction")


def _threshold_text(threshold: float | None) -> str:
    """With every digit, since a rounded threshold can give another operating point."""
    if threshold is None:
        return ""
    return "none" if np.isnan(threshold) else repr(threshold)


@dataclass(eq=False, repr=False, kw_only=True)
class Result:
    """The numbers of one evaluation, and all that is needed to plot, compare and cite them.

    Rates are fractions. A key is `[split/][direction/]metric`, and any spelling of the metric finds it.

    Attributes
    ----------
    metrics : dict of str to float
        `result["map"]` is short for `result.metrics["map"]`.
    tie_range : dict of str to (float, float)
        The least and greatest value that any order of tied items gives.
    trials : dict of str to array of shape (trials,)
        Where a protocol has trials. `metrics` holds their mean.
    thresholds : dict of str to float
        The threshold behind a metric that has one, in the scores' units. NaN where no match is accepted.
    per_query : dict of str to array of shape (queries,)
        NaN where a query is left out. With trials, each query's mean.
    curves : dict of str to dict of arrays
    query_groups : dict of str to array of shape (queries,)
        Each query's class, identity, camera or image, and the groups that were given.
    name : str or None
    tags : dict of str to str or number
    bits : int or None
        The length of hash codes.
    convention : Convention
    protocol : str
        In words, every rule that is not in the convention.
    warnings : list of str
        What looked like a mistake in the input.
    details : Details
        What the reports need besides, such as the queries' weights. Its fields may change between releases.

    Examples
    --------
    >>> result = rg.evaluate(rg.Distances([[1, 1]]), rg.Pairs([[0]]), "hit@1")
    >>> result["Rank@1"], result.tie_range["hit@1"]
    (0.5, (0.0, 1.0))
    """

    name: str | None
    bits: int | None
    convention: Convention
    metrics: dict[str, float]
    tie_range: dict[str, tuple[float, float]]
    per_query: dict[str, Array]
    curves: dict[str, dict[str, Array]]
    query_groups: dict[str, Array]
    warnings: list[str]
    tags: dict[str, Tag] = field(default_factory=dict)
    protocol: str = ""
    trials: dict[str, Array] = field(default_factory=dict)
    thresholds: dict[str, float] = field(default_factory=dict)
    details: Details

    def __post_init__(self) -> None:
        for name in _NAMED:
            setattr(self, name, Named(getattr(self, name)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "details" not in state and "_scopes" not in state:  # Release 0.1.0 pickled it.
            lacking: dict[str, Any] = {name: {} for name in ("tags", "trials", "thresholds", "_scopes")}
            document = to_document(with_details(state | lacking | {"protocol": ""})) | {"format_version": 1}
            del document["scopes"]
            state = from_document(document)
        vars(self).update(with_details(state))
        self.__post_init__()

    def __getitem__(self, metric: str) -> float:
        return self.metrics[metric]

    __iter__ = None  # or Python would iterate by asking for result[0], result[1], …

    def __contains__(self, metric: object) -> bool:
        return metric in self.metrics

    def __eq__(self, other: object) -> bool:
        """Equal results may come from different files."""
        if not isinstance(other, Result):
            return False
        return to_document(vars(self)) | {"inputs": None} == to_document(vars(other)) | {"inputs": None}

    @property
    def signature(self) -> str:
        """One line that says what was measured and under which rules."""
        measure = self.details.measure + (f" {self.bits} bits" if self.bits else "")
        queries, gallery = self.details.sizes
        sizes = f"{queries} x {gallery}" if gallery else f"{queries} queries"
        parts = [
            f"rankgauge {self.details.version}",
            measure,
            str(self.convention),
            sizes,
            f"truth {self.details.fingerprint}",
        ]
        return " | ".join(filter(None, [*parts, self.protocol]))

    def by_query(self, metric: str) -> dict[str | int, float]:
        """Give each query's value of a metric, by the query's name or else by its row in the scores.

        Parameters
        ----------
        metric : str
            A key of `per_query`, such as "ndcg@10" or "t2i/hit@1".

        Returns
        -------
        dict
            Without the queries that were left out.

        Examples
        --------
        >>> result = rg.evaluate(rg.Distances([[1, 2], [1, 2]]), rg.Pairs([[], [1]]), "mrr")
        >>> result.by_query("mrr")
        {1: 0.5}
        """
        values = self.per_query[metric]
        scope = next(split_scope(key)[0] for key, stored in self.per_query.items() if stored is values)
        counted = np.flatnonzero(~np.isnan(values))
        return dict(zip(self.details.queries_at(scope, counted), values[counted].tolist(), strict=True))

    def for_logging(self, prefix: str = "") -> dict[str, float]:
        """Give the metrics as plain floats, under keys that MLflow, TensorBoard and W&B accept.

        Parameters
        ----------
        prefix : str
            Begins each key. A slash follows it, unless it ends in a separator already.

        Returns
        -------
        dict of str to float

        Examples
        --------
        >>> rg.evaluate(rg.Distances([[1, 2]]), rg.Pairs([[0]]), "hit@1").for_logging("val")
        {'val/hit_at_1': 1.0}
        """
        start = f"{prefix}/" if prefix[-1:].isalnum() else prefix
        return {
            re.sub(r"[^\w/. -]", "_", (start + key).replace("@", "_at_")): float(value)
            for key, value in self.metrics.items()
        }

    def records(self) -> list[dict[str, Any]]:
        """List the metrics as flat dicts, ready for `pandas.DataFrame`.

        Returns
        -------
        list of dict
            Each has `method`, the tags, `bits`, `split`, `direction`, `metric` and `value`. What the result
            does not have is None.

        Examples
        --------
        >>> scores, truth = rg.Distances([[1, 2]]), rg.Pairs([[1]])
        >>> result = rg.evaluate(scores, truth, "mrr", name="ours", tags={"seed": 1})
        >>> record = result.records()[0]
        >>> record["method"], record["seed"], record["metric"], record["value"]
        ('ours', 1, 'mrr', 0.5)
        """
        return [
            {
                "method": self.name,
                **self.tags,
                "bits": self.bits or self.tags.get("bits"),
                "split": self.details.scope_of(measure.scope).split or None,
                "direction": self.details.scope_of(measure.scope).direction or self.tags.get("direction"),
                "metric": measure.name,
                "value": self.metrics[key],
            }
            for key, measure in measures_of(self).items()
        ]

    def _rows(self) -> list[list[str]]:
        """The table's cells, without the columns that would be empty."""
        rows = [["metric", "value", "std over trials", "threshold", "tie range"]]
        for key, measure in measures_of(self).items():
            value, trials = self.metrics[key], dict(self.trials).get(key)
            threshold = dict(self.thresholds).get(key)
            least, greatest = map(measure.show, dict(self.tie_range).get(key, (value, value)))
            deviation = "" if trials is None else f"± {measure.show(float(np.std(trials, ddof=1)))}"
            ties = "" if least == greatest else f"{least} to {greatest}"
            rows.append([key, measure.show(value), deviation, _threshold_text(threshold), ties])
        kept = [0, 1, *(column for column in (2, 3, 4) if any(row[column] for row in rows[1:]))]
        return [[row[column] for column in kept] for row in rows]

    def __str__(self) -> str:
        rows = self._rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join(
                [name.ljust(widths[0]), value.rjust(widths[1]), *map(str.ljust, rest, widths[2:])]
            ).rstrip()
            for name, value, *rest in rows
        ]
        return "\n".join([*([self.name] if self.name else []), *lines, self.signature])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return html_table(self._rows(), [self.signature, *self.warnings], self.name or "")

    def save(self, path: FilePath) -> None:
        """Save the result as JSON, which `load` reads back exactly in this and every later release.

        Parameters
        ----------
        path : str or Path
            The file appears only when it is whole.

        Examples
        --------
        >>> rg.evaluate(rg.Distances([[1, 2]]), rg.Pairs([[0]])).save("result.json")
        """
        document = to_document(vars(self)) | {"signature": self.signature}
        write_text(path, json.dumps(document, separators=(",", ":"), allow_nan=False) + "\n")


def measures_of(result: Result) -> dict[str, Measure]:
    """The metric behind each key of `result.metrics`."""
    return {key: Measure.of_key(key) for key in result.metrics}


def main_metric(result: Result) -> str | None:
    """The first metric that it was asked for. For a result of an earlier release, the first stored."""
    names = [measure.name for measure in measures_of(result).values()]
    return result.details.main if result.details.main in names else next(iter(names), None)


def in_tagged_direction(result: Result) -> Result:
    """The result with only the direction that its tag `direction` names. So "map" becomes "v2t/map"."""
    if "direction" not in result.tags:
        return result
    direction, details = str(result.tags["direction"]), result.details
    held = list(dict.fromkeys(scope.direction for scope in details.scopes.values()))
    if direction not in held and len(held) > 1:
        raise InputError(
            f"A result is tagged direction={direction}, but its directions are {' and '.join(held)}. "
            "Tag it with one of those, or give the tag another name."
        )
    renamed = {
        key: scoped(scope.split, direction)
        for key, scope in details.scopes.items()
        if scope.direction == direction or len(held) == 1
    }

    def by_scope(values: dict[str, Any]) -> dict[str, Any]:
        return {renamed[scope]: value for scope, value in values.items() if scope in renamed}

    def by_key(values: dict[str, Any]) -> dict[str, Any]:
        parts = ((*split_scope(key), value) for key, value in values.items())
        return {scoped(renamed[scope], name): value for scope, name, value in parts if scope in renamed}

    changed: dict[str, Any] = {name: by_scope(getattr(details, name)) for name in _BY_SCOPE}
    changed["scopes"] = {
        key: replace(scope, direction=direction) for key, scope in by_scope(details.scopes).items()
    }
    changed["per_trial"] = by_key(details.per_trial)
    if "" in details.correction:  # What holds for the whole result is kept under no scope.
        changed["correction"][""] = details.correction[""]
    if details.items:
        changed["items"] = details.items | {"scopes": by_scope(details.items.get("scopes", {}))}
    numbers: dict[str, Any] = {name: by_key(getattr(result, name)) for name in _NAMED}
    return replace(result, **numbers, details=replace(details, **changed))


def estimate_of(result: Result, measure: Measure) -> Estimate | None:
    """How a metric follows from per-query values, if it does."""
    details = result.details
    definition, keys = measure.definition, {str(measure): measure.scope}
    if definition.spans_directions:
        scopes = details.scopes_behind(measure)
        keys = {scoped(scope, name): scope for scope in scopes for name in definition.made_from()}
    statistic = definition.statistic(with_rules(result.convention, details.scope_of(measure.scope).rules))
    if statistic is None or not keys or not set(keys) <= set(result.per_query):
        return None
    samples = []
    for key, scope in keys.items():
        trials = details.per_trial.get(key, result.per_query[key][None])
        samples += samples_of(scope, trials, details.weights.get(scope), details.folds.get(scope))
    return Estimate(samples, statistic, len(keys))


def scope_truths(results: list[Result], scopes: list[str]) -> list[str] | None:
    """For each result, a text that is equal where the truths of these scopes are. None if that is unknown."""
    truths = [[result.details.scopes[scope].truth for scope in scopes] for result in results]
    if scopes and all(map(all, truths)):
        return [" ".join(each) for each in truths]
    if len(scopes) == 1:
        return [fingerprint_of_direction(each.details, dict(each.query_groups), *scopes) for each in results]
    return None


def load(path: FilePath) -> Result:
    """Read a result that `Result.save` or the command line's `-o` wrote.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    Result

    Examples
    --------
    >>> rg.evaluate(rg.Distances([[1, 2]]), rg.Pairs([[1]]), "mrr").save("result.json")
    >>> rg.load("result.json")["mrr"]
    0.5
    """
    try:
        return Result(**from_document(json.loads(Path(path).read_bytes())))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except InputError as error:
        raise InputError(f"Cannot load {path}: {error}") from error
    except RecursionError as error:
        raise InputError(f"Cannot load {path}: its JSON is nested too deeply.") from error
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not a whole rankgauge result: {reason}.") from error
