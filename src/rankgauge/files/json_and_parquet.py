"""Reads JSON, JSON lines and Parquet in which values have names, so that no name is lost or changed."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from rankgauge.errors import InputError, import_extra
from rankgauge.files.reading import UnreadableError, check_claim, format_suffix, line_blocks, reading

JSON_MOST_CHARACTERS = 1_000_000_000
_ID_FIELDS = ("_id", "id")
M_BEIR_IDS = {
    "qid": "query_txt",
    "did": "img_path",
}  # Each with a field that shows the layout to be M-BEIR's.
_EXACT = 2**53


class RepeatedKey(dict[str, Any]):
    """A JSON object that gives `key` two different values. Python's parser would keep the last."""

    key: str


def _json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        for key, value in pairs:
            if value is not found[key] and value != found[key]:
                repeated = RepeatedKey(found)
                repeated.key = key
                return repeated
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_json_object)


def check_keys(value: Any, where: object) -> None:
    if isinstance(value, RepeatedKey):
        raise InputError(f"{where} repeats {value.key!r} with another value. Keep one of them.")


def shown(value: Any) -> str:
    """A value for a message, which may be long or deeply nested."""
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    return "null" if value is None else repr(value)[:60]


def as_name(value: Any, where: object) -> str:
    """Text stays as it is, and a whole number stands for its digits."""
    if isinstance(value, str) and value:
        return value
    if type(value) is int or (type(value) is float and value.is_integer() and abs(value) < _EXACT):
        return str(int(value))
    raise InputError(f"{where} has {shown(value)} as a name. A name is text or a whole number.")


def _parse(text: str, path: Path, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        # No bracket is closed after the fault, so the text ends within a value.
        if error.msg.startswith("Unterminated") or not re.search(r"[\]}]", text[error.pos :]):
            ending = text.rstrip()[-30:]
            raise UnreadableError(
                f"{path} line {line} is cut off, or no JSON: it ends {ending!r}."
            ) from error
        raise UnreadableError(
            f"{path} line {line} is no valid JSON at column {error.colno}, "
            f"{text[error.pos : error.pos + 30]!r}: {error.msg}."
        ) from error


def json_document(chunks: Iterable[str], path: Path) -> Any:
    parts, length = [], 0
    for chunk in chunks:
        parts.append(chunk)
        length += len(chunk)
        if max(length, path.stat().st_size) > JSON_MOST_CHARACTERS:
            raise UnreadableError(
                f"{path} holds more than {JSON_MOST_CHARACTERS / 1e9:g} GB of JSON, which is the limit. Save "
                "it as TREC's text, as JSON lines or as Parquet."
            )
    text = "".join(parts)
    parts.clear()
    with reading(path):
        return _parse(text, path, 1)


def are_json_lines(start: str, path: Path) -> bool:
    """Judged by the start of the text too, since Hugging Face's `to_json` writes them under any name."""
    if format_suffix(path) == ".jsonl":
        return True
    return start.lstrip().startswith("{") and bool(re.search(r"\}\s*\n\s*\{", start))


def json_lines(chunks: Iterable[str], path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line's number and its record. Only a few lines are in memory at a time."""
    with reading(path):
        for first, block in line_blocks(chunks):
            for number, line in enumerate(block.split("\n"), first):
                if not line or line.isspace():
                    continue
                record = _parse(line.removeprefix("\ufeff"), path, number)
                if type(record) is not dict:
                    check_keys(record, f"{path} line {number}")
                    raise InputError(
                        f'{path} line {number} holds {shown(record)}, not a record such as {{"_id": "d1"}}.'
                    )
                yield number, record


def id_field(fields: list[str], path: Path) -> str:
    """The field of the names, where the user has chosen none."""
    for field in (field for field, mark in M_BEIR_IDS.items() if {field, mark} <= set(fields)):
        return field
    found = [field for field in _ID_FIELDS if field in fields] or fields
    if not found or (len(found) > 1 and found[0] not in _ID_FIELDS):
        raise InputError(
            f"{path} has the fields {', '.join(fields[:12])}. Choose that of the names, as in {path}:FIELD."
        )
    return found[0]


def names_in_json_lines(chunks: Iterable[str], field: str, path: Path) -> Iterator[tuple[int, str]]:
    for number, record in json_lines(chunks, path):
        field = field or id_field(list(record), path)
        if field not in record:
            raise InputError(f"{path} line {number} has no field {field!r}, only {', '.join(record)[:200]}.")
        name = record[field]
        yield number, name if name and type(name) is str else as_name(name, f"{path} line {number}")


def parquet_fields(path: Path) -> list[str]:
    parquet = import_extra("pyarrow.parquet", "parquet", f"Reading {path}")
    with reading(path), parquet.ParquetFile(path) as file:
        return list(file.schema_arrow.names)


def parquet_batches(path: Path, fields: list[str]) -> Iterator[dict[str, list[Any]]]:
    """These columns, some thousands of rows at a time."""
    parquet = import_extra("pyarrow.parquet", "parquet", f"Reading {path}")
    with reading(path), parquet.ParquetFile(path) as file:
        check_claim(str(path), (file.metadata.num_rows, len(fields)), 8)
        for batch in file.iter_batches(batch_size=8192, columns=fields):
            yield batch.to_pydict()
