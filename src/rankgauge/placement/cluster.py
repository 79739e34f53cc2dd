"""Work on a Dask cluster.

Inputs enter as tasks rather than as scattered data, so that the scheduler can make them again when a
worker dies.
"""

import asyncio
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from rankgauge.arrays import Array, as_table
from rankgauge.errors import InputError
from rankgauge.placement.scan import Backend, Block, Reducer, scan
from rankgauge.runtime.threads import Tick, no_tick
from rankgauge.scores.embeddings import Embeddings
from rankgauge.scores.rows import Rows
from rankgauge.scores.shards import is_lazy

Value = TypeVar("Value")


def worker_threads(client: Any) -> int:
    threads = sum(client.nthreads().values())
    if not threads:
        raise InputError("The Dask cluster has no workers. Start some with `dask worker`, then try again.")
    return int(threads)


def _unwrap(parcel: Callable[[], Value]) -> Value:
    return parcel()


def _share(client: Any, value: object) -> Any:
    """A future of `value`, which goes to each worker that needs it once."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # In a closure Dask does not search the value for tasks, or rebuild its dataclasses.
        return client.submit(_unwrap, lambda: value, pure=False)


def _run_block(job: Callable[[Array, Tick], Value], rows: Array) -> Value:
    return job(rows, no_tick)


def map_on_cluster(
    client: Any, job: Callable[[Array, Tick], Value], blocks: list[Array], rows_done: Callable[[int], None]
) -> Iterator[Value]:
    shared = _share(client, job)
    # Left to itself the scheduler keeps every block near the large input, on one worker.
    seats = [worker for worker, threads in client.nthreads().items() for _ in range(threads)]
    pending = deque(
        client.submit(
            _run_block, shared, rows, pure=False, workers=[seats[i % len(seats)]], allow_other_workers=True
        )
        for i, rows in enumerate(blocks)
    )
    try:
        for rows in blocks:
            yield pending.popleft().result()
            rows_done(len(rows))
    finally:
        client.cancel([*pending, shared])


def _shard(values: Any, dtype: Any, first_row: int) -> Rows:
    rows = Rows(as_table(values, "gallery"), "gallery", dtype, first_row)
    rows.squares  # noqa: B018  # Check the values once, where they live.
    return rows


def _shard_keys(parcel: Callable[[], Embeddings], shard: Rows, rows: Array, columns: Array) -> Array:
    block = parcel()
    return block.between(block.query, shard).keys(rows, columns - shard.first_row)


def _shard_states(
    parcel: Callable[[], tuple[Embeddings, Array, Sequence[Reducer]]], shard: Rows
) -> list[Any]:
    block, rows, reducers = parcel()
    reducers = [reducer.empty_copy() for reducer in reducers]  # Workers in one process share the parcel.
    scan(block.between(block.query, shard), rows, reducers, Backend(), no_tick, shard.first_row)
    return [reducer.state() for reducer in reducers]


class ShardBackend(Backend):
    """Scans each shard of a gallery on the worker that holds it, and merges the reducers' states."""

    def __init__(self, client: Any, scores: Embeddings) -> None:
        self.client, gallery = client, scores.gallery
        self.starts = gallery.values.starts
        self.shards = [
            client.submit(
                _shard,
                client.compute(part) if is_lazy(part) else _share(client, part),
                gallery.dtype,
                int(start),
                pure=False,
            )
            for part, start in zip(gallery.values.parts, self.starts, strict=False)
        ]

    def _gather(self, futures: list[Any], tick: Tick) -> Iterator[Any]:
        for future in futures:
            while not future.done():
                tick(0)
                try:
                    future.exception(timeout=0.2)
                except asyncio.TimeoutError:  # not yet the built-in one in Python 3.10
                    continue
            yield future.result()

    def keys(self, block: Block, rows: Array, columns: Array) -> Array:
        queries, homes = _queries_only(block), np.searchsorted(self.starts, columns, side="right") - 1
        masks = {int(home): homes == home for home in np.unique(homes)}
        futures = [
            self.client.submit(
                _shard_keys, lambda: queries, self.shards[home], rows[mask], columns[mask], pure=False
            )
            for home, mask in masks.items()
        ]
        keys = np.empty(len(rows))
        for mask, found in zip(masks.values(), self._gather(futures, block.tick), strict=True):
            keys[mask] = found
        return keys

    def scan(self, block: Block, reducers: Sequence[Reducer]) -> None:
        work = _queries_only(block), block.rows, reducers
        futures = [
            self.client.submit(_shard_states, lambda: work, shard, pure=False) for shard in self.shards
        ]
        # All states arrive before any is merged, so that no shard starts from another's counts.
        for states in list(self._gather(futures, block.tick)):
            for reducer, state in zip(reducers, states, strict=True):
                reducer.merge(state)


def _queries_only(block: Block) -> Embeddings:
    embeddings = block.scores
    assert isinstance(embeddings, Embeddings)
    return embeddings.between(embeddings.query, embeddings.query)
