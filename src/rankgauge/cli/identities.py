"""The ids, cameras and clothes of `reid`: from their flags, else from file names, else from the bundle."""

import numpy as np

from rankgauge.arrays import Array, as_vector
from rankgauge.cli.inputs import SIDES, Inputs
from rankgauge.errors import InputError
from rankgauge.files.image_names import ids_and_cameras


def _group_alike(first: list[Array], second: list[Array]) -> bool:
    """Whether two namings of the same items put the same ones together."""
    if list(map(len, first)) != list(map(len, second)):
        return False
    left, right = (
        np.concatenate([side.astype(str) for side in naming]).tolist() for naming in (first, second)
    )
    return len(set(left)) == len(set(right)) == len(set(zip(left, right, strict=True)))


def _warn_of_contradictions(inputs: Inputs, given: dict[str, Array], named: dict[str, Array]) -> None:
    for what in ("ids", "cameras"):
        sides = [side for side in SIDES if f"{side}_{what}" in given and f"{side}_{what}" in named]
        keys = [f"{side}_{what}" for side in sides]
        if keys and not _group_alike([given[key] for key in keys], [named[key] for key in keys]):
            lists = " and ".join(inputs.sources_of(f"{side}_names")[0] for side in sides)
            arrays = " and ".join(inputs.sources_of(key)[0] for key in keys)
            inputs.warnings.append(
                f"The names in {lists} group the items differently from the {what} in {arrays}. The rows "
                "are probably in another order."
            )
            return


def identity_arrays(inputs: Inputs, counts: set[int]) -> dict[str, Array]:
    """The arrays by the names of the arguments of `Identities`."""
    given: dict[str, Array] = {}
    for what in ("ids", "cameras", "clothes"):
        if sides := tuple(side for side in SIDES if inputs.has(f"{side}_{what}")):
            for side, own in zip(sides, inputs.per_item(what, what, counts, sides), strict=True):
                given[f"{side}_{what}"] = as_vector(own, f"{side}_{what}")
    arrays, named = dict(given), {}
    for side in SIDES:
        outranking = inputs.flags if f"{side}_names" in inputs.flags else given
        wanted = [what for what in ("ids", "cameras") if f"{side}_{what}" not in outranking]
        if not wanted or (names := inputs.names(f"{side}_names")) is None:
            continue
        try:
            named[f"{side}_ids"], named[f"{side}_cameras"] = ids_and_cameras(names)
        except InputError:
            if f"{side}_ids" not in given:
                raise
            if f"{side}_names" in inputs.flags:
                inputs.protocol.append(
                    f"the {side} names unused for ids and cameras, being in no known pattern"
                )
            continue
        inputs.protocol.append(f"the {side} {' and '.join(wanted)} read from file names")
        arrays |= {f"{side}_{what}": named[f"{side}_{what}"] for what in wanted}
    _warn_of_contradictions(inputs, given, named)
    inputs.per_item_values |= arrays
    return arrays
