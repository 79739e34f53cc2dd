"""Which cases can be counted from the same tiles, as both directions of image–text retrieval can."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.corrections.base import Recipe
from rankgauge.evaluation.case import Case, same_items
from rankgauge.placement import blocks
from rankgauge.placement.tie_groups import Needs
from rankgauge.scores.computed import Computed
from rankgauge.scores.embeddings import embeddings_of
from rankgauge.scores.hamming import Codes

# The opposite direction is placed for all its queries at once, so it may hold only this many blocks' worth.
_TRANSPOSED_BLOCKS = 4
_LARGEST_UNION = 8192  # of several galleries, since a block holds its scores as one tile


def _places_in(whole: Array | None, part: Array | None, count: int) -> Array | None:
    """Where each of the `count` items of `part` stands in `whole`, if each does so once."""
    if same_items(whole, part):
        return np.arange(count)
    if part is None or len(np.unique(part)) < len(part):
        return None
    if whole is None:
        return part
    order = np.argsort(whole)
    places = order[np.minimum(np.searchsorted(whole, part, sorter=order), len(whole) - 1)]
    return places if np.array_equal(whole[places], part) else None


def rows_in_scan(case: Case, leader: Case) -> Array | None:
    """Where each of a case's queries stands in the leader's scores, if those hold all its pairs.

    For the opposite direction, these are columns.
    """
    rows, columns = leader.split.queries, leader.split.gallery
    if case.flipped != leader.flipped:
        rows, columns = columns, rows
    if not same_items(columns, case.split.gallery):
        return None
    return _places_in(rows, case.split.queries, case.split.relevance.queries)


def _can_transpose(case: Case, needs: Needs, leader: Case) -> bool:
    relevance = case.split.relevance
    entries = relevance.most_relevant().max() + len(needs.thresholds)
    small = entries * len(case.split.asked) <= _TRANSPOSED_BLOCKS * blocks.ENTRIES_PER_BLOCK
    by_identity = needs.identities and relevance.identities() is not None
    scans_every_row = len(leader.split.asked) == leader.split.relevance.queries
    return (
        bool(small) and scans_every_row and case.all_scores.symmetric and not by_identity and not needs.best
    )


def _can_join(case: Case, needs: Needs, leader: Case) -> bool:
    # Each split has its own corrected scores, and codes and lists are counted without tiles.
    if (
        case.ranker is not leader.ranker
        or isinstance(case.ranker, Recipe | Computed)
        or case.listed
        or isinstance(case.all_scores.form, Codes)
    ):
        return False
    if case.flipped != leader.flipped and not _can_transpose(case, needs, leader):
        return False
    return rows_in_scan(case, leader) is not None


class SharedScan(NamedTuple):
    """Cases that are all counted in one scan."""

    leader: Case  # whose scores are scanned
    cases: list[Case]

    @property
    def is_union(self) -> bool:
        """Whether the leader only stands for the union of the cases' galleries."""
        return self.leader is not self.cases[0]


def _can_unite(case: Case, needs: Needs) -> bool:
    """Whether it ranks a small selection of plain embeddings, and no reducer of it spans the blocks."""
    embeddings, gallery = embeddings_of(case.ranker), case.split.gallery
    if embeddings is None or embeddings.gallery.in_shards or case.listed or needs.pairs:
        return False
    return gallery is not None and len(gallery) <= blocks.SMALL_GALLERY


def _united(scan: SharedScan, case: Case) -> SharedScan | None:
    """A scan over the union of the galleries, if the case has the same queries and the union fits a tile."""
    leader = scan.leader
    if case.ranker is not leader.ranker or case.flipped != leader.flipped:
        return None
    if not same_items(case.split.queries, leader.split.queries):
        return None
    union = np.union1d(np.asarray(leader.split.gallery), np.asarray(case.split.gallery))
    if len(union) > _LARGEST_UNION:
        return None
    return SharedScan(replace(leader, split=replace(leader.split, gallery=union)), [*scan.cases, case])


def share_scans(needs: dict[Case, Needs]) -> list[SharedScan]:
    """Group the cases into as few scans as their scores and needs allow."""
    scans: list[SharedScan] = []
    for case in needs:
        joined = next((scan for scan in scans if _can_join(case, needs[case], scan.leader)), None)
        if joined is None:
            scans.append(SharedScan(case, [case]))
        else:
            joined.cases.append(case)
    # A protocol's trials often draw their galleries from one pool, so that many items come again.
    others: list[SharedScan] = []
    unions: list[SharedScan] = []
    for scan in scans:
        if len(scan.cases) > 1 or not _can_unite(scan.leader, needs[scan.leader]):
            others.append(scan)
        elif unions and (united := _united(unions[-1], scan.leader)):
            unions[-1] = united
        else:
            unions.append(scan)
    return others + unions
