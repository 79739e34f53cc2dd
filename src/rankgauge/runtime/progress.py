"""Signs of life during long work, on stderr."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_PATIENCE = 1.0  # seconds before a bar appears by itself
_covered = ContextVar("covered", default=False)


def _watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def progress_bar(
    label: str, total: int, wanted: bool | None, done: int = 0
) -> Iterator[Callable[[int], None]]:
    """Yield a function that any thread may call with an amount of work just finished."""
    if _covered.get() or wanted is False or (wanted is None and not _watched()):
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    bar = Progress(console=console, transient=console.is_terminal, redirect_stdout=False)
    task, lock = bar.add_task(label, total=total, completed=done), threading.Lock()
    due = time.monotonic() + (0 if wanted else _PATIENCE)

    def advance(amount: int) -> None:
        with lock:
            if time.monotonic() >= due:
                bar.start()
            bar.advance(task, amount)

    try:
        yield advance
    finally:
        with lock:
            due = float("inf")
            if bar.live.is_started:
                bar.stop()


@contextmanager
def overall_bar(label: str, total: int, wanted: bool | None) -> Iterator[Callable[[int], None]]:
    """One bar for many pieces of work, which then show none of their own."""
    # It appears at once, since the first piece may take long.
    with progress_bar(label, total, _watched() if wanted is None else wanted) as advance:
        advance(0)
        token = _covered.set(True)
        try:
            yield advance
        finally:
            _covered.reset(token)
