"""What the arrays in a file look like, and the command that would evaluate them."""

import shlex
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.files.bit_strings import as_codes_if_bits
from rankgauge.files.captions import read_captions
from rankgauge.files.captions.pairs import NoCaptionsError
from rankgauge.files.columns import Role
from rankgauge.files.containers import is_container
from rankgauge.files.contents import Content, Described, content_of
from rankgauge.files.image_names import ids_and_cameras, load_names
from rankgauge.files.reading import NeedsPickleError, UnreadableError
from rankgauge.files.sources import Sources
from rankgauge.files.suggestions import array_command, bundle_command
from rankgauge.files.tables import read_table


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
            if isinstance(error, NeedsPickleError):
                yield Described(key, entry.shape, "object", Content.PICKLED, Content.PICKLED.value)
            else:
                reason = str(error).removeprefix(f"{path}:{key}".rstrip(":")).strip()
                yield Described(key, entry.shape, "object", Content.OBJECTS, reason)


def _with_search_results(rows: list[Described]) -> list[Described]:
    """Beside a search's sorted scores, whole numbers of the same shape are the items that it found."""
    shapes = {row.shape for row in rows if row.content is Content.SORTED_SCORES}
    lists = Content.RANKED_LISTS
    return [
        row._replace(content=lists, looks_like=lists.value)
        if row.shape in shapes and "int" in row.dtype
        else row
        for row in rows
    ]


def _as_listed_pairs(sources: Sources, path: Path) -> tuple[list[Described], str] | None:
    """A table with one column that says which pairs match, beside their scores or their two indices."""
    table = read_table(path, sources.options)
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
    row = Described("", (len(table), len(table.columns)), "table", content, content.value)
    return [row], f"verification {flags} --matches " + shlex.quote(f"{path}:{marks[0]}")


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
        rows = _with_search_results(list(_container_rows(sources, path)))
        beside = (Content.CLASSES, Content.SORTED_SCORES)
        main = next((row for row in rows if len(row.shape) > 1 and row.content not in beside), rows[0])
        command = bundle_command(path, {row.key: row for row in rows})
        return rows, command or array_command(path, main, len(rows) > 1)
    if names is None and not selector and (pairs := _as_listed_pairs(sources, path)):
        return pairs
    row = names or _text_row(sources, source)._replace(key=selector)
    return [row], array_command(path, row, bool(selector))
