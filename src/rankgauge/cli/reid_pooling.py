"""Pooling for `reid`: frames into tracklets, and several queries of one identity and camera into one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_table
from rankgauge.cli.commands.shared_flags import spelt
from rankgauge.cli.inputs import Inputs
from rankgauge.cli.score_files import ScoreFiles, measured
from rankgauge.errors import InputError
from rankgauge.evaluation.kept_items import ItemNames
from rankgauge.features.pool import How, pool
from rankgauge.files.bundle_keys import find_key
from rankgauge.files.containers import is_container, listing
from rankgauge.truth.classes import as_names

_FLAGS = ("query_tracklets", "gallery_tracklets", "multi_query")
_MULTI_QUERY_KEYS = ("mquery_f", "mquery_label", "mquery_cam")


@dataclass(frozen=True)
class Tracklets:
    """The frames of one side. Tracklets go in the sorted order of their names, as `pool` returns them."""

    names: Array
    of_frame: Array
    first_frames: Array

    def per_tracklet(self, values: Array, name: str) -> Array:
        """Ids, cameras or clothes, which may be given for each frame or for each tracklet."""
        if len(values) == len(self.of_frame):
            merged = values[self.first_frames]
            for frame in np.flatnonzero(merged[self.of_frame] != values)[:1]:
                tracklet = self.of_frame[frame]
                raise InputError(
                    f"The frames of tracklet {self.names.item(tracklet)!r} differ in their {name}: "
                    f"{merged.item(tracklet)!r} and {values.item(frame)!r}. "
                    "No two tracklets may share a name."
                )
            return np.asarray(merged)
        if len(values) != len(self.names):
            raise InputError(
                f"{name} has {len(values)} entries, but there are {len(self.of_frame)} frames in "
                f"{len(self.names)} tracklets."
            )
        if self.names.dtype.kind == "U" and np.any(np.diff(self.first_frames) < 0):
            raise InputError(
                f"The tracklets' names do not come in sorted order, so the order of {name} is unclear. Give "
                "a value for each frame."
            )
        return values


def _read_tracklets(inputs: Inputs, side: str, counts: set[int]) -> Tracklets:
    (values,) = inputs.per_item("tracklets", "ids", counts, (side,))
    names, first_frames, of_frame = np.unique(
        as_names(values, f"--{side}-tracklets"), return_index=True, return_inverse=True
    )
    return Tracklets(names, of_frame, first_frames)


def _multi_query_arrays(inputs: Inputs) -> tuple[Array, Array, Array]:
    path, _ = inputs.sources.locate(inputs.take("multi_query")[0])
    entries = inputs.sources.entries(path) if is_container(path) else {}
    keys = [find_key(entries, key, path) for key in _MULTI_QUERY_KEYS]
    if None in keys:
        raise InputError(
            f"--multi-query expects a bundle with {', '.join(_MULTI_QUERY_KEYS)}, but {path} holds "
            f"{listing(entries) or 'no named arrays'}."
        )
    features, ids, cameras = (inputs.sources.load(f"{path}:{key}", "numbers").values for key in keys)
    features = as_table(features, f"mquery_f of {path}")
    ids, cameras = as_names(ids, f"mquery_label of {path}"), as_names(cameras, f"mquery_cam of {path}")
    if len(ids) != len(cameras) or len(ids) not in features.shape:
        raise InputError(
            f"{path} has {len(ids)} ids and {len(cameras)} cameras for features of shape {features.shape}."
        )
    return features if len(features) == len(ids) else features.T, ids, cameras


def _identities_and_cameras(ids: Array, cameras: Array) -> list[str]:
    return [f"identity {who} and camera {camera}" for who, camera in zip(ids, cameras, strict=True)]


def _multi_queries(inputs: Inputs, arrays: dict[str, Any], width: int, how: How, unit: bool) -> Array:
    """Each query's stand-in: the pool of the bundle's rows that have its identity and camera."""
    if "query_cameras" not in arrays:
        raise InputError("--multi-query pools by identity and camera, so it needs the queries' cameras.")
    features, ids, cameras = _multi_query_arrays(inputs)
    if features.shape[1] != width:
        raise InputError(
            f"The rows of mquery_f have {features.shape[1]} dimensions, but the queries {width}."
        )
    if unit:
        features = features.astype(np.result_type(features, np.float32), copy=False)
        lengths = np.linalg.norm(features, axis=1, keepdims=True)
        features = features / np.where(lengths > 0, lengths, 1)
    pooled, shots = pool(features, _identities_and_cameras(ids, cameras), how)
    rows = {shot: row for row, shot in enumerate(shots.tolist())}
    wanted = _identities_and_cameras(*(as_names(arrays[key], key) for key in ("query_ids", "query_cameras")))
    if lacking := [shot for shot in wanted if shot not in rows]:
        raise InputError(f"--multi-query has no row for {len(lacking)} of the queries, such as {lacking[0]}.")
    inputs.notes.append(f"each query replaced by the {how} of the rows with its identity and camera")
    return pooled[[rows[shot] for shot in wanted]]


class FramePooling:
    """What the pooling flags do to the inputs of `reid`. Without them, it changes nothing."""

    def __init__(self, inputs: Inputs, files: ScoreFiles, sides: tuple[str, ...], how: How | None) -> None:
        self.inputs, self.files, self.sides = inputs, files, sides
        self.how: How = how or "mean"
        flags = [spelt(name) for name in _FLAGS if name in inputs.flagged]
        if how and not flags:
            raise InputError("--pool needs --query-tracklets, --gallery-tracklets or --multi-query.")
        if flags and (files.kind or inputs.flags.packed_bits):
            raise InputError(
                f"{flags[0]} pools features, so it needs them unpacked, as --query and --gallery."
            )
        if flags and files.tokens:
            raise InputError(f"{flags[0]} pools rows into one vector, but maxsim compares many. Choose one.")
        if len(sides) == 1 and (needing := [flag for flag in flags if flag != "--query-tracklets"]):
            raise InputError(f"{needing[0]} needs a gallery.")
        self.tracklets = {
            side: _read_tracklets(inputs, side, files.counts)
            for side in sides
            if f"{side}_tracklets" in inputs.flagged
        }
        self.counts = {len(tracklets.names) for tracklets in self.tracklets.values()}

    def _of_both_sides(self) -> list[Tracklets | None]:
        """In one set, the gallery's are the query's."""
        return [self.tracklets.get(side) for side in (self.sides[0], self.sides[-1])]

    def per_item(self, arrays: dict[str, Array]) -> dict[str, Array]:
        """The ids, cameras and clothes of what is ranked."""
        merged = dict(arrays)
        for name, values in arrays.items():
            if tracklets := self.tracklets.get(name.partition("_")[0]):
                merged[name] = tracklets.per_tracklet(values, name)
                # The features' columns are compared with these, frame by frame.
                self.inputs.per_item_values[name] = merged[name][tracklets.of_frame]
        return merged

    def rows(self, *items: int) -> tuple[int, ...]:
        """How many rows each side's file has, for these numbers of queries and gallery items."""
        return tuple(
            len(tracklets.of_frame) if tracklets else count
            for tracklets, count in zip(self._of_both_sides(), items, strict=True)
        )

    def pictures(self, frames: tuple[ItemNames, ItemNames] | None) -> tuple[ItemNames, ItemNames] | None:
        """A tracklet is shown by its first frame."""
        if frames is None:
            return None
        query, gallery = (
            items._replace(names=items.names[tracklets.first_frames]) if tracklets else items
            for tracklets, items in zip(self._of_both_sides(), frames, strict=True)
        )
        return query, gallery

    def features(self, rows: tuple[int, ...], arrays: dict[str, Array], measure: str | None) -> list[Any]:
        counted_by = "in the tracklets or ids" if self.tracklets else "in the labels or ids"
        features = self.files.features(rows, counted_by)
        for place, side in enumerate(self.sides):
            if side in self.tracklets:
                features[place] = pool(features[place], self.tracklets[side].of_frame, self.how)[0]
                self.inputs.notes.append(f"the {side} frames pooled into tracklets by their {self.how}")
        if "multi_query" in self.inputs.flagged:
            unit = measured(self.inputs, measure, features[0]).measure == "cosine"
            features[0] = _multi_queries(self.inputs, arrays, features[0].shape[1], self.how, unit)
        return features
