"""Class names of any spelling, as small whole numbers."""

import re
import unicodedata
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from rankgauge.arrays import (
    Array,
    as_integers,
    as_vector,
    concatenated,
    holds_long_integers,
    kind_of,
    may_be_rounded,
)
from rankgauge.errors import InputError, warn_caller

_NO_CLASS = re.compile(
    r"unknown|unk|unidentified|unlabell?ed|undefined|missing|none|null|nan|n/?a|junk|distractors?|"
    r"new[_ ](individual|whale)|-1|[?-]*",
    re.IGNORECASE,
)


class Classes(NamedTuple):
    """Each query's and each gallery item's class, as a code that indexes `names`.

    Codes number the classes in order of first appearance, so they do not depend on the spelling.
    """

    query: Array
    gallery: Array
    names: Array

    @property
    def query_names(self) -> Array:
        return np.asarray(self.names[self.query])


def as_names(value: Any, name: str) -> Array:
    """One name per item: strings, or whole numbers of any size."""
    vector = as_vector(value, name)
    if vector.dtype.kind == "S":
        return np.char.decode(vector, "utf-8", "surrogateescape")
    if vector.dtype.kind == "U":
        return vector
    if vector.dtype.kind not in "biuf" and not holds_long_integers(vector):
        raise InputError(f"{name} must hold whole numbers or strings, but holds {kind_of(vector)}.")
    integers = as_integers(vector, name)
    if may_be_rounded(vector):
        warn_caller(
            [
                f"{name} holds {vector.dtype} values as large as {np.abs(vector).max():g}, so different ones "
                "may have been rounded to the same. Give them as integers or strings."
            ]
        )
    return integers


def encode(query: Array, gallery: Array, what: str) -> Classes:
    """Give each name one code for both sides. `what` says what they are, such as "ids", in messages."""
    if (query.dtype.kind == "U") != (gallery.dtype.kind == "U"):
        raise InputError(
            f"The {what} set strings against numbers ({query.item(0)!r} for a query, "
            f"{gallery.item(0)!r} in the gallery), so none can match. Give both sides the same type."
        )
    pooled = concatenated([query, gallery])
    if pooled.dtype.kind == "i" and int(pooled.max()) - int(pooled.min()) <= len(pooled):
        # Small whole numbers index a table directly, which saves sorting millions of them.
        names = pooled.min() + np.arange(pooled.max() - pooled.min() + 1)
        places = np.subtract(pooled, names[0], out=pooled)
    else:
        names, places = np.unique(pooled, return_inverse=True)
    first = np.full(len(names), len(places), np.int32)
    np.minimum.at(first, places, np.arange(len(places), dtype=np.int32))
    order = np.argsort(first)[: np.count_nonzero(first < len(places))]
    code_of = np.zeros(len(names), np.int32)
    code_of[order] = np.arange(len(order))
    codes = code_of[places]
    return Classes(codes[: len(query)], codes[len(query) :], names[order])


def as_number(name: Any) -> float | None:
    """The number that a name spells, or None.

    A whole number comes back as an integer, since a float would also equal its neighbours.
    """
    with suppress(ValueError):
        return int(str(name))
    try:
        number = float(name)
    except (TypeError, ValueError):
        return None
    return int(number) if number.is_integer() else number


def nothing_shared(classes: Classes, what: str) -> str | None:
    """If no query's class is in the gallery, a clause that says so."""
    if np.intersect1d(classes.query, classes.gallery).size:
        return None
    query, gallery = (classes.names[np.unique(side)[:3]].tolist() for side in classes[:2])
    return f"the query {what} (such as {query}) and the gallery {what} (such as {gallery}) are disjoint"


def look_alikes(classes: Classes, what: str) -> tuple[str, ...]:
    """A warning if two names are probably one, typed in two ways. Single letters may differ in case."""
    seen: dict[str, str] = {}
    for name in classes.names.tolist() if classes.names.dtype.kind == "U" else []:
        plain = unicodedata.normalize("NFKC", name).casefold().strip().rstrip(".")
        if len(plain) > 1 and seen.setdefault(plain, name) != name:
            return (f"The {what} {seen[plain]!a} and {name!a} look alike, but count as different.",)
    return ()


def placeholders(classes: Classes, what: str, mend: str, junk: Array | None = None) -> tuple[str, ...]:
    """A warning if items that have no class count as one. `junk` marks the classes that are ignored."""
    names = classes.names.tolist()
    if classes.names.dtype.kind == "U":
        suspect = np.array([_NO_CLASS.fullmatch(name.strip()) is not None for name in names])
    else:  # Two classes may well be -1 and +1.
        suspect = (classes.names == -1) & (len(names) > 2 and min(names) == -1)
    for code in np.flatnonzero(suspect if junk is None else suspect & ~junk):
        queries, items = (np.count_nonzero(side == code) for side in classes[:2])
        if queries and items > 1:
            return (
                f"{queries} of the queries have the {what} {names[code]!r}, and match the gallery items that "
                f"have it too. If it stands for no {what}, {mend}.",
            )
    return ()
