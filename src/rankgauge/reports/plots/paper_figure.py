"""Gives every plot its look: legible in a paper's column, in greyscale and to colour-blind readers."""

import io
from collections.abc import Container
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text

from rankgauge.errors import InputError
from rankgauge.io.atomic import FilePath, replacing
from rankgauge.io.markup import one_line

FORMATS = (".pdf", ".svg", ".png")
COLUMN, PAGE = 3.4, 7.0  # widths in inches
FONT = 8

# Okabe and Ito's palette, with the colours that are strongest on white first.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#000000", "#CC79A7", "#56B4E9")
_MARKERS = "os^DvPX<>*h"
_DASHES = ("-", (0, (4, 1.2)), (0, (5, 1, 1, 1)), (0, (2, 0.8)))
_HATCHES = ("", "/////", "-----", ".....", "xxxxx", "\\" * 5, "|||||", "+++++")


class LineStyle(NamedTuple):
    colour: int
    pattern: int  # of markers, dashes and hatches
    emphasis: int = 0  # 1 if it is highlighted, and -1 if another is

    @property
    def _colour(self) -> str:
        return _COLOURS[self.colour % len(_COLOURS)]

    @property
    def line(self) -> dict[str, Any]:
        return {
            "color": self._colour,
            "marker": _MARKERS[self.pattern % len(_MARKERS)],
            "linestyle": _DASHES[self.pattern % len(_DASHES)],
            "linewidth": {-1: 0.8, 0: 1.1, 1: 2.0}[self.emphasis],
            "markersize": {-1: 3.0, 0: 3.5, 1: 4.2}[self.emphasis],
            "markeredgewidth": 0.8,
            "markerfacecolor": "white" if self.pattern % 2 and self.emphasis < 1 else self._colour,
            "zorder": 2.4 if self.emphasis > 0 else 2,
        }

    @property
    def band(self) -> dict[str, Any]:
        return {"color": self._colour, "alpha": 0.16, "linewidth": 0}

    @property
    def bar(self) -> dict[str, Any]:
        return {
            "color": self._colour,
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


def literal(text: Text, content: str) -> None:
    """Show `content` as it is, with no mathematics made of its dollars and underscores."""
    text.set(text=one_line(content), parse_math=False, usetex=False)


def legend_label(name: str) -> str:
    """A label that the user's `ax.legend()` shows as it is.

    Matplotlib would read dollars as mathematics, and would hide a label that begins with an underscore.
    """
    escaped = one_line(name).replace("$", r"\$")
    return "\N{ZERO WIDTH SPACE}" + escaped if escaped.startswith("_") else escaped


def legend(
    owner: Axes | Figure, handles: dict[str, Any], bold: Container[str] = (), **options: Any
) -> Legend:
    # The labels are filled in afterwards, since Matplotlib hides those that begin with an underscore.
    drawn = owner.legend(
        [*handles.values()],
        ["label"] * len(handles),
        fontsize=FONT,
        handlelength=2.6,
        columnspacing=1.4,
        handletextpad=0.5,
        labelspacing=0.3,
        **options,
    )
    drawn.get_frame().set(linewidth=0, alpha=0.85)
    for text, label in zip(drawn.get_texts(), handles, strict=True):
        literal(text, label)
        if label in bold:
            text.set_fontweight("bold")
    return drawn


def dress(ax: Axes, x: str, y: str) -> None:
    for label, content in ((ax.xaxis.label, x), (ax.yaxis.label, y)):
        literal(label, content)
        label.set_fontsize(FONT)
    ax.tick_params(which="both", labelsize=FONT - 0.5, width=0.6)
    ax.tick_params(length=2.5)
    ax.grid(color="0.9", linewidth=0.5)
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_linewidth(0.6)
