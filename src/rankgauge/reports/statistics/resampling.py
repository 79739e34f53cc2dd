"""The Bayesian bootstrap and the paired permutation test.

An estimate is recomputed from sums over its resampling units (queries, or whole groups of them), so a chunk
of resamples is one matrix product, and memory does not grow with their number.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import cached_chunks
from rankgauge.errors import InputError, whole_number
from rankgauge.metrics.aggregate import Estimate

RESAMPLES, _MOST_RESAMPLES = 10_000, 10_000_000
SIGNIFICANT = 0.05

Key = TypeVar("Key")
Job = TypeVar("Job")
Answer = TypeVar("Answer")

_CHUNK_VALUES, _BATCH_VALUES = 1 << 21, 1 << 22


class _Statistic(NamedTuple):
    table: Any
    of_sums: Callable[[Array], Array]


def checked_resamples(resamples: object) -> int:
    if (count := whole_number(resamples, "resamples")) > _MOST_RESAMPLES:
        raise InputError(f"resamples must be at most {_MOST_RESAMPLES:,}. The usual number is {RESAMPLES:,}.")
    return count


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
            resamples, max(units, stacked.shape[1], *(each.table.shape[1] for each in batch)), _CHUNK_VALUES
        ):
            weights = np.array([draw(rng) for _ in range(chunk.stop - chunk.start)], float)
            products = iter(np.hsplit(weights @ stacked, edges))
            by_unit = np.ascontiguousarray(weights.T) if len(dense) < len(batch) else weights
            for row, (table, of_sums) in zip(out, batch, strict=True):
                row[chunk] = of_sums(
                    next(products) if isinstance(table, np.ndarray) else (table.T @ by_unit).T
                )
        yield from out


def _bootstrap(estimates: list[Estimate], units: int, resamples: int, seed: int) -> list[Array]:
    def draw(rng: np.random.Generator) -> Array:
        # Unlike whole counts, these weights give a rare miss a smooth distribution (Rubin, 1981).
        return rng.standard_exponential(units)

    def statistic(estimate: Estimate) -> _Statistic:
        levels = estimate.levels()
        return _Statistic(estimate.table(units, levels), partial(estimate.of_sums, levels=levels))

    return list(_resampled(map(statistic, estimates), draw, resamples, seed))


def _p_values(pairs: list[tuple[Estimate, Estimate]], units: int, resamples: int, seed: int) -> list[float]:
    def draw(rng: np.random.Generator) -> Array:
        return rng.integers(2, size=units, dtype=bool)

    def statistic(pair: tuple[Estimate, Estimate]) -> _Statistic:
        levels = pair[0].levels(pair[1])
        ours, theirs = (estimate.table(units, levels) for estimate in pair)
        totals = [np.asarray(table.sum(axis=0)).reshape(1, -1) for table in (ours, theirs)]

        def gap(moved: Array) -> Array:
            ours = pair[0].of_sums(totals[0] + moved, levels)
            return np.asarray(np.abs(ours - pair[1].of_sums(totals[1] - moved, levels)))

        # Equal gaps count as extreme, or a method would differ significantly from itself.
        observed = gap(np.zeros((1, 1))) * (1 - 1e-9) - 1e-12
        return _Statistic(theirs - ours, lambda moved: gap(moved) >= observed)

    extreme = _resampled(map(statistic, pairs), draw, resamples, seed)
    return [float((each.sum() + 1) / (resamples + 1)) for each in extreme]


def _by_count(
    resample: Callable[[list[Job], int], list[Answer]], jobs: Mapping[Key, tuple[Job, int]]
) -> dict[Key, Answer]:
    """Jobs with equally many units share their draws, which cost more than the sums do."""
    answers: dict[Key, Answer] = {}
    for count in {units for _, units in jobs.values()}:
        alike = {key: job for key, (job, units) in jobs.items() if units == count}
        answers.update(zip(alike, resample(list(alike.values()), count), strict=True))
    return answers


def bootstrap(estimates: Mapping[Key, tuple[Estimate, int]], resamples: int, seed: int) -> dict[Key, Array]:
    """Each estimate's value in each resample of its units, whose number is given with it.

    Estimates over the same units get the same resamples, so their differences are paired.
    """
    return _by_count(partial(_bootstrap, resamples=resamples, seed=seed), estimates)


def p_values(
    pairs: Mapping[Key, tuple[tuple[Estimate, Estimate], int]], resamples: int, seed: int
) -> dict[Key, float]:
    """Two-sided: each unit's values are swapped between the two methods at random."""
    return _by_count(partial(_p_values, resamples=resamples, seed=seed), pairs)


def holm(p: list[float]) -> list[float]:
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum(np.maximum.accumulate(np.array(p)[order] * np.arange(len(p), 0, -1)), 1)
    return [float(value) for value in adjusted]


def p_text(p: float) -> str:
    return "p<0.001" if p < 0.001 else f"p={p:.3f}"
