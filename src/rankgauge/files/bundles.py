"""The usual names of arrays in a file that holds a whole task."""

from collections.abc import Collection

from rankgauge.errors import InputError

# Each input's own name comes first.
USUAL_KEYS = {
    "query": ("query", "qB", "test_codes", "query_f"),
    "gallery": ("gallery", "rB", "db_codes", "gallery_f"),
    "query_labels": ("query_labels", "qL", "test_labels", "q_l", "query_label", "query_ids"),
    "gallery_labels": ("gallery_labels", "rL", "db_labels", "r_l", "gallery_label", "gallery_ids"),
    "query_ids": ("query_ids", "query_label", "query_labels"),
    "gallery_ids": ("gallery_ids", "gallery_label", "gallery_labels"),
    "query_cameras": ("query_cameras", "query_cam"),
    "gallery_cameras": ("gallery_cameras", "gallery_cam"),
    "distances": ("distances", "distmat"),
}
CROSS_MODAL = {"i2t": ("q_img", "r_txt"), "t2i": ("q_txt", "r_img")}


def find_key(keys: Collection[str], wanted: str, bundle: object) -> str | None:
    """The key that holds this input, at any depth of the bundle."""
    if wanted in keys:
        return wanted
    names = [name.lower() for name in USUAL_KEYS.get(wanted, (wanted,))]
    found = [key for key in keys if key.rpartition(".")[2].lower().replace("-", "_") in names]
    if len(found) > 1:
        flag = f"--{wanted.replace('_', '-')}"
        raise InputError(
            f"{bundle} holds both {found[0]} and {found[1]}. Choose one, as in {flag} {bundle}:{found[0]}."
        )
    return found[0] if found else None
