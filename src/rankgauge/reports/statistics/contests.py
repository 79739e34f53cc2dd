"""Pairs the methods that compete for one number, and gives each its interval and each pair its test."""

from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.reports.grouping import group_by
from rankgauge.reports.mixing import check_conventions, check_truths
from rankgauge.reports.records import REPEATS, Record, results_of, values_of
from rankgauge.reports.statistics import intervals, resampling, seeds
from rankgauge.reports.statistics.intervals import Bootstrap, Interval
from rankgauge.reports.statistics.quantities import Member, Quantity
from rankgauge.reports.statistics.units import Units
from rankgauge.result.tags import Tag

Key = TypeVar("Key", bound=Hashable)
Rivals = dict[str, list[Record]]  # by each one's name, its seeds and trials of one number

_RESAMPLES_AT_ONCE = 1 << 20  # of all quantities together, which bounds the memory


def _in_order_of_trials(records: list[Record]) -> list[Record]:
    """Methods are paired trial by trial, whatever the order of their files."""
    ranked = {tag: values_of(records, tag) for tag in REPEATS}
    return sorted(records, key=lambda record: [ranked[tag].index(record.tags.get(tag)) for tag in REPEATS])


def _check_rivals(rivals: Rivals) -> None:
    (first_name, (first, *_)), *others = rivals.items()
    for name, (other, *_) in others:
        if other.key != first.key:
            raise InputError(
                f"Cannot pair {first_name!r} with {name!r}: their main metrics are {first.key} and "
                f"{other.key}. Name the metric, or evaluate both with the same one first."
            )
        if first.result.details.fingerprint == other.result.details.fingerprint and not np.array_equal(
            _counted_by_both(first, other), _counted_by_both(other, first)
        ):
            raise InputError(
                f"Cannot pair {first_name!r} with {name!r}: they put the queries in different groups."
            )


def _counted_by_both(record: Record, other: Record) -> list[int]:
    """Its group's queries, less those that the other left out."""
    if record.queries is None:
        return []
    return list(record.queries[~np.isnan(other.result.per_query[other.key][record.queries])])


def _data_sets(members: list[Rivals]) -> list[list[Rivals]]:
    """Which members of an average may share their units, and so are resampled together.

    Groups, directions, splits and code lengths do. Values of the user's tags do where the truth is the same,
    as under several corruptions of one gallery, but never those of the tag `dataset`.
    """

    def users_tags(rivals: Rivals) -> tuple[tuple[str, object], ...]:
        record = next(iter(rivals.values()))[0]
        given = record.result.tags.keys() - {"direction", "bits"}
        return tuple((tag, value) for tag, value in record.member if tag in given)

    found: dict[Hashable, list[Rivals]] = {}
    for tags, alike in group_by(members, users_tags).items():
        records = (record for rivals in alike for of_rival in rivals.values() for record in of_rival)
        truths = frozenset(record.result.details.fingerprint for record in records)
        found.setdefault((dict(tags).get("dataset"), truths), []).extend(alike)
    return list(found.values())


def _known_units(members: list[Member]) -> Array:
    """All units of the results, or only those of the groups' queries."""
    whole = {(each.first_unit, each.units.count) for each in members if each.records[0].queries is None}
    numbers = [first + np.arange(count) for first, count in whole]
    for member in members:
        if member.records[0].queries is not None and member.estimate is not None:
            numbers += [member.first_unit + np.asarray(s.units)[s.counted] for s in member.estimate.samples]
    return np.unique(np.concatenate(numbers))


def contest(
    cells: Mapping[Key, list[Record]],
    name: Callable[[Key], str] = str,
    checked: dict[Hashable, Units | None] | None = None,
) -> dict[Key, Quantity]:
    """Each rival's quantity, from its records. Rivals that do not pair are refused by `name`.

    Pass one `checked` to all the contests of a table, whose metrics and groups then share the work.
    """
    checked = {} if checked is None else checked
    names = {key: name(key) for key in cells}
    by_member: dict[tuple[tuple[str, Tag | None], ...], Rivals] = {}
    for key, records in cells.items():
        for member, of_member in group_by(_in_order_of_trials(records), lambda record: record.member).items():
            by_member.setdefault(member, {})[names[key]] = of_member
    for member, rivals in by_member.items():
        for lacking in (each for each in names.values() if each not in rivals):
            shown = ", ".join(f"{tag}={value}" for tag, value in member)
            raise InputError(f"Cannot pair the averages: that of {lacking!r} is without {shown}.")

    members, first_unit = {each: list[Member]() for each in names.values()}, 0
    # In a fixed order, so that the same resamples are drawn however the files are listed.
    for data_set in _data_sets([by_member[member] for member in sorted(by_member, key=repr)]):
        scopes: dict[str, None] = {}
        for rivals in data_set:
            first = next(iter(rivals.values()))[0]
            trials = {rival: results_of(records) for rival, records in rivals.items()}
            behind = first.result.details.scopes_behind(first.measure)
            if (
                pairing := ("paired", *(id(each) for of in trials.values() for each in of), *behind)
            ) not in checked:
                check_conventions(trials)
                check_truths(trials, [first.key])
                checked[pairing] = None
            _check_rivals(rivals)
            scopes |= dict.fromkeys(behind)
        results = {id(r.result): r.result for rivals in data_set for of in rivals.values() for r in of}
        units = checked.get((*results, *scopes)) or Units(list(results.values()), list(scopes))
        checked[(*results, *scopes)] = units
        for rivals in data_set:
            for rival, records in rivals.items():
                members[rival].append(Member(records, units, first_unit))
        first_unit += units.count
    known = _known_units([member for of_rival in members.values() for member in of_rival])
    return {key: Quantity(members[names[key]], known) for key in cells}


