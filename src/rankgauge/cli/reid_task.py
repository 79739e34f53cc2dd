"""The scores and truth of `reid`."""

from typing import Any, cast

import numpy as np

from rankgauge.arrays import Array, as_vector
from rankgauge.cli.commands.evaluation_commands import ReidFlags
from rankgauge.cli.inputs import SIDES, Inputs, Task
from rankgauge.cli.reid_pooling import FramePooling
from rankgauge.cli.score_files import ScoreFiles, measured
from rankgauge.errors import InputError
from rankgauge.evaluation.kept_items import ItemNames
from rankgauge.evaluation.setup import set_up
from rankgauge.files.image_names import ids_and_cameras
from rankgauge.scores.shards import as_table_or_shards
from rankgauge.truth.identities import NO_CAMERAS, Identities, Rule


def _group_alike(first: list[Array], second: list[Array]) -> bool:
    """Whether two namings of the same items put the same ones together."""
    if list(map(len, first)) != list(map(len, second)):
        return False
    left, right = (
        np.concatenate([side.astype(str) for side in naming]).tolist() for naming in (first, second)
    )
    return len(set(left)) == len(set(right)) == len(set(zip(left, right, strict=True)))


def _warn_of_contradictions(inputs: Inputs, given: dict[str, Array], named: dict[str, Array]) -> None:
    for what in ("ids", "cameras"):
        sides = [side for side in SIDES if f"{side}_{what}" in given and f"{side}_{what}" in named]
        keys = [f"{side}_{what}" for side in sides]
        if keys and not _group_alike([given[key] for key in keys], [named[key] for key in keys]):
            lists = " and ".join(inputs.sources_of(f"{side}_names")[0] for side in sides)
            arrays = " and ".join(inputs.sources_of(key)[0] for key in keys)
            inputs.warnings.append(
                f"The names in {lists} group the items differently from the {what} in {arrays}. The rows "
                "are probably in another order."
            )
            return


def _read_ids_and_cameras(inputs: Inputs, counts: set[int]) -> dict[str, Array]:
    """The arguments of `Identities`: from their flags, else from file names, else from the bundle."""
    given: dict[str, Array] = {}
    for what in ("ids", "cameras", "clothes"):
        if sides := tuple(side for side in SIDES if inputs.has(f"{side}_{what}")):
            for side, values in zip(sides, inputs.per_item(what, what, counts, sides), strict=True):
                given[f"{side}_{what}"] = as_vector(values, f"{side}_{what}")
    arrays, named = dict(given), {}
    for side in SIDES:
        outranking = inputs.flagged if f"{side}_names" in inputs.flagged else given
        wanted = [what for what in ("ids", "cameras") if f"{side}_{what}" not in outranking]
        if not wanted or (names := inputs.names(f"{side}_names")) is None:
            continue
        try:
            named[f"{side}_ids"], named[f"{side}_cameras"] = ids_and_cameras(names)
        except InputError:
            if f"{side}_ids" not in given:
                raise
            if f"{side}_names" in inputs.flagged:
                inputs.notes.append(f"the {side} names unused for ids and cameras, being in no known pattern")
            continue
        inputs.notes.append(f"the {side} {' and '.join(wanted)} read from file names")
        arrays |= {f"{side}_{what}": named[f"{side}_{what}"] for what in wanted}
    _warn_of_contradictions(inputs, given, named)
    inputs.per_item_values |= arrays
    return arrays


def _identity_arrays(
    inputs: Inputs, files: ScoreFiles, sides: tuple[str, ...], counts: set[int]
) -> dict[str, Any]:
    arrays = _read_ids_and_cameras(inputs, counts)
    if not arrays:
        return dict(zip(("query_ids", "gallery_ids"), files.diagonal_labels("query_ids"), strict=True))
    for name in (f"{side}_ids" for side in sides):
        if name not in arrays:
            raise inputs.missing(name)
    if "query_cameras" not in arrays:
        inputs.notes.append(NO_CAMERAS)
        inputs.warn_of_unused_cameras("Name them with --query-cameras and --gallery-cameras.")
    return arrays


def _identities(flags: ReidFlags, arrays: dict[str, Any]) -> Identities:
    rule = flags.rule or ("sysu" if flags.has_preset("sysu") else "market")
    junk_id = None if flags.junk_id.lower() == "none" else flags.junk_id
    others = {name: values for name, values in arrays.items() if not name.endswith("_ids")}
    return Identities(
        arrays["query_ids"], arrays.get("gallery_ids"), rule=cast(Rule, rule), junk_id=junk_id, **others
    )


def reid_task(inputs: Inputs, flags: ReidFlags) -> Task:
    one_set = not any(inputs.has(f"gallery{what}") for what in ("", "_ids", "_names", "_cameras"))
    sides = SIDES[:1] if one_set else SIDES
    files = ScoreFiles(inputs, sides)
    pooling = FramePooling(inputs, files, sides, flags.pool)
    arrays = pooling.per_item(_identity_arrays(inputs, files, sides, files.counts | pooling.counts))
    truth = _identities(flags, arrays)
    counts = pooling.rows(truth.queries, truth.gallery)
    pictures = pooling.pictures(inputs.pictures(counts, truth.one_set))
    if truth.one_set:
        inputs.note_one_set("--gallery and --gallery-ids")
    if files.kind:
        return Task(files.precomputed(counts), truth, ["cmc"], pictures)
    features = pooling.features(counts, arrays, flags.measure)
    scores = measured(inputs, flags.measure, *features)
    if "k-reciprocal" not in flags.corrections() or not truth.junk.any():
        return Task(scores, truth, ["cmc"], pictures, features={"": features})

    # Junk would be among the neighbours that re-ranking goes by, so it is dropped first.
    inputs.notes.append(f"{truth.junk.sum()} junk item(s) dropped before re-ranking")
    truth_with_junk = None if one_set else [set_up(scores, truth).fingerprint, truth.gallery]
    kept = np.flatnonzero(~truth.junk)
    arrays |= {name: values[kept] for name, values in arrays.items() if name.startswith(sides[-1])}
    features[-1] = as_table_or_shards(features[-1], "gallery")[kept]
    if pictures:
        gallery = ItemNames(pictures[1].names[kept], pictures[1].root)
        pictures = gallery if one_set else pictures[0], gallery
    scores = measured(inputs, flags.measure, *features)
    truth = _identities(flags, arrays)
    return Task(scores, truth, ["cmc"], pictures, truth_with_junk=truth_with_junk, features={"": features})
