"""Relevance by identity, with re-identification's rules for what to ignore."""

from typing import Any, Literal

import numpy as np

from rankgauge.arrays import Array
from rankgauge.arrays.ragged import Ragged
from rankgauge.errors import InputError, unknown
from rankgauge.truth.base import Relevance, digest
from rankgauge.truth.classes import (
    Classes,
    as_names,
    as_number,
    encode,
    look_alikes,
    nothing_shared,
    placeholders,
)
from rankgauge.truth.judgments import Judgments

Rule = Literal["market", "separate_cameras", "sysu", "clothes_changing", "same_clothes"]
IGNORED_BY_RULE = {
    "market": "the query's identity seen by the query's camera",
    "separate_cameras": "everything from the query's camera",
    "sysu": "everything from camera 2, for a query from camera 3",
    "clothes_changing": "the query's identity seen by the query's camera or in the same clothes",
    "same_clothes": "the query's identity seen by the query's camera or in other clothes",
}
NO_CAMERAS = "no cameras, so same-camera matches count"


def is_junk(names: Array, junk_id: Any) -> Array:
    """Which ids are the junk id, however either is spelt."""
    if junk_id is not None and np.ndim(junk_id):
        raise InputError(f"junk_id must be one id or None, not {junk_id!r}. Give all junk items the same id.")
    number = as_number(junk_id)
    if junk_id is None or (number is None and names.dtype.kind != "U"):
        return np.zeros(len(names), bool)
    if number is None:
        return np.asarray(names == str(junk_id))
    if names.dtype.kind != "U":
        return np.asarray(names == number)
    spellings = [name for name in np.unique(names) if as_number(name) == number]
    return np.isin(names, np.array(spellings, dtype=str))


