"""Says what a kind of plot is given, and what it must do."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from rankgauge.arrays import as_array
from rankgauge.errors import InputError, unknown
from rankgauge.reports.plots.paper_figure import LineStyle
from rankgauge.reports.records import Record
from rankgauge.reports.selection import TagNames, Where

Scale = Literal["linear", "log"]
Limits = tuple[float, float]
Handles = dict[str, Any]  # by label, the artist that stands for each series in the legend


def _check_limits(name: str, limits: Any) -> None:
    try:
        low, high = limits
        valid = math.isfinite(low) and math.isfinite(high) and low < high
    except (TypeError, ValueError):
        valid = False
    if not valid:
        raise InputError(f"{name} must be two numbers, the lower first, not {limits!r}.")


def as_queries(queries: Any) -> list[int] | None:
    if queries is None:
        return None
    given = np.atleast_1d(as_array(queries, "queries"))
    if given.ndim != 1 or given.dtype.kind not in "iu":
        raise InputError(f"queries must be a list of query indices, such as [3, 17], not {queries!r}.")
    return [int(query) for query in given]


@dataclass(frozen=True, kw_only=True)
class PlotOptions:
    """The user's choices, as `plot` describes them."""

    metric: str | Sequence[str] | None = None
    direction: str | None = None
    panels: TagNames = None
    x: str | None = None
    where: Where | None = None
    highlight: str | Sequence[str] | None = None
    xlim: Limits | None = None
    ylim: Limits | None = None
    xscale: Scale | None = None
    percent: bool = False
    queries: Sequence[int] | None = None

    def __post_init__(self) -> None:
        for name, limits in (("xlim", self.xlim), ("ylim", self.ylim)):
            if limits is not None:
                _check_limits(name, limits)
        if self.xscale not in (None, "linear", "log"):
            raise unknown("xscale", self.xscale, ["linear", "log"])

    def in_units(self, label: str) -> tuple[str, int]:
        """The label of an axis of rates, and the factor for its values."""
        return (f"{label} (%)", 100) if self.percent else (label, 1)


class Series(NamedTuple):
    """One line, or one set of bars. Its records differ only in seed, trial and the tag along the x axis."""

    label: str
    records: list[Record]
    style: LineStyle


class Kind(ABC):
    """A kind of plot, such as "cmc". It draws one panel, and is spared the tags, the grid and the legend."""

    # Whether a panel takes the page's whole width, with the legend above it.
    wide: ClassVar[bool] = False
    takes_queries: ClassVar[bool] = False

    @abstractmethod
    def drawable(self, options: PlotOptions, found: list[Record]) -> list[Record]:
        """What it can draw of the records that the user chose."""

    def x_tag(self, options: PlotOptions) -> str | None:
        """The tag that runs along its x axis, if one does."""
        return None

    def fitted(self, panels: list[list[Series]]) -> "Kind":
        """The same kind, having settled what must be alike in all panels."""
        return self

    @abstractmethod
    def draw(self, ax: Axes, all_series: list[Series], options: PlotOptions) -> Handles:
        """Fill and label one panel."""
