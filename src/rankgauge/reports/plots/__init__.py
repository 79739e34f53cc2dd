"""Plots of results.

`selecting` turns results into panels of series, a kind from `registry` draws each panel, and `layout` puts
the panels on a figure. `drawing` joins the three.
"""

from rankgauge.reports.plots.classes import class_group
from rankgauge.reports.plots.drawing import panels, plot
from rankgauge.reports.plots.registry import KINDS

__all__ = ["KINDS", "class_group", "panels", "plot"]
