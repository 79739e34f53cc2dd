"""Gives every plot its look: legible in a paper's column, in greyscale and to colour-blind readers."""

import io
import math
import textwrap
from collections.abc import Container
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.legend import Legend
from matplotlib.textpath import text_to_path

from rankgauge.arrays import Array
from rankgauge.errors import InputError
from rankgauge.io.atomic import FilePath, replacing
from rankgauge.io.markup import one_line

FORMATS = (".pdf", ".svg", ".png")
COLUMN, PAGE = 3.4, 7.0  # widths in inches
FONT, LINE_HEIGHT = 8, 0.145  # in points, and in inches
_LONGEST_TICK = 0.9  # in inches
_FEWEST_CHARACTERS = 4  # in a line
SLANTED: dict[str, Any] = {"rotation": 55, "ha": "right", "va": "center", "rotation_mode": "anchor"}

# Okabe and Ito's palette, with the colours that are strongest on white first.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#000000", "#CC79A7", "#56B4E9")
_MARKERS = "os^DvPX<>*h"
_DASHES = ("-", (0, (4, 1.2)), (0, (5, 1, 1, 1)), (0, (2, 0.8)))
_HATCHES = ("", "/////", "-----", ".....", "xxxxx", "\\" * 5, "|||||", "+++++")


class LineStyle(NamedTuple):
    colour: str
    pattern: int  # of markers, dashes and hatches
    emphasis: int = 0  # 1 if it is highlighted, and -1 if another is

    @property
    def line(self) -> dict[str, Any]:
        return {
            "color": self.colour,
            "marker": _MARKERS[self.pattern % len(_MARKERS)],
            "linestyle": _DASHES[self.pattern % len(_DASHES)],
            "linewidth": {-1: 0.8, 0: 1.1, 1: 2.0}[self.emphasis],
            "markersize": {-1: 3.0, 0: 3.5, 1: 4.2}[self.emphasis],
            "markeredgewidth": 0.8,
            "markerfacecolor": "white" if self.pattern % 2 and self.emphasis < 1 else self.colour,
            "zorder": 2.4 if self.emphasis > 0 else 2,
        }

    @property
    def band(self) -> dict[str, Any]:
        return {"color": self.colour, "alpha": 0.16, "linewidth": 0}

    @property
    def bar(self) -> dict[str, Any]:
        return {
            "color": self.colour,
            "hatch": _HATCHES[self.pattern % len(_HATCHES)],
            "edgecolor": "white",
            "linewidth": 0,
            "alpha": 0.6 if self.emphasis < 0 else None,
        }


class PaperFigure(Figure):
    """Saves with its fonts embedded, and needs neither pyplot nor a change of global settings."""

    def __init__(self, width: float = COLUMN, height: float = 2.6) -> None:
        super().__init__(figsize=(width, height), layout="constrained")

    def savefig(self, *args: Any, **options: Any) -> None:
        # Publishers reject Matplotlib's default Type 3 fonts.
        with matplotlib.rc_context(
            {"pdf.fonttype": 42, "ps.fonttype": 42, "svg.fonttype": "path", "hatch.linewidth": 0.6}
        ):
            super().savefig(*args, **{"dpi": 300, **options})

    def as_bytes(self, kind: str, dpi: int = 300) -> bytes:
        out = io.BytesIO()
        self.savefig(out, format=kind, dpi=dpi)
        return out.getvalue()

    def _repr_png_(self) -> bytes:
        return self.as_bytes("png", 150)

    def write(self, path: FilePath) -> None:
        check_format(path)
        with replacing(path) as scratch:
            self.savefig(scratch)


def check_format(path: FilePath) -> None:
    if Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"Cannot draw into {path}: a figure's name must end in {', '.join(FORMATS)}.")


def text_width(text: str) -> float:
    """In inches, with room for it to be bold."""
    font = FontProperties(size=FONT)
    return float(1.06 * text_to_path.get_text_width_height_descent(one_line(text), font, False)[0] / 72)


def _in_lines(text: str, characters: int, most_lines: int) -> list[str]:
    lines, kept = textwrap.wrap(text, characters), min(len(text), characters * most_lines)
    while len(lines) > most_lines:
        kept -= 1
        lines = textwrap.wrap(f"{text[: kept - kept // 2]}…{text[len(text) - kept // 2 :]}", characters)
    return lines


def wrapped(text: str, inches: float, most_lines: int = 1) -> str:
    """The text in lines of that width. A long one loses its middle, since names differ at an end."""
    text = one_line(text)
    lines, characters = [text], len(text)
    while (
        widest := max(map(text_width, lines), default=0)
    ) > inches + 1e-9 and characters > _FEWEST_CHARACTERS:
        characters = max(_FEWEST_CHARACTERS, int(characters * inches / widest))
        lines = _in_lines(text, characters, most_lines)
    return "\n".join(lines)


