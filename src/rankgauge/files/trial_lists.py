"""Joins a score file, or the names of features, to a trial list by the names of each pair."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.files.containers import is_container
from rankgauge.files.loader import FileLoader, LoadedArray
from rankgauge.files.pair_tables import Pair, Wanted, is_header, names_of_pairs, read_pair_table
from rankgauge.files.text_columns import values_of


class TrialList(NamedTuple):
    """A score or a mark for each pair, and the pairs' names if the file has them."""

    loaded: LoadedArray
    pairs: list[Pair] | None

    def where(self, row: int) -> str:
        return f"{self.loaded.path} data row {row + 1}"


def _with_names_beside(loaded: LoadedArray, wanted: Wanted, may_have_header: bool) -> TrialList:
    """Values that were read as any others are, with the names in the columns that were not chosen."""
    table = loaded.table
    if table is None or len(table) != loaded.values.size or len(table.layout.numeric) == 1:
        return TrialList(loaded, None)
    header, (place, *_) = table.layout.header, table.places
    columns: list[Sequence[str]] = list(zip(*map(table.layout.cells, table.lines), strict=False))
    first, later = [cells[0] for cells in columns], [cells[1:] for cells in columns]
    # A header of words above words, such as `enrol test truth`, is told only by its lack of a mark.
    if may_have_header and not table.header and len(table) > 2 and is_header(first, first[place], later):
        table, columns = table.with_header(), later
        loaded = replace(loaded, values=values_of(table, wanted), rows_set_aside=table.rows_set_aside)
    others = [cells for at, cells in enumerate(columns) if at != place and (not header or header[at])]
    return TrialList(loaded, names_of_pairs(others))


def read_trials(sources: FileLoader, source: str, wanted: Wanted) -> TrialList:
    """The scores or the marks of a source. In a table with names, their column need not be chosen."""
    path, selector = sources.locate(source)
    is_bare_text = not (selector or is_container(path) or path.is_dir())
    if is_bare_text and (table := read_pair_table(path, sources.options)):
        places = table.places_of(wanted)
        if len(places) == 1 and (pairs := table.pairs(places[0])):
            return TrialList(
                LoadedArray(table.values(places[0], wanted), path, source, table.rows_set_aside), pairs
            )
        if len(places) != 1 and len(table.columns) > 2 and table.pairs(-1):
            what = "scores" if wanted == "scores" else "marks, such as 1 and 0 or target and nontarget"
            raise InputError(
                f"{path} has {len(places) or 'no'} columns of {what}, in lines such as "
                f"{' '.join(cells[0] for cells in table.columns)[:60]!r}. Choose one, as in {path}:COLUMN."
            )
    return _with_names_beside(sources.load(source, wanted), wanted, sources.options.header is not False)


def _shown(pair: Pair) -> str:
    return repr(" ".join(pair))


def _rows_by_pair(trials: TrialList, what: str) -> dict[Pair, int]:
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


def join_by_names(scores: TrialList, marks: TrialList) -> tuple[Array, list[str]]:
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


def rows_of_pairs(marks: TrialList, names: list[str], names_source: str) -> Array:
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
