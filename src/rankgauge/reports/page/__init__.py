"""The report: one HTML page about some results."""

from rankgauge.io.atomic import FilePath
from rankgauge.reports.image_roots import with_images_found
from rankgauge.reports.mixing import mixing_warnings
from rankgauge.reports.page.examples import TOP
from rankgauge.reports.page.findings import old_first
from rankgauge.reports.selection import Gathered, Sources, gather

__all__ = ["TOP", "write_report"]


def write_report(
    results: Sources | Gathered, path: FilePath, image_root: FilePath | None = None
) -> list[str]:
    """Write the page, and return all its warnings."""
    from rankgauge.reports import report

    gathered, about_order = old_first(gather(results))
    problems = report.write_report(with_images_found(gathered, image_root), path, about_order)
    return [*gathered.warnings, *about_order, *mixing_warnings(gathered.methods), *problems]
