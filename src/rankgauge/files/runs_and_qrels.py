"""Reads qrels, runs and lists of candidates into plain dicts, and writes runs.

A source is a path. For MTEB's predictions it may end in `:subset/split`. `docs/files.md` has the layouts.
"""

import gzip
import json
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, groupby, pairwise
from pathlib import Path
from typing import Any

from rankgauge.errors import InputError, unknown
from rankgauge.files.containers import is_container
from rankgauge.files.json_and_parquet import (
    are_json_lines,
    as_name,
    check_keys,
    json_document,
    json_lines,
    shown,
)
from rankgauge.files.loader import locate
from rankgauge.files.reading import format_suffix, is_gzipped, text_chunks
from rankgauge.files.run_tables import (
    Kind,
    TableRows,
    names_queries_and_items,
    parquet_rows,
    record_rows,
    text_rows,
)
from rankgauge.files.text_layout import is_number
from rankgauge.io.atomic import FilePath, replacing

_JSON_START = re.compile(r"""\s*(\{\s*["'}]|\[\s*[\[{"\]])""")
_OTHER_FORMATS = (
    ".csv",
    ".jsonl",
    ".parquet",
    ".npy",
    ".npz",
    ".pt",
    ".pkl",
    ".mat",
    ".h5",
    ".xlsx",
    ".html",
)
# Ranks are compared with scores only in a sample, since reading them all would take a fifth longer.
_FIRST_RANKS_CHECKED, _LATER_RANKS_CHECKED = 5000, 8


def _number(value: Any) -> float:
    """NaN for what is no number. A decimal comma is read, except in 1,234, which may be a thousand."""
    if isinstance(value, str) and not re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", value):
        value = value.replace(",", ".")
    with suppress(TypeError, ValueError, OverflowError):
        return math.nan if isinstance(value, bool) else float(value)
    return math.nan


def _scores(values: list[Any], pair: Callable[[int], str], are_text: bool = False) -> list[float]:
    """`pair` says where a value stands, for a message."""
    if are_text or set(map(type, values)) <= {float, int}:
        with suppress(ValueError, OverflowError):
            scores = list(map(float, values))
            if not math.isnan(sum(scores)):
                return scores
    scores = list(map(_number, values))
    for place, score in enumerate(scores):
        if math.isnan(score):
            comma = " Write it without a comma." if "," in shown(values[place]) else ""
            raise InputError(
                f"{pair(place)} has the score {shown(values[place])}, which is not a number.{comma}"
            )
    return scores


def _whole_numbers(values: list[Any], pair: Callable[[int], str], role: str) -> list[int]:
    if set(map(type, values)) <= {str, int}:
        with suppress(ValueError):
            return list(map(int, values))
    numbers = list(map(_number, values))
    for place, number in enumerate(numbers):
        if not number.is_integer():
            hint = " If these are scores, head the columns query-id, corpus-id and score." * (role == "rank")
            raise InputError(
                f"{pair(place)} has the {role} {shown(values[place])}, which is not a whole number.{hint}"
            )
    return list(map(int, numbers))


def _list_of_names(items: Any, where: str, kind: Kind) -> list[str]:
    if not isinstance(items, list):
        raise InputError(
            f"{where} has {shown(items)}, where a list of items, or {{item: number}}, is expected."
        )
    if not (set(map(type, items)) <= {str} and all(items)):
        items = [as_name(item, where) for item in items]
    distinct = list(dict.fromkeys(items))
    if kind == "a run" and len(distinct) < len(items):  # Elsewhere the order means nothing.
        twice = next(item for item, first in zip(items, [*distinct, None], strict=False) if item != first)
        raise InputError(f"{where} lists {twice!r} twice, so it has two ranks. Keep one of them.")
    return distinct


