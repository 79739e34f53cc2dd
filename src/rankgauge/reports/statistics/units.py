"""Finds the units that are resampled, and pairs them between methods.

A unit is a query, or all the queries of one identity or image, since those succeed or fail together.
"""

import math
import zlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from rankgauge.arrays import Array
from rankgauge.metrics.aggregate import Estimate
from rankgauge.metrics.measure import Measure, scoped, split_scope
from rankgauge.reports.mixing import truth_among
from rankgauge.reports.statistics.seeds import by_run
from rankgauge.result import Result, estimate_of

_PLURALS = {"query": "queries", "identity": "identities", "class": "classes"}


def plural(unit: str) -> str:
    return _PLURALS.get(unit, f"{unit}s")


def _unit_names(result: Result, scope: str, count: int) -> Array:
    """Each query's unit, by a name that is the same in every trial."""
    unit = result.details.scopes[scope].unit
    if unit != "query":
        return result.query_groups[scoped(scope, unit)].astype(str)
    classes = dict(result.query_groups).get(scoped(scope, "class"), np.zeros(0))
    # Trials that share their queries' classes are taken to share their queries.
    return np.char.add(f"{_checksum(classes)}/{count}/", np.arange(count).astype(str))


def _checksum(classes: Array) -> int:
    if classes.ndim == 1:
        _, first, codes = np.unique(classes, return_index=True, return_inverse=True)
        classes = first[codes]
    return zlib.crc32(classes.astype(np.int64).tobytes())


class Units:
    """Numbers the units that hold a counted query, in these scopes of any of the results."""

    def __init__(self, results: list[Result], scopes: list[str]) -> None:
        self._results = results
        self.kind = "query"
        names, counted = {}, [np.zeros(0, str)]
        for result in results:
            for scope in scopes:
                values = [each for key, each in result.per_query.items() if split_scope(key)[0] == scope]
                if not values:
                    continue
                self.kind, truth = result.details.scopes[scope].unit, (self._truth(result), scope)
                if truth not in names:
                    names[truth] = _unit_names(result, scope, len(values[0]))
                counted.append(np.unique(names[truth][~np.isnan(values).all(axis=0)]))
        known = np.unique(np.concatenate(counted))
        self.count = len(known)
        self._numbers = {truth: np.searchsorted(known, of_queries) for truth, of_queries in names.items()}

    def _truth(self, result: Result) -> str:
        return truth_among(result, self._results)[0]

    def estimate(
        self, trials: list[Result], key: str, queries: Sequence[Array | None] = ()
    ) -> Estimate | None:
        """The mean over the runs of the mean over each one's trials. None without per-query values.

        `queries` narrows each trial to a group.
        """
        run_sizes = {number: len(run) for run in by_run(trials) for number in run}
        samples = []
        for number, (result, group) in enumerate(zip_longest(trials, queries)):
            if (estimate := estimate_of(result, Measure.of_key(key))) is None:
                return None
            parts = [
                each._replace(units=self._numbers[self._truth(result), each.scope])
                for each in estimate.samples
            ]
            if group is not None:  # A fold or a trial may have none of the group's queries.
                among = Estimate(parts).among(group).samples
                parts = [each for each in among if len(each.counted)] or among[:1]
            samples += [each._replace(share=1 / (run_sizes[number] * len(parts))) for each in parts]
        return estimate and replace(estimate, samples=samples)


def paired(ours: Estimate, theirs: Estimate) -> tuple[Estimate, Estimate]:
    """The same two estimates, in which each sample has a partner with the same share."""
    count = math.lcm(len(ours.samples), len(theirs.samples))
    sides = [estimate.samples * (count // len(estimate.samples)) for estimate in (ours, theirs)]
    # Lay each side's shares end to end from 0 to 1, and cut both wherever a sample of either ends.
    running = [np.cumsum([sample.share for sample in samples]) for samples in sides]
    ends = [np.round(sums / sums[-1], 12) for sums in running]
    cuts = np.union1d(*ends)
    shares = np.diff(cuts, prepend=0)
    first, second = (
        [
            samples[n]._replace(share=share)
            for n, share in zip(np.searchsorted(end, cuts), shares, strict=True)
        ]
        for samples, end in zip(sides, ends, strict=True)
    )
    return replace(ours, samples=first), replace(theirs, samples=second)