class Change(NamedTuple):
    """New − old."""

    value: float
    interval: Interval
    p: float  # before any correction for multiple tests
    covers_seeds: bool
    paired_by_seed: bool


def _draws_the_split(member: Member) -> bool:
    truths = [result.details.fingerprint for result in member.results]
    return len({frozenset(truths[place] for place in run) for run in seeds.by_run(member.results)}) > 1


def _pair_by_seed(new: Quantity, old: Quantity) -> bool:
    """Whether the truth changes from run to run. The contest has checked that it does so alike for both."""
    sizes = [[list(map(len, seeds.by_run(each.results))) for each in side.members] for side in (new, old)]
    return sizes[0] == sizes[1] and any(map(_draws_the_split, new.members))


def _between_paired_runs(new: Quantity, old: Quantity) -> tuple[seeds.Variance, float]:
    """The variance between the runs' differences, and the share of that over queries which it lacks.

    Runs with other queries differ by their luck with those, too. So only the luck that they share is lacking.
    """
    gaps, held = [], 0.0
    for ours, theirs in zip(new.members, old.members, strict=True):
        values = zip(ours.runs.values.items(), theirs.runs.values.values(), strict=True)
        gaps.append(
            seeds.WeightedRuns(
                ours.weight, {run: a - b for (run, a), b in values}, ours.runs.seeded or theirs.runs.seeded
            )
        )
        pulls = _pulls_by_run(ours) - _pulls_by_run(theirs)
        if len(pulls) > 1:
            held += ours.weight**2 * float(np.var(pulls, axis=0, ddof=1).sum()) / len(pulls)
    whole = float(np.sum((new.terms.influence - old.terms.influence) ** 2))
    return seeds.between_runs(seeds.averaged(gaps)), max(1 - held / whole, 0) if whole else 1


def _pulls_by_run(member: Member) -> Array:
    estimates = map(member.estimate_from, seeds.by_run(member.results))
    return np.array([each.unit_terms(member.units.count).influence for each in estimates if each is not None])


def _change(new: Quantity, old: Quantity, gap: Bootstrap, p: float) -> Change:
    """`p` is that of the permutation test, which with few queries or with medians is the stricter one."""
    if not (new.runs.has_seeds or old.runs.has_seeds):
        return Change(gap.value, intervals.interval(gap), p, False, False)
    if paired := _pair_by_seed(new, old):
        between, share = _between_paired_runs(new, old)
        parts = [between]
    else:
        parts, share = seeds.between_unpaired_runs(new.runs, old.runs), 1
    p = max(p, seeds.p_value(parts, gap, share))
    return Change(gap.value, seeds.interval(parts, gap, share), p, True, paired)


def _assess(
    quantities: Mapping[Key, Quantity], pairs: Mapping[Key, Key], resamples: int, seed: int
) -> tuple[dict[Key, Interval], dict[Key, Change]]:
    estimates = {key: each.estimate for key, each in quantities.items() if each.estimate and each.units > 1}
    tested = {key: quantities[key] for key in estimates}
    resampled = resampling.bootstrap(
        {key: (each.to_resample, each.units) for key, each in tested.items()}, resamples, seed
    )
    bootstraps, found = {}, {}
    for key, each in tested.items():
        bootstrap = intervals.bootstrap_of(estimates[key], each.terms, each.measure, resampled[key])
        bootstraps[key] = bootstrap = bootstrap._replace(most_freedom=each.most_freedom)
        if each.runs.has_seeds:
            found[key] = seeds.interval([seeds.between_runs(each.runs)], bootstrap)
        else:
            found[key] = intervals.interval(bootstrap)

    pairs = {new: old for new, old in pairs.items() if new in tested and old in tested}
    swaps = {new: (tested[new].to_permute(tested[old]), tested[new].units) for new, old in pairs.items()}
    p = resampling.p_values(swaps, resamples, seed)
    return found, {
        new: _change(tested[new], tested[old], intervals.difference(bootstraps[new], bootstraps[old]), p[new])
        for new, old in pairs.items()
    }


def assess(
    quantities: Mapping[Key, Quantity], pairs: Mapping[Key, Key], resamples: int, seed: int
) -> tuple[dict[Key, Interval], dict[Key, Change]]:
    """Each quantity's 95% interval, and each new one's change.

    `pairs` gives a new one's old one, which is of the same contest. A quantity without per-query values, or
    with a single unit, gets neither.
    """
    batches: list[dict[Key, Quantity]] = [{}]
    for old, family in group_by(quantities, lambda key: pairs.get(key, key)).items():
        if len(batches[-1]) * resamples > _RESAMPLES_AT_ONCE:
            batches.append({})
        batches[-1] |= {key: quantities[key] for key in (old, *family)}
    found, changes = dict[Key, Interval](), dict[Key, Change]()
    for batch in batches:  # Each batch draws the same resamples.
        of_batch = _assess(batch, pairs, resamples, seed)
        found |= of_batch[0]
        changes |= of_batch[1]
    return found, changes
