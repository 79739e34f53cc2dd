"""Signs of life during long work, on stderr."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_PATIENCE = 1.0  # seconds before a bar appears by itself


def _watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def progress_bar(
    label: str, total: int, wanted: bool | None, done: int = 0
) -> Iterator[Callable[[int], None]]:
    """Yield a function that any thread may call with an amount of work just finished."""
    if wanted is False or (wanted is None and not _watched()):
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
