"""The scores and truth of `retrieval --qrels`, where queries and items have names."""

from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from rankgauge.cli.commands.evaluation_commands import RetrievalFlags
from rankgauge.cli.commands.shared_flags import spelt
from rankgauge.cli.inputs import SIDES, Inputs, Task
from rankgauge.cli.score_files import ScoreFiles, measured
from rankgauge.errors import InputError
from rankgauge.evaluation.kept_items import ItemNames
from rankgauge.files.loader import locate
from rankgauge.files.name_lists import exact_names
from rankgauge.files.runs_and_qrels import read_lists, read_qrels
from rankgauge.io.pictures import is_picture_name
from rankgauge.named.qrels import Qrels

# The names of one side: those of each file, by its FILE or FILE:key.
NameFiles = dict[str, list[str]]


def _read_names(inputs: Inputs, side: str) -> NameFiles:
    files: NameFiles = {}
    for source in inputs.take(f"{side}_names"):
        inputs.used.add("header")
        names = exact_names(inputs.sources, source)
        distinct = set(names) if files else set()
        for earlier, earlier_names in files.items():
            if repeated := distinct.intersection(earlier_names):
                raise InputError(
                    f"{source} repeats the name {min(repeated)!r} of {earlier}. Each row needs a name that "
                    "no other has."
                )
        files[source] = names
    return files


def _check_names_fit(files: ScoreFiles, place: int, names: NameFiles) -> None:
    """Parts that come in another order than their names may still have the right total."""
    parts, counts = files.sides[place], list(map(len, names.values()))
    by_axis = files.part_sizes(place)
    if len(counts) == len(parts) == len(by_axis[0]) and counts not in by_axis:
        for source, count, part, rows in zip(names, counts, parts, by_axis[0], strict=True):
            if count != rows:
                flat = files.tokens and part.values.ndim == 2 and files.tokens[place].lengths is None
                hint = f" If the rows are tokens, give --{SIDES[place]}-lengths." if flat else ""
                raise InputError(f"{source} has {count} names, but {part.origin} has {rows} items.{hint}")


def _counts(names: list[NameFiles], sides: tuple[str, ...]) -> tuple[int, ...]:
    for side, of_side in zip(sides, names, strict=False):
        if not of_side:
            raise InputError(
                f"{spelt(side + '_names')} is missing. --qrels knows queries and items by name, so each row "
                "needs one. Only a --run needs none."
            )
    return tuple(sum(map(len, of_side.values())) for of_side in names[: len(sides)])


def _features(files: ScoreFiles, names: list[NameFiles]) -> list[Any]:
    counts = _counts(names, files.names)
    for place in range(len(counts)):
        _check_names_fit(files, place, names[place])
    return files.features(counts, "in their names")


def _read_lists(inputs: Inputs, name: str) -> dict[str, list[str]] | None:
    if name not in inputs.flagged:
        return None
    return read_lists(inputs.named_source(name), inputs.sources.options.encoding)


def _pictures(inputs: Inputs, names: list[NameFiles]) -> tuple[ItemNames, ItemNames] | None:
    """Only where the images lie has to be told. The truth has the names."""
    if not inputs.flags.ranking.shows_items or not all(names):
        return None
    sides = []
    for of_side in names:
        listed, (path, _) = list(chain(*of_side.values())), locate(next(iter(of_side)))
        root = None
        if is_picture_name(listed[0]):
            root = path if path.is_dir() and len(of_side) == 1 else inputs.image_root(Path())
        sides.append(ItemNames(np.array(listed, object), root))
    return (sides[0], sides[1]) if any(side.root not in (None, Path()) for side in sides) else None


def qrels_task(inputs: Inputs, flags: RetrievalFlags) -> Task:
    has_run = inputs.has_run(*SIDES)
    if not (has_run or inputs.precomputed_kind(*SIDES) or inputs.has("query")):
        hint = f" If {flags.bundle} is a run, put --run before it." * bool(flags.bundle)
        raise InputError(
            f"The scores are missing. Give --run, or --query and --gallery with their names.{hint}"
        )
    sides = SIDES if inputs.has("gallery") or inputs.has("gallery_names") else SIDES[:1]
    # The scores are read first, since a method is named after the first file.
    run = inputs.run("run") if has_run else None
    files = ScoreFiles(inputs, sides) if not has_run or flags.second_measure else None
    names = [_read_names(inputs, side) for side in SIDES]
    query_names, gallery_names = (list(chain(*of_side.values())) or None for of_side in names)
    truth = Qrels(
        read_qrels(inputs.named_source("qrels"), inputs.sources.options.encoding),
        query_names=query_names,
        gallery_names=gallery_names,
        candidates=_read_lists(inputs, "candidates"),
        ignore=_read_lists(inputs, "ignore"),
    )
    features = _features(files, names) if files and not files.kind else None
    if features and len(sides) == 1:
        inputs.note_one_set("--gallery and --gallery-names")
        names[1] = names[0]
    pictures = _pictures(inputs, names)
    if run is not None:
        return Task(run, truth, ["cmc"], pictures, features={"": features} if features else {})
    if features:
        return Task(
            measured(inputs, flags.measure, *features), truth, ["cmc"], pictures, features={"": features}
        )
    assert files is not None
    return Task(files.precomputed(_counts(names, SIDES)), truth, ["cmc"], pictures)
