"""Progress bars for long work, on stderr."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_PATIENCE = 1.0  # seconds before a bar appears by itself
_under_overall_bar = ContextVar("under_overall_bar", default=False)


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def progress_bar(
    label: str, total: int, wanted: bool | None, done: int = 0
) -> Iterator[Callable[[int], None]]:
    """Yield a function that any thread may call with an amount of work just finished."""
    if _under_overall_bar.get() or wanted is False or (wanted is None and not _is_interactive()):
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
    """One bar for many pieces of work, whose separate bars are then hidden."""
    # It appears at once, since the first piece may take long.
    with progress_bar(label, total, _is_interactive() if wanted is None else wanted) as advance:
        advance(0)
        token = _under_overall_bar.set(True)
        try:
            yield advance
        finally:
            _under_overall_bar.reset(token)
