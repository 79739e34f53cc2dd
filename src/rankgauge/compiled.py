"""The one way kernels are compiled.

Numba's cache notices changes only in a kernel's own file, so a kernel never calls one in another file.
"""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.core import event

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


def _compile(function: Function, **options: Any) -> Function:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(Function, njit(cache=True, **options)(function))
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return cast(Function, njit(**options)(function))


def kernel(function: Function) -> Function:
    return _compile(function)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be split across vector lanes. The split depends on the length alone."""
    return _compile(function, fastmath={"reassoc", "contract"})
