"""Near-copies of the queries among the gallery items that they do not ignore."""

from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.evaluation import copies
from rankgauge.evaluation.case import Case
from rankgauge.evaluation.top_k import nearest_in
from rankgauge.placement.runner import Runner
from rankgauge.scores.embeddings import embeddings_of
from rankgauge.scores.hamming import Codes
from rankgauge.scores.matrices import Stored

# Copies show by the gap to the neighbour behind them, so a query can have one fewer copies than this.
_SEARCHED = 8


class UncheckableError(Exception):
    """A check cannot be made on this input. The text completes "since …"."""


def _distances(case: Case, runner: Runner) -> tuple[Array, Array, float]:
    """Each asked query's nearest items and their distances, and the usual distance of unrelated items."""
    scores = copies.by_likeness(case.all_scores)
    plain = Case(case.split, scores, case.flipped)
    embeddings, form = embeddings_of(plain.scores), plain.scores.form
    if case.split.relevance.candidates is not None:
        raise UncheckableError("each query ranks only its candidates")
    if case.lists is not None:
        raise UncheckableError("ranked lists hold no distances")
    if isinstance(form, Codes) and not copies.codes_tell_items_apart(form):
        raise UncheckableError(
            f"{form.bits}-bit codes are so short or so alike that different items share one"
        )
    if embeddings is not None and embeddings.query.width < copies.LEAST_WIDTH:
        raise UncheckableError(
            f"in {embeddings.query.width} dimension(s) different items lie close by chance"
        )
    items, values = nearest_in(plain, min(_SEARCHED, case.ranks), case.split.asked, runner)
    keys, usual = scores.to_keys(values), copies.usual_key(plain.scores)
    if embeddings is not None:
        return items, copies.distances(embeddings, keys), float(copies.distances(embeddings, usual))
    if isinstance(form, Codes):  # Distances are whole bits, so 0 only means less than one.
        return items, keys + 1, float(usual + 1)
    least, finite = (-1 if scores.is_similarity else 0), keys[np.isfinite(keys)]
    if np.any(finite < least - 1e-3) or np.all(finite == np.round(finite)):
        held = "the matrix holds" if isinstance(form, Stored) else "the scores are"
        raise UncheckableError(f"{held} neither real-valued distances from 0 nor similarities up to 1")
    # A matrix may hold squared or cosine distances. Taking the root errs towards finding too few.
    return items, np.sqrt(np.maximum(keys - least, 0)), float(np.sqrt(np.maximum(usual - least, 0)))


def _copies_in(case: Case, runner: Runner) -> tuple[Array, Array, Array]:
    """Each copy's query and gallery item, counted as in the scores, and its distance over the next item's."""
    items, distances, usual = _distances(case, runner)
    distances = np.where(np.isfinite(distances), distances, np.nan)
    matched = (case.split.relevance.most_relevant()[case.split.asked] > 0) & ~np.isnan(distances[:, 0])
    usual_nearest = np.median(distances[matched, 0]) if matched.any() else 0
    limit = max(copies.OF_UNRELATED * usual if np.isfinite(usual) else 0, copies.GAP * usual_nearest)
    near, behind = distances[:, :-1], distances[:, 1:]
    before_gap = (near <= limit) & (near <= copies.GAP * behind) & (behind > 0)
    counts = np.max(before_gap * np.arange(1, distances.shape[1]), axis=1, initial=0)
    rows, places = np.nonzero(np.arange(distances.shape[1]) < counts[:, None])
    ratios = distances[rows, places] / distances[rows, counts[rows]]
    return case.in_queries(case.split.asked[rows]), case.in_gallery(items[rows, places]), ratios


def find_duplicates(cases: list[Case], runner: Runner) -> list[dict[str, Any]]:
    """The near-copies in any of these trials or folds, each once and the closest first."""
    ratios: dict[tuple[int, int], float] = {}
    for case in cases:
        for query, item, ratio in zip(*(part.tolist() for part in _copies_in(case, runner)), strict=True):
            # In one set each of two copies finds the other. The later one counts as the copy.
            pair = (item, query) if case.split.relevance.one_set and item < query else (query, item)
            if case.ranker.one_set and (item, query) in ratios:  # as a protocol's trials may swap them
                ratio, pair = min(ratio, ratios.pop((item, query))), (min(pair), max(pair))
            ratios[pair] = min(ratio, ratios.get(pair, ratio))
    pairs = sorted(ratios, key=lambda pair: (ratios[pair], pair))
    return [{"query": query, "gallery": item, "ratio": ratios[query, item]} for query, item in pairs]