def _one_split(document: dict[str, Any], selector: str, path: Path) -> Any:
    """The chosen split of MTEB's predictions, which are nested as {subset: {split: run}}."""
    splits: dict[str, Any] = {}
    for subset, part in document.items():
        check_keys(part, f"{path}:{subset}")
        if subset != "mteb_model_meta" and isinstance(part, dict):
            splits |= {f"{subset}/{split}": run for split, run in part.items()}
    chosen = [name for name in splits if selector in ("", name, *name.rsplit("/", 1))]
    if selector and not chosen:
        raise unknown(f"subset/split of {path}", selector, list(splits)[:30])
    if len(chosen) > 1:
        raise InputError(
            f"{path} holds {len(chosen)} runs: {', '.join(chosen[:30])}. "
            f"Choose one, as in {path}:{chosen[0]}."
        )
    return splits[chosen[0]] if chosen else {}


def _is_nested(document: Any) -> bool:
    if isinstance(document, dict) and "mteb_model_meta" in document:
        return True
    for _ in ("subset", "split", "query"):
        document = next(iter(document.values()), None) if isinstance(document, dict) else None
    return isinstance(document, dict | list)


def _from_json(document: Any, kind: Kind, path: Path) -> dict[str, Any]:
    check_keys(document, path)
    if not isinstance(document, dict):
        raise InputError(f"{path} holds {shown(document)}, where {{query: {{item: number}}}} is expected.")
    found: dict[str, Any] = {}
    for query, items in document.items():
        if query in ("version", "metric") and isinstance(items, str):  # CIRR's server asks for them.
            continue
        where = f"{path}: query {as_name(query, path)!r}"
        check_keys(items, where)
        found[query] = (
            _items_with_values(items, where, kind)
            if isinstance(items, dict)
            else (_list_of_names(items, where, kind))
        )
    return found


def _items_with_values(items: dict[str, Any], where: str, kind: Kind) -> dict[str, Any]:
    def pair(place: int) -> str:
        return f"{where}, item {list(items)[place]!r},"

    if "" in items:
        as_name("", where)
    values = list(items.values())
    if set(map(type, values)) == {int if kind == "qrels" else float} and all(v == v for v in values):
        return items
    numbers = _whole_numbers(values, pair, "grade") if kind == "qrels" else _scores(values, pair)
    return dict(zip(items, numbers, strict=True))


def _add_pairs(found: dict[str, Any], rows: TableRows, values: list[Any], role: str) -> None:
    queries, items, done = rows.columns["query"], rows.columns["item"], 0
    # Most files keep a query's lines together, and those are added faster at once.
    if queries[:1] == queries[4:5]:
        for query, neighbours in groupby(queries):
            end = done + len(list(neighbours))
            listed, new = (
                found.setdefault(query, {}),
                dict(zip(items[done:end], values[done:end], strict=True)),
            )
            if len(new) < end - done or not listed.keys().isdisjoint(new.keys()):
                break
            listed.update(new)
            done = end
    for row in range(done, len(queries)):
        query, item, value = queries[row], items[row], values[row]
        if (earlier := (found.get(query) or found.setdefault(query, {})).setdefault(item, value)) != value:
            raise InputError(
                f"{rows.where(row)} repeats document {item!r} for query {query!r} with another {role}: "
                f"{value} after {earlier}. Keep one of them."
            )


def _add_rows(found: dict[str, Any], rows: TableRows, kind: Kind) -> str:
    """Add the rows to what was found. Returns what their values are: "grade", "score", "rank" or ""."""
    queries = rows.columns["query"]
    if "items" in rows.columns:
        for row, (query, items) in enumerate(zip(queries, rows.columns["items"], strict=True)):
            where = f"{rows.where(row)}: query {query!r}"
            names = _list_of_names(items, where, kind)
            if found.setdefault(query, names) != names:
                raise InputError(f"{where} comes again, with another list. Keep one of them.")
        return ""

    def pair(row: int) -> str:
        return f"{rows.where(row)}: query {queries[row]!r}, item {rows.columns['item'][row]!r},"

    role = next((role for role in ("grade", "score", "rank") if role in rows.columns), "")
    if not role:
        _add_pairs(found, rows, [1] * len(queries), role)
    elif role == "score" or kind == "candidates":
        _add_pairs(found, rows, _scores(rows.columns[role], pair, rows.are_text), role)
    else:
        _add_pairs(found, rows, _whole_numbers(rows.columns[role], pair, role), role)
    return role


