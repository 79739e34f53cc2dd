"""What an evaluation returns, and its saved form."""

import sys

from rankgauge.result import details, spelling
from rankgauge.result.details import Details, Scope
from rankgauge.result.model import (
    Result,
    estimate_of,
    in_tagged_direction,
    load,
    main_metric,
    measures_of,
    scope_truths,
)

__all__ = [
    "Details",
    "Result",
    "Scope",
    "estimate_of",
    "in_tagged_direction",
    "load",
    "main_metric",
    "measures_of",
    "scope_truths",
]

# Results that 0.1.0 and 0.2.0 pickled name these modules.
sys.modules[f"{__name__}.scope"] = details
sys.modules[f"{__name__}.names"] = spelling
