"""Results, grouped by the method they belong to."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError, unknown
from rankgauge.metrics.measure import Measure, scoped, split_scope, within
from rankgauge.result import Result
from rankgauge.result.tags import Tag

Results = Result | Sequence[Result] | Mapping[str, Result | Sequence[Result]]
Methods = dict[str, list[Result]]

# The only tags that may be averaged over.
REPEATS = ("seed", "trial")
# These metrics come with their curves, unasked, in nearly every saved result.
AREAS = ("pr_radius_auc", "pr_rank_auc")


def _checked(results: object) -> list[Result]:
    listed: list[Any] = (
        list(results) if isinstance(results, Iterable) and not isinstance(results, str) else [results]
    )
    if not listed or not all(isinstance(result, Result) for result in listed):
        raise InputError(
            "Expected one or more results from rg.evaluate or rg.load, alone, in a list or in a dict."
        )
    return listed


def alike(first: Result, second: Result) -> bool:
    """Whether no tag or code length tells two results apart, nor for tagged ones a split or direction."""
    if first.bits != second.bits or first.tags != second.tags:
        return False
    return not first.tags or not first._scopes.keys().isdisjoint(second._scopes)


def by_method(results: object) -> Methods:
    """In a list, namesakes that differ in a tag or code length are one method. Others are numbered."""
    if isinstance(results, Mapping) and results:
        return {str(name): _checked(own) for name, own in results.items()}
    methods: Methods = {}
    for number, result in enumerate(_checked(results), 1):
        name = stem = result.name or f"method {number}"
        copy = 1
        while any(alike(other, result) for other in methods.get(name, [])):
            copy += 1
            name = f"{stem} ({copy})"
        methods.setdefault(name, []).append(result)
    return methods


def by_bits(results: list[Result]) -> dict[int | None, list[Result]]:
    """A method's trials at each code length."""
    return {bits: [r for r in results if r.bits == bits] for bits in lengths(results)}


def lengths(results: Iterable[Result]) -> list[int | None]:
    return sorted({result.bits for result in results}, key=lambda bits: bits or 0)


def everything(methods: Methods) -> list[Result]:
    return [result for results in methods.values() for result in results]


def of_identities(result: Result) -> bool:
    return any(split_scope(key)[1] == "identity" for key in result.query_groups)


def spans_lengths(methods: Methods) -> bool:
    return any(len(lengths(results)) > 1 for results in methods.values())


def tag_text(tag: str, value: Tag) -> str:
    """A tag's value where its name is not shown, so a bare number would say nothing."""
    if tag == "bits":
        return f"{value} bits"
    return value if isinstance(value, str) else f"{tag}={value}"


def telling_tags(results: list[Result]) -> list[str]:
    """The users' own tags that differ among these results, and may not be averaged over."""
    names = dict.fromkeys(tag for result in results for tag in result.tags if tag not in (*REPEATS, "bits"))
    return [tag for tag in names if len({result.tags.get(tag) for result in results}) > 1]


def labelled_by_length(methods: Methods) -> Methods:
    """The trials of each method in each setting, under a label such as "ours, COCO, 16 bits"."""
    several, labelled = spans_lengths(methods), Methods()
    for name, results in methods.items():
        tags = telling_tags(results)
        apart = all(result.tags for result in results) and len({tuple(r._scopes) for r in results}) > 1
        for bits, trials in by_bits(results).items():
            for result in trials:
                parts = [name, *(tag_text(tag, result.tags[tag]) for tag in tags if tag in result.tags)]
                if apart:
                    parts.append(" ".join(result._scopes))
                if bits and several:
                    parts.append(f"{bits} bits")
                elif "bits" in result.tags and not bits:
                    parts.append(tag_text("bits", result.tags["bits"]))
                labelled.setdefault(", ".join(filter(None, parts)), []).append(result)
    return labelled


def scopes(result: Result) -> list[str]:
    """Its splits and directions that hold a metric or a curve."""
    held = {split_scope(key)[0] for key in [*result.metrics, *result.curves]}
    return [scope for scope in result._scopes if scope in held]


def common_metrics(methods: Methods, wanted: Iterable[str] | None = None) -> list[str]:
    """The canonical names asked for, in each direction; by default all that every result has."""
    results = everything(methods)
    common = [name for name in results[0].metrics if all(name in list(other.metrics) for other in results)]
    if wanted is None:
        if not common:
            raise InputError("These results have no metric in common. Evaluate them with the same -m.")
        return [name for name in common if not Measure.of_key(name).definition.auxiliary] or common
    return keys_for(wanted, common, "Not every result has")


def keys_for(wanted: Iterable[str], held: list[str], lack: str) -> list[str]:
    """The keys among those held that the wanted names stand for. `lack` opens the refusal."""
    keys, measures = [], [Measure.of_key(key) for key in held]
    for text in wanted:
        asked = Measure.of_key(text) if text in held else Measure.parse(text)
        found = [str(own) for own in measures if own.name == asked.name and within(own.scope, asked.scope)]
        if not found:
            raise InputError(f"{lack} {asked}. {unknown('metric', str(asked), held)}")
        keys += found
    if not keys:
        raise InputError("No metric was asked for. Leave out metrics to get all that the results share.")
    return list(dict.fromkeys(keys))


def breakdown(result: Result, name: str, group: str) -> dict[int | str, tuple[float, int]]:
    """For each class, identity or camera, the metric over its queries and their number."""
    metric = Measure.of_key(name)
    values, labels = result.per_query[name], result.query_groups[scoped(metric.scope, group)]
    counted, estimate = ~np.isnan(values), result._estimate(metric)
    if estimate is None:
        return {}
    members: dict[int | str, Array]
    if labels.ndim == 2:
        members = {label: np.flatnonzero(counted & (column > 0)) for label, column in enumerate(labels.T)}
    else:
        order = np.flatnonzero(counted)[np.argsort(labels[counted], kind="stable")]
        names, starts = np.unique(labels[order], return_index=True)
        members = dict(zip(names.tolist(), np.split(order, starts[1:]), strict=False))
    return {label: (estimate.among(own).value(), len(own)) for label, own in members.items() if len(own)}


def hardest_first(result: Result, direction: str) -> tuple[str, Array]:
    """The metric that tells queries apart best, and the counted queries from its worst value to its best."""
    measures = [own for own in map(Measure.of_key, result.per_query) if own.scope == direction]
    measures = [own for own in measures if result._estimate(own) is not None]
    if not measures:
        return "", np.zeros(0, int)
    # hit@K takes only two values, and a median of a few queries says little.
    measure = min(measures, key=lambda own: {"hit@K": 2, "median_rank": 1}.get(own.form, 0))
    name = str(measure)
    values = result.per_query[name] * (-1 if measure.definition.less_is_better else 1)
    return name, np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
