"""Tables of methods, from the numbers to LaTeX."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rankgauge.reports.compare import Request as Request
    from rankgauge.reports.comparison import Comparison
    from rankgauge.reports.comparison import check_table_name as check_table_name
    from rankgauge.reports.comparison import write_table as write_table
    from rankgauge.reports.selection import Gathered
    from rankgauge.reports.tables.style import checked_style as checked_style
else:

    def __getattr__(name: str) -> object:
        if name not in ("Request", "checked_style", "check_table_name", "write_table"):
            raise AttributeError(name)
        from rankgauge.reports import compare, comparison

        return getattr(comparison if "table" in name else compare, name)


def tabulate(gathered: "Gathered", request: "Request") -> "tuple[Comparison, list[str]]":
    """The table and all its warnings."""
    from rankgauge.reports import compare

    comparison, warnings = compare.tabulate(gathered.methods, request)
    return comparison, [*gathered.warnings, *warnings]
