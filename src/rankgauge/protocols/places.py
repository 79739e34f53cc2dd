"""Visual place recognition: a database image is relevant if it was taken near the query."""

import re
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.convention import Convention
from rankgauge.errors import InputError
from rankgauge.protocols.annotations import Annotations
from rankgauge.protocols.benchmark import Benchmark, ListedItems
from rankgauge.protocols.listing import side_listing
from rankgauge.protocols.names import Items
from rankgauge.truth.base import Split

_METRES = 25
_FOLDERS = ("queries", "database")
_EXAMPLE = "@0584012.50@4477030.25@17@T@.jpg"
_POSITION = re.compile(r"@(-?\d+\.?\d*)@(-?\d+\.?\d*)(?:@|$)")


def _images(source: Annotations, side: int) -> list[str]:
    if source.path is not None:
        path = source.path / f"{_FOLDERS[side]}_images_paths.txt"
        if path.is_file():
            return source.lines(source.record(path))
    return side_listing(source, side, _FOLDERS, _EXAMPLE)


def _positions(names: list[str]) -> Array:
    """UTM east and north. They need float64: float32 steps by a quarter of a metre at such northings."""
    found = [_POSITION.search(name) for name in names]
    if None in found:
        name = names[found.index(None)]
        raise InputError(f"vpr expects a position in each name, as in {_EXAMPLE}, but {name!r} has none.")
    return np.array([(float(match[1]), float(match[2])) for match in found if match])


def vpr(source: Annotations) -> Benchmark:
    from scipy.spatial import KDTree

    queries, database = _images(source, 0), _images(source, 1)
    near: Any = KDTree(_positions(database)).query_ball_point(_positions(queries), _METRES)
    return Benchmark(
        Items(queries, "queries"),
        Items(database, "database images"),
        [Split(ListedItems.of_lists(list(near), len(database)))],
        f"database images within {_METRES} m are relevant",
        ("hit@1", "hit@5", "hit@10", "hit@20"),
        Convention(no_relevant="zero"),
    )
