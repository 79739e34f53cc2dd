"""What is made of results: tables, plots, the diff of two models, and the report's page.

All four start alike. `loading` turns results into one table of `records`, `selection` narrows it to what the
user chose, `grouping` decides which records belong together, and `mixing` checks that they may.
"""

from rankgauge.reports.loading import Gathered, gather, with_trials
from rankgauge.reports.records import natural_order
from rankgauge.reports.retrieved import queries_to_keep
from rankgauge.reports.selection import parse_where

__all__ = ["Gathered", "gather", "natural_order", "parse_where", "queries_to_keep", "with_trials"]
