"""Reads files that hold named arrays, such as .npz, .mat and .json. Each format has a reader in `READERS`.

The key of a nested array has a dot between its levels, as in `result.query`.
"""

import json
import pickle
import re
import warnings
import zipfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import IO, Any, Final

import numpy as np

from rankgauge.arrays import Array, as_array, is_sparse
from rankgauge.errors import InputError, import_extra
from rankgauge.files import hdf5, matlab
from rankgauge.files.reading import (
    NeedsPickleError,
    NotTextError,
    ReadOptions,
    StoredArray,
    StoredArrays,
    as_rectangle,
    check_claim,
    format_suffix,
    read_text,
    reading,
)

# Python 2 pickled an array's data as a str, and only this encoding gives its bytes back.
_PICKLED_TEXT: Final = "latin1"
_TEXT_SUFFIXES = (
    ".csv",
    ".tsv",
    ".txt",
    ".json",
    ".jsonl",
    ".lst",
    ".list",
    ".token",
    ".trec",
    ".run",
    ".qrels",
)


def _needs_pickle(where: object) -> InputError:
    return NeedsPickleError(
        f"{where} holds pickled objects, which can run code. If you trust it, pass --allow-pickle."
    )


def _decoded(array: Array) -> Array:
    """Arrays of bytes, as the text or the numbers that they stand for."""
    if array.dtype.kind == "S":
        return np.char.decode(array, "utf-8", "surrogateescape")
    # NumPy and HDF5 have no bfloat16, so it is saved as two opaque bytes: the top half of a float32.
    if array.dtype.kind == "V" and array.dtype.itemsize == 2 and array.dtype.names is None:
        return np.asarray((array.view("<u2").astype(np.uint32) << 16).view(np.float32))
    return array


def _shape_of(value: Any) -> tuple[int, ...]:
    if isinstance(value, list | tuple):
        return (len(value), *_shape_of(value[0])) if value else (0,)
    return tuple(getattr(value, "shape", ()))


def _flattened(value: Any, key: str, path: Path) -> StoredArrays:
    """An entry for each array within a loaded object, such as a dict of dicts."""
    if isinstance(value, StoredArray):
        yield key, value
        return
    if isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 0:
        value = value.item()
    if isinstance(value, np.ndarray) and value.dtype.names:
        value = {name: value[name] for name in value.dtype.names}
    if isinstance(value, list | tuple) and len({getattr(part, "shape", None) for part in value}) > 1:
        value = dict(enumerate(value))
    if isinstance(value, Mapping):
        for name, part in value.items():
            yield from _flattened(part, f"{key}.{name}" if key else str(name), path)
        return
    where, shape = f"{path}:{key}".rstrip(":"), tuple(getattr(value, "shape", ()))

    def load() -> Array:
        if not isinstance(value, np.ndarray):  # A sparse or expanded tensor is far smaller than its shape.
            check_claim(where, shape, getattr(value, "itemsize", 8))
        return as_rectangle(value, where)

    yield key, StoredArray(_shape_of(value), load, is_sparse(value))


