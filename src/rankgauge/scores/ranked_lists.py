"""Rankings that an index or a server has already made."""

from typing import Any

import numpy as np

from rankgauge.arrays import as_array, as_whole, check_table
from rankgauge.errors import InputError


class RankedLists:
    """Each query's top gallery indices, best first and counted from 0. -1 pads a short list."""

    measure = "ranked lists"
    one_set = False
    bits = None
    doubts: tuple[str, ...] = ()

    def __init__(self, indices: Any) -> None:
        if isinstance(indices, list | tuple) and all(map(np.iterable, indices)):
            width = max(map(len, indices), default=0)
            indices = [[*as_array(row, "indices"), *[-1] * (width - len(row))] for row in indices]
        table = as_array(indices, "indices")
        check_table(table.shape, "indices")
        self.indices = as_whole(table, "indices")
        if self.indices.min() < -1 or self.indices.max() >= 2**31 - 1:
            wrong = self.indices.min() if self.indices.min() < -1 else self.indices.max()
            raise InputError(f"indices holds {wrong}, which is no gallery index. Pad short lists with -1.")
        ordered = np.sort(self.indices, axis=1)
        repeats = np.argwhere((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0))
        if len(repeats):
            row, column = repeats[0]
            raise InputError(
                f"indices row {row} repeats item {ordered[row, column]}. Pad short lists with -1."
            )

    @property
    def width(self) -> int:
        return int(self.indices.shape[1])

    def __repr__(self) -> str:
        return f"<RankedLists: the top {self.width} of {len(self.indices)} queries>"
