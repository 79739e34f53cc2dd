"""Relevance by position: an item is relevant if it lies within a radius of the query."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array, is_instance, kind_of
from rankgauge.arrays.indexing import uneven_chunks
from rankgauge.arrays.ragged import Ragged, owners
from rankgauge.errors import InputError
from rankgauge.truth.base import Extent, Relevance, Split, digest
from rankgauge.truth.judgments import Judgments

EARTH_RADIUS = 6_371_008.8  # the mean, in metres
# The search reaches this much further than the radius, which is far more than it can lose by rounding.
_SLACK = 1e-9
_PAIRS_PER_SEARCH, _MOST_PAIRS = 1 << 18, 1 << 30
_UNITS = "The radius is in the positions' units; for latitude and longitude, pass geographic=True"


def _read_radius(radius: object) -> float:
    if isinstance(radius, bool) or not isinstance(radius, Real) or not 0 <= float(radius) < np.inf:
        raise InputError(f"radius must be a finite number of at least 0, not {radius!r}.")
    return float(radius)


def _missing(name: str, row: int) -> InputError:
    return InputError(f"{name} row {row} has no usable position. Give it one, or remove the row.")


def _read_positions(given: Any, name: str) -> tuple[Array, float]:
    """A float64 row for each item, and the widest step between neighbouring numbers of the given type."""
    if is_instance(given, "numpy.ma", "MaskedArray"):
        given = np.ma.filled(given.astype(np.float64), np.nan)
    for row, position in enumerate(given if isinstance(given, list | tuple) else ()):
        if position is None:
            raise _missing(name, row)
    values = as_array(given, name)
    if values.ndim not in (1, 2) or not values.size:
        raise InputError(
            f"The {name} positions must have shape (items,) or (items, dimensions), but have {values.shape}."
        )
    values = values.reshape(len(values), -1)
    if values.dtype.kind not in "iuf":
        for row, position in enumerate(values.tolist()):
            if None in position or "" in position:
                raise _missing(name, row)
        raise InputError(f"The {name} positions must be numbers, but are {kind_of(values)}.")
    if values.dtype.kind != "f" and max(int(values.max()), -int(values.min())) > 2**53:
        raise InputError(f"The {name} positions are too large for float64 to hold. Subtract an offset.")
    positions = values.astype(np.float64)
    usable = np.all(np.abs(positions) < 1e150, axis=1)  # not NaN, and its square does not overflow
    if not usable.all():
        raise _missing(name, int(np.argmin(usable)))
    return positions, float(np.spacing(np.abs(values).max())) if values.dtype.kind == "f" else 0


def _check_degrees(positions: Array, name: str) -> None:
    if positions.shape[1] != 2:
        raise InputError(
            f"With geographic=True a position is a latitude and a longitude, but {name} has "
            f"{positions.shape[1]} number(s) in each row."
        )
    latitude, longitude = positions.T
    for row in np.flatnonzero((np.abs(latitude) > 90) | (longitude < -180) | (longitude > 360))[:1]:
        raise InputError(
            f"{name} row {row} holds {tuple(positions[row].tolist())}, which is not a latitude and a "
            "longitude in degrees. The latitude comes first. For metres, as in UTM, leave out geographic."
        )


def _cosine_of_latitude(degrees: Array) -> Array:
    """Exactly 0 at the poles, where all longitudes are one place."""
    return np.asarray(np.sin(np.radians(90 - np.abs(degrees))))


def _on_unit_sphere(positions: Array) -> Array:
    ring, (latitude, longitude) = _cosine_of_latitude(positions[:, 0]), np.radians(positions).T
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])


def _great_circle(first: Array, second: Array) -> Array:
    """Metres, by the haversine formula."""
    north, east = (second - first).T
    east = east - 360 * np.round(east / 360)
    rings = _cosine_of_latitude(first[:, 0]) * _cosine_of_latitude(second[:, 0])
    haversine = np.sin(np.radians(north) / 2) ** 2 + rings * np.sin(np.radians(east) / 2) ** 2
    return np.asarray(2 * EARTH_RADIUS * np.arcsin(np.sqrt(np.minimum(haversine, 1))))


class Near(Relevance):
    """Relevance by position, as in place recognition: an item is relevant if it lies near the query.

    A query with no item near it counts as a miss.

    Parameters
    ----------
    query : array of shape (queries,) or (queries, dimensions)
        Positions, such as UTM coordinates or frame numbers.
    gallery : array of shape (gallery items,) or (gallery items, dimensions), optional
        Without a gallery, each item queries all the others.
    radius : float
        An item is relevant if its Euclidean distance from the query is at most this.
    geographic : bool
        Whether positions are latitude and longitude in degrees. The radius is then in metres along a great
        circle of a sphere of 6,371,008.8 m.

    Examples
    --------
    >>> truth = rg.Near([[0, 0]], [[30, 0], [15, 20]], radius=25)
    >>> rg.evaluate(rg.Distances([[0.1, 0.2]]), truth, "mrr")["mrr"]
    0.5
    """

    no_relevant = "zero"
    default_metrics = ("hit@1", "hit@5", "hit@10", "hit@20")

    def __init__(self, query: Any, gallery: Any = None, *, radius: float, geographic: bool = False) -> None:
        self.radius, self.geographic, self.one_set = _read_radius(radius), bool(geographic), gallery is None
        self._query, step = _read_positions(query, "query")
        self._gallery, gallery_step = (
            (self._query, step) if gallery is None else _read_positions(gallery, "gallery")
        )
        if geographic:
            _check_degrees(self._query, "query")
            _check_degrees(self._gallery, "gallery")
        if self._query.shape[1] != self._gallery.shape[1]:
            raise InputError(
                f"The query positions have shape {self._query.shape} and the gallery's "
                f"{self._gallery.shape}. Both need a row per item, with equally many dimensions."
            )
        self.queries, self.gallery = len(self._query), len(self._gallery)
        self._relevant = self._search()
        step = max(step, gallery_step) * (np.radians(EARTH_RADIUS) if geographic else 1)
        is_whole = not (np.any(self._query % 1) or np.any(self._gallery % 1))  # as frame numbers are
        if 0 < self.radius < 1000 * step and not (is_whole and step < 1):
            self.warnings += (
                f"The positions' type rounds them to steps of up to {step:.2g}{' m' if geographic else ''}, "
                "which can move items across the radius. Read them as float64 from the start.",
            )

    def distances(self, queries: Array, items: Array) -> Array:
        """How far each gallery item `items[i]` lies from `queries[i]`, in the units of the radius."""
        first, second = self._query[queries], self._gallery[items]
        if self.geographic:
            return _great_circle(first, second)
        return np.asarray(np.sqrt(sum(steps**2 for steps in (second - first).T)))

    def _search(self) -> Ragged:
        """A tree finds the items that may be near, and `distances` decides."""
        from scipy.spatial import KDTree

        query, gallery, reach = self._query, self._gallery, self.radius * (1 + _SLACK)
        if self.geographic:
            query, gallery = _on_unit_sphere(query), _on_unit_sphere(gallery)
            reach = 2 * np.sin(min(self.radius / EARTH_RADIUS, np.pi) / 2) + _SLACK
        tree = KDTree(gallery)
        reached = np.asarray(tree.query_ball_point(query, reach, return_length=True))
        if reached.sum() > _MOST_PAIRS:
            raise InputError(
                f"{reached.sum():,} pairs lie within {self._reach}, which are too many to list. {_UNITS}."
            )
        counts, items, filled = np.empty(len(query), int), np.empty(reached.sum(), np.int32), 0
        for chunk in uneven_chunks(reached + 1, _PAIRS_PER_SEARCH):
            lists: Any = tree.query_ball_point(query[chunk], reach, return_sorted=True)
            rows, found = owners(reached[chunk]), np.concatenate(lists).astype(np.int32)
            near = self.distances(rows + chunk.start, found) <= self.radius
            counts[chunk] = np.bincount(rows[near], minlength=len(lists))
            items[filled : filled + near.sum()] = found[near]
            filled += near.sum()
        return Ragged.of_runs(counts, items[:filled])

    @property
    def _reach(self) -> str:
        return f"{self.radius:.15g} m" if self.geographic else f"a distance of {self.radius:.15g}"

    def splits(self, extent: Extent) -> list[Split]:
        return [replace(split, expects_unmatched=True) for split in super().splits(extent)]

    def describe(self) -> list[str]:
        return [f"items within {self._reach}{' along a great circle' * self.geographic} are relevant"]

    def judge_all(self, rows: Array) -> Judgments:
        relevant = self._relevant.take(rows)
        return Judgments(Ragged.of_runs(relevant.counts, relevant.gathered(relevant.items)), None)

    def most_relevant(self) -> Array:
        return self._relevant.counts

    def sides_differ(self) -> bool:
        return not np.array_equal(self._query, self._gallery)

    def why_nothing_is_relevant(self) -> str:
        return f"no item lies within {self._reach} of a query"

    def fingerprint(self) -> str:
        # Saved results of the vpr protocol hold this form: that of listed pairs, of which none is ignored.
        nothing_ignored = np.zeros(self.queries, int), np.zeros(0, int)
        pairs = digest("pairs", self._relevant.end, self._relevant.items, *nothing_ignored)
        return digest(pairs, len(self._gallery), 0)
