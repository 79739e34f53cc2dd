"""The folder of a study's results: what they are called, and which are up to date."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from rankgauge.cli.outputs import check_folder_name
from rankgauge.errors import InputError
from rankgauge.io.atomic import check_writable
from rankgauge.result import Result, load
from rankgauge.result.tags import Tag
from rankgauge.version import __version__


def make_folder(folder: Path) -> None:
    check_folder_name(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    check_writable(folder / ".result.json")


def file_name(name: str, tags: dict[str, Tag]) -> str:
    """Ours_bits=64_seed=1.json. It holds all that tells runs apart, so that studies can share a folder."""

    def safe(text: object) -> str:
        escaped = re.sub(r'[\x00-\x1f%=/\\:*?"<>|]', lambda found: quote(found[0], safe=""), str(text))
        return re.sub(r"^\.", "%2E", escaped)  # A folder's hidden files are not read.

    return "_".join([safe(name), *(f"{safe(tag)}={safe(tags[tag])}" for tag in sorted(tags))]) + ".json"


def up_to_date(saved: Path, provenance: dict[str, Any]) -> Result | None:
    """The result saved there, if evaluating again would give the same."""
    try:
        result = load(saved)
    except InputError:  # It is missing or damaged.
        return None
    same = (
        provenance["options"]
        and result.details.inputs == provenance
        and result.details.version == __version__
    )
    return result if same else None
