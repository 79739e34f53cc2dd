"""Caption files. Images are taken in order of first appearance, and captions in file order."""

from pathlib import Path

from rankgauge.files.captions.json_layouts import from_json
from rankgauge.files.captions.pairs import CaptionFile
from rankgauge.files.captions.text_layouts import from_text
from rankgauge.files.containers import is_container, read_plain_text
from rankgauge.files.reading import reading

__all__ = ["CaptionFile", "read_captions"]


def read_captions(
    path: Path, encoding: str, split: str | None = None, selector: str = ""
) -> CaptionFile | None:
    """The captions, or None where the source is an array, such as an index.

    Without `split`, a Karpathy file gives its test split and any other file all of its records.
    `selector` is what follows the file's name: ITEM,CAPTION names columns or fields.
    """
    is_json = path.suffix.lower() in (".json", ".jsonl")
    names_columns = "," in selector and ":" not in selector
    if (is_container(path) and not is_json) or (selector and not names_columns):
        return None
    text, chosen = read_plain_text(path, encoding), selector.split(",") if selector else []
    with reading(path):
        return (from_json if is_json else from_text)(text, path, split, chosen)
