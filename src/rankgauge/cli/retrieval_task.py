"""The scores and truth of `hashing` and `retrieval`: by labels, listed pairs or positions."""

import re
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.cli.commands.evaluation_commands import LabelFlags, RetrievalFlags
from rankgauge.cli.commands.shared_flags import spelt
from rankgauge.cli.inputs import SIDES, Inputs, Task
from rankgauge.cli.qrels_task import qrels_task
from rankgauge.cli.score_files import ScoreFiles, measured
from rankgauge.errors import InputError
from rankgauge.files.bundle_keys import CROSS_MODAL
from rankgauge.truth.base import Relevance
from rankgauge.truth.labels import Labels
from rankgauge.truth.near import Near
from rankgauge.truth.pairs import Pairs

# The flags of each kind of truth.
_TRUTHS = (
    ("qrels",),
    ("query_positions", "gallery_positions", "radius", "geographic"),
    ("pairs", "query_labels", "gallery_labels"),
)


def _is_matrix(table: Array, counts: tuple[int, ...]) -> bool:
    """Ranked lists do not tell the gallery's size, but no list of indices is mostly zeros."""
    wide = table.ndim == 2 and len(table) == counts[0] and table.shape[1] > 2
    return table.shape == counts or (wide and np.mean(table == 0) > 0.5)


def _may_begin_with_queries(table: Array) -> bool:
    """Whether a table with as many rows as there are queries could be rows of (query, item)."""
    first = table[:, 0]
    if table.shape[1] not in (2, 3) or table.min() < 0 or first.max() >= len(table):
        return False
    return bool(np.all(np.diff(first) >= 0)) or len(np.unique(first)) == len(table)


def _read_pairs(inputs: Inputs, name: str, counts: tuple[int, ...]) -> tuple[Any, bool]:
    """Each query's gallery indices, or a queries × gallery matrix; and whether it is the matrix."""
    loaded, queries = inputs.load(name, "scores"), counts[0]
    if loaded.padded and len(loaded.values) == queries:
        return inputs.from_zero(loaded), False
    if _is_matrix(loaded.values, counts):
        return loaded.values, True
    table = inputs.from_zero(loaded)
    table = table.reshape(-1, 1) if table.size == queries and table.ndim < 3 and queries > 1 else table
    if table.ndim == 2 and table.shape[1] == 2 and len(table) != queries and not loaded.padded:
        if table[:, 0].min() < 0 or table[:, 0].max() >= queries:
            raise InputError(f"{loaded.origin} pairs a query that is not among the {queries} queries.")
        table = table[np.argsort(table[:, 0], kind="stable")]
        return np.split(table[:, 1], np.searchsorted(table[:, 0], np.arange(1, queries))), False
    if table.ndim != 2 or len(table) != queries:
        raise InputError(
            f"{loaded.origin} has shape {table.shape}. Give a row of gallery indices for each of the "
            f"{queries} queries, rows of (query, item), or a queries × gallery matrix."
        )
    if _may_begin_with_queries(table) or "query" in "".join(loaded.column_names[:1]).lower():
        raise InputError(
            f"{loaded.origin} may hold rows of (query, item), or the items of each query. Instead, "
            "list each query's items in one row, and end each row with -1."
        )
    return table, False


def _listed_pairs(inputs: Inputs, counts: tuple[int, ...]) -> Pairs:
    """`counts` are the numbers of queries and, where it is known, of gallery items."""
    lists = {}
    for name in ("ignore", "candidates"):
        if inputs.has(name) if name == "ignore" else name in inputs.flagged:
            items, is_matrix = _read_pairs(inputs, name, counts)
            lists[name] = items != 0 if is_matrix else items
    relevant, is_matrix = _read_pairs(inputs, "pairs", counts)
    return Pairs.from_grades(relevant, **lists) if is_matrix else Pairs(relevant, **lists)


def _read_positions(inputs: Inputs, name: str, counts: set[int], geographic: bool) -> Array:
    loaded = inputs.load(name)
    values, headings = loaded.values, loaded.column_names
    if values.ndim == 2 and len(values) not in counts and values.shape[1] in counts:
        inputs.notes.append(f"{spelt(name)} transposed, since it has an item in each column")
        return values.T
    if geographic and len(headings) == 2 and re.match(r"(?i)lon|lng", headings[0]):
        inputs.notes.append(f"{spelt(name)} read with the longitude first, as its header says")
        return values[:, ::-1]
    return values


def _near(inputs: Inputs, flags: RetrievalFlags, files: ScoreFiles, sides: tuple[str, ...]) -> Near:
    if flags.radius is None:
        raise InputError("--radius is missing. It says how near to a query's position an item is relevant.")
    positions = [
        _read_positions(inputs, f"{side}_positions", files.counts, flags.geographic) for side in sides
    ]
    try:
        return Near(*positions, radius=flags.radius, geographic=flags.geographic)
    except InputError as error:
        files_read = " and ".join(inputs.sources_of(f"{side}_positions")[0] for side in sides)
        cause = re.sub(r"geographic(=True)?", "--geographic", str(error))
        raise InputError(f"Cannot use the positions in {files_read}: {cause}") from None


def _uses_positions(inputs: Inputs) -> bool:
    return not inputs.flags.given().keys().isdisjoint(_TRUTHS[1])


