"""Users' arrays and tensors, as read-only NumPy arrays. No tensor library is ever imported here."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankgauge.errors import InputError

Array = NDArray[Any]


def is_instance(value: object, library: str, name: str) -> bool:
    """Whether `value` is a `library.name`. If the user never imported the library, it cannot be."""
    return isinstance(value, getattr(sys.modules.get(library), name, ()))


def is_tensor(value: object) -> bool:
    return is_instance(value, "torch", "Tensor")


def on_accelerator(value: Any) -> bool:
    return is_tensor(value) and bool(value.is_cuda)


def is_sparse(value: object) -> bool:
    return any(is_instance(value, "scipy.sparse", name) for name in ("sparray", "spmatrix"))


def read_only(array: Array) -> Array:
    """A view that nothing can write through. It also keeps kernels to one compiled signature."""
    view = array.view()
    view.flags.writeable = False
    return view


def _unwrapped(value: Any) -> Any:
    if isinstance(value, list | tuple):  # First, since a table may have many such rows.
        return [_unwrapped(row) for row in value] if value and not np.isscalar(value[0]) else value
    if is_tensor(value):
        value = value.detach().cpu().to_dense()
        return (value.float() if value.is_floating_point() and value.itemsize < 4 else value).numpy()
    if is_instance(value, "mindspore", "Tensor"):
        return (value.float() if "bfloat" in str(value.dtype).lower() else value).asnumpy()
    if is_sparse(value):
        return value.toarray()
    return value


def may_be_rounded(array: Array) -> bool:
    """Whether it holds floats so large that neighbouring whole numbers become the same float."""
    return array.dtype.kind == "f" and np.abs(array).max(initial=0) >= 2.0 ** (
        np.finfo(array.dtype).nmant + 1
    )


def _is_whole(floats: Array) -> Array:
    return np.asarray(np.isfinite(floats) & (floats == np.round(floats)))


def _exact_integers(numbers: Array) -> Array:
    """Whole numbers as int64 where that holds them all, else as uint64, else as Python's integers."""
    integers = [int(number) for number in numbers.flat]
    least, greatest = min(integers), max(integers)
    fitting = (
        kind
        for kind in (np.int64, np.uint64)
        if np.iinfo(kind).min <= least <= greatest <= np.iinfo(kind).max
    )
    return np.array(integers, next(fitting, object)).reshape(numbers.shape)


def _from_list(values: Any) -> Array:
    """NumPy alone makes floats of [5, 2**63 + 1], in which neighbouring ids are equal."""
    array = np.array(values)
    if array.dtype == np.float64 and may_be_rounded(array) and _is_whole(array).all():
        given = np.array(values, object)
        if any(isinstance(number, int | np.integer) and abs(int(number)) >= 2**53 for number in given.flat):
            return _exact_integers(given)
    return array


def holds_long_integers(array: Array) -> bool:
    """Whether it holds whole numbers that no 64-bit type has room for, such as 128-bit hashes."""
    if array.dtype != object or not array.size:
        return False
    return all(isinstance(value, int | np.integer) for value in array.flat)


def concatenated(parts: Sequence[Array]) -> Array:
    """`np.concatenate`, except that no integer is rounded, as it would be between int64 and uint64."""
    joined = np.concatenate(parts)
    if joined.dtype.kind == "f" and any(part.dtype.kind in "iu" for part in parts):
        return _from_list([row for part in parts for row in part.tolist()])
    return joined


def as_array(value: Any, name: str) -> Array:
    if is_instance(value, "numpy.ma", "MaskedArray") and value.mask.any():
        raise InputError(f"{name} has masked entries. Fill them, or remove those rows.")
    try:
        unwrapped = _unwrapped(value)
        array = _from_list(unwrapped) if isinstance(unwrapped, list | tuple) else np.asarray(unwrapped)
        if array.dtype == object or array.dtype.kind == "T":
            value = array.tolist()
            array = _from_list(value)
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} is not an array with rows of equal length: {error}") from error
    if array.dtype.kind == "U" and isinstance(value, list):  # NumPy spells a NaN among strings as "nan".
        for row in np.flatnonzero(array.ravel() == "nan")[:1]:
            if not isinstance(np.array(value, object).flat[row], str):
                raise InputError(f"{name} row {row} holds NaN. Give it a value, or remove the row.")
    if array.dtype.type.__module__ == "ml_dtypes":  # JAX's bfloat16 and float8
        array = array.astype(np.float32)
    return read_only(array)


def check_table(shape: tuple[int, ...], name: str) -> None:
    if len(shape) != 2:
        mend = (
            " For one item pass [row]; for one value per item, array[:, None]."
            if len(shape) == 1 and shape[0]
            else ""
        )
        raise InputError(f"{name} must have two dimensions, a row per item, but has shape {shape}.{mend}")
    if 0 in shape:
        raise InputError(f"{name} is empty: its shape is {shape}.")


def as_table(value: Any, name: str) -> Any:
    """Rows of real numbers: a NumPy array, or a tensor that was on a GPU and stays there."""
    if on_accelerator(value):
        check_table(tuple(value.shape), name)
        return value.detach()
    array = as_array(value, name)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, but holds {kind_of(array)}.")
    check_table(array.shape, name)
    return array


def as_vector(value: Any, name: str) -> Array:
    """One value per item. A single row or column will do."""
    array = as_array(value, name)
    if array.size == 0:
        raise InputError(f"{name} is empty.")
    if array.ndim == 0 or array.size != max(array.shape):
        raise InputError(f"{name} must hold one value per item, but has shape {array.shape}.")
    return array.reshape(-1)


def as_integers(array: Array, name: str) -> Array:
    """Whole numbers of any size, such as ids. They are int64 wherever that holds them all."""
    if holds_long_integers(array):
        return _exact_integers(array)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold whole numbers, but holds {kind_of(array)}.")
    if array.dtype.kind == "f":
        for place in np.argwhere(~_is_whole(array))[:1]:
            found = array[tuple(place)]
            shown = "NaN" if np.isnan(found) else found
            raise InputError(f"{name} must hold whole numbers, but row {place[0]} holds {shown}.")
        if int(np.abs(array).max(initial=0)) >= 2**63:
            raise InputError(
                f"{name} holds floats as large as {np.abs(array).max():g}, whose last digits are lost. "
                "Give them as integers or strings."
            )
    if array.dtype.kind == "u" and int(array.max(initial=0)) >= 2**63:
        return array.astype(np.uint64, copy=False)
    return array.astype(np.int64, copy=False)


def as_whole(array: Array, name: str) -> Array:
    """Indices or counts, as int64. Unsigned indices are padded with 2**64 - 1, which is their -1."""
    integers = as_integers(array, name)
    if integers.dtype != np.int64:
        for number in integers.ravel().tolist():
            if not -(2**63) <= number < 2**63 and (number != 2**64 - 1 or integers.dtype == object):
                raise InputError(f"{name} holds {number}, which is too large for an index or a count.")
    return integers.astype(np.int64, copy=False)


def kind_of(array: Array) -> str:
    if holds_long_integers(array):
        return "integers beyond 64 bits"
    kinds = {"U": "strings", "S": "strings", "c": "complex numbers", "O": "objects or missing values"}
    return kinds.get(array.dtype.kind, f"values of type {array.dtype}")
