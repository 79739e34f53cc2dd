"""Tables of methods, from the numbers to LaTeX.

`compare` takes these steps: `options` chooses the numbers, `arrangement` gives each its cell, and `cells`
adds intervals and tests. `grid` and `legend` turn them into text, which `formats` writes out. `table`
holds what `compare` returns.
"""

from rankgauge.reports.tables.compare import tabulate
from rankgauge.reports.tables.options import TableOptions
from rankgauge.reports.tables.style import checked_style
from rankgauge.reports.tables.table import check_table_name, write_table

__all__ = ["TableOptions", "check_table_name", "checked_style", "tabulate", "write_table"]
