"""Finds each input in a bundle, a file that holds all arrays of a task, by the keys that people use."""

import re
from collections.abc import Collection

from rankgauge.errors import InputError

# For each input, the name of its flag and then the names that other code gives it.
USUAL_KEYS = {
    "query": ("query", "qB", "test_codes", "query_f", "qf"),
    "gallery": ("gallery", "rB", "db_codes", "gallery_f", "gf"),
    "query_labels": ("query_labels", "qL", "test_labels", "q_l", "query_label", "query_ids", "q_pids"),
    "gallery_labels": ("gallery_labels", "rL", "db_labels", "r_l", "gallery_label", "gallery_ids", "g_pids"),
    "query_ids": ("query_ids", "query_label", "query_labels", "q_pids"),
    "gallery_ids": ("gallery_ids", "gallery_label", "gallery_labels", "g_pids"),
    "query_cameras": ("query_cameras", "query_cam", "q_camids"),
    "gallery_cameras": ("gallery_cameras", "gallery_cam", "g_camids"),
    "distances": ("distances", "distmat"),
}
CROSS_MODAL = {"i2t": ("q_img", "r_txt"), "t2i": ("q_txt", "r_img")}
# One matrix of similarities for each direction, with that direction's queries in its rows.
TWO_MATRICES = {"i2t": "scores_i2t", "t2i": "scores_t2i"}
_LISTS = ("pairs", "ignore", "ranked_lists")
_CAMERA = re.compile(r"(cam(era)?s?([_-]?(ids?|labels?))?|(?<![a-z])[qg]?cids?)(?![a-z])", re.I)


def looks_like_cameras(key: str, shape: tuple[int, ...]) -> bool:
    return sum(length > 1 for length in shape) == 1 and _CAMERA.search(key) is not None


def find_key(keys: Collection[str], wanted: str, bundle: object) -> str | None:
    """The key that holds this input, at any depth of the bundle."""
    if wanted in keys:
        return wanted
    if wanted in _LISTS:  # A cell array, or a list of arrays, has a key for each row: pairs.0, pairs.1, …
        keys = dict.fromkeys(re.sub(r"\.[0-9]+$", "", key) for key in keys)
    names = [name.lower() for name in USUAL_KEYS.get(wanted, (wanted,))]
    found = [key for key in keys if key.rpartition(".")[2].lower().replace("-", "_") in names]
    if len(found) > 1:
        flag = f"--{wanted.replace('_', '-')}"
        raise InputError(
            f"{bundle} holds both {found[0]} and {found[1]}. Choose one, as in {flag} {bundle}:{found[0]}."
        )
    return found[0] if found else None
