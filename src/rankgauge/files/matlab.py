"""Reads MATLAB's files, and turns their structs, cells and text into the arrays that MATLAB shows."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.files import hdf5
from rankgauge.files.reading import StoredArray, StoredArrays, as_rectangle, check_claim, refused_entry

_ARRAY_CLASS = re.compile(r"|double|single|u?int\d+|logical|char|cell|struct|canonical empty")


def is_plain_hdf5(path: Path) -> bool:
    """Whether the file is HDF5 as h5py and Octave write it, without the header that MATLAB puts first."""
    with path.open("rb") as stream:
        return stream.read(4) == b"\x89HDF"


def is_hdf5(path: Path) -> bool:
    """Whether the file is of version 7.3, which is HDF5 inside."""
    from scipy.io.matlab import matfile_version

    return matfile_version(path)[0] == 2


def _object_entry(matlab_class: str, where: str) -> StoredArray:
    return refused_entry(
        f"{where} is a MATLAB object of class {matlab_class}, which only MATLAB can read. Save it as a plain "
        "array: double(x) or table2array(x) for numbers, and cellstr(x) for text."
    )


def _cells(parts: list[Any], shape: tuple[int, ...]) -> Any:
    """A cell array of strings is a list of names. Any other is opened by position, from 0."""
    if parts and all(
        isinstance(part, np.ndarray) and part.dtype.kind == "U" and part.size == 1 for part in parts
    ):
        return np.array([part.item() for part in parts]).reshape(shape)
    only_objects = parts and all(isinstance(part, StoredArray) for part in parts)
    return parts[0] if len(parts) == 1 or only_objects else dict(enumerate(parts))


def _plain(value: Any, where: str) -> Any:
    """What SciPy loaded, with structs as dicts."""
    from scipy.io.matlab import MatlabFunction, MatlabOpaque

    if isinstance(value, MatlabFunction):
        return _object_entry("function_handle", where)
    if isinstance(value, MatlabOpaque):  # Its record ends with the class, and a handle to the contents.
        return _object_entry(np.bytes_(value.item()[-2]).decode(), where)
    if not isinstance(value, np.ndarray):
        return value
    if fields := value.dtype.names:
        structs = [
            {name: _plain(struct[name], f"{where}.{name}") for name in fields} for struct in value.flat
        ]
        return _cells(structs, value.shape)
    if value.dtype == object:
        return _cells([_plain(part, where) for part in value.flat], value.shape)
    return np.char.rstrip(value) if value.dtype.kind == "U" else value


def _check_sizes(file: Any, path: Path) -> None:
    from scipy.io import whosmat

    for _, shape, kind in whosmat(file):
        item_bytes = {"sparse": 0, "double": 8, "single": 4, "cell": 8, "struct": 8}.get(kind, 1)
        check_claim(str(path), shape, item_bytes)


def _one_by_one(path: Path) -> dict[str, Any]:
    """The variables of a file with objects. SciPy cannot list those, and names each of them "None"."""
    from scipy.io import loadmat
    from scipy.io.matlab import MatlabOpaque
    from scipy.io.matlab._mio5 import varmats_from_mat  # SciPy 1.11 has no public name for it.

    with path.open("rb") as stream:
        parts: Any = varmats_from_mat(stream)
    loaded = {}
    for name, part in (pair for pair in parts if pair[0]):  # The nameless one holds the objects' contents.
        with suppress(TypeError):
            _check_sizes(part, path)
        value = loadmat(part)[name]
        misnamed = name == "None" and isinstance(value, MatlabOpaque)
        loaded[value.item()[0].decode() if misnamed else name] = value
    return loaded


def variables(path: Path) -> dict[str, Any]:
    """The contents of a file of version 5 to 7."""
    from scipy.io import loadmat

    try:
        _check_sizes(path, path)
    except TypeError:
        loaded = _one_by_one(path)
    else:
        loaded = loadmat(path)
    return {name: _plain(value, f"{path}:{name}") for name, value in loaded.items() if name[:2] != "__"}


def _class_of(node: Any) -> str:
    return np.bytes_(node.attrs.get("MATLAB_class", b"")).decode()


def _hdf5_shape(node: Any) -> tuple[int, ...]:
    if "MATLAB_sparse" in node.attrs:
        return int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1
    return (0, 0) if node.attrs.get("MATLAB_empty") else tuple(node.shape[::-1])


def _hdf5_value(node: Any, where: str) -> Array:
    """Version 7.3 stores columns first, so every array is turned back."""
    from scipy.sparse import csc_array

    shape = _hdf5_shape(node)
    if "MATLAB_sparse" in node.attrs and "data" in node:
        sparse = csc_array(
            (node["data"][()], node["ir"][()].astype(int), node["jc"][()].astype(int)), (shape[0], shape[1])
        )
        sparse.check_format()
        return np.asarray(sparse.toarray())
    if "MATLAB_sparse" in node.attrs or 0 in shape:
        return np.zeros(shape)
    values = np.asarray(node[()]).T
    if _class_of(node) == "char":
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le").rstrip() for row in values])
    if values.dtype == object:  # a cell array, or one field of an array of structs
        return as_rectangle([_hdf5_cell(node.file[cell], where) for cell in values.flat], where)
    return values


def _hdf5_cell(node: Any, where: str) -> Array:
    if _is_object(node):
        return _object_entry(_class_of(node), where).load()
    if _is_struct(node):
        raise InputError(f"{where} holds structs in its cells. Save the field that you need as an array.")
    return _hdf5_value(node, where).squeeze()


def _is_struct(node: Any) -> bool:
    return not hasattr(node, "shape") and "MATLAB_sparse" not in node.attrs


def _is_object(node: Any) -> bool:
    """Whether the node stands for an object. It then holds only a handle, which looks like a few numbers."""
    # An object of MATLAB's old kind, marked 2, is a struct under another name.
    marked = node.attrs.get("MATLAB_object_decode", 2) != 2
    return bool(marked or not (_is_struct(node) or _ARRAY_CLASS.fullmatch(_class_of(node))))


def _hdf5_entry(node: Any, where: str) -> StoredArray | None:
    if _is_object(node):
        return _object_entry(_class_of(node), where)
    if _is_struct(node):
        return None
    entry = hdf5.lazily(node, _hdf5_shape(node), where, partial(_hdf5_value, where=where))
    return entry._replace(sparse="MATLAB_sparse" in node.attrs)


def hdf5_entries(path: Path) -> StoredArrays:
    """The contents of a file of version 7.3."""
    return hdf5.entries(path, _hdf5_entry)
