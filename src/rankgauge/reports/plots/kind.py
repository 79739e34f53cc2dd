"""Says what a kind of plot is given, and what it must do."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, ClassVar, Literal, NamedTuple, get_args

from matplotlib.axes import Axes

from rankgauge.errors import InputError, unknown
from rankgauge.reports.display_names import DisplayNames
from rankgauge.reports.plots.paper_figure import LineStyle
from rankgauge.reports.records import Record
from rankgauge.reports.selection import TagNames, Where
from rankgauge.result.tags import Tag

Scale = Literal["linear", "log", "even"]
Limits = tuple[float, float]
Size = float | Sequence[float]  # in inches: a width, or a width and a height
Queries = str | Sequence[int | str]
Tags = dict[str, Tag | None]
Orders = dict[str, list[Tag | None]]  # each tag's values, in the order in which they are shown
Handles = dict[str, Any]  # by label, the artists that the legend explains

_LEAST_INCHES, _MOST_INCHES = 1, 50


def _check_limits(name: str, limits: Any) -> None:
    try:
        low, high = limits
        valid = math.isfinite(low) and math.isfinite(high) and low < high
    except (TypeError, ValueError):
        valid = False
    if not valid:
        raise InputError(f"{name} must be two numbers, the lower first, not {limits!r}.")


def _sides(size: Any) -> list[float]:
    try:
        sides: list[Any] = [size] if isinstance(size, Real) else list(size)
        valid = len(sides) in (1, 2) and all(_LEAST_INCHES <= side <= _MOST_INCHES for side in sides)
    except (TypeError, ValueError):
        valid = False
    if not valid:
        raise InputError(
            f"size must be a width, or a width and a height, of {_LEAST_INCHES} to {_MOST_INCHES} inches, "
            f"not {size!r}."
        )
    return [float(side) for side in sides]


@dataclass(frozen=True, kw_only=True)
class PlotOptions:
    """The user's choices, as `plot` describes them."""

    metric: str | Sequence[str] | None = None
    direction: str | None = None
    panels: TagNames = None
    lines: TagNames = None
    x: str | None = None
    y: str | None = None
    where: Where | None = None
    highlight: str | Sequence[str] | None = None
    xlim: Limits | None = None
    ylim: Limits | None = None
    xscale: Scale | None = None
    percent: bool = False
    size: Size | None = None
    names: DisplayNames = field(default_factory=DisplayNames)
    queries: Queries | None = None

    def __post_init__(self) -> None:
        for name, limits in (("xlim", self.xlim), ("ylim", self.ylim)):
            if limits is not None:
                _check_limits(name, limits)
        if self.xscale not in (None, *get_args(Scale)):
            raise unknown("xscale", self.xscale, get_args(Scale))
        if self.size is not None:
            _sides(self.size)

    @property
    def width(self) -> float | None:
        return None if self.size is None else _sides(self.size)[0]

    @property
    def height(self) -> float | None:
        return None if self.size is None else [*_sides(self.size), None][1]

    def in_units(self, label: str) -> tuple[str, int]:
        """The label of an axis of rates, and the factor for its values."""
        return (f"{label} (%)", 100) if self.percent else (label, 1)


class Series(NamedTuple):
    """One line, or one set of bars. Its records differ only in seed, trial and the tags along the axes."""

    label: str
    records: list[Record]
    style: LineStyle
    place: tuple[int, int]  # in the legend: that of its method, and that among the method's lines


class Panel(NamedTuple):
    tags: Tags
    series: list[Series]


class Kind(ABC):
    """A kind of plot, such as "cmc". It draws one panel, and is spared the tags, the grid and the legend."""

    # Whether a panel takes the page's whole width, with the legend above it.
    wide: ClassVar[bool] = False
    # Whether a panel holds only one series, so that each method gets a panel.
    one_series: ClassVar[bool] = False
    # Whether a group of the queries, such as a camera, can stand for a tag.
    takes_groups: ClassVar[bool] = False
    takes_queries: ClassVar[bool] = False

    @abstractmethod
    def drawable(self, options: PlotOptions, found: list[Record]) -> list[Record]:
        """What it can draw of the records that the user chose."""

    def axis_tags(self, options: PlotOptions) -> tuple[str, ...]:
        """The tags that run along its x and y axes, where any do."""
        return ()

    def fitted(self, panels: list[Panel], orders: Orders, options: PlotOptions) -> "Kind":
        """The same kind, having settled what must be alike in all panels."""
        return self

    @abstractmethod
    def draw(self, ax: Axes, all_series: list[Series], options: PlotOptions) -> Handles:
        """Fill and label one panel."""

    def share_scale(self, axes: list[Axes]) -> None:
        """Make panels that are read against each other alike."""
        limits = [limit for ax in axes for limit in ax.get_ylim()]
        for ax in axes:
            ax.set_ylim(min(limits), max(limits))

    def warnings(self, panels: list[Panel], options: PlotOptions) -> list[str]:
        return []
