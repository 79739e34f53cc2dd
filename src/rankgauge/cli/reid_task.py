"""The scores and truth of `reid`."""

from typing import Any, cast

import numpy as np

from rankgauge.arrays import Array, as_vector
from rankgauge.cli.inputs import SIDES, Inputs, Task
from rankgauge.cli.reid_pooling import FramePooling
from rankgauge.cli.score_files import ScoreFiles, measured
from rankgauge.corrections.reranking import KReciprocal
from rankgauge.errors import InputError
from rankgauge.evaluation.kept_items import Items
from rankgauge.evaluation.setup import set_up
from rankgauge.features.pool import How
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
            for side, own in zip(sides, inputs.per_item(what, what, counts, sides), strict=True):
                given[f"{side}_{what}"] = as_vector(own, f"{side}_{what}")
    arrays, named = dict(given), {}
    for side in SIDES:
        outranking = inputs.flags if f"{side}_names" in inputs.flags else given
        wanted = [what for what in ("ids", "cameras") if f"{side}_{what}" not in outranking]
        if not wanted or (names := inputs.names(f"{side}_names")) is None:
            continue
        try:
            named[f"{side}_ids"], named[f"{side}_cameras"] = ids_and_cameras(names)
        except InputError:
            if f"{side}_ids" not in given:
                raise
            if f"{side}_names" in inputs.flags:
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


def reid(
    inputs: Inputs,
    measure: str | None,
    rule: str | None,
    junk_id: str,
    reranking: dict[str, Any] | None,
    pool: How | None,
) -> Task:
    one_set = not any(inputs.has(f"gallery{what}") for what in ("", "_ids", "_names", "_cameras"))
    sides = SIDES[:1] if one_set else SIDES
    files = ScoreFiles(inputs, sides)
    rerank = reranking is not None
    if rerank and files.kind:
        raise InputError("--rerank needs the features themselves, as --query and --gallery.")
    rule = rule or ("sysu" if str(inputs.shared.rules.preset).lower() == "sysu" else "market")

    def identities(query_ids: Any, gallery_ids: Any = None, **more: Any) -> Identities:
        junk = None if junk_id.lower() == "none" else junk_id
        return Identities(query_ids, gallery_ids, rule=cast(Rule, rule), junk_id=junk, **more)

    pooling = FramePooling(inputs, files, sides, pool)
    arrays = pooling.per_item(_identity_arrays(inputs, files, sides, files.counts | pooling.counts))
    truth = identities(**arrays)
    counts = pooling.rows(truth.queries, truth.gallery)
    pictures = pooling.pictures(inputs.pictures(counts, truth.one_set))
    if truth.one_set:
        inputs.note_one_set("--gallery and --gallery-ids")
    if files.kind:
        return Task(files.precomputed(counts), truth, ["cmc"], pictures)
    features = pooling.features(counts, arrays, measure)
    with_junk = None
    if rerank and truth.junk.any():
        with_junk = None if truth.one_set else set_up(measured(inputs, measure, *features), truth)
        inputs.notes.append(f"{truth.junk.sum()} junk item(s) dropped before re-ranking")
        kept = np.flatnonzero(~truth.junk)
        truth = identities(
            **{name: own[kept] if name.startswith(sides[-1]) else own for name, own in arrays.items()}
        )
        features[-1] = as_table_or_shards(features[-1], "gallery")[kept]
        if pictures:
            gallery = Items(pictures[1].names[kept], pictures[1].root)
            pictures = gallery if one_set else pictures[0], gallery
    scores: Any = measured(inputs, measure, *features)
    scores = scores if reranking is None else KReciprocal(scores, **reranking)
    return Task(scores, truth, ["cmc"], pictures, with_junk=with_junk)
