"""The look of every plot: legible in one column of a paper, in greyscale and to colour-blind readers."""

import io
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text

from rankgauge.atomic import FilePath, replacing
from rankgauge.errors import InputError
from rankgauge.reports.markup import one_line

FORMATS = (".pdf", ".svg", ".png")
COLUMN, PAGE = 3.4, 7.0  # widths in inches
FONT = 8

# Okabe and Ito's palette, ordered so that neighbours also differ in lightness.
_COLOURS = ("#0072B2", "#E69F00", "#000000", "#56B4E9", "#D55E00", "#009E73", "#CC79A7")
_MARKERS = "os^DvPX<>*h"
_DASHES = ("-", "--", "-.", ":")
_HATCHES = ("", "/////", "-----", ".....", "xxxxx", "\\" * 5, "|||||", "+++++")


class Style(NamedTuple):
    number: int

    @property
    def line(self) -> dict[str, Any]:
        return {
            "color": _COLOURS[self.number % len(_COLOURS)],
            "marker": _MARKERS[self.number % len(_MARKERS)],
            "linestyle": _DASHES[self.number % len(_DASHES)],
            "linewidth": 1.2,
            "markersize": 3.8,
            "markeredgewidth": 0.9,
            "markerfacecolor": "white" if self.number % 2 else _COLOURS[self.number % len(_COLOURS)],
        }

    @property
    def bar(self) -> dict[str, Any]:
        hatch = _HATCHES[self.number % len(_HATCHES)]
        return {"color": self.line["color"], "hatch": hatch, "edgecolor": "white", "linewidth": 0}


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


def legend(owner: Axes | Figure, handles: dict[str, Any], **options: Any) -> Legend:
    # The labels are filled in afterwards, since Matplotlib hides those that begin with an underscore.
    drawn = owner.legend(
        [*handles.values()], ["label"] * len(handles), fontsize=FONT, handlelength=2.6, **options
    )
    drawn.get_frame().set(linewidth=0, alpha=0.85)
    for text, label in zip(drawn.get_texts(), handles, strict=True):
        literal(text, label)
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
