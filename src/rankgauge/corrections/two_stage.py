"""Two stages: a shortlist by one score, put in order by another."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.indexing import Selection
from rankgauge.arrays.ragged import Ragged, offsets, owners
from rankgauge.corrections.base import CorrectedTiles, Recipe, parts_of
from rankgauge.errors import InputError, whole_number
from rankgauge.placement.candidates import for_all_queries, listed_keys
from rankgauge.placement.list_placer import ListEntries
from rankgauge.placement.nearest import Nearest
from rankgauge.placement.runner import Runner
from rankgauge.placement.scan import Block
from rankgauge.placement.top_items import top_costs
from rankgauge.scores.base import Ranker, Scores
from rankgauge.scores.forms import Precision, Tile
from rankgauge.scores.lists import Lists, ScoredLists
from rankgauge.truth.base import Relevance


def _with_room_below(keys: Array) -> Array:
    """Keys in float64, of which none is so near -inf that a shortlist could not come before it.

    -inf stays well above the floor, so that the shortlists of nested stages fit below it too.
    """
    return np.where(keys == -np.inf, -(2.0**1000), np.maximum(keys, -(2.0**1020), dtype=np.float64))


class ShortlistCounts(NamedTuple):
    """Sums over some queries."""

    held: int  # relevant items in the shortlists
    relevant: int
    served: int  # queries whose shortlist holds a relevant item
    matched: int  # queries that have a relevant item
    tied: int  # queries whose first stage ties at the cut
    unlisted: int  # queries with a shortlisted item that the second stage does not list

    @classmethod
    def sum(cls, parts: Sequence["ShortlistCounts"]) -> "ShortlistCounts":
        return cls(*np.sum(parts, axis=0).tolist())


class Shortlisted(CorrectedTiles):
    """The first stage's keys, except that each shortlist has keys of its own, before all the others.

    Let c be a power of two for which -c lies below the key at the cut. Rank r then gets -c (3 - r / n), where
    n is a power of two above all ranks. That is exact in float32, so a tile's bound holds as it is.
    """

    def __init__(self, first: Scores, shortlists: Ragged, ranks: Array, cuts: Array) -> None:
        super().__init__(first)
        self.multiplies = first.form.multiplies
        sizes = np.ldexp(1.0, np.frexp(np.maximum(-_with_room_below(cuts), 1))[1])
        steps = float(1 << int(ranks.max(initial=0)).bit_length())
        keys = -np.repeat(sizes, shortlists.counts) * (3 - ranks / steps)
        self.shortlists = ScoredLists(shortlists, keys, first.shape[1])
        self._fits_float32 = sizes.max() < 2.0**120 and steps <= 2**21

    def to_values(self, keys: Array) -> Array:
        """The keys only give an order, so the first stage's units do not apply."""
        return keys

    def keep_rows(self, rows: Selection) -> None:
        self.shortlists = self.shortlists.select(rows)

    def keys(self, rows: Array, columns: Array) -> Array:
        keys = self.shortlists.keys(rows, columns)
        others = np.flatnonzero(keys == np.inf)
        keys[others] = _with_room_below(self.original.keys(rows[others], columns[others]))
        return keys

    def tile(self, columns: slice, precision: Precision) -> Tile:
        tile = self.original.form.tile(columns, precision)
        keys = tile.keys if self._fits_float32 else _with_room_below(tile.keys)
        inside = self.shortlists.items.within(columns.start, columns.stop)
        rows, items = inside.pairs()
        keys[rows, items - columns.start] = inside.gathered(self.shortlists.item_keys)
        return tile._replace(keys=keys)


