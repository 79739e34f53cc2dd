"""The scores and truth of `hashing`, `retrieval` and `reid`."""

from typing import Any

import numpy as np

from rankgauge.cli.identities import identity_arrays
from rankgauge.cli.inputs import SIDES, Inputs, Task
from rankgauge.cli.measures import measured
from rankgauge.cli.scoring import RawScores
from rankgauge.errors import InputError
from rankgauge.evaluation.views import AnyScores, CrossModal
from rankgauge.files.bundles import CROSS_MODAL
from rankgauge.reports.strips import Items
from rankgauge.scores.reranking import KReciprocal
from rankgauge.scores.shards import as_table_or_shards
from rankgauge.truth.identities import Identities
from rankgauge.truth.labels import Labels


def _diagonal(raw: RawScores, inputs: Inputs, lacking: str) -> list[Any]:
    """Without ids, a square matrix says that item i matches query i."""
    if raw.kind not in ("distances", "similarities") or len(raw.counts) > 1:
        raise inputs.missing(lacking)
    inputs.protocol.append("item i taken to match query i, since the square matrix has no ids")
    return [np.arange(raw.shape[0])] * 2


def _labelled(inputs: Inputs, measure: str | None, curves: list[str], cross_modal: bool = False) -> Task:
    one_set = not cross_modal and not inputs.has("gallery") and not inputs.has("gallery_labels")
    sides = SIDES[:1] if one_set else SIDES
    raws = {
        way: RawScores(inputs, names) for way, names in (CROSS_MODAL if cross_modal else {"": sides}).items()
    }
    raw = next(iter(raws.values()))
    if inputs.has("query_labels") or not one_set:
        truth = Labels(*inputs.per_item("labels", "labels", raw.counts, sides))
    else:
        truth = Labels(*_diagonal(raw, inputs, "query_labels"))
    counts = truth.queries, truth.gallery
    inputs.warn_of_unused_cameras("For re-identification, use the reid command.")
    if truth.one_set:
        inputs.protocol.append("no gallery, so each item queries all the others")
        names = inputs.sources_of("query_names")
        if unused := [key for key in inputs.unused_keys() if f"{inputs.bundle}:{key}" not in names]:
            inputs.warnings.append(
                f"{inputs.bundle} also holds {', '.join(unused[:8])}. If a gallery is among them, name it "
                "with --gallery and --gallery-labels."
            )
    scores: AnyScores
    if raw.kind:
        scores, curves = raw.computed(counts), ["pr_rank"]
    else:
        directions = {way: measured(inputs, measure, *own.features(counts)) for way, own in raws.items()}
        scores = CrossModal(directions) if cross_modal else directions[""]
    return Task(scores, truth, curves, inputs.pictures(counts, truth.one_set))


def hashing(inputs: Inputs) -> Task:
    cross_modal = not inputs.has("query") and not inputs.computed("query") and inputs.has("q_img")
    return _labelled(inputs, "hamming", ["pr_radius", "pr_rank"], cross_modal)


def retrieval(inputs: Inputs, measure: str | None) -> Task:
    return _labelled(inputs, measure, ["pr_rank"])


def _identity_arrays(inputs: Inputs, raw: RawScores) -> dict[str, Any]:
    arrays = identity_arrays(inputs, raw.counts)
    if not arrays:
        return dict(zip(("query_ids", "gallery_ids"), _diagonal(raw, inputs, "query_ids"), strict=True))
    for name in ("query_ids", "gallery_ids"):
        if name not in arrays:
            raise inputs.missing(name)
    if "query_cameras" not in arrays:
        inputs.protocol.append("no cameras, so same-camera matches count")
        inputs.warn_of_unused_cameras("Name them with --query-cameras and --gallery-cameras.")
    return arrays


def reid(
    inputs: Inputs,
    measure: str | None,
    rule: str | None,
    junk_id: str,
    rerank: bool,
    reranking: dict[str, Any],
) -> Task:
    raw = RawScores(inputs, SIDES)
    if reranking and not rerank:
        raise InputError(f"--{next(iter(reranking))} tunes the re-ranking, so it needs --rerank.")
    if rerank and raw.kind:
        raise InputError("--rerank needs the features themselves, as --query and --gallery.")
    rule = rule or ("sysu" if str(inputs.shared.rules.preset).lower() == "sysu" else "market")

    def identities(query_ids: Any, gallery_ids: Any, **more: Any) -> Identities:
        junk = None if junk_id.lower() == "none" else junk_id
        return Identities(query_ids, gallery_ids, rule=rule, junk_id=junk, **more)

    arrays = _identity_arrays(inputs, raw)
    truth = identities(**arrays)
    counts = truth.queries, truth.gallery
    pictures = inputs.pictures(counts)
    if raw.kind:
        return Task(raw.computed(counts), truth, ["cmc"], pictures)
    query, gallery = raw.features(counts)
    if rerank and truth.junk.any():
        inputs.protocol.append(f"{truth.junk.sum()} junk item(s) dropped before re-ranking")
        kept = np.flatnonzero(~truth.junk)
        truth = identities(
            **{name: own[kept] if name.startswith("gallery") else own for name, own in arrays.items()}
        )
        gallery = as_table_or_shards(gallery, "gallery")[kept]
        pictures = pictures and (pictures[0], Items(pictures[1].names[kept], pictures[1].root))
    scores: Any = measured(inputs, measure, query, gallery)
    return Task(KReciprocal(scores, **reranking) if rerank else scores, truth, ["cmc"], pictures)
