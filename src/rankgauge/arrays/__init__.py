"""Users' arrays and tensors, as read-only NumPy arrays. No tensor library is ever imported here."""

import sys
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
    if is_tensor(value):
        value = value.detach().cpu().to_dense()
        return (value.float() if value.is_floating_point() and value.itemsize < 4 else value).numpy()
    if is_instance(value, "mindspore", "Tensor"):
        return (value.float() if "bfloat" in str(value.dtype).lower() else value).asnumpy()
    if is_sparse(value):
        return value.toarray()
    if isinstance(value, list | tuple) and value and not np.isscalar(value[0]):
        return [_unwrapped(row) for row in value]
    return value


def as_array(value: Any, name: str) -> Array:
    if is_instance(value, "numpy.ma", "MaskedArray") and value.mask.any():
        raise InputError(f"{name} has masked entries. Fill them, or remove those rows.")
    try:
        array = np.asarray(_unwrapped(value))
        if array.dtype == object or array.dtype.kind == "T":
            value = array.tolist()
            array = np.array(value)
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


def as_whole(array: Array, name: str) -> Array:
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold whole numbers, but holds {kind_of(array)}.")
    if array.dtype.kind == "f":
        wrong = np.argwhere(~(np.abs(array) < np.float64(2**63)) | (array != np.round(array)))
        if len(wrong):
            found = array[tuple(wrong[0])]
            shown = "NaN" if np.isnan(found) else found
            raise InputError(f"{name} must hold whole numbers, but row {wrong[0][0]} holds {shown}.")
    return array.astype(np.int64, copy=False)


def kind_of(array: Array) -> str:
    kinds = {"U": "strings", "S": "strings", "c": "complex numbers", "O": "objects or missing values"}
    return kinds.get(array.dtype.kind, f"values of type {array.dtype}")
