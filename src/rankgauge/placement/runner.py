"""Where blocks run: on threads, on a PyTorch device, or on a cluster."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from rankgauge.arrays import Array, is_instance
from rankgauge.errors import InputError
from rankgauge.placement.blocks import plan_blocks
from rankgauge.placement.scan import Backend, Block
from rankgauge.runtime.progress import progress_bar
from rankgauge.runtime.threads import Tick, map_blocks, no_tick, thread_count
from rankgauge.scores.base import Scores
from rankgauge.scores.embeddings import embeddings_of

Value = TypeVar("Value")

# A sum of floats over blocks is the same for any number of threads only if the blocks are.
_FIXED_LANES = 8


@dataclass(frozen=True)
class _BlockJob(Generic[Value]):
    job: Callable[[Block], Value]
    scores: Scores
    backend: Backend

    def __call__(self, rows: Array, tick: Tick) -> Value:
        block = Block(self.scores, rows, self.backend, tick)
        outcome = self.job(block)
        tick(max(0, len(rows) * self.scores.shape[1] - block.pairs_done))
        return outcome


class Runner:
    """Where work runs: the caller's `threads`, `device` or `client`.

    `on` gives a `Scanner` of some scores.
    """

    def __init__(self, threads: int | None = None, device: Any = None, client: Any = None) -> None:
        if client is not None and not is_instance(client, "distributed", "Client"):
            raise InputError(f"client must be a dask.distributed.Client, not {client!r}.")
        if client is not None and device is not None:
            raise InputError("Give either device or client: a cluster's workers count on their CPUs.")
        self.threads, self.client, self.device = thread_count(threads), client, None
        self.capped = threads is not None
        self.advance: Tick = no_tick
        self.progress: bool | None = None  # whether work that has a bar of its own should show it
        if device is not None:
            from rankgauge.placement.torch_device import find_device

            self.device, self.threads = find_device(device), 1

    @contextmanager
    def showing(self, label: str, pairs: int, wanted: bool | None) -> Iterator["Runner"]:
        """A runner whose work moves a progress bar. With no pairs to count, it shows none."""
        with progress_bar(label, pairs, wanted if pairs else False) as advance:
            watched = copy.copy(self)
            watched.advance, watched.progress = advance, wanted
            yield watched

    def lanes(self) -> int:
        """How many blocks can run at once."""
        if self.client is None:
            return self.threads
        from rankgauge.placement.cluster import worker_threads

        return worker_threads(self.client)

    def on(self, scores: Scores) -> "Scanner":
        return Scanner(self, scores)


class Scanner:
    """Runs jobs over the blocks of one set of scores. A job must be picklable, to reach a cluster."""

    def __init__(self, runner: Runner, scores: Scores) -> None:
        self.runner, self.scores, self.backend = runner, scores, Backend()
        embeddings = embeddings_of(scores)
        self._blocks_go_to_workers = runner.client is not None
        if runner.device is not None:
            from rankgauge.placement.torch_tiles import DeviceBackend

            self.backend = DeviceBackend(runner.device)
        elif runner.client is not None and embeddings is not None and embeddings.gallery.in_shards:
            from rankgauge.placement.cluster import ShardBackend

            self.backend, self._blocks_go_to_workers = ShardBackend(runner.client, embeddings), False

    def run_by(self, runner: Runner) -> "Scanner":
        """The same scanner, which moves another progress bar or none."""
        other = copy.copy(self)
        other.runner = runner
        return other

    def block(self, rows: Array) -> Block:
        return Block(self.scores, rows, self.backend, no_tick)

    def map(
        self, job: Callable[[Block], Value], rows: Array, costs: Array, *, fixed_blocks: bool = False
    ) -> Iterator[Value]:
        """The job's outcome for each block of `rows`, in order. `costs` are their shares of a block."""
        runner, work = self.runner, _BlockJob(job, self.scores, self.backend)
        blocks = plan_blocks(rows, costs, _FIXED_LANES if fixed_blocks else runner.lanes())
        if self._blocks_go_to_workers:
            from rankgauge.placement.cluster import map_on_cluster

            gallery = self.scores.shape[1]
            return map_on_cluster(runner.client, work, blocks, lambda done: runner.advance(done * gallery))
        # A lone block does better to leave BLAS its own threads, unless the user has capped them.
        hold_blas = (
            self.scores.form.multiplies and runner.device is None and (len(blocks) > 1 or runner.capped)
        )
        return map_blocks(work, blocks, runner.threads, runner.advance, multiplies=hold_blas)
