"""Wrong labels, and one class under two labels, found by letting each item's neighbours vote."""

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

_VOTERS = 10  # The neighbours behind these only tell whether an item's given label is anywhere near.

# What makes an item a suspect.
_FEWEST_VOTES = 2  # for one other label
_LEAST_AGREEMENT = 0.6  # the share of the votes for that label
_LEAST_AGREEMENT_IF_ALONE = 0.4  # the same, where no neighbour at all has the given label
_MOST_SUPPORT = 0.2  # the share of the votes for the given label

# What makes two labels look like one. A crossing is a vote that an item of one gets for the other, and
# the mixing is the number of crossings over the number that one class, split at random, would have.
_FEWEST_CROSSINGS = 9
_LEAST_MIXING = 0.7
_LEAST_MIXING_OF_EACH = 0.4  # for the items of each label alone
_LEAST_COVER = 0.5  # the share of their items' votes that go to either label


def _classes(case: Case) -> tuple[Classes, Array]:
    """Each item's class, and which gallery items are junk."""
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
class LabelledItems:
    """A split's queries and then its gallery items, with their labels and neighbours."""

    case: Case
    names: Array
    labels: Array  # codes that index `names`; -1 for junk
    sides: Array  # 0 for a query, 1 for a gallery item
    neighbours: Neighbours

    @classmethod
    def of(cls, case: Case, runner: Runner) -> "LabelledItems":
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
        """The labels of each item's nearest few neighbours."""
        return self.neighbour_labels[:, :_VOTERS]

    @cached_property
    def neighbour_labels(self) -> Array:
        """Each item's neighbours' labels. -1 pads, and junk has none."""
        items = self.neighbours.items
        return np.where((items >= 0) & (self.labels >= 0)[:, None], self.labels[items], -1)

    @cached_property
    def _sizes(self) -> Array:
        """For each side, how many items of each label were searched. The last column is for -1."""
        sizes = np.zeros((2, len(self.names) + 1), int)
        np.add.at(sizes, (self.sides[self.labels >= 0], self.labels[self.labels >= 0]), 1)
        return sizes[::-1] if self.neighbours.other_side_only else np.tile(sizes.sum(axis=0), (2, 1))

    def candidates(self, items: Array, labels: Array) -> Array:
        """How many items of a label could be neighbours of an item."""
        itself = (self.labels[items] == labels) & (not self.neighbours.other_side_only)
        return np.asarray(np.maximum(self._sizes[self.sides[items], labels] - itself, 0))

    def share(self, labels: Array) -> tuple[Array, Array]:
        """For one label per item: its share of the item's votes, and its number of them.

        A label with only n items can win only the nearest n votes, so only those count.
        """
        room = np.minimum(self.candidates(np.arange(len(labels)), labels), (self.votes >= 0).sum(axis=1))
        filled = np.sum((self.votes == labels[:, None]) & (np.arange(_VOTERS) < room[:, None]), axis=1)
        return filled / np.maximum(room, 1), filled


def _lies_among(labelled: LabelledItems, item: int, label: int) -> bool:
    """Whether one of the item's neighbours of this label has the item ahead of another of that label."""
    for neighbour in labelled.neighbours.items[item, np.flatnonzero(labelled.votes[item] == label)]:
        places = np.flatnonzero(labelled.neighbours.items[neighbour] == item)
        if len(places) and np.any(labelled.neighbour_labels[neighbour, places[0] :] == label):
            return True
    return False


def find_suspects(labelled: LabelledItems, merges: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The items whose neighbours agree on another label, except those that one of the `merges` explains."""
    everyone, given = np.arange(len(labelled.labels)), labelled.labels
    shares, filled = np.stack([labelled.share(labels) for labels in labelled.votes.T], axis=2)
    shares = np.where((labelled.votes != given[:, None]) & (filled >= _FEWEST_VOTES), shares, 0)
    best = np.argmax(shares, axis=1)
    likely, agreement = labelled.votes[everyone, best], shares[everyone, best]
    classmates = labelled.candidates(everyone, given)
    has_given = (labelled.neighbour_labels == given[:, None]) & (given >= 0)[:, None]
    support = has_given[:, :_VOTERS].sum(axis=1) / np.clip(classmates, 1, _VOTERS)
    wider_support = has_given.sum(axis=1) / np.clip(classmates, 1, NEIGHBOURS)
    enough = np.where((classmates > 0) & (wider_support == 0), _LEAST_AGREEMENT_IF_ALONE, _LEAST_AGREEMENT)
    doubtful = np.flatnonzero((agreement >= enough) & (support <= _MOST_SUPPORT))
    # Many agreeing neighbours say more than few. A hard item, unlike a wrong one, has its label nearby.
    doubt = filled[everyone, best] / _VOTERS + agreement - 2 * support - 3 * np.sqrt(wider_support)
    merged, found = {frozenset(merge["labels"]) for merge in merges}, []
    for item in doubtful[np.argsort(-doubt[doubtful], kind="stable")].tolist():
        names = labelled.names[[given[item], likely[item]]].tolist()
        # An item that is alone under its label has some other class nearest, however right the label is.
        if frozenset(names) in merged or (
            not classmates[item] and not _lies_among(labelled, item, likely[item])
        ):
            continue
        if labelled.sides[item]:
            side, index = (
                "gallery",
                labelled.case.in_gallery(np.array(item - labelled.case.split.relevance.queries)),
            )
        else:
            side, index = "query", labelled.case.in_queries(np.array(item))
        labels = {"label": names[0], "likely": names[1]}
        found.append({"side": side, "index": int(index), **labels, "agreement": float(agreement[item])})
    return found


def _mixing(
    labelled: LabelledItems, counted_votes: Array, members: Array, other: int
) -> tuple[float, float, float]:
    """For the items of one label: their votes for the other, how many those would be if both were one class,
    and the share of their votes that go to either."""
    given, votes = labelled.labels[members], counted_votes[members]
    crossed, kept = np.sum(votes == other, axis=1), np.sum(votes == given[:, None], axis=1)
    others, classmates = (
        labelled.candidates(members, np.full(len(members), other)),
        labelled.candidates(members, given),
    )
    expected = np.sum((crossed + kept) * others / np.maximum(others + classmates, 1))
    return crossed.sum(), expected, (crossed + kept).sum() / np.sum(votes >= 0)


def find_merges(labelled: LabelledItems) -> list[dict[str, Any]]:
    """The pairs of labels whose items are each other's neighbours, as those of one class would be."""
    # An item with n classmates has only n votes here, since behind those some other class must come.
    classmates = labelled.candidates(np.arange(len(labelled.labels)), labelled.labels)
    votes = np.where(np.arange(_VOTERS) < np.maximum(classmates, 1)[:, None], labelled.votes, -1)
    items, ranks = np.nonzero((votes >= 0) & (votes != labelled.labels[:, None]))
    crossings = Counter(zip(labelled.labels[items].tolist(), votes[items, ranks].tolist(), strict=True))
    members, found = Ragged.members(labelled.labels, len(labelled.names)), []
    for (first, second), count in crossings.items():
        back = crossings[second, first]
        if first > second or not back or count + back < _FEWEST_CROSSINGS:
            continue
        ways = [
            _mixing(labelled, votes, members.items[members.begin[label] : members.end[label]], other)
            for label, other in ((first, second), (second, first))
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
            found.append(
                (doubt, {"labels": sorted(labelled.names[[first, second]].tolist()), "mixing": mixing})
            )
    return [merge for _, merge in sorted(found, key=lambda each: -each[0])]
