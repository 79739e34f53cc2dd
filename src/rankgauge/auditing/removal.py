"""An evaluation as it would be if some items were deleted from its scores and its truth."""

from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import Ragged, offsets
from rankgauge.corrections.base import with_scores
from rankgauge.errors import InputError
from rankgauge.evaluation.case import Case
from rankgauge.evaluation.setup import Setup
from rankgauge.scores.base import Ranker, Scores
from rankgauge.scores.embeddings import embeddings_of
from rankgauge.truth.base import Relevance, Split, digest
from rankgauge.truth.judgments import Judgments


class Remaining(Relevance):
    """The same truth about the queries and gallery items that two masks keep, counted anew from 0."""

    def __init__(self, whole: Relevance, kept_queries: Array, kept_items: Array) -> None:
        self._whole, self._old_query = whole, np.flatnonzero(kept_queries)
        self._kept_items, self._new_item = kept_items, np.cumsum(kept_items) - 1
        self.queries, self.gallery = len(self._old_query), int(kept_items.sum())
        self.unit, self.rule, self.one_set = whole.unit, whole.rule, whole.one_set

    def _cut(self, lists: Ragged) -> Ragged:
        kept = self._kept_items[lists.items]
        places, items = offsets(kept), self._new_item[lists.items[kept]]
        return Ragged(places[lists.begin], places[lists.end], items.astype(np.int32))

    def judge_all(self, rows: Array) -> Judgments:
        whole = self._whole.judge_all(self._old_query[rows])
        return whole._replace(
            relevant=self._cut(whole.relevant),
            grades=None if whole.grades is None else whole.grades[self._kept_items[whole.relevant.items]],
            ignored=tuple(map(self._cut, whole.ignored)),
        )

    @property
    def top_grade(self) -> int:
        return self._whole.top_grade

    def most_relevant(self) -> Array:
        return np.asarray(self._whole.most_relevant()[self._old_query])

    def fingerprint(self) -> str:
        return digest(self._whole.fingerprint(), self._old_query, self._kept_items)

    def identities(self) -> Array | None:
        if (whole := self._whole.identities()) is None:
            return None
        return np.unique(whole[self._kept_items], return_inverse=True)[1].astype(np.int32)


def _smaller_set(items: Array, scores: Ranker) -> Scores:
    """Some items of one set. Both sides stay the same rows, since re-ranking pools those only once."""
    assert isinstance(scores, Scores)
    if not scores.one_set or (embeddings := embeddings_of(scores)) is None:
        return scores.select(items, items)
    rows = embeddings.query.take(items)
    return embeddings.between(rows, rows)


def _caption_weights(split: Split, kept_queries: Array) -> Array | None:
    """The captions that an image has left share its weight."""
    if split.single_shot_weights is None:
        return None
    if split.row_of_query is None:
        return np.asarray(split.single_shot_weights[kept_queries])
    images = split.row_of_query[kept_queries]
    return np.asarray(1 / np.bincount(images)[images])


def _case_without(case: Case, is_deleted_query: Array, is_deleted_item: Array) -> Case:
    """The masks span the sides of the scores that hold this case's queries and its gallery."""
    split = case.split
    queries = case.in_queries(np.arange(split.relevance.queries))
    gallery = np.arange(len(is_deleted_item)) if split.gallery is None else split.gallery
    kept_queries, kept_items = ~is_deleted_query[queries], ~is_deleted_item[gallery]
    kept_queries |= queries < 0
    is_asked, is_missing = (
        np.isin(np.arange(len(queries)), part)[kept_queries] for part in (split.asked, split.missing)
    )
    # The spare last place is where -1, which stands for no item, finds itself.
    new_item = np.append(np.where(kept_items, np.cumsum(kept_items) - 1, -1), -1)
    if not kept_queries.any() or not kept_items.any() or (len(split.asked) and not is_asked.any()):
        raise InputError("Nothing is left to rank.")
    split = replace(
        split,
        relevance=Remaining(split.relevance, kept_queries, kept_items),
        queries=queries[kept_queries],
        gallery=gallery[kept_items],
        row_of_query=None if split.row_of_query is None else split.row_of_query[kept_queries],
        positions=split.places[kept_queries],
        chosen=np.flatnonzero(is_asked | is_missing),
        query_names=split.query_names and list(compress(split.query_names, kept_queries)),
        self_items=None if split.self_items is None else new_item[split.self_items[kept_queries]],
        unscored=np.flatnonzero(is_missing),
        single_shot_weights=_caption_weights(split, kept_queries),
        groups={name: values[kept_queries] for name, values in (split.groups or {}).items()},
    )
    if split.relevance.one_set:
        ranker = with_scores(case.ranker, partial(_smaller_set, gallery[kept_items]))
        return Case(replace(split, queries=None, gallery=None), ranker)
    return replace(case, split=split)


def _captions_of(images: Array, splits: list[Split]) -> list[int]:
    """The columns that describe these rows. The truth has no place for a caption without its image."""
    found: list[int] = []
    for split in splits:
        if split.captioned and split.queries is not None and split.row_of_query is not None:
            found += split.queries[np.isin(split.row_of_query, images)].tolist()
    return found


def without(setup: Setup, audited: Case, items: Array) -> Setup:
    """`items` are of the audited case's gallery, counted as in the scores.

    They leave every split and direction, as queries too, so that no correction is fitted to them.
    """
    rows, columns = (np.zeros(size or 0, bool) for size in setup.extent[:2])
    if setup.extent.one_set or audited.split.relevance.one_set:
        columns = rows
    (rows if audited.split.transposed else columns)[items] = True
    columns[_captions_of(np.flatnonzero(rows), [case.split for case in setup.cases])] = True
    cases = [
        _case_without(case, *((columns, rows) if case.split.transposed else (rows, columns)))
        for case in setup.cases
    ]
    return replace(setup, cases=cases)
