"""Tells what the arrays in a file look like, and which command would evaluate them, for `inspect`.

In a command, CAPITALS stand for what the file does not hold.
"""

import shlex
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import evenly_spaced
from rankgauge.errors import InputError
from rankgauge.files.bit_strings import as_codes_if_bits
from rankgauge.files.bundle_keys import CROSS_MODAL, find_key
from rankgauge.files.caption_files import NoCaptionsError, read_captions
from rankgauge.files.containers import is_container
from rankgauge.files.describe_named import describe_named
from rankgauge.files.image_names import ids_and_cameras, load_names
from rankgauge.files.keys_and_slices import as_items_of_tokens
from rankgauge.files.loader import FileLoader
from rankgauge.files.reading import NeedsPickleError, UnreadableError
from rankgauge.files.text_columns import Role
from rankgauge.files.text_table import read_table


class Content(Enum):
    """What an array seems to hold. Each value is the wording that `inspect` prints."""

    SIGNED_CODES = "±1 codes"
    BINARY_CODES = "0/1 codes"
    PACKED_CODES = "packed codes"
    SIGMOIDS = "sigmoid outputs or similarities"
    EMBEDDINGS = "embeddings, raw outputs or scores"
    SORTED_SCORES = "sorted scores, as a search returns them"
    PAIR_SCORES = "listed pairs, each with a score and whether it matches"
    INDEX_PAIRS = "pairs of indices, and whether each matches"
    NAMED = "queries, items or pairs by name"
    ONE_HOT = "one-hot labels"
    MULTI_HOT = "multi-hot labels"
    CLASSES = "ids or classes"
    RANKED_LISTS = "ranked lists"
    TOKENS = "each item's tokens, for maxsim"
    LENGTHS = "each item's number of tokens"
    WORDS = "names or captions"
    IMAGE_NAMES = "image names"
    CAPTIONS = "captions"
    TABLES = "tables"
    REAL_VALUES = "real values"
    WHOLE_NUMBERS = "whole numbers"
    NOT_FINITE = "numbers with NaN or infinity"
    SCALAR = "one value"
    EMPTY = "empty"
    OBJECTS = "objects"
    PICKLED = "pickled; needs --allow-pickle"


_CODES = (Content.SIGNED_CODES, Content.BINARY_CODES, Content.PACKED_CODES)
_LABELS = (Content.ONE_HOT, Content.MULTI_HOT, Content.CLASSES)


class ArraySummary(NamedTuple):
    """One row of the table that `inspect` prints."""

    key: str
    shape: tuple[int, ...]
    dtype: str
    content: Content
    looks_like: str  # the content in words, with any details
    counts_from_one: bool = False


def _in_order(rows: Array) -> bool:
    """Whether all rows rise, or all fall, over more steps than chance would explain."""
    steps = np.diff(rows)
    one_way = np.all(steps >= 0) or np.all(steps <= 0)
    return bool(
        one_way and rows.shape[1] > 2 and np.count_nonzero(steps) > 20 and np.any(rows != np.round(rows))
    )


