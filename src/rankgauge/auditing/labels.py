"""What the neighbours' labels say of an item's own."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import Ragged
from rankgauge.auditing.duplicates import UncheckableError
from rankgauge.auditing.neighbours import NEIGHBOURS, Neighbours, find_neighbours
from rankgauge.evaluation.case import Case
from rankgauge.placement.runner import Runner
from rankgauge.truth.classes import Classes
from rankgauge.truth.identities import Identities
from rankgauge.truth.labels import Labels

_VOTERS = 10  # The neighbours behind these only tell whether an item's own label is anywhere near.
# A suspect has at least the first share of its voters under one other label, and at most the second under
# its own. The third is enough where none of its neighbours has its own label.
_LEAST_AGREEMENT, _MOST_SUPPORT, _LEAST_AGREEMENT_IF_ALONE = 0.6, 0.2, 0.4
_FEWEST_VOTES = 2
# Two labels look like one from this much mixing on the whole, and this much from each side.
_LEAST_MIXING, _LEAST_MIXING_OF_EACH = 0.7, 0.4
# Together they must also fill this share of their items' nearest places, and cross in this many.
_LEAST_COVER, _FEWEST_CROSSINGS = 0.5, 9


def _classes(case: Case) -> tuple[Classes, Array]:
    """With which of the gallery items are junk."""
    relevance = case.split.relevance
    if case.split.captioned:
        raise UncheckableError("an image and its captions are too few to agree on a label")
    if isinstance(relevance, Identities):
        return relevance.ids, relevance.junk
    if not isinstance(relevance, Labels):
        raise UncheckableError("the truth gives an item no class or identity")
    if relevance.classes is None:
        raise UncheckableError("multi-hot labels give an item no single class")
    return relevance.classes, np.zeros(relevance.gallery, bool)


@dataclass
class LabelledPool:
    """A split's queries and then its gallery items, with their labels and neighbours."""

    case: Case
    names: Array
    labels: Array  # codes; -1 for junk
    sides: Array  # 0 for a query, 1 for a gallery item
    neighbours: Neighbours

    @classmethod
    def of(cls, case: Case, runner: Runner) -> "LabelledPool":
        (query, gallery, names), junk = _classes(case)
        parts = [np.where(junk, -1, gallery)]
        if not case.split.relevance.one_set:
            parts.insert(0, np.where(np.isin(query, gallery[junk]), -1, query))
        labels, sides = np.concatenate(parts), np.repeat(np.arange(len(parts)), list(map(len, parts)))
        if np.bincount(labels + 1)[1:].max(initial=0) <= _FEWEST_VOTES:
            raise UncheckableError(f"no label has more than {_FEWEST_VOTES} items")
        members = [np.flatnonzero(sides == side) for side in range(len(parts))]
        neighbours = find_neighbours(case.scores, members, labels < 0, runner)
        return cls(case, names, labels, sides, neighbours)

    @cached_property
    def votes(self) -> Array:
        return self.around[:, :_VOTERS]

    @cached_property
    def around(self) -> Array:
        """Each item's neighbours' labels. -1 pads, and junk has none."""
        items = self.neighbours.items
        return np.where((items >= 0) & (self.labels >= 0)[:, None], self.labels[items], -1)

    @cached_property
    def _sizes(self) -> Array:
        """For each side, how many items of each label were searched. The last column is for -1."""
        sizes = np.zeros((2, len(self.names) + 1), int)
        np.add.at(sizes, (self.sides[self.labels >= 0], self.labels[self.labels >= 0]), 1)
        return sizes[::-1] if self.neighbours.across else np.tile(sizes.sum(axis=0), (2, 1))

    def candidates(self, items: Array, labels: Array) -> Array:
        """How many items of a label could be neighbours of an item."""
        itself = (self.labels[items] == labels) & (not self.neighbours.across)
        return np.asarray(np.maximum(self._sizes[self.sides[items], labels] - itself, 0))

    def share(self, labels: Array) -> tuple[Array, Array]:
        """Of the nearest places that each item's given label could fill: the share it does, and how many."""
        room = np.minimum(self.candidates(np.arange(len(labels)), labels), (self.votes >= 0).sum(axis=1))
        filled = np.sum((self.votes == labels[:, None]) & (np.arange(_VOTERS) < room[:, None]), axis=1)
        return filled / np.maximum(room, 1), filled