def _open(source: FilePath, kind: Kind, encoding: str) -> tuple[Path, dict[str, Any] | Iterator[TableRows]]:
    """The file, and what it holds: JSON's items for each query, or the rows of a table."""
    path, selector = locate(os.fspath(source))
    if path.is_dir():
        example = f", such as {path / 'qrels' / 'test.tsv'}" * (kind == "qrels" and (path / "qrels").is_dir())
        raise InputError(f"{path} is a folder, but {kind} must be one file{example}.")
    suffix, content = format_suffix(path), dict[str, Any]()
    rows: Iterator[TableRows] | None = None
    if suffix == ".parquet":
        rows = parquet_rows(path, kind)
    elif is_container(path) and suffix != ".json":
        raise InputError(f"{path} holds arrays, but {kind} must be text, JSON, JSON lines or Parquet.")
    else:
        rest = text_chunks(path, encoding)
        start = next(rest, "")
        chunks = chain([start], rest)
        if not (_JSON_START.match(start) or (suffix in (".json", ".jsonl") and "{" in start)):
            rows = text_rows(chunks, kind, path)
        elif are_json_lines(start, path) and not start.lstrip().startswith("["):
            rows = record_rows(json_lines(chunks, path), kind, f"{path} line")
        else:
            document = json_document(chunks, path)
            if _is_nested(document):
                check_keys(document, path)
                document, selector = _one_split(document, selector, path), ""
            if isinstance(document, dict) and names_queries_and_items(list(document)[:12]):
                document = [document]
            if isinstance(document, list):
                rows = record_rows(enumerate(document, 1), kind, f"{path} record")
            else:
                content = _from_json(document, kind, path)
    if selector:
        raise InputError(f"{path} has no subsets or splits, so leave out ':{selector}'.")
    return path, content if rows is None else rows


def _rising_scores(sample: dict[str, list[tuple[float, float]]], path: Path) -> list[str]:
    """A warning if, among a query's ranks and scores, a later rank has a higher score."""
    for query, pairs in sample.items():
        for (rank, score), (later_rank, later_score) in pairwise(sorted(pairs)):
            if rank < later_rank and score < later_score:
                return [
                    f"In {path}, scores rise as ranks do: query {query!r} has {score:g} at rank {rank:g} and "
                    f"{later_score:g} at rank {later_rank:g}. The ranks were ignored, and the highest score "
                    "comes first. If the scores are distances, negate them."
                ]
    return []


def _in_order_of_rank(run: dict[str, Any], path: Path) -> tuple[dict[str, Any], list[str]]:
    lists, warnings = {}, list[str]()
    advice = "If they are scores, head the columns query-id, corpus-id and score."
    for query, ranks in run.items():
        lists[query] = items = sorted(ranks, key=ranks.get)
        if len(set(ranks.values())) < len(items):
            one, other = next(pair for pair in pairwise(items) if ranks[pair[0]] == ranks[pair[1]])
            raise InputError(
                f"{path} gives both {one!r} and {other!r} the rank {ranks[one]} for query {query!r}, but "
                f"this argument expects a run, whose ranks differ. {advice}"
            )
        least, most = ranks[items[0]], ranks[items[-1]]
        if not warnings and (least not in (0, 1) or most - least >= len(items)):
            warnings.append(
                f"The ranks in {path} have gaps: query {query!r} has {len(items)} item(s), with ranks from "
                f"{least} to {most}. The items were moved up to close them. {advice}"
            )
    return lists, warnings


def _read(source: FilePath, kind: Kind, encoding: str) -> tuple[dict[str, Any], list[str]]:
    path, content = _open(source, kind, encoding)
    found = content if isinstance(content, dict) else {}
    sample: dict[str, list[tuple[float, float]]] = {}
    role, count = "", 0
    for rows in () if isinstance(content, dict) else content:
        role = _add_rows(found, rows, kind)
        if kind == "a run" and role == "score" and "rank" in rows.columns:
            most = max(_FIRST_RANKS_CHECKED - count, _LATER_RANKS_CHECKED)
            columns = (rows.columns[name][:most] for name in ("query", "item", "rank"))
            for query, item, rank in zip(*columns, strict=True):
                with suppress(TypeError, ValueError):  # trec_eval does not mind what stands there.
                    sample.setdefault(query, []).append((float(rank), found[query][item]))
        count += len(rows.numbers)
    if not found:
        raise InputError(f"{path} holds no queries.")
    if kind == "a run" and role == "rank":
        return _in_order_of_rank(found, path)
    return found, _rising_scores(sample, path)


