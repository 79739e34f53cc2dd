"""Sources such as runs/{method}_{seed}.npz:codes, and the runs whose files they match."""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from rankgauge.errors import InputError
from rankgauge.files.loader import locate
from rankgauge.reports import natural_order

FIELD = re.compile(r"\{([^\W\d][\w-]*)\}")
# Where a name splits in several ways, as deep_hash_64_1 does, these fields take the numbers.
_COUNTS = ("bits", "seed", "trial", "epoch")

Values = dict[str, str]


@dataclass(frozen=True)
class PatternMatch:
    """One run of a study: a file that fits the pattern, and the value of each field."""

    source: str  # the file that stands for it in messages
    values: Values
    problem: str | None = None


def _split(source: str) -> tuple[str, str]:
    """The start of a source that exists, and so is meant as it is written, and the rest."""
    try:
        selector = locate(source)[1]
    except InputError:
        ends = [found.end() for found in re.finditer(f"[/{re.escape(os.sep)}]", source)]
        end = max((end for end in ends if os.path.isdir(os.path.expanduser(source[:end]))), default=0)  # noqa: PTH111, PTH112
    else:
        end = len(source) - len(selector)
    return source[:end], source[end:]


def fields_of(source: str) -> list[str]:
    return list(dict.fromkeys(FIELD.findall(_split(source)[1])))


def is_pattern(source: str) -> bool:
    """A field in the key alone, as in labels.npz:{dataset}, matches no files. It only takes a value."""
    start, rest = _split(source)
    return not start.endswith(":") and FIELD.search(rest) is not None


def fill(text: str, values: Mapping[str, str]) -> str:
    return FIELD.sub(lambda field: values.get(field[1], field[0]), text)


def fill_source(source: str, values: Mapping[str, str]) -> str:
    start, rest = _split(source)
    return start + fill(rest, values)


def _ways_to_fit(pieces: list[str], text: str, values: Values) -> Iterator[Values]:
    """Every way in which the text fits. `pieces` are literal text and field names in turn."""
    literal, *rest = pieces
    if not text.startswith(literal):
        return
    text = text[len(literal) :]
    if not rest:
        if not text:
            yield values
        return
    for end in range(1, len(text.partition("/")[0]) + 1):
        if values.get(rest[0], text[:end]) == text[:end]:
            yield from _ways_to_fit(rest[1:], text[end:], values | {rest[0]: text[:end]})


def _run_of(path: str, ways: list[Values]) -> PatternMatch:
    def counted(values: Values) -> int:
        return sum(values.get(name, "").isdecimal() for name in _COUNTS)

    most = max(map(counted, ways))
    first, *others = (values for values in ways if counted(values) == most)
    if not others:
        return PatternMatch(path, first)
    name = next(name for name in first if first[name] != others[0][name])
    problem = (
        f"It fits the pattern in several ways: {{{name}}} may be {first[name]!r} or {others[0][name]!r}. "
        "Part the fields with a character that their values lack, or with folders."
    )
    return PatternMatch(path, first, problem)


def _matches(source: str, known: Values) -> list[PatternMatch]:
    """The files that fit, given the fields that are known already."""
    start, rest = _split(source)
    rest = rest.replace(os.sep, "/")
    # A path may itself hold colons, so the longest that fits a file is the path, and the rest its key.
    for end in [len(rest), *reversed([colon.start() for colon in re.finditer(":", rest)])]:
        pieces = FIELD.split(re.sub("/+", "/", rest[:end]).rstrip("/"))
        wildcards = "*".join(map(glob.escape, pieces[::2]))
        # Unlike pathlib's, this glob passes over hidden files, such as the ._ files of macOS.
        names = glob.glob(wildcards, root_dir=Path(start).expanduser())  # noqa: PTH207
        runs = [
            _run_of(start + name, ways)
            for name in sorted(names, key=natural_order)
            if (ways := list(_ways_to_fit(pieces, name.replace(os.sep, "/"), known)))
        ]
        if runs:
            return runs
    return []


def find_runs(sources: list[str]) -> list[PatternMatch]:
    """The pattern with the most fields lists the runs. Another multiplies them if it has further fields."""
    first, *others = sorted(filter(is_pattern, sources), key=lambda source: -len(fields_of(source)))
    runs = _matches(first, {})
    if not runs:
        raise InputError(
            f"No file matches {first}. Each {{field}} stands for a part of one name in the path."
        )
    for source in others:
        runs = [joined for run in runs for joined in _joined(run, source)]
    known = {name for run in runs for name in run.values}
    for source in sources:
        if lacking := [name for name in fields_of(source) if name not in known]:
            raise InputError(f"No file's path gives a value for {{{lacking[0]}}} in {source}.")
    return runs


def _joined(run: PatternMatch, source: str) -> list[PatternMatch]:
    """The run with each file that fits a further pattern, if that has fields which the run lacks."""
    if run.problem or run.values.keys() >= set(fields_of(source)):
        return [run]
    found = [
        replace(match, source=f"{run.source} with {match.source}") for match in _matches(source, run.values)
    ]
    return found or [replace(run, problem=f"No file matches {fill_source(source, run.values)}.")]


def name_in(source: str) -> str:
    """A name for all of a pattern's runs: ours, for runs/ours_{bits}.mat or for ours/{seed}.mat."""
    path = Path(re.sub(r":[^/\\]*$", "", source))
    for part in (path.stem, *reversed(path.parent.parts)):
        # A word that only announces a field goes with it, as in seed{seed} and {bits}bits.
        if name := re.sub(rf"[^\W_]*=?{FIELD.pattern}[^\W_]*[-_.]?", "", part).strip("-_. /\\"):
            return name
    return "method"
