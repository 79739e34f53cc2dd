"""The folder of a study's results: what they are called, and which are up to date."""

import json
import re
from pathlib import Path
from urllib.parse import quote

from rankgauge.cli.given import Given
from rankgauge.cli.outputs import check_folder_name
from rankgauge.errors import InputError
from rankgauge.io.atomic import check_writable
from rankgauge.result import Result, load
from rankgauge.result.document import from_document
from rankgauge.result.provenance import Digests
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


def _load_without_curves(saved: Path) -> Result:
    """Curves by rank are most of a saved result, and parsing them would take most of an idle study's time."""
    before, found, rest = saved.read_bytes().partition(b',"curves":{"')
    if not found:
        return load(saved)
    after = rest.partition(b"]}}")[2]  # They are dicts of lists of numbers, so this is where they end.
    return Result(**from_document(json.loads(before + b',"curves":{}' + after)))


def up_to_date(saved: Path, given: Given, digests: Digests) -> Result | None:
    """The result saved there, if evaluating again would give the same. It is for printing, not for saving."""
    try:
        result = load(saved) if given.shared.evaluation.curve else _load_without_curves(saved)
    except (OSError, ValueError, TypeError, KeyError, AttributeError):  # It is missing or damaged.
        return None
    if result._version != __version__ or result._inputs.get("options") != given.digest(saved):
        return None
    return result if digests.all_same(result._inputs, saved, given.paths()) else None
