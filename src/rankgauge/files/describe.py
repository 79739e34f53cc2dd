"""What the arrays in a file look like, and the command that would evaluate them."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array, evenly_spaced
from rankgauge.errors import InputError
from rankgauge.files.bundles import CROSS_MODAL, find_key
from rankgauge.files.captions import read_captions
from rankgauge.files.columns import Role
from rankgauge.files.containers import is_container
from rankgauge.files.image_names import ids_and_cameras, load_names
from rankgauge.files.sources import Sources

CODES, PACKED, SIGMOIDS = ("±1 codes", "0/1 codes"), "packed codes", "sigmoid outputs or similarities"


class Described(NamedTuple):
    key: str
    shape: str
    dtype: str
    looks_like: str


def looks_like(array: Array) -> str:
    if array.size <= 1:
        return repr(array.item())[:60] if array.size else "empty"
    if array.dtype.kind not in "biuf":
        return "names or captions" if array.dtype.kind in "US" else "objects"
    if array.size == max(array.shape):
        distinct = np.unique(array)
        if np.any(distinct != np.round(distinct)):
            return "real values"
        return f"ids or classes ({len(distinct)} distinct, from {distinct[0]:.0f} to {distinct[-1]:.0f})"
    if array.ndim > 2:
        return f"{len(array)} tables; choose one with :0, :1, …"
    sample = array[evenly_spaced(len(array), max(2, 2**20 // array.shape[1]))].astype(float)
    if not np.isfinite(sample).all():
        return "numbers with NaN or infinity"
    least, most, ones = sample.min(), sample.max(), sample == 1
    if np.any(sample != np.round(sample)):
        return SIGMOIDS if least >= 0 and most <= 1 else "embeddings, raw outputs or scores"
    if least >= -1 and most <= 1:
        if np.all(ones.sum(axis=1) == 1):
            return "one-hot labels"
        return "multi-hot labels" if ones.mean() < 0.35 else CODES[0] if least < 0 else CODES[1]
    ordered = np.sort(sample, axis=1)
    if least >= -1 and array.shape[1] > 8 and not np.any((np.diff(ordered) == 0) & (ordered[:, 1:] >= 0)):
        return "ranked lists"
    return PACKED if least >= 0 and most <= 255 else "whole numbers"


def _row(key: str, array: Array) -> Described:
    return Described(key, " × ".join(map(str, array.shape)) or "scalar", str(array.dtype), looks_like(array))


def _container_rows(sources: Sources, path: Path) -> Iterator[Described]:
    for key, entry in sources.entries(path).items():
        try:
            yield _row(key, entry.load())
        except InputError as error:
            if "cut off" in str(error) or "memory" in str(error):
                raise
            reason = "pickled; needs --allow-pickle" if "--allow-pickle" in str(error) else "no array"
            yield Described(key, " × ".join(map(str, entry.shape)), "object", reason)


def _bundle_command(path: Path, rows: dict[str, Described]) -> str | None:
    def held(name: str) -> Described | None:
        key = find_key(rows, name, path)
        return None if key is None else rows[key]

    bundle, query = shlex.quote(str(path)), held("query") or held(CROSS_MODAL["i2t"][0])
    if held("images") or held("image_of_text"):
        index = held("image_of_text")
        from_one = index is not None and "from 1 " in index.looks_like
        return (
            f"image-text {bundle}"
            + ("" if held("image_of_text") else " --captions CAPTIONS")
            + " --index-base 1" * from_one
        )
    if not (query or held("distances") or held("similarities") or held("ranked_lists")):
        return None
    looks, named = query.looks_like if query else "", query.key.rpartition(".")[2] if query else ""
    two_sets = held("gallery_ids") or not held("query_ids")
    if two_sets and ("query_ids" in rows or held("query_cameras") or named == "query_f" or not query):
        return f"reid {bundle}" + ("" if held("query_ids") else " --query-ids IDS --gallery-ids IDS")
    labels = "" if held("query_labels") else " --query-labels LABELS --gallery-labels LABELS"
    if looks in (*CODES, PACKED) or named != "query":
        return f"hashing {bundle}{_code_flags(looks)}{labels}"
    return f"retrieval {bundle}{labels}"


def _code_flags(looks: str) -> str:
    return {PACKED: " --packed-bits BITS", SIGMOIDS: " --threshold 0.5"}.get(looks, "")


def _array_command(path: Path, row: Described, several: bool) -> str:
    source = shlex.quote(f"{path}:{row.key}" if several else str(path))
    labels = "--query-labels LABELS --gallery-labels LABELS"
    if row.looks_like in (*CODES, PACKED):
        return f"hashing --query {source} --gallery GALLERY {labels}{_code_flags(row.looks_like)}"
    if "labels" in row.looks_like or "classes" in row.looks_like:
        return f"hashing --query QUERY --gallery GALLERY --query-labels {source} --gallery-labels LABELS"
    if "names" in row.looks_like:
        return f"reid --query QUERY --gallery GALLERY --query-names {source} --gallery-names NAMES"
    if row.looks_like == "ranked lists":
        return f"retrieval --ranked-lists {source} {labels}"
    if row.looks_like.startswith("2 tables"):
        return f"image-text --images {source}:0 --texts {source}:1"
    return f"retrieval --query {source} --gallery GALLERY {labels}"


def _reid_names(sources: Sources, source: str) -> Described | None:
    try:
        names = load_names(sources, source)
        ids, cameras = (len(np.unique(each)) for each in ids_and_cameras(names))
    except InputError:
        return None
    return _row("", names.values)._replace(
        looks_like=f"image names of {ids} identities from {cameras} cameras"
    )


def _caption_row(sources: Sources, path: Path, split: str) -> Described | None:
    try:
        file = read_captions(path, sources.options.encoding, split)
    except InputError:
        if path.suffix.lower().startswith(".json"):
            raise
        return None
    worded = file and any(sum(map(str.isalpha, caption.split())) > 2 for caption in file.captions[:20])
    if file is None or not (worded or path.suffix.lower().startswith(".json")):
        return None
    looks = f"captions of {len(file.images)} images" if file.images else "captions"
    return Described("", str(len(file.captions)), "text", looks)


def _text_row(sources: Sources, source: str) -> Described:
    roles: tuple[Role, ...] = ("numbers", "labels", "names")
    errors = []
    for role in roles:
        try:
            return _row("", sources.load(source, role).values)
        except InputError as error:
            errors.append(error)
    raise errors[0]


def describe(sources: Sources, source: str, split: str) -> tuple[list[Described], str]:
    """A row for each array, and a command in which CAPITALS stand for what the file does not hold."""
    path, selector = sources.locate(source)
    if selector:
        row = _text_row(sources, source)._replace(key=selector)
        return [row], _array_command(path, row, True)
    if is_container(path):
        rows = list(_container_rows(sources, path))
        main = next((row for row in rows if "×" in row.shape and "classes" not in row.looks_like), rows[0])
        return rows, _bundle_command(path, {row.key: row for row in rows}) or _array_command(
            path, main, len(rows) > 1
        )
    names = _reid_names(sources, source) or (path.is_dir() and _row("", load_names(sources, source).values))
    if not names and (captions := _caption_row(sources, path, split)):
        more = f" --split {shlex.quote(split)}" * (split != "test") + " --captions-per-image N" * (
            captions.looks_like == "captions"
        )
        return [
            captions
        ], f"image-text --images IMAGES --texts TEXTS --captions {shlex.quote(str(path))}{more}"
    row = names or _text_row(sources, source)
    return [row], _array_command(path, row, False)
