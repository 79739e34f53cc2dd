"""The scores and truth of `protocol`."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rankgauge.cli.commands.evaluation_commands import ProtocolFlags
from rankgauge.cli.commands.shared_flags import spelt
from rankgauge.cli.inputs import Inputs, Task
from rankgauge.cli.score_files import ScoreFiles, measured
from rankgauge.convention import RULES
from rankgauge.errors import InputError
from rankgauge.evaluation.kept_items import ItemNames
from rankgauge.evaluation.setup import AnyScores
from rankgauge.files.image_names import images_in
from rankgauge.files.loader import LoadedArray
from rankgauge.protocols import name_matching as naming
from rankgauge.protocols.annotations import GivenNames
from rankgauge.protocols.benchmark_truth import Protocol
from rankgauge.protocols.registry import PROTOCOLS, WITH_TEST_SPLIT, open_protocol
from rankgauge.scores.base import Scores
from rankgauge.truth.base import Extent
from rankgauge.truth.captions import TEXT_TO_IMAGE

_NAMES = ("query_names", "gallery_names")
_ABOUT_FIGURES = (
    *("metric", "curve", "confusion", "output", "report", "keep_top", "name", "tag", "group"),
    *("explain", "claimed", "audit", "preset", *RULES),
)


def list_of_protocols() -> str:
    width = max(map(len, PROTOCOLS))
    rows = [("name", "--annotations"), *((name, entry.annotations) for name, entry in PROTOCOLS.items())]
    return "\n".join(f"{name:{width}}  {annotations}" for name, annotations in rows)


def _one_or_others(inputs: Inputs, one: str, others: tuple[str, ...]) -> bool:
    """Whether `one` is used in place of the `others`. Flags outrank the bundle."""
    flagged = [name for name in others if name in inputs.flagged]
    if one in inputs.flagged and flagged:
        raise InputError(f"Give either {spelt(one)} or {spelt(flagged[0])}, not both.")
    return one in inputs.flagged or (inputs.has(one) and not any(map(inputs.has, others)))


def _feature_inputs(inputs: Inputs) -> tuple[str, ...]:
    """The names under which the features are found."""
    if _one_or_others(inputs, "features", ("query", "gallery")):
        return ("features",)
    return tuple(
        medium if inputs.has(medium) and not inputs.has(side) else side
        for side, medium in (("query", "images"), ("gallery", "texts"))
    )


def _load_names(inputs: Inputs, name: str) -> LoadedArray | None:
    loaded = inputs.names(name)
    if loaded is not None and loaded.path.is_dir():  # The folder's name may tell the camera or the side.
        return replace(loaded, values=np.char.add(f"{loaded.path.resolve().as_posix()}/", loaded.values))
    return loaded


def _given(names: LoadedArray | None) -> GivenNames | None:
    return None if names is None else GivenNames(names.values.tolist(), names.origin)


def _counts(files: ScoreFiles, truth: Protocol) -> tuple[int, ...]:
    """The numbers of rows and columns, in the orientation that the protocol accepts."""
    as_is = files.shape
    if files.kind:
        choices = [as_is, as_is[::-1]]
    elif files.tokens:
        choices = [as_is]
    else:
        turned = tuple(sum(part.values.shape[1] for part in side) for side in files.sides)
        # Features of unequal widths cannot be meant as they lie.
        widths_agree = len({part.values.shape[1] for side in files.sides for part in side}) == 1
        choices = [as_is, turned] if widths_agree else [turned, as_is]
        choices += [(as_is[0], turned[-1]), (turned[0], as_is[-1])] if len(as_is) > 1 else []
    choices = [(shape[0], shape[-1]) for shape in choices]
    if files.inputs.flags.transpose:
        choices = [(as_is[0], as_is[-1])]
    counts = next((shape for shape in choices if truth.accepts(*shape)), choices[0])
    try:
        truth.check(Extent(counts[0], counts[1], one_set=not files.kind and len(files.sides) == 1))
    except InputError as error:
        may_mean_test = truth.name in WITH_TEST_SPLIT and not truth.benchmark.server_files
        if may_mean_test and "save_run" in files.inputs.flags.given():
            raise InputError(f"{error} For the test split, pass --split test.") from None
        raise
    return counts


def _media(truth: Protocol, transposed: bool = False) -> list[str]:
    """What the rows and the columns of a matrix are, where the protocol has texts and another medium."""
    nouns = [side.items.noun for side in truth.sides] if truth.directions else []
    return nouns[::-1] if transposed else nouns


def _precomputed(files: ScoreFiles, truth: Protocol) -> AnyScores:
    if files.kind != "ranked_lists":
        return files.precomputed(_counts(files, truth), _media(truth))
    shape = files.sides[0][0].values.shape
    lists = files.precomputed((next((count for count in shape if truth.accepts(count)), shape[0]),))
    if not truth.directions:
        return lists
    # Lists hold one direction, which their number tells.
    fitting = [
        direction
        for direction, by_column in truth.directions.items()
        if truth.sides[by_column].accepts(lists.shape[0])
    ]
    if len(fitting) != 1:
        raise InputError(
            f"Ranked lists hold one direction, and {lists.shape[0]} lists do not tell whether it is "
            f"{' or '.join(truth.directions)}. Give scores, or in Python a dict with the lists of each."
        )
    return {fitting[0]: lists}


def _features(files: ScoreFiles, truth: Protocol) -> list[Any]:
    return files.features(_counts(files, truth), f"in {truth.name}")


def _scores(inputs: Inputs, truth: Protocol, flags: ProtocolFlags) -> tuple[AnyScores, list[Any]]:
    """With each side's features, where there are any."""
    if inputs.has_run("features", "query", "gallery"):
        truth.check_takes_a_run()
        run = inputs.run("run")
        files = ScoreFiles(inputs, _feature_inputs(inputs)) if flags.second_measure else None
        return run, _features(files, truth) if files and not files.kind else []
    if truth.suits_named_presets and inputs.bundle is None and set(inputs.flagged) <= {"annotations"}:
        raise InputError(f"--run is missing. {truth.name} needs a run, or features or scores.")
    features = _feature_inputs(inputs)
    if truth.directions and (matrices := inputs.matrices_by_direction(*features)):
        by_column = {transposed: direction for direction, transposed in truth.directions.items()}
        files_by_direction = {
            by_column[way == TEXT_TO_IMAGE]: ScoreFiles(inputs, (), name) for way, name in matrices.items()
        }
        return {
            direction: files.precomputed(files.shape, _media(truth, truth.directions[direction]))
            for direction, files in files_by_direction.items()
        }, []
    if len(features) > 1 and not inputs.precomputed_kind(*features) and not any(map(inputs.has, features)):
        raise InputError("The features are missing. Give --features, --query and --gallery, or --run.")
    files = ScoreFiles(inputs, features)
    if files.kind:
        return _precomputed(files, truth), []
    sides = _features(files, truth)
    return measured(inputs, flags.measure, *sides), sides