def _truth(inputs: Inputs, files: ScoreFiles, sides: tuple[str, ...]) -> tuple[Relevance, tuple[int, ...]]:
    """With the numbers of queries and gallery items."""
    has_labels = inputs.has("query_labels") or inputs.has("gallery_labels")
    by_position = _uses_positions(inputs)
    if "pairs" in inputs.flagged or (inputs.has("pairs") and not has_labels and not by_position):
        if "query_labels" in inputs.flagged or "gallery_labels" in inputs.flagged:
            raise InputError("Give either --pairs or labels, not both.")
        counts = files.shape[:1] if files.kind == "ranked_lists" else (files.shape[0], files.shape[-1])
        return _listed_pairs(inputs, counts), counts
    if "ignore" in inputs.flagged:
        raise InputError("--ignore lists items to leave out of --pairs, so it needs that flag.")
    if "candidates" in inputs.flagged:
        raise InputError("--candidates goes with --pairs, as indices, or with retrieval's --qrels, as names.")
    if by_position and isinstance(inputs.flags, RetrievalFlags):
        near = _near(inputs, inputs.flags, files, sides)
        return near, (near.queries, near.gallery or 0)
    if inputs.has("ignore"):
        inputs.warnings.append(f"{inputs.bundle} holds ignore, which goes with pairs, and so was not used.")
    if inputs.has("query_labels") or len(sides) > 1:
        labels = Labels(*inputs.per_item("labels", "labels", files.counts, sides))
    else:
        labels = Labels(*files.diagonal_labels("query_labels"))
    return labels, (labels.queries, labels.gallery)


def _score_files(inputs: Inputs, sides: tuple[str, ...], cross_modal: bool) -> dict[str, ScoreFiles]:
    """By direction, or under the empty name where there is only one."""
    cross_modal_codes = [name for names in CROSS_MODAL.values() for name in names]
    if matrices := inputs.matrices_by_direction(*SIDES, *cross_modal_codes):
        return {direction: ScoreFiles(inputs, (), name) for direction, name in matrices.items()}
    if cross_modal:
        return {direction: ScoreFiles(inputs, names) for direction, names in CROSS_MODAL.items()}
    return {"": ScoreFiles(inputs, sides)}


def _task(inputs: Inputs, measure: str | None, curves: list[str], cross_modal: bool = False) -> Task:
    of_gallery = "gallery_positions" if _uses_positions(inputs) else "gallery_labels"
    one_set = not cross_modal and not inputs.has("gallery") and not inputs.has(of_gallery)
    sides = SIDES[:1] if one_set else SIDES
    files_by_direction = _score_files(inputs, sides, cross_modal)
    files = next(iter(files_by_direction.values()))
    truth, counts = _truth(inputs, files, sides)
    inputs.warn_of_unused_cameras("For re-identification, use the reid command.")
    one_set = truth.one_set or (one_set and not files.kind)
    if one_set:
        inputs.note_one_set(f"--gallery and {spelt(of_gallery)}")
    scores, features = {}, {}
    for direction, read in files_by_direction.items():
        if read.kind:
            scores[direction] = read.precomputed(counts)
        else:
            counted_by = "in the positions" if isinstance(truth, Near) else "in the labels or ids"
            features[direction] = read.features(counts, counted_by)
            scores[direction] = measured(inputs, measure, *features[direction])
    if truth.candidates is not None:
        curves = ["cmc"]
    elif files.kind or inputs.flags.ranking.rescore:
        curves = ["pr_rank"]
    return Task(scores.get("", scores), truth, curves, inputs.pictures(counts, one_set), features=features)


def hashing_task(inputs: Inputs, flags: LabelFlags) -> Task:
    cross_modal = inputs.has("q_img") and not inputs.has("query")
    if cross_modal and (matrix := inputs.precomputed_kind("query")):
        cross_modal = False
        if matrix not in inputs.flagged:
            inputs.notes.append(f"scored by the bundle's {matrix}, not by its cross-modal codes")
    if cross_modal and flags.gallery:
        raise InputError(
            f"{inputs.bundle} has a gallery for each direction, so --gallery cannot replace them. Give "
            f"--query too, as in --query {inputs.bundle}:q_img"
        )
    if inputs.bundle and not (
        cross_modal
        or inputs.has("query")
        or inputs.precomputed_kind("query")
        or inputs.matrices_by_direction()
    ):
        raise InputError(
            f"{inputs.missing('query')} For cross-modal codes, the keys are q_img, q_txt, r_img, r_txt, "
            "q_l and r_l."
        )
    return _task(inputs, "hamming", ["pr_radius", "pr_rank"], cross_modal)


def retrieval_task(inputs: Inputs, flags: RetrievalFlags) -> Task:
    given = [[name for name in names if name in flags.given()] for names in _TRUTHS]
    if len(kinds := [names[0] for names in given if names]) > 1:
        raise InputError(
            f"Give either {spelt(kinds[0])} or {spelt(kinds[1])}, not both: each says what is relevant."
        )
    if flags.qrels:
        return qrels_task(inputs, flags)
    if flags.run or flags.save_run:
        flag = "--run" if flags.run else "--save-run"
        raise InputError(f"A run knows its queries and items by name, so {flag} needs --qrels.")
    return _task(inputs, flags.measure, ["pr_rank"])
