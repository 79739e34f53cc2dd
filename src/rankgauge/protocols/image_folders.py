"""Lists the images of a protocol that is defined by its folders, from the disk or from the user's names."""

import os
import re
from pathlib import Path

from rankgauge.errors import InputError
from rankgauge.io.pictures import IMAGE_NAME
from rankgauge.protocols.annotations import Annotations, GivenNames
from rankgauge.protocols.names import Parts, path_parts


def _on_disk(source: Annotations, folder: str) -> list[str]:
    """The images in one of the root's folders, as paths from the root."""
    if source.path is None:
        raise InputError(
            f"{source.protocol} needs the names of the rows (names, or query_names and gallery_names), or as "
            f"its annotations {source.expected}."
        )
    root, found = source.root(), []
    if (root / folder).is_dir():
        for parent, folders, files in os.walk(source.record(root / folder), followlinks=True):
            folders[:] = [name for name in folders if not name.startswith(".")]
            inside = Path(parent).relative_to(root).as_posix()
            found += [f"{inside}/{n}" for n in files if IMAGE_NAME.fullmatch(n) and not n.startswith(".")]
    return found


def _nothing_like(source: Annotations, example: str, given: GivenNames | None) -> InputError:
    if given is None:
        return source.refusal(f"{source.path} holds no image like {example}, and not every row is named")
    return InputError(
        f"{source.protocol} expects names like {example}, but {given.argument} has none. It begins with "
        f"{given.names[0]!r}."
    )


def _paths(given: GivenNames) -> list[str]:
    return [name.strip().replace("\\", "/") for name in given.names]


def listing(source: Annotations, folders: list[str], pattern: str, example: str) -> list[re.Match[str]]:
    """The paths that end as `pattern` says, sorted by that ending, which is each match's group 1."""
    ending = re.compile(rf"(?:^|/)({pattern})$")
    query, gallery = source.query_names, source.gallery_names
    if query is None or gallery is None:
        paths = [path for folder in folders for path in _on_disk(source, folder)]
        found, given = [match for path in paths if (match := ending.search(path))], None
    else:
        # An image that is named twice is listed once. Its rows are refused later, when they are looked up.
        distinct: dict[Parts, re.Match[str]] = {}
        for path in _paths(query) + ([] if gallery is query else _paths(gallery)):
            if match := ending.search(path):
                distinct.setdefault(path_parts(match[1]), match)
        found, given = list(distinct.values()), query
    if not found:
        raise _nothing_like(source, example, given)
    return sorted(found, key=lambda match: match[1])


def side_listing(source: Annotations, side: int, folders: tuple[str, ...], example: str) -> list[str]:
    """The sorted images of `folders[side]`, where side 0 is the queries. Further folders are of no side."""
    given, folder = (source.query_names, source.gallery_names)[side], folders[side]
    if given is None:
        found = _on_disk(source, folder)
    else:
        last_folder = re.compile(rf"(?:.*/)?(({'|'.join(folders)})/.*)")
        homes = [last_folder.fullmatch(path) for path in _paths(given)]
        found = [home[1] for home in homes if home and home[2] == folder]
        # One side's own names need not say their folder.
        if not found and source.query_names is not source.gallery_names:
            found = _paths(given)
        found = list({path_parts(path): path for path in found}.values())
    if not found:
        raise _nothing_like(source, f"{folder}/{example}", given)
    return sorted(found)