def _lies_among(pool: LabelledPool, item: int, label: int) -> bool:
    """Whether one of the item's neighbours of this label has the item ahead of a fellow member."""
    for neighbour in pool.neighbours.items[item, np.flatnonzero(pool.votes[item] == label)]:
        places = np.flatnonzero(pool.neighbours.items[neighbour] == item)
        if len(places) and np.any(pool.around[neighbour, places[0] :] == label):
            return True
    return False


def find_suspects(pool: LabelledPool, merges: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Items that one of the `merges` explains are left out."""
    everyone, own = np.arange(len(pool.labels)), pool.labels
    shares, filled = np.stack([pool.share(labels) for labels in pool.votes.T], axis=2)
    shares = np.where((pool.votes != own[:, None]) & (filled >= _FEWEST_VOTES), shares, 0)
    best = np.argmax(shares, axis=1)
    likely, agreement = pool.votes[everyone, best], shares[everyone, best]
    fellows = pool.candidates(everyone, own)
    is_own = (pool.around == own[:, None]) & (own >= 0)[:, None]
    support = is_own[:, :_VOTERS].sum(axis=1) / np.clip(fellows, 1, _VOTERS)
    wider_support = is_own.sum(axis=1) / np.clip(fellows, 1, NEIGHBOURS)
    enough = np.where((fellows > 0) & (wider_support == 0), _LEAST_AGREEMENT_IF_ALONE, _LEAST_AGREEMENT)
    doubtful = np.flatnonzero((agreement >= enough) & (support <= _MOST_SUPPORT))
    # Many agreeing neighbours say more than few. A hard item, unlike a wrong one, has its own label nearby.
    doubt = filled[everyone, best] / _VOTERS + agreement - 2 * support - 3 * np.sqrt(wider_support)
    merged, found = {frozenset(merge["labels"]) for merge in merges}, []
    for item in doubtful[np.argsort(-doubt[doubtful], kind="stable")].tolist():
        names = pool.names[[own[item], likely[item]]].tolist()
        # An item that is alone under its label has some other class nearest, however right the label is.
        if frozenset(names) in merged or (not fellows[item] and not _lies_among(pool, item, likely[item])):
            continue
        if pool.sides[item]:
            side, index = "gallery", pool.case.in_gallery(np.array(item - pool.case.split.relevance.queries))
        else:
            side, index = "query", pool.case.in_queries(np.array(item))
        labels = {"label": names[0], "likely": names[1]}
        found.append({"side": side, "index": int(index), **labels, "agreement": float(agreement[item])})
    return found


def _mixing(pool: LabelledPool, places: Array, members: Array, other: int) -> tuple[float, float, float]:
    """Of a label's places: how many the other label fills, how many it would if both were one class, and the
    share that the two fill together."""
    own, votes = pool.labels[members], places[members]
    crossed, kept = np.sum(votes == other, axis=1), np.sum(votes == own[:, None], axis=1)
    others, fellows = pool.candidates(members, np.full(len(members), other)), pool.candidates(members, own)
    expected = np.sum((crossed + kept) * others / np.maximum(others + fellows, 1))
    return crossed.sum(), expected, (crossed + kept).sum() / np.sum(votes >= 0)


def find_merges(pool: LabelledPool) -> list[dict[str, Any]]:
    # Only the places that an item's own label could fill count. Behind those some other class must come.
    fellows = pool.candidates(np.arange(len(pool.labels)), pool.labels)
    places = np.where(np.arange(_VOTERS) < np.maximum(fellows, 1)[:, None], pool.votes, -1)
    items, ranks = np.nonzero((places >= 0) & (places != pool.labels[:, None]))
    crossings = Counter(zip(pool.labels[items].tolist(), places[items, ranks].tolist(), strict=True))
    members, found = Ragged.members(pool.labels, len(pool.names)), []
    for (first, second), count in crossings.items():
        back = crossings[second, first]
        if first > second or not back or count + back < _FEWEST_CROSSINGS:
            continue
        ways = [
            _mixing(pool, places, members.items[members.begin[own] : members.end[own]], other)
            for own, other in ((first, second), (second, first))
        ]
        crossed, expected, cover = np.transpose(ways)
        mixing = float(crossed.sum() / expected.sum())
        if (
            mixing >= _LEAST_MIXING
            and min(crossed / expected) >= _LEAST_MIXING_OF_EACH
            and min(cover) >= _LEAST_COVER
        ):
            # Mixing beyond 1 is chance, so the evidence then decides.
            doubt = min(mixing, 1) * cover.mean() * (1 - crossed.sum() ** -0.5)
            found.append((doubt, {"labels": sorted(pool.names[[first, second]].tolist()), "mixing": mixing}))
    return [merge for _, merge in sorted(found, key=lambda each: -each[0])]
