"""The report: one HTML page about some results. `report` fills its template from the other modules."""

from rankgauge.reports.page.examples import TOP
from rankgauge.reports.page.report import write_report

__all__ = ["TOP", "write_report"]
