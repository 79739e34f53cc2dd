"""Which saved results are trials of one method."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

from rankgauge.errors import InputError
from rankgauge.reports.methods import Methods, alike, labelled_by_length
from rankgauge.reports.mixing import differ_beyond_numbers
from rankgauge.reports.selection import Gathered
from rankgauge.result import Result


def _stem(name: str) -> str:
    """The name without its last number: lsh_seed for lsh_seed1, and resnet50 for resnet50_1."""
    return re.sub(r"[\W_]*\d+$", "", name) or name


def _methods(results: list[Result], trials: bool) -> Methods:
    """The rows of a table."""
    methods: Methods = {}
    for result in results:
        methods.setdefault(str(result.name), []).append(result)
    repeated = [name for name, own in methods.items() if any(alike(*two) for two in combinations(own, 2))]
    if repeated and not trials:
        raise InputError(
            f"Several results are named {repeated[0]!r}. Pass --trials if they are its trials, or give "
            "each its own --name or --tag."
        )
    if not trials or len(methods) < len(results):
        return methods

    # No name repeats, so each result is named after its own file.
    by_stem: Methods = {}
    for result in results:
        by_stem.setdefault(_stem(str(result.name)), []).append(result)
    numbered = [stem for stem in by_stem if stem not in methods or len(by_stem[stem]) > 1]
    # Dated runs such as run_0301_1 and run_0302_1 have a stem each, yet are one method.
    one_series = len(by_stem) == len(results) and not differ_beyond_numbers(by_stem)
    if len(numbered) > 1 and not one_series:
        return by_stem
    return {re.sub(r"[\W\d_]+$", "", str(results[0].name)) or "trials": results}


def _about_file_names(methods: Methods, results: list[Result], paths: Sequence[Path]) -> Iterator[str]:
    """Results are named after their input by default, so two methods that read features.npz are namesakes."""
    stems = {id(result): path.stem for result, path in zip(results, paths, strict=True)}
    for label, trials in labelled_by_length(methods).items():
        files = [stems[id(result)] for result in trials]
        namesakes = len({result.name for result in trials}) == 1 and not trials[0].tags
        if namesakes and differ_beyond_numbers(file for file in files if _stem(file) != file):
            yield (
                f"The trials of {label!r} come from unlike files ({', '.join(files)}), so their mean may "
                "mix methods. Evaluate each method with its own --name."
            )


def with_trials(saved: Gathered, trials: bool) -> Gathered:
    """Saved results as `rankgauge compare` groups them, with or without --trials."""
    methods = _methods(saved.results, trials)
    warnings = [*saved.warnings, *_about_file_names(methods, saved.results, saved.paths)]
    return saved._replace(methods=methods, warnings=warnings)
