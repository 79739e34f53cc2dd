"""What every reader shares: its options, its limits, and how a failure is reported."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rankgauge.errors import InputError


class UnreadableError(InputError):
    """The file as a whole cannot be read, as against one odd value in it."""


class NeedsPickleError(InputError):
    """Only --allow-pickle would read this."""


class NotTextError(InputError):
    """The bytes are not text in the given encoding."""


@dataclass(frozen=True)
class ReadOptions:
    allow_pickle: bool = False
    encoding: str = "utf-8"
    # These two settle only what a table's content leaves open.
    header: bool | None = None
    index_column: bool | None = None


def memory_bytes() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 1 << 40


def check_claim(where: str, shape: tuple[int, ...], item_bytes: int) -> None:
    claimed = math.prod(map(int, shape)) * item_bytes
    if claimed > memory_bytes():
        raise UnreadableError(
            f"{where} claims an array of shape {shape}, {claimed / 1e9:,.0f} GB, which is more than this "
            f"machine's {memory_bytes() / 1e9:.0f} GB of memory. If that is right, save it as .npy, which "
            "is mapped."
        )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Each library fails in its own ways. All of them become one line, with the library's reason."""
    try:
        yield
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except MemoryError as error:
        raise UnreadableError(f"{path} claims more data than memory holds.") from error
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply to be read.") from error
    except Exception as error:
        reason = (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(".")
        # These come from whole files too, such as a pickle of a class that is not installed here.
        unsupported = isinstance(error, ImportError | AttributeError | NotImplementedError)
        guess = "" if unsupported else " It may be cut off, or in another format than its name says."
        raise UnreadableError(f"Cannot read {path}: {reason}.{guess}") from error


def read_text(path: Path, encoding: str) -> str:
    with reading(path):
        try:
            text = path.read_text(encoding=encoding).removeprefix("\ufeff")
        except LookupError as error:
            raise InputError(f"Unknown --encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from error
        except UnicodeError as error:
            raise NotTextError(
                f"{path} is not {encoding} text. Name its encoding, as in --encoding cp1252 or --encoding "
                "utf-16."
            ) from error
    if "\0" in text:
        raise NotTextError(
            f"{path} holds NUL bytes, so it is not {encoding} text. If it is UTF-16, pass --encoding utf-16."
        )
    if not text or text.isspace():
        raise InputError(f"{path} is empty.")
    return text
