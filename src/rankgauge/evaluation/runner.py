"""Where blocks run: on threads, on a PyTorch device, or on a cluster."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np

from rankgauge.arrays import Array, is_instance, is_tensor
from rankgauge.errors import InputError
from rankgauge.evaluation.agenda import Agenda
from rankgauge.evaluation.blocks import Job, MirroredJob, Outcome, Reader, plan_blocks
from rankgauge.evaluation.cluster import ShardCounter, map_on_cluster, worker_threads
from rankgauge.evaluation.views import View
from rankgauge.placement.histogram import HistogramPlacer
from rankgauge.placement.model import Needs
from rankgauge.placement.placers import CountingPlacer, Placer, choose_placer
from rankgauge.placement.tiles import CpuCounter
from rankgauge.scores.embeddings import Embeddings
from rankgauge.threads import Tick, map_blocks, thread_count

Value = TypeVar("Value")

# A curve is a sum of floats over blocks, so its blocks must not depend on the number of threads.
_LANES_FOR_CURVES = 8


class Runner:
    def __init__(self, threads: int | None = None, device: Any = None, client: Any = None) -> None:
        if client is not None and not is_instance(client, "distributed", "Client"):
            raise InputError(f"client must be a dask.distributed.Client, not {client!r}.")
        if client is not None and device is not None:
            raise InputError("Give either device or client: a cluster's workers count on their CPUs.")
        self.threads, self.client, self.device = thread_count(threads), client, None
        self._capped = threads is not None
        if device is not None:
            from rankgauge.placement.torch_device import find_device

            self.device, self.threads = find_device(device), 1

    def placer(self, view: View, needs: Needs) -> Placer:
        scores, given = view.scores, (view.truth, needs, view.one_set)
        if self.device is not None:
            from rankgauge.placement.torch_counter import TorchCounter
            from rankgauge.placement.torch_histogram import TorchHistogramPlacer

            histogram = partial(TorchHistogramPlacer, device=self.device)
            return choose_placer(scores, *given, TorchCounter(self.device), histogram)
        if isinstance(scores, Embeddings):
            if scores.query.lazy or is_tensor(scores.query.values) or is_tensor(scores.gallery.values):
                scores = scores.between(scores.query.in_memory(), scores.gallery.on_host())
            if self.client is not None and scores.gallery.in_shards:
                return CountingPlacer(scores, *given, ShardCounter(self.client, scores))
        return choose_placer(scores, *given, CpuCounter(), HistogramPlacer)

    def map(
        self,
        job: Callable[[Array, Tick], Value],
        placer: Placer,
        view: View,
        advance: Tick,
        curves: bool = False,
    ) -> Iterator[Value]:
        lanes = self.threads if self.client is None else worker_threads(self.client)
        blocks = plan_blocks(view.rows, placer.costs(view.rows), _LANES_FOR_CURVES if curves else lanes)
        if self.client is not None and not isinstance(getattr(placer, "counter", None), ShardCounter):
            return map_on_cluster(self.client, job, blocks, lambda rows: advance(rows * view.width))
        # A lone block does better to leave BLAS its own threads, unless the user has capped them.
        hold_blas = placer.multiplies and self.device is None and (len(blocks) > 1 or self._capped)
        return map_blocks(job, blocks, self.threads, advance, multiplies=hold_blas)

    def outcomes(self, views: list[View], agenda: Agenda, advance: Tick) -> Iterator[tuple[View, Outcome]]:
        for fold in sorted({view.fold for view in views}):
            work = [
                (
                    view,
                    self.placer(view, agenda.needs(view.direction)),
                    Reader(agenda, view.direction, view.width, view.weights),
                )
                for view in views
                if view.fold == fold and (agenda.of(view.direction) or agenda.curves)
            ]
            if len(work) == 2 and all(_shares_product(view, placer) for view, placer, _ in work):
                yield from self._both_ways(work[0], work[1], advance)
                continue
            for view, placer, read in work:
                for outcome in self.map(Job(placer, read), placer, view, advance, bool(agenda.curves)):
                    yield view, outcome

    def _both_ways(self, forward: Any, backward: Any, advance: Tick) -> Iterator[tuple[View, Outcome]]:
        (view, placer, read), (mirror_view, mirror_placer, read_mirror) = forward, backward
        _, verdicts, values = mirror_placer.prepare(mirror_view.rows)
        request = mirror_placer.request(verdicts, values)
        counts = request.no_counts()
        job = MirroredJob(placer, read, request)
        for outcome, share in self.map(job, placer, view, advance, bool(read.agenda.curves)):
            np.add(counts, share, out=counts)
            yield view, outcome
        yield mirror_view, read_mirror(mirror_view.rows, mirror_placer.read(request, counts, verdicts))


def _shares_product(view: View, placer: Placer) -> bool:
    """Whether this direction of `Captions` can be counted from the same tiles as the other."""
    if not isinstance(placer, CountingPlacer) or not isinstance(placer.counter, CpuCounter):
        return False
    whole = view.columns is not None and len(view.rows) == len(view.positions)
    return whole and isinstance(placer.scores, Embeddings) and placer.identities is None
