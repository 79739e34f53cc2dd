"""Plots of results.

`series` turns records into panels of lines, a kind of plot draws each panel, and `panel_grid` puts the panels
on a figure. `drawing` joins the three, and lists the kinds.
"""

from rankgauge.reports.plots.drawing import KINDS, column_panels, draw_figure, panels, plot
from rankgauge.reports.plots.kind import Limits, PlotOptions
from rankgauge.reports.plots.paper_figure import check_format

__all__ = ["KINDS", "Limits", "PlotOptions", "check_format", "column_panels", "draw_figure", "panels", "plot"]
