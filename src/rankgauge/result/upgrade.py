"""Brings what earlier releases saved or pickled up to date, so that no other code need know their forms."""

import re
from contextlib import suppress
from dataclasses import fields
from typing import Any

import numpy as np

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.metrics.measure import scoped, split_scope
from rankgauge.result.details import Details
from rankgauge.truth.base import Extent
from rankgauge.truth.captions import IMAGE_TO_TEXT, TEXT_TO_IMAGE, Captions

_ADDED_IN_FORMAT_2 = ("tags", "trials", "thresholds", "confusion", "per_trial", "inputs", "items", "audit")


def with_details(state: dict[str, Any]) -> dict[str, Any]:
    """A pickled result's attributes. Up to 0.2.0, each detail was one of them, with a leading underscore."""
    details = {each.name: state[f"_{each.name}"] for each in fields(Details) if f"_{each.name}" in state}
    others = {name: value for name, value in state.items() if name.removeprefix("_") not in details}
    return others | {"details": Details(**details)} if details else state


def _scopes(document: dict[str, Any]) -> dict[str, dict[str, str]]:
    """Format 1 has only directions, and resamples identities or images where it has them."""
    groups, scopes = document["query_groups"], {}
    for key in [*document["per_query"], *document["curves"], *groups]:
        direction = split_scope(key)[0]
        unit = next((unit for unit in ("identity", "image") if scoped(direction, unit) in groups), "query")
        scopes[direction] = {"direction": direction, "unit": unit}
    return scopes


def _correction(measure: str) -> dict[str, Any]:
    """The only correction of format 1 is re-ranking, which it records in the words of its measure."""
    found = re.search(r"k-reciprocal \(k1=(\d+) k2=(\d+) blend=([^)]+)\)", measure)
    if not found:
        return {}
    return {
        "method": "k-reciprocal",
        "parameters": {"k1": int(found[1]), "k2": int(found[2]), "blend": float(found[3])},
        "bank_size": None,
        "uses_test_queries": True,
        "mixes_gallery_items": True,
    }


def upgraded(document: dict[str, Any]) -> dict[str, Any]:
    """A saved result with all that this release saves."""
    if document["format_version"] < 3:
        document = {"query_names": {}} | document
    if document["format_version"] == 1:
        scopes, correction = _scopes(document), _correction(str(document["measure"]))
        added: dict[str, Any] = {key: {} for key in (*_ADDED_IN_FORMAT_2, "correction")}
        document = added | {"protocol": "", "scopes": scopes} | document
        if correction:
            document["correction"] = dict.fromkeys(scopes, correction)
    # Release 0.2.0 saved such results again in format 2, but left their scopes without a truth.
    if all(scope.get("truth") for scope in document["scopes"].values()):
        return document
    # The directions share the whole result's truth, except in image-text retrieval.
    scopes = {
        key: scope | {"truth": "" if scope["unit"] == "image" else document["truth"]}
        for key, scope in document["scopes"].items()
    }
    return document | {"scopes": scopes, "upgraded": True}


def fingerprint_of_direction(details: Details, groups: dict[str, Array], direction: str) -> str:
    """The fingerprint that an image-text result would have, had it only this direction.

    A result of format 1 with one direction holds too little to work out that direction's truth. So it is
    the result with both directions that is brought to its form, from the image of each query in `groups`.
    """
    if set(details.scopes) == {IMAGE_TO_TEXT, TEXT_TO_IMAGE}:
        with suppress(KeyError, InputError):  # It is of another truth than Captions.
            images, image_of_text = (groups[scoped(each, "image")] for each in (IMAGE_TO_TEXT, TEXT_TO_IMAGE))
            folds = len(np.unique(details.folds.get(IMAGE_TO_TEXT, 0)))
            truth, extent = Captions(image_of_text, folds=folds), Extent(len(images), len(image_of_text))
            splits = truth.splits(extent)
            if truth.identify(splits, extent) == details.fingerprint:
                return truth.identify([split for split in splits if split.direction == direction], extent)
    return details.fingerprint
