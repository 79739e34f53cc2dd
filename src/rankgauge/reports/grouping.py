"""Decides which results belong together, for tables, plots, diff and the page alike.

There are three levels:

- A *method* is the results under one name.
- Its *trials* are those of its results that differ at most in `seed` and `trial`. Only these are averaged.
- A *setting*, such as a data set, is where methods meet. It is told by the tags that vary within a method.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import combinations
from typing import TypeVar

from rankgauge.errors import InputError
from rankgauge.reports.records import REPEATS, Record, results_of, tag_text, values_of, varying
from rankgauge.result import Result, in_tagged_direction
from rankgauge.result.tags import Tag

Member = TypeVar("Member")
Key = TypeVar("Key", bound=Hashable)

TagValues = tuple[Tag | None, ...]  # one for each tag of a list, and None for a tag that is missing
Trials = dict[str, list[Result]]  # results that are averaged, under the label that a reader sees


def group_by(members: Iterable[Member], key: Callable[[Member], Key]) -> dict[Key, list[Member]]:
    groups: dict[Key, list[Member]] = {}
    for member in members:
        groups.setdefault(key(member), []).append(member)
    return groups


def tag_values(record: Record, tags: Iterable[str]) -> TagValues:
    return tuple(map(record.tags.get, tags))


def by_tags(records: Iterable[Record], tags: Sequence[str]) -> dict[TagValues, list[Record]]:
    """The records that agree in these tags, as those of a table's cell or of a plot's line do."""
    return group_by(records, lambda record: tag_values(record, tags))


def check_only_repeats(records: list[Record], group: str, mend: str, along: str | None = None) -> None:
    """Refuse to average over a tag other than `seed` and `trial`.

    `group` is "cell" or "line", `mend` names the flags that help, and `along` is the tag of a line's x axis.
    """
    for tag in (tag for tag in varying(records) if tag != along):
        values = ", ".join("none" if value is None else str(value) for value in values_of(records, tag))
        raise InputError(
            f"The tag {tag} varies within a {group} of {records[0].method!r} ({values}), and only "
            f"seed and trial are averaged. Add {tag} to {mend}, or choose one value with --where."
        )


def _alike(first: Result, second: Result) -> bool:
    """Whether no tag or code length tells two results apart, nor for tagged ones a split or direction."""
    if first.bits != second.bits or first.tags | {"direction": ""} != second.tags | {"direction": ""}:
        return False
    scopes = [set(in_tagged_direction(each).details.scopes) for each in (first, second)]
    return not (first.tags or second.tags) or bool(scopes[0] & scopes[1])


def method_names(results: list[Result]) -> list[str]:
    """The method of each result in a list. Namesakes that nothing tells apart are numbered: "ours (2)"."""
    names, named = [], dict[str, list[Result]]()
    for number, result in enumerate(results, 1):
        name = stem = result.name or f"method {number}"
        copy = 1
        while any(_alike(other, result) for other in named.get(name, [])):
            copy += 1
            name = f"{stem} ({copy})"
        named.setdefault(name, []).append(result)
        names.append(name)
    return names


def without_last_number(name: str) -> str:
    """So lsh_seed1 gives lsh_seed, and resnet50_1 gives resnet50."""
    return re.sub(r"[\W_]*\d+$", "", name) or name


def differ_beyond_numbers(names: Iterable[str]) -> bool:
    """False for seed1 and seed2, and true for lsh1 and itq1."""
    return len({re.sub(r"[\W\d_]", "", name) for name in names}) > 1


def method_names_of_files(results: list[Result], trials: bool) -> list[str]:
    """`method_names` for the command `compare`, where namesakes that nothing tells apart need --trials."""
    names = [str(result.name) for result in results]
    if not trials:
        for name, namesakes in group_by(results, lambda result: result.name).items():
            if any(_alike(*two) for two in combinations(namesakes, 2)):
                raise InputError(
                    f"Several results are named {name!r}. Pass --trials if they are its trials, or give "
                    "each its own --name or --tag."
                )
    if not trials or len(set(names)) < len(names):
        return names

    # No name repeats, so each result is named after its file.
    stems = list(map(without_last_number, names))
    numbered = {stem for stem in stems if stem not in names or stems.count(stem) > 1}
    # Dated runs such as run_0301_1 and run_0302_1 have a stem each, yet are one method.
    one_series = len(set(stems)) == len(stems) and not differ_beyond_numbers(stems)
    if len(numbered) > 1 and not one_series:
        return stems
    return [re.sub(r"[\W\d_]+$", "", names[0]) or "trials"] * len(names)


def by_method(records: Iterable[Record]) -> Trials:
    groups = group_by(records, lambda record: record.method)
    return {method: results_of(group) for method, group in groups.items()}


def spans_lengths(records: Iterable[Record]) -> bool:
    """Whether some method has codes of several lengths."""
    return any(len({result.bits for result in results}) > 1 for results in by_method(records).values())


def _differing_tags(results: list[Result]) -> list[str]:
    tags = dict.fromkeys(tag for result in results for tag in result.tags if tag not in (*REPEATS, "bits"))
    return [tag for tag in tags if len({result.tags.get(tag) for result in results}) > 1]


def setting_tags(records: Iterable[Record]) -> list[str]:
    """The user's tags that vary within a method, and may not be averaged over."""
    methods = by_method(records).values()
    return list(dict.fromkeys(tag for results in methods for tag in _differing_tags(results)))


def _labels(method: str, results: list[Result], with_bits: bool) -> Iterator[tuple[str, Result]]:
    tags = _differing_tags(results)
    scopes = {tuple(result.details.scopes) for result in results}
    with_scopes = len(scopes) > 1 and all(result.tags for result in results)
    for result in sorted(results, key=lambda result: result.bits or 0):
        parts = [method, *(tag_text(tag, result.tags[tag]) for tag in tags if tag in result.tags)]
        if with_scopes:
            parts.append(" ".join(result.details.scopes))
        if result.bits and with_bits:
            parts.append(tag_text("bits", result.bits))
        elif "bits" in result.tags and not result.bits:
            parts.append(tag_text("bits", result.tags["bits"]))
        yield ", ".join(filter(None, parts)), result


def trials_of(records: list[Record]) -> Trials:
    """The trials of each method in each setting, under a label such as "ours, COCO, 16 bits"."""
    with_bits, trials = spans_lengths(records), Trials()
    for method, results in by_method(records).items():
        for label, result in _labels(method, results, with_bits):
            trials.setdefault(label, []).append(result)
    return trials


def by_setting(records: list[Record], also: Callable[[Result], Hashable]) -> list[Trials]:
    """`trials_of`, for each setting apart. Results for which `also` differs are of different settings too."""
    tags, trials = setting_tags(records), trials_of(records)

    def setting(label: str) -> Hashable:
        first = trials[label][0]
        return *map(first.tags.get, tags), also(first)

    return [{label: trials[label] for label in labels} for labels in group_by(trials, setting).values()]


def all_results(trials: Trials) -> list[Result]:
    return [result for results in trials.values() for result in results]
