"""What tells one run from another, besides the method's name."""

import math
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal

import numpy as np

from rankgauge.errors import InputError

Tag = str | int | float

# Every record has these already.
RECORD_FIELDS = ("method", "split", "metric", "value")


def tag_from_text(text: str) -> Tag:
    """A number where the text is that number as Python prints it. So "007" and "1.10" stay text."""
    for kind in (int, float):
        try:
            number = kind(text)
        except ValueError:
            continue
        if str(number) == text and math.isfinite(number):
            return number
    return text


def number_in(value: object) -> Decimal | None:
    """The number that a tag's value spells, if any. So "1e-2", "0.010" and 0.01 all give 0.01."""
    spells_one = re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?", str(value))
    return Decimal(str(value)) if spells_one else None


def checked_tags(tags: Mapping[str, object] | None, lengths: Iterable[int] = ()) -> dict[str, Tag]:
    """`lengths` are those of the hash codes, where there are any."""
    if tags is not None and not isinstance(tags, Mapping):
        raise InputError(f"tags must be a dict such as {{'dataset': 'COCO'}}, not {tags!r}.")
    checked = {}
    for name, given in (tags or {}).items():
        value = given.item() if isinstance(given, np.generic) else given
        if not isinstance(name, str) or not name:
            raise InputError(f"A tag's name must be a word, not {name!r}.")
        if name in RECORD_FIELDS:
            mend = "Give the method as name= (--name)." if name == "method" else "Choose another name."
            raise InputError(f"A tag cannot be named {name!r}, which every record of a result has. {mend}")
        if not isinstance(value, str | int | float) or (
            isinstance(value, float) and not math.isfinite(value)
        ):
            raise InputError(f"The tag {name} must be text or a finite number, not {given!r}.")
        if name == "bits" and (others := [bits for bits in lengths if bits != value]):
            raise InputError(f"The tag bits is {value!r}, but the codes have {others[0]} bits.")
        if name == "direction" and not (isinstance(value, str) and re.fullmatch(r"[^/]+", value.strip())):
            raise InputError(f"The tag direction must be a name without a slash, such as v2t, not {given!r}.")
        checked[name] = value
    return checked
