"""From per-query values to one number: for a result, for a slice of it, and for each resample.

All three go through sums over queries, so a chunk of resamples is one matrix product.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from rankgauge.arrays import Array

# The mean, or a median as the convention names it.
Statistic = Literal["mean", "middle", "lower", "floor"]


class Sample(NamedTuple):
    """The queries of one scope in one trial and fold. NaN leaves a query out."""

    scope: str
    values: Array
    weights: Array
    units: Array | None = None  # for resampling, the unit that each query belongs to
    share: float = 1  # its weight in the mean over the samples

    @property
    def counted(self) -> Array:
        return np.flatnonzero(~np.isnan(self.values))


def samples_of(scope: str, trials: Array, weights: Array | None, folds: Array | None) -> list[Sample]:
    """From a row of per-query values for each trial."""
    weights = np.ones(trials.shape[1]) if weights is None else weights
    if folds is None:
        return [Sample(scope, values, weights) for values in trials]
    masks = [folds == fold for fold in np.unique(folds)]
    return [Sample(scope, np.where(mask, values, np.nan), weights) for values in trials for mask in masks]


class UnitTerms(NamedTuple):
    """What each unit does to a mean."""

    shares: Array  # of the whole weight
    contributions: Array  # which add up to the mean
    influence: Array  # how far it pulls the mean from its value


@dataclass(frozen=True)
class Estimate:
    """`scale` times the mean, over the samples, of each one's statistic. With no query counted it is 0."""

    samples: list[Sample]
    statistic: Statistic = "mean"
    scale: float = 1

    def value(self) -> float:
        levels, sums = self.levels(), []
        for sample in self.samples:
            values, weights = sample.values[sample.counted], sample.weights[sample.counted]
            if self.statistic == "mean":
                sums.append(np.array([np.sum(weights * values), np.sum(weights)]))
            else:
                sums.append(np.bincount(np.searchsorted(levels, values), weights, len(levels)))
        return float(self.of_sums(np.concatenate(sums)[None], levels)[0])

    def among(self, queries: Array) -> "Estimate":
        """The same over some queries of its one scope."""
        samples = [
            each._replace(
                values=each.values[queries],
                weights=each.weights[queries],
                units=None if each.units is None else each.units[queries],
            )
            for each in self.samples
        ]
        return replace(self, samples=samples)

    def levels(self, *others: "Estimate") -> Array:
        """The values that a median can lie among."""
        if self.statistic == "mean":
            return np.zeros(0)
        samples = [sample for estimate in (self, *others) for sample in estimate.samples]
        return np.unique(np.concatenate([[0.0], *(sample.values[sample.counted] for sample in samples)]))

    def table(self, units: int, levels: Array) -> Any:
        """Units × sums: for a mean, each sample's total and weight; for a median, its weight by level."""
        parts = [
            (
                np.asarray(sample.units)[sample.counted],
                sample.values[sample.counted],
                sample.weights[sample.counted],
            )
            for sample in self.samples
        ]
        if self.statistic == "mean":
            sums = [np.bincount(unit, terms, units) for unit, v, w in parts for terms in (w * v, w)]
            return np.array(sums).T
        from scipy import sparse

        counts = [(w, (unit, np.searchsorted(levels, v))) for unit, v, w in parts]
        return sparse.hstack([sparse.coo_array(each, (units, len(levels))) for each in counts], format="csc")

    def unit_terms(self, units: int) -> UnitTerms:
        sums = np.zeros((3, units))
        samples = [sample for sample in self.samples if sample.weights[sample.counted].any()]
        whole = sum(sample.share for sample in samples)
        for sample in samples:
            counted = sample.counted
            unit, values = np.asarray(sample.units)[counted], sample.values[counted]
            weights = sample.weights[counted] / sample.weights[counted].sum()
            terms = (1, self.scale * values, self.scale * (values - weights @ values))
            sums += [sample.share / whole * np.bincount(unit, weights * term, units) for term in terms]
        return UnitTerms(*sums)

    def of_sums(self, sums: Array, levels: Array) -> Array:
        """The value for each row of sums."""
        sums = sums.reshape(len(sums), len(self.samples), -1)
        if self.statistic == "mean":
            weight = sums[:, :, 1]
            values = sums[:, :, 0] / np.maximum(weight, 1e-9)
        else:
            running = np.cumsum(sums, axis=2)
            weight, half = running[:, :, -1], running[:, :, -1:] / 2
            lower, upper = (
                levels[np.argmax(running >= half, axis=2)],
                levels[np.argmax(running > half, axis=2)],
            )
            values = lower if self.statistic == "lower" else (lower + upper) / 2
            values = np.floor(values) if self.statistic == "floor" else values
        shares = (weight > 1e-9) * np.array([sample.share for sample in self.samples])
        return np.asarray(self.scale * (values * shares).sum(axis=1) / np.maximum(shares.sum(axis=1), 1e-9))