def _shortlists_of_block(relevance: Relevance, k: int, block: Block) -> tuple[Ragged, ShortlistCounts]:
    """Each query's top k, in gallery order."""
    judgments, form = relevance.judge(block.rows), block.all_scores.form
    if isinstance(form, Lists):
        listed, ahead = ListEntries.of(form, block.rows, judgments).ranked(form.gallery_order)
        first_left_out = np.flatnonzero(ahead == k)
        tied = listed.keys[first_left_out] == listed.keys[first_left_out - 1]
        rows, items, _ = listed.take((ahead < k) & (listed.items >= 0))
        lists = Ragged.of_pairs(rows, items[np.lexsort((items, rows))], len(block.rows))
    else:
        nearest = Nearest.of_block(block, k + 1, judgments.ignored)
        block.scan([nearest])
        lists, tied = nearest.members(k)
    rows, relevant = judgments.relevant.pairs()
    held = np.bincount(rows[lists.take(rows).holds(relevant)])
    return lists, ShortlistCounts(
        held=int(held.sum()),
        relevant=int(judgments.totals.sum()),
        served=int(np.count_nonzero(held)),
        matched=int(np.count_nonzero(judgments.totals)),
        tied=int(tied.sum()),
        unlisted=0,
    )


def _ranks(rows: Array, parts: Array, keys: Array) -> Array:
    """Each entry's rank from 0 among its row's distinct (part, key). The rows are in order."""
    order = np.lexsort((keys, parts, rows))
    parts, keys = parts[order], keys[order]
    steps = np.cumsum(np.append(False, (parts[1:] != parts[:-1]) | (keys[1:] != keys[:-1]))[: len(rows)])
    ranks = np.empty(len(rows))
    ranks[order] = steps - steps[offsets(np.bincount(rows))[rows]]
    return ranks


def _checked_stage(stage: object, name: str, add_first: bool) -> Ranker:
    if not isinstance(stage, Ranker):
        raise InputError(
            f"The {name} stage is a {type(stage).__name__}. Say what it holds by wrapping it, as in "
            "rg.Similarities or rg.Computed. For a dict of directions, give each its own TwoStage."
        )
    if add_first and not stage.is_similarity:
        given = "two stages itself" if isinstance(stage, TwoStage) else "distances, or has no scores"
        raise InputError(
            f"add_first sums two similarities, but the {name} stage ({stage.measure}) is {given}."
        )
    return stage


