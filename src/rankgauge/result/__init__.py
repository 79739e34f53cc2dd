"""What an evaluation returns, and its saved form."""

from rankgauge.result.model import Result, load

__all__ = ["Result", "load"]
