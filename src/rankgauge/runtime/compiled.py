"""Kernels: functions that Numba compiles to machine code at their first call, and keeps on disk.

The cache notices changes only in the file that defines a kernel, so no kernel calls one in another file.
"""

import logging
import pickle
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import config, njit
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.extending import register_jitable

from rankgauge.errors import InputError

# Numba compiles a helper again for each integer type it is given, so kernels widen theirs with this.
int64 = cast(Callable[[Any], int], np.int64)

Function = TypeVar("Function", bound=Callable[..., Any])


class _CompilationNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, started: Any) -> None:
        # This hears of every function that Numba compiles, the user's too, and must never fail on one.
        function = getattr(started.data.get("dispatcher"), "py_func", None)
        if not self.said and str(getattr(function, "__module__", "")).startswith("rankgauge."):
            self.said = True
            logging.getLogger("rankgauge").warning(
                "rankgauge is compiling its kernels for this machine. This takes a few seconds, once."
            )

    def on_end(self, ended: Any) -> None:
        """Only the wait needs explaining."""


event.register("numba:compile", _CompilationNotice())


class _KernelFiles(IndexDataCacheFile):  # type: ignore[misc]
    """A kernel's compiled code on disk, in one file for each signature and kind of CPU.

    Numba's class numbers such files in a shared index, without a lock. Two processes can take the same
    number, and the index then leads one of them to the other's code for good. Here there is no index. A file
    begins with a hash of its code and of all that the code was compiled for, and is used only if that fits.
    """

    def _path(self, key: tuple[Any, ...]) -> Path:
        # The source is not in the name, so that a newer version's code replaces the older file.
        signature, cpu, _ = key
        name = sha256(repr((self._version, signature, cpu)).encode()).hexdigest()[:16]
        return Path(self._index_path).with_suffix(f".{name}.kernel")

    def _hash(self, key: tuple[Any, ...], code: bytes) -> bytes:
        return sha256(repr((self._version, self._source_stamp, key)).encode() + code).digest()

    def load(self, key: tuple[Any, ...]) -> Any:
        content = self._path(key).read_bytes()
        code = content[sha256().digest_size :]
        return pickle.loads(code) if content.startswith(self._hash(key, code)) else None

    def save(self, key: tuple[Any, ...], compiled: Any) -> None:
        # Last come the Python environments of the functions that a kernel calls. Only one that holds
        # Python objects is needed, and the others would import much of Numba's compiler on loading.
        *rest, environments = compiled
        code = self._dump((*rest, tuple(each for each in environments if each.consts)))
        with self._open_for_write(str(self._path(key))) as file:  # It appears whole, by a rename.
            file.write(self._hash(key, code) + code)


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache on disk, except that a damaged file or a full disk costs only a compilation."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file.__class__ = _KernelFiles

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's method first imports its whole compiler and SciPy's BLAS, which takes a third of a small
        # evaluation's time. Code that is compiled already needs only the runtime.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception:  # The file may be missing, and unpickling can raise anything.
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


class _Interruptible(CPUDispatcher):  # type: ignore[misc]
    """Numba turns a Ctrl-C into a SystemError if it comes during a kernel that returns an array."""

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        try:
            return super().__call__(*arguments, **named)
        except SystemError as error:
            cause: BaseException | None = error
            while isinstance(cause, SystemError):
                cause = cause.__cause__
            if isinstance(cause, KeyboardInterrupt):
                raise cause from None
            raise


def _refuse(*arguments: Any) -> None:
    raise InputError("NUMBA_DISABLE_JIT is set, but rankgauge's kernels run only when compiled. Unset it.")


def _compile(function: Function, **options: Any) -> Function:
    if config.DISABLE_JIT:  # What needs no kernel, such as reading saved results, still works.
        return cast(Function, _refuse)
    dispatcher = njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    dispatcher.__class__ = _Interruptible
    with suppress(RuntimeError):  # No folder is writable, so each process compiles for itself.
        dispatcher._cache = _KernelCache(function)  # as cache=True does with Numba's class
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile the function. It releases the GIL, so several threads can run it at once."""
    return _compile(function)


def kernel_part(function: Function) -> Function:
    """A function that only kernels call. It needs no entry from Python, which is slow to compile."""
    return cast(Function, register_jitable(error_model="numpy")(function))


def approximating_kernel(function: Function) -> Function:
    """A kernel whose sums may be added in any order. Only a tile, which has a bound, may depend on one."""
    return _compile(function, fastmath={"reassoc"})