class TwoStage(Recipe):
    """A ranking in two stages: the first one's top k, put in order by the second.

    Ignored items and non-candidates leave first. A tie at the cut goes by gallery order. The other items
    follow the shortlist, in the first stage's order. Each direction has its own shortlists, and metrics over
    all pairs are refused.

    Parameters
    ----------
    first, second : any scores of the same queries and gallery
        `second` is asked only about the shortlists. Items that it does not list end them.
    k : int
        The length of a shortlist.
    add_first : bool
        Order the shortlist by the sum of both similarities, as BLIP does, and not by `second` alone, as ALBEF
        does.

    Examples
    --------
    >>> first, second = rg.Similarities([[0.9, 0.8, 0.1]]), rg.Similarities([[0.2, 0.7, 1.0]])
    >>> rg.top_k(rg.TwoStage(first, second, k=2), 3)[0].tolist()
    [[1, 0, 2]]
    """

    one_scale = False

    def __init__(self, first: Ranker, second: Ranker, k: int, *, add_first: bool = False) -> None:
        self.inputs = _checked_stage(first, "first", add_first), _checked_stage(second, "second", add_first)
        self.k, self.add_first, self.one_set = whole_number(k, "k"), bool(add_first), first.one_set
        self.check_shapes()
        added = " plus the first" if add_first else ""
        self.measure = f"{first.measure}, then its top {self.k} by ({second.measure}){added}"
        self.protocol = tuple(dict.fromkeys([*first.protocol, *second.protocol]))
        # Tables mark the methods that use the test queries.
        corrections = [stage.correction for stage in self.inputs if stage.correction]
        self.correction = max(corrections, key=lambda each: each["uses_test_queries"], default=None)

    def check_shapes(self) -> None:
        """Lists show only some of the gallery, and a run has no shape until it is joined to a truth."""
        scores = [part for part in parts_of(self) if isinstance(part, Scores)]
        whole = [part for part in scores if not isinstance(part, ScoredLists)]
        for part in scores:
            model = (whole or scores)[0]
            if isinstance(part, ScoredLists):
                fits = part.shape[0] == model.shape[0] and (not whole or part.shape[1] <= model.shape[1])
            else:
                fits = part.shape == model.shape
            if not fits:
                raise InputError(
                    f"Both stages must have the same shape, but one is {model!r} and one {part!r}."
                )

    def _shortlists(
        self, first: Scores, relevance: Relevance, queries: Array, runner: Runner
    ) -> tuple[Ragged, ShortlistCounts]:
        k = min(self.k, max(1, first.shape[1]))
        job, costs = partial(_shortlists_of_block, relevance, k), top_costs(first, relevance, k, queries)
        found, counts = zip(*runner.on(first).map(job, queries, costs), strict=True)
        lengths = np.concatenate([lists.counts for lists in found])
        items = np.concatenate([lists.items for lists in found])
        shortlists = for_all_queries(Ragged.of_runs(lengths, items), queries, first.shape[0])
        return shortlists, ShortlistCounts.sum(counts)

    def fit(
        self, first: Scores, second: Scores, relevance: Relevance, queries: Array, reach: int, runner: Runner
    ) -> tuple[Scores, ShortlistCounts]:
        """The ranking of these rising queries of one split, which is right down to the rank `reach`."""
        lists, counts = self._shortlists(first, relevance, queries, runner)
        rows, keys = owners(lists.counts), listed_keys(second, lists, runner)
        unlisted = np.zeros(len(keys), bool)
        if isinstance(second, ScoredLists):
            unlisted = ~second.is_listed(rows, lists.items)
        counts = counts._replace(unlisted=len(np.unique(rows[unlisted])))
        only_shortlists = reach <= self.k and not isinstance(first, ScoredLists)
        if self.add_first or counts.unlisted or not only_shortlists:
            first_keys = listed_keys(first, lists, runner)
            if self.add_first:
                with np.errstate(invalid="ignore"):
                    keys = -(first.to_values(first_keys) + second.to_values(keys))
            keys = np.where(unlisted, first_keys, keys)
            for entry in np.flatnonzero(np.isnan(keys))[:1]:
                raise InputError(
                    f"add_first sums inf and -inf for query {rows[entry]}, item {lists.items[entry]}."
                )
        if isinstance(first, ScoredLists):
            return _followed_by_the_rest(first, lists, unlisted, keys), counts
        if only_shortlists:  # No metric looks behind them, which saves a second scan.
            keys = _ranks(rows, unlisted, keys) if counts.unlisted else keys
            shortlists = ScoredLists(lists, keys, first.shape[1])
            shortlists.depth, shortlists.gallery_size = self.k, first.shape[1]
            return shortlists, counts
        cuts = np.zeros(first.shape[0])  # each query's last key of the first stage that is in its shortlist
        if len(filled := np.flatnonzero(lists.counts)):
            cuts[filled] = np.maximum.reduceat(first_keys, lists.begin[filled])
        return Shortlisted(first, lists, _ranks(rows, unlisted, keys), cuts), counts

    def __repr__(self) -> str:
        return f"<TwoStage: the top {self.k} of {self.inputs[0]!r}, ordered by {self.inputs[1]!r}>"


def _followed_by_the_rest(
    first: ScoredLists, shortlists: Ragged, unlisted: Array, keys: Array
) -> ScoredLists:
    """The first stage's lists in their new order, with ranks as keys."""
    rows, items = first.items.pairs()
    in_shortlist = shortlists.take(rows).find(items)
    # Part 0 is what the second stage lists, 1 the rest of the shortlist, and 2 (at place -1) all behind it.
    parts = np.append(unlisted, 2)[in_shortlist]
    keys = np.where(in_shortlist < 0, first.items.gathered(first.item_keys), np.append(keys, 0)[in_shortlist])
    return first.holding(Ragged.of_runs(first.items.counts, items), _ranks(rows, parts, keys))