def _check_nothing_is_evaluated(truth: Protocol, flags: ProtocolFlags) -> None:
    """For a test split without answers."""
    cause = f"The test split of {truth.name} has no answers"
    if flags.save_run is None:
        raise InputError(f"{cause}, so only its server can evaluate it. Write its files with --save-run.")
    for name in (name for name in flags.given() if name in _ABOUT_FIGURES):
        raise InputError(f"{cause}, so there are no figures here. Leave out {spelt(name)}.")
    if flags.depth is not None:
        raise InputError(f"The server of {truth.name} says how many items it takes. Leave out --depth.")


def _as_paths(names: list[str], root: Path) -> list[str]:
    """A name may lack its folders or its extension, so it is looked for as a row's name is."""
    if not (root / names[0]).is_file():
        with suppress(InputError):  # The report says which images it could not show.
            paths = images_in(root)
            found = naming.rows_of(naming.BenchmarkItems(names, "images"), paths, "--image-root")
            return [name if row < 0 else paths[row] for name, row in zip(names, found, strict=True)]
    return names


def _pictures(
    inputs: Inputs, truth: Protocol, scores: AnyScores, folders: bool
) -> tuple[ItemNames, ItemNames] | None:
    """A report needs to know where the images are: under --image-root, or in the folders that named them."""
    flags = inputs.flags.ranking
    if not flags.shows_items or not (folders or flags.image_root) or not isinstance(scores, Scores):
        return None
    root, sides = inputs.image_root(Path()), []
    for side, count in zip(truth.sides, scores.shape, strict=True):
        names = side.names_of_rows(count)
        is_text = side.items.verbatim or (side is truth.sides[1] and truth.directions)
        sides.append(
            ItemNames(np.array(names)) if is_text else ItemNames(np.array(_as_paths(names, root)), root)
        )
    return sides[0], sides[1]


def protocol_task(inputs: Inputs, flags: ProtocolFlags) -> Task:
    if _one_or_others(inputs, "names", _NAMES):
        loaded = [_load_names(inputs, "names")]
    else:
        loaded = [_load_names(inputs, side) for side in _NAMES]
    given = list(map(_given, loaded))
    read_before = len(inputs.sources.paths)
    truth = open_protocol(
        flags.benchmark, flags.annotations, inputs.sources, given[0], given[-1], flags.radius, flags.split
    )
    inputs.used.add("split")
    if truth.benchmark.server_files:
        _check_nothing_is_evaluated(truth, flags)
    if len(inputs.sources.paths) > read_before:
        inputs.used.add("annotations")
    first_of_scores = 0 if inputs.bundle else len(inputs.sources.paths)
    scores, features = _scores(inputs, truth, flags)
    # A method is named after its scores' file, and not after the annotations, which are read first.
    inputs.sources.paths.insert(0, inputs.sources.paths.pop(first_of_scores))
    folders = all(names is not None and names.path.is_dir() for names in loaded)
    pictures = _pictures(inputs, truth, scores, folders)
    return Task(scores, truth, ["cmc"], pictures, features={"": features} if features else {})
