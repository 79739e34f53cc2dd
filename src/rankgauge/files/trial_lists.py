"""Reads lists of pairs to verify, and joins a score file to a trial list by the names of each pair.

A trial list says which pairs match: `1 a.wav b.wav` in VoxCeleb, and `a b target` in Kaldi. A score file has
a score in place of that mark.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.evaluation.verification import _MATCH, _NO_MATCH
from rankgauge.files.columns import values_of
from rankgauge.files.containers import is_container
from rankgauge.files.reading import ReadOptions
from rankgauge.files.sources import Loaded, Sources
from rankgauge.files.text_layout import WHOLE_LINE, is_number
from rankgauge.files.text_table import TextTable, read_table

_MARK_HEADINGS = {"key", "label", "labels", "match", "matches", "same", "issame", "is_same", "targettype"}
_SCORE_HEADINGS = {"score", "scores", "similarity", "distance", "llr"}

Pair = tuple[str, ...]


class Trials(NamedTuple):
    """A score or a mark for each pair, and the pairs' names if the file has them."""

    loaded: Loaded
    pairs: list[Pair] | None

    def where(self, row: int) -> str:
        return f"{self.loaded.path} data row {row + 1}"


def _marks(column: Array) -> set[str | float]:
    return {cell.lower() if isinstance(cell, str) else cell for cell in set(column.tolist())}


def _are_marks(column: Array) -> bool:
    marks = _marks(column)
    return marks <= _MATCH | _NO_MATCH and len(marks & _MATCH) == len(marks & _NO_MATCH) == 1


def _are_whole(column: Array) -> bool:
    return column.dtype != object and bool(np.all(column == np.round(column)))


def _are_words(column: Array) -> bool:
    return column.dtype == object and 2 * sum(map(is_number, column[:50])) <= len(column[:50])


def _below_any_header(table: TextTable, options: ReadOptions) -> TextTable:
    """A header of words above words, such as `enrol test key`, has no mark and no name that comes again."""
    if table.header or options.header is False or len(table.layout.numeric) < 3:
        return table
    if not any(_are_marks(column[1:]) and not _are_marks(column) for column in table.columns):
        return table
    first = set(table.layout.cells(table.lines[0]))
    recurs = any(not first.isdisjoint(table.layout.cells(line)) for line in table.lines[1:])
    return table if recurs or any(map(is_number, first)) else table.with_header()


def read_pair_table(path: Path, options: ReadOptions) -> TextTable:
    """A table in which spaces divide the columns if nothing else does, since a trial's names have none."""
    table = read_table(path, options)
    if table.layout.separator in (None, WHOLE_LINE):
        counts = {len(line.split()) for line in table.lines}
        if min(counts) > len(table.columns) and (len(counts) == 1 or len(table.columns) == 1):
            table = read_table(path, options, by_words=True)
    return _below_any_header(table, options)


def columns_of_marks(table: TextTable) -> list[int]:
    found = [place for place, column in enumerate(table.columns) if _are_marks(column)]
    return [place for place in found if table.names[place].lower() in _MARK_HEADINGS] or found


def columns_of_scores(table: TextTable) -> list[int]:
    numbers = [
        place
        for place, column in enumerate(table.columns)
        if not _are_words(column) and not _are_marks(column)
    ]
    headed = [place for place in numbers if table.names[place].lower() in _SCORE_HEADINGS]
    return headed or [place for place in numbers if not _are_whole(table.columns[place])] or numbers


def _as_names(cells: Sequence[str]) -> list[str] | None:
    """The column if it could name items: words, or whole numbers, but no scores or marks."""
    distinct = set(cells)
    if _are_marks(np.array(list(distinct), object)) or "" in distinct:
        return None
    if _are_words(np.array(cells[:50], object)) or all(map(str.isdigit, distinct)):
        return list(cells)
    if not all(re.fullmatch(r"\d+(\.\d*(e\+\d+)?)?", cell) for cell in distinct):
        return None
    numbers = np.array(cells, float)  # as np.savetxt writes whole numbers
    return [f"{number:.0f}" for number in numbers] if _are_whole(numbers) else None


def names_of_pairs(values: TextTable) -> list[Pair] | None:
    """The two names that stand beside the chosen column in each line, or else one that tells lines apart."""
    header = values.layout.header
    if len(values.layout.numeric) == 1:
        return None
    columns = [
        names
        for place, cells in enumerate(zip(*map(values.layout.cells, values.lines), strict=False))
        if place not in values.places and not (header and not header[place]) and (names := _as_names(cells))
    ]
    if len(columns) == 1:
        (names,) = columns
        return list(zip(names)) if len(set(names)) == len(names) and not names[0].isdigit() else None
    # Further columns hold such things as a fold or a gender, with fewer values, or else they number the rows.
    ranked = sorted(columns, key=lambda names: (_numbers_rows(names), -len(set(names))))[:2]
    return (
        list(zip(*(names for names in columns if any(names is kept for kept in ranked)), strict=True)) or None
    )


