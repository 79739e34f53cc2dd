"""Parquet files: an array for each column."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array
from rankgauge.errors import InputError, import_extra
from rankgauge.files.entries import Entries, Entry, as_rectangle
from rankgauge.files.reading import ReadOptions, check_claim


def _holds_lists(kind: Any) -> bool:
    from pyarrow import types

    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def _as_array(column: Any, where: str) -> Array:
    """A column of equally long lists is a matrix."""
    from pyarrow import compute

    if column.null_count:
        raise InputError(f"{where} has a missing value. Fill it, or remove its row.")
    if not _holds_lists(column.type):
        return as_array(column.to_numpy(), where)
    lengths = compute.list_value_length(column).to_numpy()
    if np.any(lengths != lengths[0]):
        return as_rectangle(column.to_pylist(), where)
    values = _as_array(compute.list_flatten(column), where)
    return values.reshape(len(lengths), lengths[0], *values.shape[1:])


def read_parquet(path: Path, options: ReadOptions) -> Entries:
    parquet = import_extra("pyarrow.parquet", "parquet", f"Reading {path}")

    def load(name: str, shape: tuple[int, ...]) -> Array:
        check_claim(str(path), shape, 4)
        with parquet.ParquetFile(path) as file:
            return _as_array(file.read([name]).column(name), f"{path}:{name}")

    with parquet.ParquetFile(path) as file:
        rows = file.metadata.num_rows
        if not rows:
            raise InputError(f"{path} holds no rows.")
        for field in file.schema_arrow:
            shape: tuple[int, ...] = (rows,)
            if _holds_lists(field.type):
                first = next(file.iter_batches(batch_size=1, columns=[field.name])).column(0)[0]
                shape = (rows, len(first.as_py() or ()))
            yield field.name, Entry(shape, partial(load, field.name, shape))
