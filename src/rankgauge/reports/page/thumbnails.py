"""Makes the small picture or the text, with its labels, by which the page shows an item."""

import base64
import io
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rankgauge.errors import InputError
from rankgauge.io.pictures import open_picture
from rankgauge.reports.retrieved import KeptItem

_THUMBNAIL = (160, 160)
_LEAST_SIDE, _MOST_STRETCH = 48, 5  # in pixels on the screen, and as one side over the other
_SHORT = {"identity": "id", "camera": "cam"}
_ONE_LINE, _LONGEST_TEXT = 11, 400  # in characters
_ALLOWED_BYTES, _BYTES_OF_MARKUP = 5_000_000, 200


class Picture(NamedTuple):
    source: str  # a data URI
    least_width: int  # at which it is still high enough to be seen


class Thumbnail(NamedTuple):
    kind: str  # "query", "hit", "miss", "missed" or "plain"
    title: str
    text: str
    picture: Picture | None
    facts: Sequence[str]  # its score and distance
    labels: list[str]
    leads: Sequence[str]  # what the audit says of it

    @property
    def pieces(self) -> list[str]:
        """A file's name is too long for its tile, and breaks best between these."""
        return re.split(r"(?<=[/_])|(?=\.)", self.text) if len(self.text) > _ONE_LINE else [self.text]


class Thumbnails:
    """Reads each image once, remembers those that it could not read, and keeps the page small.

    Each of the page's `parts` may add its share of the allowed bytes, and what earlier ones have left.
    """

    def __init__(self, parts: int) -> None:
        self._pictures: dict[Path, Picture | None] = {}
        self._problems: list[str] = []
        self._share, self._allowed, self._spent = _ALLOWED_BYTES / parts, 0.0, 0
        self.refused = False  # whether anything was left out for want of room

    def start_part(self) -> None:
        self._allowed += self._share

    def has_room(self, may_borrow: bool = False) -> bool:
        """What matters most may borrow from the parts that follow."""
        room = self._spent < (_ALLOWED_BYTES if may_borrow else self._allowed)
        self.refused |= not room
        return room

    def _picture(self, path: Path) -> Picture | None:
        try:
            picture = open_picture(path)
        except InputError as error:
            self._problems.append(str(error))
            return None
        picture.thumbnail(_THUMBNAIL)
        out = io.BytesIO()
        picture.save(out, "JPEG", quality=75, optimize=True)
        width = math.ceil(_LEAST_SIDE * min(_MOST_STRETCH, max(1, picture.width / picture.height)))
        return Picture(f"data:image/jpeg;base64,{base64.b64encode(out.getvalue()).decode()}", width)

    def tile(
        self, item: KeptItem, kind: str, title: str, facts: Sequence[str] = (), leads: Sequence[str] = ()
    ) -> Thumbnail:
        if item.path is not None and item.path not in self._pictures:
            self._pictures[item.path] = self._picture(item.path)
        picture = None if item.path is None else self._pictures[item.path]
        labels = [f"{_SHORT.get(name, name)} {value}" for name, value in item.labels.items()]
        text = item.text if len(item.text) <= _LONGEST_TEXT else f"{item.text[:_LONGEST_TEXT]}…"
        self._spent += _BYTES_OF_MARKUP + len(text.encode(errors="replace"))
        self._spent += len(picture.source) if picture else 0
        return Thumbnail(kind, title, text, picture, facts, labels, leads)

    @property
    def warnings(self) -> list[str]:
        if not self._problems:
            return []
        count, first = len(self._problems), self._problems[0]
        return [f"{count} image(s) are shown by name only; check --image-root. {first}"]
