"""Tells qrels, runs, candidates, trial lists and corpora apart, for `inspect`."""

import re
import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from rankgauge.errors import InputError
from rankgauge.files.bundle_keys import USUAL_KEYS
from rankgauge.files.containers import is_container
from rankgauge.files.json_and_parquet import M_BEIR_IDS, are_json_lines, parquet_fields
from rankgauge.files.loader import FileLoader
from rankgauge.files.name_lists import exact_names
from rankgauge.files.pair_tables import read_pair_table
from rankgauge.files.reading import format_suffix, text_chunks
from rankgauge.files.run_tables import cells_of, names_queries_and_items
from rankgauge.files.runs_and_qrels import read_lists, read_qrels, read_run
from rankgauge.files.text_layout import is_number

_NAMED_FEATURES = "--query QUERY --query-names {query} --gallery GALLERY --gallery-names {gallery}"
_COMMANDS = {
    "qrels": "retrieval --qrels {} --run RUN",
    "a run": "retrieval --qrels QRELS --run {}",
    "candidates": "retrieval --qrels QRELS --candidates {} "
    + _NAMED_FEATURES.format(query="QUERY_NAMES", gallery="GALLERY_NAMES"),
}
_HIGHEST_USUAL_GRADE = 10
_BUNDLE_KEYS = {key for keys in USUAL_KEYS.values() for key in keys} | {"matches", "labels", "ids", "names"}


class NamedFile(NamedTuple):
    size: int  # of its pairs or names
    looks_like: str
    commands: list[str]  # one for each thing that it may be


def _attempt(read: Callable[[str, str], Any], source: str, encoding: str) -> Any:
    with suppress(InputError):
        return read(source, encoding)
    return None


def _found(kinds: list[str], table: Mapping[str, Any], source: str) -> NamedFile:
    return NamedFile(
        sum(map(len, table.values())),
        f"{' or '.join(kinds)}: {len(table)} queries, such as {next(iter(table))!r}",
        [_COMMANDS[kind].format(shlex.quote(source)) for kind in kinds],
    )


def _by_values(source: str, encoding: str) -> NamedFile | None:
    """For a layout that qrels, runs and candidates share."""
    qrels, run = _attempt(read_qrels, source, encoding), _attempt(read_run, source, encoding)
    if run is None:
        return _found(["qrels"], qrels, source) if qrels else None
    if qrels is None:
        return _found(["a run"], run[0], source)
    if any(isinstance(items, list) for items in run[0].values()):
        return _found(["a run", "qrels", "candidates"], qrels, source)
    grades = [grade for items in qrels.values() for grade in items.values()]
    usual = max(map(abs, grades), default=0) <= _HIGHEST_USUAL_GRADE
    return _found(["qrels"] if usual else ["a run", "qrels"], qrels, source)


def _by_headings(headings: list[str], source: str, encoding: str) -> NamedFile:
    if any(re.fullmatch(r"(corpus|doc).?ids", heading, re.I) for heading in headings):
        return _found(["candidates"], read_lists(source, encoding), source)
    if "rank" in map(str.lower, headings):
        return _found(["a run"], read_run(source, encoding)[0], source)
    # If neither reading works, that of qrels says why.
    return _by_values(source, encoding) or _found(["qrels"], read_qrels(source, encoding), source)


def _names_in_records(sources: FileLoader, path: Path, field: str) -> NamedFile:
    names, source = exact_names(sources, f"{path}:{field}"), shlex.quote(f"{path}:{field}")
    side = "query" if field == "qid" or "quer" in path.name.lower() else "gallery"
    flags = _NAMED_FEATURES.format_map({"query": "QUERY_NAMES", "gallery": "GALLERY_NAMES", side: source})
    return NamedFile(len(names), f"names, such as {names[0]!r}", [f"retrieval --qrels QRELS {flags}"])


def _json(sources: FileLoader, source: str, path: Path, start: str) -> NamedFile | None:
    encoding = sources.options.encoding
    keys = re.findall(r'"([^"]*)"\s*:', start.partition("}")[0])
    if names_queries_and_items(keys[:12]):
        return _by_headings(keys, source, encoding)
    if "_id" in keys and (are_json_lines(start, path) or start.lstrip()[0] == "["):
        return _names_in_records(sources, path, "_id")
    for field in (field for field, mark in M_BEIR_IDS.items() if {field, mark} <= set(keys)):
        return _names_in_records(sources, path, field)
    if "mteb_model_meta" in keys or {"version", "metric"} <= set(keys):
        return _found(["a run"], read_run(source, encoding)[0], source)
    return None if _BUNDLE_KEYS & set(keys) or start.lstrip()[0] == "[" else _by_values(source, encoding)


