"""Pairs the old model's results with the new one's, data set by data set, and finds their common metrics."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from rankgauge.errors import InputError
from rankgauge.metrics.measure import Measure, scoped, split_scope
from rankgauge.reports.grouping import differ_beyond_numbers, group_by
from rankgauge.reports.loading import Gathered
from rankgauge.reports.records import MAIN, REPEATS, natural_order, one_per_result, repeat_text, results_of
from rankgauge.reports.selection import keys_for
from rankgauge.result import Result, estimate_of, main_metric
from rankgauge.result.tags import Tag

_SIDES = ("old", "new")


class DataSet(NamedTuple):
    """Each model's seeds and trials in one setting. That is usually a data set, but may be a code length."""

    tags: dict[str, Tag]  # what tells it from the suite's others
    old: list[Result]
    new: list[Result]

    def holding(self, key: str) -> "DataSet":
        """With only the results that have this key, since each direction may be in a result by itself."""
        old, new = ([result for result in side if key in dict(result.metrics)] for side in self[1:])
        return DataSet(self.tags, old, new)


def tags_text(tags: dict[str, Tag]) -> str:
    """Such as "dataset COCO, bits 64"."""
    return ", ".join(f"{tag} {value}" for tag, value in tags.items())


def _tags(result: Result) -> dict[str, Tag]:
    """Without the direction, which begins the keys."""
    tags = result.tags | ({"bits": result.bits} if result.bits else {})
    return {tag: value for tag, value in tags.items() if tag != "direction"}


def _alike(results: list[Result]) -> Iterator[tuple[Result, Result]]:
    """The pairs that no tag, split or direction tells apart."""
    for same_tags in group_by(results, lambda result: frozenset(_tags(result).items())).values():
        for first, second in combinations(same_tags, 2):
            if not first.details.scopes.keys().isdisjoint(second.details.scopes):
                yield first, second


def _told_apart(old: Gathered, new: Gathered) -> list[list[Result]]:
    """Each side's results. Data sets without a tag are known by their truth, and named after their files."""
    sides = [results_of(old.records), results_of(new.records)]
    pairs = (pair for side in sides for pair in _alike(side))
    if all(first.details.fingerprint == second.details.fingerprint for first, second in pairs):
        return sides
    names: dict[str, str] = {}
    for side in (new, old):
        for record in one_per_result(side.records):
            name = side.paths[record.result_index].stem if side.paths else record.method
            names.setdefault(record.result.details.fingerprint, name)
    tag = "result" if any("dataset" in result.tags for side in sides for result in side) else "dataset"
    return [
        [replace(result, tags=result.tags | {tag: names[result.details.fingerprint]}) for result in side]
        for side in sides
    ]


def _check_one_model(side: str, results: list[Result]) -> None:
    """Results with no seed or trial tag may be repeats, if their names differ only in a number."""
    for first, second in _alike(results):
        names = [str(first.name), str(second.name)]
        if differ_beyond_numbers(names) or any(tag in first.tags for tag in REPEATS):
            raise InputError(
                f"The {side} results must be of one model, but no tag tells {names[0]!r} from {names[1]!r}. "
                "Give each model a folder, and each run a seed tag. For several models, use compare."
            )


def suite_of(old: Gathered, new: Gathered) -> list[DataSet]:
    """Only the tags that vary within a side count, so the two sides may differ in one such as `version`."""
    sides = _told_apart(old, new)
    varying: dict[str, None] = {}
    for side, results in zip(_SIDES, sides, strict=True):
        _check_one_model(side, results)
        results.sort(key=lambda result: [natural_order(result.tags.get(tag, "")) for tag in REPEATS])
        tags = list(map(_tags, results))
        varying |= {tag: None for each in tags for tag in each if any(t.get(tag) != each[tag] for t in tags)}
    telling = [tag for tag in varying if tag not in REPEATS]

    def setting(result: Result) -> tuple[tuple[str, Tag], ...]:
        tags = _tags(result)
        return tuple((tag, tags[tag]) for tag in telling if tag in tags)

    before, after = (group_by(results, setting) for results in sides)
    for side, ours, theirs in (("old", before, after), ("new", after, before)):
        if alone := [tags_text(dict(each)) or "no tags" for each in ours if each not in theirs]:
            raise InputError(
                f"Only the {side} results have {'; '.join(alone)}. Evaluate both models on the same data "
                "sets, with the same tags."
            )
    return [DataSet(dict(each), before[each], after[each]) for each in sorted(before, key=natural_order)]


def lacking_runs(suite: list[DataSet]) -> Iterator[str]:
    """A warning for each data set that lacks a seed or a trial which the same model has elsewhere."""
    for side in _SIDES:
        held: dict[str, list[str]] = {}
        for data_set in suite:
            for result in getattr(data_set, side):
                direction = {tag: value for tag, value in result.tags.items() if tag == "direction"}
                held.setdefault(tags_text(data_set.tags | direction), []).append(repeat_text(result))
        fullest = max(held.values(), key=len)
        for place, runs in held.items():
            # Data sets may have other seeds, or a protocol without trials, and yet be complete.
            if "" not in fullest and set(runs) < set(fullest):
                lacking = "; ".join(run for run in fullest if run not in runs)
                yield f"The {side} results of {place} lack {lacking}, so that mean is over fewer runs."


def keys_of(results: list[Result]) -> list[str]:
    """The keys of the metrics that each of these results has, if it has that split and direction."""
    keys = dict.fromkeys(key for result in results for key in result.metrics)
    return [
        key
        for key in keys
        if all(key in dict(r.metrics) for r in results if split_scope(key)[0] in r.details.scopes)
    ]


def _shared_keys(data_set: DataSet) -> list[str]:
    of_new = keys_of(data_set.new)
    return [key for key in keys_of(data_set.old) if key in of_new]


def resolved(metric: str, results: list[Result]) -> str:
    """`main` stands for the first metric that the results were asked for."""
    scope, name = split_scope(metric) if isinstance(metric, str) else ("", metric)
    return scoped(scope, main_metric(results[0])) if name == MAIN else metric


def keys_in(data_set: DataSet, metric: str) -> list[str]:
    """A metric's key in each split and direction that has it."""
    metric, where = resolved(metric, data_set.old), f" of {tags_text(data_set.tags)}" if data_set.tags else ""
    keys = keys_for([metric], _shared_keys(data_set), f"Not every result{where} has")
    if len(data_set.old) + len(data_set.new) > 2:  # A file that is missing from a folder must not pass.
        for side, results in zip(_SIDES, data_set[1:], strict=True):
            if alone := [key for key in keys_for([metric], keys_of(results), "") if key not in keys]:
                raise InputError(
                    f"Only the {side} results{where} have {alone[0]}. Evaluate both models in the same "
                    f"splits and directions, or ask for {keys[0]} alone."
                )
    return keys


def default_metric(suite: list[DataSet]) -> str:
    """`map`, or else the first that all results have, if possible with a value per query. Or else `main`."""
    first, *others = (list(map(Measure.of_key, _shared_keys(data_set))) for data_set in suite)
    if not first or not all(others):
        raise InputError("These results have no metric in common. Evaluate them with the same -m.")
    shared = [each for each in first if all(each.name in {m.name for m in other} for other in others)]

    def preference(measure: Measure) -> tuple[bool, ...]:
        testable = estimate_of(suite[0].holding(str(measure)).old[0], measure) is not None
        return measure.definition.auxiliary, not testable, measure.name != "map"

    return min(shared, key=preference).name if shared else MAIN
