"""Makes the small picture or the text, with its labels, by which the page shows an item."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rankgauge.errors import InputError
from rankgauge.io.pictures import open_picture
from rankgauge.reports.retrieved import KeptItem

_THUMBNAIL = (160, 160)
_SHORT = {"identity": "id", "camera": "cam"}


class Thumbnail(NamedTuple):
    kind: str  # "query", "hit", "miss", "missed" or "plain"
    title: str
    text: str
    picture: str | None  # a data URI
    is_caption: bool
    score: str
    labels: list[str]
    leads: Sequence[str]  # what the audit says of it


class Thumbnails:
    """Reads each image once, and remembers those that it could not read."""

    def __init__(self) -> None:
        self._pictures: dict[Path, str | None] = {}
        self._problems: list[str] = []

    def _picture(self, path: Path) -> str | None:
        try:
            picture = open_picture(path)
        except InputError as error:
            self._problems.append(str(error))
            return None
        picture.thumbnail(_THUMBNAIL)
        out = io.BytesIO()
        picture.save(out, "JPEG", quality=80)
        return f"data:image/jpeg;base64,{base64.b64encode(out.getvalue()).decode()}"

    def tile(
        self, item: KeptItem, kind: str, title: str, score: float | None = None, leads: Sequence[str] = ()
    ) -> Thumbnail:
        if item.path is not None and item.path not in self._pictures:
            self._pictures[item.path] = self._picture(item.path)
        picture = None if item.path is None else self._pictures[item.path]
        labels = [f"{_SHORT.get(name, name)} {value}" for name, value in item.labels.items()]
        shown_score = "" if score is None else f"{score:.4g}"
        return Thumbnail(kind, title, item.text, picture, item.is_caption, shown_score, labels, leads)

    @property
    def warnings(self) -> list[str]:
        if not self._problems:
            return []
        count, first = len(self._problems), self._problems[0]
        return [f"{count} image(s) are shown by name only; check --image-root. {first}"]
