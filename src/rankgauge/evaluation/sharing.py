"""Which splits can be counted from the same tiles."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.evaluation.case import Case, same_items
from rankgauge.placement import blocks
from rankgauge.placement.model import Needs
from rankgauge.scores.hamming import Codes
from rankgauge.scores.ranked_lists import Lists

# The opposite direction is placed for all its queries at once, so it may hold only this many blocks' worth.
_TRANSPOSED_BLOCKS = 4


class Member(NamedTuple):
    case: Case
    rows: Array  # where its asked queries stand in the scan, rising: among its columns, if transposed
    queries: Array  # the same queries, counted in the split
    transposed: bool = False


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


@dataclass
class SharedScan:
    """The scan of one case's scores, and the cases that it serves."""

    leader: Case
    members: list[Member] = field(default_factory=list)

    def admit(self, case: Case, needs: Needs) -> bool:
        ours, theirs = self.leader.split, case.split
        tiled = not isinstance(case.all_scores.form, Codes | Lists)
        if case is not self.leader and (
            case.ranker is not self.leader.ranker or case.corrections or not tiled
        ):
            return False
        transposed = theirs.transposed != ours.transposed
        rows, columns = (ours.gallery, ours.queries) if transposed else (ours.queries, ours.gallery)
        if not same_items(columns, theirs.gallery) or (transposed and not self._can_transpose(case, needs)):
            return False
        places = _places_in(rows, theirs.queries, theirs.relevance.queries)
        if places is None:
            return False
        queries = theirs.asked[np.argsort(places[theirs.asked])]
        self.members.append(Member(case, places[queries], queries, transposed))
        return True

    def _can_transpose(self, case: Case, needs: Needs) -> bool:
        relevance, leader = case.split.relevance, self.leader.split
        entries = relevance.most_relevant().max() + len(needs.thresholds)
        small = entries * len(case.split.asked) <= _TRANSPOSED_BLOCKS * blocks.ENTRIES_PER_BLOCK
        by_identity = needs.identities and relevance.identities() is not None
        scans_every_row = len(leader.asked) == leader.relevance.queries
        return bool(small) and scans_every_row and not by_identity and not needs.best

    @property
    def rows(self) -> Array:
        forward = [member.rows for member in self.members if not member.transposed]
        return forward[0] if len(forward) == 1 else np.unique(np.concatenate(forward))


def share_scans(needs: dict[Case, Needs]) -> list[SharedScan]:
    scans: list[SharedScan] = []
    for case, own in needs.items():
        if not any(scan.admit(case, own) for scan in scans):
            scans.append(SharedScan(case))
            scans[-1].admit(case, own)
    return scans