class Identities(Relevance):
    """The identity of each query and gallery item. Items of the query's identity are relevant.

    Parameters
    ----------
    query : array of shape (queries,)
        Numbers or strings.
    gallery : array of shape (gallery items,), optional
        Without it, each item queries all the others, and only the queries' cameras and clothes are given.
    query_cameras, gallery_cameras : arrays of a camera per item, optional
    rule : "market", "separate_cameras", "sysu", "clothes_changing" or "same_clothes"
        What leaves each query's ranking. "market" ignores its identity seen by its own camera.
    junk_id : number, string or None
        Gallery items of this id are always ignored.
    query_clothes, gallery_clothes : arrays of an outfit per item, optional
        For the two rules about clothes.

    Examples
    --------
    >>> truth = rg.Identities([7], [7, 3, 7], query_cameras=[1], gallery_cameras=[1, 2, 2])
    >>> rg.evaluate(rg.Distances([[0.1, 0.2, 0.3]]), truth, "map")["map"]
    0.5
    """

    default_metrics = ("map", "hit@1", "hit@5", "hit@10", "hit@20", "minp")
    unit = "identity"
    gallery: int
    rule: str

    def __init__(
        self,
        query: Any,
        gallery: Any = None,
        *,
        query_cameras: Any = None,
        gallery_cameras: Any = None,
        rule: Rule = "market",
        junk_id: int | float | str | None = -1,
        query_clothes: Any = None,
        gallery_clothes: Any = None,
    ) -> None:
        if not isinstance(rule, str) or rule not in IGNORED_BY_RULE:
            raise unknown("rule", rule, IGNORED_BY_RULE)
        self.rule, self.one_set = rule, gallery is None
        if self.one_set:
            if gallery_cameras is not None or gallery_clothes is not None:
                raise InputError(
                    "Without gallery ids there is one set. Give only the queries' cameras and clothes."
                )
            gallery, gallery_cameras, gallery_clothes = query, query_cameras, query_clothes
        self.ids = encode(as_names(query, "query ids"), as_names(gallery, "gallery ids"), "ids")
        self.queries, self.gallery = len(self.ids.query), len(self.ids.gallery)
        self.cameras = self._attribute("cameras", query_cameras, gallery_cameras, rule != "market")
        self.clothes = self._attribute("clothes", query_clothes, gallery_clothes, "clothes" in rule)
        self.warnings = look_alikes(self.ids, "ids") + (
            look_alikes(self.cameras, "cameras") if self.cameras else ()
        )
        if self.clothes is not None and "clothes" not in rule:
            self.warnings += (
                f"The clothes are not used by the rule {rule!r}. Did you mean 'clothes_changing'?",
            )
        self.junk_id, self.junk = junk_id, is_junk(self.ids.names, junk_id)[self.ids.gallery]
        mend = "give it as junk_id (--junk-id), or give each such item an id of its own"
        self.warnings += placeholders(self.ids, "id", mend, is_junk(self.ids.names, junk_id))
        self._junk_items = Ragged.members(np.where(self.junk, 0, -1), 1)
        self._members = Ragged.members(np.where(self.junk, -1, self.ids.gallery), len(self.ids.names))
        if self.cameras is not None and rule in ("separate_cameras", "sysu"):
            # One spare code stands for "no camera", and has no members.
            spare = len(self.cameras.names)
            self._by_camera = Ragged.members(np.where(self.junk, -1, self.cameras.gallery), spare + 1)
            self._barred = self.cameras.query if rule != "sysu" else _sysu_barred(self.cameras, spare)

    def _attribute(self, what: str, query: Any, gallery: Any, required: bool) -> Classes | None:
        if query is None and gallery is None and not required:
            return None
        if query is None or gallery is None:
            reason = f"rule {self.rule!r} needs" if required else "Give both or neither of"
            raise InputError(f"{reason} query_{what} and gallery_{what}.")
        sides = as_names(query, f"query_{what}"), as_names(gallery, f"gallery_{what}")
        for side, names, count in zip(("query", "gallery"), sides, (self.queries, self.gallery), strict=True):
            if len(names) != count:
                raise InputError(f"{side}_{what} has {len(names)} entries, but there are {count} {side} ids.")
        return encode(*sides, what)

    def judge_all(self, rows: Array) -> Judgments:
        owner, items = self._members.take(self.ids.query[rows]).pairs()
        ignored = [self._junk_items.take(np.zeros(len(rows), int))]
        dropped = np.zeros(len(items), bool)
        if self.cameras is not None and self.rule in ("separate_cameras", "sysu"):
            dropped = self.cameras.gallery[items] == self._barred[rows][owner]
            ignored.append(self._by_camera.take(self._barred[rows]))
        elif self.cameras is not None:
            dropped = self.cameras.gallery[items] == self.cameras.query[rows][owner]
            if self.clothes is not None and "clothes" in self.rule:
                same = self.clothes.gallery[items] == self.clothes.query[rows][owner]
                dropped |= same if self.rule == "clothes_changing" else ~same
            ignored.append(Ragged.of_pairs(owner[dropped], items[dropped], len(rows)))
        return Judgments(Ragged.of_pairs(owner[~dropped], items[~dropped], len(rows)), None, tuple(ignored))

    def most_relevant(self) -> Array:
        return np.asarray(self._members.counts[self.ids.query])

    def fingerprint(self) -> str:
        used = [self.ids, self.cameras, self.clothes if "clothes" in self.rule else None]
        parts = [side for classes in used if classes for side in classes[:2]]
        barred = [self._barred] if self.rule == "sysu" else []
        return digest("identities", self.rule, self.junk, *parts, *barred)

    def describe(self) -> list[str]:
        if self.cameras is None:
            words = [NO_CAMERAS]
        else:
            words = [f"the {self.rule} rule ignores {IGNORED_BY_RULE[self.rule]}"]
        if self.junk.any():
            words.append(f"{self.junk_items()} junk item(s) of id {self.junk_id} are ignored")
        return words

    def preset_warnings(self) -> tuple[str, ...]:
        if self.rule != "sysu" or self.cameras is None:
            return ()
        shots = (self.ids.gallery.astype(np.int64) * len(self.cameras.names) + self.cameras.gallery)[
            ~self.junk
        ]
        if len(np.unique(shots)) == len(shots):
            return ()
        return (
            "The gallery holds several images of one identity from one camera, but SYSU-MM01's usual numbers "
            "come from ten drawn galleries with one each, and are much lower. Use the protocol sysu-mm01.",
        )

    def sides_differ(self) -> bool:
        return not np.array_equal(self.ids.query, self.ids.gallery)

    def junk_items(self) -> int:
        return int(self.junk.sum())

    def groups(self) -> dict[str, Array]:
        cameras = {"camera": self.cameras.query_names} if self.cameras else {}
        return {"identity": self.ids.query_names, **cameras}

    def item_labels(self) -> dict[str, Classes]:
        return {"identity": self.ids, **({"camera": self.cameras} if self.cameras else {})}

    def identities(self) -> Array:
        return np.unique(self.ids.gallery, return_inverse=True)[1].astype(np.int32)

    def classes_among(self, side: int, items: Array) -> int:
        return len(np.unique(self.ids[side][items]))

    def why_nothing_is_relevant(self) -> str:
        if disjoint := nothing_shared(self.ids, "ids"):
            return disjoint
        if not self.most_relevant().any():
            return "the only id they share is junk_id; pass junk_id=None if it is a real identity"
        if self.cameras is not None and len(self.cameras.names) == 1:
            return (
                "there is only one camera, and matches from the query's camera are ignored; give no cameras"
            )
        return f"rule {self.rule!r} ignores every match ({IGNORED_BY_RULE[self.rule]})"


def _sysu_barred(cameras: Classes, none: int) -> Array:
    numbers = [as_number(name) for name in cameras.names.tolist()]
    for name, number in zip(cameras.names.tolist(), numbers, strict=True):
        if number not in range(1, 7):
            raise InputError(
                f"rule 'sysu' needs cameras numbered 1 to 6, but found {name!r}. "
                "If yours count from 0, add 1."
            )
    second = numbers.index(2) if 2 in numbers else none
    return np.where(np.array(numbers)[cameras.query] == 3, second, none)
