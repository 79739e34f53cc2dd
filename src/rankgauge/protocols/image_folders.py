"""Lists the images of a protocol that is defined by its folders, from the disk or from the user's names."""

import os
import re
from pathlib import Path

from rankgauge.errors import InputError
from rankgauge.io.pictures import IMAGE_NAME
from rankgauge.protocols.annotations import Annotations, GivenNames
from rankgauge.protocols.name_matching import Parts, path_parts


def _on_disk(annotations: Annotations, folder: str) -> list[str]:
    """The images in one of the root's folders, as paths from the root."""
    if annotations.path is None:
        raise InputError(
            f"{annotations.protocol} needs the names of the rows (names, or query_names and "
            f"gallery_names), or as its annotations {annotations.expected}."
        )
    root, found = annotations.root(), []
    if (root / folder).is_dir():
        for parent, folders, files in os.walk(annotations.record(root / folder), followlinks=True):
            folders[:] = [name for name in folders if not name.startswith(".")]
            inside = Path(parent).relative_to(root).as_posix()
            found += [f"{inside}/{n}" for n in files if IMAGE_NAME.fullmatch(n) and not n.startswith(".")]
    return found


def _nothing_like(annotations: Annotations, example: str, given: GivenNames | None) -> InputError:
    if given is None:
        return annotations.refusal(
            f"{annotations.path} holds no image like {example}, and not every row is named"
        )
    return InputError(
        f"{annotations.protocol} expects names like {example}, but {given.argument} has none. It begins with "
        f"{given.names[0]!r}."
    )


def _paths(given: GivenNames) -> list[str]:
    return [name.strip().replace("\\", "/") for name in given.names]


def images_matching(
    annotations: Annotations, folders: list[str], pattern: str, example: str
) -> list[re.Match[str]]:
    """The images whose paths end in `pattern`, sorted by that ending, which is group 1 of each match."""
    ending = re.compile(rf"(?:^|/)({pattern})$")
    query, gallery = annotations.query_names, annotations.gallery_names
    if query is None or gallery is None:
        paths = [path for folder in folders for path in _on_disk(annotations, folder)]
        found, given = [match for path in paths if (match := ending.search(path))], None
    else:
        # An image that is named twice is listed once. Its rows are refused later, when they are looked up.
        distinct: dict[Parts, re.Match[str]] = {}
        for path in _paths(query) + ([] if gallery is query else _paths(gallery)):
            if match := ending.search(path):
                distinct.setdefault(path_parts(match[1]), match)
        found, given = list(distinct.values()), query
    if not found:
        raise _nothing_like(annotations, example, given)
    return sorted(found, key=lambda match: match[1])


def images_of_side(annotations: Annotations, side: int, folders: tuple[str, ...], example: str) -> list[str]:
    """The sorted images of the queries (side 0) or of the gallery (side 1).

    `folders` names the queries' folder, the gallery's, and then any others, such as that for training.
    """
    given, folder = (annotations.query_names, annotations.gallery_names)[side], folders[side]
    if given is None:
        found = _on_disk(annotations, folder)
    else:
        last_folder = re.compile(rf"(?:.*/)?(({'|'.join(folders)})/.*)")
        homes = [last_folder.fullmatch(path) for path in _paths(given)]
        found = [home[1] for home in homes if home and home[2] == folder]
        # Names that were given for one side alone need not include its folder.
        if not found and annotations.query_names is not annotations.gallery_names:
            found = _paths(given)
        found = list({path_parts(path): path for path in found}.values())
    if not found:
        raise _nothing_like(annotations, f"{folder}/{example}", given)
    return sorted(found)