def _numbers_rows(names: list[str]) -> bool:
    return names[0] in ("0", "1") and all(name == str(row) for row, name in enumerate(names, int(names[0])))


def read_trials(sources: Sources, source: str, wanted: Literal["scores", "labels"]) -> Trials:
    """The scores or the marks of a source. In a table with names, their column need not be chosen."""
    path, selector = sources.locate(source)
    if not (selector or is_container(path) or path.is_dir()):
        table = read_pair_table(path, sources.options)
        places = columns_of_scores(table) if wanted == "scores" else columns_of_marks(table)
        if len(places) == 1 and len(table) > 1 and (pairs := names_of_pairs(part := table.take(places))):
            loaded = Loaded(values_of(part, wanted), path, source, part.rows_set_aside)
            return Trials(loaded, pairs)
        if wanted == "labels" and len(table) > 2 and sum(map(_are_words, table.columns)) > 1:
            raise InputError(
                f"{path} has lines such as {table.lines[0].strip()[:60]!r}, and no one column marks every "
                f"pair as 1 or 0, or as target or nontarget. Choose the column, as in {path}:2."
            )
    loaded = sources.load(source, wanted)
    if loaded.table is None or len(loaded.table) != loaded.values.size:
        return Trials(loaded, None)
    part = _below_any_header(loaded.table, sources.options)
    if part is not loaded.table:
        loaded = replace(loaded, values=values_of(part, wanted), rows_set_aside=part.rows_set_aside)
    return Trials(loaded, names_of_pairs(part))


def _shown(pair: Pair) -> str:
    return repr(" ".join(pair))


def _rows_by_pair(trials: Trials, what: str) -> dict[Pair, int]:
    rows: dict[Pair, int] = {}
    values = trials.loaded.values.ravel().tolist()
    for row, pair in enumerate(trials.pairs or ()):
        first = rows.setdefault(pair, row)
        if first != row and values[first] != values[row]:
            raise InputError(
                f"{trials.where(row)} repeats the pair {_shown(pair)} with another {what}: {values[row]} "
                f"after {values[first]}. Keep one of them."
            )
    return rows


def join_by_names(scores: Trials, marks: Trials) -> tuple[Array, list[str]]:
    """The scores in the order of the trial list, and warnings. Without names on both sides, nothing moves."""
    values, scored, listed = scores.loaded.values.ravel(), scores.pairs, marks.pairs
    score_file, trial_list = scores.loaded.path, marks.loaded.path
    if not scored or not listed or scored == listed or score_file == trial_list:
        return values, []
    known = {*scored, *(pair[::-1] for pair in scored)}
    missing = [row for row, pair in enumerate(listed) if pair not in known]
    # Lists in one order may still spell their names differently, as with and without a folder.
    if missing and len(scored) == len(listed):
        in_step = zip(scored, listed, strict=True)
        if all(pair in (beside, beside[::-1]) or pair not in known for beside, pair in in_step):
            return values, [
                f"{score_file} and {trial_list} were joined by position, though {len(missing)} of their "
                f"{len(listed)} pairs have other names, such as {_shown(scored[missing[0]])} and "
                f"{_shown(listed[missing[0]])}. If their order differs, spell the names alike."
            ]
    if missing:
        raise InputError(
            f"{score_file} has no score for {len(missing)} of the {len(listed)} trials, such as "
            f"{_shown(listed[missing[0]])} in {marks.where(missing[0])}. Its pairs look like "
            f"{_shown(scored[0])}."
        )
    row_of = _rows_by_pair(scores, "score")
    _rows_by_pair(marks, "mark")
    found = [pair if pair in row_of else pair[::-1] for pair in listed]
    warnings = []
    if swapped := [pair for pair in listed if pair not in row_of]:
        warnings.append(
            f"{score_file} has {len(swapped)} pair(s) only the other way round, such as "
            f"{_shown(swapped[0])}. Those scores were used, which is right if a score is the same both ways."
        )
    used = set(found)
    if spare := [pair for pair in row_of if pair not in used]:
        warnings.append(
            f"{len(spare)} pair(s) of {score_file}, such as {_shown(spare[0])}, are not in {trial_list}, and "
            "were left out."
        )
    return values[[row_of[pair] for pair in found]], warnings


def rows_of_pairs(marks: Trials, names: list[str], names_source: str) -> Array:
    """The two rows of the features for each trial, where `names` names those rows."""
    if not marks.pairs or len(marks.pairs[0]) != 2:
        raise InputError(
            f"{marks.loaded.origin} does not name the two items of each pair, as '1 a.wav b.wav' does. Give "
            "such a trial list, or else --pair-indices."
        )
    row_of = {name: row for row, name in enumerate(names)}
    for row, pair in enumerate(marks.pairs):
        for name in pair:
            if name not in row_of:
                raise InputError(
                    f"{marks.where(row)} names {name!r}, which {names_source} lacks. Its names look like "
                    f"{names[0]!r}."
                )
    return np.array([(row_of[first], row_of[second]) for first, second in marks.pairs])
