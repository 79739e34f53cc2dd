"""Blocks of work on a pool of threads that Ctrl-C can stop."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from rankgauge.errors import whole_number

Block = TypeVar("Block")
Outcome = TypeVar("Outcome")

# Work calls this between tiles with the number of pairs just scored. It raises once the run is called off.
Tick = Callable[[int], None]

_PROCESS_CGROUPS, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def no_tick(pairs: int) -> None:
    """The tick of work that nobody watches."""


def _cpu_quotas() -> Iterator[int]:
    """How many cores' worth of time this process's Linux cgroup allows, and each cgroup above it."""
    try:
        memberships = [line.split(":", 2) for line in _PROCESS_CGROUPS.read_text().splitlines()]
    except OSError:
        return
    for _, controllers, group in memberships:
        if not controllers:  # cgroup v2
            root, files = _CGROUP_ROOT, ["cpu.max"]
        elif "cpu" in controllers.split(","):  # cgroup v1
            root, files = _CGROUP_ROOT / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        innermost = PurePosixPath(group.lstrip("/"))
        for folder in (innermost, *innermost.parents):
            # Without a quota the files are missing, or say "max" or -1.
            with suppress(OSError, ValueError):
                words = " ".join((root / folder / file).read_text() for file in files).split()
                quota, period = map(int, words)
                if quota > 0:
                    yield math.ceil(quota / period)


def thread_count(threads: int | None) -> int:
    """The number asked for. By default, the least of the usable cores, the CPU quota and OMP_NUM_THREADS."""
    if threads is not None:
        return whole_number(threads, "threads")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limits = [cores, *_cpu_quotas()]
    # OpenMP takes a number for each level of nesting, as in "4,2", and ignores what it cannot read.
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if outermost.isdecimal() and int(outermost) > 0:
        limits.append(int(outermost))
    return min(limits)


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


class _SingleThreadedBlas:
    """Keeps BLAS from starting more threads inside the pool's threads.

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
    """Run `work` on each block in a pool of threads. Yield the outcomes in order, holding few at a time.

    `multiplies` says that the work calls BLAS, which is then kept to one thread for each of the pool's.
    """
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
