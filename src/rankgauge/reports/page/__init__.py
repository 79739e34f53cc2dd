"""The parts of the HTML report. Each module makes plain values, which `report.html` lays out and escapes."""
