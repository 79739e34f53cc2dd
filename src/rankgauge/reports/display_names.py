"""Reads the user's display names, which serve tables and figures alike and may fix an order and colours."""

import csv
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rankgauge.errors import InputError, unknown
from rankgauge.io import markup
from rankgauge.io.atomic import FilePath

GivenNames = FilePath | Mapping[str, str | Mapping[str, str | float]]

_FIELDS = ("latex", "text", "colour", "order")
# The signs that a table writes as mathematics, by their commands.
_SIGNS = {markup.latex(sign).strip("$"): sign for sign in "αβγδεϵζηθκλμνξπρστφϕχψωΓΔΘΛΠΣΦΨΩℓ∞≤≥≈→↔"}
_SIGNS |= {r"\dagger": "†", r"\ddagger": "‡", r"\times": "×", r"\pm": "±"}


def read_text(path: FilePath) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def _names_in_table(path: FilePath, text: str) -> dict[str, str]:
    """Only the first separator of a line counts, since LaTeX has commas too."""
    names = {}
    for number, written in enumerate(text.splitlines(), 1):
        if not written.strip(" \t,;") or written.startswith("# "):
            continue
        # A spreadsheet may end a line with empty cells, but \, and \; are LaTeX's spaces.
        line = re.sub(r"(?<!\\)[\s,;]+$", "", written)
        found = re.fullmatch(r'\s*("(?:[^"]|"")*"|[^,;\t]*?) *[,;\t] *(\S.*)', line)
        if not found:
            raise InputError(f"{path} line {number} must hold a name, a comma and its LaTeX: {line[:60]!r}.")
        name, latex = (next(csv.reader([p]))[0] if p.startswith('"') else p for p in found.groups())
        names[name] = latex
    return names


def _read_names(path: FilePath) -> object:
    text = read_text(path)
    if Path(path).suffix.lower() != ".json" and not text.lstrip().startswith("{"):
        return _names_in_table(path, text)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}. Write each backslash twice.") from error


def _entry(name: str, given: object) -> dict[str, Any]:
    """Text alone is the name's LaTeX."""
    if not isinstance(given, str | Mapping):
        raise InputError(
            f'The display names must map each name to its LaTeX, as {{"ours": "Ours"}} does, or to some of '
            f"{', '.join(_FIELDS)}. {name!r} has {given!r}."
        )
    fields = {"latex": given} if isinstance(given, str) else given
    entry = {"colour" if key == "color" else key: value for key, value in fields.items()}
    for key, value in entry.items():
        if key not in _FIELDS:
            raise unknown("field of a display name", key, _FIELDS)
        if not isinstance(value, int | float if key == "order" else str):
            raise InputError(
                f"The {key} of {name!r} must be {'a number' if key == 'order' else 'text'}, not {value!r}."
            )
        # With one backslash, JSON and Python read \textbf as a tab and "extbf".
        if re.search(r"[\x00-\x1f]", str(value)):
            raise InputError(
                f"The display name of {name!r} holds a control character ({value!r}). "
                "Write each backslash twice."
            )
    return entry


def _without_latex(latex: str) -> str:
    r"""Roughly what LaTeX prints, without citations: "\textbf{A}~\cite{a} $\beta$" gives "A β"."""
    text = re.sub(r"[~ ]*\\cite\w*(\[[^]]*\])*\{[^}]*\}", "", latex)
    text = re.sub(r"\\[a-zA-Z]+(?=\{)|\\(bf|it|em|sc|tt|rm)\b ?", "", text)
    text = re.sub(r"\\([a-zA-Z]+)", lambda found: _SIGNS.get(found[0], found[1]), text)
    text = re.sub(r"(?<!\\)~|\\[,; ]", " ", re.sub(r"(?<!\\)[{}$^]", "", text))
    return re.sub(r"\\(\W|_)", r"\1", text).strip()


@dataclass(frozen=True)
class DisplayNames:
    """Each is by the name of a method, a metric, a tag or a tag's value."""

    latex: dict[str, str] = field(default_factory=dict)
    plain: dict[str, str] = field(default_factory=dict)  # text for every format
    colours: dict[str, str] = field(default_factory=dict)
    order: list[str] = field(default_factory=list)  # only the names that were given a place

    @classmethod
    def read(cls, given: GivenNames | None) -> "DisplayNames":
        if given is None:
            return cls()
        names = _read_names(given) if isinstance(given, str | os.PathLike) else given
        if not isinstance(names, Mapping):
            raise InputError('The display names must map each name to its LaTeX, as {"ours": "Ours"} does.')
        entries = {str(name): _entry(str(name), entry) for name, entry in names.items()}
        latex, plain, colours, places = (
            {name: entry[key] for name, entry in entries.items() if key in entry} for key in _FIELDS
        )
        return cls(latex, plain, colours, sorted(places, key=places.__getitem__))

    def text(self, name: object, default: str | None = None) -> str:
        """Plain text for a figure. A name without an entry gives `default`, or else itself."""
        if str(name) in self.plain:
            return self.plain[str(name)]
        return _without_latex(self.latex.get(str(name), "")) or (str(name) if default is None else default)
