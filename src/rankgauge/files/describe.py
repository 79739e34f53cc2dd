"""What the arrays in a file look like, and the command that would evaluate them."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.files.bit_strings import as_codes_if_bits
from rankgauge.files.bundles import CROSS_MODAL, find_key
from rankgauge.files.captions import read_captions
from rankgauge.files.captions.pairs import NoCaptionsError
from rankgauge.files.columns import Role
from rankgauge.files.containers import is_container
from rankgauge.files.contents import CODES, LABELS, Content, content_of
from rankgauge.files.image_names import ids_and_cameras, load_names
from rankgauge.files.reading import NeedsPickleError, UnreadableError
from rankgauge.files.sources import Sources


class Described(NamedTuple):
    key: str
    shape: tuple[int, ...]
    dtype: str
    content: Content
    looks_like: str  # the content in words, with any details
    counts_from_one: bool = False


def _row(key: str, array: Array) -> Described:
    content = content_of(array)
    row = Described(key, array.shape, str(array.dtype), content, content.value)
    if content is Content.SCALAR:
        return row._replace(looks_like=repr(array.item())[:60])
    if content is Content.TABLES:
        return row._replace(looks_like=f"{len(array)} tables; choose one with :0, :1, …")
    if content is Content.CLASSES and array.dtype.kind in "biuf":
        distinct = np.unique(array)
        details = f"{len(distinct)} distinct, from {distinct[0]:.0f} to {distinct[-1]:.0f}"
        return row._replace(looks_like=f"{content.value} ({details})", counts_from_one=distinct[0] == 1)
    return row


def _container_rows(sources: Sources, path: Path) -> Iterator[Described]:
    for key, entry in sources.entries(path).items():
        try:
            yield _row(key, as_codes_if_bits(entry.load(), key))
        except UnreadableError:
            raise
        except InputError as error:
            content = Content.PICKLED if isinstance(error, NeedsPickleError) else Content.OBJECTS
            yield Described(key, entry.shape, "object", content, content.value)


def _bundle_command(path: Path, rows: dict[str, Described]) -> str | None:
    def held(name: str) -> Described | None:
        key = find_key(rows, name, path)
        return None if key is None else rows[key]

    bundle, query = shlex.quote(str(path)), held("query") or held(CROSS_MODAL["i2t"][0])
    if held("images") or held("image_of_text"):
        index = held("image_of_text")
        if index is None:
            return f"image-text {bundle} --captions CAPTIONS"
        return f"image-text {bundle} --index-base 1" if index.counts_from_one else f"image-text {bundle}"
    if not (query or held("distances") or held("similarities") or held("ranked_lists")):
        return None
    looks, named = query.content if query else None, query.key.rpartition(".")[2] if query else ""
    two_sets = held("gallery_ids") or not held("query_ids")
    if two_sets and (
        "query_ids" in rows
        or "q_pids" in rows
        or held("query_cameras")
        or named in ("query_f", "qf")
        or not query
    ):
        return f"reid {bundle}" + ("" if held("query_ids") else " --query-ids IDS --gallery-ids IDS")
    labels = "" if held("query_labels") else " --query-labels LABELS --gallery-labels LABELS"
    if looks in CODES or named not in ("query", "query_f", "qf"):
        return f"hashing {bundle}{_code_flags(looks)}{labels}"
    return f"retrieval {bundle}{labels}"


def _code_flags(content: Content | None) -> str:
    if content is Content.PACKED_CODES:
        return " --packed-bits BITS"
    return " --threshold 0.5" if content is Content.SIGMOIDS else ""


def _array_command(path: Path, row: Described, several: bool) -> str:
    source = shlex.quote(f"{path}:{row.key}" if several else str(path))
    labels = "--query-labels LABELS --gallery-labels LABELS"
    if row.content in CODES:
        return f"hashing --query {source} --gallery GALLERY {labels}{_code_flags(row.content)}"
    if row.content in LABELS:
        return f"hashing --query QUERY --gallery GALLERY --query-labels {source} --gallery-labels LABELS"
    if row.content in (Content.WORDS, Content.IMAGE_NAMES):
        return f"reid --query QUERY --gallery GALLERY --query-names {source} --gallery-names NAMES"
    if row.content is Content.RANKED_LISTS:
        return f"retrieval --ranked-lists {source} {labels}"
    if row.content is Content.TABLES and row.shape[0] == 2:
        return f"image-text --images {source}:0 --texts {source}:1"
    return f"retrieval --query {source} --gallery GALLERY {labels}"


def _reid_names(sources: Sources, source: str) -> Described | None:
    try:
        names = load_names(sources, source)
        ids, cameras = (len(np.unique(each)) for each in ids_and_cameras(names))
    except InputError:
        return None
    return _row("", names.values)._replace(
        content=Content.IMAGE_NAMES, looks_like=f"image names of {ids} identities from {cameras} cameras"
    )


def _as_captions(sources: Sources, source: str, split: str | None) -> tuple[list[Described], str] | None:
    path, selector = sources.locate(source)
    is_json = path.suffix.lower() in (".json", ".jsonl")
    try:
        file = read_captions(path, sources.options.encoding, split, selector)
    except InputError as error:
        if selector or (is_json and not isinstance(error, NoCaptionsError)):
            raise
        return None
    if file is None:
        return None
    # Labels are words too. Captions are sentences, or stand in a layout that only captions have.
    sentences = any(sum(map(str.isalpha, caption.split())) > 2 for caption in file.captions[:20])
    if not (sentences or selector or (file.images and (is_json or file.rows_set_aside))):
        return None
    command = f"image-text --images IMAGES --texts TEXTS --captions {shlex.quote(source)}"
    if split:
        command += f" --split {shlex.quote(split)}"
    looks = f"captions of {len(file.images)} images" if file.images else "captions"
    if len(file.splits) > 1:
        looks += f" (splits: {', '.join(file.splits[:8])})"
    row = Described(selector, (len(file.captions),), "text", Content.CAPTIONS, looks)
    return [row], command if file.images else f"{command} --captions-per-image N"


def _text_row(sources: Sources, source: str) -> Described:
    roles: tuple[Role, ...] = ("numbers", "labels", "names")
    errors = []
    for role in roles:
        try:
            return _row("", sources.load(source, role).values)
        except InputError as error:
            errors.append(error)
    raise errors[0]


def describe(sources: Sources, source: str, split: str | None) -> tuple[list[Described], str]:
    """A row for each array, and a command in which CAPITALS stand for what the file does not hold."""
    path, selector = sources.locate(source)
    names = None if selector or is_container(path) else _reid_names(sources, source)
    if names is None and path.is_dir():
        names = _row("", load_names(sources, source).values)
    if names is None and (captions := _as_captions(sources, source, split)):
        return captions
    if is_container(path) and not selector:
        rows = list(_container_rows(sources, path))
        main = next(
            (row for row in rows if len(row.shape) > 1 and row.content is not Content.CLASSES), rows[0]
        )
        command = _bundle_command(path, {row.key: row for row in rows})
        return rows, command or _array_command(path, main, len(rows) > 1)
    row = names or _text_row(sources, source)._replace(key=selector)
    return [row], _array_command(path, row, bool(selector))
