"""What every reader of files shares: its options, its errors, and the arrays that it yields."""

import gzip
import io
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import Array, as_array, kind_of
from rankgauge.errors import InputError

# Runs and corpora shrink 3 to 30 times under gzip. A file made to fill the memory shrinks 1,000 times.
GZIP_MOST_GROWTH = 200
GZIP_ALWAYS_READ = 32_000_000  # characters
_CHUNK = 1 << 16  # characters; the cells of that many stay in the processor's cache


class UnreadableError(InputError):
    """The whole file cannot be read, and not just one array in it."""


class NeedsPickleError(InputError):
    """Only --allow-pickle would read this."""


class NotTextError(InputError):
    """The bytes are not text in the given encoding."""


@dataclass(frozen=True)
class ReadOptions:
    """The flags that say how to read files."""

    allow_pickle: bool = False
    encoding: str = "utf-8"
    # These two settle only what a table's content leaves open.
    header: bool | None = None
    index_column: bool | None = None


def memory_bytes() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 1 << 40


def check_claim(where: str, shape: tuple[int, ...], item_bytes: int) -> None:
    """Refuse an array whose shape, as the file's header gives it, would not fit in memory."""
    claimed = math.prod(map(int, shape)) * item_bytes
    if claimed > memory_bytes():
        raise UnreadableError(
            f"{where} claims an array of shape {shape}, {claimed / 1e9:,.0f} GB, which is more than this "
            f"machine's {memory_bytes() / 1e9:.0f} GB of memory. If that is right, save it as .npy, which "
            "is mapped."
        )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn any library's failure to read the file into a one-line `InputError` with its reason."""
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


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def format_suffix(path: Path) -> str:
    """The suffix that tells the format, in lower case: ".json" for run.json and for run.json.gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def text_chunks(path: Path, encoding: str) -> Iterator[str]:
    """The text of a file, which may be gzipped, a piece at a time. Every kind of line end becomes \\n."""
    length, blank = 0, True
    with reading(path), path.open("rb") as file:
        try:
            stream = io.TextIOWrapper(gzip.GzipFile(fileobj=file) if is_gzipped(path) else file, encoding)
            while chunk := stream.read(_CHUNK):
                chunk = chunk if length else chunk.removeprefix("\ufeff")
                length += len(chunk)
                blank = blank and not chunk.strip()
                if "\0" in chunk:
                    raise NotTextError(
                        f"{path} holds NUL bytes, so it is not {encoding} text. If it is UTF-16, pass "
                        "--encoding utf-16."
                    )
                if is_gzipped(path) and length > max(GZIP_ALWAYS_READ, GZIP_MOST_GROWTH * file.tell()):
                    raise UnreadableError(
                        f"{path} unpacks to more than {GZIP_MOST_GROWTH} times its size, which is the limit. "
                        "If you trust it, unpack it first."
                    )
                yield chunk
        except LookupError as error:
            raise InputError(f"Unknown --encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from error
        except UnicodeError as error:
            raise NotTextError(
                f"{path} is not {encoding} text. Name its encoding, as in --encoding cp1252 or --encoding "
                "utf-16."
            ) from error
        except EOFError as error:
            raise UnreadableError(f"{path} is cut off: its gzipped data end too early.") from error
    if blank:
        raise InputError(f"{path} is empty.")


def read_text(path: Path, encoding: str) -> str:
    return "".join(text_chunks(path, encoding))


def line_blocks(chunks: Iterable[str]) -> Iterator[tuple[int, str]]:
    """The same text in blocks of whole lines that end in \\n, each with the number of its first line."""
    number = 1
    pending: list[str] = []
    for chunk in chunks:
        lines, line_end, rest = chunk.rpartition("\n")
        if line_end:
            yield number, "".join([*pending, lines, line_end])
            number, pending = number + lines.count("\n") + 1, []
        pending.append(rest)
    if any(pending):
        yield number, "".join([*pending, "\n"])


class StoredArray(NamedTuple):
    """One array in a container. Its values are loaded only if they are asked for."""

    shape: tuple[int, ...]
    load: Callable[[], Array]
    sparse: bool = False  # whether the file leaves out the zeros, which loading fills in
    linked_files: tuple[Path, ...] = ()  # other files that hold its values


StoredArrays = Iterator[tuple[str, StoredArray]]


class RaggedError(InputError):
    """The rows differ in length. Whoever asked for lists of indices can still pad them."""

    def __init__(self, rows: Sequence[Any], where: str) -> None:
        other = next(number for number, row in enumerate(rows) if len(row) != len(rows[0]))
        super().__init__(
            f"{where} is no matrix: row {other} has {len(rows[other])} values, but row 0 has {len(rows[0])}."
        )
        self.rows = rows


class UnevenTablesError(InputError):
    """Equally wide tables of different heights. Whoever asked for tokens can still pad them."""

    def __init__(self, tables: Sequence[Array], where: str) -> None:
        super().__init__(
            f"{where} is a list of {len(tables)} tables of different heights, not one array. If each holds "
            "an item's tokens, pass --measure maxsim."
        )
        self.tables = tables

    def padded(self) -> Array:
        """With rows of zeros, which MaxSim takes for padding."""
        shape = len(self.tables), max(map(len, self.tables)), self.tables[0].shape[1]
        padded = np.zeros(shape, np.result_type(*{table.dtype for table in self.tables}))
        for rows, table in zip(padded, self.tables, strict=True):
            rows[: len(table)] = table
        return padded


def as_rectangle(value: Any, where: str) -> Array:
    """The value as an array. Rows of numbers that differ in length raise `RaggedError`."""
    try:
        return as_array(value, where)
    except InputError:
        if not isinstance(value, list | tuple | np.ndarray):
            raise
        rows = [as_array(row, where) for row in value]
        are_vectors = all(is_vector(row.shape) for row in rows)
        if not are_vectors and all(row.ndim == 2 and row.shape[1] == rows[0].shape[-1] for row in rows):
            raise UnevenTablesError(rows, where) from None
        if len({row.size for row in rows}) == 1 or not are_vectors:
            raise
    for number, row in enumerate(rows):
        if row.dtype.kind not in "iuf":
            raise InputError(f"{where} has rows of unequal length, and row {number} holds {kind_of(row)}.")
    raise RaggedError([row.ravel().tolist() for row in rows], where)


def is_vector(shape: tuple[int, ...]) -> bool:
    """A single row or column counts too, since MATLAB has no other vectors."""
    return sum(length > 1 for length in shape) <= 1


def refused_entry(reason: str) -> StoredArray:
    """Something that cannot be read. It stops only a command that asks for it."""

    def load() -> Array:
        raise InputError(reason)

    return StoredArray((), load)
