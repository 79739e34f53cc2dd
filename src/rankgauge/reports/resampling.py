"""The bootstrap and the paired permutation test.

An estimate is recomputed from sums over its resampling units (queries, or whole groups of them), so a chunk
of resamples is one matrix product, and memory does not grow with their number.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from rankgauge.arrays import Array
from rankgauge.indexing import cached_chunks

_CHUNK_VALUES, _BATCH_VALUES = 1 << 21, 1 << 22


class Sample(NamedTuple):
    """The counted queries of one trial, direction and fold."""

    units: Array
    values: Array
    weights: Array


@dataclass(frozen=True)
class Estimator:
    """`scale` times the mean, over the samples, of each one's mean or median."""

    samples: list[Sample]
    median: bool
    scale: float

    def levels(self, *others: "Estimator") -> Array:
        estimators = (self, *others) if self.median else ()
        return np.unique(
            np.concatenate([[], *(s.values for estimator in estimators for s in estimator.samples)])
        )

    def table(self, units: int, levels: Array) -> Any:
        """Units × sums: for a mean, each sample's total and weight; for a median, its count of each level."""
        if self.median:
            parts = [(s.weights, (s.units, np.searchsorted(levels, s.values))) for s in self.samples]
            return sparse.hstack(
                [sparse.coo_array(part, (units, len(levels))) for part in parts], format="csc"
            )
        sums = [
            np.bincount(s.units, terms, units)
            for s in self.samples
            for terms in (s.weights * s.values, s.weights)
        ]
        return np.array(sums).T

    def of_sums(self, sums: Array, levels: Array) -> Array:
        sums = sums.reshape(len(sums), len(self.samples), -1)
        if self.median:
            running = np.cumsum(sums, axis=2)
            weight = running[:, :, -1]
            half = weight[:, :, None] / 2
            values = (
                levels[np.argmax(running >= half, axis=2)] + levels[np.argmax(running > half, axis=2)]
            ) / 2
        else:
            weight = sums[:, :, 1]
            values = sums[:, :, 0] / np.maximum(weight, 1e-9)
        present = weight > 1e-9
        return np.asarray(self.scale * (values * present).sum(axis=1) / np.maximum(present.sum(axis=1), 1))


class _Statistic(NamedTuple):
    table: Any
    of_sums: Callable[[Array], Array]


def _batches(statistics: Iterator[_Statistic]) -> Iterator[list[_Statistic]]:
    batch: list[_Statistic] = []
    for statistic in statistics:
        batch.append(statistic)
        if sum(each.table.size for each in batch) > _BATCH_VALUES:
            yield batch
            batch = []
    if batch:
        yield batch


def _resampled(
    statistics: Iterator[_Statistic], draw: Callable[[np.random.Generator], Array], resamples: int, seed: int
) -> Iterator[Array]:
    """Each statistic under the same draws of a weight for each unit."""
    for batch in _batches(statistics):
        rng, units = np.random.default_rng(seed), batch[0].table.shape[0]
        dense = [each.table for each in batch if isinstance(each.table, np.ndarray)]
        stacked, edges = (
            np.hstack([np.zeros((units, 0)), *dense]),
            np.cumsum([table.shape[1] for table in dense]),
        )
        out = np.empty((len(batch), resamples))
        for chunk in cached_chunks(
            resamples, max(units, *(each.table.shape[1] for each in batch)), _CHUNK_VALUES
        ):
            weights = np.array([draw(rng) for _ in range(chunk.stop - chunk.start)], float)
            products = iter(np.hsplit(weights @ stacked, edges))
            by_unit = np.ascontiguousarray(weights.T) if len(dense) < len(batch) else weights
            for row, (table, of_sums) in zip(out, batch, strict=True):
                row[chunk] = of_sums(
                    next(products) if isinstance(table, np.ndarray) else (table.T @ by_unit).T
                )
        yield from out


def intervals(
    estimators: list[Estimator], units: int, resamples: int, seed: int
) -> list[tuple[float, float]]:
    """95% percentile intervals, widened as Student's t is where the units are few."""

    def draw(rng: np.random.Generator) -> Array:
        return np.bincount(rng.integers(units, size=units), minlength=units)

    def statistic(estimator: Estimator) -> _Statistic:
        levels = estimator.levels()
        return _Statistic(estimator.table(units, levels), partial(estimator.of_sums, levels=levels))

    tail = special.ndtr(np.sqrt(units / (units - 1)) * special.stdtrit(units - 1, 0.025))
    ends = (
        np.quantile(values, [tail, 1 - tail])
        for values in _resampled(map(statistic, estimators), draw, resamples, seed)
    )
    return [(float(low), float(high)) for low, high in ends]


def p_values(pairs: list[tuple[Estimator, Estimator]], units: int, resamples: int, seed: int) -> list[float]:
    """Two-sided: each unit's values are swapped between the two methods at random."""

    def draw(rng: np.random.Generator) -> Array:
        return rng.integers(2, size=units, dtype=bool)

    def statistic(pair: tuple[Estimator, Estimator]) -> _Statistic:
        levels = pair[0].levels(pair[1])
        ours, theirs = (estimator.table(units, levels) for estimator in pair)
        totals = [np.asarray(table.sum(axis=0)).reshape(1, -1) for table in (ours, theirs)]

        def gap(moved: Array) -> Array:
            ours = pair[0].of_sums(totals[0] + moved, levels)
            return np.asarray(np.abs(ours - pair[1].of_sums(totals[1] - moved, levels)))

        # Equal gaps count as extreme, or a method would differ significantly from itself.
        observed = gap(np.zeros((1, 1))) * (1 - 1e-9) - 1e-12
        return _Statistic(theirs - ours, lambda moved: gap(moved) >= observed)

    extreme = _resampled(map(statistic, pairs), draw, resamples, seed)
    return [float((each.sum() + 1) / (resamples + 1)) for each in extreme]


def holm(p: list[float]) -> list[float]:
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum(np.maximum.accumulate(np.array(p)[order] * np.arange(len(p), 0, -1)), 1)
    return [float(value) for value in adjusted]
