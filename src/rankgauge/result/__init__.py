"""What an evaluation returns, and its saved form."""

from rankgauge.result.details import Details
from rankgauge.result.model import Result, estimate_of, load, measures_of
from rankgauge.result.scope import Scope

__all__ = ["Details", "Result", "Scope", "estimate_of", "load", "measures_of"]
