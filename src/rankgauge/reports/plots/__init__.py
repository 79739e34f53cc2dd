"""Plots of results.

`series` turns records into panels of lines, a kind of plot draws each panel, and `panel_grid` puts the panels
on a figure. `drawing` joins the three, and lists the kinds.
"""

from rankgauge.io.atomic import FilePath
from rankgauge.reports.image_roots import with_images_found
from rankgauge.reports.plots import drawing
from rankgauge.reports.plots.drawing import KINDS, panels, plot
from rankgauge.reports.plots.kind import Limits, Options
from rankgauge.reports.plots.metric_plots import class_group
from rankgauge.reports.plots.paper_figure import PaperFigure, check_format
from rankgauge.reports.selection import Gathered

__all__ = ["KINDS", "Limits", "Options", "check_format", "class_group", "draw_figure", "panels", "plot"]


def draw_figure(
    gathered: Gathered, kind: str, options: Options, image_root: FilePath | None = None
) -> tuple[PaperFigure, list[str]]:
    """A new figure as the command line draws it, and all its warnings."""
    figure, warnings = drawing.draw_figure(with_images_found(gathered, image_root), kind, options, "built-in")
    return figure, [*gathered.warnings, *warnings]