def _npy_header(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    first_version = np.lib.format.read_magic(stream) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if first_version else np.lib.format.read_array_header_2_0
    shape, _, dtype = read(stream)
    return shape, dtype


def read_npy(path: Path, options: ReadOptions) -> StoredArrays:
    with path.open("rb") as stream:
        shape, dtype = _npy_header(stream)
        held = path.stat().st_size - stream.tell()
    if dtype.hasobject and not options.allow_pickle:
        raise _needs_pickle(path)
    if held < np.prod(shape, dtype=float) * dtype.itemsize and not dtype.hasobject:
        check_claim(str(path), shape, dtype.itemsize)
        raise InputError(
            f"{path} is cut off: it claims shape {shape} of {dtype}, but holds only {held} bytes of data."
        )
    mapped = not dtype.hasobject and 0 not in shape
    return _flattened(
        np.load(path, "r" if mapped else None, options.allow_pickle, encoding=_PICKLED_TEXT), "", path
    )


def read_npz(path: Path, options: ReadOptions) -> StoredArrays:
    def load(member: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        if dtype.hasobject and not options.allow_pickle:
            raise _needs_pickle(f"{path}:{member.removesuffix('.npy')}")
        check_claim(str(path), shape, dtype.itemsize)
        with zipfile.ZipFile(path) as archive, archive.open(member) as stream:
            return np.lib.format.read_array(stream, options.allow_pickle, {"encoding": _PICKLED_TEXT})

    with zipfile.ZipFile(path) as archive:
        for member in (name for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(member) as stream:
                shape, dtype = _npy_header(stream)
            key, loader = member.removesuffix(".npy"), partial(load, member, shape, dtype)
            if dtype.hasobject and options.allow_pickle:
                yield from _flattened(loader(), key, path)
            else:
                yield key, StoredArray(shape, loader)


def read_pickle(path: Path, options: ReadOptions) -> StoredArrays:
    if not options.allow_pickle:
        raise _needs_pickle(path)
    with path.open("rb") as stream:
        return _flattened(pickle.load(stream, encoding=_PICKLED_TEXT), "", path)


def read_torch(path: Path, options: ReadOptions) -> StoredArrays:
    torch = import_extra("torch", "torch", f"Reading {path}")
    if torch.__version__ < (2, 6) and not options.allow_pickle:  # CVE-2025-32434
        raise NeedsPickleError(
            f"Reading {path} can run code in PyTorch {torch.__version__}, even as weights only. Upgrade to "
            "PyTorch 2.6 or later, or pass --allow-pickle if you trust the file."
        )
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_claim(str(path), (sum(member.file_size for member in archive.infolist()),), 1)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # It warns of a pickle protocol, and then fails on it.
            saved = torch.load(path, map_location="cpu", weights_only=not options.allow_pickle)
    except pickle.UnpicklingError as error:
        if options.allow_pickle:
            raise
        # PyTorch wraps its loader's reason in a page of advice for programmers.
        reason = re.split(r"\. |\n", str(error.__context__ or error).strip())[0]
        raise NeedsPickleError(
            f"PyTorch cannot read {path} as weights only ({reason}). If you trust it, pass --allow-pickle, "
            "which can run code."
        ) from error
    return _flattened(saved, "", path)


def read_hdf5(path: Path, options: ReadOptions) -> StoredArrays:
    return hdf5.entries(path)


def read_mat(path: Path, options: ReadOptions) -> StoredArrays:
    if matlab.is_plain_hdf5(path):
        raise InputError(
            f"{path} is plain HDF5, without MATLAB's header, so its arrays may lie either way. Rename it "
            "to .h5 to read them as they are stored."
        )
    if matlab.is_hdf5(path):
        return matlab.hdf5_entries(path)
    return _flattened(matlab.variables(path), "", path)


def read_safetensors(path: Path, options: ReadOptions) -> StoredArrays:
    import safetensors

    def load(key: str, shape: tuple[int, ...], dtype: str) -> Array:
        check_claim(str(path), shape, 4)
        if dtype == "BF16":  # The library's NumPy reader has no such type, but will hand over the bytes.
            raw = dict(safetensors.deserialize(path.read_bytes()))[key]["data"]
            return np.frombuffer(raw, "V2").reshape(shape)
        with safetensors.safe_open(path, "np") as file:
            return np.asarray(file.get_tensor(key))

    with safetensors.safe_open(path, "np") as file:
        for key in file.keys():  # noqa: SIM118
            shape, dtype = tuple(file.get_slice(key).get_shape()), file.get_slice(key).get_dtype()
            yield key, StoredArray(shape, partial(load, key, shape, dtype))


def read_json(path: Path, options: ReadOptions) -> StoredArrays:
    document = json.loads(read_text(path, options.encoding))
    if isinstance(document, list) and document and all(isinstance(record, dict) for record in document):
        document = {field: [record.get(field) for record in document] for field in document[0]}
    return _flattened(document, "", path)


def _holds_lists(kind: Any) -> bool:
    from pyarrow import types

    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def _parquet_column(column: Any, where: str) -> Array:
    """A column of equally long lists is a matrix."""
    from pyarrow import compute

    if column.null_count:
        raise InputError(f"{where} has a missing value. Fill it, or remove its row.")
    if not _holds_lists(column.type):
        return as_array(column.to_numpy(), where)
    lengths = compute.list_value_length(column).to_numpy()
    if np.any(lengths != lengths[0]):
        return as_rectangle(column.to_pylist(), where)
    values = _parquet_column(compute.list_flatten(column), where)
    return values.reshape(len(lengths), lengths[0], *values.shape[1:])


def read_parquet(path: Path, options: ReadOptions) -> StoredArrays:
    parquet = import_extra("pyarrow.parquet", "parquet", f"Reading {path}")

    def load(name: str, shape: tuple[int, ...]) -> Array:
        check_claim(str(path), shape, 4)
        with parquet.ParquetFile(path) as file:
            return _parquet_column(file.read([name]).column(name), f"{path}:{name}")

    with parquet.ParquetFile(path) as file:
        rows = file.metadata.num_rows
        if not rows:
            raise InputError(f"{path} holds no rows.")
        for field in file.schema_arrow:
            shape: tuple[int, ...] = (rows,)
            if _holds_lists(field.type):
                first = next(file.iter_batches(batch_size=1, columns=[field.name])).column(0)[0]
                shape = (rows, len(first.as_py() or ()))
            yield field.name, StoredArray(shape, partial(load, field.name, shape))


READERS: dict[str, Callable[[Path, ReadOptions], StoredArrays]] = {
    ".npy": read_npy,
    ".npz": read_npz,
    ".mat": read_mat,
    ".h5": read_hdf5,
    ".hdf5": read_hdf5,
    ".safetensors": read_safetensors,
    ".pt": read_torch,
    ".pth": read_torch,
    ".pth.tar": read_torch,
    ".pt.tar": read_torch,
    ".json": read_json,
    ".json.gz": read_json,
    ".parquet": read_parquet,
    ".pkl": read_pickle,
    ".pickle": read_pickle,
}


def is_container(path: Path) -> bool:
    return path.name.lower().endswith(tuple(READERS))


def read_plain_text(path: Path, encoding: str) -> str:
    """Read a file that is no container. If it is no text either, blame an unknown suffix first."""
    try:
        return read_text(path, encoding)
    except NotTextError as error:
        if format_suffix(path) in _TEXT_SUFFIXES:
            raise
        raise InputError(
            f"{path} is not {encoding} text, and its name ends in none of the known suffixes: "
            f"{', '.join(READERS)}, or .csv, .tsv or .txt for text in any encoding."
        ) from error


def open_container(path: Path, options: ReadOptions) -> dict[str, StoredArray]:
    def guarded(load: Callable[[], Array]) -> Array:
        with reading(path):
            return _decoded(load())

    with reading(path):
        read = next(reader for suffix, reader in READERS.items() if path.name.lower().endswith(suffix))
        found = read(path, options)
        entries = {key: entry._replace(load=partial(guarded, entry.load)) for key, entry in found}
    if not entries:
        raise InputError(f"{path} holds no arrays.")
    return entries


def listing(entries: dict[str, StoredArray]) -> str:
    """The keys and shapes of a container's arrays, for a message."""
    most = 30
    shown = [f"{key or '(unnamed)'} {entry.shape}" for key, entry in entries.items()]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")