def _content_of(array: Array) -> Content:
    if array.size <= 1:
        return Content.SCALAR if array.size else Content.EMPTY
    if array.dtype.kind in "US":
        return Content.CLASSES if 2 * len(np.unique(array)) <= array.size else Content.WORDS
    if array.dtype.kind not in "biuf":
        return Content.OBJECTS
    if array.size == max(array.shape):
        values = array.astype(float)
        return Content.REAL_VALUES if np.any(values != np.round(values)) else Content.CLASSES
    if array.ndim > 2:
        return Content.TABLES
    sample = array[evenly_spaced(len(array), max(2, 2**20 // array.shape[1]))].astype(float)
    if not np.isfinite(sample).all():
        return Content.NOT_FINITE
    least, most, ones = sample.min(), sample.max(), sample == 1
    if _in_order(sample):
        return Content.SORTED_SCORES
    if np.any(sample != np.round(sample)):
        return Content.SIGMOIDS if least >= 0 and most <= 1 else Content.EMBEDDINGS
    if least >= -1 and most <= 1:
        if np.all(ones.sum(axis=1) == 1):
            return Content.ONE_HOT
        if ones.mean() < 0.35:
            return Content.MULTI_HOT
        return Content.SIGNED_CODES if least < 0 else Content.BINARY_CODES
    ordered = np.sort(sample, axis=1)
    if least >= -1 and array.shape[1] > 8 and not np.any((np.diff(ordered) == 0) & (ordered[:, 1:] >= 0)):
        return Content.RANKED_LISTS
    return Content.PACKED_CODES if least >= 0 and most <= 255 else Content.WHOLE_NUMBERS


def _bundle_command(path: Path, rows: dict[str, ArraySummary]) -> str | None:
    def held(name: str) -> ArraySummary | None:
        key = find_key(rows, name, path)
        return None if key is None else rows.get(key) or rows.get(f"{key}.0")

    bundle, query = shlex.quote(str(path)), held("query") or held(CROSS_MODAL["i2t"][0])
    if held("matches") and (held("similarities") or held("distances") or held("features")):
        return f"verification {bundle}"
    if held("images") or held("image_of_text"):
        index = held("image_of_text")
        if index is None:
            return f"image-text {bundle} --captions CAPTIONS"
        return f"image-text {bundle} --index-base 1" if index.counts_from_one else f"image-text {bundle}"
    matrix = held("distances") or held("similarities")
    if not (query or held("ranked_lists") or (matrix and matrix.content is not Content.SORTED_SCORES)):
        return None
    looks, named = query.content if query else None, query.key.rpartition(".")[2] if query else ""
    two_sets = held("gallery_ids") or not (held("query_ids") or held("pairs"))
    if two_sets and (
        "query_ids" in rows
        or "q_pids" in rows
        or held("query_cameras")
        or named in ("query_f", "qf")
        or not query
    ):
        return f"reid {bundle}" + ("" if held("query_ids") else " --query-ids IDS --gallery-ids IDS")
    labels = "" if held("query_labels") or held("pairs") else " --query-labels LABELS --gallery-labels LABELS"
    if query and (looks in _CODES or named not in ("query", "query_f", "qf")):
        return f"hashing {bundle}{_code_flags(looks)}{labels}"
    return f"retrieval {bundle}{labels}"


def _code_flags(content: Content | None) -> str:
    if content is Content.PACKED_CODES:
        return " --packed-bits BITS"
    return " --threshold 0.5" if content is Content.SIGMOIDS else ""


def _array_command(path: Path, row: ArraySummary, several: bool) -> str | None:
    source = shlex.quote(f"{path}:{row.key}" if several else str(path))
    labels = "--query-labels LABELS --gallery-labels LABELS"
    if row.content in _CODES:
        return f"hashing --query {source} --gallery GALLERY {labels}{_code_flags(row.content)}"
    if row.content in _LABELS:
        return f"hashing --query QUERY --gallery GALLERY --query-labels {source} --gallery-labels LABELS"
    if row.content is Content.IMAGE_NAMES:
        return f"reid --query QUERY --gallery GALLERY --query-names {source} --gallery-names NAMES"
    if row.content is Content.RANKED_LISTS:
        return f"retrieval --ranked-lists {source} {labels}"
    if row.content is Content.TABLES and row.shape[0] == 2:
        return f"image-text --images {source}:0 --texts {source}:1"
    if row.content in (Content.EMBEDDINGS, Content.SIGMOIDS):
        return f"retrieval --query {source} --gallery GALLERY {labels}"
    return None


def _row(key: str, array: Array) -> ArraySummary:
    content = _content_of(array)
    row = ArraySummary(key, array.shape, str(array.dtype), content, content.value)
    if content is Content.SCALAR:
        return row._replace(looks_like=repr(array.item())[:60])
    if content is Content.TABLES:
        return row._replace(
            looks_like=f"{len(array)} tables; choose one with :0, :1, …; or tokens, for maxsim"
        )
    if content is Content.CLASSES and array.dtype.kind in "biuf":
        distinct = np.unique(array)
        details = f"{len(distinct)} distinct, from {distinct[0]:.0f} to {distinct[-1]:.0f}"
        return row._replace(looks_like=f"{content.value} ({details})", counts_from_one=distinct[0] == 1)
    return row


def _container_rows(loader: FileLoader, path: Path) -> Iterator[ArraySummary]:
    for key, entry in loader.entries(path).items():
        try:
            yield _row(key, as_codes_if_bits(entry.load(), key))
        except UnreadableError:
            raise
        except InputError as error:
            if isinstance(error, NeedsPickleError):
                yield ArraySummary(key, entry.shape, "object", Content.PICKLED, Content.PICKLED.value)
            else:
                reason = str(error).removeprefix(f"{path}:{key}".rstrip(":")).strip()
                yield ArraySummary(key, entry.shape, "object", Content.OBJECTS, reason)


def _with_search_results(rows: list[ArraySummary]) -> list[ArraySummary]:
    """Beside a search's sorted scores, whole numbers of the same shape are the items that it found."""
    shapes = {row.shape for row in rows if row.content is Content.SORTED_SCORES}
    lists = Content.RANKED_LISTS
    return [
        row._replace(content=lists, looks_like=lists.value)
        if row.shape in shapes and "int" in row.dtype
        else row
        for row in rows
    ]


def _as_tokens(
    loader: FileLoader, path: Path, rows: list[ArraySummary]
) -> tuple[list[ArraySummary], str] | None:
    """One side's tokens end to end, beside fewer lengths that add up to them."""
    if len(rows) != 2:
        return None
    lengths, tokens = sorted(rows, key=lambda row: len(row.shape))
    if lengths.content is not Content.CLASSES or "int" not in lengths.dtype or len(tokens.shape) != 2:
        return None
    counts = loader.entries(path)[lengths.key].load()
    if not counts.size < counts.sum() == tokens.shape[0]:
        return None
    source, counted = (shlex.quote(f"{path}:{row.key}") for row in (tokens, lengths))
    command = (
        f"retrieval --measure maxsim --query QUERY --query-lengths LENGTHS --gallery {source} "
        f"--gallery-lengths {counted} --query-labels LABELS --gallery-labels LABELS"
    )
    return [tokens, lengths._replace(content=Content.LENGTHS, looks_like=Content.LENGTHS.value)], command


def _as_items_of_tokens(loader: FileLoader, path: Path) -> tuple[list[ArraySummary], str] | None:
    """An array for each item. Batches of embeddings would be equally long, apart from the last."""
    items = as_items_of_tokens(loader.entries(path))
    if len(items) < 10 or len({item.shape[0] for item in items[:-1]}) < 2:
        return None
    row = ArraySummary("", (len(items),), "arrays", Content.TOKENS, Content.TOKENS.value)
    labels = "--query-labels LABELS --gallery-labels LABELS"
    return [row], f"retrieval --measure maxsim --query QUERY --gallery {shlex.quote(str(path))} {labels}"


def _as_listed_pairs(loader: FileLoader, path: Path) -> tuple[list[ArraySummary], str] | None:
    """A table with one column that says which pairs match, beside their scores or their two indices."""
    table = read_table(path, loader.options)
    numbers = {place: column for place, column in enumerate(table.columns) if column.dtype != object}
    marks = [place for place, column in numbers.items() if set(np.unique(column)) in ({0, 1}, {-1, 1})]
    others = [place for place in numbers if place not in marks]
    whole = [place for place in others if np.all(numbers[place] == np.round(numbers[place]))]
    if len(marks) != 1:
        return None
    if len(others) - len(whole) == 1:
        content, (place,) = Content.PAIR_SCORES, set(others) - set(whole)
        scores, matches = numbers[place], numbers[marks[0]] == 1
        flags = (
            "--distances " if np.median(scores[matches]) < np.median(scores[~matches]) else "--similarities "
        )
        flags += shlex.quote(f"{path}:{place}")
    elif len(whole) == len(others) == 2 and whole[1] == whole[0] + 1 and len(numbers) == len(table.columns):
        content = Content.INDEX_PAIRS
        flags = "--features FEATURES --pair-indices " + shlex.quote(f"{path}:{whole[0]}:{whole[1] + 1}")
    else:
        return None
    row = ArraySummary("", (len(table), len(table.columns)), "table", content, content.value)
    return [row], f"verification {flags} --matches " + shlex.quote(f"{path}:{marks[0]}")


def _reid_names(loader: FileLoader, source: str) -> ArraySummary | None:
    try:
        names = load_names(loader, source)
        ids, cameras = (len(np.unique(each)) for each in ids_and_cameras(names))
    except InputError:
        return None
    return _row("", names.values)._replace(
        content=Content.IMAGE_NAMES, looks_like=f"image names of {ids} identities from {cameras} cameras"
    )


def _as_captions(loader: FileLoader, source: str, split: str | None) -> tuple[list[ArraySummary], str] | None:
    path, selector = loader.locate(source)
    is_json = path.suffix.lower() in (".json", ".jsonl")
    try:
        file = read_captions(path, loader.options.encoding, split, selector)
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
    row = ArraySummary(selector, (len(file.captions),), "text", Content.CAPTIONS, looks)
    return [row], command if file.images else f"{command} --captions-per-image N"


def _text_row(loader: FileLoader, source: str) -> ArraySummary:
    roles: tuple[Role, ...] = ("numbers", "labels", "names")
    errors = []
    for role in roles:
        try:
            return _row("", loader.load(source, role).values)
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _describe_arrays(
    loader: FileLoader, source: str, split: str | None
) -> tuple[list[ArraySummary], str | None]:
    path, selector = loader.locate(source)
    names = None if selector or is_container(path) else _reid_names(loader, source)
    if names is None and path.is_dir():
        names = _row("", load_names(loader, source).values)
    if names is None and (captions := _as_captions(loader, source, split)):
        return captions
    if is_container(path) and not selector:
        if items := _as_items_of_tokens(loader, path):
            return items
        rows = _with_search_results(list(_container_rows(loader, path)))
        if tokens := _as_tokens(loader, path, rows):
            return tokens
        beside = (Content.CLASSES, Content.SORTED_SCORES)
        main = next((row for row in rows if len(row.shape) > 1 and row.content not in beside), rows[0])
        command = _bundle_command(path, {row.key: row for row in rows})
        return rows, command or _array_command(path, main, len(rows) > 1)
    if names is None and not selector and (pairs := _as_listed_pairs(loader, path)):
        return pairs
    row = names or _text_row(loader, source)._replace(key=selector)
    return [row], _array_command(path, row, bool(selector))


def describe(loader: FileLoader, source: str, split: str | None) -> tuple[list[ArraySummary], list[str]]:
    """A summary of each array in the source, and a command for each thing that it may be, if any."""
    if named := describe_named(loader, source):
        return [ArraySummary("", (named.size,), "names", Content.NAMED, named.looks_like)], named.commands
    rows, command = _describe_arrays(loader, source, split)
    return rows, [command] if command else []
