"""Tables of methods, from the numbers to LaTeX."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rankgauge.reports.compare import Request as Request
    from rankgauge.reports.comparison import Comparison
    from rankgauge.reports.selection import Gathered
    from rankgauge.reports.tables.style import checked_style as checked_style
else:

    def __getattr__(name: str) -> object:
        if name not in ("Request", "checked_style"):
            raise AttributeError(name)
        from rankgauge.reports import compare

        return getattr(compare, name)


def tabulate(gathered: "Gathered", request: "Request") -> "tuple[Comparison, list[str]]":
    """The table and all its warnings."""
    from rankgauge.reports import compare

    comparison, warnings = compare.tabulate(gathered.methods, request)
    return comparison, [*gathered.warnings, *warnings]