def inches_of(ax: Axes) -> tuple[float, float]:
    """Its width and height, which are a fair guess before the figure is laid out."""
    return ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi


def fit_labels(ax: Axes) -> None:
    """Break the axes' labels into at most two lines. Names along the y axis leave the x axis less room."""
    width, height = inches_of(ax)
    names = (
        line
        for tick in ax.get_yticklabels()
        if not tick.get_parse_math()
        for line in tick.get_text().split("\n")
    )
    width -= max(map(text_width, names), default=0)
    for label, room in ((ax.xaxis.label, width), (ax.yaxis.label, height)):
        label.set_text(wrapped(label.get_text(), room, 2))


def name_ticks(ax: Axes, names: list[str]) -> None:
    """At 0, 1, 2 and so on. They slant if they are crowded, and of very many only some are shown."""
    width, height = inches_of(ax)
    step, look = width / len(names), {}
    texts = [wrapped(name, 0.9 * step, 2) for name in names]
    if any(text.split() != name.split() for text, name in zip(texts, names, strict=True)):
        texts, look = [wrapped(name, min(_LONGEST_TICK, 0.4 * height)) for name in names], SLANTED
    every = math.ceil(LINE_HEIGHT / step)
    ax.set_xticks(range(0, len(names), every), texts[::every], parse_math=False, usetex=False, **look)


def name_rows(ax: Axes, names: list[str]) -> None:
    width, height = inches_of(ax)
    every, lines = math.ceil(LINE_HEIGHT * len(names) / height), 1 + (height / len(names) > 2 * LINE_HEIGHT)
    texts = [wrapped(name, min(_LONGEST_TICK, 0.28 * width), lines) for name in names[::every]]
    ax.set_yticks(range(0, len(names), every), texts, parse_math=False, usetex=False)


def number_ticks(ax: Axes, positions: Array, texts: list[str]) -> None:
    """A tick at each of these rising positions. Crowded numbers slant, or else some are left out."""
    places = np.log(positions) if ax.get_xscale() == "log" else positions
    places = places * 0.95 * inches_of(ax)[0] / (np.ptp(places) or 1)
    halves, gaps = np.array([text_width(text) / 2 + 0.01 for text in texts]), np.diff(places)
    if np.any(gaps < halves[1:] + halves[:-1]) and np.all(gaps >= LINE_HEIGHT):
        ax.set_xticks(positions, texts, **SLANTED)
    else:
        shown, free_from = [], -math.inf
        for place, half, text in zip(places, halves, texts, strict=True):
            shown.append(text if place - half >= free_from else "")
            free_from = place + half if shown[-1] else free_from
        ax.set_xticks(positions, shown)
    ax.minorticks_off()


def legend_label(name: str) -> str:
    """A label that the user's `ax.legend()` shows as it is.

    Matplotlib would read dollars as mathematics, and would hide a label that begins with an underscore.
    """
    escaped = one_line(name).replace("$", r"\$")
    return "\N{ZERO WIDTH SPACE}" + escaped if escaped.startswith("_") else escaped


def legend(
    owner: Axes | Figure, handles: dict[str, Any], texts: dict[str, str], bold: Container[str], **options: Any
) -> Legend:
    """`texts` has each label as it is shown, in the legend's order."""
    # The labels are filled in afterwards, since Matplotlib hides those that begin with an underscore.
    drawn = owner.legend(
        [handles[label] for label in texts],
        ["label"] * len(texts),
        fontsize=FONT,
        handlelength=2.6,
        columnspacing=1.4,
        handletextpad=0.5,
        labelspacing=0.3,
        **options,
    )
    drawn.get_frame().set(linewidth=0, alpha=0.85)
    for text, label in zip(drawn.get_texts(), texts, strict=True):
        text.set(text=texts[label], parse_math=False, usetex=False)
        if label in bold:
            text.set_fontweight("bold")
    return drawn


def dress(ax: Axes, x: str, y: str) -> None:
    for label, content in ((ax.xaxis.label, x), (ax.yaxis.label, y)):
        label.set(text=one_line(content), fontsize=FONT, parse_math=False, usetex=False)
    ax.tick_params(which="both", labelsize=FONT - 0.5, width=0.6)
    ax.tick_params(length=2.5)
    for axis in (ax.xaxis, ax.yaxis):
        axis.get_offset_text().set_fontsize(FONT - 0.5)
    ax.grid(color="0.9", linewidth=0.5)
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_linewidth(0.6)
