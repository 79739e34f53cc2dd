"""What is made of results: tables, plots, the diff of two models, and the report's page."""

from rankgauge.reports.loading import natural_order
from rankgauge.reports.methods import hardest_first
from rankgauge.reports.retrieved import queries_to_keep
from rankgauge.reports.selection import Gathered, gather, parse_where
from rankgauge.reports.trials import with_trials

__all__ = [
    "Gathered",
    "gather",
    "hardest_first",
    "natural_order",
    "parse_where",
    "queries_to_keep",
    "with_trials",
]
