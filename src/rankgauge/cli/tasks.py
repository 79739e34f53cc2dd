"""The scores and truth of `hashing`, `retrieval` and `reid`."""

from typing import Any, cast

import numpy as np

from rankgauge.cli.identities import identity_arrays
from rankgauge.cli.inputs import SIDES, Inputs, Task
from rankgauge.cli.listed_pairs import listed_pairs
from rankgauge.cli.measures import measured
from rankgauge.cli.pooling import Pooling
from rankgauge.cli.scoring import RawScores
from rankgauge.corrections.reranking import KReciprocal
from rankgauge.errors import InputError
from rankgauge.evaluation.kept_items import Items
from rankgauge.evaluation.setup import ONE_SET, set_up
from rankgauge.features.pool import How
from rankgauge.files.bundles import CROSS_MODAL
from rankgauge.scores.shards import as_table_or_shards
from rankgauge.truth.base import Relevance
from rankgauge.truth.identities import NO_CAMERAS, Identities, Rule
from rankgauge.truth.labels import Labels


def _diagonal(raw: RawScores, inputs: Inputs, lacking: str) -> list[Any]:
    """Without ids, a square matrix says that item i matches query i."""
    if raw.kind not in ("distances", "similarities") or len(raw.counts) > 1:
        raise inputs.missing(lacking)
    inputs.protocol.append("item i taken to match query i, since the square matrix has no ids")
    return [np.arange(raw.shape[0])] * 2


def _note_one_set(inputs: Inputs, flags: str) -> None:
    inputs.protocol.append(ONE_SET)
    names = inputs.sources_of("query_names")
    if unused := [key for key in inputs.unused_keys() if f"{inputs.bundle}:{key}" not in names]:
        inputs.warnings.append(
            f"{inputs.bundle} also holds {', '.join(unused[:8])}. If a gallery is among them, name it "
            f"with {flags}."
        )


def _truth(inputs: Inputs, raw: RawScores, sides: tuple[str, ...]) -> tuple[Relevance, tuple[int, ...]]:
    """With the numbers of queries and gallery items."""
    has_labels = inputs.has("query_labels") or inputs.has("gallery_labels")
    if "pairs" in inputs.flags or (inputs.has("pairs") and not has_labels):
        if "query_labels" in inputs.flags or "gallery_labels" in inputs.flags:
            raise InputError("Give either --pairs or labels, not both.")
        counts = raw.shape[:1] if raw.kind == "ranked_lists" else (raw.shape[0], raw.shape[-1])
        return listed_pairs(inputs, counts), counts
    if "ignore" in inputs.flags:
        raise InputError("--ignore lists items to leave out of --pairs, so it needs that flag.")
    if inputs.has("ignore"):
        inputs.warnings.append(f"{inputs.bundle} holds ignore, which goes with pairs, and so was not used.")
    if inputs.has("query_labels") or len(sides) > 1:
        labels = Labels(*inputs.per_item("labels", "labels", raw.counts, sides))
    else:
        labels = Labels(*_diagonal(raw, inputs, "query_labels"))
    return labels, (labels.queries, labels.gallery)


def _labelled(inputs: Inputs, measure: str | None, curves: list[str], cross_modal: bool = False) -> Task:
    one_set = not cross_modal and not inputs.has("gallery") and not inputs.has("gallery_labels")
    sides = SIDES[:1] if one_set else SIDES
    matrices = inputs.matrices_by_direction(*SIDES, *(name for own in CROSS_MODAL.values() for name in own))
    raws = {own: RawScores(inputs, (), name) for own, name in matrices.items()}
    raws = raws or {
        own: RawScores(inputs, names) for own, names in (CROSS_MODAL if cross_modal else {"": sides}).items()
    }
    raw = next(iter(raws.values()))
    truth, counts = _truth(inputs, raw, sides)
    inputs.warn_of_unused_cameras("For re-identification, use the reid command.")
    one_set = truth.one_set or (one_set and not raw.kind)
    if one_set:
        _note_one_set(inputs, "--gallery and --gallery-labels")
    scores = {
        direction: own.computed(counts) if own.kind else measured(inputs, measure, *own.features(counts))
        for direction, own in raws.items()
    }
    return Task(
        scores.get("", scores), truth, ["pr_rank"] if raw.kind else curves, inputs.pictures(counts, one_set)
    )


def hashing(inputs: Inputs) -> Task:
    cross_modal = inputs.has("q_img") and not inputs.has("query")
    if cross_modal and (matrix := inputs.computed("query")):
        cross_modal = False
        if matrix not in inputs.flags:
            inputs.protocol.append(f"scored by the bundle's {matrix}, not by its cross-modal codes")
    if cross_modal and "gallery" in inputs.flags:
        raise InputError(
            f"{inputs.bundle} has a gallery for each direction, so --gallery cannot replace them. Give "
            f"--query too, as in --query {inputs.bundle}:q_img"
        )
    if inputs.bundle and not (
        cross_modal or inputs.has("query") or inputs.computed("query") or inputs.matrices_by_direction()
    ):
        raise InputError(
            f"{inputs.missing('query')} For cross-modal codes, the keys are q_img, q_txt, r_img, r_txt, "
            "q_l and r_l."
        )
    return _labelled(inputs, "hamming", ["pr_radius", "pr_rank"], cross_modal)


def retrieval(inputs: Inputs, measure: str | None) -> Task:
    return _labelled(inputs, measure, ["pr_rank"])


def _identity_arrays(
    inputs: Inputs, raw: RawScores, sides: tuple[str, ...], counts: set[int]
) -> dict[str, Any]:
    arrays = identity_arrays(inputs, counts)
    if not arrays:
        return dict(zip(("query_ids", "gallery_ids"), _diagonal(raw, inputs, "query_ids"), strict=True))
    for name in (f"{side}_ids" for side in sides):
        if name not in arrays:
            raise inputs.missing(name)
    if "query_cameras" not in arrays:
        inputs.protocol.append(NO_CAMERAS)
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
    raw = RawScores(inputs, sides)
    rerank = reranking is not None
    if rerank and raw.kind:
        raise InputError("--rerank needs the features themselves, as --query and --gallery.")
    rule = rule or ("sysu" if str(inputs.shared.rules.preset).lower() == "sysu" else "market")

    def identities(query_ids: Any, gallery_ids: Any = None, **more: Any) -> Identities:
        junk = None if junk_id.lower() == "none" else junk_id
        return Identities(query_ids, gallery_ids, rule=cast(Rule, rule), junk_id=junk, **more)

    pooling = Pooling(inputs, raw, sides, pool)
    arrays = pooling.per_item(_identity_arrays(inputs, raw, sides, raw.counts | pooling.counts))
    truth = identities(**arrays)
    counts = pooling.rows(truth.queries, truth.gallery)
    pictures = pooling.pictures(inputs.pictures(counts, truth.one_set))
    if truth.one_set:
        _note_one_set(inputs, "--gallery and --gallery-ids")
    if raw.kind:
        return Task(raw.computed(counts), truth, ["cmc"], pictures)
    features = pooling.features(counts, arrays, measure)
    with_junk = None
    if rerank and truth.junk.any():
        with_junk = None if truth.one_set else set_up(measured(inputs, measure, *features), truth)
        inputs.protocol.append(f"{truth.junk.sum()} junk item(s) dropped before re-ranking")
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