def read_qrels(source: FilePath, encoding: str = "utf-8") -> dict[str, dict[str, int]]:
    """Each query's judged items, with their grades. The items of a list have the grade 1."""
    qrels, _ = _read(source, "qrels", encoding)
    return {
        query: dict.fromkeys(items, 1) if isinstance(items, list) else items for query, items in qrels.items()
    }


def read_run(
    source: FilePath, encoding: str = "utf-8"
) -> tuple[dict[str, dict[str, float] | list[str]], list[str]]:
    """Each query's items with their scores, or best first where the file has none; and warnings."""
    return _read(source, "a run", encoding)


def read_lists(source: FilePath, encoding: str = "utf-8") -> dict[str, list[str]]:
    """Each query's candidates. Their order means nothing."""
    lists, _ = _read(source, "candidates", encoding)
    return {query: list(items) for query, items in lists.items()}


def holds_a_matrix(path: Path, encoding: str) -> bool:
    """Whether a file that is either a matrix or a run is the matrix. No run has a line of many numbers."""
    suffix = format_suffix(path)
    if is_container(path) and suffix != ".json":
        return suffix != ".parquet"
    if not path.is_file():  # A pipe can be read only once.
        return False
    start = next(text_chunks(path, encoding), "").strip()
    if start.startswith(("[", "{")):
        return re.match(r'(\{\s*"[^"]*"\s*:\s*)?\[\s*\[', start) is not None
    # The first line may be a header, and the first cell a row's name.
    cells = re.split(r"[\s,;]+", start.split("\n", 2)[:2][-1].strip(" \t\r,;"))
    return len(cells) > 3 and all(map(is_number, cells[1:]))


def check_run_path(path: Path) -> None:
    if format_suffix(path) in _OTHER_FORMATS:
        raise InputError(
            f"Cannot write {path}: a run is saved as JSON or as TREC's text. Name it .json or .trec."
        )


def check_run_names(path: Path, queries: Sequence[str], items: Sequence[str]) -> None:
    """Refuse names that the format of this path cannot hold."""
    if format_suffix(path) == ".json":
        return
    names = [*queries, *items]
    if comment := next((query for query in queries if query.startswith("#")), None):
        reason = f"the query {comment!r} would be read as a comment"
    elif " ".join(names).split() != names:
        spaced = next(name for name in names if name.split() != [name])
        reason = f"the name {spaced!r} is empty or has white space"
    else:
        return
    raise InputError(f"Cannot write {path} as TREC's text: {reason}. Save the run as .json.")


def _trec_text(run: Mapping[str, Mapping[str, float]]) -> Iterator[str]:
    for query, scores in run.items():
        ranked = enumerate(scores.items(), 1)
        yield "".join(
            f"{query} Q0 {item} {rank} {float(score)!r} rankgauge\n" for rank, (item, score) in ranked
        )


def _json_text(run: Mapping[str, Mapping[str, float]]) -> Iterator[str]:
    yield "{"
    for place, (query, scores) in enumerate(run.items()):
        items = json.dumps({item: float(score) for item, score in scores.items()})
        yield f"{',' if place else ''}\n{json.dumps(query)}: {items}"
    yield "\n}\n"


def write_run(path: FilePath, run: Mapping[str, Mapping[str, float]]) -> None:
    """Write JSON for .json, and otherwise TREC's text, ranked in the given order. A further .gz packs it."""
    path = Path(path)
    as_json = format_suffix(path) == ".json"
    for query, scores in run.items():
        check_run_names(path, [query], list(scores))
    opener: Callable[..., Any] = gzip.open if is_gzipped(path) else open
    try:
        with replacing(path) as scratch, opener(scratch, "wt", encoding="utf-8", newline="\n") as file:
            file.writelines(_json_text(run) if as_json else _trec_text(run))
    except UnicodeError as error:
        raise InputError(f"Cannot write {path}: a name is no valid text. Save the run as .json.") from error