def _trec_kind(rows: list[list[str]]) -> str | None:
    """Judged by the first lines. A table of numbers or of labels may have a column of zeros too."""
    if min(map(len, rows)) < 4:
        return None
    second, items = {row[1] for row in rows}, {row[2] for row in rows}
    if len(rows[0]) > 5:
        return "a run" if second == {"Q0"} or (second == {"0"} and not is_number(rows[0][5])) else None
    real = any(is_number(cell) and not cell.isdigit() for row in rows for cell in (row[0], row[2]))
    # TREC-COVID has the round of judging in place of the 0.
    rounds = all(map(is_number, second)) and not any(map(is_number, items)) and rows[0][0].isdigit()
    named = (second <= {"0", "Q0"} or rounds) and not items <= {"0", "1"} and not real
    return "qrels" if named and is_number(rows[0][3]) else None


def _trial_list(sources: FileLoader, path: Path) -> NamedFile | None:
    table, source = read_pair_table(path, sources.options), shlex.quote(str(path))
    if table is None:
        return None
    marks, scores = table.places_of("labels"), table.places_of("scores")
    places = marks or scores
    if len(table.columns) < 3 or len(places) != 1 or (marks and scores != marks):
        return None
    pairs = table.pairs(places[0])
    if not pairs or len(pairs[0]) != 2 or any(map(is_number, pairs[0])) or " " in "".join(pairs[0]):
        return None
    values = table.columns[places[0]]
    # Three columns that end in a whole number are also the layout of qrels.
    like_qrels = len(table.columns) == 3 and places == [2] and not table.header and "." not in pairs[0][0]
    qrels = _attempt(read_qrels, str(path), sources.options.encoding) if like_qrels else None
    if marks:
        commands = [f"verification --similarities SCORES --matches {source}"]
        if qrels:
            return NamedFile(
                len(values), "a trial list or qrels", [*commands, _COMMANDS["qrels"].format(source)]
            )
        return NamedFile(len(values), "a trial list: named pairs, and whether each matches", commands)
    if qrels:
        return _by_values(str(path), sources.options.encoding)
    flag = "--distances" if "distance" in map(str.lower, table.header or ()) else "--similarities"
    return NamedFile(
        len(values), "named pairs, each with a score", [f"verification {flag} {source} --matches TRIALS"]
    )


def _text(sources: FileLoader, path: Path, start: str) -> NamedFile | None:
    source, encoding = str(path), sources.options.encoding
    lines = [line for line in start.split("\n")[:200] if line.strip() and not line.startswith("#")]
    rows = [re.split(r"[\s,;]+", line.strip()) for line in lines[:-1] or lines]
    for separator in ("\t", ";", ",", None):
        if lines and names_queries_and_items(cells := cells_of(lines[0], separator)):
            return _by_headings(cells, source, encoding)
    kind = _trec_kind(rows) if rows else None
    if kind:
        table = read_qrels(source, encoding) if kind == "qrels" else read_run(source, encoding)[0]
        return _found([kind], table, source)
    if rows and {len(row) for row in rows} == {3} and len({row[2] for row in rows}) > 2:  # MS MARCO's ranks
        run, warnings = _attempt(read_run, source, encoding) or ({}, [])
        if run and not warnings:
            return _found(["a run"], run, source)
    with suppress(InputError):
        return _trial_list(sources, path)
    return None


def _beir_folder(folder: Path, encoding: str) -> NamedFile | None:
    qrels, queries, corpus = (folder / name for name in ("qrels/test.tsv", "queries.jsonl", "corpus.jsonl"))
    if not all(path.is_file() for path in (qrels, queries, corpus)):
        return None
    found = _found(["qrels"], read_qrels(qrels, encoding), str(qrels))
    names = _NAMED_FEATURES.format(query=shlex.quote(str(queries)), gallery=shlex.quote(str(corpus)))
    return found._replace(
        looks_like=f"BEIR's folder, with {found.looks_like}",
        commands=[f"retrieval --qrels {shlex.quote(str(qrels))} {names} --preset beir"],
    )


def describe_named(sources: FileLoader, source: str) -> NamedFile | None:
    """None unless the file names queries and items, or pairs."""
    path, selector = sources.locate(source)
    suffix = format_suffix(path)
    if suffix == ".parquet" and not selector:
        fields = parquet_fields(path)
        if names_queries_and_items(fields):
            return _by_headings(fields, source, sources.options.encoding)
        return _names_in_records(sources, path, "_id") if "_id" in fields and "text" in fields else None
    if path.is_dir():
        return _beir_folder(path, sources.options.encoding)
    if is_container(path) and suffix != ".json":
        return None
    try:
        start = next(text_chunks(path, sources.options.encoding))
    except InputError:
        return None  # The reader of tables says more about a file that is no text.
    if re.match(r'\s*(\[\s*)?\{\s*"', start):
        return _json(sources, source, path, start)
    return None if selector or suffix == ".json" else _text(sources, path, start)
