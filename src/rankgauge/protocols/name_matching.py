"""Finds the items that a protocol needs among the user's rows, by name."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.io.pictures import IMAGE_SUFFIX

Name = str | int
Parts = tuple[str, ...]

# Only known extensions are dropped, since a name such as "rain.loud" may hold a dot.
_EXTENSION = re.compile(rf"\.({IMAGE_SUFFIX}|mp4|avi|mkv|mov|webm|wav|flac|mp3|ogg|m4a|npy|pth?)$", re.I)
_NUMBER = re.compile(r"(?:COCO_[a-z]+\d{4}_)?0*([0-9]+)(?:\.0*)?")


@dataclass(frozen=True, eq=False)
class BenchmarkItems:
    """The items of a benchmark's rows or columns, in the order that is assumed without names."""

    names: Sequence[Name]
    noun: str  # in the plural, for messages
    verbatim: bool = False  # whether the names are texts, which are neither paths nor numbers
    # An array without names may hold just one of these subsets of the items. Its length tells which.
    subsets: tuple[Array, ...] = ()

    def __len__(self) -> int:
        return len(self.names)

    def assumed_order(self) -> str:
        """A sentence for a user who gave no names."""
        first = ", ".join(f"{name!r:.40}" for name in self.names[:3])
        return f"Without names, the {self.noun} are taken in this order: {first}{', …' * (len(self) > 3)}."


def _shortest(part: str) -> str:
    number = _NUMBER.fullmatch(part)
    return number[1] if number else part


@lru_cache(maxsize=4096)
def _folders(path: str) -> Parts:
    return tuple(_shortest(part) for part in path.split("/") if part not in ("", "."))


def path_parts(name: Name) -> Parts:
    """A name's folders and stem, with each number in its shortest spelling."""
    folders, _, file = str(name).strip().replace("\\", "/").rstrip("/").rpartition("/")
    return (*_folders(folders), _shortest(_EXTENSION.sub("", file)))


def _words(text: Name) -> Parts:
    return (" ".join(str(text).replace("\\", "/").split()),)


def _extension(name: Name) -> str:
    found = _EXTENSION.search(str(name).strip())
    return found[0].lower() if found else ""


class _NamesByEnding:
    """Looks up names by how their paths end: "a/b/c.jpg" is also found as "b/c" and as "c"."""

    def __init__(self, names: Sequence[Name], verbatim: bool) -> None:
        self.parts_of = _words if verbatim else path_parts
        self.whole: dict[Parts, list[Name]] = {}
        self.endings: dict[Parts, list[Name]] = {}
        for name in names:
            parts = self.parts_of(name)
            self.whole.setdefault(parts, []).append(name)
            for start in range(1, len(parts)):
                self.endings.setdefault(parts[start:], []).append(name)

    def meanings(self, given: str) -> list[Name]:
        """What `given` may stand for: the longest name that it ends with, or else all that end with it."""
        parts = self.parts_of(given)
        for start in range(len(parts)):
            if found := self.whole.get(parts[start:]):
                break
        else:
            found = self.endings.get(parts, [])
        if len(found) > 1:
            return [name for name in found if _extension(name) == _extension(given)] or found
        return found


def respelt(given: Sequence[str], known: Sequence[str], verbatim: bool) -> list[str]:
    """Each given name as the one known name that it stands for. Others stay as they are."""
    exact = set(known)
    if exact.issuperset(given):
        return list(given)
    index = _NamesByEnding(list(dict.fromkeys(known)), verbatim)
    meanings = ([name] if name in exact else index.meanings(name) for name in given)
    return [str(found[0]) if len(found) == 1 else name for name, found in zip(given, meanings, strict=True)]


def rows_of(items: BenchmarkItems, given: list[str], argument: str) -> Array:
    """For each item, the row that `given` names it in, or -1."""
    places: dict[Name, list[int]] = defaultdict(list)
    for place, name in enumerate(items.names):
        places[name].append(place)
    index = None  # It is built only once a name is not spelt exactly as an item's.
    found: dict[Name, list[int]] = defaultdict(list)
    for row, text in enumerate(given):
        if text in places:
            found[text].append(row)
            continue
        index = index or _NamesByEnding(list(places), items.verbatim)
        meanings = index.meanings(text)
        if len(meanings) > 1:
            raise InputError(
                f"Row {row} of {argument}, {text!r}, is ambiguous: it could be {meanings[0]!r} or "
                f"{meanings[1]!r}. Give more of each path."
            )
        if meanings:
            found[meanings[0]].append(row)
    rows = [-1] * len(items)
    for name, matching_rows in found.items():
        # An item that the annotations list several times may have one row, or a row for each time.
        if len(matching_rows) > 1 and len(matching_rows) != len(places[name]):
            first, second = matching_rows[:2]
            raise InputError(
                f"The name {name!r} is ambiguous: rows {first} ({given[first]!r}) and {second} "
                f"({given[second]!r}) of {argument} both match it. Give each of the {items.noun} one row."
            )
        for turn, place in enumerate(places[name]):
            rows[place] = matching_rows[turn % len(matching_rows)]
    return np.array(rows, int)


def missing(
    items: BenchmarkItems, absent: Array, given: list[str], argument: str, protocol: str
) -> InputError:
    """The error for items that the user's names lack."""
    return InputError(
        f"{len(absent)} of the {items.noun} that {protocol} needs {'is' if len(absent) == 1 else 'are'} "
        f"missing from {argument}, such as {items.names[absent[0]]!r}. The names given begin with "
        f"{given[0]!r}."
    )
