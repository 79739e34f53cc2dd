"""MATLAB's own types, as the arrays that a MATLAB user sees."""

from pathlib import Path
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.files.reading import check_claim


def is_plain_hdf5(path: Path) -> bool:
    """As h5py and Octave write it. MATLAB puts a header of its own before the signature."""
    with path.open("rb") as stream:
        return stream.read(4) == b"\x89HDF"


def is_hdf5(path: Path) -> bool:
    from scipy.io.matlab import matfile_version

    return matfile_version(path)[0] == 2


def _cells(parts: list[Any], shape: tuple[int, ...]) -> Any:
    """A cell array of strings is a list of names. Any other is opened by position, from 0."""
    if parts and all(
        isinstance(part, np.ndarray) and part.dtype.kind == "U" and part.size == 1 for part in parts
    ):
        return np.array([part.item() for part in parts]).reshape(shape)
    return parts[0] if len(parts) == 1 else dict(enumerate(parts))


def _plain(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.names:
        structs = [{name: _plain(struct[name]) for name in value.dtype.names} for struct in value.flat]
        return _cells(structs, value.shape)
    if value.dtype == object:
        return _cells([_plain(part) for part in value.flat], value.shape)
    return np.char.rstrip(value) if value.dtype.kind == "U" else value


def variables(path: Path) -> dict[str, Any]:
    """The contents of a file of version 5 to 7."""
    from scipy.io import loadmat, whosmat

    for _, shape, kind in whosmat(path):
        check_claim(
            str(path), shape, {"sparse": 0, "double": 8, "single": 4, "cell": 8, "struct": 8}.get(kind, 1)
        )
    loaded = loadmat(path)
    return {name: _plain(value) for name, value in loaded.items() if not name.startswith("__")}


def hdf5_shape(node: Any) -> tuple[int, ...]:
    if "MATLAB_sparse" in node.attrs:
        return int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1
    return (0, 0) if node.attrs.get("MATLAB_empty") else tuple(node.shape[::-1])


def hdf5_value(node: Any) -> Array:
    """Version 7.3 stores columns first, so every array is turned back."""
    from scipy.sparse import csc_array

    shape, kind = hdf5_shape(node), np.bytes_(node.attrs.get("MATLAB_class", b""))
    if "MATLAB_sparse" in node.attrs and "data" in node:
        sparse = csc_array(
            (node["data"][()], node["ir"][()].astype(int), node["jc"][()].astype(int)), (shape[0], shape[1])
        )
        sparse.check_format()
        return np.asarray(sparse.toarray())
    if "MATLAB_sparse" in node.attrs or 0 in shape:
        return np.zeros(shape)
    values = np.asarray(node[()]).T
    if kind == b"char":
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le").rstrip() for row in values])
    if kind == b"cell":
        return np.array([hdf5_value(node.file[cell]).squeeze() for cell in values.flat])
    return values
