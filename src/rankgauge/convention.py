"""The rules on which evaluation scripts disagree, and presets that bundle them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Literal

from rankgauge.errors import InputError, unknown
from rankgauge.runtime.public import Public

# For each field, what each value does. The first value is the default.
RULES: dict[str, dict[str, str]] = {
    "ties": {
        "expected": "tied items are averaged exactly over all their orders",
        "index": "tied items keep their gallery order",
        "falling_name": "tied items go by falling name, compared as text",
        "rising_name": "tied items go by rising name, compared as text",
    },
    "ap_denominator": {
        "retrieved": "AP@K is divided by the number of relevant items in the top K",
        "relevant": "AP@K is divided by the number of relevant items in the gallery",
        "min": "AP@K is divided by the lesser of K and the number of relevant items",
        "first_relevant": "AP@K is taken over the first K relevant items wherever they rank",
    },
    "ap_integration": {
        "step": "AP sums the precision at each hit",
        "trapezoid": "AP averages the precision just before and at each hit",
    },
    "no_relevant": {
        "zero": "a query with no relevant item counts as zero",
        "skip": "a query with no relevant item is left out",
    },
    "no_hit": {
        "zero": "a query with no hit in its top K has an AP@K of zero",
        "skip": "a query with no hit in its top K is left out of mAP@K",
    },
    "empty_ball": {
        "zero": "an empty Hamming ball has a precision of zero",
        "skip": "an empty Hamming ball is left out of precision",
        "skip_no_hit": "a Hamming ball with no relevant item is left out of precision and recall",
    },
    "cmc": {
        "first_match": "Rank-K counts gallery items up to the first match",
        "identity": "Rank-K counts distinct identities up to the first match",
        "single_gallery_shot": "Rank-K is the exact mean over all draws of one gallery item per identity",
    },
    "gain": {
        "exponential": "nDCG's gain is 2^grade − 1",
        "linear": "nDCG's gain is the grade",
        "binary": "nDCG's gain is 1 for every relevant item",
    },
    "precision_cutoff": {
        "ranking": "precision@K is divided by K, or by the length of a shorter ranking",
        "fixed": "precision@K is divided by K, however short the ranking",
        "last_relevant": "precision@K stops at the last relevant item, if that comes before rank K",
    },
    "median": {
        "middle": "the median of an even number of ranks lies halfway between the middle two",
        "lower": "the median of an even number of ranks is the lower of the middle two",
        "floor": "the median rank is rounded down",
    },
    "ranks": {
        "items": "the mean and median rank count gallery items",
        "identities": "the mean and median rank count distinct identities",
    },
    "missing_query": {
        "zero": "a judged query that the scores lack counts as zero",
        "skip": "a judged query that the scores lack is left out",
    },
    "self_match": {
        "keep": "the item that has the query's name stays in its ranking",
        "drop": "the item that has the query's name leaves its ranking, but still counts if it is relevant",
    },
}
# Only some benchmarks need these, so a convention prints them only where they are not the default.
RARE_RULES = ("gain", "precision_cutoff", "median", "ranks", "missing_query", "self_match")

# These are defined on a single order of the gallery.
IMPLY_INDEX_TIES = {
    "ap_denominator": "first_relevant",
    "ap_integration": "trapezoid",
    "no_hit": "skip",
    "cmc": "identity",
    "precision_cutoff": "last_relevant",
    "ranks": "identities",
}

_TREC = {
    "ties": "falling_name",
    "gain": "linear",
    "ap_denominator": "relevant",
    "no_relevant": "zero",
    "precision_cutoff": "fixed",
}
# The kits of benchmarks that know their items by name.
NAMED_PRESETS: dict[str, dict[str, str]] = {
    "trec": _TREC,
    "mteb": _TREC | {"missing_query": "skip"},
    "beir": _TREC | {"missing_query": "skip", "self_match": "drop"},
    "sentence-transformers": {
        **_TREC,
        "ties": "rising_name",
        "gain": "binary",
        "ap_denominator": "min",
        "no_relevant": "skip",
        "missing_query": "skip",
    },
    "mmeb": _TREC | {"ties": "expected", "ap_denominator": "min", "missing_query": "skip"},
}
PRESETS: dict[str, dict[str, str]] = {
    "deephash": {"ties": "index", "no_relevant": "zero"},
    "hashnet": {"ties": "index", "no_hit": "skip"},
    "dcmh": {
        "ties": "index",
        "no_relevant": "zero",
        "ap_denominator": "first_relevant",
        "empty_ball": "skip_no_hit",
    },
    "torchreid": {"ties": "index", "no_relevant": "skip"},
    "market1501": {"ties": "index", "no_relevant": "zero", "ap_integration": "trapezoid"},
    "cuhk03": {"cmc": "single_gallery_shot"},
    "sysu": {"ties": "index", "cmc": "identity"},
    **NAMED_PRESETS,
}
# These presets are defined only under one rule of `Identities`.
PRESET_IDENTITY_RULES = {"sysu": "sysu"}


@dataclass(frozen=True, kw_only=True)
class Convention(Public):
    """The rules behind a number, on which evaluation scripts disagree.

    Parameters
    ----------
    ties : "expected", "index", "falling_name" or "rising_name", optional
        The exact mean over all orders of tied items; gallery order; or the order of their names, for which
        the position stands where there are none. Left unset it is "expected", unless another rule is
        defined only for one order, and then "index".
    ap_denominator : "retrieved", "relevant", "min" or "first_relevant"
        What AP@K is divided by.
    ap_integration : "step" or "trapezoid"
    no_relevant : "zero" or "skip", optional
        What a query with no relevant item counts as. Left unset it is "zero" with `Labels`, else "skip".
    no_hit : "zero" or "skip"
        The same in mAP@K, for a query with nothing relevant in its top K.
    empty_ball : "zero", "skip" or "skip_no_hit"
        The same for an empty Hamming ball.
    cmc : "first_match", "identity" or "single_gallery_shot"
        How hit@K and the CMC curve count ranks.
    gain : "exponential", "linear" or "binary"
        What a grade is worth in nDCG.
    precision_cutoff : "ranking", "fixed" or "last_relevant"
        What precision@K is divided by, where the ranking or the relevant items end before rank K.
    median : "middle", "lower" or "floor"
    ranks : "items" or "identities"
        What the mean and median rank count.
    missing_query : "zero" or "skip"
        What a judged query counts as where the scores lack it.
    self_match : "keep" or "drop"
        Whether the item that has the query's name stays in its ranking.

    Examples
    --------
    >>> rules = rg.Convention(ap_denominator="relevant")
    >>> rg.evaluate(rg.Distances([[1, 2, 3]]), rg.Pairs([[0, 2]]), "map@2", convention=rules)["map@2"]
    0.5
    """

    _shown = (*RULES, "preset")
    # What a preset demands of the truth. It is no field, since equal rules are one convention.
    identity_rule: ClassVar[str | None] = None

    ties: Literal["expected", "index", "falling_name", "rising_name"] | None = None
    ap_denominator: Literal["retrieved", "relevant", "min", "first_relevant"] = "retrieved"
    ap_integration: Literal["step", "trapezoid"] = "step"
    no_relevant: Literal["zero", "skip"] | None = None
    no_hit: Literal["zero", "skip"] = "zero"
    empty_ball: Literal["zero", "skip", "skip_no_hit"] = "zero"
    cmc: Literal["first_match", "identity", "single_gallery_shot"] = "first_match"
    gain: Literal["exponential", "linear", "binary"] = "exponential"
    precision_cutoff: Literal["ranking", "fixed", "last_relevant"] = "ranking"
    median: Literal["middle", "lower", "floor"] = "middle"
    ranks: Literal["items", "identities"] = "items"
    missing_query: Literal["zero", "skip"] = "zero"
    self_match: Literal["keep", "drop"] = "keep"

    def __post_init__(self) -> None:
        for field, value in asdict(self).items():
            unset = value is None and field in ("ties", "no_relevant")
            if not unset and (not isinstance(value, str) or value not in RULES[field]):
                raise unknown(f"{field} rule", value, RULES[field])
        implied = [f"{field}={v!r}" for field, v in IMPLY_INDEX_TIES.items() if getattr(self, field) == v]
        if implied and self.ties == "expected":
            raise InputError(f"{implied[0]} is defined only for ties='index'; leave out ties='expected'.")
        if self.ties is None:
            object.__setattr__(self, "ties", "index" if implied else "expected")

    @classmethod
    def preset(cls, name: str, **changes: Any) -> "Convention":
        """Give the rules of a well-known script.

        Parameters
        ----------
        name : str
            "deephash", "hashnet", "dcmh", "torchreid", "market1501", "cuhk03", "sysu", "trec", "mteb",
            "beir", "sentence-transformers" or "mmeb".
        **changes
            Rules to set otherwise.

        Returns
        -------
        Convention

        Examples
        --------
        >>> rg.Convention.preset("market1501", no_relevant="skip").ap_integration
        'trapezoid'
        """
        if str(name).lower() not in PRESETS:
            raise unknown("preset", name, PRESETS)
        for field in changes:
            if field not in RULES:
                raise unknown("rule", field, RULES)
        rules: dict[str, Any] = PRESETS[name.lower()] | changes
        convention = cls(**rules)
        object.__setattr__(convention, "identity_rule", PRESET_IDENTITY_RULES.get(name.lower()))
        return convention

    def __str__(self) -> str:
        unsaid = {field: next(iter(RULES[field])) for field in RARE_RULES}
        return " ".join(
            f"{field}={value}" for field, value in asdict(self).items() if value != unsaid.get(field)
        )


def as_convention(given: Convention | str | None) -> Convention:
    if isinstance(given, str):
        return Convention.preset(given)
    if given is not None and not isinstance(given, Convention):
        raise InputError(f"convention must be a preset's name or an rg.Convention, not {given!r}.")
    return given or Convention()


def resolve(given: Convention | str | None, no_relevant: Literal["zero", "skip"]) -> Convention:
    """The rules with nothing left unset. `no_relevant` is the truth's own default."""
    convention = as_convention(given)
    return replace(convention, no_relevant=convention.no_relevant or no_relevant)


def with_rules(convention: Convention, rules: Mapping[str, str]) -> Convention:
    """The convention under a split's own rules, which may imply index ties."""
    ties: dict[str, Any] = {"ties": None} if convention.ties == "expected" else {}
    return replace(convention, **{**ties, **rules})
