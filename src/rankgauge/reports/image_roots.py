"""Where the images that a result names are now."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from rankgauge.errors import InputError
from rankgauge.io.atomic import FilePath
from rankgauge.io.pictures import is_file, is_picture_name
from rankgauge.reports.methods import Methods
from rankgauge.reports.selection import Gathered
from rankgauge.result import Result

_TRIED = 20  # names, of which one must be found


def _root_of(side: dict[str, Any], folder: Path | None, given: Path | None) -> Path | None:
    """`folder` holds the saved result, if it was read from a file."""
    names, was = side["names"][:_TRIED], side["root"] and Path(side["root"])
    if not was and not (given and any(map(is_picture_name, names))):
        return None
    if given:  # Queries and gallery may each have had a folder of their own in it.
        roots = [given, given / was.name] if was else [given]
    else:  # A result that Python saved knows its images from the folder that the program ran in.
        start = folder or Path.cwd()
        near, *above = (each / side["relative_root"] for each in (start, *start.parents))
        roots = [near, was, *above] if folder else [was, near, *above]
    return next((root for root in roots if any(is_file(root / name) for name in names)), given or was)


def with_images_found(gathered: Gathered, image_root: FilePath | None) -> Methods:
    """Copies of the results that point to their images, although the project may have moved."""
    given = None if image_root is None else Path(image_root)
    if given is not None and not given.is_dir():
        raise InputError(f"The image root {given} is not a folder.")
    files = zip(gathered.results, gathered.paths, strict=True)
    folders = {id(result): path.resolve().parent for result, path in files}

    def found(result: Result) -> Result:
        if not result.details.items.get("sides"):
            return result
        folder = folders.get(id(result))
        sides = [side | {"root": _root_of(side, folder, given)} for side in result.details.items["sides"]]
        return replace(result, details=replace(result.details, items=result.details.items | {"sides": sides}))

    return {name: list(map(found, results)) for name, results in gathered.methods.items()}
