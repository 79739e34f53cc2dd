"""An evaluation as it would be without some gallery items."""

from dataclasses import replace

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import Ragged, offsets
from rankgauge.errors import InputError
from rankgauge.evaluation.setup import Case, Setup
from rankgauge.truth.base import Relevance
from rankgauge.truth.fingerprint import digest
from rankgauge.truth.judgments import Judgments


class SmallerGallery(Relevance):
    """The same truth about the `kept` gallery items, counted anew from 0."""

    def __init__(self, whole: Relevance, kept: Array) -> None:
        self._whole, self._kept, self._new_index = whole, kept, np.cumsum(kept) - 1
        self.queries, self.gallery = whole.queries, int(kept.sum())
        self.unit, self.rule = whole.unit, whole.rule

    def _cut(self, lists: Ragged) -> Ragged:
        kept = self._kept[lists.items]
        places = offsets(kept)
        return Ragged(
            places[lists.begin], places[lists.end], self._new_index[lists.items[kept]].astype(np.int32)
        )

    def judge_all(self, rows: Array) -> Judgments:
        whole = self._whole.judge(rows)
        return whole._replace(
            relevant=self._cut(whole.relevant),
            grades=None if whole.grades is None else whole.grades[self._kept[whole.relevant.items]],
            ignored=tuple(map(self._cut, whole.ignored)),
        )

    def most_relevant(self) -> Array:
        return self._whole.most_relevant()

    def fingerprint(self) -> str:
        return digest(self._whole.fingerprint(), self._kept)

    def identities(self) -> Array | None:
        whole = self._whole.identities()
        return (
            None if whole is None else np.unique(whole[self._kept], return_inverse=True)[1].astype(np.int32)
        )


def _case_without(case: Case, audited: Case, items: Array) -> Case:
    split, same_way = case.split, case.split.transposed == audited.split.transposed
    one_set = case.source.scores.one_set or split.relevance.one_set
    if case.source is not audited.source:
        return case
    if one_set or not same_way:
        split = replace(split, chosen=split.asked[~np.isin(case.in_queries(split.asked), items)])
    if one_set or same_way:
        gallery = case.in_gallery(np.arange(case.ranks))
        kept = ~np.isin(gallery, items)
        split = replace(split, relevance=SmallerGallery(split.relevance, kept), gallery=gallery[kept])
    if split.relevance.gallery == 0 or (len(case.split.asked) and not len(split.asked)):
        raise InputError("Nothing is left to rank.")
    return replace(case, split=split)


def without(setup: Setup, audited: Case, items: Array) -> Setup:
    """`items` are of the audited case's gallery, counted as in the scores. As queries they leave too."""
    return replace(setup, cases=[_case_without(case, audited, items) for case in setup.cases])
