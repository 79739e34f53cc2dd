"""Blocks of work on a pool of threads that Ctrl-C can stop."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from rankgauge.errors import whole_number

Block = TypeVar("Block")
Outcome = TypeVar("Outcome")

# Work calls this between tiles with the number of pairs just scored. It raises once the run is called off.
Tick = Callable[[int], None]


def no_tick(pairs: int) -> None:
    """The tick of work that nobody watches."""


def thread_count(threads: int | None) -> int:
    if threads is not None:
        return whole_number(threads, "threads")
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


class _SingleThreadedBlas:
    """Keeps BLAS from starting threads of its own inside the pool's threads.

    threadpoolctl lets only the thread that set a process-wide limit lift it. So where callers overlap, the
    first alone sets and lifts it.
    """

    def __init__(self) -> None:
        self._taken = threading.Lock()
        self._limit: Any = None

    @contextmanager
    def held(self) -> Iterator[Callable[[], None] | None]:
        """Yields what each pool thread must call first, for the builds whose limit is per thread."""
        taken = self._taken
        if not taken.acquire(blocking=False):
            yield None
            return
        try:
            with _blas().limit(limits=1) as self._limit:
                yield partial(_blas().select(internal_api="mkl", threading_layer="openmp").limit, limits=1)
        finally:
            self._limit = None
            taken.release()

    def forget_other_threads(self) -> None:
        """A forked child inherits the lock and the limit, but not the thread that would release them."""
        if self._limit is not None:
            self._limit.restore_original_limits()
        self._taken, self._limit = threading.Lock(), None


_single_threaded_blas = _SingleThreadedBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_single_threaded_blas.forget_other_threads)


def map_blocks(
    work: Callable[[Block, Tick], Outcome],
    blocks: Sequence[Block],
    threads: int,
    advance: Tick = no_tick,
    *,
    multiplies: bool = True,
) -> Iterator[Outcome]:
    """Yield the outcomes in the blocks' order, holding only a few at a time."""
    called_off = threading.Event()

    def tick(pairs: int) -> None:
        if called_off.is_set():
            raise CancelledError
        advance(pairs)

    with _single_threaded_blas.held() if multiplies else nullcontext() as limit_this_thread:
        pool = ThreadPoolExecutor(threads, "rankgauge", limit_this_thread)
        pending: deque[Future[Outcome]] = deque()
        try:
            for block in blocks:
                pending.append(pool.submit(work, block, tick))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            called_off.set()
            # After an interruption a thread may be deep in the compiler; it ends at its next tick.
            pool.shutdown(wait=not pending, cancel_futures=True)
