"""What the engine asks of a truth whose queries and items have names, and how names are given."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from numbers import Integral, Real
from os import PathLike, fspath
from typing import Any

import numpy as np

from rankgauge.errors import InputError
from rankgauge.scores.lists import ScoredLists
from rankgauge.scores.named_lists import NamedLists
from rankgauge.truth.base import Extent, Truth


class NamedTruth(Truth):
    """A truth whose queries and items have names, so that a run can be joined to it."""

    @abstractmethod
    def names(self, extent: Extent) -> tuple[Sequence[str], Sequence[str]]:
        """The name of each row of the scores, and of each column."""

    @abstractmethod
    def join(self, runs: list[NamedLists]) -> tuple["NamedTruth", list[ScoredLists]]:
        """The runs as scores with numbered rows and columns, and the same truth for those."""

    def respelt(self, given: Sequence[str], known: Sequence[str]) -> list[str]:
        """Each given name as it is spelt among the known ones, if the truth allows several spellings."""
        return list(given)


def _as_name(value: Any, what: str) -> str:
    if hasattr(value, "item") and getattr(value, "ndim", None) == 0:
        value = value.item()
    if isinstance(value, bytes):
        return value.decode("utf-8", "surrogateescape")
    if isinstance(value, str | PathLike):
        return str(fspath(value))
    exact = isinstance(value, Integral) or (
        isinstance(value, Real) and abs(float(value)) < 2**53 and value % 1 == 0
    )
    if exact and not isinstance(value, bool):
        return str(int(value))
    raise InputError(f"{what} holds {value!r}, but a name is text or a whole number.")


def as_text_names(values: Any, what: str) -> list[str]:
    """Names are text, and whole numbers stand for their digits."""
    if isinstance(values, str | bytes | PathLike) or not np.iterable(values):
        raise InputError(f"{what} must be a list of names, not {values!r:.60}.")
    names = values.tolist() if hasattr(values, "tolist") else list(values)
    kinds = set(map(type, names))
    if kinds <= {str}:
        return list(names)
    return list(map(str, names)) if kinds == {int} else [_as_name(name, what) for name in names]


def as_distinct_names(values: Any, what: str) -> list[str]:
    """Names whose order matters, as that of rows or ranks does."""
    if isinstance(values, set | frozenset):
        raise InputError(f"{what} is a set, which has no order. Give a list.")
    names = as_text_names(values, what)
    if len(set(names)) < len(names):
        first_row: dict[str, int] = {}
        row = next(row for row, name in enumerate(names) if first_row.setdefault(name, row) != row)
        raise InputError(
            f"{what} repeats the name {names[row]!r}, in places {first_row[names[row]]} and {row}."
        )
    return names


def by_query_name(given: Any, what: str, example: str) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError(f"{what} must be a file, or a dict such as {example}, not a {type(given).__name__}.")
    return dict(zip(as_distinct_names(given, what), given.values(), strict=True))


def nothing_in_common(what: str, judged: Iterable[str], given: Iterable[str], origin: str) -> str:
    ours, theirs = (" and ".join(map(repr, islice(names, 2))) or "none" for names in (judged, given))
    return f"The judgments and {origin} have no {what} in common: they have {ours}, against {theirs}."
