"""Directions and folds, as views of the same scores and truth."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rankgauge.arrays import Array, as_array, as_whole
from rankgauge.errors import InputError
from rankgauge.indexing import EVERYTHING, as_selection, beyond_gallery
from rankgauge.metrics.metric import directed
from rankgauge.scores.base import Scores
from rankgauge.scores.ranked_lists import RankedLists
from rankgauge.truth.base import Relevance, digest
from rankgauge.truth.captions import Captions
from rankgauge.truth.pairs import Pairs


@dataclass(frozen=True)
class CrossModal:
    """Separate scores for each direction under one truth, as cross-modal hashing has."""

    directions: dict[str, Scores]


AnyScores = Scores | RankedLists | CrossModal
AnyTruth = Relevance | Captions


@dataclass(frozen=True)
class View:
    """One direction of one fold."""

    direction: str
    scores: Scores | RankedLists
    truth: Relevance
    rows: Array  # the view's queries that were asked for
    positions: Array  # where each of the view's queries stands in the input
    columns: Array | None = None  # likewise for its gallery items, if they are not the whole gallery
    weights: Array | None = None
    fold: int = 0

    @property
    def one_set(self) -> bool:
        return self.scores.one_set or self.truth.one_set

    @property
    def width(self) -> int:
        """How many ranks of a query are known."""
        return self.scores.width if isinstance(self.scores, RankedLists) else self.scores.shape[1]

    @property
    def pairs(self) -> int:
        return len(self.rows) * self.width


@dataclass(frozen=True)
class Layout:
    views: list[View]
    queries: dict[str, int]  # in each direction
    sizes: tuple[int, int | None]
    fingerprint: str
    groups: dict[str, Array]
    weights: dict[str, Array] = field(default_factory=dict)
    folds: dict[str, Array] = field(default_factory=dict)


def _chosen(queries: Any, count: int) -> Array:
    """A mask of the queries asked for."""
    if queries is None:
        return np.ones(count, bool)
    given = np.atleast_1d(as_array(sorted(queries) if isinstance(queries, set) else queries, "queries"))
    if given.ndim != 1 or (given.dtype == bool and len(given) != count):
        raise InputError(f"queries has shape {given.shape}; give indices, or a mask of all {count} queries.")
    mask = given if given.dtype == bool else np.zeros(count, bool)
    if given.dtype != bool:
        indices = as_whole(given, "queries")
        if len(indices) == count > 2 and np.isin(indices, (0, 1)).all():
            raise InputError(
                "queries looks like a 0/1 mask, not like indices. For a mask, pass a bool array."
            )
        if len(outside := indices[(indices < 0) | (indices >= count)]):
            raise InputError(
                f"queries holds {outside[0]}, but the {count} queries count from 0 to {count - 1}."
            )
        mask[indices] = True
    if not mask.any():
        raise InputError("queries selects no query.")
    return mask


def _check_sizes(scores: Scores | RankedLists, truth: Relevance) -> None:
    if isinstance(scores, RankedLists):
        queries, gallery = len(scores.indices), truth.gallery
        if gallery is not None and scores.indices.max() >= gallery:
            raise beyond_gallery("indices", int(scores.indices.max()), gallery)
    else:
        queries, gallery = scores.shape
    if (scores.one_set or truth.one_set) and (
        queries != gallery or truth.gallery not in (None, truth.queries)
    ):
        raise InputError(
            f"The {'scores are' if scores.one_set else 'labels are'} given for one set, in which each item "
            f"queries the others, but the scores are {queries} × {gallery} and the truth "
            f"{truth.queries} × {truth.gallery}. Give both a query and a gallery to each."
        )
    if queries != truth.queries or truth.gallery not in (None, gallery):
        turned = gallery == truth.queries and truth.gallery in (None, queries)
        raise InputError(
            f"The scores have {queries} queries and {gallery} gallery items, but the truth has "
            f"{truth.queries}"
            + ("" if truth.gallery is None else f" and {truth.gallery}")
            + (". Transpose the matrix (.T), or swap query and gallery." if turned else ".")
            + (" If features are in columns, transpose them (.T)." if _in_columns(scores, truth) else "")
        )
    if isinstance(truth, Pairs) and gallery is not None:
        truth.check_fits(gallery)


def _in_columns(scores: Scores | RankedLists, truth: Relevance) -> bool:
    return (scores.bits or getattr(getattr(scores, "query", None), "width", None)) == truth.queries


def _plain(directions: dict[str, Any], truth: Relevance, queries: Any) -> Layout:
    for scores in directions.values():
        _check_sizes(scores, truth)
    rows, positions = np.flatnonzero(_chosen(queries, truth.queries)), np.arange(truth.queries)
    views = [View(direction, scores, truth, rows, positions) for direction, scores in directions.items()]
    gallery = truth.gallery if isinstance(views[0].scores, RankedLists) else views[0].width
    return Layout(
        views,
        dict.fromkeys(directions, truth.queries),
        (len(rows), gallery),
        digest(truth.fingerprint(), int(views[0].one_set), rows),
        {directed(way, name): values for way in directions for name, values in truth.groups().items()},
    )


def _listed_shape(lists: RankedLists, truth: Captions) -> tuple[int, int]:
    if len(truth.directions) > 1 or truth.folds > 1 or truth.image_of_text is None:
        raise InputError(
            "Ranked lists hold one direction over the whole gallery. Give Captions an image_of_text and "
            "direction='i2t' or 't2i' (--direction), without folds."
        )
    if truth.directions == ("i2t",):
        return len(lists.indices), len(truth.image_of_text)
    # A last image may have no caption; but lists that never hold a 0 more likely count from 1.
    listed = lists.indices.max() if np.any(lists.indices == 0) else 0
    return int(max(truth.image_of_text.max(), listed)) + 1, len(lists.indices)


def _captioned(scores: Scores | RankedLists, truth: Captions, queries: Any, one_caption: bool) -> Layout:
    if scores.one_set:
        raise InputError("Captions needs scores of images against texts, but these are of one set.")
    images, texts = _listed_shape(scores, truth) if isinstance(scores, RankedLists) else scores.shape
    owners = truth.owners(images, texts)
    chosen = {truth.directions[0]: _chosen(queries, texts if truth.directions == ("t2i",) else images)}
    if len(truth.directions) == 2:
        chosen["t2i"] = chosen["i2t"][owners]
    image_of = {"i2t": np.arange(images), "t2i": owners}
    weights = {"t2i": 1 / np.bincount(owners)[owners]} if one_caption and "t2i" in chosen else {}
    views = []
    for number, fold in enumerate(truth.split(images, texts)):
        part = scores
        if isinstance(scores, Scores) and truth.folds > 1:
            part = scores.select(as_selection(fold.images), EVERYTHING).select(
                EVERYTHING, as_selection(fold.texts)
            )
        for way in truth.directions:
            own, others = (fold.images, fold.texts) if way == "i2t" else (fold.texts, fold.images)
            seen = part.transposed() if way == "t2i" and isinstance(part, Scores) else part
            _check_sizes(seen, fold.truths[way])
            view = View(
                way, seen, fold.truths[way], np.flatnonzero(chosen[way][own]), own, others, fold=number
            )
            views += [replace(view, weights=weights[way][own]) if way in weights else view] * bool(
                len(view.rows)
            )
    return Layout(
        views,
        {way: len(mask) for way, mask in chosen.items()},
        (int(chosen["i2t"].sum()), texts) if "i2t" in chosen else (int(chosen["t2i"].sum()), images),
        digest(truth.fingerprint(images, texts), *chosen.values()),
        {directed(way, "image"): image_of[way].copy() for way in chosen},
        weights,
        {way: image_of[way] // (images // truth.folds) for way in chosen if truth.folds > 1},
    )


def check_kinds(scores: object, truth: object) -> None:
    if not isinstance(scores, AnyScores):
        raise InputError(
            f"scores is a {type(scores).__name__}. Say what it holds by wrapping it: rg.Hamming, rg.Cosine, "
            "rg.Dot, rg.Euclidean, rg.Similarities, rg.Distances or rg.RankedLists."
        )
    if not isinstance(truth, AnyTruth):
        raise InputError(
            f"truth is a {type(truth).__name__}. Wrap it in rg.Labels, rg.Identities, rg.Captions or "
            "rg.Pairs."
        )


def parts_of(scores: AnyScores) -> dict[str, Scores | RankedLists]:
    return dict(scores.directions) if isinstance(scores, CrossModal) else {"": scores}


def lay_out(scores: AnyScores, truth: AnyTruth, queries: Any = None, one_caption: bool = False) -> Layout:
    if isinstance(truth, Captions):
        return _captioned(parts_of(scores)[""], truth, queries, one_caption)
    return _plain(parts_of(scores), truth, queries)
